"""A broad prior over slopes, wells, climates and instruments.

Every trend and lasting change is as likely to speed a slope up as to slow it down: a prior that
favours slowing teaches the network to forecast too little. Lasting growth is drawn gentler than
decay, because the mean of a factor that is even in logarithm would be ruled by growth.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from slopecast._utils import Floats, ratio, standardise
from slopecast.datasets._movement import Site, Slope, simulate_site
from slopecast.datasets._random import YEAR, log_uniform, sometimes, wander
from slopecast.datasets._sensors import Sensor, lose_readings, measure
from slopecast.datasets._weather import Climate, Reservoir, simulate_rain
from slopecast.signal import linear_store

# The most by which the logarithm of the pace may change over a record.
_LARGEST_TREND = 7.0

# The shares of records that are water levels, generic series and one-store models.
_WELL_SHARE = 0.15
_GENERIC_SHARE = 0.09
_CONCEPTUAL_SHARE = 0.07


def _trend(years: float, yearly: float, rng: Generator) -> float:
    """Slow down or speed up, with equal chances, by this much a year."""
    return min(yearly * years, _LARGEST_TREND) * float(rng.choice([-0.6, 1]))


def _responsive(years: float, rng: Generator) -> Slope:
    """A slope that follows its water closely; the other kinds are changes to it."""
    drain_days = log_uniform(rng, 2, 120)
    return Slope(
        soak_days=sometimes(rng, 0.7, 0.02, 0.8) * drain_days,
        drain_days=drain_days,
        storm_response=sometimes(rng, 0.6, 0.03, 0.7),
        reservoir_share=min(rng.uniform(0.15, 1.15), 1.0),
        reservoir_lag_days=log_uniform(rng, 8, 120),
        buoyancy=rng.normal(-0.3, 0.6),
        still_share=rng.uniform(0.05, 0.88),
        exponent=rng.uniform(0.7, 2.1),
        softness=log_uniform(rng, 0.02, 0.6),
        inertia_days=log_uniform(rng, 0.3, 12),
        hardening=sometimes(rng, 0.3, 0.2, 1.0),
        loosening_days=sometimes(rng, 0.12, 8, 60),
        storm_gain=sometimes(rng, 0.2, 0.05, 0.6),
        storm_days=log_uniform(rng, 0.7, 6),
        stick_slip=sometimes(rng, 0.35, 0.05, 0.6),
        year_spread=log_uniform(rng, 0.03, 0.6),
        unrest=log_uniform(rng, 0.02, 0.45),
        unrest_days=log_uniform(rng, 2, 300),
        creep_drift=log_uniform(rng, 0.03, 0.6),
        creep_drift_days=log_uniform(rng, 20, 1500),
        slowing=_trend(years, sometimes(rng, 0.3, 0.03, 0.3), rng),
        creep=sometimes(rng, 0.92, 0.05, 4),
        driven=1.0,
        seasonal=sometimes(rng, 0.15, 0.1, 1.5),
        surges=sometimes(rng, 0.15, 0.03, 0.5),
        thermal_creep=sometimes(rng, 0.06, 0.2, 3),
        thermal_lag_days=log_uniform(rng, 0.2, 90),
    )


def _seasonal(years: float, rng: Generator) -> Slope:
    """A slope that repeats its seasons, whatever the gauges say."""
    slope = _responsive(years, rng)
    thermal = rng.random() < 0.25
    return replace(
        slope,
        creep=sometimes(rng, 0.9, 0.05, 2),
        driven=sometimes(rng, 0.6, 0.05, 1),
        seasonal=0.0 if thermal else 1.0,
        thermal_creep=1.0 if thermal else 0.0,
    )


def _trending(years: float, rng: Generator) -> Slope:
    """A slope whose seasons die away, or grow, from one year to the next."""
    slope = _seasonal(years, rng) if rng.random() < 0.5 else _responsive(years, rng)
    return replace(slope, slowing=_trend(years, log_uniform(rng, 0.3, 1.5), rng))


def _steady(years: float, rng: Generator) -> Slope:
    """Creep that hardly changes."""
    return replace(
        _responsive(years, rng),
        creep=1.0,
        creep_drift=sometimes(rng, 0.75, 0.01, 0.4),
        driven=sometimes(rng, 0.45, 0.02, 0.4),
        unrest=sometimes(rng, 0.6, 0.01, 0.2),
        stick_slip=sometimes(rng, 0.2, 0.05, 0.6),
        regime_spread=sometimes(rng, 0.4, 0.3, 2.5),
        seasonal=sometimes(rng, 0.15, 0.03, 0.3),
        surges=0.0,
        thermal_creep=0.0,
    )


def _changeable(years: float, rng: Generator) -> Slope:
    """A slope whose pace and sensitivity change from year to year."""
    return replace(
        _responsive(years, rng),
        year_spread=log_uniform(rng, 0.1, 0.8),
        unrest=log_uniform(rng, 0.05, 0.7),
        creep_drift=log_uniform(rng, 0.1, 1.2),
        slowing=_trend(years, sometimes(rng, 0.4, 0.1, 1.5), rng),
        regime_spread=sometimes(rng, 0.5, 0.4, 1.6),
        sensitivity_drift=sometimes(rng, 0.55, 0.4, 1.5),
        reactivation=sometimes(rng, 0.25, 1, 3.5),
        creep=log_uniform(rng, 0.05, 3),
        driven=sometimes(rng, 0.85, 0.2, 3),
        surges=sometimes(rng, 0.35, 0.05, 2),
        aftermath=sometimes(rng, 0.45, 0.8, 3) * rng.choice([-1, 0.6]),
        creep_drift_days=log_uniform(rng, 60, 3000),
    )


def _episodic(years: float, rng: Generator) -> Slope:
    """A slope that stands still except in its wettest spells."""
    slope = _responsive(years, rng)
    if rng.random() < 0.6:
        # Deep earthflows feel a whole wet season, and take weeks to get going.
        slope = replace(
            slope, soak_days=rng.uniform(15, 50), storm_response=slope.storm_response / 4
        )
    return replace(
        slope,
        drain_days=log_uniform(rng, 20, 200),
        still_share=rng.uniform(0.7, 0.96),
        softness=log_uniform(rng, 0.02, 0.15),
        inertia_days=log_uniform(rng, 0.3, 6),
        loosening_days=sometimes(rng, 0.6, 8, 60),
        storm_gain=sometimes(rng, 0.6, 0.05, 0.6),
        year_spread=log_uniform(rng, 0.1, 1.2),
        unrest=log_uniform(rng, 0.05, 0.6),
        creep=sometimes(rng, 0.55, 0.002, 0.1),
        seasonal=0.0,
        thermal_creep=0.0,
    )


def _failing(years: float, rng: Generator) -> Slope:
    """A slope that accelerates to failure."""
    slope = _steady(years, rng) if rng.random() < 0.7 else _responsive(years, rng)
    return replace(slope, failure=log_uniform(rng, 0.1, 4), regime_spread=0.0)


# Each kind, and its share of the simulated slopes.
_KINDS: dict[Callable[[float, Generator], Slope], float] = {
    _responsive: 0.18,
    _seasonal: 0.08,
    _trending: 0.12,
    _steady: 0.14,
    _changeable: 0.23,
    _episodic: 0.14,
    _failing: 0.11,
}


def draw_slope(years: float, rng: Generator) -> Slope:
    """Draw a kind of slope, and then a slope of that kind for a record of this many `years`."""
    kind = rng.choice(len(_KINDS), p=list(_KINDS.values()))
    return list(_KINDS)[kind](years, rng)


def _smooth(n: int, rng: Generator) -> Floats:
    """A Gaussian process with no corners."""
    steps = log_uniform(rng, 2, n)
    return linear_store(wander(rng, n, steps), steps * log_uniform(rng, 0.05, 1))


def _changes_of_pace(n: int, rng: Generator) -> Floats:
    """Straight lines, joined at a few random steps."""
    starts = np.sort(rng.integers(n, size=1 + rng.poisson(2)))
    paces = rng.lognormal(0, rng.uniform(0.3, 2), len(starts) + 1)
    pace = paces[np.searchsorted(starts, np.arange(n))]
    return np.cumsum(pace * rng.lognormal(0, log_uniform(rng, 0.01, 0.5), n))


def _cycle(days: Floats, rng: Generator) -> Floats:
    """A cycle of any shape, whose size wanders. Most last a year, or a day if readings allow."""
    n, step = len(days), days[1] - days[0]
    period = 1.0 if step < 0.4 else YEAR
    if rng.random() < 0.15:
        period = step * log_uniform(rng, 4, 60)
    harmonics = np.arange(1, 5)[:, None]
    sizes = rng.standard_normal((4, 1)) / harmonics ** rng.uniform(1, 3)
    waves = np.cos(2 * np.pi * (harmonics * days / period + rng.random((4, 1))))
    size = np.exp(log_uniform(rng, 0.02, 0.4) * wander(rng, n, 2 * period / step))
    return size * (sizes * waves).sum(axis=0)


def draw_conceptual(rain: Floats, reservoir: Floats | None, rng: Generator) -> Floats:
    """Return the movement of a slope that obeys a one-store model exactly, reading by reading.

    From these the network learns to recognise a record that its triggers explain in full.
    """
    wetness = linear_store(rain - rain.mean(), log_uniform(rng, 0.3, 15))
    loads = [wetness - np.quantile(wetness, rng.uniform(0.02, 0.8))]
    if reservoir is not None:
        level = reservoir - reservoir[0]
        loads.append(linear_store(level, log_uniform(rng, 0.7, 12)) - level)
        loads = loads[rng.integers(2) :]
    velocity = np.full(len(rain), log_uniform(rng, 0.02, 2))
    for load in loads:
        excess = np.maximum(load, 0) ** rng.uniform(0.8, 2.2)
        velocity += ratio(excess, excess.mean()) * log_uniform(rng, 0.3, 1)
    return np.cumsum(velocity)


def draw_generic(days: Floats, rng: Generator) -> Floats:
    """Add up a few textbook processes, each with steps of a random size."""
    n = len(days)
    processes: list[tuple[float, Callable[[], Floats]]] = [
        (0.35, lambda: np.arange(n, dtype=float)),
        (0.35, lambda: _changes_of_pace(n, rng)),
        (0.20, lambda: np.cumsum(_smooth(n, rng))),
        (0.20, lambda: np.cumsum(np.exp(rng.uniform(0.3, 1.5) * _smooth(n, rng)))),
        (0.20, lambda: np.cumsum(rng.standard_t(5, n))),
        (0.20, lambda: _smooth(n, rng)),
        (0.25, lambda: wander(rng, n, log_uniform(rng, 1, 100))),
        (0.45, lambda: _cycle(days, rng)),
    ]
    total = 0.01 * rng.standard_normal(n)
    for chance, draw in processes:
        if rng.random() < chance:
            values = draw()
            total += ratio(values, np.abs(np.diff(values)).mean()) * log_uniform(rng, 0.15, 3)
    return total


@dataclass(frozen=True)
class Record:
    """Simulated readings: `target` has a row for each station, and any trigger may be absent."""

    target: Floats
    is_water_level: bool
    triggers: dict[str, Floats]


def _draw_climate(rng: Generator) -> Climate:
    return Climate(
        yearly_rain_mm=log_uniform(rng, 400, 2500),
        wettest_day=rng.uniform(0, YEAR),
        seasonality=rng.uniform(0.05, 2.0),
        wet_share=rng.uniform(0.15, 0.55),
        storm_days=log_uniform(rng, 0.4, 2.5),
        storm_shape=rng.uniform(0.4, 1.2),
        spell_days=log_uniform(rng, 4, 40),
        spell_strength=rng.uniform(0.1, 0.6),
        year_spread=rng.uniform(0.03, 0.3),
        evaporation=sometimes(rng, 0.5, 0.3, 0.95),
        retention_mm=sometimes(rng, 0.35, 1, 20),
        snow_share=sometimes(rng, 0.22, 0.4, 1.0),
        temperature_swing_c=rng.uniform(5, 14),
    )


def _draw_reservoir(climate: Climate, rng: Generator) -> Reservoir:
    # Flood control empties most reservoirs ahead of the wet season.
    spread = 25 if rng.random() < 0.65 else 120
    return Reservoir(
        lowest_day=climate.wettest_day + rng.normal(0, spread),
        squareness=log_uniform(rng, 0.5, 3),
        skew=rng.uniform(-0.7, 0.7),
        irregularity=log_uniform(rng, 0.03, 0.4),
        drawdown_spread=sometimes(rng, 0.6, 0.15, 0.9),
    )


def _draw_sensor(noise: float, rng: Generator) -> Sensor:
    """Span extensometers (rounded, wandering), GNSS (white, flicker) and InSAR (noisy, gappy)."""
    return Sensor(
        noise=noise,
        tail=log_uniform(rng, 2.8, 40),
        volatility=sometimes(rng, 0.45, 0.15, 0.7),
        wander=sometimes(rng, 0.65, 0.3, 6),
        wander_steps=log_uniform(rng, 1, 80),
        thermal=sometimes(rng, 0.2, 0.3, 4),
        rounding=sometimes(rng, 0.25, 0.3, 5),
        spike_rate=sometimes(rng, 0.15, 0.002, 0.02),
        offset_rate=sometimes(rng, 0.12, 0.002, 0.02),
        averaged_steps=int(rng.choice([1, 2, 3, 5], p=[0.82, 0.1, 0.05, 0.03])),
        surveyed_every=int(rng.choice([1, 2, 3, 7], p=[0.94, 0.02, 0.02, 0.02])),
        missing_share=sometimes(rng, 0.35, 0.005, 0.3),
    )


def _read_stations(truth: Floats, days: Floats, rng: Generator) -> Floats:
    """Read each station's movement with one kind of instrument."""
    n, step = len(days), days[1] - days[0]
    if unevenness := sometimes(rng, 0.33, 0.05, 0.4):
        # Ground moves in jerks, and surveys come early or late, so steps vary with their size.
        steps = np.diff(truth, prepend=truth[:, :1]) * rng.lognormal(0, unevenness, n)
        truth = np.cumsum(steps, axis=1)
    typical = np.abs(np.diff(truth[0])).mean() or 1.0
    # Frequent readings see less movement beside the same noise.
    noise = typical * log_uniform(rng, 0.02, 6) / step**0.35
    noise *= rng.choice([1, 0.03, 8], p=[0.84, 0.08, 0.08])
    sensor = _draw_sensor(noise, rng)
    # A base station or the atmosphere adds the same error to every station.
    shared = sometimes(rng, 0.4, 0.3, 2) * noise * wander(rng, n, log_uniform(rng, 0.2, 5))
    return np.array([measure(sensor, station + shared, days, rng) for station in truth])


