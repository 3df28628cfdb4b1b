"""Run the pretrained network on records of any number and length, a block at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from slopecast._utils import Floats, Integers
from slopecast.neural.pretrained._network import MAX_HORIZON, QUANTILES, Weights, apply_network
from slopecast.neural.pretrained._weights import shipped_weights
from slopecast.neural.pretrained.features import Channels, Inputs, Requests, build_inputs
from slopecast.windows import NEIGHBOURS

# A block's arrays should stay in the processor's cache. These limits change no forecast.
_BLOCK_REQUESTS = 1024
_BLOCK_FORECASTS = 16_384
_BLOCK_READINGS = 32_768


@dataclass(frozen=True)
class Records:
    """Each series' readings as (channel, step): the target, and then one for each of `slots`."""

    readings: Sequence[Floats]
    slots: Sequence[str]
    steps_per_year: float

    def channels(self, series: Integers, n_steps: int) -> Channels:
        """Return the first `n_steps` of some series."""
        padded = np.full((1 + len(self.slots), len(series), n_steps), np.nan)
        for row, number in enumerate(series):
            readings = self.readings[number][:, :n_steps]
            padded[:, row, : readings.shape[1]] = readings
        others = dict(zip(self.slots, padded[1:], strict=True))
        return Channels(padded[0], others.pop(NEIGHBOURS, None), others, self.steps_per_year)


def check_horizon(horizon: int) -> None:
    """Refuse a horizon that the network was not trained for."""
    if horizon > MAX_HORIZON:
        raise ValueError(
            f"The pretrained network forecasts up to {MAX_HORIZON} steps ahead, not {horizon}. "
            "Resample the record to a longer step, or use another estimator."
        )


def _blocks(requests: Requests) -> Iterator[Integers]:
    """Group the requests by series, within the limits of a block."""
    waiting = np.lexsort((requests.origin, requests.series))
    most = min(_BLOCK_REQUESTS, _BLOCK_FORECASTS // requests.horizons.max())
    while len(waiting):
        block = waiting[:most]
        n_series = np.cumsum(np.diff(requests.series[block], prepend=-1) != 0)
        n_readings = n_series * np.maximum.accumulate(requests.origin[block] + 1)
        block = block[(n_readings <= _BLOCK_READINGS) | (n_series == 1)]
        waiting = waiting[len(block) :]
        yield block


def inputs_by_block(
    records: Records, requests: Requests
) -> Iterator[tuple[Integers, Inputs, Floats]]:
    """Yield the numbers of some requests, with their inputs and their unit."""
    for block in _blocks(requests):
        series, row = np.unique(requests.series[block], return_inverse=True)
        origin = requests.origin[block]
        scenario = {slot: coming[block] for slot, coming in requests.scenario.items()}
        own = Requests(row, origin, requests.horizons[block], scenario)
        yield block, *build_inputs(records.channels(series, origin.max() + 1), own)


def run_network(records: Records, requests: Requests, weights: Weights | None = None) -> Floats:
    """Return the movement as (request, horizon, the mean and then the quantiles).

    Each request is answered from its own series up to its origin, whatever else is asked.
    """
    output = np.empty((*requests.horizons.shape, 1 + len(QUANTILES)))
    if not len(output):
        return output
    for block, inputs, unit in inputs_by_block(records, requests):
        output[block] = apply_network(weights or shipped_weights(), inputs) * unit[..., None]
    # A slope that moves downward has its quantiles in reverse.
    output[..., 1:].sort(axis=-1)
    return output


def interpolate_quantiles(output: Floats, shares: Sequence[float] | Floats) -> Floats:
    """Return any quantiles from `run_network`'s; the tails beyond its own are exponential."""
    knots = logit(QUANTILES)
    wanted = logit(shares)
    lower = np.clip(np.searchsorted(knots, wanted) - 1, 0, len(knots) - 2)
    part = (wanted - knots[lower]) / np.diff(knots)[lower]
    quantiles = output[..., 1:]
    return quantiles[..., lower] + part * np.diff(quantiles)[..., lower]
