"""The pretrained network, written once for NumPy (to forecast) and for torch (to learn).

An LSTM reads the recent past. Its summary and the record's state pass through a trunk, and a head
answers for each horizon. The answer is chiefly a weighted mean of simple guesses, so a record on
which they agree, such as a straight line, is carried on exactly.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from slopecast._utils import Floats
from slopecast.neural.pretrained.features import Inputs, feature_names

QUANTILES = (0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99)
MEDIAN = QUANTILES.index(0.5)
MAX_HORIZON = 96
LSTM_WIDTH = 32
TRUNK_WIDTH = 256
HEAD_WIDTH = 128

# Each layer's matrix, as (output, input), under "<layer>.weight", and its "<layer>.bias".
Weights = Mapping[str, Any]


def layer_shapes() -> dict[str, tuple[int, int]]:
    """Return each layer's numbers of outputs and inputs."""
    sizes = Inputs(*map(len, feature_names()))
    per_centre = sizes.guesses + sizes.corrections + 2
    return {
        "lstm_input": (4 * LSTM_WIDTH, sizes.spans),
        "lstm_memory": (4 * LSTM_WIDTH, LSTM_WIDTH),
        "trunk_1": (TRUNK_WIDTH, sizes.state + LSTM_WIDTH),
        "trunk_2": (TRUNK_WIDTH, TRUNK_WIDTH),
        "from_trunk": (HEAD_WIDTH, TRUNK_WIDTH),
        "from_ahead": (HEAD_WIDTH, sizes.ahead),
        "head": (HEAD_WIDTH, HEAD_WIDTH),
        "answer_mean": (per_centre, HEAD_WIDTH),
        "answer_median": (per_centre, HEAD_WIDTH),
        "answer_gaps": (2 * MEDIAN, HEAD_WIDTH),
    }


@dataclass(frozen=True)
class Backend:
    """An array library, and the standard layers that it supplies."""

    arrays: Any
    linear: Callable[[Any, Any, Any], Any]
    silu: Callable[[Any], Any]
    softmax: Callable[[Any], Any]
    lstm: Callable[[Any, Weights], Any]
    full_precision: Callable[[Any], Any]


def _linear(values: Floats, weight: Floats, bias: Floats) -> Floats:
    flat = values.reshape(-1, values.shape[-1]) @ weight.T
    flat += bias
    return flat.reshape(*values.shape[:-1], -1)


def _sigmoid(values: Floats) -> Floats:
    """Return the logistic function by way of tanh, which cannot overflow."""
    result = values * 0.5
    np.tanh(result, out=result)
    result *= 0.5
    result += 0.5
    return result


def _lstm(spans: Floats, weights: Weights) -> Floats:
    """Return the last output of an LSTM, whose gates are in torch's order."""
    from_input = _linear(spans, weights["lstm_input.weight"], weights["lstm_input.bias"])
    cell: Floats = np.zeros((len(spans), LSTM_WIDTH))
    output = cell
    for span in range(spans.shape[1]):
        gates = _linear(output, weights["lstm_memory.weight"], weights["lstm_memory.bias"])
        gates += from_input[:, span]
        by_gate = gates.reshape(-1, 4, LSTM_WIDTH).swapaxes(0, 1)
        input_gate, forget_gate, output_gate = _sigmoid(by_gate[[0, 1, 3]])
        cell = forget_gate * cell + input_gate * np.tanh(by_gate[2])
        output = output_gate * np.tanh(cell)
    return output


NUMPY = Backend(
    arrays=np,
    linear=_linear,
    silu=lambda values: values * _sigmoid(values),
    softmax=lambda values: softmax(values, axis=-1),
    lstm=_lstm,
    full_precision=lambda values: values,
)


def _centre(answer: Any, inputs: Inputs, backend: Backend) -> Any:
    """Return gain * (mean of the guesses) + (mean of the corrections) + a free term."""
    arrays = backend.arrays
    n_guesses = inputs.guesses.shape[-1]
    guess = (backend.softmax(2 * answer[..., :n_guesses]) * inputs.guesses).sum(-1)
    correction = (backend.softmax(2 * answer[..., n_guesses:-2]) * inputs.corrections).sum(-1)
    gain = arrays.exp(answer[..., -2].clip(-6, 6) / 3)
    free = arrays.sinh(answer[..., -1].clip(-8, 8)) / 3
    return (gain * guess + correction + free)[..., None]


def apply_network(weights: Weights, inputs: Inputs, backend: Backend = NUMPY) -> Any:
    """Return (request, horizon, the mean and then `QUANTILES`), in the inputs' unit."""
    arrays = backend.arrays

    def layer(name: str, values: Any) -> Any:
        return backend.linear(values, weights[f"{name}.weight"], weights[f"{name}.bias"])

    recent = backend.lstm(inputs.spans, weights)
    trunk = backend.silu(layer("trunk_1", arrays.concatenate([inputs.state, recent], axis=-1)))
    trunk = trunk + backend.silu(layer("trunk_2", trunk))
    head = backend.silu(layer("from_trunk", trunk)[:, None] + layer("from_ahead", inputs.ahead))
    head = head + backend.silu(layer("head", head))

    # The median is the easier to learn, so the mean is found as a change to its recipe.
    for_median = backend.full_precision(layer("answer_median", head))
    for_mean = for_median + backend.full_precision(layer("answer_mean", head)) / 2
    mean = _centre(for_mean, inputs, backend)
    median = _centre(for_median, inputs, backend)
    # Quantiles are built outward from the median by positive gaps, so they never cross.
    gaps = arrays.exp(2 * backend.full_precision(layer("answer_gaps", head)).clip(-5, 6) - 1)
    lower = median - gaps[..., :MEDIAN].cumsum(-1)
    upper = median + gaps[..., MEDIAN:].cumsum(-1)
    return arrays.concatenate([mean, arrays.flip(lower, (-1,)), median, upper], axis=-1)
