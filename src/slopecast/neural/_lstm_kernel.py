"""One step of an LSTM's gates, and its gradient, compiled. Arrays are flat and float32.

`gates` is (4, n), in torch's order: input, forget, candidate, output.
"""

import numpy as np

from slopecast._typing import Floats
from slopecast.signal._compile import compiled, inlined

_F = np.float32


@inlined
def _tanh(x: np.float32) -> np.float32:
    """Return tanh to 3e-7 without a library call, which would keep loops from vectorising.

    Lambert's continued fraction gives p / q for half the argument, and the angle is doubled.
    """
    u = min(max(_F(0.5) * x, _F(-4.5)), _F(4.5))
    s = u * u
    p = u * (_F(135135) + s * (_F(17325) + s * (_F(378) + s)))
    q = _F(135135) + s * (_F(62370) + s * (_F(3150) + s * _F(28)))
    return _F(2) * p * q / (p * p + q * q)


@compiled
def _sigmoids(values: Floats) -> None:
    for j in range(len(values)):
        values[j] = _F(0.5) + _F(0.5) * _tanh(_F(0.5) * values[j])


@compiled
def step(gates: Floats, before: Floats, cell: Floats, hidden: Floats) -> None:
    """Squash `gates` in place, and fill `cell` and `hidden` from the cell `before`."""
    write, keep, new, show = gates[0], gates[1], gates[2], gates[3]
    for gate in (write, keep, show):
        _sigmoids(gate)
    for j in range(len(new)):
        new[j] = _tanh(new[j])
    for j in range(len(new)):
        cell[j] = keep[j] * before[j] + write[j] * new[j]
        hidden[j] = show[j] * _tanh(cell[j])


@compiled
def step_back(
    gates: Floats, before: Floats, cell: Floats, d_hidden: Floats, d_cell: Floats, d_gates: Floats
) -> None:
    """Fill `d_gates`, and move the cell's gradient `d_cell` one step back."""
    write, keep, new, show = gates[0], gates[1], gates[2], gates[3]
    d_write, d_keep, d_new, d_show = d_gates[0], d_gates[1], d_gates[2], d_gates[3]
    one = _F(1)
    for j in range(len(cell)):
        shown = _tanh(cell[j])
        d_cell[j] += d_hidden[j] * show[j] * (one - shown * shown)
        d_show[j] = d_hidden[j] * shown * show[j] * (one - show[j])
    for j in range(len(cell)):
        d_write[j] = d_cell[j] * new[j] * write[j] * (one - write[j])
        d_new[j] = d_cell[j] * write[j] * (one - new[j] * new[j])
    for j in range(len(cell)):
        d_keep[j] = d_cell[j] * before[j] * keep[j] * (one - keep[j])
        d_cell[j] *= keep[j]
