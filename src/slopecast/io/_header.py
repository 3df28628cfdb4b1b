"""Find the header of a table among its first rows.

From the top, a file may have titles, a row of group names, the column names, a row of units, and
then the data. The data is found first, and the rest by looking upward from it.
"""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice, pairwise, takewhile, zip_longest

from slopecast.io._dates import CLOCK_TIME, DATE
from slopecast.io._numbers import NUMBER, NUMBER_WITH_UNIT
from slopecast.io._options import MISSING_MARKS
from slopecast.io._time import TIME_NAME
from slopecast.records import read_unit, unit_in_name

Row = list[str]

HEAD_LINES = 500
# A title can hold a date or a number too, but seldom for this many rows on end.
_DATA_RUN = 3
_ROWS_JUDGED = 50
_DATA_ROWS_SEARCHED = 100
# A date in a spelling that only date_format= can read.
_UNKNOWN_DATE = re.compile(r"\d\d?\D{2,12}\d{4}|\d{4}\D{1,12}\d\d?\D+\d|^\d{6,8}[ _]\d")
_MISSING = frozenset(MISSING_MARKS)
# Anything in brackets, a dash, a date pattern, or a unit that only needs to be told from a name.
_UNIT_LIKE = re.compile(
    r"[(\[].*[)\]]|[mckµμ]?m|m\S?\s?a\.?s\.?l\.?|[mc]?m/\w+|°\w?"
    r"|deg\w*|[hkM]?Pa|%|[-sdhV]|[ymdh:/. -]{5,}|utc|units?|kg|k?N|m[VA]|Hz",
    re.IGNORECASE,
)


class NoTableError(ValueError):
    """The rows hold no readings at all."""


@dataclass(frozen=True)
class Header:
    """The names and units of the columns, and the rows that the header takes up.

    Attributes
    ----------
    names, units : list of str
        One for each column, blank where the file gives none.
    start, stop : int
        The header is `rows[start:stop]`. Titles come before it, and data after it.
    """

    names: Row
    units: Row
    start: int
    stop: int


def has_date(row: Row) -> bool:
    """Say whether any cell is a date."""
    return any(map(DATE.match, row))


def is_data(row: Row) -> bool:
    """Say whether a row is a date with a reading (or only blanks), or at least half numbers."""
    filled = [cell for cell in row if cell not in _MISSING]
    others = [cell for cell in filled if not (DATE.match(cell) or CLOCK_TIME.fullmatch(cell))]
    if has_date(filled):
        has_reading = any(NUMBER_WITH_UNIT.fullmatch(cell) or cell[0] == "=" for cell in others)
        return has_reading or (len(row) > 1 and not others)
    numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in others)
    has_time = len(others) < len(filled) or any(map(_UNKNOWN_DATE.search, others))
    return numbers + has_time >= max(2, len(filled) / 2)


def _width(row: Row) -> int:
    return sum(map(bool, row))


def _data_starts(rows: list[Row]) -> list[int]:
    """Return the first row of each of the longest runs of data; empty rows do not end a run."""
    data = set(islice((i for i, row in enumerate(rows) if is_data(row)), _DATA_ROWS_SEARCHED))
    # Among dated rows, one of bare numbers is a header, such as an inclinometer's depths.
    dated = {i for i in data if has_date(rows[i])}
    if dated and 2 * len(dated) >= len(data):
        data = dated
    if not data:
        raise NoTableError(
            f"it has no data: no row in its first {HEAD_LINES} lines holds a time and a number."
        )
    filled = [i for i, row in enumerate(rows) if any(row)]
    runs = {
        row: len(list(takewhile(data.__contains__, filled[place : place + _DATA_RUN])))
        for place, row in enumerate(filled)
    }
    longest = max(runs.values())
    return [
        row
        for row, before in zip(filled, [-1, *filled], strict=False)
        if runs[row] == longest and before not in data
    ]


def _is_units(row: Row) -> bool:
    """Say whether most cells are units. The first may be a label, or the time's format."""
    cells = [cell for cell in row[1:] if cell] or [cell for cell in row if cell]
    units = sum(bool(_UNIT_LIKE.fullmatch(cell) or read_unit(cell)) for cell in cells)
    return 2 * units > len(cells)


def _names_row(rows: list[Row], data_start: int) -> int | None:
    """Return the row of names: the last that is as wide as the data, if possible naming a time."""
    data_width = max(map(_width, rows[data_start : data_start + _ROWS_JUDGED]))
    above = [i for i in range(data_start) if _width(rows[i]) >= 2 and not has_date(rows[i])]
    above = [i for i in above if not is_data(rows[i]) or has_date(rows[data_start])]
    # The column of dates often has no name.
    wide = [i for i in above if _width(rows[i]) >= data_width - 1] or above[-1:]
    # A shorter row, such as "Start time, noon", belongs to a block of export details.
    timed = [i for i in wide if len(rows[i]) >= data_width and any(map(TIME_NAME.search, rows[i]))]
    for choices in (timed, wide):
        if choices:
            # Short names such as "m" and "h" look like units, but units never come first.
            return [i for i in choices if i == choices[0] or not _is_units(rows[i])][-1]
    return None


