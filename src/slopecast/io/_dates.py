"""Read dates however they are spelled, and never guess between day and month."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE = re.compile(
    r"(?:[a-z]{3,9},? )?(?:"
    r"\d{4} ?([-/.年]) ?\d{1,2} ?(?:\1|月) ?\d{1,2}|\d{4}(?:[-/]\d{2}$|年\d{1,2}月)"
    r"|\d{1,2}([-/.]) ?\d{1,2}\2 ?(?:\d{4}|\d{2})(?![\d,])|\d{1,2}/\d{4}$|\d{8}T\d{4}"
    rf"|\d{{1,2}}(?:st|nd|rd|th|\.)?[-/ ]?{_MONTH}[-/ .,]*\d{{2}}|{_MONTH}[-/ .]+\d+"
    rf"|\d{{4}}[-/ ]{_MONTH})",
    re.IGNORECASE,
)
CLOCK_TIME = re.compile(r"\d{1,2}:\d{2}(:\d{2}([.,]\d+)?)?( ?[ap]m)?", re.IGNORECASE)
_YEAR_LAST = r"^(?:[A-Za-z]+,? )?(\d{1,2})[-/.] ?(\d{1,2})[-/.] ?(\d{2,4})"
_ZONE = re.compile(r"\d:\d\d.*(?:Z|UTC|[-+]\d\d:?\d\d)$")
_DATE_NAME = re.compile(r"date|datum|fecha|data|日期|timestamp|epoch|unix", re.IGNORECASE)
_SAMPLE = 2000


def _day_comes_first(cells: pd.Series) -> bool | None:
    """Return the order that the cells prove, or None if none has its year last."""
    fields = cells.str.extract(_YEAR_LAST).dropna().astype(int)
    if fields.empty:
        return None
    if fields[2].max() < 100 and fields[0].nunique() < fields[2].nunique() > 12:
        raise ValueError(
            f"{cells.iloc[0]!r} may start with its year. Pass date_format= (--date-format)."
        )
    day_first, month_first = fields.index[fields[0] > 12], fields.index[fields[1] > 12]
    if len(day_first) and len(month_first):
        raise ValueError(
            f"Line {day_first[0]} has the day first ({cells[day_first[0]]!r}) and line "
            f"{month_first[0]} the month ({cells[month_first[0]]!r}). Correct one of them."
        )
    if not len(day_first) + len(month_first) and len(
        unsure := fields.index[fields[0] != fields[1]]
    ):
        raise ValueError(
            f"{cells[unsure[0]]!r} on line {unsure[0]} could have the day or the month first. "
            "Say which with dayfirst=True or dayfirst=False (--dayfirst or --no-dayfirst)."
        )
    return bool(len(day_first))


def _parse_each(cells: pd.Series, dayfirst: bool | None, utc: bool) -> pd.Series:
    """Parse dates that do not follow the column's format, one by one."""
    text = cells.str.strip().str.replace("[年月]", "-", regex=True).str.replace("日", " ")
    text = text.str.rstrip("- ").where(cells.str.strip().map(DATE.match).notna())
    # Rewritten with the year first, a date can no longer be read in another order.
    order = r"\3-\2-\1" if dayfirst else r"\3-\1-\2"
    text = text.str.replace(r"^(\d{1,2}[-/.] ?\d{1,2}[-/.] ?)([0-6]\d)\b", r"\g<1>20\2", regex=True)
    text = text.str.replace(r"^(\d{1,2}[-/.] ?\d{1,2}[-/.] ?)([7-9]\d)\b", r"\g<1>19\2", regex=True)
    swapped = text.str.extract(_YEAR_LAST)[1 if dayfirst else 0].astype(float) > 12
    text = text.mask(swapped).str.replace(_YEAR_LAST, order, regex=True)
    # Spreadsheets write a month as Mar-22, which would be read as 22 March of this year.
    text = text.str.replace(rf"(?i)^({_MONTH})[- ](\d\d)$", r"1 \1 \2", regex=True)
    midnight = text.str.contains(r" 24:00", na=False)
    text = text.str.replace(" 24:00", " 00:00")
    dates = pd.to_datetime(text, format="mixed", errors="coerce", utc=utc)
    return dates + pd.to_timedelta(midnight.astype(int), "D")


def parse_dates(cells: pd.Series, dayfirst: bool | None, date_format: str | None) -> pd.Series:
    """Return dates, with NaT for a cell that is none. The index is each cell's line number."""
    if date_format:
        return pd.to_datetime(cells.str.strip(), format=date_format, errors="coerce")
    filled = cells.dropna()
    sample = filled.iloc[:: len(filled) // _SAMPLE + 1].str.strip()
    if dayfirst is None:
        try:
            dayfirst = _day_comes_first(sample)
        except ValueError:
            dayfirst = _day_comes_first(filled.str.strip())
    first = next(filter(DATE.match, sample), "")
    year_last = bool(re.match(_YEAR_LAST, first))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        layout = guess_datetime_format(first, dayfirst=bool(dayfirst and year_last)) or "ISO8601"
    if year_last and (layout.find("%d") < layout.find("%m")) != bool(dayfirst):
        layout = "ISO8601"
    utc = bool(_ZONE.search(first))
    dates = pd.to_datetime(cells, format=layout, errors="coerce", utc=utc)
    rest = cells[dates.isna() & cells.notna()]
    if len(rest):
        dayfirst = _day_comes_first(rest.str.strip()) if dayfirst is None else dayfirst
        dates = dates.dt.as_unit("us").fillna(_parse_each(rest, dayfirst, utc).dt.as_unit("us"))
    return dates


def dates_from_numbers(numbers: pd.Series, name: str) -> pd.Series:
    """Read 20220305, Unix time or a spreadsheet's day count; anything else is elapsed time."""
    low, high = numbers.min(), numbers.max()
    for digits, layout in ((8, "%Y%m%d"), (12, "%Y%m%d%H%M"), (14, "%Y%m%d%H%M%S")):
        if 19 * 10 ** (digits - 2) < low <= high < 21 * 10 ** (digits - 2):
            dates = pd.to_datetime(
                numbers.astype("Int64").astype(str), format=layout, errors="coerce"
            )
            if dates.count() == numbers.count():
                return dates
    for unit, scale in (("s", 1), ("ms", 1000)):
        if 3e8 * scale < low <= high < 4e9 * scale:
            return pd.to_datetime(numbers, unit=unit)
    if _DATE_NAME.search(name) and 10_000 < low <= high < 80_000:
        seconds = np.round(numbers * 86_400)
        return pd.to_datetime(seconds, unit="s", origin="1899-12-30")
    return numbers
