"""Variational mode decomposition as a Pipeline step."""

from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd

from slopecast._base import WindowTransformer
from slopecast._compat import Interval, StrOptions, fit_context
from slopecast._constraints import COUNT, NON_NEGATIVE
from slopecast._layout import channel_name, column_names, read_layout
from slopecast._typing import Floats
from slopecast.decomposition._adf import FEWEST_MODES, adf_table, choose_n_modes
from slopecast.signal import VMDResult, vmd
from slopecast.signal._vmdpy import vmd_by_vmdpy


def _straight_line(windows: Floats) -> Floats:
    """Fit each window by least squares; a window that is a line but for rounding is its own."""
    time = np.linspace(-1, 1, windows.shape[1]) if windows.shape[1] > 1 else np.zeros(1)
    slope = (windows * time).sum(axis=1, keepdims=True) / (time @ time or 1.0)
    line = windows.mean(axis=1, keepdims=True) + slope * time
    straight = np.abs(windows - line).max(axis=1) <= 1e-10 * np.abs(windows).max(axis=1)
    return np.where(straight[:, None], windows, line)


class VMDDecomposer(WindowTransformer):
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
    adf_ : DataFrame
        With "adf", the median statistic of each mode (columns) for each K (rows).
    frequencies_ : ndarray of shape (n_modes_,)
        The target's centre frequencies in the newest training row, in cycles a step.
    n_iter_ : int
        The iterations that they took.
    """

    _parameter_constraints = {
        "n_modes": [COUNT, StrOptions({"adf"})],
        "output": [StrOptions({"grouped", "modes"})],
        "n_trigger_modes": [Interval(Integral, 0, None, closed="left")],
        "alpha": [NON_NEGATIVE],
        "tau": [NON_NEGATIVE],
        "tol": [NON_NEGATIVE],
        "max_iter": [COUNT],
        "detrend": ["boolean"],
        "max_modes": [Interval(Integral, FEWEST_MODES, None, closed="left")],
        "solver": [StrOptions({"fast", "vmdpy"})],
        "n_jobs": [Integral, None],
    }

    def __init__(
        self,
        n_modes: int | str = 5,
        *,
        output: str = "grouped",
        n_trigger_modes: int = 2,
        alpha: float = 2000,
        tau: float = 0.0,
        tol: float = 1e-7,
        max_iter: int = 500,
        detrend: bool = True,
        max_modes: int = 8,
        solver: str = "fast",
        n_jobs: int | None = None,
    ) -> None:
        self.n_modes = n_modes
        self.output = output
        self.n_trigger_modes = n_trigger_modes
        self.alpha = alpha
        self.tau = tau
        self.tol = tol
        self.max_iter = max_iter
        self.detrend = detrend
        self.max_modes = max_modes
        self.solver = solver
        self.n_jobs = n_jobs

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: Any, y: Any = None) -> Self:
        """Settle the number of modes."""
        values = self._read_training_rows(X, y)
        if split := [c.name for c in self._layout.channels if c.component]:
            raise ValueError(f"X is already decomposed: it has {split[0]!r}. Use one decomposer.")
        windows = values[:, self._layout.channels[0].columns]
        if self.n_modes == "adf":
            self._adf = adf_table(windows, lambda w, k: self._solve(w, k)[1].modes, self.max_modes)
            self.n_modes_ = choose_n_modes(self._adf)
        else:
            self._adf, self.n_modes_ = np.empty((0, 0)), int(self.n_modes)
        newest = self._solve(windows[-1:], self.n_modes_)[1]
        self.frequencies_, self.n_iter_ = newest.frequencies[0], int(np.max(newest.n_iter))
        return self

    @property
    def adf_(self) -> pd.DataFrame:
        """The ADF statistic of each mode for each K."""
        if not self._adf.size:
            raise AttributeError('adf_ exists only after a fit with n_modes="adf".')
        tried = pd.Index(FEWEST_MODES + np.arange(len(self._adf)), name="K")
        return pd.DataFrame(self._adf, tried, [f"mode{k + 1}" for k in range(tried[-1])])

    def _solve(self, windows: Floats, n_modes: int) -> tuple[Floats, VMDResult]:
        windows = np.ascontiguousarray(windows)
        line = _straight_line(windows) if self.detrend else np.zeros_like(windows)
        problem = windows - line, n_modes, self.alpha
        if self.solver == "vmdpy":
            return line, vmd_by_vmdpy(*problem, tau=self.tau, tol=self.tol)
        limits: dict[str, Any] = {"max_iter": self.max_iter, "n_jobs": self.n_jobs}
        return line, vmd(*problem, tau=self.tau, tol=self.tol, **limits)

    def _groups(self, is_target: bool) -> dict[str | None, range]:
        """Map each component to its modes; the last also takes the residual."""
        n = self.n_modes_ if is_target else self.n_trigger_modes
        if not n:
            return {None: range(0)}
        if self.output == "modes":
            modes: dict[str | None, range] = {f"mode{k + 1}": range(k, k + 1) for k in range(n)}
            return modes | {"residual": range(0)}
        if not is_target:
            return {"low": range(max(n // 2, 1)), "high": range(max(n // 2, 1), n)}
        outer = 2 * n // 5
        if n == 1:
            return {"trend": range(1), "fluctuation": range(0)}
        slow, fast = max(outer, 1), n - outer
        return {"trend": range(slow), "periodic": range(slow, fast), "fluctuation": range(fast, n)}

    def _transform(self, values: Floats) -> Floats:
        layout, blocks = self._layout, []
        for number, channel in enumerate(layout.channels):
            windows = values[:, channel.columns]
            if n_modes := self.n_trigger_modes if number else self.n_modes_:
                line, result = self._solve(windows, n_modes)
                result.modes[:, 0] += line
                for modes in list(self._groups(number == 0).values())[:-1]:
                    blocks.append(result.modes[:, modes.start : modes.stop].sum(axis=1))
                    windows = windows - blocks[-1]
            blocks.append(windows)
        return np.hstack([*blocks, values[:, layout.extras]])

    def _names_out(self, names_in: np.ndarray) -> Any:
        layout, names = read_layout(tuple(names_in)), []
        for number, channel in enumerate(layout.channels):
            for component in self._groups(number == 0):
                names += column_names(channel_name(channel.variable, component), channel.offsets)
        return [*names, *names_in[layout.extras]]
