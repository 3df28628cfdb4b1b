"""Plots of a station's own record."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from slopecast.alerts import FailureTime, estimate_motion, predict_failure_time
from slopecast.plotting._base import (
    BLUE,
    ORANGE,
    UNDER_KEY,
    Display,
    add_key,
    as_record,
    draw_readings,
    label_time,
    one_station,
    unit_of,
    with_unit,
)

LEVEL_COLOURS = {"no_data": "#c9c9c9", "watch": "#f7e08a", "warning": "#f5a85b", "alarm": "#e2574c"}


@dataclass(eq=False)
class MovementDisplay(Display):
    """Displacement over the rain that may drive it.

    Parameters
    ----------
    readings : Series
        One station's displacement, by time.
    rain : Series, optional
        The amount in each step, by time.

    See Also
    --------
    AlertDisplay : The same record over its alert levels.

    Examples
    --------
    >>> from slopecast.datasets import simulate_slope
    >>> display = MovementDisplay.from_table(simulate_slope(), "displacement_mm", "rain_mm")
    >>> [ax.get_ylabel() for ax in display.figure_.axes]
    ['displacement_mm', 'rain_mm']
    """

    readings: pd.Series
    rain: pd.Series | None = None

    @classmethod
    def from_table(
        cls, table: pd.DataFrame, target: str, rain: str | None = None, *, ax: Any = None
    ) -> Self:
        """Plot one station's table.

        Parameters
        ----------
        table : DataFrame
            Indexed by time.
        target : str
            The column of displacement.
        rain : str, optional
            The column of rain.
        ax : matplotlib Axes, optional
            By default, a new figure is made.

        Returns
        -------
        MovementDisplay
            The display, drawn.
        """
        return cls(table[target], None if rain is None else table[rain]).plot(ax)

    def _draw(self, ax: Any) -> None:
        draw_readings(ax, self.readings)
        if self.rain is not None:
            behind = ax.twinx()
            behind.fill_between(
                self.rain.index, self.rain.to_numpy(), step="pre", color=BLUE, alpha=0.35, lw=0
            )
            behind.set_ylabel(with_unit(self.rain.name, unit_of(self.rain)), color=BLUE)
            behind.set_ylim(bottom=0)
            ax.set_zorder(1)
            ax.patch.set_visible(False)


@dataclass(eq=False)
class AlertDisplay(Display):
    """A record, shaded by its alert level; unshaded is normal.

    Parameters
    ----------
    levels : Series
        The column `level` of `assess_alerts`, by time.
    readings : Series
        The station's displacement, by time.
    unit : str, optional
        The readings' unit, if neither their name nor their table gives it.

    See Also
    --------
    slopecast.assess_alerts : The levels.
    InverseVelocityDisplay : The time of failure.

    Examples
    --------
    >>> from slopecast import assess_alerts
    >>> from slopecast.datasets import simulate_slope
    >>> table = simulate_slope()
    >>> alerts = assess_alerts(table, "displacement_mm")
    >>> display = AlertDisplay.from_alerts(alerts, table["displacement_mm"])
    """

    levels: pd.Series
    readings: pd.Series
    unit: str | None = None

    @classmethod
    def from_alerts(
        cls, alerts: pd.DataFrame, readings: pd.Series, *, station: Any = None, ax: Any = None
    ) -> Self:
        """Plot a station's alert levels behind its readings.

        Parameters
        ----------
        alerts : DataFrame
            From `assess_alerts`.
        readings : Series
            The station's displacement, by time.
        station : optional
            Which station to plot, if there are several.
        ax : matplotlib Axes, optional
            By default, a new figure is made.

        Returns
        -------
        AlertDisplay
            The display, drawn.
        """
        levels = one_station(alerts, station).set_index("date")["level"]
        return cls(levels, readings, alerts.attrs.get("length_unit")).plot(ax)

    def _draw(self, ax: Any) -> None:
        draw_readings(ax, self.readings, label=None, unit=self.unit)
        codes = self.levels.cat.codes.to_numpy()
        starts = np.flatnonzero(np.diff(codes, prepend=-1))
        edges = np.array(ax.convert_xunits(self.levels.index[np.r_[starts, -1]].to_numpy()), float)
        # The newest level has no end yet, and must still be seen.
        edges[-1] += (edges[-1] - edges[0]) / 100
        spans = np.column_stack([edges[:-1], np.diff(edges)])
        strip, place = (0, UNDER_KEY), ax.get_xaxis_transform()
        for level, colour in LEVEL_COLOURS.items():
            if len(mine := spans[self.levels.iloc[starts].to_numpy() == level]):
                label = level.replace("_", " ")
                ax.broken_barh(mine, strip, color=colour, lw=0.3, transform=place, label=label)
        add_key(ax)


@dataclass(eq=False)
class InverseVelocityDisplay(Display):
    """Inverse velocity, which falls toward zero before a failure, with the forecast window.

    Parameters
    ----------
    inverse : Series
        One over the speed, by the middle of the time that each speed covers.
    failure : FailureTime
        From `predict_failure_time`.
    unit : str, optional
        That of `inverse`, such as "days/mm".

    See Also
    --------
    slopecast.predict_failure_time : The window.

    Examples
    --------
    >>> days = pd.date_range("2024", periods=90)
    >>> series = pd.Series(-np.log(100 - np.arange(90)), days, name="x_mm")
    >>> InverseVelocityDisplay.from_series(series).ax_.get_ylabel()
    '1 / velocity (days/mm)'
    """

    inverse: pd.Series
    failure: FailureTime
    unit: str | None = None

    @classmethod
    def from_series(cls, series: pd.Series, *, offsets: Any = None, ax: Any = None) -> Self:
        """Plot what `predict_failure_time` finds in a displacement series.

        Parameters
        ----------
        series : Series
            One station's displacement, by time.
        offsets : list or dict, optional
            As in `assess_alerts`.
        ax : matplotlib Axes, optional
            By default, a new figure is made.

        Returns
        -------
        InverseVelocityDisplay
            The display, drawn.
        """
        failure = predict_failure_time(series, offsets=offsets)
        record = as_record(series)
        motion = estimate_motion(record.frame, record.frame.columns[0], offsets=offsets)
        motion = motion[motion["velocity"].abs() > 2 * motion["velocity_error"]]
        if failure.onset is not None:
            motion = motion[motion["velocity_date"] >= failure.onset]
        inverse = 1 / motion.set_index("velocity_date")["velocity"].abs()
        inverse.attrs = {"time_unit": record.time_unit}
        per = "days" if record.clock.in_days else "units of time"
        return cls(inverse, failure, f"{per}/{unit_of(series) or 'unit'}").plot(ax)

    def _draw(self, ax: Any) -> None:
        ax.plot(self.inverse.index, self.inverse.to_numpy(), ".", color="black", ms=4)
        if self.failure.time is not None:
            mark = {"ymax": UNDER_KEY, "color": ORANGE}
            window = self.failure.earliest, self.failure.latest
            ax.axvspan(*window, alpha=0.25, lw=0, label="failure window", **mark)
            ax.axvline(self.failure.time, label="median", **mark)
        ax.set_ylim(bottom=0)
        add_key(ax)
        ax.set_ylabel(with_unit("1 / velocity", self.unit))
        label_time(ax, self.inverse)
