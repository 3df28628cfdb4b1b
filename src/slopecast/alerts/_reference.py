"""Stations on stable ground show when the instrument or the base has moved.

Their *shift* is taken out of every station's readings, and is exactly 0 until they show one. A
single reference may be noisy, knocked or on the slide itself, so it is never enough for that:

- Of several, at least two and a majority must move the same way, and only the least move counts.
- One that is read alone counts only for a step that has stayed, and that most stations share.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from slopecast._utils import Floats, Integers, compiled_exactly, loop_step
from slopecast.motion import (
    CLEAR,
    DIFFERENT,
    LEAST_READINGS,
    MEMORY,
    Station,
    lengths,
    one_later,
    read_stations,
    screen,
    target_columns,
)
from slopecast.records import Clock, Monitoring, as_list, expected_intervals

# A reference's last reading stands for this many of its intervals. Another's move is its own if it
# has stood alone for as long, and at this many times the move that would be clear of any's noise.
_PATIENCE = 3.0
_ASTRAY = 2.0


@dataclass(frozen=True)
class Referenced:
    """A table relative to its references.

    Attributes
    ----------
    site : Monitoring
        With the shift taken out of the target.
    moved_at, sizes : arrays
        Each time, in the clock's numbers, by which the shift had clearly changed again, and its
        whole size then.
    """

    site: Monitoring
    moved_at: Floats
    sizes: Floats


@loop_step
def _agreed(moves: Floats) -> float:
    """Return the move that at least two, and a majority, have made or exceeded."""
    ordered, needed = np.sort(moves), len(moves) // 2 + 1
    return float(max(ordered[-needed], 0.0) + min(ordered[needed - 1], 0.0))


@compiled_exactly
def _follow(
    time: Floats, position: Floats, clear: Floats, steps: Floats, patience: Floats
) -> tuple[Floats, Floats]:
    """Return one component's shift at each time, and the change in it that is clear of noise.

    `position`, `clear` and `steps` have a row for each reference. A silent one's position is NaN.
    """
    shift, least = np.zeros(len(time)), np.full(len(time), np.inf)
    origin, agreed_at = np.full(len(position), np.nan), np.full(len(position), time[0])
    now, has_moved, scatter = 0.0, False, 0.0
    for i in range(len(time)):
        live = np.flatnonzero(~np.isnan(position[:, i]))
        for j in live:
            if np.isnan(origin[j]):
                origin[j] = position[j, i] - now
        moves, noise = position[live, i] - origin[live] - now, clear[live, i]
        if len(live) == 1:
            now += steps[live[0], i]
        if len(live) > 1:
            # Noise that wanders shows less from reading to reading than between two references.
            clear_moves = np.abs(moves) > np.maximum(noise, DIFFERENT * np.sqrt(scatter))
            has_moved |= _agreed(moves * clear_moves) != 0
            now += _agreed(moves) * has_moved
            apart = min(np.diff(np.sort(moves)).min(), noise.min())
            scatter += (apart**2 - scatter) / MEMORY
        # What one has moved by itself is forgotten, or it would later vouch for another's move.
        for j in live:
            if abs(position[j, i] - origin[j] - now) <= _ASTRAY * noise.max():
                agreed_at[j] = time[i]
            elif time[i] - agreed_at[j] > patience[i]:
                origin[j], agreed_at[j] = position[j, i] - now, time[i]
            least[i] = min(least[i], max(clear[j, i], DIFFERENT * np.sqrt(scatter)))
        shift[i] = now
    return shift, least


def _last_at(time: Floats, when: Floats) -> Integers:
    """Return the last reading up to each time; -1 if there is none."""
    return np.searchsorted(time, when, side="right") - 1


def _is_shared(step: float, component: int, times: Floats, others: list[Station]) -> bool:
    """Say whether most stations that were read between two times have made about this step."""
    votes = []
    for one in others:
        before, after = _last_at(one.time, times)
        if 0 <= before < after:
            moved = one.values[component, after] - one.values[component, before]
            votes.append(abs(moved - step) < abs(step) / 2)
    return sum(votes) > len(votes) / 2


def _evidence(
    reference: Station, others: list[Station], time: Floats, clock: Clock
) -> tuple[Floats, Floats, Floats, Floats]:
    """Return a reference's part of what `_follow` takes, by component."""
    track = screen(reference, clock)
    leaps, own = track.leaps, reference.time[track.kept]
    position = leaps.newest + leaps.leap * ~track.is_declared + one_later(leaps.jump.cumsum(axis=1))
    clear = CLEAR * np.sqrt(2) * one_later(track.noise.error)
    steps = np.zeros((len(position), len(time)))
    for component, i in zip(*leaps.jump.nonzero(), strict=True):
        size = leaps.jump[component, i]
        if _is_shared(size, component, own[[i - 1, i + 1]], others):
            steps[component, np.searchsorted(time, own[i + 1])] = size

    # A frozen reference still says that nothing has moved.
    read, kept = _last_at(reference.time, time), _last_at(own, time)
    patience = _PATIENCE * expected_intervals(reference.time)[read]
    is_live = (read + 1 >= LEAST_READINGS) & (time - reference.time[read] <= patience)
    position = np.where(is_live, position[:, kept], np.nan)
    return position, clear[:, kept], steps, np.where(is_live, patience, 0)


