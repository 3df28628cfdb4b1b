from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

import slopecast as sc
from slopecast.datasets import Reservoir, simulate_slope
from slopecast.metrics import skill_score
from slopecast.neural.pretrained import _training
from slopecast.neural.pretrained._features import Channels, build_inputs

TARGET = "displacement_mm"


def test_weights_are_small_plain_arrays():
    content = files("slopecast.neural.pretrained") / "weights.npz"
    assert len(content.read_bytes()) < 5e6
    assert {a.dtype for a in np.load(content, allow_pickle=False).values()} == {np.dtype("float32")}


def test_no_input_depends_on_a_later_step():
    rng = np.random.default_rng(0)
    series = rng.gamma(1, size=(2, 5, 100))
    changed = series.copy()
    changed[..., 80:] *= 9

    def inputs(s):
        channels = Channels(
            s[:, 0].cumsum(1), s[:, 1].cumsum(1), s[:, 2:], np.zeros((2, 3), bool), 12
        )
        return vars(build_inputs(channels, np.tile([1, 12, 30], (2, 1)), n_origins=100)).values()

    for before, after in zip(inputs(series), inputs(changed), strict=True):
        assert np.array_equal(before[:, :80], after[:, :80])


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
    table = simulate_slope(reservoir=Reservoir()).set_axis(["x", "a", "b"], axis=1)
    model = sc.PretrainedLSTMRegressor().fit(*sc.make_windows(table, "x", history=60))
    assert (model.rain_, model.levels_) == ("a", ["b"])


def test_a_scenario_in_x_is_used(table):
    X, y = sc.make_windows(table, TARGET, history=100, horizon=3, known_ahead=["rain_mm"])
    model, row = sc.PretrainedLSTMRegressor().fit(X, y), X[135:136]
    dry, wet = (row.assign(**{f"rain_mm[t+{k}]": rain for k in (1, 2, 3)}) for rain in (0.0, 90.0))
    with pytest.warns(sc.LookAheadWarning):
        assert (model.predict(wet) > model.predict(dry)).all()


def test_fine_tuning_learns_a_site_unlike_the_prior_and_leaves_the_shipped_weights():
    steps = np.tile([3.0, 0, 0, -1, 0], 70) + np.random.default_rng(0).normal(0, 0.1, 350)
    X, y = sc.make_windows(pd.DataFrame({"x": steps.cumsum()}), "x", history=30)
    plain = sc.PretrainedLSTMRegressor().fit(X[:300], y[:300])
    before = plain.score(X[300:], y[300:])
    tuned = sc.PretrainedLSTMRegressor(30, learning_rate=2e-3, random_state=0).fit(X[:300], y[:300])
    assert tuned.score(X[300:], y[300:]) > max(before, 0.8)
    assert plain.score(X[300:], y[300:]) == before


def test_pretraining_is_seeded_and_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr(_training, "BATCHES_PER_ROUND", 2)
    whole = _training.pretrain(4, seed=1, checkpoint=tmp_path / "whole").state_dict()
    save = torch.save

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(torch, "save", save_and_stop)
        with pytest.raises(KeyboardInterrupt):
            _training.pretrain(4, seed=1, checkpoint=tmp_path / "stopped")
    resumed = _training.pretrain(4, seed=1, checkpoint=tmp_path / "stopped").state_dict()
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)
