"""Velocity and acceleration, over a ladder of windows that each last twice the one before.

A window looks back from a reading over blocks of 1, 1, 2, 4 and 8 times its duration. The move from
one block's mean to the next is a velocity, so a window has four: the present one, and three ever
older. A block holds at least one reading, so gaps and uneven times need no special case. The ladder
passes through one day, over which the sun's swing cancels.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from slopecast._utils import Flags, Floats, compiled_exactly, loop_step
from slopecast.motion._noise import (
    CLEAR,
    DIFFERENT,
    MEMORY,
    NOISE_PER_ZIGZAG,
    SLACK,
    TICK_ERROR,
    WILDEST_SAMPLE,
)
from slopecast.motion._stations import MOST_COMPONENTS
from slopecast.motion._track import Track, in_any, signed

# In days, from a tenth of a second to eleven years.
_DURATIONS = 2.0 ** np.arange(-20, 13)
# A window lasts at most this many days, unless the readings are so sparse that it holds few.
_LONGEST = 256.0
_BLOCK_LENGTHS = np.array([1.0, 1.0, 2.0, 4.0, 8.0])
_BLOCKS = len(_BLOCK_LENGTHS)
# A window is measured again after this share of its duration, or of a day if that is less.
_REFRESH = 1 / 8
# Until a window has learned how its means wander, the shorter one's counts as this many samples.
_GUESS_SAMPLES = 3.0
# Means over a day or more stray by at most this many times a reading's noise, so that no event in
# a record's past can hide movement for long.
_MOST_WANDER = 8.0
# In a rise, the present velocity exceeds the third by this many standard errors.
_CLEAR_RISE = 3.5
# A velocity is precise if its error is under this share of it.
PRECISE = 0.1
# The present velocity covers a day or more; in a younger record, this share of its age.
YOUNG_SHARE = 1 / 8

WINDOW = np.dtype(
    [
        ("duration", float),
        # It was measured at reading `first`, and stands for those before `stop`.
        ("first", np.int64),
        ("stop", np.int64),
        # From the newest back, along the newest's heading. Those that the record lacks are NaN.
        ("speed", float, _BLOCKS - 1),
        ("error", float, _BLOCKS - 1),
        ("age", float, _BLOCKS - 1),  # the days from each one's middle to the reading
        ("period", float),  # the days that the newest covers
        # The most that the speed can be, by the windows half and a quarter as long.
        ("latest", float),
        ("heading", float, MOST_COMPONENTS),
    ]
)
_STATE = np.dtype(
    [
        ("opens", np.int64, _BLOCKS),  # each block's first reading
        ("due", float),
        # The error of a block's mean, from the mean squares of the means' bends and zigzags.
        ("wander", float),
        ("bends", float),
        ("zigzags", float),
        ("samples", float),
    ]
)
# The velocity is signed; for components, it is the speed.
PRESENT = np.dtype([("velocity", float), ("error", float), ("period", float)])
# What only tables and plots need. `age` is the days from the velocity's middle to the reading.
DETAILS = np.dtype([("age", float), ("acceleration", float), ("acceleration_error", float)])
Records = Any


@dataclass(frozen=True)
class Motion:
    """How a station moves. Rates are per day.

    Attributes
    ----------
    track : Track
        Its readings.
    present : array of PRESENT
        The best estimate at each reading: from the shortest window that is precise, or else the
        longest that no shorter one contradicts.
    details : array of DETAILS
        The same readings' acceleration; empty unless it was asked for.
    rises : array of WINDOW
        Every window, at every reading, in which the speed has risen twice, clear of the noise.
    newest : array of WINDOW
        All windows at the last reading, from the shortest.
    """

    track: Track
    present: Records
    details: Records
    rises: Records
    newest: Records


@loop_step
def _rung_of(duration: float, near: int) -> int:
    """Return the longest window that fits in `duration`, looking from the rung `near`."""
    rung = near
    while rung + 1 < len(_DURATIONS) and _DURATIONS[rung + 1] <= duration * (1 + SLACK):
        rung += 1
    while rung > 0 and _DURATIONS[rung] > duration * (1 + SLACK):
        rung -= 1
    return rung


@loop_step
def _average_blocks(
    means: Floats, opens: Any, duration: float, time: Floats, sums: Floats, newest: Floats, i: int
) -> None:
    """Fill `means` with each block's 1 / bursts, time (NaN before the record) and position."""
    stop = i + 1
    for block in range(_BLOCKS):
        if stop == 0:
            means[block, 0], means[block, 1] = 1, np.nan
            continue
        opening = time[stop - 1] - _BLOCK_LENGTHS[block] * duration * (1 - SLACK)
        first = min(opens[block], stop - 1)
        while time[first] < opening:
            first += 1
        opens[block] = first
        share = 1 / (stop - first)
        means[block, 0] = 1 / max(sums[stop, 0] - sums[first, 0], 1)
        means[block, 1] = (sums[stop, 1] - sums[first, 1]) * share
        for c in range(len(newest)):
            # Only the next reading settles this one, so it is taken as it arrived.
            total = sums[i, c + 2] + newest[c, i] if block == 0 else sums[stop, c + 2]
            means[block, c + 2] = (total - sums[first, c + 2]) * share
        stop = first


