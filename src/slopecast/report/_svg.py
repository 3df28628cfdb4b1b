"""Time-series panels as small inline SVG.

The data are drawn in an inner picture that stretches to the page's width. Labels stand outside it
and keep their size, so one drawing serves a phone, a desktop and paper, with no script. Colours and
dashes are classes of the style sheet.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup, escape

from slopecast._utils import Flags, Floats, Integers
from slopecast.alerts import LEVELS, Level
from slopecast.records import DAYS_PER_YEAR, SECONDS_PER_DAY, Clock, expected_intervals
from slopecast.report._text import MONTH, decimals_for, fixed, limit_amount, number, time_unit

# As many labels as fit side by side on a phone.
_MOST_TIME_TICKS = 5
# Each spacing of date ticks in days, its pandas frequency, and the format of its labels.
_SPACINGS = [
    *((n / SECONDS_PER_DAY, f"{n}s", "%H:%M:%S") for n in (1, 2, 5, 15, 30)),
    *((n / 1440, f"{n}min", "%H:%M") for n in (1, 2, 5, 15, 30)),
    *((n / 24, f"{n}h", "%H:%M") for n in (1, 2, 3, 6, 12)),
    *((n, f"{n}D", "%d %b") for n in (1, 2, 4, 7, 14)),
    *((n * MONTH, f"{n}MS", "%b %Y") for n in (1, 2, 3, 6)),
    *((n * DAYS_PER_YEAR, f"{n}YS", "%Y") for n in (1, 2, 5, 10, 20, 50, 200)),
]
# The inner picture's size. Whole numbers in it are finer than a printer's line.
_WIDTH = 1000
_HEIGHT = 300
# A line is thinned to its lowest and highest point in each of this many columns.
_COLUMNS = 200
# A line breaks at a gap of this many usual intervals, if that is wide enough to see.
_GAP_INTERVALS = 2.5
_LEAST_GAP = 0.01
# The least width of a shaded stretch, so that one reading in a long record still shows.
_LEAST_SPAN = 0.005
_PADDING = 0.06
_PIXELS_PER_TICK = 24
_LONGEST_LABEL = 7
_LANE_PIXELS = 11
# What a key shows of a filled shape.
_SWATCH = "M1 1h20v10H1"
# A label further along the time axis would run off a phone's screen.
_LAST_LABEL = 0.95
_LANES = [level.replace("_", " ") for level in LEVELS]
# Labels of limits stand side by side, since the limits may be close together.
_LABEL_PLACES = {Level.WATCH: 0.01, Level.WARNING: 0.26, Level.ALARM: 0.53}
# The share of a time axis that is left free after its newest point.
MARGIN = 0.015


def round_step(least: float) -> float:
    """Return the first of 1, 2, 5, 10, 20... times a power of ten that is at least `least`."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(k * power for k in (1, 2, 5, 10) if k * power >= least * (1 - 1e-9))


def _multiples(step: float, low: float, high: float) -> list[float]:
    return [k * step for k in range(math.ceil(low / step), math.floor(high / step) + 1)]


def number_ticks(low: float, high: float, most: int) -> list[tuple[float, str]]:
    """Return from two to `most` round numbers between the ends, each with its label."""
    step = round_step((high - low) / (most + 1))
    while len(_multiples(step, low, high)) < 2:
        step = round_step(step / 3)
    multiples = _multiples(step, low, high)
    coarser = round_step(1.5 * step)
    if len(multiples) > most and len(_multiples(coarser, low, high)) >= 2:
        step, multiples = coarser, _multiples(coarser, low, high)
    decimals = decimals_for(step * (1 + 1e-9), 1)
    return [
        (value, fixed(value, decimals)) for value in multiples[:: math.ceil(len(multiples) / most)]
    ]


def _date_ticks(first: pd.Timestamp, last: pd.Timestamp) -> tuple[pd.DatetimeIndex, list[str]]:
    """Return round wall-clock times between two others, with their labels."""
    span = (last - first) / pd.Timedelta(days=1)
    fitting = (one for one in _SPACINGS if span / one[0] < _MOST_TIME_TICKS)
    days, frequency, form = next(fitting, _SPACINGS[-1])
    if days >= MONTH:
        start = pd.Timestamp(first.year, 1, 1)
    else:
        start = first.ceil("D" if days >= 1 else frequency)
    dates = pd.date_range(start, last, freq=frequency)
    dates = dates[dates >= first]
    if days >= 1:
        return dates, [date.strftime(form).lstrip("0") for date in dates]
    return dates, [date.strftime("%d %b" if date == date.normalize() else form) for date in dates]


