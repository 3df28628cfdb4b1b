"""Random mixtures of a past, an ending, a sensor and its faults, judged as a whole."""

import numpy as np
import pandas as pd
import pytest
from alerts.slopes import at, levels, to_failure
from scipy.signal import lfilter


def speeds_of(past, days, rng):
    """Return the speed as a multiple of the creep."""
    if past == "calming":
        return 1 + rng.uniform(5, 40) * np.exp(-((days / rng.uniform(50, 150)) ** 2))
    if past == "seasons":
        return 1 + rng.uniform(3, 20) * np.sin(np.pi * (days / 365 + rng.random())) ** 12
    since = np.maximum(days[:, None] - rng.uniform(0, days[-1], 6), 0) / rng.uniform(3, 10)
    return 1 + (past == "storms") * rng.uniform(5, 30) * (since * np.exp(-since)).sum(axis=1)


def read(truth, size, rng):
    errors = [
        rng.normal(size=len(truth)),
        0.7 * rng.standard_t(4, len(truth)),
        lfilter([0.6], [1, -0.8], rng.normal(size=len(truth))),
    ]
    readings = 200 + truth + size * errors[rng.integers(3)]
    if rng.random() < 0.2:
        readings = 3 * size * np.round(readings / (3 * size))
    spike, reset, zero, gap = rng.integers(20, len(truth) - 20, 4)
    readings[spike] += (rng.random() < 0.3) * size * rng.uniform(-60, 60)
    readings[reset:] -= (rng.random() < 0.3) * truth[reset]
    readings[zero] *= rng.random() > 0.3
    readings[gap : gap + rng.integers(12)] = np.nan
    return readings


def outcome(seed):
    rng = np.random.default_rng(seed)
    past, fails = ("steady", "calming", "seasons", "storms")[seed % 4], seed % 8 > 3
    step, creep = rng.choice([0.25, 1, 1, 7]), 10 ** rng.uniform(-1, 0.3)
    days = np.arange(0, rng.uniform(900, 2000), step)
    truth = creep * step * speeds_of(past, days, rng).cumsum()
    if fails:
        onset = days[-1] - rng.uniform(40, 120) * max(step / 2, 1)
        truth += to_failure(days, onset, days[-1] + step, creep) - creep * days
    size = creep * max(step, 1) * rng.uniform(0.1, 1)
    found = levels(at(days, read(truth, size, rng)), unit="mm")
    shares = [(found >= level).mean() for level in ("warning", "alarm")]
    return past, fails, found.iloc[-1], *shares


@pytest.fixture(scope="module")
def slopes():
    return pd.DataFrame(
        map(outcome, range(320)), columns=["past", "fails", "end", "warning", "alarm"]
    )


def test_failures_end_in_alarm_whatever_their_past(slopes):
    failures = slopes[slopes["fails"]]
    assert (failures["end"] == "alarm").groupby(failures["past"]).mean().min() >= 0.9
    assert failures["end"].isin(["warning", "alarm"]).mean() >= 0.99


def test_steady_slopes_are_seldom_warned(slopes):
    assert (slopes.query("past == 'steady' and not fails")["warning"] > 0).mean() <= 0.1


def test_slopes_that_surge_and_survive_are_seldom_in_alarm(slopes):
    surging = slopes.query("past != 'steady' and not fails")
    assert surging["warning"].mean() <= 0.08
    assert surging["alarm"].mean() <= 0.015
