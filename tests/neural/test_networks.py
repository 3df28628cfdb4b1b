from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.special import softmax
from torch import nn
from torch.utils.data import TensorDataset

import slopecast as sc
from slopecast.neural._fast_layers import FastGRU, FastLSTM
from slopecast.neural._modules import ACTIVATIONS, CausalConvolution
from slopecast.neural._training import Progress, train

NETWORKS = [
    sc.RNNRegressor,
    sc.GRURegressor,
    sc.LSTMRegressor,
    sc.TCNRegressor,
    sc.CNNLSTMRegressor,
    sc.CNNBiGRUAttentionRegressor,
]


@pytest.mark.parametrize("bidirectional", [False, True])
@pytest.mark.parametrize(("shape", "size"), [((4, 33, 3), 1), ((1, 1, 1), 1), ((9, 5, 7), 30)])
@pytest.mark.parametrize("kind", [FastLSTM, FastGRU])
def test_fast_layer_matches_torchs_in_output_and_gradient(kind, shape, size, bidirectional):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        fast = kind(shape[2], 5, bidirectional=bidirectional)
        stock = getattr(nn, fast.mode)(shape[2], 5, bidirectional=bidirectional).double()
        inputs, pull = size * torch.randn(shape), torch.randn(*shape[:2], 5 + 5 * bidirectional)
    stock.load_state_dict(fast.state_dict())
    results = []
    for layer, x in ((fast, inputs.clone()), (stock, inputs.double())):
        output = layer(x.requires_grad_())[0]
        (output * pull).sum().backward()
        results.append([output.detach(), x.grad, *(p.grad for p in layer.parameters())])
    for ours, theirs in zip(*results, strict=True):
        assert_allclose(ours, theirs, 1e-4, 3e-6 * size)


@pytest.fixture(scope="module")
def lagged():
    rain = pd.Series(np.random.default_rng(0).gamma(1, size=300))
    table = pd.DataFrame({"x": rain.shift(6, fill_value=0).cumsum(), "rain": rain})
    return sc.make_windows(table, "x", history=6, horizon=2)


@pytest.mark.parametrize(
    ("network", "options"),
    [*((network, {}) for network in NETWORKS), (sc.LSTMRegressor, {"bidirectional": True})],
)
def test_learns_from_the_oldest_lag(network, options, lagged):
    X, y = lagged
    model = network(16, max_epochs=200, learning_rate=0.01, random_state=0, **options)
    model.set_params(scaling="standard")
    assert model.fit(X[:230], y[:230]).score(X[232:], y[232:]) > 0.85


@pytest.mark.parametrize("network", [*NETWORKS, sc.BPRegressor])
def test_each_activation_acts(network, lagged):
    X, y = lagged
    models = [network(4, max_epochs=1, activation=name, random_state=0) for name in ACTIVATIONS]
    assert len({model.fit(X, y).predict(X).sum() for model in models}) == len(ACTIVATIONS)


def test_convolution_by_hand():
    layer = CausalConvolution(1, 1, 2, dilation=2, bias=False)
    layer.weight.data = torch.tensor([[[10.0, 1.0]]])
    assert layer(torch.tensor([[[1.0], [2], [3], [4]]])).flatten().tolist() == [1, 2, 13, 24]


@pytest.mark.parametrize(("n_steps", "n_blocks"), [(1, 1), (5, 1), (6, 2), (13, 2), (52, 4)])
def test_tcn_has_the_fewest_blocks_that_reach_the_oldest_step(n_steps, n_blocks):
    module = sc.TCNRegressor(activation="tanh")._build_module(n_steps, 1, 1)
    window = torch.ones(1, n_steps, 1, requires_grad=True)
    module(window).backward()
    assert len(module.blocks) == n_blocks
    assert window.grad.all()


def test_bidirectional_readout_is_torchs_final_state():
    module = sc.GRURegressor(3, n_layers=1, bidirectional=True)._build_module(5, 2, 1)
    rows = torch.arange(40.0).reshape(4, 5, 2).sin()
    final = nn.GRU.forward(module.layers[0], rows.transpose(0, 1))[1]
    assert torch.allclose(module(rows), module.head(torch.cat(tuple(final), dim=1)), atol=1e-6)


def test_attention_is_a_softmax_over_steps():
    module = sc.CNNBiGRUAttentionRegressor(3, n_filters=2)._build_module(5, 2, 1)[-1]
    row = torch.arange(10.0).reshape(1, 5, 2).sin()
    with torch.no_grad():
        states, output = nn.GRU.forward(module.layers[0], row[0])[0].numpy(), module(row).item()
    w = {name: value.numpy() for name, value in module.state_dict().items()}
    scores = np.tanh(states @ w["attend.0.weight"].T + w["attend.0.bias"]) @ w["attend.2.weight"][0]
    assert output == pytest.approx(
        softmax(scores) @ states @ w["head.weight"][0] + w["head.bias"][0], abs=1e-6
    )


@pytest.mark.parametrize("clip_norm", [None, 0.05])
def test_training_matches_a_plain_torch_loop(clip_norm):
    x, y = torch.arange(120.0).reshape(10, 4, 3).sin(), torch.arange(10.0).cos()[:, None]
    ours = sc.LSTMRegressor(5)._build_module(4, 3, 1)
    # In double precision the module runs torch's own layer.
    plain, progress = deepcopy(ours).double(), Progress(patience=None, goal=0)
    settings = {"learning_rate": 0.01, "weight_decay": 0.1, "clip_norm": clip_norm}
    data = TensorDataset(x, y, torch.ones(10, 1))
    train(
        ours,
        data,
        None,
        progress,
        max_epochs=20,
        batch_size=None,
        huber_delta=None,
        device="cpu",
        **settings,
    )
    optimizer, losses = torch.optim.AdamW(plain.parameters(), 0.01, weight_decay=0.1), []
    for _ in range(20):
        optimizer.zero_grad()
        losses.append(nn.functional.mse_loss(plain(x.double()), y.double()))
        losses[-1].backward()
        nn.utils.clip_grad_norm_(plain.parameters(), clip_norm or np.inf)
        optimizer.step()
    assert_allclose(progress.losses, [loss.item() for loss in losses], 1e-4)
