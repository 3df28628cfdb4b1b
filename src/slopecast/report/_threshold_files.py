"""The page with its charts, the table and the site file's lines for a site's thresholds."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from slopecast._utils import Flags, Floats
from slopecast.alerts import LEVELS
from slopecast.monitor import as_csv
from slopecast.records import SECONDS_PER_DAY, Clock
from slopecast.report._html import render
from slopecast.report._svg import Panel, TimeAxis, chart, flagged_runs, number_ticks
from slopecast.report._text import moment
from slopecast.report._threshold_text import (
    cautions,
    finding,
    heading,
    later_score,
    length,
    load_name,
    speed_unit,
)
from slopecast.thresholds import RAIN, SIGNIFICANT, ChanceChart, Steps, Threshold, Verdict

_BANDS = (0.1, 0.25, 0.5, 0.75)
_MAP_PIXELS, _CURVE_PIXELS = 300, 220
# With one load, the past steps are scattered in strips above 100% and below 0.
_STRIP_GAP, _STRIP = 4, 10
_STRIPES, _MOST_TICKS = 50, 7
_STRIPED = "M1 2h20M1 6h20M1 10h20"
_PERIOD_UNITS = {"D": SECONDS_PER_DAY, "h": 3600, "min": 60, "s": 1}


class _Plane(Panel):
    """One quantity against another."""

    def cells(self, x: Floats, y: Floats, mask: Flags, style: str, key: str) -> None:
        """Shade each row of cells from its first flagged one on; a chance only rises."""
        rows = np.flatnonzero(mask.any(axis=0))
        if len(rows):
            lefts, right = self._x(x[mask.argmax(axis=0)[rows]]), self._x(x[-1])
            stairs = "".join(f"H{a}V{b}" for a, b in zip(lefts, self._y(y[rows + 1]), strict=True))
            data = f"M{right} {self._y(y[rows[0]])}{stairs}H{right}"
            self._add(self._behind, data, style, key)

    def stripes(self, x: Floats, heights: Floats, mask: Flags, key: str) -> None:
        """Hatch the flagged cells, with a line at each of `heights`."""
        rows, turns = np.nonzero(np.diff(mask.T, prepend=False, append=False))
        ends = zip(self._y(heights[rows[::2]]), *self._x(x[turns]).reshape(-1, 2).T, strict=True)
        data = "".join(f"M{start} {y}H{stop}" for y, start, stop in ends)
        self._add(self._behind, data, "line unseen", key, _STRIPED)

    def scatter(self, x: Floats, y: Floats, style: str, key: str) -> None:
        """Draw points, once for each place."""
        places = np.unique(np.column_stack([self._x(x), self._y(y)]), axis=0)
        data = "".join(f"M{a} {b}h0" for a, b in places)
        self._add(self._marks, data, f"line {style}", key, "M11 6h0")

    def path(self, x: Any, y: Any, style: str, key: str) -> None:
        """Join points by straight lines."""
        points = " ".join(f"{a} {b}" for a, b in zip(self._x(x), self._y(y), strict=True))
        self._add(self._marks, f"M{points}", f"line {style}", key, "M1 6h20")


class _ChancePlane(_Plane):
    """A scale of percent, which ends at 0 and 100 though the picture does not."""

    def _scale(self) -> tuple[list[tuple[float, str]], list[float], str]:
        ticks = number_ticks(0, 100, _MOST_TICKS)
        return ticks, [value for value, _ in ticks], self.unit


def _axis(edges: Floats) -> TimeAxis:
    """Return an axis of plain numbers."""
    return TimeAxis(Clock(0.0), edges[0], edges[-1])


def _first_scored(site: Steps, threshold: Threshold) -> float:
    """Return the time at which the later dates begin."""
    return float(site.time[threshold.steps[-threshold.score.steps]])


def _curve(found: ChanceChart) -> tuple[_Plane, Floats]:
    (x,), margin = found.edges, _STRIP_GAP + _STRIP
    plane = _ChancePlane(
        _axis(x), "Chance of passing", "%", [[-margin, 100 + margin]], height=_CURVE_PIXELS
    )
    heights = np.linspace(plane.low, plane.high, _STRIPES)
    plane.stripes(x, heights, np.tile(found.is_unseen[:, None], _STRIPES), "never seen")
    plane.path(found.middles[0], 100 * found.chance, "forecast", "chance")
    spread = _STRIP_GAP + _STRIP * np.random.default_rng(0).random(len(found.passed))
    return plane, np.where(found.passed, 100 + spread, -spread)


def _map(found: ChanceChart, name: str, unit: str | None) -> tuple[_Plane, Floats]:
    x, y = found.edges
    plane = _Plane(_axis(x), name, unit, [y], height=_MAP_PIXELS)
    plane.low, plane.high = plane.low / 3, y[-1]
    for number, band in enumerate(_BANDS):
        key = f"{'' if number else 'chance '}over {band:.0%}"
        plane.cells(x, y, found.chance > band, f"band{number}", key)
    every = (len(y) - 1) // _STRIPES
    plane.stripes(x, found.middles[1][::every], found.is_unseen[:, ::every], "never seen")
    return plane, found.loads.iloc[:, 1].to_numpy()


def chance_chart(site: Steps, threshold: Threshold) -> tuple[Markup, str]:
    """Return the chart of the chance, and the name of the load along its foot."""
    found, table = threshold.chart, threshold.model.thresholds_
    names = [load_name(site, trigger, table.loc[trigger]) for trigger in found.loads]
    units = [site.readings.units[sensor] for sensor in table["sensor"]]
    plane, heights = _curve(found) if len(names) == 1 else _map(found, names[1], units[1])
    loads = found.loads.iloc[:, 0].to_numpy()
    plane.scatter(loads[~found.passed], heights[~found.passed], "under", "stayed under")
    plane.scatter(loads[found.passed], heights[found.passed], "passed", "passed the speed")
    if len(threshold.offered):
        # A trigger with no threshold leaves the line open to the chart's edge.
        right, top = [*threshold.offered["threshold"].reindex(found.loads.columns), np.nan][:2]
        corner = np.fmin([right, top], [plane.axis.stop, plane.high])
        points = [(right, plane.low), corner, (plane.axis.start, top)]
        x, y = np.transpose([point for point in points if not np.isnan(point).any()])
        plane.path(x, y, "edge", "threshold")
    description = f"The chance of passing the speed against {' and '.join(names)}"
    return chart([plane], description), f"{names[0]} ({units[0]})" if units[0] else names[0]


def record_chart(site: Steps, threshold: Threshold) -> Markup:
    """Return the speed against time, shaded where the threshold was passed."""
    limit, time = threshold.limit, site.time
    speed = site.shares_of(limit) * (limit.speed or 1)
    title = "Speed" if site.moved.shape[1] == 1 else "Speed of the fastest station"
    unit = speed_unit(site) if limit.speed else "times its limit"
    axis = TimeAxis(site.clock, time[0], time[-1])
    panel = Panel(axis, title, unit, [speed, [limit.speed or 1]], height=110, from_zero=True)

    def shade(steps: Any, style: str, key: str) -> None:
        first, after = flagged_runs(np.isin(np.arange(len(time)), steps))
        panel.shade(time[first] - site.days, time[after - 1], style, key)

    shade(np.setdiff1d(np.arange(len(time)), threshold.steps), "unread", "left out")
    if len(threshold.offered):
        shade(threshold.steps[threshold.is_beyond], "band1", "beyond the threshold")
    panel.line(time, speed, "measured thin")
    panel.rule(limit.speed or 1, "limit alarm", "limit", 0.01)
    panel.upright(_first_scored(site, threshold), "forecast thin", "later dates begin")
    return chart([panel], "The speed against time")


def _period(site: Steps, steps: int) -> str:
    """Spell so many steps as a site file does. Months become whole days."""
    days = steps * site.days
    seconds = max(round(SECONDS_PER_DAY * (round(days) if site.days > 7 else days)), 1)
    return next(f"{seconds // n}{unit}" for unit, n in _PERIOD_UNITS.items() if seconds % n == 0)


def _rows(site: Steps, threshold: Threshold) -> Iterator[dict[str, Any]]:
    """Yield a row of `thresholds.csv` for each trigger."""
    limit, score, season = threshold.limit, threshold.score, threshold.season_score
    for trigger, row in threshold.model.thresholds_.iterrows():
        is_offered = trigger in threshold.offered.index
        yield {
            "level": limit.level,
            "speed": limit.speed,
            "speed_unit": speed_unit(site),
            "speed_period": _period(site, site.span(limit.days)),
            "sensor": row["sensor"],
            "quantity": "sum" if trigger == RAIN else "fall",
            "supported": is_offered,
            "threshold": float(f"{row['threshold']:.3g}") if is_offered else None,
            "unit": site.readings.units[row["sensor"]],
            "period": _period(site, row["period_steps"]) if is_offered else None,
            "period_days": row["period_steps"] * site.days if is_offered else None,
            "delay_days": row["delay_steps"] * site.days if is_offered else None,
            "highest_seen": row["highest"] if is_offered else None,
            "chance": threshold.model.chance,
            "p_value": row["p_value"],
            "scored_from": site.clock.time(_first_scored(site, threshold)),
            **asdict(score),
            "time_above": score.time_above,
            "season_hits": season.hits,
            "season_false_alarms": season.false_alarms,
            "season_time_above": season.time_above,
            "finding": " ".join([finding(site, threshold), *cautions(site, threshold)]),
        }


def _site_lines(table: pd.DataFrame) -> str:
    """Return a `[[limits]]` table for each sensor and period that has a threshold."""
    blocks = []
    keys = ["sensor", "quantity", "period"]
    for (sensor, quantity, period), rows in table[table["supported"]].groupby(keys, sort=False):
        lines = ["[[limits]]", f"sensor = {json.dumps(sensor, ensure_ascii=False)}"]
        lines += ['quantity = "fall"'] * (quantity == "fall") + [f'period = "{period}"']
        sizes = rows.groupby("level")["threshold"].min().reindex(LEVELS).dropna()
        # Limits must rise with the level. One that does not is covered by the level above it.
        for at, (level, size) in enumerate(sizes.items()):
            if (size < sizes.iloc[at + 1 :]).all():
                lines.append(f"{level} = {size:g}")
        blocks.append("\n".join(lines) + "\n")
    return "\n".join(blocks)


def _section(site: Steps, threshold: Threshold) -> dict[str, Any]:
    picture, foot = chance_chart(site, threshold)
    return {
        "level": threshold.limit.level,
        "heading": heading(site, threshold),
        "is_supported": threshold.verdict == Verdict.SUPPORTED,
        "finding": finding(site, threshold),
        "cautions": list(cautions(site, threshold)),
        "chart": picture,
        "foot": foot,
        "record": record_chart(site, threshold),
        "scores": {"Threshold": threshold.score, "Season alone": threshold.season_score},
        "since": moment(site.clock.time(_first_scored(site, threshold)), site.clock),
        "triggers": threshold.model.thresholds_.to_dict("records"),
    }


def threshold_lines(site: Steps, thresholds: Sequence[Threshold]) -> Iterator[str]:
    """Yield what the console says of each threshold."""
    for threshold in thresholds:
        yield f"{threshold.limit.level}, at {heading(site, threshold)}:"
        said = [finding(site, threshold), *cautions(site, threshold)]
        said.append(later_score(threshold))
        yield from ("  " + line.replace("\N{NO-BREAK SPACE}", " ") for line in said)


def threshold_files(
    title: str, site: Steps, thresholds: Sequence[Threshold], problems: Sequence[str]
) -> dict[str, bytes]:
    """Return `thresholds.csv`, `thresholds.toml` and `thresholds.html`."""
    table = pd.DataFrame([row for one in thresholds for row in _rows(site, one)])
    lines = _site_lines(table)
    page = render(
        "thresholds.html",
        title=title,
        sections=[_section(site, threshold) for threshold in thresholds],
        lines=lines,
        span=[moment(site.clock.time(time), site.clock) for time in site.time[[0, -1]]],
        step=length(site, 1),
        longest=length(site, site.history),
        n_stations=site.moved.shape[1],
        notes=site.notes,
        significant=SIGNIFICANT,
        sentences=problems,
    )
    return {
        "thresholds.csv": as_csv(table),
        "thresholds.toml": lines.encode(),
        "thresholds.html": page.encode(),
    }
