"""The figures of paper_method.py."""

import matplotlib as mpl
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.pipeline import Pipeline

mpl.rcParams["date.converter"] = "concise"


def _panels(rows: int, columns: int = 1, height: float = 2.6, **options) -> tuple[Figure, list]:
    figure = Figure(figsize=(11, 0.6 + height * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options).T


def record(table: pd.DataFrame, test_start: pd.Timestamp) -> Figure:
    """Draw movement and rain, with the test period shaded."""
    figure, [[axes]] = _panels(1, height=4)
    axes.bar(table.index, table["rain_mm"], width=7, color="skyblue")
    axes.axvspan(test_start, table.index[-1], color="gray", alpha=0.15, label="test period")
    axes.set_ylabel("Weekly rain (mm)")
    axes.legend(loc="upper left")
    movement = axes.twinx()
    movement.plot(table["displacement_mm"], color="black")
    movement.set_ylabel("Displacement (mm)")
    return figure


def decomposition(model: Pipeline, window: pd.DataFrame) -> Figure:
    """Draw one window's modes, their groups, and the bands of the rain factors."""
    grouped = model[:-1].transform(window).iloc[0]
    modes = clone(model[1]).set_params(output="modes").fit_transform(window).iloc[0]
    columns = [modes.filter(like="displacement"), grouped.filter(like="displacement")]
    columns.append(grouped.filter(like="rain"))
    figure = Figure(figsize=(13, 8), layout="constrained")
    for panel, values in zip(figure.subfigures(1, 3), columns, strict=True):
        channels = values.groupby(values.index.str.split("[").str[0], sort=False)
        for axes, (name, series) in zip(
            panel.subplots(len(channels), sharex=True), channels, strict=True
        ):
            axes.plot(range(1 - len(series), 1), series.to_numpy())
            axes.set_title(name.replace("::", ", "), fontsize="medium")
        axes.set_xlabel("Weeks from the last training origin")
    return figure


def convergence(searches: dict) -> Figure:
    """Draw each search's best error by generation."""
    figure, panels = _panels(1, len(searches), height=3)
    for [axes], (name, search) in zip(panels, searches.items(), strict=True):
        results = search.cv_results_
        axes.plot(results["generation"], -results["mean_test_score"], ".", color="gray")
        axes.plot(-search.convergence_, "o-", label="best so far")
        axes.set(title=name, xlabel="Generation", ylabel="Validation RMSE (mm)")
        axes.locator_params("x", integer=True)
    axes.legend()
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
