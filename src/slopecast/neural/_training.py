"""Train a torch module with skorch, on whole tensors.

With callbacks this is skorch's own training step and torch's own optimiser. Without them, a lean
step does the same arithmetic and skips the hooks.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from math import ceil, isfinite
from typing import Any

import numpy as np
import torch
from skorch import NeuralNet
from skorch.callbacks import Callback, GradientNormClipping
from skorch.helper import predefined_split
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.adamw import adamw
from torch.utils.data import TensorDataset

from slopecast._utils import Floats
from slopecast.neural._fast_layers import FastLSTM, LayerPass, join_weights, split_weights
from slopecast.neural._modules import Recurrent
from slopecast.neural._runtime import read_weights, write_weights

# ((inputs, row weights), labels), so that skorch's scoring callbacks see plain labels.
Batch = tuple[tuple[Tensor, Tensor], Tensor]

# The defaults of torch.optim.AdamW, and the guard of torch's gradient clipping.
_ADAM = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False, "maximize": False}
_LEAST_NORM = 1e-6
_ALL_ROWS = -1


class WeightedLoss(nn.Module):
    """The mean squared or Huber error, with a weight for each row."""

    def __init__(self, huber_delta: float | None) -> None:
        super().__init__()
        self.huber_delta = huber_delta

    def forward(self, output: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
        """Take (row, output), (row, output) and (row, 1)."""
        if self.huber_delta is None:
            loss = functional.mse_loss(output, labels, reduction="none")
        else:
            loss = functional.huber_loss(output, labels, "none", self.huber_delta)
        return (loss * weights).mean()


class Autograd:
    """The gradient of any module's loss."""

    def __init__(self, module: nn.Module, criterion: WeightedLoss) -> None:
        self.module = module
        self.criterion = criterion
        self.parameters: list[Tensor] = list(module.parameters())

    def __call__(self, inputs: Tensor, labels: Tensor, weights: Tensor) -> tuple[Any, list[Tensor]]:
        """Return a batch's loss, and its gradient for each of `parameters`."""
        loss = self.criterion(self.module(inputs), labels, weights)
        # The fused optimiser reads raw memory, in the parameters' order.
        return loss, [part.contiguous() for part in torch.autograd.grad(loss, self.parameters)]


class PlainLSTMGradient:
    """The same for LSTM layers, a linear readout and squared error, without autograd.

    A search trains hundreds of such networks, each so small that autograd's bookkeeping costs as
    much as the arithmetic. The module's parameters become views of one vector, so that the
    optimiser updates them all in one call.
    """

    @staticmethod
    def suits(module: nn.Module, criterion: WeightedLoss) -> bool:
        """Say whether the network and its loss are of this plain kind, and on the CPU."""
        return (
            isinstance(module, Recurrent)
            and isinstance(module.layers[0], FastLSTM)
            and not (module.bidirectional or module.attend or len(module.after))
            and module.head.weight.is_cpu
            and criterion.huber_delta is None
        )

    def __init__(self, module: Any) -> None:
        blocks = [
            join_weights(*(parameter.detach().numpy() for parameter in layer.all_weights[0]))
            for layer in module.layers
        ]
        blocks += [module.head.weight.detach().numpy(), module.head.bias.detach().numpy()]
        vector = np.concatenate([block.ravel() for block in blocks])
        pieces = np.split(vector, np.cumsum([block.size for block in blocks[:-1]]))
        views = [piece.reshape(block.shape) for piece, block in zip(pieces, blocks, strict=True)]
        *self.layers, self.head_weight, self.head_bias = views
        for layer, joined in zip(module.layers, self.layers, strict=True):
            for parameter, view in zip(layer.all_weights[0], split_weights(joined), strict=True):
                parameter.data = torch.from_numpy(view)
        module.head.weight.data = torch.from_numpy(self.head_weight)
        module.head.bias.data = torch.from_numpy(self.head_bias)
        self.parameters = [torch.from_numpy(vector)]

    def __call__(self, inputs: Tensor, labels: Tensor, weights: Tensor) -> tuple[Any, list[Tensor]]:
        """Return a batch's loss, and its gradient for the one vector of parameters."""
        states: Floats = inputs.numpy().transpose(1, 2, 0)
        passes = []
        for layer in self.layers:
            passes.append(LayerPass(False, layer, states))
            states = passes[-1].outputs
        newest = states[-1]
        # Training that diverges is reported once, from its loss.
        with np.errstate(over="ignore", invalid="ignore"):
            errors = self.head_weight @ newest + self.head_bias[:, None] - labels.numpy().T
            weighted = errors * weights.numpy().T / errors.size
            loss = (weighted * errors).sum()
            d_output = 2 * weighted
            gradients = [d_output @ newest.T, d_output.sum(axis=1)]
            d_states: Floats = np.zeros(states.shape, np.float32)
            d_states[-1] = self.head_weight.T @ d_output
        for layer_pass in reversed(passes):
            d_weights, d_states = layer_pass.backward(d_states)
            gradients.insert(0, d_weights)
        return loss, [torch.from_numpy(np.concatenate([part.ravel() for part in gradients]))]


