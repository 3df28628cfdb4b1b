import pickle

import numpy as np
import pandas as pd
import pytest
from estimators import PIPELINES
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVR
from sklearn.utils import estimator_checks as checks

import slopecast as sc
from slopecast.datasets import Sensor, Slope, sample_slope, simulate_slope

TARGET = "displacement_mm"
BOUNDS = ["forecast", "lower", "upper"]


def forecaster(**options):
    return sc.SlopeForecaster(TARGET, **{"horizon": 3} | options)


def covered(result):
    return result["actual"].between(result["lower"], result["upper"])


@pytest.fixture(params=["default", "drift"])
def model(request):
    estimator = None if request.param == "default" else sc.DriftRegressor()
    return forecaster(estimator=estimator, station="station")


@pytest.mark.parametrize(
    "check",
    [
        checks.check_estimator_cloneable,
        checks.check_get_params_invariance,
        checks.check_no_attributes_set_in_init,
        checks.check_parameters_default_constructible,
        checks.check_set_params,
    ],
)
def test_parameter_conventions(check):
    check("SlopeForecaster", forecaster())


def test_one_dated_row_for_each_station_and_step(model, panel):
    result = model.fit(panel).predict(panel)
    last = panel["date"].max()
    assert list(result) == ["station", "origin", "date", "ahead", *BOUNDS, "unit", "may_fail"]
    assert result["station"].tolist() == ["simulated-1"] * 3 + ["simulated-2"] * 3
    assert (result["origin"] == last).all()
    assert result["date"].tolist() == [last + pd.Timedelta(weeks=k) for k in (1, 2, 3)] * 2
    assert ((result["lower"] < result["forecast"]) & (result["forecast"] < result["upper"])).all()
    assert model.weights_.sum() == pytest.approx(1)
    assert_frame_equal(pickle.loads(pickle.dumps(model)).predict(panel), result)


def test_later_readings_change_no_earlier_forecast_or_interval(model, panel):
    moment = panel["date"].iloc[70]
    changed = panel.copy()
    changed.loc[changed["date"] > moment, [TARGET, "rain_mm"]] *= 7.5
    before, after = (
        model.backtest(table, 2).query("origin <= @moment", local_dict={"moment": moment})
        for table in (panel, changed)
    )
    assert before["fold"].nunique() == 2
    assert_frame_equal(before[BOUNDS], after[BOUNDS], rtol=1e-12)


@pytest.mark.parametrize("factor", [1e-3, -1])
def test_unit_zero_and_direction_change_nothing_else(model, panel, factor):
    converted = panel.assign(
        displacement_mm=panel[TARGET] * factor + 9, rain_mm=panel["rain_mm"] / 25
    )
    plain, other = (clone(model).fit(t).predict(t)[BOUNDS] for t in (panel, converted))
    assert_allclose(np.sort((other - 9) / factor), np.sort(plain), atol=1e-3)


def test_missing_stale_new_and_dead_stations(model):
    site = simulate_slope(100, n_stations=5)
    name = site["station"].str[-1].astype(int)
    dates = site["date"].unique()
    model.fit(site[(name <= 3) & (site["date"] <= dates[79])])
    site.loc[name == 5, TARGET] = np.nan
    site.loc[name == 4, "rain_mm"] = np.nan
    later = site[(name > 2) | ((name == 2) & (site["date"] <= dates[50]))]
    with pytest.warns(UserWarning, match=r"No forecast for \['simulated-5'\]"):
        result = model.predict(later)
    assert result.groupby("station")["origin"].first().to_dict() == {
        "simulated-2": dates[50],
        "simulated-3": dates[-1],
        "simulated-4": dates[-1],
    }
    assert np.isfinite(result[BOUNDS]).all(axis=None)


def test_a_table_cut_before_the_fit_warns(table):
    with pytest.warns(sc.LookAheadWarning, match="2021-12-25"):
        forecaster().fit(table).predict(table[:100])


