"""Tell people of each change of level or health, once, and again later if it did not arrive.

`messages.json` holds what was last seen of each station, and what each destination has yet to get.
It is written before anything is sent, so a killed run loses no message. Destinations are named by
their environment variable; their URLs, which hold the secrets, are never stored or shown.
"""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from slopecast._utils import require
from slopecast.monitor import as_json, read_stored, write_files
from slopecast.site._settings import NOTIFY_VARIABLE, Settings

MESSAGES_FILE = "messages.json"
MESSAGES_FORMAT = 1
# What a station that was never seen is compared with, so that only its trouble is news.
_CALM = ["normal", "ok"]
_MOST_LINES = 30
_TYPES = {"alarm": "failure", "warning": "warning", "watch": "warning", "no_data": "warning"}


def _destinations(settings: Settings) -> dict[str, str | None]:
    """Return each destination's name and URL; the URL is None if its variable is not set."""
    names = settings.notify
    if names is None:
        names = [NOTIFY_VARIABLE] if os.environ.get(NOTIFY_VARIABLE) else []
    destinations: dict[str, str | None] = {}
    for name in names:
        first, *more = os.environ.get(name, "").split() or [""]
        destinations[name] = first or None
        destinations |= {f"{name}, URL {number}": url for number, url in enumerate(more, start=2)}
    return destinations


def _change(station: dict[str, Any], before: list[str]) -> str | None:
    level, health = station["level"], station["health"]
    parts = [level if level == before[0] else f"{level}, was {before[0]}"]
    if health != before[1]:
        parts.append(f"sensor {health}, was {before[1]}")
    if [level, health] == before:
        return None
    return f"{station['station']}: {'; '.join(parts)}. {station.get('reason') or ''}".strip()


def _news(status: dict[str, Any], seen: dict[str, list[str]]) -> dict[str, str] | None:
    """Return one message with every change, the most urgent station first."""
    changes = [_change(own, seen.get(own["station"], _CALM)) for own in status["stations"]]
    lines = [line for line in changes if line]
    if not lines:
        return None
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"{len(lines) - _MOST_LINES} more changed; see stations.csv."]
    return {
        "title": f"{status['title']}: {status['level']}",
        "body": "\n".join([f"As of {status['as_of']}:", *lines]),
        "type": _TYPES.get(status["level"], "info"),
    }


@contextmanager
def _without_logs() -> Iterator[None]:
    """Apprise and the libraries under it log the URLs that fail."""
    before = logging.root.manager.disable
    logging.disable()
    try:
        yield
    finally:
        logging.disable(before)


def _deliver(url: str | None, message: dict[str, str]) -> str | None:
    """Send one message; return why it could not be sent, in words that hold no secret."""
    if url is None:
        return "that environment variable is not set."
    try:
        apprise = require("apprise", "Sending messages")
    except ModuleNotFoundError as error:
        return str(error)
    with _without_logs():
        sender = apprise.Apprise()
        if not sender.add(url):
            return "it is not a URL that Apprise knows."
        arrived = sender.notify(
            message["body"], message["title"], message["type"], apprise.NotifyFormat.TEXT
        )
    return None if arrived else "the service could not be reached, or refused it."


class Outbox:
    """A site's messages. Problems with them are added to `problems`, and never raised."""

    def __init__(self, settings: Settings, folder: Path, problems: list[str]) -> None:
        self.folder, self.problems = folder, problems
        self.title, self.destinations = settings.heading, _destinations(settings)
        path = folder / MESSAGES_FILE
        stored = read_stored(path, MESSAGES_FORMAT, problems) if self.destinations else {}
        self.seen: dict[str, list[str]] = stored.get("seen", {})
        self.waiting: dict[str, list[dict[str, str]]] = stored.get("waiting", {})
        self.failure: str | None = stored.get("failure")

    def report_status(self, status: dict[str, Any]) -> None:
        """Send what has changed since the last run, after anything that is still waiting."""
        news = _news(status, self.seen)
        if self.failure is not None:
            self._queue({"title": f"{self.title}: running again", "body": "The run works again."})
        if news:
            self._queue(news)
        self.seen = {own["station"]: [own["level"], own["health"]] for own in status["stations"]}
        self.failure = None
        self._send()

    def report_failure(self, error: Exception) -> None:
        """Say once that the site could not be assessed, since silence would read as safety."""
        if self.failure is None:
            body = f"The site could not be assessed, so its level is not known. {error}"
            self._queue({"title": f"{self.title}: run failed", "body": body, "type": "failure"})
        self.failure = str(error)
        self._send()

    def _queue(self, message: dict[str, str]) -> None:
        for name in self.destinations:
            self.waiting.setdefault(name, []).append({"type": "info", **message})

    def _store(self) -> None:
        content = {"seen": self.seen, "waiting": self.waiting, "failure": self.failure}
        write_files(self.folder, {MESSAGES_FILE: as_json({"format": MESSAGES_FORMAT, **content})})

    def _send(self) -> None:
        if self.destinations:
            self._store()
        for name, url in self.destinations.items():
            waiting = self.waiting.get(name, [])
            if url is None and not waiting:
                self.problems.append(f"No message can be sent: {name} is not set.")
            while waiting:
                if cause := _deliver(url, waiting[0]):
                    self.problems.append(
                        f"{len(waiting)} message(s) to {name} will be sent at the next run: {cause}"
                    )
                    break
                del waiting[0]
                self._store()
