"""The network's layers and weights in torch, and the loss that it learns by.

The point forecast must be the expected movement. Squared error has that as its minimum, if an
example's weight does not depend on its outcome. Absolute error would give the median, and dividing
by the movement of the same few months would teach that large movements matter little. So weights
rest on the network's own spread and on several years of the record.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.functional import huber_loss

from slopecast._utils import Floats, ratio
from slopecast.neural.pretrained._network import (
    LSTM_WIDTH,
    MEDIAN,
    QUANTILES,
    Backend,
    Weights,
    layer_shapes,
)

# However sure the network is, it is not asked for more precision than this share of `typical`.
_FINEST_ERROR = 0.1
# Squared error is divided by spread ** 0.7 * typical ** 1.3, so quiet times count for something.
_SPREAD_POWER = 0.7
# Beyond this many typical misses the loss is a straight line, or one surge would rule a batch.
# That puts the forecast a little below the mean where rare surges carry most of the movement.
_WILD_MISS = 2.5
_QUANTILE_WEIGHT = 3.0


def _lstm(spans: Tensor, weights: Weights) -> Tensor:
    names = ("lstm_input.weight", "lstm_memory.weight", "lstm_input.bias", "lstm_memory.bias")
    empty = spans.new_zeros(1, len(spans), LSTM_WIDTH)
    _, output, _ = torch.lstm(
        spans,
        (empty, empty),
        [weights[name] for name in names],
        has_biases=True,
        num_layers=1,
        dropout=0.0,
        train=True,
        bidirectional=False,
        batch_first=True,
    )
    return output[0]


TORCH = Backend(
    arrays=torch,
    linear=functional.linear,
    silu=functional.silu,
    softmax=lambda values: torch.softmax(values, dim=-1),
    lstm=_lstm,
    full_precision=lambda values: values.to(torch.promote_types(values.dtype, torch.float32)),
)


def initial_weights(seed: int) -> dict[str, Tensor]:
    """Return random weights, with which the network starts as a plain mean of its guesses."""
    generator = torch.Generator().manual_seed(seed)
    weights = {}
    for name, (n_outputs, n_inputs) in layer_shapes().items():
        spread = (0.02 if name.startswith("answer") else 0.8) / n_inputs**0.5
        weights[f"{name}.weight"] = spread * torch.randn(n_outputs, n_inputs, generator=generator)
        weights[f"{name}.bias"] = torch.zeros(n_outputs)
    return weights


class Truth(NamedTuple):
    """What happened, as (request, horizon), in the inputs' unit."""

    movement: Tensor
    typical: Tensor  # the miss of simple forecasts, over the years before and after
    weight: Tensor  # 0 where nothing was read; it also undoes the oversampling of rare events


def truth_in_unit(movement: Floats, typical: Floats, weight: Floats, unit: Floats) -> list[Floats]:
    """Return `Truth`'s fields. A series that has not yet changed has no unit, and no weight."""
    size = np.abs(unit)
    return [ratio(movement * np.sign(unit), size), ratio(typical, size), weight * (size > 0)]


def _mean_loss(mean: Tensor, spread: Tensor, truth: Truth) -> Tensor:
    local = spread + _FINEST_ERROR * truth.typical
    lasting = torch.maximum(truth.typical, spread)
    scale = (local**_SPREAD_POWER * lasting ** (2 - _SPREAD_POWER)).sqrt()
    miss = (mean - truth.movement) / scale
    return 2 * huber_loss(miss, torch.zeros_like(miss), reduction="none", delta=_WILD_MISS)


def _quantile_loss(quantiles: Tensor, spread: Tensor, truth: Truth) -> Tensor:
    """Pinball loss after an increasing function, which tames wild misses and moves no quantile."""
    median = quantiles.detach()[..., MEDIAN, None]

    def tamed(values: Tensor) -> Tensor:
        return torch.asinh((values - median) / spread[..., None])

    miss = tamed(truth.movement[..., None]) - tamed(quantiles)
    shares = torch.tensor(QUANTILES, device=quantiles.device)
    pinball = miss * (shares - (miss < 0).float())
    # Without this, the outer quantiles would hardly count.
    return (pinball / (shares * (1 - shares)).sqrt()).mean(-1)


def forecast_loss(output: Tensor, truth: Truth) -> Tensor:
    """Score the mean by squared error, and the quantiles by pinball loss."""
    mean = output[..., 0]
    quantiles = output[..., 1:]
    # A third of the 90% interval is about a standard deviation. It depends on the past alone.
    width = quantiles[..., QUANTILES.index(0.95)] - quantiles[..., QUANTILES.index(0.05)]
    spread = width.detach() / 3 + 1e-3
    loss = _mean_loss(mean, spread, truth)
    loss = loss + _QUANTILE_WEIGHT * _quantile_loss(quantiles, spread, truth)
    return (loss * truth.weight).mean()
