import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm
from sklearn.model_selection import KFold, ShuffleSplit, TimeSeriesSplit
from sklearn.svm import SVR

import slopecast as sc
from slopecast.intervals._calibration import conformal_radius
from slopecast.metrics import interval_coverage


def walk(sizes, horizon=1):
    steps = np.random.default_rng(0).normal(size=len(sizes)) * sizes
    return sc.make_windows(pd.DataFrame({"x": steps.cumsum()}), "x", history=40, horizon=horizon)


@pytest.mark.parametrize(("n", "coverage", "rank"), [(100, 0.9, 91), (50, 0.5, 26), (30, 0.8, 25)])
def test_radius_is_the_split_conformal_quantile(n, coverage, rank):
    assert rank == np.ceil((n + 1) * coverage)
    errors = np.random.default_rng(0).permutation(np.arange(1.0, n + 1) * (-1) ** np.arange(n))
    radius = conformal_radius(
        errors[:, None], np.zeros((n, 1)), np.ones((1, n)), np.zeros(1), coverage
    )
    assert radius == rank


def test_radius_matches_numpy_on_the_errors_known_at_each_origin():
    rng = np.random.default_rng(0)
    errors = rng.normal(size=(300, 2))
    errors[::7, 1] = np.nan
    read_at = np.arange(300.0)[:, None] + [1, 2]
    origins, weights = np.array([150, 220, 400]), rng.random((3, 300))
    radius = conformal_radius(errors, read_at, weights, origins, 0.9)
    for row, step in np.ndindex(3, 2):
        known = (read_at[:, step] <= origins[row]) & ~np.isnan(errors[:, step])
        sizes = np.append(np.abs(errors[known, step]), np.inf)
        counts = np.append(weights[row, known], 1)
        assert radius[row, step] == np.quantile(sizes, 0.9, weights=counts, method="inverted_cdf")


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


@pytest.mark.parametrize("name", ["interval", "method"])
def test_laplace_and_update(name):
    X, y = walk(np.r_[np.ones(100), np.full(100, 5)])
    model = sc.ConformalRegressor(sc.NoChangeRegressor(), cv=1, **{name: "laplace"}).fit(
        X[:80], y[:80]
    )
    assert_allclose(model.predict_interval(X[-1:])[0, 1], y[40:80].abs().mean() * np.log(10))
    model.update(X[80:-1], y[80:-1])
    assert_allclose(model.predict_interval(X[-1:])[0, 1], y[40:-1].abs().mean() * np.log(10))
    with pytest.warns(sc.LookAheadWarning):
        model.predict_interval(2 * X[100:101])


@pytest.mark.parametrize("horizon", [1, 3])
def test_a_regressor_with_one_output_works_at_any_horizon(horizon):
    X, y = walk(np.ones(400), horizon)
    model = sc.ConformalRegressor(SVR()).fit(X[:250], y[:250])
    lower, upper = np.moveaxis(model.predict_interval(X[255:]), -1, 0)
    assert lower.shape == y[255:].shape
    assert interval_coverage(y[255:], lower, upper) == pytest.approx(0.9, abs=0.08)


@pytest.mark.parametrize("cv", [KFold(3), KFold(3, shuffle=True), ShuffleSplit(2)])
@pytest.mark.parametrize("dated", [True, False])
def test_a_split_that_trains_on_later_rows_is_refused(cv, dated):
    X, y = walk(np.ones(100))
    X, y = (X, y) if dated else (X.reset_index(drop=True), y.to_numpy())
    with pytest.raises(ValueError, match="Use ForecastSplit"):
        sc.ConformalRegressor(SVR(), cv=cv).fit(X, y)
    sc.ConformalRegressor(SVR(), cv=TimeSeriesSplit(2)).fit(X, y)
