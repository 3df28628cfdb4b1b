"""Training examples: simulated records, origins in them, and the movement that followed."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from slopecast._utils import Floats, Integers, ratio
from slopecast.datasets import YEAR, draw_record, log_uniform
from slopecast.neural.pretrained._network import MAX_HORIZON
from slopecast.neural.pretrained.features import (
    SLOTS,
    Channels,
    Inputs,
    Requests,
    build_inputs,
    fading_mean,
)
from slopecast.neural.pretrained.training._torch import truth_in_unit
from slopecast.signal import bridge_gaps, linear_store, neighbour_movement

ORIGINS_PER_RECORD = 32
# The fewest steps before an origin.
_YOUNGEST = 2
# Origins at a record speed are this much more frequent. That rests on the past, so it adds no bias.
_FASTEST_EMPHASIS = 4
# Some origins are drawn because what follows is hard to forecast. That rests on the outcome, so
# their weights undo it: the loss is the same on average, and much less noisy.
_PLAIN_SHARE = 0.6
_HARD_SHARE = 0.4

# Days between readings: how often each is drawn, and its fewest and most readings. Records are
# long, so that no one outcome decides a record's weight. Their early origins are the young records.
STEPS = {
    1 / 24: (0.02, 600, 2600),
    0.25: (0.02, 600, 2600),
    1.0: (0.29, 600, 2600),
    3.0: (0.02, 300, 900),
    7.0: (0.25, 180, 800),
    12.0: (0.07, 130, 400),
    YEAR / 24: (0.06, 100, 350),
    YEAR / 12: (0.25, 60, 220),
    YEAR / 4: (0.02, 30, 80),
}
HORIZONS_PER_ORIGIN = 3
_SLOT_OF_COLUMN = {
    "rain_mm": "rain",
    "snowmelt_mm": "snowmelt",
    "reservoir_m": "reservoir",
    "air_temperature_c": "temperature",
    "groundwater_m": "level",
    "unrelated": "level",
}
# The share of origins that come with a scenario, and how often that has each slot.
_SCENARIO_SHARE = 0.35
_FORESEEN = {"rain": 0.9, "snowmelt": 0.8, "reservoir": 0.85, "level": 0.2, "temperature": 0.8}
# Errors are measured against those of simple forecasts, with weights that fade over this long.
_SCORING_YEARS = 1.5
_LONGEST_SCORING_STEPS = 500


def movement_after(readings: Floats, horizons: Integers) -> Floats:
    """Return the movement from each step, as (step, horizon); NaN if either end was not read."""
    padded = np.r_[readings, np.full(horizons.max(), np.nan)]
    return padded[np.arange(len(readings))[:, None] + horizons] - readings[:, None]


def _recent_velocity(readings: Floats, memory: float) -> Floats:
    change = np.diff(bridge_gaps(readings), prepend=np.nan)
    return fading_mean(change[None], memory)[0]


def _drift_miss(readings: Floats, movement: Floats, horizons: Integers, memory: float) -> Floats:
    """Return the squared miss of carrying on the recent mean velocity; 0 where it is unknown."""
    velocity = _recent_velocity(readings, memory)[:, None]
    return np.nan_to_num(movement - velocity * horizons) ** 2


def typical_miss(readings: Floats, movement: Floats, horizons: Integers, period: float) -> Floats:
    """Return the root mean square miss of the best simple forecast, in the years around a step."""

    def around(values: Floats) -> Floats:
        earlier = linear_store(values.T, period)
        later = linear_store(values.T[:, ::-1], period)[:, ::-1]
        return (earlier + later).T

    misses = [np.nan_to_num(movement) ** 2]
    misses += [_drift_miss(readings, movement, horizons, memory) for memory in (4, 40)]
    least = np.min([around(miss) for miss in misses], axis=0)
    return np.sqrt(ratio(least, around(~np.isnan(movement) * 1.0)))


def draw_origins(
    readings: Floats, movement: Floats, horizons: Integers, faults: Floats, rng: Generator
) -> tuple[Integers, Floats]:
    """Draw origins, with more of those that are hard; return them with weights that undo this."""
    age = np.cumsum(~np.isnan(readings)) - 1
    usable = ~np.isnan(movement).all(axis=1) & (age >= _YOUNGEST)
    if not usable.any():
        return np.full(ORIGINS_PER_RECORD, (age >= 0).argmax()), np.zeros(ORIGINS_PER_RECORD)
    # Real records are more often young than old.
    wanted = usable / np.sqrt(age + 0.15 * len(readings))
    # A gross error at the origin is rare, but the answer to it must be learned.
    wanted *= 1 + (faults != 0) * len(readings) / 30
    # So must the answer to a slope that is moving faster than ever, which matters most to safety.
    speed = np.abs(_recent_velocity(readings, 8))
    fastest = (speed >= 0.9 * np.maximum.accumulate(speed)) & (age > 30)
    wanted *= 1 + _FASTEST_EMPHASIS * (
        fastest & (speed > 2.5 * np.abs(_recent_velocity(readings, 1000)))
    )
    wanted /= wanted.sum()

    miss = _drift_miss(readings, movement, horizons, 4)
    difficulty = ratio(miss, miss.sum(axis=0)).sum(axis=1) ** 0.7 * wanted
    chance = _PLAIN_SHARE * wanted + _HARD_SHARE * ratio(difficulty, difficulty.sum())
    chance /= chance.sum()
    # Evenly spaced draws seldom repeat an origin.
    draws = (np.arange(ORIGINS_PER_RECORD) + rng.random()) / ORIGINS_PER_RECORD
    origins = np.searchsorted(np.cumsum(chance), draws * (1 - 1e-9), side="right")
    return origins, wanted[origins] / chance[origins]


class Example(NamedTuple):
    """One record, and the forecasts to learn from it."""

    target: Floats  # (step,)
    neighbours: Floats
    triggers: Floats  # (slot, step)
    origins: Integers
    horizons: Integers  # (origin, horizon), as are the rest
    movement: Floats
    typical: Floats
    weight: Floats


def _draw_faults(readings: Floats, chance: float, rng: Generator) -> tuple[Floats, Floats]:
    """Return gross errors: spikes of one reading, and the jumps that start lasting offsets."""
    spikes = np.zeros(len(readings))
    jumps = np.zeros(len(readings))
    if rng.random() < chance:
        usual_step = np.abs(np.diff(bridge_gaps(readings))).mean()
        for step in rng.integers(len(readings), size=rng.integers(1, 4)):
            size = usual_step * log_uniform(rng, 8, 3000) * rng.choice([-1, 1])
            (spikes if rng.random() < 0.65 else jumps)[step] = size
    return spikes, jumps


def _draw_neighbours(stations: Floats, rng: Generator) -> Floats:
    """Return the other stations' movement: sound, faulty, unrelated, or absent."""
    if len(stations) == 1:
        return np.full(stations.shape[1], np.nan)
    travelled = neighbour_movement(stations, np.zeros(len(stations), dtype=int))[0]
    if rng.random() < 0.15:
        travelled = -travelled[::-1]
    spikes, jumps = _draw_faults(travelled, 0.3, rng)
    return travelled + spikes + np.cumsum(jumps)


