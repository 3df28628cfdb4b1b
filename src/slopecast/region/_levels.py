"""The one level of a site or an area, and what has become of each area since the last run."""

import numpy as np
import pandas as pd

from slopecast._utils import Integers
from slopecast.alerts import LEVEL_TYPE, LEVELS, Level

# A station that cannot be judged needs someone's attention sooner than a normal one.
URGENCY = [Level.ALARM, Level.WARNING, Level.WATCH, Level.NO_DATA, Level.NORMAL]
# Radar loses some points to snow and plants in any season. With more gone, a slope could hide.
SILENT_POINTS = 0.2

NO_DATA, NORMAL, WATCH, WARNING, ALARM = range(len(LEVELS))
NEW, ROSE, FELL, SAME, SILENT, HELD = "new", "rose", "fell", "same", "silent", "held"


def site_level(levels: pd.Series, *, of_points: bool = False) -> Level:
    """Return the highest raised level; else `no_data` if any station has it; else `normal`.

    Of a satellite's points, up to a fifth may have `no_data` in a scene that is `normal`.
    """
    most_urgent = min(map(Level, levels.unique()), key=URGENCY.index, default=Level.NO_DATA)
    is_covered = of_points and (levels == Level.NO_DATA).mean() <= SILENT_POINTS
    return Level.NORMAL if most_urgent == Level.NO_DATA and is_covered else most_urgent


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
