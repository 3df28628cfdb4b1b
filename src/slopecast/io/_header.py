"""Find the table in a text file: its delimiter, its header and its first row of data."""

import csv
import re
from dataclasses import dataclass
from itertools import takewhile

from slopecast.io._dates import DATE
from slopecast.io._numbers import MISSING_MARKS, NUMBER

HEAD_LINES = 500
_DELIMITERS = ("\t", ";", "|", ",", " ")
_UNIT = re.compile(
    r"[(\[].*[)\]]|[mckµμ]?m|m\S?\s?a\.?s\.?l\.?|[mc]?m/\w+|°\w?"
    r"|deg\w*|[hkM]?Pa|%|[-sdhV]|[ymdh:/. -]{5,}",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Header:
    """Where the data is. `rows` are its first rows, and `first_line` counts from 0."""

    delimiter: str
    names: list[str]
    first_line: int
    rows: list[list[str]]


def _is_data(row: list[str]) -> bool:
    filled = [cell for cell in row if cell not in MISSING_MARKS]
    dates = sum(bool(DATE.match(cell)) for cell in filled)
    numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in filled)
    if dates:
        return numbers > 0 or bool(len(row) > 1 and dates == len(filled))
    return numbers >= 2 and numbers >= len(filled) - 1


def _is_units(row: list[str]) -> bool:
    return all(_UNIT.fullmatch(cell) for cell in row[1:] if cell) and any(row[1:])


def _width(row: list[str]) -> int:
    return sum(map(bool, row))


def _locate(lines: list[str], delimiter: str) -> Header | None:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        numbered = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error:
        return None
    numbered = [(end, row) for end, row in numbered if any(row)]
    rows = [row for _, row in numbered]
    if rows and rows[0][0] == "TOA5" and len(rows) >= 4:
        return Header(delimiter, rows[1], numbered[3][0], rows[4:])
    is_data = list(map(_is_data, rows))
    # Titles can hold a date or a number too, so data starts with its longest early run.
    runs = [len(list(takewhile(bool, is_data[start : start + 5]))) for start in range(len(rows))]
    if not any(runs):
        return None
    start = next(i for i, run in enumerate(runs) if run >= min(max(runs), 3))
    width = max(map(_width, rows[start : start + 50]))
    above = [i for i in range(start) if not is_data[i] and _width(rows[i]) >= max(width - 1, 2)]
    above = [i for i in above if not any(map(DATE.match, rows[i]))]
    if not above:
        if start and not is_data[start - 1] and _width(rows[start - 1]) >= 2:
            above = [start - 1]
        else:
            return Header(delimiter, [], 0, rows[start:])
    header = above[-1]
    if len(above) > 1 and above[-2] == header - 1 and _is_units(rows[header]):
        header -= 1
    last = header + 1 if header + 1 < start and _is_units(rows[header + 1]) else header
    names = [" ".join(name.split()) for name in rows[header]]
    names[0] = names[0].removeprefix("#").strip()
    return Header(delimiter, names, numbered[last][0], rows[last + 1 :])


def find_header(lines: list[str]) -> Header:
    """Try each delimiter on the file's first lines, and keep the one that gives a table."""

    def fitness(header: Header) -> tuple[bool, float]:
        sized = [len(row) == len(header.names) and _is_data(row) for row in header.rows]
        return bool(header.names), round(sum(sized) / max(len(sized), 1), 1)

    found = [header for delimiter in _DELIMITERS if (header := _locate(lines, delimiter))]
    if not found:
        raise ValueError(
            f"it has no data: no row in its first {HEAD_LINES} lines holds a time and a number."
        )
    best = max(found, key=fitness)
    if not best.names:
        raise ValueError("it has no row of column names above its data. Add one.")
    if not best.rows:
        raise ValueError("it has a header but no data rows.")
    return best
