"""Join a site's files into one long table. A bad cell or file is named, and stops nothing else."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from slopecast.alerts import is_movement
from slopecast.preparation import join_tables
from slopecast.records import Role, declare, repeated_date, resolve, show_time
from slopecast.site._files import are_stations, on_one_clock, read_files, station_of_file
from slopecast.site._present import is_to_come, misdated
from slopecast.site._sensors import Sensors, as_limits_imply, choose, choose_sensors, movement_unit
from slopecast.site._settings import Settings

# More repeated times than this are stations that were not told apart, and no slip of the logger.
_MOST_CLASHES = 0.05
_COORDINATE_WORDS = {
    "longitude": ("lon", "long", "lng", "longitude"),
    "latitude": ("lat", "latitude"),
    "easting": ("easting",),
    "northing": ("northing",),
}


# For each column that is used, the list that takes sentences about its faults.
Complaints = dict[str, list[str]]


@dataclass
class Gathered:
    """A site's chosen columns, joined, with a station column only if the files have stations."""

    table: pd.DataFrame
    as_read: list[pd.DataFrame]
    sensors: Sensors
    unit: str | None
    coordinates: pd.DataFrame | None
    problems: list[str] = field(default_factory=list)


def describe(tables: Collection[pd.DataFrame]) -> pd.DataFrame:
    """Return the role and unit of each sensor in any of the tables."""
    described = pd.concat(resolve(table).describe() for table in tables)
    return described.replace({"unit": {"": None}}).groupby(level=0, sort=False).first().fillna("")


def _still(tables: Collection[pd.DataFrame]) -> set[str]:
    """Return the columns that are plainly no movement."""
    return {
        name
        for site in map(resolve, tables)
        for name in site.sensors
        if not is_movement(site, name)
    }


def _as_numbers(table: pd.DataFrame, complaints: Complaints) -> pd.DataFrame:
    """Take text among a sensor's readings as gaps, and say so."""
    table = table.copy(deep=False)
    for name in table.columns.intersection(list(complaints)):
        if table[name].dtype.kind not in "biuf":
            try:
                table[name] = resolve(table).numbers(name)
            except ValueError as error:
                complaints[name].append(f"{error} Until then, such cells count as gaps.")
                table[name] = pd.to_numeric(table[name], errors="coerce")
            else:
                # Any text that the reader spoke of came after the present.
                said = table.attrs.get("text", {}).get(name)
                kept = [one for one in table.attrs["changes"] if not said or said not in one]
                table.attrs["changes"] = kept
    return table


def _without_clashes(table: pd.DataFrame, complaints: Complaints) -> pd.DataFrame:
    """Blank the few readings that share a time and differ, since neither can be trusted."""
    site = resolve(table).by_time()
    table = site.frame
    keys = pd.MultiIndex.from_arrays([site.times, site.codes])
    rows = np.flatnonzero(keys.duplicated(keep=False))
    for name in site.sensors if len(rows) else ():
        values = site.numbers(name).copy()
        alike = pd.Series(values[rows], keys[rows]).groupby(level=[0, 1])
        low, high = (alike.transform(end).to_numpy() for end in ("min", "max"))
        if len(clashing := np.flatnonzero(low < high)):
            first, row = clashing[0], rows[clashing[0]]
            where = None if site.stations is None else site.stations[site.codes[row]]
            error = repeated_date(site.times[row], where, name, (low[first], high[first]))
            if len(clashing) > _MOST_CLASHES * len(table):
                raise error
            complaints[name].append(
                f"{error} Until then, {len(clashing)} such readings count as gaps."
            )
            values[rows[clashing]] = np.nan
            table[name] = values
    return table


def _with_file_stations(
    tables: dict[Path, pd.DataFrame], sensors: Sensors, known: Collection[str], notes: list[str]
) -> dict[Path, pd.DataFrame]:
    """Give files that each hold one station a column with its name."""
    column = sensors.movement[0]
    own = {p: t for p, t in tables.items() if column in t and t.attrs["station"] is None}
    names = station_of_file(list(own))
    others_have_stations = any(column in t and t.attrs["station"] for t in tables.values())
    if not own or not (others_have_stations or are_stations([*own.values()], names, column, known)):
        return tables
    notes.append(f"Each file of {column!r} is a station: {', '.join(dict.fromkeys(names))}.")
    named = {}
    for name, (path, table) in zip(names, own.items(), strict=True):
        named[path] = table.assign(station=name)
        named[path].attrs["station"] = "station"
    return tables | named


