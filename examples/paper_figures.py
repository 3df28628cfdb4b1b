"""The figures of paper_method.py."""

import matplotlib as mpl
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from slopecast import plotting

mpl.rcParams["date.converter"] = "concise"


def _panels(rows: int, columns: int = 1, height: float = 2.6, **options) -> tuple[Figure, list]:
    figure = Figure(figsize=(12, 0.6 + height * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options).T


def record(table: pd.DataFrame, test_start: pd.Timestamp) -> Figure:
    """Draw movement and rain, with the test period shaded."""
    figure, [[axes]] = _panels(1, height=4)
    plotting.MovementDisplay.from_table(table, "displacement_mm", "rain_mm", ax=axes)
    axes.axvspan(test_start, table.index[-1], color="gray", alpha=0.15, label="test period")
    axes.legend(loc="upper left")
    return figure


def decomposition(model: Pipeline, X: pd.DataFrame) -> Figure:
    """Draw the last window's modes, their groups, and the bands of the rain."""
    figure, [[modes], [groups], [rain]] = _panels(1, 3, height=6.5)
    draw = plotting.DecompositionDisplay.from_estimator
    draw(clone(model[1]).set_params(output="modes").fit(X), X, ax=modes)
    draw(model[:-1], X, ax=groups)
    draw(model[:-1], X, variable="rain_mm", ax=rain)
    return figure


def by_component(display: type, fitted: dict) -> Figure:
    """Draw one display for each component's selector or search."""
    figure, panels = _panels(1, len(fitted), height=3)
    for [axes], (name, estimator) in zip(panels, fitted.items(), strict=True):
        display.from_estimator(estimator, ax=axes).ax_.set_title(name)
    return figure


def _compare(axes: Axes, title: str, actual: pd.Series, forecasts: pd.DataFrame) -> None:
    axes.plot(actual.asfreq("7D"), "k.-", label="measured")
    for name, forecast in forecasts.items():
        axes.plot(forecast.asfreq("7D"), linewidth=1, label=name.split(": ")[-1])
    axes.set(title=title, ylabel="mm")


def components(results: dict) -> Figure:
    """Draw each component beside its forecasts."""
    figure, [panels] = _panels(len(results), sharex=True)
    for axes, (name, (actual, forecasts)) in zip(panels, results.items(), strict=True):
        _compare(axes, name, actual, forecasts.drop(columns="no change"))
    panels[0].legend(ncols=4)
    return figure


def totals(first: tuple, second: tuple) -> Figure:
    """Draw the cumulative forecasts with and without VMD, and at the second station."""
    figure, [panels] = _panels(3, sharex=True)
    views = {
        "With VMD": (first, "^VMD, rain|drift"),
        "Without VMD": (first, "^no VMD|drift"),
        "Second station, with VMD": (second, "^VMD, rain|drift"),
    }
    for axes, (title, ((actual, forecasts), names)) in zip(panels, views.items(), strict=True):
        _compare(axes, title, actual, forecasts.filter(regex=names))
    panels[0].legend(ncols=5)
    return figure
