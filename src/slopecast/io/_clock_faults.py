"""Find times that a logger or a typist got wrong, from the order of the rows in the file.

Dates come in microseconds, indexed by line.
"""

import numpy as np
import pandas as pd

from slopecast._utils import Flags, Integers, counted
from slopecast.records import show_time

_DAY = 86_400_000_000  # in microseconds
# Where the clocks of loggers, GNSS receivers and computers start when they lose power.
_RESET_DATES = pd.to_datetime(
    ["1900-01-01", "1904-01-01", "1970-01-01", "1980-01-01", "1980-01-06", "1990-01-01"]
    + [f"{year}-01-01" for year in (2000, 2001, 2010)]
).as_unit("us")
# Rows stand apart from a record if the gap is this long, both in days and in usual steps.
_STRAY_DAYS = 300
_STRAY_STEPS = 30
# Rows at the top of a file are in order however old, so only a far longer gap makes them stray.
_LEADING_STRAY_DAYS = 5 * 365
# GPS counts weeks in ten bits, so an old receiver's dates fall back by this much. The reading after
# that is at most so many days, or usual steps, late.
_ROLLOVER = 1024 * 7 * _DAY
_ROLLOVER_GAP_DAYS, _ROLLOVER_GAP_STEPS = 30, 3
# With more steps backward than this the rows were sorted or shuffled, and order tells nothing.
_MAX_BACKWARD_SHARE = 0.25


def _oldest_first(dates: pd.Series) -> tuple[pd.Index, Integers]:
    """Return the line numbers and times, turned round if the file has its newest row first."""
    ticks = dates.array.asi8
    if (ticks[1:] < ticks[:-1]).sum() > (ticks[1:] > ticks[:-1]).sum():
        return dates.index[::-1], ticks[::-1]
    return dates.index, ticks


def _is_in_order(ticks: Integers) -> bool:
    steps = np.diff(ticks)
    return bool((steps < 0).sum() <= max(_MAX_BACKWARD_SHARE * (steps != 0).sum(), 1))


def move_late_midnights(dates: pd.Series, notes: list[str]) -> pd.Series:
    """Date to the next day a 00:00 that follows the evening of its own date, and so means 24:00."""
    if dates.is_monotonic_increasing or not (dates > dates.dt.normalize()).any():
        return dates
    lines, ticks = _oldest_first(dates.dt.tz_localize(None))
    # Several stations may share each time, so judge each run of equal times as one.
    is_new = np.r_[True, np.diff(ticks) != 0]
    times = ticks[is_new]
    day = times // _DAY
    is_midnight = times % _DAY == 0
    follows_its_day = np.r_[False, day[:-1] == day[1:]]
    starts_its_day = np.r_[day[1:] == day[:-1], False]
    is_late = is_midnight & follows_its_day & ~starts_its_day
    if 2 * is_late.sum() <= is_midnight.sum() or not _is_in_order(times + _DAY * is_late):
        return dates
    late = lines[is_late[np.cumsum(is_new) - 1]]
    notes.append(
        f"Read 00:00 as the end of its day in {counted(len(late), 'row')}, the first on line "
        f"{late.min()}."
    )
    return dates.mask(dates.index.isin(late), dates + pd.DateOffset(days=1))


def _rolled_over(ticks: Integers) -> Flags:
    """Flag the rows that stand apart from a record, and would continue it if 1,024 weeks later."""
    ordered = np.unique(ticks)
    gaps = np.diff(ordered)
    is_old = ticks <= ordered[gaps.argmax()]
    if gaps.max() < _STRAY_DAYS * _DAY or _is_reset(ordered[0]):
        return np.zeros_like(is_old)
    reach = _ROLLOVER_GAP_STEPS * np.median(gaps)
    if is_old[0]:
        # The file may have been sorted by date. Only the dates tell, so they must fit closely.
        late = ordered[0] + _ROLLOVER - ordered[-1]
        return is_old & (len(gaps) > _ROLLOVER_GAP_STEPS and 0 < late <= reach)
    first = is_old.argmax()
    late = ticks[first] + _ROLLOVER - ticks[first - 1]
    return is_old & (0 <= late <= max(reach, _ROLLOVER_GAP_DAYS * _DAY))


def undo_week_rollover(dates: pd.Series, notes: list[str]) -> pd.Series:
    """Move on by 1,024 weeks the dates that fell back by as much in the middle of a record."""
    if np.ptp(dates.array.asi8) < _ROLLOVER // 2:
        return dates
    lines, ticks = _oldest_first(dates)
    rolled = lines[_rolled_over(ticks)]
    if rolled.empty:
        return dates
    notes.append(
        f"Added 1,024 weeks to {counted(len(rolled), 'row')} for a GPS week rollover, the first "
        f"{show_time(dates[rolled[0]])} on line {rolled[0]}. Update the receiver."
    )
    return dates.mask(dates.index.isin(rolled), dates + pd.Timedelta(_ROLLOVER, "us"))


def _is_reset(tick: int) -> bool:
    return bool(np.abs(_RESET_DATES.asi8 - tick).min() <= _DAY)


def _is_stray(ticks: Integers, apart: Flags) -> bool:
    """Judge a few rows that lie far from all the others."""
    rows = np.flatnonzero(apart)
    first, last = rows[0], rows[-1]
    others = ticks[~apart]
    if _is_reset(ticks[rows].min()) and ticks[rows].max() < others.min():
        is_leading = last == len(rows) - 1
        gap = others.min() - ticks[rows].max()
        is_brief = np.ptp(ticks[rows]) < 31 * _DAY
        return bool(not is_leading or (is_brief and gap > _LEADING_STRAY_DAYS * _DAY))
    if first == 0 or last == len(ticks) - 1 or last - first >= len(rows):
        return False
    # A mistyped year interrupts rows that would be in order without it.
    before, after = ticks[first - 1], ticks[last + 1]
    return bool(before <= after and not before <= ticks[first] <= after)


def stray_lines(dates: pd.Series, notes: list[str]) -> pd.Index:
    """Return the lines that were stamped by an unset clock, or whose year was mistyped."""
    if dates.is_monotonic_increasing and not _is_reset(dates.array.asi8[0]):
        return dates.index[:0]
    lines, ticks = _oldest_first(dates)
    if not (np.abs(np.diff(ticks)) > _STRAY_DAYS * _DAY).any() or not _is_in_order(ticks):
        return lines[:0]
    ordered = np.sort(ticks)
    gaps = np.diff(ordered)
    least_gap = max(_STRAY_DAYS * _DAY, _STRAY_STEPS * np.median(gaps[gaps > 0]))
    spell = np.searchsorted(ordered[1:][gaps > least_gap], ticks, side="right")
    sizes = np.bincount(spell)
    smaller = np.flatnonzero(sizes < sizes.max())
    stray = np.isin(spell, [one for one in smaller if _is_stray(ticks, spell == one)])
    if stray.any():
        line = lines[stray].min()
        notes.append(
            f"Left out {counted(stray.sum(), 'row')} dated far from the rows around, the first "
            f"{show_time(dates[line])} on line {line}. Check the dates, and the logger's clock."
        )
    return lines[stray]
