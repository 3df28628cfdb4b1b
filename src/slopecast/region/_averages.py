"""What groups of points show together."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from slopecast._utils import Floats, Integers
from slopecast.region._trends import Scene, Trends

UNSETTLED_DATES = 2
# As a share of the median noise.
_LEAST_NOISE = 0.6
# Half a cycle. A smaller step in one point may be its share of a speed-up that a group can show.
_LEAST_STEP_MM = 14.0


def _centred(series: Floats) -> Floats:
    """Take out each series' mean. A shifted series would move a group's mean at its blanks."""
    means = np.nansum(series, axis=1) / np.maximum(np.isfinite(series).sum(axis=1), 1)
    return series - means[:, None].astype(np.float32)


def _large_steps(trends: Trends) -> Floats:
    """Return the points' steps, as (point, date), less those too small to be a wrong cycle."""
    steps = trends.parts.steps.copy()
    rows = np.flatnonzero(np.nan_to_num(trends.jumps))
    sizes = np.diff(pd.DataFrame(steps[rows]).ffill(axis=1).fillna(0), prepend=0)
    small = np.where(np.abs(sizes) < _LEAST_STEP_MM * trends.in_mm, sizes, 0)
    steps[rows] -= small.cumsum(axis=1)
    return steps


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
        earlier_steps = pd.DataFrame(steps[:, : newest.start]).ffill(axis=1).iloc[:, -1:]
        new_steps = steps[:, newest] - earlier_steps.fillna(0).to_numpy()
        self.anomalies[:, newest] = self._cleaned[:, newest] + new_steps
        self._is_read = np.isfinite(self.anomalies).astype(np.float32)
        self._filled = np.nan_to_num(self.anomalies)
        # A point that is nearly free of noise, such as the reference, must not outvote the rest.
        relative_noise = np.maximum(trends.noise / np.nanmedian(trends.noise), _LEAST_NOISE)
        self._weight = np.nan_to_num(relative_noise**-2).astype(np.float32)

    def _mean(self, groups: Integers, filled: Floats, is_read: Floats, weight: Floats) -> Floats:
        """Return each group's mean series. It is blank where under half of the group was read."""
        count, size = groups.shape
        entries = (weight[groups].ravel(), groups.ravel(), size * np.arange(count + 1))
        matrix = csr_array(entries, shape=(count, len(weight)))
        read = matrix @ is_read
        is_enough = (read > 0) & (read >= matrix.sum(axis=1)[:, None] / 2)
        return (matrix @ filled) / np.where(is_enough, read, np.nan)

    def anomaly(self, groups: Integers) -> Floats:
        """Return each group's mean anomaly."""
        return self._mean(groups, self._filled, self._is_read, self._weight)

    def velocity(self, groups: Integers) -> Floats:
        """Return each group's mean velocity over the whole record."""
        return np.average(self._trends.velocity[groups], axis=1, weights=self._weight[groups])

    def movement(self, groups: Integers) -> Floats:
        """Return each group's movement, less its seasons and faults."""
        return self.anomaly(groups) + np.outer(self.velocity(groups), self._time).astype(np.float32)

    def unlevelled(self, points: Integers) -> Floats:
        """Return each point's series, less its straight line and its seasons only."""
        return _centred(self._cleaned[points] + self._steps[points])

    def _with_line(self, series: Floats, points: Integers) -> Floats:
        """Return the mean of these points' series, with their mean straight line put back."""
        everyone = np.arange(len(points))[None, :]
        is_read = np.isfinite(series).astype(np.float32)
        mean = self._mean(everyone, np.nan_to_num(series), is_read, self._weight[points])
        return mean[0] + self.velocity(points[None, :]) * self._time

    def with_faults(self, points: Integers) -> Floats:
        """Return one group's movement, less its seasons only."""
        return self._with_line(self.unlevelled(points), points)

    def as_read(self, points: Integers) -> Floats:
        """Return one group's movement, with nothing taken out."""
        lines = np.outer(self._trends.velocity[points], self._time)
        return self._with_line(_centred(self._displacement[points] - lines), points)
