"""Check a user's table once, and lay its readings on a regular grid."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from slopecast._layout import SEPARATOR
from slopecast._origins import show_time
from slopecast._typing import Floats, Integers
from slopecast.windows._grid import Grid, infer_grid

MAX_STEPS_PER_ROW = 100
ALWAYS_ALLOWED_STEPS = 1_000_000


@dataclass(frozen=True)
class Readings:
    """Each station's readings as (column, step), from its own first position; NaN is a gap."""

    columns: list[Any]
    grid: Grid
    stations: pd.Index | None
    starts: Integers
    values: list[Floats]

    @property
    def names(self) -> pd.Index:
        """The stations' names; a lone, unnamed station takes the target's."""
        return pd.Index([str(self.columns[0])]) if self.stations is None else self.stations

    def with_triggers(self, triggers: Sequence[Any]) -> "Readings":
        """Keep the target and these triggers."""
        kept = [0, *map(self.columns.index, triggers)]
        values = [station[kept] for station in self.values]
        return replace(self, columns=[self.columns[0], *triggers], values=values)

    def without_unread_triggers(self) -> "Readings":
        """Drop the triggers that have no reading at any station."""
        read = np.any([(~np.isnan(station[1:])).any(axis=1) for station in self.values], axis=0)
        return self.with_triggers(list(compress(self.columns[1:], read)))

    def until(self, position: int) -> "Readings":
        """Return the record as it stood at a grid position."""
        begun = np.flatnonzero(self.starts <= position)
        values = [self.values[k][:, : position - self.starts[k] + 1] for k in begun]
        return replace(self, stations=self.names[begun], starts=self.starts[begun], values=values)


def _column(table: pd.DataFrame, name: Any) -> pd.Index:
    if name in table.columns:
        column = table[name]
        if isinstance(column, pd.DataFrame):
            raise ValueError(f"The table has several columns named {name!r}. Rename or drop one.")
        return pd.Index(column, copy=False)
    if name in table.index.names:
        return table.index.get_level_values(name)
    raise ValueError(f"The table has no column {name!r}. Choose from {list(table.columns)}.")


def holds_dates(dtype: Any) -> bool:
    return dtype.kind == "M" or isinstance(dtype, pd.PeriodDtype)


def _find_times(table: pd.DataFrame, time: Any) -> pd.Index:
    if time is not None:
        return _column(table, time)
    levels = [table.index.get_level_values(i) for i in range(table.index.nlevels)]
    dated = [level for level in levels if holds_dates(level.dtype)]
    dated = dated or [_column(table, c) for c, kind in table.dtypes.items() if holds_dates(kind)]
    if len(dated) == 1:
        return dated[0]
    if dated or len(levels) > 1:
        raise ValueError("It is not clear which column holds the dates. Name it with time=.")
    return table.index


def _read_times(times: pd.Index, name: str) -> pd.Index:
    if times.hasnans:
        raise ValueError(
            f"{name!r} is blank in row {times.isna().argmax()}. Date or drop that row."
        )
    if isinstance(times, pd.PeriodIndex):
        return times.to_timestamp()
    if isinstance(times, pd.TimedeltaIndex):
        return times.total_seconds()
    if times.dtype.kind == "M":
        return pd.DatetimeIndex(times)
    if times.dtype.kind in "iuf":
        return pd.Index(times.to_numpy())
    dates = pd.to_datetime(times, format="ISO8601", errors="coerce")
    if dates.hasnans:
        raise ValueError(
            f"{name!r} holds {times[dates.isna().argmax()]!r}, which is not a year-month-day "
            "date. Convert the column with pandas.to_datetime(..., format=...)."
        )
    return dates


def read_numbers(column: pd.Index, times: pd.Index) -> Floats:
    """Return a sensor's readings, refusing text and infinities."""
    numbers = column
    if column.dtype.kind not in "biuf":
        numbers = pd.to_numeric(column.astype(str), errors="coerce")
        if (text := numbers.isna() & column.notna()).any():
            row = text.argmax()
            raise ValueError(
                f"{column.name!r} holds {column[row]!r} at {show_time(times[row])}, which is not "
                "a number. Replace it with a number or NaN. If the column is not a sensor, pass "
                "it as time= or station=, or list the sensors in triggers=."
            )
    values: Floats = numbers.to_numpy(dtype=float, na_value=np.nan)
    if (infinite := np.isinf(values)).any():
        raise ValueError(
            f"{column.name!r} is infinite at {show_time(times[infinite.argmax()])}. "
            "Replace it with NaN to mark a gap."
        )
    return values


