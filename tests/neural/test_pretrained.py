"""The pretrained regressor, its weights, and how they are made."""

import pickle
import subprocess
import sys
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

import slopecast as sc
from slopecast._pretrain import NETWORKS
from slopecast.datasets import Climate, Reservoir, simulate_slope
from slopecast.metrics import skill_score
from slopecast.neural.pretrained import _weights
from slopecast.neural.pretrained._network import QUANTILES, apply_network, layer_shapes
from slopecast.neural.pretrained.features import Inputs
from slopecast.neural.pretrained.training import _pretraining
from slopecast.neural.pretrained.training._batches import draw_examples
from slopecast.neural.pretrained.training._torch import TORCH, Truth, forecast_loss

TARGET = "displacement_mm"


def test_weights_are_small_plain_arrays_that_fit_the_features():
    content = files("slopecast.neural.pretrained") / "weights.npz"
    arrays = np.load(content, allow_pickle=False)
    assert len(content.read_bytes()) < 5e6
    assert {a.dtype for a in arrays.values()} == {np.dtype("float32")}
    assert {name: arrays[f"{name}.weight"].shape for name in layer_shapes()} == layer_shapes()


def test_numpy_and_torch_compute_the_same_network():
    inputs, _ = draw_examples(2, np.random.default_rng(0))
    weights = _weights.shipped_weights()
    tensors = Inputs(*(torch.tensor(field.copy()) for field in inputs))
    by_torch = apply_network({name: torch.tensor(w) for name, w in weights.items()}, tensors, TORCH)
    assert_allclose(apply_network(weights, inputs), by_torch, rtol=1e-8, atol=1e-8)


