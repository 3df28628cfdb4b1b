"""The LSTM, and the other recurrent regressors."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

from sklearn.utils import Tags
from torch import nn

from slopecast._utils import COUNT, Floats
from slopecast.neural._base import NetworkRegressor
from slopecast.neural._fast_layers import FastGRU, FastLSTM
from slopecast.neural._modules import Recurrent
from slopecast.neural.pretrained._weights import BRANCH_FILE, shipped_weights


@dataclass(repr=False, eq=False)
class _RecurrentRegressor(NetworkRegressor):
    hidden_size_2: int | None = None
    _: KW_ONLY
    n_layers: int = 2
    bidirectional: bool = False
    activation: str = "identity"

    _cell: ClassVar[type[nn.Module]]
    _parameter_constraints = {
        **NetworkRegressor._parameter_constraints,
        "hidden_size_2": [COUNT, None],
        "n_layers": [COUNT],
        "bidirectional": ["boolean"],
    }

    def _build_module(self, n_steps: int, n_channels: int, n_outputs: int) -> nn.Module:
        later = [int(self.hidden_size_2 or self.hidden_size)] * (self.n_layers - 1)
        sizes = [n_channels, int(self.hidden_size), *later]
        both_ways = bool(self.bidirectional)
        return Recurrent(self._cell, sizes, n_outputs, self._after_layer(), bidirectional=both_ways)


@dataclass(repr=False, eq=False, kw_only=True)
class LSTMRegressor(_RecurrentRegressor):
    """An LSTM over each row's window, trained with Adam.

    It reads the channels from the column names, and scales them itself. By default each row is
    measured in its own recent step, so a slope may move faster or slower than it did in training.
    The network then weighs simple forecasts (drifts, lines, earlier seasons), starting from those
    that did best within the window, and needs little training.

    Parameters
    ----------
    hidden_size : int, default=32
        Units in the first layer.
    hidden_size_2 : int, optional
        Units in each later layer; as in the first by default.
    n_layers : int, default=2
        Recurrent layers.
    bidirectional : bool, default=False
        Read the window in both directions. It ends at the origin, so this sees nothing later.
    activation : {"identity", "relu", "leaky_relu", "tanh", "sigmoid"}, default="identity"
        Applied to each layer's output, after the cell's own tanh.
    pretrained : bool, default=False
        Start from weights learned on simulated slopes. They need the parameters above at their
        defaults, and each row in its own unit.
    scaling : {"auto", "row", "standard"}, default="auto"
        "row" measures each row in its own unit, which needs the target's windows and y in one
        unit. "standard" gives each channel and y zero mean and unit spread over the training rows,
        and reads the output linearly from the network, as the paper does. "auto" takes "row" for
        windows of 2 lags or more that have not been through a standard or min-max scaler.
    max_epochs : int or "auto", default="auto"
        Passes over the training rows; 0 keeps the starting weights. "auto" is 100 with "standard"
        scaling or early stopping, and otherwise makes about as many steps as the square root of
        the number of rows; from pretrained weights, at most one for every 40 rows.
    learning_rate : float or "auto", default="auto"
        Adam's step size. "auto" is 0.005 with "standard" scaling, 0.001 with "row", and 0.00015
        from pretrained weights.
    batch_size : int or None, default=256
        The most rows in one step; None takes all.
    loss : {"auto", "mse", "huber"}, default="auto"
        The squared error, or Huber's, which counts outliers less. "auto" takes Huber's with "row"
        scaling.
    huber_delta : float, default=1
        Where the Huber loss turns linear, in standard deviations of y or in a row's usual steps.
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
        Stop once the training loss, on scaled y, is below this.
    callbacks : list, optional
        skorch callbacks, such as `LRScheduler`, `GradientNormClipping` or `Checkpoint`. If one
        watches a validation score, the newest dates are held out for it. They see scaled
        values. Training is faster without any.
    device : str, default="cpu"
        Where to train, such as "cuda". Prediction is on the CPU, in double precision.
    n_threads : int, default=1
        torch threads. Small networks gain little from more, and the result depends on the count.
    random_state : int or RandomState, optional
        Seeds the first weights, the batches and the dropout.

    Attributes
    ----------
    loss_curve_, validation_loss_curve_ : ndarray
        The loss at each epoch, on scaled y; the second is empty if no rows are held out.
    scaling_ : str
        "row" or "standard".
    n_iter_ : int
        Epochs run.
    weights_ : dict of str to ndarray
        The parameters, under torch's names.
    history_ : skorch History or None
        With `callbacks`, skorch's record of each epoch.

    See Also
    --------
    PretrainedLSTMRegressor : A network that needs no training on the site.
    make_recommended_pipeline : This network, pretrained, in the whole method.

    Notes
    -----
    Each step's input x and the last state h give three gates and a candidate, each with its own
    weights W and bias b. The network's output is linear in the last layer's newest h::

        input, forget, output = sigmoid(W [x, h] + b)
        cell = forget * cell + input * tanh(W [x, h] + b)
        h = output * tanh(cell)

    References
    ----------
    Wang, Ao, Wang, Zhang and Zhang (2024), Scientific Reports, doi:10.1038/s41598-024-59517-2,
    section "SSO-LSTM landslide dynamic displacement prediction model".

    Examples
    --------
    >>> from slopecast import make_windows
    >>> from slopecast.datasets import simulate_slope
    >>> X, y = make_windows(simulate_slope(), "displacement_mm", history=12)
    >>> model = LSTMRegressor(8, max_epochs=5, random_state=0).fit(X[:120], y[:120])
    >>> model.predict(X[-3:]).shape
    (3,)
    """

    pretrained: bool = False

    _cell = FastLSTM
    _parameter_constraints = {
        **_RecurrentRegressor._parameter_constraints,
        "pretrained": ["boolean"],
    }

    def _pretrained_weights(self) -> dict[str, Floats]:
        if not self.pretrained:
            return {}
        fixed = ("hidden_size", "hidden_size_2", "n_layers", "bidirectional", "activation")
        changed = [name for name in fixed if getattr(self, name) != getattr(LSTMRegressor, name)]
        if self.scaling == "standard":
            changed.append("scaling")
        if changed:
            raise ValueError(f"The pretrained weights need {changed} left at their defaults.")
        return shipped_weights(BRANCH_FILE)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # It reads any matrix as the windows of a slope.
        tags.regressor_tags.poor_score = bool(self.pretrained)
        return tags


class GRURegressor(_RecurrentRegressor):
    """Gated recurrent units over each row's window.

    Parameters
    ----------
    hidden_size, hidden_size_2, n_layers, bidirectional, activation
        As in `LSTMRegressor`.
    max_epochs, learning_rate, batch_size, loss, huber_delta, dropout, weight_decay, clip_norm
        As in `LSTMRegressor`.
    early_stopping, validation_fraction, n_iter_no_change, loss_goal, callbacks
        As in `LSTMRegressor`.
    scaling, device, n_threads, random_state
        As in `LSTMRegressor`.

    Attributes
    ----------
    loss_curve_, validation_loss_curve_, scaling_, n_iter_, weights_, history_
        As in `LSTMRegressor`.

    See Also
    --------
    LSTMRegressor : The same with a separate cell state.

    Notes
    -----
    With each step's input x and the last state h::

        reset, update = sigmoid(W [x, h] + b)
        h = update * h + (1 - update) * tanh(W x + b + reset * (U h + c))

    References
    ----------
    "Exploring time series models for landslide prediction: a literature review" (2024),
    Geoenvironmental Disasters 11:25, doi:10.1186/s40677-024-00288-3, section "Model selection".

    Examples
    --------
    >>> from slopecast import make_windows
    >>> from slopecast.datasets import simulate_slope
    >>> X, y = make_windows(simulate_slope(), "displacement_mm", history=12)
    >>> model = GRURegressor(8, max_epochs=5, random_state=0).fit(X[:120], y[:120])
    >>> model.predict(X[-3:]).shape
    (3,)
    """

    _cell = FastGRU


class RNNRegressor(_RecurrentRegressor):
    """A plain (Elman) recurrent network: h = tanh(W [x, h] + b) at each step.

    Parameters
    ----------
    hidden_size, hidden_size_2, n_layers, bidirectional, activation
        As in `LSTMRegressor`.
    max_epochs, learning_rate, batch_size, loss, huber_delta, dropout, weight_decay, clip_norm
        As in `LSTMRegressor`.
    early_stopping, validation_fraction, n_iter_no_change, loss_goal, callbacks
        As in `LSTMRegressor`.
    scaling, device, n_threads, random_state
        As in `LSTMRegressor`.

    Attributes
    ----------
    loss_curve_, validation_loss_curve_, scaling_, n_iter_, weights_, history_
        As in `LSTMRegressor`.

    See Also
    --------
    LSTMRegressor : The same with gates, which keep older steps in reach.

    References
    ----------
    "Exploring time series models for landslide prediction: a literature review" (2024),
    Geoenvironmental Disasters 11:25, doi:10.1186/s40677-024-00288-3, section "Model selection".

    Examples
    --------
    >>> from slopecast import make_windows
    >>> from slopecast.datasets import simulate_slope
    >>> X, y = make_windows(simulate_slope(), "displacement_mm", history=12)
    >>> model = RNNRegressor(8, max_epochs=5, random_state=0).fit(X[:120], y[:120])
    >>> model.predict(X[-3:]).shape
    (3,)
    """

    _cell = nn.RNN
