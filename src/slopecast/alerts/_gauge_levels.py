"""The guard on other sensors: whether one of the user's limits on a gauge is passed.

What was measured can pass a limit, gaps or not. Otherwise a gap is `no_data`, and never `normal`.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from slopecast._utils import Flags, Floats, Integers
from slopecast.alerts._gauges import Gauge
from slopecast.alerts._judgement import hold
from slopecast.alerts._levels import LATE, LEVELS, NO_DATA, NORMAL, OK, STUCK, WATCH
from slopecast.alerts._reasons import group_rows, limit_as_shown, show_number, show_period
from slopecast.alerts._sensor_limits import FALL, RISE, SUM, VALUE, SensorLimit
from slopecast.alerts._silence import SensorRows
from slopecast.motion import SLACK, one_later
from slopecast.records import show_time

# A leap waits for the next reading only if readings come more often than this, in days. Water
# does rise in a day, and a day is too long to wait.
_PROMPT = 0.5
_VERBS = {SUM: "totals", VALUE: "is", RISE: "has risen", FALL: "has fallen"}


class Judged(NamedTuple):
    """A gauge's level in force at each reading.

    `shown` and `is_unsure` have a row for each limit: the level that its measurement reaches, and
    whether a gap may hide more.
    """

    levels: Integers
    supported_at: Integers
    shown: Integers
    is_unsure: Flags


def levels_reached(values: Floats, limit: SensorLimit) -> Integers:
    """Return the level that each measurement reaches."""
    levels = np.full(len(values), NORMAL, dtype=np.int8)
    for level, size in limit.by_level.items():
        levels[values >= size] = level
    return levels


def judge_gauge(gauge: Gauge, acknowledged: Flags) -> Judged:
    """Judge a gauge that has readings. `acknowledged` marks the first after each sign-off."""
    readings = gauge.readings
    # 1. What each limit shows.
    shown = np.empty((len(gauge.limits), len(readings.time)), dtype=np.int8)
    is_unsure = np.empty(shown.shape, dtype=bool)
    for k, limit in enumerate(gauge.limits):
        value, most = readings.measure(limit)
        shown[k] = levels_reached(value, limit)
        may_pass = most >= min(limit.by_level.values())
        is_unsure[k] = np.isinf(most) | (may_pass & (shown[k] == NORMAL))
    highest = shown.max(axis=0)

    # 2. What lasts. A leap's level is held only once the next reading has not taken it back.
    has_stayed = readings.is_sudden & ~readings.is_spike
    lasting = np.where(readings.is_sudden, NORMAL, highest)
    lasting = np.maximum(lasting, one_later(highest * has_stayed))
    is_blind = is_unsure.any(axis=0) | (readings.repeats > 0)
    lasting[is_blind & (lasting == NORMAL)] = NO_DATA

    # 3. The level in force. Dry days repeat their zero, and lower a level all the same.
    always = np.ones(len(lasting), dtype=bool)
    supported_at = hold(lasting, readings.time - readings.time[0], ~is_blind, always, acknowledged)
    at_once = np.where(readings.spans < _PROMPT, np.minimum(highest, WATCH), highest)
    is_leap = at_once > np.maximum(lasting, NORMAL)
    lasting[is_leap], supported_at[is_leap] = at_once[is_leap], np.flatnonzero(is_leap)
    return Judged(lasting, supported_at, shown, is_unsure)


def show_amount(value: float, unit: str | None) -> str:
    """Write a gauge's number, with its unit if that is known."""
    return f"{show_number(value + 0.0)} {unit or ''}".strip()


def show_quantity(gauge: Gauge, limit: SensorLimit, value: float) -> str:
    """Write a measurement, as in "130 mm in 3 days"."""
    clock, amount = gauge.readings.clock, show_amount(limit.sign * value, gauge.unit)
    if limit.quantity == VALUE:
        return amount
    return f"{amount} in {show_period(clock.duration(limit.period), clock)}"


def _finding(gauge: Gauge, k: int, value: float, shown: int, is_unsure: bool, is_leap: bool) -> str:
    limit = gauge.limits[k]
    verb = _VERBS[limit.quantity]
    if value < 0 and limit.quantity in (RISE, FALL):
        verb, value = _VERBS[RISE if limit.quantity == FALL else FALL], -value
    text = f"{gauge.sensor} {verb} {show_quantity(gauge, limit, value)}"
    if shown > NORMAL:
        way = "past" if limit.sign > 0 else "down to"
        size = limit_as_shown(limit.sign * limit.by_level[shown])
        text += f", {way} the limit of {show_number(size)}"
        text += ", in a leap that awaits confirmation" * is_leap
    elif not is_unsure:
        text += ", and no limit is passed"
    doubt = "more may have fallen" if limit.quantity == SUM else "a limit may have been passed"
    return (
        f"{text}. There are too few readings in that time, so {doubt}." if is_unsure else f"{text}."
    )


