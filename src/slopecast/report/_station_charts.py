"""A station's two charts: its recent past with the forecast, and its whole record."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from slopecast._utils import Flags, Floats, Integers
from slopecast.alerts import LEVELS, Level, estimate_motion
from slopecast.monitor import own_option
from slopecast.records import OUTAGE, expected_intervals
from slopecast.report._station_view import StationView, forecast_period, limit_period
from slopecast.report._svg import MARGIN, Panel, TimeAxis, chart, level_lanes
from slopecast.report._trigger_panels import Triggers, scenario_style

# The recent chart shows a month, and at least this many readings...
_RECENT_DAYS = 30
_RECENT_READINGS = 45
# ...but between these multiples of the forecast, so that both it and its past can be seen.
_HORIZONS_SHOWN = (5, 25)
# However short the forecast, a week shows the trend and the rain that led to it.
_LEAST_DAYS = 7
# It stretches by up to this factor to take in the start of an acceleration or a raised level.
_MOST_STRETCH = 2
# A long silence or a far failure window may add at most this share of the past to the axis.
_MOST_FUTURE = 0.6
_MOST_DOTS = 70
# A velocity within this many standard errors of zero has no meaningful inverse.
_CLEAR_ERRORS = 2

# Most stations of a site share their axes, and so the work of placing ticks.
_axis = lru_cache(maxsize=64)(TimeAxis)


class StationCharts:
    """Draws one station, which has at least two readings."""

    def __init__(self, station: StationView, triggers: Triggers) -> None:
        self.station = station
        self.triggers = triggers
        self.clock = station.clock
        self.unit = station.analysis.unit
        self.time = self.clock.numbers(station.readings.index)
        self.values = station.readings.to_numpy()
        self.alert_time = self.clock.numbers(station.alerts["date"])
        self.now = self._number(station.analysis.assessment.as_of)

    def _number(self, time: Any) -> float:
        return float(self.clock.numbers([time])[0])

    def _recent_axis(self) -> TimeAxis:
        station, newest = self.station, self.time[-1]
        past = newest - self.time[-min(_RECENT_READINGS, len(self.time))]
        wanted = _RECENT_DAYS if self.clock.in_days else 0
        if station.horizon:
            wanted = np.clip(wanted, *np.multiply(_HORIZONS_SHOWN, station.horizon))
        past = max(past, wanted, _LEAST_DAYS if self.clock.dated else 0)
        events = [station.now.since] if station.is_raised else []
        ends = [self.now]
        if station.failure and station.window:
            events.append(station.failure.onset)
            ends.append(self._number(station.failure.latest))
        if events:
            since_first = (1 + _MOST_FUTURE / 2) * (newest - self.clock.numbers(events).min())
            past = np.clip(since_first, past, _MOST_STRETCH * past)
        past = min(past, newest - self.time[0])
        future = max(station.horizon, min(max(ends) - newest, _MOST_FUTURE * past))
        return _axis(self.clock, newest - past, newest + future + MARGIN * past)

    def _displacement(self, axis: TimeAxis, height: int, paths: dict[Any, Any]) -> Panel:
        shown = self.time >= axis.start
        time, values = self.time[shown], self.values[shown]
        bounds = [path[1:] if case is None else path[1] for case, path in paths.items()]
        title = self.station.analysis.quantity
        panel = Panel(axis, title, self.unit, [values, *bounds], height=height)
        panel.line(time, values, "measured", "measured" if paths else None)
        if paths and len(time) <= _MOST_DOTS:
            panel.dots(time, values)
        if paths:
            coverage = self.station.analysis.model.stated_coverage
            panel.forecast(paths[None][0], paths[None][1:], coverage)
        for case, path in paths.items():
            if case is not None:
                style = scenario_style(self.station.analysis, case)
                panel.line(path[0], path[1], style, case)
        return panel

    def _path(self, rows: pd.DataFrame) -> Floats:
        """Return a forecast's times, values and bounds, each starting from the newest reading."""
        origin, last = self.station.origin
        time = np.r_[self._number(origin), self.clock.numbers(rows["date"])]
        bounds = [np.r_[last, rows[name].to_numpy()] for name in ("forecast", "lower", "upper")]
        return np.array([time, *bounds])

    def _velocity(self, axis: TimeAxis) -> Panel:
        alerts = self.station.alerts
        shown = (self.alert_time >= axis.start) & (alerts["health"] != "stuck").to_numpy()
        speed = np.abs(alerts["velocity"].to_numpy()[shown])
        # The limits that were reached are drawn, and the next.
        limits, peak = self.station.speed_limits, np.fmax.reduce(speed, initial=0)
        limits = limits[: sum(row.limit <= peak for row in limits) + 1]
        # Headroom for the top limit's label.
        scale = [speed, [1.15 * row.limit for row in limits]]
        panel = Panel(
            axis, self.station.analysis.rate, self.station.now.unit, scale, from_zero=True
        )
        for row in limits:
            over = limit_period(row, self.clock) if row is limits[-1] else ""
            panel.limit(row.level, row.limit, over)
        if self.station.analysis.assessment.rules.rules != "limits":
            usual = alerts["usual_velocity"].to_numpy()[shown]
            panel.line(self.alert_time[shown], usual, "usual", "usual")
        panel.line(self.alert_time[shown], speed, "measured")
        return panel

    @cached_property
    def _states(self) -> tuple[Floats, Integers, Flags]:
        """When each state began, its level's code, and whether the station was unobserved.

        While a whole site is silent the alerts have no rows, and that must not look like normal.
        """
        alerts, time = self.station.alerts, self.alert_time
        codes = alerts["level"].cat.codes.to_numpy()
        is_blind = alerts["health"].isin(["late", "stuck"]).to_numpy()
        patience = OUTAGE * expected_intervals(time)
        if stale_after := self.station.analysis.assessment.rules.stale_after:
            patience[:] = self.clock.duration(stale_after)
        overdue = time + patience
        before = np.flatnonzero(overdue[:-1] < time[1:])
        is_raised = codes[before] > LEVELS.index(Level.NORMAL)
        held = np.where(is_raised, codes[before], LEVELS.index(Level.NO_DATA))
        return (
            np.insert(time, before + 1, overdue[before]),
            np.insert(codes, before + 1, held),
            np.insert(is_blind, before + 1, True),
        )

    def _levels(self, axis: TimeAxis) -> Panel:
        starts, codes, is_blind = self._states
        newest_until = max(self.now, starts[-1]) + MARGIN / 2 * (axis.stop - axis.start)
        return level_lanes(axis, np.r_[starts, newest_until], codes, is_blind)

    def _inverse_velocity(self, axis: TimeAxis, onset: float) -> Panel:
        station, assessment = self.station, self.station.analysis.assessment
        readings = assessment.readings[station.name].copy(deep=False)
        readings.attrs = {"time_unit": assessment.site.time_unit}
        offsets = own_option(
            assessment.rules.offsets, station.name, assessment.site.stations is not None
        )
        motion = estimate_motion(readings, assessment.columns, offsets=offsets).dropna(
            subset="velocity_date"
        )
        time = self.clock.numbers(motion["velocity_date"])
        speed = motion["velocity"].abs().to_numpy()
        is_clear = speed > _CLEAR_ERRORS * motion["velocity_error"].to_numpy()
        rows = np.flatnonzero(is_clear & (time >= max(onset, axis.start)))
        rows = rows[np.argsort(time[rows])]
        inverse = 1 / speed[rows]
        per = "days" if self.clock.in_days else "units of time"
        unit = f"{per}/{self.unit}" if self.unit else f"{per} per unit"
        panel = Panel(axis, "Inverse velocity", unit, [inverse], from_zero=True)
        panel.dots(time[rows], inverse)
        return panel

    def recent(self) -> Markup:
        """Return displacement, velocity, levels and triggers on one time axis."""
        station, axis = self.station, self._recent_axis()
        paths = {case: self._path(rows) for case, rows in station.forecasts.items()}
        panels = [self._displacement(axis, 130, paths), self._velocity(axis), self._levels(axis)]
        if station.failure and station.window:
            failure = station.failure
            times = [failure.onset, failure.earliest, failure.time, failure.latest]
            onset, earliest, likeliest, latest = self.clock.numbers(times)
            inverse = self._inverse_velocity(axis, onset)
            if earliest < axis.stop:
                inverse.shade([earliest], [latest], "window", "failure window")
            if likeliest < axis.stop:
                inverse.upright(likeliest, "likeliest", "most likely")
            panels.append(inverse)
        panels += self.triggers.panels(station, axis)
        for panel in panels:
            if self.now <= axis.stop:
                panel.upright(self.now, "now", "now" if panel is panels[0] else None)
        titles = ", ".join(panel.title for panel in panels)
        return chart(panels, f"Recent record of {station.name}: {titles}")

    def _backtest(self, axis: TimeAxis, backtest: pd.DataFrame) -> Panel:
        rows = backtest[backtest["ahead"] == backtest["ahead"].max()].sort_values("date")
        time = self.clock.numbers(rows["date"])
        span = np.median(time - self.clock.numbers(rows["origin"]))
        moved = rows[["actual", "forecast", "lower", "upper"]].sub(rows["no_change"], axis=0)
        actual, forecast, lower, upper = moved.to_numpy().T
        title = f"Backtest over {forecast_period(span, self.station.analysis)}"
        panel = Panel(axis, title, self.unit, [actual, forecast], height=70)
        panel.band(time, lower, upper, "interval")
        panel.line(time, forecast, "forecast thin", "forecast")
        panel.line(time, actual, "measured thin", "measured")
        return panel

    def whole(self) -> Markup:
        """Return the whole record with its levels, and the backtest if there is one."""
        length = self.time[-1] - self.time[0]
        stop = np.clip(self.now, self.time[-1], self.time[-1] + _MOST_FUTURE * length)
        axis = _axis(self.clock, self.time[0], stop + MARGIN * length)
        record = self._displacement(axis, 70, {})
        record.title = "Whole record"
        panels = [record, self._levels(axis)]
        if self.station.backtest is not None:
            panels.append(self._backtest(axis, self.station.backtest))
        return chart(panels, f"Whole record of {self.station.name}, with its levels")
