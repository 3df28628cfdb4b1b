"""Where the stations are."""

import numpy as np
import pandas as pd

from slopecast.monitor._formats import require_degrees
from slopecast.monitor._memory import PLACE

METRES = ["easting", "northing"]
# On a sphere of the Earth's mean radius, which is within 0.6% anywhere.
_METRES_PER_DEGREE = 111_195


def read_coordinates(given: pd.DataFrame | None, problems: list[str]) -> pd.DataFrame | None:
    """Return the pairs of coordinates, by the stations' names as text.

    Wrong positions cost only the map: they are added to `problems`, and stop no alert.
    """
    if given is None or given.empty:
        return None
    columns = [name for pair in (PLACE, METRES) if set(pair) <= set(given) for name in pair]
    try:
        if not columns:
            raise ValueError(f"They need the columns {PLACE} or {METRES}.")
        coordinates = given[columns].astype(float).set_axis(given.index.map(str))
        if PLACE[0] in coordinates:
            require_degrees(*coordinates[PLACE].to_numpy().T)
    except ValueError as error:
        problems.append(f"The coordinates were not used. {error}")
        return None
    return coordinates[~coordinates.index.duplicated()].dropna(how="all")


def in_metres(coordinates: pd.DataFrame) -> pd.DataFrame:
    """Return `easting` and `northing`, from whichever pair places more stations."""
    pairs = [coordinates[pair].dropna() for pair in (METRES, PLACE) if pair[0] in coordinates]
    placed = max(pairs, key=len)
    if METRES[0] in placed or placed.empty:
        return placed.set_axis(METRES, axis=1)
    longitude, latitude = placed.to_numpy().T
    # The remainder keeps a site on the 180th meridian in one piece.
    east = (longitude - longitude[0] + 180) % 360 - 180
    east *= np.cos(np.radians(latitude.mean()))
    degrees = pd.DataFrame({"easting": east, "northing": latitude - latitude[0]}, placed.index)
    return degrees * _METRES_PER_DEGREE
