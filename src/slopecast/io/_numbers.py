"""Read numbers however they are spelled."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

_BLANKS = ["nan", "na", "n/a", "n.a.", "n.a", "null", "none", "nd", "n.d.", "nodata", "no data"]
_BLANKS += ["missing", "-", "--", "---", "\u2013", "\u2014", "?", ".", "/", "", "缺测", "无"]
_BLANKS += ["#n/a", "#value!", "#div/0!", "#ref!", "#num!", "#nv", "inf", "-inf", "+inf"]
MISSING_MARKS = sorted({form(m) for m in _BLANKS for form in (str.lower, str.upper, str.title)})
# What loggers write for a failed reading.
_CODES = [-99999, -9999.99, -9999.9, -9999, -7999, -6999, -999.99, -999.9, -999, 7999, 9999, 99999]
_GROUPING = "[\\s'\u2019]"
NUMBER = re.compile(
    r"[-+\u2212]?((\d{1,3}([.,\s'\u2019]\d{3})+|\d+)([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?"
)
_THOUSANDS = re.compile(r"[-+\u2212]?[1-9]\d{0,2}[.,]\d{3}")


def decimal_mark(cells: Iterable[str], delimiter: str) -> str | None:
    """Return the decimal mark that the cells show, or None if they have neither mark."""
    unsure: dict[str, str] = {}
    for cell in cells:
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
            'Say which with decimal="," or decimal="." (--decimal).'
        )
    return next(iter(unsure), None)


def as_numbers(cells: pd.Series, decimal: str) -> pd.Series:
    """Convert stripped text; a cell that is not a number in this spelling becomes NaN."""
    group = re.escape("." if decimal == "," else ",")
    text = cells.str.normalize("NFKC").str.replace("\u2212", "-")
    # A unit in the cells can go if it is the same in all of them.
    if len(text) and (unit := re.search(r"(?<=\d) ?[A-Za-z%°]+$", text.iloc[0])):
        text = text.str.removesuffix(unit[0]) if text.str.endswith(unit[0]).all() else text
    grouped = rf"[-+]?[1-9]\d{{0,2}}(?:(?:{group}|{_GROUPING})\d{{3}})+(?:{re.escape(decimal)}\d*)?"
    text = text.mask(
        text.str.fullmatch(grouped, na=False),
        text.str.replace(f"{group}|{_GROUPING}", "", regex=True),
    )
    text = text.mask(text.str.contains(group, na=False))
    return pd.to_numeric(text.str.replace(decimal, "."), errors="coerce").astype(float)


def logger_codes(values: pd.Series) -> pd.Series:
    """Flag codes such as -9999, unless the readings beside them are really that large."""
    coded = pd.Series(np.isin(values, _CODES), values.index)
    if coded.any():
        real = values.mask(coded)
        for side in (real.ffill(), real.bfill()):
            coded &= ~((side - values).abs() < 0.1 * values.abs())
    return coded
