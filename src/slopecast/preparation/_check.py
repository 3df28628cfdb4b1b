"""Name the faults in a monitoring table."""

from collections import Counter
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

_ALL = "all"
_COLUMNS = ["station", "column", "fault", "count", "first", "last", "detail"]


class _Fault(NamedTuple):
    """A fault, how often it occurs, the readings that it touches, and what to know of it."""

    fault: str
    occurrences: int
    rows: Integers
    detail: str

    def row(self, dates: pd.Index) -> list[Any]:
        """Return the fault, its count, the first and last of the dates, and the detail."""
        return [self.fault, self.occurrences, *dates[self.rows[[0, -1]]], self.detail]


@dataclass(frozen=True)
class _Readings:
    """One sensor at one station, in order of time and without blanks or repeats."""

    station: Any
    column: Any
    dates: pd.Index
    values: Floats
    role: Role
    unit: str | None

    @cached_property
    def time(self) -> Floats:
        """The dates as numbers."""
        return as_numbers(self.dates)

    @cached_property
    def intervals(self) -> Floats:
        """The usual interval after each reading but the last: the longer of before and after."""
        following = expected_intervals(-self.time[::-1])[::-1]
        return np.maximum(expected_intervals(self.time)[1:], following[:-1])

    @cached_property
    def gaps(self) -> Integers:
        """The readings that a gap follows, as opposed to a change of rate."""
        return np.flatnonzero(np.diff(self.time) > OUTAGE * self.intervals)

    @cached_property
    def track(self) -> Track:
        """The readings as the alerts screen them."""
        clock = Clock(self.dates[0])
        rows = np.arange(len(self.values))
        return screen(Station(None, rows, clock.numbers(self.dates), self.values[None], []), clock)

    def show(self, value: float, digits: int = 4) -> str:
        """Format a reading with its unit."""
        return f"{value:.{digits}g} {self.unit or ''}".rstrip()


def _gap_fault(dates: pd.Index, gaps: Integers) -> _Fault:
    """Describe the gaps that follow these rows."""
    longest = gaps[np.diff(as_numbers(dates))[gaps].argmax()]
    start, end = map(show_time, dates[longest : longest + 2])
    detail = f"The longest is from {start} to {end}."
    return _Fault("gap", len(gaps), np.r_[gaps, gaps[-1] + 1], detail)


def _without_shared_gaps(sensors: list[_Readings]) -> tuple[list[Integers], list[Any]]:
    """Return each sensor's own gaps, and a row for the outages that all stations share, if any."""
    movement = [sensor for sensor in sensors if sensor.role == Role.MOVEMENT]
    # A rain gauge on a logger of its own may run on while every station is out.
    witnesses = movement if len(movement) > 1 else sensors
    dates = witnesses[0].dates.append([other.dates for other in witnesses]).unique().sort_values()
    time = as_numbers(dates)
    silences = np.diff(time)
    outage_of: list[dict[int, int]] = [{} for _ in sensors]
    for sensor, outages in zip(sensors, outage_of, strict=True):
        for gap in sensor.gaps:
            start, end = sensor.time[gap : gap + 2]
            first, last = np.searchsorted(time, [start, end])
            within = silences[first:last]
            # Stations' clocks differ, so a gap may exceed the silence by up to one interval.
            if len(within) and abs(end - start - within.max()) < sensor.intervals[gap]:
                outages[gap] = first + within.argmax()
    sharers = Counter(outage for outages in outage_of for outage in outages.values())
    shared = sorted(outage for outage, count in sharers.items() if count > 1)
    own = [
        np.array([gap for gap in sensor.gaps if sharers[outages.get(gap, -1)] < 2], int)
        for sensor, outages in zip(sensors, outage_of, strict=True)
    ]
    return own, [[_ALL, _ALL, *_gap_fault(dates, np.array(shared)).row(dates)]] if shared else []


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
        detail = "It only rises between resets. A command turns it into amounts by itself."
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


def _faults(sensor: _Readings, gaps: Integers, table_end: pd.Index) -> Iterator[_Fault]:
    """Yield each kind of fault that a sensor shows, given the gaps that are its own."""
    if len(gaps):
        yield _gap_fault(sensor.dates, gaps)
    if as_numbers(table_end)[0] - sensor.time[-1] > OUTAGE * expected_intervals(sensor.time)[-1]:
        detail = f"The table runs to {show_time(table_end[0])}."
        yield _Fault("ends early", 1, np.array([len(sensor.time) - 1]), detail)
    if (n_readings := len(sensor.values)) < _FEWEST_READINGS:
        yield _Fault("too short", 1, np.arange(n_readings), f"It has {n_readings} readings.")
        return
    for check in (_rain,) if sensor.role.is_amount else (_stuck, _jumps):
        yield from check(sensor)
    yield from _constant_fills(sensor)
    yield from _interpolation(sensor)


def _sensors(site: Monitoring, found: list[list[Any]]) -> Iterator[_Readings]:
    """Yield each sensor at each station; add to `found` those that are empty or repeat a date."""
    by_station = list(site.station_rows())
    for name in site.frame.select_dtypes("number").columns.intersection(site.sensors):
        if not (role := site.role(name)).is_trigger:
            continue
        column = pd.Series(site.numbers(name), site.times)
        for label, rows in by_station:
            readings = column.iloc[rows].dropna()
            if readings.empty:
                found.append([label, name, "no readings", 1, None, None, "The column is empty."])
                continue
            if (is_repeat := readings.index.duplicated()).any():
                twice = readings.index[is_repeat]
                differ = (readings.groupby(level=0).nunique() > 1).sum()
                detail = f"The readings differ at {differ} of these times."
                found.append([label, name, "repeated date", len(twice), *twice[[0, -1]], detail])
                readings = readings[~is_repeat]
            yield _Readings(label, name, readings.index, readings.to_numpy(), role, site.unit(name))


def check_data(
    table: pd.DataFrame, *, station: Any = None, merge_outages: bool = False
) -> pd.DataFrame:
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
    merge_outages : bool, default=False
        List the gaps that all stations share in one row, whose station and column are "all".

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
    site = in_order(table, station)
    found: list[list[Any]] = []
    sensors = list(_sensors(site, found))
    gaps = [sensor.gaps for sensor in sensors]
    if merge_outages and sensors:
        gaps, shared = _without_shared_gaps(sensors)
        found = shared + found
    for sensor, own in zip(sensors, gaps, strict=True):
        for fault in _faults(sensor, own, site.times[-1:]):
            found.append([sensor.station, sensor.column, *fault.row(sensor.dates)])
    faults = pd.DataFrame(found, columns=_COLUMNS)
    return faults.drop(columns="station") if site.station is None else faults
