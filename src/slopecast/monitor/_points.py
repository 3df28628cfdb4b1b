"""A satellite product's points, through the same hold and into the same tables as any station."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from slopecast._utils import Floats
from slopecast.monitor._areas import (
    earlier_areas,
    held_numbers,
    remembered_numbers,
    with_held_areas,
)
from slopecast.monitor._hold import Files, hold, remember
from slopecast.monitor._memory import PLACE, Memory
from slopecast.monitor._rules import Rules, for_stations
from slopecast.monitor._standing import FORECAST_COLUMNS, Standing
from slopecast.records import Clock
from slopecast.region import Region, analyse_region, by_urgency, site_level

_VERDICT = ["station", "level", "since", "health", "reason", "newest_reading"]
_ALERT_COLUMNS = ["station", "date", "level", "reason", "health", "velocity", "since", "unit"]


def region_tables(region: Region) -> dict[str, pd.DataFrame]:
    """Return a region's areas and each point's newest alert, by file name."""
    stations = region.stations
    alerts = stations.assign(date=region.as_of, velocity=stations["recent_velocity"])
    return {"areas.csv": region.areas, "alerts.csv": alerts[_ALERT_COLUMNS]}


def _hold_points(region: Region, rules: Rules, memory: Memory) -> pd.DataFrame:
    points = region.points
    clock, ids = Clock(points.dates[0]), pd.Index(points.table["id"])
    time = clock.numbers(points.dates)

    def readings(name: str) -> tuple[Floats, Floats]:
        values = points.displacement[ids.get_loc(name)]
        return time[np.isfinite(values)], values[np.isfinite(values)].astype(float)

    files = Files(clock, region.as_of, rules, readings, scene=points.displacement)
    held = hold(region.stations[_VERDICT], memory, files)
    held[PLACE] = region.stations.reindex(held.index, columns=PLACE).fillna(held[PLACE])
    return held


def _with_held(stations: pd.DataFrame, held: pd.DataFrame) -> pd.DataFrame:
    """Return the table of points as held, with the same columns whether or not it was forecast."""
    table = stations.reindex(held.index).assign(unit=stations["unit"].iloc[0])
    for name in (
        *_VERDICT,
        "previous_level",
        "previous_health",
        *table.columns.intersection(PLACE),
    ):
        table[name] = held[name]
    blank = [name for name in FORECAST_COLUMNS.values() if name not in (*table, "forecast_unit")]
    for name in reversed(blank):
        table.insert(table.columns.get_loc("newest_reading") + 1, name, np.nan)
    return table.assign(last_shown=held["last_shown"])


def _notes(held: pd.DataFrame) -> list[str]:
    notes = []
    if absent := held["is_absent"].sum():
        notes.append(
            f"Points of earlier runs that are not in the file now: {absent:,}. They are expected "
            "until they are retired."
        )
    if kept := held["is_held"].sum():
        notes.append(
            f"Points that hold the raised level of an earlier run: {kept:,}. It falls on newer "
            "readings, or when it is acknowledged."
        )
    return notes


def assess_points(
    points: Any, rules: Rules, memory: Memory, **options: Any
) -> tuple[Region, Standing]:
    """Analyse a region with the options of `analyse_region`, and hold what earlier runs raised."""
    absent = set(memory.without(points.table["id"]))
    present_rules = for_stations(rules, lambda name: name not in absent)
    previous = earlier_areas(memory)
    region = analyse_region(points, alert_rules=present_rules, previous=previous, **options)
    held = _hold_points(region, rules, memory)
    stations = _with_held(region.stations, held)
    stations["area"] = held_numbers(stations, held["is_held"], memory)
    area_table = with_held_areas(region.areas, stations, memory)
    held["area"] = remembered_numbers(stations, memory)
    region = replace(
        region,
        level=site_level(held["level"], of_points=True),
        stations=by_urgency(stations, area_table),
        areas=area_table,
        notes=[*_notes(held), *region.notes],
    )
    areas = [f"Area {row.area}: {row.level}. {row.reason}" for row in region.areas.itertuples()]
    tables = region_tables(region)
    return region, Standing(
        region.as_of, region.level, region.stations, remember(held), tables, areas
    )
