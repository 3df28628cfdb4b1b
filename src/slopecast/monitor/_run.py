"""One run of a site. The levels are stored, written and sent first, so no forecast delays them.

Nothing here raises. Whatever fails becomes a problem, and the rest goes on: a run that can
neither remember nor write still judges, and still sends its message.
"""

import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

import pandas as pd
from filelock import FileLock, Timeout

from slopecast.monitor._delivery import Destination, News, inform
from slopecast.monitor._history import Retrospect, Series, as_issued, kept_stations, with_outcomes
from slopecast.monitor._journal import Owner
from slopecast.monitor._memory import NOBODY, Memory
from slopecast.monitor._outputs import FORECASTS, PAGE, TABLES, Outputs, sealed
from slopecast.monitor._past import Past, recall, stamp
from slopecast.monitor._rules import action_at
from slopecast.monitor._scribe import Scribe
from slopecast.monitor._standing import Standing, table_files
from slopecast.monitor._status import MESSAGES_FILE, STATUS_FILE, Heading, status_json
from slopecast.monitor._unread import describe
from slopecast.monitor._writing import share_with_folder
from slopecast.region import URGENCY

LOCK_FILE = ".lock"
# How long a run waits for another on the same folder. The lock goes with a killed run's process.
_PATIENCE_SECONDS = 900


@dataclass(frozen=True)
class Moment:
    """The time that a run is for.

    Attributes
    ----------
    seconds : float or None
        Since 1970, and never ahead of the clock; or elapsed time as the files count it.
    is_given : bool
        Whether the user named it.
    is_past : bool
        Whether it is over, so that the run is a replay.
    """

    seconds: float | None
    is_given: bool = False
    is_past: bool = False


class Job(Protocol):
    """Instruments or satellite points that have been read."""

    names: Collection[str]
    moment: Moment
    notes: list[str]

    def assess(self, memory: Memory) -> Standing:
        """Judge them, and hold what earlier runs raised."""

    def forecast(self) -> pd.DataFrame | None:
        """Return the forecast, unless it fails."""

    def readings(self, names: Collection[str]) -> Series:
        """Return what the forecast continues, at those of these stations that have readings."""

    def draw(self, retrospect: Retrospect) -> tuple[str, Mapping[str, bytes]]:
        """Return the report, and the forecast's files."""


@dataclass(frozen=True)
class Order:
    """What a run is asked to do.

    Attributes
    ----------
    folder : Path or None
        None if the site file is too broken to say.
    read : callable
        From the stations that are expected, and the list that takes problems, to a `Job`.
    draw_notice : callable
        Returns the page that stands in for an outdated report; see `report.render_notice`.
    clock : callable
        Returns the seconds since 1970.
    moment : Moment
        As far as it can be told without the files.
    settings : str
        As JSON, for the journal.
    remind_after : float
        In seconds.
    actions : dict, optional
        The user's text for each level.
    """

    folder: Path | None
    title: str
    owner: Owner
    read: Callable[[Collection[str], list[str]], Job]
    draw_notice: Callable[[Heading, Standing, Sequence[str], bool], str]
    clock: Callable[[], float]
    moment: Moment
    settings: str
    destinations: Sequence[Destination]
    remind_after: float
    with_forecast: bool
    takes_over: bool
    actions: Mapping[str, str] | None = None


@dataclass(frozen=True)
class Result:
    """What a run found, and the names of the files that it wrote. `error` stopped its judging."""

    standing: Standing
    notes: list[str]
    problems: list[str]
    folder: Path | None
    files: list[str]
    error: Exception | None


@contextmanager
def _alone_in(folder: Path, troubles: list[str]) -> Iterator[None]:
    """Hold the folder from before the files are read, so that older readings never win."""
    is_new = not folder.exists()
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(folder / LOCK_FILE, timeout=_PATIENCE_SECONDS))
            share_with_folder(folder / LOCK_FILE)
        except Timeout:
            minutes = _PATIENCE_SECONDS // 60
            troubles.append(f"Another run has held {folder} for over {minutes} minutes.")
        except (OSError, NotImplementedError) as error:
            troubles.append(f"{folder} cannot be locked. {describe(error)}")
        yield
    # A first run with a mistake in it leaves no folder behind.
    with suppress(OSError):
        if is_new and {path.name for path in folder.iterdir()} <= {LOCK_FILE}:
            (folder / LOCK_FILE).unlink(missing_ok=True)
            folder.rmdir()


