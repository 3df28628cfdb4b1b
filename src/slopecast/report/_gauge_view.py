"""A gauge as the page shows it: its level, and each limit's quantity against the limit."""

from typing import Any

import numpy as np
from markupsafe import Markup

from slopecast.alerts import LEVELS, Level, SensorLimit, expected_course
from slopecast.monitor import Analysis, expected_at, station_table
from slopecast.records import Clock
from slopecast.report._svg import MARGIN, Panel, TimeAxis, chart, flagged_runs, level_lanes
from slopecast.report._text import HEALTH_WORDS, period
from slopecast.report._trigger_panels import scenario_style

# The chart shows two months, and at least this many readings. What is expected may add half.
_RECENT_DAYS, _RECENT_READINGS = 60, 24
_HEADROOM = 0.2


def sensor_limit_name(limit: SensorLimit, clock: Clock) -> str:
    """Say what is limited, as in "fall in 1 day"."""
    if limit.period is None:
        return "value" if limit.sign > 0 else "value, when low"
    return f"{limit.quantity} in {period(clock.duration(limit.period), clock)}"


class GaugeView:
    """One gauge. `now` is its row of `station_table`."""

    def __init__(self, analysis: Analysis, now: Any, anchor: str) -> None:
        self.analysis, self.now, self.anchor = analysis, now, anchor
        self.name, self.level = now.station, Level(now.level)
        self.gauge = analysis.assessment.gauges[self.name]
        self.is_raised = self.level > Level.NORMAL
        has_gaps = now.health == "late" and not np.isnan(now.value)
        self.health = "gaps" if has_gaps else HEALTH_WORDS.get(now.health, "")

    def _panel(self, limit: SensorLimit, axis: TimeAxis) -> Panel:
        readings, site = self.gauge.readings, self.analysis.assessment.site
        value, most = readings.measure(limit)
        shown = readings.time >= axis.start
        time, value, is_gap = readings.time[shown], value[shown], np.isinf(most[shown])
        coming = {}
        for case in self.analysis.scenarios:
            if (
                expected := expected_at(self.gauge, self.analysis.as_given[case], site)
            ) is not None:
                coming[case] = expected_course(self.gauge, limit, expected).loc[: axis.stop]
        known = np.concatenate([value, *coming.values()])
        sizes = list(limit.by_level.items())
        sizes = sizes[: sum(size <= known.max() for _, size in sizes) + 1]
        known = limit.sign * np.r_[known, [size for _, size in sizes]]
        scale = [known, [known.max() + _HEADROOM * np.ptp(known)]]
        title = sensor_limit_name(limit, readings.clock).capitalize()
        panel = Panel(axis, title, self.gauge.unit, scale)
        first, after = flagged_runs(is_gap)
        panel.shade(time[np.maximum(first - 1, 0)], time[after - 1], "unread", "incomplete")
        for code, size in sizes:
            panel.limit(LEVELS[code], limit.sign * size)
        panel.line(time, limit.sign * value, "water")
        for case, course in coming.items():
            path = np.r_[time[-1], course.index], limit.sign * np.r_[value[-1], course]
            panel.line(*path, scenario_style(self.analysis, case), f"forecast: {case}")
        return panel

    def chart(self) -> Markup:
        """Return each limit's recent past and what is expected of it, over the gauge's levels."""
        assessment, readings = self.analysis.assessment, self.gauge.readings
        if len(readings.time) < 2:
            return Markup()
        clock, time = readings.clock, readings.time
        now = max(clock.numbers([assessment.as_of])[0], time[-1])
        past = max(_RECENT_DAYS * clock.in_days, time[-1] - time[-_RECENT_READINGS:][0])
        past = min(past, time[-1] - time[0])
        tables = (
            expected_at(self.gauge, one, assessment.site) for one in self.analysis.as_given.values()
        )
        ends = [clock.numbers(one.index)[-1] + 1 for one in tables if one is not None]
        stop = min(max([now, *ends]), time[-1] + past / 2)
        axis = TimeAxis(clock, time[-1] - past, stop + MARGIN * past)
        alerts = assessment.alerts[assessment.alerts["station"] == self.name]
        edges = np.r_[clock.numbers(alerts["date"]), now + MARGIN / 2 * past]
        is_blind = (alerts["health"] != "ok").to_numpy()
        panels = [self._panel(limit, axis) for limit in self.gauge.limits]
        panels.append(level_lanes(axis, edges, alerts["level"].cat.codes.to_numpy(), is_blind))
        for panel in panels if now <= axis.stop else ():
            panel.upright(now, "now")
        return chart(panels, f"Recent record of {self.name}, against its limits")


def gauge_views(analysis: Analysis) -> list[GaugeView]:
    """Return every gauge, the most urgent first."""
    if not analysis.assessment.gauges:
        return []
    table = station_table(analysis.assessment)
    rows = table[table["station"].isin(analysis.assessment.gauges)].itertuples(index=False)
    return [GaugeView(analysis, now, f"gauge-{k}") for k, now in enumerate(rows, 1)]
