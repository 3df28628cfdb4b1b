import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.signal import lfilter
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline

import slopecast as sc
from slopecast import studies
from slopecast.plotting import ComparisonDisplay
from slopecast.studies._comparison import ratio_interval
from slopecast.studies._trial import thinned
from slopecast.windows import read_table

TARGET = "displacement_mm"
LINE = LinearRegression()


def test_diebold_mariano_is_a_t_test_against_the_slowest_cosines():
    loss, other = np.random.default_rng(0).gamma(2, size=(2, 60))
    cosines = np.cos(np.pi * np.outer(np.arange(1, 7), np.arange(60) + 0.5) / 60)
    variance = np.mean((np.sqrt(2 / 60) * cosines @ (loss - other)) ** 2)
    statistic, p_value = studies.diebold_mariano(loss, other, horizon=3)
    assert statistic == pytest.approx(np.mean(loss - other) / np.sqrt(variance / 60))
    assert p_value == pytest.approx(2 * stats.t(6).sf(abs(statistic)))
    assert studies.diebold_mariano(other, loss, 3) == pytest.approx((-statistic, p_value))
    assert studies.diebold_mariano(loss, loss) == (0, 1)


@pytest.mark.parametrize("n", [12, 24, 60, 200, 500])
@pytest.mark.parametrize(("horizon", "memory"), [(1, 0), (4, 0), (11, 0), (1, 0.8), (4, 0.5)])
def test_diebold_mariano_keeps_its_size(n, horizon, memory):
    noise = np.random.default_rng(n).normal(size=(2000, 2, n + 40))
    losses = lfilter(np.ones(horizon), [1, -memory], noise)[..., 40:] ** 2
    p_values = [studies.diebold_mariano(*pair, horizon)[1] for pair in losses]
    assert 0.025 < np.mean(np.less(p_values, 0.05)) < 0.07


@pytest.mark.parametrize("n", [8, 24, 200])
def test_the_interval_holds_the_true_ratio(n):
    noise = np.random.default_rng(0).normal(size=(400, n + 3, 2)) * [1, 2]
    errors = lfilter(np.ones(4), 1, noise, axis=1)[:, 3:]
    low, high = np.transpose([ratio_interval(each**2, 0, 4, 0.95)[:, 1] for each in errors])
    assert 0.92 < np.mean((low < 2) & (high > 2)) < 0.99


