"""What all estimators over windows share: validation, names and the look-ahead guard."""

import re
import warnings
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, check_array, check_X_y, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from slopecast._utils import Floats, Integers, VersionedPickle
from slopecast.exceptions import LostNamesWarning
from slopecast.windows._layout import Layout, label_names, names_steps, read_layout, steps_ahead
from slopecast.windows._lookahead import TrainingPeriod
from slopecast.windows._origins import Origins, carry_origins, with_origins

# The name of a lag less its number, as in "lag_3", "x3", "t-3" and "t".
_NUMBER = re.compile(r"[\s_+-]*\d+")


def _rows_overlap(values: np.ndarray) -> bool:
    """Say whether each row is mostly the one before, moved on by a step, as lags are."""
    # Rows that are each measured from their own origin overlap only in their steps.
    for rows in (values, np.diff(values)):
        later, earlier = rows[1:], rows[:-1]
        for first, second in ((later, earlier), (earlier, later)):
            matches = np.isclose(first[:, :-1], second[:, 1:])
            if 2 * matches.sum() > matches.size:
                return True
    return False


def _are_sensors(X: Any, names: list[str]) -> bool:
    """Columns that differ only by a number are lags, unless dated rows show them to be stations."""
    if len({_NUMBER.sub("", name) for name in names}) > 1 or not any(map(_NUMBER.search, names)):
        return True
    is_dated = isinstance(getattr(X, "index", None), pd.DatetimeIndex | pd.PeriodIndex)
    return is_dated and not _rows_overlap(X.to_numpy(float))


def refuse_readings(X: Any, estimator_name: str) -> None:
    """Raise if X has a column for each sensor, which would be read as the steps of one series."""
    names = list(getattr(X, "columns", ()))
    is_named = bool(names) and all(isinstance(name, str) for name in names)
    if is_named and not names_steps(names) and not Origins.of(X) and _are_sensors(X, names):
        raise ValueError(
            f"{estimator_name} takes windows, but X looks like a table of readings, with the "
            f"columns {names[:5]}. Build X and y with make_windows(table, target, history=...). "
            "If the columns are the lags of one series, oldest first, pass X.to_numpy()."
        )


def keep_names(estimator: Any) -> Any:
    """Return a clone in which no step strips the column names."""
    estimator = clone(estimator)
    for step in (estimator, *estimator.get_params().values()):
        if isinstance(step, TransformerMixin) and hasattr(step, "set_output"):
            step.set_output(transform="pandas")
    return estimator


def innermost(model: Any, X: Any) -> tuple[Any, Any]:
    """Return the regressor inside fitted Pipelines and searches, and X as it gets there."""
    while True:
        if isinstance(model, Pipeline):
            X = model[:-1].transform(X) if len(model) > 1 else X
            model = model[-1]
        elif hasattr(model, "best_estimator_"):
            model = model.best_estimator_
        else:
            return model, X


def fit_steps(estimator: Any, X: Any, y: Any, **fit_params: Any) -> Any:
    """Fit a regressor; one that takes a single output is cloned for each step ahead."""
    if np.ndim(y) > 1 and not get_tags(estimator).target_tags.multi_output:
        estimator = MultiOutputRegressor(estimator)
    estimator.fit(X, y, **fit_params)
    return estimator


def predict_steps(estimator: Any, X: Any) -> Floats:
    """Return any regressor's forecasts as (row, step ahead)."""
    return np.reshape(estimator.predict(X), (len(X), -1))


def _unwrap(X: Any) -> Any:
    """Return a frame's numbers at once; scikit-learn would inspect it column by column."""
    if not isinstance(X, pd.DataFrame):
        return X
    values = X.to_numpy()
    if values.dtype.kind != "f":
        return X
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        origins = Origins.of(X)
        where = origins.show("origin", row) if origins else f"row {X.index[row]}"
        raise ValueError(
            f"X contains NaN or infinity in {X.columns[column]!r} at {where}. "
            "Build X with make_windows, which fills gaps from past readings."
        )
    return values


