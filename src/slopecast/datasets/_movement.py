"""Simulated ground: the water inside a slope, and how far that moves it by each reading day."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from slopecast._utils import Floats, ratio, standardise
from slopecast.datasets._random import YEAR, log_uniform, season, wander, yearly
from slopecast.datasets._weather import (
    Climate,
    Reservoir,
    infiltrate,
    simulate_rain,
    simulate_reservoir,
    simulate_warmth,
    store_snow,
)
from slopecast.signal import linear_store

# Stores start from a realistic state, and thresholds refer to more than the record itself.
SPIN_UP_INTERVALS = 730
_MEAN_TEMPERATURE_C = 8.0


@dataclass(frozen=True)
class Slope:
    """How a slope responds. The defaults creep, and step forward in each wet season.

    The velocity is a sum of mechanisms, times slow and fast random changes of pace. The sizes of
    those changes are natural logarithms: 0.7 is about a factor of two.

    Attributes
    ----------
    creep, driven, seasonal, surges, failure, thermal_creep : float
        The mechanisms' mean velocities, in mm a day: steady creep, sliding that water drives, a
        yearly step and surges with no measured cause, Voight's acceleration at the record's end,
        and creep that quickens with warmth.
    soak_days, drain_days : float
        How long water takes to reach the water table, and to leave it.
    storm_response : float
        The weight of a quick path from the surface to the water table.
    reservoir_share, reservoir_lag_days, buoyancy : float
        The reservoir's share of the load, how long the bank lags it, and the effect of its height.
    still_share, exponent, softness : float
        The share of time below the threshold of sliding, the power of the load above it, and how
        blurred it is.
    inertia_days, hardening, loosening_days : float
        How slowly sliding follows the load, how much a wet spell strengthens the slope, and how
        long the shear zone takes to weaken.
    storm_gain, storm_days : float
        How much, and for how long, a storm quickens sliding that is under way.
    year_spread, sensitivity_drift : float
        Changes in the response to water, from year to year and over several years.
    unrest, unrest_days, stick_slip : float
        Changes of pace and their duration, and changes from day to day.
    creep_drift, creep_drift_days : float
        Changes in the creep alone, and their duration.
    slowing, regime_spread, reactivation, aftermath : float
        The fall in pace over the record, sudden lasting changes, damage that heals, and the
        lasting rise in pace after the greatest surge.
    expansion_mm, thermal_lag_days : float
        The reversible swing with temperature, and how long the ground lags the air. Temperature
        acts only if the `Climate` has a `temperature_swing_c`.
    """

    soak_days: float = 5.0
    drain_days: float = 20.0
    storm_response: float = 0.1
    reservoir_share: float = 0.0
    reservoir_lag_days: float = 30.0
    buoyancy: float = 0.0
    still_share: float = 0.65
    exponent: float = 1.3
    softness: float = 0.1
    inertia_days: float = 2.0
    hardening: float = 0.0
    loosening_days: float = 0.0
    storm_gain: float = 0.0
    storm_days: float = 2.0
    year_spread: float = 0.1
    unrest: float = 0.1
    unrest_days: float = 10.0
    stick_slip: float = 0.0
    creep_drift: float = 0.1
    creep_drift_days: float = 200.0
    slowing: float = 0.0
    regime_spread: float = 0.0
    sensitivity_drift: float = 0.0
    reactivation: float = 0.0
    creep: float = 0.12
    driven: float = 0.35
    seasonal: float = 0.0
    surges: float = 0.0
    failure: float = 0.0
    thermal_creep: float = 0.0
    expansion_mm: float = 0.0
    thermal_lag_days: float = 20.0
    aftermath: float = 0.0


def _unit_mean(values: Floats) -> Floats:
    return ratio(values, values.mean())


def water_table(slope: Slope, water: Floats, interval: float) -> Floats:
    """Return the standardised head after two linear stores in series, plus a quick path."""
    excess = water - water.mean()
    soaked = linear_store(excess, slope.soak_days / interval)
    deep = standardise(linear_store(soaked, slope.drain_days / interval))
    quick = standardise(linear_store(excess, min(slope.drain_days, 4) / interval))
    return standardise(deep + slope.storm_response * quick)


def _driven(
    slope: Slope, head: Floats, rain: Floats, reservoir: Floats | None, interval: float
) -> Floats:
    """Viscous sliding at a power of the load above the slope's strength."""
    load = head
    if reservoir is not None:
        level = standardise(reservoir)
        # Seepage pulls outward while the water in the bank lags above the reservoir.
        seepage = standardise(linear_store(level, slope.reservoir_lag_days / interval) - level)
        pull = standardise(seepage + slope.buoyancy * level)
        load = standardise((1 - slope.reservoir_share) * head + slope.reservoir_share * pull)
    load = load - slope.hardening * linear_store(np.maximum(load, 0), 90 / interval)
    rank = int(slope.still_share * (len(load) - 1))
    excess = (load - np.partition(load, rank)[rank]) / slope.softness
    rate = np.logaddexp(0, np.maximum(excess, -30)) ** slope.exponent
    if slope.loosening_days:
        # The shear zone weakens while it slips, so a wet spell starts slowly and gathers pace.
        rate *= 0.01 + linear_store(np.tanh(rate), slope.loosening_days / interval) ** 1.5
    storms = _unit_mean(linear_store(rain, slope.storm_days / interval))
    return linear_store(rate, slope.inertia_days / interval) * (1 + slope.storm_gain * storms)


