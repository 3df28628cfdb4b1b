"""What each column measures, from whole words in its name, then its unit, then its values."""

import re
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd

from slopecast._utils import Floats
from slopecast.records._units import read_per_time, unit_in_name, words_in


class Role(StrEnum):
    """What a column measures. Coordinates and housekeeping are no triggers unless asked for."""

    MOVEMENT = "movement"
    RAIN = "rain"
    SNOWMELT = "snowmelt"
    RESERVOIR = "reservoir"
    WATER_LEVEL = "water_level"
    TEMPERATURE = "temperature"
    COORDINATE = "coordinate"
    HOUSEKEEPING = "housekeeping"
    OTHER = "other"

    @property
    def is_amount(self) -> bool:
        """Whether a reading is the amount since the one before, so that readings add up."""
        return self in (Role.RAIN, Role.SNOWMELT)

    @property
    def is_trigger(self) -> bool:
        """Whether a model reads such a column without being told to."""
        return self not in (Role.COORDINATE, Role.HOUSEKEEPING)


# The first role with a matching word wins. So a quantity comes before the instrument or the place:
# "rain_gauge_batt" is housekeeping, "gnss_temp" a temperature and "reservoir_rain" rain. Chinese
# and Japanese have no spaces between words, so their patterns match inside one.
_WORDS = [
    (
        Role.HOUSEKEEPING,
        "v?batt?v?|battery|voltage|supply|record|rssi|snr|signal|[ghpv]dop|n?sats?|satellites"
        "|status|flags?|quality|qc|coherence|sigma|std|stdev|rmse?|error|uncertainty|ptemp|panel"
        "|recnbr|unnamed|seconds|elapsed|.*(电压|电池).*",
    ),
    (
        Role.MOVEMENT,
        "disp|displ|displacements?|movement|deformation|settlement|verschiebung|déplacement"
        "|spostamento|desplazamiento|смещение|.*(位移|変位|沉降).*",
    ),
    (Role.TEMPERATURE, "(air)?temp|temp[eé]ratur[ae]?|tmin|tmax|tavg|tmean|.*(温度|气温|気温).*"),
    (Role.SNOWMELT, "(snow)?melt|.*融雪.*"),
    (
        Role.RAIN,
        "(daily|hourly|weekly|monthly|total|cum|acc)?rain(fall|gauge|gage|mm|in|sum|total)?|precip.*"
        "|précip.*|prcp|ppt|pluie|pioggia|lluvia|chuva|regen|niederschlag|nedbør|opady?|srážky"
        "|осадки|.*(雨|降水).*",
    ),
    (Role.RESERVOIR, "reservoir|rwl|lake|stausee|.*(库水|貯水).*"),
    (Role.OTHER, "baro(m.*)?|atm|atmospheric|air|humidity|moisture|content|snow"),
    (
        Role.WATER_LEVEL,
        "(ground)?water(level|table)?|gw[lt]?|piezo.*|pore|pwp|pressure|well|grundwasser"
        "|.*(水位|水压|水圧).*",
    ),
    (Role.COORDINATE, "lat|latitude|lon|lng|longitude|easting|northing|altitude|elevation"),
    (Role.MOVEMENT, "ext|extensometer|gnss|gps|crack(meter)?|inclinometer|los|prism"),
    (Role.WATER_LEVEL, "head"),
    (Role.MOVEMENT, "east|north|up"),
    (Role.OTHER, "wind|gust|solar|radiation|lightning|evap.*|eto?|conductivity"),
]
_PATTERNS = [(role, re.compile(words)) for role, words in _WORDS]
_NOT_AMOUNTS = {"rate", "intensity", "duration"}
_SPEED = re.compile("rate|vel(ocity)?|speed|.*(速率|速度).*")
_BY_UNIT = {
    "°C": Role.TEMPERATURE,
    "°F": Role.TEMPERATURE,
    "kPa": Role.WATER_LEVEL,
    "V": Role.HOUSEKEEPING,
}

# Only the record up to this many wet readings is judged, so later readings never change the role.
_WET_READINGS_JUDGED = 25
_FEWEST_WET_READINGS = 10
_LEAST_DRY_SHARE = 0.25
# Mean squared step over variance: 2 for independent showers, and near 0 for a level.
_LEAST_ROUGHNESS = 0.6
# A still sensor that flickers by its last digit has few values, and none far above the rest.
_FEWEST_VALUES = 6
_LEAST_STORM_RATIO = 2.0
# A running total rises at least this often, and this many times for each fall.
_FEWEST_RISES = 5
_RISES_PER_RESET = 8
# A total for the day so far is read at least this often, and has this share of falls at one hour.
_MOST_HOURS_APART = 6
_AT_ONE_HOUR = 0.8
_FEWEST_RESTARTS, _LEAST_HELD_SHARE = 2, 1 / 3


