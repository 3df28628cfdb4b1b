"""Judge every station and gauge of a table, under its plan and under any candidates for it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from slopecast._utils import Flags, Floats, Integers
from slopecast.alerts._candidates import candidate_levels
from slopecast.alerts._gauge_levels import gauge_alerts, judge_gauge
from slopecast.alerts._gauges import Gauge, GaugeFinder
from slopecast.alerts._judgement import Policy, judge
from slopecast.alerts._levels import HEALTH_TYPE, LEVEL_TYPE, NO_DATA, NORMAL, NUMBERS, VERDICT
from slopecast.alerts._limits import Limit, read_levels, read_plans, refuse_implausible
from slopecast.alerts._reasons import Wording, explain
from slopecast.alerts._reference import relative_to
from slopecast.alerts._sensor_limits import is_movement
from slopecast.alerts._silence import Calendar, SensorRows, blind_verdicts, with_blind_rows
from slopecast.alerts._site import (
    PROBABILITY_LIMITS,
    add_forecasts,
    agreed_levels,
    report_base,
    require_agreement,
)
from slopecast.motion import (
    Records,
    Station,
    by_station,
    length_unit,
    read_stations,
    screen,
    station_names,
    target_columns,
)
from slopecast.records import Clock, Monitoring, as_list, listed_times, millimetres_in, resolve

_RULES = ("both", "limits")


@dataclass(frozen=True)
class Request:
    """The arguments of `assess_alerts`."""

    table: pd.DataFrame
    target: str | list[str]
    time: str | None
    station: str | None
    unit: str | None
    offsets: Any
    rules: str
    limits: Any
    station_limits: Mapping[Any, Any] | None
    reference: Any
    acknowledged: Any
    exceedance: pd.DataFrame | None
    probability_limits: Mapping[str, float] | None
    min_stations: int
    persistence: int | None
    stale_after: Any
    as_of: Any


class Levels(NamedTuple):
    """The rows of some stations or of a gauge, end to end. `codes` numbers them among `names`."""

    names: Sequence[Any]
    codes: Integers
    is_first: Flags
    places: Integers
    levels: Integers


@dataclass(frozen=True)
class JudgedSite:
    """The alerts and what they rest on. `levels` has the plan's, and then each candidate's."""

    alerts: pd.DataFrame
    site: Monitoring
    stations: list[Station]
    gauges: list[Gauge]
    calendar: Calendar
    levels: list[list[Levels]]


def _check_count(value: Any, name: str, most: float = np.inf) -> None:
    if not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    if not 1 <= int(value) <= most:
        raise ValueError(f"{name} must be from 1 to {most}, not {value}.")


def _check_rules(rules: str, names: pd.Index, plan: list[list[Limit]], gauges: list[Gauge]) -> None:
    if rules not in _RULES:
        raise ValueError(f"rules must be one of {_RULES}, not {rules!r}.")
    unplanned = [name for name, own in zip(names, plan, strict=True) if not own]
    if rules == "limits" and unplanned and not gauges:
        raise ValueError(
            f"Only limits raise levels, but {len(unplanned)} station(s) have no limits, such as "
            f"{unplanned[0]!r}, and could never be raised. Give limits, or use rules='both' "
            "(--rules both)."
        )


def _times(signed: Any, clock: Clock) -> Floats:
    dates = listed_times(signed)
    return np.array(sorted(clock.numbers([date], "acknowledged")[0] for date in dates))


def _sign_offs(
    request: Request, site: Monitoring, gauges: list[Gauge]
) -> tuple[list[Any], dict[str, Any]]:
    """Return the acknowledgements of each station, and of each gauge by its name."""
    given, names = request.acknowledged, [gauge.name for gauge in gauges]
    of_gauges = dict.fromkeys(names, given)
    if gauges and isinstance(given, Mapping):
        of_gauges = {name: given.get(name) for name in names}
        given = {name: times for name, times in given.items() if name not in names}
    return by_station(given, site, request.target, "acknowledged"), of_gauges


def _station_rows(
    station: Station,
    late: Integers,
    plans: list[list[Limit]],
    signed: Any,
    policy: Policy,
    calendar: Calendar,
) -> tuple[Records, Integers, Iterator[tuple[int, Integers]]]:
    """Return a station's verdicts under the first plan, their places, and the others' levels."""
    signed_at, read = _times(signed, policy.clock), calendar.places[station.rows]
    if not len(read):
        return blind_verdicts(len(late)), late, iter(())
    track = screen(station, policy.clock)
    blind = np.concatenate([read[(track.repeats > 0) | track.is_dropout], late])
    rows = SensorRows.of(read[track.kept] if len(blind) else read, blind, calendar.time, signed_at)
    judgement = judge(track, plans[0], rows.is_first_after_sign_off, policy)
    others = candidate_levels(judgement, plans[1:], policy) if plans[1:] else ()
    verdicts = with_blind_rows(judgement.verdicts, read, track, rows)
    return verdicts, rows.places, enumerate(rows.spread(*own) for own in others)


def _all_rows(
    stations: list[Station],
    plans: list[list[list[Limit]]],
    signed: list[Any],
    policy: Policy,
    calendar: Calendar,
) -> tuple[Records, Integers, Integers, Integers]:
    """Return all verdicts end to end, their places and station numbers, and candidates' levels."""
    late = [calendar.late_places(k, calendar.places[one.rows]) for k, one in enumerate(stations)]
    counts = np.array([len(one.rows) + len(own) for one, own in zip(stations, late, strict=True)])
    stops = counts.cumsum()
    verdicts, places = np.empty(stops[-1], VERDICT), np.empty(stops[-1], dtype=np.int64)
    candidates = np.full((len(plans) - 1, stops[-1]), NO_DATA, dtype=np.int8)
    for k, one in enumerate(stations):
        rows, own_plans = slice(stops[k] - counts[k], stops[k]), [plan[k] for plan in plans]
        own, places[rows], others = _station_rows(
            one, late[k], own_plans, signed[k], policy, calendar
        )
        for candidate, levels in others:
            candidates[candidate, rows] = levels
        if len(stations) == 1:
            verdicts = own
            break
        own["supported_at"] += rows.start
        own["fault_at"][own["fault_at"] >= 0] += rows.start
        # As bytes, this is many times faster than field by field.
        verdicts[rows].view(np.uint8)[:] = own.view(np.uint8)
    return verdicts, places, np.repeat(np.arange(len(stations)), counts), candidates