def _had_names(values: Floats, y: Any) -> bool:
    """Say whether unnamed rows look as if they came from `make_windows`."""
    if names_steps(label_names(y)):
        return True
    # The target's newest value is 0, so a zero column further left ends another channel.
    has_zero_column = not values.any(axis=0).all()
    return bool(has_zero_column and values[:, -1].any())


class WindowEstimator(VersionedPickle, BaseEstimator):
    """An estimator whose rows are history windows."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {}

    def _names_in(self, given: Any = None) -> np.ndarray:
        """Return the names seen in `fit`, or x0, x1, ...; `given` ones must agree with them."""
        if not hasattr(self, "n_features_in_"):
            # This is an AttributeError too, which `dir` and a notebook's display rely on.
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        fitted = getattr(self, "feature_names_in_", None)
        if given is None:
            numbered = (f"x{k}" for k in range(self.n_features_in_))
            return np.fromiter(numbered, dtype=object) if fitted is None else fitted
        if fitted is not None and not np.array_equal(fitted, given):
            raise ValueError("input_features is not equal to feature_names_in_")
        if len(given) != self.n_features_in_:
            raise ValueError(f"input_features should have length equal to {self.n_features_in_}.")
        return np.asarray(given, dtype=object)

    @property
    def _layout(self) -> Layout:
        return read_layout(tuple(self._names_in()))

    def _read_training_rows(self, X: Any, y: Any) -> Floats:
        X = with_origins(X)
        refuse_readings(X, type(self).__name__)
        values: Floats = check_array(_unwrap(X), dtype=np.float64, estimator=self, input_name="X")
        validate_data(self, X, y, skip_check_array=True)
        if not names_steps(getattr(self, "feature_names_in_", ())) and _had_names(values, y):
            warnings.warn(
                f"{type(self).__name__} got windows without their column names, and will read "
                "all channels as one series. If an earlier step removed the names, call "
                '.set_output(transform="pandas") on the Pipeline.',
                LostNamesWarning,
                stacklevel=3,
            )
        return values

    def _read_labels(self, X: Any, values: Floats, y: Any) -> Floats:
        of_rows = Origins.of(X)
        of_labels = Origins.of(y)
        if of_rows and of_labels:
            if not of_rows.index.equals(of_labels.index):
                raise ValueError("X and y have different origins. Select the same rows of both.")
            y = y.to_numpy()
        _, labels = check_X_y(values, y, multi_output=True, y_numeric=True, estimator=self)
        return np.asarray(labels, dtype=np.float64)

    def _named(self, values: Floats, columns: Any = slice(None), index: Any = None) -> Any:
        """Return some columns for an inner estimator, under the names seen in `fit` if any."""
        if not hasattr(self, "feature_names_in_"):
            return values[:, columns]
        return pd.DataFrame(values[:, columns], index, self.feature_names_in_[columns], copy=False)

    def _read_rows(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = with_origins(X)
        names = getattr(self, "feature_names_in_", ())
        if isinstance(X, pd.DataFrame) and len(X) and np.array_equal(X.columns, names):
            values = _unwrap(X)
            if isinstance(values, np.ndarray):
                return values.astype(np.float64, copy=False)
        return np.asarray(validate_data(self, X, reset=False, dtype=np.float64))


class _RowTransformer(TransformerMixin, WindowEstimator):
    """The part of a transformer whose output scikit-learn converts, as `set_output` asks."""

    def _transform(self, values: Floats) -> Floats:
        raise NotImplementedError

    def transform(self, X: Any) -> Any:
        values = self._transform(self._read_rows(X))
        if isinstance(X, pd.DataFrame):
            return pd.DataFrame(values, X.index, self.get_feature_names_out(), copy=False)
        return values


class WindowTransformer(_RowTransformer, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """A row-by-row transformer that keeps its rows' names and origins."""

    def _names_out(self, names_in: np.ndarray) -> Any:
        raise NotImplementedError

    def transform(self, X: Any) -> Any:
        """Transform each row on its own.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            Windows, as from `make_windows`.

        Returns
        -------
        DataFrame or ndarray
            A DataFrame with the index of X, if X is one. With `set_output(transform="polars")`
            the frame still carries its origins to the next slopecast step.
        """
        return carry_origins(super().transform(with_origins(X)), X)

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit on X, and transform it.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            Windows, as from `make_windows`.
        y : array-like, optional
            As in `fit`.

        Returns
        -------
        DataFrame or ndarray
            As from `transform`.
        """
        return self.fit(X, y).transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the output's column names.

        Parameters
        ----------
        input_features : array-like of str, optional
            The input's column names; by default those seen in `fit`.

        Returns
        -------
        ndarray of str
            Names such as `rain_mm::low[t-1]`: a channel, any component, and a step.
        """
        check_is_fitted(self)
        return np.asarray(self._names_out(self._names_in(input_features)), dtype=object)


