import pickle

import numpy as np
import pytest
import torch
from estimators import small_lstm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from skorch import callbacks

import slopecast as sc


def forecast(windows, **options):
    return small_lstm(**options).fit(*windows).predict(windows[0])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"scaling": "standard"},
        {"scaling": "standard", "batch_size": 32, "n_layers": 3, "weight_decay": 0.3},
        {"scaling": "standard", "clip_norm": 0.05, "early_stopping": True},
        {"loss": "huber", "dropout": 0.1},
    ],
    ids=str,
)
def test_skorchs_own_step_equals_the_lean_one(table, options):
    X, y = sc.make_windows(table, "displacement_mm", history=6, horizon=2)
    weights = np.linspace(0.1, 2, len(X))
    lean, stock = (
        small_lstm(callbacks=listed, **options).fit(X, y, weights)
        for listed in (None, [callbacks.Callback()])
    )
    assert_allclose(stock.loss_curve_, lean.loss_curve_, 1e-4)
    assert_allclose(stock.predict(X), lean.predict(X), atol=1e-3)


def test_a_scheduler_sets_the_rate(windows):
    freeze = callbacks.LRScheduler("StepLR", step_size=3, gamma=0.0)
    model = clone(small_lstm(callbacks=[freeze])).fit(*windows)
    assert model.history_[:, "event_lr"] == [0.001] * 3 + [0] * 7
    restored = pickle.loads(pickle.dumps(model))
    assert_allclose(restored.predict(windows[0]), forecast(windows, max_epochs=3), atol=1e-4)


def test_clipping_by_callback_equals_clip_norm(windows):
    clipped = forecast(windows, callbacks=[callbacks.GradientNormClipping(1e-6)])
    assert_allclose(clipped, forecast(windows, clip_norm=1e-6), atol=1e-4)
    assert np.abs(clipped - forecast(windows)).max() > 0.01


@pytest.mark.parametrize("network", [sc.LSTMRegressor, sc.BPRegressor])
def test_a_checkpoint_restores_the_best_held_out_epoch(windows, tmp_path, network):
    X, y = windows
    listed = [
        callbacks.EpochScoring("neg_mean_squared_error", name="score"),
        callbacks.Checkpoint(dirname=tmp_path, load_best=True),
        ("stop", callbacks.EarlyStopping(patience=3)),
    ]
    model = network(8, max_epochs=200, learning_rate=0.05, callbacks=listed, random_state=0)
    model.set_params(scaling="standard")
    curve = model.fit(X, y).validation_loss_curve_
    assert model.n_iter_ == curve.argmin() + 4 < 200
    assert model.history_[-1, "score"] == pytest.approx(-curve.min(), rel=1e-4)
    error = (model.predict(X[-30:]) - y[-30:]) / y[:-30].std(ddof=0)
    assert np.mean(error**2) == pytest.approx(curve.min(), rel=1e-3)
    saved = torch.load(tmp_path / "params.pt")
    assert all(np.array_equal(saved[name], value) for name, value in model.weights_.items())


def test_an_interrupt_in_the_middle_of_an_epoch_is_not_swallowed(windows):
    class Interrupt(callbacks.Callback):
        def on_batch_end(self, net, **_):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        forecast(windows, callbacks=[Interrupt()])


@pytest.mark.parametrize("network", [sc.LSTMRegressor, sc.GRURegressor, sc.TCNRegressor])
def test_torchs_defaults_change_nothing(windows, network):
    model = network(4, max_epochs=3, batch_size=64, random_state=0)
    expected = model.fit(*windows).predict(windows[0])
    torch.set_default_dtype(torch.float64)
    torch.set_default_device("meta")
    try:
        with torch.no_grad():
            assert_array_equal(model.fit(*windows).predict(windows[0]), expected)
        assert torch.ones(1).dtype == torch.float64
        assert torch.ones(1).is_meta
    finally:
        torch.set_default_dtype(torch.float32)
        torch.set_default_device(None)
