"""Wavelet multiresolution analysis, through PyWavelets."""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from slopecast._utils import COUNT, Floats, require
from slopecast.decomposition._base import OUTPUT, Decomposer


@dataclass(repr=False, eq=False)
class WaveletDecomposer(Decomposer):
    """Split each window into a wavelet approximation and its details. Needs PyWavelets.

    Parameters
    ----------
    wavelet : str, default="db4"
        Any discrete wavelet that PyWavelets names.
    n_levels : int, default=3
        Details to split off; each is half as fast as the last.
    output : {"grouped", "modes"}, default="grouped"
        "grouped" gives `trend` (the approximation), `fluctuation` (the finest of several details)
        and `periodic` (the others). "modes" gives `mode1`, `mode2`, ..., slowest first.
    detrend : bool, default=True
        Take a straight line out first, and give it back to the trend. Without this, mirroring
        flattens a trend at the newest reading.
    split_triggers : bool, default=True
        Split each trigger into its approximation, `low`, and the rest, `high`.

    See Also
    --------
    pywt.mra : The algorithm.

    References
    ----------
    "Exploring time series models for landslide prediction: a literature review" (2024),
    Geoenvironmental Disasters 11:25, doi:10.1186/s40677-024-00288-3, section "Decomposition".

    Examples
    --------
    >>> from slopecast import make_windows
    >>> from slopecast.datasets import simulate_slope
    >>> X, y = make_windows(simulate_slope(), "displacement_mm", history=12)
    >>> parts = WaveletDecomposer().fit_transform(X[-1:])
    >>> [name.split("::")[1] for name in parts.filter(like="displacement").filter(like="[t]")]
    ['trend[t]', 'periodic[t]', 'fluctuation[t]']
    """

    wavelet: str = "db4"
    n_levels: int = 3
    _: KW_ONLY
    output: str = "grouped"
    detrend: bool = True
    split_triggers: bool = True

    _parameter_constraints = {
        "wavelet": [str],
        "n_levels": [COUNT],
        "output": [OUTPUT],
        "detrend": ["boolean"],
        "split_triggers": ["boolean"],
    }

    def _prepare(self, X: Any, windows: Floats) -> None:
        require("pywt", type(self).__name__).Wavelet(self.wavelet)
        self._n_bands = self.n_levels + 1

    def _bands(self, windows: Floats, is_target: bool) -> Floats:
        pywt = require("pywt", type(self).__name__)
        # It warns of boundary effects. A forecast reads the window's edge, so it always has them.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            bands = pywt.mra(windows, self.wavelet, self.n_levels, -1, "dwt", "symmetric")
        return np.stack(bands, axis=1)