@dataclass(frozen=True)
class TimeAxis:
    """The stretch of time that a chart's panels share, in the numbers of `clock`."""

    clock: Clock
    start: float
    stop: float

    def share(self, time: Floats | float) -> Floats:
        """Return how far along the axis each time lies, from 0 to 1."""
        return (np.asarray(time, dtype=float) - self.start) / (self.stop - self.start)

    @cached_property
    def ticks(self) -> list[tuple[float, str]]:
        """Each tick's share of the axis, and its label."""
        first, last = self.clock.time(self.start), self.clock.time(self.stop)
        if not self.clock.dated:
            unit = time_unit(self.clock)
            found = number_ticks(first, last, _MOST_TIME_TICKS - bool(unit))
            return [((at - first) / (last - first), f"{text} {unit}".strip()) for at, text in found]
        dates, labels = _date_ticks(first.tz_localize(None), last.tz_localize(None))
        return list(zip(self.share(self.clock.numbers(dates)).tolist(), labels, strict=True))


def _extremes(columns: Integers, values: Floats) -> Integers:
    """Return the points that keep a line's shape: its ends, and each column's lowest and highest.

    `columns` rises along the line. So thinning never hides a peak, however short.
    """
    starts = np.flatnonzero(np.diff(columns, prepend=columns[0] - 1))
    if len(values) <= 2 * len(starts):
        return np.arange(len(values))
    by_size = np.lexsort([values, columns])
    ends = np.r_[starts[1:], len(values)] - 1
    return np.unique(np.r_[0, by_size[starts], by_size[ends], len(values) - 1])


def flagged_runs(flags: Flags) -> tuple[Integers, Integers]:
    """Return the first position of each run of flags, and the position after its last."""
    changes = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return changes[::2], changes[1::2]


def _polyline(x: Any, y: Any) -> str:
    """Return path data in relative steps, which are short. A lone point becomes a dot."""
    steps = np.column_stack([np.diff(x), np.diff(y)]).ravel().tolist()
    return f"M{x[0]} {y[0]}l{' '.join(map(str, steps or [0, 0]))}".replace(" -", "-")


def _value_range(values: Iterable[Any], from_zero: bool) -> tuple[float, float]:
    known = np.concatenate([np.ravel(part) for part in values]).astype(float)
    known = known[np.isfinite(known)]
    if from_zero or not len(known):
        known = np.append(known, 0.0)
    low, high = float(known.min()), float(known.max())
    # A range within the error of arithmetic is no range.
    size = high - low if high - low > 1e-12 * abs(high) else 1.0
    return low - _PADDING * size * (not from_zero or low < 0), low + (1 + _PADDING) * size


