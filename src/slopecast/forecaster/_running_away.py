"""Carry a run-up on, between bounds that cover both its failing and its stopping.

The blend cannot do that. Its weights come from past errors, and a slope has never failed before.
But most run-ups stop, so one is believed only as far as it is plain: the more closely it keeps to
Voight's law, and the further it has left the slope's earlier speeds behind, the further it goes.
"""

from dataclasses import replace

import numpy as np

from slopecast._utils import Flags, Floats, ratio
from slopecast.forecaster._courses import Courses
from slopecast.forecaster._run_ups import RunUps
from slopecast.intervals import Asked, Forecast

# A speed becomes *new* to a slope between these multiples of its earlier peak.
_NEW_SPEED = (1.0, 2.0)
# A speed is *beyond precedent* from the first of these multiples of its earlier peak, by the
# logarithm of the excess, and no further from the second.
_RECORDS = (3.0, 90.0)
# The *reach* is the logarithm of the further speed-up that a run-up is expected to survive. It has
# the first of these, and the second for each unit beyond precedent.
_REACH, _REACH_BEYOND = 0.6, 0.6
# A new speed gains up to the first of these if it keeps to the law within the second.
_REACH_IF_EXACT, _EXACT = 0.9, 0.08
# The present speed lasts for this many times as long as the acceleration does.
_SPEED_LASTS = 2.0
# A run-up that is rougher than this is left to the blend. Beyond precedent it may be rougher.
_ROUGHEST = 0.15
# At a speed that the slope has come back from, only this share of that is allowed.
_FAMILIAR = 0.4
# The far bound reaches this many times as far, and allows this many times the roughness.
_BOUND_REACH, _BOUND_ROUGHNESS = 3.0, 2.0
# It follows this quantile of the courses, with this margin for a slope that leaves them.
_FAST_COURSE, _MARGIN = 0.95, 1.1
# The law's speed has no limit, so each course stops at this multiple of today's.
_LARGEST_SPEEDUP = 10.0
# The near bound is that of a speed which dies away within this share of the run-up's length.
_STOPS_WITHIN = 1 / 9
# A slope may break before the law's time: a 90% failure window opens at about this share of it.
_EARLIEST_BREAK = 0.2
# A speed that doubles in equal times has no time of failure. Growing by this much stands for it.
_FAILING_SPEEDUP = 1000.0
_ROWS_AT_ONCE = 64


def _carry(base: Floats, course: Floats, courses: Courses, reach: Floats, belief: Floats) -> Floats:
    """Move from the `base` movement toward a faster `course`, for as long as that may last."""
    times = np.arange(1, base.shape[1] + 1)
    now = courses.quantile(courses.creep + courses.speed, 0.5)
    lasts = _SPEED_LASTS * reach / courses.quantile(courses.rate, 0.5)
    slow, fast = np.diff(base, prepend=0), np.diff(course, prepend=0)
    held = slow + np.maximum(np.minimum(now, fast) - slow, 0) * np.exp(-((times / lasts) ** 2))
    growth = np.log(np.maximum(ratio(fast, now), 1))
    speeds = held + (fast - held) * np.exp(-((growth / reach) ** 2))
    return base + belief * np.maximum(speeds.cumsum(axis=1) - base, 0)


def _run_on(run_ups: RunUps, base: Forecast) -> tuple[Forecast, Flags, Flags]:
    """Return rising run-ups' forecast, which are plain, and the steps by which they may fail."""
    times = np.arange(1.0, base.point.shape[1] + 1)
    courses = Courses.fit(run_ups.age, run_ups.position, run_ups.error, run_ups.lasted)
    beyond = np.log(np.clip(run_ups.record, *_RECORDS) / _RECORDS[0])[:, None]
    is_new = np.interp(run_ups.record, _NEW_SPEED, (0, 1))[:, None]
    reach = _REACH + _REACH_BEYOND * beyond
    reach += _REACH_IF_EXACT * is_new * np.exp(-((courses.scatter / _EXACT) ** 2))
    roughness = courses.roughness / (_ROUGHEST * (1 + beyond))
    belief = np.exp(-((roughness / (_FAMILIAR + (1 - _FAMILIAR) * is_new)) ** 4))
    doubt = np.exp(-((roughness / _BOUND_ROUGHNESS) ** 4))

    moved = courses.movement(times, _LARGEST_SPEEDUP)
    point = _carry(base.point, courses.quantile(moved, 0.5), courses, reach, belief)
    fastest = _MARGIN * courses.quantile(moved, _FAST_COURSE)
    far = _carry(base.point + base.above, fastest, courses, _BOUND_REACH * reach, doubt)
    far = np.maximum(far, point + base.above / 2)

    lasts = _STOPS_WITHIN * run_ups.lasted[:, None]
    speed = courses.quantile(courses.creep + courses.speed, 0.5) * np.exp(-0.5 / lasts)
    stopped = -speed * lasts * np.expm1(-times / lasts)
    near = base.point - base.below
    near += doubt * np.minimum(stopped - near, 0)

    to_failure = courses.quantile(courses.time_to(_FAILING_SPEEDUP), 0.5)
    may_fail = times >= _EARLIEST_BREAK * to_failure
    return Forecast(point, point - near, far - point), doubt[:, 0] > 1 / 2, may_fail


def _turned(forecast: Forecast, heading: Floats) -> Forecast:
    """Mirror the rows whose heading is -1."""
    rises = heading[:, None] > 0
    sides = forecast.below, forecast.above
    below, above = np.where(rises, sides, sides[::-1])
    return Forecast(forecast.point * heading[:, None], below, above)


def carry_on(asked: Asked, run_ups: RunUps) -> Asked:
    """Return `asked` with its run-ups carried on, and marked as beyond its past errors."""
    forecast = asked.forecast[np.arange(len(asked.station))]
    may_fail = np.zeros(forecast.point.shape, dtype=bool)
    is_plain = np.zeros(len(may_fail), dtype=bool)
    for start in range(0, len(run_ups.row), _ROWS_AT_ONCE):
        some = run_ups[start : start + _ROWS_AT_ONCE]
        base = _turned(forecast[some.row], some.heading)
        rising, is_plain[some.row], may_fail[some.row] = _run_on(some, base)
        carried = _turned(rising, some.heading)
        forecast.point[some.row] = carried.point
        forecast.below[some.row], forecast.above[some.row] = carried.below, carried.above
    return replace(asked, forecast=forecast, is_unprecedented=is_plain, may_fail=may_fail)
