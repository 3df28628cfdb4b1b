"""Random mornings on a fake clock. Whatever happens, the journal's rules hold."""

import contextlib
import io
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import mkdtemp
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, settings, strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    rule,
    run_state_machine_as_test,
)
from mornings import PLAN, TODAY, contents, status, write_site

from slopecast.alerts import Level
from slopecast.cli import main
from slopecast.monitor import _delivery, _journal, read_history

NAMES = ["A", "B", "C"]
PATHS = ["/duty", "/client"]
HISTORY = 40
DAY = pd.Timedelta("1D")
stations = st.sampled_from(NAMES)
speeds = st.sampled_from([0.1, 0.1, 3, 7, 30])
# The moments at which a run has an effect, and so the ones at which its death matters.
EFFECTS = [(os, "replace"), (_delivery, "deliver"), (_journal.Journal, "keep")]


class Killed(BaseException):
    pass


def as_stations(table):
    return table.stack().dropna().rename("crack_mm").reset_index("station").to_csv()


def as_points(table):
    wide = table.T.dropna(how="all").rename(columns=lambda date: f"{date:%Y%m%d}")
    north = [46 + NAMES.index(name) / 100 for name in wide.index]
    places = pd.DataFrame({"longitude": 8.0, "latitude": north}, wide.index)
    return places.join(wide).rename_axis("pid").to_csv()


