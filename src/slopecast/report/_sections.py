"""The tables behind the summary: the outlook, the plan, the backtest and the data."""

from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

import pandas as pd

from slopecast.alerts import LEVELS, Level
from slopecast.monitor import (
    MOST_TESTED_STATIONS,
    Analysis,
    backtest_coverage,
    own_option,
    same_as_last_year,
    score_methods,
)
from slopecast.records import Clock, listed_times
from slopecast.report._gauge_view import GaugeView, sensor_limit_name
from slopecast.report._station_view import (
    StationView,
    limit_unit,
)
from slopecast.report._text import LIMIT_DIGITS, RAISED, decimals_for, moment, number
from slopecast.report._trigger_panels import Triggers

# Each station's own section has its scenarios too.
_MOST_COMPARED = 8


def outlook(
    analysis: Analysis, stations: Sequence[StationView], triggers: Triggers
) -> dict[str, Any] | None:
    """Pick the stations to compare across scenarios, and the one that is forecast to move most.

    Silent stations are left out, since their forecasts start in the past.
    """
    live = [one for one in stations if one.has_current_forecast]
    if not live:
        return None

    def concern(station: StationView) -> tuple[Level, float]:
        return station.level, max(abs(outcome.movement) for outcome in station.outcomes)

    return {
        "moves_most": max(live, key=lambda station: abs(station.outcomes[0].movement)),
        "is_partial": len(live) < len(stations),
        "stations": sorted(live, key=concern, reverse=True)[:_MOST_COMPARED],
        "assumed": {case: triggers.assumed(live[0], case) for case in analysis.scenarios},
    }


def _plan_rows(groups: dict[tuple[Any, ...], list[Any]]) -> list[dict[str, Any]]:
    return [
        {"quantity": quantity, "unit": unit, "sizes": sizes, "stations": sorted(names, key=str)}
        for (quantity, unit, *sizes), names in groups.items()
    ]


def plan(analysis: Analysis, stations: Sequence[StationView]) -> list[dict[str, Any]]:
    """Group the stations that share a set of limits, the largest group first."""
    groups: dict[tuple[Any, ...], list[Any]] = {}
    for station in stations:
        for name, limits in station.limit_sets.items():
            sizes = {limit.level: number(limit.limit, LIMIT_DIGITS) for limit in limits}
            by_level = [sizes.get(level, "") for level in RAISED]
            key = name, limit_unit(limits[0], analysis), *by_level
            groups.setdefault(key, []).append(station.name)
    rows = _plan_rows(groups)
    rows.sort(key=lambda row: (row["quantity"], -len(row["stations"])))
    for _, group in groupby(rows, itemgetter("quantity")):
        own = list(group)
        is_whole_site = sum(len(row["stations"]) for row in own) == len(stations)
        if is_whole_site and len(own[0]["stations"]) > 1:
            own[0]["stations"] = ["all but those below" if own[1:] else "all"]
    return rows


def gauge_plan(gauges: Sequence[GaugeView]) -> list[dict[str, Any]]:
    """List the limits on gauges as `plan` does those on movement."""
    groups: dict[tuple[Any, ...], list[Any]] = {}
    for gauge in (view.gauge for view in gauges):
        for limit in gauge.limits:
            name = f"{gauge.sensor}: {sensor_limit_name(limit, gauge.readings.clock)}"
            sizes = {LEVELS[code]: limit.sign * size for code, size in limit.by_level.items()}
            texts = [number(sizes.get(level, float("nan")), LIMIT_DIGITS) for level in RAISED]
            where = "the site" if gauge.station is None else gauge.station
            groups.setdefault((name, gauge.unit, *texts), []).append(where)
    return _plan_rows(groups)


def acknowledgements(
    analysis: Analysis, stations: Sequence[StationView | GaugeView]
) -> dict[str, list[Any]]:
    """Return the stations whose held levels were let go, by the time at which they were."""
    assessment = analysis.assessment
    clock = assessment.site.clock
    by_time: dict[str, list[Any]] = {}
    for station in stations:
        given = own_option(
            assessment.rules.acknowledged, station.name, assessment.site.stations is not None
        )
        for time in listed_times(given):
            text = moment(clock.index([time], "acknowledged")[0], clock)
            by_time.setdefault(text, []).append(station.name)
    return dict(sorted(by_time.items()))


def backtest(analysis: Analysis, clock: Clock) -> dict[str, Any] | None:
    """Score the backtest beside its baselines."""
    result = analysis.backtest
    if result is None:
        return None
    last_year = same_as_last_year(result, analysis.readings, clock)
    groups = score_methods(result, last_year, analysis.rivals)
    scores = groups[0][1]
    return {
        "groups": [(len(rows), own) for rows, own in groups],
        "decimals": decimals_for(scores["mae"].iloc[0], 2),
        "has_last_year": bool(pd.notna(last_year).any()),
        "first": result["origin"].min(),
        "stations": result["station"].nunique(),
        "is_sample": len(analysis.rows) > MOST_TESTED_STATIONS,
        "coverage": backtest_coverage(result),
        "better": list(scores.index[scores["rmse"] < scores["rmse"].iloc[0]]),
        "known_ahead": result.attrs.get("known_ahead", []),
    }


def faults(analysis: Analysis) -> list[dict[str, Any]] | None:
    """List the faults, the target's first. One that stations share, as a gauge's, comes once."""
    if analysis.faults is None:
        return None
    shared: dict[tuple[Any, ...], dict[str, Any]] = {}
    for fault in analysis.faults.to_dict("records"):
        key = fault["column"], fault["fault"], fault["count"], fault["detail"]
        stations = shared.setdefault(key, fault | {"stations": []})["stations"]
        if pd.notna(fault.get("station")):
            stations.append(fault["station"])
    return sorted(shared.values(), key=lambda one: one["column"] not in analysis.assessment.columns)


def columns(analysis: Analysis) -> pd.DataFrame:
    """List each column with its role, its unit and what it was used for."""
    assessment, model = analysis.assessment, analysis.model
    described = pd.concat([assessment.site.describe(), analysis.site.describe()])
    described = described[~described.index.duplicated()]
    has_forecast = analysis.forecast is not None
    rows = []
    for name, role, unit in described.itertuples():
        uses = ["alerts"] if name in assessment.columns else []
        if has_forecast and name == model.target:
            uses.append("forecast")
        if uses:
            unit = analysis.unit
        if any(gauge.sensor == name for gauge in assessment.gauges.values()):
            uses.append("limits")
        if has_forecast and name in model.triggers_:
            uses.append("input to the forecast")
        rows.append((name, role.replace("_", " "), unit or "not stated", ", ".join(uses) or "none"))
    return pd.DataFrame(rows, columns=["Column", "Role", "Unit", "Use"])
