"""The stations from above, with their levels and the way that they move."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from markupsafe import Markup, escape

from slopecast._utils import Floats
from slopecast.alerts import Level
from slopecast.monitor import Assessment, in_metres
from slopecast.records import words_in
from slopecast.report._station_view import StationView
from slopecast.report._svg import round_step
from slopecast.report._text import amount, distance, period, text_width

# About a phone's width in pixels, so that names are never shrunk much.
_WIDTH = 360
_MOST_HEIGHT = 300
_MARGIN = 42
_FOOT = 26
# The width of the map when all stations stand on one spot.
_LEAST_METRES = 1.0
_CROWD = 40
_MOST_LABELS = 60
# A longer name becomes a number, and stands in full in the key. Cut short, two could read alike.
_LONGEST_NAME = 16
# Labels have a font of fixed width, so that their size is known here.
_LETTER, _LINE = 6.7, 13
_SYMBOL = 7
# Labels are tried at places this far apart. One that is further from its symbol gets a leader.
_GRID, _BESIDE = 3, 12
# Each label adds this to the least height, so that stations in a row have room for theirs.
_HEIGHT_PER_LABEL = 4
# Arrows cover a month, and enough readings that one noisy one does not turn them.
_ARROW_DAYS = 30
_ARROW_READINGS = 5
_ARROW_PIXELS = 36
_SHORTEST_ARROW = 9
_EAST = {"east", "easting", "e", "de"}
_NORTH = {"north", "northing", "n", "dn"}
# A rectangle's middle, width and height.
_Box = tuple[float, float, float, float]
# Each level has a shape of its own, about 12 pixels across.
SYMBOLS = {
    Level.ALARM: "m-3-7.5h6l4.5 4.5v6l-4.5 4.5h-6l-4.5-4.5v-6z",
    Level.WARNING: "m0-8l7.5 13h-15z",
    Level.WATCH: "m0-7l7 7-7 7-7-7z",
    Level.NO_DATA: "m-5-5h10v10h-10zl10 10m0-10l-10 10",
    Level.NORMAL: "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
}


def _horizontal(assessment: Assessment) -> list[Any]:
    """Return the components that are named east and north, or nothing."""
    found = [
        [column for column in assessment.columns if words.intersection(words_in(column))]
        for words in (_EAST, _NORTH)
    ]
    return [names[0] for names in found] if all(len(names) == 1 for names in found) else []


def _velocity(station: StationView, columns: list[Any]) -> tuple[Floats, float]:
    """Fit the recent velocity east and north, less offsets; with the days that it covers."""
    assessment = station.analysis.assessment
    if station.is_blind:
        return np.zeros(2), 0.0
    readings = assessment.readings[station.name][columns].dropna()
    if len(readings) < _ARROW_READINGS:
        return np.zeros(2), 0.0
    values = readings.to_numpy(copy=True)
    for offset in assessment.offsets[assessment.offsets["station"] == station.name].itertuples():
        if offset.column in columns:
            values[readings.index >= offset.date, columns.index(offset.column)] -= offset.size
    time = station.clock.numbers(readings.index)
    recent = time >= min(time[-1] - _ARROW_DAYS, time[-_ARROW_READINGS])
    slopes = np.polyfit(time[recent] - time[-1], values[recent], 1)[0]
    return slopes, time[-1] - time[recent][0]


def _arrows(stations: Sequence[StationView], places: Floats) -> tuple[str, list[_Box], str]:
    """Return the arrows' path, the room that they take, and a sentence that gives their scale."""
    columns = _horizontal(stations[0].analysis.assessment)
    if not columns:
        return "", [], ""
    velocities, spans = zip(*(_velocity(station, columns) for station in stations), strict=True)
    speeds = np.hypot(*np.transpose(velocities))
    if not speeds.max():
        return "", [], ""
    path, boxes = "", []
    for (x, y), (east, north), speed in zip(places, velocities, speeds, strict=True):
        length = _ARROW_PIXELS * speed / speeds.max()
        if length >= _SHORTEST_ARROW:
            heading = math.atan2(-north, east)
            across, down = length * math.cos(heading), length * math.sin(heading)
            boxes.append((x + across / 2, y + down / 2, abs(across), abs(down)))
            tip = f"{x + across:.0f} {y + down:.0f}"
            path += f"M{x:.0f} {y:.0f}L{tip}"
            for barb in (heading + 2.7, heading - 2.7):
                path += f"M{tip}l{6 * math.cos(barb):.1f} {6 * math.sin(barb):.1f}"
    span = period(spans[speeds.argmax()], stations[0].clock)
    longest = amount(speeds.max(), stations[0].now.unit, 2)
    scale = f"Arrows: horizontal velocity over the last {span}; the longest is {longest}."
    return f'<path class="arrow" d="{path}"/>', boxes, scale


def _gaps(x: Floats, y: Floats, width: float, place: Floats) -> Floats:
    """Return how far a place lies from labels that are centred on `x` and `y`."""
    across = np.maximum(np.abs(x - place[0]) - width / 2, 0)
    return np.hypot(across, np.maximum(np.abs(y - place[1]) - _LINE / 2, 0))


