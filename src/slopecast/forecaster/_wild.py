"""Keep one wild reading from being taken for a new speed.

A step is *wild* when it is far larger than any that its station has made before. It may be a spike,
a knocked sensor or the start of a surge, and only the next step can tell: a surge goes on.

- From a wild step, the experts forecast as they did from the last origin before it.
- From later origins they see the step in full if the next one confirmed it, and otherwise not.
- What is used at the moment of reading, by other stations and for scoring, never includes it.

The alerts' screening would not do here. It takes out any clear jump that stays, and on a slope that
is read monthly, that can be the year's step.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from slopecast._utils import Flags, Floats, Integers, compiled_exactly
from slopecast.windows import Cutter, Readings, Rows

# The limit, as a multiple of the largest earlier step that was not taken back.
_WILD_FACTOR = 8.0
# A record with fewer steps than this may not have met its wet season, and gets a wider limit.
_SETTLED_STEPS = 24


@compiled_exactly
def _find_wild_steps(target: Floats, bounds: Integers) -> tuple[Floats, Flags, Flags]:
    """Return what to take out of each step, and whether the step is wild, and confirmed.

    That is a wild step's excess over the last ordinary speed, and the same again from a step that
    takes it back. The stations lie end to end in `target`.
    """
    excess = np.zeros(len(target))
    is_wild = np.zeros(len(target), dtype=np.bool_)
    is_confirmed = np.zeros(len(target), dtype=np.bool_)
    for station in range(len(bounds) - 1):
        last_read = -1
        n_steps = 0
        largest = largest_before_wild = ordinary_speed = speed_before = standing = doubted = 0.0
        for cell in range(bounds[station], bounds[station + 1]):
            if np.isnan(target[cell]):
                continue
            if last_read < 0:
                last_read = cell
                continue
            elapsed = cell - last_read
            speed = (target[cell] - target[last_read]) / elapsed
            if is_wild[last_read] and _WILD_FACTOR * speed * speed_before > speed_before**2:
                is_confirmed[last_read] = True
                doubted = 0.0
            # A step that the next one undoes, or that undoes the one before, does not stand.
            net = abs(speed + speed_before)
            largest = max(largest, min(standing, net))
            standing = min(abs(speed), net)
            limit = _WILD_FACTOR * largest * max(_SETTLED_STEPS / max(n_steps, 1), 1.0) ** 2

            if _WILD_FACTOR * abs(speed * elapsed + doubted) < abs(doubted):
                excess[cell] = -doubted
                largest = largest_before_wild
                speed = standing = doubted = 0.0
            elif n_steps and abs(speed) > limit:
                is_wild[cell] = True
                excess[cell] = doubted = (speed - ordinary_speed) * elapsed
                largest_before_wild = largest
            else:
                ordinary_speed = speed
            speed_before = speed
            last_read = cell
            n_steps += 1
    return excess, is_wild, is_confirmed


def _without(readings: Readings, excess: dict[int, Floats]) -> Readings:
    """Take some stations' excess steps out of their target."""
    values = list(readings.values)
    for station, own in excess.items():
        values[station] = values[station].copy()
        values[station][0] -= own.cumsum()
    return replace(readings, values=values)


@dataclass(frozen=True)
class Screened:
    """A record as the experts see it, and as it is scored.

    `excess` has the wild part of each step, for the stations that have any.
    """

    seen: Cutter
    scored: Cutter
    excess: dict[int, Floats]

    @classmethod
    def of(cls, readings: Readings, neighbours: bool, screen: bool) -> Self:
        """Find the wild steps, or without `screen` take every step as it is."""
        excess, unconfirmed, wild = {}, {}, {}
        if screen:
            bounds = np.cumsum([0, *(values.shape[1] for values in readings.values)])
            target = np.concatenate([values[0] for values in readings.values])
            taken_out, is_wild, is_confirmed = _find_wild_steps(target, bounds)
            for station in np.unique(np.searchsorted(bounds, np.flatnonzero(is_wild), "right") - 1):
                own = slice(*bounds[station : station + 2])
                excess[int(station)] = taken_out[own]
                unconfirmed[int(station)] = taken_out[own] * ~is_confirmed[own]
                wild[int(station)] = taken_out[own] * is_wild[own]
        scored = Cutter(_without(readings, excess), neighbours=neighbours)
        if not excess:
            return cls(scored, scored, wild)
        seen = Cutter(_without(readings, unconfirmed), neighbours=neighbours)
        if neighbours:
            seen.others = scored.others
        return cls(seen, scored, wild)

    def of_stations(self, numbers: Integers) -> "Screened":
        """Keep these stations."""
        excess = {new: self.excess[old] for new, old in enumerate(numbers) if old in self.excess}
        seen = self.seen.of_stations(numbers)
        return Screened(seen, self.scored.of_stations(numbers) if excess else seen, excess)

    def wild_part(self, rows: Rows) -> Floats:
        """Return the excess of the step that led to each origin."""
        part = np.zeros(len(rows))
        for station, excess in self.excess.items():
            mine = rows.station == station
            part[mine] = excess[rows.position[mine] - self.seen.readings.starts[station]]
        return part

    def trusted(self, rows: Rows) -> Rows:
        """Move each origin back to the last reading that an ordinary step led to."""
        position = rows.position.copy()
        for station, excess in self.excess.items():
            mine = rows.station == station
            is_read = ~np.isnan(self.seen.readings.values[station][0])
            ordinary = self.seen.readings.starts[station] + np.flatnonzero(is_read & (excess == 0))
            position[mine] = ordinary[np.searchsorted(ordinary, position[mine], "right") - 1]
        return Rows(rows.station, position)
