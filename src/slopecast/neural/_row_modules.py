"""torch modules that weigh a row's guesses, and that add up several networks' forecasts."""

from collections.abc import Callable, Sequence
from math import prod

import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from slopecast.neural._guesses import GUESSES
from slopecast.neural._row_inputs import RowInputs

# Builds a network from its numbers of steps, channels and outputs.
BuildBody = Callable[[int, int, int], nn.Module]
Shapes = Sequence[Sequence[int]]

WIDTH = 96
_LARGEST_LOG_GAIN = 2


class GuessMixer(nn.Module):
    """Forecast each component as gain * (a weighted mean of its guesses) + a free term, and add.

    The body reads the component's spans beside the whole target's and the triggers'. The last
    layer starts at 0, so an untrained network weighs the guesses by their misses alone.
    """

    def __init__(self, build_body: BuildBody, shapes: Shapes) -> None:
        super().__init__()
        self.shapes = RowInputs(*shapes)
        n_spans, n_channels = self.shapes.spans
        self.body = build_body(n_spans, self.shapes.own_spans[-1] + n_channels, WIDTH)
        self.from_state = nn.Linear(self.shapes.state[-1], WIDTH)
        self.trunk = nn.Linear(WIDTH, WIDTH)
        self.from_ahead = nn.Linear(self.shapes.ahead[-1], WIDTH)
        self.answer = nn.Linear(WIDTH, len(GUESSES) + 3)
        nn.init.zeros_(self.answer.weight)
        nn.init.zeros_(self.answer.bias)

    def velocity(self, inputs: RowInputs) -> Tensor:
        """Return the mean velocity up to each horizon in the row's unit, as (row, horizon)."""
        n_rows, n_components = inputs.own_share.shape
        shared = inputs.spans[:, None].expand(-1, n_components, -1, -1)
        sequences = torch.cat([inputs.own_spans, shared], dim=-1).flatten(0, 1)
        summary = self.body(sequences).reshape(n_rows, n_components, -1)
        hidden = self.trunk(silu(summary + self.from_state(inputs.state)[:, None]))
        answer = self.answer(silu(hidden[:, :, None] + self.from_ahead(inputs.ahead)[:, None]))

        favour, sharpness, log_gain, free = answer.split([len(GUESSES), 1, 1, 1], dim=-1)
        trust = inputs.trust[:, None, None] * (1 + sharpness.tanh() / 2)
        mean = (torch.softmax(trust + 2 * favour, dim=-1) * inputs.own_guesses).sum(-1, True)
        gain = (log_gain / 2).clamp(-_LARGEST_LOG_GAIN, _LARGEST_LOG_GAIN).exp()
        velocities: Tensor = gain * mean + free / 3 * inputs.own_share[..., None, None]
        return velocities.sum(dim=1)[..., 0]

    def forward(self, rows: Tensor) -> Tensor:
        """Take the fields of `RowInputs`, flattened and side by side."""
        fields = torch.split(rows, [prod(shape) for shape in self.shapes], dim=1)
        shaped = (
            field.reshape(-1, *shape) for field, shape in zip(fields, self.shapes, strict=True)
        )
        return self.velocity(RowInputs(*shaped))


class Sum(nn.Module):
    """Add networks' outputs. A row holds, for each in turn, its inputs and its outputs' units."""

    def __init__(self, networks: list[nn.Module], shapes: Shapes, n_outputs: int) -> None:
        super().__init__()
        self.networks = nn.ModuleList(networks)
        self.shapes = shapes
        self.widths = [width for shape in shapes for width in (prod(shape), n_outputs)]

    def forward(self, rows: Tensor) -> Tensor:
        """Map (row, column) to (row, output)."""
        blocks = torch.split(rows, self.widths, dim=1)
        parts = zip(self.networks, self.shapes, blocks[::2], blocks[1::2], strict=True)
        outputs = [net(inputs.reshape(-1, *shape)) * unit for net, shape, inputs, unit in parts]
        return torch.stack(outputs).sum(dim=0)
