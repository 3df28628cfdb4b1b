"""A gauge as the page shows it: its level, and each limit's quantity against the limit."""

import numpy as np
import pandas as pd
from markupsafe import Markup

from slopecast.alerts import LEVELS, Gauge, SensorLimit, expected_course
from slopecast.monitor import expected_at
from slopecast.records import Clock
from slopecast.report._station_view import SensorView
from slopecast.report._svg import MARGIN, Panel, TimeAxis, chart, flagged_runs, level_lanes
from slopecast.report._text import period
from slopecast.report._trigger_panels import scenario_style

# The chart shows two months, and at least this many readings. What is expected may add half.
_RECENT_DAYS, _RECENT_READINGS = 60, 24
_HEADROOM = 0.2


def sensor_limit_name(limit: SensorLimit, clock: Clock) -> str:
    """Say what is limited, as in "fall in 1 day"."""
    if limit.period is None:
        return "value" if limit.sign > 0 else "value, when low"
    return f"{limit.quantity} in {period(clock.duration(limit.period), clock)}"


class GaugeView(SensorView):
    """One gauge."""

    @property
    def gauge(self) -> Gauge:
        """Its readings and its limits."""
        return self.analysis.assessment.gauges[self.name]

    @property
    def health(self) -> str:
        """A word for what is wrong with it. One that is late and still has a value has gaps."""
        has_gaps = self.now.health == "late" and not np.isnan(self.now.value)
        return "gaps" if has_gaps else super().health

    def _panel(self, limit: SensorLimit, axis: TimeAxis, expected: dict[str, pd.Series]) -> Panel:
        readings = self.gauge.readings
        value, most = readings.measure(limit)
        shown = readings.time >= axis.start
        time, value, is_gap = readings.time[shown], value[shown], np.isinf(most[shown])
        coming = {
            case: expected_course(self.gauge, limit, expected[case]).loc[: axis.stop]
            for case in self.analysis.scenarios
            if case in expected
        }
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
        expected = {
            case: own
            for case, table in self.analysis.as_given.items()
            if (own := expected_at(self.gauge, table, assessment.site)) is not None
        }
        ends = [clock.numbers(one.index)[-1] + 1 for one in expected.values()]
        stop = min(max([now, *ends]), time[-1] + past / 2)
        axis = TimeAxis(clock, time[-1] - past, stop + MARGIN * past)
        edges = np.r_[clock.numbers(self.alerts["date"]), now + MARGIN / 2 * past]
        is_blind = (self.alerts["health"] != "ok").to_numpy()
        panels = [self._panel(limit, axis, expected) for limit in self.gauge.limits]
        panels.append(level_lanes(axis, edges, self.alerts["level"].cat.codes.to_numpy(), is_blind))
        for panel in panels if now <= axis.stop else ():
            panel.upright(now, "now")
        return chart(panels, f"Recent record of {self.name}, against its limits")