def _gauge_rows(gauge: Gauge, signed: Any, calendar: Calendar) -> SensorRows:
    read = calendar.places[gauge.readings.rows]
    signed_at = _times(signed, gauge.readings.clock)
    return SensorRows.of(read, calendar.late_places_of_gauge(read), calendar.time, signed_at)


def _gauge_levels(gauge: Gauge, rows: SensorRows) -> Levels:
    codes = np.zeros(len(rows.places), dtype=np.int8)
    levels: Integers = codes + NO_DATA
    if len(rows.read):
        judged = judge_gauge(gauge, rows.is_first_after_sign_off)
        levels = rows.spread(judged.levels, judged.shown.max(axis=0))
    is_first = codes.astype(bool)
    is_first[0] = True
    return Levels([gauge.name], codes, is_first, rows.places, levels)


def _finished(alerts: pd.DataFrame, is_first: Flags) -> pd.DataFrame:
    """Give levels and health their names, and each level the date at which it began."""
    levels = alerts["level"].to_numpy()
    begins = is_first | (np.diff(levels, prepend=-1) != 0)
    alerts["since"] = alerts["date"].array[np.maximum.accumulate(np.arange(len(levels)) * begins)]
    alerts["level"] = pd.Categorical.from_codes(levels, dtype=LEVEL_TYPE)
    alerts["health"] = pd.Categorical.from_codes(alerts["health"], dtype=HEALTH_TYPE)
    return alerts


def _with_gauges(alerts: pd.DataFrame, tables: list[pd.DataFrame]) -> pd.DataFrame:
    units = [*alerts["unit"].cat.categories, *(table["unit"][0] for table in tables)]
    kinds = {
        "unit": pd.CategoricalDtype(pd.Series(units).dropna().unique()),
        "reason": alerts["reason"].dtype,
    }
    parts = [alerts, *(_finished(table, table.index == 0) for table in tables)]
    joined = pd.concat([part.astype(kinds) for part in parts], ignore_index=True)
    return joined.reindex(columns=[*alerts, "sensor", "quantity", "value"])


