import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mornings import (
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

from slopecast.monitor import read_history

STORED = Path(__file__).parent / "format_1"
JOURNAL = Path("out/journal.sqlite")


@pytest.fixture
def alerts(run, clock):
    """A site whose alarm only its folder still knows: the station has left the files."""
    write_site()
    write_stations(fast=record(SURGE), still=record(QUIET))
    run("alerts", "site.toml")
    write_stations(still=record(QUIET))
    return lambda *words: run("alerts", "site.toml", *words)


def overwrite(path, start, count=4096):
    content = bytearray(path.read_bytes())
    content[start : start + count] = np.random.default_rng(0).bytes(count)
    path.write_bytes(content)


@pytest.mark.parametrize("text", ["", "{", "[]", '{"format": 1, "stations": 7}'])
def test_a_damaged_status_loses_nothing(alerts, text):
    Path("out/status.json").write_text(text)
    alerts()
    assert levels() == {"fast": "alarm", "still": "normal"}


@pytest.mark.parametrize("page", range(10))
def test_damage_anywhere_in_the_journal_loses_no_level(alerts, inbox, page):
    overwrite(JOURNAL, 4096 * page)
    for _ in range(2):
        assert alerts()[0] == 3
    assert levels()["fast"] == "alarm"
    assert "damaged" not in " ".join(status()["problems"])
    assert inbox.titles[-1] == "site: alarm"


@pytest.mark.parametrize("damage", [lambda: overwrite(JOURNAL, 0), JOURNAL.unlink])
def test_a_run_that_finds_no_sound_journal_is_not_calm(run, clock, inbox, damage):
    write_site()
    write_stations(still=record(QUIET))
    run("alerts", "site.toml")
    damage()
    spoilt = JOURNAL.read_bytes() if JOURNAL.exists() else None
    assert (run("alerts", "site.toml")[0], status()["level"]) == (2, "no_data")
    assert "journal.sqlite" in inbox.last
    assert [path.read_bytes() for path in Path("out").glob("damaged-*")] == [spoilt] * bool(spoilt)
    assert (run("alerts", "site.toml")[0], status()["level"]) == (0, "normal")


BOTH_SPOILT = pytest.mark.parametrize(
    ("journal", "stored_status"), [(b"x" * 999, None), (b"", b""), (None, b"{")]
)


def spoil(journal, stored_status):
    for path, content in ((JOURNAL, journal), (Path("out/status.json"), stored_status)):
        path.unlink() if content is None else path.write_bytes(content)


@BOTH_SPOILT
def test_with_both_spoilt_the_table_keeps_the_levels(alerts, journal, stored_status):
    spoil(journal, stored_status)
    assert ["from stations.csv" in alerts()[1] for _ in range(2)] == [True, False]
    assert levels() == {"fast": "alarm", "still": "normal"}


@BOTH_SPOILT
def test_with_all_lost_the_doubt_lasts_until_someone_has_looked(alerts, journal, stored_status):
    spoil(journal, stored_status)
    table = Path("out/stations.csv")
    table.write_bytes(table.read_bytes().partition(b"fast,alarm")[0] + b"fast,al")
    for _ in range(2):
        assert (alerts()[0], status()["level"]) == (2, "no_data")
    [lost] = Path("out").glob("lost-journal-*")
    lost.unlink()
    assert (alerts()[0], status()["level"]) == (0, "normal")


def test_a_journal_from_a_backup_catches_up_with_the_status(run, clock):
    write_site()
    write_stations(A=record(QUIET))
    run("alerts", "site.toml")
    backup = JOURNAL.read_bytes()
    write_stations(A=record(QUIET), B=record(SURGE))
    run("alerts", "site.toml")
    JOURNAL.write_bytes(backup)
    write_stations(A=record(QUIET))
    assert run("alerts", "site.toml")[0] == 3


def execute(statement):
    with closing(sqlite3.connect(JOURNAL)) as connection, connection:
        connection.execute(statement)


def test_a_journal_of_a_later_format_is_left_alone_and_the_status_goes_on(alerts):
    execute("PRAGMA user_version = 2")
    before = JOURNAL.read_bytes()
    write_stations(still=record(SURGE))
    assert ("Upgrade slopecast" in alerts()[1], JOURNAL.read_bytes()) == (True, before)
    assert levels() == {"fast": "alarm", "still": "alarm"}


def test_a_status_of_a_later_format_leaves_the_whole_folder_alone(alerts):
    Path("out/status.json").write_text('{"format": 2}')
    before = contents()
    assert ("Upgrade slopecast" in alerts()[1], contents()) == (True, before)


def test_a_journal_that_opens_but_holds_nonsense_is_set_aside_without_its_backup(alerts):
    backup = Path(shutil.copy(JOURNAL, "out/journal.sqlite.bak"))
    execute("UPDATE runs SET ran_at = 'then'")
    assert (alerts()[0], levels()["fast"], backup.exists()) == (3, "alarm", True)
    assert len(list(Path("out").glob("damaged-*"))) == 1


def test_a_broken_site_file_finds_its_live_folder_among_replays(alerts):
    for folder in ("a", "z"):
        alerts("--as-of", "2026-02-01", "--out", folder)
    Path("site.toml").write_text("files = [")
    assert (alerts()[0], bool(status()["problems"])) == (3, True)


def test_a_second_site_cannot_take_the_folder_but_still_runs(alerts, run, inbox):
    shutil.copy("site.toml", "south.toml")
    before = contents()
    code, printed = run("alerts", "south.toml")
    assert (code, "--take-over" in printed, contents()) == (2, True, before)
    assert inbox.titles == ["site: no_data"]
    assert run("alerts", "data/all.csv", "--out", "out")[0] == 2
    assert contents() == before


def test_a_site_may_be_retitled_moved_whole_or_taken_over(alerts, run):
    Path("site.toml").write_text(Path("site.toml").read_text().replace('"site"', '"North"'))
    Path("moved").mkdir()
    for name in ("site.toml", "data", "out"):
        shutil.move(name, "moved")
    run("alerts", "moved/site.toml")
    assert status("moved/out")["title"] == "North"
    Path("moved/site.toml").rename("moved/north.toml")
    assert run("alerts", "moved/north.toml")[0] == 2
    assert run("alerts", "moved/north.toml", "--take-over")[0] == 3
    assert run("alerts", "moved/north.toml")[0] == 3


@pytest.mark.parametrize(
    ("names", "code"), [("calm broken site", 3), ("broken calm", 2), ("calm", 0)]
)
def test_several_sites_all_run_and_the_worst_decides(alerts, run, names, code):
    Path("broken.toml").write_text("files = [")
    Path("calm.toml").write_text('files = "data/all.csv"\nout = "calm"')
    words = [word for name in names.split() for word in ("--site", f"{name}.toml")]
    assert (run("alerts", *words)[0], status("calm")["level"]) == (code, "normal")


@pytest.fixture
def north(run, clock, inbox, monkeypatch):
    """The site that wrote the stored folders, after G05 has left its files."""
    monkeypatch.setenv("SLOPECAST_NOTIFY", f"{inbox.url}/duty {inbox.url}/client")
    write_site(name="North slope")
    write_stations(G06=record(QUIET))
    return lambda *words: run(*words, "--site", "North slope.toml")


def test_a_folder_from_before_the_journal_is_taken_over(north, inbox):
    shutil.copytree(STORED / "before_the_journal", "out")
    assert north("alerts")[0] == 3
    assert levels() == {"G05": "alarm", "G06": "normal"}
    bodies = {message["path"]: message["message"] for message in inbox.received}
    assert "did not arrive: North slope: alarm" in bodies["/client"]
    assert "did not arrive" not in bodies["/duty"]
    Path("out/status.json").unlink()
    assert (north("alerts")[0], len(inbox.received)) == (3, 2)
    assert read_history("out").runs["outcome"].tolist() == ["taken over", "judged", "judged"]


def test_a_wrong_date_from_before_the_journal_holds_no_later_level_for_ever(north, clock):
    shutil.copytree(STORED / "before_the_journal", "out")
    stored = json.loads(Path("out/status.json").read_text())
    stored["stations"][-1]["newest_reading"] = "2062-03-01T00:00:00"
    Path("out/status.json").write_text(json.dumps(stored))
    whole, found = record([*SURGE, (30, 0.1)], TODAY + pd.Timedelta("30D")), []
    for _ in range(2):
        write_stations(G06=whole[: clock.time])
        north("alerts")
        found.append(levels()["G06"])
        clock.wait("30D")
    assert found == ["alarm", "normal"]


def test_a_folder_from_before_the_journal_is_not_another_sites(north, run):
    shutil.copytree(STORED / "before_the_journal", "out")
    before = contents()
    write_site(name="South slope")
    assert "belongs to the site 'North slope'" in run("alerts", "South slope.toml")[1]
    assert contents() == before


def test_the_stored_journal_opens_whole_and_carries_on(north, inbox):
    Path("out").mkdir()
    shutil.copy(STORED / "journal.sqlite", "out")
    history = read_history("out")
    assert history.runs["level"].tolist() == ["normal", "no_data", "alarm"]
    assert history.levels[["station", "level"]].values.tolist() == [
        ["G05", "alarm"],
        ["G06", "normal"],
    ]
    assert (len(history.forecasts), history.forecasts["actual"].count()) == (8, 4)
    assert north("alerts")[0] == 3
    assert levels() == {"G05": "alarm", "G06": "normal"}
    bodies = {message["path"]: message["message"] for message in inbox.received}
    assert "G05: alarm, was normal" in bodies["/client"]


def test_the_journal_grows_with_the_changes_and_not_with_the_points(run, clock):
    dates = pd.date_range(end=TODAY, periods=12, freq="12D")
    moved = pd.DataFrame(np.random.default_rng(0).normal(0, 1, (3000, 12)).round(1))
    moved = moved.set_axis(dates.strftime("%Y%m%d"), axis=1).rename_axis("pid")
    write_site('unit = "mm"\nstale_after = "99D"')
    Path("data").mkdir()
    sizes = []
    for count in (10, 11, 12):
        moved.iloc[:, :count].to_csv("data/a.csv")
        run("alerts", "site.toml")
        sizes.append(JOURNAL.stat().st_size)
    assert len(json.loads(Path("out/status.json").read_text())["stations"]) == 3000
    assert sizes[-1] - sizes[0] <= 8192
    assert sizes[-1] < 80_000
