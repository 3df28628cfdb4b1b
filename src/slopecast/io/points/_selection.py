"""Choose points while a file is read, so that the others never fill the memory."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from slopecast._utils import Flags, Floats
from slopecast.io._files import naming_the_file

# Each polygon is its rings of (longitude, latitude): the outer one, and then its holes.
Polygons = list[list[Floats]]
Outline = str | PathLike[str] | Mapping[str, Any]
_LEAST_CORNERS = 3

# A gigabyte in single precision.
MAX_READINGS = 250_000_000
_WGS84 = 4326


def _polygons(shape: Any) -> Iterator[Any]:
    if shape["type"] == "Polygon":
        yield shape["coordinates"]
    elif shape["type"] == "MultiPolygon":
        yield from shape["coordinates"]
    else:
        parts = [*shape.get("features", ()), *shape.get("geometries", ()), shape.get("geometry")]
        for part in filter(None, parts):
            yield from _polygons(part)


def _checked(shape: Any) -> Polygons:
    try:
        found = [[np.array(ring, float)[:, :2] for ring in rings] for rings in _polygons(shape)]
    except (TypeError, LookupError, ValueError):
        raise ValueError("the outline is not GeoJSON.") from None
    rings = [ring for polygon in found for ring in polygon]
    if not rings or min(map(len, rings)) < _LEAST_CORNERS:
        raise ValueError("the outline has no Polygon or MultiPolygon.")
    if not all((np.abs(ring) <= [360, 90]).all() for ring in rings):
        raise ValueError("the outline is not in degrees. Export it in WGS 84 (EPSG:4326).")
    return found


def read_polygons(outline: Outline) -> Polygons:
    """Return the polygons of a GeoJSON file or object."""
    if isinstance(outline, Mapping):
        return _checked(outline)
    path = Path(outline)
    with naming_the_file(path):
        try:
            return _checked(json.loads(path.read_bytes()))
        except (json.JSONDecodeError, UnicodeError):
            raise ValueError("it is not GeoJSON. Convert it with ogr2ogr -f GeoJSON.") from None


def is_inside(polygons: Polygons, degrees: Floats) -> Flags:
    """Flag the (longitude, latitude) that are in any of the polygons, and in none of its holes."""
    # Imported here, so that only a run with an outline waits for it.
    from matplotlib.path import Path as Ring

    is_in_any = np.zeros(len(degrees), bool)
    for rings in filter(None, polygons):
        # Counted eastward from its western edge, a polygon may run past the 180th meridian.
        west = rings[0][:, 0].min()
        places = np.column_stack([west + (degrees[:, 0] - west) % 360, degrees[:, 1]])
        is_in_any |= np.logical_xor.reduce([Ring(ring).contains_points(places) for ring in rings])
    return is_in_any


def to_wgs84(x: Floats, y: Floats, system: Any) -> tuple[Floats, Floats]:
    """Return the longitudes and latitudes of projected coordinates."""
    from pyproj import Transformer

    return Transformer.from_crs(system, _WGS84, always_xy=True).transform(x, y)


@dataclass(frozen=True)
class Selection:
    """Which points are wanted, as `read_points` describes it, and how many readings may be kept."""

    box: tuple[float, ...] | None = None
    min_coherence: float | None = None
    polygons: Polygons | None = None

    def __post_init__(self) -> None:
        if self.box is not None and (len(self.box) != 4 or not self.box[1] < self.box[3]):
            raise ValueError(f"box must be (west, south, east, north) in degrees, not {self.box}.")
        if self.min_coherence is not None and not 0 <= self.min_coherence <= 1:
            raise ValueError(f"min_coherence must be from 0 to 1, not {self.min_coherence}.")

    @property
    def takes_all(self) -> bool:
        """Whether no choice was made."""
        return self.box is None and self.min_coherence is None and self.polygons is None

    def keeps(self, table: pd.DataFrame) -> Flags:
        """Flag the wanted rows of a table of points."""
        kept = np.ones(len(table), bool)
        for chosen, needs, option in (
            (self.box, "longitude", "box= (--box)"),
            (self.polygons, "longitude", "polygon= (--polygon)"),
            (self.min_coherence, "coherence", "min_coherence= (--min-coherence)"),
        ):
            if chosen is not None and needs not in table:
                raise ValueError(f"it gives no {needs}, so {option} cannot be used.")
        if self.box is not None:
            west, south, east, north = self.box
            # Counted eastward from the western edge, a box may cross the 180th meridian.
            width = east - west if west <= east else east - west + 360
            kept &= ((table["longitude"] - west) % 360 <= width).to_numpy()
            kept &= table["latitude"].between(south, north).to_numpy()
        if self.polygons is not None:
            kept &= is_inside(self.polygons, table[["longitude", "latitude"]].to_numpy(float))
        if self.min_coherence is not None:
            # In single precision 0.7 is slightly less than 0.7.
            kept &= table["coherence"].to_numpy(np.float32) >= np.float32(self.min_coherence)
        return kept


def refuse_many(n_points: float, n_dates: int) -> None:
    """Refuse more readings than the memory can be expected to hold."""
    if n_points * n_dates > MAX_READINGS:
        raise ValueError(
            f"about {n_points:,.0f} points of {n_dates} dates are past the limit of "
            f"{MAX_READINGS:,} readings. Choose fewer with box= (--box), polygon= (--polygon) or "
            "min_coherence= (--min-coherence)."
        )
