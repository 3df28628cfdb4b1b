import json
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from slopecast.cli._arguments import build_parser
from slopecast.site import OPTIONS, flag_of, read_site_file

STORED = Path(__file__).parent / "format_1"
DATES = pd.date_range("2026-01-01", "2026-04-10", name="date")


def antenna(east_a_day, seed):
    noise = np.random.default_rng(seed).normal(0, 0.2, (len(DATES), 3))
    table = pd.DataFrame(noise, DATES, ["east_mm", "north_mm", "up_mm"])
    table["east_mm"] += east_a_day * np.arange(len(DATES))
    return table


@pytest.fixture
def north_slope(run):
    """The files that the stored site file names: both antennas move 12 mm a day."""
    Path("north/gnss").mkdir(parents=True)
    shutil.copy(STORED / "site.toml", "north")
    antenna(12, 0).to_csv("north/gnss/G05.csv")
    replaced = antenna(12, 1)
    replaced.loc["2026-02-10":, "up_mm"] += 30
    replaced.loc["2026-03-10":, "north_mm"] += 900
    replaced.to_csv("north/gnss/G06.csv")
    pd.DataFrame({"RL": 1.0}, DATES).to_csv("north/weather.csv")
    pd.DataFrame({"RL": 40.0}, DATES[-7:] + pd.Timedelta("7D")).to_csv("north/weather_forecast.csv")
    return lambda *words: run(*words, "--site", "north/site.toml")


def stations():
    status = json.loads(Path("north/report/status.json").read_text())
    return {own["station"]: own for own in status["stations"]}


def test_the_stored_site_file_runs_and_follows_the_stored_status(north_slope):
    Path("north/report").mkdir()
    shutil.copy(STORED / "status.json", "north/report")
    status, printed = north_slope("forecast", "--as-of", "2026-04-10")
    assert (status, "error:" in printed) == (3, False)
    found = stations()
    assert [(s["level"], s["previous_level"]) for s in found.values()] == [
        ("alarm", "watch"),
        ("warning", "normal"),
    ]
    assert (found["G05"]["velocity"], found["G05"]["unit"]) == (
        pytest.approx(12, abs=0.5),
        "mm/day",
    )
    forecast = pd.read_csv("north/report/forecast.csv").groupby("station")["forecast"].last()
    assert forecast.to_numpy() == pytest.approx(12 * (len(DATES) + 6), rel=0.02)
    assert set(pd.read_csv("north/report/scenarios.csv")["scenario"]) >= {"weather_forecast"}
    assert Path("north/report/stations.geojson").exists()

    stored = json.loads((STORED / "status.json").read_text())
    written = json.loads(Path("north/report/status.json").read_text())
    assert set(stored) <= set(written)
    assert set(stored["stations"][0]) <= set(written["stations"][0])


def test_the_command_line_wins_and_keeps_the_limits_that_it_cannot_spell(north_slope):
    words = ["alerts", "--as-of", "2026-04-10", "--limit", "watch=50"]
    assert north_slope(*words)[0] == 0
    assert stations()["G05"]["level"] == "normal"
    limits = read_site_file(STORED / "site.toml").overridden({"limits": ["watch=50"]}).limits
    assert limits == [{"watch": 50}, {"quantity": "displacement", "period": "7D", "alarm": 500}]


def test_a_site_run_is_judged_at_the_present_time(north_slope):
    north_slope("alerts")
    assert [(s["level"], s["health"]) for s in stations().values()] == [
        ("alarm", "late"),
        ("warning", "late"),
    ]


def test_a_logger_whose_clock_is_ahead_loses_no_reading(run):
    hours = pd.date_range(
        end=pd.Timestamp.now().floor("h") + pd.Timedelta("9h"), periods=200, freq="h"
    )
    moved = np.maximum(np.arange(200) - 192, 0) * 30 + np.random.default_rng(0).normal(0, 0.1, 200)
    pd.DataFrame({"crack_mm": moved}, hours.rename("date")).to_csv("in.csv")
    Path("site.toml").write_text(
        'files = "in.csv"\nout = "o"\nfail_on = "alarm"\n[limits]\nalarm = 99'
    )
    assert run("alerts", "site.toml")[0] == 3


