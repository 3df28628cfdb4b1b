"""The faults that one sensor's readings can show."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from slopecast._utils import Floats, Integers
from slopecast.motion import Station, Track, interpolated, screen
from slopecast.records import (
    MICROSECONDS_PER_YEAR,
    OUTAGE,
    Clock,
    Role,
    as_numbers,
    expected_intervals,
    is_running_total,
    millimetres_in,
    show_time,
)

_FEWEST_READINGS = 8
# Few places get more rain than this in a year.
_WET_YEAR_MM = 4000
# A jump that leaves under this share of the reading before it is a restart from zero.
_RESTART_SHARE = 0.1
_FEWEST_INTERPOLATED = 5
# A fill is one of the commonest few values, and several times as common as those next to it.
_COMMON_VALUES, _FEWEST_FILLS, _VALUES_BESIDE, _TIMES_AS_COMMON = 5, 5, 3, 3
# It is within this share of the spread from the mean, or is always reached by a leap of several
# times a large ordinary step.
_NEAR_MEAN, _FEWEST_LEAPS, _LEAP_STEPS, _LARGE_STEP_QUANTILE = 0.01, 4, 3, 0.9


class Finding(NamedTuple):
    """A fault, how often it occurs, the readings that it touches, and what to know of it."""

    fault: str
    occurrences: int
    rows: Integers
    detail: str


@dataclass(frozen=True)
class Sensor:
    """One sensor at one station, in order of time and without blanks or repeats."""

    dates: pd.Index
    values: Floats
    role: Role
    unit: str | None

    @cached_property
    def time(self) -> Floats:
        """The dates as numbers."""
        return as_numbers(self.dates)

    @cached_property
    def track(self) -> Track:
        """The readings as the alerts screen them."""
        clock = Clock(self.dates[0])
        rows = np.arange(len(self.values))
        return screen(Station(None, rows, clock.numbers(self.dates), self.values[None], []), clock)

    def show(self, value: float, digits: int = 4) -> str:
        """Format a reading with its unit."""
        return f"{value:.{digits}g} {self.unit or ''}".rstrip()


def _gaps(sensor: Sensor, table_dates: pd.Index) -> Iterator[Finding]:
    time = sensor.time
    lengths, expected = np.diff(time), expected_intervals(time)
    # An interval is a gap only if the readings after it come faster too; else the rate changed.
    following = expected_intervals(-time[::-1])[::-1]
    usual = np.maximum(expected[1:], following[:-1])
    if len(gaps := np.flatnonzero(lengths > OUTAGE * usual)):
        longest = gaps[lengths[gaps].argmax()]
        start, end = map(show_time, sensor.dates[longest : longest + 2])
        detail = f"The longest is from {start} to {end}."
        yield Finding("gap", len(gaps), np.r_[gaps, gaps[-1] + 1], detail)
    if as_numbers(table_dates[-1:])[0] - time[-1] > OUTAGE * expected[-1]:
        detail = f"The table runs to {show_time(table_dates[-1])}."
        yield Finding("ends early", 1, np.array([len(time) - 1]), detail)


def _constant_fills(sensor: Sensor) -> Iterator[Finding]:
    """Find a value that is far commoner than those beside it, and is the mean or is leapt to."""
    values = sensor.values
    distinct, counts = np.unique(values, return_counts=True)
    step = np.abs(np.diff(values))
    large_step = np.quantile(step[step > 0], _LARGE_STEP_QUANTILE) if step.any() else 0
    for k in np.argsort(-counts)[:_COMMON_VALUES]:
        below, above = counts[:k][-_VALUES_BESIDE:], counts[k + 1 :][:_VALUES_BESIDE]
        beside = np.r_[below, above]
        if not len(beside) or counts[k] < max(_FEWEST_FILLS, _TIMES_AS_COMMON * beside.max()):
            continue
        here = values == distinct[k]
        is_mean = abs(distinct[k] - values[~here].mean()) < _NEAR_MEAN * values.std()
        crossings = step[here[1:] != here[:-1]]
        is_leapt_to = len(crossings) >= _FEWEST_LEAPS and crossings.min() > _LEAP_STEPS * large_step
        if is_mean or is_leapt_to:
            what = "the column's mean" if is_mean else "out of line with the readings around it"
            fill = sensor.show(distinct[k], digits=10)
            detail = f"{fill} is {what}. If it stands for a gap, list it as missing."
            yield Finding("constant fill", counts[k], np.flatnonzero(here), detail)


def _interpolation(sensor: Sensor) -> Iterator[Finding]:
    on_curve = interpolated(sensor.time, sensor.values)
    # One reading can lie on a curve by chance, so only those that follow another count.
    rows = np.flatnonzero(on_curve[1:] & on_curve[:-1]) + 1
    if len(rows) >= _FEWEST_INTERPOLATED:
        detail = (
            f"At least {len(rows)} of {len(on_curve)} readings lie on a smooth curve through "
            "coarser ones. They hold later information, so score only at the coarser step."
        )
        yield Finding("interpolated", len(rows), rows, detail)


def _jumps(sensor: Sensor) -> Iterator[Finding]:
    track = sensor.track
    values, leap = sensor.values[track.kept], track.leaps.leap[0]
    is_spike = track.leaps.is_sudden[0] & track.leaps.is_spike[0]
    stays = track.leaps.is_sudden[0] & ~is_spike
    is_near_zero = np.abs(values) < _RESTART_SHARE * np.abs(np.r_[0, values[:-1]])
    kinds = {"restart": stays & is_near_zero, "spike": is_spike, "jump": stays & ~is_near_zero}
    for fault, flags in kinds.items():
        if flags.any():
            worst = np.abs(leap * flags).argmax()
            size, date = sensor.show(leap[worst]), show_time(sensor.dates[track.kept[worst]])
            rows = track.kept[flags]
            yield Finding(fault, len(rows), rows, f"The largest is {size} at {date}.")
    if len(rows := np.flatnonzero(track.is_dropout)):
        detail = "It reads exactly 0, far from the readings before, as some loggers do for a blank."
        yield Finding("zeros", len(rows), rows, detail)


def _stuck(sensor: Sensor) -> Iterator[Finding]:
    runs = sensor.track.repeats
    if len(rows := np.flatnonzero(runs)):
        n_spells = int((np.diff(rows, prepend=-2) > 1).sum())
        value = sensor.show(sensor.values[runs.argmax()], digits=10)
        detail = f"It reads {value} for {runs.max() + 1} readings in a row."
        yield Finding("stuck", n_spells, np.r_[rows[0] - runs[rows[0]], rows], detail)


def _rain(sensor: Sensor) -> Iterator[Finding]:
    values, every = sensor.values, np.arange(len(sensor.values))
    if is_running_total(values, sensor.dates):
        detail = "It only rises between resets; turn it into amounts."
        yield Finding("running total", 1, every, detail)
    elif isinstance(sensor.dates, pd.DatetimeIndex):
        years = expected_intervals(sensor.time).sum() / MICROSECONDS_PER_YEAR
        yearly = values.sum() / years
        if years >= 1 and yearly * (millimetres_in(sensor.unit) or 1) > _WET_YEAR_MM:
            detail = (
                f"It adds up to {sensor.show(yearly, digits=5)} a year, and few places get over "
                f"{_WET_YEAR_MM} mm."
            )
            yield Finding("high rain", 1, every, detail)
    if len(rows := np.flatnonzero(values < 0)):
        detail = f"The lowest is {sensor.show(values.min())}."
        yield Finding("negative rain", len(rows), rows, detail)


def find_faults(sensor: Sensor, table_dates: pd.Index) -> Iterator[Finding]:
    """Yield each kind of fault that a sensor shows; `table_dates` are those of the whole table."""
    yield from _gaps(sensor, table_dates)
    if (n_readings := len(sensor.values)) < _FEWEST_READINGS:
        yield Finding("too short", 1, np.arange(n_readings), f"It has {n_readings} readings.")
        return
    for check in (_rain,) if sensor.role.is_amount else (_stuck, _jumps):
        yield from check(sensor)
    yield from _constant_fills(sensor)
    yield from _interpolation(sensor)
