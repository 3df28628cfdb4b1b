"""Split text into cells, whatever separates them."""

import csv
import io
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from slopecast.io._cells import (
    Cells,
    cells_from_rows,
    column_names,
    column_units,
    note_titles,
    used_width,
)
from slopecast.io._dates import CLOCK_TIME, DATE
from slopecast.io._header import HEAD_LINES, Header, NoTableError, Row, find_header, is_data
from slopecast.io._numbers import decimal_mark
from slopecast.io._options import Options

_TAIL_LINES = 60
# Fewer rows do not show what a whole cell looks like.
_MIN_ROWS = 5
# A value is out of line if it is this many usual steps from every recent one.
_STEPS = 5
_PLAIN_NUMBER = re.compile(r"[-+]?\d+([.,]\d*)?")
_MOST_DIGITS_LOST = 7

# On a tie the first wins: a comma or a space is also found inside cells.
DELIMITERS = ("\t", ";", "|", ",", " ")
_HEAD_BYTES, _PADDING_BYTES = 2**20, 2**14
_ROWS_JUDGED = 100
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?")
_TIMESTAMP = pa.timestamp("us")
_CLOSING_WORDS = re.compile(rb"(?<=\n)\D*\Z|\Z")
_UNIT_AFTER_SPACE = re.compile(r"(?<=[^\s)\]\"]) +(?=[(\[])")


def _completions(cell: str) -> list[tuple[float, float]]:
    """Return the ranges of the numbers that start with these digits."""
    whole, mark, decimals = cell.replace(",", ".").partition(".")
    size = abs(float(f"{whole}.{decimals}0"))
    if mark:
        ranges = [(size, size + 10.0 ** -len(decimals))]
    else:
        ranges = [(size * 10**lost, (size + 1) * 10**lost) for lost in range(_MOST_DIGITS_LOST)]
    return [(-high, -low) for low, high in ranges] if cell.startswith("-") else ranges


def _is_cut_number(cell: str, earlier: list[str]) -> bool:
    """Say whether a number is out of line as it stands, and would be in line with more digits."""
    numbers = [other for other in earlier if _PLAIN_NUMBER.fullmatch(other)]
    if len(numbers) < _MIN_ROWS or len(cell) >= min(map(len, numbers)):
        return False
    if not _PLAIN_NUMBER.fullmatch(cell):
        return False
    recent = np.sort([float(number.replace(",", ".")) for number in numbers])
    reach = _STEPS * np.median(np.diff(recent))
    if np.abs(recent - float(cell.replace(",", "."))).min() <= reach:
        return False
    return any(
        ((low - reach <= recent) & (recent <= high + reach)).any()
        for low, high in _completions(cell)
    )


def _finished_part(line: str, cells: Row, rows_before: list[Row], delimiter: str) -> str:
    """Return all of the file's last line, all but its last cell, or nothing.

    Many whole files also end without a line break, and their last line is the newest reading. So
    something is left out only where the lines before it show that it is incomplete.
    """
    data = [row for row in rows_before if is_data(row)]
    if not data or not any(cells):
        return line
    has_open_quote = line.count('"') % 2 == 1
    if has_open_quote or len(cells) < min(map(len, data)):
        return "" if any(map(str.isdigit, line)) or has_open_quote else line
    column = [row[len(cells) - 1] for row in data if len(row) >= len(cells)]
    if len(column) >= _MIN_ROWS and all(map(DATE.match, column)):
        # Only dates with leading zeros are all of one length.
        is_padded = len(set(map(len, column))) == 1 and any(re.search(r"\b0", c) for c in column)
        return "" if is_padded and len(cells[-1]) < len(column[0]) else line
    if _is_cut_number(cells[-1], column):
        return line[: line.rindex(delimiter) + 1]
    return line


@dataclass(frozen=True)
class _Layout:
    """The first rows of a file, as one delimiter splits them."""

    delimiter: str
    rows: list[Row]
    header: Header

    @cached_property
    def data(self) -> list[Row]:
        return [row for row in self.rows[self.header.stop :] if any(row)]

    def fitness(self) -> tuple[bool, float]:
        """Rank by having names, then by the share of rows that fit under them."""
        rows = self.data[:_ROWS_JUDGED]
        fits = [len(row) == len(self.header.names) and is_data(row) for row in rows]
        return bool(self.header.names), round(sum(fits) / max(len(fits), 1), 1)


def split_lines(lines: list[str], delimiter: str) -> list[Row]:
    """Return a row of stripped cells for each line; a quoted line break leaves an empty row."""
    if delimiter == " ":
        lines = [line.replace("\t", " ").strip().replace("# ", "#", 1) for line in lines]
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    rows: list[Row] = []
    for row in reader:
        rows += [[] for _ in range(reader.line_num - len(rows) - 1)]
        rows.append([cell.strip() for cell in row])
    return rows


