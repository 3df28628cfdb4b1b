"""Our own checks, over every estimator: causality, independent rows, units and no false skill."""

import pickle

import numpy as np
import pandas as pd
import pytest
import skops.io
from estimators import CLASSIFIERS, PIPELINES, REGRESSORS, TRANSFORMERS, small_lstm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline

import slopecast as sc
from slopecast.datasets import Sensor, simulate_slope

TARGET = "displacement_mm"


def free_of_units(regressor):
    """Ridge's penalty depends on the unit, which is not ours to mend."""
    if isinstance(getattr(regressor, "estimator", None), Ridge):
        if hasattr(regressor, "param_distributions"):
            return clone(regressor).set_params(
                estimator=small_lstm(), param_distributions={"hidden_size": [2, 4]}
            )
        return clone(regressor).set_params(estimator=small_lstm())
    return regressor


class ByChance(RegressorMixin, BaseEstimator):
    """Lets a classifier take these checks: its chance of a fast step chooses between two means."""

    def __init__(self, classifier):
        self.classifier = classifier

    def fit(self, X, y):
        first = y if y.ndim == 1 else y.iloc[:, 0]
        is_fast = first > first.quantile(0.7)
        self.classifier_ = clone(self.classifier).fit(X, is_fast)
        self.means_ = np.array([np.mean(np.asarray(y[rows]), 0) for rows in (~is_fast, is_fast)])
        return self

    def predict(self, X):
        return self.classifier_.predict_proba(X) @ self.means_


MODELS = [
    *map(ByChance, CLASSIFIERS),
    *map(free_of_units, REGRESSORS),
    *(make_pipeline(step, sc.LaggedWindow(6), small_lstm()) for step in TRANSFORMERS),
    *PIPELINES.values(),
]


@pytest.fixture(params=MODELS, ids=lambda m: " ".join(repr(m).split())[:70])
def model(request):
    return clone(request.param)


@pytest.fixture
def record():
    table = simulate_slope(100, n_stations=2, sensor=Sensor(missing_share=0.05), random_state=3)
    table.loc[[20, 21, 22, 79, 80, 81], "rain_mm"] = np.nan
    return table


def forecasts(model, table):
    """Fit up to a fixed date, and forecast from every later origin."""
    X, y = sc.make_windows(table, TARGET, history=16, horizon=2, station="station")
    cut = table["date"].iloc[70]
    train, test = X.index.get_level_values("label_end") <= cut, X.index.get_level_values(0) >= cut
    fitted = clone(model).fit(X[train], y[train])
    return pd.DataFrame(fitted.predict(X[test]), X.index[test])


def test_later_readings_change_no_earlier_forecast(model, record):
    moment = record["date"].iloc[80]
    changed = record.copy()
    changed.loc[changed["date"] > moment, [TARGET, "rain_mm"]] *= 7.5
    before, after = (forecasts(model, table).loc[:moment] for table in (record, changed))
    assert len(before) > 10
    assert_array_equal(before, after)


def test_unit_and_zero_change_nothing_else(model, record):
    converted = record.assign(
        displacement_mm=record[TARGET] / 1000 + 12.5, rain_mm=record["rain_mm"] / 25.4
    )
    assert_allclose(1000 * forecasts(model, converted), forecasts(model, record), 1e-4, 1e-3)


def test_rows_are_predicted_alike_together_singly_and_reversed(model, windows):
    X, y = windows
    model.fit(X[:100], y[:100])
    rows = X[100:110]
    together = model.predict(rows)
    assert_allclose(model.predict(rows[::-1])[::-1], together, 1e-9, 1e-9)
    assert_allclose([model.predict(rows[i : i + 1])[0] for i in range(10)], together, 1e-9, 1e-9)


def test_output_follows_the_shape_of_y_whatever_the_dtype(model, windows):
    X, y = windows[0][:80].round(), windows[1][:80]
    flat = clone(model).fit(X, y).predict(X)
    column = clone(model).fit(X.astype(int), y.to_frame()).predict(X.astype(int))
    assert (flat.shape, column.shape) == ((80,), (80, 1))
    assert_allclose(column[:, 0], flat, 1e-9, 1e-9)


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_fitted_model_survives_pickle_and_takes_a_bare_array(model, windows):
    X, y = windows
    expected = model.fit(X[:100], y[:100]).predict(X[100:])
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X[100:]), expected)
    assert_allclose(model.predict(X[100:].to_numpy()), expected, 1e-9, 1e-9)


def test_fitted_model_loads_through_skops(model, windows):
    X, y = windows
    stored = skops.io.dumps(model.fit(X[:100], y[:100]))
    loaded = skops.io.loads(stored, trusted=skops.io.get_untrusted_types(data=stored))
    assert_array_equal(loaded.predict(X[100:]), model.predict(X[100:]))


def test_forecasting_from_inside_the_training_period_warns(model, windows):
    X, y = windows
    model.fit(X[40:], y[40:]).predict(X[40:])
    with pytest.warns(sc.LookAheadWarning, match="2019-02-02"):
        model.predict(X[:40])


def random_walk_error(model, seed):
    rng = np.random.default_rng(seed)
    walk = pd.DataFrame({TARGET: rng.normal(size=300).cumsum(), "rain": rng.gamma(1, size=300)})
    result = sc.backtest(model, walk, TARGET, history=24, cv=sc.ForecastSplit(1, test_size=0.6))
    return sc.score_backtest(result).loc["model", "relative_rmse"]


def test_no_skill_on_random_walks(model):
    assert np.mean([random_walk_error(model, seed) for seed in range(3)]) > 0.98


def test_the_leak_that_the_random_walks_would_catch():
    walk = np.random.default_rng(0).normal(size=600).cumsum()
    modes = (
        pd.DataFrame(sc.signal.vmd(np.diff(walk, prepend=0), 5).modes.T)
        .add_prefix("mode")
        .assign(walk=walk)
    )
    result = sc.backtest(LinearRegression(), modes, "walk", history=4, cv=2)
    assert sc.score_backtest(result).loc["model", "relative_rmse"] < 0.8


@pytest.mark.parametrize("transformer", TRANSFORMERS, ids=repr)
def test_features_of_shared_rows_ignore_later_rows(transformer, table):
    X, y = sc.make_windows(table[:124], TARGET, history=52)
    whole, _ = sc.make_windows(table, TARGET, history=52)
    fitted = clone(transformer).fit(X, y)
    pd.testing.assert_frame_equal(
        fitted.transform(whole)[: len(X)], fitted.transform(X), check_exact=True
    )
