"""Turn the settings into the rules for the stations that there are, and retire the others."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from slopecast.io import find_column
from slopecast.monitor import Memory, Rules, for_stations, read_stored_times
from slopecast.records import Clock
from slopecast.site._present import Present, read_time, read_until
from slopecast.site._settings import Settings
from slopecast.site._values import Event


def _events(settings: Settings, key: str) -> Iterator[Event]:
    yield from getattr(settings, key)
    for table in settings.stations.values():
        yield from getattr(table, key)


def make_rules(
    settings: Settings, names: list[str], times: pd.Index, earlier: Collection[str], now: Present
) -> Rules:
    """Return the rules for the stations that have readings.

    A station of an earlier run can still be acknowledged after it has left the files. So can a
    gauge, if it is among the `earlier`.
    """

    def by_station(key: str, stations: list[str]) -> dict[str, dict[Any, Any]]:
        retired = [event.station for event in _events(settings, "retired") if event.station]
        absent = {*settings.stations, *earlier, *retired}.difference(stations)
        spread: dict[str, dict[Any, Any]] = {}
        for event in _events(settings, key):
            if event.station not in absent:
                time = read_time(event.time, times, settings)
                own = stations if event.station is None else [find_column(event.station, stations)]
                for name in own:
                    spread.setdefault(name, {})[time] = event.size
        return spread

    acknowledged = by_station("acknowledged", list(dict.fromkeys([*names, *earlier])))
    own = {name: table for name, table in settings.stations.items() if name in names}
    return Rules(
        offsets=by_station("offsets", names),
        acknowledged={name: list(dates) for name, dates in acknowledged.items()},
        limits=list(settings.limits) or None,
        station_limits={name: table.limits for name, table in own.items() if table.limits},
        rules=settings.rules,
        reference=[name for name in settings.reference if name in names] or None,
        actions=settings.actions,
        min_stations=settings.min_stations,
        stale_after=settings.stale_after,
        as_of=now.as_of,
        clock=now.clock,
        # With no site file, someone is trying out options on a record.
        may_rejudge=settings.site is None,
    )


def with_columns(settings: Settings, columns: Mapping[str, str]) -> Settings:
    """Give each limit on a sensor its column's own name."""

    def named(tables: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return [
            table | {"sensor": columns[table["sensor"]]} if "sensor" in table else table
            for table in tables
        ]

    stations = {k: replace(own, limits=named(own.limits)) for k, own in settings.stations.items()}
    return replace(
        settings,
        limits=named(settings.limits),
        candidates=named(settings.candidates),
        stations=stations,
    )


def for_those_expected(rules: Rules, names: Collection[str], memory: Memory) -> Rules:
    """Drop the acknowledgements of stations that are neither in the files nor remembered."""
    known = {*names, *memory}
    return for_stations(rules, known.__contains__)


def _retirements(settings: Settings, times: pd.Index, now: Present) -> list[Event]:
    as_of = times.max() if now.as_of is None else now.as_of
    # With no site file the present is the newest reading, which a retirement may well follow.
    is_undated = now.as_of is None and isinstance(times, pd.DatetimeIndex)
    events = _events(settings, "retired")
    return [e for e in events if is_undated or read_time(e.time, times, settings) <= as_of]


def retired_by_name(settings: Settings, times: pd.Index, now: Present) -> set[str]:
    """Return the stations that the user has taken out of the site by now."""
    return {event.station for event in _retirements(settings, times, now) if event.station}


def still_expected(
    memory: Memory, names: Collection[str], settings: Settings, times: pd.Index, now: Present
) -> Memory:
    """Forget the retired. A date alone retires all that left the files by then."""
    retired = retired_by_name(settings, times, now)
    sensors = memory.table["sensor"].dropna().unique()
    their_gauges = {f"{name} {sensor}" for name in retired for sensor in sensors}
    memory = memory.without(retired | their_gauges)
    for event in _retirements(settings, times, now):
        if event.station is None:
            gone = memory.without(names).table
            absent = gone["newest_reading"].where(
                gone["newest_reading"].notna(), gone["last_shown"]
            )
            last_read = read_stored_times(absent, Clock(times[0]), None)
            is_later = last_read > read_until(event.time, times, settings)
            memory = memory.without(absent.index[~is_later])
    return memory
