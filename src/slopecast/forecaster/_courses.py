"""The courses that an accelerating slope may be on, and how well each fits its newest readings.

By Voight's law, dv/dt = A v^a, a speed that now grows at the rate r is

    v(t) = v(0) * (1 - (a - 1) r t) ** (-1 / (a - 1))

For a = 1 it doubles in equal times, and for a = 2 its inverse falls in a straight line to zero. A
*course* is an exponent and a rate, with or without steady creep beneath. The failure window fits
the same law on a far finer grid, which a backtest could not afford at every origin.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from slopecast._utils import Floats, ratio
from slopecast.alerts import distance_since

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