@pytest.mark.parametrize("estimator", [*PIPELINES.values(), SVR(), sc.PretrainedLSTMRegressor()])
def test_any_estimator(table, estimator):
    model = forecaster(estimator=estimator, history=20, n_splits=2).fit(table)
    X = sc.latest_windows(table, TARGET, history=20, horizon=3)
    expected = table[TARGET].iloc[-1] + model.estimator_.predict(X)[0]
    assert_allclose(model.predict(table)["forecast"], expected)


@pytest.mark.parametrize("n", [4, 6, 12, 35])
def test_short_records_and_long_horizons(table, n):
    result = forecaster(horizon=30).fit(table[:n]).predict(table[:n])
    assert len(result) == 30
    assert (result["upper"] > result["lower"]).all()


@pytest.mark.parametrize("seed", range(15))
def test_any_simulated_site_gets_finite_forecasts(seed):
    step = ["h", "D", "W", "14D", "MS"][seed % 5]
    site = sample_slope(70, step, n_stations=2, random_state=seed)
    model = sc.SlopeForecaster(site.columns[2], horizon=4, station="station").fit(site)
    assert np.isfinite(model.predict(site)[BOUNDS].to_numpy()).sum() == 24


def test_a_ramp_and_a_constant():
    ramp = pd.DataFrame({TARGET: np.arange(156.0)})
    assert_allclose(forecaster().fit(ramp).predict(ramp)["forecast"], [156, 157, 158], atol=0.15)
    assert (forecaster().fit(0 * ramp + 5).predict(0 * ramp + 5)["forecast"] == 5).all()


def test_no_skill_on_random_walks_yet_the_intervals_hold():
    walks = [np.random.default_rng(seed).normal(size=400).cumsum() for seed in range(4)]
    result = pd.concat(forecaster().backtest(pd.DataFrame({TARGET: walk}), 2) for walk in walks)
    assert 0.98 < sc.score_backtest(result).loc["model", "relative_rmse"] < 1.1
    assert 0.86 < covered(result).mean() < 0.94


def test_default_beats_the_baselines():
    scores = sc.score_backtest(forecaster().backtest(simulate_slope(260, random_state=5), 2))
    assert scores["rmse"].idxmin() == "model"


@pytest.mark.parametrize("coverage", [0.6, 0.9])
def test_intervals_hold_when_fast_and_when_slow(model, coverage):
    site = simulate_slope(500, n_stations=2, random_state=2)
    result = model.set_params(coverage=coverage).backtest(site, 2)
    fast = result["drift"] - result["no_change"] > 5 * result["ahead"]
    assert_allclose(covered(result).groupby(fast).mean(), coverage, atol=0.1)
    width = (result["upper"] - result["lower"]).groupby(fast).median()
    assert width[True] > 2 * width[False]


def test_intervals_adapt_without_a_refit():
    # The steps keep their size, so only the new errors can show that drift has begun to fail.
    steps = np.r_[np.ones(60), np.tile([1, 1, 1, 1, -1, -1, -1, -1], 10)]
    table = pd.DataFrame({TARGET: steps.cumsum()})
    model = forecaster(estimator=sc.DriftRegressor()).fit(table[:60])
    early, late = (model.predict(t).eval("upper - lower") for t in (table[:60], table))
    assert (late > 1.5 * early).all()


def test_laplace_interval_by_hand():
    table = pd.DataFrame({TARGET: 2.0 * np.arange(50)})
    model = forecaster(estimator=sc.NoChangeRegressor(), interval="laplace", coverage=0.8).fit(
        table
    )
    assert_allclose(model.predict(table)["upper"], 98 - np.array([2, 4, 6]) * np.log(0.2))


def test_exceedance_follows_the_limit_the_direction_and_the_interval(table):
    table = table[:141]
    model = forecaster().fit(table)
    end = model.predict(table).iloc[-1][BOUNDS] - table[TARGET].iloc[-1]

    def chance(limit, **options):
        return model.predict_exceedance(table, limit, **options)["probability"].item()

    assert chance(end["lower"]) > 0.85 > chance(end["forecast"]) > 0.15 > chance(end["upper"]) > 0
    assert chance(end["lower"], direction="down") < 0.05
    with pytest.raises(ValueError, match="limit must be above 0"):
        chance(-1)