class _Run:
    """The steps of one run, in a folder that is held.

    `troubles` keep it from remembering or writing, and are sent. `problems` are all the others.
    """

    def __init__(self, order: Order, troubles: list[str]) -> None:
        self.order, self.now = order, order.clock()
        self.past = Past(is_foreign=True)
        if order.folder is not None:
            names = [destination.name for destination in order.destinations]
            self.past = recall(order.folder, order.owner, names, self.now, order.takes_over)
        self.troubles = [*self.past.doubts, *troubles]
        self.problems: list[str] = []
        self.notes: list[str] = []
        self.written: list[str] = []
        self.outputs = Outputs(order.folder or Path())
        self.scribe = Scribe(self.outputs.folder, self.past, self.now, self.troubles)
        self.moment = order.moment
        self.job: Job | None = None
        self.error: Exception | None = None

    @property
    def all_problems(self) -> list[str]:
        return list(dict.fromkeys([*self.troubles, *self.problems]))

    def judge(self) -> Standing:
        """Return the site's standing, also if it cannot be judged."""
        expected = self.past.expected_by(self.order.owner)
        try:
            job = self.order.read(list(expected), self.problems)
            self.moment = job.moment
            forgotten = self.past.memory.without(expected.table.index).without(job.names)
            memory = self.past.memory.without(forgotten.table.index)
            standing = job.assess(NOBODY if self.is_superseded else memory)
        except Exception as error:
            self.error = error
            self.problems.append(describe(error))
            columns = [] if self.past.is_foreign else self.outputs.station_columns()
            if self.past.status and not columns:
                columns = self.past.status.fields
            as_of = pd.Timestamp(stamp(self.now))
            memory = NOBODY if self.is_superseded else self.past.memory
            return Standing.after_failure(describe(error), as_of, memory, columns)
        self.job = job
        return standing.in_doubt() if self.past.doubts else standing

    @property
    def is_superseded(self) -> bool:
        """Whether the run is for a time before that of the folder's newest."""
        asked, newest = self.moment.seconds, self.past.newest
        if not self.moment.is_given or asked is None or newest is None:
            return False
        # A run made while the computer's clock was ahead must not block the live ones.
        return asked < newest and (self.moment.is_past or newest <= self.now)

    def heading(self, standing: Standing) -> Heading:
        last_success = self.past.last_success if standing.failure else stamp(self.now)
        return Heading(self.order.title, self.scribe.run, stamp(self.now), last_success)

    def _write(self, files: Mapping[str, bytes], complaints: list[str]) -> bool:
        try:
            self.outputs.write(files)
        except OSError as error:
            complaints.append(f"{', '.join(files)} could not be written. {describe(error)}")
            return False
        self.written += [name for name in files if name not in self.written]
        return True

    def _move_away(self, *names: str) -> None:
        for name in names:
            try:
                self.outputs.move_away(name)
            except OSError as error:
                self.problems.append(f"{name} is outdated, and still there. {describe(error)}")

    def write_status(self, standing: Standing) -> None:
        """Write the status. If that fails, leave none that is calmer."""
        status = status_json(self.heading(standing), standing, self.all_problems)
        if self._write({STATUS_FILE: status}, self.troubles) or STATUS_FILE in self.written:
            return
        old, level = self.past.status, standing.in_doubt().level
        if old and URGENCY.index(old.level) > URGENCY.index(level):
            with suppress(OSError):
                (self.outputs.folder / STATUS_FILE).unlink()

    def write_tables(self, standing: Standing, tables: Mapping[str, pd.DataFrame]) -> None:
        """Write each by itself, so that one that is open in a spreadsheet holds back no other."""
        for name, content in table_files(standing.stations, tables).items():
            if not self._write({name: content}, self.problems):
                self._move_away(name)

    def publish(self, standing: Standing, digest: str) -> Standing:
        """Make the outputs agree with the levels. Return these, with a forecast that stands."""
        is_page_current = self.outputs.page_shows(digest)
        wants_page = self.order.with_forecast or self.outputs.has_any_page
        issued = self.scribe.standing_forecast(standing) if is_page_current else None
        # The page goes first, so that not even a killed run leaves it beside another level.
        self._move_away(
            *([] if is_page_current else [PAGE]), *(FORECASTS if issued is None else ())
        )
        if issued is not None and self.outputs.has(FORECASTS[0]) and not standing.has_forecast:
            standing = standing.with_forecast(issued)
        self.write_status(standing)
        self.write_tables(standing, standing.tables)
        self._move_away(*(name for name in TABLES if name not in self.written))
        if wants_page and not is_page_current:
            facts = self.heading(standing), standing, self.all_problems
            notice = self.order.draw_notice(*facts, self.outputs.has_earlier_page)
            self._write({PAGE: sealed(notice, digest)}, self.problems)
        if self.scribe.is_writing:
            self._move_away(MESSAGES_FILE)
        self.outputs.forget_outdated(name for name in TABLES if name in self.written)
        return standing

    def send(self, standing: Standing) -> None:
        order = self.order
        if self.moment.is_past and order.destinations:
            self.notes.append("This run is for a time in the past, so it sends no message.")
            return
        facts = standing, self.scribe.changes, tuple(self.troubles), order.remind_after
        news = News(order.title, self.scribe.run, self.now, *facts)
        for destination in order.destinations:
            told = self.past.told.get(destination.name)
            if problem := inform(destination, told, news, self.scribe.tell):
                self.problems.append(problem)

    def report(self, job: Job, standing: Standing, digest: str) -> Standing | None:
        """Forecast, draw and write the report. If it is written, return the standing to match."""
        forecast = job.forecast()
        retrospect = self.scribe.look_back()
        kept, earlier = kept_stations(standing), retrospect.issued
        readings = job.readings({*kept, *earlier["station"]})
        scored = with_outcomes(earlier, readings)
        self.problems[:] = self.all_problems
        page, files = job.draw(replace(retrospect, issued=scored))
        if not self._write({**files, PAGE: sealed(page, digest)}, self.problems):
            return None
        self._move_away(*(name for name in FORECASTS if name not in files))
        self.outputs.forget_outdated([PAGE, *FORECASTS])
        issued = None
        if forecast is not None:
            issued = as_issued(forecast, {name: readings[name] for name in readings.keys() & kept})
        outcomes = scored["actual"].dropna()
        self.scribe.note_report(issued, outcomes[outcomes != earlier["actual"][outcomes.index]])
        # A region's points were forecast as they were judged, and their tables are written.
        if not standing.has_forecast:
            standing = standing if forecast is None else standing.with_forecast(forecast)
            self.write_tables(standing, {})
        return standing

    def store_and_tell(self, standing: Standing) -> Standing:
        """Do all that follows from the levels, in the order in which it matters."""
        is_first_try = standing.failure and not self.past.owner and not self.order.owner.file
        if self.past.is_foreign or is_first_try:
            self.scribe.imagine(standing)
            self.send(standing)
            return standing
        # A run that fails says nothing about whose folder it is.
        owner = (standing.failure and self.past.owner) or self.order.owner
        self.scribe.enter(standing, self.moment.seconds, owner, self.order.settings, self.problems)
        digest = standing.digest(bool(self.all_problems))
        said, shown = self.all_problems, standing
        try:
            shown = self.publish(standing, digest)
        except Exception as error:
            self.troubles.append(f"The outputs could not be made. {describe(error)}")
        self.send(standing)
        if self.job and self.order.with_forecast:
            try:
                shown = self.report(self.job, standing, digest) or shown
            except Exception as error:
                self.problems.append(f"The report could not be made. {describe(error)}")
        if self.order.with_forecast or self.all_problems != said:
            self.scribe.amend(self.all_problems)
            self.write_status(shown)
        return shown


def run(order: Order) -> Result:
    """Judge a site, enter that in its journal, write and send it, and then make the report."""
    troubles: list[str] = []
    with ExitStack() as stack:
        if order.folder is not None:
            stack.enter_context(_alone_in(order.folder, troubles))
        caught: Any = stack.enter_context(warnings.catch_warnings(record=True))
        warnings.simplefilter("always", UserWarning)
        steps = _Run(order, troubles)
        standing = steps.judge()
        standing = replace(standing, action=action_at(standing.level, order.actions))
        if steps.is_superseded:
            steps.problems.append(
                f"{order.folder} holds a run for a later time, so nothing was written. Replay into "
                "another folder with --out, or see what was said then with `slopecast history`."
            )
        else:
            standing = steps.store_and_tell(standing)
    warned = [str(one.message) for one in caught if issubclass(one.category, UserWarning)]
    notes = dict.fromkeys([*(steps.job.notes if steps.job else ()), *warned, *steps.notes])
    return Result(
        standing, list(notes), steps.all_problems, order.folder, steps.written, steps.error
    )
