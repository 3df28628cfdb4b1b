"""Intervals for any regressor over windows."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.utils import Tags, get_tags

from slopecast._utils import (
    COUNT,
    PROPER_SHARE,
    REGRESSOR,
    Floats,
    Integers,
    StrOptions,
    fit_context,
    resolve_coverage,
    take_rows,
)
from slopecast.intervals._calibration import METHODS, Asked, Calibration
from slopecast.intervals._errors import Forecast, PastErrors, activity_spread
from slopecast.model_selection import resolve_cv
from slopecast.windows import (
    Origins,
    WindowRegressor,
    fit_steps,
    keep_names,
    predict_steps,
    with_origins,
)

# The newest errors that an interval weighs, which bounds its cost at a site of many stations.
_WEIGHED_ROWS = 2000
_DEFAULT_SPLITS = 4


@dataclass(repr=False, eq=False)
class ConformalRegressor(MetaEstimatorMixin, WindowRegressor):
    """Give a regressor intervals from its own errors on later dates than it was trained on.

    Each error is divided by a spread, which follows the recent size of its window's steps. The
    interval is the forecast plus and minus the window's spread times the weighted conformal
    quantile of those errors. Slopes change, so its coverage is likely, not guaranteed.

    Parameters
    ----------
    estimator : regressor
        One that takes a single output is cloned for each step ahead.
    coverage : float, default=0.9
        The share of readings that the intervals should hold.
    interval : {"conformal", "laplace"}, default="conformal"
        "conformal" scales errors to each window's present activity and favours recent ones.
        "laplace" has a fixed half-width of -b ln(1 - coverage), b being the mean absolute error.
    cv : int, splitter or iterable, optional
        A number means `ForecastSplit`; the default is 4. A split that trains on rows from after
        those that it tests is refused, since its errors would be too small.
    method : {"conformal", "laplace"}, optional
        Another name for `interval`, which it overrides.
    level : float, optional
        Another name for `coverage`, which it overrides.

    Attributes
    ----------
    estimator_ : regressor
        Refitted on all rows.

    See Also
    --------
    slopecast.SlopeForecaster : The same intervals, from a table and for each station.

    Examples
    --------
    >>> from sklearn.svm import SVR
    >>> from slopecast import make_windows
    >>> from slopecast.datasets import simulate_slope
    >>> X, y = make_windows(simulate_slope(), "displacement_mm", history=12, horizon=3)
    >>> ConformalRegressor(SVR()).fit(X[:100], y[:100]).predict_interval(X[-5:]).shape
    (5, 3, 2)
    """

    estimator: Any
    _: KW_ONLY
    coverage: float = 0.9
    interval: str = "conformal"
    cv: Any = None
    method: str | None = None
    level: float | None = None

    _parameter_constraints = {
        "estimator": [REGRESSOR],
        "coverage": [PROPER_SHARE],
        "interval": [StrOptions(set(METHODS))],
        "method": [StrOptions(set(METHODS)), None],
        "cv": ["cv_object", COUNT],
        "level": [PROPER_SHARE, None],
    }

    @property
    def stated_coverage(self) -> float:
        """The share that the intervals should hold, under whichever name it was given."""
        return resolve_coverage(self.coverage, self.level)

    @fit_context(prefer_skip_nested_validation=False)
    def fit(self, X: Any, y: Any) -> Self:
        """Collect out-of-sample errors, then fit on all rows.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_columns)
            Windows from `make_windows`. Rows without dates must be in order of time.
        y : array of shape (n_rows,) or (n_rows, n_outputs)
            The movement from each origin.

        Returns
        -------
        self
            The fitted regressor.
        """
        X = with_origins(X)
        values, labels = self._start_fit(X, y)
        origins = Origins.of(X)
        position = origins.position if origins else np.arange(len(values))
        rows, y = self._for_inner_fits(X, y, values, labels)
        copy = keep_names if origins else clone

        nothing = np.empty((0, labels.shape[1]))
        self._tested = Forecast(nothing, nothing, nothing)
        self._actual = nothing
        self._position = np.empty(0, dtype=int)
        for train, test in resolve_cv(self.cv, _DEFAULT_SPLITS).split(rows, y):
            if position[train].max() >= position[test].min():
                raise ValueError(
                    f"cv={self.cv!r} trains on rows that are no earlier than those it tests, so "
                    "the intervals would be too narrow. Use ForecastSplit, or a number."
                )
            earlier = take_rows(rows, train), take_rows(y, train)
            self.estimator_ = fit_steps(copy(self.estimator), *earlier)
            self._learn(values[test], labels[test], position[test])
        self.estimator_ = fit_steps(copy(self.estimator), rows, y)
        return self

    def _learn(self, values: Floats, labels: Floats, position: Integers) -> None:
        self._tested += self._forecast(values)
        self._actual = np.concatenate([self._actual, labels])
        self._position = np.concatenate([self._position, position])
        self._calibration = Calibration.of(
            self._tested, self._actual, self._position, self.steps_ahead_
        )

    def update(self, X: Any, y: Any) -> Self:
        """Learn from the errors on newer rows, without refitting the estimator.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_columns)
            Windows from after those seen so far.
        y : array of shape (n_rows,) or (n_rows, n_outputs)
            The movement that followed them.

        Returns
        -------
        self
            The fitted regressor.
        """
        X = with_origins(X)
        values = self._start_predict(X)
        origins = Origins.of(X)
        labels = self._read_labels(X, values, y).reshape(len(values), -1)
        following = self._position.max() + 1 + np.arange(len(values))
        self._learn(values, labels, origins.position if origins else following)
        if origins and self._training_period:
            self._training_period.extend(origins, values)
        return self

    def _predict(self, values: Floats) -> Floats:
        return predict_steps(self.estimator_, self._named(values))

    def _forecast(self, values: Floats) -> Forecast:
        spread = activity_spread(self._layout.target_windows(values), self.steps_ahead_)
        return Forecast(self._predict(values), spread, spread)

    def _ask(self, X: Any) -> Asked:
        """Treat all rows as one station's, at the moment when the last error was read."""
        forecast = self._forecast(self._start_predict(X))
        newest = np.argsort(self._position, kind="stable")[-_WEIGHED_ROWS:]
        errors = PastErrors.of(self._tested, self._actual, self._position)[newest]
        station = np.zeros(len(forecast.point), dtype=int)
        now = np.full_like(station, self._position.max() + self.steps_ahead_.max())
        return Asked(forecast, station, now, errors, np.zeros_like(newest))

    def predict_interval(self, X: Any) -> Floats:
        """Return the bounds of each row's movement.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_columns)
            Windows like those in `fit`.

        Returns
        -------
        ndarray
            In the shape of y, with one more axis at the end for the lower and the upper bound.
        """
        asked = self._ask(X)
        kind = self.method or self.interval
        bounds = self._calibration.bounds(asked, self.stated_coverage, kind)[:, 1:].swapaxes(1, 2)
        return bounds[:, 0] if self._flat_output else bounds

    def predict_exceedance(self, X: Any, limit: float, direction: str = "either") -> Floats:
        """Return each row's chance of moving more than `limit` at some step of the horizon.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_columns)
            Windows like those in `fit`.
        limit : float
            A movement from the origin, in the target's unit.
        direction : {"either", "up", "down"}, default="either"
            The way that the target has to move.

        Returns
        -------
        ndarray of shape (n_rows,)
            The probabilities.
        """
        asked = self._ask(X)
        limits = np.full((len(asked.position), 1), limit, dtype=float)
        n_steps = np.full(limits.shape, len(self.steps_ahead_))
        return self._calibration.exceedance(asked, limits, n_steps, direction)[:, 0]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags = get_tags(self.estimator).regressor_tags
        return tags