def _read_well(site: Site, days: Floats, rng: Generator) -> Floats:
    """Read a piezometer that may run dry or overflow, as a head or as a depth."""
    n, step = len(days), days[1] - days[0]
    # Summer evaporation lowers the water table, and dry years leave their mark.
    head = site.head - sometimes(rng, 0.55, 0.2, 2) * standardise(site.ground_warmth)
    if site.reservoir is not None:
        head += sometimes(rng, 0.5, 0.3, 4) * standardise(site.reservoir)
    head = standardise(head)
    head += sometimes(rng, 0.7, 0.05, 0.8) * wander(rng, n, log_uniform(rng, 30, 1000) / step)
    if rng.random() < 0.35:
        head = np.tanh(head * rng.uniform(0.3, 1.2) + rng.uniform(0, 1))
    if rng.random() < 0.15:
        head = np.maximum(head, np.quantile(head, rng.uniform(0.1, 0.6)))
    sensor = _draw_sensor((np.diff(head).std() or 1.0) * log_uniform(rng, 0.01, 0.4), rng)
    return measure(sensor, head * rng.choice([-1, 1]), days, rng)


def _read_triggers(site: Site, days: Floats, rng: Generator) -> dict[str, Floats]:
    """Read the weather and the reservoir, as far as this site has gauges for them."""
    n = len(days)
    triggers: dict[str, Floats] = {}
    if rng.random() < 0.8:
        # An unheated gauge misses the snow.
        rain = np.maximum(site.rain - rng.integers(2) * site.snow, 0)
        if rng.random() < 0.07:
            rain = simulate_rain(_draw_climate(rng), days, rng)
        triggers["rain_mm"] = rain * rng.lognormal(0, log_uniform(rng, 0.02, 0.5), n)
    if site.snowmelt.any() and rng.random() < 0.45:
        error = rng.lognormal(0, log_uniform(rng, 0.05, 0.5), n)
        triggers["snowmelt_mm"] = np.maximum(site.snowmelt, 0) * error
    if rng.random() < 0.3:
        triggers["air_temperature_c"] = site.temperature
    if site.reservoir is not None and rng.random() < 0.9:
        triggers["reservoir_m"] = site.reservoir
    if rng.random() < 0.08:
        triggers["unrelated"] = wander(rng, n, log_uniform(rng, 1, 100))
    return {
        name: lose_readings(values, sometimes(rng, 0.25, 0.005, 0.15), rng)
        for name, values in triggers.items()
    }