@loop_step
def _measure_speeds(window: Any, means: Floats, now: float) -> None:
    """Set the heading of the newest move, and each velocity along it."""
    n_components = means.shape[1] - 2
    distance = 0.0
    for c in range(n_components):
        distance += (means[0, c + 2] - means[1, c + 2]) ** 2
    distance = np.sqrt(distance)
    for c in range(n_components):
        moved = means[0, c + 2] - means[1, c + 2]
        window.heading[c] = moved / distance if moved else 1.0 * (c == 0 and distance == 0)
    window.period = means[0, 1] - means[1, 1]
    for b in range(_BLOCKS - 1):
        moved = 0.0
        for c in range(n_components):
            moved += window.heading[c] * (means[b, c + 2] - means[b + 1, c + 2])
        window.speed[b] = moved / (means[b, 1] - means[b + 1, 1])
        window.age[b] = now - (means[b, 1] + means[b + 1, 1]) / 2


@loop_step
def _along(window: Any, errors: Floats, i: int) -> float:
    """Return the components' errors at reading `i` as one along a window's heading."""
    if len(errors) == 1:
        return errors[0, i]
    square = 0.0
    for c in range(len(errors)):
        square += (window.heading[c] * errors[c, i]) ** 2
    return np.sqrt(square)


@loop_step
def _measure_errors(window: Any, means: Floats, noise: float, least: float) -> None:
    """Set the velocities' errors. A mean's falls with its count, but not below `least`."""
    for b in range(_BLOCKS - 1):
        newer = max(noise**2 * means[b, 0], least**2)
        older = max(noise**2 * means[b + 1, 0], least**2)
        window.error[b] = np.sqrt(newer + older) / (means[b, 1] - means[b + 1, 1])


@loop_step
def _learn_wander(
    state: Any, window: Any, means: Floats, noise: float, guess: float, weight: float
) -> None:
    """Learn how far the means stray, as with the sun or the air. Only going back proves that."""
    if not np.isnan(window.speed[1]):
        newer, older = 1 / window.period, 1 / (means[1, 1] - means[2, 1])
        bend = (window.speed[0] - window.speed[1]) ** 2
        bend /= newer**2 + (newer + older) ** 2 + older**2
        zigzag = max(min(window.speed[0] / newer, -window.speed[1] / older), 0.0) ** 2
        wildest = (WILDEST_SAMPLE * window.error[0] / newer) ** 2
        state.samples = min(state.samples + weight, MEMORY)
        state.bends += (min(bend, wildest) - state.bends) * weight / state.samples
        state.zigzags += (min(zigzag, wildest) - state.zigzags) * weight / state.samples
    own = np.sqrt(min(state.bends, NOISE_PER_ZIGZAG**2 * state.zigzags))
    state.wander = own + (guess - own) * _GUESS_SAMPLES / (_GUESS_SAMPLES + state.samples)
    if window.duration >= 1:
        state.wander = min(state.wander, _MOST_WANDER * noise)


@loop_step
def _differ(one: Any, other: Any) -> bool:
    """Say whether two windows' present velocities are further apart than their errors allow."""
    square = 0.0
    for c in range(MOST_COMPONENTS):
        square += (one.speed[0] * one.heading[c] - other.speed[0] * other.heading[c]) ** 2
    return square > (DIFFERENT * (one.error[0] + other.error[0])) ** 2


