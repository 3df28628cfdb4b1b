"""The GM(1,1) gray model."""

from numbers import Integral

import numpy as np
from scipy.special import exprel

from slopecast._utils import Floats, Interval, ratio
from slopecast.regressors._baselines import Baseline

# A background with less spread than this share of the steps' is constant, and a is then 0.
_ROUNDING = 1e-12


class GrayModelRegressor(Baseline):
    """GM(1,1), fitted to each row's own window; nothing is learned from other rows.

    The target's steps are the model's raw series, so the readings are its accumulated series,
    which follows dx/dt + a x = b. On noisy steps a would explode, so it is held to the model's
    usual range of validity, ±2 / (n + 1).

    Parameters
    ----------
    n_steps : int, default=8
        The length n of the raw series, or as many steps as the window has.

    See Also
    --------
    DriftRegressor : The special case a = 0.

    Notes
    -----
    a and b are the least-squares fit of step = b - a z, where z is the mean of the readings on
    both sides of the step. With x measured from the oldest of the n readings, the movement h
    steps ahead is::

        (b / a) exp(-a (n - 1)) (1 - exp(-a h))

    Examples
    --------
    >>> GrayModelRegressor().fit([[-6, -4, -2, 0]], [[0, 0]]).predict([[-9, -6, -3, 0]])
    array([[3., 6.]])
    """

    _parameter_constraints = {"n_steps": [Interval(Integral, 3, None, closed="left")]}

    def __init__(self, n_steps: int = 8) -> None:
        self.n_steps = n_steps

    def _predict(self, values: Floats) -> Floats:
        # The oldest of the n steps only sets the starting level, which cancels out.
        readings = self._layout.target_windows(values)[:, -self.n_steps :]
        readings = readings - readings[:, :1]
        n = readings.shape[1]
        if n < 2:
            return np.zeros((len(values), len(self.steps_ahead_)))
        steps = np.diff(readings)
        background = (readings[:, 1:] + readings[:, :-1]) / 2
        centred = background - background.mean(axis=1, keepdims=True)
        spread = (centred**2).sum(axis=1, keepdims=True)
        spread *= spread > _ROUNDING * (steps**2).sum(axis=1, keepdims=True)
        a = -ratio((centred * steps).sum(axis=1, keepdims=True), spread)
        a = np.clip(a, -2 / (n + 1), 2 / (n + 1))
        b = (steps + a * background).mean(axis=1, keepdims=True)
        velocity = b * np.exp(-a * (n - 1))
        # exprel(x) is (exp(x) - 1) / x, and stays exact as a nears 0.
        return np.asarray(velocity * self.steps_ahead_ * exprel(-a * self.steps_ahead_))
