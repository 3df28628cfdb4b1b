"""Run the alerts, the forecast and its backtest on one site."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from slopecast.alerts import FailureTime, assess_alerts, predict_failure_time
from slopecast.forecaster import SlopeForecaster
from slopecast.metrics import interval_coverage
from slopecast.preparation import check_data

BACKTEST_SHARE = 0.4


@dataclass
class Analysis:
    """Everything that a report shows. `readings` and `failures` are by station."""

    title: str
    model: SlopeForecaster
    readings: dict[Any, pd.Series]
    gridded: dict[Any, pd.Series]
    alerts: pd.DataFrame
    failures: dict[Any, FailureTime]
    forecast: pd.DataFrame
    backtest: pd.DataFrame | None
    faults: pd.DataFrame
    notes: list[str]
    rivals: dict[str, pd.DataFrame] = field(default_factory=dict)


def backtest_recent(model: SlopeForecaster, table: pd.DataFrame) -> pd.DataFrame:
    """Replay the newest two fifths of the dates, refitting as often as the model's own check."""
    return model.backtest(table, model.n_splits, BACKTEST_SHARE / model.n_splits)


def backtest_coverage(backtest: pd.DataFrame) -> float:
    """Return the share of a backtest's readings that its intervals held."""
    return interval_coverage(backtest["actual"], backtest["lower"], backtest["upper"])


def _by_station(table: pd.DataFrame, model: SlopeForecaster) -> dict[Any, pd.Series]:
    readings = (table if model.time is None else table.set_index(model.time)).sort_index()
    if model.station is None:
        return {str(model.target): readings[model.target]}
    return dict(list(readings.groupby(model.station)[model.target]))


def analyse(
    model: SlopeForecaster,
    table: pd.DataFrame,
    *,
    raw: pd.DataFrame | None = None,
    faults: pd.DataFrame | None = None,
    alert_rules: Mapping[str, Any] | None = None,
    title: str = "Monitoring report",
    progress: Callable[[str], object] = lambda stage: None,
) -> Analysis:
    """Fit `model` on `table`, and gather what `write_report` needs.

    Parameters
    ----------
    model : SlopeForecaster
    table : DataFrame
        On a regular step.
    raw : DataFrame, optional
        The same readings before resampling. Alerts use these, so that they miss none.
    faults : DataFrame, optional
        From `check_data`; by default it is run on `raw`.
    alert_rules : dict, optional
        Passed to `assess_alerts`.
    title : str
    progress : callable, optional
        Called with the name of each stage as it starts.
    """
    raw, notes = table if raw is None else raw, list(table.attrs.get("changes", []))
    progress("Assessing alerts")
    alerts = assess_alerts(
        raw, model.target, time=model.time, station=model.station, **(alert_rules or {})
    )
    newest, readings = alerts.groupby("station")["level"].last(), _by_station(raw, model)
    failures = {
        name: predict_failure_time(readings[name]) for name in newest.index[newest >= "warning"]
    }
    progress("Forecasting")
    forecast = model.fit(table).predict(table)
    progress("Backtesting")
    try:
        backtest = backtest_recent(model, table)
    except ValueError as error:
        backtest = None
        notes.append(f"There is no backtest. {error}")
    if faults is None:
        faults = check_data(raw, station=model.station)
    gridded = _by_station(table, model)
    return Analysis(
        title, model, readings, gridded, alerts, failures, forecast, backtest, faults, notes
    )
