"""Two guards that compare a measurement with a size: the user's limits, and the fixed speeds.

Neither learns from the past, but for the sensor's jitter, which no movement one way can raise.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from slopecast._utils import Flags, Floats, compiled_exactly
from slopecast.alerts._findings import FIRST_JUDGED, Evidence, Finding
from slopecast.alerts._levels import NORMAL, WARNING, WATCH, Cause
from slopecast.alerts._limits import TIME_POWERS, Limit
from slopecast.motion import DIFFERENT, SLACK, Track, in_any, lengths, one_later, signed
from slopecast.records import Clock

# Cruden and Varnes (1996) end their "very slow" class at 1.6 m a year. Ten times is our choice.
WATCH_MM_A_DAY = 4.4
_WARNING_MM_A_DAY = 44.0
# A leap that comes more than this many days after the reading before cannot wait for the next.
# It lets a daily round skip a weekend.
_SPARSE_INTERVAL = 3.0


class Measured(NamedTuple):
    """A limit's quantity at each reading, over `period` days.

    `as_read` takes the newest reading at its word. `borne_out` leaves a leap out until the next
    reading shows that it has stayed, and leaves out a step against all earlier movement for good.
    """

    limit: Limit
    as_read: Floats
    borne_out: Floats
    period: Floats


def measure_limit(track: Track, limit: Limit, clock: Clock) -> Measured:
    """Measure what a limit limits. Without a period that is over a day, or since the start."""
    days = np.nan if limit.quantity == "displacement" else 1.0
    if limit.period is not None:
        days = clock.duration(limit.period) / track.day
    # Between readings further apart than the period, the slope is taken to have moved evenly.
    period = np.maximum(days, track.intervals)
    leaps = track.leaps
    settled, newest = leaps.settled, leaps.newest
    if leaps.jump.any():
        slips = (leaps.jump * leaps.may_be_movement).cumsum(axis=1)
        settled, newest = settled + slips, newest + one_later(slips)

    def if_it_stood_at(now: Floats) -> Floats:
        if np.isnan(days):
            return lengths(now)
        moved = track.moved(settled, now, period)
        if limit.quantity == "velocity":
            return signed(np.divide(moved, period, out=moved))
        if limit.quantity == "displacement":
            return lengths(moved) * days / period
        moved_before = track.moved(settled, now, 2 * period) - moved
        has_two_periods = track.time >= 2 * period * (1 - SLACK)
        return np.maximum(lengths(moved) - lengths(moved_before), 0) / period**2 * has_two_periods

    def with_leaps(is_counted: Flags) -> Floats:
        return if_it_stood_at(np.add(newest, leaps.leap, out=newest.copy(), where=is_counted))

    is_leap = (leaps.leap != 0) & ~track.is_declared
    as_read = with_leaps(is_leap)
    if not is_leap.any():  # a shortcut
        return Measured(limit, as_read, as_read, period)
    counts_at_once = leaps.may_be_movement & (track.intervals > _SPARSE_INTERVAL * (1 + SLACK))
    borne_out = with_leaps(counts_at_once)
    waited = in_any(is_leap & ~counts_at_once)[:-1].nonzero()[0]
    stayed = if_it_stood_at(settled)[waited]
    is_larger = np.abs(stayed) > np.abs(borne_out[waited + 1])
    borne_out[waited[is_larger] + 1] = stayed[is_larger]
    return Measured(limit, as_read, borne_out, period)


class Reach(NamedTuple):
    """The largest size that a limit's quantity passes at each reading, whatever the limit's are.

    `sure` is borne out. `if_true` awaits confirmation, and shows no more than `watch` unless the
    leap `may_be_movement`.
    """

    sure: Floats
    if_true: Floats
    may_be_movement: Flags


def reach(evidence: Evidence, found: Measured) -> Reach:
    """Take off what noise may add. Over a period that the user chose, a reading counts plainly."""
    track, borne_out = evidence.motion.track, np.abs(found.borne_out)
    margin: Floats | float = 0.0
    if found.limit.period is None and found.limit.quantity == "velocity":
        margin = DIFFERENT * np.sqrt(2) * lengths(track.noise.jitter) / found.period
    # A speed that one period's noise hides may be clear over several.
    over_several = np.minimum(borne_out, evidence.clear_speed - evidence.motion.present["error"])
    sure = np.fmax(borne_out - margin, over_several)
    return Reach(sure, np.abs(found.as_read) - margin, in_any(track.leaps.may_be_movement))


def threshold(track: Track, limit: Limit, size: float) -> float:
    """Return the least measurement that reaches one of a limit's sizes."""
    return float(size * track.day ** TIME_POWERS[limit.quantity] * (1 - SLACK))


