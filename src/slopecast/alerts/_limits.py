"""The user's own limits, for the site and for each station."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import starmap
from numbers import Real
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from slopecast.alerts._levels import LEVEL_TYPE, LEVELS, RAISED
from slopecast.alerts._sensor_limits import Describe, SensorLimit, read_sensor_limit
from slopecast.records import (
    MILLIMETRES,
    SECONDS_PER_DAY,
    for_each_station,
    read_per_time,
    read_unit,
    role_of,
    unit_in_name,
)

QUANTITIES = ("velocity", "displacement", "acceleration")
TIME_POWERS = {"displacement": 0, "velocity": 1, "acceleration": 2}
_EXAMPLES = {"displacement": "50 mm", "velocity": "10 mm/day", "acceleration": "2 mm/day²"}
_PER_TIME = {"displacement": "", "velocity": "/day", "acceleration": "/day^2"}
# A bare limit of this many millimetres a day was surely meant in a smaller unit: if the readings
# are in a larger unit than the millimetre, and if they are not. A displacement may be ten times it.
_IMPLAUSIBLE_MM = (500, 10_000)
_AMOUNT = re.compile(r"\s*(\d*\.?\d+(?:e[+-]?\d+)?)\s*(\D+?)(²|\^?2)?\s*")


@dataclass(frozen=True)
class Limit:
    """The sizes of one quantity, over one period, at which levels are raised."""

    quantity: str
    period: Any
    by_level: dict[int, float]
    bare: tuple[int, ...] = ()  # the levels whose sizes came without a unit


_Kind = TypeVar("_Kind", Limit, SensorLimit)


def read_levels(given: Any, name: str) -> dict[int, float]:
    """Read `{level: size}`, keyed by the level's number and in rising order."""
    if not isinstance(given, Mapping) or {*given} - {*RAISED}:
        raise ValueError(f"{name} must be a dict with keys from {RAISED}, not {given!r}.")
    by_level = {LEVELS.index(level): given[level] for level in RAISED if level in given}
    sizes = list(by_level.values())
    are_numbers = all(isinstance(size, Real) and not isinstance(size, bool) for size in sizes)
    if not are_numbers or not (np.diff([0, *sizes]) > 0).all():
        raise ValueError(f"{name} must be numbers above 0 that rise with the level, not {given!r}.")
    return {level: float(size) for level, size in by_level.items()}


def _in_unit(size: Any, quantity: str, unit: str | None, name: str) -> Any:
    """Turn a limit such as "10 mm/day" into the target's unit and days. Numbers are so already."""
    if not isinstance(size, str):
        return size
    number, spelled, squared = found.groups() if (found := _AMOUNT.fullmatch(size)) else ("",) * 3
    length, seconds = read_per_time(spelled)
    power = bool(seconds) + bool(squared)
    if length not in MILLIMETRES or (squared and not seconds) or power != TIME_POWERS[quantity]:
        raise ValueError(
            f"{name} on {quantity} must be numbers, or text like {_EXAMPLES[quantity]!r}, "
            f"not {size!r}."
        )
    if unit not in MILLIMETRES:
        raise ValueError(
            f"{name} has {size!r}, but the readings' unit of length or of time is unknown. "
            "State it, as with unit='mm' (--unit mm), or give the limit as a bare number."
        )
    per_day = (SECONDS_PER_DAY / seconds) ** power if seconds else 1
    return float(f"{float(number) * MILLIMETRES[length] / MILLIMETRES[unit] * per_day:.12g}")


def _period_key(period: Any, name: str) -> Any:
    """Return a period in a form that is equal for "1D" and "24h"."""
    if period is None:
        return None
    if isinstance(period, Real):
        key, is_positive = float(period), float(period) > 0
    else:
        # pandas would read a bare "7" as nanoseconds.
        is_bare = isinstance(period, str) and not any(map(str.isalpha, period))
        key = pd.NaT if is_bare else pd.to_timedelta(period, errors="coerce")
        is_positive = key > pd.Timedelta(0)
    if not is_positive:
        raise ValueError(f"A period in {name} must be a time like '12h' or '7D', not {period!r}.")
    return key


