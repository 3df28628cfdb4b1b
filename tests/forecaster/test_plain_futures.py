"""Simulated slopes whose future an engineer can see at a glance. The default has to see it too."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import slopecast as sc

TARGET = "displacement_mm"
BOUNDS = ["forecast", "lower", "upper"]


@pytest.fixture(params=range(2))
def rng(request):
    return np.random.default_rng(100 + request.param)


def record(rng, velocity, step, noise, **triggers):
    dates = pd.date_range("2012-01-01", periods=len(velocity), freq=step)
    moved = np.cumsum(velocity) + rng.normal(0, noise, len(dates))
    return pd.DataFrame({TARGET: moved, **triggers}, dates)


def movement(table, horizon, scenario=None):
    model = sc.SlopeForecaster(TARGET, horizon=horizon).fit(table)
    return model.predict(table, scenario)[BOUNDS] - table[TARGET].iloc[-1]


def lagged(values, steps):
    kept = np.exp(-1 / steps)
    return lfilter([1 - kept], [1, -kept], values - values[0]) + values[0]


def summers(rng, sizes):
    month = np.array([1, 1, 1, 1, 6, 25, 40, 18, 4, 1, 1, 1]) / 100
    return record(rng, np.outer(sizes, month).ravel(), "MS", 1)


@pytest.mark.parametrize("speed", [0.5, -30, 400])
def test_a_steady_speed_goes_on(rng, speed):
    result = movement(record(rng, np.full(300, speed), "D", 0.05), 7)
    assert result["forecast"].iloc[-1] == pytest.approx(7 * speed, rel=0.05)
    assert result["forecast"].between(result["lower"], result["upper"]).all()


def test_a_yearly_step_comes_again(rng):
    sizes = 180 * rng.uniform(0.85, 1.15, 6)
    moved = movement(summers(rng, sizes), 12)["forecast"].iloc[-1]
    assert moved == pytest.approx(sizes.mean(), rel=0.18)


def test_steps_that_shrink_go_on_shrinking(rng):
    moved = movement(summers(rng, [960, 480, 240, 120]), 12)["forecast"].iloc[-1]
    assert 25 < moved < 110


def test_a_new_pace_is_kept(rng):
    speed = np.repeat([2, 70], [110, 28]) * rng.lognormal(0, 0.1, 138)
    moved = movement(record(rng, speed, "W", 1), 4)["forecast"].iloc[-1]
    assert moved == pytest.approx(280, rel=0.15)


@pytest.mark.parametrize("days_left", [13, 25])
def test_a_run_to_failure_goes_on(rng, days_left):
    speed = 0.6 / np.minimum(np.arange(500, days_left - 7, -1) / 120, 1)
    truth = speed[-7:].sum()
    end = movement(record(rng, speed[:-7], "D", 0.4), 7).iloc[-1]
    assert end["forecast"] > 0.8 * truth
    assert end["lower"] < truth < end["upper"]


@pytest.mark.parametrize("spike", [-700, 700])
def test_a_wild_newest_reading_is_not_extrapolated_but_not_ruled_out(rng, spike):
    table = record(rng, np.full(250, 0.2), "D", 0.5)
    table.iloc[-1] += spike
    end = movement(table, 3).iloc[-1] / spike
    assert abs(end["forecast"]) < 0.1
    assert min(end) < -0.7
    assert max(end) > 2


@pytest.mark.parametrize("lasted", [1, 2, 20])
def test_a_fault_that_has_just_ended_leaves_no_trace(rng, lasted):
    table = record(rng, np.full(250, 0.2), "D", 0.5)
    clean = movement(table, 3)
    table.iloc[-1 - lasted : -1] += 700
    assert_allclose(movement(table, 3), clean, atol=1)


def test_a_surge_is_believed_from_its_second_step(rng):
    table = record(rng, np.r_[np.full(250, 0.2), 150, 220], "D", 0.5)
    assert movement(table, 1)["forecast"].item() > 100


@pytest.mark.parametrize("jump", [80, 9000])
def test_a_fault_at_one_station_leaves_the_others_alone(rng, jump):
    speeds = {"sound": 1.5, "faulty": 3}
    stations = {name: record(rng, np.full(140, v), "D", 0.2) for name, v in speeds.items()}
    site = pd.concat(stations, names=["station", "date"]).reset_index()
    site.loc[site.index[-1], TARGET] += jump
    result = sc.SlopeForecaster(TARGET, horizon=3).fit(site).predict(site)
    assert_allclose(result.query("station == 'sound'")["forecast"], [211.5, 213, 214.5], atol=1)


def rain_driven(rain):
    return 0.3 + 0.25 * np.maximum(lagged(rain, 2.5) - 15, 0)


def wet_winters(rng, n_weeks):
    return rng.gamma(0.8, 24, n_weeks) * (1 + 0.85 * np.cos(2 * np.pi * np.arange(n_weeks) / 52.18))


def test_a_storm_in_the_dry_season_is_answered_in_full(rng):
    rain, storm = wet_winters(rng, 286), [80, 60, 0, 0]
    table = record(rng, rain_driven(rain), "W", 0.3, rain_mm=rain)
    moved = movement(table, 4, {"rain_mm": storm})["forecast"].iloc[-1]
    assert moved == pytest.approx(rain_driven(np.r_[rain, storm])[-4:].sum(), rel=0.3)


def test_a_rapid_drawdown_moves_a_slope_faster_than_a_slow_one(rng):
    def drawdown(months, n_steps):
        return 170 - 24 * np.minimum(np.arange(1, n_steps + 1) / months, 1)

    years = [np.r_[drawdown(months, 8), 152, 164, 170, 170] for months in rng.integers(2, 8, 8)]
    level = np.concatenate([[170], *years])
    speed = 2 + 0.5 * np.maximum(lagged(level, 1.8) - level, 0) ** 2
    table = record(rng, speed, "MS", 1, reservoir_m=level)
    rapid, slow = (
        np.diff(movement(table, 6, {"reservoir_m": drawdown(months, 6)})["forecast"], prepend=0)
        for months in (1, 6)
    )
    assert rapid.max() > 2 * slow.max()


def test_neither_the_order_of_columns_nor_a_battery_matters(rng):
    rain = wet_winters(rng, 160)
    table = record(rng, rain_driven(rain), "W", 0.3, rain_mm=rain, upper_rain_mm=rain[::-1])
    other = table.assign(logger_battery_v=rng.normal(12.6, 0.1, 160)).iloc[:, ::-1]
    assert_allclose(movement(other, 4), movement(table, 4), atol=1e-3)


def test_like_years_give_a_narrow_interval(rng):
    end = movement(summers(rng, 150 * rng.uniform(0.92, 1.08, 8)), 12).iloc[-1]
    assert end["lower"] < 150 < end["upper"] < end["lower"] + 0.55 * 150


def test_a_slope_that_has_come_to_rest_stays_there(rng):
    assert movement(summers(rng, [400, 450, 380, 60, 5]), 12)["forecast"].iloc[-1] < 40


def test_chances_are_in_order_of_limit_time_and_rain(rng):
    rain = wet_winters(rng, 200)
    table = record(rng, rain_driven(rain), "W", 0.3, rain_mm=rain)
    model = sc.SlopeForecaster(TARGET, horizon=4).fit(table)
    asked = pd.MultiIndex.from_product([[TARGET], [1, 5, 20, 60], [1, 2, 3, 4]])
    limits = asked.to_frame(index=False, name=["station", "limit", "ahead"])
    storms = ({"rain_mm": size * np.array([1, 2, 0, 1])} for size in [0, 1, 9, 10, 30, 70, 75])
    found = [model.predict_exceedance(table, limits, scenario=s)["probability"] for s in storms]
    chances = np.reshape(found, (-1, 4, 4))
    for axis, way in enumerate([1, -1, 1]):
        assert (way * np.diff(chances, axis=axis) > -1e-6).all()
    assert chances[0, 2, -1] < 0.2 < 0.8 < chances[-1, 2, -1]
