"""What a guard is given, and what it gives back."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from slopecast._utils import Floats, Integers
from slopecast.alerts._history import Precedents, recall
from slopecast.alerts._levels import Cause
from slopecast.motion import CLEAR, Motion

# The reading, counted from 0, that gives a first idea of the noise.
FIRST_JUDGED = 3


@dataclass(frozen=True)
class Evidence:
    """One station's measurements. `millimetres` make its unit, if speeds are known."""

    motion: Motion
    millimetres: float | None

    @cached_property
    def speed(self) -> Floats:
        """The present speed at each reading."""
        return np.abs(self.motion.present["velocity"])

    @property
    def clear_speed(self) -> Floats:
        """The distance that it makes in a day, or in less if it covers less; 0 within noise."""
        present = self.motion.present
        in_a_day = self.speed * np.minimum(present["period"], 1)
        return np.where(self.speed > CLEAR * present["error"], in_a_day, 0)

    @cached_property
    def history(self) -> Precedents:
        """What the slope has done before each reading."""
        present, track = self.motion.present, self.motion.track
        return recall(track.time, self.speed, present["error"], present["period"], track.step_error)


class Finding(NamedTuple):
    """A level that a guard gives at some readings, and the numbers for its sentence at each.

    `measured` was measured over `span` days, and set `against` a limit on `quantity`, if any. With
    the cause `UNCONFIRMED`, the level is the one that the next reading may bear out.
    """

    level: int
    cause: Cause
    rows: Integers
    measured: Floats
    span: Floats
    against: float = np.nan
    quantity: str = "velocity"

    @classmethod
    def at(
        cls, rows: Integers, level: int, cause: Cause, measured: Floats, span: Floats, *limit: Any
    ) -> "Finding":
        """Make one from arrays with an entry for every reading."""
        return cls(level, cause, rows, measured[rows], span[rows], *limit)

    def from_reading(self, first: int) -> "Finding":
        """Leave out the readings before `first`."""
        if not len(self.rows) or self.rows[0] >= first:
            return self
        kept = self.rows >= first
        return self._replace(
            rows=self.rows[kept], measured=self.measured[kept], span=self.span[kept]
        )
