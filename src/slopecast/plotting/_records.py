"""Plots of a station's own record."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from slopecast.alerts import FailureTime, estimate_motion, predict_failure_time
from slopecast.plotting._base import BLUE, ORANGE, Display, draw_readings, one_station

LEVEL_COLOURS = {"no_data": "#c9c9c9", "watch": "#f7e08a", "warning": "#f5a85b", "alarm": "#e2574c"}


@dataclass(eq=False)
class MovementDisplay(Display):
    """Displacement over the rain that may drive it."""

    readings: pd.Series
    rain: pd.Series | None = None

    @classmethod
    def from_table(
        cls, table: pd.DataFrame, target: str, rain: str | None = None, *, ax: Any = None
    ) -> Self:
        """Plot one station's table, which is indexed by time."""
        return cls(table[target], None if rain is None else table[rain]).plot(ax)

    def _draw(self, ax: Any) -> None:
        draw_readings(ax, self.readings)
        if self.rain is not None:
            behind = ax.twinx()
            behind.fill_between(
                self.rain.index, self.rain.to_numpy(), step="pre", color=BLUE, alpha=0.35, lw=0
            )
            behind.set_ylabel(str(self.rain.name), color=BLUE)
            behind.set_ylim(bottom=0)
            ax.set_zorder(1)
            ax.patch.set_visible(False)


@dataclass(eq=False)
class AlertDisplay(Display):
    """A record, shaded by its alert level; unshaded is normal."""

    levels: pd.Series
    readings: pd.Series

    @classmethod
    def from_alerts(
        cls, alerts: pd.DataFrame, readings: pd.Series, *, station: Any = None, ax: Any = None
    ) -> Self:
        """Plot the result of `assess_alerts` behind that station's readings."""
        return cls(one_station(alerts, station).set_index("date")["level"], readings).plot(ax)

    def _draw(self, ax: Any) -> None:
        draw_readings(ax, self.readings, label=None)
        codes = self.levels.cat.codes.to_numpy()
        starts = np.flatnonzero(np.diff(codes, prepend=-1))
        edges = np.array(ax.convert_xunits(self.levels.index[np.r_[starts, -1]].to_numpy()), float)
        # The newest level has no end yet, and must still be seen.
        edges[-1] += (edges[-1] - edges[0]) / 100
        spans = np.column_stack([edges[:-1], np.diff(edges)])
        for level, colour in LEVEL_COLOURS.items():
            if len(mine := spans[self.levels.iloc[starts].to_numpy() == level]):
                place = ax.get_xaxis_transform()
                ax.broken_barh(
                    mine,
                    (0, 1),
                    color=colour,
                    lw=0.3,
                    transform=place,
                    label=level.replace("_", " "),
                )
        if ax.get_legend_handles_labels()[0]:
            ax.legend(loc="upper left", ncols=4, fontsize="small")


@dataclass(eq=False)
class InverseVelocityDisplay(Display):
    """Inverse velocity, which falls toward zero before a failure, with the forecast window."""

    inverse: pd.Series
    failure: FailureTime

    @classmethod
    def from_series(cls, series: pd.Series, *, offsets: Any = None, ax: Any = None) -> Self:
        """Plot what `predict_failure_time` finds in a displacement series."""
        failure = predict_failure_time(series, offsets=offsets)
        motion = estimate_motion(series.to_frame("x"), "x", offsets=offsets)
        motion = motion[motion["velocity"].abs() > 2 * motion["velocity_error"]]
        if failure.onset is not None:
            motion = motion[motion["velocity_date"] >= failure.onset]
        return cls(1 / motion.set_index("velocity_date")["velocity"].abs(), failure).plot(ax)

    def _draw(self, ax: Any) -> None:
        ax.plot(self.inverse.index, self.inverse.to_numpy(), ".", color="black", ms=4)
        if self.failure.time is not None:
            ax.axvspan(
                self.failure.earliest,
                self.failure.latest,
                color=ORANGE,
                alpha=0.25,
                lw=0,
                label="failure window",
            )
            ax.axvline(self.failure.time, color=ORANGE, label="median")
            ax.legend(loc="upper right", fontsize="small")
        ax.set_ylim(bottom=0)
        ax.set_ylabel("1 / velocity")
