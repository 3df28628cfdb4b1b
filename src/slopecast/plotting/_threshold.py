"""A plot of the chance that a slope passes a speed."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from slopecast.plotting._base import BLUE, GRAY, Display, lasting
from slopecast.thresholds import RAIN, ChanceChart

_CHANCE = "Chance of passing the speed"
_UNSEEN = {"facecolor": "none", "edgecolor": GRAY, "hatch": "//", "linewidth": 0}


@dataclass(eq=False)
class ThresholdDisplay(Display):
    """The chance of passing a speed against rain and drawdown, with the past steps on it.

    What the steps have never come near is hatched.

    Parameters
    ----------
    chart : ChanceChart
        The chances and the steps.
    thresholds : DataFrame
        `TriggerThresholdClassifier.thresholds_`.
    chance : float or None
        The chance at which to draw the threshold; None if the record supports none.

    See Also
    --------
    slopecast.TriggerThresholdClassifier : The model that is plotted.

    Examples
    --------
    >>> from slopecast import TriggerThresholdClassifier, make_windows
    >>> from slopecast.datasets import simulate_slope
    >>> X, y = make_windows(simulate_slope(), "displacement_mm", history=12)
    >>> passed = y > y.quantile(0.8)
    >>> model = TriggerThresholdClassifier().fit(X, passed)
    >>> ThresholdDisplay.from_estimator(model, X, passed).ax_.get_ylabel()
    'Chance of passing the speed'
    """

    chart: ChanceChart
    thresholds: pd.DataFrame
    chance: float | None

    _size = (7.0, 4.6)

    @classmethod
    def from_estimator(cls, classifier: Any, X: Any, y: Any, *, ax: Any = None) -> Self:
        """Plot a fitted `TriggerThresholdClassifier`.

        Parameters
        ----------
        classifier : TriggerThresholdClassifier
            For a Pipeline, pass its last step, and the rows as they reach it.
        X : DataFrame or array-like of shape (n_rows, n_columns)
            The windows to plot; as a rule, those of the fit.
        y : array-like of shape (n_rows,)
            Whether each passed the speed.
        ax : matplotlib Axes, optional
            Where to draw; a new figure by default.

        Returns
        -------
        ThresholdDisplay
            The drawn display.
        """
        chart = ChanceChart.of(classifier, X, y)
        chance = classifier.chance if classifier.supported_ else None
        return cls(chart, classifier.thresholds_, chance).plot(ax)

    def _label(self, trigger: str) -> str:
        row = self.thresholds.loc[trigger]
        what = row["sensor"] if trigger == RAIN else f"Fall of {row['sensor']}"
        period, delay = (lasting(row[name], row[f"{name}_steps"]) for name in ("period", "delay"))
        return f"{what} in {period}" + (f", {delay} before" if row["delay_steps"] else "")

    def _draw_curve(self, ax: Any) -> None:
        chart, (load,) = self.chart, self.chart.middles
        ax.plot(load, chart.chance, color=BLUE)
        ax.fill_between(load, -0.05, 1.05, chart.is_unseen, label="never seen", **_UNSEEN)
        if self.chance is not None:
            ax.axvline(self.thresholds["threshold"].iloc[0], color="black", ls="--")
        ax.set(ylabel=_CHANCE, ylim=(-0.05, 1.05))

    def _draw_map(self, ax: Any) -> None:
        chart, axes = self.chart, self.chart.middles
        shades = ax.contourf(
            *axes, chart.chance.T, np.linspace(0, 1, 11), cmap="Oranges", alpha=0.6
        )
        ax.figure.colorbar(shades, ax=ax, label=_CHANCE)
        hatched = ax.contourf(*axes, chart.is_unseen.T, [0.5, 1.5], colors="none", hatches=["//"])
        hatched.set(edgecolor=GRAY, linewidth=0)
        ax.fill_between([], [], label="never seen", **_UNSEEN)
        if self.chance is not None:
            ax.contour(*axes, chart.chance.T, [self.chance], colors="black", linestyles="--")
        ax.set_ylabel(self._label(chart.loads.columns[1]))

    def _draw(self, ax: Any) -> None:
        loads, passed = self.chart.loads.to_numpy(), self.chart.passed
        if loads.shape[1] == 1:
            self._draw_curve(ax)
            loads = np.column_stack([loads, passed])
        else:
            self._draw_map(ax)
        ax.plot(*loads[~passed].T, ".", color=GRAY, ms=4, clip_on=False, label="stayed under")
        ax.plot(*loads[passed].T, "x", color="black", ms=4, clip_on=False, label="passed")
        ax.set_xlabel(self._label(self.chart.loads.columns[0]))
        if self.chance is None:
            ax.set_title("The record supports no threshold")
        ax.legend(fontsize="small", loc="center right")
