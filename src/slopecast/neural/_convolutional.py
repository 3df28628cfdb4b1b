"""Regressors that start with convolutions along the window."""

from dataclasses import dataclass
from math import ceil, log2
from numbers import Integral
from typing import ClassVar

from torch import nn

from slopecast._utils import COUNT, Interval
from slopecast.neural._base import NetworkRegressor
from slopecast.neural._fast_layers import FastGRU, FastLSTM
from slopecast.neural._modules import (
    CausalConvolution,
    Recurrent,
    TemporalConvolutions,
    after_layer,
)

_KERNEL = Interval(Integral, 2, None, closed="left")


@dataclass(repr=False, eq=False, kw_only=True)
class TCNRegressor(NetworkRegressor):
    """A temporal convolutional network: residual blocks of two dilated, causal convolutions.

    The dilation doubles from block to block, so n blocks reach back 2 (kernel_size - 1) (2^n - 1)
    steps.

    Parameters
    ----------
    hidden_size : int, default=32
        Filters in each convolution.
    kernel_size : int, default=3
        Steps that each convolution reads.
    n_layers : int, optional
        Blocks. By default, the fewest that reach the window's oldest step.
    activation : str, default="relu"
        Applied after each convolution.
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
    CNNLSTMRegressor : One convolution, then a recurrent network.

    References
    ----------
    "Exploring time series models for landslide prediction: a literature review" (2024),
    Geoenvironmental Disasters 11:25, doi:10.1186/s40677-024-00288-3, section "Model selection".

    Examples
    --------
    >>> from slopecast import make_windows
    >>> from slopecast.datasets import simulate_slope
    >>> X, y = make_windows(simulate_slope(), "displacement_mm", history=12)
    >>> model = TCNRegressor(8, max_epochs=5, random_state=0).fit(X[:120], y[:120])
    >>> model.predict(X[-3:]).shape
    (3,)
    """

    kernel_size: int = 3
    n_layers: int | None = None

    _parameter_constraints = {
        **NetworkRegressor._parameter_constraints,
        "kernel_size": [_KERNEL],
        "n_layers": [COUNT, None],
    }

    def _build_module(self, n_steps: int, n_channels: int, n_outputs: int) -> nn.Module:
        kernel = int(self.kernel_size)
        first_reach = 2 * (kernel - 1)
        enough = ceil(log2((n_steps - 1) / first_reach + 1))
        n_blocks = self.n_layers or max(enough, 1)
        sizes = [n_channels, *[int(self.hidden_size)] * n_blocks]
        return TemporalConvolutions(sizes, kernel, n_outputs, self._after_layer())


@dataclass(repr=False, eq=False, kw_only=True)
class _HybridRegressor(NetworkRegressor):
    n_filters: int = 16
    kernel_size: int = 3
    n_layers: int = 1

    _cell: ClassVar[type[nn.Module]]
    _options: ClassVar[dict[str, bool]] = {}
    _parameter_constraints = {
        **NetworkRegressor._parameter_constraints,
        "n_filters": [COUNT],
        "kernel_size": [_KERNEL],
        "n_layers": [COUNT],
    }

    def _build_module(self, n_steps: int, n_channels: int, n_outputs: int) -> nn.Module:
        sizes = [int(self.n_filters), *[int(self.hidden_size)] * self.n_layers]
        between = after_layer("identity", self.dropout)
        return nn.Sequential(
            CausalConvolution(n_channels, sizes[0], int(self.kernel_size)),
            self._after_layer(),
            Recurrent(self._cell, sizes, n_outputs, between, **self._options),
        )


class CNNLSTMRegressor(_HybridRegressor):
    """A causal convolution, then an LSTM.

    Parameters
    ----------
    hidden_size : int, default=32
        Units in each recurrent layer.
    n_layers : int, default=1
        Recurrent layers.
    n_filters : int, default=16
        Channels that the convolution gives.
    kernel_size : int, default=3
        Steps that the convolution reads.
    activation : str, default="relu"
        Applied after the convolution.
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
    TCNRegressor : Convolutions alone.

    References
    ----------
    "Exploring time series models for landslide prediction: a literature review" (2024),
    Geoenvironmental Disasters 11:25, doi:10.1186/s40677-024-00288-3, section "Model selection".

    Examples
    --------
    >>> from slopecast import make_windows
    >>> from slopecast.datasets import simulate_slope
    >>> X, y = make_windows(simulate_slope(), "displacement_mm", history=12)
    >>> model = CNNLSTMRegressor(8, max_epochs=5, random_state=0).fit(X[:120], y[:120])
    >>> model.predict(X[-3:]).shape
    (3,)
    """

    _cell = FastLSTM


class CNNBiGRUAttentionRegressor(_HybridRegressor):
    """A causal convolution, a bidirectional GRU, and additive attention over the window's steps.

    The forecast is linear in the mean of the steps' states h, weighted by softmax(v tanh(W h + b)).

    Parameters
    ----------
    hidden_size, n_layers, n_filters, kernel_size, activation
        As in `CNNLSTMRegressor`.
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
    CNNLSTMRegressor : The same with an LSTM, read at its newest step.

    References
    ----------
    "Exploring time series models for landslide prediction: a literature review" (2024),
    Geoenvironmental Disasters 11:25, doi:10.1186/s40677-024-00288-3, section "Model selection".

    Examples
    --------
    >>> from slopecast import make_windows
    >>> from slopecast.datasets import simulate_slope
    >>> X, y = make_windows(simulate_slope(), "displacement_mm", history=12)
    >>> model = CNNBiGRUAttentionRegressor(8, max_epochs=5, random_state=0).fit(X[:120], y[:120])
    >>> model.predict(X[-3:]).shape
    (3,)
    """

    _cell = FastGRU
    _options = {"bidirectional": True, "attention": True}
