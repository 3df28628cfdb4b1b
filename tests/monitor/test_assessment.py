import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from slopecast import assess_alerts
from slopecast.monitor import assess, station_table

DAYS = pd.date_range("2024", periods=95, name="date")
STEADY = 0.1 * np.arange(95)
FAILING = -100 * np.log(1 - np.arange(95) / 100)


def site(**stations):
    noise = np.random.default_rng(0).normal(0, 0.01, len(DAYS))
    parts = [pd.DataFrame({"station": k, "x_mm": v + noise}, DAYS) for k, v in stations.items()]
    return pd.concat(parts)


def with_clash(table, name):
    return pd.concat([table, table[table["station"] == name][40:41].assign(x_mm=999.0)])


def rows(assessment):
    return station_table(assessment).set_index("station")


def test_stations_come_most_urgent_first_with_their_failure_window():
    silent = np.where(np.arange(95) < 80, STEADY, np.nan)
    table = site(calm=STEADY, faster=-2 * STEADY, silent=silent, failing=FAILING)
    previous = {"failing": {"level": "watch", "health": "ok"}}
    assessment = assess(table, "x_mm", previous=previous)
    found = rows(assessment)
    assert list(found.index) == ["failing", "silent", "faster", "calm"]
    assert found["level"].tolist() == ["alarm", "no_data", "normal", "normal"]
    assert (assessment.level, assessment.as_of, assessment.problems) == ("alarm", DAYS[-1], [])
    assert found["previous_level"].fillna("").tolist() == ["watch", "", "", ""]
    assert found.loc["silent", "newest_reading"] == DAYS[79]
    assert np.isnan(found.loc["silent", "velocity"])
    failure = pd.Timestamp("2024") + pd.Timedelta(days=100)
    assert abs(found.loc["failing", "failure_time"] - failure) < pd.Timedelta(days=1)
    pd.testing.assert_frame_equal(assessment.alerts, assess_alerts(table, "x_mm"))


def test_one_silent_station_keeps_a_site_from_reading_normal():
    assert assess(site(a=STEADY, b=STEADY), "x_mm").level == "normal"
    assert assess(site(a=STEADY, b=np.nan), "x_mm").level == "no_data"


def test_nothing_after_as_of_is_used():
    table = site(a=FAILING, b=STEADY)
    rules = {"as_of": "2024-03-30"}
    early = rows(assess(table[table.index <= rules["as_of"]], "x_mm", alert_rules=rules))
    pd.testing.assert_frame_equal(rows(assess(table, "x_mm", alert_rules=rules)), early)


@pytest.mark.parametrize("fault", ["clash", "infinity", "text"])
@pytest.mark.parametrize(("before", "level"), [("normal", "no_data"), ("warning", "warning")])
def test_a_station_that_cannot_be_read_stops_no_other(fault, before, level):
    table = site(bad=STEADY, failing=FAILING)
    if fault == "clash":
        table = with_clash(table, "bad")
    else:
        table = table.astype({"x_mm": object if fault == "text" else float})
        table.iloc[40, 1] = "ERR" if fault == "text" else np.inf
    previous = {"bad": {"level": before, "health": "ok", "since": "2024-03-01T00:00:00"}}
    rules = {"offsets": {"bad": ["2024-01-20"]}, "station_limits": {"bad": {"alarm": 5}}}
    assessment = assess(table, "x_mm", previous=previous, alert_rules=rules)
    found = rows(assessment)
    assert found["level"].to_dict() == {"failing": "alarm", "bad": level}
    assert found.loc["bad", "health"] == "late"
    assert found.loc["bad", "since"] == (pd.Timestamp("2024-03") if before == level else DAYS[-1])
    [problem] = assessment.problems
    assert problem.startswith("bad could not be assessed")
    assert "2024-02-10" in problem


def test_a_raised_station_that_leaves_the_table_is_held_until_acknowledged():
    gone = {"level": "alarm", "since": "2024-03-01", "newest_reading": "2024-03-20"}
    previous = {"gone": gone, "spare": {"level": "normal"}}
    held = rows(assess(site(a=STEADY), "x_mm", previous=previous))
    assert held.loc["gone", "newest_reading"] == pd.Timestamp("2024-03-20")

    def levels(acknowledged):
        rules = {"acknowledged": {"gone": [acknowledged]}}
        found = assess(site(a=STEADY), "x_mm", previous=previous, alert_rules=rules)
        assert found.problems[0].startswith("gone, spare could not be assessed")
        return rows(found)["level"].to_dict()

    assert levels("2024-03-10") == {"gone": "alarm", "spare": "no_data", "a": "normal"}
    assert levels("2024-03-21") == {"gone": "no_data", "spare": "no_data", "a": "normal"}


def test_a_wrong_rule_or_a_wholly_unreadable_table_raises():
    table = site(a=STEADY, b=STEADY)
    with pytest.raises(ValueError, match="rise with the level"):
        assess(with_clash(table, "a"), "x_mm", alert_rules={"limits": {"watch": 5, "alarm": 1}})
    with pytest.raises(ValueError, match="no column 'y'"):
        assess(table, "y")
    lone = with_clash(site(a=STEADY), "a").drop(columns="station")
    with pytest.raises(ValueError, match="is repeated"):
        assess(lone, "x_mm")
    assert assess(lone, "x_mm", previous={"x_mm": {"level": "alarm"}}).level == "alarm"


def test_components_and_declared_offsets_reach_the_failure_window():
    swapped = 500.0 * (DAYS >= "2024-03-25")
    table = pd.DataFrame({"east_mm": 0.6 * FAILING + swapped, "north_mm": -0.8 * FAILING}, DAYS)
    rules = {"offsets": {"2024-03-25": [500, 0]}}
    assessment = assess(table, ["east_mm", "north_mm"], alert_rules=rules)
    [failure] = assessment.failures.values()
    assert (failure.time - DAYS[0]) / pd.Timedelta(days=1) == pytest.approx(100, abs=1)
    assert assessment.offsets["size"].tolist() == [500, 0]


def test_wrong_coordinates_stop_no_alert():
    table = site(a=STEADY, b=FAILING)
    degrees = pd.DataFrame({"longitude": [7.1], "latitude": [60.9]}, ["a"])
    assert rows(assess(table, "x_mm", coordinates=degrees)).loc["a", "latitude"] == 60.9
    assessment = assess(table, "x_mm", coordinates=degrees * 1e5)
    assert assessment.level == "alarm"
    assert "not degrees" in assessment.problems[0]


def test_the_light_part_loads_no_heavy_library():
    code = (
        "from slopecast.report import assess, station_table, as_csv, as_geojson, write_files; "
        "import sys; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn", "matplotlib", "torch", "jinja2"} & set(loaded)


@pytest.mark.parametrize(
    "plan",
    [lambda own: {"limits": own}, lambda own: {"station_limits": {"A": [own]}}],
    ids=["site", "station"],
)
def test_a_limit_in_metres_needs_its_unit(plan):
    days = pd.date_range("2024", periods=30)
    table = pd.DataFrame({"station": "A", "x_m": 0.03 * np.arange(30)}, days)
    assert assess(table, "x_m", alert_rules=plan({"alarm": "10 mm/day"})).level == "alarm"
    with pytest.raises(ValueError, match='alarm = "10 mm/day"'):
        assess(table, "x_m", alert_rules=plan({"alarm": 10}))