@loop_step
def _settle_on(ladder: Records) -> int:
    """Return the shortest window that is precise, or else the longest that agrees with all shorter.

    A long window lags behind a slope that speeds up, so a clear speed never gives way to a lower.
    """
    best = 0
    for k in range(1, len(ladder)):
        speed, error = ladder[best].speed[0], ladder[best].error[0]
        is_lagging = speed > CLEAR * error and speed - ladder[k].speed[0] > DIFFERENT / 2 * error
        if is_lagging or error <= PRECISE * speed:
            break
        for j in range(k):
            if _differ(ladder[j], ladder[k]):
                return best
        if ladder[k].error[0] < error:
            best = k
    return best


@loop_step
def _latest(window: Any, shorter: Records) -> float:
    most = np.inf
    for other in shorter:
        along = 0.0
        for c in range(MOST_COMPONENTS):
            along += other.speed[0] * other.heading[c] * window.heading[c]
        most = min(most, along + DIFFERENT * other.error[0])
    return most


@loop_step
def _accelerate(detail: Any, ladder: Records, n_components: int) -> None:
    """Set the acceleration from the shortest window in which it is clear, or else the longest."""
    for window in ladder:
        if np.isnan(window.speed[1]):
            return
        sign = window.heading[0] if n_components == 1 else 1.0
        between = window.age[1] - window.age[0]
        detail.acceleration = sign * (window.speed[0] - window.speed[1]) / between
        detail.acceleration_error = np.sqrt(window.error[0] ** 2 + window.error[1] ** 2) / between
        if abs(detail.acceleration) > DIFFERENT * detail.acceleration_error:
            return


@loop_step
def _most_wander(states: Records, shortest: int, longest: int) -> float:
    most = 0.0
    for k in range(shortest, longest + 1):
        most = max(most, states[k].wander)
    return most


@loop_step
def _is_clear_rise(window: Any, wander: float) -> bool:
    """Say whether a rising speed is clear of the noise, and has moved further than `wander`."""
    v0, v1, v2, _ = window.speed
    e0, e1, e2, _ = window.error
    is_clear = v0 - v2 > _CLEAR_RISE * np.sqrt(e0**2 + e2**2) and v1 - v2 > np.sqrt(e1**2 + e2**2)
    return is_clear and v0 * (window.age[1] - window.age[0]) > wander


@loop_step
def _running_sums(time: Floats, is_first: Flags, settled: Floats) -> Floats:
    """Return the sums of bursts, times and positions before each reading, and after the last."""
    sums = np.zeros((len(time) + 1, 2 + len(settled)))
    for i in range(len(time)):
        sums[i + 1, 0] = sums[i, 0] + is_first[i]
        sums[i + 1, 1] = sums[i, 1] + time[i]
        for c in range(len(settled)):
            sums[i + 1, c + 2] = sums[i, c + 2] + settled[c, i]
    return sums