def _name_the_clock(layout: _Layout) -> _Layout:
    """Where spaces separate cells, one name may stand over both a date and its time of day."""
    names = list(layout.header.names)
    row = next(filter(is_data, layout.data), [])
    if layout.delimiter != " " or not names or len(row) != len(names) + 1:
        return layout
    units = list(layout.header.units)
    for i in range(1, len(row)):
        if DATE.match(row[i - 1]) and CLOCK_TIME.fullmatch(row[i]):
            names.insert(i, "time of day")
            units.insert(i, "")
            break
    return replace(layout, header=replace(layout.header, names=names, units=units))


def _find_layout(lines: list[str], names: list[str] | None) -> _Layout:
    """Try each delimiter on the first lines, and keep the one that gives the best table."""
    layouts = []
    for delimiter in filter("".join(lines).__contains__, DELIMITERS):
        # "level (m)" is one name, even among cells that spaces separate.
        joined = [_UNIT_AFTER_SPACE.sub("\xa0", line) for line in lines] if delimiter == " " else []
        with suppress(NoTableError, csv.Error):
            rows = split_lines(joined or lines, delimiter)
            layouts.append(_name_the_clock(_Layout(delimiter, rows, find_header(rows, names))))
    if not layouts:
        raise NoTableError(
            f"it has no data: no row in its first {HEAD_LINES} lines holds a time and a number."
        )
    best = max(layouts, key=_Layout.fitness)
    if not best.data:
        raise NoTableError("it has a header but no data rows.")
    return best


def _refuse_shifted(layout: _Layout) -> None:
    """Refuse rows whose cells cannot be matched to the names by position."""
    names = layout.header.names
    widths = [used_width([row]) for row in layout.data[:_ROWS_JUDGED] if is_data(row)]
    if names and widths and min(widths) > len(names):
        raise _too_many_cells(layout.header.stop + 1)
    if layout.delimiter == " " and widths and max(widths) < len(names):
        raise ValueError(
            f"spaces separate its {max(widths)} columns, but its header has {len(names)} words. "
            "Pass names= (--names)."
        )


def _refuse_blank_cells(content: bytes, header: Header) -> None:
    """Where spaces line up columns, a blank cell would put the later ones under other names."""
    lines = content.decode().split("\n")[header.stop :]
    full_lengths = {len(line.rstrip()) for line in lines if len(line.split()) >= len(header.names)}
    for number, line in enumerate(lines, header.stop + 1):
        is_lined_up = full_lengths == {len(line.rstrip())}
        if is_lined_up and len(line.split()) < len(header.names) and is_data(line.split()):
            raise ValueError(f"line {number} has a blank cell among spaces. Write NaN in it.")


def _too_many_cells(line: int) -> ValueError:
    return ValueError(
        f"line {line} has more cells than the header has names. Name every column or, if the "
        "commas are decimal commas, save the file with semicolons between the cells."
    )


def _parse_with_arrow(
    body: memoryview, layout: _Layout, names: list[str], decimal: str, options: Options
) -> pd.DataFrame | None:
    """Parse a regular table, which has one row on each line and every cell in each row."""
    labels = options.station_columns(names)
    first_row = dict(zip(names, layout.data[0], strict=False))
    types = {name: pa.string() for name, cell in first_row.items() if DATE.match(cell)}
    if len(types) == 1 and not options.date_format:
        types |= {name: _TIMESTAMP for name in types if _ISO_TIME.fullmatch(first_row[name])}
    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(body),
            arrow_csv.ReadOptions(column_names=names),
            arrow_csv.ParseOptions(delimiter=layout.delimiter, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(
                column_types=types | dict.fromkeys(labels, pa.string()),
                null_values=options.gaps,
                strings_can_be_null=True,
                decimal_point=decimal,
            ),
        )
    except pa.ArrowInvalid:
        return None
    # Arrow's own guesses at dates, times and flags are not wanted.
    is_plain = set(table.schema.types) <= {pa.float64(), pa.int64(), pa.string(), _TIMESTAMP}
    n_lines = np.count_nonzero(np.frombuffer(body, np.uint8)[:-1] == ord("\n")) + 1
    if not is_plain or len(table) != n_lines or any(table[name].null_count for name in labels):
        return None
    return table.to_pandas()


