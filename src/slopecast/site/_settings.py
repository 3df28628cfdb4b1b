"""Every option of the command, which is also a key of the site file, defined once."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from slopecast.site import _values as kinds
from slopecast.site._values import Event, Kind, one_of

READING = "reading (needed only if the file is ambiguous)"
SENSORS = "sensors"
FORECASTING = "forecasting"
ALERTS = "alerts"
RUNNING = "running"
REPLAYING = "replaying"
PAPER = "the published method"
NOTIFY_VARIABLE = "SLOPECAST_NOTIFY"


@dataclass(frozen=True)
class Option:
    """What the command line and the site file need to know about one setting."""

    group: str
    kind: Kind
    help: str
    aliases: tuple[str, ...]
    argparse: Mapping[str, Any]


def _option(
    group: str, kind: Kind, help: str, default: Any = None, also: str = "", **argparse: Any
) -> Any:
    option = Option(group, kind, help, tuple(also.split()), {**kind.argparse, **argparse})
    return field(default=default, metadata={"option": option})


def _subject(limits: dict[str, Any]) -> tuple[Any, ...]:
    quantity = limits.get("quantity", "value" if "sensor" in limits else "velocity")
    return limits.get("sensor"), quantity, limits.get("period")


@dataclass(frozen=True)
class StationSettings:
    """One `[stations.NAME]` table of a site file."""

    limits: list[dict[str, Any]]
    offsets: list[Event]
    acknowledged: list[Event]
    retired: list[Event]
    coordinates: dict[str, float]


@dataclass(frozen=True)
class Settings:
    """The settings of one run, from the command line and the site file."""

    files: list[Path] = _option(
        READING, kinds.PATHS, "CSV, TOA5, Excel, Parquet, GNSS or InSAR; several are joined", ()
    )
    time: str | None = _option(READING, kinds.TEXT, "the column of times", metavar="COLUMN")
    station: str | None = _option(
        READING,
        kinds.TEXT,
        "the column of station names in a long table; for InSAR, the points to draw, as A,B",
        metavar="COLUMN",
    )
    dayfirst: bool | None = _option(READING, kinds.FLAG, "whether 01/02/2024 is 1 February")
    date_format: str | None = _option(READING, kinds.TEXT, "such as %d%m%Y", metavar="FORMAT")
    decimal: str | None = _option(READING, one_of(".", ","), "a point or a comma")
    missing: list[str] = _option(
        READING, kinds.NAMES, "more marks or values that stand for a gap", (), metavar="VALUE"
    )
    encoding: str | None = _option(READING, kinds.TEXT, "such as cp1251")
    sheet: str | None = _option(READING, kinds.TEXT, "the sheet of a workbook")
    names: list[str] | None = _option(READING, kinds.NAMES, "the columns of a file with no header")
    columns: list[str] | None = _option(READING, kinds.NAMES, "read only these sensors")
    roles: dict[str, str] | None = _option(
        READING, kinds.ROLES, "what a column measures, if its name does not say", also="--role"
    )

    target: list[str] | None = _option(
        SENSORS,
        kinds.NAMES,
        "the movement; several columns, or a pattern such as 'GNSS*', become stations",
        also="--targets",
    )
    components: list[str] | None = _option(
        SENSORS, kinds.NAMES, "east, north and perhaps up, which make one station of each antenna"
    )
    unit: str | None = _option(SENSORS, kinds.TEXT, "of the movement, if the file does not say")
    triggers: list[str] | None = _option(
        SENSORS,
        kinds.NAMES,
        "other sensors to use (default: all but coordinates and housekeeping)",
        also="--trigger",
        nargs="*",
    )
    sums: list[str] = _option(SENSORS, kinds.NAMES, "more amounts to add up like rain", ())
    restart: str | None = _option(
        SENSORS,
        kinds.TEXT,
        "the day on which the targets and rain totals are set to zero each year",
        metavar="MM-DD",
    )
    offsets: list[Event] = _option(
        SENSORS, kinds.EVENTS, "when a sensor was moved or replaced", (), also="--offset"
    )
    box: list[float] | None = _option(
        SENSORS, kinds.NUMBERS, "keep InSAR points within west south east north", metavar="DEGREES"
    )
    polygon: Path | None = _option(
        SENSORS, kinds.PATH, "keep InSAR points within a GeoJSON file's polygons", metavar="FILE"
    )
    min_coherence: float | None = _option(
        SENSORS, kinds.NUMBER, "keep InSAR points of at least this coherence"
    )

    horizon: int = _option(FORECASTING, kinds.COUNT, "steps ahead (default: 1)", 1)
    step: str | None = _option(
        FORECASTING, kinds.TEXT, "such as D, W, 14D or MS (default: the target's usual interval)"
    )
    method: str = _option(
        FORECASTING,
        one_of("default", "paper"),
        "'paper' is VMD-SSA-LSTM, which takes minutes",
        "default",
    )
    coverage: float = _option(
        FORECASTING, kinds.SHARE, "of the intervals (default: 0.9)", 0.9, also="--level"
    )
    expected: list[Path] = _option(
        FORECASTING, kinds.PATHS, "a weather forecast or reservoir plan; each is a scenario", ()
    )

    known_ahead: list[str] = _option(
        PAPER, kinds.NAMES, "triggers whose measured future is given, as if perfectly forecast", ()
    )
    history: int | None = _option(PAPER, kinds.COUNT, "steps in each window")
    periods: int | None = _option(PAPER, kinds.COUNT, "to test, each after a new fit (default: 1)")
    test_size: float | None = _option(
        PAPER, kinds.SHARE, "of the record in each period (default: 0.2, and at most half in all)"
    )
    train_on: str | None = _option(
        PAPER, kinds.TEXT, "train on this station, and test on all", metavar="STATION"
    )
    sparrows: int | None = _option(PAPER, kinds.COUNT, "in the search (default: 10)")
    generations: int | None = _option(PAPER, kinds.WHOLE, "of the search (default: 4)")
    epochs: int | None = _option(PAPER, kinds.COUNT, "at most, for a network (default: 500)")
    seed: int | None = _option(PAPER, kinds.WHOLE, "of the search and the networks (default: 0)")
    seeds: int | None = _option(PAPER, kinds.COUNT, "how many to run, from --seed up (default: 1)")
    formats: list[str] = _option(
        PAPER, kinds.FORMATS, "of the figures: png (the default), pdf or svg", ("png",)
    )

    limits: list[dict[str, Any]] = _option(
        ALERTS, kinds.LIMITS, "on velocity, such as warning=5mm/day alarm=20mm/day", (), "--limit"
    )
    rules: str = _option(
        ALERTS,
        one_of("both", "limits"),
        "whether a station's own history raises levels too, or only your limits do",
        "both",
    )
    reference: list[str] = _option(
        ALERTS, kinds.NAMES, "stations on stable ground", (), metavar="STATION"
    )
    actions: dict[str, str] | None = _option(
        ALERTS, kinds.ACTIONS, "what to do at each level, for the page and the messages"
    )
    min_stations: int = _option(ALERTS, kinds.COUNT, "stations that must agree on a warning", 1)
    acknowledged: list[Event] = _option(
        ALERTS, kinds.EVENTS, "when someone in charge let go of a held level", ()
    )
    retired: list[Event] = _option(
        ALERTS,
        kinds.EVENTS,
        "when a station was given up; a date alone retires all that had left the files by then",
        (),
    )
    stale_after: str | float | None = _option(
        ALERTS, kinds.SILENCE, "the silence after which a station is late, such as 36h"
    )
    as_of: str | None = _option(
        ALERTS,
        kinds.TIME,
        "the present, so that silence shows; later rows are ignored (default: now, in a site run)",
    )
    timezone: str | None = _option(
        ALERTS,
        kinds.TEXT,
        "of the logger's clock, such as UTC or Europe/Rome (default: this computer's)",
        metavar="ZONE",
    )

    events: list[str] = _option(
        REPLAYING,
        kinds.TIMES,
        "failures or other events that the plan should announce",
        (),
        "--event",
    )
    grace: str | float | None = _option(
        REPLAYING, kinds.SILENCE, "how long before an event a level may have ended, such as 3D"
    )
    candidates: list[dict[str, Any]] = _option(
        REPLAYING,
        kinds.CANDIDATES,
        "limits to compare, such as warning=3,5,8 or sensor=rain_mm period=3D warning=80,120",
        (),
        "--candidate",
    )

    out: Path | None = _option(RUNNING, kinds.PATH, "the folder of outputs", metavar="FOLDER")
    title: str | None = _option(RUNNING, kinds.TEXT, "of the report and the messages")
    fail_on: str | None = _option(
        RUNNING,
        one_of(*kinds.LEVEL_KEYS, "no_data"),
        "exit with status 3 at this level or above; no_data means anything but normal",
    )
    notify: list[str] | None = _option(
        RUNNING,
        kinds.VARIABLES,
        f"environment variables that hold Apprise URLs (default: {NOTIFY_VARIABLE}, if it is set)",
    )
    remind_after: float = _option(
        RUNNING,
        kinds.SECONDS,
        "between reminders while a warning, an alarm or a failure lasts, or never (default: 24h)",
        24 * 3600.0,
    )
    jobs: int | None = _option(RUNNING, kinds.COUNT, "cores to use (default: all)")

    # These two come only from a site file.
    stations: Mapping[str, StationSettings] = field(default_factory=dict)
    site: Path | None = None
    # This comes only from the command line, since it must not outlast one run.
    take_over: bool = False

    @property
    def heading(self) -> str:
        """The title, or else the names of the files."""
        paths = self.files or filter(None, [self.site])
        return self.title or ", ".join(path.name for path in paths)

    def overridden(self, given: Mapping[str, Any]) -> "Settings":
        """Lay the command line's options over these."""
        changes = {key: read_option(key, value, flag_of(key)) for key, value in given.items()}
        if "limits" in changes:
            # The command line spells one table, and replaces only its like.
            given_subjects = [_subject(table) for table in changes["limits"]]
            changes["limits"] += [one for one in self.limits if _subject(one) not in given_subjects]
        if ("target" in changes) != ("components" in changes):
            changes = {"target": None, "components": None, **changes}
        return replace(self, **changes)


OPTIONS: dict[str, Option] = {f.name: f.metadata["option"] for f in fields(Settings) if f.metadata}


def flag_of(key: str) -> str:
    """Return the command line's spelling of a key."""
    return "--" + key.replace("_", "-")


def read_option(key: str, value: Any, called: str) -> Any:
    """Check one setting, and name it in any error as the user wrote it."""
    return checked(OPTIONS[key].kind.read, value, called)


def checked(read: Any, value: Any, called: str) -> Any:
    """Return `read(value)`, and finish its complaint as a sentence."""
    try:
        return read(value)
    except ValueError as error:
        if str(error).startswith("must"):
            raise ValueError(f"{called} {error}.") from None
        raise