class _Batches:
    """Slice batches from whole tensors; skorch's own loader collates them row by row."""

    def __init__(self, dataset: TensorDataset, batch_size: int) -> None:
        self.dataset = dataset
        self.batch_size = batch_size

    def __iter__(self) -> Iterator[Batch]:
        inputs, labels, weights = self.dataset.tensors
        if len(inputs) <= self.batch_size:
            yield (inputs, weights), labels
            return
        # Even batches: a last batch of a few rows would take a full step on little evidence.
        n_batches = ceil(len(inputs) / self.batch_size)
        for rows in torch.randperm(len(inputs)).tensor_split(n_batches):
            yield (inputs[rows], weights[rows]), labels[rows]


class _Finished(Exception):  # noqa: N818
    """Ends training; skorch's own signal, KeyboardInterrupt, would swallow a user's Ctrl-C."""


class _Net(NeuralNet):
    """skorch's network, with a weight for each row."""

    def infer(self, x: tuple[Tensor, Tensor], **_: Any) -> Tensor:
        return self.module_(x[0])

    def get_loss(self, y_pred: Tensor, y_true: Tensor, X: Any, training: bool = False) -> Tensor:
        return self.criterion_(y_pred, y_true, X[1])

    def notify(self, method_name: str, **details: Any) -> None:
        try:
            super().notify(method_name, **details)
        except KeyboardInterrupt:
            # This is how a callback such as EarlyStopping asks to stop.
            if method_name == "on_epoch_end" and not isinstance(self, _LeanNet):
                raise _Finished from None
            raise


class _LeanAdamW:
    """torch's AdamW without its `Optimizer` class, whose first use loads the whole compiler."""

    def __init__(self, _: Any, lr: float, weight_decay: float, clip_norm: float | None) -> None:
        self.settings: dict[str, Any] = {"lr": lr, "weight_decay": weight_decay, **_ADAM}
        self.clip_norm = clip_norm
        self.state: list[list[Tensor]] = []

    def descend(self, parameters: list[Tensor], gradients: list[Tensor]) -> None:
        if not self.state:
            means = [torch.zeros_like(parameter) for parameter in parameters]
            squares = [torch.zeros_like(parameter) for parameter in parameters]
            steps = [parameter.new_zeros(()) for parameter in parameters]
            self.state = [means, squares, steps]
        means, squares, steps = self.state
        with torch.no_grad():
            if self.clip_norm:
                norm = nn.utils.get_total_norm(gradients)
                share = (self.clip_norm / (norm + _LEAST_NORM)).clamp(max=1)
                gradients = [gradient * share for gradient in gradients]
            adamw(parameters, gradients, means, squares, [], steps, fused=True, **self.settings)


