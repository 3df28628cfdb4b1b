"""Adjust the pretrained network to one site."""

import numpy as np
import torch

from slopecast._utils import Floats
from slopecast.neural._runtime import isolated
from slopecast.neural.pretrained._inference import Records, inputs_by_block
from slopecast.neural.pretrained._network import apply_network
from slopecast.neural.pretrained._weights import shipped_weights
from slopecast.neural.pretrained.features import Inputs, Requests
from slopecast.neural.pretrained.training._torch import TORCH, Truth, forecast_loss, truth_in_unit

_BATCH_ROWS = 64


def _examples(records: Records, requests: Requests, labels: Floats) -> list[Floats]:
    """Return the fields of `Inputs` and then of `Truth`, with the site as one record."""
    typical = np.sqrt(np.mean(labels**2, axis=0))
    blocks = [
        (*inputs, *truth_in_unit(labels[rows], typical, np.ones(1), unit))
        for rows, inputs, unit in inputs_by_block(records, requests)
    ]
    return [np.concatenate(field) for field in zip(*blocks, strict=True)]


def fine_tune(
    records: Records,
    requests: Requests,
    labels: Floats,
    *,
    n_epochs: int,
    learning_rate: float,
    seed: int,
    device: str,
) -> tuple[dict[str, Floats], Floats]:
    """Train on from the shipped weights, by the same loss; return them, and each epoch's loss.

    The LSTM stays as it is, because a site has too few events to improve it.
    """

    def tensor(array: Floats) -> torch.Tensor:
        return torch.tensor(np.ascontiguousarray(array), dtype=torch.float32, device=device)

    with isolated(seed, device):
        weights = {name: tensor(array) for name, array in shipped_weights().items()}
        tuned = [weights[name].requires_grad_() for name in weights if not name.startswith("lstm")]
        optimizer = torch.optim.Adam(tuned, learning_rate)
        examples = [tensor(field) for field in _examples(records, requests, labels)]
        n_inputs = len(Inputs._fields)
        losses = np.zeros(n_epochs)
        for epoch in range(n_epochs):
            batches = torch.randperm(len(labels)).tensor_split(-(-len(labels) // _BATCH_ROWS))
            for rows in batches:
                batch = [field[rows] for field in examples]
                output = apply_network(weights, Inputs(*batch[:n_inputs]), TORCH)
                loss = forecast_loss(output, Truth(*batch[n_inputs:]))
                optimizer.zero_grad()
                torch.autograd.backward(loss)
                torch.nn.utils.clip_grad_norm_(tuned, 1.0)
                optimizer.step()
                losses[epoch] += loss.item() / len(batches)
    return {name: value.detach().cpu().double().numpy() for name, value in weights.items()}, losses
