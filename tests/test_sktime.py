import numpy as np
import pytest
from numpy.testing import assert_allclose
from sktime.forecasting.model_evaluation import evaluate
from sktime.performance_metrics.forecasting import MeanAbsoluteError
from sktime.split import ExpandingWindowSplitter
from sktime.utils.estimator_checks import check_estimator, parametrize_with_checks

from slopecast import SlopeForecaster
from slopecast.sktime import SktimeForecaster

TARGET = "displacement_mm"


@parametrize_with_checks([SktimeForecaster])
def test_sktime_checks(obj, test_name):
    check_estimator(obj, tests_to_run=test_name, raise_exceptions=True)


def parts(table):
    return table[TARGET], table[["rain_mm"]]


def test_agrees_with_slope_forecaster_before_and_after_updates(table):
    model = SktimeForecaster().fit(*parts(table[:120]), fh=[1, 3])
    direct = SlopeForecaster(TARGET, horizon=3, coverage=0.8).fit(table[:120])
    for end, refit in ((120, False), (130, False), (140, True)):
        model.update(*parts(table[end - 10 : end]), update_params=refit)
        expected = (direct.fit(table[:end]) if refit else direct).predict(table[:end]).iloc[[0, 2]]
        assert list(model.predict().index) == list(expected["date"])
        assert_allclose(model.predict(), expected["forecast"])
        assert_allclose(model.predict_interval(coverage=0.8), expected[["lower", "upper"]])


def test_steps_count_from_the_cutoff_when_the_last_readings_are_missing(table):
    table.iloc[-2:, 0] = np.nan
    expected = SlopeForecaster(TARGET, horizon=3).fit(table).predict(table).iloc[-1]
    forecast = SktimeForecaster().fit(*parts(table)).predict(1)
    assert forecast.to_dict() == {expected["date"]: pytest.approx(expected["forecast"])}


def test_future_triggers_are_used_only_if_declared(table):
    storm = table[["rain_mm"]][140:] + 300
    blind = SktimeForecaster().fit(table[TARGET][:140], table[["rain_mm"]], fh=[1, 2])
    direct = SlopeForecaster(TARGET, horizon=2).fit(table[:140])
    assert_allclose(blind.predict(X=storm), direct.predict(table[:140])["forecast"])
    told = SktimeForecaster(known_ahead=["rain_mm"]).fit(*parts(table[:140]), fh=[1, 2])
    expected = direct.predict(table[:140], {"rain_mm": storm["rain_mm"][:2]})
    assert_allclose(told.predict(X=storm), expected["forecast"])
    assert len(told.predict(1, storm[:1])) == 1
    blank = direct.predict(table[:140], {"rain_mm": [None, storm["rain_mm"].iloc[1]]})
    assert_allclose(told.predict([1, 2], storm[1:]), blank["forecast"])
    with pytest.raises(ValueError, match="needs an X"):
        told.predict()


@pytest.mark.parametrize("strategy", ["refit", "update", "no-update_params"])
def test_runs_under_evaluate(table, strategy):
    y, X = parts(table.to_period())
    cv = ExpandingWindowSplitter([1, 2], initial_window=120, step_length=12)
    scores = evaluate(
        SktimeForecaster(), cv, y, X, strategy, MeanAbsoluteError(), error_score="raise"
    )
    assert len(scores) == 3
    assert scores["test_MeanAbsoluteError"].mean() < 1.5 * y.diff().abs().mean()
