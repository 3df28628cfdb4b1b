"""Experts that need nothing but a station's own past movement.

Each returns movement as (row, step ahead), and NaN in the rows that it has no opinion about.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import stdtrit

from slopecast._utils import Flags, Floats, Integers, ratio
from slopecast.signal import DRIFT_STEPS, bridge_gaps
from slopecast.windows import Readings, Rows

# A pace has held if its steps scatter by under this share of it, over this long.
_STEADY_SCATTER = 0.3
_STEADY_HORIZONS = 3
_LEAST_STEADY_STEPS = 12
# A slope has slowed if it moved less over this long than in the same season of the year before.
_LATELY_YEARS = 0.5
_LEAST_COMPARED_STEPS = 3
_EARLIER_YEARS = 8
# The years' own scatter tells from this many of them, by Student's t for their number.
_LEAST_YEARS = 4
_STUDENT = stdtrit(np.maximum(np.arange(_EARLIER_YEARS + 1), 1), 0.95)
# Each year counts for this much of the year after it.
_YEAR_FADE = 0.8
# One year's movement over the last's: years differ by a third or so for no lasting reason.
_CLEAR_CHANGE = 1.4
_LARGEST_CHANGE = 2.0


class PastReadings:
    """The target before each origin, with its gaps bridged."""

    def __init__(self, readings: Readings, rows: Rows) -> None:
        targets = [bridge_gaps(values[0]) for values in readings.values]
        lengths = np.array([len(target) for target in targets])
        first_read = np.array([np.isnan(values[0]).argmin() for values in readings.values])
        step = rows.position - readings.starts[rows.station]
        self._target = np.concatenate(targets)
        self._origin = (np.cumsum(lengths) - lengths)[rows.station] + step
        self.age = step - first_read[rows.station]

    def at(self, steps_back: Integers) -> Floats:
        """Return the target as (row, *steps_back.shape); never from after the origin."""
        shape = (-1, *[1] * steps_back.ndim)
        back = np.clip(steps_back, 0, self.age.reshape(shape))
        return self._target[self._origin.reshape(shape) - back]


def slowed(history: PastReadings, usual: Floats, steps_per_year: float) -> Floats:
    """For a slope that is coming to rest: neither its `usual` movement nor a last twitch goes on.

    That is the lesser of the two, and less again if it has moved less lately than a year before.
    """
    year = round(steps_per_year)
    lately = max(round(_LATELY_YEARS * year), 1)
    now, before, *marks = history.at(np.array([0, DRIFT_STEPS, lately, year, year + lately])).T
    velocity = (now - before) / np.clip(history.age, 1, DRIFT_STEPS)
    drifted = np.outer(velocity, np.arange(1, usual.shape[1] + 1))

    pace = np.abs(now - marks[0]) / lately
    pace_then = np.abs(marks[1] - marks[2]) / np.clip(history.age - year, 1, lately)
    has_slowed = (pace < pace_then) & (history.age - year >= _LEAST_COMPARED_STEPS)
    share = np.where(has_slowed, ratio(pace, pace_then), 1)
    return share[:, None] * np.where(np.abs(drifted) < np.abs(usual), drifted, usual)


def steady(history: PastReadings, horizon: int) -> Floats:
    """Where a pace has held for several horizons, keep it."""
    n_steps = max(_STEADY_HORIZONS * horizon, _LEAST_STEADY_STEPS)
    velocities = -np.diff(history.at(np.arange(n_steps + 1)))
    pace = velocities.mean(axis=1)
    has_held = (velocities.std(axis=1) < _STEADY_SCATTER * np.abs(pace)) & (history.age >= n_steps)
    return np.outer(np.where(has_held, pace, np.nan), np.arange(1.0, horizon + 1))


def _median(values: Floats, is_known: Flags) -> Floats:
    """Return each row's median of its known values; numpy's nanmedian is many times slower."""
    ordered = np.sort(np.where(is_known, values, np.inf), axis=1)
    count = is_known.sum(axis=1, keepdims=True)
    middle = np.hstack([np.maximum(count - 1, 0) // 2, count // 2])
    return np.where(count > 0, np.take_along_axis(ordered, middle, axis=1), 0).mean(axis=1)


@dataclass(frozen=True)
class EarlierYears:
    """The same season in earlier years: whether each `is_known`, and its (row, year, step) path."""

    years: Integers
    is_known: Flags
    paths: Floats
    yearly: Floats  # the movement over the whole year from each path's start

    @classmethod
    def of(cls, history: PastReadings, horizon: int, steps_per_year: float) -> Self:
        """Look back from each origin."""
        first_year = max(int(np.ceil((horizon - 0.5) / steps_per_year)), 1)
        years = np.arange(first_year, first_year + _EARLIER_YEARS)
        back = np.round(years * steps_per_year).astype(int)
        start = history.at(back)
        paths = history.at(back[:, None] - np.arange(1, horizon + 1)) - start[..., None]
        yearly = np.abs(history.at(back - round(steps_per_year)) - start)
        return cls(years, back <= history.age[:, None], paths, yearly)

    def spread_about(self, point: Floats) -> Floats:
        """Return how far from `point` nine in ten such years lie; infinity if too few are known."""
        count = self.is_known.sum(axis=1, keepdims=True)
        squares = np.einsum("ry,ryh->rh", self.is_known, (self.paths - point[:, None]) ** 2)
        spread = _STUDENT[count] * np.sqrt(ratio(squares, count))
        return np.where((count >= _LEAST_YEARS) & (spread > 0), spread, np.inf)


def season(earlier: EarlierYears) -> Floats:
    """Repeat the same season of a usual year."""
    is_known, yearly = earlier.is_known, earlier.yearly
    # A year that moved more than the median one counts less: great years seldom repeat.
    median = _median(yearly, is_known)[:, None]
    ordinariness = np.where(yearly > median, ratio(median, yearly) ** 2, 1)
    weights = is_known * _YEAR_FADE**earlier.years * ordinariness
    weights = ratio(weights, weights.sum(axis=1, keepdims=True))
    usual = np.einsum("ry,ryh->rh", weights, earlier.paths)
    usual[~is_known[:, 0]] = np.nan

    # Where two years running have grown, or shrunk, the next goes half as far again.
    usual_year = (weights * yearly).sum(axis=1)
    changes = ratio(yearly[:, :2], yearly[:, 1:3])
    grows = changes.min(axis=1) > _CLEAR_CHANGE
    shrinks = changes.max(axis=1) < 1 / _CLEAR_CHANGE
    lesser_change = np.where(grows, changes.min(axis=1), changes.max(axis=1))
    next_year = yearly[:, 0] * np.sqrt(np.minimum(lesser_change, _LARGEST_CHANGE))
    has_trend = (grows | shrinks) & is_known[:, 2]
    return usual * np.where(has_trend, ratio(next_year, usual_year), 1)[:, None]