class _LeanNet(_Net):
    """The same without timers, tables and hooks, which cost more than a small epoch."""

    def get_default_callbacks(self) -> list[Any]:
        return []

    def on_train_begin(self, net: NeuralNet, **_: Any) -> None:
        is_plain = PlainLSTMGradient.suits(self.module_, self.criterion_)
        self._gradient = (
            PlainLSTMGradient(self.module_) if is_plain else Autograd(self.module_, self.criterion_)
        )

    def train_step(self, batch: Batch) -> dict[str, Tensor]:
        if not self.module_.training:
            self.module_.train()
        (inputs, weights), labels = batch
        loss, gradients = self._gradient(inputs, labels, weights)
        self.optimizer_.descend(self._gradient.parameters, gradients)
        return {"loss": loss}


@dataclass(eq=False)
class Progress(Callback):
    """Record the losses, and stop at the goal or, given a `patience`, past the best epoch."""

    patience: int | None
    goal: float
    losses: list[float] = field(default_factory=list)
    validation_losses: list[float] = field(default_factory=list)
    best_weights: dict[str, Floats] = field(default_factory=dict)
    newest_epoch: int = 0

    def on_batch_end(self, net: NeuralNet, **_: Any) -> None:
        """Stop at once if the loss is not a number."""
        if not isfinite(net.history[-1]["batches"][-1].get("train_loss", 0)):
            raise ValueError("Training diverged. Lower learning_rate, or set clip_norm.")

    def record(self, net: NeuralNet) -> None:
        """Note the newest epoch's losses, unless that has been done."""
        if self.newest_epoch == len(net.history):
            return
        self.newest_epoch = len(net.history)
        batches = net.history[-1]["batches"]
        for curve, kind in ((self.losses, "train_loss"), (self.validation_losses, "valid_loss")):
            if values := [batch[kind] for batch in batches if kind in batch]:
                curve.append(sum(values) / len(values))

    def on_epoch_end(self, net: NeuralNet, **_: Any) -> None:
        """Judge the epoch."""
        self.record(net)
        if self.patience:
            epochs_since_best = len(self.losses) - 1 - np.argmin(self.validation_losses)
            if epochs_since_best == 0:
                self.best_weights = read_weights(net.module_)
            elif epochs_since_best >= self.patience:
                raise _Finished
        if self.losses[-1] < self.goal:
            raise _Finished


def needs_validation(callbacks: Sequence[Any]) -> bool:
    """Say whether a callback watches held-out rows, as skorch's mostly do by default."""
    unnamed = [each[1] if isinstance(each, tuple) else each for each in callbacks]
    return any(
        str(getattr(callback, "monitor", "")).startswith("valid")
        or not getattr(callback, "on_train", True)
        for callback in unnamed
    )


def train(
    module: nn.Module,
    training: TensorDataset,
    validation: TensorDataset | None,
    progress: Progress,
    *,
    max_epochs: int,
    learning_rate: float,
    batch_size: int | None,
    huber_delta: float | None,
    weight_decay: float,
    clip_norm: float | None,
    device: str,
    callbacks: Sequence[Any] = (),
) -> NeuralNet:
    """Train on (inputs, labels, row weights) with AdamW, leaving the losses in `progress`."""
    optimizer: Any = partial(_LeanAdamW, weight_decay=weight_decay, clip_norm=clip_norm)
    kind: type[_Net] = _LeanNet
    if callbacks:
        kind = _Net
        optimizer = partial(torch.optim.AdamW, weight_decay=weight_decay, fused=True)
        if clip_norm:
            callbacks = [GradientNormClipping(clip_norm), *callbacks]
    net = kind(
        module,
        criterion=WeightedLoss(huber_delta),
        optimizer=optimizer,
        lr=learning_rate,
        max_epochs=max_epochs,
        batch_size=batch_size or _ALL_ROWS,
        iterator_train=_Batches,
        iterator_valid=_Batches,
        iterator_valid__batch_size=_ALL_ROWS,
        train_split=None if validation is None else predefined_split(validation),
        # Progress comes last, so that the user's callbacks see the epoch at which it stops.
        callbacks=[*callbacks, progress],
        device=device,
        verbose=0,
    )
    net.initialize().notify("on_train_begin", X=training, y=None)
    with suppress(_Finished):
        net.fit_loop(training)
    progress.record(net)
    if progress.best_weights:
        write_weights(net.module_, progress.best_weights)
    net.notify("on_train_end", X=training, y=None)
    return net
