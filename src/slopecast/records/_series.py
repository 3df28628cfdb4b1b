"""Split a table into each station's record, on dates that need not be evenly spaced."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from slopecast._utils import Floats, Integers
from slopecast.records._columns import repeated_date
from slopecast.records._monitoring import Monitoring


@dataclass(frozen=True)
class StationSeries:
    """One sensor's readings at every station, end to end: by station, then in order of time.

    Attributes
    ----------
    names : Index
        The stations; a lone, unnamed one takes the sensor's name.
    bounds : array of int
        Station `k` has the readings from `bounds[k]` up to `bounds[k + 1]`, which may be none.
    rows : array of int
        Each reading's row in the table.
    time, values : arrays of float
        `time` is in the numbers of the table's `Clock`.
    """

    names: pd.Index
    bounds: Integers
    rows: Integers
    time: Floats
    values: Floats


def station_series(table: Monitoring, column: Any) -> StationSeries:
    """Sort a sensor's readings, leaving out blanks and repeats; repeats must agree."""
    values = table.numbers(column)
    if not len(values):
        raise ValueError(f"The table has no rows of {column!r}.")
    time = table.clock.numbers(table.times)
    rows = np.flatnonzero(~np.isnan(values))
    # Stable sorts of rows that are nearly in order cost little, unlike a sort by two keys.
    rows = rows[np.argsort(time[rows], kind="stable")]
    rows = rows[np.argsort(table.codes[rows], kind="stable")]
    is_repeat = np.zeros(len(rows), dtype=bool)
    is_repeat[1:] = (np.diff(time[rows]) == 0) & (np.diff(table.codes[rows]) == 0)
    if len(clashes := np.flatnonzero(is_repeat[1:] & (np.diff(values[rows]) != 0))):
        pair = rows[clashes[0] :][:2]
        name = None if table.stations is None else table.stations[table.codes[pair[0]]]
        raise repeated_date(table.times[pair[0]], name, column, values[pair])
    rows = rows[~is_repeat]
    names = pd.Index([str(column)]) if table.stations is None else table.stations
    bounds = np.searchsorted(table.codes[rows], np.arange(len(names) + 1))
    return StationSeries(names, bounds, rows, time[rows], values[rows])


def for_each_station(given: Any, stations: pd.Index | None, name: str) -> list[Any]:
    """Spread an option over the stations: a dict by station, or one value for all."""
    if stations is None:
        return [given]
    if isinstance(given, Mapping):
        if unknown := [key for key in given if key not in stations]:
            raise ValueError(f"{name} names {unknown}, but the stations are {list(stations)}.")
        return [given.get(station) for station in stations]
    return [given] * len(stations)


def listed_times(given: Any) -> list[Any]:
    """Accept none, one or several times."""
    return [] if given is None else list(given) if pd.api.types.is_list_like(given) else [given]
