"""The one reading of a user's table that every other part of slopecast takes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from slopecast._utils import Floats, Integers
from slopecast.records._columns import (
    UNNAMED,
    as_pandas,
    find_station,
    holds_numbers,
    read_numbers,
    read_stations,
    read_times_and_unit,
    take_column,
)
from slopecast.records._roles import Role, role_of
from slopecast.records._time import Clock, as_numbers, show_time
from slopecast.records._units import SECONDS, read_unit, unit_in_name

# Clocks go back at night, at a weekend, in the autumn of either hemisphere.
_MONTHS = (2, 3, 4, 9, 10, 11)
_HOURS = (23, 0, 1, 2, 3)
_WEEKDAYS = (4, 5, 6)
_HOUR = pd.Timedelta(1, "h")


def _repeated_hour(times: pd.Index, codes: Integers) -> tuple[Integers, Integers]:
    """Pair the two rows of each time that was shown twice because the clocks went back.

    Such repeats lie within one hour, with readings of the same station in the hour before them.
    Any other repeat is left alone, to be merged or refused.

    Returns
    -------
    first_pass, second_pass : arrays of row numbers
    """
    first_pass, second_pass = [np.empty(0, dtype=int)], [np.empty(0, dtype=int)]
    if isinstance(times, pd.DatetimeIndex) and times.tz is None and not times.is_unique:
        dates = times.unique()
        at_night = dates.month.isin(_MONTHS) & dates.hour.isin(_HOURS)
        dates = dates[at_night & dates.day_of_week.isin(_WEEKDAYS)]
        # A daily record has only one time of day, and never meets the repeated hour.
        rows = np.flatnonzero(times.isin(dates)) if dates.hour.nunique() > 1 else first_pass[0]
        found = pd.DataFrame({"station": codes[rows], "time": times[rows]}, index=rows)
        found["night"] = (found["time"] + 2 * _HOUR).dt.normalize()
        found["twice"] = found.groupby(["station", "time"])["time"].transform("size") == 2
        found = found[found.groupby(["station", "night"])["twice"].transform("any")]
        for _, night in found.groupby(["station", "night"]):
            twice = night[night["twice"]].sort_values("time", kind="stable")
            start = twice["time"].iloc[0]
            hour_before = night["time"].between(start - _HOUR, start, inclusive="left")
            if twice["time"].iloc[-1] - start <= _HOUR and hour_before.any():
                newest_first = night.index[hour_before][0] > twice.index[0]
                pairs = twice.index.to_numpy().reshape(-1, 2)
                first_pass.append(pairs[:, int(newest_first)])
                second_pass.append(pairs[:, int(not newest_first)])
    return np.concatenate(first_pass), np.concatenate(second_pass)


@dataclass(frozen=True, eq=False)
class Monitoring:
    """A table with its time, stations, units and roles resolved. `resolve` makes one.

    Attributes
    ----------
    frame : DataFrame
        The rows, in the order in which they came.
    times : Index
        Each row's date, or its elapsed time in the table's own unit.
    time_unit : str or None
        What elapsed time counts in, such as "s", if the table says.
    station : str or None
        The column that names the stations.
    stations : Index or None
        Their sorted names.
    codes : array of int
        Each row's position in `stations`.
    repairs : tuple of str
        What had to be changed to read the table.
    """

    frame: pd.DataFrame
    times: pd.Index
    time_unit: str | None
    station: Any
    stations: pd.Index | None
    codes: Integers
    repairs: tuple[str, ...] = ()

    @cached_property
    def clock(self) -> Clock:
        """Converts between the table's times and days."""
        return Clock(self.times.min(), SECONDS.get(self.time_unit or ""))

    @cached_property
    def sensors(self) -> list[Any]:
        """The columns that hold readings: all but the time, the station and remarks."""
        keys = (self.times.name, self.station)
        left_as_text = self.frame.attrs.get("text", {})
        return [
            name
            for name, column in self.frame.items()
            if name not in keys and (name in left_as_text or holds_numbers(column))
        ]

    def numbers(self, column: Any) -> Floats:
        """Return a column's readings as floats, or raise an error that names the bad cell.

        Parameters
        ----------
        column : str
            A sensor.

        Returns
        -------
        array of float
            One for each row; NaN is a gap.
        """
        return read_numbers(self.frame, column, self.times)

    def unit(self, column: Any) -> str | None:
        """Return a column's unit: as declared or read from the file, or else as in its name.

        Parameters
        ----------
        column : str
            A sensor.

        Returns
        -------
        str or None
            Its usual symbol, or None if it is not known.
        """
        stated = self.frame.attrs.get("units", {}).get(column)
        return unit_in_name(column) if not stated else read_unit(stated) or str(stated)

    def role(self, column: Any) -> Role:
        """Return what a column measures: as declared, or else as `role_of` finds.

        Parameters
        ----------
        column : str
            A sensor.

        Returns
        -------
        Role
            `Role.OTHER` if nothing shows it.
        """
        if stated := self.frame.attrs.get("roles", {}).get(column):
            return Role(stated)
        by_name = role_of(column, self.unit(column))
        if by_name not in (Role.MOVEMENT, Role.OTHER):
            return by_name
        readings = take_column(self.frame, column)
        if readings.dtype.kind not in "iuf" or not len(readings):
            return by_name
        rows = self._first_station
        values = readings[rows].to_numpy(dtype=float, na_value=np.nan)
        return role_of(column, self.unit(column), values)

    @cached_property
    def _first_station(self) -> Integers:
        """The rows of the station that was read first, in order of time."""
        rows = np.flatnonzero(self.codes == self.codes[self.times.argmin()])
        return rows[np.argsort(as_numbers(self.times[rows]), kind="stable")]

    def triggers(self, target: Any) -> list[Any]:
        """Return the sensors that a model of `target` reads by default.

        Parameters
        ----------
        target : str
            The column to forecast.

        Returns
        -------
        list of str
            All others but coordinates and housekeeping.
        """
        return [name for name in self.sensors if name != target and self.role(name).is_trigger]

    def station_rows(self) -> Iterator[tuple[Any, Integers]]:
        """Yield each station's name, None for a lone one, and its rows in order of time.

        Yields
        ------
        tuple
            The name, and an array of row numbers.
        """
        order = np.lexsort([as_numbers(self.times), self.codes])
        names = [None] if self.stations is None else self.stations
        firsts = np.searchsorted(self.codes[order], np.arange(1, len(names)))
        yield from zip(names, np.split(order, firsts), strict=True)

    def take(self, rows: Integers) -> "Monitoring":
        """Keep these rows, and the stations that have any of them.

        Parameters
        ----------
        rows : array of int
            Their numbers.

        Returns
        -------
        Monitoring
            A new one.
        """
        kept, codes = np.unique(self.codes[rows], return_inverse=True)
        stations = None if self.stations is None else self.stations[kept]
        frame, times = self.frame.iloc[rows], self.times[rows]
        return replace(self, frame=frame, times=times, stations=stations, codes=codes)

    def by_time(self) -> "Monitoring":
        """Return the same table sorted by an index of its times, remembering what was found.

        Returns
        -------
        Monitoring
            Its `frame` has the stations in a column, and the repairs in `attrs["changes"]`.
        """
        frame = self.frame.drop(columns=self.times.name, errors="ignore")
        if self.station is not None and self.station not in frame.columns:
            frame.insert(0, self.station, take_column(self.frame, self.station))
        name = None if self.times.name == UNNAMED else self.times.name
        order = np.argsort(as_numbers(self.times), kind="stable")
        frame = frame.set_axis(self.times.rename(name)).iloc[order]
        changes = [*self.frame.attrs.get("changes", []), *self.repairs]
        frame.attrs = {**self.frame.attrs, "station": self.station, "changes": changes}
        if self.time_unit:
            frame.attrs["time_unit"] = self.time_unit
        return replace(
            self, frame=frame, times=self.times[order], codes=self.codes[order], repairs=()
        )

    def describe(self) -> pd.DataFrame:
        """Return each sensor's `role` and `unit`; an unknown unit is an empty string.

        Returns
        -------
        DataFrame
            A row for each sensor.
        """
        rows = [(str(self.role(name)), self.unit(name) or "") for name in self.sensors]
        return pd.DataFrame(rows, pd.Index(self.sensors, name="column"), ["role", "unit"])


