"""One row for each station: the table that stations.csv and the summary are made of."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from slopecast.alerts import Announcement
from slopecast.monitor._assessment import Assessment
from slopecast.monitor._hold import remember
from slopecast.monitor._memory import PLACE
from slopecast.monitor._standing import FORECAST_COLUMNS, Standing, last_steps, table_files
from slopecast.region import URGENCY

_FROM_HOLD = ["station", "level", "previous_level", "since", "health", "previous_health"]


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
        - `last_shown`: the time of the reading that last showed a raised level
        - `period`: the days that `velocity` covers
        - `sensor`, `quantity`, `value`: of a gauge's row, if there is any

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
    held = assessment.held
    names = held["station"].tolist()
    newest = assessment.newest.loc[names].reset_index()
    failures = [assessment.failures.get(name) for name in names]

    table = held[_FROM_HOLD].astype({"previous_level": str})
    table[["since", "health"]] = newest[["since", "health"]]
    table = table.join(newest[["velocity", "unit", "limit", "reason"]])
    table["newest_reading"] = held["newest_reading"]
    table["failure_status"] = pd.array([one and one.status for one in failures], "str")
    for part in ("earliest", "time", "latest"):
        times = [getattr(one, part, None) for one in failures]
        table[f"failure_{part}"] = _times(times, assessment)
    if forecast is not None:
        if assessment.site.stations is None:
            forecast = forecast.assign(station=assessment.stations[0])
        table = table.join(last_steps(forecast, table["station"]))
    if assessment.coordinates is not None:
        table = table.join(assessment.coordinates.reindex(map(str, names)).reset_index(drop=True))
    table = table.assign(last_shown=held["last_shown"], period=newest["period"])
    if held["sensor"].notna().any():
        table = table.join(held["sensor"]).join(newest.reindex(columns=["quantity", "value"]))
    return _by_urgency(table)


def standing_of(assessment: Assessment, announcements: Sequence[Announcement] = ()) -> Standing:
    """Return what a run stores, writes and sends of a site of instruments."""
    stations = station_table(assessment, pd.DataFrame(columns=["station", *FORECAST_COLUMNS]))
    held = assessment.held.copy()
    if PLACE[0] in stations:
        held[PLACE] = stations.set_index("station")[PLACE].loc[held["station"]].to_numpy()
    tables = {"alerts.csv": assessment.alerts}
    return Standing(
        assessment.as_of,
        assessment.level,
        stations,
        remember(held),
        tables,
        announcements=announcements,
    )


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
    return table_files(station_table(assessment, forecast), {"alerts.csv": assessment.alerts})
