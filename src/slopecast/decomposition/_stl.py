"""Seasonal-trend decomposition by LOESS, through statsmodels."""

import warnings
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache
from numbers import Integral
from typing import Any

import numpy as np

from slopecast._utils import Floats, Interval
from slopecast.decomposition._base import Decomposer
from slopecast.windows import Origins

# The impulse responses take memory in the square of the window.
_LONGEST_RESPONSE = 1500


def _stl(windows: Floats, period: int, seasonal: int, robust: bool) -> Floats:
    # statsmodels takes a second to import.
    from statsmodels.tsa.seasonal import STL

    fits = (
        STL(window, period, seasonal, seasonal_deg=0, robust=robust).fit() for window in windows
    )
    return np.array([[fit.trend, fit.seasonal] for fit in fits])


@lru_cache(maxsize=4)
def _impulse_responses(n_steps: int, period: int, seasonal: int) -> Floats:
    return _stl(np.eye(n_steps), period, seasonal, robust=False)


@dataclass(repr=False, eq=False)
class STLDecomposer(Decomposer):
    """Split each window by STL into `trend`, `periodic` (seasonal) and `fluctuation`.

    Parameters
    ----------
    period : int, optional
        Steps in a season's cycle; the window must hold two. By default a year, if the rows are
        dated and two years fit, or else half the window.
    seasonal : int, default=7
        The cycles that the seasonal smoother spans; odd. It fits a constant, since a line
        through the two or three cycles of a window would leave no fluctuation.
    robust : bool, default=False
        Give outliers less weight. This is far slower, since each row then needs its own fit.
    split_triggers : bool, default=True
        Split each trigger into its trend, `low`, and the rest, `high`.

    Attributes
    ----------
    period_ : int
        The period that is used.

    See Also
    --------
    statsmodels.tsa.seasonal.STL : The algorithm.

    Examples
    --------
    >>> from slopecast import make_windows
    >>> from slopecast.datasets import simulate_slope
    >>> X, y = make_windows(simulate_slope(), "displacement_mm", history=12)
    >>> parts = STLDecomposer(4).fit_transform(X[-1:])
    >>> [name.split("::")[1] for name in parts.filter(like="displacement").filter(like="[t]")]
    ['trend[t]', 'periodic[t]', 'fluctuation[t]']
    """

    period: int | None = None
    _: KW_ONLY
    seasonal: int = 7
    robust: bool = False
    split_triggers: bool = True

    _n_bands = 3
    _parameter_constraints = {
        "period": [Interval(Integral, 2, None, closed="left"), None],
        "seasonal": [Interval(Integral, 3, None, closed="left")],
        "robust": ["boolean"],
        "split_triggers": ["boolean"],
    }

    def _prepare(self, X: Any, windows: Floats) -> None:
        longest = windows.shape[1] // 2
        if self.seasonal % 2 == 0:
            raise ValueError(f"seasonal must be odd, not {self.seasonal}.")
        if self.period and self.period > longest:
            raise ValueError(
                f"STL needs two periods of {self.period} steps, and the window has "
                f"n_features={windows.shape[1]}. Raise history to {2 * self.period}."
            )
        origins = Origins.of(X)
        year = round(origins.steps_per_year or 0) if origins else 0
        if not self.period and year > longest:
            warnings.warn(
                f"The window holds under two years, so STL's period is {longest} steps. Raise "
                f"history to {2 * year}, or give period.",
                stacklevel=4,
            )
        default = year if 2 <= year <= longest else longest
        self.period_ = max(self.period or default, 2)

    def _bands(self, windows: Floats, is_target: bool) -> Floats:
        n_steps = windows.shape[1]
        settings = int(self.period_), int(self.seasonal)
        if n_steps < 2 * self.period_:
            return np.stack([windows, np.zeros_like(windows)], axis=1)
        if self.robust or n_steps > _LONGEST_RESPONSE:
            return _stl(windows, *settings, self.robust)
        # Plain STL is linear. einsum, unlike BLAS, rounds a row alike whatever rows are beside it.
        return np.einsum("rn,nbm->rbm", windows, _impulse_responses(n_steps, *settings))
