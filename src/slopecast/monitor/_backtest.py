"""The report's backtest: which stations it replays, and how it is scored."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from slopecast._utils import Floats, even_sample
from slopecast.records import OUTAGE, Clock

if TYPE_CHECKING:
    from slopecast.forecaster import SlopeForecaster

BACKTEST_SHARE = 0.4
# More stations would add time, and little evidence. Up to half are the most urgent ones.
MOST_TESTED_STATIONS = 16
# Years of readings every few minutes would take far longer than the rest of the report.
_MOST_ORIGINS = 100_000
# The share of the forecasts, by the speed that followed, whose bias is given apart.
FAST_SHARE = 0.1
THIS_FORECAST = "This forecast"
LAST_YEAR = "Same as last year"


def backtest_recent(
    model: "SlopeForecaster", table: pd.DataFrame, share: float = BACKTEST_SHARE
) -> pd.DataFrame:
    """Replay the newest part of a record, in `model.n_splits` periods.

    Parameters
    ----------
    model : SlopeForecaster
        It need not be fitted.
    table : DataFrame
        The whole record.
    share : float, default=0.4
        How much of it to replay.

    Returns
    -------
    DataFrame
        As from `SlopeForecaster.backtest`.

    See Also
    --------
    backtest_coverage : How often its intervals held.

    Examples
    --------
    >>> from slopecast import SlopeForecaster
    >>> from slopecast.datasets import simulate_slope
    >>> result = backtest_recent(SlopeForecaster("displacement_mm", horizon=1), simulate_slope(60))
    >>> result["fold"].nunique()
    4
    """
    return model.backtest(table, model.n_splits, share / model.n_splits)


def backtest_coverage(backtest: pd.DataFrame) -> float:
    """Return the share of a backtest's readings that its intervals held.

    Parameters
    ----------
    backtest : DataFrame
        With `actual`, `lower` and `upper`.

    Returns
    -------
    float
        From 0 to 1.

    See Also
    --------
    backtest_recent : The backtest that a report shows.

    Examples
    --------
    >>> backtest_coverage(pd.DataFrame({"actual": [1, 5], "lower": [0, 0], "upper": [2, 2]}))
    0.5
    """
    # Imported here, so that a run for levels alone does not wait for scikit-learn.
    from slopecast.metrics import interval_coverage

    return interval_coverage(backtest["actual"], backtest["lower"], backtest["upper"])


def stations_to_test(by_urgency: list[Any], n_raised: int) -> list[Any]:
    """Return all of a small site; of a large one, the most urgent and a spread of the rest."""
    n_urgent = min(n_raised, MOST_TESTED_STATIONS // 2)
    rest = by_urgency[n_urgent:]
    spread = even_sample(len(rest), MOST_TESTED_STATIONS - n_urgent)
    return by_urgency[:n_urgent] + [rest[k] for k in spread]


def share_to_test(readings: list[pd.Series], forecast: pd.DataFrame) -> float:
    """Return the share of these stations' records that is quick to replay."""
    first = forecast.iloc[0]
    step = (first["date"] - first["origin"]) / first["ahead"]
    origins = sum(min(len(one), (one.index[-1] - one.index[0]) / step + 1) for one in readings)
    return float(min(BACKTEST_SHARE, _MOST_ORIGINS / origins))


def position_at(when: Floats, time: Floats, values: Floats) -> Floats:
    """Interpolate between readings, but not across an outage or beyond the record."""
    if len(time) < 2:
        return np.full(len(when), np.nan)
    after = np.clip(np.searchsorted(time, when), 1, len(time) - 1)
    intervals = np.diff(time)
    usual = np.median(intervals)
    to_nearest = np.minimum(when - time[after - 1], time[after] - when)
    is_known = (intervals[after - 1] <= OUTAGE * usual) | (to_nearest <= usual / 2)
    return np.where(is_known, np.interp(when, time, values, np.nan, np.nan), np.nan)


def same_as_last_year(
    backtest: pd.DataFrame, readings: Mapping[Any, pd.Series], clock: Clock
) -> Floats:
    """Forecast that each station moves as it did between the same dates a year earlier.

    It is NaN where those dates were not read, or were still to come at the origin.
    """
    forecast = np.full(len(backtest), np.nan)
    if not clock.in_days:
        return forecast
    origin = clock.numbers(backtest["origin"])
    date = clock.numbers(backtest["date"])
    last = backtest["no_change"].to_numpy()
    for name, rows in backtest.groupby("station").indices.items():
        time, values = clock.numbers(readings[name].index), readings[name].to_numpy()
        start = position_at(origin[rows] - clock.year, time, values)
        end = position_at(date[rows] - clock.year, time, values)
        forecast[rows] = last[rows] + end - start
    return np.where(date - clock.year <= origin, forecast, np.nan)


def _score(rows: pd.DataFrame, column: str) -> dict[str, float]:
    """Score one method. Bias is along the station's movement, so below 0 is too little of it."""
    error = rows[column] - rows["actual"]
    along = error * rows["heading"]
    rmse = np.sqrt((error**2).mean())
    unchanged = np.sqrt(((rows["no_change"] - rows["actual"]) ** 2).mean())
    return {
        "rmse": rmse,
        "mae": error.abs().mean(),
        "bias": along.mean(),
        "fast_bias": along[rows["is_fast"]].mean(),
        "relative_rmse": rmse / unchanged if unchanged else np.nan,
    }


def score_methods(
    backtest: pd.DataFrame, last_year: Floats, rivals: Mapping[str, pd.DataFrame]
) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
    """Return groups of forecasts, each with the scores of the methods that made all of them.

    The first group is the whole backtest. A method that made only some, as "same as last year"
    may, gets a group of its own, in which this forecast is scored again.
    """
    rows = backtest.reset_index(drop=True)
    moved = rows["actual"] - rows["no_change"]
    rows["heading"] = np.where(moved.groupby(rows["station"]).transform("sum") < 0, -1, 1)
    speed = moved * rows["heading"] / rows["ahead"]
    rows["is_fast"] = speed >= speed.quantile(1 - FAST_SHARE)
    rows["last_year"] = last_year
    methods = {"No change": "no_change", "Drift": "drift", LAST_YEAR: "last_year"}
    keys = ["station", "origin", "ahead"]
    for k, (name, rival) in enumerate(rivals.items()):
        methods[name] = f"rival_{k}"
        rows[f"rival_{k}"] = rows[keys].merge(rival, "left", keys)["forecast"]

    complete = {name: column for name, column in methods.items() if rows[column].notna().all()}
    groups = [(rows, complete)]
    for name, column in methods.items():
        if name not in complete and rows[column].notna().any():
            groups.append((rows[rows[column].notna()], {name: column}))
    results = []
    for own, others in groups:
        columns = {THIS_FORECAST: "forecast", **others}
        scores = {name: _score(own, column) for name, column in columns.items()}
        results.append((own, pd.DataFrame(scores).T))
    return results
