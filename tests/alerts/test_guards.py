"""Each guard, and each branch of one, on a case that it alone decides."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from alerts.slopes import HOUR, assess, at, creep, daily, levels, noise, to_failure

from slopecast.alerts import LEVELS
from slopecast.alerts._history import Precedents
from slopecast.alerts._speeding import Rises, running_away, unusual_rise, unusual_speed
from slopecast.motion._windows import PRESENT, WINDOW

PLAN = {"limits": {"alarm": 10}, "rules": "limits"}


def newest(table, **options):
    return assess(table, **options).iloc[-1]


def ending_with(*steps, step=1, size=0.3, rate=0.5):
    """Creep, and then these steps on top of it."""
    days = step * np.arange(100 + len(steps))
    return at(days, rate * days + np.r_[np.zeros(100), steps].cumsum() + noise(len(days), size))


# --- The plan


def test_a_limit_without_a_period_is_over_one_day():
    days = np.arange(0, 30, HOUR)
    alerts = assess(at(days, 24 * np.maximum(days - 20, 0) + noise(len(days), 0.01)), **PLAN)
    first = alerts[alerts["level"] == "alarm"].iloc[0]
    assert days[alerts["level"] == "alarm"][0] == pytest.approx(20 + 10 / 24, abs=1.1 * HOUR)
    assert first["period"] == 1
    assert "over 1 day, past the limit of 10" in first["reason"]


def test_noise_passes_no_limit_without_a_period_but_is_not_hidden():
    table = creep(size=5)
    alerts = assess(table, **PLAN)[10:]
    is_over = alerts["velocity"].abs() >= 10
    assert is_over.sum() > 20
    assert (alerts["level"] == "normal").all()
    assert alerts["reason"][is_over].str.contains("awaits confirmation").all()
    assert alerts["reason"][~is_over].str.contains("no limit is passed").all()


@pytest.mark.parametrize(
    "limit", [{"period": "1D"}, {"quantity": "acceleration"}, {"quantity": "displacement"}]
)
def test_other_limits_are_taken_plainly(limit):
    found = levels(creep(rate=0, size=3), limits={"alarm": 8, **limit}, rules="limits")
    assert found[30:].max() == "alarm"


def test_a_speed_that_noise_hides_each_day_passes_over_several():
    assert levels(creep(rate=13, size=15), **PLAN)[30:].min() == "alarm"
    assert levels(creep(rate=4, size=15), **PLAN)[30:].max() == "normal"


def test_a_speed_under_the_limit_for_a_day_is_not_past_it():
    table = ending_with(-8, rate=12, size=3)
    last = newest(table, acknowledged=[table.index[-1]], **PLAN)
    assert (last["level"], last["velocity"] < 10) == ("normal", True)


def test_a_leap_waits_at_watch_for_the_next_reading():
    leap, spike, stayed = (newest(ending_with(50, *then), **PLAN) for then in ([], [-50], [0]))
    assert [one["level"] for one in (leap, spike, stayed)] == ["watch", "normal", "alarm"]
    assert "would pass 10 per day, and awaits confirmation" in leap["reason"]
    assert stayed["velocity"] == pytest.approx(50.5, abs=2)


@pytest.mark.parametrize(("step", "steps"), [(1, (0, 0, 5, 9, 14, 9, 5)), (7, (0, 0, 0, 0, 350))])
def test_an_alarm_is_held_for_seven_days_from_the_reading_that_showed_it(step, steps):
    table = ending_with(*steps, *np.zeros(30), step=step, size=0.1)
    table.iloc[20] += 30
    alerts = assess(table, **PLAN)[50:]
    shown = alerts.index[alerts["velocity"] > 10]
    assert len(shown) == 1
    assert alerts["reason"][alerts.index > shown[0]].iloc[0].count(f"held from {shown[0]:%F}") == 1
    assert alerts["level"][shown[0] : shown[0] + pd.Timedelta(days=6)].min() == "alarm"


def test_a_held_level_does_not_fall_at_a_leap_however_small():
    table = ending_with(1, 2, 4, 6, 7, 6, 4, 2, 1, *np.zeros(30), step=0.5, size=0.01)
    plain = levels(table, **PLAN)
    falls = plain.index[(plain == "warning").argmax()]
    table.loc[falls] -= 0.8
    alerts = assess(table, **PLAN)
    assert alerts.loc[falls, ["level", "health"]].tolist() == ["alarm", "ok"]


def test_a_leap_cannot_wait_for_a_sparse_reading():
    assert newest(ending_with(350, step=7), **PLAN)["level"] == "alarm"
    assert newest(ending_with(100, step=2), **PLAN)["level"] == "watch"


@pytest.mark.parametrize("step", [1, 7])
def test_one_step_backward_is_a_sensors_jump_but_going_on_backward_counts(step):
    size = -30 * step
    once = assess(ending_with(size, 0, 0, step=step), unit="mm", limits={"alarm": 10})
    assert (once["level"].max(), once["health"].iloc[-2]) == ("watch", "jump")
    assert newest(ending_with(size, size, step=step), **PLAN)["level"] == "alarm"
    silent = newest(ending_with(size, step=step), as_of="2030-01-01", **PLAN)
    assert silent["level"] == "watch"


def test_an_undeclared_jump_stays_in_a_limit_on_displacement():
    plan = {"limits": {"quantity": "displacement", "alarm": 200}, "rules": "limits"}
    table = ending_with(300, *np.zeros(60))
    assert newest(table, **plan)["reason"].endswith("first reading, past the limit of 200.")
    assert levels(table, offsets=[table.index[100]], **plan).max() == "normal"


def test_the_limit_column_has_the_one_that_was_passed():
    plan = [{"watch": 100}, {"period": "7D", "warning": 2, "alarm": 50}]
    last = newest(creep(rate=3, size=0.1), limits=plan, rules="limits")
    assert (last["level"], last["limit"], last["period"]) == ("warning", 2, 7)
    calm = newest(creep(rate=1, size=0.1), limits=plan, rules="limits")
    assert (calm["limit"], calm["period"]) == (100, 1)


@pytest.mark.parametrize(
    "limit", ["10 mm/day", "1 cm/d", "3.6525 m/year", "7 cm per week", "30 cm/month"]
)
def test_a_limit_may_carry_its_unit(limit):
    for rate, level in ((9, "normal"), (11, "alarm")):
        table = creep(rate=rate, size=0.01) / 1000
        assert newest(table, unit="m", limits={"alarm": limit}, rules="limits")["level"] == level


@pytest.mark.parametrize(
    ("limit", "size", "shown"), [("2 cm/week", 20 / 7, "2.857"), (2.12345, 2.12345, "2.12345")]
)
def test_only_a_converted_limit_is_rounded_and_only_in_words(limit, size, shown):
    last = newest(creep(rate=9, size=0.01), unit="mm", limits={"alarm": limit}, rules="limits")
    assert last["reason"].endswith(f"past the limit of {shown}.")
    assert last["limit"] == pytest.approx(size)


def test_a_bare_limit_that_no_slope_could_pass_is_refused():
    with pytest.raises(ValueError, match='alarm = "10 mm/day", or "10 m/day" if you mean it'):
        assess(creep() / 1000, unit="m", **PLAN)
    assert newest(creep() / 1000, unit="m", limits={"alarm": "10 m/day"})["level"] == "normal"


# --- Fixed speeds


def test_a_fixed_speed_is_passed_in_a_day_or_over_as_long_as_the_noise_needs():
    sudden = newest(ending_with(60, 0), unit="mm")
    hidden = newest(creep(rate=70, size=300), unit="mm")
    assert sudden["level"] == hidden["level"] == "warning"
    assert (sudden["period"], hidden["period"] > 4) == (1, True)
    assert "over 44 mm/day is never normal" in hidden["reason"]


def test_noise_over_a_fixed_speed_is_not_mentioned():
    assert not assess(creep(size=3), unit="mm")["reason"][10:].str.contains("would pass").any()


def test_only_the_users_limit_judges_the_first_readings():
    table = daily([0, 60, 120])
    assert levels(table, unit="mm").max() == "no_data"
    assert levels(table, unit="mm", limits={"alarm": 50}).iloc[1] == "alarm"


@pytest.mark.parametrize(
    ("limits", "level"),
    [
        ({"watch": 60}, "normal"),
        ({"watch": 2}, "warning"),
        ({"warning": 100}, "watch"),
        ({"alarm": 100}, "warning"),
        ({"quantity": "acceleration", "warning": 100}, "warning"),
    ],
)
def test_the_users_limits_on_velocity_stand_in_for_the_fixed_speeds(limits, level):
    assert levels(creep(rate=50), unit="mm", limits=limits).max() == level


# --- Running away, and unusual. A case is one window's velocities, from the present back.

COLLAPSING = (16, 5, 2.8, 1.7)
DOUBLING = (16, 10, 4, 1.2)
SLOWLY_DOUBLING = (8, 5.5, 3, 2)
GATHERING = (5, 3, 2, 2.2)
UNUSUAL = (4.6, 3.5, 2.6, 1.9)
AGES = np.array([1, 2.25, 4.5, 9])


def station(speeds, duration=4, error=0.01, years=3, mm=1.0, latest=np.inf, **past):
    """The evidence at one reading, of a slope that has seen faster times unless `past` says not."""
    window = np.zeros(1, WINDOW)
    window["speed"], window["error"], window["age"] = speeds, error, duration * AGES
    window["duration"] = window["period"] = duration
    window["stop"], window["latest"] = 1, latest
    past = {"usual": 2.0, "in_season": 0.0, "ever": 10.0} | past
    motion = SimpleNamespace(
        rises=window,
        present=np.array([(speeds[0], error, duration)], PRESENT),
        track=SimpleNamespace(time=np.array([365.25 * years])),
    )
    history = Precedents(**{name: np.array([speed]) for name, speed in past.items()})
    return SimpleNamespace(
        motion=motion, history=history, speed=np.array(speeds[:1]), millimetres=mm
    )


def verdict(guard, evidence):
    rises = Rises.of(evidence)
    findings = [] if rises is None else [one for one in guard(evidence, rises) if len(one.rows)]
    top = max(findings, key=lambda finding: finding.level, default=None)
    return f"{LEVELS[top.level]} {top.cause.name.lower()}" if top else "nothing"


ALARM, WARNING, IN_SEASON = "alarm running_away", "warning gathering", "warning like_its_seasons"
# In this unit a window moves under 40 mm at under 4.4 mm a day; in the second, a swing's pace.
SLIGHT, SWING = {"mm": 0.1}, {"mm": 0.01, "duration": 16}
RECORD = {"usual": 1.5, "ever": 1.5}


@pytest.mark.parametrize(
    ("speeds", "case", "expected"),
    [
        (COLLAPSING, {}, ALARM),
        (DOUBLING, {}, ALARM),
        (SLOWLY_DOUBLING, {}, WARNING),
        (SLOWLY_DOUBLING, {"usual": 0.5}, ALARM),
        (GATHERING, {}, WARNING),
        # A speed that a year of readings has never come near.
        (GATHERING, RECORD, ALARM),
        (GATHERING, {**RECORD, "years": 0.9}, WARNING),
        (GATHERING, {**RECORD, "usual": 3.0}, WARNING),
        ((11, 10, 4, 1.2), RECORD, "nothing"),
        # Each part of a shape: a storm's onset, a surge near its peak, too little, too quick.
        ((16, 5, 2.8, 4), {}, "nothing"),
        ((16, 5, 2.8, 2.8), {}, WARNING),
        ((16, 3.8, 2.8, 1.7), {}, WARNING),
        ((16, 2.1, 2, 1.5), {}, "nothing"),
        ((11, 10, 4, 1.2), {}, "nothing"),
        ((8, 5.5, 3, 3), {}, "nothing"),
        ((6.5, 4.9, 3, 2), {}, "nothing"),
        ((4, 3, 2.3, 2.2), {}, "nothing"),
        (GATHERING, {"duration": 0.5}, "nothing"),
        (COLLAPSING, {"duration": 0.06}, "nothing"),
        ((1600, 100, 10, 1), {"duration": 0.06}, ALARM),
        (COLLAPSING, {"duration": 0.06, "years": 0.002}, ALARM),
        # A young record has no oldest velocity.
        ((16, 5, 2.8, np.nan), {}, ALARM),
        ((16, 10, 4, np.nan), {}, "nothing"),
        ((5, 3, 2, np.nan), {}, WARNING),
        # Noise, a rise that is over, and a turn.
        (COLLAPSING, {"error": 1.0}, WARNING),
        (COLLAPSING, {"latest": 17}, "nothing"),
        ((5, 3, -4, -5), {}, "nothing"),
        # Heat and moisture.
        (DOUBLING, SLIGHT, "nothing"),
        (GATHERING, SLIGHT, "nothing"),
        (DOUBLING, {**SLIGHT, "duration": 32}, ALARM),
        (DOUBLING, {"mm": 0.3, "duration": 1}, ALARM),
        (DOUBLING, {**SLIGHT, "ever": 4.0}, ALARM),
        (DOUBLING, {"mm": None}, ALARM),
        (COLLAPSING, SLIGHT, ALARM),
        (COLLAPSING, {**SLIGHT, "error": 1.0}, WARNING),
        (COLLAPSING, {**SLIGHT, "usual": 20.0}, WARNING),
        (COLLAPSING, SWING, "nothing"),
        (COLLAPSING, {**SWING, "mm": 0.03}, ALARM),
        (COLLAPSING, {**SWING, "duration": 4}, ALARM),
        (COLLAPSING, {**SWING, "duration": 256}, ALARM),
        (COLLAPSING, {**SWING, "ever": 4.0}, ALARM),
        # Only a like season holds it at warning, and never lower.
        (COLLAPSING, {"usual": 1000.0, "ever": 1000.0}, ALARM),
        (DOUBLING, {"usual": 1000.0, "ever": 1000.0}, ALARM),
        (COLLAPSING, {"in_season": 12.0}, IN_SEASON),
        (COLLAPSING, {"in_season": 8.0}, ALARM),
        (COLLAPSING, {"in_season": 8.0, "ever": 100.0}, IN_SEASON),
        (COLLAPSING, {"in_season": 12.0, "years": 1.5}, ALARM),
        (COLLAPSING, {"in_season": 12.0, "usual": 8.0}, ALARM),
        (GATHERING, {"in_season": 12.0}, WARNING),
    ],
)
def test_running_away(speeds, case, expected):
    assert verdict(running_away, station(speeds, **case)) == expected


@pytest.mark.parametrize(
    ("speeds", "case", "is_warning"),
    [
        (UNUSUAL, {}, True),
        (GATHERING, {}, False),
        (DOUBLING, {}, False),
        (UNUSUAL, {"in_season": 4.5}, False),
        (COLLAPSING, {"in_season": 8.0, "ever": 100.0}, False),
        (UNUSUAL, SLIGHT, True),
        (UNUSUAL, SWING, False),
    ],
)
def test_an_unusual_rise(speeds, case, is_warning):
    expected = "warning out_of_season" if is_warning else "nothing"
    assert verdict(unusual_rise, station(speeds, **case)) == expected


@pytest.mark.parametrize(
    ("speed", "error", "past", "level"),
    [
        (1.9, 0.01, {}, "normal"),
        (2.1, 0.01, {}, "watch"),
        (2.1, 0.3, {}, "normal"),
        (24, 0.01, {}, "watch"),
        (26, 0.01, {}, "warning"),
        (26, 3, {}, "watch"),
        (26, 0.01, {"in_season": 7}, "watch"),
    ],
)
def test_an_unusual_speed(speed, error, past, level):
    past = {"usual": 1, "in_season": 0, "ever": 0} | past
    history = Precedents(**{name: np.full(8, float(value)) for name, value in past.items()})
    motion = SimpleNamespace(present=np.full(8, np.array((speed, error, 1), PRESENT)))
    motion.track = SimpleNamespace(intervals=np.ones(8))
    evidence = SimpleNamespace(motion=motion, history=history, speed=np.full(8, speed))
    found = [one for one in unusual_speed(evidence) if len(one.rows)]
    assert max((LEVELS[one.level] for one in found), default="normal") == level
    assert all(one.rows.tolist() == [7] for one in found)


@pytest.mark.parametrize(("step", "readings"), [(HOUR, 4), (6 * HOUR, 2)])
def test_dense_readings_must_show_a_far_higher_speed_three_times(step, readings):
    days = np.arange(0, 60, step)
    moved = 0.1 * days + 20 * np.maximum(np.arange(len(days)) - 199, 0) + noise(len(days), 0.05)
    assert (levels(at(days, moved)) >= "warning").argmax() == 199 + readings


def test_a_far_higher_speed_at_every_other_dense_reading_is_no_warning():
    speed = np.r_[np.ones(8), 30, 1, 30]
    motion = SimpleNamespace(present=np.full(11, np.array((0, 0.01, 1), PRESENT)))
    motion.track = SimpleNamespace(intervals=np.full(11, HOUR))
    history = Precedents(np.ones(11), *np.zeros((2, 11)))
    found = unusual_speed(SimpleNamespace(motion=motion, history=history, speed=speed))
    assert [LEVELS[one.level] for one in found if len(one.rows)] == ["watch"]


# --- All are asked, and the highest counts


def test_each_guard_has_its_say_on_the_way_to_a_failure():
    days = np.arange(300)
    alerts = assess(daily(to_failure(days, 200, 301, 0.1) + noise(300, 0.02)), unit="mm")
    reasons = alerts[~alerts["reason"].str.contains("held")].groupby("level")["reason"].first()
    assert "times the usual" in reasons["watch"]
    assert "sustained acceleration" in reasons["warning"]
    assert "running away" in reasons["alarm"]


def test_of_equal_levels_the_users_limit_is_named():
    last = newest(creep(rate=50), unit="mm", limits={"quantity": "displacement", "warning": 100})
    assert last["reason"].endswith("past the limit of 100.")


def test_a_doubt_does_not_displace_a_raised_levels_reason():
    last = newest(ending_with(50, rate=5), limits={"watch": 2, "alarm": 30}, rules="limits")
    assert (last["level"], last["limit"]) == ("watch", 2)
    assert "past the limit of 2" in last["reason"]


def test_the_highest_doubt_is_named():
    last = newest(ending_with(50), limits={"watch": 2, "alarm": 30}, rules="limits")
    assert "would pass 30" in last["reason"]
    both = [{"alarm": 30}, {"quantity": "displacement", "period": "2D", "watch": 40}]
    assert "would pass 30" in newest(ending_with(50), limits=both, rules="limits")["reason"]


def test_the_error_is_that_of_the_velocity_that_is_shown():
    table = creep(size=2)
    averaged, plain = assess(table)[100:], assess(table, **PLAN)[100:]
    for alerts in (averaged, plain):
        misses = (alerts["velocity"] - 0.2) / alerts["velocity_error"]
        assert 0.5 < misses.std() < 1.5
    assert averaged["velocity_error"].median() < 0.03


def test_rates_are_in_the_tables_own_unit_of_time():
    table = pd.DataFrame({"x": 30.0 * np.arange(20)}, 10 * np.arange(20))
    last = newest(table, limits={"alarm": 2})
    assert (last["level"], last["velocity"], last["period"]) == ("alarm", 3, 10)
    assert "Velocity is 3 per unit of time over 10 units of time" in last["reason"]
