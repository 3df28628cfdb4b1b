"""Stacking that keeps to the order of time."""

from dataclasses import KW_ONLY, dataclass
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import ElasticNet

from slopecast._utils import COUNT, REGRESSOR, Floats, fit_context, run_all, take_rows
from slopecast.model_selection import resolve_cv
from slopecast.windows import Origins, WindowRegressor, fit_steps, keep_names, predict_steps

_DEFAULT_SPLITS = 4
# On forecasts scaled to unit size, this drops useless members and barely shrinks the others.
_PENALTY = 0.01


def _forecasts(members: list[Any], X: Any) -> Floats:
    """Return (row, step, member)."""
    return np.stack([predict_steps(member, X) for member in members], axis=-1)


@dataclass(repr=False, eq=False)
class ForecastStackingRegressor(WindowRegressor):
    """Combine regressors by an elastic net that learns from their out-of-sample forecasts.

    scikit-learn's `StackingRegressor` needs a forecast for every training row, so its members
    are tested on dates before those that they trained on. Here they only ever forecast onward.

    Parameters
    ----------
    estimators : list of (str, regressor)
        The members, each under a name of its own.
    final_estimator : regressor, optional
        Maps the members' forecasts to y, both divided by the size of y. By default an elastic net
        with no intercept, whose weights are at least 0 and add up to at most 1. One clone is
        fitted for each step ahead.
    cv : int, splitter or iterable, optional
        A number means `ForecastSplit`; the default is 4.
    n_jobs : int, optional
        Members to fit at once.

    Attributes
    ----------
    estimators_ : dict of str to regressor
        The members, fitted on all rows.
    final_estimators_ : list of regressor
        The combination for each step ahead.

    See Also
    --------
    SlopeForecaster : A blend whose weights follow the record as it grows.

    Examples
    --------
    >>> from slopecast import make_windows
    >>> from slopecast.datasets import simulate_slope
    >>> X, y = make_windows(simulate_slope(), "displacement_mm", history=12)
    >>> from slopecast import DriftRegressor, NoChangeRegressor
    >>> members = [("drift", DriftRegressor()), ("still", NoChangeRegressor())]
    >>> stack = ForecastStackingRegressor(members, cv=2).fit(X, y)
    >>> (stack.final_estimators_[0].coef_ > 0).tolist()
    [True, False]
    """

    estimators: list[tuple[str, Any]]
    final_estimator: Any = None
    _: KW_ONLY
    cv: Any = None
    n_jobs: int | None = None

    _parameter_constraints = {
        "estimators": [list],
        "final_estimator": [REGRESSOR, None],
        "cv": ["cv_object", COUNT],
        "n_jobs": [Integral, None],
    }

    def _members(self) -> dict[str, Any]:
        """Return the members by name; parameters are not validated before `fit`."""
        try:
            return dict(self.estimators)
        except (TypeError, ValueError):
            return {}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters.

        Parameters
        ----------
        deep : bool, default=True
            Add each member under its name, and its parameters as `<name>__<parameter>`.

        Returns
        -------
        dict
            The values by name.
        """
        params = dict(super().get_params(deep))
        for name, member in self._members().items() if deep else ():
            params[name] = member
            params |= {f"{name}__{key}": value for key, value in member.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set the parameters.

        Parameters
        ----------
        **params : dict
            A member's name replaces it, and `<name>__<parameter>` changes it.

        Returns
        -------
        self
            This estimator.
        """
        self.estimators = params.pop("estimators", self.estimators)
        if params.keys() & self._members().keys():
            self.estimators = [(name, params.pop(name, old)) for name, old in self.estimators]
        super().set_params(**params)
        return self

    def _check_members(self) -> None:
        names = [name for name, _ in self.estimators]
        if not names:
            raise ValueError("estimators must list at least one (name, regressor) pair.")
        taken = self.get_params(deep=False)
        if len(set(names)) < len(names) or any("__" in name or name in taken for name in names):
            raise ValueError(
                f"The members' names must be distinct, without '__', and none of {list(taken)}; "
                f"got {names}."
            )

    @fit_context(prefer_skip_nested_validation=False)
    def fit(self, X: Any, y: Any) -> Self:
        """Test the members on each split, weigh them, and refit them on all rows.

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
        values, labels = self._start_fit(X, y)
        self._check_members()
        members = self._members()
        rows, y = self._for_inner_fits(X, y, values, labels)
        copy = keep_names if Origins.of(X) else clone
        splits = list(resolve_cv(self.cv, _DEFAULT_SPLITS).split(rows, y))
        training_sets = [train for train, _ in splits] + [np.arange(len(values))]
        fits = (
            partial(fit_steps, copy(member), take_rows(rows, train), take_rows(y, train))
            for train in training_sets
            for member in members.values()
        )
        fitted = iter(run_all(fits, self.n_jobs))
        forecasts = []
        for _, test in splits:
            forecasts.append(_forecasts([next(fitted) for _ in members], take_rows(rows, test)))
        self.estimators_ = dict(zip(members, fitted, strict=True))

        actual = labels[np.concatenate([test for _, test in splits])]
        self._size = np.sqrt(np.mean(actual**2, axis=0))
        self._size[self._size == 0] = 1
        inputs = np.concatenate(forecasts) / self._size[:, None]
        self.final_estimators_ = [
            self._fit_final(inputs[:, step], actual[:, step] / size)
            for step, size in enumerate(self._size)
        ]
        return self

    def _fit_final(self, forecasts: Floats, actual: Floats) -> Any:
        if self.final_estimator is not None:
            return clone(self.final_estimator).fit(forecasts, actual)
        net = ElasticNet(_PENALTY, fit_intercept=False, positive=True, max_iter=10_000)
        net.fit(forecasts, actual)
        # Members that were tested after little training fall short; the refitted ones do not.
        net.coef_ /= max(net.coef_.sum(), 1)
        return net

    def _predict(self, values: Floats) -> Floats:
        inputs = _forecasts(list(self.estimators_.values()), self._named(values))
        inputs = inputs / self._size[:, None]
        steps = [final.predict(inputs[:, k]) for k, final in enumerate(self.final_estimators_)]
        return np.column_stack(steps) * self._size
