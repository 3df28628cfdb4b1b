"""A record's readings on a grid, and gap-free windows of them, each cut from its own past."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from slopecast._utils import Flags, Floats, Integers, even_sample
from slopecast.records import Grid, Role
from slopecast.signal import bridge_gaps, neighbour_movement, project_gaps, running_mean
from slopecast.windows._layout import NEIGHBOURS, SEPARATOR, column_names
from slopecast.windows._origins import write_origins

# The coming values of some triggers, each as (row, step ahead).
Scenario = dict[Any, Floats]
# The fewest readings that a forecast is made from.
MIN_READINGS = 4
_PADDED_AT_ONCE = 1024


@dataclass(frozen=True)
class Readings:
    """Each station's readings as (column, step), from its own first position; NaN is a gap.

    The first column is the target. For a record that is not regular, `read_at` gives the true time
    of each step's reading, on the grid's clock; positions are then only nominal.
    """

    columns: list[Any]
    grid: Grid
    stations: pd.Index | None
    starts: Integers
    values: list[Floats]
    roles: dict[Any, Role]
    units: dict[Any, str | None]
    read_at: list[Floats] | None = None

    @property
    def names(self) -> pd.Index:
        """The stations' names; a lone, unnamed station takes the target's."""
        if self.stations is None:
            return pd.Index([str(self.columns[0])] * len(self.values))
        return self.stations

    @property
    def simultaneous(self) -> bool:
        """Whether a position is one moment at all stations, so that they may inform each other."""
        return self.read_at is None

    def require_triggers(self, names: Sequence[Any], parameter: str) -> None:
        """Refuse a parameter that names anything but triggers."""
        if unknown := [name for name in names if name not in self.columns[1:]]:
            raise ValueError(f"{parameter} names {unknown}, but triggers are {self.columns[1:]}.")

    def with_triggers(self, triggers: Sequence[Any]) -> "Readings":
        """Keep the target and these triggers."""
        kept = [0, *map(self.columns.index, triggers)]
        values = [station[kept] for station in self.values]
        return replace(self, columns=[self.columns[0], *triggers], values=values)

    def without_unread_triggers(self) -> "Readings":
        """Drop the triggers that have no reading at any station."""
        read = np.any([(~np.isnan(station[1:])).any(axis=1) for station in self.values], axis=0)
        return self.with_triggers(list(compress(self.columns[1:], read)))

    def of_stations(self, numbers: Integers) -> "Readings":
        """Keep these stations."""
        return replace(
            self,
            stations=self.names[numbers],
            starts=self.starts[numbers],
            values=[self.values[k] for k in numbers],
            read_at=self.read_at and [self.read_at[k] for k in numbers],
        )

    def table(self) -> pd.DataFrame:
        """Return the readings as a long table, indexed by time and station."""
        lengths = [values.shape[1] for values in self.values]
        positions = [start + np.arange(n) for start, n in zip(self.starts, lengths, strict=True)]
        levels = self.grid.times(np.concatenate(positions)), self.names.repeat(lengths)
        # No sensor can have the separator in its name.
        index = pd.MultiIndex.from_arrays(levels, names=[f"{SEPARATOR}time", f"{SEPARATOR}station"])
        table = pd.DataFrame(np.hstack(self.values).T, index, self.columns)
        table.attrs = {"roles": self.roles, "units": self.units}
        return table


@dataclass(frozen=True)
class Rows:
    """Forecast origins, as station numbers and grid positions."""

    station: Integers
    position: Integers

    @classmethod
    def gather(cls, readings: Readings, steps: Sequence[Integers]) -> "Rows":
        """Join each station's chosen steps, in order of time."""
        station = np.repeat(np.arange(len(steps)), [len(chosen) for chosen in steps])
        position = np.concatenate(steps) + readings.starts[station]
        return cls(station, position)[np.argsort(position, kind="stable")]

    def by_station(self) -> list[tuple[int, Integers]]:
        """Return each station's number with its row numbers, in their order."""
        order = np.argsort(self.station, kind="stable")
        stations, firsts = np.unique(self.station[order], return_index=True)
        return list(zip(stations.tolist(), np.split(order, firsts[1:]), strict=True))

    def sample(self, most: int, per_station: int) -> "Rows":
        """Keep `most` rows or fewer: the newest, of as many stations as can have `per_station`."""
        if len(self) <= most:
            return self
        counts = np.bincount(self.station)
        stations, wanted = np.flatnonzero(counts), most // min(counts.max(), per_station, most)
        kept = np.zeros(len(counts), dtype=bool)
        kept[stations[even_sample(len(stations), wanted)]] = True
        return self[kept[self.station]][-most:]

    def among(self, others: "Rows") -> Flags:
        """Flag the rows that `others` has too."""
        n_stations = max(self.station.max(initial=0), others.station.max(initial=0)) + 1
        keys = [rows.position * n_stations + rows.station for rows in (self, others)]
        return np.isin(keys[0], keys[1])

    def __getitem__(self, chosen: Any) -> "Rows":
        return Rows(self.station[chosen], self.position[chosen])

    def __len__(self) -> int:
        return len(self.station)


