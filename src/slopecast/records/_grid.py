"""The regular grid of times that a record's readings lie on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from slopecast._utils import Flags, Floats, Integers
from slopecast.records._time import (
    MICROSECONDS_PER_DAY as _DAY,
    MICROSECONDS_PER_YEAR,
    as_numbers,
    show_time,
)

_MONTH_END = 31
_SPANS = {"day": _DAY, "hour": 3600e6, "minute": 60e6, "second": 1e6}
# Enough calendar steps to include the longest month, and to reach past any rounding of a year.
_CALENDAR_STEPS = 12
# The share of a step by which arithmetic may put a time before its position.
_ROUNDING = 1e-9
# A time within this share of a step is on it, as elapsed time is when written with few digits.
_ON_GRID = 1e-4
MAX_STEPS_PER_ROW = 100
ALWAYS_ALLOWED_STEPS = 1_000_000


@dataclass(frozen=True)
class Grid:
    """Evenly spaced ticks, counted from 1970 so that all parts of a record agree on positions.

    A tick is a microsecond or a unit of elapsed time. On a calendar grid it is one of
    `month_days`, at `time_of_day`.
    """

    dtype: Any
    step: float = 1.0
    phase: float = 0.0
    month_days: tuple[int, ...] = ()
    time_of_day: float = 0.0
    wall_clock: bool = True

    @property
    def dated(self) -> bool:
        """Whether times are dates, as opposed to plain numbers."""
        return bool(self.dtype.kind == "M")

    @property
    def steps_per_year(self) -> float | None:
        """How many steps make a year, if times are dates."""
        if self.month_days:
            return 12 * len(self.month_days) / self.step
        return MICROSECONDS_PER_YEAR / self.step if self.dated else None

    @property
    def longest_step(self) -> float:
        """The length of a step in the numbers of `clock`; for a calendar step, the longest."""
        if not self.month_days:
            return float(self.step)
        return float(np.diff(self.clock_at(np.arange(_CALENDAR_STEPS + 1))).max())

    def _local(self, times: pd.Index) -> pd.Index:
        if zone := getattr(self.dtype, "tz", None):
            times = times.tz_convert(zone) if times.tz else times.tz_localize(zone)
        if self.wall_clock and getattr(times, "tz", None):
            times = times.tz_localize(None)
        return times

    def clock(self, times: pd.Index) -> Floats:
        """Return `times` as numbers: elapsed time, or microseconds on the steps' clock."""
        return as_numbers(self._local(times))

    def clock_at(self, positions: Integers) -> Floats:
        """Return the number that `clock` gives at each position."""
        ticks = self.phase + self.step * positions
        if not self.month_days:
            return ticks
        months, slots = np.divmod(ticks.astype(np.int64), len(self.month_days))
        first, following = np.array([months, months + 1], "M8[M]").astype("M8[D]").astype(int)
        days = np.minimum(first + np.take(self.month_days, slots), following) - 1
        return np.asarray(days * _DAY + self.time_of_day)

    def from_clock(self, clock: Floats) -> pd.Index:
        """Return the times that these numbers stand for."""
        if not self.dated:
            elapsed = np.round(clock, 9)
            is_whole = self.dtype.kind != "f" and (elapsed % 1 == 0).all()
            return pd.Index(elapsed.astype(self.dtype if is_whole else float))
        dates = pd.DatetimeIndex(np.round(clock).astype(np.int64).view("M8[us]"))
        if zone := getattr(self.dtype, "tz", None):
            local = zone if self.wall_clock else "UTC"
            dates = dates.tz_localize(local, ambiguous=True, nonexistent="shift_forward")
            return dates.tz_convert(zone).astype(self.dtype)
        return dates.astype(self.dtype)

    def floor(self, clock: Floats) -> Integers:
        """Return the position at or before each number."""
        if not self.month_days:
            return np.floor((clock - self.phase) / self.step + _ROUNDING).astype(np.int64)
        years = np.array([clock.min(), clock.max()]) / MICROSECONDS_PER_YEAR
        first, last = np.round(years * 12 * len(self.month_days) / self.step).astype(int)
        near = np.arange(first - _CALENDAR_STEPS, last + _CALENDAR_STEPS)
        return near[np.searchsorted(self.clock_at(near), clock, "right") - 1]

    def shifted(self, positions: Integers, lag: Floats | float) -> Floats:
        """Return the number `lag` after each position; in a short month, on its last day."""
        clock = self.clock_at(positions) + lag
        if not self.month_days:
            return clock
        days_over = np.floor((clock - self.clock_at(positions + 1)) / _DAY) + 1
        return np.asarray(clock - _DAY * np.maximum(days_over, 0))

    def after(self, clock: Floats, steps: Integers) -> Floats:
        """Return the numbers so many steps later, such as the same day of later months."""
        positions = self.floor(clock)
        return self.shifted(positions + steps, clock - self.clock_at(positions))

    def ticks(self, times: pd.Index) -> Floats:
        """Return `times` in ticks; NaN where a calendar grid has none."""
        times = self._local(times)
        if not self.month_days:
            return as_numbers(times)
        days = np.minimum(self.month_days, times.days_in_month.to_numpy()[:, None])
        matches = times.day.to_numpy()[:, None] == days
        months = ((times.year - 1970) * 12 + times.month - 1).to_numpy()
        on_grid = matches.any(axis=1) & (as_numbers(times) % _DAY == self.time_of_day)
        return np.where(on_grid, months * len(self.month_days) + matches.argmax(axis=1), np.nan)

    def locate(self, times: pd.Index) -> tuple[Integers, Flags]:
        """Return the nearest position to each time, and whether the time is on it."""
        exact = (self.ticks(times) - self.phase) / self.step
        nearest = np.round(exact)
        return np.nan_to_num(nearest).astype(np.int64), np.abs(exact - nearest) < _ON_GRID

    def require_kind(self, times: pd.Index) -> None:
        """Refuse dates where the grid counts elapsed time, and the other way round."""
        if isinstance(times, pd.DatetimeIndex) != self.dated:
            kind = "dates" if self.dated else "numbers"
            raise ValueError(f"{times.name!r} must hold {kind} here.")

    def positions(self, times: pd.Index, name: str) -> Integers:
        """Return the position of each time, refusing any between the steps."""
        self.require_kind(times.rename(name))
        positions, on_grid = self.locate(times)
        if not on_grid.all():
            raise ValueError(
                f"{name!r} is unevenly spaced: {show_time(times[on_grid.argmin()])} is off the "
                f"record's step of {self}. Correct that time, or put the table on a regular step "
                "first with slopecast.preparation.resample. SlopeForecaster takes it as it is."
            )
        return positions

    def times(self, positions: Integers) -> pd.Index:
        """Return the time at each position."""
        return self.from_clock(self.clock_at(positions))

    def span(self, n_steps: int = 1) -> str:
        """Say how long so many steps are, as in "7 days" or "3 months"."""
        length = n_steps * self.step
        if not self.dated:
            return f"{length:g}"
        if self.month_days:
            count, unit = length / len(self.month_days), "month"
        else:
            unit = next((u for u, size in _SPANS.items() if length % size == 0), "second")
            count = length / _SPANS[unit]
        return f"{count:.4g} {unit}{'' if count == 1 else 's'}"

    def __str__(self) -> str:
        return self.span()


