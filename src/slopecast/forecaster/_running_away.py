"""Carry a run-up on, between bounds that cover both its failing and its stopping.

The blend cannot do that. Its weights come from past errors, and a slope has never failed before.
But most run-ups stop, so each step ahead gets the law's speed only by the chance that the slope is
still on its course then. The logarithm of the odds of that is a sum of a few plain terms.

By Voight's law, dv/dt = A v^a, a speed that now grows at the rate r is

    v(t) = v(0) * (1 - (a - 1) r t) ** (-1 / (a - 1))

For a = 1 it doubles in equal times, and for a = 2 its inverse falls in a straight line to zero. A
*course* is an exponent and a rate, with or without steady creep beneath. The failure window fits
the same law on a far finer grid, which a backtest could not afford at every origin.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit

from slopecast._utils import Flags, Floats, ratio
from slopecast.alerts import distance_since
from slopecast.forecaster._run_ups import RunUps
from slopecast.intervals import Asked, Forecast

# Each exponent less 1. A speed that doubles in equal times never fails, so 0 is only approached.
_BENDS = np.array([0.01, 0.5, 1.0, 1.4])
# The rates, in growths by a factor of e over the time that the run-up has lasted.
_RATES = np.geomspace(0.2, 40, 44)
_GRID = np.meshgrid(_BENDS, _RATES, [0.0, 1.0], indexing="ij")
_BEND, _RATE, _CREEP = (grid.reshape(-1, 1) for grid in _GRID)
# Noisy readings allow a last-minute leap in speed. The prior says that it is seldom one.
_USUAL_RATE = 2.5
_PRIOR = np.exp(-(np.log(_RATE / _USUAL_RATE) ** 2) / 2)
# No slope keeps to the law: its speed strays by this share now, and by this much more a run-up ago.
_STRAYS_NOW = 0.06
_STRAYED_THEN = 0.15
# So few blocks often scatter by this many times the variance of their noise.
_NOISE_ALLOWED = 2.0
_NEWEST_SPEEDS = 7
# A newest speed outside these shares of the law's is noise.
_NEWEST_OVER_LAW = (0.2, 1.5)

# The terms were fitted by least squared error, on simulated run-ups that fail and that stop. The
# first is for daily readings that have risen for a week, and scatter about the law by a tenth.
_PLAIN = 3.7
_WEEK, _TENTH = 7.0, 0.1
# These count for each factor of e: in the scatter, in the weeks that it has lasted, and in the days
# between readings. What rises slowly is mostly a season.
_SCATTER, _WEEKS, _DAYS_APART = -0.5, -0.8, -0.6
_SCATTERS = (0.01, 2)
# This counts for the share of the speeds that neither the law nor noise explains.
_ROUGHNESS = -20.0
# The *reach* is the logarithm of the further speed-up that lowers the odds by a factor of e. It
# grows by the second of these for each factor of e over any speed the slope has come back from.
_REACH, _REACH_PER_RECORD = 0.53, 0.26
_RECORDS = (1, 100)
# For the bounds, roughness counts for less, the odds are higher, and the reach is longer.
_BOUND_ROUGHNESS, _BOUND_ODDS, _BOUND_REACH = -10.0, 1.0, 2.5
# The far one follows this quantile of the courses, with this margin for a slope that leaves them.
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


def _travel(time: Floats, rate: Floats) -> Floats:
    """Return each course's distance from now to `time`, at a present speed of 1."""
    ages, remaining = np.broadcast_arrays(-time, 1 / (_BEND * rate))
    by_bend = (np.split(values, len(_BENDS), axis=1) for values in (ages, remaining))
    no_onset = np.array(np.inf)
    parts = zip(_BENDS, *by_bend, strict=True)
    return -np.hstack([distance_since(age, 1 + bend, left, no_onset) for bend, age, left in parts])


