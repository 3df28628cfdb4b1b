"""The sensors that have limits, and what each of those limits measures.

A *gauge* is one such sensor: the site's, if the stations' rows only repeat it, or one station's.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from slopecast._utils import Flags, Floats, Integers
from slopecast.alerts._limits import read_sensor_plans
from slopecast.alerts._reasons import show_period
from slopecast.alerts._sensor_limits import FALL, SUM, VALUE, SensorLimit
from slopecast.motion import SLACK, Station, one_later, screen
from slopecast.records import (
    OUTAGE,
    SECONDS,
    Clock,
    Monitoring,
    Role,
    expected_intervals,
    is_running_total,
    read_per_time,
    station_series,
)

# A sum is rounded to this many decimals, so that adding up leaves no stray digits.
_DECIMALS = 6
# A rain gauge's step is no longer than this share of so many of its last intervals.
_STEP_SHARE, _STEP_MEMORY = 0.2, 30
# Intervals within this share of each other are the same.
_SAME_INTERVAL = 0.1


class Quantity(NamedTuple):
    """A limit's quantity at each reading, such that higher is worse.

    `value` is what was measured. `most` is what it may truly be, which after a gap is infinite.
    """

    value: Floats
    most: Floats


def sums(time: Floats, amounts: Floats, spans: Floats, period: float) -> Quantity:
    """Add up amounts over the period up to each. Each fell evenly over its span before its time."""
    edges = np.column_stack([np.maximum(time - spans, np.r_[-np.inf, time[:-1]]), time]).ravel()

    def in_period(parts: Floats) -> Floats:
        so_far = parts.cumsum()
        at_edges = np.column_stack([one_later(so_far), so_far]).ravel()
        return so_far - np.interp(time - period, edges, at_edges)

    total = in_period(amounts).round(_DECIMALS)
    has_gap = period - in_period(spans) > np.minimum(spans, period) / 2
    # All of a reading that spans more than the period may have fallen within it.
    return Quantity(total, np.where(has_gap, np.inf, np.maximum(total, amounts)))


def rises(time: Floats, values: Floats, settled: Floats, period: float) -> Floats:
    """Return each rise over the period. Between readings further apart, it is taken to be even."""
    span = np.maximum(period, time - np.r_[time[0], time[:-1]])
    then = np.minimum(time - span, np.r_[time[0], time[:-1]])
    before = np.r_[values[0], np.interp(then[1:], time, settled)]
    return ((values - before) * period / span).round(_DECIMALS)


@dataclass(frozen=True, eq=False)
class GaugeReadings:
    """One sensor's readings in order of time, each with its row in the table.

    `is_sudden` marks a leap, `is_spike` one that the next reading took back, and `repeats` counts
    how often a value that may be stuck has been repeated.
    """

    clock: Clock
    is_amount: bool
    rows: Integers
    time: Floats
    values: Floats
    is_sudden: Flags
    is_spike: Flags
    repeats: Integers
    _measured: dict[Any, Quantity] = field(default_factory=dict)

    @cached_property
    def spans(self) -> Floats:
        """The time that each reading answers for. After an outage, that is one usual interval."""
        if len(self.time) < 2:
            return np.ones(len(self.time))
        expected, since = expected_intervals(self.time), np.diff(self.time, prepend=-np.inf)
        if self.is_amount:
            # Frequent gaps must not pass for a slower step, or their rain would count as none.
            recent = pd.Series(since[1:]).rolling(_STEP_MEMORY, min_periods=1)
            expected[1:] = np.minimum(expected[1:], recent.quantile(_STEP_SHARE, "lower"))
        return np.where(since > OUTAGE * expected, expected, since)

    @cached_property
    def settled(self) -> Floats:
        """The values without spikes. Each is known only at the next reading."""
        settled = self.values.copy()
        spikes = np.flatnonzero(self.is_spike)
        settled[spikes] = (self.values[spikes - 1] + self.values[spikes + 1]) / 2
        return settled

    def _change(self, direction: int, period: float) -> Quantity:
        value = direction * rises(self.time, self.values, self.settled, period)
        # It is known only if the period starts at a reading, or in an interval with none missing.
        start = self.time - period * (1 + SLACK)
        after = np.searchsorted(self.time, start)
        is_whole = self.spans >= np.diff(self.time, prepend=-np.inf)
        is_known = is_whole[after] | (self.time[after] - start <= 2 * SLACK * period)
        return Quantity(value, np.where(is_known, value, np.inf))

    def _measure(self, limit: SensorLimit) -> Quantity:
        if limit.quantity == VALUE:
            return Quantity(limit.sign * self.values, limit.sign * self.values)
        period = self.clock.duration(limit.period)
        if limit.quantity != SUM:
            return self._change(-1 if limit.quantity == FALL else 1, period)
        found = sums(self.time, self.values, self.spans, period)
        # The first reading's span shows only at the second, so until then it counts in full.
        found.value[0] = self.values[0]
        return found

    def measure(self, limit: SensorLimit) -> Quantity:
        """Measure what a limit limits, at each of one reading or more."""
        key = limit.quantity, limit.period, limit.sign
        if key not in self._measured:
            self._measured[key] = self._measure(limit)
            # One reading shows no interval by which the next could be missed.
            self._measured[key].most[0] = np.inf
        return self._measured[key]


@dataclass(frozen=True)
class Gauge:
    """A sensor with limits, which has rows of its own in the alerts under its `name`.

    `station` is None for the site's gauge.
    """

    name: str
    sensor: Any
    station: Any
    unit: str | None
    limits: list[SensorLimit]
    readings: GaugeReadings


def _refuse_rate(sensor: Any, unit: str | None, interval: float, clock: Clock) -> None:
    """Rain in mm/h adds up to the rain that fell only if it is read every hour."""
    _, per = read_per_time(unit or "")
    if per and clock.in_days and not np.isclose(interval, per / SECONDS["d"], rtol=_SAME_INTERVAL):
        raise ValueError(
            f"{sensor!r} is in {unit} but is read every {show_period(interval, clock)}, so its "
            "readings do not add up to what fell. Give the amounts, or state its role as other to "
            "limit the rate itself."
        )


def _screened(site: Monitoring, sensor: Any, rows: Integers) -> GaugeReadings:
    """Set aside what was not measured, and mark a level's leaps and freezes."""
    role, values = site.role(sensor), site.numbers(sensor)[rows]
    time = site.clock.numbers(site.times[rows])
    is_sudden, is_spike = np.zeros((2, len(rows)), dtype=bool)
    repeats = np.zeros(len(rows), dtype=np.int64)
    is_kept = values >= 0
    if role.is_amount and is_running_total(values, site.times[rows]):
        raise ValueError(
            f"{sensor!r} is a running total. Give the amount since the reading before in its place."
        )
    if role.is_amount and len(rows) > 1:
        _refuse_rate(sensor, site.unit(sensor), float(np.median(np.diff(time))), site.clock)
    if len(rows) and not role.is_amount:
        track = screen(Station(sensor, rows, time, values[None], []), site.clock)
        is_kept = ~track.is_dropout
        is_sudden[track.kept] = track.leaps.is_sudden[0]
        is_spike[track.kept] = track.leaps.is_sudden[0] & track.leaps.is_spike[0]
        # A reservoir may well be held at one level, and a dry standpipe may never have varied.
        if role == Role.WATER_LEVEL:
            repeats += track.repeats * np.logical_or.accumulate(values != values[0])
    parts: list[Any] = [rows, time, values, is_sudden, is_spike, repeats]
    return GaugeReadings(site.clock, role.is_amount, *(part[is_kept] for part in parts))


