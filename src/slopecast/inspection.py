"""Attribute forecasts to triggers, lags and components.

A window's neighbouring columns stand in for one another, so one column at a time shows little.
So inputs are attributed in groups: a whole variable with its components, or one lag of it.
"""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state, check_scalar

from slopecast._utils import Flags, Floats, Seed, even_sample, require
from slopecast.windows import column_names, innermost, predict_steps, read_layout

__all__ = ["component_forecasts", "permutation_attribution", "shap_attribution"]

_MOST_EXACT = 8
_PERMUTATIONS = 5


def _group_name(variable: str, offset: int, n_lags: int) -> str:
    if not n_lags:
        return variable
    return column_names(variable, [offset])[0] if -offset < n_lags else f"{variable}[older]"


def _groups(X: pd.DataFrame, n_lags: int) -> tuple[pd.Index, Flags]:
    """Return the groups' names, and which columns each holds, as (group, column)."""
    if not isinstance(X, pd.DataFrame):
        raise TypeError("X must be the DataFrame from make_windows, whose names give the groups.")
    check_scalar(n_lags, "n_lags", int, min_val=0)
    layout = read_layout(tuple(X.columns))
    members: dict[str, list[int]] = defaultdict(list)
    for channel in layout.channels:
        for column, offset in zip(channel.columns[::-1], channel.offsets[::-1], strict=True):
            members[_group_name(channel.variable, offset, n_lags)].append(column)
    ahead = {column: f"{c.variable}[ahead]" for c in layout.ahead for column in c.columns}
    for column in layout.extras:
        members[ahead.get(column, X.columns[column])].append(column)
    holds = np.array([np.isin(np.arange(X.shape[1]), columns) for columns in members.values()])
    return pd.Index(members, name="input"), holds


def _forecast(estimator: Any, values: Floats, like: pd.DataFrame) -> Floats:
    # Undated: these rows are mixtures, which belong to no origin.
    rows = pd.DataFrame(values, columns=like.columns, copy=False)
    return predict_steps(estimator, rows)


def permutation_attribution(
    estimator: Any,
    X: pd.DataFrame,
    y: Any,
    *,
    n_lags: int = 0,
    n_repeats: int = 10,
    random_state: Seed = None,
) -> pd.DataFrame:
    """Measure how much the RMSE grows when an input is taken from other rows.

    Parameters
    ----------
    estimator : fitted regressor or Pipeline
        The model to explain.
    X : DataFrame
        Windows from after the training period.
    y : Series or DataFrame
        Their labels.
    n_lags : int, default=0
        With 0, each variable is one input. Otherwise so many of its newest lags are inputs of
        their own, and the rest is `<variable>[older]`.
    n_repeats : int, default=10
        Shuffles to average over.
    random_state : int or RandomState, optional
        Seeds the shuffles.

    Returns
    -------
    DataFrame
        For each input, the `increase` of the RMSE in the target's units, and its `std` over
        the repeats.

    See Also
    --------
    shap_attribution : Explain single forecasts.

    Examples
    --------
    >>> from slopecast import make_windows
    >>> from slopecast.datasets import simulate_slope
    >>> X, y = make_windows(simulate_slope(), "displacement_mm", history=12)
    >>> from slopecast import DriftRegressor
    >>> model = DriftRegressor().fit(X[:100], y[:100])
    >>> (permutation_attribution(model, X[100:], y[100:])["increase"] > 1e-9).to_dict()
    {'displacement_mm': True, 'rain_mm': False}
    """
    names, holds = _groups(X, n_lags)
    check_scalar(n_repeats, "n_repeats", int, min_val=1)
    values = X.to_numpy(float)
    actual = np.reshape(np.asarray(y, float), (len(X), -1))

    def error(forecast: Floats) -> float:
        return float(np.sqrt(np.mean((np.reshape(forecast, actual.shape) - actual) ** 2)))

    intact = error(estimator.predict(X))
    rng = check_random_state(random_state)
    errors = []
    for _ in range(n_repeats):
        others = values[rng.permutation(len(values))]
        errors.append([error(_forecast(estimator, np.where(h, others, values), X)) for h in holds])
    summary = {"increase": np.mean(errors, axis=0) - intact, "std": np.std(errors, axis=0)}
    return pd.DataFrame(summary, names)


