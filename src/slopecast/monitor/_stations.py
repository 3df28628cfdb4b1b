"""One row for each station: the table that stations.csv and the summary are made of."""

from typing import Any

import numpy as np
import pandas as pd

from slopecast.monitor._assessment import URGENCY, Assessment
from slopecast.monitor._formats import as_csv, as_geojson
from slopecast.monitor._unread import remembered

_FORECAST_COLUMNS = {
    "date": "forecast_date",
    "forecast": "forecast",
    "lower": "lower",
    "upper": "upper",
    "unit": "forecast_unit",
}


def _times(values: list[Any], assessment: Assessment) -> Any:
    """Return times that may be missing as one array of dates, or of numbers."""
    site = assessment.site
    dtype = site.times.dtype if site.clock.dated else float
    return pd.Series(values, dtype=object).astype(dtype).array


def _by_urgency(table: pd.DataFrame) -> pd.DataFrame:
    """Sort by level. Within one come failure windows, then doubtful sensors, then the fastest."""
    urgency = [URGENCY.index(level) for level in table["level"]]
    speed = table["velocity"].abs().fillna(np.inf)
    order = np.lexsort([-speed, table["health"] == "ok", table["failure_time"].isna(), urgency])
    return table.iloc[order].reset_index(drop=True)


def station_table(assessment: Assessment, forecast: pd.DataFrame | None = None) -> pd.DataFrame:
    """Return where each station stands now, the most urgent first.

    Parameters
    ----------
    assessment : Assessment
        From `assess`.
    forecast : DataFrame, optional
        From `SlopeForecaster.predict`.

    Returns
    -------
    DataFrame
        A row for each station. What is not known is missing.

        - `station`, `level`, `since`, `health`, `velocity`, `unit`, `limit`, `reason`: as in the
          last row from `assess_alerts`
        - `previous_level`, `previous_health`: at the last run
        - `newest_reading`: its time
        - `failure_status`, `failure_earliest`, `failure_time`, `failure_latest`: as from
          `predict_failure_time`, at `watch` or above
        - `forecast_date`, `forecast`, `lower`, `upper`, `forecast_unit`: the forecast's last step,
          if there is a forecast
        - the coordinates, if there are any

    See Also
    --------
    as_csv : Write it for a spreadsheet.
    as_geojson : Write it for a map.

    Examples
    --------
    >>> from slopecast.monitor import assess
    >>> table = pd.DataFrame({"x_mm": 3.0 * np.arange(30)}, pd.date_range("2024", periods=30))
    >>> station_table(assess(table, "x_mm"))[["station", "velocity", "unit"]]
      station  velocity    unit
    0    x_mm       3.0  mm/day
    """
    newest = assessment.newest.reset_index()
    names = newest["station"].tolist()
    last_run = [(assessment.previous or {}).get(str(name), {}) for name in names]
    read_at = {name: own.index[-1] for name, own in assessment.readings.items() if len(own)}
    for name, own in zip(names, last_run, strict=True):
        if name in assessment.unread:
            read_at[name] = remembered(own, "newest_reading", assessment.site, None)
    failures = [assessment.failures.get(name) for name in names]

    table = newest[["station", "level"]].copy()
    table["previous_level"] = pd.array([own.get("level") for own in last_run], "str")
    table[["since", "health"]] = newest[["since", "health"]]
    table["previous_health"] = pd.array([own.get("health") for own in last_run], "str")
    table = table.join(newest[["velocity", "unit", "limit", "reason"]])
    table["newest_reading"] = _times([read_at.get(name) for name in names], assessment)
    table["failure_status"] = pd.array([one and one.status for one in failures], "str")
    for part in ("earliest", "time", "latest"):
        times = [getattr(one, part, None) for one in failures]
        table[f"failure_{part}"] = _times(times, assessment)
    if forecast is not None:
        last_step = forecast.drop_duplicates("station", keep="last").set_index("station")
        if assessment.site.stations is None:
            last_step.index = names[: len(last_step)]
        own_step = last_step.reindex(names)[list(_FORECAST_COLUMNS)].reset_index(drop=True)
        table = table.join(own_step.rename(columns=_FORECAST_COLUMNS))
    if assessment.coordinates is not None:
        table = table.join(assessment.coordinates.reindex(map(str, names)).reset_index(drop=True))
    return _by_urgency(table)


def alert_files(assessment: Assessment, forecast: pd.DataFrame | None = None) -> dict[str, bytes]:
    """Return the contents of the files that need no page, without writing them.

    Parameters
    ----------
    assessment, forecast
        As in `station_table`.

    Returns
    -------
    dict of str to bytes
        `alerts.csv`, `stations.csv` and, with longitudes and latitudes, `stations.geojson`.

    See Also
    --------
    write_files : Put them in a folder.
    report_files : The same, with the forecast and the page.

    Examples
    --------
    >>> from slopecast.monitor import assess
    >>> table = pd.DataFrame({"x_mm": 3.0 * np.arange(30)}, pd.date_range("2024", periods=30))
    >>> list(alert_files(assess(table, "x_mm")))
    ['alerts.csv', 'stations.csv']
    """
    stations = station_table(assessment, forecast)
    files = {"alerts.csv": as_csv(assessment.alerts), "stations.csv": as_csv(stations)}
    if "longitude" in stations:
        files["stations.geojson"] = as_geojson(stations)
    return files
