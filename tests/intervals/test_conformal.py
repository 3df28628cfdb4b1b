import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

import slopecast as sc
from slopecast.intervals._errors import ErrorPool
from slopecast.metrics import interval_coverage


def walk(sizes, horizon=1):
    steps = np.random.default_rng(0).normal(size=len(sizes)) * sizes
    return sc.make_windows(pd.DataFrame({"x": steps.cumsum()}), "x", history=40, horizon=horizon)


def test_radius_is_the_split_conformal_quantile():
    errors = np.random.default_rng(0).permutation(np.arange(1.0, 100))[:, None]
    # The ceil((n + 1) level)-th smallest of n = 99.
    assert ErrorPool(errors, np.ones(99)).radius(0.9) == 90


def test_coverage_holds_in_calm_and_in_rough_times():
    sizes = np.tile(np.repeat([1, 10], 300), 5)
    X, y = walk(sizes, horizon=2)
    model = sc.ConformalRegressor(sc.NoChangeRegressor()).fit(X[:1500], y[:1500])
    lower, upper = np.moveaxis(model.predict_interval(X[1502:]), -1, 0)
    for size in (1, 10):
        rows = sizes[X.index.get_level_values("position")[1502:]] == size
        coverage = interval_coverage(y[1502:][rows], lower[rows], upper[rows])
        assert coverage == pytest.approx(0.9, abs=0.06)


def test_exceedance_matches_a_known_law():
    X, y = walk(np.ones(2000))
    model = sc.ConformalRegressor(sc.NoChangeRegressor()).fit(X[:1500], y[:1500])
    for direction, sides in (("either", 2), ("up", 1), ("down", 1)):
        chance = model.predict_exceedance(X[1500:], 1.0, direction).mean()
        assert chance == pytest.approx(sides * norm.sf(1), abs=0.04)


def test_laplace_and_update():
    X, y = walk(np.r_[np.ones(100), np.full(100, 5)])
    model = sc.ConformalRegressor(sc.NoChangeRegressor(), method="laplace", cv=1).fit(
        X[:80], y[:80]
    )
    assert_allclose(model.predict_interval(X[-1:])[0, 1], y[40:80].abs().mean() * np.log(10))
    model.update(X[80:-1], y[80:-1])
    assert_allclose(model.predict_interval(X[-1:])[0, 1], y[40:-1].abs().mean() * np.log(10))
    with pytest.warns(sc.LookAheadWarning):
        model.predict_interval(2 * X[100:101])
