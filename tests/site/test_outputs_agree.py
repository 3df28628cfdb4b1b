"""The page, the tables and the status tell one story, and the history keeps it."""

import os
import re
import stat
import sys
from pathlib import Path

import pandas as pd
import pytest
from mornings import QUIET, SURGE, TODAY, record, status, write_site, write_stations

DAY = pd.Timedelta("1D")
RECORD = record(SURGE)
CALM_DAY = TODAY - 8 * DAY


def page(path="out/report.html"):
    return " ".join(
        re.sub("<[^>]*>", " ", Path(path).read_text("utf-8").split("</style>")[1]).split()
    )


def title():
    return re.search("<title>(.*?)</title>", Path("out/report.html").read_text("utf-8"))[1]


@pytest.fixture
def on(run, clock):
    """Run a site on a day's morning. A report was made on a calm day, for three days ahead."""

    def on(day, command, *words):
        clock.time = day + pd.Timedelta("7h")
        write_stations(A=RECORD[:day], B=record(QUIET)[:day])
        return run(command, "site.toml", *words)

    write_site("horizon = 3")
    assert on(CALM_DAY, "forecast")[0] == 0
    return on


def test_alerts_keep_a_report_that_is_still_true_and_its_forecast(on):
    report, table = Path("out/report.html").read_bytes(), pd.read_csv("out/stations.csv")
    on(CALM_DAY + DAY, "alerts")
    now = pd.read_csv("out/stations.csv")
    assert (Path("out/report.html").read_bytes(), list(now)) == (report, list(table))
    assert (
        now.set_index("station")["forecast"].to_dict()
        == table.set_index("station")["forecast"].to_dict()
    )


def test_a_rise_replaces_the_page_and_the_next_report_tells_of_it(on):
    columns = list(pd.read_csv("out/stations.csv"))
    on(TODAY, "alerts")
    table = pd.read_csv("out/stations.csv")
    assert (title(), list(table), table["forecast"].count()) == ("Alarm: site", columns, 0)
    assert {path.name for path in Path("out/outdated").iterdir()} == {
        "report.html",
        "forecast.csv",
        "chances.csv",
    }
    assert not Path("out/forecast.csv").exists()
    on(TODAY, "forecast")
    assert f"Since last report of {CALM_DAY:%F} 07:00 A : up from normal to alarm" in page()
    assert not Path("out/outdated").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such permissions")
def test_whoever_can_read_the_page_can_follow_its_link_to_the_outdated_one(on):
    Path("out").chmod(0o770)
    on(TODAY, "alerts")
    assert stat.S_IMODE(Path("out/outdated").stat().st_mode) == 0o770


def test_the_fastest_forecast_does_not_speak_for_a_silent_station(on, run):
    assert "with a current forecast" not in page()
    write_stations(A=RECORD[:CALM_DAY][:-9], B=record(QUIET)[:CALM_DAY])
    run("forecast", "site.toml")
    assert "Of the stations with a current forecast, B is forecast to move most" in page()


def test_a_failed_run_leaves_nothing_calm(on, run):
    columns, succeeded = list(pd.read_csv("out/stations.csv")), status()["ran_at"]
    Path("data/all.csv").write_text("station,date,crack_mm\n")
    assert run("alerts", "site.toml")[0] == 2
    table = pd.read_csv("out/stations.csv")
    assert (status()["level"], status()["last_success"]) == ("no_data", succeeded)
    assert (title(), list(table), set(table["level"])) == ("Not known: site", columns, {"no_data"})
    assert f"Last good run {CALM_DAY:%F} 07:00" in page()
    assert not Path("out/alerts.csv").exists()


def test_files_that_a_report_no_longer_has_go_but_the_users_own_stay(on):
    Path("out/scenarios.csv").write_text("date,rain_mm\n")
    on(CALM_DAY, "forecast", "--step", "fortnight")
    assert {path.name for path in Path("out").glob("*.csv")} == {
        "alerts.csv",
        "stations.csv",
        "scenarios.csv",
    }
    assert pd.read_csv("out/stations.csv")["forecast"].isna().all()


@pytest.mark.parametrize("refusals", [2, 99])
def test_a_busy_file_is_retried_and_holds_back_no_other(on, monkeypatch, refusals):
    replace, left = os.replace, iter(range(refusals))

    def busy(source, target):
        if Path(target) == Path("out/alerts.csv") and next(left, None) is not None:
            raise PermissionError("It is open in another program")
        replace(source, target)

    monkeypatch.setattr(os, "replace", busy)
    on(TODAY, "alerts")
    assert (title(), pd.read_csv("out/stations.csv")["level"][0]) == ("Alarm: site", "alarm")
    assert bool(status()["problems"]) == (refusals == 99) != Path("out/alerts.csv").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
@pytest.mark.parametrize(("folder", "files"), [(0o775, 0o664), (0o700, 0o600)])
def test_outputs_get_their_folders_permissions(run, folder, files):
    Path("o").mkdir()
    Path("o").chmod(folder)
    run("alerts", "site.csv", "--out", "o")
    assert {stat.S_IMODE(path.stat().st_mode) for path in Path("o").iterdir()} == {files}


def test_history_gives_what_was_said_beside_what_happened(on, run):
    issued = pd.read_csv("out/forecast.csv").query("station == 'A'")
    on(TODAY, "alerts")
    code, printed = run("history", "site.toml", "--as-of", CALM_DAY.date(), "--export", "h")
    assert (code, "The site's level was normal" in printed, "alarm" in printed) == (0, True, False)
    kept = pd.read_csv("h/history-forecasts.csv").query("station == 'A'")
    assert kept["forecast"].tolist() == pytest.approx(issued["forecast"].tolist())
    assert kept["actual"].tolist() == pytest.approx(RECORD["crack_mm"][kept["date"]].tolist())
    printed = run("history", "site.toml", "--only", "A")[1]
    assert ("A: alarm, was normal" in printed, " B" in printed, " NO " in printed) == (
        True,
        False,
        True,
    )
    assert "no run up to" in run("history", "site.toml", "--as-of", "2020-01-01")[1]


def test_the_report_scores_its_own_forecasts_and_the_journal_keeps_the_outcomes(on, run):
    assert "that were issued" not in page()
    on(CALM_DAY + 2 * DAY, "forecast")
    assert re.search(r"The forecasts that were issued .* Within the interval 1 2 .* 2 2 ", page())
    Path("data/all.csv").unlink()
    assert "12 issued, 4 with a known outcome" in run("history", "--out", "out")[1]
