"""What `LSTMRegressor(pretrained=True)` learns from: decomposed windows of simulated slopes.

One network forecasts every component, and learns from the error of their sum.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import huber_loss

from slopecast._utils import Floats, Integers, ratio
from slopecast.datasets import YEAR
from slopecast.neural._modules import GuessMixer
from slopecast.neural._recurrent import LSTMRegressor
from slopecast.neural._row_inputs import RowInputs, TriggerWindows, row_inputs
from slopecast.neural._runtime import isolated
from slopecast.neural._scalings import PRETRAINED_SLOTS, steps_per_cycle
from slopecast.neural.pretrained.features import SLOTS
from slopecast.neural.pretrained.training._batches import (
    Example,
    draw_horizons,
    draw_longest_horizon,
    draw_record_example,
    draw_step,
)
from slopecast.neural.pretrained.training._pretraining import Course
from slopecast.neural.pretrained.training._torch import Truth, truth_in_unit
from slopecast.signal import bridge_gaps, project_gaps
from slopecast.windows import COMPONENTS

# Returns a decomposer, or None to leave the windows whole.
DrawDecomposer = Callable[[Generator], Any]

# The lags in a window, and how often each is drawn.
_LAGS = {4: 0.02, 8: 0.04, 12: 0.05, 16: 0.06, 24: 0.11, 32: 0.1, 40: 0.08, 52: 0.12, 64: 0.34}
_LAGS |= {104: 0.05, 128: 0.03}
_LONGEST_RECORD = 1400
_NEAR_SHARE = 0.5
_LONGEST_NEAR_HORIZON = 8
_UNDATED_SHARE = 0.05
_SCENARIO_SHARE = 0.25
# A selector may have dropped any trigger, or only its past or its coming values.
_KEPT_SHARE = 0.75
# An error is divided by a blend of the row's unit and the typical miss of the years around it.
_POWER_OF_UNIT = 0.4
_USUAL_MISS = 0.7
_WILD_MISS = 4.0


def _cut(series: Floats, origins: Integers, offsets: Integers) -> Floats:
    """Return (origin, offset); the first and last values stand in for those beyond them."""
    known = np.flatnonzero(~np.isnan(series))
    return series[(origins[:, None] + offsets).clip(known[0], known[-1])]


def _trigger_windows(example: Example, slot: str, offsets: Integers) -> Floats:
    """Return standard scores, which are 0 if the site has no such trigger."""
    readings = example.triggers[SLOTS.index(slot)]
    if np.isnan(readings).all():
        return np.zeros((len(example.origins), len(offsets)))
    scores = ratio(readings - np.nanmean(readings), np.nanstd(readings, keepdims=True))
    return _cut(np.nan_to_num(project_gaps(scores)), example.origins, offsets)


def _draw_trigger(
    examples: list[Example], slot: str, n_lags: int, n_known: int, rng: Generator
) -> TriggerWindows:
    offsets = np.arange(1 - n_lags, n_known + 1)
    windows = [_trigger_windows(example, slot, offsets) for example in examples]
    past = np.vstack([each[:, :n_lags] * (rng.random() < _KEPT_SHARE) for each in windows])
    is_told = n_known and rng.random() < _KEPT_SHARE
    return TriggerWindows(past, np.vstack(windows)[:, n_lags:] if is_told else None)


def _decompose(windows: Floats, decomposer: Any) -> Floats:
    """Return (row, component, lag). Components that a decomposer lacks are 0."""
    parts = windows if decomposer is None else decomposer.fit_transform(windows)
    parts = parts.reshape(len(windows), -1, windows.shape[1])
    return np.pad(parts, ((0, 0), (0, len(COMPONENTS) - parts.shape[1]), (0, 0)))


def draw_windows(
    draw_decomposer: DrawDecomposer, n_records: int, rng: Generator
) -> tuple[RowInputs, list[Floats]]:
    """Simulate records that share a step, lags and horizons; return inputs and `Truth`'s fields."""
    step, n_readings = draw_step(rng)
    days = step * np.arange(min(n_readings, _LONGEST_RECORD))
    longest = draw_longest_horizon(step, len(days), rng)
    if rng.random() < _NEAR_SHARE:
        longest = int(rng.integers(3, _LONGEST_NEAR_HORIZON + 1))
    horizons = draw_horizons(longest, rng)
    examples = [
        draw_record_example(rng.uniform(0, YEAR) + days, longest, rng, horizons)
        for _ in range(n_records)
    ]

    n_lags = int(rng.choice(list(_LAGS), p=list(_LAGS.values())))
    lags = np.arange(1 - n_lags, 1)
    windows = np.vstack([_cut(bridge_gaps(each.target), each.origins, lags) for each in examples])
    components = _decompose(windows - windows[:, -1:], draw_decomposer(rng))
    n_known = int(horizons.max()) if rng.random() < _SCENARIO_SHARE else 0
    triggers = [_draw_trigger(examples, slot, n_lags, n_known, rng) for slot in PRETRAINED_SLOTS]
    cycle = None if rng.random() < _UNDATED_SHARE else steps_per_cycle(YEAR / step)
    inputs, unit, _ = row_inputs(components, triggers, horizons, cycle)
    truth = truth_in_unit(
        movement=np.vstack([each.movement for each in examples]),
        typical=np.vstack([each.typical for each in examples]),
        weight=np.vstack([each.weight for each in examples]),
        unit=np.outer(unit, horizons),
    )
    return inputs, truth


def _loss(velocity: Tensor, truth: Truth) -> Tensor:
    """Squared error, under weights that do not depend on the outcome, so that it is unbiased."""
    local = _USUAL_MISS + 0.1 * truth.typical
    lasting = torch.maximum(truth.typical, 0.2 * local)
    miss = (velocity - truth.movement) / (local**_POWER_OF_UNIT * lasting ** (1 - _POWER_OF_UNIT))
    return (huber_loss(miss, torch.zeros_like(miss), "none", _WILD_MISS) * truth.weight).mean()


def branch_course(draw_decomposer: DrawDecomposer, seed: int) -> Course:
    """Return the network of `LSTMRegressor(pretrained=True)`, untrained."""
    draw = partial(draw_windows, draw_decomposer)
    example, _ = draw(1, np.random.default_rng(seed))
    with isolated(seed):
        module = GuessMixer(LSTMRegressor()._build_module, [field.shape[1:] for field in example])

    def loss(inputs: list[Tensor], truth: Truth) -> Tensor:
        return _loss(module.velocity(RowInputs(*inputs)), truth)

    return Course(dict(module.named_parameters()), draw, loss)
