"""The tables behind the summary: the outlook, the plan, the backtest and the data."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from slopecast._utils import Floats
from slopecast.alerts import LEVELS, Level
from slopecast.monitor import (
    MOST_TESTED_STATIONS,
    Analysis,
    backtest_coverage,
    own_option,
    same_as_last_year,
    score_methods,
)
from slopecast.records import listed_times
from slopecast.report._gauge_view import GaugeView, sensor_limit_name
from slopecast.report._station_view import SensorView, StationView, limit_unit
from slopecast.report._text import RAISED, decimals_for, grouped, limit_amount, moment
from slopecast.report._trigger_panels import Triggers

# Each station's own section has its scenarios too.
_MOST_COMPARED = 8


def outlook(
    analysis: Analysis, stations: Sequence[StationView], triggers: Triggers
) -> dict[str, Any] | None:
    """Pick the stations to compare across scenarios, and the one that is forecast to move most.

    Silent stations are left out, since their forecasts start in the past.
    """
    live = [one for one in stations if one.has_current_forecast]
    if not live:
        return None

    def concern(station: StationView) -> tuple[Level, float]:
        return station.level, max(abs(outcome.movement) for outcome in station.outcomes)

    return {
        "moves_most": max(live, key=lambda station: abs(station.outcomes[0].movement)),
        "is_partial": len(live) < len(stations),
        "stations": sorted(live, key=concern, reverse=True)[:_MOST_COMPARED],
        "assumed": {case: triggers.assumed(live[0], case) for case in analysis.scenarios},
    }


def _plan_rows(limits: Iterable[tuple[Any, str, Any, Mapping[Level, float]]]) -> list[Any]:
    """Return a row for each set of limits, from each station's name, quantity, unit and sizes."""
    groups = grouped(
        ((quantity, unit, *(limit_amount(sizes.get(k, np.nan)) for k in RAISED)), name)
        for name, quantity, unit, sizes in limits
    )
    return [
        {"quantity": quantity, "unit": unit, "sizes": sizes, "stations": sorted(names, key=str)}
        for (quantity, unit, *sizes), names in groups.items()
    ]


def plan(analysis: Analysis, stations: Sequence[StationView]) -> list[dict[str, Any]]:
    """Group the stations that share a set of limits, the largest group first."""
    rows = _plan_rows(
        (one.name, name, limit_unit(limits[0], analysis), {k.level: k.limit for k in limits})
        for one in stations
        for name, limits in one.by_limit(one.plan).items()
    )
    rows.sort(key=lambda row: (row["quantity"], -len(row["stations"])))
    for own in grouped((row["quantity"], row) for row in rows).values():
        is_whole_site = sum(len(row["stations"]) for row in own) == len(stations)
        if is_whole_site and len(own[0]["stations"]) > 1:
            own[0]["stations"] = ["all but those below" if own[1:] else "all"]
    return rows


def gauge_plan(gauges: Sequence[GaugeView]) -> list[dict[str, Any]]:
    """List the limits on gauges as `plan` does those on movement."""
    return _plan_rows(
        (
            "the site" if gauge.station is None else gauge.station,
            f"{gauge.sensor}: {sensor_limit_name(limit, gauge.readings.clock)}",
            gauge.unit,
            {LEVELS[code]: limit.sign * size for code, size in limit.by_level.items()},
        )
        for gauge in (view.gauge for view in gauges)
        for limit in gauge.limits
    )


def acknowledgements(analysis: Analysis, sensors: Sequence[SensorView]) -> dict[str, list[Any]]:
    """Return the stations and gauges whose held levels were let go, by the time of that."""
    site, given = analysis.assessment.site, analysis.assessment.rules.acknowledged
    return grouped(
        (moment(site.clock.index([time], "acknowledged")[0], site.clock), one.name)
        for one in sensors
        for time in listed_times(own_option(given, one.name, site.stations is not None))
    )


def backtest(
    result: pd.DataFrame, last_year: Floats, rivals: Mapping[str, pd.DataFrame]
) -> dict[str, Any]:
    """Score a site's or a region's backtest beside its baselines."""
    groups = score_methods(result, last_year, rivals)
    scores = groups[0][1]
    return {
        "groups": [(len(rows), own) for rows, own in groups],
        "decimals": decimals_for(scores["mae"].iloc[0], 2),
        "has_last_year": bool(pd.notna(last_year).any()),
        "first": result["origin"].min(),
        "stations": result["station"].nunique(),
        "steps": result["ahead"].max(),
        "coverage": backtest_coverage(result),
        "better": list(scores.index[scores["rmse"] < scores["rmse"].iloc[0]]),
        "known_ahead": result.attrs.get("known_ahead", []),
    }


def site_backtest(analysis: Analysis) -> dict[str, Any] | None:
    """Score a site's backtest, if it has one, and say whether it was of a sample."""
    if (result := analysis.backtest) is None:
        return None
    last_year = same_as_last_year(result, analysis.readings, analysis.assessment.site.clock)
    is_sample = len(analysis.rows) > MOST_TESTED_STATIONS
    return backtest(result, last_year, analysis.rivals) | {"is_sample": is_sample}


def faults(analysis: Analysis) -> list[dict[str, Any]] | None:
    """List the faults, the target's first. One that stations share, as a gauge's, comes once."""
    if analysis.faults is None:
        return None
    shared: dict[tuple[Any, ...], dict[str, Any]] = {}
    for fault in analysis.faults.to_dict("records"):
        key = fault["column"], fault["fault"], fault["count"], fault["detail"]
        stations = shared.setdefault(key, fault | {"stations": []})["stations"]
        if pd.notna(fault.get("station")):
            stations.append(fault["station"])
    return sorted(shared.values(), key=lambda one: one["column"] not in analysis.assessment.columns)


def columns(analysis: Analysis) -> list[tuple[Any, ...]]:
    """List each column with its role, its unit and what it was used for."""
    assessment, model = analysis.assessment, analysis.model
    described = pd.concat([assessment.site.describe(), analysis.site.describe()])
    described = described[~described.index.duplicated()]
    has_forecast = analysis.forecast is not None
    rows = []
    for name, role, unit in described.itertuples():
        uses = ["alerts"] if name in assessment.columns else []
        if has_forecast and name == model.target:
            uses.append("forecast")
        if uses:
            unit = analysis.unit
        if any(gauge.sensor == name for gauge in assessment.gauges.values()):
            uses.append("limits")
        if has_forecast and name in model.triggers_:
            uses.append("input to the forecast")
        rows.append((name, role.replace("_", " "), unit or "not stated", ", ".join(uses) or "none"))
    return rows
