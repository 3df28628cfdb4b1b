"""One run's dealings with the journal. If that fails, the run goes on without it, and says so."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import pandas as pd

from slopecast.monitor._history import Retrospect, look_back
from slopecast.monitor._journal import (
    FAILED,
    ISSUED,
    JOURNAL_FILE,
    JUDGED,
    TAKEN_OVER,
    DamagedJournalError,
    Entry,
    Journal,
    Owner,
    Told,
    open_journal,
)
from slopecast.monitor._memory import (
    NOBODY,
    Memory,
    changes_between,
    is_calm,
    plain,
    read_stored_times,
)
from slopecast.monitor._past import DAMAGED, LOST, Past
from slopecast.monitor._standing import Standing
from slopecast.monitor._status import NewerFormatError
from slopecast.records import Clock

T = TypeVar("T")


def _changes(before: Memory, after: Memory, standing: Standing) -> pd.DataFrame:
    """Return what the journal keeps. Of points, that is no quiet newcomer and no quiet reason."""
    changes = changes_between(before, after)
    if standing.areas is not None:
        is_quiet = is_calm(changes["level"], changes["health"])
        changes = changes[~is_quiet | changes["level_before"].notna()]
    explained = standing.stations
    if standing.areas is not None:
        explained = explained[explained["station"].isin(after.raised.table.index)]
    reasons = explained["reason"].set_axis(explained["station"].astype(str))
    return changes.assign(reason=changes["station"].map(reasons))


class Scribe:
    """Writes one run into a folder's journal.

    Attributes
    ----------
    run : int
        The run's number. What the journal had missed comes just before it, as a run of its own.
    changes : DataFrame
        Every change that some destination may not have heard of, this run's included.
    is_writing : bool
        Whether the run is in the journal. If not, nothing else of it is written there.
    """

    def __init__(self, folder: Path, past: Past, now: float, troubles: list[str]) -> None:
        self._folder, self._past, self._now, self._troubles = folder, past, now, troubles
        self._enter_afresh: Callable[[Journal], None] = lambda journal: None
        self.run = past.last_run + past.is_behind + 1
        self.changes = past.changes
        self.is_writing = False

    def _set_aside(self, name: str) -> None:
        kept = self._folder / f"{name}-{self._now:.0f}.sqlite"
        # It marks a loss, even where there is no journal to keep.
        kept.touch()
        # A rollback file that is left beside it would be played into the new journal.
        for ending in ("", "-journal"):
            with suppress(FileNotFoundError):
                (self._folder / f"{JOURNAL_FILE}{ending}").replace(f"{kept}{ending}")

    def _do(self, action: Callable[[Journal], T]) -> T | None:
        """Do one transaction. If the journal proves damaged, begin another from this run."""
        if not self.is_writing:
            return None
        try:
            try:
                with open_journal(self._folder, to_write=True) as journal:
                    return action(journal)
            except DamagedJournalError as error:
                self._troubles.append(f"{error} It is set aside, and begins again from this run.")
                self._set_aside(DAMAGED)
                with open_journal(self._folder, to_write=True) as journal:
                    self._enter_afresh(journal)
        except (OSError, DamagedJournalError, NewerFormatError) as error:
            self._troubles.append(f"{error} This run may not be remembered.")
            self.is_writing = False
        return None

    def imagine(self, standing: Standing) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Work out the changes that the journal had missed, and this run's, and write nothing."""
        past = self._past
        own = _changes(past.memory, standing.memory, standing)
        missed = own[:0]
        if past.is_behind:
            missed = _changes(past.entered, past.memory, standing).assign(reason=None)
        parts = [past.changes, missed.assign(run=self.run - 1), own.assign(run=self.run)]
        self.changes = pd.concat(parts, ignore_index=True)
        return missed, own

    def enter(
        self,
        standing: Standing,
        stands_for: float | None,
        owner: Owner,
        settings: str,
        problems: Sequence[str],
    ) -> None:
        """Enter the run, after whatever the folder's other files knew and the journal did not."""
        past, memory = self._past, standing.memory
        missed, own = self.imagine(standing)
        outcome, said = FAILED if standing.failure else JUDGED, [*self._troubles, *problems]
        facts = plain(standing.as_of), outcome, str(standing.level), "\n".join(said)
        entry = Entry(self.run, self._now, stands_for, *facts)

        def enter(journal: Journal) -> None:
            if past.is_behind and past.status:
                found = past.newest, past.status.as_of, TAKEN_OVER, str(past.status.level), ""
                journal.enter(Entry(self.run - 1, self._now, *found), "{}", missed)
            journal.enter(entry, settings, own)
            journal.keep(owner, memory)
            for told in past.told.values():
                journal.tell(told)

        def enter_afresh(journal: Journal) -> None:
            journal.enter(entry, settings, _changes(NOBODY, memory, standing))
            journal.keep(owner, memory)

        self._enter_afresh, self.is_writing = enter_afresh, True
        if past.is_damaged:
            try:
                self._set_aside(DAMAGED if past.status else LOST)
            except OSError as error:
                self._troubles.append(f"{JOURNAL_FILE} cannot be set aside: {error}")
                self.is_writing = False
        self._do(enter)

    def tell(self, told: Told) -> None:
        """Note what a destination has heard."""
        self._do(lambda journal: journal.tell(told))

    def standing_forecast(self, standing: Standing) -> pd.DataFrame | None:
        """Return the last forecast, unless the readings have passed its end."""
        issued = self._do(Journal.last_forecast)
        newest = standing.stations.get("newest_reading", pd.Series()).dropna()
        if issued is None or issued.empty or standing.failure or newest.empty:
            return None
        dates = read_stored_times(issued["date"], Clock(newest.max()), None)
        numbers = dict.fromkeys(["forecast", "lower", "upper"], float)
        return issued.assign(date=dates).astype(numbers) if dates.max() > newest.max() else None

    def look_back(self) -> Retrospect:
        """Return what this run's report tells of earlier ones."""
        found = self._do(lambda journal: look_back(journal, self.run))
        return found or Retrospect(None, None, pd.DataFrame(columns=[*ISSUED, "actual"]))

    def note_report(self, issued: pd.DataFrame | None, outcomes: pd.Series) -> None:
        """Enter the report's forecast, and what has become of earlier ones."""
        forecast = pd.DataFrame(columns=ISSUED) if issued is None else issued
        self._do(lambda journal: journal.issue(self.run, forecast, outcomes))

    def amend(self, problems: Sequence[str]) -> None:
        """Note the problems that came after the levels."""
        self._do(lambda journal: journal.amend(self.run, problems))
