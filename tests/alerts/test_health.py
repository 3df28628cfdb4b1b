"""Spikes, jumps, stuck values and silence."""

import numpy as np
import pandas as pd
import pytest
from alerts.slopes import HOUR, assess, at, creep, daily, failing, levels, noise, site, to_failure

from slopecast import assess_alerts, estimate_motion
from slopecast.alerts import measure_offsets


def stepped(size=40, noise_size=1.0):
    table = creep(size=noise_size)
    table.loc["2020-05-30":] += size
    return table


@pytest.mark.parametrize("offsets", [["2020-05-30"], "2020-05-30", {"2020-05-30": 40}])
def test_a_declared_offset_raises_nothing(offsets):
    alerts = assess(stepped(), offsets=offsets, unit="mm", limits={"alarm": 20})[7:]
    assert (alerts["level"] == "normal").all()
    assert (alerts["health"] == "ok").all()
    [offset] = measure_offsets(stepped(), "x", offsets).itertuples()
    assert offset.size == pytest.approx(40, abs=4)
    assert offset.estimated == (not isinstance(offsets, dict))


def test_a_sensor_replaced_during_an_outage():
    days = np.r_[np.arange(0, 200, HOUR), np.arange(230, 300, HOUR)]
    table = at(days, 0.2 * days - 500 * (days > 210) + noise(len(days)))
    [size] = measure_offsets(table, "x", ["2020-08-01"])["size"]
    assert size == pytest.approx(-500, abs=5)
    assert levels(table, offsets=["2020-08-01"]).max() < "warning"


@pytest.mark.parametrize("noise_size", [0, 1])
def test_an_undeclared_jump_is_reported_for_a_month_but_is_no_alarm(noise_size):
    alerts = assess(stepped(noise_size=noise_size), unit="mm")
    assert alerts["level"].max() == "watch"
    month = alerts["2020-05-30":"2020-06-29"]
    assert month["reason"].str.contains("suspected offset").all()
    assert (month["health"] == "jump").all()
    assert (alerts["level"]["2020-07-10":] == "normal").all()


def test_a_jump_counts_toward_limits_and_a_spike_does_not():
    spiked = creep()
    spiked.iloc[150] += 500
    for limits in ({"alarm": 20}, {"alarm": 20, "period": "1D"}):
        assert levels(stepped(), limits=limits)["2020-05-31"] == "alarm"
        assert (levels(spiked, limits=limits, unit="mm")[7:] > "normal").sum() == 1
    metres = levels(stepped(2000), unit="mm")
    assert metres["2020-05-31":"2020-06-29"].min() == "warning"
    assert (estimate_motion(spiked, "x")["velocity"][100:] - 0.2).abs().max() < 0.2


def test_a_burst_of_spikes_leaves_no_trace():
    table = creep()
    table.iloc[150:153, 0] += [30, 32, 29]
    found = levels(table)
    assert found.max() == "watch"
    assert (found[155:] == "normal").all()