def _without_repeated_hour(table: Monitoring) -> Monitoring:
    """Keep the second pass of an hour that was shown twice, with the rain of both."""
    first_pass, second_pass = _repeated_hour(table.times, table.codes)
    if not len(first_pass):
        return table
    numeric = table.frame.select_dtypes("number")
    # The same rows twice, as from overlapping exports, are no second pass.
    readings = numeric.to_numpy(float, na_value=np.nan)
    if np.array_equal(readings[first_pass], readings[second_pass], equal_nan=True):
        return table
    frame = table.frame.copy()
    for name in numeric.columns.intersection(table.sensors):
        values = table.numbers(name).copy()
        first, second = values[first_pass], values[second_pass]
        both = first + second if table.role(name).is_amount else second
        values[second_pass] = np.where(np.isnan(both), np.fmax(first, second), both)
        frame[name] = values
    kept = np.delete(np.arange(len(frame)), first_pass)
    nights = ", ".join(map(show_time, table.times[first_pass].normalize().unique()))
    repair = f"The clock went back an hour on {nights}. The hour's second readings are used."
    return replace(table, frame=frame, repairs=(repair,)).take(kept)


def resolve(table: Any, *, time: Any = None, station: Any = None) -> Monitoring:
    """Find a table's time, its stations, and each column's unit and role.

    Parameters
    ----------
    table : pandas or polars DataFrame
        One column for each sensor, with rows in any order.
    time : str, optional
        The column of times. By default it is the index or column that holds dates, even as
        year-month-day text; else one named like elapsed time; else the index.
    station : str, optional
        The column of station names. By default it is what `find_station` finds.

    Returns
    -------
    Monitoring
        The table and what was found in it.

    See Also
    --------
    declare : State units and roles that the names do not show.

    Examples
    --------
    >>> from slopecast.datasets import simulate_slope
    >>> site = resolve(simulate_slope(n_stations=2))
    >>> site.times.name, site.station, site.unit("displacement_mm"), str(site.role("rain_mm"))
    ('date', 'station', 'mm', 'rain')
    """
    frame = as_pandas(table)
    times, time_unit = read_times_and_unit(frame, time)
    if station is None and frame.index.nlevels == 2 and frame.index.names.count(None) == 1:
        # `pd.concat({"A": ..., "B": ...})` leaves the level of station names unnamed.
        unnamed = frame.index.names.index(None)
        if times.name == frame.index.names[1 - unnamed] and "station" not in frame.columns:
            frame = frame.set_axis(frame.index.set_names("station", level=unnamed))
    if station is None:
        station = find_station(frame, times)
    codes, stations = read_stations(frame, station, times)
    return _without_repeated_hour(Monitoring(frame, times, time_unit, station, stations, codes))


