"""Noise, and the faults of real instruments, against what was put in."""

import numpy as np
import pytest
from alerts.slopes import at, creep, daily, noise, to_failure
from scipy.signal import lfilter

from slopecast.motion import may_be_rising, measure, read_stations, screen
from slopecast.motion._windows import WINDOW, _is_clear_rise
from slopecast.records import resolve


def track(table):
    site = resolve(table)
    return screen(next(read_stations(site, "x", None)), site.clock)


MOVEMENTS = {
    "still": lambda days: 0 * days,
    "fast": lambda days: 100 * days,
    "calming": lambda days: 3000 * -np.expm1(-days / 60),
    "failing": lambda days: to_failure(days, 200, 605),
}


@pytest.mark.parametrize("movement", MOVEMENTS)
@pytest.mark.parametrize("size", [0.05, 2])
def test_movement_is_not_learned_as_noise(movement, size):
    found = track(daily(MOVEMENTS[movement](np.arange(600.0)) + noise(600, size)))
    assert np.median(found.noise.error[0, 100:]) == pytest.approx(size, rel=0.25)
    assert found.noise.error[0, -1] < 2 * size
    assert not found.leaps.jump.any()


def test_noise_follows_a_sensor_that_ages():
    error = track(daily(noise(600) * np.where(np.arange(600) < 300, 1, 5))).noise.error[0]
    assert error[315] > 1.5 * error[299]
    assert error[400:].mean() == pytest.approx(5, rel=0.25)


def test_rough_movement_one_way_is_no_jitter():
    steps = np.random.default_rng(0).exponential(10, 300)
    assert track(daily(steps.cumsum())).noise.jitter[0, -1] == 0


FAULTS = {
    "spike": lambda day: 80 * (day == 150),
    "excursion": lambda day: -60 * ((day >= 150) & (day < 156)),
    "knock": lambda day: 40 * (day >= 150),
    "wire set back": lambda day: -90 * (day // 90),
    "radar wrap": lambda day: -28 * (day >= 150),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_taken_out(fault):
    days = np.arange(300)
    found = track(daily(days + FAULTS[fault](days) + noise(300, 0.5)))
    assert np.abs(found.leaps.settled[0] - days).max() < 5
    assert np.abs(measure(found).present["velocity"][30:] - 1).max() < 2


def test_slips_that_repeat_are_movement():
    days = np.arange(300)
    found = track(daily(40 * (np.maximum(days - 200, 0) // 20) + noise(300, 0.5)))
    assert found.leaps.jump.nonzero()[1].tolist() == [220]
    assert found.leaps.is_slip.nonzero()[1].tolist() == [240, 260, 280]
    assert found.leaps.settled[0, -1] == pytest.approx(120, abs=4)


def test_a_loggers_zeros_are_blanks_but_a_sensor_near_zero_keeps_its_own():
    table = creep() + 100
    table.iloc[150:153] = 0
    assert track(table).is_dropout.nonzero()[0].tolist() == [150, 151, 152]
    assert not track(daily(noise(300).round())).is_dropout.any()


def test_coarse_ticks_are_an_error_and_no_freeze():
    found = track(daily(np.round(0.1 * np.arange(600))))
    assert not found.repeats.any()
    assert (found.noise.tick[0, -1], found.noise.error[0, -1] > 0.3) == (1, True)


@pytest.mark.parametrize(("size", "within"), [(1, 5), (0, 30)])
def test_a_freeze_is_found_as_soon_as_chance_cannot_explain_it(size, within):
    readings = np.round(0.4 * np.arange(600) + noise(600, size), 2 * size)
    readings[500:] = readings[499]
    assert 500 < track(daily(readings)).repeats.nonzero()[0][0] < 500 + within


def test_a_burst_of_readings_counts_as_one():
    days = (np.arange(200)[:, None] + np.arange(5) / 1440).ravel()
    found = track(at(days, noise(200).repeat(5) + noise(1000, 0.01)))
    assert found.is_first[10:].sum() == 198
    assert found.noise.error[0, -1] == pytest.approx(1, rel=0.4)
    assert found.leaps.is_sudden.sum() <= 2


@pytest.mark.parametrize(
    ("speeds", "wander", "is_clear"),
    [
        ((9, 4, 2, 2), 0, True),
        ((6.5, 4, 2, 2), 0, False),
        ((9, 3, 2, 2), 0, False),
        ((9, 0, 2, 2), 0, False),
        ((9, 4, 2, 2), 10, False),
    ],
)
def test_a_rise_stands_clear_of_noise_and_of_any_windows_wander(speeds, wander, is_clear):
    window = np.zeros(1, WINDOW)
    window["speed"], window["error"], window["age"] = speeds, 1, (1, 2, 4, 8)
    assert _is_clear_rise.py_func(window.view(np.recarray)[0], wander) == is_clear


def test_noise_that_wanders_within_the_day_is_never_a_precise_high_speed():
    days = np.arange(0, 200, 1 / 144)
    table = at(days, 0.1 * days + lfilter([0.6], [1, -0.8], noise(len(days), 2)))
    present = measure(track(table)).present[30 * 144 :]
    assert np.abs(present["velocity"][present["error"] < 0.1 * present["velocity"]]).max() < 1


@pytest.mark.parametrize("step", [1 / 48, 1, 12])
def test_the_quick_look_misses_no_rise_and_passes_over_most_calm_readings(step):
    days = step * np.arange(150)
    table = at(days, to_failure(days / step, 100, 151) + noise(150, 0.3))
    outcomes = []
    for n in range(8, 150):
        own = track(table[:n])
        outcomes.append((may_be_rising(own, n - 2), (measure(own).rises["stop"] > n - 2).any()))
    may_be, is_rising = np.array(outcomes).T
    assert is_rising.sum() > 10
    assert may_be[is_rising].all()
    assert may_be[:90].mean() < 0.2
