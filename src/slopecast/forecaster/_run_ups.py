"""Find the origins at which a slope is running away, by the alerts' own guard and measurements."""

from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from slopecast._utils import Floats, Integers, ratio
from slopecast.alerts import Evidence, Rises, running_away
from slopecast.intervals import ByRow
from slopecast.motion import LEAST_READINGS, Motion, Station, may_be_rising, measure, screen
from slopecast.records import DAYS_PER_YEAR, SECONDS, Clock, Role
from slopecast.windows import Readings, Rows

_IN_DAYS = Clock(0.0, SECONDS["d"])
# Water and heat rise fast too, and fail nothing.
_MAY_FAIL = (Role.MOVEMENT, Role.COORDINATE, Role.OTHER)
# A run-up is averaged in blocks between these edges, which count back in parts of its length.
_EDGES = np.array([0, 1, 2, 3, 4, 5, 7, 9, 12, 16, 21, 27])
# Blocks from over this many run-ups ago are left out, but for the newest few.
_OLDEST = 2.0
_ALWAYS_FITTED = 4
# The slope's earlier speeds are those from over this many run-ups ago, once it had a few readings.
_EARLIER = 1.5
_FIRST_SPEED = 4
# A velocity over more than this many intervals, or days, is an average.
_AVERAGED = 1.5
# One noisy or doubted reading can hide a rise, so it stands for this many readings more.
_STANDS = 1
# A run-up of over so many readings is halved if its newest block is this many times as fast as the
# slowest in that half, and has moved by so many errors.
_MANY_READINGS, _STEEP, _CLEAR = 40, 3.0, 5.0


@dataclass(frozen=True)
class RunUps(ByRow):
    """The run-ups at some origins. Times are in steps, and positions rise the way that it runs.

    Attributes
    ----------
    row, heading, lasted : arrays of (run-up,)
        The origin's row number; 1 if the target rises, else -1; how far back the rise is seen.
    step, record : arrays of (run-up,)
        The days in a step; the speed now, over the highest that the slope has come back from.
    age, position, error : arrays of (run-up, block)
        The means of ever older readings. The age is NaN for a block that is left out.
    """

    row: Integers
    heading: Floats
    lasted: Floats
    step: Floats
    record: Floats
    age: Floats
    position: Floats
    error: Floats


def _days_of_running(motion: Motion) -> Floats:
    """Return the length of the shortest rise that runs away at each reading, or infinity."""
    days = np.full(len(motion.present), np.inf)
    # With no unit the guard excuses nothing as slight, so a forecast is the same in every unit.
    evidence = Evidence(motion, None)
    if (rises := Rises.of(evidence)) is not None:
        for finding in running_away(evidence, rises):
            np.minimum.at(days, finding.rows, finding.span)
        days[_STANDS:] = np.where(np.isinf(days[_STANDS:]), days[:-_STANDS], days[_STANDS:])
    return days


def _days_for_noise(motion: Motion, now: Integers) -> Floats:
    """Where noise hides single speeds, give each block as many readings as the alerts' velocity."""
    time, period = motion.track.time, motion.present["period"][now]
    is_averaged = period > _AVERAGED * np.maximum(motion.track.intervals[now], 1)
    # An outage makes that velocity long, but is no noise.
    n_readings = now + 1 - np.searchsorted(time, time[now] - period, "right")
    return is_averaged * (time[now] - time[np.maximum(now - _EDGES[-1] * n_readings, 0)])


def _blocks(motion: Motion, now: Integers, days: Floats) -> tuple[Floats, Floats, Floats]:
    """Return each block's age in days, position and error. A doubted newest reading is left out."""
    time, leaps = motion.track.time, motion.track.leaps
    per_part = np.round((now - np.searchsorted(time, time[now] - days)) / _EDGES[-1])
    stop = now + (leaps.leap[0, now] == 0)
    edges = np.maximum(stop[:, None] - np.outer(np.maximum(per_part, 1).astype(int), _EDGES), 0)
    count = np.where(np.diff(edges), -np.diff(edges), np.nan)

    def means(values: Floats) -> Floats:
        return -np.diff(np.append(0, values.cumsum())[edges]) / count

    position = means(leaps.settled[0])
    age = np.maximum(time[now, None] - means(time), 0)
    is_old = age > _OLDEST * days[:, None]
    is_old[:, :_ALWAYS_FITTED] = False
    error = motion.track.noise.error[0, now, None] / np.sqrt(count)
    return np.where(is_old, np.nan, age), position, error


