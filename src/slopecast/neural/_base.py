"""What the networks that train on a site share: scaling, fitting and prediction."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from math import ceil, sqrt
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from sklearn.utils import check_random_state
from torch import nn
from torch.utils.data import TensorDataset

from slopecast._utils import (
    COUNT,
    NON_NEGATIVE,
    POSITIVE,
    PROPER_SHARE,
    WHOLE,
    Floats,
    Integers,
    Interval,
    Seed,
    StrOptions,
    fit_context,
    ratio,
    row_weights,
    snap,
)
from slopecast.model_selection import ForecastSplit
from slopecast.neural._modules import ACTIVATIONS, Sum, after_layer
from slopecast.neural._runtime import isolated, read_weights, write_weights
from slopecast.neural._scalings import (
    RowScaling,
    Scaled,
    StandardScaling,
    has_steps,
    looks_rescaled,
)
from slopecast.neural._training import Progress, needs_validation, train
from slopecast.windows import Origins, WindowRegressor, names_steps, with_origins

_PREDICTION_ROWS = 1024
_AUTO = StrOptions({"auto"})
_STANDARD_EPOCHS = 100
# In each row's own unit a network starts from a sound forecast, which long training only overfits.
_BATCHES_PER_ROOT_OF_ROWS = 1.0
# Pretrained weights know more than a short record can teach them.
_ROWS_PER_TUNING_BATCH = 40


class _Defaults(NamedTuple):
    """What "auto" stands for."""

    learning_rate: float
    loss: str


def _dataset(inputs: Floats, labels: Floats, weights: Floats, device: str) -> TensorDataset:
    """Merge repeated rows into weights, in an order of their own.

    With the rounding, the fit is then the same whatever the unit, the order of the rows, or
    whether a row is repeated or weighted.
    """
    flat = inputs.reshape(len(inputs), -1)
    rows = np.ascontiguousarray(snap(np.hstack([flat, labels])), dtype=np.float32)
    # Sorting whole rows as bytes is much faster than np.unique(axis=0).
    as_bytes = rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel()
    _, distinct, group = np.unique(as_bytes, return_index=True, return_inverse=True)
    merged_weights = np.bincount(group, weights)
    arrays = (
        rows[distinct, : flat.shape[1]].reshape(-1, *inputs.shape[1:]),
        rows[distinct, flat.shape[1] :],
        merged_weights[:, None] / merged_weights.mean(),
    )
    return TensorDataset(
        *(torch.tensor(array, dtype=torch.float32, device=device) for array in arrays)
    )


# The dataclass writes the constructor, so that each network declares only its own parameters.
@dataclass(repr=False, eq=False)
class NetworkRegressor(WindowRegressor):
    """A regressor that builds and trains a torch module over (row, step, channel)."""

    hidden_size: int = 32
    _: KW_ONLY
    activation: str = "relu"
    scaling: str = "auto"
    max_epochs: int | str = "auto"
    learning_rate: float | str = "auto"
    batch_size: int | None = 256
    loss: str = "auto"
    huber_delta: float = 1.0
    dropout: float = 0.0
    weight_decay: float = 0.0
    clip_norm: float | None = None
    early_stopping: bool = False
    validation_fraction: float = 0.2
    n_iter_no_change: int = 20
    loss_goal: float = 0.0
    callbacks: Sequence[Any] | None = None
    device: str = "cpu"
    n_threads: int = 1
    random_state: Seed = None

    _parameter_constraints = {
        "hidden_size": [COUNT],
        "activation": [StrOptions(set(ACTIVATIONS))],
        "scaling": [StrOptions({"auto", "row", "standard"})],
        "max_epochs": [WHOLE, _AUTO],
        "learning_rate": [POSITIVE, _AUTO],
        "batch_size": [COUNT, None],
        "loss": [StrOptions({"auto", "mse", "huber"})],
        "huber_delta": [POSITIVE],
        "dropout": [Interval(Real, 0, 1, closed="left")],
        "weight_decay": [NON_NEGATIVE],
        "clip_norm": [POSITIVE, None],
        "early_stopping": ["boolean"],
        "validation_fraction": [PROPER_SHARE],
        "n_iter_no_change": [COUNT],
        "loss_goal": [NON_NEGATIVE],
        "callbacks": [list, tuple, None],
        "device": [str, torch.device],
        "n_threads": [COUNT],
        "random_state": ["random_state"],
    }

    def _build_module(self, n_steps: int, n_channels: int, n_outputs: int) -> nn.Module:
        raise NotImplementedError

    def _after_layer(self) -> nn.Sequential:
        return after_layer(self.activation, self.dropout)

    def _pretrained_weights(self) -> dict[str, Floats]:
        """Return the weights to start from; with none, the start is random."""
        return {}

    def _choose_scaling(self, values: Floats, labels: Floats) -> str:
        layout = self._layout
        if self.scaling == "row" or self._pretrained_weights():
            if not has_steps(layout):
                raise ValueError(
                    'scaling="row" and pretrained=True need consecutive lags of the target, up to '
                    f"the origin, and it has {len(layout.targets[0].columns)} feature(s). Raise "
                    "history or n_lags to 2 or more."
                )
            return "row"
        if self.scaling == "standard" or not has_steps(layout):
            return "standard"
        are_windows = names_steps(self._names_in()) or not values[:, -1].any()
        # After a scaler, the steps in X are no longer in the unit of y.
        sampled = values[:, layout.targets[0].columns[0]], labels[:, 0]
        return "row" if are_windows and not any(map(looks_rescaled, sampled)) else "standard"

    def _defaults(self) -> _Defaults:
        if self.scaling_ == "standard":
            return _Defaults(0.005, "mse")
        return _Defaults(0.00015 if self._pretrained_weights() else 0.001, "huber")

    def _count_epochs(self, n_rows: int) -> int:
        if not isinstance(self.max_epochs, str):
            return self.max_epochs
        if self.scaling_ == "standard" or self.early_stopping:
            return _STANDARD_EPOCHS
        n_batches = _BATCHES_PER_ROOT_OF_ROWS * sqrt(n_rows)
        if self._pretrained_weights():
            n_batches = min(n_batches, n_rows / _ROWS_PER_TUNING_BATCH)
        return ceil(n_batches / ceil(n_rows / (self.batch_size or n_rows)))

    def _hold_out(self, X: Any, weights: Floats) -> tuple[Integers, Integers | None]:
        """Return the rows to train on and, if any are needed, the newest to validate on."""
        rows = np.flatnonzero(weights)
        if not (self.early_stopping or needs_validation(self.callbacks or ())):
            return rows, None
        horizon = int(self.steps_ahead_.max())
        splitter = ForecastSplit(1, test_size=self.validation_fraction, horizon=horizon)
        earlier, later = next(splitter.split(with_origins(X).iloc[rows] if Origins.of(X) else rows))
        return rows[earlier], rows[later]

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Scale the windows and train the network.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            Windows, as from `make_windows`.
        y : Series, DataFrame or array-like of shape (n_rows,) or (n_rows, horizon)
            The movement from each origin.
        sample_weight : array-like of shape (n_rows,), optional
            Each row's weight in the loss and in the scaling.

        Returns
        -------
        self
            The fitted estimator.
        """
        values, labels = self._start_fit(X, y)
        weights = self._row_weights = row_weights(sample_weight, len(values))
        rows, _ = self._hold_out(X, weights)
        self.scaling_ = self._choose_scaling(values[rows], labels[rows])
        self._scaling: StandardScaling | RowScaling
        if self.scaling_ == "standard":
            self._scaling = StandardScaling(self._layout, values[rows], labels[rows], weights[rows])
        else:
            origins = Origins.of(X, y)
            self._scaling = RowScaling(
                self._layout,
                values[rows],
                weights[rows],
                self.steps_ahead_,
                origins.steps_per_year if origins else None,
                is_pretrained=bool(self._pretrained_weights()),
            )
        self._train([self], [values], labels, X)
        return self

    def fit_as_components(self, networks: Sequence[Self], Xs: Sequence[Any], y: Any) -> None:
        """Train fitted networks afresh on the error of their sum, with this one's settings.

        `ComponentSumRegressor` calls this. Each then forecasts one component of the target.

        Parameters
        ----------
        networks : list of networks
            One for each of the target's components, in their order.
        Xs : list of DataFrame
            The rows that each was fitted on, which hold all of the target's components.
        y : Series, DataFrame or array-like of shape (n_rows,) or (n_rows, horizon)
            The whole movement from each origin.
        """
        for number, network in enumerate(networks):
            network._scaling.keep_component(number, len(networks))
        rows = [network._read_rows(X) for network, X in zip(networks, Xs, strict=True)]
        self._train(networks, rows, np.asarray(y, float).reshape(len(rows[0]), -1), Xs[0])

    def _starting_module(self) -> nn.Module:
        module = self._scaling.module(self._build_module)
        if pretrained := self._pretrained_weights():
            # Further triggers and columns come last among the inputs, and start with no weight.
            padded = {}
            for name, wanted in module.state_dict().items():
                missing = np.subtract(wanted.shape, pretrained[name].shape)
                padded[name] = np.pad(pretrained[name], [(0, n) for n in missing])
            write_weights(module, padded)
        return module

    def _train(self, networks: Sequence[Self], rows: list[Floats], labels: Floats, X: Any) -> None:
        """Train the networks, each on its own form of the rows, so that their sum is `labels`."""
        progress = Progress(self.n_iter_no_change if self.early_stopping else None, self.loss_goal)
        history = None
        seed = check_random_state(self.random_state).randint(2**31)
        with isolated(seed, self.device, self.n_threads):
            modules = [network._starting_module() for network in networks]
            if self.max_epochs:
                scaled = [n._scaling.scale(x) for n, x in zip(networks, rows, strict=True)]
                history = self._learn(modules, scaled, labels, X, progress)
            for network, module in zip(networks, modules, strict=True):
                network.weights_ = read_weights(module)
                network.n_iter_ = len(progress.losses)
                network.loss_curve_ = np.array(progress.losses)
                network.validation_loss_curve_ = np.array(progress.validation_losses)
                network.history_ = history if self.callbacks else None

    def _learn(
        self,
        modules: list[nn.Module],
        scaled: list[Scaled],
        labels: Floats,
        X: Any,
        progress: Progress,
    ) -> Any:
        """Run skorch, and return its history."""
        usual_miss = scaled[0].usual_miss
        targets = ratio(labels - sum(part.offset for part in scaled), usual_miss)
        module, inputs = modules[0], scaled[0].inputs
        if len(modules) > 1 or self.scaling_ == "row":
            module = Sum(modules, [part.inputs.shape[1:] for part in scaled], labels.shape[1])
            blocks = [(part.inputs, ratio(part.unit, usual_miss)) for part in scaled]
            inputs = np.hstack([x.reshape(len(labels), -1) for pair in blocks for x in pair])

        def dataset_of(rows: Integers) -> TensorDataset:
            return _dataset(inputs[rows], targets[rows], self._row_weights[rows], self.device)

        training, held_out = self._hold_out(X, self._row_weights)
        dataset = dataset_of(training)
        auto = self._defaults()
        loss = auto.loss if self.loss == "auto" else self.loss
        rate = auto.learning_rate if isinstance(self.learning_rate, str) else self.learning_rate
        net = train(
            module,
            dataset,
            None if held_out is None else dataset_of(held_out),
            progress,
            max_epochs=self._count_epochs(len(dataset)),
            learning_rate=rate,
            batch_size=self.batch_size,
            huber_delta=self.huber_delta if loss == "huber" else None,
            weight_decay=self.weight_decay,
            clip_norm=self.clip_norm,
            device=self.device,
            callbacks=self.callbacks or (),
        )
        return net.history

    def _predict(self, values: Floats) -> Floats:
        # In float32 a row's forecast would vary with the rows beside it.
        with isolated(n_threads=self.n_threads), torch.no_grad():
            scaled = self._scaling.scale(values)
            module = self._scaling.module(self._build_module)
            write_weights(module.double().eval(), self.weights_)
            blocks = torch.split(torch.from_numpy(scaled.inputs), _PREDICTION_ROWS)
            output = torch.cat([module(block) for block in blocks])
        return np.asarray(scaled.offset + scaled.unit * output.numpy())
