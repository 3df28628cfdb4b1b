"""Plots of forecasts, backtests and studies."""

from dataclasses import dataclass
from textwrap import fill
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from slopecast.plotting._base import (
    BLUE,
    GRAY,
    ORANGE,
    Display,
    draw_readings,
    lasting,
    one_station,
    with_unit,
)

_INTERVAL = {"color": BLUE, "alpha": 0.2, "lw": 0}
_WIDEST_LINEAR_RANGE = 4


def _unit(rows: pd.DataFrame) -> str | None:
    return rows["unit"].iloc[0] if "unit" in rows else None


@dataclass(eq=False)
class ForecastDisplay(Display):
    """A forecast and its interval, after the latest readings.

    Parameters
    ----------
    forecast : DataFrame
        One station's rows from `SlopeForecaster.predict`.
    readings : Series
        That station's readings of the target, by time.

    See Also
    --------
    BacktestDisplay : How earlier forecasts did.

    Examples
    --------
    >>> from slopecast import SlopeForecaster
    >>> from slopecast.datasets import simulate_slope
    >>> table = simulate_slope(60)
    >>> forecast = SlopeForecaster("displacement_mm", horizon=4).fit(table).predict(table)
    >>> display = ForecastDisplay.from_predictions(forecast, table["displacement_mm"])
    """

    forecast: pd.DataFrame
    readings: pd.Series

    @classmethod
    def from_predictions(
        cls, forecast: pd.DataFrame, readings: pd.Series, *, station: Any = None, ax: Any = None
    ) -> Self:
        """Plot a station's forecast after its readings.

        Parameters
        ----------
        forecast : DataFrame
            From `SlopeForecaster.predict`.
        readings : Series
            The station's readings of the target, by time.
        station : optional
            Which station to plot, if there are several.
        ax : matplotlib Axes, optional
            By default, a new figure is made.

        Returns
        -------
        ForecastDisplay
            The display, drawn.
        """
        return cls(one_station(forecast, station), readings).plot(ax)

    def _draw(self, ax: Any) -> None:
        rows, origin = self.forecast, self.forecast["origin"].iloc[0]
        step = (rows["date"].iloc[-1] - origin) / len(rows)
        is_recent = self.readings.index >= origin - step * max(4 * len(rows), 16)
        draw_readings(ax, self.readings[is_recent], unit=_unit(rows))
        dates, last = [origin, *rows["date"]], self.readings.loc[:origin].dropna().iloc[-1]
        point, lower, upper = (np.r_[last, rows[name]] for name in ("forecast", "lower", "upper"))
        ax.plot(dates, point, ".-", color=BLUE, label="forecast")
        ax.fill_between(dates, lower, upper, label="interval", **_INTERVAL)
        ax.legend(loc="upper left", fontsize="small")


