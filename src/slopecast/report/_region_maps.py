"""Maps of many points as small pictures, whose size does not grow with the number of points."""

import base64
import io
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from slopecast._utils import Flags, Floats, Integers
from slopecast.report._svg import number_ticks, round_step
from slopecast.report._text import distance, number

_METRES_A_DEGREE = 111_195.0
_MARGIN = 0.06
_LEAST_WIDTH_M = 50.0
# No map is more than this many times as wide as high, or as high as wide.
_WIDEST, _TALLEST = 2.0, 1.25
# A map leaves out up to this share of the points, if they lie so many scenes' widths away.
_STRAY_SHARE = 0.01
_STRAY_EXTENTS = 2.0
_MOST_TICKS = 4
# A label nearer to an end than this share of the map would run off it.
_TICK_MARGIN = 0.08
# The radius of a dot, as a share of the picture's width.
_DOT_SHARES = (0.0015, 0.009)

# Red moves away from the satellite and blue toward it, as InSAR's own viewers have it. The hues
# are ColorBrewer's RdBu, which stays readable with weak colour vision, about a grey centre.
VELOCITY_COLOURS = ["#67001f", "#d6302b", "#f4a582", "#d3d6da", "#92c5de", "#2f7fc1", "#053061"]
_CLASS_SHARES = np.array([-20, -5, -1, 1, 5, 20])
# The still class is wider than this many of the usual standard errors.
_STILL_NOISES = 3.0
_STILL_QUANTILE = 0.8
LEVEL_COLOURS = {
    "normal": "#c4dfc8",
    "no_data": "#7a828b",
    "watch": "#dcb400",
    "warning": "#f07f13",
    "alarm": "#b3261e",
}


def local_metres(table: pd.DataFrame, centre: tuple[float, float]) -> Floats:
    """Return metres east and north of a longitude and latitude, also across the date line."""
    east = (table["longitude"] - centre[0] + 180) % 360 - 180
    north = table["latitude"] - centre[1]
    return _METRES_A_DEGREE * np.column_stack([east * np.cos(np.radians(centre[1])), north])


def is_stray(places: Floats) -> Flags:
    """Flag the few places so far from the rest that they would shrink the map to a dot."""
    few = max(int(_STRAY_SHARE * len(places)), 1)
    if len(places) <= 4 * few:
        return np.zeros(len(places), bool)
    low, high = np.sort(places, axis=0)[[few, -1 - few]]
    reach = _STRAY_EXTENTS * max(*(high - low), _LEAST_WIDTH_M)
    return ((places < low - reach) | (places > high + reach)).any(axis=1)


