"""Panels of what drives a slope: rain, snowmelt, the reservoir and groundwater."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from slopecast._utils import Floats
from slopecast.monitor import Analysis, dated_scenario
from slopecast.records import OUTAGE, Role, values_by_step
from slopecast.report._station_view import StationView
from slopecast.report._svg import Panel, TimeAxis
from slopecast.report._text import amount, period

_TITLES = {
    Role.RAIN: "Rain",
    Role.SNOWMELT: "Snowmelt",
    Role.RESERVOIR: "Reservoir",
    Role.WATER_LEVEL: "Groundwater",
}
_HEIGHT = 50
# Readings too many to draw as bars are added up over the fewest of these days that will do.
_MOST_BARS = 220
_BAR_DAYS = (1 / 1440, 1 / 144, 1 / 24, 1 / 4, 1, 7, 14, 28, 91, 364)
_SCENARIO_STYLES = 4


def scenario_style(analysis: Analysis, case: str) -> str:
    """Return the class that tells a scenario from the others, by both colour and dashes."""
    return f"case{list(analysis.scenarios).index(case) % _SCENARIO_STYLES}"


def _bars(time: Floats, amounts: Floats, axis: TimeAxis) -> tuple[Floats, Floats, Floats, float]:
    """Return each bar's start, stop and amount, and their usual length."""
    span = axis.stop - axis.start
    usual = float(np.median(np.diff(time))) if len(time) > 1 else span / _MOST_BARS
    if span / usual <= _MOST_BARS:
        intervals = np.diff(time, prepend=-np.inf)
        return time - np.where(intervals > OUTAGE * usual, usual, intervals), time, amounts, usual
    length = next((days for days in _BAR_DAYS if span / days <= _MOST_BARS), span / _MOST_BARS)
    bars_back, bar = np.unique(np.floor((time[-1] - time) / length + 1e-9), return_inverse=True)
    stops = time[-1] - length * bars_back[::-1]
    return stops - length, stops, np.bincount(bar, amounts)[::-1].astype(float), length


class Triggers:
    """A site's triggers and scenarios, read once for all of its stations."""

    def __init__(self, analysis: Analysis) -> None:
        site = analysis.site
        self._analysis = analysis
        self._clock = analysis.assessment.site.clock
        self._time = self._clock.numbers(site.times)
        numeric = site.frame.select_dtypes("number").columns
        roles = {
            n: site.role(n) for n in site.sensors if n in numeric and n != analysis.model.target
        }
        self._columns = {role: [n for n in roles if roles[n] == role] for role in _TITLES}
        self._values = {name: site.numbers(name) for name in chain(*self._columns.values())}
        tables = {
            case: dated_scenario(analysis.expected[case], site) for case in analysis.scenarios
        }
        self._scenarios = {
            case: (table, self._clock.numbers(table.times), dict(table.station_rows()))
            for case, table in tables.items()
            if table is not None
        }

    def _expected(self, name: Any, column: Any) -> Iterator[tuple[str, Floats, Floats]]:
        """Yield each scenario that has this column, with its times and values at a station."""
        for case, (table, time, by_station) in self._scenarios.items():
            rows = by_station.get(None, by_station.get(name))
            if rows is not None and column in table.sensors:
                yield case, time[rows], table.numbers(column)[rows]

    def assumed(self, station: StationView, case: str | None) -> str:
        """Say what a scenario expects during a station's forecast, as in "rain 80 mm"."""
        start, stop = self._clock.numbers([station.origin[0], station.now.forecast_date])
        parts = []
        for role, columns in self._columns.items():
            for column in columns:
                unit = self._analysis.site.unit(column)
                for own, time, values in self._expected(station.name, column):
                    values = values[(time > start) & (time <= stop) & np.isfinite(values)]
                    if own != case or not len(values):
                        continue
                    if role.is_amount:
                        parts.append(f"{role} of {amount(values.sum(), unit)}")
                    else:
                        parts.append(f"{_TITLES[role].lower()} to {amount(values[-1], unit, 4)}")
        return ", ".join(parts)

    def _amounts(
        self, station: StationView, axis: TimeAxis, column: Any, time: Floats, values: Floats
    ) -> Panel:
        starts, stops, amounts, length = _bars(time, values, axis)
        edges = np.arange(time[-1], axis.stop, length)
        coming = {
            case: values_by_step(ahead, expected, edges, summed=True)
            for case, ahead, expected in self._expected(station.name, column)
            if len(edges) > 1
        }
        unit = f"{self._analysis.site.unit(column) or 'amount'} in {period(length, self._clock)}"
        panel = Panel(axis, "", unit, [amounts, *coming.values()], height=_HEIGHT, from_zero=True)
        # An outage must not look like a dry spell.
        is_gap = np.r_[starts[1:] - stops[:-1] > length / 2, False]
        panel.shade(stops[is_gap], starts[np.roll(is_gap, 1)], "unread", "no reading")
        panel.bars(starts, stops, amounts, "rain")
        for case, expected in coming.items():
            style = f"line {scenario_style(self._analysis, case)}"
            panel.bars(edges[:-1], edges[1:], expected, style)
        return panel

    def _levels(
        self, station: StationView, axis: TimeAxis, column: Any, time: Floats, values: Floats
    ) -> Panel:
        coming = {}
        for case, ahead, expected in self._expected(station.name, column):
            shown = (ahead >= time[-1]) & (ahead <= axis.stop)
            coming[case] = ahead[shown], expected[shown]
        scale = [values, *(expected for _, expected in coming.values())]
        panel = Panel(axis, "", self._analysis.site.unit(column), scale, height=_HEIGHT)
        panel.line(time, values, "water")
        for case, (ahead, expected) in coming.items():
            panel.line(ahead, expected, scenario_style(self._analysis, case))
        return panel

    def panels(self, station: StationView, axis: TimeAxis) -> list[Panel]:
        """Return a panel for each role, from its first column that was read on this axis."""
        rows = self._analysis.rows[station.name]
        rows = rows[(self._time[rows] > axis.start) & (self._time[rows] <= axis.stop)]
        panels = []
        for role, columns in self._columns.items():
            for column in columns:
                read = rows[np.isfinite(self._values[column][rows])]
                time, first = np.unique(self._time[read], return_index=True)
                if len(time):
                    draw = self._amounts if role.is_amount else self._levels
                    panel = draw(station, axis, column, time, self._values[column][read[first]])
                    # A piezometer may read a depth or a pressure, and only its name can say which.
                    is_plain = len(columns) == 1 and role != Role.WATER_LEVEL
                    panel.title = _TITLES[role] if is_plain else f"{_TITLES[role]}: {column}"
                    panels.append(panel)
                    break
        return panels