@dataclass(eq=False)
class BacktestDisplay(Display):
    """The movement that was forecast from each origin, beside what happened and a plain drift.

    Parameters
    ----------
    rows : DataFrame
        One station's rows of a backtest, at one step ahead.

    See Also
    --------
    slopecast.score_backtest : The same in figures.

    Examples
    --------
    >>> from slopecast import DampedTrendRegressor, backtest
    >>> from slopecast.datasets import simulate_slope
    >>> result = backtest(DampedTrendRegressor(), simulate_slope(), "displacement_mm", horizon=2)
    >>> BacktestDisplay.from_backtest(result).ax_.get_ylabel()
    'Movement in 14 days (mm)'
    """

    rows: pd.DataFrame

    @classmethod
    def from_backtest(
        cls, result: pd.DataFrame, *, ahead: int | None = None, station: Any = None, ax: Any = None
    ) -> Self:
        """Plot a station's backtest.

        Parameters
        ----------
        result : DataFrame
            From `backtest` or `SlopeForecaster.backtest`.
        ahead : int, optional
            The step to plot; by default the last.
        station : optional
            Which station to plot, if there are several.
        ax : matplotlib Axes, optional
            By default, a new figure is made.

        Returns
        -------
        BacktestDisplay
            The display, drawn.
        """
        rows = one_station(result, station)
        return cls(rows[rows["ahead"] == (ahead or rows["ahead"].max())]).plot(ax)

    def _draw(self, ax: Any) -> None:
        rows = self.rows.set_index("date")
        positions = rows.filter(["actual", "forecast", "lower", "upper", "drift"])
        moved = positions.sub(rows["no_change"], axis=0)
        # A blank row in each gap keeps the lines from bridging it.
        steps = rows.index.to_series().diff()
        ends = rows.index[(steps > 1.5 * steps.median()).to_numpy()]
        moved = pd.concat([moved.loc[ends] * np.nan, moved]).sort_index(kind="stable")
        draw_readings(ax, moved["actual"])
        ax.plot(moved["forecast"], color=BLUE, lw=1.1, label="forecast")
        ax.plot(moved["drift"], color=ORANGE, lw=0.7, zorder=1, label="drift")
        if "lower" in moved:
            ax.fill_between(moved.index, moved["lower"], moved["upper"], **_INTERVAL)
        lead = lasting((self.rows["date"] - self.rows["origin"]).median(), rows["ahead"].iloc[0])
        ax.set_ylabel(with_unit(f"Movement in {lead}", _unit(rows)))
        ax.legend(loc="upper left", ncols=3, fontsize="small")


@dataclass(eq=False)
class ComparisonDisplay(Display):
    """Each model's RMSE as a share of the reference's, with its 95% interval.

    Parameters
    ----------
    comparison : Comparison
        The result of a study.

    See Also
    --------
    slopecast.studies.compare_models : Make a comparison.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from slopecast import DampedTrendRegressor
    >>> from slopecast.datasets import simulate_slope
    >>> from slopecast.studies import compare_models
    >>> models = {"damped": DampedTrendRegressor()}
    >>> study = compare_models(models, simulate_slope(), "displacement_mm")
    >>> display = ComparisonDisplay.from_comparison(study, ax=Figure().subplots())
    >>> [label.get_text() for label in display.ax_.get_yticklabels()]
    ['damped', 'no_change', 'drift']
    """

    comparison: Any

    @classmethod
    def from_comparison(cls, comparison: Any, *, ax: Any = None) -> Self:
        """Plot a study; clear differences are blue.

        Parameters
        ----------
        comparison : Comparison
            The result of any `compare_` function in `slopecast.studies`.
        ax : matplotlib Axes, optional
            Where to draw; by default a new figure.

        Returns
        -------
        ComparisonDisplay
            With its `figure_` and `ax_`.
        """
        return cls(comparison).plot(ax)

    def _draw(self, ax: Any) -> None:
        study = self.comparison
        scores = study.scores
        rows = np.arange(len(scores))
        colours = np.where(scores["clear"], BLUE, GRAY)
        ax.axvline(1, color="black", lw=0.8)
        ax.hlines(rows, scores["low"], scores["high"], colours, lw=2)
        ax.scatter(scores["ratio"], rows, c=colours, zorder=3)
        names = [f"{k[1]}, {k[0]} error" if study.weighted else k for k in scores.index]
        ax.set_yticks(rows, names, parse_math=False)
        if scores["high"].max() > _WIDEST_LINEAR_RANGE * scores["low"].min() > 0:
            ax.set_xscale("log")
            ax.xaxis.set(
                major_locator=LogLocator(subs=(1, 2, 5)),
                major_formatter=FormatStrFormatter("%g"),
                minor_formatter=NullFormatter(),
            )
        ax.set(
            title=f"{study.title}, {study.n_origins} origins\n{fill(study.assumption)}".strip(),
            xlabel=f"RMSE as a share of that of {study.reference!r} (95% interval; blue if clear)",
            ylim=(len(scores) - 0.5, -0.5),
        )
