import email
import errno
import os
import socket
import sqlite3
from email import policy
from pathlib import Path

import apprise
import filelock
import pytest
from aiosmtpd.controller import Controller
from mornings import QUIET, SURGE, TODAY, record, status, write_site, write_stations

from slopecast.monitor import find_destinations

WATCH = [(54, 0.1), (6, 3)]


@pytest.fixture
def alerts(run, clock, inbox):
    """Run a site on a record that ends today; it has been run once, and was quiet."""

    def alerts(stretches=None):
        if stretches:
            write_stations(A=record(stretches))
        return run("alerts", "site.toml")

    write_site('stale_after = "30D"')
    alerts(QUIET)
    assert not inbox.received
    return alerts


def test_a_message_is_short_and_leads_with_the_most_urgent(alerts, inbox):
    names = {f"{'Prism ' * 30}{k}": record(WATCH) for k in range(40)}
    write_stations(A=record(QUIET), **names, worst=record(SURGE))
    alerts()
    [message] = inbox.received
    lines = message["message"].splitlines()
    assert len(message["title"] + message["message"]) <= 1000
    assert (message["title"], lines[1].startswith("worst: alarm")) == ("site: alarm", True)
    assert lines[-1] == f"{41 - (len(lines) - 2)} more are in stations.csv."


def test_a_name_calls_nobody_and_forges_no_line(alerts, inbox):
    write_stations(A=record(QUIET), **{"@everyone <!channel>\nB: normal [a](b)": record(SURGE)})
    alerts()
    assert not any(mark in inbox.last for mark in ("@everyone", "<!channel", "\nB: normal", "]("))
    assert "everyone" in inbox.last


def test_a_service_that_was_down_hears_the_state_now_and_the_highest_since(alerts, inbox, clock):
    inbox.down = {"/"}
    assert "will be sent again" in alerts(SURGE)[1]
    inbox.down = set()
    clock.wait("30D")
    write_stations(A=record([*SURGE, (30, 0.1)], clock.time.normalize()))
    assert [alerts()[0] for _ in range(2)] == [0, 0]
    assert inbox.titles == ["site: normal"]
    assert "It reached alarm" in inbox.last


def test_a_service_that_fails_in_part_hears_each_change_and_is_not_flooded(alerts, inbox, clock):
    inbox.flawed = {"/"}
    for _ in range(14):
        clock.wait("5min")
        assert alerts(WATCH)[0] == 2
    assert len(inbox.received) == 5
    alerts(SURGE)
    assert inbox.titles[5:] == ["site: alarm"]


def test_a_long_outage_delays_an_alarm_by_hours_at_most(alerts, inbox, clock):
    inbox.down = {"/"}
    for _ in range(7):
        alerts(SURGE)
    inbox.down = set()
    clock.wait("4h")
    alerts()
    assert inbox.titles == ["site: alarm"]


@pytest.mark.parametrize(
    ("stretches", "setting", "count"),
    [(SURGE, "24h", 2), (SURGE, "12h", 4), (SURGE, "never", 0), (WATCH, "24h", 0)],
)
def test_reminders_come_while_a_warning_lasts(alerts, inbox, clock, stretches, setting, count):
    write_site(f'stale_after = "30D"\nremind_after = "{setting}"')
    for _ in range(5):
        alerts(stretches)
        clock.wait("11h 59min")
    assert inbox.titles[1:] == ["site: alarm (reminder)"] * count


def test_a_new_destination_hears_of_a_level_that_stands(alerts, inbox, monkeypatch):
    alerts(SURGE)
    monkeypatch.setenv("SLOPECAST_NOTIFY", f"{inbox.url}/relief {inbox.url}/client")
    alerts()
    assert [message["path"] for message in inbox.received] == ["/", "/relief", "/client"]


def test_a_url_may_hold_a_space(alerts, inbox, monkeypatch):
    monkeypatch.setenv("SLOPECAST_NOTIFY", f" {inbox.url}/a?:from=Duty Engineer\n{inbox.url}/b")
    assert alerts(SURGE)[0] == 3
    assert [(one["path"], one.get("from")) for one in inbox.received] == [
        ("/a", "Duty Engineer"),
        ("/b", None),
    ]
    assert "hunter2" not in repr(find_destinations(["SLOPECAST_NOTIFY"]))


def test_a_full_disk_still_sends_the_alarm_and_leaves_nothing_calm(alerts, inbox, monkeypatch):
    connect = sqlite3.connect

    def read_only(path):
        connection = connect(path)
        connection.execute("PRAGMA query_only = ON")
        return connection

    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    write_stations(A=record(SURGE))
    monkeypatch.setattr(sqlite3, "connect", read_only)
    monkeypatch.setattr(Path, "write_bytes", full)
    assert alerts()[0] == 3
    assert (inbox.titles, "No space left" in inbox.last) == (["site: alarm"], True)
    assert not [*Path("out").glob("*.json"), *Path("out").glob("*.csv")]


