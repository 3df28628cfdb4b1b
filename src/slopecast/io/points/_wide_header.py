"""Read the header of a table that has a row for each point and a column for each date."""

import re
from collections import defaultdict
from dataclasses import dataclass

import pandas as pd

from slopecast.io._names import plain
from slopecast.records import is_station_name, millimetres_in, unit_in_name

# With fewer, the names could be the serial numbers of sensors.
MIN_DATES = 3
_DATED = re.compile(
    r"(?P<prefix>\D*|.*[_ ])"
    r"(?P<date>(?:19|20)\d\d([-_/.]?)(?:0[1-9]|1[0-2])\3(?:0[1-9]|[12]\d|3[01]))"
    r"(?:[T_ ](?P<clock>\d\d:?\d\d(?::?\d\d)?))?(?P<suffix>\D*)"
)
# Other dated columns hold amplitudes, phases or coherence. R puts an X before a numeric name.
_DISPLACEMENT = re.compile(r"|d|x|f|dl|date|disp\w*|def\w*|cum\w*|los|ts")
_USUAL_NAMES = {
    "id": r"(p|pnt|ps|pt|point)?_?id|code",
    "longitude": r"(\w+_)?(lon|long|lng|longitude)([_(\[].*)?",
    "latitude": r"(\w+_)?(lat|latitude)([_(\[].*)?",
    "coherence": r"(\w+_)?(temp(oral)?|ens)?(coh|coher|coherence)(_avg)?",
}
EGMS = "an EGMS table"
# Others name a column `pid` too, so it takes two of these beside it.
_EGMS_COLUMNS = {"mp_type", "rmse", "rmse_ts", "temporal_coherence", "amplitude_dispersion"}
_EGMS_COLUMNS |= {"mean_velocity", "mean_velocity_std", "acceleration_std", "seasonality"}
_EGMS_COLUMNS |= {"seasonality_std", "los_east", "height_ortho", "height_wgs84"}


@dataclass(frozen=True)
class WideHeader:
    """What the columns of a wide table hold.

    Attributes
    ----------
    layout : str
        For messages, such as "an EGMS table".
    dates : Series
        The date of each column of displacement, ascending, by column number.
    attributes : dict
        The name of each undated column, by column number. The usual ones are renamed to "id",
        "longitude", "latitude" and "coherence".
    unit : str or None
    other_series : list of str
        The first column of each other dated quantity.
    """

    layout: str
    dates: pd.Series
    attributes: dict[int, str]
    unit: str | None
    other_series: list[str]


def count_dated(names: list[str]) -> int:
    """Count the names that are a date, with or without a prefix."""
    return sum(bool(_DATED.fullmatch(name)) for name in names)


def _displacement_family(families: dict[str, list[int]], names: list[str]) -> list[int]:
    known = [columns for prefix, columns in families.items() if _DISPLACEMENT.fullmatch(prefix)]
    chosen = known or list(families.values())
    if len(chosen) > 1:
        examples = [names[columns[0]] for columns in chosen[:5]]
        raise ValueError(
            f"it has several series of dated columns, such as {examples}. Name those of the "
            "displacement like d_20190106, and only those."
        )
    return chosen[0]


def _name_attributes(names: dict[int, str]) -> dict[int, str]:
    """Give the usual attributes their usual names."""
    spelled = {number: plain(name) for number, name in names.items()}
    renamed = {number: name or f"column {number + 1}" for number, name in names.items()}
    for usual, pattern in _USUAL_NAMES.items():
        found = [number for number, name in spelled.items() if re.fullmatch(pattern, name)]
        if usual == "id" and not found:
            found = [number for number, name in names.items() if is_station_name(name)]
        exact = [n for n in found if spelled[n] == usual]
        if found:
            renamed[(exact or found)[0]] = usual
    return renamed


def _layout_and_unit(attributes: list[str], example: str) -> tuple[str, str | None]:
    """Name the product, and the unit that its columns or its documentation give."""
    spelled = set(map(plain, attributes))
    rates = [
        unit.partition("/")[0] for unit in map(unit_in_name, attributes) if unit and "/" in unit
    ]
    stated = next(filter(millimetres_in, [unit_in_name(example), *rates]), None)
    if "pid" in spelled and len(spelled & _EGMS_COLUMNS) >= 2:
        return EGMS, stated or "mm"
    if {"pnt_id", "pnt_line", "pnt_pixel"} <= spelled:
        return "an STM table", stated or "m"
    return "a wide table of points", stated


def read_wide_header(names: list[str]) -> WideHeader:
    """Sort a wide table's columns into displacement, other dated series and attributes."""
    matches = {number: _DATED.fullmatch(name) for number, name in enumerate(names)}
    dated = {number: match for number, match in matches.items() if match}
    families = defaultdict(list)
    for number, match in dated.items():
        suffix = "" if unit_in_name(match[0]) else match["suffix"]
        families[re.sub(r"[\W_]", "", match["prefix"] + suffix).lower()].append(number)
    columns = _displacement_family(families, names)
    digits = [re.sub(r"\D", "", dated[n]["date"] + (dated[n]["clock"] or "")) for n in columns]
    stamps = pd.Series(digits, columns).str.ljust(14, "0")
    dates = pd.to_datetime(stamps, format="%Y%m%d%H%M%S", errors="coerce").dt.as_unit("us")
    faulty = dates.index[dates.isna() | dates.duplicated()]
    if len(faulty):
        raise ValueError(f"the column {names[faulty[0]]!r} repeats a date, or is none. Correct it.")
    undated = {number: name for number, name in enumerate(names) if number not in dated}
    layout, unit = _layout_and_unit(list(undated.values()), names[columns[0]])
    others = [names[family[0]] for family in families.values() if family is not columns]
    return WideHeader(layout, dates.sort_values(), _name_attributes(undated), unit, others)
