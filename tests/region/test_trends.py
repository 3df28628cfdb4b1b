import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from slopecast.region._scene import Scene
from slopecast.region._trends import fit_trends

DATES = pd.Timestamp("2019") + pd.to_timedelta(np.cumsum([12] * 80 + [6] * 100), "D")
SCENE = Scene.of(DATES, "mm")
TIME = SCENE.time


def noise(rows, size=2.0, seed=0):
    return np.random.default_rng(seed).normal(0, size, (rows, len(TIME)))


def test_velocity_and_change_match_least_squares():
    series = 7 * TIME + 3 * np.sin(2 * np.pi * TIME + 1) + noise(1)[0]
    series[[5, 90, 91]] = np.nan
    trends = fit_trends(series[None], SCENE)
    waves = [wave(2 * np.pi * k * TIME) for k in (1, 2) for wave in (np.sin, np.cos)]
    design = np.column_stack([np.ones_like(TIME), TIME, *waves])
    plain = sm.OLS(series, design, missing="drop").fit()
    bend = np.maximum(TIME - trends.onset[0], 0)
    bent = sm.OLS(series, np.column_stack([design, bend]), missing="drop").fit()
    assert_allclose(trends.velocity, plain.params[1], rtol=1e-4)
    assert_allclose(trends.change, bent.params[-1], atol=1e-3)
    assert_allclose(trends.recent_velocity, bent.params[1] + bent.params[-1], atol=1e-3)
    assert plain.bse[1] * 0.99 < trends.velocity_error[0] < plain.bse[1] * 1.3


@pytest.mark.parametrize("drift", [0, 2])
def test_errors_match_the_scatter_of_the_estimates(drift):
    walk = np.cumsum(noise(600, drift, 1) * np.sqrt(np.diff(TIME, prepend=TIME[0])), axis=1)
    series = 5 * TIME + noise(600) + walk
    trends = fit_trends(series, SCENE.learned_from(series), least_step=2.5)
    assert 0.8 < np.std((trends.velocity - 5) / trends.velocity_error) < 1.2 + 0.3 * drift
    assert np.mean(np.abs(trends.change / trends.change_error) < 2) > 0.88
    assert not trends.is_speeding_up().any()


@pytest.mark.parametrize("sign", [1, -1])
def test_a_speed_up_is_dated_and_sized_beside_a_jump_and_a_spike(sign):
    series = 10 * TIME + 60 * np.maximum(TIME + 0.8, 0) + noise(1)[0]
    series[60:] += 28
    series[30] -= 40
    trends = fit_trends(sign * series[None], SCENE)
    assert trends.is_speeding_up()[0]
    assert_allclose(trends.onset, -0.8, atol=0.1)
    assert_allclose(trends.recent_velocity, sign * 70, atol=5)
    assert_allclose(trends.jumps, sign * 28, atol=3)


def test_no_jump_is_a_speed_up_wherever_it_falls():
    steps = 28.0 * np.triu(np.ones((len(TIME), len(TIME))))[2:]
    trends = fit_trends(steps + noise(len(steps)), SCENE)
    assert not trends.is_speeding_up().any()
    assert np.abs(trends.velocity).max() < 1.5


def test_a_surge_in_the_last_two_readings_is_no_pair_of_faults():
    series = noise(1)
    series[0, -2:] += [25, 80]
    trends = fit_trends(series, SCENE)
    assert trends.is_speeding_up()[0]
    assert trends.recent_velocity[0] > 2000


def test_repeated_slips_the_same_way_stay_in_the_velocity():
    series = 30.0 * (np.arange(len(TIME)) // 35) + noise(1)
    trends = fit_trends(series, SCENE)
    assert_allclose(trends.velocity, np.polyfit(TIME, series[0], 1)[0], rtol=0.1)


def test_slowing_down_is_no_speed_up_but_starting_again_is():
    stopping = 80 * np.minimum(TIME + 1.5, 0)
    restarting = stopping + 40 * np.maximum(TIME + 0.4, 0)
    trends = fit_trends(np.array([stopping, restarting]) + noise(2), SCENE)
    assert trends.is_speeding_up().tolist() == [False, True]


def test_exact_blank_and_short_series_give_plain_answers():
    series = np.array([0 * TIME, 12 * TIME + 1000, np.nan * TIME, 4 * TIME])
    series[3, 4:] = np.nan
    trends = fit_trends(series, SCENE)
    assert_allclose(trends.velocity, [0, 12, np.nan, 4], atol=1e-2)
    assert not trends.is_speeding_up().any()


def test_coming_back_from_a_slight_swing_is_no_speed_up_but_going_on_is():
    swing = np.interp(TIME, [-1.1, -0.4, 0], [0, 6, 1])
    onward = np.interp(TIME, [-1.1, -0.4, 0], [0, 6, -15])
    trends = fit_trends(np.array([swing, onward]) + noise(2, 0.3), SCENE)
    assert (trends.significance > 6).all()
    assert trends.is_speeding_up().tolist() == [False, True]


@pytest.mark.parametrize("scene", [SCENE, SCENE.for_contrasts()])
def test_the_errors_under_drift_are_the_same_either_way(scene):
    series = noise(100) + noise(100, 0.4, 1).cumsum(axis=1)
    up, down = (fit_trends(one, scene.learned_from(one)) for one in (series, -series))
    assert_allclose(up.change_error, down.change_error, rtol=1e-4)
