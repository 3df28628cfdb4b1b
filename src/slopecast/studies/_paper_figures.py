"""The paper's figures, for one station and the last step ahead."""

from typing import Any

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from sklearn.base import clone

from slopecast import plotting
from slopecast.records import Role, show_time
from slopecast.studies._comparison import Comparison
from slopecast.studies._paper_runs import METHOD, MODEL_NAMES, REGRESSORS, PaperModels

_WIDTH = 12
_LEVELS = (Role.RESERVOIR, Role.WATER_LEVEL)
_MOST_LEVELS = 2
# matplotlib's own font has no Chinese or Japanese; Windows, macOS and Linux usually have these.
_FALLBACK_FONTS = ("Microsoft YaHei", "Hiragino Sans GB", "Noto Sans CJK JP", "Noto Sans CJK SC")


def _style() -> Any:
    installed = [name for name in _FALLBACK_FONTS if name in get_font_names()]
    return {**plotting.STYLE, "font.family": [*mpl.rcParams["font.family"], *installed]}


def _panels(
    n_rows: int, n_columns: int, height: float, ratios: Any = None, sharex: bool = False
) -> tuple[Figure, Any]:
    figure = Figure(figsize=(_WIDTH, height), layout="constrained")
    axes = figure.subplots(n_rows, n_columns, squeeze=False, height_ratios=ratios, sharex=sharex)
    return figure, axes.ravel()


def _label(record: pd.DataFrame, column: str) -> str:
    return plotting.with_unit(column, record.attrs["units"][column])


def _shade(ax: Any, forecasts: pd.DataFrame) -> None:
    """Mark the test periods."""
    dates = forecasts.index.to_frame(index=False)
    ax.axvspan(dates["origin"].min(), dates["date"].max(), color="gray", alpha=0.15, label="tested")
    if "period" in dates:
        for start in dates.groupby("period")["origin"].min():
            ax.axvline(start, color="gray", linewidth=0.6)


def _record(fitted: PaperModels, record: pd.DataFrame, forecasts: pd.DataFrame) -> Figure:
    """Draw the movement over the rain, and below it the reservoir and other water levels."""
    roles = record.attrs["roles"]
    read = record.columns[1:][record.iloc[:, 1:].notna().any()]
    levels = [name for role in _LEVELS for name in read if roles[name] is role][:_MOST_LEVELS]
    ratios = [2, *[1] * len(levels)]
    figure, [top, *below] = _panels(len(ratios), 1, 0.5 + 2 * sum(ratios), ratios, sharex=True)
    rain = next((name for name in fitted.rain if name in read), None)
    plotting.MovementDisplay.from_table(record, record.columns[0], rain, ax=top)
    for ax, name in zip(below, levels, strict=True):
        plotting.draw_readings(ax, record[name].dropna())
    for ax in (top, *below):
        _shade(ax, forecasts)
    top.legend(loc="upper left")
    return figure


def _record_components(
    record: pd.DataFrame, record_components: pd.DataFrame, forecasts: pd.DataFrame
) -> Figure:
    figure, axes = _panels(record_components.shape[1], 1, height=7.5, sharex=True)
    target = record.iloc[:, 0]
    axes[0].plot(target.index, target.to_numpy(), ".", color="black", ms=2, label="measured")
    for ax, (name, values) in zip(axes, record_components.items(), strict=True):
        ax.plot(values.index, values.to_numpy(), linewidth=1, label=name)
        ax.set(title=name, ylabel=_label(record, target.name))
        _shade(ax, forecasts)
    plotting.label_time(axes[-1], target)
    axes[0].legend(loc="upper left")
    return figure


