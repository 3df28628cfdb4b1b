"""Danger never reads as normal, and a quiet slope stays quiet, at every step."""

import numpy as np
import pandas as pd
import pytest
from alerts.slopes import (
    HOUR,
    MONTH,
    assess,
    at,
    creep,
    daily,
    failing,
    levels,
    noise,
    spells,
    to_failure,
    wet_seasons,
)
from scipy.signal import lfilter

from slopecast.datasets import load_cleveland_corral

STEPS = pytest.mark.parametrize(
    "step", [HOUR, 1, 12, MONTH], ids=["hourly", "daily", "12D", "monthly"]
)
NOISES = {
    "white": lambda rng, n: rng.normal(size=n),
    "autocorrelated": lambda rng, n: lfilter([0.6], [1, -0.8], rng.normal(size=n)),
    "heavy-tailed": lambda rng, n: rng.standard_t(3, n) / np.sqrt(3),
}


@STEPS
@pytest.mark.parametrize("kind", NOISES)
def test_steady_creep_warns_at_most_once_in_ten_years(kind, step):
    rng = np.random.default_rng(0)
    days = np.arange(0, 1826, step)
    n_records = 2 if step < 1 else 20
    records = [at(days, 0.1 * days + 2 * NOISES[kind](rng, len(days))) for _ in range(n_records)]
    assert (
        sum(spells(levels(record, unit="mm") >= "warning") for record in records) <= n_records / 2
    )


@pytest.mark.parametrize("step", [1, 30])
def test_a_coarse_sensor_that_begins_with_one_value_is_not_held_to_that_speed(step):
    ticks = np.round(0.15 * np.arange(400) + noise(400, 0.1) - 0.4)
    ticks[:6] = 0
    assert levels(at(step * np.arange(400), 2 * ticks), unit="mm").max() < "warning"


def test_levels_rise_to_alarm_before_failure():
    alerts = assess(failing())
    assert (alerts["level"][:7] == "no_data").all()
    assert (alerts["level"][7:200] == "normal").all()
    assert (alerts["level"][-30:] >= "warning").all()
    assert (alerts["level"][-4:] == "alarm").all()
    assert alerts["since"].iloc[-1] == alerts.index[alerts["level"] == "alarm"][0]
    assert not alerts["reason"].str.contains(r"\bnan\b|\binf\b").any()


@pytest.mark.parametrize(
    ("factor", "level"), [(1.6, "normal"), (2.5, "watch"), (16, "watch"), (30, "warning")]
)
def test_multiples_of_the_usual_speed(factor, level):
    # Long after the change, so that it is the speed that speaks and not acceleration.
    speed = np.r_[np.ones(3000), np.full(1100, factor)]
    assert levels(daily(speed.cumsum() + noise(4100, 0.02))).iloc[-1] == level


def test_twenty_uneven_readings_with_no_steady_phase():
    days = np.sort(np.random.default_rng(0).choice(90, 20, replace=False))
    last = assess(at(days, -100 * np.log(100 - days) + noise(20, 0.5))).iloc[-1]
    assert last["level"] >= "warning"
    assert "sustained acceleration" in last["reason"]


def test_reading_more_often_in_a_crisis_cancels_nothing():
    days = np.r_[np.arange(0, 1150, 30), np.arange(1150, 1190), np.arange(1190, 1197, HOUR)]
    found = levels(at(days, to_failure(days, 1100, 1200) + noise(len(days), 2)))
    assert found[-168:].min() >= "warning"
    assert found.iloc[-1] == "alarm"


def test_the_first_reading_after_an_outage_counts():
    table = failing()
    assert levels(table.drop(table.index[-80:-1])).iloc[-1] >= "watch"
    assert levels(table.drop(table.index[-35:-5])).iloc[-1] == "alarm"


@STEPS
def test_a_speed_does_not_become_usual_by_lasting(step):
    days = np.arange(0, 1500, step)
    moved = 0.1 * days + 20 * np.maximum(days - 400, 0)
    assert levels(at(days, moved + noise(len(days))))[days > 440].min() >= "warning"


@pytest.mark.parametrize(("rate", "level"), [(3, "normal"), (6, "watch"), (60, "warning")])
def test_speeds_that_are_never_normal(rate, level):
    table = creep(60, rate, 0.2)
    assert levels(table, unit="mm").iloc[-1] == level
    assert levels(table / 1000, unit="m").iloc[-1] == level
    unknown = assess(table).iloc[-1]
    assert unknown["level"] == "normal"
    assert "unit is unknown" in unknown["reason"]


