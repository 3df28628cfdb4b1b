"""Join the tiles or bursts of one product."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from slopecast._utils import Flags, Floats
from slopecast.io._names import counted
from slopecast.io.points._points import Points
from slopecast.io.points._selection import refuse_many

# Tiles of one track share their dates, but for a few that one of them lacks.
_SHARED_DATES = 0.5
_OTHER_PRODUCT = "Run each product by itself, since each has its own line of sight."


def _refuse_unlike(first: Points, other: Points, names: str) -> None:
    if first.unit != other.unit:
        raise ValueError(f"Only one of {names} gives its unit of length. Pass unit= (--unit).")
    shared = len(first.dates.intersection(other.dates))
    if shared < _SHARED_DATES * min(len(first.dates), len(other.dates)):
        raise ValueError(f"{names} have different dates. {_OTHER_PRODUCT}")
    eastward = [tile.table.get("los_east", pd.Series([np.nan])).median() for tile in (first, other)]
    if eastward[0] * eastward[1] < 0:
        raise ValueError(f"{names} are seen from opposite sides. {_OTHER_PRODUCT}")


def _repeats(table: pd.DataFrame, displacement: Floats) -> Flags:
    """Flag the points that an earlier tile has too, and refuse any with other readings there."""
    rows = np.arange(len(table))
    keys = [table[name] for name in ("id", "longitude", "latitude")]
    first = pd.Series(rows).groupby(keys, dropna=False).transform("first").to_numpy()
    is_repeat = first != rows
    differs = (np.abs(displacement[is_repeat] - displacement[first[is_repeat]]) > 0).any(axis=1)
    if differs.any():
        # The upward and the eastward file of one tile share their points and their dates.
        row = rows[is_repeat][differs][0]
        names = " and ".join(table["tile"].iloc[[first[row], row]])
        raise ValueError(f"{names} have different readings of the same points. {_OTHER_PRODUCT}")
    return is_repeat


def join_tiles(tiles: Sequence[Points], names: Sequence[str]) -> Points:
    """Return the points of all tiles, with a blank on each date that a point's own tile lacks."""
    dates = tiles[0].dates
    for tile, name in zip(tiles[1:], names[1:], strict=True):
        _refuse_unlike(tiles[0], tile, f"{names[0]} and {name}")
        dates = dates.union(tile.dates)
    named = list(zip(tiles, names, strict=True))
    table = pd.concat([tile.table.assign(tile=name) for tile, name in named], ignore_index=True)
    refuse_many(len(table), len(dates))
    displacement = np.full((len(table), len(dates)), np.nan, np.float32)
    starts = np.cumsum([0, *map(len, tiles)])
    for tile, start in zip(tiles, starts, strict=False):
        displacement[start : start + len(tile), dates.get_indexer(tile.dates)] = tile.displacement

    changes = [f"{name}: {change}" for tile, name in named for change in tile.changes]
    if "longitude" in table and (is_repeat := _repeats(table, displacement)).any():
        table, displacement = table[~is_repeat].reset_index(drop=True), displacement[~is_repeat]
        changes.append(f"Read {counted(is_repeat.sum(), 'point')} once that several tiles have.")
    if not table["id"].is_unique:
        table["id"] = table["tile"] + ":" + table["id"]
        changes.append("Put each file's name before its points' names, since those repeat.")
    return Points(dates, displacement, tiles[0].unit, table, tuple(changes))
