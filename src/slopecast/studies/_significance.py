"""Tell a real difference between forecasts from noise, when errors follow one another."""

import warnings
from math import ceil

import numpy as np
from numpy.typing import ArrayLike
from scipy.fft import dct
from scipy.special import ndtri, stdtr, stdtrit

from slopecast._utils import Floats

_RESAMPLES = 2000
# More cosines give more power, but reach frequencies at which related losses vary less than
# their mean does. At this many times n^(2/3), simulated true nulls are rejected at the stated rate.
_COSINES = 0.4
_ROUNDING = 1e-9
# Blocks that may overlap estimate a variance as well as this many times as many separate ones.
_OVERLAP_GAIN = 1.5


def diebold_mariano(
    loss: ArrayLike, other_loss: ArrayLike, horizon: int = 1
) -> tuple[float, float]:
    """Test whether two series of losses have the same mean.

    Parameters
    ----------
    loss, other_loss : array-like of shape (n,)
        Each model's loss, such as its squared error, at each origin in order of time.
    horizon : int, default=1
        Steps ahead. With no more origins than this all forecasts overlap, and the result is NaN.

    Returns
    -------
    statistic : float
        Negative if `loss` is the smaller.
    p_value : float
        Two-sided.

    See Also
    --------
    compare_models : Backtest models, and test each against a reference.

    Notes
    -----
    Let c be the orthonormal cosine transform of the differences, so that c[0] is their mean times
    the root of n. The slowest m = 0.4 n^(2/3) cosines vary as c[0] would by chance, however
    neighbouring losses are related, so this follows Student's t with m degrees of freedom::

        statistic = c[0] / sqrt(mean(c[1]^2, ..., c[m]^2))

    In simulations of 12 to 500 origins, horizons of 1 to 12 and autocorrelated errors, the test
    at 5% rejects 3% to 7% of true nulls. With few origins it has little power.

    Examples
    --------
    >>> loss = np.random.default_rng(0).gamma(2, size=(2, 100))
    >>> statistic, p_value = diebold_mariano(loss[0], 2 * loss[1])
    >>> statistic < 0 and p_value < 0.01
    True
    """
    first = np.asarray_chkfinite(loss, float)
    second = np.asarray_chkfinite(other_loss, float)
    if first.ndim != 1 or first.shape != second.shape:
        raise ValueError(f"Need two series of one length, not {first.shape} and {second.shape}.")
    if len(first) <= max(horizon, 1):
        return np.nan, np.nan
    if np.allclose(first, second, rtol=_ROUNDING, atol=0):
        return 0.0, 1.0
    n_cosines = max(int(_COSINES * len(first) ** (2 / 3)), 1)
    cosines = dct(first - second, norm="ortho")
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = cosines[0] / np.sqrt(np.mean(cosines[1 : n_cosines + 1] ** 2))
    return float(statistic), float(2 * stdtr(n_cosines, -abs(statistic)))


def _resampled_totals(losses: Floats, length: int) -> Floats:
    """Return the totals of (origin, model) in circular block bootstraps, as (resample, model)."""
    n = len(losses)
    wrapped = np.vstack([np.zeros_like(losses[:1]), losses, losses[:length]])
    running = np.cumsum(wrapped, axis=0)
    block_totals = running[length : length + n] - running[:n]
    starts = np.random.default_rng(0).integers(n, size=(max(round(n / length), 1), _RESAMPLES))
    return np.asarray(sum(block_totals[chosen] for chosen in starts))


def ratio_interval(losses: Floats, reference: int, horizon: int, coverage: float) -> Floats:
    """Bound each model's RMSE as a share of the reference's, from (origin, model) squared errors.

    Returns (low or high, model), by a block bootstrap. Few blocks understate the spread and leave
    it uncertain, so the bounds are stretched as Student's t stretches the normal distribution.
    """
    n = len(losses)
    if n <= horizon:
        return np.full((2, losses.shape[1]), np.nan)
    # Losses are taken to be related while their forecasts overlap, and for n^(1/3) steps more.
    related_steps = horizon - 1 + ceil(np.cbrt(n))
    length = min(2 * related_steps + 1, n // 2)
    n_blocks = n / length
    tail = (1 - coverage) / 2
    degrees = _OVERLAP_GAIN * (n_blocks - 1)
    stretch = stdtrit(degrees, tail) / ndtri(tail) * np.sqrt(n_blocks / (n_blocks - 1))

    def ratios(totals: Floats) -> Floats:
        return np.sqrt(totals / totals[..., [reference]])

    # Where the reference makes no error, a ratio is infinite or undefined.
    with warnings.catch_warnings(action="ignore"):
        found = ratios(losses.sum(axis=0))
        resampled = ratios(_resampled_totals(losses, length))
        bounds = np.nanquantile(resampled, [tail, 1 - tail], axis=0, method="nearest")
        stretched = found * (bounds / found) ** stretch
    return np.where(np.isnan(stretched), bounds, stretched)