@pytest.mark.parametrize("error", [OSError(errno.ENOLCK, "No locks"), filelock.Timeout("out")])
def test_a_folder_that_cannot_be_locked_still_sends_it_once(alerts, inbox, monkeypatch, error):
    acquire = filelock.FileLock.acquire

    def refuse(lock, *arguments, **options):
        if Path(lock.lock_file).parent.name == "out":
            raise error
        return acquire(lock, *arguments, **options)

    monkeypatch.setattr(filelock.FileLock, "acquire", refuse)
    assert [alerts(SURGE)[0] for _ in range(2)] == [3, 3]
    assert (inbox.titles, status()["level"]) == (["site: alarm"], "alarm")


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("rules", "rulez"),
        ('"limits"', '"limits'),
        ("out =", "ot ="),
        ('out = "out"', ""),
        ("notify", "notfy"),
        ("10 mm/day", "10 mm/dya"),
        ("files", "\udcff"),
        ("data/", "~nobody_at_all/"),
        ("rules", 'stale_after = "soon"\nrules'),
        ("alarm =", "quantity = []\nalarm ="),
    ],
)
def test_a_typo_in_the_site_file_is_told_once(alerts, inbox, monkeypatch, right, wrong):
    monkeypatch.setenv("DUTY", os.environ.pop("SLOPECAST_NOTIFY"))
    write_site('notify = ["DUTY"]')
    alerts()
    succeeded = status()["last_success"]
    spoilt = Path("site.toml").read_text().replace(right, wrong)
    Path("site.toml").write_bytes(spoilt.encode(errors="surrogateescape"))
    codes, printed = zip(alerts(), alerts(), strict=True)
    assert (codes, "Traceback" in printed[0]) == ((2, 2), False)
    assert (status()["level"], status()["last_success"]) == ("no_data", succeeded)
    assert inbox.titles == ["site: run failed"]


def test_an_error_in_one_service_stops_no_other_and_shows_no_secret(alerts, inbox, monkeypatch):
    add = apprise.Apprise.add

    def fragile(sender, url):
        if url.endswith("/broken"):
            raise RuntimeError(url)
        return add(sender, url)

    monkeypatch.setattr(apprise.Apprise, "add", fragile)
    monkeypatch.setenv("SLOPECAST_NOTIFY", f"{inbox.url}/broken {inbox.url}/duty")
    code, printed = alerts(SURGE)
    assert (code, inbox.titles, "hunter2" in printed) == (3, ["site: alarm"], False)
    assert "may not have arrived" in printed


def test_a_failed_run_keeps_and_names_an_alarm(alerts, inbox):
    alerts(SURGE)
    Path("data/all.csv").unlink()
    assert alerts()[0] == 3
    assert (inbox.titles[-1], "A: alarm" in inbox.last) == ("site: alarm, run failed", True)


def test_a_test_message_changes_nothing(alerts, inbox, run):
    before = Path("out/journal.sqlite").read_bytes()
    assert run("test-message", "site.toml")[0] == 0
    assert inbox.titles == ["site: test message"]
    inbox.down = {"/"}
    assert run("test-message", "site.toml")[0] == 2
    assert Path("out/journal.sqlite").read_bytes() == before


class Mailbox:
    """Takes mail for anyone but the colleague who has left."""

    def __init__(self):
        self.received = []

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        if address.startswith("left@"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.received.append(email.message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


@pytest.fixture
def mail():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = Controller(Mailbox(), "127.0.0.1", port, server_hostname="localhost")
    server.start()
    yield server
    server.stop()


def test_mail_reaches_those_who_are_left(alerts, mail, monkeypatch):
    sender = "from=North Slope <slope@example.org>"
    url = f"mailto://127.0.0.1:{mail.port}?{sender}&to=left@example.org,duty@example.org"
    monkeypatch.setenv("SLOPECAST_NOTIFY", url)
    for _ in range(5):
        alerts(WATCH)
    write_stations(A=record(SURGE), **{"测点 <b>": record(SURGE, TODAY)})
    alerts()
    received = mail.handler.received
    assert [letter["Subject"] for letter in received] == ["site: watch"] * 3 + ["site: alarm"]
    assert {letter["To"] for letter in received} == {"duty@example.org"}
    assert received[-1]["From"] == "North Slope <slope@example.org>"
    text = received[-1].get_body(["plain"]).get_content()
    assert ("A: alarm, was normal" in text, "测点" in text) == (True, True)
