"""Decide who must hear what, and send it. There is no queue: each message is the state now.

A service may refuse a message that did reach people, as mail does when one recipient has left. So
a failure proves nothing either way: fresh news always goes at once, and old news ever more rarely.
Destinations are named by their environment variables. Their URLs hold the secrets, and are never
stored or shown.
"""

import hashlib
import logging
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

import pandas as pd

from slopecast._utils import require
from slopecast.alerts import Level
from slopecast.monitor._journal import FAILED, Told
from slopecast.monitor._memory import is_calm, net_changes
from slopecast.monitor._messages import Message, compose, title_of
from slopecast.monitor._standing import Standing

# A space ends a URL only where another begins.
_BETWEEN_URLS = re.compile(r",?\s+(?=[A-Za-z][\w+.-]*://)")
# Too few to test a guess of the password against.
_MARK_LETTERS = 3
# The same news is tried at this many runs in a row, and then each time that the count has doubled.
_QUICK_TRIES = 3
# However frequent the runs, it waits no longer than this: in a warning or a failure, and otherwise.
_LONGEST_WAIT, _LONGEST_CALM_WAIT = 4 * 3600, 20 * 3600
# A daily run may start a little earlier than yesterday's, and must still give the daily reminder.
_PUNCTUAL = 0.95


@dataclass(frozen=True)
class Destination:
    """Where messages go. The URL is empty if its variable is not set."""

    name: str
    url: str = field(repr=False)

    @property
    def mark(self) -> str:
        """A few letters that change with the URL."""
        return hashlib.sha256(self.url.encode(errors="replace")).hexdigest()[:_MARK_LETTERS]


def find_destinations(variables: Sequence[str]) -> list[Destination]:
    """Read the URLs in these environment variables."""
    destinations = []
    for name in dict.fromkeys(variables):
        for number, url in enumerate(_BETWEEN_URLS.split(os.environ.get(name, "").strip()), 1):
            label = name if number == 1 else f"{name}, URL {number}"
            destinations.append(Destination(label, url.replace(" ", "%20")))
    return destinations


@contextmanager
def _without_logs() -> Iterator[None]:
    """Apprise and the libraries under it log the URLs that fail."""
    before = logging.root.manager.disable
    logging.disable()
    try:
        yield
    finally:
        logging.disable(before)


def deliver(destination: Destination, message: Message) -> str:
    """Send one message. Return why it may not have arrived, in words that hold no secret."""
    if not destination.url:
        return "that environment variable is not set."
    try:
        apprise = require("apprise", "Sending messages")
    except ModuleNotFoundError as error:
        return str(error)
    arrived = False
    # One service's error must stop no other, and its words may hold the URL.
    with _without_logs(), suppress(Exception):
        sender = apprise.Apprise()
        if not sender.add(destination.url):
            return "it is not a URL that Apprise knows."
        arrived = sender.notify(
            message.body, message.title, message.kind, apprise.NotifyFormat.TEXT
        )
    return "" if arrived else "the service could not be reached, or refused it for some or all."


def send_test(site: str, destination: Destination) -> str:
    """Send a message that says nothing of the slope. Return why it may not have arrived."""
    body = "This is a test of the messages, and says nothing about the slope."
    return deliver(destination, Message(title_of(site, "test message"), body, "info"))


@dataclass(frozen=True)
class News:
    """What a run has to tell.

    Attributes
    ----------
    run, time
        The run's number, and the clock's seconds.
    changes : DataFrame
        Each change, with its `run`, since the destination that heard least; this run's too.
    troubles : list of str
        What keeps the run from remembering or writing.
    remind_after : float
        The seconds between reminders of a warning, an alarm or a failure.
    """

    site: str
    run: int
    time: float
    standing: Standing
    changes: pd.DataFrame
    troubles: Sequence[str]
    remind_after: float

    @property
    def trouble(self) -> str:
        """The kind of trouble. Its wording may vary from run to run, and is no news."""
        return FAILED if self.standing.failure else "storage" if self.troubles else ""

    @property
    def is_urgent(self) -> bool:
        """Whether people must not forget it."""
        return self.standing.level >= Level.WARNING or bool(self.standing.failure)

    def since(self, run: int) -> pd.DataFrame:
        """Return the later changes. That a quiet station is new is no news."""
        changes = self.changes
        is_newcomer = changes["level_before"].isna() & is_calm(changes["level"], changes["health"])
        return changes[(changes["run"] > run) & ~is_newcomer]


def _is_due(told: Told, news: News) -> bool:
    """Say whether news that has been tried before is to be tried again at this run."""
    rounds, rest = divmod(told.runs_waited, _QUICK_TRIES)
    has_doubled = not rest and rounds.bit_count() == 1
    longest = _LONGEST_WAIT if news.is_urgent else _LONGEST_CALM_WAIT
    is_overdue = abs(news.time - told.tried_at) >= longest
    return told.runs_waited <= _QUICK_TRIES or has_doubled or is_overdue


def inform(
    destination: Destination, stored: Told | None, news: News, note: Callable[[Told], object]
) -> str:
    """Bring one destination up to date, noting each step. Return a problem, or nothing."""
    name, standing = destination.name, news.standing
    told = stored or Told(name, "", news.run - 1, news.time)
    if told.mark not in ("", destination.mark):
        # Other people may be listening now, who have heard nothing.
        told = replace(told, level=Level.NORMAL, trouble="", runs_waited=0, ahead="")
    told = replace(told, mark=destination.mark)
    changes = news.since(told.run)
    # A run that failed knows nothing of what is ahead, and takes back no announcement.
    ahead = told.ahead if standing.failure else standing.ahead
    state = standing.level, news.trouble, ahead
    has_changed = (told.level, told.trouble, told.ahead) != state or len(changes) > 0
    is_forgotten = (
        news.is_urgent and abs(news.time - told.heard_at) >= _PUNCTUAL * news.remind_after
    )
    if not (has_changed or is_forgotten or told.tried or told.unsent):
        if told != stored:
            note(told)
        return "" if destination.url else f"No message can be sent: {name} is not set."

    latest = f"{max(changes['run'], default=told.run)} {standing.level} {news.trouble}{ahead}"
    waited = told.runs_waited + 1 if latest == told.tried else 1
    told = replace(told, tried=latest, runs_waited=waited)
    if not _is_due(told, news):
        note(told)
        return f"The last message to {name} may not have arrived. It will be sent again later."
    # Noted first, so that a run that is killed while sending leaves it owed.
    note(replace(told, tried_at=news.time))
    is_reminder = is_forgotten and not has_changed
    message = compose(news.site, standing, told, net_changes(changes), news.troubles, is_reminder)
    if cause := deliver(destination, message):
        return f"The message to {name} may not have arrived, and will be sent again: {cause}"
    note(
        Told(name, destination.mark, news.run, news.time, standing.level, news.trouble, ahead=ahead)
    )
    return ""
