"""The back-propagation network that the paper compares against."""

from collections.abc import Sequence
from typing import Any

from torch import nn

from slopecast._utils import Seed
from slopecast.neural._base import NetworkRegressor


class BPRegressor(NetworkRegressor):
    """A feed-forward network with one hidden layer over the whole window.

    The forecast is V activation(W x + b) + c, trained on full batches. The defaults are the
    paper's; it gives no layer size, so 10 units is our choice.

    Parameters
    ----------
    hidden_size : int, default=10
        Units in the hidden layer.
    activation : {"identity", "relu", "leaky_relu", "tanh", "sigmoid"}, default="tanh"
        Applied to the hidden layer.
    scaling : {"auto", "row", "standard"}, default="standard"
        As in `LSTMRegressor`. With "row", set `max_epochs` and `learning_rate` to "auto" too.
    max_epochs : int or "auto", default=500
        Passes over the training rows.
    learning_rate : float or "auto", default=0.01
        Adam's step size.
    loss_goal : float, default=0.01
        Stop once the training loss, on standardised y, is below this.
    callbacks, device, random_state
        As in `LSTMRegressor`.

    Attributes
    ----------
    loss_curve_, validation_loss_curve_, scaling_, n_iter_, weights_, history_
        As in `LSTMRegressor`.

    See Also
    --------
    sklearn.neural_network.MLPRegressor : Other feed-forward networks.

    References
    ----------
    Wang, Ao, Wang, Zhang and Zhang (2024), Scientific Reports, doi:10.1038/s41598-024-59517-2,
    section "Model parameter setting".

    Examples
    --------
    >>> from slopecast import make_windows
    >>> from slopecast.datasets import simulate_slope
    >>> X, y = make_windows(simulate_slope(), "displacement_mm", history=12)
    >>> model = BPRegressor(max_epochs=5, random_state=0).fit(X[:120], y[:120])
    >>> model.predict(X[-3:]).shape
    (3,)
    """

    batch_size = None

    _parameter_constraints = {
        name: NetworkRegressor._parameter_constraints[name]
        for name in (
            "hidden_size",
            "activation",
            "scaling",
            "max_epochs",
            "learning_rate",
            "loss_goal",
            "callbacks",
            "device",
            "random_state",
        )
    }

    def __init__(
        self,
        hidden_size: int = 10,
        *,
        activation: str = "tanh",
        scaling: str = "standard",
        max_epochs: int | str = 500,
        learning_rate: float | str = 0.01,
        loss_goal: float = 0.01,
        callbacks: Sequence[Any] | None = None,
        device: str = "cpu",
        random_state: Seed = None,
    ) -> None:
        self.hidden_size = hidden_size
        self.activation = activation
        self.scaling = scaling
        self.max_epochs = max_epochs
        self.learning_rate = learning_rate
        self.loss_goal = loss_goal
        self.callbacks = callbacks
        self.device = device
        self.random_state = random_state

    def _build_module(self, n_steps: int, n_channels: int, n_outputs: int) -> nn.Module:
        hidden = nn.Linear(n_steps * n_channels, int(self.hidden_size))
        return nn.Sequential(
            nn.Flatten(), hidden, self._after_layer(), nn.Linear(hidden.out_features, n_outputs)
        )
