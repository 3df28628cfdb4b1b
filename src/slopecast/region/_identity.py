"""Let an area keep its number from run to run, and say what has become of it."""

import numpy as np
import pandas as pd

from slopecast._utils import Integers
from slopecast.alerts import LEVEL_TYPE
from slopecast.region._own_levels import NORMAL

NEW, ROSE, FELL, SAME, SILENT, HELD = "new", "rose", "fell", "same", "silent", "held"


def middle_level(levels: pd.Series) -> int:
    """Return the level that at least half of an area's points have, as its code."""
    codes = pd.Categorical(levels, dtype=LEVEL_TYPE).codes
    return int(np.sort(codes)[len(codes) // 2])


def numbers(members: list[pd.Series], before: pd.DataFrame) -> Integers:
    """Return the number of each area, given the ids of its points and their `area` before.

    The largest overlaps are settled first, so the larger part of an area that splits keeps its
    number. Any other area takes the next that is free.
    """
    known = before["area"].dropna().astype(int)
    overlaps = [
        (-count, k, number)
        for k, ids in enumerate(members)
        for number, count in known.reindex(ids).value_counts().items()
    ]
    found = np.zeros(len(members), int)
    for _, k, number in sorted(overlaps):
        if not found[k] and number not in found:
            found[k] = number
    is_new = found == 0
    found[is_new] = known.to_numpy().max(initial=0) + 1 + np.arange(is_new.sum())
    return found


def with_states(areas: pd.DataFrame, before: pd.DataFrame | None) -> pd.DataFrame:
    """Add each area's `previous_level`, and its `state` unless it is silent already."""
    codes = np.full(len(areas), -1)
    state = areas["state"]
    if before is not None:
        earlier = before.dropna(subset="area").groupby("area")["level"].agg(list).map(middle_level)
        codes = earlier.astype(float).reindex(areas["area"]).fillna(-1).to_numpy(int)
        now = areas["level"].cat.codes.to_numpy()
        changes = np.select([codes <= NORMAL, now > codes, now < codes], [NEW, ROSE, FELL], SAME)
        state = state.fillna(pd.Series(changes, areas.index, dtype=str))
    previous = pd.Categorical.from_codes(codes, dtype=LEVEL_TYPE)
    return areas.assign(state=state, previous_level=previous)