def _fit_spacing(grid: Grid, times: pd.Index) -> Grid:
    """Take the commonest spacing, or the shortest if it is frequent and divides that."""
    ticks = grid.ticks(times)
    ticks = np.unique(ticks[~np.isnan(ticks)])
    if len(ticks) < 2:
        return grid
    gaps = np.diff(ticks)
    shortest = gaps.min()
    step = pd.Series(np.round(gaps / shortest, 6)).mode()[0]
    if step % 1 == 0 and np.isclose(gaps, shortest).mean() > 0.2:
        step = 1.0
    at = np.abs(gaps / shortest - step).argmin()
    step = gaps[at] if grid.dated else float(f"{gaps[at]:.10g}")
    return replace(grid, step=step, phase=ticks[at] - step * np.round(ticks[at] / step))


def _calendars(times: pd.DatetimeIndex) -> list[Grid]:
    """Propose grids on one to three days of each month."""
    time_of_day = float(pd.Series(as_numbers(times.tz_localize(None)) % _DAY).mode()[0])
    grids = []
    for day in (np.where(times.is_month_end, _MONTH_END, times.day), times.day):
        days, counts = np.unique(day, return_counts=True)
        usual = tuple(days[(counts > counts.max() / 2) & (counts > 1)].tolist())
        if 1 <= len(usual) <= 3:
            grids.append(Grid(times.dtype, month_days=usual, time_of_day=time_of_day))
    return grids


def infer_grid(times: pd.Index) -> Grid:
    """Return the grid that holds most of `times`, which are distinct and sorted."""
    candidates = [Grid(times.dtype)]
    if isinstance(times, pd.DatetimeIndex):
        typical = np.median(np.diff(as_numbers(times)))
        if times.tz:
            # Daily readings keep the clock time across a daylight-saving change; hourly ones not.
            elapsed = Grid(times.dtype, wall_clock=False)
            candidates = [*candidates, elapsed] if typical >= _DAY else [elapsed, *candidates]
        if typical >= 9 * _DAY:
            candidates = _calendars(times) + candidates
    grids = [_fit_spacing(grid, times) for grid in candidates]
    return max(grids, key=lambda grid: int(grid.locate(times)[1].sum()))


def refuse_stray_dates(times: pd.Index, name: str, grid: Any, n_steps: int) -> None:
    """Refuse a grid that is far larger than the table, before any memory is spent on it."""
    if n_steps > max(ALWAYS_ALLOWED_STEPS, MAX_STEPS_PER_ROW * len(times)):
        raise ValueError(
            f"{name!r} runs from {show_time(times.min())} to {show_time(times.max())}, which is "
            f"{n_steps:,} steps of {grid} for {len(times):,} rows. Remove the stray date, "
            "or use a longer step."
        )