@dataclass(frozen=True)
class Frame:
    """The ground that a map shows, in metres, and the map's width in pixels."""

    middle: Floats
    size: Floats
    pixels: int

    @classmethod
    def around(cls, places: Floats, pixels: int, zoom_out: float = 1.0) -> Self:
        """Return a frame that holds the places, with `zoom_out` times their extent."""
        low, high = places.min(axis=0), places.max(axis=0)
        width, height = (high - low) * zoom_out * (1 + 2 * _MARGIN)
        width = max(width, height / (_TALLEST if zoom_out == 1 else 1), _LEAST_WIDTH_M)
        height = max(height, width / _WIDEST) if zoom_out == 1 else width
        return cls((low + high) / 2, np.array([width, height]), pixels)

    def shares(self, places: Floats) -> Floats:
        """Return how far right and down each place lies, from 0 to 1."""
        return 0.5 + (places - self.middle) / self.size * [1, -1]

    def ticks(self, centre: tuple[float, float]) -> list[list[tuple[float, str]]]:
        """Return round longitudes and latitudes, each with how far right or down it lies."""
        scale = _METRES_A_DEGREE * np.array([np.cos(np.radians(centre[1])), 1])
        middle, size = centre + self.middle / scale, self.size / scale
        found = []
        for axis, (way, sides) in enumerate([(1, "EW"), (-1, "NS")]):
            reach = size[axis] * (0.5 - _TICK_MARGIN)
            ticks = []
            for value, text in number_ticks(
                middle[axis] - reach, middle[axis] + reach, _MOST_TICKS
            ):
                degrees, decimals = (value + 180) % 360 - 180, len(text.partition(".")[2])
                label = f"{abs(degrees):.{decimals}f}°{sides[int(degrees < 0)]}"
                ticks.append((0.5 + way * (value - middle[axis]) / size[axis], label))
            found.append(ticks)
        return found

    def scale_bar(self) -> dict[str, Any]:
        """Return a round length, and its share of the map's width."""
        metres = round_step(self.size[0] / 10)
        return {"text": distance(metres), "share": metres / self.size[0]}

    def draw(self, places: Floats, classes: Integers, colours: list[str], bold: Any) -> str:
        """Return a PNG as a data address. Later points cover earlier; `bold` ones are larger."""
        shape = np.array([self.pixels, round(self.pixels * self.size[1] / self.size[0])])
        shares = self.shares(places)
        is_inside = np.all((shares >= 0) & (shares <= 1), axis=1)
        radius = self.pixels * np.clip(0.22 / np.sqrt(is_inside.sum() + 1), *_DOT_SHARES)
        radii = np.where(bold, max(1.4 * radius, self.pixels / 300), radius)[is_inside]
        picture = Image.new("P", tuple(shape.tolist()))
        picture.putpalette(bytes.fromhex("".join(colour[1:] for colour in ["#ffffff", *colours])))
        canvas = ImageDraw.Draw(picture)
        dots = ((shares[is_inside] * shape).tolist(), radii.tolist(), classes[is_inside].tolist())
        for centre, own_radius, kind in zip(*dots, strict=True):
            canvas.circle(centre, own_radius, fill=kind + 1)
        buffer = io.BytesIO()
        picture.save(buffer, "PNG")
        return f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"


def velocity_edges(stations: pd.DataFrame) -> Floats:
    """Return round limits of the classes of velocity, with most of the scene in the still one."""
    usual = stations["velocity"].abs().quantile(_STILL_QUANTILE)
    noise = _STILL_NOISES * stations["velocity_error"].median()
    still = max(usual, noise)
    return _CLASS_SHARES * (round_step(still) if still > 1e-12 else 1.0)


def close_up_edges(edges: Floats, velocity: Floats) -> Floats:
    """Return classes wide enough that an area's fastest points are not all in the last one."""
    fastest = np.abs(np.nan_to_num(velocity)).max() / _CLASS_SHARES[-1]
    return edges if fastest <= edges[3] else _CLASS_SHARES * round_step(fastest / 2)


def velocity_key(edges: Floats) -> list[tuple[str, str]]:
    """Return each class's colour, and the limit at which it ends."""
    return list(zip(VELOCITY_COLOURS, [*map(number, edges), ""], strict=True))


def velocity_map(frame: Frame, places: Floats, velocity: Floats, edges: Floats, bold: Any) -> str:
    """Draw velocities, the fastest on top, so that no crowd of still points hides one."""
    order = np.argsort(np.abs(velocity))[: np.isfinite(velocity).sum()]
    classes = np.searchsorted(edges, velocity[order])
    is_bold = bold[order] | (classes == 0) | (classes == len(edges))
    return frame.draw(places[order], classes, VELOCITY_COLOURS, is_bold)


def level_map(frame: Frame, places: Floats, levels: pd.Series) -> str:
    """Draw levels, the highest on top."""
    classes = pd.Index(list(LEVEL_COLOURS)).get_indexer(levels.astype(str))
    order = np.argsort(classes, kind="stable")
    is_raised = (levels > "normal").to_numpy()
    return frame.draw(places[order], classes[order], list(LEVEL_COLOURS.values()), is_raised[order])
