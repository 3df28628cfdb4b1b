"""A station's movement, once its sensor's faults are taken out."""

from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from slopecast._utils import Flags, Floats, Integers, compiled_exactly
from slopecast.motion._leaps import Leaps, find_leaps
from slopecast.motion._noise import Noise, first_in_burst, measure_noise
from slopecast.motion._repeats import dropouts, frozen_runs
from slopecast.motion._stations import Station
from slopecast.records import Clock

_Entry = TypeVar("_Entry", bound=np.generic)


@dataclass(frozen=True)
class Track:
    """A station's screened readings. Frozen values and a logger's zeros are not among them.

    Attributes
    ----------
    day : float
        A day in the clock's numbers. If their unit is unknown, the first interval stands for it.
    time, intervals : arrays of (reading,)
        Days since the first reading, and since the one before.
    step_error : array of (reading,)
        The standard error of the move between two readings.
    noise, leaps : arrays of (component, reading)
        Nothing at a reading may use what only the next reading settles.
    is_first : array of (reading,)
        Whether the reading is the first of its burst, or in none.
    is_declared : array of (reading,)
        Whether it follows a declared offset whose size had to be estimated.
    has_changed, is_partial : arrays of (reading,)
        Whether it differs from the last; and whether it lacks a component.
    kept : array of (reading,)
        Each one's place among all the station's readings.
    repeats, is_dropout : arrays of (all readings,)
        How often a frozen value has been repeated, else 0; and whether it is a logger's zero.
    """

    day: float
    time: Floats
    intervals: Floats
    step_error: Floats
    noise: Noise
    leaps: Leaps
    is_first: Flags
    is_declared: Flags
    has_changed: Flags
    is_partial: Flags
    kept: Integers
    repeats: Integers
    is_dropout: Flags

    def moved(self, settled: Floats, now: Floats, periods: Floats) -> Floats:
        """Return the move to `now` from where `settled` stood `periods` before each reading."""
        return _moved(self.time, settled, now, periods)


@compiled_exactly
def _moved(time: Floats, settled: Floats, now: Floats, periods: Floats) -> Floats:
    """Interpolate between earlier readings only. Before the record, the slope stood still."""
    moved = np.zeros(now.shape)
    before = 0
    for i in range(1, len(time)):
        when = max(min(time[i] - periods[i], time[i - 1]), 0.0)
        while time[before] > when:
            before -= 1
        while time[before + 1] <= when:
            before += 1
        share = (when - time[before]) / (time[before + 1] - time[before])
        for c in range(len(now)):
            step = settled[c, before + 1] - settled[c, before] if share else 0.0
            moved[c, i] = now[c, i] - settled[c, before] - share * step
    return moved


def lengths(vectors: Floats) -> Floats:
    """Return the length of each (component, reading) column."""
    return np.abs(vectors[0]) if len(vectors) == 1 else np.sqrt((vectors**2).sum(axis=0))


def signed(vectors: Floats) -> Floats:
    """Return a lone component as it is, and otherwise the lengths."""
    return vectors[0] if len(vectors) == 1 else lengths(vectors)


def in_any(by_component: Floats | Flags) -> Flags:
    """Flag the readings at which any component is set."""
    if len(by_component) == 1:
        return np.asarray(by_component[0], dtype=bool)
    return np.logical_or.reduce(by_component)


def one_later(values: NDArray[_Entry]) -> NDArray[_Entry]:
    """Move each entry to the next reading, at which it is known."""
    later = np.zeros(values.shape, values.dtype)
    later[..., 1:] = values[..., :-1]
    return later


def _stacked(by_component: list[Any]) -> Any:
    """Join like named tuples into one whose arrays are (component, reading)."""
    fields = zip(*by_component, strict=True)
    return type(by_component[0])(
        *(one[0][None] if len(one) == 1 else np.array(one) for one in fields)
    )


def _carried_forward(values: Floats) -> tuple[Floats, Flags]:
    """Fill in each missing component with its last reading, and flag the readings that lack one.

    A component that has not been read yet stands still at its first reading, and is not missed.
    """
    is_read = ~np.isnan(values)
    if is_read.all():
        return np.require(values, float, ["C", "W"]), np.zeros(values.shape[1], dtype=bool)
    filled = pd.DataFrame(values.T).ffill().bfill().fillna(0.0).to_numpy().T.copy()
    return filled, np.asarray((~is_read & (is_read.cumsum(axis=1) > 0)).any(axis=0))


def screen(station: Station, clock: Clock) -> Track:
    """Screen the readings of a station that has some."""
    time = station.time - station.time[0]
    day = 1.0 if clock.in_days or len(time) < 2 else float(time[1])
    raw, is_partial = _carried_forward(station.values)
    # A vector is frozen, or zero, only if all its components are.
    whole = raw[0] if len(raw) == 1 else lengths(raw)
    repeats = frozen_runs(whole)
    is_dropout = dropouts(whole)
    kept = ((repeats == 0) & ~is_dropout).nonzero()[0].astype(np.int32)
    # Otherwise the rounding of another station's start could tip a comparison of times.
    time = (time[kept] / day).round(10)

    values = raw.take(kept, axis=1)
    has_changed = (values != one_later(values)).any(axis=0)
    is_first = first_in_burst(time)
    is_declared = np.zeros(len(time), dtype=bool)
    noise = [measure_noise(time, component, is_first) for component in values]
    values -= raw[:, :1]
    for place, size in station.offsets:
        first = np.searchsorted(kept, place)
        if size is None:
            is_declared[first : first + 1] = True
        else:
            values[:, first:] -= size[:, None]
    leaps = [find_leaps(time, values[c], noise[c].error, is_declared) for c in range(len(values))]
    all_noise = _stacked(noise)
    return Track(
        day=day,
        time=time,
        intervals=time - one_later(time),
        step_error=np.sqrt(2) * lengths(all_noise.error),
        noise=all_noise,
        leaps=_stacked(leaps),
        is_first=is_first,
        is_declared=is_declared,
        has_changed=has_changed,
        is_partial=is_partial[kept],
        kept=kept,
        repeats=repeats,
        is_dropout=is_dropout,
    )
