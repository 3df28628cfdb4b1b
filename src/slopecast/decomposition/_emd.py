"""Empirical mode decomposition and its noise-assisted forms, through PyEMD."""

from dataclasses import KW_ONLY, dataclass
from functools import lru_cache, partial
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state
from tqdm.auto import tqdm

from slopecast._utils import COUNT, POSITIVE, Floats, Seed, require, run_all, snap, standardise
from slopecast.decomposition._base import OUTPUT, Decomposer

_SIFTS_IN_A_TASK = 200
# An oscillation needs three extrema, and the ends of a window do not count.
_SHORTEST_OSCILLATION = 5


@dataclass(repr=False, eq=False)
class EMDDecomposer(Decomposer):
    """Split each window into intrinsic mode functions and a trend. Needs EMD-signal.

    Parameters
    ----------
    n_modes : int, default=3
        Functions to sift out, fastest first. One that a window lacks is zero, and anything
        slower stays in the trend, so every row has the same components.
    output : {"grouped", "modes"}, default="grouped"
        "grouped" gives `trend`, `fluctuation` (the fastest of several functions) and `periodic`
        (the others). "modes" gives `mode1` (the trend), `mode2`, ..., slowest first.
    detrend : bool, default=True
        Take a straight line out first, and give it back to the trend. A record that only climbs
        has no extrema to sift.
    split_triggers : bool, default=True
        Split each trigger into its trend, `low`, and the rest, `high`.
    n_jobs : int, optional
        Processes that share the rows.
    progress : bool, default=False
        Show a progress bar for each channel.

    See Also
    --------
    EEMDDecomposer, CEEMDANDecomposer : Slower forms that mix the modes less.

    Notes
    -----
    Sifting takes away the mean of the upper and the lower envelope until none is left. That gives
    the fastest function; the next is sifted from the rest.

    References
    ----------
    "Exploring time series models for landslide prediction: a literature review" (2024),
    Geoenvironmental Disasters 11:25, doi:10.1186/s40677-024-00288-3, section "Decomposition".

    Examples
    --------
    >>> from slopecast import make_windows
    >>> from slopecast.datasets import simulate_slope
    >>> X, y = make_windows(simulate_slope(), "displacement_mm", history=12)
    >>> parts = EMDDecomposer().fit_transform(X[-1:])
    >>> [name.split("::")[1] for name in parts.filter(like="displacement").filter(like="[t]")]
    ['trend[t]', 'periodic[t]', 'fluctuation[t]']
    """

    n_modes: int = 3
    _: KW_ONLY
    output: str = "grouped"
    detrend: bool = True
    split_triggers: bool = True
    n_jobs: int | None = None
    progress: bool = False

    n_trials = 1

    _parameter_constraints = {
        "n_modes": [COUNT],
        "output": [OUTPUT],
        "detrend": ["boolean"],
        "split_triggers": ["boolean"],
        "n_jobs": [Integral, None],
        "progress": ["boolean"],
    }

    def _library(self) -> Any:
        return require("PyEMD", type(self).__name__)

    def _prepare(self, X: Any, windows: Floats) -> None:
        self._library()
        self._n_bands = self.n_modes + 1

    def _sift(self, window: Floats) -> Floats:
        """Return up to `n_modes` functions, fastest first."""
        emd = self._library().EMD()
        emd.emd(window, max_imf=self.n_modes)
        return np.asarray(emd.get_imfs_and_residue()[0])

    def _sift_rows(self, windows: Floats) -> Floats:
        functions = np.zeros((len(windows), self.n_modes, windows.shape[1]))
        for row, window in zip(functions, windows, strict=True):
            if len(window) >= _SHORTEST_OSCILLATION and np.ptp(window):
                # PyEMD divides by readings of exactly zero while it tests for convergence.
                with np.errstate(divide="ignore", invalid="ignore"):
                    found = self._sift(window)
                row[: len(found)] = found
        return functions

    def _bands(self, windows: Floats, is_target: bool) -> Floats:
        # PyEMD's thresholds are absolute, and rounding errors would count as extrema.
        distinct, which = np.unique(snap(standardise(windows)), axis=0, return_inverse=True)
        height = max(_SIFTS_IN_A_TASK // self.n_trials, 1)
        starts = range(0, len(distinct), height)
        tasks = [partial(self._sift_rows, distinct[start : start + height]) for start in starts]
        n_jobs = self.n_jobs if len(tasks) > 1 else 1
        blocks = []
        with tqdm(total=len(distinct), unit="window", disable=not self.progress) as bar:
            for block in run_all(tasks, n_jobs, return_as="generator"):
                blocks.append(block)
                bar.update(len(block))
        slowest_first = np.concatenate(blocks)[which, ::-1]
        functions = slowest_first * windows.std(axis=1)[:, None, None]
        trend = windows - functions.sum(axis=1)
        return np.concatenate([trend[:, None], functions], axis=1)


class _EnsembleDecomposer(EMDDecomposer):
    _parameter_constraints = {
        **EMDDecomposer._parameter_constraints,
        "n_trials": [COUNT],
        "noise": [POSITIVE],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_modes: int = 3,
        *,
        n_trials: int = 50,
        noise: float = 0.2,
        output: str = "grouped",
        detrend: bool = True,
        split_triggers: bool = True,
        n_jobs: int | None = None,
        progress: bool = False,
        random_state: Seed = None,
    ) -> None:
        super().__init__(
            n_modes,
            output=output,
            detrend=detrend,
            split_triggers=split_triggers,
            n_jobs=n_jobs,
            progress=progress,
        )
        self.n_trials = n_trials
        self.noise = noise
        self.random_state = random_state

    def _prepare(self, X: Any, windows: Floats) -> None:
        super()._prepare(X, windows)
        # Every row gets the same noise, so its components do not depend on the rows beside it.
        self._seed = int(check_random_state(self.random_state).randint(2**31))


class EEMDDecomposer(_EnsembleDecomposer):
    """Ensemble EMD: average the decompositions of noisy copies of each window.

    Parameters
    ----------
    n_trials : int, default=50
        Noisy copies.
    noise : float, default=0.2
        The noise's standard deviation, as a share of the window's.
    random_state : int or RandomState, optional
        Seeds the noise, which is the same for every row.
    n_modes, output, detrend, split_triggers, n_jobs, progress
        As in `EMDDecomposer`.

    See Also
    --------
    EMDDecomposer : One sifting, without noise.

    References
    ----------
    "Exploring time series models for landslide prediction: a literature review" (2024),
    Geoenvironmental Disasters 11:25, doi:10.1186/s40677-024-00288-3, section "Decomposition".

    Examples
    --------
    >>> from slopecast import make_windows
    >>> from slopecast.datasets import simulate_slope
    >>> X, y = make_windows(simulate_slope(), "displacement_mm", history=12)
    >>> parts = EEMDDecomposer(n_trials=2, random_state=0).fit_transform(X[-1:])
    >>> [name.split("::")[1] for name in parts.filter(like="displacement").filter(like="[t]")]
    ['trend[t]', 'periodic[t]', 'fluctuation[t]']
    """

    def _sift(self, window: Floats) -> Floats:
        width = self.noise / np.ptp(window)
        eemd = self._library().EEMD(self.n_trials, width, parallel=False, separate_trends=True)
        eemd.noise_seed(self._seed)
        eemd.eemd(window, max_imf=self.n_modes)
        # A trial that lacks a function counts as zero; PyEMD's own mean would skip it.
        totals = [trials.sum(axis=0) for trials in eemd.all_imfs.values()][:-1]
        return np.reshape(totals[: self.n_modes], (-1, len(window))) / self.n_trials


class CEEMDANDecomposer(_EnsembleDecomposer):
    """Complete ensemble EMD with adaptive noise. It is slow: use `n_jobs` and `progress`.

    Parameters
    ----------
    n_trials : int, default=50
        Noisy copies at each stage.
    noise : float, default=0.2
        The noise's standard deviation, as a share of that of what is left to sift.
    random_state : int or RandomState, optional
        Seeds the noise, which is the same for every row.
    n_modes, output, detrend, split_triggers, n_jobs, progress
        As in `EMDDecomposer`.

    See Also
    --------
    EMDDecomposer : One sifting, without noise.

    References
    ----------
    "Exploring time series models for landslide prediction: a literature review" (2024),
    Geoenvironmental Disasters 11:25, doi:10.1186/s40677-024-00288-3, section "Decomposition".

    Examples
    --------
    >>> from slopecast import make_windows
    >>> from slopecast.datasets import simulate_slope
    >>> X, y = make_windows(simulate_slope(), "displacement_mm", history=12)
    >>> parts = CEEMDANDecomposer(n_trials=2, random_state=0).fit_transform(X[-1:])
    >>> [name.split("::")[1] for name in parts.filter(like="displacement").filter(like="[t]")]
    ['trend[t]', 'periodic[t]', 'fluctuation[t]']
    """

    def _sift(self, window: Floats) -> Floats:
        library = self._library()
        sifter = _NoiseCache(library.EMD())
        ceemdan = library.CEEMDAN(self.n_trials, self.noise, sifter, False, seed=self._seed)
        return np.asarray(ceemdan.ceemdan(window, max_imf=self.n_modes)[:-1])


@lru_cache(maxsize=512)
def _sifted_noise(noise: bytes) -> Floats:
    return np.asarray(require("PyEMD", "CEEMDAN").EMD().emd(np.frombuffer(noise)))


@dataclass
class _NoiseCache:
    """Stand in for PyEMD's sifter. CEEMDAN sifts only its noise in full, alike for every row."""

    sifter: Any

    def emd(self, signal: Floats, time: Floats | None = None, max_imf: int = -1) -> Floats:
        if max_imf < 0:
            return _sifted_noise(signal.tobytes())
        return np.asarray(self.sifter.emd(signal, time, max_imf))
