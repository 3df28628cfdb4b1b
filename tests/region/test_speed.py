import numpy as np
import pandas as pd
import pytest

from slopecast.region._scene import Scene
from slopecast.region._series_fit import Parts
from slopecast.region._speed import present_speed
from slopecast.region._trends import fit_trends

SCENE = Scene.of(pd.date_range("2020", periods=150, freq="12D"), "mm")
TIME = SCENE.time
COURSES = {
    "steady": (40 * TIME, 40),
    "a new speed": (60 * np.maximum(TIME + 1, 0), 60),
    "accelerating": (-50 * np.maximum(TIME + 1, 0) ** 2, -100),
    "doubling": (50 * np.exp(4 * TIME), 200),
    "slowed again": (np.interp(TIME, [-2, -0.7, 0], [0, 130, 151]), 30),
    "across a wrong cycle": (50 * np.maximum(TIME + 1, 0) ** 2 + 28 * (TIME > -0.4), 100),
}


def speeds_of(series):
    parts = fit_trends(series, SCENE).parts
    return [
        present_speed(row, Parts(*own), SCENE) for row, *own in zip(series, *parts, strict=True)
    ]


@pytest.mark.parametrize("name", COURSES)
def test_the_speed_is_that_of_now_and_its_error_is_honest(name):
    course, true = COURSES[name]
    series = course + 3 * np.sin(2 * np.pi * TIME) + np.random.default_rng(0).normal(size=(12, 150))
    series[:, [20, 140]] = np.nan
    speeds = speeds_of(series)
    velocity, error = np.array([(speed.velocity, speed.error) for speed in speeds]).T
    assert np.median(velocity) == pytest.approx(true, rel=0.08)
    assert np.mean(np.abs(velocity - true) < 2 * error) > 0.8
    assert np.median(error) < 0.15 * abs(true)
    assert (np.mean([speed.is_steady for speed in speeds]) > 0.5) == (name == "accelerating")


def test_the_error_allows_for_a_noise_that_wanders():
    rng = np.random.default_rng(0)
    walk = rng.normal(0, 0.3, (200, 150)).cumsum(axis=1)
    series = 15 * np.maximum(TIME + 2, 0) ** 2 + rng.normal(size=walk.shape) + walk
    velocity, error = np.array([(speed.velocity, speed.error) for speed in speeds_of(series)]).T
    assert np.mean(np.abs(velocity - 60) < 2 * error) > 0.88
    assert np.median(error) < 2 * np.std(velocity)
