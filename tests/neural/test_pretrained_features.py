"""The pretrained network's features, against independent references and the model card."""

import re
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import nnls
from scipy.signal import lfilter

from slopecast.neural.pretrained.features import (
    Channels,
    Requests,
    build_inputs,
    fading_mean,
    feature_names,
)
from slopecast.neural.pretrained.features._responses import Regression
from slopecast.neural.pretrained.training._batches import draw_examples

CARD = (Path(__file__).parents[2] / "docs" / "model-card.md").read_text("utf-8")


def guesses(target, horizon, steps_per_year, triggers=None, scenario=None):
    """Return each guess of the movement from the end of one record."""
    triggers = {slot: values[None] for slot, values in (triggers or {}).items()}
    scenario = {slot: values[None] for slot, values in (scenario or {}).items()}
    requests = Requests(np.array([0]), np.array([len(target) - 1]), np.array([[horizon]]), scenario)
    inputs, unit = build_inputs(Channels(target[None], None, triggers, steps_per_year), requests)
    return dict(zip(feature_names().guesses, inputs.guesses[0, 0] * unit[0, 0], strict=True))


def test_the_model_card_explains_every_feature_and_no_other():
    listed = set()
    for cell in re.findall(r"^\| (`.*?`) \|", CARD.partition("## Features")[2], re.MULTILINE):
        for pattern in re.findall(r"`(.*?)`", cell):
            parts = [part.split(",") for part in re.split("[{}]", pattern)]
            listed |= set(map("".join, product(*parts)))
    assert listed == set().union(*feature_names())


def test_fading_mean_is_that_of_pandas():
    values = np.random.default_rng(0).normal(size=60)
    values[[0, 1, 20, 21, 22]] = np.nan
    expected = pd.Series(values).ewm(alpha=1 - np.exp(-1 / 7)).mean().fillna(0)
    assert_allclose(fading_mean(values[None], 7)[0], expected)


@pytest.mark.parametrize("non_negative", [False, True])
def test_regression_is_weighted_least_squares_since_the_restart(non_negative):
    rng = np.random.default_rng(0)
    terms = rng.normal(3, [[1], [10], [0.1]], (3, 200))
    response = np.array([2, -0.3, 5]) @ terms + rng.normal(size=200)
    requests = Requests(np.zeros(2, int), np.array([150, 90]), np.ones((2, 1), int))
    restart = np.arange(200)[None] == 30
    fit = Regression.gather(response[None], list(terms[:, None]), restart, 50, requests)
    found, _ = fit.solve(np.full(3, 1e-9), np.ones(2) if non_negative else None)
    for origin, coefficients in zip(requests.origin, found, strict=True):
        steps = np.arange(30, origin + 1)
        weights = np.exp((steps - origin) / 50)
        columns = np.vstack([response, terms])[:, steps]
        centred = (columns.T - np.average(columns, 1, weights)) * np.sqrt(weights)[:, None]
        solve = nnls if non_negative else np.linalg.lstsq
        assert_allclose(coefficients, solve(centred[:, 1:], centred[:, 0])[0], atol=1e-6)


def test_every_guess_of_a_velocity_carries_a_straight_line_on():
    found = guesses(-3.0 * np.arange(300), 5, 52)
    for name, movement in found.items():
        if not re.search("none|threshold|season_level", name):
            assert movement == pytest.approx(-15, rel=0.011), name


def test_seasonal_guesses_follow_years_that_halve():
    season = np.r_[np.zeros(5), 20, 60, 20, np.zeros(4)]
    found = guesses(np.r_[0, np.outer([8, 4, 2, 1], season).cumsum()], 12, 12)
    assert found["last_season"] == pytest.approx(100)
    assert found["season_times_trend"] == pytest.approx(50, rel=0.1)


def test_inverse_velocity_follows_a_run_to_failure():
    travelled = -np.log(1 - np.arange(95) / 100)
    found = guesses(travelled[:81], 7, 365.25)
    assert found["inverse_velocity_1.5"] == pytest.approx(travelled[87] - travelled[80], rel=0.1)


def test_the_response_models_recover_a_known_slope_and_a_known_well():
    rain = np.random.default_rng(0).gamma(0.7, 10, 600)
    rain[-4:] = 40
    given = {"triggers": {"rain": rain[:-4]}, "scenario": {"rain": rain[-4:]}}
    kept = np.exp(-1 / 5)
    slope = np.cumsum(1 + lfilter([1 - kept], [1, -kept], rain))
    well = lfilter([1], [1, -0.93], rain)
    for name, target in (("threshold_alone", slope), ("settling", well)):
        found = guesses(target[:-4], 4, 52, **given)[name]
        assert found == pytest.approx(target[-1] - target[-5], rel=0.1)


@pytest.mark.parametrize("seed", range(4))
def test_training_examples_are_finite(seed):
    inputs, truth = draw_examples(4, np.random.default_rng(seed))
    assert all(np.isfinite(field).all() for field in (*inputs, *truth))