def test_a_lost_file_stops_nothing_and_keeps_its_alarm_until_acknowledged(north_slope):
    north_slope("alerts", "--as-of", "2026-04-10")
    Path("north/gnss/G05.csv").write_bytes(b"\0" * 100)
    status, printed = north_slope("alerts", "--as-of", "2026-04-10")
    assert (status, "G05.csv could not be read" in printed) == (3, True)
    assert (stations()["G05"]["level"], stations()["G05"]["health"]) == ("alarm", "late")
    assert (
        north_slope("alerts", "--as-of", "2026-04-10", "--acknowledged", "G05=2026-04-10")[0] == 2
    )
    assert stations()["G05"]["level"] == "no_data"
    north_slope("alerts", "--as-of", "2026-04-10", "--retired", "G05=2026-04-10")
    assert list(stations()) == ["G06"]


def test_every_key_is_an_option_of_the_command():
    commands = build_parser()._subparsers._group_actions[0].choices.values()
    flags = {flag for command in commands for flag in command._option_string_actions}
    assert {flag_of(key) for key in OPTIONS} - {"--files"} <= flags


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("horizn = 7", "'horizn' is not a key of a site file. Did you mean 'horizon'?"),
        ('fail-on = "alarm"', "Did you mean 'fail_on'?"),
        ("[limits]\nalram = 5", "Did you mean 'alarm'?"),
        ("[stations.G1]\noffset = [2026-01-01]", "[stations.G1]. Did you mean 'offsets'?"),
        ("[stations.G1]\nlat = 46", "Did you mean 'latitude'?"),
        ("[stations.G1]\nlatitude = 46", "needs both longitude and latitude"),
        ("[stations.G1]\nlatitude = 5100000\nlongitude = 2", "must be in degrees"),
        ("[limits]\nalarm = 5\nhorizon = 3", "Move it above the first [table]"),
        ("[limits]\nalarm = nan", "must be a number"),
        ("horizon = 0", "horizon must be a whole number"),
        ('rules = "mine"', "rules must be one of both, limits"),
        ("format = 2", "Upgrade slopecast"),
        (r'out = "C:\reports\north"', "single quotes"),
        (r'out = "C:\site"', "single quotes"),
        ('timezone = "Rome"', "not a time zone"),
        ('notify = "json://me:hunter2@127.0.0.1"', "must name environment variables"),
    ],
)
def test_mistakes_in_a_site_file(run, text, message):
    Path("site.toml").write_text(f'files = ["site.csv"]\n{text}', "utf-8-sig")
    status, printed = run("alerts", "--site", "site.toml", "--out", "o")
    assert (status, message in printed, "hunter2" in printed) == (2, True, False), printed


def test_a_status_of_a_later_format_is_not_overwritten(run):
    Path("o").mkdir()
    Path("o/status.json").write_text('{"format": 2}')
    assert "Upgrade slopecast" in run("alerts", "site.csv", "--out", "o")[1]
    assert Path("o/status.json").read_text() == '{"format": 2}'


def test_init_writes_a_site_file_that_runs(run):
    names = ['G "1"\nformat = 9', "测点.2"]
    table = pd.concat({name: antenna(0.1, k) for k, name in enumerate(names)}, names=["Point"])
    table.assign(rain_mm=1.0, battery_v=12.0).to_csv("gnss.csv")
    assert run("init", "gnss.csv", "--site", "sites/north.toml")[0] == 0
    text = Path("sites/north.toml").read_text("utf-8")
    content = tomllib.loads(text)
    assert content["files"] == ["../gnss.csv"]
    assert (content["format"], content["components"]) == (1, ["east_mm", "north_mm", "up_mm"])
    assert (content["horizon"], list(content["stations"])) == (7, names)
    assert "battery_v: housekeeping" in text
    assert run("alerts", "--site", "sites/north.toml", "--as-of", "2026-04-10")[0] == 0
    assert pd.read_csv("sites/report/stations.csv")["level"].tolist() == ["normal"] * 2
    assert "already there" in run("init", "gnss.csv", "--site", "sites/north.toml")[1]
