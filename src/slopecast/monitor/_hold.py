"""A level falls only on newer readings, or by acknowledgement: for stations and points alike.

The alerts judge the files as they are now. Files shrink, restart and vanish, so here their verdict
meets what earlier runs found. A raised level that the files no longer show falls only if

1. someone has acknowledged it since it was last shown; or there are newer readings, and
2. the files still show it, at that time or later, so that the alerts themselves lowered it; or
3. the readings that showed it are unchanged, so that it is the rules that were changed; or
4. the newer readings have gone on for `STEP_DOWN`, for each level that it falls.

With `Rules.may_rejudge`, 3 needs no newer readings.
"""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from slopecast._utils import Floats
from slopecast.alerts import LEVEL_TYPE, LEVELS, Level
from slopecast.monitor._memory import PLACE, TIMES, Memory, read_stored_times
from slopecast.monitor._rules import MOST_AHEAD, Rules, own_option
from slopecast.records import Clock, listed_times, show_time

# The pace at which the alerts lower a level, so that losing a file never lowers one sooner.
STEP_DOWN = "7D"
ABSENT = "It is not in the data now."
_BLIND = ("late", "stuck")


@dataclass(frozen=True)
class Files:
    """What the files hold now.

    Attributes
    ----------
    readings : callable
        From a station's name to the times of its readings, in the clock's numbers, and the values.
    alerts : DataFrame, optional
        For instruments, the level at every reading.
    scene : array, optional
        For points, all of their readings, since a point's level rests on its neighbours too.
    """

    clock: Clock
    as_of: Any
    rules: Rules
    readings: Callable[[Any], tuple[Floats, Floats]]
    alerts: pd.DataFrame | None = None
    scene: np.ndarray | None = None

    @cached_property
    def _present(self) -> float:
        times = (time for time in (self.as_of, self.rules.clock) if time is not None)
        return max(float(self.clock.numbers([time])[0]) for time in times)

    @cached_property
    def _scene_checksum(self) -> int:
        return zlib.crc32(np.ascontiguousarray(self.scene).data)

    def numbers(self, times: pd.Series) -> Floats:
        """Return times in the clock's numbers, with NaN for a blank."""
        numbers = np.full(len(times), np.nan)
        numbers[times.notna()] = self.clock.numbers(times.dropna())
        return numbers

    def is_acknowledged(self, name: Any, shown: float) -> bool:
        """Say whether a level was let go. Later readings that show it overrule that."""
        if self.rules.clock is not None:
            # A level from a date that has not come can only be answered now.
            leeway = self.clock.duration(MOST_AHEAD)
            shown = self._present - leeway if shown > self._present + leeway else shown
        times = listed_times(own_option(self.rules.acknowledged, name, True))
        signed = (self.clock.numbers([time], "acknowledged")[0] for time in times)
        return any(time <= self._present and not time < shown for time in signed)

    def still_show(self, name: Any, level: Level, shown: float) -> bool:
        """Say whether the alerts have this level at the time `shown`, or later."""
        if self.alerts is None:
            return False
        own = self.alerts[(self.alerts["station"] == name) & (self.alerts["level"] >= level)]
        return bool((self.clock.numbers(own["date"]) >= shown).any())

    def checksum(self, name: Any, until: float) -> float:
        """Return a number that changes with any reading up to a time."""
        if self.scene is not None:
            return self._scene_checksum
        time, values = self.readings(name)
        return zlib.crc32(np.ascontiguousarray(values[time <= until]).tobytes())


def _steps_down(newer: Floats, clock: Clock) -> int:
    """Count the levels that newer readings have earned. A gap earns none, a reading at most one."""
    if len(newer) < 2:
        return 0
    covered = float(np.median(np.diff(newer))) * (len(newer) - 1)
    return int(min(covered / clock.duration(STEP_DOWN), len(newer) - 1))


def _lowered(row: Any, files: Files) -> tuple[Level, bool]:
    """Return how far a raised level may fall toward what the files show, and whether it is held."""
    before, now = Level(row.previous_level), Level(row.level)
    if files.is_acknowledged(row.station, row.shown):
        return now, False
    time = files.readings(row.station)[0] if row.is_read else np.zeros(0)
    if not len(time):
        return before, True
    is_live = now != Level.NO_DATA and row.health not in _BLIND
    is_unchanged = np.isnan(row.shown) or files.checksum(row.station, row.shown) == row.checksum
    if time[-1] <= row.seen_until:
        return (now, False) if files.rules.may_rejudge and is_unchanged else (before, True)
    if files.still_show(row.station, before, row.shown) or (is_live and is_unchanged):
        return now, False
    if not is_live:
        return before, True
    earned = LEVELS.index(before) - _steps_down(time[time > row.shown], files.clock)
    return (LEVELS[earned], True) if earned > LEVELS.index(now) else (now, False)


