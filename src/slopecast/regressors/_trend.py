"""A small linear model of how long a slope's present velocity lasts."""

from typing import Any, Self

import numpy as np

from slopecast._utils import POSITIVE, Floats, beyond_rounding, fit_context, ratio
from slopecast.signal import recent_mean
from slopecast.windows import WindowRegressor

# The steps over which each velocity fades; 0 is the newest step alone.
_VELOCITY_STEPS = (0, 2, 6, 20)
# Long enough to tell creep from jitter, and short enough to notice a surge.
_STEADINESS_STEPS = 6
_TRIGGER_STEPS = 2
# A trigger's push levels off at about this many standard deviations, so no storm extrapolates.
_SATURATION = 2


class DampedTrendRegressor(WindowRegressor):
    """Ridge regression on recent velocities, which count only as far as they are steady.

    Each trigger may raise or lower the velocity by a learned share. There is no intercept, so a
    slope that stands still or only jitters is forecast to stay. That keeps the model safe on
    records with few events, where larger site-trained models lose to "no change".

    Parameters
    ----------
    shrinkage : float, default=8
        The penalty, as a number of rows of typical influence that vote for "no change".

    Attributes
    ----------
    coef_ : ndarray of shape (n_features, n_outputs)
        For the velocities over about 1, 2, 6 and 20 steps, then for each trigger channel.

    See Also
    --------
    DriftRegressor : Carry one velocity on, undamped.

    Notes
    -----
    Let v(k) be the mean step with weights that fade over k steps, and z a trigger's standard
    score. The features are each v(k), and v(6) tanh(z / 2) for each trigger. All are multiplied
    by the steadiness, (v(6) / the same mean of the absolute steps)², which is 1 for pure creep
    and near 0 for jitter.

    Examples
    --------
    >>> from slopecast import make_windows
    >>> from slopecast.datasets import simulate_slope
    >>> X, y = make_windows(simulate_slope(), "displacement_mm", history=12)
    >>> DampedTrendRegressor().fit(X, y).predict(0 * X[-1:].reset_index(drop=True))
    array([0.])
    """

    _fits_any_table = False
    _parameter_constraints = {"shrinkage": [POSITIVE]}

    def __init__(self, shrinkage: float = 8.0) -> None:
        self.shrinkage = shrinkage

    def _trigger_states(self, values: Floats) -> Floats:
        states = [recent_mean(values[:, c.columns], _TRIGGER_STEPS) for c in self._layout.triggers]
        return np.reshape(states, (len(states), len(values)))

    def _features(self, values: Floats) -> Floats:
        change = np.diff(self._layout.target_windows(values))
        velocities = [recent_mean(change, steps) for steps in _VELOCITY_STEPS]
        net = recent_mean(change, _STEADINESS_STEPS)
        gross = recent_mean(np.abs(change), _STEADINESS_STEPS)
        steadiness = ratio(np.abs(net), gross) ** 2
        anomaly = self._trigger_states(values) - self._mean
        push = np.tanh(ratio(anomaly, _SATURATION * self._spread))
        return np.asarray((np.vstack([velocities, push * net]) * steadiness).T)

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: Any, y: Any) -> Self:
        """Fit one set of coefficients for each step ahead.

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
        values, labels = self._start_fit(X, y)
        states = self._trigger_states(values)
        self._mean = states.mean(axis=1, keepdims=True)
        self._spread = beyond_rounding(states.std(axis=1, keepdims=True), self._mean)
        features = self._features(values)
        # A few fast rows carry nearly all the evidence, so the penalty is measured against them.
        influence = (features**2).sum(axis=1)
        typical = influence @ influence / (influence.sum() or 1.0) / features.shape[1]
        penalty = (self.shrinkage * typical or 1.0) * np.eye(features.shape[1])
        self.coef_ = np.linalg.solve(features.T @ features + penalty, features.T @ labels)
        return self

    def _predict(self, values: Floats) -> Floats:
        return self._features(values) @ self.coef_
