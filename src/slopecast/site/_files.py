"""Read a site's files, and find which of them are stations of their own."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from glob import glob
from itertools import combinations
from pathlib import Path
from typing import Any

import pandas as pd

from slopecast.io import find_column, read_monitoring
from slopecast.records import declare
from slopecast.site._present import logger_zone
from slopecast.site._settings import Settings

_READING_OPTIONS = ("dayfirst", "date_format", "decimal", "missing", "encoding", "sheet", "names")
# The year or date in a name such as G01_2024.csv tells one station's files apart.
_PERIOD_IN_NAME = re.compile(r"[-_ .]*(?<!\d)(19|20)\d\d([-_]?\d\d){0,2}(?!\d)")
# Fewer readings than this in a shared period say nothing about whether two files are one sensor.
_FEWEST_SHARED = 3


def expand(patterns: Sequence[Path]) -> list[Path]:
    """Return the files that paths or patterns name; a pattern that matches nothing stays."""
    paths: list[Path] = []
    for pattern in patterns:
        # Brackets in a folder's name are text.
        matches = [] if pattern.exists() else glob(str(pattern).replace("[", "[[]"), recursive=True)
        paths += [Path(match) for match in sorted(matches)] or [pattern]
    return list(dict.fromkeys(paths))


def _column(columns: Any, name: Any) -> Any:
    """Return the column that a typed name means; None if there is none."""
    try:
        return find_column(name, columns)
    except ValueError:
        return None


def _read_with_keys(path: Path, settings: Settings) -> pd.DataFrame:
    """Read a file with the site's time and station columns, or with as many of them as it has."""
    options = {name: getattr(settings, name) for name in _READING_OPTIONS}
    if settings.columns:
        # Each file has only some of them.
        options["columns"] = lambda name: _column(settings.columns, name) is not None
    time, station = settings.time, settings.station
    try:
        return read_monitoring(path, time=time, station=station, **options)
    except ValueError:
        for keys in dict.fromkeys([(time, None), (None, station), (None, None)]):
            if left_out := {time, station} - {None, *keys}:
                with suppress(ValueError):
                    table = read_monitoring(path, time=keys[0], station=keys[1], **options)
                    if not any(_column([table.index.name, *table], name) for name in left_out):
                        return table
        raise


def read_file(path: Path, settings: Settings) -> pd.DataFrame:
    """Read one file with the site's options and roles, and name it in each of its repairs."""
    table = _read_with_keys(path, settings)
    stated = (settings.roles or {}).items()
    roles = {column: role for name, role in stated if (column := _column(table, name))}
    table = declare(table, roles=roles)
    table.attrs["changes"] = [f"{path.name}: {change}" for change in table.attrs["changes"]]
    return table


def on_one_clock(tables: dict[Path, pd.DataFrame], settings: Settings) -> dict[Path, pd.DataFrame]:
    """Put the files that state a time zone on the clock of those that do not."""
    dated = {path: table for path, table in tables.items() if table.index.dtype.kind == "M"}
    zoned = {path: table for path, table in dated.items() if table.index.tz}
    if len(zoned) in (0, len(dated)):
        return tables
    # An offset in a header is a logger's own clock. One in the cells is often just UTC.
    in_headers = (table.index.tz for table in zoned.values() if table.attrs["zone"])
    zone = logger_zone(settings) or next(in_headers, None)
    if zone is None:
        raise ValueError(
            f"{next(iter(zoned)).name} has dates with a UTC offset, and another file has none. "
            "Give the zone of those with --timezone."
        )
    moved = {path: table.tz_convert(zone).tz_localize(None) for path, table in zoned.items()}
    for path, table in moved.items():
        table.attrs["changes"].append(
            f"{path.name}: Put its dates on the clock of the files with no time zone, taken to be "
            f"{zone}; set another with --timezone."
        )
    return tables | moved


def read_files(settings: Settings, problems: list[str]) -> dict[Path, pd.DataFrame]:
    """Read every file. In a site run, one that fails is a problem as long as another is read."""
    tables, errors = {}, []
    for path in expand(settings.files):
        try:
            tables[path] = read_file(path, settings)
        except (ValueError, OSError) as error:
            errors.append(error)
            problems.append(f"{path.name} could not be read. {error}")
    if errors and (settings.site is None or not tables):
        raise errors[0]
    # A gauge's file may lack the station column, but some file must have what the user named.
    columns = dict.fromkeys(c for table in tables.values() for c in (table.index.name, *table))
    named = settings.time, settings.station, *(settings.roles or ()), *(settings.columns or ())
    for name in filter(None, named):
        find_column(name, columns)
    return tables


def without_period(name: str) -> str:
    """Return a file's name without any year or date."""
    return _PERIOD_IN_NAME.sub("", name).strip("-_ ")


def station_of_file(paths: Sequence[Path]) -> list[str]:
    """Name the station that each file would be: by its name, or its folder if names are alike."""
    stems = [path.name.split(".")[0] for path in paths]
    names = [without_period(stem) for stem in stems]
    folders = [path.parent.name for path in paths]
    for choice in (names, folders, stems):
        if all(choice) and len(set(choice)) >= min(2, len(paths)):
            return choice
    return [str(path) for path in paths]


def _are_different_sensors(first: pd.Series, second: pd.Series) -> bool:
    """Say whether two series cover one period, and mostly do not hold the same readings in it."""
    start, end = max(first.index[0], second.index[0]), min(first.index[-1], second.index[-1])
    shorter, longer = sorted((first.loc[start:end], second.loc[start:end]), key=len)
    if len(shorter) < _FEWEST_SHARED:
        return False
    same = (
        longer[~longer.index.duplicated()].reindex(shorter.index).to_numpy() == shorter.to_numpy()
    )
    return bool(same.mean() < 0.5)


def are_stations(
    tables: Sequence[pd.DataFrame], names: Sequence[str], column: str, known: Collection[str]
) -> bool:
    """Say whether files without a station column are stations, and not periods of one."""
    if any(name in known for name in names):
        return True
    columns = (pd.to_numeric(table[column], errors="coerce").dropna() for table in tables)
    readings = [own for own in columns if len(own)]
    return any(_are_different_sensors(*pair) for pair in combinations(readings, 2))
