"""What a folder knows before a run, and whether it is this site's. Nothing is written here."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd

from slopecast.monitor._journal import (
    FAILED,
    JOURNAL_FILE,
    DamagedJournalError,
    Owner,
    Told,
    open_journal,
)
from slopecast.monitor._memory import CHANGE_COLUMNS, NOBODY, Memory
from slopecast.monitor._rules import MOST_AHEAD
from slopecast.monitor._status import (
    DAMAGE,
    MESSAGES_FILE,
    STATIONS_FILE,
    STATUS_FILE,
    NewerFormatError,
    Outbox,
    StoredStatus,
    read_outbox,
    read_status,
    status_from_table,
)

# A damaged journal is kept under a name that starts so; the second if nothing could stand in.
DAMAGED, LOST = "damaged-journal", "lost-journal"
# Without a title, a status is headed by the names of its files.
_FILE_NAME = re.compile(r"\.[\w*]+$|\*")
_UNREADABLE = (OSError, ValueError, NewerFormatError)
_SIGNS_OF_A_RUN = (JOURNAL_FILE, STATUS_FILE, MESSAGES_FILE)


def stamp(seconds: float) -> str:
    """Write a moment as ISO 8601, in this computer's zone."""
    return datetime.fromtimestamp(seconds, UTC).astimezone().isoformat(timespec="seconds")


@dataclass(frozen=True)
class Past:
    """A folder's knowledge of its site.

    Attributes
    ----------
    memory, entered : Memory
        The stations from every source, and as the journal has them.
    last_run : int
        The highest number that a run has had.
    newest : float or None
        The time that the newest run stands for.
    told, changes
        What each destination has heard, and every change since the one that heard least.
    status : StoredStatus or None
        The status in the folder.
    is_behind, is_damaged : bool
        Whether the journal lacks what the status knows, and whether it must be set aside.
    doubts : tuple of str
        Why some of the past may be missing. The site is then not `normal`.
    is_foreign : bool
        Whether the folder is another site's, or its status a later version's, and must be left
        alone.
    """

    owner: Owner | None = None
    memory: Memory = field(default_factory=lambda: NOBODY)
    entered: Memory = field(default_factory=lambda: NOBODY)
    last_run: int = 0
    newest: float | None = None
    last_success: str | None = None
    told: Mapping[str, Told] = field(default_factory=dict)
    changes: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=["run", *CHANGE_COLUMNS])
    )
    status: StoredStatus | None = None
    is_behind: bool = False
    is_damaged: bool = False
    doubts: tuple[str, ...] = ()
    is_foreign: bool = False

    def expected_by(self, claimant: Owner) -> Memory:
        """Return the stations that a run must account for, even if its files lack them.

        A site file answers for every one. Without it, other files answer only for raised levels,
        and another choice of columns or points from the same files is a new question.
        """
        owner = self.owner
        if owner is None or (owner.reads, owner.selection) == (claimant.reads, claimant.selection):
            return self.memory
        if not set(owner.reads.splitlines()) & set(claimant.reads.splitlines()):
            return self.memory.raised
        return self.memory if owner.selection == claimant.selection else NOBODY


def _from_journal(folder: Path, destinations: list[str]) -> Past:
    try:
        with open_journal(folder) as journal:
            site, last = journal.site(), journal.last()
            if site is None or last is None:
                return Past()
            newest = journal.last("stands_for IS NOT NULL")
            success = journal.last("outcome != ?", FAILED)
            told = journal.told()
            heard = [told[name].run for name in destinations if name in told]
            return Past(
                owner=site[0],
                memory=site[1],
                entered=site[1],
                last_run=last.run,
                newest=newest.stands_for if newest else None,
                last_success=stamp(success.ran_at) if success else None,
                told=told,
                changes=journal.changes(min(heard, default=last.run)),
            )
    except DamagedJournalError as error:
        return Past(is_damaged=True, doubts=(str(error),))
    except DAMAGE as error:
        return Past(is_damaged=True, doubts=(f"{JOURNAL_FILE} is damaged: {error}.",))
    except (OSError, NewerFormatError) as error:
        return Past(doubts=(f"{error} The levels of earlier runs come from {STATUS_FILE}.",))


def _seconds(as_of: object) -> float | None:
    if isinstance(as_of, str):
        with suppress(ValueError):
            return datetime.fromisoformat(as_of).timestamp()
    return as_of if isinstance(as_of, int | float) else None


