"""Read the times in a user's settings, and decide what the present is."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd

from slopecast._utils import Flags, counted
from slopecast.monitor import MOST_AHEAD, Moment
from slopecast.records import OUTAGE, show_time
from slopecast.site._settings import Settings

_LAST_MOMENT = pd.Timedelta(days=1) - pd.Timedelta(1, "s")
# A scheduler may pass its own time as `as_of`, and the run then wait for another to end.
_STILL_PRESENT = pd.Timedelta(minutes=20)
_RECENT_READINGS = 20
_ANY_DATE = pd.DatetimeIndex(["2026-01-31"])


def read_clock() -> datetime:
    """Return the time now, to the second, in this computer's zone."""
    return datetime.now().astimezone().replace(microsecond=0)


def logger_zone(settings: Settings) -> ZoneInfo | None:
    """Return the zone of the loggers' clocks, if the settings give it."""
    try:
        return None if settings.timezone is None else ZoneInfo(settings.timezone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(
            f"{settings.timezone!r} is not a time zone. Use one like UTC or Europe/Rome."
        ) from None


def _on_clock_of(time: pd.Timestamp, times: pd.Index, settings: Settings) -> pd.Timestamp:
    """Express a moment as the table does: in its zone, or on its logger's wall clock."""
    if times.tz is not None and time.tz is None:
        zone = logger_zone(settings) or times.tz
        time = time.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")
    if times.tz is not None:
        return time.tz_convert(times.tz)
    if time.tz is None:
        return time
    # This keeps the `fold` that tells the two halves of autumn's repeated hour apart.
    local = datetime.fromtimestamp(time.timestamp(), logger_zone(settings))
    return pd.Timestamp(local.replace(tzinfo=None))


def read_time(text: str, times: pd.Index, settings: Settings) -> Any:
    """Read a time in the settings as the table's kind of time."""
    try:
        if not isinstance(times, pd.DatetimeIndex):
            return float(text)
        time = pd.to_datetime(text, format="ISO8601")
        if time is pd.NaT:
            raise ValueError("The time is blank.")
    except ValueError as error:
        raise ValueError(f"{text!r} is not a time like {show_time(times.max())}.") from error
    return _on_clock_of(time, times, settings)


def read_until(text: str, times: pd.Index, settings: Settings) -> Any:
    """Read a time of which a bare date stands for its whole day."""
    time = read_time(text, times, settings)
    is_bare = isinstance(times, pd.DatetimeIndex) and not any(m in text.strip() for m in " T")
    return time + _LAST_MOMENT if is_bare else time


def now(times: pd.Index, settings: Settings) -> pd.Timestamp | None:
    """Return the present as the table would write it; elapsed time has none."""
    if not isinstance(times, pd.DatetimeIndex):
        return None
    return _on_clock_of(pd.Timestamp(read_clock()), times, settings)


def _runs_on(times: pd.Index, limit: pd.Timestamp) -> bool:
    """Say whether a record goes on past a time at its usual pace, as a simulated one may."""
    before, after = times[times <= limit].unique().sort_values(), times[times > limit]
    if len(before) < 2:
        return True
    return bool(after.min() - before[-1] <= OUTAGE * np.diff(before[-_RECENT_READINGS:]).max())


def is_to_come(times: pd.Index, settings: Settings) -> Flags:
    """Say which times a run must not see: those after `as_of`, or else far ahead of the clock."""
    if settings.as_of is not None:
        return np.asarray(times > read_until(settings.as_of, times, settings))
    clock = now(times, settings)
    is_ahead = (
        np.zeros(len(times), bool) if clock is None else np.asarray(times > clock + MOST_AHEAD)
    )
    # Without a site file, a record is judged at its own end, whenever that is.
    if clock is not None and is_ahead.any() and settings.site is None:
        is_ahead &= not _runs_on(times, clock + MOST_AHEAD)
    return is_ahead


def misdated(name: str, times: pd.Index) -> str:
    """Say that readings were set aside for being ahead of the clock."""
    return (
        f"{name} has {counted(len(times), 'reading')} dated in the future, from "
        f"{show_time(times.min())}. They were set aside. Check the dates, the logger's clock and "
        "this computer's."
    )


def in_seconds(time: Any, settings: Settings) -> float:
    """Return a table's time as seconds since 1970, and elapsed time as it is."""
    if not isinstance(time, pd.Timestamp):
        return float(time)
    zone = time.tzinfo or logger_zone(settings)
    return float(time.to_pydatetime(warn=False).replace(tzinfo=zone).timestamp())


@dataclass(frozen=True)
class Present:
    """The time that a run judges.

    Attributes
    ----------
    as_of : Timestamp, float or None
        The time up to which readings count; None for the newest, with no station late for it.
    clock : Timestamp or None
        The true present, unless the run is for another time.
    """

    as_of: Any
    clock: pd.Timestamp | None
    moment: Moment


def present(read_at: pd.Index, settings: Settings) -> Present:
    """Return the present, given when the movement was read, less what `is_to_come`."""
    clock, newest = now(read_at, settings), read_at.max()
    if settings.as_of is None:
        if settings.site is None or clock is None:
            stands_for = newest if clock is None else min(newest, clock)
            return Present(None, clock, Moment(in_seconds(stands_for, settings)))
        return Present(max(clock, newest), clock, Moment(in_seconds(clock, settings)))
    start, end = (read(settings.as_of, read_at, settings) for read in (read_time, read_until))
    if clock is None:
        # Elapsed time has no clock, so whoever names a time is looking back.
        return Present(end, None, Moment(end, is_given=True, is_past=True))
    moment = Moment(in_seconds(min(end, clock), settings), True, end < clock - _STILL_PRESENT)
    if start <= clock <= end:
        # Today is not over, so readings that are not yet due are not late.
        return Present(max(clock, newest), clock, moment)
    return Present(end, None, moment)


def guess_times(settings: Settings) -> pd.Index:
    """Return times of the kind that `as_of` is, for when there are no files to say."""
    text = settings.as_of or ""
    is_number = text.replace(".", "", 1).isdecimal() and len(text) != len("20260131")
    return pd.Index([0.0]) if is_number else _ANY_DATE


def guess_moment(settings: Settings) -> Moment:
    """Return the time that a run is for, if its files cannot be read."""
    if settings.as_of is None:
        return Moment(read_clock().timestamp() if settings.site else None)
    try:
        return present(guess_times(settings), settings).moment
    except ValueError:
        return Moment(None)
