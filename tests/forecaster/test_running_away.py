"""A run-up is carried on, between bounds that cover both its failing and its stopping."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import slopecast as sc
from slopecast.forecaster._running_away import Courses

TARGET = "displacement_mm"
BOUNDS = ["forecast", "lower", "upper"]


def record(speeds, noise=0.3, step="D", name=TARGET):
    moved = np.cumsum(speeds) + np.random.default_rng(7).normal(0, noise, len(speeds))
    return pd.DataFrame({name: moved}, pd.date_range("2015", periods=len(speeds), freq=step))


def movement(table, horizon, **options):
    target = table.columns[0]
    rows = sc.SlopeForecaster(target, horizon=horizon, **options).fit(table).predict(table)
    return (rows[BOUNDS] - table[target].iloc[-1]).assign(may_fail=rows["may_fail"])


def doubling(n_doublings):
    return np.r_[np.full(200, 0.4), 0.4 * 2.0 ** np.arange(1, n_doublings + 1)]


def toward_failure(n_steps, left):
    """Creep, and then 70 steps over which inverse velocity would fall to zero."""
    return 0.6 / np.minimum(np.arange(n_steps + left, left, -1) / 70, 1)


@pytest.mark.parametrize(("step", "scale"), [("D", 1), ("W", -0.001), ("6h", 50)])
def test_a_doubling_speed_goes_on_and_the_bounds_cover_stopping(step, scale):
    speeds = doubling(10)
    end = movement(scale * record(speeds[:-2], step=step), 2)[BOUNDS].iloc[-1] / scale
    assert end["forecast"] == pytest.approx(speeds[-2:].sum(), rel=0.25)
    assert end.max() > speeds[-2:].sum()
    assert end.min() < speeds[-3] < end["forecast"]


@pytest.mark.parametrize("past", ["an outage", "yearly surges"])
def test_the_past_does_not_turn_a_run_up_into_slowing(past):
    speeds = toward_failure(1560, left=5)
    if past == "yearly surges":
        speeds += 12 * np.exp(-(((np.arange(1560) % 365 - 230) / 18) ** 2))
    table = record(speeds[:-7])
    result = movement(table.drop(table.index[-12:-2]) if past == "an outage" else table, 7)
    assert result["forecast"].iloc[-1] > 7 * speeds[-8]
    assert result["upper"].iloc[-1] > speeds[-7:].sum()


def test_dense_readings_do_not_average_the_last_rise_away():
    speeds = 300 / np.arange(1500.0, 2, -1)
    end = movement(record(speeds[:-3], step="10s"), 3).iloc[-1]
    assert end["forecast"] == pytest.approx(speeds[-3:].sum(), rel=0.15)
    assert end["upper"] > speeds[-3:].sum()


def test_the_onset_of_a_yearly_step_is_not_carried_through_the_dry_months():
    year = [2, 2, 5, 12, 30, 75, 20, 3, 2, 2, 2, 2]
    speeds = np.r_[np.tile(year, 2), 1.3 * np.array(year[:6])]
    result = movement(record(speeds, noise=2, step="MS"), 3)
    assert result["may_fail"].iloc[-1]
    assert result["forecast"].iloc[-1] < speeds[-1] < result["upper"].iloc[-1] < 3 * speeds[-1]


def test_past_the_failure_the_bounds_are_finite_and_flagged():
    table = record(toward_failure(300, left=10))
    result = movement(table, 30)
    assert np.isfinite(result[BOUNDS]).all(axis=None)
    assert result["forecast"].between(result["lower"], result["upper"]).all()
    opens = (sc.predict_failure_time(table[TARGET]).earliest - table.index[-1]).days
    assert not result["may_fail"].iloc[0]
    assert result["may_fail"].iloc[opens + 1 :].all()


def test_a_steady_slope_and_rising_water_are_not_flagged():
    assert not movement(record(np.full(200, 30.0)), 7)["may_fail"].any()
    assert not movement(record(doubling(8), name="groundwater_level_m"), 7)["may_fail"].any()


def test_an_estimator_keeps_its_own_forecast_but_is_flagged():
    result = movement(record(doubling(8)), 4, estimator=sc.NoChangeRegressor())
    assert_allclose(result["forecast"], 0, atol=1e-9)
    assert result["may_fail"].iloc[-1]


def test_the_chances_cover_both_failing_and_stopping():
    speeds = doubling(10)
    table, goes_on = record(speeds[:-2]), speeds[-2:].sum()
    limits = pd.DataFrame({"station": TARGET, "limit": [goes_on / 3, 0.8 * goes_on, 9 * goes_on]})
    model = sc.SlopeForecaster(TARGET, horizon=2).fit(table)
    held, doubled, far_beyond = model.predict_exceedance(table, limits)["probability"]
    assert 0.95 > held > doubled > 0.4
    assert far_beyond < 0.05


def test_a_backtest_of_a_run_up_equals_the_live_forecast():
    table = record(toward_failure(160, left=1))
    table.iloc[-25] += 80
    table.iloc[-18:-15] = np.nan
    model = sc.SlopeForecaster(TARGET, horizon=3)
    result = model.backtest(table, test_starts=table.index[[-30]])
    model.fit(table.iloc[:-29])
    for origin, replayed in result.groupby("origin"):
        live = replayed[["date"]].merge(model.predict(table[:origin]))
        assert_allclose(live[BOUNDS], replayed[BOUNDS], 1e-5, err_msg=str(origin))
        assert live["may_fail"].tolist() == replayed["may_fail"].tolist()
    assert result["may_fail"].any()


@pytest.mark.parametrize(
    "travelled", [lambda time: np.exp(time / 8), lambda time: -np.log(12 - time)]
)
def test_the_courses_recover_a_known_law(travelled):
    age, ahead = np.arange(11.0)[None], np.arange(1.0, 4)
    courses = Courses.fit(age, travelled(-age), 0 * age + 1e-4, np.array([20.0]))
    found = courses.quantile(courses.movement(ahead, 10), 0.5)[0]
    assert_allclose(found, travelled(ahead) - travelled(0), rtol=0.12)
    assert courses.roughness < 0.05
