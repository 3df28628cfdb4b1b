import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from estimators import small_search
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

import slopecast as sc
from slopecast import plotting
from slopecast.records import declare

TARGET = "displacement_mm"


@pytest.fixture(autouse=True)
def render_and_close():
    plt.switch_backend("agg")
    yield
    for number in plt.get_fignums():
        plt.figure(number).savefig(io.BytesIO())
    plt.close("all")


def drawn(ax, line=0):
    return ax.lines[line].get_ydata()


def test_movement_keeps_names_as_text(table):
    table.columns = [r"$\bad{$", r"$\worse{$"]
    display = plotting.MovementDisplay.from_table(table, *table.columns)
    assert_allclose(drawn(display.ax_), table.iloc[:, 0])
    assert [ax.get_ylabel() for ax in display.figure_.axes] == list(table)


def test_decomposition_adds_up(windows):
    X, _ = windows
    display = plotting.DecompositionDisplay.from_estimator(sc.VMDDecomposer().fit(X), X)
    assert_allclose(sum(map(drawn, display.ax_.child_axes)), X.iloc[-1, :24], atol=1e-9)


def test_grades_and_convergence(windows):
    selector = sc.GrayRelationalSelector().fit(*windows)
    bars = plotting.GrayGradesDisplay.from_estimator(selector).ax_.patches
    assert [bar.get_width() for bar in bars] == selector.grades_["grade"].tolist()
    search = small_search(Ridge(), {"alpha": [1, 10, 100]}).fit(*windows)
    assert_allclose(
        drawn(plotting.ConvergenceDisplay.from_estimator(search).ax_, 1), search.convergence_
    )


def test_forecast_and_backtest(table, panel):
    forecast = sc.SlopeForecaster(TARGET, horizon=3).fit(table).predict(table)
    display = plotting.ForecastDisplay.from_predictions(forecast, table[TARGET])
    assert_allclose(drawn(display.ax_, 1), [table[TARGET].iloc[-1], *forecast["forecast"]])
    result = sc.backtest(Ridge(), panel, TARGET, history=4, station="station")
    with pytest.raises(ValueError, match="Choose a station"):
        plotting.BacktestDisplay.from_backtest(result)
    display = plotting.BacktestDisplay.from_backtest(result, station="simulated-1")
    assert_allclose(drawn(display.ax_), (result["actual"] - result["no_change"])[::2])


@pytest.mark.parametrize("index", [pd.RangeIndex(95), pd.date_range("2024", periods=95, tz="UTC")])
def test_alerts_and_inverse_velocity(index):
    series = pd.Series(-np.log(100 - np.arange(95)), index, name="x")
    display = plotting.AlertDisplay.from_alerts(sc.assess_alerts(series.to_frame(), "x"), series)
    assert {"no data", "warning", "alarm"} <= set(display.ax_.get_legend_handles_labels()[1])
    inverse = drawn(plotting.InverseVelocityDisplay.from_series(series).ax_)
    assert inverse[-1] == pytest.approx(6.5, rel=0.05)


def test_axes_carry_the_units_that_the_table_knows():
    seconds = pd.Index(np.arange(95.0), name="elapsed")
    table = pd.DataFrame({"Ext1": -np.log(100 - seconds), "RL": 1.0}, seconds)
    table = declare(table, units={"Ext1": "cm", "RL": "in"}, time_unit="s")
    axes = plotting.MovementDisplay.from_table(table, "Ext1", "RL").figure_.axes
    assert [ax.get_ylabel() for ax in axes] == ["Ext1 (cm)", "RL (in)"]
    assert axes[0].get_xlabel() == "Time (s)"
    ax = plotting.InverseVelocityDisplay.from_series(table["Ext1"]).ax_
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Time (s)", "1 / velocity (days/cm)")
    assert drawn(ax)[-1] == pytest.approx(7.5 / 86_400, rel=0.2)
    bare = pd.Series(table["Ext1"].to_numpy(), seconds, name="x")
    alerts = sc.assess_alerts(bare.to_frame(), "x", unit="m")
    assert plotting.AlertDisplay.from_alerts(alerts, bare).ax_.get_ylabel() == "x (m)"


def test_components_are_labelled_with_their_sensor_and_unit(windows):
    X, _ = windows
    decomposer = sc.VMDDecomposer().fit(X)
    for unit, label in [(None, TARGET), ("cm", f"{TARGET} (cm)")]:
        display = plotting.DecompositionDisplay.from_estimator(decomposer, X, unit=unit)
        assert [panel.get_ylabel() for panel in display.ax_.child_axes] == ["", label, ""]


def test_keys_cover_nothing_that_is_drawn():
    series = pd.Series(-99 * np.log(92 - np.arange(90)), pd.date_range("2024", periods=90))
    table = series.to_frame(TARGET)
    for display in (
        plotting.AlertDisplay.from_alerts(sc.assess_alerts(table, TARGET), table[TARGET]),
        plotting.InverseVelocityDisplay.from_series(table[TARGET]),
    ):
        ax = display.ax_
        display.figure_.draw_without_rendering()
        key = ax.get_legend().get_window_extent()
        tops = [one.get_window_extent().y1 for one in [*ax.lines, *ax.patches]]
        for shading in ax.collections:
            tops += [path.get_extents(shading.get_transform()).y1 for path in shading.get_paths()]
        assert len(tops) > 2
        assert max(tops) <= key.y0 < key.y1 <= ax.bbox.y1 + 1
