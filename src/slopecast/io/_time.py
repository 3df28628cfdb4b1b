"""Find the time of each row."""

import re
from typing import Any

import pandas as pd

from slopecast.io._dates import CLOCK_TIME, DATE, dates_from_numbers, parse_dates
from slopecast.io._names import find_column
from slopecast.io._numbers import as_numbers

_TIME_NAME = re.compile(
    r"time|date|datum|fecha|^data$|elapsed|epoch|^(t|secs?|seconds?|minutes?|hours?|days?|year)\b"
    r"|日期|时间",
    re.IGNORECASE,
)
_PARTS = ("year", "month", "day", "hour", "minute", "second")


def _mostly(cells: pd.Series, matches: Any) -> bool:
    if cells.dtype.kind in "biufM":
        return False
    sample = cells.iloc[:2000].dropna().iloc[:50].astype(str).str.strip()
    return bool(len(sample) and sample.map(matches).notna().mean() > 0.5)


def _find(cells: pd.DataFrame) -> Any:
    dated = [n for n, c in cells.items() if c.dtype.kind == "M" or _mostly(c, DATE.match)]
    found = dated or list(filter(_TIME_NAME.search, cells.columns))
    if not found:
        raise ValueError(
            f"none of {list(cells)} holds dates. Name the time column with time= (--time)."
        )
    return found[0]


def take_times(
    cells: pd.DataFrame, time: Any, dayfirst: bool | None, date_format: str | None, decimal: str
) -> tuple[pd.Series, pd.Series]:
    """Remove the time columns from `cells`; return the times, and the cells that they came from."""
    parts = {str(name).lower(): name for name in cells if str(name).lower() in _PARTS}
    has_dates = any(_mostly(column, DATE.match) for _, column in cells.items())
    if time is None and not has_dates and {"year", "month"} <= {*parts}:
        fields = {part: pd.to_numeric(cells.pop(n), errors="coerce") for part, n in parts.items()}
        dates = pd.to_datetime(pd.DataFrame({"day": 1, **fields}), errors="coerce")
        return dates.rename("date"), fields["year"]
    raw = cells.pop(_find(cells) if time is None else find_column(time, cells))
    if raw.dtype.kind == "M":
        return raw, raw
    if not date_format and not _mostly(raw, DATE.match):
        numbers = (
            raw if raw.dtype.kind in "iuf" else as_numbers(raw.astype(str).str.strip(), decimal)
        )
        return dates_from_numbers(numbers, str(raw.name)).rename(raw.name), raw
    text = (
        raw.astype("Int64" if raw.dtype.kind in "iuf" else raw.dtype).astype(str).where(raw.notna())
    )
    clocks = [name for name, column in cells.items() if _mostly(column, CLOCK_TIME.fullmatch)]
    if clocks and not date_format:
        clock = cells.pop(clocks[0]).fillna("00:00").astype(str).str.strip()
        text = text.str.strip().str.removesuffix(" 00:00:00") + " " + clock
    return parse_dates(text, dayfirst, date_format).rename(raw.name), text
