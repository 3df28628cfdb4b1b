"""Features that are derived from a window's triggers."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.signal import lfilter

from slopecast._base import WindowTransformer
from slopecast._compat import fit_context
from slopecast._constraints import PROPER_SHARE
from slopecast._layout import RAIN_NAME, Channel, channel_name, column_names, read_layout
from slopecast._typing import Floats


class AntecedentRainfall(WindowTransformer):
    """Add earlier, summed and effective rain as new channels.

    Each is worked out inside the row's own window; before its start, rain is taken to be the
    window's mean.

    Parameters
    ----------
    rain : str or list of str, optional
        The rain columns. By default, the triggers with "rain" or "precip" in their names.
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
    """

    _parameter_constraints = {
        "rain": [str, "array-like", None],
        "lags": ["array-like"],
        "sums": ["array-like"],
        "decay": [PROPER_SHARE, None],
    }

    def __init__(
        self,
        rain: str | Sequence[str] | None = None,
        *,
        lags: Sequence[int] = (1,),
        sums: Sequence[int] = (2,),
        decay: float | None = 0.8,
    ) -> None:
        self.rain = rain
        self.lags = lags
        self.sums = sums
        self.decay = decay

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the rain channels."""
        self._read_training_rows(X, y)
        if any(steps < 1 or steps % 1 for steps in (*self.lags, *self.sums)):
            raise ValueError("lags and sums must be whole numbers of steps, at least 1.")
        triggers = list(dict.fromkeys(c.variable for c in self._layout.triggers))
        if self.rain is None:
            wanted = list(filter(RAIN_NAME.search, triggers))
            if triggers and not wanted:
                message = f"None of {triggers} is named like rain. Pass rain=, or rain=[] for none."
                warnings.warn(message, stacklevel=3)
        else:
            wanted = [self.rain] if isinstance(self.rain, str) else list(self.rain)
        if missing := set(wanted) - {c.variable for c in self._layout.channels}:
            raise ValueError(f"X has no channel {sorted(missing)}. Its triggers are {triggers}.")
        self.rain_ = [c.name for c in self._layout.channels if c.variable in wanted]
        return self

    def _rain_channels(self) -> list[tuple[int, Channel]]:
        return [(i, c) for i, c in enumerate(self._layout.channels) if c.name in self.rain_]

    def _filters(self) -> dict[str, tuple[Floats, list[float]]]:
        """Return each factor as the numerator and denominator of a linear filter."""
        filters = {f"lag{k}": (np.r_[np.zeros(k), 1.0], [1.0]) for k in self.lags}
        filters |= {f"sum{k}": (np.ones(k), [1.0]) for k in self.sums}
        if self.decay is not None:
            filters["effective"] = (np.ones(1), [1.0, -self.decay])
        return filters

    def _transform(self, values: Floats) -> Floats:
        blocks = [values]
        for _, channel in self._rain_channels():
            rain = np.ascontiguousarray(values[:, channel.columns])
            mean = rain.mean(axis=1, keepdims=True)
            for top, bottom in self._filters().values():
                blocks.append(lfilter(top, bottom, rain - mean) + mean * top.sum() / sum(bottom))
        return np.hstack(blocks)

    def _names_out(self, names_in: np.ndarray) -> Any:
        names, channels = list(names_in), read_layout(tuple(names_in)).channels
        for number, _ in self._rain_channels():
            rain = channels[number]
            for factor in self._filters():
                name = channel_name(f"{rain.variable}_{factor}", rain.component)
                names += column_names(name, rain.offsets)
        return names