def _coordinates(tables: Collection[pd.DataFrame], movement: list[str]) -> pd.DataFrame | None:
    """Return where each station stands, from columns such as `lat` and `lon`."""
    found = []
    for table in tables:
        names = {
            column: key
            for column in table.select_dtypes("number").columns.difference(movement)
            for key, words in _COORDINATE_WORDS.items()
            if column.lower().replace("_", " ").split()[:1] in [[word] for word in words]
        }
        if names and len(set(names.values())) == len(names) and table.attrs["station"]:
            stations = table[table.attrs["station"]].astype(str)
            found.append(table[list(names)].groupby(stations).first().rename(columns=names))
    return pd.concat(found).groupby(level=0).first() if found else None


def _up_to_the_present(
    tables: dict[Path, pd.DataFrame], movement: list[str], settings: Settings, problems: list[str]
) -> list[pd.DataFrame]:
    """Leave out later rows, with their faults. Movement dated in the future is a problem."""
    kept = []
    for path, table in tables.items():
        is_later, own = is_to_come(table.index, settings), table.columns.intersection(movement)
        if settings.as_of is None and own.empty:
            # Weather may be a forecast, which `_until_movement_ends` says.
            is_later[:] = False
        is_misdated = is_later & table[own].notna().any(axis=1).to_numpy()
        if settings.as_of is None and is_misdated.any():
            problems.append(misdated(path.name, table.index[is_misdated]))
        if not is_later.all():
            kept.append(table[~is_later])
    if not any(len(table.columns.intersection(movement)) for table in kept):
        cause = f"{movement[0]!r} has too few readings: none up to {settings.as_of or 'now'}."
        raise ValueError(" ".join([*problems, cause]))
    return kept


def _until_movement_ends(
    tables: list[pd.DataFrame], movement: list[str], notes: list[str]
) -> list[pd.DataFrame]:
    """Leave out weather from after the movement's own files end: it may be a forecast.

    A gauge with limits counts as movement here, since it must raise a level between two surveys.
    """
    end = max(table.index.max() for table in tables if len(table.columns.intersection(movement)))
    if later := sum(int((table.index > end).sum()) for table in tables):
        notes.append(
            f"Left out {later} rows of other files from after {show_time(end)}, where the files "
            "of movement end. Pass a weather forecast with --expected."
        )
    return [table[table.index <= end] for table in tables]


def gather(settings: Settings, known_stations: Collection[str] = ()) -> Gathered:
    """Read the files, choose the columns, bring the movement to one unit, and join."""
    problems: list[str] = []
    tables = on_one_clock(read_files(settings, problems), settings)
    described = describe(tables.values())
    try:
        sensors = choose_sensors(settings, described, _still(tables.values()), problems)
    except ValueError as error:
        raise ValueError(" ".join([*problems, str(error)])) from None
    limited = list(sensors.limited.values())
    others = list(dict.fromkeys([*sensors.triggers, *limited]))
    used = list(dict.fromkeys([*sensors.movement, *others]))
    sums = dict.fromkeys(choose(settings.sums, others), Role.RAIN)
    unit, factors = movement_unit(described["unit"][sensors.movement], settings.unit)

    notes = [f"Converted {name!r} to {unit}." for name in factors]
    unstated = [name for name in sensors.movement if not described["unit"][name]]
    if unit and unstated and settings.unit is None:
        problems.append(
            f"{', '.join(map(repr, unstated))} has no unit, and was taken to be in {unit} like the "
            f'others. If it is, say unit = "{unit}"; if not, put its unit in its name.'
        )
    # A fault in a trigger that nobody asked for is said, and is no failure of the run.
    asked = [*sensors.movement, *limited] if settings.triggers is None else used
    complaints = {name: problems if name in asked else notes for name in used}
    columns = dict.fromkeys(c for t in tables.values() for c in t if c != t.attrs["station"])
    if unused := [name for name in columns if name not in used]:
        notes.append(f"Not used: {', '.join(map(repr, unused))}.")
    tables = _with_file_stations(tables, sensors, {*settings.stations, *known_stations}, notes)
    coordinates = _coordinates(tables.values(), sensors.movement)
    past = _up_to_the_present(tables, sensors.movement, settings, problems)
    as_read = [_as_numbers(t.filter([t.attrs["station"], *used]), complaints) for t in past]

    parts = []
    for table in as_read:
        station = table.attrs["station"]
        part = table if station is None else table.astype({station: str})
        parts.append(_without_clashes(part, complaints))
    joined = join_tables(_until_movement_ends(parts, [*sensors.movement, *limited], notes))
    for name in pd.Index(used).difference(joined.columns):
        joined[name] = np.nan
    for name, factor in factors.items():
        joined[name] *= factor
    joined = declare(
        joined, units=dict.fromkeys(sensors.movement, unit) if unit else {}, roles=sums
    )
    joined = as_limits_imply(joined, settings, [name for name in limited if name not in columns])
    joined.attrs["changes"] += notes
    return Gathered(joined, as_read, sensors, unit, coordinates, problems)
