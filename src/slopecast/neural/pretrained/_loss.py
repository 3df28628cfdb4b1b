"""The loss that the pretrained network learns by."""

from typing import NamedTuple

import torch
from torch import Tensor

from slopecast.neural.pretrained._network import QUANTILES


class Truth(NamedTuple):
    """What happened, and how much it counts; (row, origin, horizon) unless noted."""

    label: Tensor  # the movement, in the inputs' unit
    valid: Tensor
    size: Tensor  # the inputs' unit, over the period's error of "no change"
    periods: Tensor  # (row, period, origin): which origins are scored together


def _tempered(loss: Tensor) -> Tensor:
    """Leave ordinary losses as they are, and keep one wild miss from ruling a batch."""
    return 10 * torch.log1p(loss / 10)


def forecast_loss(output: Tensor, truth: Truth) -> Tensor:
    """Score the point forecast as shares of RMSE and MAE, and the quantiles by pinball loss."""
    miss = truth.label[..., None] - output
    count = truth.periods @ truth.valid

    def mean(values: Tensor) -> Tensor:
        return truth.periods @ values / count.clamp(min=1)

    error, moved = miss[..., 0] * truth.size, truth.label.abs() * truth.size
    # `size` is measured against the root mean square, which is above the mean movement.
    peakedness = (mean(moved.square()).sqrt() + 1e-6) / (mean(moved) + 1e-6)
    levels = torch.tensor(QUANTILES, device=output.device)
    pinball = miss[..., 1:] * (levels - (miss[..., 1:] < 0).float())
    pinball = (pinball / (levels * (1 - levels)).sqrt()).mean(-1)
    rmse = (mean(error.square()) + 1e-3).sqrt()
    mae, pooled = mean(error.abs()) * peakedness, mean(pinball * truth.size) * peakedness
    # Quiet steps weigh nothing in a pooled score, yet their intervals must hold too.
    local = mean(_tempered(pinball) * truth.valid)
    loss = _tempered(rmse) + _tempered(mae) + 0.5 * _tempered(pooled) + 0.25 * local
    return (loss * count).sum() / count.sum().clamp(min=1)