def _newest_part(motion: Motion, now: Integers, days: Floats) -> Floats:
    """Halve a run-up of many readings for as long as its newer half is a steep rise by itself.

    Otherwise the blocks would average its last, fastest readings away.
    """
    time = motion.track.time
    while True:
        age, position, error = _blocks(motion, now, days / 2)
        moved = np.abs(np.diff(position))
        speeds = moved / np.diff(age)
        is_long = now - np.searchsorted(time, time[now] - days) > _MANY_READINGS
        is_steep = speeds[:, 0] > _STEEP * np.fmin.reduce(speeds, axis=1)
        is_halved = is_long & is_steep & (moved[:, 0] > _CLEAR * error[:, 0])
        if not is_halved.any():
            return days
        days = np.where(is_halved, days / 2, days)


def _record(motion: Motion, now: Integers, days: Floats) -> Floats:
    """Return the speed that is sure at `now`, over the highest that the slope has come back from.

    That is any speed from before a run-up of `days`, and any since that has surely been halved.
    """
    present, time = motion.present, motion.track.time
    # A speed over part of a day counts only in part, as it does for the alerts.
    share = np.minimum(present["period"], 1)
    speed = np.abs(present["velocity"])
    peak = np.maximum.accumulate((speed * share)[_FIRST_SPEED:])
    before = np.searchsorted(time[_FIRST_SPEED:], time[now] - _EARLIER * days)
    sure = np.maximum(speed - 2 * present["error"], 0) * share
    highest = np.maximum.accumulate(sure[_FIRST_SPEED:])
    at_most = ((speed + 2 * present["error"]) * share)[_FIRST_SPEED:]
    halved = np.maximum.accumulate(np.where(at_most < highest / 2, highest, 0))
    return ratio(sure[now], np.maximum(peak[before], halved[now - _FIRST_SPEED]))


def _of_station(target: Floats, steps: Integers, rows: Integers, step: float) -> RunUps | None:
    """Return the run-ups at these steps of one station. A step lasts `step` days."""
    read = np.flatnonzero(~np.isnan(target[: steps.max() + 1]))
    if len(read) < LEAST_READINGS:
        return None
    track = screen(Station(None, read, read * step, target[None, read], []), _IN_DAYS)
    kept = read[track.kept]
    now = np.searchsorted(kept, steps, "right") - 1
    if not may_be_rising(track, now.min() - _STANDS):  # a shortcut
        return None
    motion = measure(track)
    days = _days_of_running(motion)[now]
    is_running = np.isfinite(days) & (kept[now] == steps) & (now + 1 >= LEAST_READINGS)
    if not is_running.any():
        return None
    now, days = now[is_running], days[is_running]

    days = np.minimum(np.maximum(days, _days_for_noise(motion, now)), track.time[now])
    record = _record(motion, now, days)
    days = _newest_part(motion, now, days)
    age, position, error = _blocks(motion, now, days)
    heading = np.where(position[:, 0] < position[:, 2], -1.0, 1.0)
    blocks = age / step, position * heading[:, None], error
    past = days / step, np.full(len(now), step), record
    return RunUps(rows[is_running], heading, *past, *blocks)


def find_run_ups(readings: Readings, rows: Rows) -> RunUps | None:
    """Return the run-ups at `rows`, each from the readings up to its origin. Most have none."""
    if readings.roles[readings.columns[0]] not in _MAY_FAIL:
        return None
    step = DAYS_PER_YEAR / (readings.grid.steps_per_year or DAYS_PER_YEAR)
    steps = rows.position - readings.starts[rows.station]
    by_station = (
        _of_station(readings.values[station][0], steps[mine], mine, step)
        for station, mine in rows.by_station()
    )
    found = [run_ups for run_ups in by_station if run_ups is not None]
    return reduce(add, found) if found else None
