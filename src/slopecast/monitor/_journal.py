"""A site's journal: one SQLite file that keeps every run, change, forecast and message.

This is format 1. A change that old journals cannot follow needs a migration.
"""

import json
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import Any

import pandas as pd

from slopecast import __version__
from slopecast.monitor._memory import CHANGE_COLUMNS, Memory, plain_cells
from slopecast.monitor._status import DAMAGE, NewerFormatError
from slopecast.monitor._writing import share_with_folder

JOURNAL_FILE = "journal.sqlite"
FORMAT = 1
JUDGED, FAILED, TAKEN_OVER = "judged", "failed", "taken over"
ISSUED = ["station", "origin", "date", "ahead", "start", "forecast", "lower", "upper", "unit"]
# Times of readings are ISO 8601 text or numbers, as in the files. Others are seconds since 1970.
# The stations' present state is one compressed value, so that quiet points cost almost nothing.
_SCHEMA = f"""
BEGIN;
CREATE TABLE site (
    id INTEGER PRIMARY KEY, file TEXT, path TEXT, title TEXT, reads TEXT, selection TEXT,
    stations BLOB NOT NULL
);
CREATE TABLE settings (id INTEGER PRIMARY KEY, json TEXT NOT NULL UNIQUE);
CREATE TABLE runs (
    run INTEGER PRIMARY KEY, ran_at REAL NOT NULL, stands_for REAL, as_of, outcome TEXT NOT NULL,
    level TEXT NOT NULL, problems TEXT NOT NULL, version TEXT NOT NULL,
    settings INTEGER REFERENCES settings, has_report INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE changes (
    run INTEGER NOT NULL REFERENCES runs, station TEXT NOT NULL, level_before TEXT,
    health_before TEXT, level TEXT NOT NULL, health TEXT, reason TEXT
);
CREATE INDEX changes_by_run ON changes (run);
CREATE TABLE forecasts (
    id INTEGER PRIMARY KEY, run INTEGER NOT NULL REFERENCES runs, last_run INTEGER NOT NULL,
    station TEXT NOT NULL, origin, date, ahead INTEGER, start REAL, forecast REAL, lower REAL,
    upper REAL, unit TEXT, actual REAL, UNIQUE (station, origin, date, forecast)
);
CREATE INDEX forecasts_by_last_run ON forecasts (last_run);
CREATE TABLE told (
    destination TEXT PRIMARY KEY, mark TEXT, run INTEGER, heard_at REAL, level TEXT, trouble TEXT,
    unsent TEXT, tried TEXT, tried_at REAL, runs_waited INTEGER, ahead TEXT
);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
# These say that the file cannot be used just now. Any other error says that it is damaged.
_UNAVAILABLE = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_CONSTRAINT,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_READONLY,
}
_PRIMARY_CODE = 0xFF


class DamagedJournalError(ValueError):
    """The journal is not what this program wrote."""


@dataclass(frozen=True)
class Owner:
    """Whose folder it is.

    Attributes
    ----------
    file, path : str or None
        The site file, as seen from the folder and in full. Either may stay true after a move.
    title : str or None
        If the user gave one.
    reads, selection : str
        If there is no site file, the names of the files, a line for each, and what is taken from
        them.
    """

    file: str | None
    path: str | None
    title: str | None
    reads: str = ""
    selection: str = ""


@dataclass(frozen=True)
class Entry:
    """One run. `stands_for` is the time that it judged, and orders it among the others."""

    run: int
    ran_at: float
    stands_for: float | None
    as_of: Any
    outcome: str
    level: str
    problems: str


@dataclass(frozen=True)
class Told:
    """What one destination is known to have heard, and what was tried since.

    Attributes
    ----------
    destination, mark : str
        Its variable's name, and a few letters that change with its URL but cannot reveal it.
    run, heard_at, level, trouble
        The run whose state it last heard, when, and the site's level and trouble then.
    unsent : str
        A message from before the journal that it never got.
    tried, tried_at, runs_waited
        The news that was last sent with no sign of arrival, when, and for how many runs it has
        been news. It may well have arrived.
    ahead : str
        The levels that it has heard announced.
    """

    destination: str
    mark: str
    run: int
    heard_at: float
    level: str = "normal"
    trouble: str = ""
    unsent: str = ""
    tried: str = ""
    tried_at: float = 0.0
    runs_waited: int = 0
    ahead: str = ""


def _columns(kind: type) -> str:
    return ", ".join(field.name for field in fields(kind))


def _rows(table: pd.DataFrame) -> Iterator[tuple[Any, ...]]:
    return zip(*(plain_cells(column) for _, column in table.items()), strict=True)


def _packed(memory: Memory) -> bytes:
    table = memory.table.sort_index().reset_index()
    columns = {name: plain_cells(column).tolist() for name, column in table.items()}
    return zlib.compress(json.dumps(columns).encode())


@dataclass(frozen=True)
class Journal:
    """An open journal. `open_journal` gives one."""

    _connection: sqlite3.Connection

    def _table(self, query: str, *values: Any) -> pd.DataFrame:
        cursor = self._connection.execute(query, values)
        names = [column[0] for column in cursor.description]
        return pd.DataFrame(cursor.fetchall(), columns=names, dtype=object)

    def _insert(self, target: str, columns: str, rows: Any, otherwise: str = "") -> None:
        marks = ", ".join("?" * len(columns.split(",")))
        self._connection.executemany(f"{target} ({columns}) VALUES ({marks}) {otherwise}", rows)

    def site(self) -> tuple[Owner, Memory] | None:
        """Return whose folder it is and its stations, unless no run has been entered."""
        row = self._connection.execute(f"SELECT {_columns(Owner)}, stations FROM site").fetchone()
        if row is None:
            return None
        try:
            memory = Memory.of(pd.DataFrame(json.loads(zlib.decompress(row[-1])), dtype=object))
        except (zlib.error, *DAMAGE) as error:
            raise DamagedJournalError(f"{JOURNAL_FILE} is damaged: {error}.") from None
        return Owner(*row[:-1]), memory

    def last(self, condition: str = "1", *values: Any) -> Entry | None:
        """Return the last run that meets an SQL condition."""
        query = f"SELECT {_columns(Entry)} FROM runs WHERE {condition} ORDER BY run DESC LIMIT 1"
        row = self._connection.execute(query, values).fetchone()
        return row and Entry(*row)

    def runs(self, condition: str = "1") -> pd.DataFrame:
        """Return the runs that meet an SQL condition."""
        return self._table(f"SELECT {_columns(Entry)}, version FROM runs WHERE {condition}")

    def last_settings(self) -> dict[str, Any]:
        """Return the settings of the last run that could judge."""
        query = "SELECT json FROM runs JOIN settings ON id = settings WHERE outcome = ?"
        row = self._connection.execute(f"{query} ORDER BY run DESC LIMIT 1", [JUDGED]).fetchone()
        return json.loads(row[0]) if row else {}

    def changes(self, after_run: int = 0) -> pd.DataFrame:
        """Return the changes of level or health that later runs found, in order."""
        columns = ", ".join(f"changes.{name}" for name in ("run", *CHANGE_COLUMNS, "reason"))
        query = f"SELECT {columns}, as_of, ran_at FROM changes JOIN runs USING (run)"
        return self._table(f"{query} WHERE changes.run > ? ORDER BY changes.run", after_run)

    def forecasts(self, most: int = -1) -> pd.DataFrame:
        """Return the forecasts that were issued, or so many of the newest, by their `id`."""
        query = f"SELECT id, run, last_run, {', '.join(ISSUED)}, actual FROM forecasts"
        return self._table(f"{query} ORDER BY id DESC LIMIT ?", most)[::-1].set_index("id")

    def last_forecast(self) -> pd.DataFrame:
        """Return the forecast that was issued last."""
        newest = "(SELECT max(last_run) FROM forecasts)"
        query = f"SELECT {', '.join(ISSUED)} FROM forecasts WHERE last_run = {newest}"
        return self._table(f"{query} ORDER BY ahead")

    def told(self) -> dict[str, Told]:
        """Return what each destination has heard."""
        rows = self._connection.execute(f"SELECT {_columns(Told)} FROM told")
        return {row[0]: Told(*row) for row in rows}

    def enter(self, entry: Entry, settings: str, changes: pd.DataFrame) -> None:
        """Add a run, with what it changed."""
        run = self._connection.execute
        run("INSERT OR IGNORE INTO settings (json) VALUES (?)", [settings])
        [number] = run("SELECT id FROM settings WHERE json = ?", [settings]).fetchone()
        row = (*astuple(entry), __version__, number)
        self._insert("INSERT INTO runs", f"{_columns(Entry)}, version, settings", [row])
        changes = changes.assign(run=entry.run)[["run", *CHANGE_COLUMNS, "reason"]]
        self._insert("INSERT INTO changes", ", ".join(changes), _rows(changes))

    def keep(self, owner: Owner, memory: Memory) -> None:
        """Replace what the next run must know."""
        row = (1, *astuple(owner), _packed(memory))
        self._insert("REPLACE INTO site", f"id, {_columns(Owner)}, stations", [row])

    def amend(self, run: int, problems: Sequence[str]) -> None:
        """Note how a run ended."""
        query = "UPDATE runs SET problems = ? WHERE run = ?"
        self._connection.execute(query, ["\n".join(problems), run])

    def issue(self, run: int, forecast: pd.DataFrame, outcomes: pd.Series) -> None:
        """Add a report's forecast, once if it is repeated, and what became of earlier ones."""
        self._connection.execute("UPDATE runs SET has_report = 1 WHERE run = ?", [run])
        rows = forecast[ISSUED].assign(run=run, last_run=run)
        repeated = "ON CONFLICT (station, origin, date, forecast) DO UPDATE SET last_run = "
        self._insert(
            "INSERT INTO forecasts", ", ".join(rows), _rows(rows), f"{repeated} excluded.last_run"
        )
        query = "UPDATE forecasts SET actual = ? WHERE id = ?"
        self._connection.executemany(query, zip(outcomes, outcomes.index, strict=True))

    def tell(self, told: Told) -> None:
        """Note what a destination has heard."""
        self._insert("REPLACE INTO told", _columns(Told), [astuple(told)])


@contextmanager
def open_journal(folder: Path, *, to_write: bool = False) -> Iterator[Journal]:
    """Open a folder's journal for one transaction. To a reader, a missing journal is an empty one.

    It raises `DamagedJournalError`, `NewerFormatError`, or an `OSError` if it cannot be used now.
    """
    path = folder / JOURNAL_FILE
    is_new = not path.exists() or not path.stat().st_size
    try:
        with closing(
            sqlite3.connect(":memory:" if is_new and not to_write else path)
        ) as connection:
            if is_new and to_write:
                share_with_folder(path)
            [version] = connection.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise NewerFormatError(path, version, FORMAT)
            if version < FORMAT:
                connection.executescript(_SCHEMA)
            with connection:
                yield Journal(connection)
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", 0) & _PRIMARY_CODE in _UNAVAILABLE:
            raise OSError(f"{JOURNAL_FILE} cannot be used: {error}.") from None
        raise DamagedJournalError(f"{JOURNAL_FILE} is damaged: {error}.") from None
