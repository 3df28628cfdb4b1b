"""Networks that measure each row in its own unit, alone and in the recommended Pipeline."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import slopecast as sc
from slopecast.inspection import component_forecasts

TARGET = "displacement_mm"
HORIZON = 3


def plain():
    lstm = sc.LSTMRegressor(random_state=0)
    branch = make_pipeline(sc.GrayRelationalSelector(), sc.LaggedWindow(), lstm)
    return make_pipeline(sc.VMDDecomposer(), sc.ComponentSumRegressor(branch))


def untuned():
    model = sc.make_recommended_pipeline(random_state=0)
    return model.set_params(search=model["search"].estimator)


def record(readings, step="W"):
    return pd.DataFrame({TARGET: readings}, pd.date_range("2010", periods=len(readings), freq=step))


def share_of_no_change(model, table, history):
    X, y = sc.make_windows(table, TARGET, history=history, horizon=HORIZON)
    split = 3 * len(X) // 4
    forecast = model.fit(X[: split - HORIZON], y[: split - HORIZON]).predict(X[split:])
    return np.linalg.norm(forecast - y[split:]) / np.linalg.norm(y[split:])


both = pytest.mark.parametrize("make", [plain, untuned])


@both
@pytest.mark.parametrize("pace", [0.1, 6])
def test_a_pace_that_training_never_saw_is_carried_on(make, pace):
    speed = np.r_[np.ones(100), np.full(60, pace)] * np.random.default_rng(0).lognormal(0, 0.1, 160)
    assert share_of_no_change(make(), record(speed.cumsum()), 16) < 0.35


@both
@pytest.mark.parametrize(("step", "cycle"), [("MS", 12), ("h", 24)])
def test_a_fast_season_in_every_year_or_day_is_foreseen(make, step, cycle):
    speed = 1 + 10.0 * (np.arange(8 * cycle) % cycle < cycle // 4)
    readings = speed.cumsum() + np.random.default_rng(0).normal(0, 0.5, len(speed))
    assert share_of_no_change(make(), record(readings, step), 2 * cycle + 2) < 0.3


@both
def test_random_walks_show_no_skill(make):
    walks = np.random.default_rng(0).normal(size=(4, 200)).cumsum(axis=1)
    assert np.mean([share_of_no_change(make(), record(walk), 24) for walk in walks]) > 0.98


@both
def test_the_forecast_follows_the_unit_and_the_direction(make, table):
    forecasts = []
    for factor in (1, -0.001):
        scaled = table[[TARGET]][:80] * factor + 500
        X, y = sc.make_windows(scaled, TARGET, history=16, horizon=HORIZON)
        forecasts.append(make().fit(X, y).predict(X) / factor)
    assert_allclose(*forecasts, atol=1e-3)


@pytest.mark.parametrize("network", [sc.LSTMRegressor, sc.GRURegressor, sc.TCNRegressor])
def test_an_untrained_network_carries_a_straight_line_on(network):
    X, y = sc.make_windows(record(2.0 * np.arange(40)), TARGET, history=12, horizon=HORIZON)
    assert_allclose(network(max_epochs=0).fit(X, y).predict(X[-1:]), [[2, 4, 6]], rtol=0.01)


def test_windows_that_a_scaler_has_changed_are_not_read_as_steps(windows):
    lstm = sc.LSTMRegressor(4, max_epochs=1)
    assert lstm.fit(*windows).scaling_ == "row"
    make_pipeline(StandardScaler().set_output(transform="pandas"), lstm).fit(*windows)
    assert lstm.scaling_ == "standard"


def test_a_short_record_moves_pretrained_weights_less_than_new_ones(windows):
    X, y = windows[0][:36], windows[1][:36]
    assert sc.LSTMRegressor().fit(X, y).n_iter_ == 6
    assert sc.LSTMRegressor(pretrained=True).fit(X, y).n_iter_ == 1


def test_the_recommended_pipeline_forecasts_from_a_young_record():
    X, y = sc.make_windows(record(2.0 * np.arange(9)), TARGET, history=4, horizon=HORIZON)
    model = sc.make_recommended_pipeline(random_state=0).fit(X, y)
    assert model["search"].n_splits_ == 0
    assert_allclose(model.predict(X[-1:]), [[2, 4, 6]], rtol=0.2)


def test_the_recommended_pipeline_answers_coming_rain_by_component_after_pickling(table):
    X, y = sc.make_windows(table, TARGET, history=26, horizon=HORIZON, known_ahead=["rain_mm"])
    model = sc.make_recommended_pipeline(2, 0, random_state=0).set_params(search__cv=1)
    model = pickle.loads(pickle.dumps(model.fit(X[:120], y[:120])))
    X = X[120 + HORIZON :]
    coming = X.filter(regex=r"rain_mm\[t\+").columns
    wet = X.assign(**{name: X[name] + 50 for name in coming})
    assert model.predict(wet).sum() > 1.05 * model.predict(X).sum()
    parts = component_forecasts(model, X)
    assert_allclose(parts["trend"] + parts["periodic"] + parts["fluctuation"], model.predict(X))
