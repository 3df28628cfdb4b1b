"""Variational mode decomposition as a Pipeline step, and the ADF rule for its number of modes."""

import warnings
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from slopecast._utils import COUNT, NON_NEGATIVE, WHOLE, Floats, Interval, StrOptions, even_sample
from slopecast.decomposition._base import (
    FLUCTUATION,
    OUTPUT,
    PERIODIC,
    TREND,
    Decomposer,
    Groups,
    one_group_each,
)
from slopecast.signal import VMDResult, vmd, vmd_by_vmdpy

FEWEST_MODES = 3
MIN_READINGS = 12
_WINDOWS_TESTED = 16
# Statistics are negative. Two modes whose statistics are within 5% are taken to share a band.
_LEAST_GROWTH = 1.05


def _statistic(mode: Floats) -> float:
    # statsmodels takes a second to import, and only this rule needs it.
    from statsmodels.tsa.stattools import adfuller

    if np.ptp(mode) == 0:
        return 0.0
    with warnings.catch_warnings():
        # Narrow modes are almost exact sinusoids, which makes the regression nearly singular.
        warnings.simplefilter("ignore")
        return float(adfuller(mode / np.ptp(mode), maxlag=1, autolag=None)[0])


def adf_table(windows: Floats, modes_of: Callable[[Floats, int], Floats], max_modes: int) -> Floats:
    """Return each mode's median statistic over evenly spread windows, a row for each K."""
    if windows.shape[1] < MIN_READINGS:
        warnings.warn(
            f"Windows of {windows.shape[1]} steps are too short for ADF tests, so K is "
            f"{FEWEST_MODES}. Raise history to {MIN_READINGS}, or give n_modes as a number.",
            stacklevel=5,
        )
        return np.full((1, FEWEST_MODES), np.nan)
    sample = windows[even_sample(len(windows), _WINDOWS_TESTED)]
    table = np.full((max_modes - FEWEST_MODES + 1, max_modes), np.nan)
    for row, n_modes in zip(table, range(FEWEST_MODES, max_modes + 1), strict=True):
        statistics = np.apply_along_axis(_statistic, -1, modes_of(sample, n_modes))
        row[:n_modes] = np.median(statistics, axis=0)
    return table


def choose_n_modes(table: Floats) -> int:
    """Return the last K before a band is split in two.

    A faster mode reverts to its mean sooner, so distinct modes have ever lower statistics.
    """
    over_split = (table[:, 1:] > _LEAST_GROWTH * table[:, :-1]).any(axis=1)
    n_sound = int(over_split.argmax()) if over_split.any() else len(table)
    return FEWEST_MODES + max(n_sound - 1, 0)


