"""How closely series follow each other: gray grades and the maximal information coefficient."""

import numpy as np
from numpy.typing import ArrayLike

from slopecast._utils import Floats, min_max

# Scaled series that are never further apart than this differ by rounding alone.
_IDENTICAL = 1e-12

# Two rows by two columns.
_SMALLEST_GRID = 4


def grade_scaled(references: Floats, candidates: Floats, rho: float, n_real: int = 1) -> Floats:
    """Grade scaled series as (reference, candidate); the first `n_real` set the extremes."""
    # Loading numba takes half a second, which users of the other modules need not pay.
    from slopecast.signal._dependence_kernels import mean_coefficients

    distances = (np.abs(references[:n_real] - candidate) for candidate in candidates)
    extremes = np.array([(distance.min(), distance.max()) for distance in distances])
    least = extremes.min()
    most = extremes.max()
    if most < _IDENTICAL:
        return np.ones((len(references), len(candidates)))
    series = map(np.ascontiguousarray, (references, candidates))
    return np.asarray(mean_coefficients(*series, least + rho * most, rho * most))


def gray_relational_grades(reference: ArrayLike, candidates: ArrayLike, rho: float = 0.5) -> Floats:
    """Grade how closely each candidate follows the reference, from 0 to 1.

    Series are min-max scaled, and the extreme distances are taken over all candidates.

    Parameters
    ----------
    reference : array-like of shape (n,)
        The series to be followed.
    candidates : array-like of shape (..., n)
        The series to grade.
    rho : float, default=0.5
        The distinguishing coefficient.

    Returns
    -------
    ndarray of shape (...)
        Each candidate's grade.

    See Also
    --------
    slopecast.GrayRelationalSelector : Keep the triggers that grade well.

    Notes
    -----
    With d the distance between the scaled reference and candidate at each time::

        grade = mean((min(d) + rho max(d)) / (d + rho max(d)))

    References
    ----------
    Wang, Ao, Wang, Zhang and Zhang (2024), Scientific Reports, doi:10.1038/s41598-024-59517-2,
    section "Gray correlation analysis of VMD decomposed IMFs".

    Examples
    --------
    >>> gray_relational_grades([1, 2, 3], [[2, 4, 6], [3, 2, 1]]).round(3)
    array([1.   , 0.556])
    """
    one = min_max(np.asarray_chkfinite(reference, float))
    many = min_max(np.asarray_chkfinite(candidates, float))
    if one.shape != many.shape[-1:]:
        raise ValueError(f"Series must have one length, not shapes {one.shape} and {many.shape}.")
    return grade_scaled(one[None], many.reshape(-1, len(one)), rho).reshape(many.shape[:-1])


def information_coefficients(
    references: Floats, candidates: Floats, exponent: float = 0.6, clumps: int = 5
) -> Floats:
    """Return the coefficient of every pair of series, as (reference, candidate)."""
    # Loading numba takes half a second, which users of the other modules need not pay.
    from slopecast.signal._dependence_kernels import mic

    cells = max(int(references.shape[1] ** exponent), _SMALLEST_GRID)
    series = (np.array(each, dtype=float, order="C") for each in (references, candidates))
    return np.asarray(mic(*series, cells, int(clumps)))


def maximal_information_coefficient(
    x: ArrayLike, y: ArrayLike, *, exponent: float = 0.6, clumps: int = 5
) -> float:
    """Measure any dependence between two series, from 0 to 1, by Reshef's ApproxMaxMI.

    Parameters
    ----------
    x, y : array-like of shape (n,)
        The two series.
    exponent : float, default=0.6
        Grids have at most n ** exponent cells.
    clumps : int, default=5
        Places at which each column may be cut. More is slower, and closer to the true maximum.

    Returns
    -------
    float
        The most, over grids, of the mutual information divided by log(min(rows, columns)).

    See Also
    --------
    slopecast.TriggerSelector : Keep the triggers that score well by this.

    References
    ----------
    "Exploring time series models for landslide prediction: a literature review" (2024),
    Geoenvironmental Disasters 11:25, doi:10.1186/s40677-024-00288-3, section "Statistical
    correlations".

    Examples
    --------
    >>> x = np.linspace(-1, 1, 200)
    >>> round(maximal_information_coefficient(x, np.sin(8 * x)), 3)
    1.0
    """
    first = np.asarray_chkfinite(x, float)
    second = np.asarray_chkfinite(y, float)
    if first.ndim != 1 or first.shape != second.shape or not len(first):
        raise ValueError(f"Need two series of one length, not {first.shape} and {second.shape}.")
    if not (0 < exponent <= 1 and clumps >= 1):
        raise ValueError(f"Need 0 < exponent <= 1 and clumps >= 1; got {exponent=}, {clumps=}.")
    return float(information_coefficients(first[None], second[None], exponent, clumps)[0, 0])
