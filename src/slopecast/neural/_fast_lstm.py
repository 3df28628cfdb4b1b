"""torch's LSTM layer, trained several times faster on the CPU.

On windows of a few steps, torch's own layer spends most of its time outside the matrix products.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn


class _Layer(torch.autograd.Function):
    """Map (step, feature, row) to (step, unit, row). Rows come last to make each gate one block."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, w_x: Tensor, w_h: Tensor, b_x: Tensor, b_h: Tensor) -> Tensor:
        # Loading numba takes half a second, which forecasting need not pay.
        from slopecast.neural._lstm_kernel import step

        (n_steps, n_in, n_rows), n_units = x.shape, w_h.shape[1]
        weights = torch.cat([w_x, (b_x + b_h)[:, None], w_h], dim=1)
        # Each step multiplies its input, a 1 for the bias, and the last hidden state.
        reads = np.empty((n_steps + 1, n_in + 1 + n_units, n_rows), np.float32)
        reads[:-1, :n_in], reads[:, n_in] = x.numpy(), 1
        hidden = reads[:, n_in + 1 :].reshape(n_steps + 1, -1)
        gates = np.empty((n_steps, 4, n_units * n_rows), np.float32)
        cells = np.empty_like(hidden)
        cells[0] = 0
        # The first hidden state is zero, so its part of the product is left out.
        operands = [(weights[:, : n_in + 1], torch.from_numpy(reads[0, : n_in + 1]))]
        operands += [(weights, torch.from_numpy(read)) for read in reads[1:-1]]
        for t, pair in enumerate(operands):
            torch.mm(*pair, out=torch.from_numpy(gates[t].reshape(-1, n_rows)))
            step(gates[t], cells[t], cells[t + 1], hidden[t + 1])
        ctx.tape = operands, gates, cells, weights.shape
        return torch.from_numpy(reads[1:, n_in + 1 :])

    @staticmethod
    def backward(ctx: Any, d_output: Tensor) -> tuple[Tensor, ...]:
        from slopecast.neural._lstm_kernel import step_back

        operands, gates, cells, shape = ctx.tape
        outputs = d_output.numpy()
        n_steps, n_units, n_rows = outputs.shape
        n_in = shape[1] - 1 - n_units
        d_weights = torch.zeros(shape, dtype=torch.float32)
        d_reads = np.empty((n_steps + 1, shape[1], n_rows), np.float32)
        d_reads[-1] = 0
        d_gates, d_cell = np.empty_like(gates[0]), np.zeros_like(cells[0])
        d_product = torch.from_numpy(d_gates.reshape(-1, n_rows))
        for t in reversed(range(n_steps)):
            (weights, read), d_hidden = operands[t], d_reads[t + 1, n_in + 1 :]
            d_hidden += outputs[t]
            step_back(gates[t], cells[t], cells[t + 1], d_hidden.ravel(), d_cell, d_gates)
            (d_weights if t else d_weights[:, : n_in + 1]).addmm_(d_product, read.T)
            torch.mm(
                weights.T,
                d_product,
                out=torch.from_numpy(d_reads[t, : n_in + 1 + n_units * (t > 0)]),
            )
        d_bias = d_weights[:, n_in]
        d_x = torch.from_numpy(d_reads[:-1, :n_in])
        return d_x, d_weights[:, :n_in], d_weights[:, n_in + 1 :], d_bias, d_bias


class FastLSTM(nn.LSTM):
    """One LSTM layer over (step, row, feature), which starts from rest and returns no state."""

    def __init__(self, n_inputs: int, n_units: int, bidirectional: bool = False) -> None:
        super().__init__(n_inputs, n_units, bidirectional=bidirectional)
        # Forget gates start open, so that the oldest lags reach the output from the first epoch.
        with torch.no_grad():
            for name, bias in self.named_parameters():
                if "bias_ih" in name:
                    bias.view(4, -1)[1] += 1

    def forward(self, sequences: Tensor) -> tuple[Tensor, None]:  # type: ignore[override]
        """Return every step's output."""
        if not (sequences.is_cpu and sequences.dtype == torch.float32):
            return super().forward(sequences)[0], None
        run: Any = _Layer.apply
        onward, *backward = self.all_weights
        output = run(sequences.mT, *onward)
        for weights in backward:
            output = torch.cat([output, run(sequences.mT.flip(0), *weights).flip(0)], dim=1)
        return output.mT, None