def _draw_triggers(columns: dict[str, Floats], n: int, rng: Generator) -> Floats:
    """Return (slot, step). Some triggers start late, stop early, or sit in the wrong slot."""
    triggers = np.full((len(SLOTS), n), np.nan)
    for name, readings in columns.items():
        slot = _SLOT_OF_COLUMN[name]
        if slot not in ("rain", "snowmelt") and rng.random() < 0.08:
            slot = "reservoir" if slot == "level" else "level"
        start = rng.integers(n) if rng.random() < 0.08 else 0
        stop = rng.integers(start, n) if rng.random() < 0.04 else n
        triggers[SLOTS.index(slot)] = np.nan
        triggers[SLOTS.index(slot), start:stop] = readings[start:stop]
    return triggers


def draw_step(rng: Generator) -> tuple[float, int]:
    """Draw the days between readings, and the number of readings."""
    step = rng.choice(list(STEPS), p=[share for share, _, _ in STEPS.values()])
    return step, int(log_uniform(rng, *STEPS[step][1:]))


def draw_horizons(longest: int, rng: Generator) -> Integers:
    """Draw a short, a middling and a long horizon."""
    places = np.arange(HORIZONS_PER_ORIGIN) + rng.random(HORIZONS_PER_ORIGIN)
    shares = places / HORIZONS_PER_ORIGIN
    return np.ceil(longest * shares**1.5).astype(int).clip(1)


