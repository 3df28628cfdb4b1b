"""Ask whether a trigger and a slope's fast steps agree by more than their season and by chance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.linalg import orth
from scipy.stats import rankdata

from slopecast._utils import Floats, Integers, ratio

# Up to this, a trigger counts. It leaves room for two triggers within one false finding in 20.
SIGNIFICANT = 0.01
# The season is as detailed as the years can tell it from the weather, down to a fortnight.
_HARMONICS_A_YEAR, _FEWEST_HARMONICS, _MOST_HARMONICS = 3, 4, 26
# A load that has less of its variance left is the season, and what is left is an artefact.
_LEAST_UNSEASONAL = 0.1
# A slope may answer late, so each slide is the best of those up to this share of the record on.
_LATE_SHARE = 1 / 200
# A true trigger still agrees when slid by so few steps more, so those slides are no rivals.
_NEAR_STEPS = 2
# No slide is taken to scatter by less than this share of the mean variance.
_LEAST_VARIANCE = 0.01
_ORDER_WEIGHT = 2.0
_ROUNDING = 1e-9


def harmonics(years: Floats, count: int) -> Floats:
    """Return a constant and the first yearly waves, as (time, wave)."""
    angles = 2 * np.pi * np.outer(years, np.arange(1, count + 1))
    return np.column_stack([np.ones(len(years)), np.cos(angles), np.sin(angles)])


@dataclass(frozen=True, eq=False)
class RowDates:
    """Each row's date, in steps. The rows of one date, from several stations, count once."""

    position: Integers
    steps_per_year: float | None

    @cached_property
    def _step(self) -> Integers:
        return self.position - self.position.min()

    @cached_property
    def _rows_by_step(self) -> Integers:
        return np.bincount(self._step)

    @cached_property
    def _season(self) -> Floats:
        """An orthonormal basis of the season and a trend, as (step, wave)."""
        steps = np.flatnonzero(self._rows_by_step)
        waves: Floats = np.ones((len(steps), 1))
        if per_year := self.steps_per_year:
            count = _HARMONICS_A_YEAR * len(steps) / per_year
            count = min(max(count, _FEWEST_HARMONICS), _MOST_HARMONICS, round(per_year) // 2)
            # A year of months is 12 steps, though its dates may make it 12.003.
            is_whole = abs(per_year - round(per_year)) < 0.05 and round(per_year) > 0
            waves = harmonics(steps / (round(per_year) if is_whole else per_year), int(count))
        read = orth(np.column_stack([waves, steps / len(self._rows_by_step)]), rcond=1e-3)
        basis = np.zeros((len(self._rows_by_step), read.shape[1]))
        basis[steps] = read
        return basis

    def _seasonal(self, series: Floats) -> Floats:
        """Return the season and the trend of (series, step)."""
        return series @ self._season @ self._season.T

    def _anomalies(self, series: Floats) -> Floats:
        """Turn (series, row) into (series, step), less the season. A step with no row has 0."""
        counts = self._rows_by_step.astype(float)
        means = ratio(np.array([np.bincount(self._step, one) for one in series]), counts)
        left = (means - self._seasonal(means)) * (counts > 0)
        variance, size = means[:, counts > 0].var(axis=1), np.abs(means).max(axis=1)
        is_more = left[:, counts > 0].var(axis=1) > _LEAST_UNSEASONAL * variance + _ROUNDING * size
        return left * is_more[:, None]

    def _agreement(self, trigger: Floats, slope: Floats) -> Floats:
        """Return (load, slide), in standard deviations of that load's slides."""
        # Both vary most in their season, so slides that line the seasons up scatter the most.
        variance = _slid_products(*(self._seasonal(one**2).clip(0) for one in (trigger, slope)))
        variance = variance.clip(0) + _LEAST_VARIANCE * variance.mean(axis=1, keepdims=True)
        scores = ratio(_slid_products(trigger, slope), np.sqrt(variance))
        return ratio(scores, scores.std(axis=1, keepdims=True))

    def redundancy(self, misses: Floats) -> float:
        """Return how many rows make one independent row, from the misses of a model."""
        blocks = self._step // int(np.sqrt(len(self._rows_by_step)))
        return max(float(np.sum(np.bincount(blocks, misses) ** 2) / np.sum(misses**2)), 1.0)

    def p_value(self, loads: Floats, passed: Floats, speed: Floats) -> float:
        """Return how often a trigger would agree as well with the passes if it did not move them.

        The season and the trend are taken out of both. The trigger is then slid along the record
        by every number of steps, forward and reversed, which keeps the memory of both. Each slide
        gets the best of all the `loads`, which are (period, row), as the true one does.
        """
        edges = np.quantile(loads, 1 - passed.mean(), axis=1, keepdims=True)
        trigger = self._anomalies(np.vstack([loads, loads > edges]))
        # The order of the speeds tells more than the few passes of a short record do.
        order = _ORDER_WEIGHT * rankdata(speed) / len(speed)
        slope = self._anomalies((passed + order)[None])
        # Changes from step to step show whether the two also start and stop together.
        has_both = np.diff(self._rows_by_step.clip(max=1), prepend=0) == 0
        changes = (np.diff(one, prepend=0) * has_both for one in (trigger, slope))
        best = np.vstack([self._agreement(trigger, slope), self._agreement(*changes)]).max(axis=0)
        late = int(_LATE_SHARE * slope.shape[1])
        slides = np.pad(best.reshape(2, -1), ((0, 0), (0, late)), mode="wrap")
        forward, reversed_ = sliding_window_view(slides, late + 1, axis=1).max(axis=2)
        near = late + _NEAR_STEPS
        others = np.r_[forward[1 + near : -near], reversed_]
        # The true slide counts as half of one, which makes the share fair when slides are few.
        return float((0.5 + np.sum(others >= forward[0] - _ROUNDING)) / (1 + len(others)))


def _slid_products(trigger: Floats, slope: Floats) -> Floats:
    """Sum the products at every circular slide: forward from 0, and then with time reversed."""
    n_steps = slope.shape[1]
    first, second = fft.rfft(trigger), fft.rfft(slope)
    return np.hstack([fft.irfft(one * second, n_steps) for one in (first.conj(), first)])
