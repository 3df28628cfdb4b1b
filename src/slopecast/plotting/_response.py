"""A plot of what moves a slope."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from slopecast.plotting._base import GRAY, Display
from slopecast.records import DAYS_PER_YEAR, unit_in_name

_STEP_DAYS = {"hour": 1 / 24, "day": 1, "week": 7, "month": DAYS_PER_YEAR / 12}


def _step_name(steps_per_year: float | None) -> str:
    """Name a usual step; any other is just a step."""
    days = DAYS_PER_YEAR / steps_per_year if steps_per_year else np.nan
    return next((name for name, n in _STEP_DAYS.items() if np.isclose(days, n, rtol=0.01)), "step")


def _event(name: Any, attrs: dict[Any, Any], step: str) -> str:
    """Say what a curve assumes, as in "reservoir_m -12 m at once, back after 3 weeks"."""
    if name not in attrs.get("events", {}):
        return str(name)
    change = f"{name} {attrs['events'][name]:+.3g} {unit_in_name(name) or ''}".strip()
    if (lasts := attrs.get("lasts", {}).get(name, 1)) == 1:
        return f"{change} for one {step}"
    return f"{change} at once, back after {lasts} {step}s"


@dataclass(eq=False)
class ResponseDisplay(Display):
    """How a slope answers one event of each driver, and each driver's share of its movement.

    Parameters
    ----------
    response : DataFrame
        From `SlopeResponseRegressor.response`.
    shares : Series
        `SlopeResponseRegressor.shares_`.

    See Also
    --------
    slopecast.SlopeResponseRegressor : The model that is plotted.

    Examples
    --------
    >>> from slopecast import SlopeResponseRegressor, make_windows
    >>> from slopecast.datasets import simulate_slope
    >>> X, y = make_windows(simulate_slope(), "displacement_mm", history=60)
    >>> display = ResponseDisplay.from_estimator(SlopeResponseRegressor().fit(X, y))
    >>> list(display.shares.index)
    ['creep', 'rain_mm']
    """

    response: pd.DataFrame
    shares: pd.Series

    @classmethod
    def from_estimator(
        cls, regressor: Any, *, n_steps: int = 12, lasts: int = 3, ax: Any = None
    ) -> Self:
        """Plot a fitted `SlopeResponseRegressor`.

        Parameters
        ----------
        regressor : SlopeResponseRegressor
            For a Pipeline, pass its last step.
        n_steps : int, default=12
            The steps to follow each event for.
        lasts : int, default=3
            The steps after which the reservoir is refilled, and the temperature is usual again.
        ax : matplotlib Axes, optional
            Where to draw; a new figure by default.

        Returns
        -------
        ResponseDisplay
            The drawn display.
        """
        return cls(regressor.response(n_steps, lasts=lasts), regressor.shares_).plot(ax)

    def _draw(self, ax: Any) -> None:
        ax.set_axis_off()
        colours = [f"C{driver}" for driver in range(self.response.shape[1])]

        curves = ax.inset_axes([0, 0, 0.56, 1])
        attrs = self.response.attrs
        step, unit = _step_name(attrs.get("steps_per_year")), unit_in_name(attrs.get("target", ""))
        for colour, (name, moved) in zip(colours, self.response.items(), strict=True):
            label = _event(name, attrs, step)
            curves.plot([0, *moved.index], [0, *moved], color=colour, label=label)
        curves.set_xlabel(f"{step.capitalize()}s since the event began")
        curves.set_ylabel("Extra downhill movement" + (f", {unit}" if unit else ""))
        curves.locator_params("x", integer=True)
        if colours:
            curves.legend(fontsize="small")

        bars = ax.inset_axes([0.76, 0, 0.24, 1])
        rows = np.arange(len(self.shares))
        bars.barh(rows, 100 * self.shares.to_numpy(), color=[GRAY, *colours])
        bars.set_yticks(rows, self.shares.index, parse_math=False)
        bars.set(xlim=(0, 100), xlabel="Share of the movement, %")
        bars.invert_yaxis()
