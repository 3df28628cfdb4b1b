"""The weather that a forecast rests on: today's rain, dead gauges, and scenarios that are over."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from slopecast.alerts import Announcement, Gauge, announce
from slopecast.monitor._assessment import Assessment
from slopecast.records import Monitoring, Role, resolve, show_time

_GAUGES = (Role.RAIN, Role.SNOWMELT, Role.RESERVOIR, Role.WATER_LEVEL)
_DAY = pd.Timedelta(days=1)
# Gauges are often collected a day or two after the movement, so one is dead only after this many
# of its own intervals.
_SILENT_INTERVALS = 3
_RECENT_READINGS = 20
UNCHECKED = "The expected weather was not checked against the limits."
# A blocked gauge reads zero. It is doubted after twice the longest dry spell of a year or more.
_DRY_RATIO, _LEAST_DRY_DAYS = 2, 30


def dated_scenario(expected: Any, site: Monitoring) -> Monitoring | None:
    """Resolve a scenario that is a table on the record's kind of time; None for any other."""
    if not isinstance(expected, pd.DataFrame) or expected.empty:
        return None
    table = resolve(expected)
    is_dated = table.clock.dated or table.time_unit is not None
    return table if is_dated and table.clock.dated == site.clock.dated else None


def expected_at(gauge: Gauge, expected: Any, site: Monitoring) -> pd.Series | None:
    """Return what a scenario expects a gauge to read, by time; None if it does not say."""
    table = dated_scenario(expected, site)
    if table is None or gauge.sensor not in table.sensors:
        return None
    values = pd.Series(table.numbers(gauge.sensor), site.clock.index(table.times, "scenario"))
    if table.stations is not None and gauge.station is not None:
        values = values[table.stations[table.codes].astype(str) == str(gauge.station)]
    values = values.dropna().groupby(level=0).max()
    return values if len(values) else None


def announcements(assessment: Assessment, scenarios: Mapping[str, Any]) -> list[Announcement]:
    """Return the highest level, above its present one, that any scenario brings each gauge."""
    found = []
    for name, gauge in assessment.gauges.items():
        for case, given in scenarios.items():
            expected = expected_at(gauge, given, assessment.site)
            one = None if expected is None else announce(gauge, case, expected, assessment.as_of)
            if one and one.level > assessment.newest.at[name, "level"]:
                found.append(one)
    found.sort(key=lambda one: one.date)
    found.sort(key=lambda one: one.level, reverse=True)
    worst: dict[str, Announcement] = {}
    for one in found:
        worst.setdefault(one.station, one)
    return list(worst.values())


def _read(site: Monitoring, column: Any) -> pd.Series:
    """Return a gauge's readings, each time once, though every station's rows may repeat them."""
    readings = pd.Series(site.numbers(column), site.times).dropna()
    return readings.groupby(level=0).mean()


def _newest(forecast: pd.DataFrame) -> pd.DataFrame:
    return forecast[forecast["origin"] == forecast["origin"].max()]


def with_rest_of_today(expected: Any, site: Monitoring, forecast: pd.DataFrame, as_of: Any) -> Any:
    """Add what is left of today's rain, in a daily scenario, to the forecast's first step.

    Today's row is dated at midnight, which is past, so the forecast would leave it out.
    """
    table = dated_scenario(expected, site)
    origin, first_step = _newest(forecast)[["origin", "date"]].iloc[0]
    if table is None or not site.clock.dated or origin.date() != as_of.date():
        return expected
    times = site.clock.index(table.times, "scenario")
    days = times.unique().sort_values().tz_localize(None)
    is_daily = (days == days.normalize()).all() and (len(days) == 1 or np.diff(days).min() == _DAY)
    midnight = origin.normalize()
    is_today = np.asarray(times == midnight)
    amounts = [name for name in table.sensors if name in site.sensors and site.role(name).is_amount]
    values = pd.DataFrame({name: table.numbers(name) for name in table.sensors})
    fallen = [_read(site, name)[midnight:origin].sum() for name in amounts]
    left = (values.loc[is_today, amounts] - fallen).clip(lower=0)
    if not is_daily or not (left > 0).any(axis=None):
        return expected
    values[is_today] = left.reindex(columns=values.columns)
    keys = [times.where(~is_today, min(first_step, midnight + pd.DateOffset(days=1)))]
    if table.stations is not None:
        keys.append(table.stations[table.codes].rename(table.station))
    # Today's row now has only amounts, so adding it to another leaves that one's levels alone.
    merged = values.groupby(keys).sum(min_count=1)
    return merged if table.stations is None else merged.reset_index(table.station)


def _is_blocked(time: np.ndarray, amounts: np.ndarray, year: float) -> bool:
    wet = time[amounts > 0]
    if len(wet) < 2 or wet[-1] - time[0] < year:
        return False
    return bool(time[-1] - wet[-1] > max(_DRY_RATIO * np.diff(wet).max(), _LEAST_DRY_DAYS))


def dead_gauges(site: Monitoring, target: Any) -> Iterator[str]:
    """Yield a sentence for each gauge of water that has stopped while the target was still read."""
    newest = site.times[np.isfinite(site.numbers(target))].max()
    numeric = site.frame.select_dtypes("number").columns.intersection(site.sensors)
    gauges = [name for name in numeric if name != target and site.role(name) in _GAUGES]
    for name in gauges if pd.notna(newest) else ():
        readings, is_amount = _read(site, name), site.role(name).is_amount
        time = site.clock.numbers(readings.index)
        doubt = "That does not mean that it is dry." if is_amount else "It may have changed since."
        if len(time) < 2:
            yield f"{name} has hardly a reading, so the forecast cannot heed it."
            continue
        silent_for = site.clock.numbers([newest])[0] - time[-1]
        if silent_for > _SILENT_INTERVALS * np.median(np.diff(time[-_RECENT_READINGS:])):
            yield f"{name} has no reading since {show_time(readings.index[-1])}. {doubt}"
        elif is_amount and _is_blocked(time, readings.to_numpy(), site.clock.year):
            last = show_time(readings.index[readings > 0][-1])
            yield f"{name} has read zero since {last}, far longer than ever before. Is it blocked?"


def outdated_scenarios(
    expected: Mapping[str, Any], site: Monitoring, forecast: pd.DataFrame
) -> Iterator[str]:
    """Yield a sentence for each scenario that ends in the first half of the forecast, or before."""
    own = _newest(forecast)
    start, stop = site.clock.numbers([own["origin"].iloc[0], own["date"].max()])
    for name, given in expected.items():
        table = dated_scenario(given, site)
        if table is None:
            continue
        last = table.times[table.frame[table.sensors].notna().any(axis=1).to_numpy()].max()
        if pd.notna(last) and site.clock.numbers([last])[0] < (start + stop) / 2:
            yield (
                f"The scenario {name} is out of date: it ends on {show_time(last)}, and the "
                f"forecast on {show_time(own['date'].max())}."
            )