@STEPS
def test_a_level_comes_down_step_by_step_once_the_slope_rests(step):
    every = np.arange(700)
    days = np.arange(0, 700, step)
    speed = 0.1 + 20 * np.exp(-(((every - 400) / 15) ** 2))
    table = at(days, np.interp(days, every, speed.cumsum()) + noise(len(days), 0.5))
    found = levels(table, limits={"alarm": 10})
    assert found.max() == "alarm"
    assert np.diff(found.cat.codes).min() == -1
    assert found[days > 550].max() == "normal"


def test_the_sun_raises_nothing_and_hides_nothing():
    days = np.arange(0, 119.5, HOUR / 6)
    readings = to_failure(days, 60, 120, 0.3) + 3 * np.sin(2 * np.pi * days) + noise(len(days), 0.5)
    found = levels(at(days, readings), unit="mm")
    assert found[days < 60].max() < "warning"
    assert found[(days > 14) & (days < 60)].max() == "normal"
    assert found[days > 105].min() >= "warning"
    assert found[days > 118].min() == "alarm"


@pytest.mark.parametrize("phase", [0, 0.25, 0.5, 0.75])
def test_a_yearly_swing_that_has_come_back_twice_is_no_movement(phase):
    swing = 6 * np.sin(2 * np.pi * (np.arange(2500) / 365.25 + phase))
    found = levels(daily(swing + noise(2500, 0.3)))[760:]
    assert found.max() < "warning"
    assert (found == "watch").mean() < 0.05


@STEPS
def test_an_ordinary_wet_season_is_watch_and_one_beyond_precedent_is_more(step):
    days = np.arange(0, 7 * 365 - 1, step)
    readings = wet_seasons(days, [1, 1.1, 0.9, 1.2, 0.8, 1, 5]) + noise(len(days), 0.5)
    found = levels(at(days, readings), unit="mm")
    ordinary = found[(days > 3 * 365) & (days < 6 * 365)]
    assert "watch" <= ordinary.max() < "alarm"
    assert (ordinary >= "warning").mean() < 0.1
    assert found[days >= 6 * 365 + 200].iloc[0] >= "warning"


def test_failure_in_an_ordinary_wet_season():
    failure = 5 * 365 + 220
    days = np.arange(failure - 4)
    readings = wet_seasons(days, [1] * 6) + to_failure(days, failure - 60, failure, 1) - days
    assert levels(daily(readings + noise(len(days), 0.5))).iloc[-1] == "alarm"


def test_monthly_levels_rise_while_the_slope_moves_and_not_after():
    moved = np.tile(np.r_[np.zeros(5), 40, 110, 50, np.zeros(4)] + 2, 6)
    found = levels(at(MONTH * np.arange(72), moved.cumsum() + noise(72, 1.5)))[24:]
    assert (found[moved[24:] > 100] >= "watch").all()
    assert (found[pd.Series(moved).rolling(2).max()[24:].to_numpy() < 10] < "warning").all()


def test_yearly_surveys():
    days = 365.25 * np.arange(14)
    readings = np.r_[np.full(13, 10), 200].cumsum() + noise(14)
    alerts = assess(at(days, readings))
    assert alerts["level"].tolist()[7:] == ["normal"] * 6 + ["watch"]
    assert alerts["velocity"].iloc[-1] == pytest.approx(200 / 365.25, rel=0.02)
    assert "if the newest reading is right" in alerts["reason"].iloc[-1]


@pytest.mark.parametrize("seed", range(5))
def test_a_sensor_that_turns_noisy_raises_no_alarm(seed):
    readings = noise(1095, seed=seed) * np.where(np.arange(1095) > 700, 5, 1)
    assert levels(daily(readings)).max() < "alarm"


@pytest.mark.parametrize("station", ["middle", "toe"])
def test_cleveland_corral(data_folder, station):
    readings = load_cleveland_corral(data_folder / "published", station)["displacement_mm"].dropna()
    raised = levels(readings.to_frame("x"), unit="mm") >= "warning"
    year = readings.index.year + (readings.index.month >= 10)
    moved = readings.diff().groupby(year).sum().abs()
    starts = (raised.astype(int).diff() > 0).groupby(year).sum()
    assert starts[moved < 50].sum() <= 1
    assert (starts[moved > 100] >= 1).all()
