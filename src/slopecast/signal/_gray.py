"""Gray relational analysis."""

import numpy as np
from numpy.typing import ArrayLike

from slopecast._typing import Floats
from slopecast.signal._smoothing import ratio


def min_max(values: Floats) -> Floats:
    """Scale each series to run from 0 to 1; one that is constant but for rounding becomes 0."""
    low, high = values.min(axis=-1, keepdims=True), values.max(axis=-1, keepdims=True)
    span = high - low
    return ratio(values - low, span * (span > 1e-10 * np.maximum(np.abs(low), np.abs(high))))


def mean_coefficient(distance: Floats, least: float, most: float, rho: float) -> Floats:
    """Average Deng's coefficient over the last axis, given the extreme distances."""
    if most < 1e-12:
        return np.ones(distance.shape[:-1])
    return np.asarray(np.mean((least + rho * most) / (distance + rho * most), axis=-1))


def gray_relational_grades(reference: ArrayLike, candidates: ArrayLike, rho: float = 0.5) -> Floats:
    """Grade how closely each candidate follows the reference, from 0 to 1.

    Series are min-max scaled, and the extreme distances are taken over all candidates.

    Parameters
    ----------
    reference : array-like of shape (n,)
    candidates : array-like of shape (..., n)
    rho : float, default=0.5
        The distinguishing coefficient.

    Examples
    --------
    >>> gray_relational_grades([1, 2, 3], [[2, 4, 6], [3, 2, 1]]).round(3)
    array([1.   , 0.556])
    """
    scaled = [min_max(np.asarray_chkfinite(series, float)) for series in (reference, candidates)]
    distance = np.abs(scaled[0] - scaled[1])
    return mean_coefficient(distance, distance.min(), distance.max(), rho)