def test_exceedance_by_station_and_over_fewer_steps(panel):
    model = forecaster().fit(panel)
    low, high = (model.predict_exceedance(panel, limit)["probability"] for limit in (2, 9))
    mixed = model.predict_exceedance(panel, {"simulated-2": 9, "simulated-1": 2})
    assert mixed["probability"].tolist() == pytest.approx([high[1], low[0]])
    soon = model.predict_exceedance(panel, {"simulated-2": 2}, ahead=1)
    assert soon["date"].tolist() == [panel["date"].max() + pd.Timedelta(weeks=1)]
    assert soon["probability"].item() < low[1]
    limits = pd.DataFrame({"station": ["simulated-2", "gone", "simulated-2"], "limit": [2, 2, 9]})
    several = model.predict_exceedance(panel, limits.assign(ahead=[1, 1, 3]))
    assert several["probability"].tolist() == pytest.approx([soon["probability"].item(), high[1]])


def test_neighbours_that_move_first_lower_the_error():
    lead = np.random.default_rng(0).normal(size=201).cumsum()
    site = pd.concat(
        pd.DataFrame({"station": name, TARGET: values})
        for name, values in (("head", lead[1:]), ("toe", lead[:-1]))
    )
    linear = make_pipeline(sc.LaggedWindow(2), LinearRegression())
    errors = [
        sc.score_backtest(
            forecaster(horizon=1, estimator=linear, station="station", neighbours=use).backtest(
                site
            ),
            by="station",
        ).loc[("toe", "model"), "relative_rmse"]
        for use in (False, True)
    ]
    assert errors[1] < 0.7 * errors[0]


def test_a_level_that_is_not_cumulative():
    slope = Slope(creep=0, still_share=0.05, exponent=1, inertia_days=0.1, unrest=0, year_spread=0)
    flow = simulate_slope(800, "D", slope=slope, sensor=Sensor(noise=1e-4))
    well = flow.assign(depth_m=20 - flow.pop(TARGET).diff())
    result = sc.SlopeForecaster("depth_m", horizon=3).backtest(well, 2)
    assert sc.score_backtest(result)["rmse"].idxmin() == "model"
    assert 0.85 < covered(result).mean() < 0.95


def test_cv_gives_the_test_periods(table):
    model = forecaster(estimator=sc.DriftRegressor())
    assert_frame_equal(model.backtest(table, cv=2), model.backtest(table, 2))
    with pytest.raises(ValueError, match="without max_train_size"):
        model.backtest(table, cv=sc.ForecastSplit(max_train_size=9))


def test_clear_errors(table):
    with pytest.raises(ValueError, match="too short"):
        forecaster().fit(table[:3])
    with pytest.raises(ValueError, match="up to 96 steps"):
        forecaster(horizon=100).fit(table)
    model = forecaster().fit(table)
    with pytest.raises(ValueError, match="no column 'rain_mm'"):
        model.predict(table[[TARGET]])
    with pytest.raises(ValueError, match="must hold dates"):
        model.predict(table.reset_index(drop=True))


class NeedsAllRows(LinearRegression):
    def fit(self, X, y):
        if len(X) < 140:
            raise ValueError("too few rows")
        return super().fit(X, y)


def test_a_failure_of_every_calibration_fold_is_an_error(table):
    with pytest.raises(ValueError, match=r"cannot be calibrated.*too few rows"):
        forecaster(estimator=NeedsAllRows()).fit(table)


def test_a_pickle_from_another_version_says_so(table, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sc, "__version__", "0.0.7")
        stored = pickle.dumps(forecaster().fit(table))
    with pytest.warns(UserWarning, match=r"SlopeForecaster was pickled by slopecast 0\.0\.7"):
        pickle.loads(stored)