def draw_longest_horizon(step: float, n: int, rng: Generator) -> int:
    """Draw a few steps, a few dozen, a year where that is in range, or the most there can be."""
    year = round(YEAR / step)
    choices = np.array([rng.integers(4, 9), rng.integers(9, 31), year + 1, MAX_HORIZON])
    chances = [0.45, 0.1, 0.41, 0.04] if year < MAX_HORIZON else [0.6, 0.3, 0, 0.1]
    if step == 7:
        chances = [0.58, 0.14, 0.24, 0.04]
    return int(min(rng.choice(choices, p=chances), MAX_HORIZON, n // 2))


def _draw_scenario(triggers: Floats, requests: Requests, rng: Generator) -> dict[str, Floats]:
    """Tell some requests the coming triggers, in full or with blanks."""
    n_requests = len(requests.origin)
    ahead = np.arange(1, requests.horizons.max() + 1)
    padded = np.pad(triggers, ((0, 0), (0, 0), (0, len(ahead))), constant_values=np.nan)
    told = rng.random((n_requests, 1)) < _SCENARIO_SHARE
    # A weather forecast often ends before the horizon.
    ends_early = rng.random((n_requests, 1)) < 0.12
    told = told & ~(ends_early & (ahead > rng.integers(1, len(ahead) + 1, (n_requests, 1))))
    scenario = {}
    for index, slot in enumerate(SLOTS):
        coming = padded[requests.series[:, None], index, requests.origin[:, None] + ahead]
        known = told & (rng.random((n_requests, 1)) < _FORESEEN[slot])
        scenario[slot] = np.where(known, coming, np.nan)
    return scenario


def draw_record_example(
    days: Floats, longest: int, rng: Generator, horizons: Integers | None = None
) -> Example:
    """Simulate one record, and choose its origins and, unless they are given, its horizons."""
    record = draw_record(days, 3 if rng.random() < 0.25 else 1, rng)
    stations = record.target[rng.permutation(len(record.target))]
    sound = stations[0]
    if np.isnan(sound).all():
        return draw_record_example(days, longest, rng, horizons)
    spikes, jumps = _draw_faults(sound, 0.05, rng)
    if horizons is None:
        horizons = draw_horizons(longest, rng)
    # Gross errors still to come average out, so the labels leave them out.
    movement = movement_after(sound, horizons)
    origins, weights = draw_origins(sound, movement, horizons, spikes + jumps, rng)
    read = ~np.isnan(movement)
    period = min(
        max(_SCORING_YEARS * YEAR / (days[1] - days[0]), 3 * longest), _LONGEST_SCORING_STEPS
    )
    typical = typical_miss(sound, movement, horizons, period)[origins]
    return Example(
        target=sound + spikes + np.cumsum(jumps),
        neighbours=_draw_neighbours(stations, rng),
        triggers=_draw_triggers(record.triggers, len(days), rng),
        origins=origins,
        horizons=np.tile(horizons, (len(origins), 1)),
        # A spike at the origin is gone by the horizon.
        movement=np.nan_to_num(movement[origins]) - spikes[origins, None],
        typical=typical,
        weight=weights[:, None] * read[origins],
    )


def draw_examples(n_records: int, rng: Generator) -> tuple[Inputs, list[Floats]]:
    """Simulate records that share one step; return the network's inputs, and `Truth`'s fields."""
    step, n = draw_step(rng)
    longest = draw_longest_horizon(step, n, rng)
    examples = [
        draw_record_example(rng.uniform(0, YEAR) + step * np.arange(n), longest, rng)
        for _ in range(n_records)
    ]

    stacked = Example._make(np.array(field) for field in zip(*examples, strict=True))
    slots = {slot: stacked.triggers[:, index].copy() for index, slot in enumerate(SLOTS)}
    channels = Channels(stacked.target, stacked.neighbours, slots, YEAR / step)
    requests = Requests(
        series=np.repeat(np.arange(n_records), ORIGINS_PER_RECORD),
        origin=np.concatenate(stacked.origins),
        horizons=np.concatenate(stacked.horizons),
    )
    requests = replace(requests, scenario=_draw_scenario(stacked.triggers, requests, rng))
    inputs, unit = build_inputs(channels, requests)
    truth = truth_in_unit(
        movement=np.concatenate(stacked.movement),
        typical=np.concatenate(stacked.typical),
        weight=np.concatenate(stacked.weight),
        unit=unit,
    )
    return inputs, truth