def _held_reason(row: Any) -> str:
    origin = "an earlier run" if pd.isna(row.last_shown) else show_time(row.last_shown)
    held = (
        f"The {row.level} of {origin} is held until newer readings clear it, or it is acknowledged."
    )
    return f"{held} {'The files now show less: ' if row.is_read else ''}{row.reason}"


def _with_absent(now: pd.DataFrame, memory: Memory, as_of: Any) -> pd.DataFrame:
    """Add a row for each station that is expected, and not there."""
    now = now.assign(is_read=now["newest_reading"].notna(), is_absent=False)
    absent = memory.without(now["station"].astype(str)).table.index
    if absent.empty:
        return now.reset_index(drop=True)
    rows = {"station": absent, "level": Level.NO_DATA, "health": "late", "reason": ABSENT}
    added = pd.DataFrame(rows | {"since": as_of, "is_read": False, "is_absent": True})
    return pd.concat([now, added], ignore_index=True).astype({"level": LEVEL_TYPE})


def _later(first: pd.Series, second: pd.Series) -> pd.Series:
    return first.where(second.isna() | (first >= second), second)


def hold(now: pd.DataFrame, memory: Memory, files: Files) -> pd.DataFrame:
    """Lay what earlier runs found over what the files show.

    `now` has each station's `station`, `level`, `since`, `health`, `reason` and `newest_reading`.
    The result has the same rows and then those of absent stations, with `previous_level`,
    `previous_health`, `is_held`, `is_absent`, and the rest of what `remember` needs.
    """
    table = _with_absent(now.astype({"health": str}), memory, files.as_of)
    before = memory.table.reindex(table["station"].astype(str)).reset_index(drop=True)
    since, newest, shown = (read_stored_times(before[k], files.clock, files.as_of) for k in TIMES)
    table = table.astype({"since": since.dtype, "newest_reading": since.dtype})
    shown = shown.fillna(newest).fillna(since)
    table[["previous_level", "previous_health"]] = before[["level", "health"]]
    table["sensor"] = before["sensor"].where(table["is_absent"], table.get("sensor"))
    table[["checksum", *PLACE]] = before[["checksum", *PLACE]]
    table["shown"], table["seen_until"] = files.numbers(shown), files.numbers(_later(newest, shown))

    levels, is_held = table["level"].to_numpy(object), np.zeros(len(table), bool)
    would_fall = (before["level"] > Level.NORMAL) & (before["level"] > table["level"])
    for row in table[would_fall].itertuples():
        levels[row.Index], is_held[row.Index] = _lowered(row, files)
    table["level"], table["is_held"] = pd.Categorical(levels, dtype=LEVEL_TYPE), is_held

    is_same, is_raised = table["level"] == before["level"], table["level"] > Level.NORMAL
    read_until = table["newest_reading"]
    table["last_shown"] = _later(read_until, shown.where(before["level"] > Level.NORMAL))
    table["last_shown"] = table["last_shown"].mask(is_held & is_same, shown).where(is_raised)
    table.loc[~is_raised | ~is_same, "checksum"] = np.nan
    is_fresh = is_raised & ~is_held & (table["last_shown"] == read_until)
    fresh = zip(table["station"][is_fresh], files.numbers(read_until[is_fresh]), strict=True)
    table.loc[is_fresh, "checksum"] = [files.checksum(name, until) for name, until in fresh]

    table.loc[is_held & ~is_same, "since"] = read_until
    table["since"] = table["since"].mask(is_same & (is_held | (since < table["since"])), since)
    table["since"] = table["since"].fillna(files.as_of)
    table.loc[is_held & ~(read_until >= newest) & newest.notna(), "health"] = "late"
    table.loc[is_held, "reason"] = [_held_reason(row) for row in table[is_held].itertuples()]
    table["seen_until"] = _later(read_until, newest)
    table["newest_reading"] = read_until.fillna(newest)
    return table.drop(columns=["shown", "is_read"])


def remember(held: pd.DataFrame) -> Memory:
    """Return what the next run must know, from the result of `hold`."""
    rows = held.assign(newest_reading=held["seen_until"])
    rows[PLACE] = rows[PLACE].where(rows["level"] > Level.NORMAL, axis=0)
    return Memory.of(rows)