def _own_shift(station: Station, time: Floats, shift: Floats, clock: Clock) -> Floats:
    """Return the shift at a station's readings. A frozen value and a logger's zero stay such."""
    own = np.pad(shift, ((0, 0), (1, 0)))[:, _last_at(time, station.time) + 1]
    has_changed = (np.nan_to_num(np.diff(station.values)) != 0).any(axis=0)
    last_change = np.maximum.accumulate(np.arange(len(station.time)) * np.r_[True, has_changed])
    return own[:, last_change] * ~screen(station, clock).is_dropout


def _times_of_moves(shift: Floats, least: Floats) -> Integers:
    """Return the places at which the shift has clearly changed since the last such."""
    moves = []
    said: Floats = np.zeros(len(shift))
    for i in np.flatnonzero((shift != one_later(shift)).any(axis=0)):
        if (np.abs(shift[:, i] - said) > least[:, i]).any():
            moves.append(i)
            said = shift[:, i]
    return np.array(moves, dtype=np.int64)


def relative_to(site: Monitoring, target: Any, reference: Any, offsets: Any = None) -> Referenced:
    """Take the references' shift out of the target, from readings up to each time only.

    The table remembers that in its `attrs`, so that nothing is taken out twice.
    """
    names = [] if reference is None else as_list(reference)
    if not names or site.frame.attrs.get("relative_to"):
        return Referenced(site, np.zeros(0), np.zeros(0))
    known = [] if site.stations is None else list(site.stations)
    if {*names} - {*known}:
        raise ValueError(f"reference names {names}, but the stations are {known}.")
    if {*names} == {*known}:
        raise ValueError("Every station is a reference. Name only those on stable ground.")
    stations = [one for one in read_stations(site, target, offsets) if len(one.time)]
    references = [one for one in stations if one.name in names]
    others = [one for one in stations if one.name not in names]
    frame = site.frame.copy(deep=False)
    frame.attrs["relative_to"] = names
    unmoved = Referenced(replace(site, frame=frame), np.zeros(0), np.zeros(0))
    if not references:
        return unmoved

    time = np.unique(np.concatenate([one.time for one in references]))
    parts = [_evidence(one, others, time, site.clock) for one in references]
    *by_reference, patience = (np.stack(part, axis=-2) for part in zip(*parts, strict=True))
    found = [_follow(time, *own, patience.max(axis=0)) for own in zip(*by_reference, strict=True)]
    shift, least = np.stack(found, axis=1)
    if not shift.any():  # a shortcut
        return unmoved

    by_row, row_time = np.zeros((len(shift), len(site.codes))), site.clock.numbers(site.times)
    rows_of = dict(site.station_rows())
    for one in stations:
        rows, own = rows_of[one.name], _own_shift(one, time, shift, site.clock)
        by_row[:, rows] = own[:, _last_at(one.time, row_time[rows])]
    for column, own in zip(target_columns(target), by_row, strict=True):
        frame[column] = site.numbers(column) - own
    moves = _times_of_moves(shift, least)
    return Referenced(replace(site, frame=frame), time[moves], lengths(shift[:, moves]))
