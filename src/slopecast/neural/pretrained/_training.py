"""Pretrain the network on simulated slopes: `python -m slopecast.neural.pretrained._training`."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm.auto import tqdm

from slopecast.neural.pretrained._lessons import draw_lesson
from slopecast.neural.pretrained._loss import Truth, forecast_loss
from slopecast.neural.pretrained._muon import Muon
from slopecast.neural.pretrained._network import SlopeNetwork

BATCH_SIZE = 32
BATCHES_PER_ROUND = 1000
# Simulating a window costs about as much as learning from it, so each is used a few times.
USES = 4


def _round(n_batches: int, rng: np.random.Generator) -> Iterator[list[Tensor]]:
    """Simulate a pool of windows, and deal it out in shuffled batches."""
    drawn = [draw_lesson(BATCH_SIZE, rng) for _ in range(-(-n_batches // USES))]
    pool = [torch.cat(field) for field in zip(*drawn, strict=True)]
    order = np.concatenate([rng.permutation(len(pool[0])) for _ in range(USES)])
    for rows in torch.from_numpy(order).view(-1, BATCH_SIZE)[:n_batches]:
        yield [field[rows] for field in pool]


def pretrain(n_batches: int, *, seed: int, checkpoint: Path, device: str = "cpu") -> SlopeNetwork:
    """Train a new network, resuming from `checkpoint` if it exists."""
    torch.manual_seed(seed)
    network = SlopeNetwork().to(device)
    matrices = [p for name, p in network.named_parameters() if p.ndim == 2 and "answer" not in name]
    others = [p for p in network.parameters() if not any(p is matrix for matrix in matrices)]
    optimizers = [
        Muon(matrices, lr=5e-3, weight_decay=0.15),
        torch.optim.AdamW(others, lr=2e-3, weight_decay=0.0, fused=True),
    ]
    peaks = [optimizer.defaults["lr"] for optimizer in optimizers]
    parts: list[SlopeNetwork | torch.optim.Optimizer] = [network, *optimizers]
    done = 0
    if checkpoint.exists():
        done, *states = torch.load(checkpoint, weights_only=True)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    with tqdm(total=n_batches, initial=done, unit="batch", mininterval=10) as progress:
        while done < n_batches:
            losses = []
            rng = np.random.default_rng([seed, done])
            for lesson in _round(min(BATCHES_PER_ROUND, n_batches - done), rng):
                lesson = [field.to(device) for field in lesson]
                loss = forecast_loss(network(*lesson[:4]), Truth(*lesson[4:]))
                network.zero_grad()
                torch.autograd.backward(loss)
                torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, error_if_nonfinite=True)
                for optimizer, peak in zip(optimizers, peaks, strict=True):
                    share = min((done + 1) / 100, 1 - done / n_batches)
                    optimizer.param_groups[0]["lr"] = peak * share
                    optimizer.step()
                done += 1
                losses.append(loss.item())
                progress.update()
            progress.set_postfix(loss=np.mean(losses))
            torch.save([done, *(part.state_dict() for part in parts)], checkpoint)
    return network


def main() -> None:
    """Pretrain, and write the weights as plain arrays."""
    parser = argparse.ArgumentParser(description="Pretrain the network on simulated slopes.")
    parser.add_argument("out", type=Path, help="the .npz file to write")
    parser.add_argument("--batches", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    # One thread makes the run repeatable; denormal numbers would slow it severalfold.
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    checkpoint = options.out.with_suffix(".checkpoint")
    network = pretrain(
        options.batches, seed=options.seed, checkpoint=checkpoint, device=options.device
    )
    weights = {name: value.cpu().numpy() for name, value in network.state_dict().items()}
    np.savez_compressed(options.out, allow_pickle=False, **weights)
    checkpoint.unlink()


if __name__ == "__main__":
    main()
