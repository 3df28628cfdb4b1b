"""Scores of forecasts and intervals, from plain arrays."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.metrics import r2_score
from sklearn.utils import check_array

from slopecast._utils import Flags, Floats, ratio, resolve_coverage


def _tables(*arrays: ArrayLike) -> list[Floats]:
    """Return finite (row, step) arrays of one shape."""
    checked = [check_array(array, ensure_2d=False, dtype=float) for array in arrays]
    tables = [array.reshape(len(array), -1) for array in checked]
    if len({table.shape for table in tables}) > 1:
        raise ValueError(f"The arrays must have one shape, not {[a.shape for a in checked]}.")
    return tables


def _share(error: float, reference: float) -> float:
    if reference:
        return float(error / reference)
    return np.inf if error else np.nan


def _rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(values**2)))


def skill_score(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """Score a forecast against "no change".

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,) or (n_rows, horizon)
        The real and the forecast movement from each origin.

    Returns
    -------
    float
        1 - RMSE(y_pred) / RMSE(0): 1 is perfect, 0 is no skill.

    See Also
    --------
    slopecast.score_backtest : The same share for a backtest.

    Examples
    --------
    >>> skill_score([2, 4], [1, 2])
    0.5
    """
    actual, forecast = _tables(y_true, y_pred)
    return 1 - _share(_rms(forecast - actual), _rms(actual))


def mean_absolute_scaled_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    readings: ArrayLike | None = None,
    *,
    history: ArrayLike | None = None,
) -> float:
    """Return MASE: the error in mean steps of the training period.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,) or (n_rows, horizon)
        The real and the forecast movement from each origin.
    readings : array-like
        The readings before the test period, or windows of them with time along the last axis.
    history : array-like, optional
        Another name for `readings`. Everywhere else, `history` counts steps.

    Returns
    -------
    float
        mean(abs(y_pred - y_true)) / mean(abs(readings[t] - readings[t - 1])).

    See Also
    --------
    get_scorer : "neg_mase" finds the training period by itself.

    References
    ----------
    "Exploring time series models for landslide prediction: a literature review" (2024),
    Geoenvironmental Disasters 11:25, doi:10.1186/s40677-024-00288-3, section "Model evaluations".

    Examples
    --------
    >>> mean_absolute_scaled_error([2, 4], [1, 2], [0, 3, 6])
    0.5
    """
    actual, forecast = _tables(y_true, y_pred)
    if (readings is None) == (history is None):
        raise TypeError("Give the readings before the test period, once, as readings=.")
    steps = np.abs(np.diff(np.asarray(history if readings is None else readings, dtype=float)))
    return _share(float(np.abs(forecast - actual).mean()), float(np.nanmean(steps)))


def symmetric_mean_absolute_percentage_error(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """Return sMAPE as a fraction from 0 to 2.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,) or (n_rows, horizon)
        The real and the forecast movement from each origin.

    Returns
    -------
    float
        mean(2 abs(y_pred - y_true) / (abs(y_true) + abs(y_pred))); two zeros are no error.

    See Also
    --------
    sklearn.metrics.mean_absolute_percentage_error : Divides by the real value alone.

    References
    ----------
    "Exploring time series models for landslide prediction: a literature review" (2024),
    Geoenvironmental Disasters 11:25, doi:10.1186/s40677-024-00288-3, section "Model evaluations".

    Examples
    --------
    >>> symmetric_mean_absolute_percentage_error([3, 0], [1, 0])
    0.5
    """
    actual, forecast = _tables(y_true, y_pred)
    return float(ratio(2 * np.abs(forecast - actual), np.abs(actual) + np.abs(forecast)).mean())


def adjusted_r2_score(y_true: ArrayLike, y_pred: ArrayLike, n_features: int) -> float:
    """Return R², charged for the number of inputs.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,) or (n_rows, horizon)
        The real and the forecast movement from each origin.
    n_features : int
        The inputs of the model.

    Returns
    -------
    float
        1 - (1 - R²) (n_rows - 1) / (n_rows - n_features - 1).

    See Also
    --------
    skill_score : Measured from "no change" in place of the mean.

    References
    ----------
    "Exploring time series models for landslide prediction: a literature review" (2024),
    Geoenvironmental Disasters 11:25, doi:10.1186/s40677-024-00288-3, section "Model evaluations".

    Examples
    --------
    >>> round(adjusted_r2_score([1, 2, 3, 4], [1, 2, 3, 5], 1), 2)
    0.7
    """
    actual, forecast = _tables(y_true, y_pred)
    if len(actual) <= n_features + 1:
        raise ValueError(f"Adjusted R² needs over {n_features + 1} rows, not {len(actual)}.")
    charge = (len(actual) - 1) / (len(actual) - n_features - 1)
    return float(1 - (1 - r2_score(actual, forecast)) * charge)


def interval_coverage(y_true: ArrayLike, lower: ArrayLike, upper: ArrayLike) -> float:
    """Return the share of values within their intervals.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,) or (n_rows, horizon)
        The real movement from each origin.
    lower, upper : array-like of shape (n_rows,) or (n_rows, horizon)
        The intervals' bounds.

    Returns
    -------
    float
        mean(lower <= y_true <= upper).

    See Also
    --------
    interval_score : Coverage and width in one number.

    References
    ----------
    "Exploring time series models for landslide prediction: a literature review" (2024),
    Geoenvironmental Disasters 11:25, doi:10.1186/s40677-024-00288-3, section "Single and interval
    predictions".

    Examples
    --------
    >>> interval_coverage([1, 5], [0, 0], [2, 2])
    0.5
    """
    actual, low, high = _tables(y_true, lower, upper)
    return float(np.mean((low <= actual) & (actual <= high)))


def interval_width(lower: ArrayLike, upper: ArrayLike) -> float:
    """Return the intervals' mean width.

    Parameters
    ----------
    lower, upper : array-like of shape (n_rows,) or (n_rows, horizon)
        The intervals' bounds.

    Returns
    -------
    float
        mean(upper - lower), in the target's units.

    See Also
    --------
    interval_score : Coverage and width in one number.

    References
    ----------
    "Exploring time series models for landslide prediction: a literature review" (2024),
    Geoenvironmental Disasters 11:25, doi:10.1186/s40677-024-00288-3, section "Single and interval
    predictions".

    Examples
    --------
    >>> interval_width([0, 0], [2, 4])
    3.0
    """
    low, high = _tables(lower, upper)
    return float(np.mean(high - low))


def interval_score(
    y_true: ArrayLike,
    lower: ArrayLike,
    upper: ArrayLike,
    coverage: float = 0.9,
    *,
    level: float | None = None,
) -> float:
    """Return Winkler's score of intervals; lower is better.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,) or (n_rows, horizon)
        The real movement from each origin.
    lower, upper : array-like of shape (n_rows,) or (n_rows, horizon)
        The intervals' bounds.
    coverage : float, default=0.9
        The share of values that the intervals are meant to hold.
    level : float, optional
        Another name for `coverage`, which it overrides.

    Returns
    -------
    float
        The mean of the width plus 2 / (1 - coverage) times the distance of any miss.

    See Also
    --------
    interval_coverage, interval_width : Its two parts.

    Examples
    --------
    >>> interval_score([3], [0], [2], coverage=0.5)
    6.0
    """
    actual, low, high = _tables(y_true, lower, upper)
    coverage = resolve_coverage(coverage, level)
    outside = np.maximum(low - actual, 0) + np.maximum(actual - high, 0)
    return float(np.mean(high - low + 2 / (1 - coverage) * outside))


def movement_weighted_error(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """Return the RMSE with each row weighted by how far the slope really moved.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,) or (n_rows, horizon)
        The real and the forecast movement from each origin.

    Returns
    -------
    float
        sqrt(sum(w (y_pred - y_true)²) / sum(w)), with w = abs(y_true) at the last step.

    See Also
    --------
    slopecast.studies.compare_error_weights : What such weights change.

    Examples
    --------
    >>> movement_weighted_error([0, 4], [9, 2])
    2.0
    """
    actual, forecast = _tables(y_true, y_pred)
    weights = np.abs(actual[:, -1])
    squares = np.mean((forecast - actual) ** 2, axis=1)
    return float(np.sqrt(np.average(squares, weights=weights if weights.any() else None)))


def _is_fast(actual: Floats, limit: float | None) -> Flags:
    moved = np.abs(actual[:, -1])
    return moved >= (np.quantile(moved, 0.9) if limit is None else limit)


def fast_period_error(y_true: ArrayLike, y_pred: ArrayLike, limit: float | None = None) -> float:
    """Return the RMSE of the fast rows.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,) or (n_rows, horizon)
        The real and the forecast movement from each origin.
    limit : float, optional
        A row is fast if it moved at least this by its last step; by default, the fastest tenth.

    Returns
    -------
    float
        The RMSE in the target's units; NaN if no row is fast.

    See Also
    --------
    errors_by_pace : More scores, for the slow rows too.

    Examples
    --------
    >>> fast_period_error([1, 9], [1, 6], limit=5)
    3.0
    """
    return float(errors_by_pace(y_true, y_pred, limit).loc["fast", "rmse"])


def errors_by_pace(
    y_true: ArrayLike, y_pred: ArrayLike, limit: float | None = None
) -> pd.DataFrame:
    """Score the slow and the fast rows apart.

    Rows are picked by their outcome, so even the best forecast falls short on the fast ones.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,) or (n_rows, horizon)
        The real and the forecast movement from each origin.
    limit : float, optional
        A row is fast if it moved at least this by its last step; by default, the fastest tenth.

    Returns
    -------
    DataFrame
        `rows`, `rmse`, `mae`, `bias` (forecast less real) and `skill`, for `slow` and `fast`.

    See Also
    --------
    fast_period_error : One of these, as a score.

    Examples
    --------
    >>> errors_by_pace([1, 9], [1, 6], limit=5)["bias"].to_dict()
    {'slow': 0.0, 'fast': -3.0}
    """
    actual, forecast = _tables(y_true, y_pred)
    is_fast = _is_fast(actual, limit)
    scores = {}
    for pace, rows in (("slow", ~is_fast), ("fast", is_fast)):
        scores[pace] = [0, np.nan, np.nan, np.nan, np.nan]
        if rows.any():
            miss = forecast[rows] - actual[rows]
            skill = skill_score(actual[rows], forecast[rows])
            scores[pace] = [rows.sum(), _rms(miss), np.abs(miss).mean(), miss.mean(), skill]
    return pd.DataFrame.from_dict(scores, "index", columns=["rows", "rmse", "mae", "bias", "skill"])
