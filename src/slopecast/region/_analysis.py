"""From a product's points to levels, moving areas and forecasts."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from slopecast._utils import Flags, counted, resolve_coverage, run_all
from slopecast.alerts import Level
from slopecast.io import Points
from slopecast.records import Clock
from slopecast.region import _tables as tables
from slopecast.region._areas import Area, Survey, find_areas
from slopecast.region._averages import Averager
from slopecast.region._evidence import gather_facts, may_be_raised
from slopecast.region._forecasts import (
    BACKTEST_POINTS,
    FITTED_POINTS,
    Forecasting,
    sample_by_speed,
    without_noisy_dates,
)
from slopecast.region._levels import numbers, site_level, with_states
from slopecast.region._neighbours import LEAST_POINTS, Neighbours, positions
from slopecast.region._notes import notes
from slopecast.region._own_levels import AlertOptions, own_levels, with_unasked
from slopecast.region._scan import Patch, find_patches
from slopecast.region._scene import Scene
from slopecast.region._series_fit import LEAST_READINGS
from slopecast.region._trends import fit_trends

# A block's size depends on the product alone, so no result depends on the workers.
BLOCK_READINGS = 250_000
# A process takes about as long to start as this many blocks take, and holds half a gigabyte. Fewer
# blocks are shared among threads.
LEAST_SHARED_BLOCKS = 16
# A smaller step stays in a point's series. It may be the start of a speed-up that only the
# neighbours together can show, and an unwrapping jump is larger.
LEAST_POINT_STEP = 2.5


@dataclass
class Region:
    """What `analyse_region` found. Velocities are per year, with the file's own sign.

    Attributes
    ----------
    level : Level
        The highest raised level; else `no_data` if over a fifth of the points have it.
    as_of : Timestamp
        The present, or else the newest acquisition.
    stations : DataFrame
        A row for each point, the most urgent first. The manual's page on regions lists the columns.
    areas : DataFrame
        A row for each moving area, in order of rank.
    area_series : DataFrame
        Each area's mean movement by date, less seasons, the atmosphere around it, and any jumps
        but that for which it is raised.
    forecast : DataFrame or None
        As from `SlopeForecaster.predict`.
    backtest : DataFrame or None
        As from `SlopeForecaster.backtest`, for a sample of the points.
    coverage : float
        The share of readings that the forecast's intervals should hold.
    points : Points
        The readings that were used.
    notes : list of str
        What was set aside or assumed, and what this product cannot show.
    problems : list of str
        The parts that failed. The rest stands.
    """

    level: Level
    as_of: pd.Timestamp
    stations: pd.DataFrame
    areas: pd.DataFrame
    area_series: pd.DataFrame
    forecast: pd.DataFrame | None
    backtest: pd.DataFrame | None
    coverage: float
    points: Points
    notes: list[str]
    problems: list[str]

    @property
    def interval_level(self) -> float:
        """Another name for `coverage`."""
        return self.coverage


def _up_to(points: Points, as_of: Any) -> tuple[Points, pd.Timestamp]:
    """Leave out later acquisitions, and refuse a product that gives no velocity."""
    if not isinstance(points, Points):
        raise TypeError(f"points must come from read_points, not be a {type(points).__name__}.")
    present = points.dates[-1]
    if as_of is not None:
        present = Clock(points.dates[0]).index([as_of], "as_of")[0]
        is_past = points.dates <= present
        past = np.ascontiguousarray(points.displacement[:, is_past])
        points = replace(points, dates=points.dates[is_past], displacement=past)
    if not np.any(np.isfinite(points.displacement).sum(axis=1) >= LEAST_READINGS):
        raise ValueError(
            f"A velocity needs {LEAST_READINGS} readings, and no point has so many up to "
            f"{present:%Y-%m-%d}."
        )
    ids = points.table["id"]
    if not ids.is_unique:
        raise ValueError(
            f"Each point needs its own id, but {ids[ids.duplicated()].iloc[0]!r} repeats."
        )
    return points, present


def _attempt(call: Callable[[], Any]) -> Any:
    """Return the result, or the error as text: a failed forecast must not cost the levels."""
    try:
        return call()
    except Exception as error:
        return str(error) if isinstance(error, ValueError) else repr(error)


def _in_blocks(
    call: Callable[[Points], Any],
    points: Points,
    stage: str,
    n_jobs: int | None,
    progress: Callable[[str], object],
) -> list[Any]:
    """Return the call's result for each block of the points."""
    size = max(BLOCK_READINGS // len(points.dates), 1)
    starts = range(0, len(points), size)
    calls = (partial(call, points[start : start + size]) for start in starts)
    workers = "processes" if len(starts) >= LEAST_SHARED_BLOCKS else "threads"
    results, found = run_all(calls, n_jobs, prefer=workers, return_as="generator"), []
    for start in starts:
        progress(f"{stage} points {start + 1:,} to {min(start + size, len(points)):,}")
        found.append(next(results))
    return found


def _forecast_block(forecasting: Forecasting, points: Points) -> pd.DataFrame | str:
    return _attempt(partial(forecasting.predict, points))


def _ask_guards(
    points: Points,
    is_asked: Flags,
    rules: AlertOptions,
    n_jobs: int | None,
    progress: Callable[[str], object],
) -> pd.DataFrame:
    """Return each point's own level. Only those are judged whose answer could matter."""
    is_asked = is_asked | rules.has_limits(points.table["id"]) | rules.is_stale(points)
    # The guards are also what checks the user's options.
    is_asked[0] = True
    asked = points if is_asked.all() else points[is_asked]
    blocks = _in_blocks(partial(own_levels, rules=rules), asked, "Assessing", n_jobs, progress)
    return with_unasked(pd.concat(blocks), is_asked)


def _add_forecasts(region: Region, blocks: list[Any]) -> None:
    made = [block for block in blocks if isinstance(block, pd.DataFrame)]
    for error in dict.fromkeys(block for block in blocks if isinstance(block, str)):
        region.problems.append(f"Some points have no forecast. {error}")
    if made:
        region.forecast = pd.concat(made, ignore_index=True)
        region.stations = tables.with_forecast(region.stations, region.forecast)
    if len(made) == len(blocks) and (left_out := region.stations["forecast"].isna().sum()):
        region.notes.append(f"There are too few readings to forecast {counted(left_out, 'point')}.")


def _forecast(
    region: Region,
    forecasting: Forecasting,
    calmed: Points,
    n_jobs: int | None,
    progress: Callable[[str], object],
) -> None:
    """Add the forecast and the backtest, or else say why there is none."""
    progress("Fitting the forecast")
    velocity = region.stations["velocity"].to_numpy()
    sample = calmed[sample_by_speed(velocity, FITTED_POINTS)]
    if error := _attempt(partial(forecasting.fit, sample)):
        region.problems.append(f"There is no forecast. {error}")
        return
    predict = partial(_forecast_block, forecasting)
    with warnings.catch_warnings():
        # The points that were left out are counted over all blocks. Workers inherit the filter.
        warnings.filterwarnings("ignore", "No forecast for")
        _add_forecasts(region, _in_blocks(predict, calmed, "Forecasting", n_jobs, progress))
    progress("Backtesting")
    sample = region.points[sample_by_speed(velocity, BACKTEST_POINTS)]
    backtest = _attempt(partial(forecasting.backtest, sample))
    if isinstance(backtest, str):
        region.notes.append(f"There is no backtest. {backtest}")
    else:
        region.backtest = backtest


# Its products of matrices are small, and idle BLAS threads would spin beside the real work.
@threadpool_limits.wrap(limits=1, user_api="blas")
def analyse_region(
    points: Points,
    *,
    horizon: int | None = None,
    coverage: float = 0.9,
    step: str | None = None,
    alert_rules: Mapping[str, Any] | None = None,
    triggers: pd.DataFrame | None = None,
    previous: Mapping[str, Mapping[str, Any]] | None = None,
    n_jobs: int | None = None,
    progress: Callable[[str], object] = lambda stage: None,
    level: float | None = None,
) -> Region:
    """Find what is speeding up among many points, and forecast each of them.

    Among thousands of points chance alone raises many. So a point has a level above `watch`
    only if its neighbours agree, or if it keeps passing a limit. Those that agree form ranked
    areas. The manual's page on regions has the rules.

    Parameters
    ----------
    points : Points
        From `read_points`. Without coordinates there are no areas, but all else is given.
    horizon : int, optional
        Steps to forecast. Without it there is neither forecast nor backtest.
    coverage : float, default=0.9
        The share of readings that the forecast's intervals should hold.
    step : str, optional
        The length of a step, such as "12D". By default it is the recent revisit.
    alert_rules : dict, optional
        Options of `assess_alerts`, such as `limits`, which are per day here too. With
        `as_of`, later acquisitions are left out of everything. A point is late after 3.5
        revisits, unless `stale_after` says otherwise.
    triggers : DataFrame, optional
        A dated table of rain or other triggers for the whole scene, at any step. Only the
        forecast reads it.
    previous : dict, optional
        The last run's `level`, `health`, `since` and `area`, in a dict for each point's id. An
        area then keeps its number, and has a `state`.
    n_jobs : int, optional
        Workers for the blocks of points, through joblib. The result does not depend on it.
    progress : callable, optional
        Called with the name of each stage as it starts.
    level : float, optional
        Another name for `coverage`, which it overrides.

    Returns
    -------
    Region
        The tables of points and of areas, the forecast, and notes on them.

    See Also
    --------
    slopecast.io.read_points : Read a product's file.
    slopecast.report.region_files : Turn the result into tables, a map layer and a page.
    slopecast.alerts.assess_alerts : The rules for one station.

    Examples
    --------
    >>> from slopecast.datasets import simulate_region
    >>> points, truth = simulate_region(600, 120)
    >>> region = analyse_region(points)
    >>> region.areas["kind"].tolist(), bool(region.level >= "watch")
    (['speed-up', 'jump'], True)
    """
    coverage = resolve_coverage(coverage, level)
    alert_rules = alert_rules or {}
    points, as_of = _up_to(points, alert_rules.get("as_of"))
    rules = AlertOptions.of(alert_rules, points, as_of)
    forecasting = None
    if horizon is not None:
        forecasting = Forecasting.of(
            points, triggers, horizon=horizon, coverage=coverage, step=step
        )

    progress("Measuring velocities")
    scene = Scene.of(points.dates, points.unit).learned_from(points.displacement)
    trends = fit_trends(points.displacement, scene, LEAST_POINT_STEP)
    places, moved = positions(points.table), points.displacement
    rows = np.flatnonzero(np.isfinite(places).all(axis=1) & np.isfinite(trends.velocity))
    neighbours = Neighbours(places, rows)
    has_no_neighbours = np.ones(len(points), bool)
    has_no_neighbours[rows] = neighbours.is_isolated()
    is_asked = may_be_raised(moved, trends, scene) | has_no_neighbours
    own = _ask_guards(points, is_asked, rules, n_jobs, progress)
    facts = gather_facts(moved, own, trends, scene, has_no_neighbours, rules.uses_history)

    progress("Finding moving areas")
    found: list[Area] = []
    is_drifting = np.zeros(len(points), bool)
    if len(rows) >= LEAST_POINTS:
        averager = Averager(moved, trends, scene)
        patches: list[Patch] = []
        if rules.uses_history:
            patches, is_drifting = find_patches(averager, neighbours, scene)
        found = find_areas(
            patches, Survey(points, scene, trends, facts, averager, neighbours, rules)
        )
        # It is several times as large as the product, and must be gone before workers start.
        del averager
    before = tables.previous_table(previous or {})
    members = [points.table["id"].iloc[area.points] for area in found]
    areas = dict(zip(numbers(members, before).tolist(), found, strict=True))
    area_table = tables.area_table(areas, points, facts)
    stations = tables.station_table(points, own, trends, scene, facts, areas, area_table)
    series = {number: area.series for number, area in areas.items()}
    region = Region(
        level=site_level(stations["level"], of_points=True),
        as_of=as_of,
        stations=tables.with_previous(stations, before, as_of),
        areas=with_states(area_table, None if previous is None else before),
        area_series=pd.DataFrame(series, points.dates, dtype=float),
        forecast=None,
        backtest=None,
        coverage=coverage,
        points=points,
        notes=[*points.changes, *notes(points, scene, trends, is_drifting, facts, areas)],
        problems=[],
    )
    if forecasting:
        calmed = without_noisy_dates(points, trends, scene)
        # Their parts are several times as large as the product, and workers need the room.
        del trends
        _forecast(region, forecasting, calmed, n_jobs, progress)
    region.stations = tables.by_urgency(tables.with_attributes(region.stations, points), area_table)
    return region
