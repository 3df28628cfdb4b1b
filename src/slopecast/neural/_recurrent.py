"""The LSTM regressor."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from slopecast._constraints import COUNT
from slopecast._typing import Seed
from slopecast.neural._base import NetworkRegressor


class StackedLSTM(nn.Module):
    """LSTM layers of any sizes, read out linearly at the newest step."""

    def __init__(self, sizes: list[int], n_outputs: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.LSTM(*pair) for pair in pairwise(sizes))
        # Forget gates start open, so that the oldest lags reach the output from the first epoch.
        with torch.no_grad():
            for name, bias in self.layers.named_parameters():
                if "bias_ih" in name:
                    bias.view(4, -1)[1] += 1
        self.dropout = dropout
        self.head = nn.Linear(sizes[-1], n_outputs)

    def forward(self, sequences: Tensor) -> Tensor:
        """Map (row, step, channel) to (row, output)."""
        sequences = sequences.transpose(0, 1)
        for layer in self.layers:
            sequences = nn.functional.dropout(layer(sequences)[0], self.dropout, self.training)
        output: Tensor = self.head(sequences[-1])
        return output


class LSTMRegressor(NetworkRegressor):
    """An LSTM over each row's window, trained with Adam.

    It scales each channel and y itself, and reads the channels from the column names.

    Parameters
    ----------
    hidden_size : int, default=32
        Units in the first layer.
    hidden_size_2 : int, optional
        Units in each later layer; as in the first by default.
    n_layers : int, default=2
    max_epochs : int, default=100
    learning_rate : float, default=0.005
    batch_size : int or None, default=256
        The most rows in one step; None takes all.
    loss : {"mse", "huber"}, default="mse"
    huber_delta : float, default=1
        Where the Huber loss turns linear, in standard deviations of y.
    dropout : float, default=0
        Applied after each layer.
    weight_decay : float, default=0
        Decoupled from the gradient, as in AdamW.
    clip_norm : float, optional
        The largest norm of the gradient.
    early_stopping : bool, default=False
        Hold out the newest dates, purged by the horizon, and keep the weights that do best there.
    validation_fraction : float, default=0.2
        The share of dates held out.
    n_iter_no_change : int, default=20
        Epochs without a better held-out loss before stopping.
    loss_goal : float, default=0
        Stop once the training loss, on standardised y, is below this.
    device : str, default="cpu"
        Where to train, such as "cuda". Prediction is on the CPU, in double precision.
    n_threads : int, default=1
        torch threads. Small networks gain little from more, and the result depends on the count.
    random_state : int or RandomState, optional

    Attributes
    ----------
    loss_curve_, validation_loss_curve_ : ndarray
        The loss at each epoch, on standardised y; the second is empty without early stopping.
    n_iter_ : int
        Epochs run.
    weights_ : dict of str to ndarray
    """

    _parameter_constraints = {
        **NetworkRegressor._parameter_constraints,
        "hidden_size_2": [COUNT, None],
        "n_layers": [COUNT],
    }

    def __init__(
        self,
        hidden_size: int = 32,
        hidden_size_2: int | None = None,
        *,
        n_layers: int = 2,
        max_epochs: int = 100,
        learning_rate: float = 0.005,
        batch_size: int | None = 256,
        loss: str = "mse",
        huber_delta: float = 1.0,
        dropout: float = 0.0,
        weight_decay: float = 0.0,
        clip_norm: float | None = None,
        early_stopping: bool = False,
        validation_fraction: float = 0.2,
        n_iter_no_change: int = 20,
        loss_goal: float = 0.0,
        device: str = "cpu",
        n_threads: int = 1,
        random_state: Seed = None,
    ) -> None:
        self.hidden_size = hidden_size
        self.hidden_size_2 = hidden_size_2
        self.n_layers = n_layers
        self.max_epochs = max_epochs
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.loss = loss
        self.huber_delta = huber_delta
        self.dropout = dropout
        self.weight_decay = weight_decay
        self.clip_norm = clip_norm
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.loss_goal = loss_goal
        self.device = device
        self.n_threads = n_threads
        self.random_state = random_state

    def _build_module(self, n_steps: int, n_channels: int, n_outputs: int) -> nn.Module:
        later = [int(self.hidden_size_2 or self.hidden_size)] * (self.n_layers - 1)
        return StackedLSTM([n_channels, int(self.hidden_size), *later], n_outputs, self.dropout)
