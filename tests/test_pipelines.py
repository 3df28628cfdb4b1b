"""The estimators together, inside scikit-learn's own tools."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from estimators import PIPELINES, small_lstm
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold, TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import slopecast as sc


@pytest.fixture(params=["nested", "flat"])
def pipeline(request):
    return clone(PIPELINES[request.param])


def test_cross_val_score(pipeline, windows):
    scores = cross_val_score(pipeline, *windows, cv=TimeSeriesSplit(5), error_score="raise")
    assert np.isfinite(scores).sum() == 5


def test_grid_search(pipeline, windows):
    grid = {"vmddecomposer__n_modes": [3, 5]}
    search = GridSearchCV(pipeline, grid, cv=sc.ForecastSplit(2), error_score="raise").fit(*windows)
    assert len(set(search.cv_results_["mean_test_score"])) == 2


def test_pickle_in_a_fresh_process(pipeline, windows, tmp_path):
    X, y = windows
    path = tmp_path / "model.pickle"
    path.write_bytes(pickle.dumps((pipeline.fit(X, y), X[-3:])))
    code = "import pickle, sys; m, X = pickle.load(open(sys.argv[1], 'rb')); print(*m.predict(X))"
    printed = subprocess.check_output([sys.executable, "-c", code, path], text=True)
    assert list(map(float, printed.split())) == pipeline.predict(X[-3:]).tolist()


def test_a_ramp_continues(pipeline):
    ramp = pd.DataFrame({"x": np.arange(156)}, pd.date_range("2020", periods=156, freq="W"))
    pipeline.set_params(componentsumregressor__estimator=small_lstm(max_epochs=100))
    pipeline.fit(*sc.make_windows(ramp, "x", history=52))
    assert 155 + pipeline.predict(sc.latest_windows(ramp, "x", history=52))[0] == pytest.approx(
        156, abs=0.05
    )


def test_shuffled_folds_warn(windows):
    with pytest.warns(sc.LookAheadWarning):
        cross_val_score(sc.DriftRegressor(), *windows, cv=KFold(2, shuffle=True, random_state=0))


def test_time_series_split_without_a_gap_warns(table):
    X, y = sc.make_windows(table, "displacement_mm", history=8, horizon=3)
    cross_val_score(sc.DriftRegressor(), X, y, cv=TimeSeriesSplit(2, gap=2), error_score="raise")
    with pytest.warns(sc.LookAheadWarning):
        cross_val_score(sc.DriftRegressor(), X, y, cv=TimeSeriesSplit(2, gap=1))


def test_another_station_inside_the_training_period_warns(panel):
    first, second = (
        sc.make_windows(rows.drop(columns="station"), "displacement_mm", history=8)
        for _, rows in panel.groupby("station")
    )
    with pytest.warns(sc.LookAheadWarning):
        sc.DriftRegressor().fit(*first).predict(second[0])


@pytest.mark.parametrize("bare_y", [False, True])
def test_stripped_names_are_reported(windows, bare_y, recwarn):
    X, y = windows
    y = y.to_numpy() if bare_y else y
    pipeline = make_pipeline(StandardScaler(), sc.LaggedWindow(4), Ridge())
    with pytest.warns(sc.LostNamesWarning, match="set_output"):
        pipeline.fit(X, y)
    assert pipeline.set_output(transform="pandas").fit(X, y)[-1].n_features_in_ == 8
    assert not recwarn.list


def test_misaligned_labels_are_refused(windows):
    X, y = windows
    with pytest.raises(ValueError, match="different origins"):
        sc.DriftRegressor().fit(X[1:], y[:-1])


def test_a_hole_in_x_is_named(windows):
    X, y = windows
    X.iloc[0, -1] = np.nan
    with pytest.raises(ValueError, match=r"'rain_mm\[t\]' at 2019-02-02"):
        sc.LaggedWindow().fit(X, y)


def test_the_papers_configuration(windows):
    X, y = windows
    model = sc.make_vmd_ssa_lstm(2, 0, random_state=0).fit(X[:40], y[:40])
    branches = model[-1].estimators_
    seen = {
        name: {column.split("::")[1].split("[")[0] for column in branch.feature_names_in_}
        for name, branch in branches.items()
    }
    assert seen == {
        "trend": {"trend"},
        "periodic": {"periodic", "low"},
        "fluctuation": {"fluctuation", "high"},
    }
    search = branches["trend"][-1][-1]
    # One candidate may be fitted at several numbers of epochs.
    assert (search.n_features_in_, len(set(search.cv_results_["param_learning_rate"]))) == (4, 2)
    assert search.best_score_ < 0


@pytest.mark.parametrize("make", [sc.make_plain_lstm, sc.make_bp_network])
def test_the_papers_baselines_learn(make, windows):
    X, y = windows[0][:50], windows[1][:50]
    assert make(random_state=0).fit(X, y).score(X, y) > 0.9


def test_the_published_configuration_does_not_follow_our_defaults():
    method = sc.make_vmd_ssa_lstm()
    vmd, total = method[1:]
    lags, search = total.estimator[-1]
    assert (vmd.n_modes, vmd.alpha, vmd.tol) == (5, 2000, 1e-7)
    assert (total.joint, total.estimator[0].threshold, lags.n_lags) == (False, 0.7, 4)
    assert not search.start_from_estimator
    for lstm in (search.estimator, sc.make_plain_lstm()[-1]):
        assert (lstm.scaling, lstm.loss, lstm.n_layers) == ("standard", "mse", 2)
        assert not lstm.pretrained
    lags, bp = sc.make_bp_network()
    assert (lags.n_lags, bp.scaling, bp.max_epochs, bp.learning_rate) == (4, "standard", 500, 0.01)


@pytest.mark.parametrize("step", [sc.VMDDecomposer(), sc.LaggedWindow(), small_lstm()], ids=repr)
def test_a_table_of_readings_is_refused(step, table, panel):
    stations = panel.pivot(index="date", columns="station", values="displacement_mm")
    for X in (table, table.reset_index(), table[["displacement_mm"]], panel, stations):
        with pytest.raises(ValueError, match="make_windows"):
            clone(step).fit(X, np.ones(len(X)))


def test_wide_stations_are_told_from_lags_made_by_hand(table):
    series = table["displacement_mm"]
    lags = pd.DataFrame({f"lag_{k}": series.shift(k) for k in (2, 1, 0)}).dropna()
    assert sc.LaggedWindow(2).fit_transform(lags).shape == (len(lags), 2)
    with pytest.raises(ValueError, match="make_windows"):
        sc.LaggedWindow(2).fit(pd.DataFrame({f"G0{k}": k * series for k in (1, 2, 3)}))
