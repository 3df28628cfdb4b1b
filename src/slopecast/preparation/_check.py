"""Name the faults in a monitoring table."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from slopecast._utils import Floats, Integers
from slopecast.motion import Station, Track, interpolated, screen
from slopecast.preparation._steps import in_order
from slopecast.records import (
    MICROSECONDS_PER_YEAR,
    OUTAGE,
    Clock,
    Monitoring,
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

_COLUMNS = ["station", "column", "fault", "count", "first", "last", "detail"]


class _Fault(NamedTuple):
    """A fault, how often it occurs, the readings that it touches, and what to know of it."""

    fault: str
    occurrences: int
    rows: Integers
    detail: str


@dataclass(frozen=True)
class _Readings:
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


def _gaps(sensor: _Readings, table_dates: pd.Index) -> Iterator[_Fault]:
    time = sensor.time
    lengths, expected = np.diff(time), expected_intervals(time)
    # An interval is a gap only if the readings after it come faster too; else the rate changed.
    following = expected_intervals(-time[::-1])[::-1]
    usual = np.maximum(expected[1:], following[:-1])
    if len(gaps := np.flatnonzero(lengths > OUTAGE * usual)):
        longest = gaps[lengths[gaps].argmax()]
        start, end = map(show_time, sensor.dates[longest : longest + 2])
        detail = f"The longest is from {start} to {end}."
        yield _Fault("gap", len(gaps), np.r_[gaps, gaps[-1] + 1], detail)
    if as_numbers(table_dates[-1:])[0] - time[-1] > OUTAGE * expected[-1]:
        detail = f"The table runs to {show_time(table_dates[-1])}."
        yield _Fault("ends early", 1, np.array([len(time) - 1]), detail)


def _constant_fills(sensor: _Readings) -> Iterator[_Fault]:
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
            yield _Fault("constant fill", counts[k], np.flatnonzero(here), detail)


def _interpolation(sensor: _Readings) -> Iterator[_Fault]:
    on_curve = interpolated(sensor.time, sensor.values)
    # One reading can lie on a curve by chance, so only those that follow another count.
    rows = np.flatnonzero(on_curve[1:] & on_curve[:-1]) + 1
    if len(rows) >= _FEWEST_INTERPOLATED:
        detail = (
            f"At least {len(rows)} of {len(on_curve)} readings lie on a smooth curve through "
            "coarser ones. They hold later information, so score only at the coarser step."
        )
        yield _Fault("interpolated", len(rows), rows, detail)


def _jumps(sensor: _Readings) -> Iterator[_Fault]:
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
            yield _Fault(fault, len(rows), rows, f"The largest is {size} at {date}.")
    if len(rows := np.flatnonzero(track.is_dropout)):
        detail = "It reads exactly 0, far from the readings before, as some loggers do for a blank."
        yield _Fault("zeros", len(rows), rows, detail)


def _stuck(sensor: _Readings) -> Iterator[_Fault]:
    runs = sensor.track.repeats
    if len(rows := np.flatnonzero(runs)):
        n_spells = int((np.diff(rows, prepend=-2) > 1).sum())
        value = sensor.show(sensor.values[runs.argmax()], digits=10)
        detail = f"It reads {value} for {runs.max() + 1} readings in a row."
        yield _Fault("stuck", n_spells, np.r_[rows[0] - runs[rows[0]], rows], detail)


def _rain(sensor: _Readings) -> Iterator[_Fault]:
    values, every = sensor.values, np.arange(len(sensor.values))
    if is_running_total(values, sensor.dates):
        detail = "It only rises between resets; turn it into amounts."
        yield _Fault("running total", 1, every, detail)
    elif isinstance(sensor.dates, pd.DatetimeIndex):
        years = expected_intervals(sensor.time).sum() / MICROSECONDS_PER_YEAR
        yearly = values.sum() / years
        if years >= 1 and yearly * (millimetres_in(sensor.unit) or 1) > _WET_YEAR_MM:
            detail = (
                f"It adds up to {sensor.show(yearly, digits=5)} a year, and few places get over "
                f"{_WET_YEAR_MM} mm."
            )
            yield _Fault("high rain", 1, every, detail)
    if len(rows := np.flatnonzero(values < 0)):
        detail = f"The lowest is {sensor.show(values.min())}."
        yield _Fault("negative rain", len(rows), rows, detail)


def find_faults(sensor: _Readings, table_dates: pd.Index) -> Iterator[_Fault]:
    """Yield each kind of fault that a sensor shows; `table_dates` are those of the whole table."""
    yield from _gaps(sensor, table_dates)
    if (n_readings := len(sensor.values)) < _FEWEST_READINGS:
        yield _Fault("too short", 1, np.arange(n_readings), f"It has {n_readings} readings.")
        return
    for check in (_rain,) if sensor.role.is_amount else (_stuck, _jumps):
        yield from check(sensor)
    yield from _constant_fills(sensor)
    yield from _interpolation(sensor)


def _faults_of(readings: pd.Series, site: Monitoring, role: Role) -> Iterator[list[Any]]:
    """Yield the fault, count, first time, last time and detail of each finding at one station."""
    if readings.empty:
        yield ["no readings", 1, None, None, "The column is empty."]
        return
    if (is_repeat := readings.index.duplicated()).any():
        twice = readings.index[is_repeat]
        differ = (readings.groupby(level=0).nunique() > 1).sum()
        detail = f"The readings differ at {differ} of these times."
        yield ["repeated date", len(twice), twice[0], twice[-1], detail]
        readings = readings[~is_repeat]
    sensor = _Readings(readings.index, readings.to_numpy(), role, site.unit(readings.name))
    for fault, count, rows, detail in find_faults(sensor, site.times):
        yield [fault, count, readings.index[rows[0]], readings.index[rows[-1]], detail]


def check_data(table: pd.DataFrame, *, station: Any = None) -> pd.DataFrame:
    """List what may be wrong with each sensor. Nothing is changed.

    The faults are `no readings`, `too short`, `repeated date`, `gap`, `ends early`, `stuck`,
    `spike`, `jump`, `restart` (a jump back to zero), `constant fill`, `interpolated` and, for
    rain, `running total`, `high rain` and `negative rain`. A jump may be real movement.
    Coordinates and housekeeping are not checked.

    Parameters
    ----------
    table : DataFrame
        A monitoring table, with rows in any order.
    station : str, optional
        The column of station names, if it is not found by itself.

    Returns
    -------
    DataFrame
        `station` (in a long table), `column`, `fault`, `count`, the `first` and `last` time that
        it touches, and a sentence of `detail`.

    See Also
    --------
    remove_offsets : Take out a jump that was a sensor being moved.

    Examples
    --------
    >>> table = pd.DataFrame({"rain_mm": [0, 3, -1, 0, 7, 0, 2, 0]})
    >>> check_data(table)["fault"].tolist()
    ['negative rain']
    """
    site, found = in_order(table, station), []
    by_station = list(site.station_rows())
    for name in site.frame.select_dtypes("number").columns.intersection(site.sensors):
        if not (role := site.role(name)).is_trigger:
            continue
        column = pd.Series(site.numbers(name), site.times, name=name)
        for label, rows in by_station:
            readings = column.iloc[rows].dropna()
            found += [[label, name, *row] for row in _faults_of(readings, site, role)]
    faults = pd.DataFrame(found, columns=_COLUMNS)
    return faults.drop(columns="station") if site.station is None else faults
