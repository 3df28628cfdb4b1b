"""The scores as scorers, for `scoring=`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import make_scorer

from slopecast._utils import Floats
from slopecast.metrics._scores import (
    adjusted_r2_score,
    fast_period_error,
    interval_coverage,
    interval_score,
    interval_width,
    mean_absolute_scaled_error,
    movement_weighted_error,
    skill_score,
    symmetric_mean_absolute_percentage_error,
)
from slopecast.windows import Origins, innermost, mean_step_before, read_layout


def _earliest_windows(X: Any) -> Floats:
    """Return the target's windows at the first origin, which hold nothing of the test period."""
    values = np.asarray(X, dtype=float)
    layout = read_layout(tuple(map(str, getattr(X, "columns", range(values.shape[1])))))
    origins = Origins.of(X)
    return layout.target_windows(values[origins.time == origins.time.min() if origins else [0]])


def _score_mase(estimator: Any, X: Any, y: Any) -> float:
    mean_step = mean_step_before(y)
    readings: ArrayLike = _earliest_windows(X) if mean_step is None else [0, mean_step]
    return -mean_absolute_scaled_error(y, estimator.predict(X), readings)


def _score_adjusted_r2(estimator: Any, X: Any, y: Any) -> float:
    regressor, inputs = innermost(estimator, X)
    return adjusted_r2_score(y, regressor.predict(inputs), np.shape(inputs)[1])


def _score_interval(measure: str, estimator: Any, X: Any, y: Any) -> float:
    regressor, inputs = innermost(estimator, X)
    if not hasattr(regressor, "predict_interval"):
        raise TypeError(f"Wrap {type(regressor).__name__} in ConformalRegressor to get intervals.")
    lower, upper = np.moveaxis(regressor.predict_interval(inputs), -1, 0)
    if measure == "coverage":
        return interval_coverage(y, lower, upper)
    if measure == "width":
        return -interval_width(lower, upper)
    return -interval_score(y, lower, upper, regressor.stated_coverage)


_SCORERS: dict[str, Callable[..., float]] = {
    "skill": make_scorer(skill_score),
    "neg_mase": _score_mase,
    "neg_smape": make_scorer(symmetric_mean_absolute_percentage_error, greater_is_better=False),
    "adjusted_r2": _score_adjusted_r2,
    "neg_movement_weighted_error": make_scorer(movement_weighted_error, greater_is_better=False),
    "neg_fast_period_error": make_scorer(fast_period_error, greater_is_better=False),
    "interval_coverage": partial(_score_interval, "coverage"),
    "neg_interval_width": partial(_score_interval, "width"),
    "neg_interval_score": partial(_score_interval, "score"),
}


def get_scorer(name: str) -> Callable[..., float]:
    """Return a scorer for `scoring=`, where higher is better.

    Parameters
    ----------
    name : str
        "skill", "neg_mase", "neg_smape", "adjusted_r2", "neg_movement_weighted_error",
        "neg_fast_period_error" or, for a `ConformalRegressor`, "interval_coverage",
        "neg_interval_width" or "neg_interval_score".

    Returns
    -------
    callable
        It takes a fitted estimator, X and y.

    See Also
    --------
    sklearn.metrics.get_scorer : The usual scores.

    Notes
    -----
    "neg_mase" divides by the record's mean step up to the first test origin, over all stations.
    The y from `make_windows` remembers that. For any other y, the first test window stands in for
    the training period.

    Examples
    --------
    >>> from slopecast import make_windows
    >>> from slopecast.datasets import simulate_slope
    >>> X, y = make_windows(simulate_slope(), "displacement_mm", history=12)
    >>> from slopecast import NoChangeRegressor
    >>> get_scorer("skill")(NoChangeRegressor().fit(X, y), X, y)
    0.0
    """
    if name not in _SCORERS:
        raise ValueError(f"There is no scorer {name!r}. Choose from {list(_SCORERS)}.")
    return _SCORERS[name]