@dataclass(repr=False, eq=False)
class VMDDecomposer(Decomposer):
    """Split each channel of each row into components that add up to it.

    Every row is decomposed on its own, so no forecast sees a later reading.

    Parameters
    ----------
    n_modes : int or "adf", default=5
        Modes of the target. "adf" takes the last K, from 3 to `max_modes`, up to which each
        mode's ADF statistic on the training windows is at least 5% below its slower neighbour's.
    output : {"grouped", "modes"}, default="grouped"
        "grouped" gives the target's `trend` (the slowest two fifths of the modes), `fluctuation`
        (the fastest two fifths, and the residual) and `periodic` (the rest), and each trigger's
        `low` and `high` bands. "modes" gives `mode1`, `mode2`, ... and `residual`.
    n_trigger_modes : int, default=2
        Modes of each trigger; the slower half is the low band. With 0, triggers pass unchanged.
    alpha, tau, tol, max_iter
        As in `slopecast.signal.vmd`.
    detrend : bool, default=True
        Take a straight line out first, and give it back to the slowest mode. Without this,
        mirroring flattens a trend at the newest reading.
    max_modes : int, default=8
        The largest K that "adf" tries.
    solver : {"fast", "vmdpy"}, default="fast"
        "vmdpy" hands the work to that package. Its stopping rule depends on the unit.
    n_jobs : int, optional
        Threads for the fast solver.

    Attributes
    ----------
    n_modes_ : int
        The K that is used.
    adf_ : DataFrame
        With "adf", the median statistic of each mode (columns) for each K (rows).
    frequencies_ : ndarray of shape (n_modes,)
        The target's centre frequencies in the newest training row, in cycles a step.
    n_iter_ : int
        The iterations that they took.

    See Also
    --------
    slopecast.signal.vmd : The solver, with its equations.
    ComponentSumRegressor : Forecast each component, and add the forecasts.

    References
    ----------
    Wang, Ao, Wang, Zhang and Zhang (2024), Scientific Reports, doi:10.1038/s41598-024-59517-2,
    section "VMD decomposition and reconstruction".

    Examples
    --------
    >>> from slopecast import make_windows
    >>> from slopecast.datasets import simulate_slope
    >>> X, y = make_windows(simulate_slope(), "displacement_mm", history=12)
    >>> parts = VMDDecomposer().fit_transform(X[-1:])
    >>> [name.split("::")[1] for name in parts.filter(like="displacement").filter(like="[t]")]
    ['trend[t]', 'periodic[t]', 'fluctuation[t]']
    """

    n_modes: int | str = 5
    _: KW_ONLY
    output: str = "grouped"
    n_trigger_modes: int = 2
    alpha: float = 2000
    tau: float = 0.0
    tol: float = 1e-7
    max_iter: int = 500
    detrend: bool = True
    max_modes: int = 8
    solver: str = "fast"
    n_jobs: int | None = None

    _parameter_constraints = {
        "n_modes": [COUNT, StrOptions({"adf"})],
        "output": [OUTPUT],
        "n_trigger_modes": [WHOLE],
        "alpha": [NON_NEGATIVE],
        "tau": [NON_NEGATIVE],
        "tol": [NON_NEGATIVE],
        "max_iter": [COUNT],
        "detrend": ["boolean"],
        "max_modes": [Interval(Integral, FEWEST_MODES, None, closed="left")],
        "solver": [StrOptions({"fast", "vmdpy"})],
        "n_jobs": [Integral, None],
    }

    def _prepare(self, X: Any, windows: Floats) -> None:
        def solve(rows: Floats, n_modes: int) -> VMDResult:
            return self._solve(rows - self._line(rows), n_modes)

        if self.n_modes == "adf":
            self._adf = adf_table(windows, lambda rows, k: solve(rows, k).modes, self.max_modes)
            self.n_modes_ = choose_n_modes(self._adf)
        else:
            self._adf = np.empty((0, 0))
            self.n_modes_ = int(self.n_modes)
        newest = solve(windows[-1:], self.n_modes_)
        self.frequencies_ = newest.frequencies[0]
        self.n_iter_ = int(np.max(newest.n_iter))

    @property
    def adf_(self) -> pd.DataFrame:
        """The ADF statistic of each mode for each K."""
        if not self._adf.size:
            raise AttributeError('adf_ exists only after a fit with n_modes="adf".')
        tried = pd.Index(FEWEST_MODES + np.arange(len(self._adf)), name="K")
        return pd.DataFrame(self._adf, tried, [f"mode{k + 1}" for k in range(tried[-1])])

    def _solve(self, windows: Floats, n_modes: int) -> VMDResult:
        if self.solver == "vmdpy":
            return vmd_by_vmdpy(windows, n_modes, self.alpha, tau=self.tau, tol=self.tol)
        limits: dict[str, Any] = {"max_iter": self.max_iter, "n_jobs": self.n_jobs}
        return vmd(windows, n_modes, self.alpha, tau=self.tau, tol=self.tol, **limits)

    def _bands(self, windows: Floats, is_target: bool) -> Floats:
        return self._solve(windows, self.n_modes_ if is_target else self.n_trigger_modes).modes

    def _groups(self, is_target: bool) -> Groups:
        n = self.n_modes_ if is_target else self.n_trigger_modes
        if not n:
            return {None: range(0)}
        if self.output == "modes":
            return one_group_each(n) | {"residual": range(0)}
        if not is_target:
            n_low = max(n // 2, 1)
            return {"low": range(n_low), "high": range(n_low, n)}
        if n == 1:
            return {TREND: range(1), FLUCTUATION: range(0)}
        # The paper groups its five modes as two, one and two.
        two_fifths = 2 * n // 5
        trend_ends = max(two_fifths, 1)
        periodic_ends = n - two_fifths
        return {
            TREND: range(trend_ends),
            PERIODIC: range(trend_ends, periodic_ends),
            FLUCTUATION: range(periodic_ends, n),
        }