class GaugeFinder:
    """Finds the gauges that limits apply to. Each is read and measured once, whatever the plan."""

    def __init__(self, site: Monitoring, stations: Any, as_of: Any = None) -> None:
        self._site, self._stations = site, stations
        self._until = np.inf if as_of is None else site.clock.numbers([as_of], "as_of")[0]
        self._describe, self._read = cache(self._role_and_unit), cache(self._by_station)

    def _role_and_unit(self, sensor: Any) -> tuple[Role, str | None]:
        if sensor not in self._site.frame:
            raise ValueError(f"A limit names {sensor!r}, but the sensors are {self._site.sensors}.")
        role, unit = self._site.role(sensor), self._site.unit(sensor)
        length, per = read_per_time(unit or "")
        # Rain in mm/day is summed to millimetres.
        return role, length if role.is_amount and per else unit

    def _by_station(self, sensor: Any) -> dict[Any, GaugeReadings]:
        """Return each station's readings; or, under None, the one series that they all repeat."""
        series = station_series(self._site, sensor)
        is_past = series.time <= self._until
        rows, time, values = series.rows[is_past], series.time[is_past], series.values[is_past]
        _, first, same_time = np.unique(time, return_index=True, return_inverse=True)
        is_repeated = len(first) < len(time) and (values == values[first][same_time]).all()
        if is_repeated or len(self._stations) == 1 or not len(rows):
            return {None: _screened(self._site, sensor, rows[first])}
        codes = self._site.codes[rows]
        stations = enumerate(self._stations)
        return {name: _screened(self._site, sensor, rows[codes == k]) for k, name in stations}

    def _gauge(self, sensor: Any, station: Any, limits: list[SensorLimit]) -> Gauge:
        name = str(sensor) if station is None else f"{station} {sensor}"
        readings = self._read(sensor).get(None) or self._read(sensor)[station]
        # A station may itself be named after its column.
        name += " reading" * (name in self._stations)
        return Gauge(name, sensor, station, self._describe(sensor)[1], limits, readings)

    def find(self, limits: Any, station_limits: Any, candidate: Any = None) -> Iterator[Gauge]:
        """Yield the gauges of a plan. A station's own limits give it a row of its own."""
        given = limits, station_limits, candidate
        shared, plans = read_sensor_plans(self._stations, self._describe, *given)
        if len(plans) == 1:
            shared = plans[0]
        for sensor in dict.fromkeys(limit.sensor for plan in (shared, *plans) for limit in plan):
            by_station = self._read(sensor)
            common = [limit for limit in shared if limit.sensor == sensor]
            if common and None in by_station:
                yield self._gauge(sensor, None, common)
            for station, plan in zip(self._stations, plans, strict=True):
                own = [limit for limit in plan if limit.sensor == sensor]
                has_readings = station in by_station and len(by_station[station].rows) > 0
                if own != common or (own and has_readings):
                    yield self._gauge(sensor, station, own)
