"""ARIMA, fitted by statsmodels and applied to each row's own window."""

import warnings
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.linalg import solve, toeplitz

from slopecast._utils import Floats, fit_context, snap
from slopecast.windows import Origins, WindowRegressor

# Blank steps between stations, and the most that stand for a gap; a model forgets over so many.
_BREAK = 20
_MOST_STEPS = 20_000
# Differences below this share of the readings are rounding: the record is an exact polynomial.
_ROUNDING = 1e-9


def _as_one_series(newest: Floats, origins: Origins | None) -> Floats:
    """Lay the newest rows out in order of time, station after station, with NaN for gaps."""
    if origins is None:
        return newest[-_MOST_STEPS:]
    rows = np.argsort(origins.position, kind="stable")[-_MOST_STEPS:]
    rows = rows[np.argsort(origins.station[rows], kind="stable")]
    gaps = np.where(np.diff(origins.station[rows]), _BREAK, np.diff(origins.position[rows]))
    steps = np.append(0, np.cumsum(np.minimum(gaps, _BREAK)))
    series = np.full(steps[-1] + 1, np.nan)
    series[steps] = newest[rows]
    return series


def _fit_arma(series: Floats, p: int, q: int, has_mean: bool) -> Any:
    # statsmodels takes a second to import.
    from statsmodels.tsa.arima.model import ARIMA

    model = ARIMA(series, order=(p, 0, q), trend="c" if has_mean else "n")
    # It warns when it starts from zeros for want of a better guess, which does no harm.
    with warnings.catch_warnings(action="ignore"):
        start = model.start_params
    return model.fit(start, cov_type="none", method_kwargs={"maxiter": 300})


class ARIMARegressor(WindowRegressor):
    """ARIMA of the target alone, with one set of parameters for all stations.

    statsmodels estimates them from the newest reading of each of the last 20,000 training rows;
    undated rows are taken to be consecutive. A forecast is the model's exact expectation given
    its own row's window.

    Parameters
    ----------
    order : (p, d, q), default=(1, 1, 1)
        d is at least 1, since a window is measured from its origin and has no level of its own.
    drift : bool, default=True
        Give the differenced series a mean: with d = 1, a steady creep.

    Attributes
    ----------
    ar_, ma_ : ndarray
        The coefficients.
    mean_ : float
        The mean of the differenced series, in the target's units.

    See Also
    --------
    GrayModelRegressor : The other classical comparator.

    Notes
    -----
    With w the d-th difference of the readings less `mean_`, and e white noise::

        w[t] = ar[1] w[t-1] + ... + ar[p] w[t-p] + e[t] + ma[1] e[t-1] + ... + ma[q] e[t-q]

    References
    ----------
    "Exploring time series models for landslide prediction: a literature review" (2024),
    Geoenvironmental Disasters 11:25, doi:10.1186/s40677-024-00288-3, section "Model selection".

    Examples
    --------
    >>> from slopecast import make_windows
    >>> from slopecast.datasets import simulate_slope
    >>> X, y = make_windows(simulate_slope(), "displacement_mm", history=12)
    >>> bool(ARIMARegressor((1, 1, 0)).fit(X, y).ar_[0] > 0)
    True
    """

    _fits_any_table = False
    _parameter_constraints = {"order": ["array-like"], "drift": ["boolean"]}

    def __init__(self, order: tuple[int, int, int] = (1, 1, 1), *, drift: bool = True) -> None:
        self.order = order
        self.drift = drift

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: Any, y: Any) -> Self:
        """Estimate the parameters by maximum likelihood; y gives only the steps ahead.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            Windows, as from `make_windows`.
        y : Series, DataFrame or array-like of shape (n_rows,) or (n_rows, horizon)
            The movement from each origin.

        Returns
        -------
        self
            The fitted estimator.
        """
        values, _ = self._start_fit(X, y)
        whole = len(self.order) == 3 and all(isinstance(k, Integral) for k in self.order)
        if not whole or min(self.order) < 0 or self.order[1] < 1:
            raise ValueError(f"order must be whole numbers (p, d, q), with d >= 1: {self.order}.")
        p, d, q = self.order
        windows = self._layout.target_windows(values)
        if windows.shape[1] <= d or len(windows) < p + q + 2:
            raise ValueError(
                f"ARIMA{tuple(self.order)} needs {p + q + 2} rows of {d + 1} steps; got "
                f"n_samples={len(windows)} and n_features={windows.shape[1]}."
            )
        newest = np.diff(windows[:, -d - 1 :], d)[:, 0]
        self.mean_ = float(newest.mean()) if self.drift else 0.0
        self.ar_ = np.zeros(p)
        self.ma_ = np.zeros(q)
        size = np.sqrt(np.mean((newest - self.mean_) ** 2))
        if size > _ROUNDING * np.abs(windows).max():
            standardised = snap((newest - self.mean_) / size)
            fitted = _fit_arma(_as_one_series(standardised, Origins.of(X)), p, q, self.drift)
            self.ar_ = fitted.arparams
            self.ma_ = fitted.maparams
            if self.drift:
                self.mean_ += float(size * fitted.params[0])
        self._weights = self._expectation(windows.shape[1] - d, int(self.steps_ahead_.max()))
        return self

    def _expectation(self, n_past: int, horizon: int) -> Floats:
        """Return the weights (past, ahead) of the best linear forecast of the differences."""
        from statsmodels.tsa.arima_process import arma_acovf

        lagged = arma_acovf(np.r_[1, -self.ar_], np.r_[1, self.ma_], n_past + horizon)
        covariance = toeplitz(lagged)[:n_past]
        return np.asarray(solve(covariance[:, :n_past], covariance[:, n_past:]))

    def _predict(self, values: Floats) -> Floats:
        windows = self._layout.target_windows(values)
        d = self.order[1]
        path: Floats = self.mean_ + (np.diff(windows, d) - self.mean_) @ self._weights
        for order in range(d - 1, 0, -1):
            path = np.diff(windows, order)[:, -1:] + np.cumsum(path, axis=1)
        return np.cumsum(path, axis=1)[:, self.steps_ahead_ - 1]