@dataclass(frozen=True)
class Courses:
    """Each course's `chance`, `creep`, further `speed` now, and `rate`, as (row, course, 1).

    `roughness`, as (row, 1), is the share of the speeds that neither the law nor noise explains.
    `scatter` is how far each of the newest speeds lies from the law, noise included, as a share.
    `newest` is the speed over the last step: the newest block's, brought up to date by the law.
    """

    chance: Floats
    creep: Floats
    speed: Floats
    rate: Floats
    roughness: Floats
    scatter: Floats
    newest: Floats

    @classmethod
    def fit(cls, age: Floats, position: Floats, error: Floats, lasted: Floats) -> Self:
        """Fit the speeds between (row, block) means, from the newest back; a NaN age is none."""
        period = np.diff(age)
        is_known = ~np.isnan(period)
        period, age = np.where(is_known, period, 1), np.nan_to_num(age)
        speeds = np.where(is_known, -np.diff(position) / period, 0)
        noise = np.where(is_known, (error[:, 1:] ** 2 + error[:, :-1] ** 2) / period**2, 0)
        strays = _STRAYS_NOW + _STRAYED_THEN * age[:, :-1] / lasted[:, None]
        weights = ratio(is_known, noise + (strays * speeds) ** 2)[:, None]

        rate = _RATE / lasted[:, None, None]
        shapes = -np.diff(_travel(-age[:, None], rate)) / period[:, None]
        oldest = speeds[np.arange(len(speeds)), is_known.sum(axis=1) - 1]
        creep = np.clip(oldest, 0, np.abs(speeds[:, 0]) / 2)[:, None, None] * _CREEP
        added = speeds[:, None] - creep
        sums = (weights * shapes * added).sum(axis=2), (weights * shapes**2).sum(axis=2)
        speed = np.maximum(ratio(*sums), 0)[..., None]
        misfit = (weights * (added - speed * shapes) ** 2).sum(axis=2, keepdims=True)

        # Where even the best course fits badly, the readings tell the courses apart less sharply.
        best = misfit.min(axis=1, keepdims=True)
        temper = np.maximum(ratio(best, is_known.sum(axis=1)[:, None, None]), 1)
        chance = _PRIOR * np.exp((best - misfit) / temper / 2)
        chance /= chance.sum(axis=1, keepdims=True)

        fitted = is_known * (chance * (creep + speed * shapes)).sum(axis=1)
        unexplained = np.maximum(((speeds - fitted) ** 2 - _NOISE_ALLOWED * noise).sum(axis=1), 0)
        roughness = np.sqrt(ratio(unexplained, (fitted**2).sum(axis=1)))
        misses = (1 - ratio(speeds, fitted))[:, :_NEWEST_SPEEDS]
        scatter = np.sqrt((misses**2).mean(axis=1, keepdims=True))
        last_step = (chance * (creep - speed * _travel(-np.ones(1), rate))).sum(axis=1)
        newest = last_step * np.clip(1 - misses[:, :1], *_NEWEST_OVER_LAW)
        return cls(chance, creep, speed, rate, roughness[:, None], scatter, newest)

    def time_to(self, speedup: float) -> Floats:
        """Return how long each course takes to multiply its speed by `speedup`."""
        return (1 - speedup**-_BEND) / (_BEND * self.rate)

    def movement(self, times: Floats, speedup: float) -> Floats:
        """Return (row, course, time). A speed that has grown by `speedup` grows no further."""
        rising = np.minimum(times, self.time_to(speedup))
        travel = _travel(rising, self.rate) + speedup * (times - rising)
        return self.creep * times + self.speed * travel

    def quantile(self, values: Floats, share: float) -> Floats:
        """Return the (row, time) that this share of the courses' chance lies under."""
        order = np.argsort(values, axis=1)
        chances = np.take_along_axis(np.broadcast_to(self.chance, values.shape), order, axis=1)
        place = (chances.cumsum(axis=1) < share).sum(axis=1, keepdims=True)
        return np.take_along_axis(values, np.take_along_axis(order, place, axis=1), axis=1)[:, 0]


def _log_odds(run_ups: RunUps, courses: Courses, per_roughness: float) -> Floats:
    """Return the logarithm of the odds that each run-up keeps its present speed, as (row, 1)."""
    weeks = run_ups.lasted * run_ups.step / _WEEK
    slowness = _WEEKS * np.log(np.maximum(weeks, 1))
    slowness += _DAYS_APART * np.log(np.maximum(run_ups.step, 1))
    scatter = _SCATTER * np.log(np.clip(courses.scatter, *_SCATTERS) / _TENTH)
    return _PLAIN + slowness[:, None] + scatter + per_roughness * courses.roughness


def _carry(base: Floats, course: Floats, newest: Floats, log_odds: Floats, reach: Floats) -> Floats:
    """Move from the `base` movement toward a faster `course`, less so the more it has to grow."""
    slow, fast = np.diff(base, prepend=0), np.diff(course, prepend=0)
    growth = np.log(np.maximum(ratio(fast, newest), 1))
    chance = expit(log_odds - (growth / reach) ** 2)
    return base + (chance * np.maximum(fast - slow, 0)).cumsum(axis=1)


def _run_on(run_ups: RunUps, base: Forecast) -> tuple[Forecast, Flags, Flags]:
    """Return rising run-ups' forecast, which are plain, and the steps by which they may fail."""
    times = np.arange(1.0, base.point.shape[1] + 1)
    courses = Courses.fit(run_ups.age, run_ups.position, run_ups.error, run_ups.lasted)
    now = courses.quantile(courses.creep + courses.speed, 0.5)
    moved = courses.movement(times, _LARGEST_SPEEDUP)
    log_odds = _log_odds(run_ups, courses, _ROUGHNESS)
    reach = _REACH + _REACH_PER_RECORD * np.log(np.clip(run_ups.record, *_RECORDS))[:, None]
    point = _carry(base.point, courses.quantile(moved, 0.5), courses.newest, log_odds, reach)

    wary = _log_odds(run_ups, courses, _BOUND_ROUGHNESS) + _BOUND_ODDS
    fastest = _MARGIN * courses.quantile(moved, _FAST_COURSE)
    far = _carry(base.point + base.above, fastest, courses.newest, wary, _BOUND_REACH * reach)
    far = np.maximum(far, point + base.above / 2)

    lasts = _STOPS_WITHIN * run_ups.lasted[:, None]
    stopped = -now * np.exp(-0.5 / lasts) * lasts * np.expm1(-times / lasts)
    near = base.point - base.below
    near += expit(wary) * np.minimum(stopped - near, 0)

    to_failure = courses.quantile(courses.time_to(_FAILING_SPEEDUP), 0.5)
    may_fail = times >= _EARLIEST_BREAK * to_failure
    return Forecast(point, point - near, far - point), wary[:, 0] > 0, may_fail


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
