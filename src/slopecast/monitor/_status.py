"""`status.json`, and the `messages.json` that came before the journal.

Both are format 1: add fields, and rename none. The status is a view of the journal. It is read
back for whatever the journal lacks, so that neither can lose a raised level alone. If both are
gone, `stations.csv` stands in.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from slopecast.alerts import LEVELS, Level
from slopecast.monitor._memory import Memory, plain, plain_cells
from slopecast.monitor._standing import Standing
from slopecast.region import URGENCY, site_level

STATUS_FILE, MESSAGES_FILE, STATIONS_FILE = "status.json", "messages.json", "stations.csv"
FORMAT = 1
# The table of points has the rest.
_OF_POINTS = ["station", "level", "previous_level", "since", "health", "velocity", "unit"]
_OF_POINTS += ["recent_velocity", "area", "last_shown"]
# Indenting takes ten times as long, and nobody reads a region's points by eye.
_MOST_INDENTED = 1000
DAMAGE = (ValueError, TypeError, LookupError, AttributeError)


class NewerFormatError(Exception):
    """A later slopecast wrote this file, so this one must leave it alone."""

    def __init__(self, path: Path, found: int, known: int) -> None:
        super().__init__(
            f"{path} has format {found}, and this slopecast reads format {known}. "
            "Upgrade slopecast, or write to another folder."
        )


@dataclass(frozen=True)
class Heading:
    """What a status says of its run. `run` is its number in the journal."""

    title: str
    run: int
    ran_at: str
    last_success: str | None


def status_json(heading: Heading, standing: Standing, problems: Sequence[str]) -> bytes:
    """Return the contents of `status.json`."""
    table = standing.stations if standing.areas is None else standing.stations[_OF_POINTS]
    names, columns = list(table), [plain_cells(column) for _, column in table.items()]
    content = {
        "format": FORMAT,
        "title": heading.title,
        "as_of": plain(standing.as_of),
        "level": str(standing.level),
        "action": standing.action or None,
        "expected": [
            {key: plain(value) for key, value in asdict(one).items()}
            for one in standing.announcements
        ],
        "problems": list(problems),
        "run": heading.run,
        "ran_at": heading.ran_at,
        "last_success": heading.last_success,
        "stations": [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)],
    }
    indent = 1 if len(table) <= _MOST_INDENTED else None
    return json.dumps(content, indent=indent, allow_nan=False).encode() + b"\n"


def _read(path: Path) -> dict[str, Any] | None:
    if not path.is_file():
        return None
    content = dict(json.loads(path.read_bytes()))
    if content["format"] > FORMAT:
        raise NewerFormatError(path, content["format"], FORMAT)
    return content


@dataclass(frozen=True)
class StoredStatus:
    """A status as it was found. `run` is None if no journal was kept with it."""

    title: str
    as_of: Any
    level: Level
    run: int | None
    last_success: str | None
    fields: list[str]
    # Its stations, if the journal does not have its run.
    memory: Memory | None


def read_status(folder: Path, known_runs: int) -> StoredStatus | None:
    """Return the folder's status, if it has one. A damaged one raises one of `DAMAGE`."""
    content = _read(folder / STATUS_FILE)
    if content is None:
        return None
    run, rows, as_of = content.get("run"), content["stations"], content["as_of"]
    memory = None
    if run is None or run > known_runs:
        # Where it does not say when a level was last shown, the latest that it can be is safe.
        table = pd.DataFrame(rows, dtype=object)
        if "last_shown" not in table and "newest_reading" not in table:
            table["last_shown"] = as_of
        memory = Memory.of(table)
    last_success = content.get("last_success", as_of if isinstance(as_of, str) else None)
    level, fields = Level(content["level"]), list(rows[0]) if rows else []
    return StoredStatus(str(content["title"]), as_of, level, run, last_success, fields, memory)


def status_from_table(folder: Path) -> StoredStatus:
    """Make do with `stations.csv`. A damaged one raises one of `DAMAGE`."""
    table = pd.read_csv(folder / STATIONS_FILE, dtype=str, keep_default_na=False, na_values=[""])
    if table.empty or table[["level", "reason"]].isna().any(axis=None):
        raise ValueError(f"{STATIONS_FILE} is cut short.")
    # An apostrophe keeps a spreadsheet from running a name.
    memory = Memory.of(table.assign(station=table["station"].str.removeprefix("'")))
    as_of, level = table["newest_reading"].dropna().max(), site_level(table["level"])
    return StoredStatus("", plain(as_of), level, None, None, list(table), memory)


@dataclass(frozen=True)
class Outbox:
    """A `messages.json`: the level last seen, and each destination's most urgent unsent message."""

    level: Level
    unsent: Mapping[str, str]
    has_failed: bool


def _most_urgent(messages: list[dict[str, str]]) -> str:
    def urgency(message: dict[str, str]) -> int:
        level = message["title"].rpartition(": ")[2]
        return URGENCY.index(Level(level) if level in LEVELS else Level.NO_DATA)

    if not messages:
        return ""
    message = min(reversed(messages), key=urgency)
    return f"{message['title']}. {message['body']}"


def read_outbox(folder: Path) -> Outbox | None:
    """Return the folder's `messages.json`, if it has one. A damaged one raises one of `DAMAGE`."""
    content = _read(folder / MESSAGES_FILE)
    if content is None:
        return None
    seen = pd.Series([level for level, _ in content["seen"].values()])
    unsent = {name: _most_urgent(messages) for name, messages in content["waiting"].items()}
    return Outbox(site_level(seen), unsent, content["failure"] is not None)
