"""Plots of what a fitted step has found."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from slopecast.plotting._base import BLUE, GRAY, Display, with_unit
from slopecast.records import DAYS_PER_YEAR, unit_in_name
from slopecast.windows import read_layout

_STEP_DAYS = {"hour": 1 / 24, "day": 1, "week": 7, "month": DAYS_PER_YEAR / 12}


@dataclass(eq=False)
class DecompositionDisplay(Display):
    """One window's components, each in a panel with its own scale.

    Parameters
    ----------
    components : DataFrame
        A column for each component, indexed by the steps from the origin.
    label : str, optional
        What the components are of, with its unit, for the y axis.

    See Also
    --------
    slopecast.VMDDecomposer : One of the steps that it can show.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from slopecast import make_windows
    >>> from slopecast.datasets import simulate_slope
    >>> X, y = make_windows(simulate_slope(), "displacement_mm", history=12)
    >>> from slopecast import VMDDecomposer
    >>> ax = Figure().subplots()
    >>> DecompositionDisplay.from_estimator(VMDDecomposer().fit(X), X, ax=ax).components.shape
    (12, 3)
    """

    components: pd.DataFrame
    label: str = ""
    _size = (8.0, 4.5)

    @classmethod
    def from_estimator(
        cls,
        decomposer: Any,
        X: pd.DataFrame,
        *,
        variable: str | None = None,
        unit: str | None = None,
        ax: Any = None,
    ) -> Self:
        """Plot the last row of X as a decomposer splits it.

        Parameters
        ----------
        decomposer : fitted transformer
            A decomposer, or a Pipeline that ends in one.
        X : DataFrame
            Windows, as from `make_windows`.
        variable : str, optional
            The sensor to show; the target by default.
        unit : str, optional
            The sensor's unit, if its name does not give it.
        ax : matplotlib Axes, optional
            Where to draw; by default a new figure.

        Returns
        -------
        DecompositionDisplay
            With its `figure_` and `ax_`.
        """
        row = decomposer.transform(X[-1:]).iloc[0]
        channels = read_layout(tuple(row.index)).channels
        wanted = variable or channels[0].variable
        parts = {
            channel.name.replace("::", ", "): pd.Series(
                row.to_numpy()[channel.columns], channel.offsets
            )
            for channel in channels
            if channel.variable == wanted
        }
        if not parts:
            raise ValueError(f"X has no channel {variable!r}.")
        return cls(pd.DataFrame(parts), with_unit(wanted, unit)).plot(ax)

    def _draw(self, ax: Any) -> None:
        ax.set_axis_off()
        n = self.components.shape[1]
        for k, (name, values) in enumerate(self.components.items()):
            panel = ax.inset_axes([0, 1 - (k + 1) / n, 1, 0.76 / n])
            panel.plot(values, color=BLUE)
            panel.set_title(name, fontsize="medium", loc="left", pad=3)
            panel.tick_params(labelbottom=k == n - 1)
        panel.set_xlabel("Steps from the origin")
        ax.child_axes[-1 - n // 2].set_ylabel(self.label, parse_math=False)


@dataclass(eq=False)
class GrayGradesDisplay(Display):
    """Each trigger's gray relational grade against the cut that it has to pass.

    Parameters
    ----------
    grades : DataFrame
        A selector's `grades_`.

    See Also
    --------
    slopecast.GrayRelationalSelector : Grade the triggers.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from slopecast import make_windows
    >>> from slopecast.datasets import simulate_slope
    >>> X, y = make_windows(simulate_slope(), "displacement_mm", history=12)
    >>> from slopecast import GrayRelationalSelector
    >>> selector = GrayRelationalSelector().fit(X, y)
    >>> list(GrayGradesDisplay.from_estimator(selector, ax=Figure().subplots()).grades.index)
    ['rain_mm']
    """

    grades: pd.DataFrame

    @classmethod
    def from_estimator(cls, selector: Any, *, ax: Any = None) -> Self:
        """Plot a selector's grades; kept channels are blue.

        Parameters
        ----------
        selector : GrayRelationalSelector or TriggerSelector
            It must be fitted.
        ax : matplotlib Axes, optional
            Where to draw; by default a new figure.

        Returns
        -------
        GrayGradesDisplay
            With its `figure_` and `ax_`.
        """
        return cls(selector.grades_).plot(ax)

    def _draw(self, ax: Any) -> None:
        grades = self.grades
        rows = np.arange(len(grades))
        ax.barh(rows, grades["grade"], color=np.where(grades["selected"], BLUE, "#c9c9c9"))
        ax.vlines(grades["cut"], rows - 0.45, rows + 0.45, color="black")
        ax.set_yticks(rows, grades.index.str.replace("::", ", "), parse_math=False)
        ax.set(xlim=(0, max(ax.get_xlim()[1], 1)), xlabel="Grade (the line is the cut)")
        ax.invert_yaxis()


@dataclass(eq=False)
class ConvergenceDisplay(Display):
    """A search's candidates, and its best score after each generation.

    Parameters
    ----------
    best : ndarray
        The best score after each generation.
    generation, scores : ndarray
        Each candidate's generation and score.

    See Also
    --------
    slopecast.SSASearchCV : One of the searches that it can show.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from slopecast import make_windows
    >>> from slopecast.datasets import simulate_slope
    >>> X, y = make_windows(simulate_slope(), "displacement_mm", history=12)
    >>> from slopecast import DriftRegressor, SSASearchCV
    >>> search = SSASearchCV(DriftRegressor(), {"n_steps": [1, 8]}, n_generations=2).fit(X, y)
    >>> len(ConvergenceDisplay.from_estimator(search, ax=Figure().subplots()).best)
    3
    """

    best: np.ndarray
    generation: np.ndarray
    scores: np.ndarray

    @classmethod
    def from_estimator(cls, search: Any, *, ax: Any = None) -> Self:
        """Plot the course of a search.

        Parameters
        ----------
        search : SSASearchCV, PSOSearchCV or GASearchCV
            It must be fitted.
        ax : matplotlib Axes, optional
            Where to draw; by default a new figure.

        Returns
        -------
        ConvergenceDisplay
            With its `figure_` and `ax_`.
        """
        results = search.cv_results_
        scores = results[f"mean_test_{search.refit if search.multimetric_ else 'score'}"]
        return cls(search.convergence_, np.array(results["generation"]), scores).plot(ax)

    def _draw(self, ax: Any) -> None:
        ax.plot(self.generation, self.scores, ".", color=GRAY, label="candidates")
        ax.plot(self.best, "o-", color=BLUE, label="best so far")
        ax.set(xlabel="Generation", ylabel="Score (higher is better)")
        ax.locator_params("x", integer=True)
        ax.legend(loc="lower right", fontsize="small")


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
