"""Find the columns that give the time of each row, as dates or as numbers."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from slopecast.io._dates import CLOCK_TIME, DATE, calendar_dates, parse_dates
from slopecast.io._numbers import as_numbers
from slopecast.io._options import Options, find_column, plain, show_names
from slopecast.records import time_unit_in_name

MJD_EPOCH = "1858-11-17"
# Campbell's tables count SECONDS and NANOSECONDS from here, which would pass for Unix time.
_CAMPBELL_EPOCH = pd.Timestamp("1990-01-01")
_DATE_NAME = re.compile(r"date|datum|fecha|data|日期|日付|дата|timestamp|epoch|unix", re.IGNORECASE)
_YEAR_NAME = re.compile(r"year|yr|yyyy|jahr|anno|año|年", re.IGNORECASE)
_YEARS = (1900, 2100)
_UNIX_SECONDS = (3e8, 4e9)  # 1979 to 2096
_DAY_COUNTS = (10_000, 80_000)  # 1927 to 2119
# Under a name that only says "time", day counts must be recent: 1995 to 2050.
_LIKELY_DAY_COUNTS = (34_700, 54_800)

SPREADSHEET_EPOCH = "1899-12-30"
TIME_NAME = re.compile(
    r"time|date|datum|zeit|fecha|^data$|elapsed|epoch|mjd|^dec\w*(yr|year)|^yyyy"
    r"|^(t|secs?|seconds?|minutes?|hours?|days?|year)(\b|_(s|sec|min|h|d)$)"
    r"|日期|时间|日付|日時|дата|время",
    re.IGNORECASE,
)
_PART_NAMES = {
    "year": "year|yr|yyyy|jahr|anno|año|年",
    "month": "month|mon?|monat|mese?|月",
    "day": "day|dd|tag|giorno|día|日",
    "day_of_year": "doy|yday|jday|day_?of_?year|julian_?day",
    "time": "time|zeit|heure|hora|ora|时间",
    "hour": "hour|hh|stunde|时|時",
    "hour_minute": r"hhmm|hour_?minute|hr_?mn|time\(hhmm\)",
    "minute": "minute|min|分",
    "second": "second|sec|秒",
}
# Loggers note beside a period's highest or lowest reading when it came. That dates no row.
_TIME_OF_EXTREME = re.compile(
    r"_TM[xn](\b|_)|time[ _]?(of[ _]?)?(max|min)(imum)?(\b|_)"
    r"|(\b|_)(max|min|hi|high|low?|peak|gust)(imum)?[ _]?time",
    re.IGNORECASE,
)
_ROWS_JUDGED = 100


def from_day_count(days: pd.Series, epoch: str) -> pd.Series:
    """Return the dates that lie so many days after `epoch`, to the second."""
    return pd.Timestamp(epoch) + pd.to_timedelta(np.round(days * 86_400), "s")


def _from_decimal_years(years: pd.Series) -> pd.Series:
    whole = np.floor(years)
    start = pd.to_datetime(whole.astype("Int64").astype(str), format="%Y", errors="coerce")
    length = pd.to_timedelta(365 + start.dt.is_leap_year.astype(int), "D")
    dates = start + (years - whole) * length
    # Four decimals are 53 minutes, so daily readings would seem uneven unless put back on the day.
    decimals = next((n for n in range(8) if (years - years.round(n)).abs().max() < 1e-9), 8)
    precision = pd.Timedelta(days=366) * 10.0**-decimals
    for step in ("D", "12h", "h"):
        if (dates - dates.dt.round(step)).abs().max() <= precision:
            return dates.dt.round(step)
    return dates.dt.round("s")


def _from_digits(numbers: pd.Series) -> pd.Series | None:
    """Read 20220305, with or without the hour, minute and second."""
    for layout in ("%Y%m%d", "%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S"):
        scale = 10 ** (len(layout) - 2)
        if _YEARS[0] * scale < numbers.min() <= numbers.max() < _YEARS[1] * scale:
            digits = numbers.round().astype("Int64").astype(str)
            dates = pd.to_datetime(digits, format=layout, errors="coerce")
            # With the hour they are as long as Unix time, of which few are valid dates.
            if dates.count() > 0.9 * numbers.count():
                return dates
    return None


def _dates_from_numbers(
    numbers: pd.Series, name: str, unit: str | None, epoch: str, notes: list[str]
) -> pd.Series | None:
    """Return the dates that the numbers stand for, or None if they are elapsed time."""

    def within(low: float, high: float) -> bool:
        return bool(low < numbers.min() and numbers.max() < high)

    if (dates := _from_digits(numbers)) is not None:
        return dates
    for tick, per_second in (("s", 1), ("ms", 10**3), ("us", 10**6), ("ns", 10**9)):
        if within(_UNIX_SECONDS[0] * per_second, _UNIX_SECONDS[1] * per_second):
            return pd.to_datetime(numbers, unit=tick)
    if "mjd" in name.lower():
        return from_day_count(numbers, MJD_EPOCH)
    if _DATE_NAME.search(name) and within(*_DAY_COUNTS):
        return from_day_count(numbers, epoch)
    if unit is not None:
        return None
    if within(*_LIKELY_DAY_COUNTS):
        notes.append(f"Read {name!r} as a spreadsheet's dates, since its name gives no unit.")
        return from_day_count(numbers, epoch)
    if within(*_YEARS) and (_YEAR_NAME.search(name) or (numbers % 1 > 0).any()):
        notes.append(f"Read {name!r} as decimal years.")
        return _from_decimal_years(numbers)
    return None


@dataclass(frozen=True)
class Times:
    """Each row's date or elapsed time, the cell that it came from, and an elapsed time's unit."""

    values: pd.Series
    cells: pd.Series
    unit: str | None = None


def _sample(cells: pd.Series) -> list[Any]:
    """Return the filled cells near the start and the end."""
    ends = cells.iloc[:_ROWS_JUDGED], cells.iloc[_ROWS_JUDGED:].iloc[-_ROWS_JUDGED:]
    return [cell for end in ends for cell in end.dropna().tolist()]


def _share(cells: pd.Series, matches: Callable[[str], Any]) -> float:
    """Return the share of the filled cells that are text of some kind."""
    if cells.dtype.kind in "biufM":
        return 0.0
    sample = _sample(cells)
    return sum(bool(matches(str(cell).strip())) for cell in sample) / max(len(sample), 1)


def _holds_dates(cells: pd.Series) -> bool:
    return cells.dtype.kind == "M" or _share(cells, DATE.match) > 0.5


def _refuse_side_by_side(table: pd.DataFrame, dated: list[Any]) -> None:
    """Refuse tables that stand side by side, each with dates of its own before its readings."""
    first_rows = table.iloc[:_ROWS_JUDGED]
    days = first_rows[dated].astype(str).fillna("").replace(r"[ T]\d+:.*", "", regex=True)
    starts = [table.columns.get_loc(name) for name in dated]
    is_filled = first_rows.notna().any().to_numpy()
    has_readings = [
        name
        for name, start, stop in zip(dated, starts, [*starts[1:], None], strict=True)
        if is_filled[start + 1 : stop].any() and days[name].nunique() > 1
    ]
    for name in has_readings[1:]:
        if (days[name] != days[has_readings[0]]).mean() > 0.5:
            raise ValueError(
                f"{has_readings[0]!r} and {name!r} hold different dates, each with columns after "
                "it. Save each table on its own or, if one dates them all, name it with time= "
                "(--time)."
            )


def _time_column(table: pd.DataFrame) -> Any:
    dated = [name for name, cells in table.items() if _holds_dates(cells)]
    dated = [name for name in dated if not _TIME_OF_EXTREME.search(str(name))] or dated
    if len(dated) == 1:
        return dated[0]
    if dated:
        _refuse_side_by_side(table, dated)
        # A date of installation or of export is the same in many rows.
        most = max(len(set(_sample(table[name]))) for name in dated)
        return next(name for name in dated if 2 * len(set(_sample(table[name]))) > most)
    named = list(filter(TIME_NAME.search, table.columns))
    if not named:
        raise ValueError(
            f"none of {show_names(table)} holds dates. Name the time column with time= (--time)."
        )
    return named[0]


def _part_columns(table: pd.DataFrame) -> dict[str, Any]:
    """Return the first column that is named like each of year, month, hour and so on."""
    parts = {
        part: name
        for name in table.columns[::-1]
        for part, pattern in _PART_NAMES.items()
        if re.fullmatch(pattern, plain(name))
    }
    if "month" not in parts and "day" in parts:
        parts.setdefault("day_of_year", parts.pop("day"))
    if "max" in map(plain, table.columns) and plain(parts.get("minute")) == "min":
        del parts["minute"]
    return parts


def _counts_the_clock(numbers: pd.Series, dates: pd.Series) -> bool:
    """Say whether numbers are times of day, like 9 or 930. Elapsed time does not come again."""
    numbers = pd.to_numeric(numbers, errors="coerce").dropna()
    is_on_clock = numbers.between(0, 2400) & (numbers % 100).isin(range(60))
    return bool(is_on_clock.all() and (dates.groupby(numbers).nunique() > 1).any())


def _add_hours(dates: pd.Series, table: pd.DataFrame, parts: dict[str, Any]) -> pd.Series:
    """Add the columns of hour, minute and second. Loggers write 9:30 as 930."""
    fields = {
        part: pd.to_numeric(table.pop(parts[part]), errors="coerce")
        for part in ("hour", "hour_minute", "minute", "second")
        if part in parts
    }
    if "hour_minute" in fields or fields["hour"].max() > 24:
        packed = fields.pop("hour_minute") if "hour_minute" in fields else fields["hour"]
        fields["hour"], fields["minute"] = divmod(packed, 100)
    for part, numbers in fields.items():
        dates = dates + pd.to_timedelta(numbers, part)
    return dates


def _from_parts(table: pd.DataFrame, parts: dict[str, Any]) -> Times:
    """Read a year with a month and day, or with a day of the year."""
    cells = {p: table.pop(parts[p]) for p in ("year", "month", "day", "day_of_year") if p in parts}
    fields = {part: pd.to_numeric(column, errors="coerce") for part, column in cells.items()}
    year = fields["year"].mask(fields["year"] < 70, fields["year"] + 2000)
    year = year.mask(year < 100, year + 1900)
    dates = calendar_dates(year, fields.get("month", 1), fields.get("day", 1))
    if "day_of_year" in fields and "day" not in fields:
        day = fields["day_of_year"].where(fields["day_of_year"].between(1, 367, inclusive="left"))
        dates = dates.dt.to_period("Y").dt.start_time + pd.to_timedelta(day - 1, "D")
    return Times(_add_clock(dates, table).rename("date"), cells["year"])


def _as_text(cells: pd.Series, epoch: str) -> pd.Series:
    """Return dates as text, including those that a workbook holds as bare day numbers."""
    if cells.dtype.kind in "iuf":
        return cells.astype("Int64").astype(str)
    if cells.dtype == object:
        days = pd.to_numeric(cells, errors="coerce")
        days = days[days.between(*_DAY_COUNTS)]
        cells = cells.copy()
        cells[days.index] = from_day_count(days, epoch).dt.strftime("%Y-%m-%d %H:%M:%S")
    return cells.astype(str)


def _add_clock(dates: pd.Series, table: pd.DataFrame) -> pd.Series:
    """Add the time of day, if the dates have none and another column gives it."""
    clocks = [name for name, cells in table.items() if _share(cells, CLOCK_TIME.match) > 0.5]
    clocks = [name for name in clocks if not _TIME_OF_EXTREME.search(name)]
    parts = _part_columns(table)
    if not clocks and "time" in parts and _counts_the_clock(table[parts["time"]], dates):
        parts.setdefault("hour", parts["time"])
    if not (clocks or {"hour", "hour_minute"} & set(parts)) or (dates > dates.dt.normalize()).any():
        return dates
    if not clocks:
        return _add_hours(dates, table, parts)
    clock = table.pop(clocks[0]).fillna("00:00").astype(str).str.strip()
    dates = parse_dates(dates.dt.tz_localize(None).astype(str) + " " + clock, None, None)
    if "ms" in table and table["ms"].dtype.kind in "iuf":
        dates += pd.to_timedelta(table.pop("ms").fillna(0), "ms")
    return dates


def take_times(
    table: pd.DataFrame,
    options: Options,
    *,
    units: dict[str, str],
    decimal: str,
    epoch: str,
    notes: list[str],
) -> Times:
    """Remove the time columns from `table`, and return the times that they give."""
    parts = _part_columns(table)
    has_parts = options.time is None and "year" in parts and {"month", "day_of_year"} & set(parts)
    if has_parts and not any(_holds_dates(cells) for _, cells in table.items()):
        return _from_parts(table, parts)
    name = _time_column(table) if options.time is None else find_column(options.time, table)
    cells = table.pop(name)
    if cells.dtype.kind == "M":
        return Times(cells if cells.dt.tz else _add_clock(cells, table).rename(name), cells)
    if options.date_format or _share(cells, DATE.match) > 0.1:
        text = _as_text(cells, epoch)
        dates = parse_dates(text, options.dayfirst, options.date_format)
        return Times(_add_clock(dates, table).rename(name), text)
    unit = time_unit_in_name(units.get(name, "")) or time_unit_in_name(name)
    if cells.dtype.kind == "m":
        return Times(cells.dt.total_seconds(), cells, "s")
    numbers = _as_numbers(cells, decimal)
    if name == "SECONDS" and "NANOSECONDS" in table:
        notes.append("Read 'SECONDS' as counted from 1990, as Campbell's loggers do.")
        fraction = pd.to_timedelta(_as_numbers(table.pop("NANOSECONDS"), decimal), "ns")
        elapsed = pd.to_timedelta(numbers, "s") + fraction
        return Times((_CAMPBELL_EPOCH + elapsed).rename(name), cells)
    dates = _dates_from_numbers(numbers, name, unit, epoch, notes)
    if dates is None:
        return Times(numbers, cells, unit)
    return Times(_add_clock(dates, table).rename(name), cells)


def _as_numbers(cells: pd.Series, decimal: str) -> pd.Series:
    if cells.dtype.kind in "iuf":
        return cells
    is_text = cells.map(type).eq(str)
    typed = as_numbers(cells[is_text].astype(str).str.strip(), decimal)
    return pd.to_numeric(cells.mask(is_text), errors="coerce").fillna(typed)