class Panel:
    """One quantity against time. Its scale takes in all of `values`, a list of arrays."""

    def __init__(
        self,
        axis: TimeAxis,
        title: str,
        unit: str | None,
        values: Iterable[Any],
        *,
        height: int = 90,
        from_zero: bool = False,
    ) -> None:
        self.axis = axis
        self.title = title
        self.unit = unit or ""
        self.height = height
        self.low, self.high = _value_range(values, from_zero)
        self._behind: list[str] = []
        self._marks: list[str] = []
        self._labels: list[str] = []
        self._keys: list[str] = []

    def _x(self, time: Any) -> Any:
        return np.rint(_WIDTH * np.clip(self.axis.share(time), -1, 2)).astype(int)

    def _depth(self, values: Any) -> Any:
        """Return how far down the panel each value lies, from 0 to 1."""
        return np.clip((self.high - np.asarray(values)) / (self.high - self.low), -1, 2)

    def _y(self, values: Any) -> Any:
        return np.rint(_HEIGHT * self._depth(values)).astype(int)

    def _add(
        self, layer: list[str], data: str, style: str, key: str | None = None, sample: str = _SWATCH
    ) -> None:
        if data:
            layer.append(f'<path class="{style}" d="{data}"/>')
        if data and key:
            picture = f'<svg><path class="{style}" d="{sample}"/></svg>'
            self._keys.append(f"<span>{picture}{escape(key)}</span>")

    def _stretches(self, time: Floats, values: Floats) -> list[tuple[Floats, Floats]]:
        """Return the known points, thinned, in pieces that no outage crosses."""
        is_known = np.isfinite(values)
        time, values = time[is_known], values[is_known]
        if not len(time):
            return []
        # An interval is an outage only if readings come faster both before and after it.
        usual = np.maximum(expected_intervals(time)[:-1], expected_intervals(-time[::-1])[:0:-1])
        widest = np.maximum(_GAP_INTERVALS * usual, _LEAST_GAP * (self.axis.stop - self.axis.start))
        columns = np.floor(_COLUMNS * self.axis.share(time)).astype(int)
        pieces = []
        for run in np.split(np.arange(len(time)), np.flatnonzero(np.diff(time) > widest) + 1):
            kept = run[_extremes(columns[run], values[run])]
            pieces.append((time[kept], values[kept]))
        return pieces

    def line(self, time: Floats, values: Floats, style: str, key: str | None = None) -> None:
        """Draw a line through points in order of time, with a break at each outage."""
        pieces = [_polyline(self._x(t), self._y(v)) for t, v in self._stretches(time, values)]
        self._add(self._marks, "".join(pieces), f"line {style}", key, "M1 6h20")

    def dots(self, time: Floats, values: Floats, style: str = "dots") -> None:
        """Draw points in order of time, thinned as a line is."""
        pieces = [
            zip(self._x(t), self._y(v), strict=True) for t, v in self._stretches(time, values)
        ]
        data = "".join(f"M{x} {y}h0" for piece in pieces for x, y in piece)
        self._add(self._marks, data, f"line {style}")

    def band(
        self, time: Floats, lower: Floats, upper: Floats, style: str, key: str | None = None
    ) -> None:
        """Shade between two lines that are known at the same times."""
        edges = zip(self._stretches(time, lower), self._stretches(time, upper), strict=True)
        outlines = [
            _polyline(
                self._x(np.r_[below[0], above[0][::-1]]), self._y(np.r_[below[1], above[1][::-1]])
            )
            for below, above in edges
        ]
        self._add(self._behind, "z".join(outlines), style, key)

    def forecast(self, time: Floats, path: Floats, coverage: float) -> None:
        """Draw a forecast with its interval. `path` has the values, the lower and the upper."""
        self.line(time, path[0], "forecast", "forecast")
        self.band(time, path[1], path[2], "interval", f"{coverage:.0%} interval")

    def _boxes(self, starts: Any, stops: Any, tops: Any, bottom: int, least: float = 0) -> str:
        rights = np.minimum(self._x(stops), _WIDTH)
        lefts = np.minimum(self._x(starts), rights - max(round(least * _WIDTH), 1))
        boxes = zip(lefts.tolist(), rights.tolist(), np.broadcast_to(tops, len(lefts)), strict=True)
        return "".join(f"M{a} {bottom}V{top}h{b - a}V{bottom}" for a, b, top in boxes if b > 0)

    def bars(
        self, starts: Floats, stops: Floats, values: Floats, style: str, key: str | None = None
    ) -> None:
        """Draw an amount over each stretch of time."""
        shown = values > 0
        data = self._boxes(starts[shown], stops[shown], self._y(values[shown]), int(self._y(0)))
        self._add(self._marks, data, style, key, "M6 11V2h10v9")

    def shade(self, starts: Any, stops: Any, style: str, key: str | None = None) -> None:
        """Shade stretches of time, behind the data."""
        data = self._boxes(starts, stops, 0, _HEIGHT, _LEAST_SPAN)
        self._add(self._behind, data, style, key)

    def upright(self, time: float, style: str, key: str | None = None) -> None:
        """Mark a time."""
        data = f"M{self._x(time)} 0V{_HEIGHT}"
        self._add(self._marks, data, f"line {style}", key, "M11 0v12")

    def rule(self, value: float, style: str, label: str, along: float) -> None:
        """Mark a value right across, with a label `along` that share of the width."""
        self._add(self._marks, f"M0 {self._y(value)}H{_WIDTH}", f"line {style}")
        place = f'x="{100 * along:.0f}%" y="{self.height * self._depth(value) - 3:.0f}"'
        self._labels.append(f'<text class="on" {place}>{escape(label)}</text>')

    def limit(self, level: Level, size: float, note: str = "") -> None:
        """Mark a level's limit, and label it."""
        label = f"{level} {limit_amount(size)}{note}"
        self.rule(size, f"limit {level}", label, _LABEL_PLACES[level])

    def _scale(self) -> tuple[list[tuple[float, str]], list[float], str]:
        """Return the labels' values and texts, the values of the grid, and the unit."""
        most = self.height // _PIXELS_PER_TICK + 1
        ticks = number_ticks(self.low, self.high, most)
        grid = [value for value, _ in ticks]
        if all(len(text) <= _LONGEST_LABEL for _, text in ticks) or self.low <= 0 <= self.high:
            return ticks, grid, self.unit
        # Map coordinates, say, would not fit in the margin.
        base = grid[0]
        ticks = [(v + base, t) for v, t in number_ticks(self.low - base, self.high - base, most)]
        return ticks, grid, f"{self.unit} from {number(base, 12)}".strip()

    def draw(self) -> str:
        """Return the panel's heading, key and picture."""
        ticks, grid, unit = self._scale()
        lines = [f"M0 {self._y(value)}H{_WIDTH}" for value in grid]
        lines += [f"M{_WIDTH * share:.0f} 0V{_HEIGHT}" for share, _ in self.axis.ticks]
        layers = [*self._behind, f'<path class="line grid" d="{"".join(lines)}"/>', *self._marks]
        labels = [
            f'<text x="-5" y="{self.height * self._depth(value) + 4:.0f}">{text}</text>'
            for value, text in ticks
        ]
        unit = f" ({escape(unit)})" if unit else ""
        return (
            f"<p><span><b>{escape(self.title)}</b>{unit}</span>{''.join(self._keys)}</p>"
            f'<svg height="{self.height}"><svg viewBox="0 0 {_WIDTH} {_HEIGHT}" '
            f'preserveAspectRatio="none">{"".join(layers)}</svg>'
            f"{''.join(labels + self._labels)}</svg>"
        )