def _labels(
    texts: dict[StationView, str], places: Floats, arrows: list[_Box], height: float
) -> tuple[list[str], str]:
    """Label each station in turn, as near to it as covers no symbol, arrow or earlier label.

    Returns the labels for which there is room, and their leaders.
    """
    x, y = np.meshgrid(np.arange(0, _WIDTH, _GRID), np.arange(_LINE, height - _LINE, _GRID))
    taken = [(*place, 2 * _SYMBOL, 2 * _SYMBOL) for place in places] + arrows
    labels, leaders = [], ""
    for (station, text), place in zip(texts.items(), places, strict=True):
        width = _LETTER * text_width(text) + 2 * _GRID
        is_free = (x > width / 2) & (x < _WIDTH - width / 2)
        for a, b, wide, high in taken:
            is_free &= (np.abs(x - a) >= (width + wide) / 2) | (np.abs(y - b) >= (_LINE + high) / 2)
        if not is_free.any():
            continue
        free_x, free_y = x[is_free], y[is_free]
        # Of places that are about as near, one that is level with the symbol reads best.
        cost = _gaps(free_x, free_y, width, place) + np.abs(free_y - place[1]) / _LINE
        # Beside another symbol, it could be taken for that one's label.
        for other in places[np.hypot(*(places - place).T) > _SYMBOL]:
            cost += _BESIDE * (_gaps(free_x, free_y, width, other) <= _BESIDE)
        a, b = free_x[cost.argmin()], free_y[cost.argmin()]
        taken.append((a, b, width, _LINE))
        # Symbols that lie on one spot hide each other, so each label has its level's colour too.
        labels.append(
            f'<g class="{station.level}"><rect x="{a - width / 2 + 1:.0f}" y="{b - 6:.0f}" '
            f'width="{width - 2:.0f}" height="{_LINE - 1}" rx="2"/>'
            f'<text class="name" x="{a}" y="{b + 4:.0f}">{escape(text)}</text></g>'
        )
        n_beside = sum(_gaps(a, b, width, other) <= 2 * _BESIDE for other in places)
        if _gaps(a, b, width, place) > _BESIDE or n_beside > 1:
            centre, half = np.array([a, b]), np.array([width, _LINE]) / 2
            end = np.clip(place, centre - half, centre + half)
            leaders += f"M{place[0]:.0f} {place[1]:.0f} {end[0]:.0f} {end[1]:.0f}"
    return labels, f'<path class="leader" d="{leaders}"/>'


def _furniture(metres_per_pixel: float, height: float) -> str:
    """Return the scale bar and the north arrow."""
    metres = round_step(metres_per_pixel * _WIDTH / 8)
    pixels = metres / metres_per_pixel
    label = distance(metres)
    return (
        f'<path class="arrow" d="M12 {height - 16:.0f}v5h{pixels:.0f}v-5M{_WIDTH - 14} '
        f'{height - 9:.0f}v-20m-4 6l4-6 4 6"/><text x="{pixels + 18:.0f}" y="{height - 10:.0f}">'
        f'{label}</text><text x="{_WIDTH - 30}" y="{height - 10:.0f}">N</text>'
    )


def plan_view(stations: Sequence[StationView]) -> dict[str, Any] | None:
    """Return the map's `picture`, what its key says, and who is `unplaced`."""
    coordinates = stations[0].analysis.assessment.coordinates
    if coordinates is None:
        return None
    metres = in_metres(coordinates)
    placed = [one for one in stations if str(one.name) in metres.index]
    if not placed:
        return None
    points = metres.loc[[str(one.name) for one in placed]].to_numpy()
    extent = np.ptp(points, axis=0)
    room = np.array([_WIDTH, _MOST_HEIGHT]) - 2 * _MARGIN
    metres_per_pixel = float(np.max(np.maximum(extent, _LEAST_METRES) / room))
    wanted = [k for k, one in enumerate(placed) if one.needs_attention or len(placed) <= _CROWD]
    named = wanted[:_MOST_LABELS]
    height = max(extent[1] / metres_per_pixel, _HEIGHT_PER_LABEL * len(named)) + 2 * _MARGIN
    from_centre = (points - points.min(axis=0) - extent / 2) / metres_per_pixel
    places = from_centre * (1, -1) + (_WIDTH / 2, height / 2)

    sizes = [1 if k in wanted else 0.6 for k in range(len(placed))]
    symbols = [
        f'<path class="{one.level}" transform="translate({x:.0f} {y:.0f})scale({size})" '
        f'd="M0 0{SYMBOLS[one.level]}"><title>{escape(one.name)}</title></path>'
        for one, (x, y), size in zip(placed, places, sizes, strict=True)
    ]
    arrows, boxes, arrow_scale = _arrows(placed, places)
    if len(placed) == 1 and not arrows:
        return None
    names = {placed[k]: str(placed[k].name) for k in named}
    long = [name for name in names.values() if text_width(name) > _LONGEST_NAME]
    numbers = {name: f"[{k}]" for k, name in enumerate(long, 1)}
    texts = {one: numbers.get(name, name) for one, name in names.items()}
    labels, leaders = _labels(texts, places[named], boxes, height)
    # The most urgent are drawn last, on top.
    parts = [leaders, arrows, *symbols[::-1], *labels]
    picture = (
        f'<svg viewBox="0 0 {_WIDTH} {height + _FOOT / 2:.0f}" role="img" aria-label="Plan view">'
        f"{''.join(parts)}{_furniture(metres_per_pixel, height + _FOOT / 2)}</svg>"
    )
    return {
        "picture": Markup(picture),
        "levels": {one.level: SYMBOLS[one.level] for one in placed},
        "arrows": arrow_scale,
        "numbers": numbers,
        "unlabelled": len(wanted) - len(labels),
        "unplaced": [one.name for one in stations if str(one.name) not in metres.index],
    }
