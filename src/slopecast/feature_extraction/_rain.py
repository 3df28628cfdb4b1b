"""Rain that fell before each step."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial

import numpy as np
from scipy.signal import lfilter

from slopecast._utils import PROPER_SHARE, Floats
from slopecast.feature_extraction._base import ChannelAdder, Factors, check_steps
from slopecast.records import Role


def _filter(weights: Floats, decay: float, rain: Floats) -> Floats:
    """Return y[t] = weights[0] rain[t] + weights[1] rain[t-1] + ... + decay y[t-1]."""
    mean = rain.mean(axis=1, keepdims=True)
    steady_state = mean * weights.sum() / (1 - decay)
    return steady_state + lfilter(weights, [1.0, -decay], rain - mean)


@dataclass(repr=False, eq=False)
class AntecedentRainfall(ChannelAdder):
    """Add earlier, summed and effective rain as new channels.

    Each is worked out inside the row's own window; before its start, rain is taken to be the
    window's mean. If the rain is known ahead, so are they.

    Parameters
    ----------
    rain : str or list of str, optional
        The rain columns. By default, the triggers that `records.role_of` calls rain.
    lags : list of int, default=(1,)
        Adds `<rain>_lag<k>`, the rain k steps earlier.
    sums : list of int, default=(2,)
        Adds `<rain>_sum<k>`, the total over the last k steps.
    decay : float or None, default=0.8
        Adds `<rain>_effective`, in which rain k steps old counts `decay ** k`.

    Attributes
    ----------
    rain_ : list of str
        The channels that were treated as rain.

    See Also
    --------
    ReservoirDrawdown : The like for a reservoir.

    References
    ----------
    "Exploring time series models for landslide prediction: a literature review" (2024),
    Geoenvironmental Disasters 11:25, doi:10.1186/s40677-024-00288-3, section "Lagged sequence".

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"x[t]": [0], "rain[t-1]": [10], "rain[t]": [4], "rain[t+1]": [1]})
    >>> row = AntecedentRainfall().fit_transform(X).iloc[0]
    >>> row[["rain_sum2[t]", "rain_sum2[t+1]"]].tolist()
    [14.0, 5.0]
    """

    rain: str | Sequence[str] | None = None
    _: KW_ONLY
    lags: Sequence[int] = (1,)
    sums: Sequence[int] = (2,)
    decay: float | None = 0.8

    _parameter_constraints = {
        "rain": [str, "array-like", None],
        "lags": ["array-like"],
        "sums": ["array-like"],
        "decay": [PROPER_SHARE, None],
    }

    def _prepare(self) -> None:
        check_steps((*self.lags, *self.sums), "lags and sums")
        self.rain_ = self._find("rain", Role.RAIN)

    def _sources(self) -> list[str]:
        return self.rain_

    def _factors(self) -> Factors:
        factors: Factors = {}
        factors |= {f"lag{k}": partial(_filter, np.r_[np.zeros(k), 1.0], 0) for k in self.lags}
        factors |= {f"sum{k}": partial(_filter, np.ones(k), 0) for k in self.sums}
        if self.decay is not None:
            factors["effective"] = partial(_filter, np.ones(1), self.decay)
        return factors