def _regimes(slope: Slope, n: int, interval: float, rng: Generator) -> Floats:
    """Lasting changes of pace: down (drains, a toe that builds up) as often as up."""
    count = rng.poisson(n * interval / (2.5 * YEAR))
    changes = np.bincount(rng.integers(n, size=count), rng.normal(0, 1, count), n)
    settled = linear_store(np.cumsum(changes).astype(float), log_uniform(rng, 2, 200) / interval)
    return slope.regime_spread * (settled - linear_store(settled, 15 * YEAR / interval))


def _reactivations(slope: Slope, n: int, interval: float, rng: Generator) -> Floats:
    """Damage that speeds everything up within weeks, and heals over a year or two."""
    count = rng.poisson(n * interval / (4 * YEAR))
    damage = np.bincount(rng.integers(n, size=count), rng.uniform(0.5, 1.5, count), n)
    healing = log_uniform(rng, 0.5, 2.5) * YEAR / interval
    unhealed = np.minimum(linear_store(damage.astype(float), healing) * healing, 1.5)
    return slope.reactivation * linear_store(unhealed, 15 / interval)


def _seasonal(days: Floats, rng: Generator) -> Floats:
    """A yearly step from a trigger that nobody measures."""
    peak = rng.uniform(0, YEAR)
    shift = log_uniform(rng, 1, 25) * yearly(rng, days, peak + YEAR / 2)
    size = np.exp(log_uniform(rng, 0.04, 0.8) * yearly(rng, days, peak + YEAR / 2))
    return size * np.exp(log_uniform(rng, 0.7, 20) * (season(days, peak + shift) - 1))


def _surges(days: Floats, rng: Generator) -> Floats:
    """Reactivations with no visible cause, which build up and die away."""
    n, interval = len(days), days[1] - days[0]
    duration = log_uniform(rng, max(2 * interval, n * interval / 2000), n * interval / 25)
    count = 1 + rng.poisson(log_uniform(rng, 0.2, 12))
    kicks = np.bincount(rng.integers(n, size=count), rng.lognormal(0, 1.2, count), n)
    rise = duration * log_uniform(rng, 0.05, 1.5) / interval
    built = linear_store(linear_store(kicks[::-1].astype(float), rise)[::-1], rise / 3)
    return linear_store(built, duration / interval)


def _failure(days: Floats, rng: Generator) -> Floats:
    """Voight's acceleration from an onset, to a collapse near or after the record's end."""
    span = days[-1] - days[0]
    left = days[-1] + span * rng.uniform(-0.04, 0.015) - days
    onset = span * log_uniform(rng, 0.04, 1)
    rounding = onset * log_uniform(rng, 0.005, 0.06)
    distance = np.where(left > 0, left, -left * rng.uniform(2, 10)) + rounding
    power = -1 / (rng.uniform(1.6, 2.3) - 1)
    return np.asarray(np.maximum(distance**power - onset**power, 0))


