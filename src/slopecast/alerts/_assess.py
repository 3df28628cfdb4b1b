"""Alert levels for every station and date."""

from collections.abc import Mapping
from itertools import chain
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from slopecast._utils import Integers
from slopecast.alerts._judgement import Policy, judge
from slopecast.alerts._levels import HEALTH_TYPE, LEVEL_TYPE, NUMBERS, VERDICT
from slopecast.alerts._limits import Limit, read_levels, read_plans, refuse_implausible
from slopecast.alerts._reasons import Wording, explain
from slopecast.alerts._silence import Calendar, with_blind_rows
from slopecast.alerts._site import PROBABILITY_LIMITS, add_forecasts, require_agreement
from slopecast.motion import (
    Records,
    Station,
    by_station,
    length_unit,
    read_stations,
    screen,
    station_names,
)
from slopecast.records import listed_times, millimetres_in, resolve

_RULES = ("both", "limits")


def _check_count(value: Any, name: str, most: float = np.inf) -> None:
    if not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    if not 1 <= int(value) <= most:
        raise ValueError(f"{name} must be from 1 to {most}, not {value}.")


def _check_rules(rules: str, names: pd.Index, plans: list[list[Limit]]) -> None:
    if rules not in _RULES:
        raise ValueError(f"rules must be one of {_RULES}, not {rules!r}.")
    unplanned = [name for name, plan in zip(names, plans, strict=True) if not plan]
    if rules == "limits" and unplanned:
        raise ValueError(
            f"rules='limits', but {len(unplanned)} station(s) have no limits, such as "
            f"{unplanned[0]!r}, and could never be raised. Give limits, or use rules='both'."
        )


def _station_rows(
    station: Station,
    late: Integers,
    plan: list[Limit],
    signed: Any,
    policy: Policy,
    calendar: Calendar,
) -> tuple[Records, Integers]:
    """Return a station's verdicts, late rows included, and their places in the calendar."""
    dates = listed_times(signed)
    signed_at = np.array(sorted(policy.clock.numbers([date], "acknowledged")[0] for date in dates))
    read = calendar.places[station.rows]
    if not len(read):
        return with_blind_rows(np.zeros(0, VERDICT), read, None, late, calendar.time, signed_at)
    track = screen(station, policy.clock)
    is_first_after = np.zeros(len(track.kept) + 1, dtype=bool)
    if dates:
        is_first_after[np.searchsorted(station.time[track.kept], signed_at)] = True
    verdicts = judge(track, plan, is_first_after[:-1], policy)
    if len(late) or len(track.kept) < len(read):
        return with_blind_rows(verdicts, read, track, late, calendar.time, signed_at)
    return verdicts, read


def _all_rows(
    stations: list[Station],
    plans: list[list[Limit]],
    signed: list[Any],
    policy: Policy,
    calendar: Calendar,
) -> tuple[Records, Integers, Integers]:
    """Return every station's verdicts end to end, with each one's place and station number."""
    late = [calendar.late_places(k, calendar.places[one.rows]) for k, one in enumerate(stations)]
    counts = np.array([len(one.rows) + len(own) for one, own in zip(stations, late, strict=True)])
    stops = counts.cumsum()
    verdicts, places = np.empty(stops[-1], VERDICT), np.empty(stops[-1], dtype=np.int64)
    for k, one in enumerate(stations):
        rows = slice(stops[k] - counts[k], stops[k])
        own, places[rows] = _station_rows(one, late[k], plans[k], signed[k], policy, calendar)
        if len(stations) == 1:
            verdicts = own
            break
        own["supported_at"] += rows.start
        own["fault_at"][own["fault_at"] >= 0] += rows.start
        # As bytes, this is many times faster than field by field.
        verdicts[rows].view(np.uint8)[:] = own.view(np.uint8)
    return verdicts, places, np.repeat(np.arange(len(stations)), counts)


def _since(levels: Integers, codes: Integers) -> Integers:
    """Return the row at which each row's level began."""
    begins = (np.diff(levels, prepend=-1) != 0) | (np.diff(codes, prepend=-1) != 0)
    return np.maximum.accumulate(np.arange(len(levels)) * begins)


