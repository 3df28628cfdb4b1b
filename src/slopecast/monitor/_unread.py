"""Stations that cannot be read. They stop no other station."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from slopecast.alerts import assess_alerts
from slopecast.monitor._rules import Rules, for_stations
from slopecast.motion import station_names
from slopecast.records import Monitoring


def describe(error: Exception) -> str:
    """Return an error as a sentence. Ours explain themselves; any other is named."""
    explains_itself = isinstance(error, ValueError | OSError | ModuleNotFoundError)
    text = (str(error) if explains_itself else f"{type(error).__name__}: {error}").strip()
    text = re.sub(r"^\[Errno \d+\] ", "", text)
    return text if text.endswith("?") else text.rstrip(".:") + "."


def find_unreadable(site: Monitoring, columns: list[Any], rules: Rules) -> dict[Any, str]:
    """Assess each station alone, and return the error of each that fails."""
    alone = replace(rules, min_stations=1, exceedance=None, reference=None)
    # A plan on gauges alone may have no limits for one station.
    alone = replace(alone, rules="both")
    errors = {}
    for name, rows in site.station_rows():
        own = alone if name is None else for_stations(alone, {name}.__contains__)
        try:
            table = site.frame.iloc[rows]
            assess_alerts(table, columns, time=table.index.name, station=site.station, **own)
        except Exception as error:
            errors[station_names(site, columns)[0] if name is None else name] = describe(error)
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
