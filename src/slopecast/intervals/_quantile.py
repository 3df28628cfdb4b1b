"""The weighted conformal quantile, for many origins at once."""

import numpy as np

from slopecast._utils import Floats, Integers, compiled

# With very few errors the conformal rule asks for an infinite interval. It then gets the one that
# leaves out this part of the allowed share.
_LEAST_TAIL = 0.25


@compiled
def _allowed_outside(total: float, coverage: float) -> float:
    """Return the weight of past errors that may lie outside the interval.

    The coming error counts as one more row, of unknown size, so the errors inside must weigh
    coverage * (total + 1). With n equal weights that is the ceil((n + 1) coverage)-th smallest.
    """
    conformal = total - coverage * (total + 1)
    return max(conformal, _LEAST_TAIL * (1 - coverage) * total)


@compiled
def _walk_down(
    sizes: Floats,
    largest_first: Integers,
    read_at: Floats,
    weights: Floats,
    origins: Floats,
    coverage: float,
) -> Floats:
    radius = np.full((len(origins), len(sizes)), np.nan)
    for row in range(len(origins)):
        for step in range(len(sizes)):
            total = 0.0
            for error in range(sizes.shape[1]):
                total += weights[row, error] * (read_at[step, error] <= origins[row])
            allowed = _allowed_outside(total, coverage)
            outside = 0.0
            for error in largest_first[step]:
                if read_at[step, error] <= origins[row]:
                    outside += weights[row, error]
                    if outside > allowed:
                        radius[row, step] = sizes[step, error]
                        break
    return radius


def conformal_radius(
    errors: Floats, read_at: Floats, weights: Floats, origins: Integers, coverage: float
) -> Floats:
    """Return the size of error that a share `coverage` of the known errors stays within.

    From the largest error down, errors are left outside for as long as their weight is allowed.
    The first that cannot be is the radius.

    Parameters
    ----------
    errors : ndarray of shape (n_errors, n_steps)
        NaN where there was no reading.
    read_at : ndarray of shape (n_errors, n_steps)
        The grid position at which each error became known. No earlier origin uses it.
    weights : ndarray of shape (n_origins, n_errors)
        How many rows each error counts for, at each origin.
    origins : ndarray of shape (n_origins,)
        The grid positions to forecast from.
    coverage : float

    Returns
    -------
    ndarray of shape (n_origins, n_steps)
    """
    is_missing = np.isnan(errors)
    sizes = np.ascontiguousarray(np.where(is_missing, 0, np.abs(errors)).T)
    read_at = np.ascontiguousarray(np.where(is_missing, np.inf, read_at).T)
    largest_first = np.argsort(-sizes)
    return _walk_down(sizes, largest_first, read_at, weights, origins.astype(float), coverage)