class ColumnSubset(WindowTransformer):
    """A transformer that keeps the columns in `kept_columns_`."""

    kept_columns_: Integers

    def _transform(self, values: Floats) -> Floats:
        return values[:, self.kept_columns_]

    def _names_out(self, names_in: np.ndarray) -> Any:
        return names_in[self.kept_columns_]

    def get_support(self, indices: bool = False) -> np.ndarray:
        """Say which columns are kept.

        Parameters
        ----------
        indices : bool, default=False
            Return positions in place of a mask.

        Returns
        -------
        ndarray
            A flag for each column of X, or the positions of the kept ones.
        """
        check_is_fitted(self)
        mask = np.isin(np.arange(self.n_features_in_), self.kept_columns_)
        return np.flatnonzero(mask) if indices else mask


class WindowRegressor(RegressorMixin, WindowEstimator):
    """A regressor of the movement still to come, whose output takes the shape of y."""

    # False for a model of slopes alone, which scikit-learn's checks must not ask for a good score.
    _fits_any_table = True

    def _predict(self, values: Floats) -> Floats:
        """Return forecasts as (row, output)."""
        raise NotImplementedError

    def _start_fit(self, X: Any, y: Any) -> tuple[Floats, Floats]:
        """Validate, remember the training period, and return X and a two-dimensional y."""
        values = self._read_training_rows(X, y)
        labels = self._read_labels(X, values, y)
        self._flat_output = labels.ndim == 1
        labels = labels.reshape(len(labels), -1)
        self.steps_ahead_ = steps_ahead(y, labels.shape[1])
        origins = Origins.of(X)
        self._training_period = TrainingPeriod(origins, values) if origins else None
        if not origins and Origins.of(y) and hasattr(X, "columns"):
            warnings.warn(
                f"{type(self).__name__} got windows without their index, so it cannot warn of "
                "look-ahead. If an earlier step removed the index, call "
                '.set_output(transform="pandas") on the Pipeline.',
                LostNamesWarning,
                stacklevel=3,
            )
        return values, labels

    def _for_inner_fits(self, X: Any, y: Any, values: Floats, labels: Floats) -> tuple[Any, Any]:
        """Return X and y in a form that can be split, with whatever names and dates they had."""
        rows = with_origins(X) if hasattr(self, "feature_names_in_") else values
        if Origins.of(X) and Origins.of(y):
            return rows, y
        return rows, labels[:, 0] if labels.shape[1] == 1 else labels

    def _start_predict(self, X: Any) -> Floats:
        values = self._read_rows(X)
        if self._training_period and (origins := Origins.of(X)):
            self._training_period.check(origins, values)
        return values

    def predict(self, X: Any) -> Floats:
        """Forecast the movement from each row's origin.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            Windows, as from `make_windows`.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, horizon)
            The movement, shaped like the y of `fit`.

        Warns
        -----
        LookAheadWarning
            For a dated row from before the last training label, unless it is a training row.
        """
        forecast = self._predict(self._start_predict(X))
        return forecast[:, 0] if self._flat_output else forecast

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.regressor_tags.poor_score = not self._fits_any_table
        return tags
