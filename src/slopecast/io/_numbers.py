"""Turn a column of cells into readings, however its numbers are spelled."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from slopecast._utils import Floats, Integers, counted
from slopecast.io._options import MISSING_MARKS
from slopecast.records import millimetres_in, read_unit

# What loggers write for a failed reading.
_CODES = [-999999, -99999, -9999.99, -9999.9, -9999, -999.99, -999.9, -999, 9999, 99999, 999999]
# Campbell's overrange readings, and the ends of the ranges of integers.
_CODES += [-7999, -6999, 6999, 7999, -32768, 32767, 65535, -2147483648, 2147483647, 4294967295]
# The largest single-precision number and its like, which GIS programs write for no data.
HUGE = 1e30
# A code that is within this share of the reading beside it is a reading too.
_NEARBY = 0.1
_GROUPING = "[\\s'\u2019]"
NUMBER = re.compile(
    r"[-+\u2212]?((\d{1,3}([.,\s'\u2019]\d{3})+|\d+)([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?"
)
# The A of 12A makes it a label, not twelve amperes.
_UNIT_SUFFIX = r"(?<=\d)(?![A-UW-Za-ln-z]$) ?((?:[^\W\d_]|[%°])[^\d\s]{0,7})$"
NUMBER_WITH_UNIT = re.compile(rf"{NUMBER.pattern}(?:{_UNIT_SUFFIX})?")
_THOUSANDS = re.compile(r"[-+\u2212]?[1-9]\d{0,2}[.,]\d{3}")

# A digit, perhaps full-width or after a sign; or a formula.
_STARTS_AS_NUMBER = "[-+<>\u2212\uff0d]? ?[.,]?[0-9\uff10-\uff19]|="


def decimal_mark(cells: Iterable[str], delimiter: str) -> str | None:
    """Return the decimal mark that the cells show, or None if they have neither mark."""
    unsure: dict[str, str] = {}
    for text in cells:
        cell = re.sub(_UNIT_SUFFIX, "", text)
        marks = [char for char in cell if char in ".,"]
        if not marks or not NUMBER.fullmatch(cell):
            continue
        if len(marks) > 1 and marks[0] == marks[-1]:
            return "," if marks[0] == "." else "."
        if not _THOUSANDS.fullmatch(cell):
            return marks[-1]
        unsure[marks[0]] = cell
    # Semicolons are used because the comma is taken.
    if "," in unsure and (delimiter != ";" or "." in unsure):
        raise ValueError(
            f"{unsure[',']!r} could have a decimal comma or a thousands comma. "
            'Say which with decimal="," (--decimal ,) or decimal="." (--decimal .).'
        )
    return next(iter(unsure), None)


def _split_units(cells: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Return stripped text without the unit after each number, and those units."""
    suffixed = cells[cells.str.contains(r"\d ?[^\d\s.,][^\d\s]*$")]
    suffixed = suffixed[suffixed.map(NUMBER_WITH_UNIT.fullmatch).notna()].astype(str)
    units = suffixed.str.extract(_UNIT_SUFFIX)[0].dropna()
    bare = suffixed.str.replace(re.compile(_UNIT_SUFFIX), "", regex=True)
    return bare.reindex(cells.index).fillna(cells), units


def as_numbers(cells: pd.Series, decimal: str) -> pd.Series:
    """Convert stripped text; a cell that is not a number in this spelling becomes NaN."""
    other_mark = re.escape("." if decimal == "," else ",")
    text = cells.str.normalize("NFKC").str.replace("\u2212", "-")
    separator = f"{other_mark}|{_GROUPING}"
    grouped = rf"[-+]?[1-9]\d{{0,2}}(?:(?:{separator})\d{{3}})+(?:{re.escape(decimal)}\d*)?"
    is_grouped = text.str.fullmatch(grouped, na=False)
    text = text.mask(is_grouped, text.str.replace(separator, "", regex=True))
    # Where the other mark separates no thousands, as in a typed 2,2, it can only be a decimal.
    text = text.str.replace(",", ".")
    return pd.to_numeric(text, errors="coerce").astype(float)


def logger_codes(values: Floats, stations: Integers) -> Integers:
    """Return the rows of codes such as -9999, unless the station's readings there are as large."""
    least = min(map(abs, _CODES))
    large = np.flatnonzero((values >= least) | (values <= -least))
    rows = large[np.isin(values[large], _CODES) | (np.abs(values[large]) > HUGE)]
    if not len(rows):
        return rows
    is_real = ~np.isnan(values)
    is_real[rows] = False
    is_code = np.ones(len(rows), bool)
    for station in np.unique(stations[rows]):
        own = stations[rows] == station
        real = np.flatnonzero(is_real & (stations == station))
        if not len(real):
            continue
        codes = values[rows[own]]
        after = np.searchsorted(real, rows[own])
        for side in (after - 1, after):
            neighbours = values[real.take(side, mode="clip")]
            is_code[own] &= np.abs(neighbours - codes) >= _NEARBY * np.abs(codes)
    return rows[is_code]


