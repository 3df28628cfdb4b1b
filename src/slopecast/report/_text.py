"""Numbers, times and periods as a reader wants them."""

import math
from collections.abc import Iterable
from typing import Any, TypeVar
from unicodedata import east_asian_width

import pandas as pd

from slopecast._utils import counted
from slopecast.alerts import LEVELS, LIMIT_DIGITS, Level, limit_as_shown
from slopecast.records import DAYS_PER_YEAR, SECONDS_PER_DAY, Clock

HEALTH_WORDS = {"late": "silent", "stuck": "stuck", "jump": "jumped"}
RAISED = [level for level in LEVELS if level > Level.NORMAL]
_DIGITS = 3
_SMALLEST_IN_FULL = 1e-6
# Each unit's length in days, and the least count of it that is easier to read than the next unit's.
_PERIODS = (
    ("year", DAYS_PER_YEAR, 2),
    ("day", 1.0, 1),
    ("hour", 1 / 24, 1),
    ("minute", 1 / 1440, 2),
    ("second", 1 / SECONDS_PER_DAY, 0),
)
_ROUNDING = 1e-6
MONTH = DAYS_PER_YEAR / 12
# Calendar months differ from the mean one by up to this share of it.
_UNEVEN_MONTHS = 0.1
_MOST_NAMES = 6
# A chance rests on a few hundred past errors, so it is not given closer than this to 0 or 1.
_LEAST_CHANCE = 0.01
_Key = TypeVar("_Key")
_Item = TypeVar("_Item")


def decimals_for(size: float, digits: int = _DIGITS) -> int:
    """Return the decimals that show `size` to so many significant digits."""
    if not size or not math.isfinite(size):
        return 0
    return max(digits - 1 - math.floor(math.log10(abs(size))), 0)


def fixed(value: float, decimals: int) -> str:
    """Write a number with so many decimals, a true minus sign, and no sign on zero."""
    if pd.isna(value):
        return ""
    return f"{value:z.{decimals}f}".replace("-", "\N{MINUS SIGN}")


def number(value: float, digits: int = _DIGITS) -> str:
    """Write a number to so many significant digits, but with all of its whole ones."""
    if pd.isna(value):
        return ""
    if abs(value) < _SMALLEST_IN_FULL:
        return f"{value:z.2g}"
    text = fixed(value, decimals_for(value, digits))
    return text.rstrip("0").rstrip(".") if "." in text else text


def amount(value: float, unit: str | None, digits: int = _DIGITS) -> str:
    """Write a number with its unit, if it has one."""
    text = number(value, digits)
    return f"{text}\N{NO-BREAK SPACE}{unit}" if text and unit else text


def limit_amount(size: float, unit: str | None = None) -> str:
    """Write one of the user's limits."""
    return amount(limit_as_shown(size), unit, LIMIT_DIGITS)


def distance(metres: float) -> str:
    """Write the length of a map's scale bar."""
    return f"{number(metres / 1000)} km" if metres >= 1000 else f"{number(metres)} m"


def chance(probability: float) -> str:
    """Write a probability, without claiming certainty."""
    if pd.isna(probability):
        return "not known"
    if probability < _LEAST_CHANCE:
        return f"<{_LEAST_CHANCE:.0%}"
    return f">{1 - _LEAST_CHANCE:.0%}" if probability > 1 - _LEAST_CHANCE else f"{probability:.0%}"


def time_unit(clock: Clock) -> str:
    """Return the symbol of what elapsed time counts in; it is empty if that is unknown."""
    symbols = {0.001: "ms", 1: "s", 60: "min", 3600: "h", SECONDS_PER_DAY: "d"}
    return "" if clock.seconds is None else symbols.get(clock.seconds, "yr")


def moment(time: Any, clock: Clock | None = None, *, to_the_day: bool = False) -> str:
    """Write a date with no more of its time of day than it has, or elapsed time with its unit."""
    if pd.isna(time):
        return ""
    if not isinstance(time, pd.Timestamp):
        return amount(time, time_unit(clock) if clock else "", digits=6)
    # The last second of a day stands for the whole of it, as in an `as_of` with no time.
    if to_the_day or f"{time:%H:%M:%S}" == "23:59:59":
        return f"{time:%Y-%m-%d}"
    return f"{time:%Y-%m-%d %H:%M:%S}".removesuffix(":00").removesuffix(" 00:00")


def period(length: float, clock: Clock | None = None, *, in_months: bool = False) -> str:
    """Write a length of time, given in the clock's numbers or else in days, in its natural unit."""
    if clock is not None and not clock.in_days:
        return f"{counted(number(length), 'unit')} of time"
    months = round(length / MONTH)
    if in_months and months and abs(length / MONTH - months) < _UNEVEN_MONTHS:
        return counted(months, "month")
    name, days, _ = next(p for p in _PERIODS if length / p[1] >= p[2] - _ROUNDING)
    return counted(number(length / days, 2), name)


def text_width(text: Any) -> int:
    """Return the width of a text in letters. A Chinese character takes two."""
    return sum(2 if east_asian_width(letter) in "WFA" else 1 for letter in str(text))


def listed(names: Iterable[Any], most: int = _MOST_NAMES) -> str:
    """Join names with commas and "and"; of a long list, count the rest."""
    texts = [str(name) for name in names]
    if len(texts) > most + 1:
        texts = [*texts[:most], f"{len(texts) - most} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def grouped(pairs: Iterable[tuple[_Key, _Item]]) -> dict[_Key, list[_Item]]:
    """Return the items of each key, all in the order in which they come."""
    groups: dict[_Key, list[_Item]] = {}
    for key, item in pairs:
        groups.setdefault(key, []).append(item)
    return groups


def verdict(level: Level, *, is_incomplete: bool, is_threatened: bool = False) -> tuple[str, str]:
    """Return a page's tone and its heading. Only a site with nothing in doubt is plain "Normal"."""
    if level > Level.NORMAL:
        return str(level), level.title()
    if level == Level.NO_DATA:
        return "doubt", "Not known"
    if is_incomplete or is_threatened:
        return "doubt", "Incomplete" if is_incomplete else "Normal for now"
    return "normal", "Normal"
