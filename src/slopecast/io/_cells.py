"""A table's cells under their names, before times and numbers are read from them."""

from dataclasses import dataclass, field
from itertools import chain, count, zip_longest
from typing import Any

import pandas as pd

from slopecast._utils import counted
from slopecast.io._header import HEAD_LINES, Header, Row, find_header, has_date, is_data
from slopecast.io._options import plain
from slopecast.io._time import SPREADSHEET_EPOCH
from slopecast.records import read_unit

_NO_UNIT = {"", "-", "TS", "RN"}


@dataclass(frozen=True)
class Cells:
    """The rows under one header.

    Attributes
    ----------
    table : DataFrame
        Text, or numbers where the file stores them so. The index is the line number.
    units : dict
        By column, where a row of the header gives one.
    decimal : str or None
        The decimal mark of text cells, if it is known yet.
    delimiter : str
    epoch : str
        The day from which a spreadsheet counts its dates.
    """

    table: pd.DataFrame
    units: dict[str, str] = field(default_factory=dict)
    decimal: str | None = None
    delimiter: str = ","
    epoch: str = SPREADSHEET_EPOCH


def column_names(header: Header, width: int, given: list[str] | None) -> list[str]:
    """Return a different name for each of `width` columns."""
    if not header.names:
        raise ValueError(
            "it has no row of column names above its data. Add one, or pass names= (--names)."
        )
    if given and len(given) != width:
        raise ValueError(f"it has {width} columns, but names= (--names) gives {len(given)} names.")
    padded = [*header.names, *[""] * (width - len(header.names))]
    names: dict[str, None] = {}
    for number, cell in enumerate(padded, 1):
        name = cell or f"column {number}"
        spellings = chain([name], (f"{name} ({n})" for n in count(2)))
        names[next(spelling for spelling in spellings if spelling not in names)] = None
    return list(names)


def column_units(header: Header, names: list[str]) -> dict[str, str]:
    """Return the header's units by column. One that is not known stays as it was written."""
    written = (unit.strip("()[] ") for unit in header.units)
    pairs = zip(names, written, strict=False)
    return {name: read_unit(unit) or unit for name, unit in pairs if unit not in _NO_UNIT}


def used_width(rows: list[Row]) -> int:
    """Return the number of columns, up to the last that holds anything."""
    return max((i for row in rows for i, cell in enumerate(row, 1) if cell), default=0)


def note_titles(rows: list[Row], header: Header, notes: list[str]) -> None:
    """Report the lines above the header."""
    if titles := sum(map(any, rows[: header.start])):
        notes.append(f"Skipped {counted(titles, 'title line')} above line {header.start + 1}.")


def _as_text(rows: list[list[Any]]) -> list[Row]:
    return [["" if cell is None else str(cell).strip() for cell in row] for row in rows]


def _block_starts(rows: list[list[Any]], header: Header) -> list[int]:
    """Return the first row of each export, where several were pasted one below the other."""
    known = {plain(name) for name in header.names if name}
    spellings = {cell for row in rows for cell in row if isinstance(cell, str)}
    spellings = {cell for cell in spellings if cell[:1].isalpha() and plain(cell) in known}
    starts = [0]
    for i in range(header.stop, len(rows)):
        if spellings.isdisjoint(rows[i]):
            continue
        row = _as_text([rows[i]])[0]
        if is_data(row) or has_date(row) or sum(map(bool, row)) < 2:
            continue
        # An export starts with its titles, just after the last reading of the one before.
        readings = (j for j in range(i - 1, starts[-1] - 1, -1) if is_data(_as_text([rows[j]])[0]))
        last_reading = next(readings, None)
        if last_reading is not None:
            starts.append(last_reading + 1)
    return starts


def cells_from_rows(
    rows: list[list[Any]], names: list[str] | None, notes: list[str]
) -> list[Cells]:
    """Return the cells under each different header. A blank cell is None or an empty string."""
    head = _as_text(rows[:HEAD_LINES])
    first = find_header(head, names)
    note_titles(head, first, notes)
    starts = _block_starts(rows, first)
    if len(starts) > 1:
        notes.append(
            f"Matched columns by name under {len(starts)} headers, the second after line "
            f"{starts[1]}."
        )
    lines: dict[tuple[Any, ...], list[int]] = {}
    for start, stop in zip(starts, [*starts[1:], len(rows)], strict=True):
        head = _as_text(rows[start : min(stop, start + HEAD_LINES)])
        if start and not any(map(is_data, head)):
            continue
        header = find_header(head, names)
        key = (tuple(header.names), tuple(header.units))
        lines.setdefault(key, []).extend(range(start + header.stop + 1, stop + 1))
    found = []
    for (own_names, units), numbers in lines.items():
        header = Header(list(own_names), list(units), 0, 0)
        by_column = zip_longest(*(rows[line - 1] for line in numbers))
        table = pd.DataFrame(dict(enumerate(by_column)), numbers, dtype=object)
        table = table.mask(table.isna() | table.eq(""))
        width = max((i + 1 for i, used in enumerate(table.notna().any()) if used), default=0)
        columns = column_names(header, width, names)
        table = table.reindex(columns=range(len(columns))).set_axis(columns, axis=1)
        found.append(Cells(table, column_units(header, columns)))
    return found
