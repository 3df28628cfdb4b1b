"""Take each station's readings from a table, with its declared offsets."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from slopecast._utils import Floats, Integers
from slopecast.records import (
    Clock,
    Monitoring,
    for_each_station,
    listed_times,
    millimetres_in,
    read_per_time,
    read_unit,
    station_series,
)

MOST_COMPONENTS = 3


@dataclass(frozen=True)
class Station:
    """One station's readings in order of time.

    Attributes
    ----------
    rows, time : arrays of (reading,)
        Each reading's row in the table, and its time in the numbers of the table's clock.
    values : array of (component, reading)
        A component that was not read is NaN.
    offsets : list of (int, array or None)
        The first reading after each declared offset, and its size for each component if known.
    """

    name: Any
    rows: Integers
    time: Floats
    values: Floats
    offsets: list[tuple[int, Floats | None]]

    def head(self, n: int) -> "Station":
        """Return the first `n` readings."""
        offsets = [offset for offset in self.offsets if offset[0] < n]
        return replace(
            self, rows=self.rows[:n], time=self.time[:n], values=self.values[:, :n], offsets=offsets
        )


def target_columns(target: Any) -> list[Any]:
    """Return the one column, or the components, that `target` names."""
    columns = list(target) if isinstance(target, list) else [target]
    if not 1 <= len(set(columns)) == len(columns) <= MOST_COMPONENTS:
        raise ValueError(
            f"target must be a column, or a list of up to {MOST_COMPONENTS} different components "
            f"of one movement, not {target!r}. Assess separate sensors as separate stations."
        )
    return columns


def length_unit(site: Monitoring, target: Any, unit: str | None) -> str | None:
    """Return the unit of the target: `unit` if given, else what the table says."""
    if unit is not None:
        if millimetres_in(unit) is None:
            raise ValueError(f"unit must be a length such as 'mm', 'cm' or 'm', not {unit!r}.")
        return read_unit(unit)
    units = {column: site.unit(column) for column in target_columns(target)}
    for column, own in units.items():
        # A steady speed, however high, would be read as a slope that stands still.
        if own and read_per_time(own)[1] and not site.role(column).is_amount:
            raise ValueError(
                f"{column!r} is in {own}, so it is a speed, but the target must be the total "
                "displacement. Give that instead or, if the column is that, correct its unit."
            )
    known = set(units.values()) - {None}
    if len(known) > 1:
        raise ValueError(f"The components must share a unit, but have {units}. Convert them.")
    return known.pop() if known else None


def _components(site: Monitoring, columns: list[Any]) -> tuple[Integers, Floats, Floats]:
    """Return the rows, times and values of all readings of any component, by station and time."""
    series = [station_series(site, column) for column in columns]
    if len(series) == 1:
        return series[0].rows, series[0].time, series[0].values[None]
    rows = np.concatenate([one.rows for one in series])
    time = np.concatenate([one.time for one in series])
    order = np.lexsort([time, site.codes[rows]])
    is_new = np.diff(time[order], prepend=np.nan) != 0
    is_new |= np.diff(site.codes[rows[order]], prepend=-1) != 0
    component = np.repeat(np.arange(len(series)), [len(one.rows) for one in series])
    values = np.full((len(series), is_new.sum()), np.nan)
    values[component[order], is_new.cumsum() - 1] = np.concatenate([s.values for s in series])[
        order
    ]
    return rows[order][is_new], time[order][is_new], values


def _read_offsets(
    given: Any, time: Floats, n_components: int, clock: Clock
) -> list[tuple[int, Floats | None]]:
    offsets = []
    for date in listed_times(given):
        size = given[date] if isinstance(given, Mapping) else None
        if size is not None:
            size = np.atleast_1d(np.asarray(size, dtype=float))
            if size.shape != (n_components,) or not np.isfinite(size).all():
                raise ValueError(
                    f"The offset at {date} needs one size for each of {n_components} column(s), "
                    f"not {given[date]!r}. Give None to have it estimated."
                )
        first = int(np.searchsorted(time, clock.numbers([date], "offsets")[0]))
        if 0 < first < len(time):
            offsets.append((first, size))
    return offsets


def station_names(site: Monitoring, target: Any) -> pd.Index:
    """Return the stations' names; a lone, unnamed one takes the target's."""
    if site.stations is not None:
        return site.stations
    return pd.Index(["+".join(map(str, target_columns(target)))])


def by_station(given: Any, site: Monitoring, target: Any, name: str) -> list[Any]:
    """Spread an option over the stations. A lone station may be named in it, but need not be."""
    names = station_names(site, target)
    is_named = site.stations is not None or (isinstance(given, Mapping) and names[0] in given)
    return for_each_station(given, names if is_named else None, name)


def read_stations(site: Monitoring, target: Any, offsets: Any) -> Iterator[Station]:
    """Yield every station, even one without readings."""
    rows, time, values = _components(site, target_columns(target))
    names = station_names(site, target)
    bounds = np.searchsorted(site.codes[rows], np.arange(len(names) + 1))
    own_offsets = by_station(offsets, site, target, "offsets")
    for k, name in enumerate(names):
        own = slice(bounds[k], bounds[k + 1])
        declared = _read_offsets(own_offsets[k], time[own], len(values), site.clock)
        yield Station(name, rows[own], time[own], values[:, own], declared)
