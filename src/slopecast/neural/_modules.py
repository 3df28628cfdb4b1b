"""torch modules that read windows, weigh guesses and add forecasts; none knows of training."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from math import prod

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.functional import silu

from slopecast.neural._row_inputs import GUESSES, RowInputs

ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "identity": nn.Identity,
    "relu": nn.ReLU,
    "leaky_relu": nn.LeakyReLU,
    "tanh": nn.Tanh,
    "sigmoid": nn.Sigmoid,
}

# Builds a network from its numbers of steps, channels and outputs.
BuildBody = Callable[[int, int, int], nn.Module]
Shapes = Sequence[Sequence[int]]

WIDTH = 96
_LARGEST_LOG_GAIN = 2


def after_layer(activation: str, dropout: float) -> nn.Sequential:
    """Return what follows each hidden layer; it is empty if it would change nothing."""
    modules = nn.Sequential()
    if activation != "identity":
        modules.append(ACTIVATIONS[activation]())
    if dropout:
        modules.append(nn.Dropout(dropout))
    return modules


class Recurrent(nn.Module):
    """Recurrent layers of any sizes, read out linearly from their last state or by attention."""

    def __init__(
        self,
        cell: Callable[..., nn.Module],
        sizes: list[int],
        n_outputs: int,
        after: nn.Sequential,
        *,
        bidirectional: bool = False,
        attention: bool = False,
    ) -> None:
        super().__init__()
        n_directions = 2 if bidirectional else 1
        width = sizes[0]
        self.layers = nn.ModuleList()
        for n_units in sizes[1:]:
            self.layers.append(cell(width, n_units, bidirectional=bidirectional))
            width = n_directions * n_units
        self.after = after
        self.bidirectional = bidirectional
        self.head = nn.Linear(width, n_outputs)
        self.attend: nn.Module | None = None
        if attention:
            self.attend = nn.Sequential(
                nn.Linear(width, width), nn.Tanh(), nn.Linear(width, 1, bias=False)
            )

    def _summary(self, states: Tensor) -> Tensor:
        if self.attend is not None:
            return (torch.softmax(self.attend(states), dim=0) * states).sum(dim=0)
        if self.bidirectional:
            # The backward half has read the whole window when it reaches the oldest step.
            onward, backward = states.chunk(2, dim=2)
            return torch.cat([onward[-1], backward[0]], dim=1)
        return states[-1]

    def forward(self, sequences: Tensor) -> Tensor:
        """Map (row, step, channel) to (row, output)."""
        states = sequences.transpose(0, 1)
        for layer in self.layers:
            states = self.after(layer(states)[0])
        output: Tensor = self.head(self._summary(states))
        return output


class CausalConvolution(nn.Conv1d):
    """A convolution over (row, step, channel) in which a step sees only itself and older ones."""

    def forward(self, sequences: Tensor) -> Tensor:
        """Keep the number of steps."""
        reach = self.dilation[0] * (self.kernel_size[0] - 1)
        return super().forward(functional.pad(sequences.mT, (reach, 0))).mT


class _ResidualBlock(nn.Module):
    def __init__(self, n_in: int, width: int, size: int, dilation: int, after: nn.Module) -> None:
        super().__init__()
        self.first = CausalConvolution(n_in, width, size, dilation=dilation)
        self.second = CausalConvolution(width, width, size, dilation=dilation)
        self.skip = nn.Identity() if n_in == width else nn.Linear(n_in, width)
        self.after = after

    def forward(self, sequences: Tensor) -> Tensor:
        change = self.after(self.second(self.after(self.first(sequences))))
        output: Tensor = self.skip(sequences) + change
        return output


class TemporalConvolutions(nn.Module):
    """Residual blocks whose dilation doubles, read out linearly at the newest step."""

    def __init__(self, sizes: list[int], kernel: int, n_outputs: int, after: nn.Module) -> None:
        super().__init__()
        self.blocks = nn.Sequential()
        for depth, (n_inputs, width) in enumerate(pairwise(sizes)):
            self.blocks.append(_ResidualBlock(n_inputs, width, kernel, 2**depth, after))
        self.head = nn.Linear(sizes[-1], n_outputs)

    def forward(self, sequences: Tensor) -> Tensor:
        """Map (row, step, channel) to (row, output)."""
        output: Tensor = self.head(self.blocks(sequences)[:, -1])
        return output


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
