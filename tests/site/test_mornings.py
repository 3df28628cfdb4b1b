"""A month of scheduled runs on a simulated site."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from mornings import contents, status

HISTORY, MORNINGS = 120, 30
SWAPPED, DECLARED, SURGE, HALF_LINE, SERVICE_DOWN, SILENT, KILLED, OVERLAP = (
    3,
    5,
    9,
    7,
    10,
    16,
    20,
    24,
)
DATES = pd.date_range("2026-01-01", periods=HISTORY + MORNINGS, name="date")
SITE = """
title = "North slope"
files = ["gnss.csv"]
components = ["east_mm", "north_mm", "up_mm"]
horizon = 3
out = "report"
fail_on = "alarm"
remind_after = "never"
[limits]
watch = 2
warning = 5
alarm = 10
"""
# The command in a process of its own, at a given time. With "kill", it dies as a killed process
# does, with a new output written but not yet in place.
APART = """
import os, pathlib, sys
import pandas as pd
from mornings import Clock
from slopecast.cli import main
from slopecast.site import _present
time, fate = sys.argv[1:]
_present.datetime = Clock(pd.Timestamp(time))
replace = os.replace
def die(source, target):
    if fate == "kill" and pathlib.Path(target).name == "alerts.csv":
        os._exit(137)
    replace(source, target)
os.replace = die
sys.exit(main(["alerts", "site.toml"]))
"""


def start_apart(clock, fate):
    folders = [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")]
    return subprocess.Popen(
        [sys.executable, "-c", APART, str(clock.time), fate],
        stdout=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(folders)},
    )


def logger_file(morning):
    """A creeps, and has its antenna swapped. B turns north at 40 mm a day, and falls silent."""
    days, rng = np.arange(len(DATES)) - HISTORY, np.random.default_rng(0)
    columns = ["east_mm", "north_mm", "up_mm"]
    a, b = (pd.DataFrame(rng.normal(0, 0.3, (len(days), 3)), DATES, columns) for _ in "AB")
    a["east_mm"] += 0.1 * days
    b["east_mm"] += 0.3 * days
    a["up_mm"] += 8 * (days >= SWAPPED)
    b["north_mm"] += 40 * np.maximum(days - SURGE + 1, 0)
    table = pd.concat({"A": a, "B": b[days < SILENT]}, names=["station"]).reset_index("station")
    text = (table.sort_index(kind="stable")[: DATES[HISTORY + morning]].round(2)).to_csv()
    return text + f"{DATES[HISTORY + HALF_LINE + 1].date()},A,1" * (morning == HALF_LINE)


def test_a_month_of_mornings(run, inbox, clock, monkeypatch):
    monkeypatch.setenv("SLOPECAST_NOTIFY", f"{inbox.url}/duty {inbox.url}/client")
    Path("site.toml").write_text(SITE)
    history, said = [], ""
    for morning in range(MORNINGS):
        Path("gnss.csv").write_text(logger_file(morning))
        if morning == DECLARED:
            Path("site.toml").write_text(
                f"{SITE}[stations.A]\noffsets = [{DATES[HISTORY + SWAPPED].date()}]"
            )
        inbox.down = {"/client"} if SERVICE_DOWN - 1 <= morning <= SERVICE_DOWN + 1 else set()
        clock.time = DATES[HISTORY + morning] + pd.Timedelta("7h")
        if morning == KILLED:
            before = contents("report")
            assert start_apart(clock, "kill").wait() == 137
            assert contents("report")["report/alerts.csv"] == before["report/alerts.csv"]
        if morning == OVERLAP:
            # The plan changes, so both runs have the same news to send.
            Path("site.toml").write_text(
                Path("site.toml").read_text() + "\nlimits = { watch = 0.01 }"
            )
            both = [start_apart(clock, "live") for _ in range(2)]
            assert [process.wait() for process in both] == [3, 3]
        code, printed = run("forecast" if morning % 7 == 0 else "alerts", "site.toml")
        said += printed
        stations = status("report")["stations"].values()
        history.append({own["station"]: (own["level"], own["health"]) for own in stations})
        assert (code == 3) == (history[-1]["B"][0] == "alarm"), printed
        assert code != 2 or inbox.down, printed
        assert ("cut off" in printed) == (morning == HALF_LINE), printed
        assert Path("report/report.html").exists()

    a, b = ([morning[name] for morning in history] for name in "AB")
    assert set(a[:SWAPPED]) == set(a[DECLARED:OVERLAP]) == set(b[:SURGE]) == {("normal", "ok")}
    assert a[DECLARED - 1][0] != "normal"
    assert {level for level, _ in b[SURGE + 2 :]} == {"alarm"}
    assert set(b[SILENT + 2 :]) == {("alarm", "late")}

    calm = dict.fromkeys("AB", ("normal", "ok"))
    changed = [now for before, now in zip([calm, *history], history, strict=False) if now != before]
    duty, client = (
        [message["message"] for message in inbox.received if message["path"] == path]
        for path in ("/duty", "/client")
    )
    assert len(duty) == len(changed)
    for body, state in zip(duty, changed, strict=True):
        assert all(f"{name}: {own[0]}" in body for name, own in state.items() if own != calm[name])
    assert len(client) <= len(duty)
    assert client[-1] == duty[-1]
    assert any("B: alarm, was normal" in body for body in client)
    assert "will be sent again" in said
    assert b"hunter2" not in said.encode() + b"".join(contents("report").values())
    assert {path.name for path in Path("report").glob(".*")} <= {".lock"}


def test_a_run_that_cannot_read_says_so_once(run, inbox, clock):
    clock.time = DATES[HISTORY]
    Path("site.toml").write_text(SITE)
    for text in (logger_file(0), "", "", logger_file(0)):
        Path("gnss.csv").write_text(text)
        run("alerts", "--site", "site.toml")
        assert status("report")["level"] == ("normal" if text else "no_data")
    titles = [message["title"] for message in inbox.received]
    assert titles == ["North slope: run failed", "North slope: running again"]


def test_a_destination_that_cannot_be_used_is_a_problem(run, monkeypatch):
    words = ["alerts", "site.csv", "--out", "o", "--limit", "watch=1e-6", "--notify", "DUTY"]
    assert "is not set" in run(*words)[1]
    monkeypatch.setenv("DUTY", "hunter2")
    status, printed = run(*words)
    assert (status, "not a URL" in printed, "hunter2" in printed) == (2, True, False)