def limit_tables(given: Any, name: str = "limits") -> list[Mapping[str, Any]]:
    """Accept no table of limits, one, or a list of them."""
    tables = [] if given is None else given if isinstance(given, list | tuple) else [given]
    for table in tables:
        if not isinstance(table, Mapping):
            raise ValueError(f"{name} must be a dict with keys from {RAISED}, not {table!r}.")
    return list(tables)


def describe_limits(given: Any) -> str:
    """Write limits as the command line spells them, with a semicolon between tables."""

    def word(key: str, value: Any) -> str:
        return f"{key}={value:.12g}" if isinstance(value, float) else f"{key}={value}"

    return "; ".join(" ".join(starmap(word, table.items())) for table in limit_tables(given))


def _on_sensors(
    given: Any, describe: Describe, name: str, under: Mapping[Any, SensorLimit]
) -> dict[Any, SensorLimit]:
    """Read the tables that name a sensor, keyed by what they limit."""
    limits = {}
    for table in limit_tables(given, name):
        if "sensor" in table:
            period = _period_key(table.get("period"), name)
            limit = read_sensor_limit(table, period, describe, list(under.values()))
            key = limit.sensor, limit.quantity, limit.period, limit.sign
            if key in limits:
                raise ValueError(f"{name} limits {limit.sensor!r} twice alike. Merge the tables.")
            limits[key] = limit
    return limits


def _on_movement(given: Any, unit: str | None, name: str) -> dict[Any, Limit]:
    """Read the other tables, keyed by quantity and period."""
    limits = {}
    for table in limit_tables(given, name):
        if "sensor" in table:
            continue
        levels = dict(table)
        quantity = levels.pop("quantity", "velocity")
        period = levels.pop("period", None)
        if quantity not in QUANTITIES:
            raise ValueError(f"A quantity in {name} must be in {QUANTITIES}, not {quantity!r}.")
        key = quantity, _period_key(period, name)
        if key in limits:
            raise ValueError(f"{name} limits {quantity} twice over one period. Merge the tables.")
        sizes = {level: _in_unit(size, quantity, unit, name) for level, size in levels.items()}
        by_level = read_levels(sizes, name)
        bare = tuple(level for level in by_level if not isinstance(levels[LEVELS[level]], str))
        limits[key] = Limit(quantity, period, by_level, bare)
    return limits


def _laid_over(site: _Kind, own: _Kind) -> _Kind:
    """Give a station its own limits, and those of the site's others that keep the order."""
    kept: dict[int, float] = {
        level: size
        for level, size in site.by_level.items()
        if not any(lower <= level and size <= other for lower, other in own.by_level.items())
        and not any(higher >= level and size >= other for higher, other in own.by_level.items())
    }
    changes: dict[str, Any] = {"by_level": dict(sorted((kept | own.by_level).items()))}
    if isinstance(own, Limit):
        changes["bare"] = (*own.bare, *(level for level in site.bare if level in kept))
    return replace(own, **changes)


def refuse_implausible(limit: Limit, unit: str) -> None:
    """Refuse a size with no unit that no slope could pass in the readings' unit."""
    is_millimetre_or_less = MILLIMETRES[unit] <= 1
    most = _IMPLAUSIBLE_MM[is_millimetre_or_less] * (10 if limit.quantity == "displacement" else 1)
    meant, per_time = "µm" if is_millimetre_or_less else "mm", _PER_TIME[limit.quantity]
    for level in sorted(limit.bare, reverse=True):
        name, size = LEVELS[level], limit.by_level[level]
        if most <= size * MILLIMETRES[unit] < np.inf:
            raise ValueError(
                f"The readings are in {unit}, so the limit {name} = {size:g} would mean "
                f"{size:g} {unit}{per_time}. Give each limit its unit, as in {name} = "
                f'"{size:g} {meant}{per_time}", or "{size:g} {unit}{per_time}" if you mean it.'
            )


