"""The forecasts that any model has to beat."""

from typing import Any, Self

import numpy as np

from slopecast._utils import COUNT, Floats, fit_context
from slopecast.signal import DRIFT_STEPS, drift
from slopecast.windows import WindowRegressor


class Baseline(WindowRegressor):
    """A regressor that learns nothing from the training rows."""

    _fits_any_table = False

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: Any, y: Any) -> Self:
        """Note the layout of X and the steps of y; nothing is learned.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            Windows, as from `make_windows`.
        y : Series, DataFrame or array-like of shape (n_rows,) or (n_rows, horizon)
            The movement from each origin.

        Returns
        -------
        self
            The fitted estimator.
        """
        self._start_fit(X, y)
        return self


class NoChangeRegressor(Baseline):
    """Forecast that the slope stays where it is.

    Relative errors throughout slopecast are shares of this forecast's error.

    See Also
    --------
    DriftRegressor : Forecast that it keeps its velocity.

    Examples
    --------
    >>> NoChangeRegressor().fit([[-4, -2, 0]], [[2, 4]]).predict([[-6, -1, 0]])
    array([[0., 0.]])
    """

    def _predict(self, values: Floats) -> Floats:
        return np.zeros((len(values), len(self.steps_ahead_)))


class DriftRegressor(Baseline):
    """Forecast that the slope keeps its recent mean velocity.

    The movement h steps ahead is h (x[t] - x[t - n_steps]) / n_steps.

    Parameters
    ----------
    n_steps : int, default=4
        Steps to average the velocity over, or as many as the window has.

    See Also
    --------
    NoChangeRegressor : Forecast no movement.
    DampedTrendRegressor : Learn how long a velocity lasts.

    Examples
    --------
    >>> DriftRegressor().fit([[-4, -2, 0]], [[0, 0]]).predict([[-6, -1, 0]])
    array([[3., 6.]])
    """

    _parameter_constraints = {"n_steps": [COUNT]}

    def __init__(self, n_steps: int = DRIFT_STEPS) -> None:
        self.n_steps = n_steps

    def _predict(self, values: Floats) -> Floats:
        parts = [
            drift(values[:, channel.columns], channel.offsets, self.n_steps, self.steps_ahead_)
            for channel in self._layout.targets
        ]
        return np.sum(parts, axis=0)