def _as_aquifer(slope: Slope, rng: Generator) -> Slope:
    return replace(
        slope,
        soak_days=sometimes(rng, 0.7, 0.3, 25),
        drain_days=log_uniform(rng, 4, 300),
        thermal_lag_days=log_uniform(rng, 15, 120),
    )


def draw_record(days: Floats, n_stations: int, rng: Generator) -> Record:
    """Draw a site from the prior, and read its instruments on `days`."""
    step = days[1] - days[0]
    kind = rng.random()
    is_water_level = kind < _WELL_SHARE
    climate = _draw_climate(rng)
    is_conceptual = 0 <= kind - _WELL_SHARE < _CONCEPTUAL_SHARE
    slope = draw_slope(len(days) * step / YEAR, rng)
    if is_water_level:
        slope = _as_aquifer(slope, rng)
    # Reservoir slopes are mostly surveyed by the month.
    reservoir_chance = 0.1 if is_water_level else 0.5 if step > 10 else 0.2
    reservoir = _draw_reservoir(climate, rng) if rng.random() < reservoir_chance else None
    if not is_water_level:
        # Rock swells by as much as it creeps in some days or months, in either direction.
        swing = sometimes(rng, 0.15, 3, 300) * (slope.creep + slope.driven) * rng.choice([-1, 1])
        slope = replace(slope, expansion_mm=swing)
    site = simulate_site(days, climate, slope, reservoir, n_stations, rng)
    triggers = _read_triggers(site, days, rng)

    if is_water_level:
        wells = [_read_well(site, days, rng) for _ in range(n_stations)]
        return Record(np.array(wells), True, triggers)
    truth = site.displacement
    gains = rng.lognormal(0, 0.4, (n_stations, 1))
    if is_conceptual:
        triggers["rain_mm"] = site.rain
        truth = gains * draw_conceptual(site.rain, site.reservoir, rng)
        if site.reservoir is not None and rng.random() < 0.3:
            del triggers["rain_mm"]
    elif kind > 1 - _GENERIC_SHARE:
        truth = gains * draw_generic(days, rng)
    if rng.random() < 0.3:
        triggers["groundwater_m"] = _read_well(site, days, rng)
    direction = rng.choice([1, -1], p=[0.85, 0.15])
    return Record(_read_stations(direction * truth, days, rng), False, triggers)