def _passes(evidence: Evidence, found: Measured, cause: Cause) -> Iterator[Finding]:
    """Find where each of a limit's sizes is passed, and where that awaits confirmation."""
    limit, reached = found.limit, reach(evidence, found)
    for level, size in limit.by_level.items():
        least = threshold(evidence.motion.track, limit, size)
        numbers = found.period, size, limit.quantity
        rows = (reached.sure >= least).nonzero()[0]
        yield Finding.at(rows, level, cause, found.borne_out, *numbers)

        leaps = (reached.if_true >= least).nonzero()[0]
        waiting = [(leaps, WATCH), (leaps[reached.may_be_movement[leaps]], level)]
        if cause == Cause.PAST_LIMIT:
            waiting.append(((np.abs(found.as_read) >= least).nonzero()[0], NORMAL))
        for own, if_true in waiting:
            yield Finding.at(own, if_true, Cause.UNCONFIRMED, found.as_read, *numbers)


def the_plan(evidence: Evidence, plan: list[Measured]) -> Iterator[Finding]:
    """Ask whether one of the user's limits is passed."""
    for found in plan:
        yield from _passes(evidence, found, Cause.PAST_LIMIT)


def unless_overruled(plan: list[Limit], millimetres: float) -> dict[int, float]:
    """Return the fixed speeds, less those for which the user's limits on velocity stand in."""
    own = [pair for one in plan if one.quantity == "velocity" for pair in one.by_level.items()]
    fixed = {WATCH: WATCH_MM_A_DAY / millimetres, WARNING: _WARNING_MM_A_DAY / millimetres}
    return {
        level: speed
        for level, speed in fixed.items()
        if not any(other == level or (other < level and size >= speed) for other, size in own)
    }


@compiled_exactly
def _ever_steps_at(speed: float, time: Floats, settled: Floats, leap: Floats) -> bool:
    """Say whether any step may be so fast. If none is, nor is a velocity over any longer time."""
    for i in range(1, len(time)):
        most = 0.0
        for c in range(len(settled)):
            most += abs(settled[c, i] - settled[c, i - 1]) + abs(leap[c, i])
        if most >= speed * (time[i] - time[i - 1]) * (1 - SLACK):
            return True
    return False


def fixed_speeds(evidence: Evidence, plan: list[Limit], clock: Clock) -> Iterator[Finding]:
    """Ask whether it is fast for any slope: over a day, or longer if noise hides a day's move."""
    track, millimetres = evidence.motion.track, evidence.millimetres
    if millimetres is None:
        return
    leaps = track.leaps
    may_pass = _ever_steps_at(WATCH_MM_A_DAY / millimetres, track.time, leaps.settled, leaps.leap)
    if not may_pass:  # a shortcut
        return
    limit = Limit("velocity", None, unless_overruled(plan, millimetres))
    numbers = evidence.motion.present["velocity"], evidence.motion.present["period"]
    findings = [
        Finding.at(
            (evidence.clear_speed >= speed).nonzero()[0], level, Cause.TOO_FAST, *numbers, speed
        )
        for level, speed in limit.by_level.items()
    ]
    findings += _passes(evidence, measure_limit(track, limit, clock), Cause.TOO_FAST)
    for finding in findings:
        # Before there is any measure of noise, only a limit of the user's applies.
        yield finding.from_reading(FIRST_JUDGED)
