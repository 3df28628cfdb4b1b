"""Read the cells of an Excel workbook as they are stored: a number stays a number."""

import datetime as dt
import io
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

from slopecast.io._files import refuse_large
from slopecast.io._header import HEAD_LINES
from slopecast.io._time import SPREADSHEET_EPOCH
from slopecast.records import is_station_name

WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xls"}
_MAC_EPOCH = "1904-01-01"
_MAX_CELLS = 50_000_000
# Some programs store 0 for every formula, and leave the sums to Excel.
_MIN_ZERO_FORMULAS = 5
# Excel shows 24:00 as day 1 of its calendar, in either of its two date systems.
_END_OF_DAY = {dt.datetime(1900, 1, 1), dt.datetime(1904, 1, 2)}
_DAMAGE = (BadZipFile, LookupError, ParseError, EOFError, struct.error, AssertionError, TypeError)

Grid = list[list[Any]]


@dataclass(frozen=True)
class Workbook:
    """Each sheet's rows by its name, and the day from which bare numbers count dates."""

    sheets: dict[str, Grid]
    epoch: str


def _plain_value(value: Any) -> Any:
    """Write dates and times of day as unambiguous text."""
    if isinstance(value, dt.datetime) and value in _END_OF_DAY:
        return "24:00:00"
    if isinstance(value, dt.timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return str(value) if isinstance(value, dt.date | dt.time) else value


def _fill_merged(rows: Grid, top: int, bottom: int, left: int, right: int) -> None:
    """Repeat a merged name, station or date in all its cells. A reading is never repeated."""
    value = rows[top][left]
    names_above = (row[left] for row in rows[: min(top, HEAD_LINES)] if isinstance(row[left], str))
    is_label = isinstance(value, str) or any(map(is_station_name, names_above))
    is_banner = left == 0 and right == len(rows[top]) > 1
    if is_label and not is_banner:
        for row in rows[top:bottom]:
            row[left:right] = [value] * (right - left)


def _formulas(sheet: Any) -> list[Any]:
    if sheet.max_row * sheet.max_column > _MAX_CELLS:
        raise ValueError(
            f"sheet {sheet.title!r} spans more than {_MAX_CELLS:,} cells. Delete its unused rows "
            "and columns, or save it as CSV."
        )
    return [cell for row in sheet.iter_rows() for cell in row if cell.data_type == "f"]


def _xlsx_rows(stored: Any, formulas: list[Any]) -> Grid:
    """Return the stored values. A formula that has none is left as its text."""
    rows = [[_plain_value(cell.value) for cell in row] for row in stored.iter_rows()]
    results = [stored[cell.coordinate] for cell in formulas]
    all_zero = len(results) >= _MIN_ZERO_FORMULAS and all(cell.value == 0 for cell in results)
    for formula, result in zip(formulas, results, strict=True):
        if all_zero or (result.value is None and result.data_type == "n"):
            text = getattr(formula.value, "text", formula.value)
            rows[formula.row - 1][formula.column - 1] = text
    for area in stored.merged_cells.ranges:
        _fill_merged(rows, area.min_row - 1, area.max_row, area.min_col - 1, area.max_col)
    return rows


def _read_xlsx(path: Path) -> Workbook:
    import openpyxl

    with ZipFile(path) as archive:
        refuse_large(sum(part.file_size for part in archive.infolist()))
    with path.open("rb") as file:
        book = openpyxl.load_workbook(file)
        formulas = {sheet.title: _formulas(sheet) for sheet in book.worksheets}
        # openpyxl gives either the formulas or their stored values.
        stored = openpyxl.load_workbook(file, data_only=True) if any(formulas.values()) else book
    sheets = {name: _xlsx_rows(stored[name], cells) for name, cells in formulas.items()}
    return Workbook(sheets, _MAC_EPOCH if book.epoch.year == 1904 else SPREADSHEET_EPOCH)


def _read_xls(path: Path) -> Workbook:
    import xlrd

    def value(cell: Any) -> Any:
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return None
        if cell.ctype != xlrd.XL_CELL_DATE:
            is_whole = isinstance(cell.value, float) and cell.value.is_integer()
            return int(cell.value) if is_whole else cell.value
        if cell.value <= 1:
            return _plain_value(dt.timedelta(days=cell.value))
        return _plain_value(xlrd.xldate_as_datetime(cell.value, book.datemode))

    try:
        book = xlrd.open_workbook(path, formatting_info=True, logfile=io.StringIO())
    except (xlrd.XLRDError, xlrd.compdoc.CompDocError) as error:
        raise EOFError(error) from error
    sheets = {}
    for sheet in book.sheets():
        rows = [[value(cell) for cell in row] for row in sheet.get_rows()]
        for area in sheet.merged_cells:
            _fill_merged(rows, *area)
        sheets[sheet.name] = rows
    return Workbook(sheets, _MAC_EPOCH if book.datemode else SPREADSHEET_EPOCH)


def read_workbook(path: Path) -> Workbook:
    """Read every sheet of an .xlsx or .xls file."""
    refuse_large(path.stat().st_size)
    try:
        return _read_xls(path) if path.suffix.lower() == ".xls" else _read_xlsx(path)
    except _DAMAGE as error:
        raise ValueError(
            "it is not an Excel workbook, or it is damaged or cut short. Copy or save it again; "
            "if it is really text, rename it to .csv."
        ) from error
