"""The forecasts that any model has to beat."""

from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from slopecast._base import WindowRegressor
from slopecast._compat import fit_context
from slopecast._constraints import COUNT
from slopecast._typing import Floats

DRIFT_STEPS = 4


class Baseline(WindowRegressor):
    """A regressor that learns nothing from the training rows."""

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: Any, y: Any) -> Self:
        """Note the layout of X and the steps of y; nothing is learned."""
        self._start_fit(X, y)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True
        return tags


class NoChangeRegressor(Baseline):
    """Forecast that the slope stays where it is."""

    def _predict(self, values: Floats) -> Floats:
        return np.zeros((len(values), len(self.steps_ahead_)))


class DriftRegressor(Baseline):
    """Forecast that the slope keeps its recent mean velocity.

    Parameters
    ----------
    n_steps : int, default=4
        Steps to average the velocity over, or as many as the window has.

    Examples
    --------
    >>> DriftRegressor().fit([[-4, -2, 0]], [[0, 0]]).predict([[-6, -1, 0]])
    array([[3., 6.]])
    """

    _parameter_constraints = {"n_steps": [COUNT]}

    def __init__(self, n_steps: int = DRIFT_STEPS) -> None:
        self.n_steps = n_steps

    def _predict(self, values: Floats) -> Floats:
        velocity = np.zeros(len(values))
        for channel in self._layout.targets:
            first = max(len(channel.columns) - 1 - self.n_steps, 0)
            elapsed = max(channel.offsets[-1] - channel.offsets[first], 1)
            moved = values[:, channel.columns[-1]] - values[:, channel.columns[first]]
            velocity += moved / elapsed
        return np.outer(velocity, self.steps_ahead_)