def _with_status(past: Past, status: StoredStatus, now: float) -> Past:
    """Add what only the status knows: it is from before the journal, or the journal missed it."""
    if status.memory is None:
        return replace(past, status=status)
    doubts, newest = past.doubts, _seconds(status.as_of)
    if status.run is not None and not past.last_run and not doubts:
        doubts = (f"{JOURNAL_FILE} is missing or empty, so it begins again from {STATUS_FILE}.",)
    title = None if _FILE_NAME.search(status.title) else status.title or None
    return replace(
        past,
        owner=past.owner or Owner(None, None, title),
        memory=past.memory.with_higher(status.memory),
        last_run=max(past.last_run, status.run or 0),
        newest=past.newest if newest is None else min(newest, now),
        last_success=status.last_success,
        status=status,
        is_behind=True,
        doubts=doubts,
    )


def _with_outbox(past: Past, outbox: Outbox, now: float) -> Past:
    """Take over the destinations. Each has heard the stored state, but for its queue."""
    heard = past.last_run + past.is_behind, now, outbox.level, FAILED if outbox.has_failed else ""
    told = {name: Told(name, "", *heard, unsent) for name, unsent in outbox.unsent.items()}
    return replace(past, told={**told, **past.told})


def _refusal(folder: Path, owner: Owner, claimant: Owner) -> str:
    """Say why the folder is not the claimant's; empty if it is."""
    if owner.file is not None:
        is_same = owner.file == claimant.file or owner.path == claimant.path
    else:
        is_same = None in (owner.title, claimant.title) or owner.title == claimant.title
    if is_same:
        return ""
    name = f"the site file {owner.path}" if owner.file else f"the site {owner.title!r}"
    return (
        f"{folder} belongs to {name}, so nothing was written. Give each site a folder of its own. "
        "If it is the same site, renamed or moved, run it once with --take-over."
    )


def _without_journal(folder: Path, past: Past, now: float) -> Past:
    """Save what can be saved when neither the journal nor the status can be read."""
    lead = f"Neither {JOURNAL_FILE} nor {STATUS_FILE} can be read"
    with suppress(OSError, *DAMAGE):
        past = _with_status(past, status_from_table(folder), now)
        return replace(past, doubts=(f"{lead}, so the earlier levels come from {STATIONS_FILE}.",))
    # A first run that was killed may have left an empty journal, and there was nothing to lose.
    if past.is_damaged or (not past.doubts and (folder / STATUS_FILE).exists()):
        return replace(past, is_damaged=True, doubts=(f"{lead}.",))
    return past


def _from_every_source(folder: Path, destinations: list[str], now: float) -> Past:
    past = _from_journal(folder, destinations)
    with suppress(OSError, *DAMAGE):
        if status := read_status(folder, past.last_run):
            past = _with_status(past, status, now)
    if past.is_damaged and past.status:
        doubt = f"{past.doubts[0]} It is set aside, and begins again from {STATUS_FILE}."
        past = replace(past, doubts=(doubt,))
    has_run = any(os.path.exists(folder / name) for name in _SIGNS_OF_A_RUN)
    if has_run and not past.last_run and not past.status:
        past = _without_journal(folder, past, now)
    # Without it every destination counts as new, and hears the whole state.
    with suppress(OSError, *DAMAGE):
        if outbox := read_outbox(folder):
            past = _with_outbox(past, outbox, now)
    return past


def recall(
    folder: Path, claimant: Owner, destinations: list[str], now: float, takes_over: bool
) -> Past:
    """Gather what the journal, the status and the messages of an earlier version know."""
    try:
        past = _from_every_source(folder, destinations, now)
    except NewerFormatError as error:
        return Past(doubts=(str(error),), is_foreign=True)
    if past.owner and not takes_over and (refusal := _refusal(folder, past.owner, claimant)):
        return Past(doubts=(refusal,), is_foreign=True)
    if (past.is_damaged and not past.status) or any(folder.glob(f"{LOST}-*")):
        loss = (
            "The levels of earlier runs are lost with the journal. Make sure that every station is "
            f"in the files and that none was raised, then delete {LOST}-* from {folder}."
        )
        past = replace(past, doubts=(*past.doubts, loss))
    latest = stamp(now + MOST_AHEAD.total_seconds())
    return replace(past, memory=past.memory.without_readings_after(latest))


def find_folder(site_file: Path) -> Path | None:
    """Return the folder beside a site file, or its own, whose journal is that site's."""
    found = {}
    for path in (site_file.with_name(JOURNAL_FILE), *site_file.parent.glob(f"*/{JOURNAL_FILE}")):
        with suppress(*_UNREADABLE), open_journal(path.parent) as journal:
            site, last = journal.site(), journal.last()
            if site and last and site[0].path == str(site_file.resolve()):
                found[path.parent] = last.stands_for or 0.0
    # The others hold replays.
    return max(found, key=found.__getitem__, default=None)


def last_settings(folder: Path) -> dict[str, Any]:
    """Return the settings of a folder's last good run, as far as its journal can tell."""
    with suppress(*_UNREADABLE), open_journal(folder) as journal:
        return journal.last_settings()
    return {}
