"""Stations that cannot be assessed. They stop no other station, and lose no raised level."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from slopecast.alerts import Level, assess_alerts
from slopecast.records import Monitoring, listed_times

_BY_STATION = ("offsets", "station_limits", "acknowledged")
_ACROSS_STATIONS = ("min_stations", "exceedance")
_VANISHED = "It was in the last run, but is not in the data now."


def describe(error: Exception) -> str:
    """Return an error as a sentence. Ours explain themselves; any other is named."""
    text = str(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
    return text.strip().rstrip(".:") + "."


def _lone_name(columns: list[Any]) -> str:
    return "+".join(map(str, columns))


def own_option(given: Any, name: Any, site: Monitoring) -> Any:
    """Return one station's part of an option that may be a dict by station."""
    if isinstance(given, Mapping) and (site.stations is not None or name in given):
        return given.get(name)
    return given


def find_vanished(site: Monitoring, columns: list[Any], previous: Collection[str]) -> list[str]:
    """Return the stations of the last run that the table no longer has."""
    names = {_lone_name(columns)} if site.stations is None else set(map(str, site.stations))
    return [name for name in previous if name not in names]


def _keep_stations(rules: Mapping[str, Any], keep: Any) -> dict[str, Any]:
    kept = dict(rules)
    for option in _BY_STATION:
        if isinstance(given := rules.get(option), Mapping):
            kept[option] = {name: value for name, value in given.items() if keep(name)}
    return kept


def without_stations(rules: Mapping[str, Any], names: list[str]) -> dict[str, Any]:
    """Return the rules, less what they say of these stations."""
    return _keep_stations(rules, lambda name: str(name) not in names)


def find_unreadable(
    site: Monitoring, columns: list[Any], rules: Mapping[str, Any]
) -> dict[Any, Exception]:
    """Assess each station alone, and return the error of each that fails."""
    alone = {option: value for option, value in rules.items() if option not in _ACROSS_STATIONS}
    errors = {}
    for name, rows in site.station_rows():
        own = alone if name is None else _keep_stations(alone, {name}.__contains__)
        try:
            table = site.frame.iloc[rows]
            assess_alerts(table, columns, time=table.index.name, station=site.station, **own)
        except Exception as error:
            errors[_lone_name(columns) if name is None else name] = error
    return errors


def without_readings(site: Monitoring, columns: list[Any], names: list[Any] | None) -> Monitoring:
    """Blank the target at the named stations, or at all."""
    is_blanked = np.full(len(site.codes), names is None or len(names) > 0)
    if names is not None and site.stations is not None:
        is_blanked = site.stations.isin(names)[site.codes]
    frame = site.frame.copy()
    for column in frame.columns.intersection(columns):
        frame[column] = frame[column].mask(is_blanked)
    return replace(site, frame=frame)


def remembered(last_run: Mapping[str, Any], key: str, site: Monitoring, default: Any) -> Any:
    """Return a time that the last run noted, as the table's kind of time."""
    time = last_run.get(key)
    return default if pd.isna(time) else site.clock.index([time], key)[0]


def _held(
    last_run: Mapping[str, Any], acknowledged: Any, site: Monitoring, as_of: Any
) -> tuple[Level, Any]:
    """Return the level that an unread station keeps, and since when it has had it."""
    level = Level(last_run.get("level") or Level.NO_DATA)
    since = remembered(last_run, "since", site, as_of)
    # An acknowledgement that later readings overruled lets go of nothing.
    last_shown = max(since, remembered(last_run, "newest_reading", site, since))
    signed_at = [site.clock.index([time], "acknowledged")[0] for time in listed_times(acknowledged)]
    is_let_go = any(last_shown <= time <= as_of for time in signed_at)
    if level == Level.NO_DATA or (level > Level.NORMAL and not is_let_go):
        return level, since
    return Level.NO_DATA, as_of


def with_held_rows(
    alerts: pd.DataFrame,
    causes: Mapping[Any, str],
    vanished: list[str],
    previous: Mapping[str, Mapping[str, Any]],
    rules: Mapping[str, Any],
    site: Monitoring,
    as_of: Any,
) -> tuple[pd.DataFrame, list[str], list[Any]]:
    """Give each unread station one row at `as_of`. Return the alerts, the problems and the names.

    A station that has left the table gets a row only while it holds a raised level.
    """
    rows = []
    problems = []
    for name, cause in {**causes, **dict.fromkeys(vanished, _VANISHED)}.items():
        acknowledged = own_option(rules.get("acknowledged"), name, site)
        level, since = _held(previous.get(str(name), {}), acknowledged, site, as_of)
        if level > Level.NORMAL:
            cause += f" The {level} of the last run is held until it is acknowledged."
        problems.append(f"{name} could not be assessed. {cause}")
        if level > Level.NORMAL or name not in vanished:
            reason = f"The station could not be assessed. {cause}"
            rows.append((name, as_of, level, reason, "late", since))
    if not rows:
        return alerts, problems, []

    held = pd.DataFrame(rows, columns=["station", "date", "level", "reason", "health", "since"])
    held["unit"] = alerts["unit"].cat.categories[0]
    held = held.astype({name: alerts[name].dtype for name in ("level", "health", "unit")})
    joined = pd.concat([alerts[~alerts["station"].isin(causes)], held], ignore_index=True)
    joined.attrs = alerts.attrs
    return joined, problems, held["station"].tolist()
