"""Simulated slopes with a known threshold, and slopes that their weather does not move.

They share no code with `slopecast.datasets`, or with the model that is fitted to them.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import lfilter

# The days in a step, the range of a record's years, and the range of a period's steps.
STEPS = {
    "6h": (0.25, (1, 3), (3, 60)),
    "D": (1, (2, 10), (2, 60)),
    "W": (7, (4, 15), (1, 12)),
    "MS": (30.4375, (5, 15), (1, 3)),
}
SPEED = 3.0  # the limit, in mm a day


@dataclass(frozen=True)
class Case:
    """A record, its step in days, and each trigger's true threshold and period in steps."""

    table: pd.DataFrame
    days: float
    truth: dict[str, tuple[float, int]]


def wander(rng, n, memory):
    """Return noise of unit size that remembers for so many steps."""
    keep = np.exp(-1 / memory)
    return lfilter([np.sqrt(1 - keep**2)], [1, -keep], rng.normal(size=n + 2000))[2000:]


def wet_season(rng, years):
    """Return a season from 0 to 1: a wave, a short peak, or one that is switched on and off."""
    wave = 0.5 + 0.5 * np.cos(2 * np.pi * (years - rng.random()))
    return [wave, wave**3, 1.0 * (wave > 0.6)][rng.integers(3)]


def weather(rng, step, years=None, seasonal=None):
    """Return rain with wet spells and wet years, a reservoir drawn down as it rains, the season."""
    days, usual_years, _ = STEPS[step]
    n = int((years or rng.uniform(*usual_years)) * 365.25 / days)
    dates = pd.date_range("2005-01-01", periods=n, freq=step)
    fine = min(days, 1)
    time = np.arange(0, n * days, fine)
    season = wet_season(rng, time / 365.25)
    strength = rng.uniform(0, 1) if seasonal is None else seasonal
    is_wet = wander(rng, len(time), rng.uniform(0.3, 3) / fine) > rng.uniform(0.2, 0.9)
    rain = is_wet * rng.gamma(rng.uniform(0.5, 1.2), 12 * fine, len(time))
    rain *= (1 - strength + 2 * strength * season) * np.exp(
        0.2 * wander(rng, len(time), 200 / fine)
    )
    late = rng.uniform(0, 25) * wander(rng, len(time), 150 / fine)
    cycle = np.interp(time + late, time, season - season.mean())
    level = 160 - lfilter([0.4 * fine], [1, -(1 - fine / 300)], cycle)
    level += rng.uniform(0.3, 2) * lfilter(
        [fine / 5], [1, fine / 5 - 1], wander(rng, len(time), 25 / fine)
    )
    steps = pd.DataFrame({"rain": rain, "level": level, "season": season}).groupby(time // days)
    table = steps.agg({"rain": "sum", "level": "last", "season": "mean"})[:n].set_axis(dates)
    return table["rain"] / rng.choice([1, 25.4]), table["level"], table["season"].to_numpy()


def _record(speed, rain, level=None):
    days = rain.index.to_series().diff().bfill() / pd.Timedelta(days=1)
    table = pd.DataFrame({"x_mm": (speed * days).cumsum(), "rain": rain})
    return table if level is None else table.assign(reservoir_m=level)


def triggered(
    seed, step, response, *, noise=0.1, memory=0.1, delay=0, years=None, reservoir=None, gaps=0.0
):
    """Return a slope that reaches `SPEED` at a known threshold, on average.

    `response` is "on/off", "excess", "gradual" or "fading", in which old rain counts ever less.
    `noise` is a share of `SPEED`, with a `memory` in days. `reservoir` is "either", "sum", "alone"
    or "idle".
    """
    rng = np.random.default_rng(seed)
    days, _, periods = STEPS[step]
    rain, level, _ = weather(rng, step, years)
    period, span = (round(np.exp(rng.uniform(*np.log(periods)))) for _ in range(2))
    summed = rain.rolling(period, min_periods=1).sum()
    if response == "fading":
        summed = period * rain.ewm(span=period).mean()
    loads = {"rain": (summed, period), "drawdown": (-level.diff(span).fillna(0), span)}
    used = {"alone": ["drawdown"], "either": [*loads], "sum": [*loads]}.get(reservoir, ["rain"])
    truth, shares = {}, []
    for name in used:
        load, steps = loads[name]
        truth[name] = (
            load.quantile(rng.uniform(0.8, 0.95)) * (1 + 0.4 * (reservoir == "sum")),
            steps,
        )
        shares.append(load.shift(delay, fill_value=0).clip(lower=0).to_numpy() / truth[name][0])
    share = np.sum(shares, axis=0) if reservoir == "sum" else np.max(shares, axis=0)
    if response == "on/off":
        speed = 0.3 + 1.4 * (share > 1)
    elif response == "gradual":
        speed = 0.2 + 0.8 * share ** rng.uniform(1, 2)
    else:
        onset = rng.uniform(0.5, 0.85)
        speed = 0.2 + 0.8 * np.maximum(share - onset, 0) / (1 - onset)
    speed = SPEED * (speed + noise * wander(rng, len(rain), memory / days))
    table = _record(speed, rain, level if reservoir else None)
    outage = wander(rng, len(rain), 5)
    table.loc[outage > np.quantile(outage, 1 - gaps), "rain"] = np.nan
    return Case(table, days, truth)


def unrelated(seed, step, movement, *, years=None, reservoir=False):
    """Return a slope that passes `SPEED` with no regard to the weather.

    `movement` is "noise", "wandering", "seasonal" (in the rain's season) or "growing" (and faster
    each year).
    """
    rng = np.random.default_rng(seed)
    days, shares_season = STEPS[step][0], movement in ("seasonal", "growing")
    rain, level, season = weather(rng, step, years, rng.uniform(0.6, 1) if shares_season else None)
    n = len(rain)
    speed = wander(rng, n, 0.1 if movement == "noise" else np.exp(rng.uniform(1, 5.5)) / days)
    if shares_season:
        speed = np.roll(season, int(rng.uniform(0, 40) / days)) * np.exp(
            rng.uniform(0.1, 1) * speed
        )
        speed += 0.05 * rng.normal(size=n)
    if movement == "growing":
        speed *= np.linspace(1, 3, n)
    speed = np.exp(speed / speed.std() / 2)
    speed *= SPEED / np.quantile(speed, rng.uniform(0.75, 0.95))
    return Case(_record(speed, rain, level if reservoir else None), days, {})
