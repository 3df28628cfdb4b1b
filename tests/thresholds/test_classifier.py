from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from thresholds.weather import LIMIT, drawn_down, moving, season, seasonal_only, weather, wet

from slopecast import ForecastSplit, LaggedWindow, TriggerThresholdClassifier, make_windows
from slopecast.plotting import ThresholdDisplay
from slopecast.thresholds._curve import _misfit

TABLE = weather()
SHARE = TABLE["rain_mm"].rolling(9).sum() / 90 - TABLE["reservoir_m"].diff(5).clip(upper=0) / 9


def windows(table, history=30, limit=LIMIT, own_step=True):
    triggers = list(table.columns.difference(["x_mm", "station"]))
    X, y = make_windows(table, "x_mm", history=history, known_ahead=triggers * own_step)
    return X, y > limit


def fitted(table, **params):
    return TriggerThresholdClassifier(**params).fit(*windows(table))


def test_finds_both_thresholds_and_their_periods():
    model = fitted(moving(TABLE, wet(TABLE) | drawn_down(TABLE)))
    assert (model.supported_, model.combine_) == (True, "either")
    assert (model.rain_period_, model.drawdown_period_) == (timedelta(9), timedelta(5))
    assert (model.rain_delay_, model.drawdown_delay_) == (timedelta(0), timedelta(0))
    assert_allclose([model.rain_threshold_, model.drawdown_threshold_], [65, 7], rtol=0.03)


@pytest.mark.parametrize(("cause", "idle"), [(wet, "drawdown"), (drawn_down, "rain")])
def test_an_idle_trigger_gets_no_threshold(cause, idle):
    model = fitted(moving(TABLE, cause(TABLE)))
    assert model.supported_
    assert model.thresholds_.query("threshold == inf").index.tolist() == [idle]


def test_triggers_that_add_up():
    model = fitted(moving(TABLE, SHARE > 1))
    assert model.combine_ == "sum"
    assert_allclose([model.rain_threshold_, model.drawdown_threshold_], [90, 9], rtol=0.05)


def test_finds_a_delay_and_the_best_gauge():
    table = TABLE[["rain_mm"]].assign(snowmelt_mm=weather(5)["rain_mm"])
    table = table.rename(columns={"rain_mm": "snowmelt_mm", "snowmelt_mm": "rain_mm"})
    model = fitted(moving(table, wet(TABLE).shift(3, fill_value=False)))
    assert model.thresholds_.loc["rain", "sensor"] == "snowmelt_mm"
    assert (model.rain_period_.days, model.rain_delay_.days) == (9, 3)
    assert (model.drawdown_threshold_, model.drawdown_period_) == (np.inf, None)


def test_only_rain_that_is_known_ahead_includes_the_step_itself():
    table = moving(TABLE[["rain_mm"]], wet(TABLE))
    for own_step, last in ((True, "label_end"), (False, "origin")):
        X, y = windows(table, own_step=own_step)
        model = TriggerThresholdClassifier().fit(X, y)
        sums = table["rain_mm"].rolling(model.rain_period_).sum()[X.index.get_level_values(last)]
        assert_allclose(model.loads(X)["rain"][30:], sums[30:])


@pytest.mark.parametrize("combine", ["either", "sum"])
@pytest.mark.parametrize("chance", [0.2, 0.5])
def test_more_never_lowers_the_chance_and_thresholds_stand_at_theirs(combine, chance):
    table = moving(TABLE, SHARE > 1, noise=1.5)
    X, _ = windows(table)
    model = fitted(table, combine=combine, chance=chance)
    before, rng = model.predict_proba(X)[:, 1], np.random.default_rng(0)
    wetter, lower = X.copy(), X.copy()
    wetter[X.filter(like="rain").columns] += rng.gamma(0.3, 5, (len(X), 31))
    lower[X.filter(like="reservoir").columns] -= rng.gamma(0.3, 1, (len(X), 31)).cumsum(axis=1)
    for worse in (wetter, lower):
        after = model.predict_proba(worse.reset_index(drop=True))[:, 1]
        assert (after >= before - 1e-12).all()
        assert after.mean() > before.mean()
    assert_allclose(model.chance_at(rain=model.rain_threshold_), chance)
    assert_allclose(model.chance_at(drawdown=model.drawdown_threshold_), chance)
    assert_array_equal(model.predict(X), before > chance)


