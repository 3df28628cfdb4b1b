"""Plots of forecasts."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from slopecast.plotting._base import BLUE, ORANGE, Display, draw_readings, one_station


@dataclass(eq=False)
class ForecastDisplay(Display):
    """A forecast and its interval, after the latest readings."""

    forecast: pd.DataFrame
    readings: pd.Series

    @classmethod
    def from_predictions(
        cls, forecast: pd.DataFrame, readings: pd.Series, *, station: Any = None, ax: Any = None
    ) -> Self:
        """Plot the result of `SlopeForecaster.predict` after that station's readings."""
        return cls(one_station(forecast, station), readings).plot(ax)

    def _draw(self, ax: Any) -> None:
        rows, origin = self.forecast, self.forecast["origin"].iloc[0]
        step = (rows["date"].iloc[-1] - origin) / len(rows)
        draw_readings(
            ax, self.readings[self.readings.index >= origin - step * max(4 * len(rows), 16)]
        )
        dates, last = [origin, *rows["date"]], self.readings.loc[:origin].dropna().iloc[-1]
        point, lower, upper = (np.r_[last, rows[name]] for name in ("forecast", "lower", "upper"))
        ax.plot(dates, point, ".-", color=BLUE, label="forecast")
        ax.fill_between(dates, lower, upper, color=BLUE, alpha=0.2, lw=0, label="interval")
        ax.legend(loc="upper left", fontsize="small")


@dataclass(eq=False)
class BacktestDisplay(Display):
    """The movement that was forecast from each origin, beside what happened and a plain drift."""

    rows: pd.DataFrame

    @classmethod
    def from_backtest(
        cls, result: pd.DataFrame, *, ahead: int | None = None, station: Any = None, ax: Any = None
    ) -> Self:
        """Plot a backtest at one step ahead, by default its last."""
        rows = one_station(result, station)
        return cls(rows[rows["ahead"] == (ahead or rows["ahead"].max())]).plot(ax)

    def _draw(self, ax: Any) -> None:
        rows = self.rows.set_index("date")
        moved = rows.filter(["actual", "forecast", "lower", "upper", "drift"]).sub(
            rows["no_change"], axis=0
        )
        # A blank row in each gap keeps the lines from bridging it.
        steps = rows.index.to_series().diff()
        ends = rows.index[(steps > 1.5 * steps.median()).to_numpy()]
        moved = pd.concat([moved.loc[ends] * np.nan, moved]).sort_index(kind="stable")
        draw_readings(ax, moved["actual"])
        ax.plot(moved.index, moved["forecast"].to_numpy(), color=BLUE, lw=1.1, label="forecast")
        ax.plot(
            moved.index, moved["drift"].to_numpy(), color=ORANGE, lw=0.7, zorder=1, label="drift"
        )
        if "lower" in moved:
            ax.fill_between(
                moved.index, moved["lower"], moved["upper"], color=BLUE, alpha=0.2, lw=0
            )
        ahead = rows["ahead"].iloc[0]
        ax.set_ylabel(f"Movement in {ahead} step{'s' * int(ahead > 1)}")
        ax.legend(loc="upper left", ncols=3, fontsize="small")