def driven(lag=1, n=400, seed=0):
    """The piezometer `lag` steps ago drives the slope, and rain does not."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"rain": rng.gamma(1, size=n), "piezometer": rng.normal(size=n)})
    speed = table["piezometer"].shift(lag, fill_value=0) + 0.3 * rng.normal(size=n)
    return table.assign(x=speed.cumsum()).set_axis(pd.date_range("2020-01-01", periods=n))


def test_models_share_origins_and_are_scored_as_in_a_backtest(panel):
    panel.loc[[130, 151], TARGET] = np.nan
    models = {"ridge": Ridge(), "default": sc.SlopeForecaster("any", horizon=9)}
    options = {"history": 6, "horizon": 2, "station": "station"}
    study = studies.compare_models(models, panel, TARGET, reference="drift", n_splits=2, **options)
    alone = sc.score_backtest(sc.backtest(Ridge(), panel, TARGET, cv=2, **options))
    assert list(study.scores.index) == ["ridge", "default", "no_change", "drift"]
    assert_allclose(study.scores.drop("default")[["rmse", "mae"]], alone[["rmse", "mae"]])
    assert study.scores.loc["drift", "ratio":].tolist() == [1, 1, 1, 1, False]
    assert "against 'drift'" in repr(study)


def test_subsurface_data_help_only_if_they_drive_the_slope():
    real, idle = (
        studies.compare_subsurface_data(LINE, driven(), "x", subsurface=name, history=2).scores
        for name in ("piezometer", "rain")
    )
    assert real.loc["with subsurface", "low"] < 0.3 / 1.04 < real.loc["with subsurface", "high"]
    assert real.loc["with subsurface", "clear"]
    assert idle.loc["with subsurface", "ratio"] > 0.99


def test_windows_must_reach_the_lag():
    ratio = studies.compare_window_lengths(LINE, driven(6), "x", lengths=[2, 5, 6]).scores["ratio"]
    assert ratio["6 steps"] < 0.4 < 0.95 < ratio["5 steps"]


def test_thinning_by_hand():
    table = pd.DataFrame({"x": np.arange(8.0), "rain": [1, 2, 3, 4, np.nan, 6, 7, 8]}, range(1, 9))
    readings = read_table(table, "x", triggers=None, time=None, station=None)
    kept = thinned(readings, 2, ["rain"]).table().droplevel(1)
    assert_array_equal(kept.reset_index(), [[2, 1, 3], [4, 3, 7], [6, 5, np.nan], [8, 7, 15]])


def test_sparser_readings_lose_a_fast_driver_at_the_same_lead():
    study = studies.compare_sampling_steps(LINE, driven(4, 1200), "x", every=[1, 4], history=4)
    index = study.forecasts.index.to_frame()
    assert set((index["date"] - index["origin"]).dt.days) == {4}
    assert study.scores.loc["every 4", "low"] > 2


def test_decompositions(table):
    study = studies.compare_decompositions(Ridge(), table, TARGET, history=8, n_splits=2)
    model = make_pipeline(sc.VMDDecomposer(), sc.ComponentSumRegressor(Ridge()))
    alone = sc.backtest(model, table, TARGET, history=8, cv=2)
    assert_allclose(study.forecasts["VMD"], alone["forecast"])


def test_weighted_training_wins_only_on_weighted_error():
    table = pd.DataFrame({"x": np.random.default_rng(0).gamma(0.5, size=600).cumsum()})
    model = make_pipeline(sc.LaggedWindow(2), LINE)
    study = studies.compare_error_weights(model, table, "x", history=4)
    ratio = study.scores["ratio"].xs("weighted training", level="model")
    assert ratio["weighted"] < 0.9 < 1.1 < ratio["plain"]
    ax = ComparisonDisplay.from_comparison(study, ax=Figure().subplots()).ax_
    assert_allclose(ax.collections[1].get_offsets()[:, 0], study.scores["ratio"])
    with pytest.raises(ValueError, match="takes no sample_weight"):
        studies.compare_error_weights(sc.DriftRegressor(), table, "x")


def test_neighbours_help_a_station_that_follows_them_and_late_ones_wait():
    lead = driven()["x"]
    parts = {"a": lead, "b": lead.shift(1), "late": lead.shift(1)[300:], "new": lead[-3:]}
    table = pd.concat(parts, names=["station"]).to_frame("x")
    study = studies.compare_station_pooling(
        LINE, table, "x", station="station", history=3, n_jobs=2
    )
    assert study.scores.loc["with neighbours", "high"] < 0.98
    assert study.forecasts.groupby("station").size().to_dict().keys() == {"a", "b", "late"}


@pytest.mark.parametrize(
    ("study", "options", "message"),
    [
        (studies.compare_sampling_steps, {"every": [1, 4], "horizon": 6}, "multiple of each"),
        (studies.compare_sampling_steps, {"every": [1, 200]}, "too short|Cannot make"),
        (studies.compare_window_lengths, {"history": 5}, "leave history= out"),
        (studies.compare_subsurface_data, {"subsurface": ["well"]}, "triggers are"),
        (studies.compare_decompositions, {"decomposers": {"drift": None}}, "distinct names"),
        (studies.compare_error_weights, {"cv": 2, "n_splits": 3}, "takes the place"),
        (studies.compare_station_pooling, {}, "two stations"),
    ],
)
def test_bad_questions(study, options, message):
    with pytest.raises(ValueError, match=message):
        study(LINE, driven(), "x", **options)


@pytest.mark.parametrize("options", [{}, {"history": 5}])
def test_a_regressor_scores_the_same_bare_and_in_a_forecaster(table, options):
    models = {"bare": Ridge(), "wrapped": sc.SlopeForecaster("any", horizon=1, estimator=Ridge())}
    study = studies.compare_models(models, table, TARGET, cv=2, **options)
    assert_allclose(study.forecasts["wrapped"], study.forecasts["bare"])
    assert (study.unit, study.assumption) == ("mm", "")
    assert "in mm" in repr(study)


def test_known_triggers_help_and_the_result_says_what_it_assumes():
    blind, informed = (
        studies.compare_models({"line": LINE}, driven(0), "x", history=2, known_ahead=known)
        for known in (None, "piezometer")
    )
    assert informed.scores.loc["line", "rmse"] < 0.35 < 0.9 < blind.scores.loc["line", "rmse"]
    title = ComparisonDisplay.from_comparison(informed, ax=Figure().subplots()).ax_.get_title()
    assert all("perfect weather forecast" in text for text in (repr(informed), title))
    assert "perfect" not in repr(blind)
    options = {"subsurface": "piezometer", "known_ahead": "piezometer", "history": 2}
    ground = studies.compare_subsurface_data(LINE, driven(0), "x", **options)
    assert ground.known_ahead == ("piezometer",)
    assert ground.scores.loc["with subsurface", "ratio"] < 0.4


def test_an_uneven_record_is_scored_as_in_a_backtest(table):
    late = np.random.default_rng(0).integers(0, 3, len(table))
    table.index += pd.to_timedelta(late, "D")
    study = studies.compare_models({"ridge": Ridge()}, table, TARGET, history=4, cv=2)
    alone = sc.backtest(Ridge(), table, TARGET, history=4, cv=2).sort_values("origin")
    assert_allclose(study.forecasts["ridge"], alone["forecast"])