def _parse_with_pandas(
    body: memoryview, layout: _Layout, names: list[str], decimal: str, options: Options
) -> pd.DataFrame | None:
    """Parse a table with short rows, notes or padding, at about half of Arrow's speed."""
    labels = options.station_columns(names)
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(
                io.BytesIO(body),
                sep=r"\s+" if layout.delimiter == " " else layout.delimiter,
                names=names,
                decimal=decimal,
                dtype=dict.fromkeys(labels, str),
                # A station may well be called NA.
                na_values={name: [""] if name in labels else options.gaps for name in names},
                keep_default_na=False,
                skipinitialspace=True,
                skip_blank_lines=False,
            )
    except pd.errors.ParserError as error:
        if "EOF inside string" in str(error):
            raise ValueError("a quotation mark in it is never closed. Remove it.") from error
        return None


def _parse_quickly(
    content: bytes, layout: _Layout, names: list[str], decimal: str | None, options: Options
) -> pd.DataFrame | None:
    """Parse all the rows at once, or return None if some do not fit the first header."""
    stream = io.BytesIO(content)
    for _ in range(layout.header.stop):
        stream.readline()
    arguments = memoryview(content)[stream.tell() :], layout, names, decimal or ".", options
    # Arrow does not skip the spaces that line up columns.
    sample = stream.read(_PADDING_BYTES)
    is_padded = layout.delimiter == " " or f"{layout.delimiter} ".encode() in sample
    table = None if is_padded else _parse_with_arrow(*arguments)
    if table is None:
        table = _parse_with_pandas(*arguments)
    if table is None or not isinstance(table.index, pd.RangeIndex):
        return None
    words = table.select_dtypes(exclude="number")
    spellings = {form(name) for name in names for form in (str, str.lower, str.upper, str.title)}
    # A repeated header leaves a name, or a blank, in every column.
    may_repeat = words.shape[1] > 1 and all(table[n].hasnans for n in names if n not in words)
    if may_repeat and any(column.isin(spellings).any() for _, column in words.items()):
        return None
    table.index += layout.header.stop + 1
    return table


def _without_unfinished_end(content: bytes, delimiter: str, notes: list[str]) -> bytes:
    """Leave out what a logger was still writing when the file was copied."""
    if content.endswith(b"\n"):
        return content
    *earlier, last = content[-_HEAD_BYTES:].decode(errors="ignore").split("\n")[-_TAIL_LINES:]
    rows = split_lines(earlier[1:] if len(earlier) + 1 == _TAIL_LINES else earlier, delimiter)
    kept = _finished_part(last, split_lines([last], delimiter)[0], rows, delimiter)
    if lost := last.removeprefix(kept):
        line = content.count(b"\n") + 1
        notes.append(f"Left out {lost[:60]!r} on line {line}, where the file is cut off.")
    return content.removesuffix(lost.encode())


def read_delimited(content: bytes, options: Options, notes: list[str]) -> list[Cells]:
    """Return the cells under each different header in the text."""
    # A logger that loses power leaves the rest of its block of storage as zeros.
    content = content.rstrip(b"\0")
    lines = content[:_HEAD_BYTES].decode(errors="ignore").split("\n", HEAD_LINES)[:HEAD_LINES]
    layout = _find_layout(lines, options.names)
    content = _without_unfinished_end(content, layout.delimiter, notes)
    if layout.delimiter == " ":
        # The words of a closing line, such as "END OF DATA FILE", would count as more columns.
        content = content.removesuffix(_CLOSING_WORDS.findall(content[-_PADDING_BYTES:])[0])
    first_cells = (cell for row in layout.data for cell in row)
    decimal = options.decimal or decimal_mark(first_cells, layout.delimiter)
    width = used_width([*filter(is_data, layout.data)]) if options.names else 0
    names = column_names(layout.header, width, options.names and layout.header.names)
    _refuse_shifted(layout)
    table = _parse_quickly(content, layout, names, decimal, options)
    if layout.delimiter == " " and (table is None or table[names[-1]].hasnans):
        _refuse_blank_cells(content, layout.header)
    if table is not None:
        note_titles(layout.rows, layout.header, notes)
        return [Cells(table, column_units(layout.header, names), decimal, layout.delimiter)]
    rows = split_lines(content.decode().split("\n"), layout.delimiter)
    blocks = cells_from_rows(rows, options.names, notes)
    for block in blocks:
        _refuse_surplus(block, len(names))
    return [replace(block, decimal=decimal, delimiter=layout.delimiter) for block in blocks]


def _refuse_surplus(block: Cells, width: int) -> None:
    """Refuse numbers beyond the header's last name, which a stray delimiter has pushed there."""
    surplus = block.table.iloc[:, width:].filter(regex=r"^column \d+$").stack().dropna()
    numbers = surplus[surplus.astype(str).str.fullmatch(r"[-+]?[\d.,]+")]
    if len(numbers):
        raise _too_many_cells(numbers.index[0][0])
