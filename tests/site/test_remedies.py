"""What the command tells its user to do can be done with the command."""

import ast
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import slopecast
from slopecast.site import OPTIONS, flag_of

ROOT = Path(slopecast.__file__).parent
# The packages whose messages about a user's files the command passes on.
SPEAKING = ("io", "records", "site", "monitor", "alerts")
KEYWORD = re.compile(r"(?<![\w+])([a-z_]+)=(?!\d)\S*(?: \((--[\w-]+))?")
# The command line spells these with "=" too, as in --limit sensor=rain_mm warning=80.
KEYS_OF_A_LIMIT = {"sensor", "quantity", "period", "watch", "warning", "alarm"}
# The command reads its times with read_monitoring, and so never meets these.
FOR_TABLES_ONLY = "pandas.to_datetime"


def messages(package):
    for path in (ROOT / package).rglob("*.py"):
        tree = ast.parse(path.read_text(encoding="utf-8"))
        docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        for node in set(ast.walk(tree)) - docstrings:
            text = node.value if isinstance(node, ast.Constant) else None
            if isinstance(text, str) and re.search(r"[a-z]{2} [a-z]{2}", text):
                yield text


@pytest.mark.parametrize("package", SPEAKING)
def test_each_keyword_in_a_message_comes_with_its_flag(package):
    for text in messages(package):
        for key, flag in KEYWORD.findall(text) if FOR_TABLES_ONLY not in text else ():
            if key not in KEYS_OF_A_LIMIT:
                assert key in OPTIONS, text
                assert flag.replace("--no-", "--") == flag_of(key), text


def help_of(run, capsys, *command):
    with pytest.raises(SystemExit):
        run(*command, "--help")
    return capsys.readouterr().out


def test_each_flag_in_a_message_is_in_some_commands_help(run, capsys):
    commands = re.search(r"\{(.*?)\}", help_of(run, capsys))[1].split(",")
    flags = re.compile(r"--[a-z][a-z-]+")
    shown = {flag for name in commands for flag in flags.findall(help_of(run, capsys, name))}
    for package in (*SPEAKING, "cli", "region", "report"):
        for text in messages(package):
            assert set(flags.findall(text)) <= shown, text


@pytest.mark.parametrize(
    ("n_readings", "command"),
    [
        (5, "forecast"),
        (5, "backtest"),
        (8, "forecast --method paper --horizon 4"),
        (12, "forecast --method paper --horizon 4"),
        (40, "paper --periods 4"),
    ],
)
def test_a_short_record_gets_no_parameter_of_pythons_as_its_remedy(run, n_readings, command):
    pd.read_csv("site.csv", nrows=n_readings).to_csv("short.csv", index=False)
    said = run(*command.split(), "short.csv", "--out", "a")[1]
    (line,) = [line for line in said.splitlines() if "Add readings" in line]
    assert set(re.findall(r"[a-z]+_[a-z_]+", line)) <= {"displacement_mm"}


def test_a_command_refuses_the_options_that_it_would_ignore(run, capsys):
    assert "--box" in help_of(run, capsys, "alerts")
    with pytest.raises(SystemExit):
        run("backtest", "site.csv", "--box", 1, 2, 3, 4)
    assert "unrecognized arguments: --box" in capsys.readouterr().err


def test_the_movement_is_guessed_only_from_names_that_could_be_one(run):
    days = pd.date_range("2024", periods=20, name="date")
    pd.DataFrame({"Conductivity": range(20)}, days).to_csv("well.csv")
    assert "Name the movement with --target" in run("alerts", "well.csv", "--out", "a")[1]

    prism = {"Easting (m)": 10.0, "Northing (m)": 20.0, "Elevation (m)": range(20)}
    pd.DataFrame(prism, days).to_csv("prism.csv")
    assert "Elevation (m) (target" in run("alerts", "prism.csv", "--out", "b")[1]

    antenna = {"east_mm": range(20), "north_mm": range(20), "Elevation (m)": 800.0}
    pd.DataFrame(antenna, days).to_csv("antenna.csv")
    assert "Not used: 'Elevation (m)'" in run("alerts", "antenna.csv", "--out", "c")[1]


def test_the_remedy_for_a_wordy_file_works(run):
    words = {f"remark {k}": "inspected" for k in range(6)}
    table = pd.read_csv("site.csv", index_col=0)
    table[["displacement_mm"]].assign(**words).to_csv("wordy.csv")
    table[["rain_mm"]].to_csv("rain.csv")
    status, said = run("check", "wordy.csv")
    assert status == 2
    assert said.endswith("name the sensors with --columns.\n")
    assert run("check", "wordy.csv", "rain.csv", "--columns", "Displacement_mm", "rain_mm")[0] == 0
    assert "'tilt' is not a column" in run("check", "rain.csv", "--columns", "rain_mm", "tilt")[1]


def test_a_gauge_with_a_zone_joins_a_logger_with_none(run):
    table = pd.read_csv("site.csv", index_col=0, parse_dates=True)
    table[["displacement_mm"]].to_csv("crack.csv")
    table[["rain_mm"]].to_csv("header.csv", index_label="Date Time, GMT-07:00")
    table[["rain_mm"]].tz_localize("Etc/GMT+7").to_csv("cells.csv")
    status, said = run("alerts", "crack.csv", "header.csv", "--out", "a")
    assert (status, "into 80 rows" in said, "UTC-07:00" in said) == (0, True, True)
    assert "--timezone" in run("alerts", "crack.csv", "cells.csv", "--out", "b")[1]
    options = ["--out", "c", "--timezone", "America/Phoenix"]
    assert "into 80 rows" in run("alerts", "crack.csv", "cells.csv", *options)[1]


@pytest.mark.parametrize("is_wide", [False, True])
def test_check_tells_an_outage_of_all_stations_once(run, is_wide):
    rng = np.random.default_rng(0)
    days = pd.date_range("2024", periods=90, name="date").delete(range(30, 40))
    stations = {
        f"G{k}": pd.Series(rng.normal(1, 0.2, 80).cumsum(), days + pd.Timedelta(hours=3 * k))
        for k in range(5)
    }
    stations["G3"] = stations["G3"].drop(stations["G3"].index[60:65])
    table = pd.concat(stations, names=["station"]).rename("crack_mm")
    (table.unstack("station").add_suffix("_mm") if is_wide else table).to_csv("many.csv")
    shared, own = [line for line in run("check", "many.csv")[1].splitlines() if ": gap" in line]
    assert shared.startswith("all: gap (1). The longest is from 2024-01-30 12:00:00 to 2024-02-10")
    assert re.match(r"G3.*: gap \(1\).*2024-03-10", own)