@dataclass(frozen=True)
class Column:
    """Numbers or text, the unit that the cells give, and why a sensor had to stay text."""

    values: pd.Series
    unit: str | None = None
    problem: str | None = None


def conversion(unit: str, wanted: str) -> float | None:
    """Return the factor from one unit to another, or None unless they are equal or lengths."""
    if unit == wanted:
        return 1.0
    size, wanted_size = millimetres_in(unit), millimetres_in(wanted)
    return size / wanted_size if size and wanted_size else None


def explain_cell(name: Any, cell: str, line: int) -> str:
    """Say what to do about a cell that is no number, or a formula that has no value."""
    if cell.startswith("="):
        return (
            f"{name!r} has the formula {cell[:40]!r} on line {line}, with no stored value. Open "
            "the workbook in a spreadsheet program and save it."
        )
    return (
        f"{name!r} has {cell[:40]!r} on line {line}, which is not a number. Correct it or, if it "
        "marks a gap, list it in missing= (--missing)."
    )


def _is_sensor(numbers: pd.Series, words: pd.Series) -> bool:
    """Say whether cells are mostly numbers, or various numbers and a mark for a dead sensor."""
    return len(numbers) >= len(words) or numbers.nunique() > words.nunique()


def _unit_factors(
    written: pd.Series, stated: str | None, n_readings: int
) -> tuple[str | None, pd.Series]:
    """Return the column's unit, and each suffixed cell's factor to it (NaN if there is none)."""
    units = written.map({unit: read_unit(unit) or unit for unit in written.unique()})
    if units.empty:
        return None, pd.Series(dtype=float)
    if len(units) == n_readings:
        usual = units.mode()[0]
        wanted = stated if stated and conversion(usual, stated) else usual
    else:
        # Beside bare numbers, only the header can say how "3 cm" compares with them.
        wanted = stated or ""
    factors = units.map({unit: conversion(unit, wanted) for unit in units.unique()})
    return wanted or None, factors.astype(float)


def read_column(
    cells: pd.Series,
    *,
    decimal: str | None,
    delimiter: str,
    missing: list[Any],
    unit: str | None,
    notes: list[str],
) -> Column:
    """Return numbers if every cell is a number or a gap, and else text."""
    if cells.dtype.kind in "biuf":
        values = cells.astype(float)
        is_infinite = np.isinf(values.to_numpy())
        return Column(values.mask(is_infinite) if is_infinite.any() else values)
    if cells.dtype.kind in "mM":
        return Column(cells)
    # Workbooks mix numbers with text, and so does pandas when it reads a long file in parts.
    is_text = cells.map(type).eq(str) if cells.dtype == object else cells.notna()
    stored = pd.to_numeric(cells[~is_text], errors="coerce").astype(float).dropna()
    text = cells[is_text].astype(str).str.strip()
    text = text[~text.str.lower().isin([*MISSING_MARKS, *(str(mark).lower() for mark in missing)])]
    looks_numeric = text.str.match(_STARTS_AS_NUMBER)
    written_out = stored.astype(str).str.removesuffix(".0")
    as_text = pd.concat([text, written_out]).reindex(cells.index).rename(cells.name)
    if not _is_sensor(pd.concat([text[looks_numeric], written_out]), text[~looks_numeric]):
        return Column(as_text)

    bare, written = _split_units(text)
    try:
        mark = decimal or decimal_mark(bare.unique(), delimiter) or "."
    except ValueError as error:
        return Column(as_text, problem=f"In {cells.name!r}, {error}")
    numbers = as_numbers(bare, mark)
    unit, factors = _unit_factors(written, unit, len(text) + len(stored))
    numbers *= factors.reindex(numbers.index, fill_value=1.0)
    bad = text[numbers.isna()]
    if len(bad):
        # Codes and dates start with a digit too, but are no sensor.
        is_sensor = _is_sensor(pd.concat([numbers.dropna(), stored]), bad)
        is_sensor |= bad.str.match(r"[-+<>]?\d+[.,]\d+(?:[^.\d]|$)|[<>=]").all()
        problem = explain_cell(cells.name, bad.iloc[0], bad.index[0]) if is_sensor else None
        return Column(as_text, problem=problem)
    if (factors != 1).any():
        notes.append(
            f"Converted {counted((factors != 1).sum(), 'cell')} of {cells.name!r} to {unit}."
        )
    values = pd.concat([numbers, stored]).reindex(cells.index).rename(cells.name)
    return Column(values.mask(np.isinf(values)), unit)