class Mornings(RuleBasedStateMachine):
    """Each rule is something that happens, and then a run, whose result is checked."""

    def __init__(self, folder, as_text, clock, inbox):
        super().__init__()
        os.chdir(mkdtemp(dir=folder))
        Path("data").mkdir()
        self.as_text, self.clock, self.inbox = as_text, clock, inbox
        clock.time = TODAY - HISTORY * DAY + pd.Timedelta("7h")
        inbox.received, inbox.down, inbox.flawed = [], set(), set()
        self.noise = np.random.default_rng(0)
        self.speeds = pd.DataFrame(columns=pd.Index(NAMES, name="station"), dtype=float)
        self.truth = self.speeds.copy()
        # What the files show of the truth.
        self.first = self.last = None
        self.gone, self.is_empty, self.has_misdated_row = set(), False, False
        self.acknowledged = {name: [] for name in NAMES}
        # What the last whole run said, and the newest reading that any run had been given by then.
        self.said, self.given_until, self.newly_signed = {}, {}, set()
        self.given_since = {}
        # For each destination, the highest level issued since a message last reached it.
        self.owed = dict.fromkeys(PATHS, Level.NORMAL)
        self.grow(HISTORY, [0.1] * len(NAMES))

    def grow(self, days, speeds):
        for _ in range(days):
            self.clock.wait("1D")
            today = self.clock.time.normalize()
            self.speeds.loc[today] = speeds
            self.truth.loc[today] = self.speeds.sum() + self.noise.normal(0, 0.05, len(NAMES))

    def write_files(self):
        shown = self.truth.loc[self.first : self.last].drop(columns=list(self.gone)).round(2)
        shown = shown.set_axis(pd.DatetimeIndex(shown.index, name="date"))
        for name in shown if len(shown) and not self.is_empty else ():
            self.given_since[name] = max(
                shown.index[-1], self.given_since.get(name, shown.index[0])
            )
        if self.has_misdated_row:
            shown.loc[self.clock.time.normalize() + 90 * DAY] = 0.0
        Path("data/all.csv").write_text("" if self.is_empty else self.as_text(shown))
        signed = [f"{name}={time}" for name, times in self.acknowledged.items() for time in times]
        write_site(f'unit = "mm"\njobs = 1\nacknowledged = {signed}', tables=PLAN)

    def command(self, *words):
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            return main(["alerts", "site.toml", *words])

    def morning(self, how=None):
        self.write_files()
        self.clock.wait("1min")
        heard = len(self.inbox.received)
        code = (how or self.command)()
        now = status()
        self.check_levels(now, code)
        self.check_outputs(now)
        self.check_messages(now, self.inbox.received[heard:])
        self.said = {name: Level(own["level"]) for name, own in now["stations"].items()}
        self.given_until, self.newly_signed = dict(self.given_since), set()

    def check_levels(self, now, code):
        found = {name: Level(own["level"]) for name, own in now["stations"].items()}
        assert set(found) >= set(self.said), "a station that was seen is expected"
        for name, before in self.said.items():
            if before > Level.NORMAL and found[name] < before:
                has_newer = self.given_since[name] > self.given_until[name]
                assert has_newer or name in self.newly_signed, f"{name} fell from {before}"
        for name in NAMES if self.is_empty else self.gone:
            assert found[name] != Level.NORMAL
        assert now["level"] == max(found.values()) or now["level"] == Level.NO_DATA
        assert (code == 3) == (Level(now["level"]) >= Level.WARNING)
        assert pd.Timestamp(now["as_of"]).tz_localize(None) <= self.clock.time, "the present"
        if self.has_misdated_row or self.is_empty:
            assert now["problems"]
        if self.first is None and self.last is None and not self.is_empty:
            for name in set(NAMES) - self.gone:
                if (self.speeds[name][-5:] == 30).all():
                    assert found[name] == Level.ALARM, "nothing hides a surge"

    def check_outputs(self, now):
        table = pd.read_csv("out/stations.csv").set_index("station")["level"]
        assert table.to_dict() == {name: own["level"] for name, own in now["stations"].items()}
        heading = re.search("<title>(.*?):", Path("out/report.html").read_text("utf-8"))[1]
        allowed = {"no_data": ["Not known"], "normal": ["Normal", "Incomplete"]}
        assert heading in allowed.get(now["level"], [now["level"].title()])
        assert read_history("out").runs["level"].iloc[-1] == now["level"]

    def check_messages(self, now, messages):
        for path in PATHS:
            self.owed[path] = max(self.owed[path], Level(now["level"]))
            own = [message for message in messages if message["path"] == path]
            assert len(own) <= 1, "a run sends one message, with the state now"
            for message in own:
                text = f"{message['title']}\n{message['message']}"
                assert len(text) <= 1000
                state = message["title"].replace("running again", "normal")
                assert now["level"] in state.replace(": run failed", ": no_data")
                assert self.owed[path] in text or self.owed[path] == Level.NORMAL
                self.owed[path] = Level.NORMAL
            if own or (path not in self.inbox.down and self.has_been_told(path, now["level"])):
                self.owed[path] = (
                    Level.NORMAL if self.owed[path] <= now["level"] else self.owed[path]
                )

    def has_been_told(self, path, level):
        titles = [one["title"] for one in self.inbox.received if one["path"] == path]
        last = (titles or ["normal"])[-1].replace("running again", "normal")
        return level in last.replace(": run failed", ": no_data")

    @initialize(speeds=st.tuples(speeds, speeds, speeds))
    def first_morning(self, speeds):
        Path("out").mkdir()
        Path("out/report.html").write_text("<!DOCTYPE html><title>Normal: site</title>")
        self.grow(5, speeds)
        self.morning()

    @rule(days=st.sampled_from([1, 5, 16]), speeds=st.tuples(speeds, speeds, speeds))
    def days_pass(self, days, speeds):
        self.grow(days, speeds)
        self.morning()

    @rule(days=st.integers(1, 12))
    def files_shrink(self, days):
        self.last = self.truth.index[-1 - days]
        self.morning()

    @rule(days=st.integers(1, 6), kept=st.integers(1, 6))
    def logger_restarts(self, days, kept):
        self.grow(days, [0.1] * len(NAMES))
        self.first, self.last = self.truth.index[-kept], None
        self.morning()

    @rule(name=stations)
    def station_vanishes(self, name):
        self.gone = {name}
        self.morning()

    @rule(is_empty=st.booleans())
    def file_is_spoilt(self, is_empty):
        self.is_empty, self.has_misdated_row = is_empty, not is_empty
        self.morning()

    @rule()
    def files_are_restored(self):
        self.first = self.last = None
        self.gone, self.is_empty, self.has_misdated_row = set(), False, False
        self.morning()

    @rule(name=stations)
    def someone_acknowledges(self, name):
        self.acknowledged[name].append(self.clock.time.isoformat())
        self.newly_signed |= {name}
        self.morning()

    @rule(path=st.sampled_from(PATHS), fault=st.sampled_from(["down", "flawed"]), speed=speeds)
    def service_refuses(self, path, fault, speed):
        getattr(self.inbox, fault).symmetric_difference_update({path})
        self.grow(5, [speed, 0.1, 0.1])
        self.morning()

    @rule(effect=st.sampled_from(EFFECTS), survived=st.integers(0, 2), speed=speeds)
    def run_is_killed(self, effect, survived, speed):
        self.grow(5, [0.1, speed, 0.1])
        self.write_files()
        real, calls = getattr(*effect), iter(range(100))

        def die_in_time(*arguments):
            if next(calls) == survived:
                raise Killed
            return real(*arguments)

        heard = len(self.inbox.received)
        with mock.patch.object(*effect, die_in_time), contextlib.suppress(Killed):
            self.command()
        for message in self.inbox.received[heard:]:
            self.owed[message["path"]] = Level.NORMAL
        self.morning()

    @rule(speed=speeds)
    def runs_overlap(self, speed):
        def both():
            with ThreadPoolExecutor(2) as pool:
                return max(pool.map(main, [["alerts", "site.toml"]] * 2))

        # A flawed service would rightly get the news from each of them.
        self.inbox.flawed.clear()
        self.grow(5, [0.1, 0.1, speed])
        self.morning(both)

    @rule(days=st.integers(1, 20), folder=st.sampled_from(["out", "elsewhere"]))
    def someone_replays(self, days, folder):
        before = contents(), len(self.inbox.received)
        self.command("--out", folder, "--as-of", str((self.clock.time - days * DAY).date()))
        assert (contents(), len(self.inbox.received)) == before

    @rule(name=st.sampled_from(["status.json", "journal.sqlite"]), share=st.sampled_from([0, 0.5]))
    def stored_file_is_damaged(self, name, share):
        whole = Path("out", name).read_bytes()
        Path("out", name).write_bytes(whole[: int(share * len(whole))])
        if name == "journal.sqlite":
            # With it goes what was issued and never delivered, though no level that stands.
            self.owed = dict.fromkeys(PATHS, Level.NORMAL)
        self.morning()
        assert name == "status.json" or status()["level"] != "normal"

    def teardown(self):
        if not self.said:
            return
        self.inbox.down, self.inbox.flawed = set(), set()
        self.clock.wait("21h")
        self.morning()
        for path in PATHS:
            assert self.has_been_told(path, status()["level"]), "it ends up knowing the level"
            assert self.owed[path] == Level.NORMAL, "and the highest that there was"


@pytest.mark.parametrize("as_text", [as_stations, as_points])
def test_the_journals_rules_hold(as_text, tmp_path, clock, inbox, monkeypatch):
    monkeypatch.setenv("SLOPECAST_NOTIFY", " ".join(inbox.url + path for path in PATHS))
    run_state_machine_as_test(
        lambda: Mornings(tmp_path, as_text, clock, inbox),
        settings=settings(
            max_examples=int(os.environ.get("SLOPECAST_MORNINGS", 5)),
            stateful_step_count=12,
            derandomize=True,
            database=None,
            # Each step is a whole run, so shrinking a failure would take far too long.
            phases=[Phase.generate],
            deadline=None,
            suppress_health_check=list(HealthCheck),
        ),
    )
