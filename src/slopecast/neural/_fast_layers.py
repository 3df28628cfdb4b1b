"""torch's LSTM and GRU layers, trained several times faster on the CPU.

On windows of a few steps, torch's own layers spend most of their time outside the matrix products.
"""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn


class _Layer(torch.autograd.Function):
    """Map (step, row, feature) to (step, row, unit), with the parameters of `nn.LSTM`."""

    @staticmethod
    def forward(ctx: Any, is_gru: bool, *tensors: Tensor) -> Tensor:
        # Loading numba takes half a second, which forecasting need not pay.
        from slopecast.neural._gate_kernels import forward

        x, w_x, w_h, b_x, b_h = (tensor.numpy() for tensor in tensors)
        (n_steps, n_rows, n_in), n_units = x.shape, w_h.shape[1]
        reads = np.empty((n_steps + 1, n_in + 1 + n_units, n_rows), np.float32)
        reads[:-1, :n_in], reads[:, n_in] = x.mT, 1
        gates = np.empty((n_steps, 4 * n_units, n_rows), np.float32)
        cells = np.zeros((n_steps + 1, n_units * n_rows), np.float32)
        weights = np.concatenate([w_x, (b_x + b_h)[:, None], w_h], axis=1)
        ctx.n_in, ctx.tape = n_in, (is_gru, weights, reads, gates, cells)
        forward(*ctx.tape)
        return torch.from_numpy(reads[1:, n_in + 1 :].mT)

    @staticmethod
    def backward(ctx: Any, d_output: Tensor) -> tuple[Tensor | None, ...]:
        from slopecast.neural._gate_kernels import backward

        n_in = ctx.n_in
        d_weights, d_reads = backward(*ctx.tape, np.ascontiguousarray(d_output.numpy().mT))
        d_x, d_bias = d_reads[:-1, :n_in].mT, d_weights[:, n_in]
        parts = d_weights[:, :n_in], d_weights[:, n_in + 1 :], d_bias, d_bias
        return None, torch.from_numpy(d_x), *(torch.from_numpy(part.copy()) for part in parts)


def _with_four_gates(w_x: Tensor, w_h: Tensor, b_x: Tensor, b_h: Tensor) -> list[Tensor]:
    """Give the input's and the state's parts of a GRU's candidate a gate each."""

    def with_zeros(values: Tensor, gate: int) -> Tensor:
        blocks = list(values.chunk(3))
        return torch.cat([*blocks[:gate], torch.zeros_like(blocks[0]), *blocks[gate:]])

    return [with_zeros(w_x, 3), with_zeros(w_h, 2), with_zeros(b_x, 3), with_zeros(b_h, 2)]


class FastLayer(nn.RNNBase):
    """One layer over (step, row, feature), which starts from rest and returns no state."""

    def forward(self, sequences: Tensor) -> tuple[Tensor, None]:
        """Return every step's output."""
        if not (sequences.is_cpu and sequences.dtype == torch.float32):
            return super().forward(sequences)[0], None
        run: Any = partial(_Layer.apply, is_gru := self.mode == "GRU")
        onward, *backward = (_with_four_gates(*w) if is_gru else w for w in self.all_weights)
        output = run(sequences, *onward)
        for weights in backward:
            output = torch.cat([output, run(sequences.flip(0), *weights).flip(0)], dim=2)
        return output, None


class FastGRU(FastLayer, nn.GRU):  # type: ignore[misc]
    """A GRU layer."""


class FastLSTM(FastLayer, nn.LSTM):  # type: ignore[misc]
    """An LSTM layer."""

    def __init__(self, n_inputs: int, n_units: int, bidirectional: bool = False) -> None:
        super().__init__(n_inputs, n_units, bidirectional=bidirectional)
        # Forget gates start open, so that the oldest lags reach the output from the first epoch.
        with torch.no_grad():
            for name, bias in self.named_parameters():
                if "bias_ih" in name:
                    bias.view(4, -1)[1] += 1
