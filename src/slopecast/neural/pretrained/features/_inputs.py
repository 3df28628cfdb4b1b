"""Gather the named features into the arrays that the network reads."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from slopecast._utils import Floats, ratio
from slopecast.neural.pretrained.features._character import describe_character
from slopecast.neural.pretrained.features._motion import (
    TargetMotion,
    changing_velocities,
    distant_levels,
    noise_corrections,
    steady_velocities,
)
from slopecast.neural.pretrained.features._responses import Responses
from slopecast.neural.pretrained.features._seasons import Seasons
from slopecast.neural.pretrained.features._statistics import (
    INFLOWS,
    LEVELS,
    SLOTS,
    Channels,
    Features,
    Requests,
)
from slopecast.neural.pretrained.features._triggers import Inflow, NeighbourMotion, Stage

# The LSTM reads the spans between these counts of steps before the origin, oldest first.
_SPAN_EDGES = np.array([0, 1, 2, 3, 4, 5, 6, 8, 11, 16, 24, 40, 72])
_LARGEST_FEATURE = 6.0
# Far above any real guess, and within the range of the half-precision training batches.
_LARGEST_GUESS = 3e4


class Inputs(NamedTuple):
    """What the network reads, as NumPy arrays or as tensors."""

    spans: Any  # (request, span, feature): the recent past
    state: Any  # (request, feature): the record at the origin
    ahead: Any  # (request, horizon, feature): the stretch up to each horizon
    guesses: Any  # (request, horizon, guess): simple forecasts of the movement, in the unit
    corrections: Any  # (request, horizon, correction): shifts of the starting point, in the unit


def _prefixed(prefix: str, features: Features) -> Features:
    return {f"{prefix}_{name}": values for name, values in features.items()}


def _target_spans(motion: TargetMotion) -> Features:
    requests = motion.requests
    edges = np.minimum(_SPAN_EDGES, motion.age.astype(int)[:, None])
    moved = -np.diff(requests.before(motion.values, edges))
    return {
        "velocity": motion.scaled(ratio(moved, np.diff(edges))),
        "share_read": requests.span_means(motion.read * 1.0, _SPAN_EDGES),
        "length": np.log1p(np.diff(edges)) / 2,
    }


def _name_features(channels: Channels, requests: Requests) -> tuple[Inputs, Floats]:
    """Return each input as a dict of named arrays, without those of absent triggers."""
    cycle = channels.cycle
    motion = TargetMotion(channels, requests)
    seasons = Seasons(motion, cycle)
    given = {
        slot: (readings, requests.scenario.get(slot), motion, cycle)
        for slot, readings in channels.triggers.items()
    }
    inflows = {slot: Inflow(*given[slot]) for slot in INFLOWS if slot in given}
    levels = {slot: Stage(*given[slot]) for slot in LEVELS if slot in given}
    responses = Responses(motion, inflows, levels, cycle)

    velocities = steady_velocities(motion)
    corrections = noise_corrections(motion)
    distant = distant_levels(motion)
    paths = changing_velocities(motion) | seasons.guesses() | responses.guesses
    state = {name: motion.scaled(value) for name, value in velocities.items()}
    state |= {name: motion.scaled(value) / 2 for name, value in (corrections | distant).items()}
    state |= describe_character(motion) | seasons.features() | responses.features
    horizons = requests.horizons
    ahead = {
        "log_horizon": np.log(horizons) / 2,
        "inverse_horizon": 1 / horizons,
        "horizon_in_cycles": np.minimum(horizons / cycle, 2),
        "part_of_cycle": np.sin(np.pi * horizons / cycle) ** 2,
    }
    ahead |= {name: motion.scaled(velocity) for name, velocity in paths.items()}
    ahead |= seasons.ahead()
    spans = _target_spans(motion)
    for slot, trigger in (inflows | levels).items():
        state |= _prefixed(slot, trigger.features())
        ahead |= _prefixed(slot, trigger.ahead())
        spans[slot] = trigger.spans(_SPAN_EDGES)
    if channels.neighbours is not None:
        neighbours = NeighbourMotion(channels.neighbours, motion)
        state |= _prefixed("neighbours", neighbours.features())
        spans["neighbours"] = neighbours.spans(_SPAN_EDGES)

    per_unit = ratio(np.sign(motion.unit), np.abs(motion.unit))
    paths |= {name: velocity[:, None] for name, velocity in velocities.items()}
    guesses = {name: velocity * horizons * per_unit for name, velocity in paths.items()}
    shifts = {name: shift[:, None] * per_unit for name, shift in corrections.items()}
    for name, distance in distant.items():
        shifts[name] = motion.within_reach(distance[:, None]) * per_unit
    nothing = {"none": np.zeros(horizons.shape)}
    return Inputs(spans, state, ahead, nothing | guesses, nothing | shifts), motion.unit


@cache
def feature_names() -> Inputs:
    """Return the names in each input, in the order in which the network reads them."""
    record = np.arange(4.0)[None]
    channels = Channels(record, record, dict.fromkeys(SLOTS, record), 12.0)
    requests = Requests(np.array([0]), np.array([3]), np.array([[1]]))
    return Inputs(*map(tuple, _name_features(channels, requests)[0]))


def _stack(features: Features, names: tuple[str, ...], limit: float) -> Floats:
    """Join the features along a last axis. Those of an absent trigger are 0."""
    shape = next(iter(features.values())).shape
    stacked = np.zeros((len(names), *shape))
    for index, name in enumerate(names):
        if name in features:
            stacked[index] = features[name]
    return np.moveaxis(np.clip(stacked, -limit, limit, out=stacked), 0, -1)


def build_inputs(channels: Channels, requests: Requests) -> tuple[Inputs, Floats]:
    """Return the network's inputs, and the signed unit that turns its output into movement.

    The unit is (request, horizon). It is 0 for a series that has not yet changed.
    """
    named, unit = _name_features(channels, requests)
    names = feature_names()
    inputs = Inputs(
        spans=_stack(named.spans, names.spans, _LARGEST_FEATURE)[:, ::-1],
        state=_stack(named.state, names.state, _LARGEST_FEATURE),
        ahead=_stack(named.ahead, names.ahead, _LARGEST_FEATURE),
        guesses=_stack(named.guesses, names.guesses, _LARGEST_GUESS),
        corrections=_stack(named.corrections, names.corrections, _LARGEST_GUESS),
    )
    return inputs, unit