def assess_alerts(
    table: pd.DataFrame,
    target: str | list[str],
    *,
    time: str | None = None,
    station: str | None = None,
    unit: str | None = None,
    offsets: Any = None,
    rules: str = "both",
    limits: Any = None,
    station_limits: Mapping[Any, Any] | None = None,
    acknowledged: Any = None,
    exceedance: pd.DataFrame | None = None,
    probability_limits: Mapping[str, float] | None = None,
    min_stations: int = 1,
    persistence: int | None = None,
    stale_after: Any = None,
    as_of: Any = None,
) -> pd.DataFrame:
    """Give each station and date an alert level, from readings up to that date only.

    The level is the highest that any of four guards gives: your limits, two fixed speeds, running
    away, and what is unusual for this slope. Only your limits and running away give `alarm`. A
    raised level holds while the sensor is silent or faulty. The levels support an engineer's
    response plan and do not replace it. The manual's page on alerts has every rule.

    Parameters
    ----------
    table : DataFrame
        Times may be uneven dates or elapsed time, and movement may run either way.
    target : str or list of str
        The column of displacement, or up to three components of it, such as east, north and up.
        Components are judged together, as a vector.
    time, station : str, optional
        The columns of times and of station names. By default they are found.
    unit : str, optional
        The target's unit of length, if the table does not say. With it, 4.4 mm a day is at least
        `watch` and 44 at least `warning`, unless your own limits on velocity say otherwise.
    offsets : list or dict, optional
        When sensors were moved or reset: dates, or `{date: size}` with a list of sizes for
        components. With stations, a dict of these by station. Until it is declared, a jump is at
        least `watch`, and counts toward the limits unless it is one step against all movement.
    rules : {"both", "limits"}, default="both"
        Whether the station's own history raises levels too, or only your limits do.
    limits : dict or list of dict, optional
        Each is like `{"quantity": "displacement", "period": "7D", "warning": 20, "alarm": 50}`.
        The quantity is "velocity" by default, or "displacement" or "acceleration". A size is in the
        target's unit and days, or is text with its own unit, such as "10 mm/day". Over a stated
        period it is taken plainly from the readings. Without one, displacement is since the first
        reading, and the others are over one day, or one interval if readings are further apart;
        velocity must then be clear of the sensor's noise too.
    station_limits : dict, optional
        The same by station. Each is laid over the site's limits of that quantity and period.
    acknowledged : list or dict, optional
        Times, or a dict of them by station, at which someone in charge let go of what was held.
        A level that the readings still show stays.
    exceedance : DataFrame, optional
        From `SlopeForecaster.predict_exceedance`; it raises the level at each forecast's origin.
    probability_limits : dict, default={"watch": 0.2, "warning": 0.5}
        The probabilities in `exceedance` that do so.
    min_stations : int, default=1
        Stations that must agree on `warning` or `alarm`. One that is alone stays at `watch`.
    persistence : int, optional
        Readings in a row that must show a level before it is raised. By default one is enough,
        but a leap that may be a spike waits for the next reading, at `watch`.
    stale_after : Timedelta, str or float, optional
        The silence after which a station is `late`. By default it is 1.5 usual intervals and an
        upload's delay, which is one interval more, but from two hours to a day.
    as_of : date or float, optional
        The present time. Give it in live use, so that a site that has fallen silent as a whole
        shows. Later readings are ignored.

    Returns
    -------
    DataFrame
        A row for each reading, and for each time at which a station is late, in order of station
        and date. Rates are per day, or per unit of time if that is unknown.

        - `station`, `date`
        - `level`: `no_data` < `normal` < `watch` < `warning` < `alarm`, also as a single `Level`
        - `reason`: a sentence or two
        - `health`: `ok`, `late`, `stuck` or `jump`
        - `velocity`: signed, or a magnitude for components; NaN without a reading
        - `since`: when this level began
        - `unit`: the velocity's, such as "mm/day"; `attrs["length_unit"]` has the target's
        - `velocity_error`, `period`: its standard error, and the days that it covers
        - `usual_velocity`: the speed in quiet times
        - `limit`: the highest of your velocity limits that it has passed, or else the lowest

    See Also
    --------
    predict_failure_time : When an accelerating slope will fail.
    replay_alerts : Count false alarms and lead times on a record with known events.

    Examples
    --------
    >>> days = np.arange(95)
    >>> table = pd.DataFrame({"x": -np.log(100 - days)}, pd.date_range("2024", periods=95))
    >>> assess_alerts(table, "x")["level"].iloc[-1]
    'alarm'
    """
    site = resolve(table, time=time, station=station)
    stations = list(read_stations(site, target, offsets))
    clock = site.clock
    names = station_names(site, target)
    unit = length_unit(site, target, unit)
    plans = read_plans(names, unit if clock.in_days else None, limits, station_limits)
    _check_rules(rules, names, plans)
    millimetres = millimetres_in(unit) if clock.in_days else None
    # Elapsed time is that of a test in a laboratory, where metres a day are usual.
    if unit and millimetres and clock.dated:
        for limit in chain.from_iterable(plans):
            refuse_implausible(limit, unit)
    _check_count(min_stations, "min_stations", len(names))
    _check_count(1 if persistence is None else persistence, "persistence")
    chances = read_levels(probability_limits or PROBABILITY_LIMITS, "probability_limits")
    policy = Policy(clock, millimetres, rules == "both", persistence)
    calendar = Calendar(site, as_of, stale_after)
    signed_off = by_station(acknowledged, site, target, "acknowledged")

    verdicts, places, codes = _all_rows(stations, plans, signed_off, policy, calendar)
    dates = calendar.dates[places]
    wording = Wording(clock, unit, millimetres is not None)
    reasons = explain(verdicts, dates, wording)
    alerts = pd.DataFrame(
        {"station": names[codes], "date": dates, "level": verdicts["level"], "reason": reasons},
        copy=False,
    )
    if exceedance is not None:
        add_forecasts(alerts, exceedance, chances, clock)
    if min_stations > 1:
        require_agreement(alerts, codes, places, min_stations)
    levels = alerts["level"].to_numpy()
    alerts["level"] = pd.Categorical.from_codes(levels, dtype=LEVEL_TYPE)
    alerts["health"] = pd.Categorical.from_codes(verdicts["health"], dtype=HEALTH_TYPE)
    alerts["velocity"] = verdicts["velocity"]
    alerts["since"] = dates[_since(levels, codes)]
    alerts["unit"] = pd.Categorical.from_codes(np.zeros_like(levels), [wording.velocity_unit])
    for name in NUMBERS[1:]:
        alerts[name] = verdicts[name]
    alerts.attrs["length_unit"] = unit
    if as_of is None:
        return alerts
    return alerts[places <= calendar.last_place].reset_index(drop=True)