@compiled_exactly
def _scan(
    time: Floats,
    is_first: Flags,
    settled: Floats,
    newest: Floats,
    noise: Floats,
    tick: Floats,
    present: Records,
    details: Records,
) -> tuple[Records, Records]:
    """Improve `present`, which starts as the plain velocity. Return the rises and last ladder."""
    sums = _running_sums(time, is_first, settled)
    means = np.zeros((_BLOCKS, 2 + len(settled)))
    ladder = np.zeros(len(_DURATIONS), WINDOW)
    states = np.zeros(len(_DURATIONS), _STATE)
    rises = np.zeros(len(_DURATIONS), WINDOW)
    n_rises = shortest = longest = plain = best = 0
    # The window from which `best` was sought. It stands until one of those is measured again.
    sought_from = -1
    for i in range(1, len(time)):
        # 1. The windows run from the reading interval to the record's age.
        interval = time[i] - time[i - 1]
        shortest = _rung_of(interval, shortest)
        longest = _rung_of(min(time[i], max(_LONGEST, _BLOCK_LENGTHS[-1] * interval)), longest)

        # 2. Measure those that are due, and keep the rises.
        for k in range(shortest, longest + 1):
            window, state = ladder[k], states[k]
            if time[i] < state.due:
                continue
            weight = min((time[i] - time[window.first]) / _DURATIONS[k], 1.0)
            window.duration, window.first = _DURATIONS[k], i
            state.due = time[i] + _REFRESH * min(window.duration, 1.0) * (1 - SLACK)
            _average_blocks(means, state.opens, window.duration, time, sums, newest, i)
            _measure_speeds(window, means, time[i])
            error, rounding = _along(window, noise, i), _along(window, tick, i) * TICK_ERROR
            _measure_errors(window, means, error, max(state.wander, rounding / np.sqrt(2)))
            _learn_wander(state, window, means, error, states[max(k - 1, 0)].wander, weight)
            if k >= sought_from:
                sought_from = -1
            is_rising = window.speed[0] > window.speed[1] > window.speed[2]
            if is_rising and _is_clear_rise(window, _most_wander(states, shortest, longest)):
                if n_rises == len(rises):
                    rises = np.concatenate((rises, rises))
                window.stop = np.searchsorted(time, state.due)
                window.latest = _latest(window, ladder[max(k - 2, shortest) : k])
                rises[n_rises] = window
                n_rises += 1

        # 3. Where the plain velocity is not precise, a window's takes its place.
        now = present[i]
        age = now.period / 2
        plain = _rung_of(now.period, plain)
        k = min(max(plain, shortest), longest)
        # Its two readings stray as the means of any shorter window do.
        now.error = max(now.error, np.sqrt(2) * _most_wander(states, shortest, k) / now.period)
        if now.error > PRECISE * abs(now.velocity):
            if sought_from != k or best > longest:
                best, sought_from = k + _settle_on(ladder[k : longest + 1]), k
            window = ladder[best]
            now.velocity = window.speed[0] * (window.heading[0] if len(settled) == 1 else 1.0)
            now.error, now.period, age = window.error[0], window.period, window.age[0]
        if len(details):
            details[i].age = age
            _accelerate(details[i], ladder[k : longest + 1], len(settled))
    return rises[:n_rises], ladder[shortest : longest + 1 if len(time) > 1 else 0]


@compiled_exactly
def _rises_at(
    first: int, time: Floats, is_first: Flags, settled: Floats, newest: Floats, noise: Floats
) -> bool:
    """Say whether a window shows a rise from reading `first` on, were the noise all white."""
    sums = _running_sums(time, is_first, settled)
    means = np.zeros((_BLOCKS, 2 + len(settled)))
    window, opens = np.zeros(1, WINDOW)[0], np.zeros(_BLOCKS, np.int64)
    for i in range(first, len(time)):
        for k in range(_rung_of(time[i] - time[i - 1], 0), _rung_of(time[i], 0) + 1):
            opens[:] = 0
            _average_blocks(means, opens, _DURATIONS[k], time, sums, newest, i)
            _measure_speeds(window, means, time[i])
            _measure_errors(window, means, _along(window, noise, i), 0.0)
            if window.speed[0] > window.speed[1] and _is_clear_rise(window, 0.0):
                return True
    return False


def may_be_rising(track: Track, first: int) -> bool:
    """Say whether `measure` could find a rise that stands for reading `first` or a later one.

    For the last few readings this is far quicker than measuring, which learns from all of them.
    """
    first = max(int(np.searchsorted(track.time, track.time[max(first, 0)] - _REFRESH)), 1)
    if len(track.time) - first > MEMORY:
        return True
    positions = track.leaps.settled, track.leaps.newest
    return bool(_rises_at(first, track.time, track.is_first, *positions, track.noise.error))


@compiled_exactly
def _plain_periods(time: Floats, has_slipped: Flags, least_period: float) -> Floats:
    """Return what a plain velocity covers. A slip is known only at the reading after it."""
    periods = np.full(len(time), np.nan)
    for i in range(1, len(time)):
        since = time[i] - time[i - 1 - has_slipped[i - 1]]
        periods[i] = max(min(least_period, YOUNG_SHARE * time[i]), since)
    return periods


def measure(track: Track, *, in_detail: bool = False) -> Motion:
    """Measure a station's motion. Its velocity covers a day or more, unless it is `in_detail`."""
    settled, newest = track.leaps.settled, track.leaps.newest
    periods = _plain_periods(track.time, in_any(track.leaps.is_slip), 0.0 if in_detail else 1.0)
    plain = track.moved(settled, newest, periods)
    present = np.empty(len(track.time), PRESENT)
    present["velocity"] = signed(plain) / periods
    present["error"] = track.step_error / periods
    present["period"] = periods
    details = np.full(len(present) * in_detail, np.nan, DETAILS)
    error, _, tick = track.noise
    found = _scan(track.time, track.is_first, settled, newest, error, tick, present, details)
    return Motion(track, present, details, *found)