def _at_each_station(
    stations: pd.Index,
    site: dict[Any, _Kind],
    station_limits: Any,
    read: Callable[[Any], dict[Any, _Kind]],
) -> list[list[_Kind]]:
    if not isinstance(station_limits, Mapping | None):
        raise ValueError(f"station_limits must be a dict by station, not {station_limits!r}.")
    plans = []
    for own in for_each_station(station_limits, stations, "station_limits"):
        plan = dict(site)
        for key, limit in read(own).items():
            plan[key] = _laid_over(site[key], limit) if key in site else limit
        plans.append([limit for limit in plan.values() if limit.by_level])
    return plans


def read_plans(
    stations: pd.Index, unit: str | None, limits: Any, station_limits: Any, candidate: Any = None
) -> list[list[Limit]]:
    """Return each station's limits on movement. A candidate's tables replace their likes."""
    site = _on_movement(limits, unit, "limits") | _on_movement(candidate, unit, "candidates")
    return _at_each_station(
        stations, site, station_limits, lambda own: _on_movement(own, unit, "station_limits")
    )


def read_sensor_plans(
    stations: pd.Index, describe: Describe, limits: Any, station_limits: Any, candidate: Any = None
) -> tuple[list[SensorLimit], list[list[SensorLimit]]]:
    """Return the limits on other sensors in the same way: the site's, and each station's."""
    site = _on_sensors(limits, describe, "limits", {})
    site |= _on_sensors(candidate, describe, "candidates", site)
    return list(site.values()), _at_each_station(
        stations,
        site,
        station_limits,
        lambda own: _on_sensors(own, describe, "station_limits", site),
    )


def _sensor_rows(names: pd.Index, limits: Any, station_limits: Any) -> list[tuple[Any, ...]]:
    _, plans = read_sensor_plans(
        names, lambda sensor: (role_of(sensor), unit_in_name(sensor)), limits, station_limits
    )
    return [
        (name, one.quantity, one.period, LEVELS[level], one.sign * size, one.sensor, one.sign < 0)
        for name, plan in zip(names, plans, strict=True)
        for one in plan
        for level, size in one.by_level.items()
    ]


def limits_in_force(
    stations: Iterable[Any],
    limits: Any = None,
    station_limits: Any = None,
    unit: str | None = None,
    *,
    sensors: bool = True,
) -> pd.DataFrame:
    """List the limits that `assess_alerts` would apply at each station.

    Parameters
    ----------
    stations : list
        The stations' names.
    limits : dict or list of dict, optional
        The site's limits, as in `assess_alerts`.
    station_limits : dict, optional
        Those of single stations.
    unit : str, optional
        The target's unit of length, into which limits such as "10 mm/day" are converted.
    sensors : bool, default=True
        Whether to list the limits on other sensors too. Their roles and units are as their names
        show.

    Returns
    -------
    DataFrame
        `station`, `quantity`, `period` (as given, or None), `level` and `limit`. If any limit
        is on another sensor, also `sensor`, and whether the level is raised `below` the limit.

    See Also
    --------
    assess_alerts : Apply the limits.

    Examples
    --------
    >>> plan = limits_in_force(["A", "B"], {"alarm": 10}, {"B": {"alarm": 20}})
    >>> plan["limit"].tolist()
    [10.0, 20.0]
    """
    names = pd.Index(list(stations))
    plans = read_plans(names, unit and read_unit(unit), limits, station_limits)
    rows = [
        (name, limit.quantity, limit.period, LEVELS[level], size)
        for name, plan in zip(names, plans, strict=True)
        for limit in plan
        for level, size in limit.by_level.items()
    ]
    columns = ["station", "quantity", "period", "level", "limit"]
    table = pd.DataFrame(rows, columns=columns, dtype=object)
    if on_sensors := _sensor_rows(names, limits, station_limits) if sensors else []:
        others = pd.DataFrame(on_sensors, columns=[*columns, "sensor", "below"], dtype=object)
        table = pd.concat([table.assign(sensor=None, below=False), others], ignore_index=True)
    return table.astype({"station": names.dtype, "level": LEVEL_TYPE, "limit": float})
