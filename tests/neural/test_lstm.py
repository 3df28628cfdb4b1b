import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import torch
from estimators import small_lstm
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from slopecast import BPRegressor, make_windows


def test_forecast_matches_the_lstm_equations(windows):
    X, y = windows
    model = small_lstm(hidden_size=5, hidden_size_2=3, scaling="standard").fit(X, y)
    w = model.weights_
    channels = X.to_numpy().reshape(len(X), 2, -1)
    inputs = (channels[-1].T - channels.mean(axis=(0, 2))) / channels.std(axis=(0, 2))
    for layer, size in enumerate((5, 3)):
        hidden, cell, outputs = np.zeros(size), np.zeros(size), []
        for x in inputs:
            gates = sum(
                w[f"layers.{layer}.weight_{kind}_l0"] @ v + w[f"layers.{layer}.bias_{kind}_l0"]
                for kind, v in (("ih", x), ("hh", hidden))
            )
            write, keep, new, show = gates.reshape(4, size)
            cell = expit(keep) * cell + expit(write) * np.tanh(new)
            hidden = expit(show) * np.tanh(cell)
            outputs.append(hidden)
        inputs = outputs
    expected = y.mean() + y.std(ddof=0) * (w["head.weight"] @ hidden + w["head.bias"])
    assert_allclose(model.predict(X[-1:]), expected)


@pytest.mark.parametrize("options", [{}, {"n_layers": 1}, {"n_layers": 3, "batch_size": 64}])
def test_learns_a_lagged_driver_for_several_steps(options):
    rain = pd.Series(np.random.default_rng(0).gamma(1, size=400))
    table = pd.DataFrame({"x": rain.shift(2, fill_value=0).cumsum(), "rain": rain})
    X, y = make_windows(table, "x", history=3, horizon=2)
    model = small_lstm(scaling="standard", max_epochs=80, learning_rate=0.02, **options)
    model.fit(X[:300], y[:300])
    assert model.score(X[302:], y[302:]) > 0.95
    assert len(model.loss_curve_) == model.n_iter_ == 80


@pytest.mark.parametrize(
    "option",
    [
        {"dropout": 0.3},
        {"weight_decay": 0.5},
        {"clip_norm": 1e-3},
        {"batch_size": 16},
        {"loss": "mse"},
        {"random_state": 1},
    ],
    ids=str,
)
def test_each_option_acts_repeatably(windows, option):
    X, y = windows
    plain, first, second = (small_lstm(**o).fit(X, y).predict(X) for o in ({}, option, option))
    assert_array_equal(first, second)
    assert np.abs(first - plain).max() > 1e-4


def test_huber_and_weights_resist_outliers():
    X, y = np.zeros((100, 1)), np.r_[np.zeros(95), np.full(5, 100.0)]
    fit = lambda weight=None, **o: small_lstm(max_epochs=200, **o).fit(X, y, weight).predict(X)[0]  # noqa: E731
    assert fit() == pytest.approx(5, abs=0.1)
    assert fit(loss="huber", huber_delta=0.01) == pytest.approx(0, abs=0.5)
    assert fit(np.where(y > 0, 19, 1)) == pytest.approx(50, abs=0.5)


def test_early_stopping_holds_out_the_newest_rows_and_keeps_the_best_weights(windows):
    X, y = windows
    order = np.random.default_rng(0).permutation(len(X))
    model = small_lstm(max_epochs=500, learning_rate=0.03, early_stopping=True, n_iter_no_change=5)
    model.set_params(scaling="standard")
    curve = model.fit(X.iloc[order], y.iloc[order]).validation_loss_curve_
    assert model.n_iter_ == curve.argmin() + 6 < 500
    error = (model.predict(X[-30:]) - y[-30:]) / y[:-30].std(ddof=0)
    assert np.mean(error**2) == pytest.approx(curve.min(), rel=1e-3)


def test_bp_stops_at_its_goal(windows):
    curve = BPRegressor(loss_goal=0.2, random_state=0).fit(*windows).loss_curve_
    assert curve[-1] < 0.2 <= curve[:-1].min()


def test_global_state_is_untouched(windows):
    def state():
        numpy_state = np.random.get_state()  # noqa: NPY002
        seeds = torch.get_rng_state().tolist(), numpy_state[1].tolist(), numpy_state[2]
        return seeds, random.getstate(), torch.get_num_threads()

    before = state()
    small_lstm(dropout=0.2, batch_size=32).fit(*windows).predict(windows[0])
    assert state() == before


def test_fits_in_threads_agree(windows):
    def fit(_):
        return small_lstm(dropout=0.2).fit(*windows).predict(windows[0])

    with ThreadPoolExecutor(2) as pool:
        assert_array_equal(*pool.map(fit, range(2)))


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_a_missing_gpu_is_named(windows):
    with pytest.raises(ValueError, match="no GPU"):
        small_lstm(device="cuda").fit(*windows)
