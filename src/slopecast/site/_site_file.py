"""Read a site file. This is format 1; a change that old files cannot follow needs a migration."""

import tomllib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from slopecast.site._settings import OPTIONS, Settings, StationSettings, checked, read_option
from slopecast.site._values import read_events, read_limits, read_number, refuse_unknown

SITE_FORMAT = 1
COORDINATE_PAIRS = (("longitude", "latitude"), ("easting", "northing"))
_COORDINATES = [key for pair in COORDINATE_PAIRS for key in pair]
_EVENTS = ("offsets", "acknowledged", "retired")
# What a run needs in order to say that it has failed.
_SALVAGED = ("out", "title", "notify", "fail_on", "as_of", "timezone", "remind_after")
_LARGEST_BYTES = 16 * 2**20
_DEGREES = {"longitude": 360, "latitude": 90}


def _read_station(name: str, table: Any) -> StationSettings:
    where = f"[stations.{name}]"
    if not isinstance(table, dict):
        raise ValueError(f"Write station {name!r} as a table, under the heading {where}.")
    _refuse_misplaced(table, where)
    refuse_unknown(table, ["limits", *_EVENTS, *_COORDINATES], where)
    coordinates = {k: checked(read_number, table[k], k) for k in _COORDINATES if k in table}
    for first, second in COORDINATE_PAIRS:
        if (first in table) != (second in table):
            raise ValueError(f"{where} needs both {first} and {second}, or neither.")
    for key, largest in _DEGREES.items():
        if abs(coordinates.get(key, 0)) > largest:
            raise ValueError(f"{key} in {where} must be in degrees, not {table[key]}.")
    events = {
        key: [replace(e, station=name) for e in checked(read_events, table.get(key, []), key)]
        for key in _EVENTS
    }
    limits = checked(read_limits, table.get("limits", []), f"limits in {where}")
    return StationSettings(limits, coordinates=coordinates, **events)


def _refuse_misplaced(table: Any, where: str) -> None:
    """In TOML, a key that is added at the end of the file belongs to the last table."""
    own = ("limits", *_EVENTS)
    for key in table if isinstance(table, dict) else ():
        if key in OPTIONS and key not in own:
            raise ValueError(f"{key!r} is not a key of {where}. Move it above the first [table].")


def _read_settings(content: dict[str, Any], path: Path) -> Settings:
    version = content.pop("format", SITE_FORMAT)
    if version != SITE_FORMAT:
        raise ValueError(
            f"It has format {version!r}, and this slopecast reads format {SITE_FORMAT}. "
            "Upgrade slopecast."
        )
    if "level" in content:
        if "coverage" in content:
            raise ValueError("'level' is another name for 'coverage'. Give only one.")
        content["coverage"] = content.pop("level")
    refuse_unknown(content, ["format", *OPTIONS, "stations"], "a site file")
    for key in ("limits", "actions", "candidates"):
        given = content.get(key)
        for table in given if isinstance(given, list) else [given]:
            _refuse_misplaced(table, f"[{key}]")
    stations = content.pop("stations", {})
    if not isinstance(stations, dict):
        raise ValueError("Write each station as a table, under a heading such as [stations.G06].")
    values = {key: read_option(key, value, key) for key, value in content.items()}
    for key in ("files", "expected"):
        values[key] = [path.parent / file for file in values.get(key, ())]
    for key in values.keys() & {"out", "polygon"}:
        values[key] = path.parent / values[key]
    by_name = {name: _read_station(name, table) for name, table in stations.items()}
    return Settings(**values, stations=by_name, site=path)


def read_site_file(path: Path) -> Settings:
    """Return a site file's settings, with its paths starting from its own folder."""
    try:
        if path.stat().st_size > _LARGEST_BYTES:
            raise ValueError(f"A site file is at most {_LARGEST_BYTES // 2**20} MiB.")
        return _read_settings(tomllib.loads(path.read_text(encoding="utf-8-sig")), path)
    except UnicodeDecodeError:
        raise ValueError(f"{path.name}: A site file must be saved as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        hint = (
            " Write a Windows path with / or in 'single quotes'." if "escape" in str(error) else ""
        )
        raise ValueError(f"{path.name} is not valid TOML: {error}.{hint}") from None
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from None


def salvage_site_file(path: Path) -> Settings:
    """Return what can still be read, line by line, of where a broken site file reports to."""
    values: dict[str, Any] = {}
    with suppress(OSError), path.open(encoding="utf-8-sig", errors="replace") as file:
        for line in file.readlines(_LARGEST_BYTES):
            with suppress(ValueError):
                for key in (content := tomllib.loads(line)).keys() & _SALVAGED:
                    values.setdefault(key, read_option(key, content[key], key))
    if "out" in values:
        values["out"] = path.parent / values["out"]
    return Settings(**values, site=path)
