"""The decision table: a point's level, from its guards and from whether its neighbours agree."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from slopecast._utils import Flags, Integers
from slopecast.region._levels import ALARM, NO_DATA, NORMAL, WARNING, WATCH


@dataclass(frozen=True)
class Facts:
    """What is known of each point by itself."""

    # What the guards give, what the user's limits alone give, and what those keep giving.
    own_level: Integers
    limit_level: Integers
    lasting_limit_level: Integers
    is_late: Flags
    # Whether its fitted velocity passes the fixed speed, and whether each newest reading does.
    is_fast: Flags
    stays_fast: Flags
    # Whether its fitted velocity, and not one reading, is what passes a limit.
    is_sustained: Flags
    # Whether its whole record shows a speed-up beyond chance, or hints at the guards' warning.
    speeds_up: Flags
    is_hinted: Flags
    has_jumped: Flags
    has_no_neighbours: Flags
    # Whether the record is too short to clear what the guards have raised.
    is_short: Flags

    def of(self, rows: Integers) -> "Facts":
        """Return those of some points."""
        return Facts(*(values[rows] for values in vars(self).values()))


def _table(
    facts: Facts, is_in_area: Flags | bool, is_steady: Flags | bool
) -> Iterator[tuple[Flags, Integers | int]]:
    """Yield the rows: which points each one is for, and the level that it gives them."""
    is_raised = facts.own_level > NORMAL
    is_past_limit = facts.limit_level > NORMAL
    # No still neighbours speak against it.
    is_undisputed = is_in_area | facts.has_no_neighbours
    gathers_pace = facts.speeds_up | (facts.is_hinted & facts.is_short)
    is_movement = facts.is_sustained | facts.has_jumped
    # To one point's guards, a steady acceleration from rest looks like a speed that doubles.
    highest = np.where(is_steady, WARNING, ALARM)

    yield facts.lasting_limit_level > NORMAL, facts.lasting_limit_level
    yield facts.stays_fast, facts.own_level
    yield is_undisputed & gathers_pace, np.minimum(facts.own_level, highest)
    yield is_undisputed & is_past_limit & is_movement, facts.limit_level
    yield facts.speeds_up | facts.is_hinted | is_past_limit, WATCH
    yield is_raised & (facts.is_fast | facts.has_jumped), WATCH
    yield is_raised & (facts.has_no_neighbours | facts.is_short), WATCH


def decide(facts: Facts, is_in_area: Flags | bool, is_steady: Flags | bool) -> Integers:
    """Return the highest level that any row gives each point, before its area's is laid over it.

    `is_steady` says that a point keeps pace with an area whose acceleration is steady.
    """
    level = np.minimum(facts.own_level, np.where(facts.is_late, NO_DATA, NORMAL))
    for is_met, given in _table(facts, is_in_area, is_steady):
        level = np.where(is_met, np.maximum(level, given), level)
    return level
