"""Write and read `status.json`. This is format 1: add fields, and rename none."""

import json
import math
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

STATUS_FILE = "status.json"
STATUS_FORMAT = 1
# Indenting takes ten times as long, and nobody reads a region's points by eye.
_MOST_INDENTED = 1000


def _plain(value: Any) -> Any:
    """Return a cell as strict JSON can hold it: no NaN, and dates as ISO 8601."""
    if pd.isna(value):
        return None
    if isinstance(value, datetime):
        return value.isoformat()
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def as_records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return a table's rows as JSON objects."""
    columns = []
    for _, column in table.items():
        # Most columns have few distinct values. A blank has the code -1, which finds the None.
        codes, distinct = column.factorize()
        plain = np.array([*map(_plain, distinct), None], dtype=object)
        columns.append(plain[codes])
    return [dict(zip(table.columns, row, strict=True)) for row in zip(*columns, strict=True)]


def make_status(
    title: str, as_of: Any, level: str, stations: pd.DataFrame, problems: list[str]
) -> dict[str, Any]:
    """Return a site's status, from its table of stations."""
    return {
        "format": STATUS_FORMAT,
        "title": title,
        "as_of": _plain(as_of),
        "level": str(level),
        "problems": list(problems),
        "stations": as_records(stations),
    }


def as_json(content: dict[str, Any]) -> bytes:
    """Return the bytes of a JSON file."""
    indent = 1 if len(content.get("stations", ())) <= _MOST_INDENTED else None
    return json.dumps(content, indent=indent, allow_nan=False).encode() + b"\n"


def read_stored(path: Path, version: int, problems: list[str]) -> dict[str, Any]:
    """Return what an earlier run stored, or nothing if there is no such file or it is damaged."""
    try:
        content = dict(json.loads(path.read_bytes()))
        is_newer = content["format"] > version
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError, KeyError):
        problems.append(f"{path.name} from the last run is damaged, so all counts as new.")
        return {}
    if is_newer:
        raise ValueError(
            f"{path} has format {content['format']}, and this slopecast reads format {version}. "
            "Upgrade slopecast, or write to another folder."
        )
    return content


def read_previous(folder: Path, problems: list[str]) -> dict[str, dict[str, Any]]:
    """Return each station's status at the run before."""
    stored = read_stored(folder / STATUS_FILE, STATUS_FORMAT, problems)
    return {str(own["station"]): own for own in stored.get("stations", [])}