def test_repeated_jumps_and_a_sudden_start_are_movement():
    steps, start = creep(), creep()
    steps["x"] += 40 * (np.maximum(np.arange(300) - 270, 0) // 6)
    start["x"] += 40 * np.maximum(np.arange(300) - 296, 0)
    assert levels(steps)[:282].max() == "watch"
    assert levels(steps).iloc[283] == levels(start).iloc[-1] == "warning"


def test_growing_slips():
    readings = noise(1000, 0.2)
    for k in range(10):
        readings[480 + 54 * k :] += 20 * 1.4**k
    assert levels(at(HOUR * np.arange(1000), readings)).iloc[-1] == "alarm"


@pytest.mark.parametrize("step", [1, 7, 12])
@pytest.mark.parametrize("seed", range(3))
def test_an_old_reset_blinds_nothing(step, seed):
    days = np.arange(0, 1992, step)
    readings = to_failure(days, 1600, 2000) + noise(len(days), 0.5, seed)
    readings[len(days) // 3 :] -= 300
    readings[len(days) // 3 + 1 :] -= 300
    assert levels(at(days, readings)).iloc[-1] == "alarm"


def test_yearly_resets_are_no_precedent():
    days = np.arange(0, 1992, 7)
    readings = to_failure(days, 1600, 2000) - 180 * (days // 365) + noise(len(days), 0.5)
    assert levels(at(days, readings)).iloc[-1] == "alarm"


def with_last_value_repeated(table, n, size=0.0):
    values = table["x"].to_numpy()
    return daily(np.r_[values, values[-1] + noise(n, size)])


def test_an_alarm_holds_through_an_end_stop_and_through_silence():
    stuck = assess(with_last_value_repeated(failing(), 200))[300:]
    assert (stuck["level"] == "alarm").all()
    assert stuck["health"].iloc[-1] == "stuck"
    silent = assess(failing(), as_of="2022-01-01").iloc[-1]
    assert (silent["level"], silent["health"]) == ("alarm", "late")
    assert "No reading since 2020-10-26. The alarm is held" in silent["reason"]
    assert np.isnan(silent["velocity"])
    assert levels(with_last_value_repeated(failing(), 14, 0.5))[300:].min() >= "watch"


def test_rows_of_coming_weather_do_not_lower_an_alarm():
    table = failing().reindex(pd.date_range("2020", periods=310, name="date")).assign(rain_mm=1.0)
    assert (levels(table)[-11:] == "alarm").all()


def test_acknowledging_lets_go_of_what_is_held_and_of_nothing_else():
    options = {"as_of": "2020-12-01", "acknowledged": ["2020-11-15"]}
    assert levels(failing(), **options).iloc[-1] == "no_data"
    stuck = levels(with_last_value_repeated(failing(), 60), acknowledged="2020-12-01")
    assert (stuck["2020-11-30"], stuck["2020-12-01"]) == ("alarm", "no_data")
    assert levels(failing(), acknowledged=["2020-10-25"]).equals(levels(failing()))
    assert levels(stepped(), acknowledged=["2020-06-10"])["2020-06-10":].max() == "normal"


def test_silent_dead_and_stuck_sensors_are_never_normal():
    stuck = creep()
    stuck.iloc[250:] = stuck.iloc[249]
    table = site(ok=creep(), silent=creep(280), dead=creep() * np.nan, stuck=stuck)
    last = assess(table, station="id").groupby("station").tail(1)
    assert (last.index == table.index.max()).all()
    assert last[["station", "level", "health"]].to_numpy().tolist() == [
        ["dead", "no_data", "late"],
        ["ok", "normal", "ok"],
        ["silent", "no_data", "late"],
        ["stuck", "no_data", "stuck"],
    ]
    assert (levels(0 * creep()) == "no_data").all()
    assert levels(creep(), as_of="2020-11-15").iloc[-1] == "no_data"
    assert levels(creep(), as_of="2020-11-15", stale_after="30D").iloc[-1] == "normal"
    assert len(levels(creep(), as_of="2020-01-20")) == 20
    assert len(levels(creep(), as_of="2019-01-01")) == 0


def test_another_sensors_rows_are_not_silence():
    hourly = creep().reindex(pd.date_range("2020", "2020-10-26 09:00", freq="h", name="date"))
    assert levels(hourly).tail(290).tolist() == ["normal"] * 290


def test_a_silent_station_gets_rows_at_its_own_pace():
    days = np.arange(0, 100, HOUR)
    alerts = assess(site(busy=at(days, noise(len(days))), silent=creep(20)), station="id")
    silent = alerts[alerts["station"] == "silent"]
    assert len(silent) < 200
    assert silent.index[-1] == alerts.index.max()


@pytest.mark.parametrize(
    ("options", "level"), [({}, "warning"), ({"limits": {"alarm": 20}}, "alarm")]
)
def test_a_leap_that_takes_the_sensor_with_it_counts(options, level):
    # Until then it held a watch, from an earlier surge.
    table = daily(np.r_[creep(rate=3, size=0.1)["x"] + np.clip(3 * np.arange(-293, 7), 0, 9), 1900])
    alerts = assess(table, unit="mm", as_of="2020-10-30", **options)
    assert alerts["level"].tolist()[-2:] == ["watch", level]
    assert (
        "held from 2020-10-27, when a jump that no reading has refuted" in alerts["reason"].iloc[-1]
    )


def days_of_jump(size, rate=1, speed_after=1):
    days = np.arange(300)
    moved = rate * (np.minimum(days, 200) + speed_after * np.maximum(days - 200, 0))
    return (assess(daily(moved + size * (days >= 200) + noise(300, 0.1)))["health"] == "jump").sum()


def test_a_wire_that_was_set_back_is_reported_for_a_week_and_other_jumps_for_a_month():
    assert days_of_jump(-150) == 8
    assert days_of_jump(-150, speed_after=0) == days_of_jump(-900) == days_of_jump(150) == 31


def test_a_slip_of_less_than_an_ordinary_days_movement_is_not_reported():
    days = np.arange(0, 60, HOUR)
    alerts = assess(at(days, 3 * days + 2 * (days >= 40) + noise(len(days), 0.01)))
    assert (alerts["health"] == "ok").all()


def test_under_the_plan_alone_a_jump_is_reported_and_raises_nothing():
    alerts = assess(stepped(), limits={"alarm": 100}, rules="limits")
    assert (alerts["level"].max(), alerts["health"]["2020-06-05"]) == ("normal", "jump")


def surge_and_then(*steps, step=1):
    """Pass an alarm limit for three readings, and then make these steps."""
    moved = step * np.r_[np.ones(50), np.full(3, 20), steps]
    table = at(step * np.arange(len(moved)), moved.cumsum() + noise(len(moved), 0.05))
    return levels(table, limits={"alarm": 10}, rules="limits")[53:].tolist()


def test_after_a_jump_a_level_falls_only_if_the_sensor_moves_again():
    assert surge_and_then(5, 2, 1, 1, -900, *np.ones(20))[-1] < "alarm"
    assert surge_and_then(5, 2, 1, 1, -900, *np.zeros(20))[-1] == "alarm"


def test_a_level_does_not_fall_at_a_leap_or_at_the_reading_after():
    calm = surge_and_then(8, 6, 5, step=7)
    assert calm == ["warning", "watch", "normal"]
    assert surge_and_then(-40, 80 - 20, 5, 4, step=7)[:2] == ["alarm", "alarm"]
    assert surge_and_then(-40, 5, 5, 4, step=7)[:2] == ["alarm", "alarm"]


def test_nor_does_it_while_an_earlier_jump_is_reported():
    # The jump comes three weeks before the spike, and the sensor has moved since.
    assert surge_and_then(-400, 12, 12, -40, 60, step=7)[2:] == ["alarm"] * 3


def test_a_level_does_not_fall_at_a_value_that_is_repeated():
    table = at(7 * np.arange(54), np.r_[np.ones(50), 200, 200, 0, 1].cumsum() + noise(54, 0.3))
    table.iloc[52] = table.iloc[51]
    table.iloc[:50] += 40 * noise(50, seed=1)[:, None]
    found = levels(table, limits={"alarm": 10, "period": "7D"}, rules="limits")
    assert found.tolist()[-3:] == ["alarm", "alarm", "warning"]


def test_a_raised_level_stands_though_a_component_is_lost():
    table = creep(rate=50).assign(y=noise(300))
    table.iloc[200:, 1] = np.nan
    last = assess_alerts(table, ["x", "y"], unit="mm", limits={"alarm": 100}).iloc[-1]
    assert (last["level"], last["health"]) == ("warning", "late")
    assert "held" not in last["reason"]


def test_zeros_are_named_as_blanks_until_they_are_a_freeze():
    table = creep() + 100
    table.iloc[200:] = 0
    reasons = assess(table)["reason"]
    assert "an exact 0 is taken for a blank" in reasons.iloc[200]
    assert "may be stuck" in reasons.iloc[-1]
    assert "exact 0" not in assess(creep(), as_of="2021-01-01")["reason"].iloc[-1]


def test_ordinary_delays_are_not_silence():
    for step, within, beyond in ((HOUR / 6, "2h", "3h"), (1, "59h", "61h"), (12, "18D", "20D")):
        table = at(step * np.arange(100), noise(100))
        now = [table.index[-1] + pd.Timedelta(wait) for wait in (within, beyond)]
        assert [assess(table, as_of=time)["health"].iloc[-1] for time in now] == ["ok", "late"]


def test_one_reading_shows_no_interval_to_be_late_by():
    assert assess(creep(1), as_of="2021-01-01")["health"].tolist() == ["ok"]


def test_stations_that_share_their_dates_are_late_only_when_they_are():
    table = site(a=creep(), b=creep()).sort_index(kind="stable")
    assert (assess(table, station="id", stale_after="0h")["health"] == "ok").all()