def test_a_slope_that_moves_in_dry_weather_has_no_threshold():
    model = fitted(moving(TABLE[["rain_mm"]], ~wet(TABLE, size=20)))
    assert not model.supported_


def test_a_gap_is_not_read_as_dry():
    table = moving(TABLE[["rain_mm"]], wet(TABLE))
    model = fitted(table)
    table.iloc[-20:, 0] = np.nan
    X = make_windows(table, "x_mm", history=30)[0]
    X["rain_mm[t+1]"] = X["rain_mm[t]"]
    assert_allclose(model.loads(X)["rain"].iloc[-1], 9 * table["rain_mm"].mean(), rtol=0.1)


def test_a_shared_season_is_no_support():
    claims = [fitted(seasonal_only(seed)).supported_ for seed in range(20)]
    assert sum(claims) <= 1


def test_a_trigger_that_is_all_season_is_no_support():
    table = pd.DataFrame({"reservoir_m": 150 + 10 * season(TABLE.index)}, TABLE.index)
    assert not fitted(moving(table, drawn_down(table, 1, 0.15))).supported_


def test_months_at_several_stations():
    table = weather(n=72, step="MS")[["rain_mm"]]
    stations = [moving(table, wet(table, 2, 11)).assign(station=name) for name in "AB"]
    model = TriggerThresholdClassifier().fit(*windows(pd.concat(stations), 6, 30 * LIMIT))
    assert (model.supported_, model.rain_period_.days) == (True, 61)
    assert_allclose(model.rain_threshold_, 11, rtol=0.15)


def test_works_in_a_pipeline_and_a_search_even_before_the_first_pass():
    X, y = windows(moving(TABLE, wet(TABLE) & (TABLE.index.year > 2010)))
    pipeline = make_pipeline(LaggedWindow(12), TriggerThresholdClassifier())
    assert cross_val_score(pipeline, X, y, cv=ForecastSplit(4), error_score="raise")[-1] > 0.95
    space = {"laggedwindow__n_lags": [2, 12]}
    search = GridSearchCV(pipeline, space, scoring="neg_brier_score", cv=ForecastSplit(2))
    assert search.fit(X, y).best_params_ == {"laggedwindow__n_lags": 12}


def test_errors_name_their_cause():
    table = moving(TABLE, wet(TABLE))
    with pytest.raises(ValueError, match="rain= or reservoir="):
        fitted(table.set_axis(["a", "b", "x_mm"], axis=1))
    with pytest.raises(ValueError, match=r"no channel \['gauge'\]"):
        fitted(table, rain="gauge")
    X, y = windows(table)
    with pytest.raises(ValueError, match="only some steps"):
        TriggerThresholdClassifier().fit(X.drop(columns="rain_mm[t-2]"), y)
    with pytest.raises(ValueError, match="different origins"):
        TriggerThresholdClassifier().fit(X[1:], y[:-1])


@pytest.mark.parametrize("adds_up", [False, True])
def test_gradient_matches_finite_differences(adds_up):
    rng = np.random.default_rng(0)
    start, data = rng.normal(size=6), (rng.normal(size=(2, 50)), rng.integers(2, size=50), adds_up)
    expected = approx_fprime(start, lambda at: _misfit(at, *data)[0])
    assert_allclose(_misfit(start, *data)[1], expected, rtol=1e-4, atol=1e-5)


def test_display_marks_what_was_never_seen():
    X, y = windows(moving(TABLE, wet(TABLE) | drawn_down(TABLE)))
    display = ThresholdDisplay.from_estimator(TriggerThresholdClassifier().fit(X, y), X, y)
    labels = display.ax_.get_xlabel(), display.ax_.get_ylabel()
    assert labels == ("rain_mm in 9 days", "Fall of reservoir_m in 5 days")
    assert [len(line.get_xdata()) for line in display.ax_.lines] == [(~y).sum(), y.sum()]
    unseen = display.chart.is_unseen
    assert unseen[-1].all()
    assert unseen[:, -1].all()
    assert not unseen[10, 0]