def as_list(names: Any) -> list[Any]:
    """Accept one column name where a list is expected."""
    return [names] if isinstance(names, str) else list(names)


def _sensors(table: pd.DataFrame, target: Any, triggers: Any, keys: list[Any]) -> list[Any]:
    if triggers is None:
        triggers = [name for name in table.columns if name not in keys]
    sensors = list(dict.fromkeys([target, *as_list(triggers)]))
    for name in sensors:
        if SEPARATOR in str(name) or not str(name):
            raise ValueError(f"Rename {name!r}: a name cannot be empty or contain {SEPARATOR!r}.")
    return sensors


def _read_stations(
    table: pd.DataFrame, station: Any, times: pd.Index
) -> tuple[Integers, pd.Index | None]:
    if station is None:
        return np.zeros(len(table), dtype=int), None
    codes, stations = _column(table, station).factorize(sort=True)
    if codes.min() < 0:
        when = show_time(times[codes.argmin()])
        raise ValueError(f"{station!r} is blank at {when}. Name the station or drop that row.")
    return codes, stations


def _refuse_stray_dates(times: pd.Index, name: str, grid: Grid, n_steps: int) -> None:
    if n_steps > max(ALWAYS_ALLOWED_STEPS, MAX_STEPS_PER_ROW * len(times)):
        raise ValueError(
            f"{name!r} runs from {show_time(times.min())} to {show_time(times.max())}, which is "
            f"{n_steps:,} steps of {grid} for {len(times):,} rows. Remove the stray date."
        )


def read_table(
    table: pd.DataFrame,
    target: Any,
    *,
    triggers: Sequence[Any] | str | None,
    time: Any,
    station: Any,
    grid: Grid | None = None,
) -> Readings:
    """Validate `table`, in any row order. Rows that repeat a date must agree."""
    if not isinstance(table, pd.DataFrame):
        raise TypeError(f"The table must be a pandas DataFrame, not {type(table).__name__}.")
    raw_times = _find_times(table, time)
    name = "the index" if raw_times.name is None else str(raw_times.name)
    times = _read_times(raw_times, name)
    sensors = _sensors(table, target, triggers, [raw_times.name, station])
    numbers = np.array([read_numbers(_column(table, sensor), times) for sensor in sensors])
    if not len(table) or (grid is None and times.nunique() < 2):
        raise ValueError(f"The record of {target!r} is too short: {name!r} has under two dates.")
    codes, stations = _read_stations(table, station, times)
    grid = grid or infer_grid(times.unique().sort_values())
    positions = grid.positions(times, name)

    starts = np.full(codes.max() + 1, positions.max())
    lengths = np.zeros_like(starts)
    np.minimum.at(starts, codes, positions)
    np.maximum.at(lengths, codes, positions - starts[codes] + 1)
    _refuse_stray_dates(times, name, grid, int(lengths.sum()))
    ends = np.cumsum(lengths)
    cells = (ends - lengths - starts)[codes] + positions
    gridded = np.full((len(sensors), ends[-1]), np.nan)
    for sensor, values, row in zip(sensors, numbers, gridded, strict=True):
        read = np.flatnonzero(~np.isnan(values))
        row[cells[read]] = values[read]
        if len(clashes := read[row[cells[read]] != values[read]]):
            at = clashes[0]
            where = "" if stations is None else f" at station {stations[codes[at]]!r}"
            raise ValueError(
                f"{show_time(times[at])} is repeated{where} with different values of {sensor!r} "
                f"({values[at]:g} and {row[cells[at]]:g}). Keep one row, or pass station= if "
                "they belong to different stations."
            )
    return Readings(sensors, grid, stations, starts, np.split(gridded, ends[:-1], axis=1))
