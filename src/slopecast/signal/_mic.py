"""The maximal information coefficient."""

import numpy as np
from numpy.typing import ArrayLike


def maximal_information_coefficient(
    x: ArrayLike, y: ArrayLike, *, exponent: float = 0.6, clumps: int = 5
) -> float:
    """Measure any dependence between two series, from 0 to 1, by Reshef's ApproxMaxMI.

    Parameters
    ----------
    x, y : array-like of shape (n,)
    exponent : float, default=0.6
        Grids have at most n ** exponent cells.
    clumps : int, default=5
        Places at which each column may be cut. More is slower, and closer to the true maximum.

    Examples
    --------
    >>> x = np.linspace(-1, 1, 200)
    >>> round(maximal_information_coefficient(x, np.sin(8 * x)), 3)
    1.0
    """
    # Loading numba takes half a second, which users of the other modules need not pay.
    from slopecast.signal._mic_kernel import mic

    first, second = (np.array(np.asarray_chkfinite(series, float)) for series in (x, y))
    if first.ndim != 1 or first.shape != second.shape or not len(first):
        raise ValueError(f"Need two series of one length, not {first.shape} and {second.shape}.")
    if not (0 < exponent <= 1 and clumps >= 1):
        raise ValueError(f"Need 0 < exponent <= 1 and clumps >= 1; got {exponent=}, {clumps=}.")
    return float(mic(first, second, max(int(len(first) ** exponent), 4), int(clumps)))