def simulate_velocity(
    slope: Slope,
    days: Floats,
    head: Floats,
    rain: Floats,
    reservoir: Floats | None,
    ground_warmth: Floats,
    n_stations: int,
    rng: Generator,
) -> Floats:
    """Return each station's velocity in mm a day; all share the slope's mechanisms."""
    n, interval = len(days), days[1] - days[0]
    creep = np.exp(slope.creep_drift * wander(rng, n, slope.creep_drift_days / interval))
    wettest = days[head.argmax()]
    # The odd year is exceptional.
    years = np.exp(slope.year_spread * np.sinh(0.8 * yearly(rng, days, wettest + YEAR / 2)))
    if slope.sensitivity_drift:
        # Drains and cracks change the response to water, whatever the creep does.
        years *= np.exp(
            slope.sensitivity_drift * wander(rng, n, log_uniform(rng, 200, 2500) / interval)
        )
    mechanisms = [
        slope.creep * _unit_mean(creep),
        slope.driven * _unit_mean(_driven(slope, head, rain, reservoir, interval) * years),
    ]
    extras = ((slope.seasonal, _seasonal), (slope.surges, _surges), (slope.failure, _failure))
    mechanisms += [weight * _unit_mean(draw(days, rng)) for weight, draw in extras if weight]
    if slope.thermal_creep:
        softening = np.exp(rng.uniform(0.3, 2) * standardise(ground_warmth))
        mechanisms.append(slope.thermal_creep * _unit_mean(softening))
    shared = np.array(mechanisms) * np.exp(
        slope.unrest * wander(rng, n, slope.unrest_days / interval)
        + slope.stick_slip * wander(rng, n, 1.5 / interval)
        - slope.slowing * np.linspace(-0.5, 0.5, n)
        + _regimes(slope, n, interval, rng)
        + _reactivations(slope, n, interval, rng)
    )
    if slope.aftermath:
        # A slope's greatest surge leaves it changed: broken up, or drained and buttressed.
        since_peak = np.maximum(days - days[shared.sum(axis=0).argmax()], 0)
        settled = -np.expm1(-since_peak / log_uniform(rng, 20, 250))
        shares = rng.uniform(0.3, 1.2, (len(shared), 1))
        shared *= np.exp(slope.aftermath * shares * settled)
    stations = [shared.sum(axis=0)]
    for _ in range(n_stations - 1):
        own = rng.lognormal(-0.3, 0.4, len(shared)) @ shared
        own *= np.exp(slope.unrest * wander(rng, n, slope.unrest_days / interval) / 2)
        stations.append(linear_store(own, log_uniform(rng, 0.1, 6) / interval))
    return np.array(stations)


@dataclass(frozen=True)
class Site:
    """The true state of a simulated site on each reading day."""

    displacement: Floats
    rain: Floats
    head: Floats
    reservoir: Floats | None
    snow: Floats
    snowmelt: Floats
    temperature: Floats
    ground_warmth: Floats


def simulate_site(
    days: Floats,
    climate: Climate,
    slope: Slope,
    reservoir: Reservoir | None,
    n_stations: int,
    rng: Generator,
) -> Site:
    """Simulate at least daily; rain and snow are summed up to each of `days`.

    Temperature is the mean over the step, and the rest is read on the day.
    """
    step = days[1] - days[0]
    interval = min(step, 1.0)
    lead = SPIN_UP_INTERVALS + round(step / interval)
    at = lead + np.round((days - days[0]) / interval).astype(int)
    fine = days[0] + (np.arange(at[-1] + 1) - lead) * interval

    rain = simulate_rain(climate, fine, rng)
    nothing: Floats = np.zeros(len(fine))
    warmth = ground_warmth = snow = melt = nothing
    if climate.snow_share or climate.temperature_swing_c:
        warmth = simulate_warmth(fine, rng)
        ground_warmth = linear_store(warmth, slope.thermal_lag_days / interval)
    if climate.snow_share:
        snow, melt = store_snow(climate, fine, rain, warmth)
    head = water_table(slope, infiltrate(climate, fine, rain - snow) + melt, interval)
    level = None if reservoir is None else simulate_reservoir(reservoir, fine, rng)
    velocity = simulate_velocity(
        slope, fine, head, rain - snow, level, ground_warmth, n_stations, rng
    )
    travelled = np.cumsum(velocity, axis=1)[:, at] * interval
    travelled += slope.expansion_mm * ground_warmth[at]

    def summed(values: Floats) -> Floats:
        return np.diff(np.cumsum(values)[np.r_[SPIN_UP_INTERVALS, at]])

    return Site(
        displacement=travelled - travelled[:, :1],
        rain=summed(rain),
        head=head[at],
        reservoir=None if level is None else level[at],
        snow=summed(snow),
        snowmelt=summed(melt),
        temperature=_MEAN_TEMPERATURE_C
        + climate.temperature_swing_c * summed(warmth) * interval / step,
        ground_warmth=ground_warmth[at],
    )
