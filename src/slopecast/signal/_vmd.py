"""Variational mode decomposition: our own, and through vmdpy to reproduce published numbers."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike

# These are the transforms of scipy.fft without its dispatch, which takes as long as a short one.
from scipy.fftpack import dct, idct
from vmdpy import VMD

from slopecast._utils import Floats, Integers

# Blocks of this many readings stay in cache from the transform through to its inverse.
_BLOCK_READINGS = 8192
# Up to this length, a matrix product inside the compiled loop beats a call to the FFT.
_LONGEST_BY_MATRIX = 100


@dataclass(frozen=True)
class VMDResult:
    """The modes of a signal, in ascending order of frequency.

    Attributes
    ----------
    modes : ndarray of shape (..., n_modes, n)
        In the signal's units.
    residual : ndarray of shape (..., n)
        The signal less the sum of its modes.
    frequencies : ndarray of shape (..., n_modes)
        Centre frequencies in cycles a sample, from 0 to 0.5.
    n_iter : int, or ndarray of shape (...) for a batch
        The iterations that each signal took.
    """

    modes: Floats
    residual: Floats
    frequencies: Floats
    n_iter: int | Integers


@cache
def _kernels() -> Any:
    # Loading numba takes half a second, which users of the other modules need not pay.
    from slopecast.signal import _vmd_kernel

    return _vmd_kernel


@lru_cache(maxsize=8)
def _transforms(n: int) -> Floats:
    return np.stack([dct(np.eye(n)), idct(np.eye(n))])


@lru_cache(maxsize=32)
def _uniform_centres(n_modes: int) -> Floats:
    return np.arange(n_modes) * (0.5 / n_modes)


def _read_signals(signals: ArrayLike) -> Floats:
    values = np.asarray(signals)
    if values.dtype.kind == "c":
        raise ValueError("signals must be real.")
    if not values.ndim or not values.shape[-1]:
        raise ValueError("signals must hold at least one reading along the last axis.")
    # numba would compile again for arrays that are read-only or in another order.
    return values.astype(np.float64, order="C", copy=not values.flags.writeable)


def _solve(rows: Floats, start: Floats, settings: Any) -> tuple[Any, ...]:
    """Return the modes, the residual, the centres and the iterations of some rows."""
    kernels = _kernels()
    if rows.shape[1] <= _LONGEST_BY_MATRIX:
        return kernels.solve_by_matrices(rows, start, settings, _transforms(rows.shape[1]))
    scaled, sizes = kernels.to_unit_size(rows)
    spectra, centres, n_iter = kernels.iterate(dct(scaled, overwrite_x=True), start, settings)
    modes = idct(spectra, overwrite_x=True)
    return modes, kernels.to_full_size(rows, sizes, modes), centres, n_iter


def _solve_in_blocks(rows: Floats, start: Floats, settings: Any, n_jobs: int | None) -> Any:
    height = max(_BLOCK_READINGS // rows.shape[1], 1)
    if len(rows) <= height:
        return _solve(rows, start, settings)
    modes = np.empty((len(rows), len(start), rows.shape[1]))
    residual = np.empty_like(rows)
    centres = np.empty(modes.shape[:2])
    n_iter = np.empty(len(rows), dtype=np.int64)

    def fill(first: int) -> None:
        block = slice(first, first + height)
        solved = _solve(rows[block], start, settings)
        modes[block], residual[block], centres[block], n_iter[block] = solved

    with ThreadPoolExecutor(effective_n_jobs(n_jobs)) as pool:
        list(pool.map(fill, range(0, len(rows), height)))
    return modes, residual, centres, n_iter


def _initial_centres(init: Any, n_modes: int, n: int, random_state: Any) -> Floats:
    if not isinstance(init, str):
        centres = np.asarray(init, dtype=float)
        if centres.shape == (n_modes,) and ((centres >= 0) & (centres <= 0.5)).all():
            return np.sort(centres)
    elif init == "uniform":
        return _uniform_centres(n_modes)
    elif init == "zero":
        return np.zeros(n_modes)
    elif init == "random":
        lowest = min(1 / n, 0.5)
        draws = np.random.default_rng(random_state).random(n_modes)
        return np.sort(lowest * (0.5 / lowest) ** draws)
    raise ValueError(
        f"init must be 'uniform', 'zero', 'random' or {n_modes} frequencies from 0 to 0.5, "
        f"not {init!r}."
    )


def vmd(
    signals: ArrayLike,
    n_modes: int,
    alpha: float = 2000,
    *,
    tau: float = 0.0,
    dc: bool = False,
    init: str | ArrayLike = "uniform",
    tol: float = 1e-7,
    max_iter: int = 500,
    random_state: int | np.random.Generator | None = None,
    n_jobs: int | None = None,
) -> VMDResult:
    """Split signals into band-limited modes (Dragomiretskiy and Zosso's VMD).

    Parameters
    ----------
    signals : array-like of shape (..., n)
        Each signal is solved, and stops, on its own.
    n_modes : int
        How many modes to find, the K of the literature.
    alpha : float, default=2000
        Narrowness of the filter 1 / (1 + alpha (f - centre)^2), f in cycles a sample. This is
        vmdpy's alpha, twice that of papers which write the filter with 2 alpha.
    tau : float, default=0
        Step of the dual ascent, below 4. At 0, noise stays in the residual.
    dc : bool, default=False
        Hold the first mode at frequency 0.
    init : {"uniform", "zero", "random"} or array-like of shape (n_modes,), default="uniform"
        The starting centre frequencies.
    tol : float, default=1e-7
        Stop when the modes' squared changes, each over its own energy, add up to less.
    max_iter : int, default=500
        The most iterations.
    random_state : int or Generator, optional
        Seeds `init="random"`.
    n_jobs : int, optional
        Threads for a batch; -1 uses all cores.

    Returns
    -------
    VMDResult
        The modes, the residual, the centre frequencies and the iterations taken.

    See Also
    --------
    slopecast.VMDDecomposer : The same for each window, as a Pipeline step.

    Notes
    -----
    On the spectrum x of the mirrored signal, each iteration updates every mode u and its centre
    in turn, and then the multiplier::

        u = (x - the other modes + multiplier / 2) / (1 + alpha (f - centre)^2)
        centre = sum(f u^2) / sum(u^2)
        multiplier = multiplier + tau (x - all modes)

    References
    ----------
    Wang, Ao, Wang, Zhang and Zhang (2024), Scientific Reports, doi:10.1038/s41598-024-59517-2,
    equations 3 to 6.

    Examples
    --------
    >>> t = np.arange(500)
    >>> vmd(np.cos(2 * np.pi * 0.02 * t) + np.cos(2 * np.pi * 0.3 * t), 2).frequencies.round(2)
    array([0.02, 0.3 ])
    """
    values = _read_signals(signals)
    for name, count in (("n_modes", n_modes), ("max_iter", max_iter)):
        if not isinstance(count, (int, np.integer)) or count < 1:
            raise ValueError(f"{name} must be a whole number of at least 1, not {count!r}.")
    if not (0 <= alpha < np.inf and 0 <= tau < 4 and tol >= 0):
        raise ValueError(f"Need alpha >= 0, 0 <= tau < 4, tol >= 0; got {alpha=}, {tau=}, {tol=}.")
    n = values.shape[-1]
    start = _initial_centres(init, n_modes, n, random_state)
    if dc:
        start = np.append(0.0, start[1:])
    settings = float(alpha), float(tau), bool(dc), float(tol), int(max_iter)
    rows = values.reshape(-1, n)
    try:
        modes, residual, centres, n_iter = _solve_in_blocks(rows, start, settings, n_jobs)
    except FloatingPointError:
        where = np.argwhere(~np.isfinite(values))[0].tolist()
        raise ValueError(
            f"signals holds NaN or infinity at index {where}. Fill or cut out the gap first."
        ) from None
    if values.ndim == 1:
        return VMDResult(modes[0], residual[0], centres[0], n_iter.item())
    batch = values.shape[:-1]
    return VMDResult(
        modes.reshape(*batch, n_modes, n),
        residual.reshape(values.shape),
        centres.reshape(*batch, n_modes),
        n_iter.reshape(batch),
    )


def vmd_by_vmdpy(rows: Floats, n_modes: int, alpha: float, *, tau: float, tol: float) -> VMDResult:
    """Decompose each row with vmdpy, its absolute stopping rule and its 500 iterations."""
    n = rows.shape[1]
    modes = np.zeros((len(rows), n_modes, n))
    centres = np.zeros((len(rows), n_modes))
    n_iter = np.ones(len(rows), dtype=int)
    for i, row in enumerate(rows):
        if np.ptp(row) == 0:
            # vmdpy divides by each mode's energy.
            modes[i, 0] = row
            continue
        # vmdpy drops the newest reading of an odd length, so repeat the oldest.
        found, _, history = VMD(np.r_[row[: n % 2], row], alpha, tau, n_modes, False, 1, tol)
        order = np.argsort(history[-1])
        modes[i] = found[order, -n:]
        centres[i] = history[-1, order]
        n_iter[i] = len(history)
    return VMDResult(modes, rows - modes.sum(axis=1), centres, n_iter)