def shap_attribution(
    estimator: Any,
    X: pd.DataFrame,
    background: pd.DataFrame,
    *,
    n_lags: int = 0,
    max_background: int = 30,
    random_state: Seed = None,
) -> pd.DataFrame:
    """Split each forecast, at its last step ahead, into its inputs' SHAP values. Needs shap.

    The values are exact for up to 8 inputs, and come from random orderings for more.

    Parameters
    ----------
    estimator : fitted regressor or Pipeline
        The model to explain.
    X : DataFrame
        The rows to explain.
    background : DataFrame
        Rows that stand for an unknown input, such as the training rows.
    n_lags : int, default=0
        As in `permutation_attribution`.
    max_background : int, default=30
        An even sample of this many background rows is used.
    random_state : int or RandomState, optional
        Seeds the orderings.

    Returns
    -------
    DataFrame
        A row for each row of X and a column for each input, in the target's units. With `base`,
        the mean forecast of the background, they add up to the forecast.

    See Also
    --------
    permutation_attribution : What each input is worth over many forecasts.

    Notes
    -----
    An input's value is the change in the mean forecast when it becomes known, averaged over the
    orders in which the inputs could become known.

    Examples
    --------
    >>> from slopecast import make_windows
    >>> from slopecast.datasets import simulate_slope
    >>> X, y = make_windows(simulate_slope(), "displacement_mm", history=12)
    >>> from slopecast import DriftRegressor
    >>> model = DriftRegressor().fit(X[:100], y[:100])
    >>> list(shap_attribution(model, X[-1:], background=X[:100]))
    ['displacement_mm', 'rain_mm', 'base']
    """
    shap = require("shap", "shap_attribution")
    names, holds = _groups(X, n_lags)
    check_scalar(max_background, "max_background", int, min_val=1)
    sample = even_sample(len(background), max_background)
    unknown = background[X.columns].to_numpy(float)[sample]
    values = X.to_numpy(float)

    def mean_forecast(rows: Floats) -> Floats:
        """Each input holds the number of the row that it is known from, or -1."""
        is_known = (rows >= 0) @ holds
        explained = values[rows.max(axis=1).astype(int)]
        mixed = np.where(is_known[:, None], explained[:, None], unknown)
        forecast = _forecast(estimator, mixed.reshape(-1, X.shape[1]), X)[:, -1]
        return np.asarray(forecast.reshape(len(rows), -1).mean(axis=1))

    numbers = np.repeat(np.arange(len(X), dtype=float)[:, None], len(names), axis=1)
    absent = np.full((1, len(names)), -1.0)
    seed = check_random_state(random_state).randint(2**31)
    # shap draws from NumPy's global generator, which is the user's.
    state = np.random.get_state()  # noqa: NPY002
    try:
        if len(names) <= _MOST_EXACT:
            found = shap.ExactExplainer(mean_forecast, absent)(numbers, silent=True)
        else:
            explainer = shap.PermutationExplainer(mean_forecast, absent, seed=seed)
            found = explainer(numbers, max_evals=_PERMUTATIONS * (2 * len(names) + 1), silent=True)
    finally:
        np.random.set_state(state)  # noqa: NPY002
    return pd.DataFrame(found.values, X.index, names).assign(base=found.base_values)


def component_forecasts(estimator: Any, X: pd.DataFrame) -> pd.DataFrame:
    """Return each component's forecast, from inside any Pipelines and searches.

    Parameters
    ----------
    estimator : fitted regressor
        One that ends in a `ComponentSumRegressor`.
    X : DataFrame
        Windows, as `estimator.predict` takes them.

    Returns
    -------
    DataFrame
        A column for each component, and for each step if y is 2-D. They add up to the forecast.

    See Also
    --------
    slopecast.plotting.DecompositionDisplay : The components of a window's past.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from slopecast import make_vmd_pipeline, make_windows
    >>> from slopecast.datasets import simulate_slope
    >>> X, y = make_windows(simulate_slope(), "displacement_mm", history=12)
    >>> list(component_forecasts(make_vmd_pipeline(Ridge()).fit(X, y), X[-3:]))
    ['trend', 'periodic', 'fluctuation']
    """
    last, rows = innermost(estimator, X)
    if not hasattr(last, "predict_components"):
        raise TypeError(
            f"The model ends in {type(last).__name__}, not in a fitted ComponentSumRegressor."
        )
    return last.predict_components(rows)
