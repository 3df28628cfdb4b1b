import numpy as np
import pandas as pd
import pytest
from estimators import small_lstm, small_search
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import slopecast as sc
from slopecast.datasets import Sensor, simulate_slope


def decomposed(table, **options):
    X, y = sc.make_windows(table, "displacement_mm", history=16, **options)
    return sc.VMDDecomposer().fit_transform(X), y


@pytest.mark.parametrize("step", ["MS", "W"])
@pytest.mark.parametrize("horizon", [1, 3])
def test_labels_pair_by_station_and_date_in_a_gappy_thinned_shuffled_panel(step, horizon):
    table = simulate_slope(90, step, n_stations=3, sensor=Sensor(missing_share=0.1))
    X, y = decomposed(table, station="station", horizon=horizon)
    keep = np.random.default_rng(0).permutation(len(X))[: len(X) * 3 // 4]
    X, y = X.iloc[keep], pd.DataFrame(y).iloc[keep]
    labels = sc.ComponentSumRegressor(Ridge()).fit(X, y).component_labels(X, y)

    newest = X["displacement_mm::periodic[t]"].droplevel(["position", "label_end"]).to_dict()
    offset = pd.tseries.frequencies.to_offset(step)
    expected = {}
    for (date, station), value in newest.items():
        later = [newest.get((date + k * offset, station)) for k in range(1, horizon + 1)]
        if None not in later:
            expected[date, station] = np.array(later) - value
    assert [key[:2] for key in labels.index] == list(expected)
    assert_allclose(labels["periodic"], list(expected.values()))
    assert_allclose(labels.T.groupby("ahead").sum().T, y.loc[labels.index], atol=1e-12)


def test_one_named_step_pairs_that_far_ahead(table):
    X, y = decomposed(table, horizon=3)
    last = y.iloc[:, -1]
    every = sc.ComponentSumRegressor(Ridge()).fit(X, y).component_labels(X, y)
    one = sc.ComponentSumRegressor(Ridge()).fit(X, last).component_labels(X, last)
    assert_allclose(one, every.xs(3, axis=1, level="ahead"))


def test_components_add_up_to_the_forecast(table):
    X, y = decomposed(table)
    model = sc.ComponentSumRegressor(Ridge(), n_jobs=2).fit(X, y)
    parts = model.predict_components(X)
    assert list(parts) == ["trend", "periodic", "fluctuation"]
    assert_allclose(parts.sum(axis=1), model.predict(X))


def test_each_branch_has_its_own_component_regressor_and_bands(table):
    model = sc.ComponentSumRegressor(
        make_pipeline(StandardScaler(), sc.LaggedWindow(1), Ridge()),
        per_component={"trend": DummyRegressor()},
        bands={"periodic": ["low"]},
    ).fit(*decomposed(table))
    seen = {
        name: list(model.estimators_[name][-1].feature_names_in_)
        for name in ("periodic", "fluctuation")
    }
    assert isinstance(model.estimators_["trend"], DummyRegressor)
    assert seen == {
        "periodic": ["displacement_mm::periodic[t]", "rain_mm::low[t]"],
        "fluctuation": ["displacement_mm::fluctuation[t]", "rain_mm::low[t]", "rain_mm::high[t]"],
    }


def test_a_single_output_regressor_covers_a_horizon(table):
    X, y = decomposed(table, horizon=2)
    assert sc.ComponentSumRegressor(SVR()).fit(X, y).predict(X).shape == y.shape


def test_sample_weight_follows_its_rows(table):
    X, y = decomposed(table)
    weight = (np.arange(len(X)) == 30).astype(float)
    model = sc.ComponentSumRegressor(DummyRegressor()).fit(X, y, sample_weight=weight)
    assert_allclose(model.predict(X[:1]), y.iloc[30])


def test_clear_errors(table):
    X, y = decomposed(table)
    with pytest.raises(ValueError, match="index from make_windows"):
        sc.ComponentSumRegressor(Ridge()).fit(X.reset_index(drop=True), y.to_numpy())
    with pytest.raises(ValueError, match=r"no component \['seasonal'\]"):
        sc.ComponentSumRegressor(Ridge(), per_component={"seasonal": Ridge()}).fit(X, y)
    with pytest.raises(ValueError, match="slow"):
        sc.ComponentSumRegressor(Ridge(), bands={"trend": ["slow"]}).fit(X, y)


@pytest.mark.parametrize("rows", [slice(3), slice(None, None, 2)], ids=["young", "thinned"])
def test_without_component_labels_the_trend_learns_all_of_y(table, rows):
    X, y = decomposed(table)
    model = sc.ComponentSumRegressor(DummyRegressor()).fit(X[rows], y[rows])
    assert_allclose(model.predict_components(X[-1:]), [[y[rows].mean(), 0, 0]])


def test_networks_learn_from_the_error_of_their_sum(table):
    X, y = decomposed(table, horizon=2)
    model = sc.ComponentSumRegressor(small_lstm(max_epochs=60, learning_rate=0.01))
    joint, apart = (clone(model).set_params(joint=flag).fit(X, y) for flag in (True, False))
    assert (joint.joint_, apart.joint_) == (True, False)
    assert joint.score(X, y) > max(apart.score(X, y), 0.8)
    assert joint.estimators_["periodic"].max_epochs == joint.estimators_["periodic"].n_iter_ == 60


@pytest.mark.parametrize("pretrained", [False, True])
def test_untrained_branches_add_up_to_one_network_over_all_components(table, pretrained):
    X, y = decomposed(table, horizon=2)
    lstm = sc.LSTMRegressor(pretrained=pretrained, max_epochs=0)
    model = sc.ComponentSumRegressor(lstm).fit(X, y)
    assert_allclose(model.predict(X), lstm.fit(X, y).predict(X), atol=1e-9)


def test_each_joint_branch_carries_on_its_own_component():
    steps = np.arange(120)
    wave = 10 * np.sin(2 * np.pi * steps / 12)
    dates = pd.date_range("2010", periods=len(steps), freq="MS")
    X, y = sc.make_windows(pd.DataFrame({"x": 2 * steps + wave}, dates), "x", history=48)
    X = sc.STLDecomposer(12).fit_transform(X[50:])
    parts = sc.ComponentSumRegressor(small_lstm()).fit(X, y[50:]).predict_components(X)
    assert_allclose(parts["trend"], 2, atol=0.3)
    assert_allclose(parts["periodic"], y[50:] - 2, atol=0.3)


@pytest.mark.parametrize("scaling", ["row", "standard"])
def test_joint_branches_may_differ_and_hold_searches(table, scaling):
    X, y = decomposed(table)
    lstm = small_lstm(scaling=scaling, max_epochs=40, learning_rate=0.01)
    search = small_search(make_pipeline(sc.LaggedWindow(), lstm), {"laggedwindow__n_lags": [4, 8]})
    model = sc.ComponentSumRegressor(
        search,
        per_component={"trend": lstm, "fluctuation": sc.GRURegressor(4, scaling=scaling)},
        bands={"trend": []},
    ).fit(X, y)
    assert model.joint_
    assert model.score(X, y) > 0.6
    assert not any("rain" in name for name in model.estimators_["trend"].feature_names_in_)


def test_weights_reach_joint_training_through_a_pipeline(table):
    X, y = decomposed(table)
    model = sc.ComponentSumRegressor(make_pipeline(sc.LaggedWindow(), small_lstm()))
    weights = np.arange(len(X)) < 80
    weighted = clone(model).fit(X, y, lstmregressor__sample_weight=weights)
    assert_allclose(weighted.predict(X[90:]), model.fit(X[:80], y[:80]).predict(X[90:]), atol=1e-3)
