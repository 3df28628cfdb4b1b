"""Read limits on sensors other than the movement: rain, snowmelt, a reservoir, a piezometer."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from slopecast.alerts._levels import LEVELS, RAISED
from slopecast.records import MILLIMETRES, Monitoring, Role, read_per_time, role_of, words_in

SUM, VALUE, RISE, FALL = "sum", "value", "rise", "fall"
_PASCALS = {"Pa": 1.0, "hPa": 100.0, "kPa": 1e3, "MPa": 1e6, "psi": 6894.757}
_SIZE = re.compile(r"\s*([+-]?\d*\.?\d+(?:e[+-]?\d+)?)\s*(\D+?)\s*")
_WATER = (Role.RAIN, Role.SNOWMELT, Role.RESERVOIR, Role.WATER_LEVEL)
# These may say where an instrument of movement stands, as in "head_scarp_mm".
_PLACES = {"head", "well", "lake", "reservoir"}

# From a sensor's name to its role and its unit.
Describe = Callable[[Any], tuple[Role, str | None]]


@dataclass(frozen=True)
class SensorLimit:
    """The sizes of one sensor's quantity, over one period, at which levels are raised.

    A value that is dangerous when low has the `sign` -1. Its sizes in `by_level` are negated, so
    that higher is always worse.
    """

    sensor: Any
    quantity: str
    period: Any
    sign: int
    by_level: dict[int, float]


def is_movement(site: Monitoring, column: Any) -> bool:
    """Say whether a column may be the ground's movement. In doubt it is, so that all guards run."""
    unit = site.unit(column)
    if stated := site.frame.attrs.get("roles", {}).get(column):
        return stated not in (*_WATER, Role.TEMPERATURE)
    if unit in (*_PASCALS, "°C", "°F"):
        return False
    if role_of(column, unit) not in _WATER:
        return True
    others = [word for word in words_in(column) if word not in _PLACES]
    return "level" not in others and role_of(" ".join(others), unit) == Role.MOVEMENT


def _quantity(table: Mapping[str, Any], role: Role) -> str:
    sensor, quantity = table["sensor"], table.get("quantity", VALUE)
    if role.is_amount:
        if quantity not in (SUM, VALUE):
            raise ValueError(f"{sensor!r} is {role}, which is summed. Leave out its {quantity=}.")
        return SUM
    if quantity not in (VALUE, RISE, FALL):
        raise ValueError(
            f"The quantity of {sensor!r} must be value, rise or fall, not {quantity!r}. "
            "Only rain and snowmelt are summed."
        )
    if quantity == VALUE and table.get("period") is not None:
        raise ValueError(
            f"The limit on {sensor!r} has a period, so its quantity must be rise or fall. "
            "If it is rain that should be summed, state its role."
        )
    return str(quantity)


def _in_unit(size: Any, sensor: Any, unit: str | None, period: Any) -> float:
    """Turn a size such as "12 cm" into the sensor's unit. "0.6 m/day" is kept up for the period."""
    if not isinstance(size, str):
        if isinstance(size, bool) or not isinstance(size, int | float | np.number) or size != size:
            raise ValueError(f"A limit on {sensor!r} must be a number, not {size!r}.")
        return float(size)
    number, spelled = found.groups() if (found := _SIZE.fullmatch(size)) else ("", "")
    given, seconds = read_per_time(spelled)
    factors = next((kind for kind in (MILLIMETRES, _PASCALS) if unit in kind), {unit or "": 1.0})
    if given not in factors or (seconds and not isinstance(period, pd.Timedelta)):
        raise ValueError(
            f"{size!r} cannot be a limit on {sensor!r}, whose unit is {unit or 'unknown'}. "
            "Give it in that unit, or as a bare number."
        )
    periods = period.total_seconds() / seconds if seconds else 1
    return float(f"{float(number) * factors[given] / factors[unit or ''] * periods:.12g}")


def _sign(table: Mapping[str, Any], sizes: list[float], role: Role, known: int | None) -> int:
    """Say which way a value is dangerous: as stated, as its sizes run, or as the site has it."""
    if "below" in table:
        if not isinstance(table["below"], bool):
            raise ValueError(f"below must be true or false, not {table['below']!r}.")
        return -1 if table["below"] else 1
    if len(sizes) > 1:
        return -1 if sizes[1] < sizes[0] else 1
    if known is None and role == Role.WATER_LEVEL and "depth" in words_in(table["sensor"]):
        raise ValueError(
            f"{table['sensor']!r} is a depth, which is less when the water is high. Add "
            "below = true to raise the level under the limit, or below = false for over it."
        )
    return known or 1


def read_sensor_limit(
    table: Mapping[str, Any], period: Any, describe: Describe, under: list[SensorLimit]
) -> SensorLimit:
    """Read a table that names a sensor. `under` has the limits that it will be laid over."""
    sensor = table["sensor"]
    if unknown := {*table} - {"sensor", "quantity", "period", "below", *RAISED}:
        raise ValueError(f"The limit on {sensor!r} has {unknown}, but the levels are {RAISED}.")
    role, unit = describe(sensor)
    quantity = _quantity(table, role)
    if period is None and quantity != VALUE:
        period = pd.Timedelta(days=1)
    levels = [level for level in RAISED if level in table]
    sizes = [_in_unit(table[level], sensor, unit, period) for level in levels]
    sign, least = 1, 0.0
    if quantity == VALUE:
        signs = (one.sign for one in under if (one.sensor, one.quantity) == (sensor, VALUE))
        sign, least = _sign(table, sizes, role, next(signs, None)), -np.inf
    elif table.get("below"):
        raise ValueError(f"below is for a value, and not for the {quantity} of {sensor!r}.")
    by_level = {LEVELS.index(k): sign * size for k, size in zip(levels, sizes, strict=True)}
    if not sizes or not (np.diff([least, *by_level.values()]) > 0).all():
        order = "run one way" if quantity == VALUE else "are above 0 and rise"
        raise ValueError(
            f"The {quantity} of {sensor!r} needs limits that {order} with the level, not {sizes}."
        )
    return SensorLimit(sensor, quantity, period, sign, by_level)