def test_the_default_forecast_does_not_import_torch():
    code = (
        "import sys, slopecast as sc; table = sc.datasets.simulate_slope(30);"
        f"sc.SlopeForecaster({TARGET!r}, horizon=2).fit(table).predict(table);"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_skill_and_quantiles_without_training(table):
    X, y = sc.make_windows(table, TARGET, history=156, horizon=4)
    model = sc.PretrainedLSTMRegressor().fit(X[:5], y[:5])
    X, y = X[40:], y[40:].to_numpy()
    quantiles = model.predict_quantiles(X, [0.001, 0.05, 0.3, 0.5, 0.95, 0.999])
    assert skill_score(y, model.predict(X)) > 0.4
    assert (np.diff(quantiles) > 0).all()
    assert 0.8 < np.mean((quantiles[..., 1] < y) & (y < quantiles[..., 4])) < 0.99
    with pytest.raises(ValueError, match="between 0 and 1"):
        model.predict_quantiles(X, [5, 95])


def test_components_are_added_back_and_branches_work(table):
    X, y = sc.make_windows(table[100:], TARGET, history=40)
    plain = sc.PretrainedLSTMRegressor().fit(X, y).predict(X)
    split = make_pipeline(sc.VMDDecomposer(), sc.PretrainedLSTMRegressor()).fit(X, y)
    assert_allclose(split.predict(X), plain, atol=0.01)
    summed = make_pipeline(
        sc.VMDDecomposer(), sc.ComponentSumRegressor(sc.PretrainedLSTMRegressor())
    )
    assert summed.fit(X, y)[-1].estimators_["trend"].steps_per_year_ == pytest.approx(
        52.18, abs=0.01
    )
    assert np.isfinite(summed.predict(X)).all()


def test_roles_come_from_behaviour_when_names_say_nothing():
    table = simulate_slope(400, "D", reservoir=Reservoir()).set_axis(["x", "a", "b"], axis=1)
    model = sc.PretrainedLSTMRegressor().fit(*sc.make_windows(table, "x", history=300))
    assert (model.rain_, model.levels_) == ("a", ["b"])


def test_the_gauge_that_movement_follows_is_read_in_any_column_order():
    table = simulate_slope(climate=Climate(temperature_swing_c=10))
    rng = np.random.default_rng(0)
    table["a_far_rain_mm"] = rng.permutation(table["rain_mm"].to_numpy())
    table["rain_gauge_batt"] = rng.normal(12, 0.1, len(table))
    forecasts = []
    for triggers in (list(table.columns[1:]), list(table.columns[:0:-1])):
        X, y = sc.make_windows(table, TARGET, history=100, triggers=triggers)
        model = sc.PretrainedLSTMRegressor().fit(X, y)
        assert model.slots_ == {"rain": "rain_mm", "temperature": "air_temperature_c"}
        forecasts.append(model.predict(X))
    assert_allclose(*forecasts)


def test_a_scenario_in_x_is_used(table):
    X, y = sc.make_windows(table, TARGET, history=100, horizon=3, known_ahead=["rain_mm"])
    model, row = sc.PretrainedLSTMRegressor().fit(X, y), X[135:136]
    dry, wet = (row.assign(**{f"rain_mm[t+{k}]": rain for k in (1, 2, 3)}) for rain in (0.0, 90.0))
    with pytest.warns(sc.LookAheadWarning):
        assert (model.predict(wet) > model.predict(dry)).all()


def test_a_pickled_model_refuses_other_weights(table, monkeypatch):
    X, y = sc.make_windows(table, TARGET, history=20)
    regressor = pickle.loads(pickle.dumps(sc.PretrainedLSTMRegressor().fit(X, y)))
    forecaster = pickle.loads(pickle.dumps(sc.SlopeForecaster(TARGET, horizon=1).fit(table)))
    assert np.isfinite(regressor.predict(X)).all()
    monkeypatch.setattr(_weights, "weights_digest", lambda: "another")
    with pytest.raises(ValueError, match=r"other pretrained weights.*Fit it again"):
        regressor.predict(X)
    with pytest.raises(ValueError, match="other pretrained weights"):
        forecaster.predict(table)


def test_fine_tuning_learns_a_site_unlike_the_prior_and_leaves_the_shipped_weights():
    steps = np.tile([3.0, 0, 0, -1, 0], 70) + np.random.default_rng(0).normal(0, 0.1, 350)
    X, y = sc.make_windows(pd.DataFrame({"x": steps.cumsum()}), "x", history=30)
    plain = sc.PretrainedLSTMRegressor().fit(X[:300], y[:300])
    before = plain.score(X[300:], y[300:])
    tuned = sc.PretrainedLSTMRegressor(10, learning_rate=1e-3, random_state=0).fit(X[:300], y[:300])
    assert tuned.score(X[300:], y[300:]) > max(before, 0.8)
    assert plain.score(X[300:], y[300:]) == before


def test_the_loss_is_least_at_the_quantiles_and_near_the_mean_of_a_skewed_movement():
    movement = torch.tensor(np.random.default_rng(0).lognormal(0, 1, (4000, 1)))
    quantiles = movement.quantile(torch.tensor(QUANTILES).double())
    ones = torch.ones_like(movement)

    def gradient(share_of_mean, typical):
        output = torch.cat([share_of_mean * movement.mean(0), quantiles]).requires_grad_()
        forecast_loss(output.expand(4000, 1, -1), Truth(movement, typical * ones, ones)).backward()
        return output.grad

    # Where no miss is wild the minimum is exact. Capping wild ones lowers it by under a tenth,
    # whereas the median is 0.6 of the mean.
    assert gradient(1.0, movement.max()).abs().max() < 1e-6
    assert gradient(0.9, movement.std())[0] < 0 < gradient(1.0, movement.std())[0]


@pytest.mark.parametrize("network", NETWORKS)
def test_pretraining_is_seeded_and_resumes(network, tmp_path, monkeypatch):
    course = NETWORKS[network][0]
    monkeypatch.setattr(_pretraining, "RECORDS_PER_DRAW", 2)
    monkeypatch.setattr(_pretraining, "PASSES", 1)
    settings = {"n_rounds": 2, "draws_per_round": 1, "seed": 1}
    whole = _pretraining.pretrain(course(1), tmp_path / "whole", **settings)
    save = torch.save

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(torch, "save", save_and_stop)
        with pytest.raises(KeyboardInterrupt):
            _pretraining.pretrain(course(1), tmp_path / "stopped", **settings)
    resumed = _pretraining.pretrain(course(1), tmp_path / "stopped", **settings)
    assert all(np.array_equal(whole[name], resumed[name]) for name in whole)
