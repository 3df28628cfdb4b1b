"""Decomposers that take a trailing smoother as the trend."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from scipy.signal import lfilter

from slopecast._utils import COUNT, PROPER_SHARE, Floats
from slopecast.decomposition._base import Decomposer
from slopecast.signal import delay


class _SmoothingDecomposer(Decomposer):
    double: bool

    _parameter_constraints = {"double": ["boolean"], "split_triggers": ["boolean"]}

    def _smooth(self, windows: Floats) -> Floats:
        raise NotImplementedError

    def _bands(self, windows: Floats, is_target: bool) -> Floats:
        once = self._smooth(windows)
        # Smoothing again lags a line as far again, so this combination does not lag at all.
        return (2 * once - self._smooth(once) if self.double else once)[:, None]


@dataclass(repr=False, eq=False)
class MovingAverageDecomposer(_SmoothingDecomposer):
    """Split each window into a trailing moving average, `trend`, and the rest, `periodic`.

    Parameters
    ----------
    n_steps : int, default=12
        Readings in the average; fewer at the start of the window.
    double : bool, default=False
        Use the double moving average, 2 M1 - M2, which follows a steady creep without lag.
    split_triggers : bool, default=True
        Split each trigger into `low` and `high` in the same way.

    See Also
    --------
    ExponentialSmoothingDecomposer : The same with fading weights.

    References
    ----------
    "Exploring time series models for landslide prediction: a literature review" (2024),
    Geoenvironmental Disasters 11:25, doi:10.1186/s40677-024-00288-3, section "Decomposition".

    Examples
    --------
    >>> MovingAverageDecomposer(2).fit_transform([[2, 4, 8]])
    array([[2., 3., 6., 0., 1., 2.]])
    """

    n_steps: int = 12
    _: KW_ONLY
    double: bool = False
    split_triggers: bool = True

    _parameter_constraints = {**_SmoothingDecomposer._parameter_constraints, "n_steps": [COUNT]}

    def _smooth(self, windows: Floats) -> Floats:
        totals = np.cumsum(windows, axis=1)
        totals[:, self.n_steps :] -= totals[:, : -self.n_steps].copy()
        return totals / np.minimum(np.arange(1, windows.shape[1] + 1), self.n_steps)


@dataclass(repr=False, eq=False)
class ExponentialSmoothingDecomposer(_SmoothingDecomposer):
    """Split each window into its exponentially smoothed `trend` and the rest, `periodic`.

    The trend is s[t] = smoothing x[t] + (1 - smoothing) s[t - 1].

    Parameters
    ----------
    smoothing : float, default=0.3
        The weight of the newest reading. The level starts at the window's oldest.
    double : bool, default=False
        Use Brown's double smoothing, 2 S1 - S2, which follows a steady creep without lag.
    split_triggers : bool, default=True
        Split each trigger into `low` and `high` in the same way.

    See Also
    --------
    MovingAverageDecomposer : The same with equal weights.

    Examples
    --------
    >>> ExponentialSmoothingDecomposer(0.5).fit_transform([[2, 4, 7]])
    array([[2., 3., 5., 0., 1., 2.]])
    """

    smoothing: float = 0.3
    _: KW_ONLY
    double: bool = False
    split_triggers: bool = True

    _parameter_constraints = {
        **_SmoothingDecomposer._parameter_constraints,
        "smoothing": [PROPER_SHARE],
    }

    def _smooth(self, windows: Floats) -> Floats:
        first = windows[:, :1]
        return first + lfilter([self.smoothing], [1, self.smoothing - 1], windows - first)


@dataclass(repr=False, eq=False)
class DifferenceDecomposer(Decomposer):
    """Split each reading into an earlier one, `trend`, and the change since, `periodic`.

    Parameters
    ----------
    lag : int, default=1
        Steps between the two. Near the start of the window, its oldest reading stands in.
    split_triggers : bool, default=True
        Split each trigger into `low` and `high` in the same way.

    See Also
    --------
    MotionFeatures : Add the differences beside the readings.

    References
    ----------
    "Exploring time series models for landslide prediction: a literature review" (2024),
    Geoenvironmental Disasters 11:25, doi:10.1186/s40677-024-00288-3, section "Decomposition".

    Examples
    --------
    >>> DifferenceDecomposer().fit_transform([[1, 3, 7]])
    array([[1., 1., 3., 0., 2., 4.]])
    """

    lag: int = 1
    _: KW_ONLY
    split_triggers: bool = True

    _parameter_constraints = {"lag": [COUNT], "split_triggers": ["boolean"]}

    def _bands(self, windows: Floats, is_target: bool) -> Floats:
        return delay(windows, self.lag)[:, None]