def _needs_second_row(names: Row, data: Row) -> bool:
    """Say whether columns that hold data share a name or have none, as under a merged cell."""
    used = [name for name, cell in zip_longest(names, data, fillvalue="") if cell]
    return "" in used or len(set(used)) < len(used)


def _combine(groups: Row, members: Row) -> tuple[Row, Row]:
    """Return the names and units of a two-row header, such as G1 and G2 over east and north."""
    counts = Counter(members)
    is_title = len(set(groups) - {""}) == 1 and bool(groups[0])
    names, units = [], []
    group = ""
    for cell, member in zip_longest(groups, members, fillvalue=""):
        # A merged cell that was saved as text fills only its first column.
        group = cell or group
        if not member:
            names.append(cell)
        elif counts[member] > 1 and group != member and not is_title:
            names.append(f"{group} {member}".strip())
        else:
            names.append(member)
        of_group = unit_in_name(cell) if member and not is_title else None
        unit = unit_in_name(member) or of_group
        units.append(unit if unit and unit != unit_in_name(names[-1]) else "")
    return names, units


def _read_names(rows: list[Row], row: int, data_start: int) -> Header:
    """Read the names on `row`, together with a row of groups or members next to it."""
    names = rows[row]
    data = rows[data_start]
    above = rows[row - 1] if row else []
    below = rows[row + 1] if row + 1 < data_start else []
    has_members = any(below) and not (_is_units(below) or has_date(below) or is_data(below))
    if has_members and _needs_second_row(names, data):
        return Header(*_combine(names, below), row, row + 2)
    has_groups = len(above) > 1 and _width(above) > bool(above[0]) and not has_date(above)
    if has_groups:
        return Header(*_combine(above, names), row - 1, row + 1)
    return Header(names, [""] * len(names), row, row + 1)


def _repeats_a_header(rows: list[Row], names_row: int, is_dated: bool) -> bool:
    """Say whether a short export with some of these names lies above them."""
    names = set(rows[names_row]) - {""}
    readings = [is_data(row) and has_date(row) == is_dated for row in rows[:names_row]]
    return any(
        names.intersection(row) and any(readings[i + 1 :])
        for i, row in enumerate(rows[:names_row])
        if _width(row) >= 2 and not has_date(row) and not is_data(row)
    )


def _units_in_titles(titles: list[Row]) -> dict[str, str]:
    """Return the units of channels that are described above the table: a name, then "UNIT: m"."""
    lines = [" ".join(row).strip() for row in titles]
    return {
        name: line.partition(":")[2].strip()
        for name, line in pairwise(lines)
        if line.upper().startswith("UNIT:")
    }


def find_header(rows: list[Row], names: list[str] | None = None) -> Header:
    """Find the header among rows of stripped cells. `names` replace the file's own, if it has any.

    The names are an empty list if there are none.
    """
    for i, row in enumerate(rows[:-1][:_ROWS_JUDGED]):
        # Campbell's four lines are the logger, names, units and processing. Some keep only a few.
        is_after_logger = i >= 2 and rows[i - 2][:1] == ["TOA5"]
        if is_after_logger or (i and row[:2] == ["TS", "RN"]):
            stop = i + 1 if has_date(rows[i + 1]) else i + 2
            return Header(names or rows[i - 1], row, i - 1 - is_after_logger, stop)
    # Above a section called [Data] are only settings, however much they look like a table.
    settings = next((i for i, row in enumerate(rows, 1) if row[:1] == ["[Data]"]), 0)
    rows = [[] for _ in range(settings)] + rows[settings:]
    for data_start in _data_starts(rows):
        names_row = _names_row(rows, data_start)
        if names_row is not None:
            break
    else:
        first = next(i for i, row in enumerate(rows) if is_data(row) or has_date(row))
        return Header(names or [], [], first, first)
    if _repeats_a_header(rows, names_row, has_date(rows[data_start])):
        return find_header(rows[:names_row], names)
    header = _read_names(rows, names_row, data_start)
    found = [" ".join(name.split()) for name in header.names]
    found[0] = found[0].removeprefix("#").strip() or found[0]
    for i in range(header.stop, data_start):
        if _is_units(rows[i]) and not has_date(rows[i]):
            return Header(names or found, rows[i], header.start, i + 1)
    stated = _units_in_titles(rows[: header.start])
    units = [unit or stated.get(name, "") for name, unit in zip(found, header.units, strict=True)]
    return Header(names or found, units, header.start, header.stop)