def _lead(gauge: Gauge, health: int, fault: Any, level: int, source: Any) -> str:
    """Say what is wrong with the sensor, and from when its level is held."""
    text = ""
    if health == STUCK:
        text = f"The reading has not changed since {show_time(fault)}; it may be stuck. "
    elif fault is not None:
        is_amount = gauge.readings.is_amount
        doubt = "That does not mean that it is dry." if is_amount else "It may have changed since."
        text = f"No reading since {show_time(fault)}. {doubt} "
    if source is not None:
        text += f"The {LEVELS[level]} is held from {show_time(source)}, when a limit was passed. "
    return text


def _at_readings(gauge: Gauge, judged: Judged) -> pd.DataFrame:
    """Describe each reading by the limit that it is furthest past, or else by one in doubt."""
    readings, every = gauge.readings, np.arange(len(judged.levels))
    chosen = (2 * judged.shown + judged.is_unsure).argmax(axis=0)
    values = np.array([readings.measure(limit).value for limit in gauge.limits])[chosen, every]
    shown, is_unsure = judged.shown[chosen, every], judged.is_unsure[chosen, every]
    keys = chosen, values, shown, is_unsure, readings.is_sudden
    groups, examples = group_rows(*keys)
    rows = []
    for k, value, level, *doubts in zip(*(key[examples].tolist() for key in keys), strict=True):
        limit = gauge.limits[k]
        size = limit.by_level.get(level, min(limit.by_level.values()))
        reason = _finding(gauge, k, value, level, *doubts)
        rows.append((reason, limit.quantity, limit.sign * value + 0.0, limit.sign * size))
    table = pd.DataFrame(rows, columns=["reason", "quantity", "value", "limit"]).iloc[groups]
    periods = [readings.clock.duration(limit.period or np.nan) for limit in gauge.limits]
    # A record that is younger than its period has missed no reading.
    is_old = readings.time - readings.time[0] >= np.fmax(periods, SLACK)[:, None]
    health = np.where((judged.is_unsure & is_old).any(axis=0), LATE, OK)
    health[readings.repeats > 0] = STUCK
    return table.assign(period=np.take(periods, chosen), health=health)


def gauge_alerts(gauge: Gauge, rows: SensorRows, dates: pd.Index) -> pd.DataFrame:
    """Return a gauge's rows of the alerts, with levels and health as numbers."""
    table = pd.DataFrame({"station": gauge.name, "date": dates, "level": NO_DATA, "health": LATE})
    table = table.assign(reason="There is no reading yet.", unit=gauge.unit, sensor=gauge.sensor)
    if not len(rows.read):
        return table
    judged = judge_gauge(gauge, rows.is_first_after_sign_off)
    levels = rows.spread(judged.levels, judged.shown.max(axis=0))
    read = _at_readings(gauge, judged).set_axis(rows.read).reindex(table.index)
    health = read["health"].fillna(LATE).to_numpy(np.int8)

    # The rows at which a fault began, and at which a held level was last shown; else -1.
    fault, source = np.full((2, len(table)), -1)
    stuck = np.flatnonzero(gauge.readings.repeats)
    fault[rows.read[stuck]] = rows.read[stuck - gauge.readings.repeats[stuck]]
    fault[rows.blind] = rows.read[rows.last]
    source[rows.read] = rows.read[judged.supported_at]
    source[rows.blind] = source[fault[rows.blind]]
    source[(source == table.index) | (levels <= NORMAL)] = -1
    groups, examples = group_rows(health, fault, levels, source)
    when = [[dates[k] if k >= 0 else None for k in own[examples]] for own in (fault, source)]
    facts = zip(health[examples], when[0], levels[examples], when[1], strict=True)
    leads = np.array([_lead(gauge, *own) for own in facts], dtype=object)[groups]
    reasons = (leads + read["reason"].fillna("")).str.strip().replace("", table["reason"][0])
    numbers = read[["quantity", "value", "limit", "period"]]
    return table.assign(level=levels, health=health, reason=reasons).join(numbers)