class Lanes(Panel):
    """States against time, each in a labelled lane of its own, so that none relies on colour."""

    def __init__(
        self, axis: TimeAxis, title: str, names: Sequence[str], pixels: int = _LANE_PIXELS
    ) -> None:
        super().__init__(axis, title, None, [[0]], height=pixels * len(names))
        self.names = list(names)
        self.low, self.high = 0, len(names)

    def fill(self, name: str, starts: Floats, stops: Floats, style: str) -> None:
        """Fill stretches of time in one lane; those too close to tell apart are joined."""
        if not len(starts):
            return
        is_apart = self.axis.share(starts[1:]) - self.axis.share(stops[:-1]) > _LEAST_SPAN
        starts, stops = starts[np.r_[True, is_apart]], stops[np.r_[is_apart, True]]
        lane = self.names.index(name)
        data = self._boxes(starts, stops, self._y(lane + 0.9), self._y(lane + 0.1), _LEAST_SPAN)
        self._add(self._marks, data, style)

    def _scale(self) -> tuple[list[tuple[float, str]], list[float], str]:
        labels = [(lane + 0.5, str(escape(name))) for lane, name in enumerate(self.names)]
        return labels, list(range(1, len(self.names))), ""


def level_lanes(axis: TimeAxis, edges: Floats, codes: Integers, is_blind: Flags) -> Panel:
    """Draw the levels between edges. A faulty or silent sensor fills the lane of no data too."""
    panel = Lanes(axis, "Level", _LANES)
    for code, level in enumerate(LEVELS):
        is_in = (codes == code) | (is_blind & (level == Level.NO_DATA))
        starts, stops = (edges[ends] for ends in flagged_runs(is_in))
        shown = starts <= axis.stop
        panel.fill(_LANES[code], starts[shown], stops[shown], f"lane {level}")
    return panel


def chart(panels: Sequence[Panel], description: str) -> Markup:
    """Stack panels over their shared time axis. `description` is for those who cannot see it."""
    ticks = [(share, text) for share, text in panels[0].axis.ticks if share <= _LAST_LABEL]
    labels = "".join(f'<text x="{100 * share:.1f}%" y="13">{text}</text>' for share, text in ticks)
    return Markup(
        f'<div class="chart" role="img" aria-label="{escape(description)}">'
        f"{''.join(panel.draw() for panel in panels)}"
        f'<svg class="time" height="17">{labels}</svg></div>'
    )
