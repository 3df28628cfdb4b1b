import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from statsmodels.api import OLS, add_constant

import slopecast as sc
from slopecast import metrics
from slopecast.metrics._scorers import _SCORERS

ACTUAL, FORECAST = [1, 2, 0, 9], [2, 2, 0, 6]


def test_point_scores_by_hand():
    assert metrics.skill_score(ACTUAL, FORECAST) == pytest.approx(1 - np.sqrt(10 / 86))
    assert metrics.mean_absolute_scaled_error(ACTUAL, FORECAST, [0, 3, 2]) == 0.5
    assert metrics.mean_absolute_scaled_error(ACTUAL, FORECAST, history=[0, 3, 2]) == 0.5
    smape = metrics.symmetric_mean_absolute_percentage_error(ACTUAL, FORECAST)
    assert smape == pytest.approx((2 / 3 + 6 / 15) / 4)
    assert metrics.movement_weighted_error(ACTUAL, FORECAST) == pytest.approx(np.sqrt(82 / 12))
    assert metrics.fast_period_error(ACTUAL, FORECAST) == 3
    by_pace = metrics.errors_by_pace(ACTUAL, FORECAST, limit=2)
    assert by_pace[["rows", "mae", "bias"]].to_numpy().tolist() == [[2, 0.5, 0.5], [2, 1.5, -1.5]]


def test_interval_scores_by_hand():
    lower, upper = [0, 2, 1, 4], [2, 3, 2, 7]
    assert metrics.interval_coverage(ACTUAL, lower, upper) == 0.5
    assert metrics.interval_width(lower, upper) == 1.75
    assert metrics.interval_score(ACTUAL, lower, upper, 0.8) == pytest.approx(1.75 + 10 * 3 / 4)


def test_adjusted_r2_matches_statsmodels():
    X, y = np.split(np.random.default_rng(0).normal(size=(30, 4)), [3], axis=1)
    fit = OLS(y, add_constant(X)).fit()
    assert metrics.adjusted_r2_score(y, fit.fittedvalues, 3) == pytest.approx(fit.rsquared_adj)


@pytest.mark.parametrize("name", _SCORERS)
def test_each_scorer_prefers_the_better_model(name, table):
    X, y = sc.make_windows(table, "displacement_mm", history=12, horizon=2)

    def score(regressor):
        model = make_pipeline(sc.LaggedWindow(3), sc.ConformalRegressor(regressor, cv=2))
        scorer, cv = metrics.get_scorer(name), sc.ForecastSplit(1, test_size=0.3)
        return cross_val_score(model, X, y, scoring=scorer, cv=cv, error_score="raise")[0]

    good, bad = score(sc.DriftRegressor(1)), score(sc.NoChangeRegressor())
    assert 0.75 < good <= 1 if name == "interval_coverage" else good > bad


def test_clear_errors(windows):
    with pytest.raises(ValueError, match="one shape"):
        metrics.skill_score([1, 2], [[1, 2], [3, 4]])
    with pytest.raises(ValueError, match="Choose from"):
        metrics.get_scorer("mase")
    with pytest.raises(TypeError, match="ConformalRegressor"):
        metrics.get_scorer("interval_coverage")(LinearRegression().fit(*windows), *windows)


@pytest.mark.parametrize("model", [LinearRegression(), sc.DriftRegressor()])
def test_the_mase_scorer_is_sktimes_over_the_training_period(model, table):
    from sktime.performance_metrics.forecasting import mean_absolute_scaled_error

    X, y = sc.make_windows(table, "displacement_mm", history=4)
    scorer, cv = metrics.get_scorer("neg_mase"), sc.ForecastSplit(3)
    found = cross_val_score(model, X, y, scoring=scorer, cv=cv)
    for score, (train, test) in zip(found, cv.split(X), strict=True):
        forecast = model.fit(X.iloc[train], y.iloc[train]).predict(X.iloc[test])
        before = table["displacement_mm"][: X.index[test[0]][0]].to_numpy()
        actual = y.to_numpy()[test]
        assert -score == pytest.approx(mean_absolute_scaled_error(actual, forecast, y_train=before))
    in_metres = cross_val_score(model, X / 1000, y / 1000, scoring=scorer, cv=cv)
    assert in_metres == pytest.approx(found)
    in_last_window = metrics.mean_absolute_scaled_error(actual, forecast, before[-4:])
    assert -scorer(model, X.iloc[test], actual) == pytest.approx(in_last_window)


def test_mase_pools_the_steps_that_were_read_at_all_stations(panel):
    panel.loc[[10, 81, 100], "displacement_mm"] = np.nan
    X, y = sc.make_windows(panel, "displacement_mm", history=4, horizon=2)
    _, test = next(sc.ForecastSplit(1, test_size=0.2).split(X))
    before = panel[panel["date"] <= X.index[test[0]][0]]
    mean_step = before.groupby("station")["displacement_mm"].diff().abs().mean()
    model = sc.NoChangeRegressor().fit(X, y)
    score = metrics.get_scorer("neg_mase")(model, X.iloc[test], y.iloc[test])
    assert -score == pytest.approx(y.iloc[test].abs().mean(axis=None) / mean_step)
