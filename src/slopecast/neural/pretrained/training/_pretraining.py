"""Pretrain a network on simulated slopes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from tqdm.auto import tqdm

from slopecast._utils import Floats
from slopecast.neural.pretrained._network import apply_network
from slopecast.neural.pretrained.features import Inputs
from slopecast.neural.pretrained.training._batches import ORIGINS_PER_RECORD, draw_examples
from slopecast.neural.pretrained.training._torch import TORCH, Truth, forecast_loss, initial_weights

DRAWS_PER_ROUND = 2000
RECORDS_PER_DRAW = 16
# Simulating an example costs several times as much as learning from it, so each is used again.
PASSES = 3
BATCH_SIZE = 1024
_MATRIX_RATE = 6e-3
_OTHER_RATE = 3e-3
_WEIGHT_DECAY = 0.1
_WARM_UP_BATCHES = 100


class Course(NamedTuple):
    """A network, and what it learns from."""

    weights: dict[str, Tensor]
    # Simulates so many records; returns the network's inputs, and `Truth`'s fields.
    draw: Callable[[int, np.random.Generator], tuple[Sequence[Floats], Sequence[Floats]]]
    loss: Callable[[list[Tensor], Truth], Tensor]


def forecaster_course(seed: int) -> Course:
    """Return the network of `PretrainedLSTMRegressor` and `SlopeForecaster`, untrained."""
    weights = {name: value.requires_grad_() for name, value in initial_weights(seed).items()}
    # On a processor without bfloat16, torch's LSTM raises an error if it is asked for it.
    has_bfloat16 = torch.cpu.get_capabilities().get("avx512_bf16", False)

    def loss(inputs: list[Tensor], truth: Truth) -> Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16):
            output = apply_network(weights, Inputs(*inputs), TORCH)
        return forecast_loss(output, truth)

    return Course(weights, draw_examples, loss)


def simulate_pool(course: Course, n_draws: int, rng: np.random.Generator) -> list[Tensor]:
    """Return many examples as the inputs, in half precision, and then the fields of `Truth`."""
    draws = []
    for _ in range(n_draws):
        inputs, truth = course.draw(RECORDS_PER_DRAW, rng)
        fields = [
            torch.from_numpy(field.astype(np.float32, order="C")) for field in (*inputs, *truth)
        ]
        draws.append([field.half() for field in fields[: len(inputs)]] + fields[len(inputs) :])
    return [torch.cat(field) for field in zip(*draws, strict=True)]


def deal(pool: list[Tensor], n_passes: int, rng: np.random.Generator) -> Iterator[list[Tensor]]:
    """Deal out the pool in shuffled batches."""
    for _ in range(n_passes):
        order = torch.from_numpy(rng.permutation(len(pool[0])))
        for rows in torch.split(order, BATCH_SIZE):
            yield [field.index_select(0, rows).float() for field in pool]


class Trainer:
    """The weights, their optimisers, and a learning rate that falls to 0 in the last batches."""

    def __init__(self, course: Course, n_batches: int, n_cooling: int) -> None:
        self.n_batches = n_batches
        self.n_cooling = n_cooling
        self.done = 0
        self.named = course.weights
        self.loss = course.loss
        hidden = [n for n in self.named if "weight" in n and not n.startswith("answer")]
        others = [value for name, value in self.named.items() if name not in hidden]
        self.optimizers = [
            torch.optim.Muon(
                [self.named[name] for name in hidden],
                _MATRIX_RATE,
                _WEIGHT_DECAY,
                adjust_lr_fn="match_rms_adamw",
            ),
            torch.optim.AdamW(others, lr=_OTHER_RATE, weight_decay=0.0, fused=True),
        ]

    def learn(self, batches: Iterable[list[Tensor]]) -> float:
        """Take a step on each batch, and return the mean loss."""
        losses = []
        n_truths = len(Truth._fields)
        for batch in batches:
            loss = self.loss(batch[:-n_truths], Truth(*batch[-n_truths:]))
            torch.autograd.backward(loss)
            torch.nn.utils.clip_grad_norm_(self.named.values(), 2.0, error_if_nonfinite=True)
            self.done += 1
            cooling = (self.n_batches + 1 - self.done) / self.n_cooling
            share = min(self.done / _WARM_UP_BATCHES, 1.0, cooling)
            for optimizer in self.optimizers:
                optimizer.param_groups[0]["lr"] = share * optimizer.defaults["lr"]
                optimizer.step()
                optimizer.zero_grad()
            losses.append(loss.item())
        return float(np.mean(losses))

    def state(self) -> list[Any]:
        """Return all that `restore` needs."""
        return [self.done, self.named, [optimizer.state_dict() for optimizer in self.optimizers]]

    def restore(self, done: int, weights: dict[str, Tensor], optimizers: list[Any]) -> None:
        """Carry on from an earlier `state`."""
        self.done = done
        for name, value in weights.items():
            self.named[name].data.copy_(value.data)
        for optimizer, state in zip(self.optimizers, optimizers, strict=True):
            optimizer.load_state_dict(state)


def pretrain(
    course: Course, checkpoint: Path, *, n_rounds: int, draws_per_round: int, seed: int
) -> dict[str, np.ndarray]:
    """Train new weights, resuming from `checkpoint` if it exists.

    Each round simulates a fresh pool of records, and passes over it a few times.
    """
    n_examples = draws_per_round * RECORDS_PER_DRAW * ORIGINS_PER_RECORD
    batches_per_round = PASSES * -(-n_examples // BATCH_SIZE)
    trainer = Trainer(course, n_rounds * batches_per_round, batches_per_round)
    if checkpoint.exists():
        trainer.restore(*torch.load(checkpoint, weights_only=True))
    rounds = tqdm(range(trainer.done // batches_per_round, n_rounds), unit="round")
    for number in rounds:
        rng = np.random.default_rng([seed, number])
        loss = trainer.learn(deal(simulate_pool(course, draws_per_round, rng), PASSES, rng))
        torch.save(trainer.state(), checkpoint)
        rounds.set_postfix(loss=loss)
    return {name: value.detach().numpy() for name, value in trainer.named.items()}


def write_pretrained(course: Course, out: Path, *, n_rounds: int, seed: int) -> None:
    """Pretrain, and write the weights as plain arrays."""
    # One thread makes the run repeatable; denormal numbers would slow it severalfold.
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    checkpoint = out.with_suffix(".checkpoint")
    weights = pretrain(
        course, checkpoint, n_rounds=n_rounds, draws_per_round=DRAWS_PER_ROUND, seed=seed
    )
    np.savez_compressed(out, allow_pickle=False, **weights)
    checkpoint.unlink()
