"""Which limits on a gauge the expected weather, or a planned drawdown, would pass."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from slopecast._utils import Floats
from slopecast.alerts._gauge_levels import levels_reached, show_quantity
from slopecast.alerts._gauges import Gauge, rises, sums
from slopecast.alerts._levels import LEVELS, NORMAL, Level
from slopecast.alerts._reasons import limit_as_shown, show_number
from slopecast.alerts._sensor_limits import FALL, RISE, SUM, VALUE, SensorLimit
from slopecast.records import show_time

_VERBS = {SUM: "total", VALUE: "reach", RISE: "rise", FALL: "fall"}
# Of a time in days, for telling midnight from any other.
_DECIMALS = 6
# In days. It is too short to take any earlier rain out of a sum.
_MOMENT = 1e-10


@dataclass(frozen=True)
class Announcement:
    """A limit that a scenario would pass. It is a forecast, and raises no level.

    `station` is the gauge's name, and `date` the first at which `value` reaches the `limit`.
    """

    station: str
    scenario: str
    level: Level
    date: Any
    value: float
    limit: float
    sentence: str


def _coming_amounts(gauge: Gauge, expected: pd.Series) -> tuple[Floats, Floats, Floats]:
    """Return the times, amounts and spans of what the gauge has not read yet.

    A daily row is of the day that it names, less what has been read since that day's midnight.
    """
    readings, dates = gauge.readings, expected.index
    time, amounts = readings.clock.numbers(dates), expected.to_numpy(float, copy=True)
    newest = readings.time.max(initial=-np.inf)
    step = float(np.median(np.diff(time))) if len(time) > 1 else 1.0
    if readings.clock.dated and (dates == dates.normalize()).all() and round(step) == 1:
        is_today = (time <= newest) & (newest < time + 1)
        fallen = readings.values[readings.time >= time[is_today].max(initial=newest - 1)].sum()
        amounts[is_today] = np.maximum(amounts[is_today] - fallen, 0)
        # The days are dated as the gauge dates its own totals, or else when they are over.
        if ((readings.time[-2:] - time[0]).round(_DECIMALS) % 1 == 0).all():
            time[is_today] = newest + _MOMENT
        else:
            time = time + 1
    is_new = time > newest
    return time[is_new], amounts[is_new], np.minimum(np.diff(time[is_new], prepend=newest), step)


def expected_course(gauge: Gauge, limit: SensorLimit, expected: pd.Series) -> pd.Series:
    """Return a limit's quantity, from what was read and what is expected, by time to come."""
    readings = gauge.readings
    if limit.quantity == SUM:
        time, values, spans = _coming_amounts(gauge, expected)
        spans = np.r_[readings.spans, spans]
    else:
        time, values = readings.clock.numbers(expected.index), expected.to_numpy(float)
        is_new = time > readings.time.max(initial=-np.inf)
        time, values = time[is_new], values[is_new]
    if not len(time) or limit.quantity == VALUE:
        return pd.Series(limit.sign * values, time)
    period = readings.clock.duration(limit.period)
    all_time, all_values = np.r_[readings.time, time], np.r_[readings.settled, values]
    if limit.quantity == SUM:
        found = sums(all_time, all_values, spans, period).value
    else:
        found = rises(all_time, all_values, all_values, period) * (
            -1 if limit.quantity == FALL else 1
        )
    return pd.Series(found[-len(time) :], time)


def announce(gauge: Gauge, scenario: str, expected: pd.Series, as_of: Any) -> Announcement | None:
    """Return the highest level that a gauge would reach from today on, where it first does."""
    clock, found = gauge.readings.clock, []
    today = clock.numbers([as_of.normalize() if clock.dated else as_of])[0]
    for limit in gauge.limits:
        course = expected_course(gauge, limit, expected).loc[today:]
        levels = levels_reached(course.to_numpy(), limit)
        if levels.max(initial=NORMAL) > NORMAL:
            first = levels.argmax()
            found.append((int(levels[first]), course.index[first], course.iloc[first], limit))
    if not found:
        return None
    level, time, value, limit = max(found, key=lambda one: (one[0], -one[1]))
    date, size = clock.time(time), limit.sign * limit.by_level[level]
    sentence = (
        f"Forecast: under the scenario {scenario}, {gauge.name} would {_VERBS[limit.quantity]} "
        f"{show_quantity(gauge, limit, value)} by {show_time(date)}, and pass its {LEVELS[level]} "
        f"limit of {show_number(limit_as_shown(size))}."
    )
    return Announcement(
        gauge.name, scenario, LEVELS[level], date, limit.sign * value, size, sentence
    )