def judge_site(request: Request, candidates: Sequence[Any] = ()) -> JudgedSite:
    """Do what `assess_alerts` describes. Each sensor is measured once, for all the candidates."""
    target, needed = request.target, request.min_stations
    site = resolve(request.table, time=request.time, station=request.station)
    base = relative_to(site, target, request.reference, request.offsets)
    stations = list(read_stations(base.site, target, request.offsets))
    clock, names = site.clock, station_names(site, target)
    unit = length_unit(site, target, request.unit)
    moves = any(is_movement(site, column) for column in target_columns(target))
    millimetres = millimetres_in(unit) if clock.in_days and moves else None

    # 1. The plan, and each candidate for it.
    given = [(request.limits, request.station_limits, one) for one in (None, *candidates)]
    plans = [read_plans(names, unit if clock.in_days else None, *own) for own in given]
    finder = GaugeFinder(site, names, request.as_of)
    gauges = [list(finder.find(*own)) for own in given]
    for plan, own in list(zip(plans, gauges, strict=True))[bool(candidates) :]:
        _check_rules(request.rules, names, plan, own)
    # Elapsed time is that of a test in a laboratory, where metres a day are usual.
    if unit and millimetres and clock.dated:
        for limit in {id(one): one for one in chain.from_iterable(chain(*plans))}.values():
            refuse_implausible(limit, unit)
    _check_count(needed, "min_stations", len(names))
    _check_count(1 if request.persistence is None else request.persistence, "persistence")
    chances = read_levels(request.probability_limits or PROBABILITY_LIMITS, "probability_limits")
    policy = Policy(clock, millimetres, moves and request.rules == "both", request.persistence)
    calendar = Calendar(site, request.as_of, request.stale_after)
    signed, signed_gauges = _sign_offs(request, site, list(chain(*gauges)))

    # 2. Each station by itself.
    verdicts, places, codes, others = _all_rows(stations, plans, signed, policy, calendar)
    if not (moves or any(plans[0]) or gauges[0]):
        verdicts["level"][verdicts["level"] == NORMAL] = NO_DATA
    dates, is_first = calendar.dates[places], np.diff(codes, prepend=-1) != 0
    wording = Wording(clock, unit, millimetres is not None, moves)
    columns = {"station": names[codes], "date": dates, "level": verdicts["level"]}
    columns |= explain(verdicts, dates, wording) | {"health": verdicts["health"].copy()}
    alerts = pd.DataFrame(columns | {"velocity": verdicts["velocity"].copy()}, copy=False)

    # 3. What looks beyond one station.
    if request.exceedance is not None:
        forecast = add_forecasts(alerts, request.exceedance, chances, clock)
        others[:, forecast.index] = np.maximum(others[:, forecast.index], forecast.to_numpy())
    if needed > 1:
        require_agreement(alerts, is_first, places, needed)
        for levels in others:
            levels[:] = agreed_levels(levels, is_first, places, needed)
    if request.reference is not None:
        report_base(alerts, calendar.time[places], base, as_list(request.reference), wording)
    by_plan = [alerts["level"].to_numpy(), *others]
    alerts = _finished(alerts, is_first)
    alerts["unit"] = pd.Categorical.from_codes(np.zeros_like(by_plan[0]), [wording.velocity_unit])
    for name in NUMBERS[1:]:
        alerts[name] = verdicts[name]
    # Tables that are read by position keep their earlier columns in place.
    alerts["remark"] = alerts.pop("remark")
    if request.as_of is not None:
        alerts = alerts[places <= calendar.last_place].reset_index(drop=True)

    # 4. The gauges, which have no part in any of that.
    by_name = {gauge.name: gauge for gauge in chain(*gauges)}
    rows = {name: _gauge_rows(one, signed_gauges[name], calendar) for name, one in by_name.items()}
    if gauges[0]:
        laid_out = [(gauge, rows[gauge.name]) for gauge in gauges[0]]
        tables = [gauge_alerts(one, own, calendar.dates[own.places]) for one, own in laid_out]
        alerts = _with_gauges(alerts, tables)
    alerts.attrs["length_unit"] = unit
    all_levels = [
        [Levels(names, codes, is_first, places, levels)]
        + [_gauge_levels(gauge, rows[gauge.name]) for gauge in own]
        for levels, own in zip(by_plan, gauges, strict=True)
    ]
    return JudgedSite(alerts, base.site, stations, gauges[0], calendar, all_levels)
