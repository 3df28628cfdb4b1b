"""The user's limits and other options, the output, and errors."""

import datetime
import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from alerts.slopes import HOUR, MONTH, assess, at, creep, daily, failing, levels, noise, site

from slopecast import SlopeForecaster, assess_alerts, estimate_motion
from slopecast.alerts import LEVELS, Level, limits_in_force


@pytest.mark.parametrize("name", ["v (mm/day)", "Velocity (cm/month)", "G1_mm_week", "v [m/yr]"])
def test_a_column_of_speeds_is_not_taken_for_a_still_slope(name):
    speeds = creep(rate=0).add(300).rename(columns={"x": name})
    with pytest.raises(ValueError, match="is a speed, but the target must be the total"):
        assess_alerts(speeds, name)


def test_the_columns_and_their_units():
    alerts = assess_alerts(creep(rate=3, size=0.2).rename(columns={"x": "x_mm"}), "x_mm")
    assert " ".join(alerts) == (
        "station date level reason health velocity since unit velocity_error period "
        "usual_velocity limit remark"
    )
    assert alerts["velocity_error"][30:].max() <= 0.1 * alerts["velocity"][30:].max()
    assert ((alerts["velocity"] - 3).abs() < 3 * alerts["velocity_error"])[30:].mean() > 0.98
    last = alerts.iloc[-1]
    assert (last["unit"], alerts.attrs["length_unit"]) == ("mm/day", "mm")
    assert last["usual_velocity"] == pytest.approx(3, abs=last["velocity_error"])
    assert "mm/day" in last["reason"]


def test_a_limit_that_is_passed_is_given_exactly():
    assert assess(creep(rate=3), limits={"warning": 0.1})["limit"].iloc[-1] == 0.1


def test_the_remark_is_the_reason_less_the_velocity_and_its_limit():
    passed = assess(creep(rate=3), limits={"warning": 2}, unit="mm").iloc[-1]
    assert (passed["level"], passed["remark"]) == ("warning", "")
    running = assess(failing()).iloc[-1]
    assert running["reason"].split(". ", 1)[1] == running["remark"]
    silent = assess(failing(), as_of="2030-01-01").iloc[-1]
    assert silent["remark"] == silent["reason"]
    assert "is held" in silent["remark"]


def test_a_single_level_compares_by_danger():
    found = levels(failing())
    for level in (found.iloc[-1], found.max(), pickle.loads(pickle.dumps(found)).iloc[-1]):
        assert level == "alarm"
        assert level > "warning"
        assert not level <= "watch"
    assert sorted(map(Level, sorted(map(str, LEVELS)))) == LEVELS
    assert json.dumps({"level": found.iloc[-1]}) == '{"level": "alarm"}'
    with pytest.raises(TypeError, match="levels are"):
        assert found.iloc[-1] >= "red"


def test_velocity_limits():
    last = assess(creep(rate=50), limits={"warning": 20, "alarm": 80}).iloc[-1]
    assert (last["level"], last["limit"]) == ("warning", 20)
    assert last["reason"].endswith("past the limit of 20.")


def test_a_limit_passed_in_one_month_is_reported_that_month():
    moved = np.array([0, 20, 100, 30, 240, 10])
    table = at(MONTH * np.arange(6), moved.cumsum())
    assert levels(table, limits={"warning": 2, "alarm": 5}).iloc[4] == "alarm"


def test_limits_are_by_the_day_when_time_is_in_seconds():
    table = pd.DataFrame({"x": np.arange(60) + noise(60, 0.05)})
    table.index = pd.Index(3600 * np.arange(60), name="seconds")
    assert levels(table, limits={"warning": 20, "alarm": 30}).iloc[-1] == "warning"


@pytest.mark.parametrize("step", [HOUR, 1])
@pytest.mark.parametrize(
    ("limit", "day"),
    [
        ({"quantity": "displacement", "alarm": 900}, 30),
        # Of t squared, the last 10 days hold 20 t - 100, and the speed over 4 days is 2 t - 4.
        ({"quantity": "displacement", "period": "10D", "alarm": 700}, 40),
        ({"period": "4D", "alarm": 96}, 50),
        ({"quantity": "acceleration", "period": "3D", "alarm": 1.9}, 6),
    ],
)
def test_limits_over_a_stated_period(limit, day, step):
    days = np.arange(0, 60, step)
    found = levels(at(days, -(days**2)), rules="limits", limits=limit)
    assert days[found == "alarm"][0] == pytest.approx(day, abs=step / 2)
    assert set(found) <= {"no_data", "normal", "alarm"}


def test_the_plan_can_be_the_whole_rule_and_differ_by_station():
    table = site(a=failing(), b=failing())
    plan = {"limits": {"watch": 2, "alarm": 10}, "station_limits": {"b": {"alarm": 500}}}
    last = assess(table, station="id", rules="limits", unit="mm", **plan).groupby("station").tail(1)
    assert last["level"].tolist() == ["alarm", "watch"]
    assert limits_in_force("ab", **plan)["limit"].tolist() == [2, 10, 2, 500]
    stricter = limits_in_force("a", {"watch": 2, "warning": 5}, {"a": {"alarm": 4}})
    assert stricter["level"].tolist() == ["watch", "alarm"]