def declare(
    table: Any,
    *,
    units: Mapping[Any, str] | None = None,
    roles: Mapping[Any, str] | None = None,
    time_unit: str | None = None,
) -> pd.DataFrame:
    """Return the table with units and roles that its names do not show, or show wrongly.

    Parameters
    ----------
    table : pandas or polars DataFrame
        A monitoring table.
    units : dict of column to str, optional
        Such as `{"Ext1": "mm"}`.
    roles : dict of column to str, optional
        Values of `Role`, such as `{"RL": "rain", "spare": "housekeeping"}`.
    time_unit : {"ms", "s", "min", "h", "d", "yr"}, optional
        What elapsed time counts in.

    Returns
    -------
    DataFrame
        The same readings. What was declared is kept in `attrs`, where every function finds it.

    See Also
    --------
    resolve : See what is found by itself.

    Examples
    --------
    >>> table = declare(pd.DataFrame({"Ext1": [0.0, 1.0]}), units={"Ext1": "cm"})
    >>> resolve(table).unit("Ext1")
    'cm'
    """
    frame = as_pandas(table).copy(deep=False)
    for column in (*(units or {}), *(roles or {})):
        take_column(frame, column)
    if unknown := [unit for unit in (units or {}).values() if read_unit(unit) is None]:
        raise ValueError(f"{unknown[0]!r} is not a known unit. Use one like mm, cm, m, in or kPa.")
    if unknown := [role for role in (roles or {}).values() if role not in tuple(Role)]:
        raise ValueError(f"{unknown[0]!r} is not a role. Choose from {list(map(str, Role))}.")
    for key, stated in (("units", units), ("roles", roles)):
        frame.attrs[key] = {**frame.attrs.get(key, {}), **(stated or {})}
    if time_unit is not None:
        frame.attrs["time_unit"] = time_unit
    return frame
