"""Carry a region's areas from run to run: their numbers, and the levels that their points hold."""

from typing import Any

import numpy as np
import pandas as pd

from slopecast.alerts import LEVEL_TYPE, LEVELS, Level
from slopecast.monitor._memory import PLACE, Memory
from slopecast.region import HELD, SILENT, middle_level


def earlier_areas(memory: Memory) -> Any:
    """Return the points that have been in an area, as `analyse_region` takes them."""
    if not len(memory):
        return None
    return memory.table[["level", "area"]].dropna(subset="area").to_dict("index")


def _numbers_before(stations: pd.DataFrame, memory: Memory) -> pd.Series:
    numbers = memory.table["area"].reindex(stations["station"].astype(str))
    return numbers.set_axis(stations.index).astype("Int64")


def held_numbers(stations: pd.DataFrame, is_held: pd.Series, memory: Memory) -> pd.Series:
    """Return each point's area. One that holds its level stays in the area that gave it."""
    return stations["area"].fillna(_numbers_before(stations, memory).where(is_held))


def remembered_numbers(stations: pd.DataFrame, memory: Memory) -> pd.Series:
    """Return what to remember. An area that has ended keeps its number, in case it comes back."""
    before = _numbers_before(stations, memory)
    has_left = before.isin(stations["area"].dropna()) | (stations["level"] > Level.NORMAL)
    return stations["area"].fillna(before.mask(has_left))


def _held_row(number: int, members: pd.DataFrame) -> dict[str, Any]:
    """Describe an area that the files no longer show."""
    is_silent = (members["health"] == "late").mean() > 0.5
    why = "have gone silent" if is_silent else "no longer show what raised them"
    places = members.reindex(columns=PLACE)
    central = (places - places.median()).abs().sum(axis=1, skipna=False).fillna(np.inf).argmin()
    return {
        "area": number,
        "level": LEVELS[middle_level(members["level"])],
        "points": len(members),
        "unit": members["unit"].iloc[0],
        **places.iloc[central],
        "reason": f"Its points {why}. The level of an earlier run is held until newer readings "
        "clear it, or it is acknowledged.",
        "state": SILENT if is_silent else HELD,
    }


def with_held_areas(areas: pd.DataFrame, stations: pd.DataFrame, memory: Memory) -> pd.DataFrame:
    """Raise each area to the level that most of its points hold, and add those that only hold."""
    areas, rows = areas.copy(), []
    before = memory.table.groupby("area")["level"]
    for number, members in stations.groupby("area"):
        is_own = areas["area"] == number
        level = LEVELS[middle_level(members["level"])]
        if not is_own.any():
            previous = LEVELS[middle_level(before.get_group(number))]
            rows.append(_held_row(number, members) | {"previous_level": previous})
        elif (areas["level"][is_own] < level).all() and (members["previous_level"] >= level).any():
            areas.loc[is_own, "level"] = level
            areas.loc[is_own, "reason"] += f" The {level} of an earlier run is held."
            areas.loc[is_own & (areas["state"] != SILENT), "state"] = HELD
    if rows:
        kinds = {**areas.dtypes, "length_m": "Int64", "rank": float}
        added = pd.DataFrame(rows).reindex(columns=areas.columns).astype(kinds)
        areas = pd.concat([areas.astype(kinds), added], ignore_index=True)
    areas = areas.astype({"level": LEVEL_TYPE})
    areas = areas.sort_values("level", ascending=False, kind="stable", ignore_index=True)
    return areas.assign(rank=np.arange(1, len(areas) + 1))
