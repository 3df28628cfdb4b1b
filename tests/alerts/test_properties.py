"""What must hold on any record."""

import numpy as np
import pandas as pd
import pytest
from alerts.slopes import HOUR, assess, at, creep, failing, levels, noise, site, to_failure
from pandas.testing import assert_frame_equal

from slopecast import assess_alerts, estimate_motion, predict_failure_time

SEEDS = pytest.mark.parametrize("seed", range(8))
LIMITS = [
    {"warning": 6},
    {"quantity": "displacement", "period": "7D", "warning": 45},
    {"quantity": "acceleration", "period": "2D", "alarm": 9},
]


def troubled(seed):
    """A failure read at uneven times, with spikes, jumps, a stuck spell and blanks."""
    rng = np.random.default_rng(seed)
    days = np.cumsum(rng.choice([HOUR, 1, 1, 1, 5, 20], 300))
    readings = to_failure(days, days[-1] - 200, days[-1] + 3) + noise(300, 0.5, seed)
    readings[rng.integers(300, size=6)] += 30
    for first in rng.integers(300, size=4):
        readings[first:] += rng.choice([-50, 50])
    first = rng.integers(280)
    readings[first : first + 15] = readings[first]
    readings[rng.integers(300, size=20)] = np.nan
    return at(days, readings)


@SEEDS
def test_no_output_depends_on_a_later_reading(seed):
    table = troubled(seed)
    options = {"unit": "mm", "limits": LIMITS, "offsets": [table.index[99]]}
    options["acknowledged"] = [table.index[199]]
    alerts, motion = assess(table, **options), estimate_motion(table, "x")
    for n in [1, 2, 5, 9, 100, *np.random.default_rng(seed).integers(10, 300, 20)]:
        assert_frame_equal(assess(table[:n], **options), alerts[: table.index[n - 1]])
        live = estimate_motion(table[: n + 3], "x")
        assert_frame_equal(live, motion[: len(live)])


PASTS = {
    "calming": lambda days, size: size * -np.expm1(-days / 40),
    "seasons": lambda days, size: size * (days // 365 + np.clip(days % 365 - 150, 0, 40) / 40),
    "slips": lambda days, size: size * (np.minimum(days, 700) // 25),
    "backward": lambda days, size: -size * np.minimum(days, 300) / 300,
}


@SEEDS
@pytest.mark.parametrize("past", PASTS)
def test_no_earlier_movement_lowers_a_limit_or_a_fixed_speed(past, seed):
    rng = np.random.default_rng(seed)
    days = np.arange(0, 860.0, rng.choice([0.25, 1, 7]))
    size = 10 ** rng.uniform(-1, 0)
    later = rng.uniform(60, 200) * np.maximum(days - 800, 0) + noise(len(days), size, seed)
    earlier = PASTS[past](days, 10 ** rng.uniform(1, 4))
    goes_on = days > 800 + 2 * max(days[1], 1)
    for readings in (later, later + earlier):
        table = at(days, readings)
        assert levels(table, limits={"alarm": 30}, rules="limits")[goes_on].min() == "alarm"
        assert levels(table, unit="mm")[goes_on].min() >= "warning"


@SEEDS
def test_the_failure_time_never_raises(seed):
    table = troubled(seed)
    for n in (0, 1, 8, 9, *np.random.default_rng(seed).integers(10, 300, 4), 300):
        failure = predict_failure_time(table["x"][:n])
        assert (failure.time is not None) == (failure.status == "accelerating")


@SEEDS
def test_more_readings_of_a_failure_never_leave_it_lower(seed):
    rng = np.random.default_rng(seed)
    days = np.arange(0, 500 - rng.uniform(1, 4), HOUR)
    table = at(days, to_failure(days, 400, 500) + noise(len(days), rng.uniform(0.2, 2), seed))
    ends = [levels(table[::-every][::-1]).iloc[-1] for every in (720, 288, 168, 24, 6, 1)]
    assert ends == sorted(ends)
    assert ends[-1] == "alarm"


@SEEDS
@pytest.mark.parametrize("fault", ["stuck", "blank", "reset", "one value"])
def test_a_faulty_sensor_never_lowers_a_raised_level(fault, seed):
    table = failing(seed=seed)[: np.random.default_rng(seed).integers(270, 300)]
    last = table["x"].iloc[-1]
    after = {
        "stuck": np.full(28, last),
        "blank": np.full(28, np.nan),
        "reset": noise(28, 0.5, seed),
        "one value": np.zeros(28),
    }
    found = levels(at(np.arange(len(table) + 28), np.r_[table["x"], after[fault]]))
    assert found[table.index[-1] :].min() >= found[table.index[-1]] >= "warning"


@SEEDS
def test_unit_zero_direction_and_row_order_change_nothing(seed):
    table = troubled(seed)
    expected = levels(table, unit="mm")
    assert levels(table / 1000 + 7, unit="m").equals(expected)
    assert levels(-table, unit="mm").equals(expected)
    assert levels(table.sample(frac=1, random_state=seed), unit="mm").equals(expected)
    assert levels(table * 25.4).equals(levels(table))


@pytest.mark.parametrize(("name", "per_day"), [("seconds", 86_400), ("hours", 24), (None, 7)])
def test_the_clock_changes_nothing(name, per_day):
    table = failing()
    dated = assess(table)
    elapsed = assess(table.set_axis(pd.Index(per_day * np.arange(300.0), name=name)))
    assert elapsed["level"].tolist() == dated["level"].tolist()
    per_unit = 1 if name else per_day
    np.testing.assert_allclose(elapsed["velocity"] * per_unit, dated["velocity"], rtol=1e-6)
    assert elapsed["unit"].iloc[0] == ("per day" if name else "per unit of time")


def test_stations_on_their_own_dates_equal_their_solo_runs():
    late = failing().shift(freq="7h")
    alerts = assess(site(a=creep(), b=late), station="id")
    assert_frame_equal(alerts.query("station == 'b'").iloc[:, 1:], assess(late).iloc[:, 1:])


def antenna(east, north, up=0.0):
    parts = {"east_mm": east, "north_mm": north, "up_mm": up}
    noisy = {name: parts[name] + noise(300, 0.5 + k, k) for k, name in enumerate(parts)}
    return pd.DataFrame(noisy, creep().index)


def test_movement_in_a_new_direction_is_not_projected_away():
    days = np.arange(300)
    table = antenna(0.5 * days, 0.5 * days - to_failure(days, 201, 301))
    alerts = assess_alerts(table, list(table))
    assert alerts["station"].unique().tolist() == ["east_mm+north_mm+up_mm"]
    assert alerts["level"][7:200].max() == "normal"
    assert alerts["level"].iloc[-1] == "alarm"
    assert (alerts["velocity"][1:] >= 0).all()
    assert predict_failure_time(table).status == "accelerating"
    with pytest.raises(ValueError, match="min_stations"):
        assess_alerts(table, list(table), min_stations=2)


def test_the_speed_of_components_is_that_of_their_vector():
    table = antenna(3.0 * np.arange(300), -4.0 * np.arange(300))
    alerts = assess_alerts(table, list(table))[50:]
    assert alerts["velocity"].mean() == pytest.approx(5, abs=alerts["velocity_error"].mean())


def test_a_lost_component_hides_nothing_and_is_never_normal():
    days = np.arange(300)
    for east, level in ((to_failure(days, 201, 301), "alarm"), (0.5 * days, "no_data")):
        table = antenna(east, 0.0)
        table.iloc[150:, 2] = np.nan
        last = assess_alerts(table, list(table)).iloc[-1]
        assert (last["level"], last["health"]) == (level, "late")