def _decomposition(fitted: PaperModels, record: pd.DataFrame) -> Figure:
    """Draw the newest training window's modes, their groups, and the bands of one trigger."""
    triggers = [*fitted.rain, *map(str, fitted.triggers)][:1]
    figure, [modes, groups, *bands] = _panels(1, 2 + len(triggers), height=7)
    # A sample of a large site may have left the station out.
    is_own = fitted.X.index.get_level_values("station").astype(str) == record.attrs["name"]
    newest = (fitted.X[is_own] if is_own.any() else fitted.X)[-1:]
    origin, name, *_ = newest.index[0]
    figure.suptitle(f"{name}, the window that ends at {show_time(origin)}")
    steps = fitted.models[METHOD][:-1]
    draw = plotting.DecompositionDisplay.from_estimator
    draw(clone(steps[-1]).set_params(output="modes").fit(newest), newest, ax=modes)
    draw(steps, newest, ax=groups)
    for ax, trigger in zip(bands, triggers, strict=True):
        draw(steps, newest, variable=trigger, ax=ax)
    target = record.columns[0]
    for ax, column in zip([modes, groups, *bands], [target, target, *triggers], strict=True):
        for panel in ax.child_axes:
            panel.set_ylabel(record.attrs["units"][column] or "")
    return figure


def _by_component(display: Any, estimators: dict[str, Any], height: float) -> Figure:
    figure, axes = _panels(1, len(estimators), height)
    for ax, (component, estimator) in zip(axes, estimators.items(), strict=True):
        display.from_estimator(estimator, ax=ax).ax_.set_title(component)
    return figure


def _lines(panels: dict[str, pd.DataFrame], record: pd.DataFrame) -> Figure:
    """Draw a panel of measured values and their forecasts for each table."""
    figure, axes = _panels(len(panels), 1, height=0.6 + 2.6 * len(panels), sharex=True)
    for ax, (title, table) in zip(axes, panels.items(), strict=True):
        own = table[table.index.get_level_values("station").astype(str) == record.attrs["name"]]
        # The rows go by seed, then origin: a date's first is the first seed's from furthest back.
        rows = own.groupby("date").first()
        ax.plot(rows.index, rows["actual"].to_numpy(), "k.-", label="measured")
        for name, forecast in rows.drop(columns="actual").items():
            ax.plot(rows.index, forecast.to_numpy(), linewidth=1, label=name)
        ax.set(title=title, ylabel=_label(record, record.columns[0]))
        ax.legend(fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
    plotting.label_time(axes[-1], record.iloc[:, 0])
    return figure


def draw_all(
    fitted: PaperModels,
    record: pd.DataFrame,
    record_components: pd.DataFrame,
    comparison: Comparison,
    components: dict[str, pd.DataFrame],
) -> dict[str, Figure]:
    """Return the figures by name. `record` is one station's, with its name in `attrs`."""
    forecasts = comparison.forecasts
    station = record.attrs["name"]
    graded = {name: each for name, each in fitted.selectors.items() if len(each.grades_)}
    parts = {name: table.drop(columns="no_change") for name, table in components.items()}
    totals = {
        "With VMD": forecasts[["actual", *(f"VMD-{name}" for name in REGRESSORS)]],
        "Without VMD": forecasts[["actual", *REGRESSORS]],
        "Other models, and the baselines": forecasts.drop(columns=MODEL_NAMES, errors="ignore"),
    }
    with mpl.rc_context(_style()):
        ranking, [ax] = _panels(1, 1, height=1 + forecasts.shape[1] / 3)
        plotting.ComparisonDisplay.from_comparison(comparison, ax=ax)
        figures = {
            "record": _record(fitted, record, forecasts),
            "record_components": _record_components(record, record_components, forecasts),
            "decomposition": _decomposition(fitted, record),
            "search": _by_component(plotting.ConvergenceDisplay, fitted.searches, height=3.6),
            "components": _lines(parts, record),
            "forecasts": _lines(totals, record),
            "comparison": ranking,
        }
        if graded:
            n_bars = max(len(selector.grades_) for selector in graded.values())
            figures["grades"] = _by_component(plotting.GrayGradesDisplay, graded, 2 + n_bars / 4)
        for ax in figures["search"].axes:
            ax.set_ylabel(plotting.with_unit("Minus the held-out RMSE", comparison.unit))
        figures["record"].suptitle(station)
        figures["record_components"].suptitle(
            f"{station}: each value is from the window that ends on its date"
        )
        lead = f"{station}, {fitted.horizon} x {fitted.grid} ahead"
        for name in ("components", "forecasts"):
            figures[name].suptitle(f"{lead}\n{comparison.assumption}".strip())
    return figures
