"""No mishap between two runs lowers a level, and each level can still come down."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mornings import (
    PLAN,
    QUIET,
    SURGE,
    TODAY,
    contents,
    levels,
    record,
    status,
    write_site,
    write_stations,
)

DAY = pd.Timedelta("1D")


@pytest.fixture
def alerts(run, clock):
    """A site of a station in alarm and a quiet one, which has been run once."""
    write_site()
    write_stations(fast=record(SURGE), still=record(QUIET))
    assert run("alerts", "site.toml")[0] == 3
    return lambda *words: run("alerts", "site.toml", *words)


def test_after_a_restart_a_level_falls_no_faster_than_with_the_whole_record(alerts, clock):
    whole = record([*SURGE, (30, 0.1)], TODAY + 30 * DAY)
    shutil.copytree("out", "whole")
    found = {"out": [], "whole": []}
    for day in range(1, 31, 4):
        clock.time = TODAY + day * DAY
        for folder, start in (("out", TODAY + DAY), ("whole", None)):
            write_stations(fast=whole[start : clock.time], still=record(QUIET, clock.time))
            alerts("--out", folder)
            found[folder].append(
                ["normal", "watch", "warning", "alarm"].index(levels(folder)["fast"])
            )
    assert all(np.array(found["out"]) >= found["whole"])
    assert set(found["out"]) == {0, 1, 2, 3}
    assert found["out"] == sorted(found["out"], reverse=True)


def test_a_held_level_is_in_every_table(alerts):
    write_stations(fast=record(SURGE)[:-6], still=record(QUIET))
    alerts()
    own = status()["stations"]["fast"]
    assert (own["level"], own["health"], "is held" in own["reason"]) == ("alarm", "late", True)
    assert pd.read_csv("out/alerts.csv").groupby("station")["level"].last()["fast"] == "alarm"


def test_a_file_that_keeps_only_recent_readings_lowers_levels_as_the_whole_would(alerts, clock):
    clock.wait("30D")
    whole = record([*SURGE, (30, 0.1)], TODAY + 30 * DAY)
    write_stations(fast=whole[-50:], still=record(QUIET, TODAY + 30 * DAY))
    assert (alerts()[0], levels()["fast"]) == (0, "normal")


def test_new_limits_lower_a_level_at_the_next_reading(alerts, clock):
    write_site(tables='[limits]\nalarm = "90 mm/day"')
    assert alerts()[0] == 3
    clock.wait("1D")
    longer = record([*SURGE, (1, 30)], TODAY + DAY)
    write_stations(fast=longer, still=record(QUIET, TODAY + DAY))
    assert (alerts()[0], levels()["fast"]) == (0, "normal")


@pytest.mark.parametrize(
    ("time", "level"),
    [("2026-02-28", "alarm"), ("2026-03-01T06:00", "no_data"), ("2026-03-02", "alarm")],
)
def test_only_an_acknowledgement_between_the_last_reading_and_now_lets_go(alerts, time, level):
    write_stations(still=record(QUIET))
    alerts("--acknowledged", f"fast={time}")
    assert levels()["fast"] == level


def test_a_station_is_expected_until_it_is_retired(alerts, inbox):
    write_stations(fast=record(SURGE))
    for retired, expected in (("2026-03-02", ["fast", "still"]), ("2026-03-01", ["fast"])):
        own = f"[stations.still]\nretired = {retired}\nacknowledged = [2026-01-01]"
        write_site(tables=PLAN + own)
        _, printed = alerts()
        assert (list(levels()), "not in the data" in printed) == (expected, len(expected) == 2)
    assert "still: retired" in inbox.last


def test_a_date_alone_retires_those_that_had_left_by_then(alerts):
    write_stations(fast=record(SURGE))
    alerts("--retired", "2026-02-01")
    assert "still" in levels()
    alerts("--retired", "2026-03-01")
    assert levels() == {"fast": "alarm"}


@pytest.mark.parametrize("left", [{}, {"b": record(SURGE)[:-6]}], ids=["vanished", "shrunk"])
def test_a_held_station_still_agrees_with_its_neighbour(run, clock, left):
    write_site("min_stations = 2")
    write_stations(a=record(SURGE), b=record(SURGE))
    run("alerts", "site.toml")
    clock.wait("1D")
    write_stations(a=record([*SURGE, (1, 30)], TODAY + DAY), **left)
    run("alerts", "site.toml")
    assert levels() == {"a": "alarm", "b": "alarm"}


@pytest.mark.parametrize("with_site_file", [True, False])
def test_a_row_from_the_future_is_set_aside_and_said(run, clock, with_site_file):
    fast = record(SURGE)
    fast.loc[TODAY + 20 * DAY] = fast.iloc[30]
    write_stations(fast=fast, dead=record(QUIET)[:-9])
    write_site()
    words = (
        ["site.toml"] if with_site_file else ["data/all.csv", "--out", "out", "--limit", "alarm=9"]
    )
    assert "dated in the future" in run("alerts", *words)[1]
    assert levels() == {"fast": "alarm", "dead": "no_data"}
    assert pd.Timestamp(status()["as_of"]) <= clock.time


def test_a_logger_whose_clock_is_ahead_makes_no_other_late_and_hides_no_dead_one(run, clock):
    ends = {"ahead": "9h", "ours": "0h", "dead": "-4h"}
    hourly = {k: record([(200, 0.1)], clock.time + pd.Timedelta(v), "h") for k, v in ends.items()}
    write_stations(**hourly)
    write_site()
    run("alerts", "site.toml")
    assert levels() == {"dead": "no_data", "ahead": "normal", "ours": "normal"}


def test_a_replay_judges_the_past_alone_and_harms_nothing(alerts, inbox):
    write_stations(fast=record(SURGE))
    before = contents()
    code, printed = alerts("--as-of", "2026-02-01")
    assert (code, "fast: normal" in printed, "nothing was written" in printed) == (2, True, True)
    assert alerts("--as-of", "2026-02-28", "--out", "then")[0] == 3
    assert alerts("--as-of", "1999-01-01")[0] == alerts("--as-of", "3 March")[0] == 2
    assert (contents(), inbox.received) == (before, [])
    alerts("--as-of", "2026-03-01")
    assert inbox.titles == ["site: alarm"]


def test_a_run_for_a_mistyped_future_does_not_block_the_next(alerts, clock):
    alerts("--as-of", "2062-03-01")
    clock.wait("1h")
    assert "error" not in alerts("--as-of", "2026-03-01")[1]
    assert levels() == {"fast": "alarm", "still": "normal"}


def test_a_run_on_a_clock_that_was_years_ahead_can_be_got_over(alerts, clock):
    now = clock.time
    clock.wait("3650D")
    write_stations(fast=record(SURGE, clock.time), still=record(QUIET, clock.time))
    alerts()
    clock.time = now
    write_stations(fast=record(QUIET), still=record(QUIET))
    assert alerts("--as-of", now.isoformat(), "--acknowledged", "2026-02-01")[0] == 3
    assert pd.Timestamp(status()["as_of"]) == now
    assert alerts("--acknowledged", now.isoformat())[0] == 0


@pytest.mark.parametrize(("day", "level"), [("2026-03-01", "normal"), ("2026-03-02", "alarm")])
def test_without_a_site_file_an_acknowledgement_may_follow_the_readings(run, clock, day, level):
    for table in (record(SURGE), record(SURGE)[:-6]):
        table.to_csv("a.csv")
        run("alerts", "a.csv", "--limit", "alarm=9", "--out", "out", "--acknowledged", day)
    assert status()["level"] == level


def test_the_hour_that_autumn_repeats_is_not_taken_for_the_past(run, clock):
    write_site('timezone = "Europe/Rome"')
    write_stations(a=record(QUIET, pd.Timestamp("2026-10-25")))
    for time in ("00:30", "01:10"):
        clock.time = pd.Timestamp(f"2026-10-25 {time}", tz="UTC")
        assert run("alerts", "site.toml", "--as-of", clock.time.isoformat())[0] == 0
    assert (status()["run"], status()["as_of"]) == (2, "2026-10-25T02:10:00")


def test_as_of_hides_later_faults(run):
    table = record(QUIET).astype(object)
    table.iloc[50], table.iloc[55:] = "ERR", 900.0
    table.assign(battery_v=12.5).to_csv("a.csv")
    code, printed = run("forecast", "a.csv", "--out", "out", "--as-of", table.index[45].date())
    page = Path("out/report.html").read_text("utf-8")
    assert (code, "ERR" in printed + page, "No faults were found" in page) == (0, False, True)


def test_without_a_site_file_a_raised_level_outlives_its_file_but_not_its_options(run):
    record(SURGE)[:-6].to_csv("old.csv")
    record(SURGE)[-6:].to_csv("new.csv")
    for files, limit, level in (
        ("old.csv new.csv", 9, "alarm"),
        ("old.csv", 9, "alarm"),
        ("old.csv new.csv", 99, "normal"),
    ):
        run(
            "alerts",
            *files.split(),
            "--rules",
            "limits",
            "--limit",
            f"alarm={limit}",
            "--out",
            "out",
        )
        assert status()["level"] == level


def write_points(moved, kept):
    east, north = np.divmod(np.arange(len(moved)), 10)
    dates = pd.date_range(end=TODAY, periods=moved.shape[1], freq="12D").strftime("%Y%m%d")
    places = {
        "pid": np.arange(len(moved)),
        "latitude": 46 + north / 4e3,
        "longitude": 8 + east / 3e3,
    }
    Path("data").mkdir(exist_ok=True)
    pd.DataFrame(places).join(pd.DataFrame(moved, columns=dates))[kept].to_csv(
        "data/a.csv", index=False
    )


def scene_with_a_slide():
    moved = np.random.default_rng(0).normal(0, 1, (100, 40)).round(1)
    is_fast = np.isin(np.arange(100), [0, 1, 10, 11])
    moved[is_fast] += 6 * 12 * np.arange(40)
    return moved, is_fast


@pytest.mark.parametrize("lost", [["journal.sqlite"], ["journal.sqlite", "status.json"]])
def test_an_old_retirement_takes_no_point_that_only_the_outputs_remember(run, clock, lost):
    moved, is_fast = scene_with_a_slide()
    write_site('unit = "mm"\nretired = [2025-01-01]')
    write_points(moved, slice(None))
    run("alerts", "site.toml")
    for name in lost:
        Path("out", name).write_bytes(b"")
    write_points(moved, ~is_fast)
    assert (run("alerts", "site.toml")[0], levels()["11"]) == (3, "warning")


def test_points_hold_their_level_and_place_when_they_leave_the_file(run, clock, inbox):
    moved, is_fast = scene_with_a_slide()
    write_site('unit = "mm"')
    for kept in (slice(None), ~is_fast):
        write_points(moved, kept)
        assert run("forecast", "site.toml")[0] == 3
    held = pd.read_csv("out/stations.csv")[:4]
    assert set(held["station"]) == {0, 1, 10, 11}
    assert (set(held["level"]), set(held["health"])) == ({"warning"}, {"late"})
    assert held["longitude"].between(8, 8.001).all()
    assert "<title>Warning" in Path("out/report.html").read_text("utf-8")
    assert inbox.titles == ["site: warning"] * 2
    assert "Area 1: warning" in inbox.received[0]["message"]


@pytest.mark.parametrize(("left", "level"), [(90, "normal"), (60, "no_data")])
@pytest.mark.parametrize("how", ["blank", "gone"])
def test_a_scene_is_not_normal_once_many_points_are_silent(run, clock, left, level, how):
    moved = np.random.default_rng(0).normal(0, 1, (100, 40)).round(1)
    write_site('unit = "mm"')
    write_points(moved, slice(None))
    run("alerts", "site.toml")
    moved[left:, -10:] = np.nan
    write_points(moved, slice(left if how == "gone" else None))
    run("alerts", "site.toml")
    assert (status()["level"], len(levels())) == (level, 100)
