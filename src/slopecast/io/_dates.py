"""Read dates however they are spelled, and never guess their order or their zone."""

import re
import warnings
from collections.abc import Iterator
from datetime import timezone
from zoneinfo import available_timezones

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from slopecast._utils import Integers

# Only the abbreviations that mean one offset wherever they are used; CST, BST and IST do not.
_HOURS = {"Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "MEZ": 1}
_HOURS |= {"CEST": 2, "MESZ": 2, "EET": 2, "EEST": 3, "JST": 9, "NZST": 12, "NZDT": 13}
_HOURS |= {"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_ZONED = re.compile(
    r"^(?P<local>.*\d:\d\d(?::\d\d)?(?:[.,]\d+)?(?: ?[AaPp][Mm])?|\d{8}T\d{4,6})"
    rf" ?\(?(?=[-+A-Z])(?P<name>{'|'.join(_HOURS)})?"
    r"(?: ?(?P<sign>[-+])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?)?\)?$"
)
_ZONE_IN_NAME = re.compile(r"(?:^|[ _,(\[])([A-Z]{3,4}(?: ?[-+][\d:]+)?)[)\]]?$")
# Many zones share one rule for summer time. These are tried first, as the best known of each.
_USUAL_ZONES = ["Europe/Berlin", "Europe/London", "Europe/Athens", "America/New_York"]
_USUAL_ZONES += ["America/Chicago", "America/Denver", "America/Los_Angeles", "America/Anchorage"]
_USUAL_ZONES += ["America/Santiago", "Australia/Sydney", "Pacific/Auckland"]

_YEAR_LAST = re.compile(r"^(?:[A-Za-z]+,? )?(\d{1,2})[-/.] ?(\d{1,2})[-/.] ?(\d{2,4})")
# Spans closer than this do not say which of two readings of the dates is the natural one.
_SIMILAR_SPAN = 1.5

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_SPELLINGS = [
    r"\d{4} ?([-/.年]) ?\d{1,2} ?(?:\1|月) ?\d{1,2}",  # 2022-03-05, 2022年3月5日
    r"\d{4}(?:[-/]\d{2}$|年\d{1,2}月)",  # 2022-03
    r"\d{1,2}([-/.]) ?\d{1,2}\2 ?(?:\d{4}|\d{2})(?![\d,])",  # 05.03.2022, 3/5/22
    r"\d{1,2}/\d{4}$",  # 3/2022
    r"\d{8}(?:T\d{4}| \d\d:\d\d)",  # 20220305T1200
    rf"\d{{1,2}}(?:st|nd|rd|th|\.)?[-/ ]?{_MONTH}[-/ .,]*\d{{2}}",  # 5 March 2022
    rf"{_MONTH}[-/ .]+\d+",  # March 5, 2022
    rf"\d{{4}}[-/ ]{_MONTH}",  # 2022-Mar-05
]
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
DATE = re.compile(rf"{_WEEKDAY}(?:{'|'.join(_SPELLINGS)})", re.IGNORECASE)
_AM, _PM = r"上午|午前|오전|vorm\.|fm", r"下午|午後|오후|nachm\.|em"
CLOCK_TIME = re.compile(
    rf"(?i)(({_AM}|{_PM}) ?)?\d\d?[:时時]\d\d([:分]\d\d([.,]\d+|秒)?)?( ?([ap]m?|{_AM}|{_PM}))?"
)
# How a workbook's own dates reach this module.
_STORED_DATE = "%Y-%m-%d %H:%M:%S"
_SAMPLE = 500
_SHORT_YEAR = re.compile(r"^(\d\d?[-/.]\d\d?[-/.])\d\d\b")


def _split_offsets(text: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Return the text without its zone, and the offset east of UTC (NaT where there is none).

    GMT+8 is eight hours east, as loggers mean it. POSIX, and so dateutil, reads it as west.
    """
    parts = text.str.extract(_ZONED)
    sign = parts["sign"].map({"+": 1, "-": -1}).astype(float)
    minutes = 60 * parts["hours"].astype(float) + parts["minutes"].astype(float).fillna(0)
    named = 60 * parts["name"].map(_HOURS).astype(float)
    return parts["local"].fillna(text), pd.to_timedelta((sign * minutes).fillna(named), "min")


def zone_in_name(name: str) -> timezone | None:
    """Return the offset that a name ends with, as "Date Time, GMT-07:00" and "Time (CET)" do."""
    written = _ZONE_IN_NAME.search(name)
    if not written:
        return None
    offset = _split_offsets(pd.Series([f"00:00 {written[1]}"]))[1].iloc[0]
    return None if pd.isna(offset) else timezone(offset.to_pytimedelta())


def _keep_local_days(instants: pd.Series, text: pd.Series) -> pd.Series:
    """Put readings that keep one local hour across summer time in a zone with their offsets.

    In UTC they would be 23 or 25 hours apart twice a year. The instants do not change, and any
    other readings stay in UTC.
    """
    distinct = instants.dropna().drop_duplicates()
    if (distinct - distinct.dt.floor("D")).nunique() != 2:
        return instants
    _, offsets = _split_offsets(text[distinct.index].str.strip())
    local = distinct.dt.tz_localize(None) + offsets
    if (local - local.dt.floor("D")).nunique() != 1:
        return instants
    for zone in [*_USUAL_ZONES, *sorted(available_timezones())]:
        if (distinct.dt.tz_convert(zone).dt.tz_localize(None) == local).all():
            return instants.dt.tz_convert(zone)
    return instants


def _turns(dates: pd.Series) -> int:
    """Count the steps against the direction in which the dates mostly run."""
    steps = np.sign(dates.diff().dt.total_seconds())
    return int(min((steps > 0).sum(), (steps < 0).sum()))


def calendar_dates(year: pd.Series, month: pd.Series | int, day: pd.Series | int) -> pd.Series:
    """Return dates, with NaT where the calendar has none."""
    return pd.to_datetime(pd.DataFrame({"year": year, "month": month, "day": day}), errors="coerce")


def _may_start_with_year(fields: pd.DataFrame) -> bool:
    """Say whether dates like 21-03-15 are at least as orderly when read with the year first."""
    first, middle, last = (column for _, column in fields.drop_duplicates().items())
    year_first = calendar_dates(2000 + first, middle, last)
    if last.max() > 31 or year_first.hasnans or len(first) < 2:
        return False
    day_first = calendar_dates(2000 + last, middle, first)
    if day_first.hasnans:
        return True
    if _turns(year_first) != _turns(day_first):
        return _turns(year_first) < _turns(day_first)
    span = year_first.max() - year_first.min()
    return bool(span <= _SIMILAR_SPAN * (day_first.max() - day_first.min()))


def _day_comes_first(cells: pd.Series) -> bool | None:
    """Return the order that the cells prove, or None if none has its year last."""
    fields = cells.str.extract(_YEAR_LAST).dropna().astype(int)
    if fields.empty:
        return None
    if _may_start_with_year(fields):
        line = fields.index[0]
        raise ValueError(
            f"{cells[line]!r} on line {line} may start with its year. If so, pass date_format= "
            "(--date-format), such as '%y-%m-%d'; if not, pass dayfirst=True (--dayfirst) or "
            "dayfirst=False (--no-dayfirst)."
        )
    day_first = fields.index[fields[0] > 12]
    month_first = fields.index[fields[1] > 12]
    if len(day_first) and len(month_first):
        raise ValueError(
            f"Line {day_first[0]} has the day first ({cells[day_first[0]]!r}) and line "
            f"{month_first[0]} the month ({cells[month_first[0]]!r}). Correct one of them."
        )
    unsure = fields.index[fields[0] != fields[1]]
    if len(unsure) and not len(day_first) and not len(month_first):
        raise ValueError(
            f"{cells[unsure[0]]!r} on line {unsure[0]} could have the day or the month first. "
            "Say which with dayfirst=True (--dayfirst) or dayfirst=False (--no-dayfirst)."
        )
    return bool(len(day_first))


def _refuse_half_converted(cells: pd.Series, dates: pd.Series) -> None:
    """Refuse a column in which a spreadsheet has swapped day and month wherever it could.

    Opened under another country's settings, 12/03 becomes 3 December while 13/03 stays text.
    """
    dates = dates.dropna()
    converted = ~cells[dates.index].str.match(_YEAR_LAST)
    if converted.all() or not converted.any() or dates[converted].dt.day.max() > 12:
        return
    days = dates.dt.tz_localize(None).dt.floor("D")
    swapped = days.mask(converted, calendar_dates(days.dt.year, days.dt.day, days.dt.month))
    if _turns(swapped) < _turns(days):
        line = (swapped != days).idxmax()
        raise ValueError(
            f"a spreadsheet seems to have swapped the day and month of some dates, such as "
            f"{cells[line]!r} on line {line}, and left the others as text. Read the file that it "
            "was made from."
        )


def _year_first(text: pd.Series, dayfirst: bool | None) -> pd.Series:
    """Rewrite dates with the year first, after which they cannot be read in another order."""
    day_and_month = r"^(\d{1,2}[-/.] ?\d{1,2}[-/.] ?)"
    text = text.str.replace(day_and_month + r"([0-6]\d)\b", r"\g<1>20\2", regex=True)
    text = text.str.replace(day_and_month + r"([7-9]\d)\b", r"\g<1>19\2", regex=True)
    month = text.str.extract(_YEAR_LAST)[1 if dayfirst else 0].astype(float)
    order = r"\3-\2-\1" if dayfirst else r"\3-\1-\2"
    return text.mask(month > 12).str.replace(_YEAR_LAST, order, regex=True)


def _parse_each(cells: pd.Series, dayfirst: bool | None) -> tuple[pd.Series, pd.Series]:
    """Parse dates one by one; return their local times and their offsets from UTC."""
    text, offsets = _split_offsets(cells.str.strip())
    text = text.where(text.map(DATE.match).notna())
    # A zone that is still there is not a known one, and must not be dropped or guessed.
    text = text.mask(text.str.contains(r":\d\d ?(?:[-+]\d|[A-Z]{3})", na=False))
    for signs, usual in (("[年月]", "-"), ("[时時分]", ":"), ("[日秒]", " ")):
        text = text.str.replace(signs, usual, regex=True).str.rstrip("-: ")
    for words, usual in ((_AM, "AM"), (_PM, "PM")):
        either_side = rf"(?:{words}) ?([\d:]+)$|([\d:]+) ?(?:{words})$"
        text = text.str.replace(either_side, rf"\1\2 {usual}", regex=True)
    text = _year_first(text, dayfirst)
    # Spreadsheets write a month as Mar-22, which would be read as 22 March of this year.
    text = text.str.replace(rf"(?i)^({_MONTH})[- ](\d\d)$", r"1 \1 \2", regex=True)
    ends_the_day = text.str.contains(r"[ T]24:00", na=False)
    text = text.str.replace(r"([ T])24:00", r"\g<1>00:00", regex=True)
    local = pd.to_datetime(text, format="mixed", errors="coerce")
    return local.dt.as_unit("us") + pd.to_timedelta(ends_the_day.astype(int), "D"), offsets


def _usual_format(example: str, dayfirst: bool | None) -> str:
    """Return a format in which the whole column can be tried at once, which is much faster."""
    has_year_last = bool(_YEAR_LAST.match(example))
    zone = _ZONED.match(example)
    if zone and zone["name"] not in (None, "Z"):
        return _STORED_DATE
    # pandas guesses no format from a two-digit year, or from most hours of a 12-hour clock.
    in_full = _SHORT_YEAR.sub(r"\g<1>2000", example)
    in_morning = re.sub(r"(?i) \d\d?(:[\d:]+ ?)[ap]m$", r" 11\1AM", in_full)
    with warnings.catch_warnings(action="ignore"):
        guess = guess_datetime_format(in_morning, dayfirst=bool(dayfirst and has_year_last)) or ""
    has_other_order = has_year_last and (guess.find("%d") < guess.find("%m")) != bool(dayfirst)
    if has_other_order or "%y" not in guess.lower() or "%Z" in guess:
        return _STORED_DATE
    return guess if in_full == example else guess.replace("%Y", "%y")


def _halves(cells: pd.Series) -> Iterator[tuple[Integers, pd.Index]]:
    """Yield the text before the first space and after it, each as codes and distinct values."""
    halves = pc.split_pattern(pa.array(cells.str.strip() + " "), " ", max_splits=1)
    for half in (0, 1):
        yield pc.list_element(halves, half).to_pandas().factorize(use_na_sentinel=False)


def _parse_all(cells: pd.Series, layout: str) -> pd.Series:
    """Parse the cells that are in one format; those with an offset give the time in UTC."""
    day_layout, _, clock_layout = layout.partition(" ")
    if clock_layout.startswith(("%H", "%I")) and not re.search("%[Yyz]", clock_layout):
        # A long record has few days and few times of day, so each is parsed once.
        (day, days), (clock, clocks) = _halves(cells)
        days = pd.to_datetime(days, format=day_layout, errors="coerce")
        clocks = pd.to_datetime(clocks.str.strip(), format=clock_layout, errors="coerce")
        return pd.Series(days[day] + (clocks - clocks.normalize())[clock], cells.index, "M8[us]")
    dates = pd.to_datetime(cells, format=layout, errors="coerce", utc="%z" in layout)
    return dates.dt.tz_localize(None).dt.as_unit("us")


def _parse_as_told(cells: pd.Series, date_format: str) -> pd.Series:
    text = cells.str.strip()
    is_zoned = "%z" in date_format.lower()
    dates = pd.to_datetime(text, format=date_format, errors="coerce", utc=is_zoned)
    if is_zoned:
        return _keep_local_days(dates, text)
    stored = pd.to_datetime(text[dates.isna()], format=_STORED_DATE, errors="coerce")
    return dates.dt.as_unit("us").fillna(stored.dt.as_unit("us"))


def _find_order(cells: pd.Series) -> bool | None:
    """Judge from every day in the column, since a few may be all that show the order."""
    day, _ = next(_halves(cells))
    # A cell that has a space within its day, as after a weekday, is not told by its first word.
    firsts = cells[~pd.Series(day).duplicated().to_numpy()].str.strip()
    if not firsts.str.match(r"[^ ]+\d(?: |$)").all():
        firsts = cells.str.strip()
    days = firsts.str.replace(r" +\d+:.*", "", regex=True).drop_duplicates()
    return _day_comes_first(days)


def parse_dates(cells: pd.Series, dayfirst: bool | None, date_format: str | None) -> pd.Series:
    """Return dates, with NaT for a cell that is none. The index is each cell's line number."""
    if date_format:
        return _parse_as_told(cells, date_format)
    filled = cells.dropna()
    sample = filled.iloc[:_SAMPLE].str.strip()
    if dayfirst is None and any(map(_YEAR_LAST.match, sample)):
        dayfirst = _find_order(filled)
    layout = _usual_format(next(filter(DATE.match, sample), ""), dayfirst)
    dates = _parse_all(cells, layout)
    is_zoned = dates.notna() & ("%z" in layout)

    rest = cells[dates.isna() & cells.notna()]
    if len(rest):
        if dayfirst is None:
            dayfirst = _find_order(rest)
        local, offsets = _parse_each(rest, dayfirst)
        dates[rest.index] = local - offsets.fillna(pd.Timedelta(0))
        is_zoned[rest.index] = local.notna() & offsets.notna()
        _refuse_half_converted(cells, dates)

    if not is_zoned.any():
        return dates
    is_bare = dates.notna() & ~is_zoned
    if is_bare.any():
        zoned, bare = is_zoned.idxmax(), is_bare.idxmax()
        raise ValueError(
            f"{cells[zoned]!r} on line {zoned} has a UTC offset and {cells[bare]!r} on line "
            f"{bare} has none. Give every date its offset, or none of them."
        )
    return _keep_local_days(dates.dt.tz_localize("UTC"), cells)