class Cutter:
    """Windows, labels and their index for any origins at which the target was read."""

    def __init__(self, readings: Readings, *, neighbours: bool = False) -> None:
        self.readings, self.neighbours = readings, neighbours
        self.channels = [str(name) for name in readings.columns] + [NEIGHBOURS] * neighbours
        if len(set(self.channels)) < len(self.channels):
            raise ValueError(f"Rename a column: the channels {self.channels} are not distinct.")
        self._lengths = np.array([values.shape[1] for values in readings.values])
        self._offsets = np.cumsum(self._lengths) - self._lengths
        self._raw = np.concatenate(readings.values, axis=1)

    @cached_property
    def others(self) -> list[Floats]:
        """For each station, the other stations' mean movement, accumulated."""
        if not self.readings.simultaneous:
            # Another station's reading for the same position may have come after the origin.
            return [np.zeros(length) for length in self._lengths]
        return neighbour_movement((s[0] for s in self.readings.values), self.readings.starts)

    @cached_property
    def _filled(self) -> Floats:
        stations = self.readings.values
        filled = np.hstack([[bridge_gaps(s[0]), *map(project_gaps, s[1:])] for s in stations])
        return np.vstack([filled, np.concatenate(self.others)]) if self.neighbours else filled

    @cached_property
    def _means_so_far(self) -> Floats:
        return np.hstack([running_mean(station[1:]) for station in self.readings.values])

    def of_stations(self, numbers: Integers) -> "Cutter":
        """Keep these stations; their neighbours are still the whole site."""
        part = Cutter(self.readings.of_stations(numbers), neighbours=self.neighbours)
        if self.neighbours:
            part.others = [self.others[k] for k in numbers]
        return part

    def origins(self, min_readings: int) -> Rows:
        """Return every step with a reading of the target, from each station's `min_readings`-th."""
        read = [np.flatnonzero(~np.isnan(values[0])) for values in self.readings.values]
        return Rows.gather(self.readings, [steps[min_readings - 1 :] for steps in read])

    def _steps(self, rows: Rows) -> Integers:
        return rows.position - self.readings.starts[rows.station]

    def read(self, rows: Rows, ahead: Integers, column: int = 0) -> Floats:
        """Return a column's readings as (row, step ahead), with NaN where there are none."""
        steps = self._steps(rows)[:, None] + ahead
        inside = (steps >= 0) & (steps < self._lengths[rows.station, None])
        return np.where(
            inside, self._raw[column, self._offsets[rows.station, None] + steps * inside], np.nan
        )

    def recorded(self, rows: Rows, names: Sequence[Any], horizon: int) -> Scenario:
        """Return what the record itself holds of some triggers for the steps after each origin."""
        steps = np.arange(1, horizon + 1)
        return {name: self.read(rows, steps, self.readings.columns.index(name)) for name in names}

    def labels(self, rows: Rows, horizon: int) -> Floats:
        """Return the movement from each origin, as (row, step ahead); gaps stay NaN."""
        readings = self.read(rows, np.arange(horizon + 1))
        return readings[:, 1:] - readings[:, :1]

    def labelled(self, rows: Rows, horizon: int) -> Rows:
        """Keep the origins whose next `horizon` steps were all read."""
        return rows[~np.isnan(self.labels(rows, horizon)).any(axis=1)]

    def _cut(self, cells: Integers, history: int) -> Floats:
        """Copy the `history` cells that end at each of `cells`, as (row, channel, step)."""
        source, firsts = self._filled, cells - history + 1
        if (missing := -firsts.min()) > 0:
            source = np.pad(source[:, : cells.max() + 1], ((0, 0), (missing, 0)))
            firsts = firsts + missing
        return np.asarray(sliding_window_view(source, history, axis=1).swapaxes(0, 1)[firsts])

    def _pad(self, windows: Floats, cells: Integers, first_steps: Integers) -> Floats:
        """Replace what lies before a station's record, or before a trigger's first reading.

        Movement is padded as standing still, and a trigger with its mean up to the origin.
        """
        n_rows, _, history = windows.shape
        stand_in = windows[np.arange(n_rows), :, first_steps]
        if n_triggers := len(self.readings.columns) - 1:
            stand_in[:, 1 : 1 + n_triggers] = self._means_so_far[:, cells].T
        is_before_record = np.arange(history) < first_steps[:, None, None]
        return np.where(is_before_record | np.isnan(windows), stand_in[..., None], windows)

    def windows(self, rows: Rows, history: int) -> Floats:
        """Return (row, channel, step). A trigger not yet read at the origin is NaN."""
        steps = self._steps(rows)
        # The stations lie end to end, so an early window starts in the cells of the one before.
        cells = self._offsets[rows.station] + steps
        windows = self._cut(cells, history)
        first_steps = np.maximum(history - 1 - steps, 0)
        short = np.flatnonzero((first_steps > 0) | np.isnan(windows[:, :, 0]).any(axis=1))
        for start in range(0, len(short), _PADDED_AT_ONCE):
            block = short[start : start + _PADDED_AT_ONCE]
            windows[block] = self._pad(windows[block], cells[block], first_steps[block])
        # The target, and the neighbours' movement, are measured from the origin.
        for channel in [0, -1] if self.neighbours else [0]:
            windows[:, channel] -= windows[:, channel, -1:].copy()
        return windows

    def index(self, rows: Rows, horizon: int) -> pd.MultiIndex:
        """Date the rows."""
        grid, stations = self.readings.grid, self.readings.stations
        names = None if stations is None else stations[rows.station]
        origin, label_end = grid.times(rows.position), grid.times(rows.position + horizon)
        return write_origins(origin, names, rows.position, label_end)

    def frame(
        self, rows: Rows, history: int, horizon: int, known_ahead: Sequence[str] = ()
    ) -> pd.DataFrame:
        """Return X: the windows, then the coming values of the triggers in `known_ahead`."""
        past, ahead = range(1 - history, 1), np.arange(1, horizon + 1)
        values = self.windows(rows, history).reshape(len(rows), -1)
        names = [name for channel in self.channels for name in column_names(channel, past)]
        for trigger in known_ahead:
            coming = self.read(rows, ahead, self.readings.columns.index(trigger))
            values, names = np.hstack([values, coming]), names + column_names(trigger, ahead)
        return pd.DataFrame(values, self.index(rows, horizon), names, copy=False)

    def label_table(self, rows: Rows, horizon: int, index: pd.Index) -> pd.Series | pd.DataFrame:
        """Return y: a Series for one step ahead, otherwise a DataFrame."""
        names = column_names(self.channels[0], range(1, horizon + 1))
        labels = pd.DataFrame(self.labels(rows, horizon), index, names)
        return labels.iloc[:, 0] if horizon == 1 else labels

    def dates(self, rows: Rows, ahead: Integers) -> pd.Index:
        """Return the true time so many steps after each origin, row by row; 0 is the origin."""
        grid, read_at = self.readings.grid, self.readings.read_at
        if read_at is None:
            return grid.times((rows.position[:, None] + ahead).ravel())
        origins = np.concatenate(read_at)[self._offsets[rows.station] + self._steps(rows)]
        return grid.from_clock(grid.after(origins.repeat(len(ahead)), np.tile(ahead, len(rows))))

    def long_table(self, rows: Rows, horizon: int, **columns: Any) -> pd.DataFrame:
        """Return a dated row for each origin and step; `columns` broadcast to (row, step)."""
        ahead, stations = np.arange(1, horizon + 1), self.readings.stations
        table = {} if stations is None else {"station": stations[rows.station.repeat(horizon)]}
        table["origin"] = self.dates(rows, np.zeros(1, dtype=int)).repeat(horizon)
        table["date"] = self.dates(rows, ahead)
        table["ahead"] = np.tile(ahead, len(rows))
        for name, column in columns.items():
            is_text = isinstance(column, str)
            table[name] = (
                column if is_text else np.broadcast_to(column, (len(rows), horizon)).flatten()
            )
        return pd.DataFrame(table, copy=False)
