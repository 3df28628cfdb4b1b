"""A target and its triggers at their true times, and the ways to lay them on a grid.

Uneven readings are laid on steps that end at a real reading, so that no origin is made up.
A forecast from a reading at time t looks back over t - 1 step, t - 2 steps, and so on. The target
at those times lies between readings that were all known at t, so interpolating it is causal.
Origins at the same *phase*, the same lag after the grid's own times, share those steps.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from slopecast._utils import Flags, Floats, Integers
from slopecast.records import (
    Grid,
    Monitoring,
    Role,
    as_list,
    as_numbers,
    choose_grid,
    expected_intervals,
    grid_of_step,
    infer_grid,
    refuse_stray_dates,
    repeated_date,
    resolve,
    station_series,
    values_by_step,
)
from slopecast.windows._cutter import MIN_READINGS, Cutter, Readings, Rows
from slopecast.windows._layout import SEPARATOR

# A step is divided into this many phases, so that each day of a month has its own. A reading is
# used as it is for the step whose phase it falls in, which is at most 3% of a step early.
PHASES = 31
_ROUNDING = 1e-6


def _nearest(time: Floats, slots: Floats, reach: float) -> tuple[Integers, Flags]:
    """Return the reading nearest to each slot, and whether it is within reach."""
    after = np.minimum(np.searchsorted(time, slots), len(time) - 1)
    before = np.maximum(after - 1, 0)
    nearest = np.where(slots - time[before] < time[after] - slots, before, after)
    late = time[nearest] - slots
    # A reading halfway between two slots serves the earlier one.
    return nearest, (-reach < late) & (late <= reach)


def _at_gauge_readings(edges: Floats, time: Floats, step: float) -> Floats:
    """Move each edge back to the gauge's last reading, unless a later one was due by then.

    Between surveys at different hours, whole days of rain would seem to leave a step uncovered.
    """
    if len(time) < 2:
        return edges
    last = np.maximum(np.searchsorted(time, edges, "right") - 1, 0)
    age, interval = edges - time[last], expected_intervals(time)[last]
    is_up_to_date = (age >= 0) & (age < interval) & (interval <= step)
    return np.where(is_up_to_date, time[last], edges)


class UnevenRecord:
    """A table's readings at their true times, with each target reading's position and phase."""

    def __init__(self, site: Monitoring, columns: list[Any], grid: Grid) -> None:
        self.site, self.grid = site, grid
        self.series = [station_series(site, name) for name in columns]
        self.is_amount = [site.role(name).is_amount for name in columns]
        self.target = self.series[0]
        self.row_times = as_numbers(site.times)
        self.times = site.times[self.target.rows]
        if not len(self.times):
            raise ValueError(f"{columns[0]!r} is too short a record: it has no readings.")
        self.station = np.repeat(np.arange(len(self.target.names)), np.diff(self.target.bounds))
        self.clock = grid.clock(self.times)
        self.position = grid.floor(self.clock)
        self.step = grid.longest_step
        lag = (self.clock - grid.clock_at(self.position)) / self.step
        self.phase = np.clip(np.floor(lag * PHASES + _ROUNDING), 0, PHASES - 1).astype(int)
        n_steps = int(self.position.max() - self.position.min()) + 1
        refuse_stray_dates(site.times, site.times.name, grid, n_steps * len(self.target.names))
        # One step before the first reading opens the first period of rain.
        self.positions = self.position.min() - 1 + np.arange(n_steps + 1)
        self._slots = cache(self._slots_at)

    def _slots_at(self, phase: int) -> tuple[Floats, Floats]:
        """Return the time of every step at a phase: on the grid's clock, and as true time."""
        clock = self.grid.shifted(self.positions, phase * self.step / PHASES)
        return clock, as_numbers(self.grid.from_clock(clock))

    def _lay(self, station: int, phase: int, ends_on_newest: bool) -> tuple[int, Floats, Floats]:
        """Return one station's first position, its (column, step) values, and their true times."""
        own = slice(*self.target.bounds[station : station + 2])
        time, target = self.row_times[self.target.rows[own]], self.target.values[own]
        if not len(time):
            return self.positions[1], np.full((len(self.series), 1), np.nan), np.full(1, np.nan)
        position = self.position[own]
        first = position.min() - 1
        steps = slice(first - self.positions[0], position.max() + 1 - self.positions[0])
        slot_clock, slots = (part[steps] for part in self._slots(phase))

        # A step with no reading within half a step of it is a gap.
        nearest, is_near = _nearest(time, slots, self.step / 2)
        values = np.where(is_near, np.interp(slots, time, target, np.nan, np.nan), np.nan)
        read_at = slot_clock.copy()
        anchors = np.where(is_near, time[nearest], slots)

        in_phase = np.flatnonzero(self.phase[own] == phase)
        cells, firsts = np.unique(position[in_phase] - first, return_index=True)
        exact = in_phase[firsts]
        if ends_on_newest:
            exact[-1] = len(time) - 1
        values[cells] = target[exact]
        read_at[cells] = self.clock[own][exact]
        anchors[cells] = time[exact]

        # Triggers are taken as they stood when each step's reading was made.
        edges = np.maximum.accumulate(anchors)
        columns = [values[1:]]
        for series, is_amount in zip(self.series[1:], self.is_amount[1:], strict=True):
            read = slice(*series.bounds[station : station + 2])
            read_times = self.row_times[series.rows[read]]
            ends = _at_gauge_readings(edges, read_times, self.step) if is_amount else edges
            columns.append(values_by_step(read_times, series.values[read], ends, is_amount))
        return first + 1, np.array(columns), read_at[1:]

    def _parts(self, stations: Integers, phases: Integers, is_live: bool) -> dict[str, Any]:
        """Return the fields of `Readings`, with an entry for each station at its phase."""
        laid = [self._lay(*pair, is_live) for pair in zip(stations, phases, strict=True)]
        starts, values, read_at = zip(*laid, strict=True)
        return {
            "stations": None if self.site.stations is None else self.site.stations[stations],
            "starts": np.array(starts),
            "values": list(values),
            "read_at": list(read_at),
        }

    def live(self) -> dict[str, Any]:
        """Lay each station at the phase of its newest reading."""
        newest = self.target.bounds[1:] - 1
        return self._parts(np.arange(len(newest)), self.phase[newest], is_live=True)

    def _is_origin(self) -> Flags:
        """Flag about one reading a step: its first, and any half a step after the one before."""
        is_first = np.diff(self.position, prepend=0) != 0
        stands_apart = np.diff(self.clock, prepend=-np.inf) >= self.step / 2
        is_candidate = is_first | stands_apart
        is_candidate[self.target.bounds[:-1][np.diff(self.target.bounds) > 0]] = True
        earlier = pd.Series(is_candidate).groupby(self.station).cumsum().to_numpy()
        return np.asarray(is_candidate & (earlier >= MIN_READINGS))

    def origins(self) -> tuple[pd.Index, Integers]:
        """Return the time and the position of each origin of a backtest."""
        is_origin = self._is_origin()
        return self.times[is_origin], self.position[is_origin]

    def replayed(self, start: Any, stop: Any) -> tuple[dict[str, Any], Rows] | None:
        """Lay each station once for every phase at which it has an origin in a period."""
        within = self._is_origin() & (self.times >= start)
        if stop is not None:
            within &= self.times < stop
        if not within.any():
            return None
        pairs = self.station[within] * PHASES + self.phase[within]
        distinct, entry = np.unique(pairs, return_inverse=True)
        rows = Rows(entry, self.position[within])
        parts = self._parts(distinct // PHASES, distinct % PHASES, is_live=False)
        return parts, rows[np.argsort(rows.position, kind="stable")]


@dataclass(frozen=True, eq=False)
class Timeline:
    """The columns of one forecasting problem, target first, before any step is chosen."""

    site: Monitoring
    columns: list[Any]

    @classmethod
    def of(
        cls,
        table: Any,
        target: Any,
        *,
        triggers: Sequence[Any] | str | None,
        time: Any,
        station: Any,
    ) -> "Timeline":
        """Resolve a user's table; the triggers are by default all sensors that can be one."""
        site = resolve(table, time=time, station=station)
        chosen = site.triggers(target) if triggers is None else as_list(triggers)
        columns = list(dict.fromkeys([target, *chosen]))
        for name in columns:
            if SEPARATOR in str(name) or not str(name):
                raise ValueError(
                    f"Rename {name!r}: a name cannot be empty or contain {SEPARATOR!r}."
                )
        return cls(site, columns)

    @cached_property
    def numbers(self) -> Floats:
        """The readings, as (column, row of the table)."""
        return np.array([self.site.numbers(name) for name in self.columns])

    @property
    def is_read(self) -> Flags:
        """Flag the rows that have a reading of the target."""
        return ~np.isnan(self.numbers[0])

    @cached_property
    def _dates(self) -> pd.Index:
        return self.site.times.unique().sort_values()

    def _where(self, kept: Flags) -> "Timeline":
        return self if kept.all() else Timeline(self.site.take(np.flatnonzero(kept)), self.columns)

    def until(self, time: Any) -> "Timeline":
        """Return the record as it stood at a time."""
        return self._where(np.asarray(self.site.times <= time))

    def with_triggers(self, triggers: Sequence[Any]) -> "Timeline":
        """Keep the target and these triggers."""
        return replace(self, columns=[self.columns[0], *triggers])

    def with_roles(self, roles: Mapping[Any, Role]) -> "Timeline":
        """Take the columns to be what an earlier table showed them to be."""
        frame = self.site.frame.copy(deep=False)
        frame.attrs["roles"] = dict(roles)
        return replace(self, site=replace(self.site, frame=frame))

    def named(self) -> "Timeline":
        """Give a lone, unnamed station the target's name."""
        if self.site.stations is not None:
            return self
        return replace(self, site=replace(self.site, stations=pd.Index([str(self.columns[0])])))

    def _require_dates(self, least: int) -> None:
        if self.numbers.shape[1] < least or len(self._dates) < least:
            raise ValueError(
                f"The record of {self.columns[0]!r} is too short: {self.site.times.name!r} has "
                "under two dates."
            )

    def grid(self, step: Any = None) -> Grid:
        """Return the grid of a user's step, or else the one that suits this record."""
        self._require_dates(2)
        if step is not None:
            return grid_of_step(self.site.times, step, self.site.time_unit)
        return choose_grid(self.site.times, self.site.codes, self.is_read)

    def _off(self, grid: Grid) -> pd.Index:
        """Return the dates that are not on the grid, in order."""
        self._require_dates(1)
        grid.require_kind(self._dates)
        return self._dates[~grid.locate(self._dates)[1]]

    def _readings(self, grid: Grid, **parts: Any) -> Readings:
        roles = {name: self.site.role(name) for name in self.columns}
        units = {name: self.site.unit(name) for name in self.columns}
        return Readings(self.columns, grid, roles=roles, units=units, **parts)

    def regular(self, grid: Grid | None = None) -> Readings:
        """Lay the rows on a grid, by default their own, refusing any between its steps."""
        self._require_dates(1 if grid else 2)
        times, codes, stations = self.site.times, self.site.codes, self.site.stations
        grid = grid or infer_grid(self._dates)
        positions = grid.positions(times, times.name)

        starts = np.full(codes.max() + 1, positions.max())
        lengths = np.zeros_like(starts)
        np.minimum.at(starts, codes, positions)
        np.maximum.at(lengths, codes, positions - starts[codes] + 1)
        refuse_stray_dates(times, times.name, grid, int(lengths.sum()))
        # The stations lie end to end in one array, and each row of the table has a cell in it.
        ends = np.cumsum(lengths)
        cells = (ends - lengths - starts)[codes] + positions
        gridded = np.full((len(self.columns), ends[-1]), np.nan)
        for sensor, values, row in zip(self.columns, self.numbers, gridded, strict=True):
            read = np.flatnonzero(~np.isnan(values))
            row[cells[read]] = values[read]
            if len(clashes := read[row[cells[read]] != values[read]]):
                at = clashes[0]
                where = None if stations is None else stations[codes[at]]
                raise repeated_date(times[at], where, sensor, (values[at], row[cells[at]]))
        by_station = np.split(gridded, ends[:-1], axis=1)
        return self._readings(grid, stations=stations, starts=starts, values=by_station)

    def live(self, grid: Grid) -> Readings:
        """Lay any record on a grid, so that each station's newest reading is one of its steps."""
        if not len(self._off(grid)):
            return self.regular(grid)
        return self._readings(grid, **UnevenRecord(self.site, self.columns, grid).live())

    def origins(self, grid: Grid) -> tuple[pd.Index, Integers]:
        """Return the time and the position of each reading that a backtest forecasts from."""
        if len(self._off(grid)):
            return UnevenRecord(self.site, self.columns[:1], grid).origins()
        rows = Cutter(self.with_triggers([]).regular(grid)).origins(MIN_READINGS)
        return grid.times(rows.position), rows.position

    def replayed(self, grid: Grid, start: Any, stop: Any) -> Iterator[tuple[Readings, Rows]]:
        """Yield the origins from `start` until before `stop`, each as `live` would have laid it.

        While the record was still regular, that is on the grid itself. Its later rows then count
        as outcomes only where they are on the grid too.
        """
        off = self._off(grid)
        if not len(off) or start < off[0]:
            readings = self._where(~self.site.times.isin(off)).regular(grid)
            rows = Cutter(readings).origins(MIN_READINGS)
            times = grid.times(rows.position)
            within = times >= start
            for end in (*off[:1], *([] if stop is None else [stop])):
                within &= times < end
            if within.any():
                yield readings, rows[np.asarray(within)]
        if len(off):
            record = UnevenRecord(self.site, self.columns, grid)
            if found := record.replayed(max(start, off[0]), stop):
                yield self._readings(grid, **found[0]), found[1]


def read_table(
    table: Any, target: Any, *, triggers: Sequence[Any] | str | None, time: Any, station: Any
) -> Readings:
    """Validate a regular table, in any row order. Rows that repeat a date must agree."""
    return Timeline.of(table, target, triggers=triggers, time=time, station=station).regular()
