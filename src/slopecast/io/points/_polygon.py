"""The outline of the ground that is wanted, from GeoJSON."""

import json
from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from slopecast._utils import Flags, Floats
from slopecast.io._files import naming_the_file

# Each polygon is its rings of (longitude, latitude): the outer one, and then its holes.
Polygons = list[list[Floats]]
Outline = str | PathLike[str] | Mapping[str, Any]
_LEAST_CORNERS = 3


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