def _behaves_like_rain(values: Floats) -> bool:
    """Say whether readings are often exactly zero, never below it, and come in bursts."""
    values = values[~np.isnan(values)]
    wet = np.flatnonzero(values > 0)[:_WET_READINGS_JUDGED]
    if len(wet) < _FEWEST_WET_READINGS:
        return False
    judged = values[: wet[-1] + 1]
    return bool(
        judged.min() == 0
        and np.mean(judged == 0) >= _LEAST_DRY_SHARE
        and np.mean(np.diff(judged) ** 2) > _LEAST_ROUGHNESS * judged.var()
        and len(np.unique(judged)) >= _FEWEST_VALUES
        and judged.max() > _LEAST_STORM_RATIO * np.median(values[wet])
    )


def role_of(name: Any, unit: str | None = None, values: Floats | None = None) -> Role:
    """Say what a column measures.

    Parameters
    ----------
    name : str
        Whole words in it decide first.
    unit : str, optional
        By default, the unit in the name.
    values : array, optional
        One station's readings in order of time. They can show rain under a name that does not.

    Returns
    -------
    Role
        `Role.OTHER` if nothing shows it.

    See Also
    --------
    declare : State a role.

    Examples
    --------
    >>> [str(role_of(name)) for name in ("Rainfall/mm", "moraine_mm", "rain_gauge_batt")]
    ['rain', 'movement', 'housekeeping']
    """
    words = words_in(name)
    unit = unit or unit_in_name(name)
    role = next((role for role, pattern in _PATTERNS if any(map(pattern.fullmatch, words))), None)
    if role != Role.HOUSEKEEPING and _BY_UNIT.get(unit or "") == Role.TEMPERATURE:
        # Extensometers and piezometers log their own temperature under their own name.
        return Role.TEMPERATURE
    if role == Role.MOVEMENT and read_per_time(unit or "")[1] and any(map(_SPEED.fullmatch, words)):
        # The unit alone does not settle it: "disp_mm_h" may be horizontal, and must not go unseen.
        return Role.OTHER
    may_be_amount = _NOT_AMOUNTS.isdisjoint(words)
    if role:
        return role if may_be_amount or role != Role.RAIN else Role.OTHER
    if words[:1] == ["event"] and (unit in ("mm", "in") or "units" in words):
        # An event logger's column, which counts the tips of a rain gauge.
        return Role.RAIN
    if unit in _BY_UNIT:
        return _BY_UNIT[unit]
    if may_be_amount and values is not None and _behaves_like_rain(values):
        return Role.RAIN
    return Role.MOVEMENT if unit in ("mm", "cm") else Role.OTHER


def _restarts_daily(values: Floats, times: pd.DatetimeIndex) -> bool:
    """Say whether readings through the day fall at one hour only, in summer or winter time."""
    apart = np.round(np.asarray((times[1:] - times[:-1]) / pd.Timedelta(1, "h")))
    is_soon = apart <= _MOST_HOURS_APART
    change, hours = np.diff(values)[is_soon], times.hour.to_numpy()[:-1][is_soon]
    fell = change < 0
    # A fall may have come in any hour between its two readings, and summer time moves it by one.
    may_be_in = (np.arange(24)[:, None] - hours[fell]) % 24 < np.maximum(apart[is_soon][fell], 2)
    # A day's rain that is written once a day, among zeros or repeated, falls at one hour too.
    builds_up = len(set(hours[change > 0])) > 2
    at_one_hour = may_be_in.sum(axis=1).max()
    if not builds_up or at_one_hour < _AT_ONE_HOUR * fell.sum():
        return False
    # Amounts seldom repeat, so a total that stays up until it restarts shows in a few restarts.
    is_held = change[values[:-1][is_soon] != 0] == 0
    n_restarts = times[1:][is_soon][fell].tz_localize(None).normalize().nunique()
    if n_restarts >= _FEWEST_RESTARTS and is_held.mean() > _LEAST_HELD_SHARE:
        return True
    return bool((change > 0).sum() > fell.sum() and at_one_hour >= _FEWEST_RISES)


def is_running_total(values: Floats, times: pd.Index | None = None) -> bool:
    """Say whether a gauge's readings only rise, but for resets. Daily ones show only in `times`."""
    is_read = ~np.isnan(values)
    change = np.diff(values[is_read])
    rises = (change > 0).sum()
    if rises >= _FEWEST_RISES and rises > _RISES_PER_RESET * (change < 0).sum():
        return True
    return isinstance(times, pd.DatetimeIndex) and _restarts_daily(values[is_read], times[is_read])