def test_persistence_counts_readings():
    table = at(MONTH * np.arange(30), np.r_[np.ones(24), np.full(6, 50)].cumsum() + noise(30, 0.1))
    assert (levels(table, limits={"alarm": 1}) == "alarm").argmax() == 24
    waiting = assess(table, limits={"alarm": 1}, persistence=3)
    assert (waiting["level"] == "alarm").argmax() == 26
    assert "awaits confirmation" in waiting["reason"].iloc[25]


def test_dates_as_a_site_file_gives_them():
    table = creep().tz_localize("Europe/Rome")
    table.iloc[150:] += 40
    dates = {"a": [datetime.date(2020, 5, 30)]}
    found = levels(site(a=table), station="id", offsets=dates, acknowledged=dates)
    assert found.max() == "normal"


def test_motion_recovers_known_rates_within_its_errors():
    table = daily(0.005 * np.arange(400.0) ** 2 + noise(400))
    motion = estimate_motion(table, "x")[100:]
    true_velocity = 0.01 * (motion["velocity_date"] - table.index[0]) / pd.Timedelta(days=1)
    assert ((motion["velocity"] - true_velocity).abs() < 3 * motion["velocity_error"]).mean() > 0.95
    assert motion["acceleration"].median() == pytest.approx(0.01, rel=0.15)


def test_stations_must_agree():
    table = site(a=failing(), b=failing(seed=1), c=creep())
    two, three = (
        assess(table, station="id", min_stations=k).groupby("station").tail(1) for k in (2, 3)
    )
    assert two["level"].tolist() == ["alarm", "alarm", "normal"]
    assert three["level"].tolist() == ["watch", "watch", "normal"]
    assert levels(site(a=creep(), b=creep()), station="id", min_stations=2).max() == "normal"
    assert "Alone it would be alarm" in three["reason"].iloc[0]
    assert three["reason"].str.count("Alone").tolist() == [1, 1, 0]
    assert not two["reason"].str.contains("Alone").any()


def test_chances_that_do_not_fit_the_table_are_refused():
    chances = pd.DataFrame({"station": ["x"], "origin": [pd.Timestamp("2030")], "probability": 1.0})
    with pytest.raises(ValueError, match="which is not in the table"):
        assess(creep(), exceedance=chances)
    with pytest.raises(ValueError, match="exceedance lacks"):
        assess(creep(), exceedance=chances.drop(columns="origin"))


def test_a_forecasts_probability():
    table = creep(rate=2)
    model = SlopeForecaster("x", horizon=7).fit(table)
    likely, unlikely = (
        levels(table, exceedance=model.predict_exceedance(table, k)) for k in (5, 100)
    )
    assert (likely.iloc[-2], likely.iloc[-1], unlikely.iloc[-1]) == ("normal", "warning", "normal")


def test_alerts_load_no_slow_library():
    code = (
        "import sys, pandas, slopecast;"
        "slopecast.assess_alerts(pandas.DataFrame({'x': range(20)}), 'x'); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "sklearn", "scipy.signal", "scipy.stats"} & set(loaded)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (pd.concat([creep(), creep()[5:6] + 1]), {}, "2020-01-06 is repeated"),
        (creep()[:0], {}, "no rows"),
        (creep(), {"limits": {"red": 1}}, "keys from"),
        (creep(), {"limits": {"warning": 5, "alarm": 1}}, "rise with the level"),
        (creep(), {"limits": {"alarm": "5"}}, "must be numbers"),
        (creep(), {"limits": {"alarm": 5, "quantity": "speed"}}, "quantity"),
        (creep(), {"limits": {"alarm": 5, "period": "7"}}, "like '12h'"),
        (creep(), {"limits": {"alarm": 5, "period": "a week"}}, "like '12h'"),
        (creep(), {"limits": [{"alarm": 5}, {"watch": 1}]}, "twice"),
        (creep(), {"station_limits": {"b": {"alarm": 5}}}, r"station_limits names \['b'\]"),
        (creep(), {"rules": "limits"}, "could never be raised"),
        (creep(), {"rules": "mine"}, "rules must be"),
        (creep(), {"unit": "kPa"}, "unit must be a length"),
        (creep(), {"min_stations": 2}, "min_stations"),
        (creep(), {"offsets": [12]}, "offsets must be dates"),
        (creep(), {"offsets": {"2020-03-01": [1, 2]}}, "one size for each"),
        (site(a=creep()), {"station": "id", "offsets": {"b": []}}, r"offsets names \['b'\]"),
    ],
)
def test_clear_errors(table, options, message):
    with pytest.raises(ValueError, match=message):
        assess_alerts(table, "x", **options)


def test_components_must_share_a_unit():
    with pytest.raises(ValueError, match="share a unit"):
        assess_alerts(creep().assign(east_mm=1.0, north_m=1.0), ["east_mm", "north_m"])
