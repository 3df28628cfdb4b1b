"""What groups of points show together."""

import numpy as np
from scipy.sparse import csr_array

from slopecast._utils import Flags, Floats, Integers
from slopecast.region._scene import Scene
from slopecast.region._trends import Trends

UNSETTLED_DATES = 2
# A point is weighed as if its noise lay between these multiples of the median.
_NOISE_RANGE = (0.6, 100.0)
# Half a cycle. A smaller step in one point may be its share of a speed-up that a group can show.
_LEAST_STEP_MM = 14.0


def _centred(series: Floats) -> Floats:
    """Take out each series' mean. A shifted series would move a group's mean at its blanks."""
    means = np.nansum(series, axis=1) / np.maximum(np.isfinite(series).sum(axis=1), 1)
    return series - means[:, None].astype(np.float32)


def _large_steps(trends: Trends) -> Floats:
    """Return the points' steps, as (point, date), less those too small to be a wrong cycle."""
    steps = np.zeros_like(trends.parts.steps)
    rows = np.flatnonzero(np.nan_to_num(trends.jumps))
    sizes = np.diff(trends.parts.steps[rows], prepend=0)
    steps[rows] = np.where(np.abs(sizes) < _LEAST_STEP_MM * trends.in_mm, 0, sizes).cumsum(axis=1)
    return steps


def _mean(weights: Floats | csr_array, filled: Floats, is_read: Floats | Flags) -> Floats:
    """Average the series by each row of weights. It is blank where under half of them was read."""
    read = weights @ is_read
    is_enough = (read > 0) & (read >= weights.sum(axis=1)[:, None] / 2)
    return (weights @ filled) / np.where(is_enough, read, np.nan)


class Averager:
    """Takes means over groups of points, each weighted by its precision and skipping blanks.

    Groups are given as (group, point). A point's anomaly is its series less its straight line, its
    seasons and its faults. The lines are averaged apart, so that a fast point's blank shifts no
    mean.
    """

    def __init__(self, displacement: Floats, trends: Trends, scene: Scene) -> None:
        self._trends = trends
        self._displacement = displacement
        self._time = scene.time
        parts = trends.parts
        self._steps = steps = _large_steps(trends)
        self._cleaned: Floats = parts.bends + parts.residual + (parts.steps - steps)
        if scene.is_short:
            # One point's seasons would swallow a speed-up that a group can tell from them.
            line = np.outer(trends.velocity, scene.time).astype(np.float32)
            self._cleaned = _centred(displacement - steps - line)
        self.anomalies = np.where(parts.is_spike, np.nan, self._cleaned)
        # Faults in the newest readings may be a surge that only a group shows, so they stay in.
        newest = slice(-UNSETTLED_DATES, None)
        new_steps = steps[:, newest] - steps[:, [max(len(scene.time) - UNSETTLED_DATES - 1, 0)]]
        self.anomalies[:, newest] = self._cleaned[:, newest] + new_steps
        self._is_read = np.isfinite(self.anomalies).astype(np.float32)
        self._filled = np.nan_to_num(self.anomalies)
        # A point that is nearly free of noise, such as the reference, must not outvote the rest.
        relative_noise = np.clip(trends.noise / np.nanmedian(trends.noise), *_NOISE_RANGE)
        self._weight = np.nan_to_num(relative_noise**-2).astype(np.float32)

    def anomalies_of(self, groups: Integers) -> Floats:
        """Return each group's mean anomaly."""
        count, size = groups.shape
        entries = (self._weight[groups].ravel(), groups.ravel(), size * np.arange(count + 1))
        matrix = csr_array(entries, shape=(count, len(self._weight)))
        return _mean(matrix, self._filled, self._is_read)

    def anomaly(self, points: Integers) -> Floats:
        """Return one group's mean anomaly."""
        return self._mean_of(self.anomalies[points], points)

    def _mean_of(self, series: Floats, points: Integers) -> Floats:
        is_read = np.isfinite(series)
        return _mean(self._weight[None, points], np.where(is_read, series, 0), is_read)[0]

    def velocity(self, groups: Integers) -> Floats:
        """Return the mean velocity over the whole record, of one group or of each."""
        return np.average(self._trends.velocity[groups], axis=-1, weights=self._weight[groups])

    def line(self, groups: Integers) -> Floats:
        """Return the mean straight line, of one group or of each."""
        return self.velocity(groups)[..., None] * self._time

    def unlevelled(self, points: Integers) -> Floats:
        """Return each point's series, less its straight line and its seasons only."""
        return _centred(self._cleaned[points] + self._steps[points])

    def with_faults(self, points: Integers) -> Floats:
        """Return one group's mean anomaly with its faults left in."""
        return self._mean_of(self.unlevelled(points), points)

    def with_seasons(self, points: Integers) -> Floats:
        """Return one group's mean anomaly with its faults and its seasons left in."""
        lines = np.outer(self._trends.velocity[points], self._time)
        return self._mean_of(_centred(self._displacement[points] - lines), points)
