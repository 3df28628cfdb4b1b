import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.stats import norm
from sklearn.base import clone

import slopecast as sc
from slopecast.datasets import Reservoir, Sensor, simulate_slope
from slopecast.forecaster._blend import gather_evidence, weigh

TARGET = "displacement_mm"
BOUNDS = ["forecast", "lower", "upper"]
PRIOR = np.array([0.6, 0.3, 0.05, 0.05])


def test_the_weights_are_the_posterior_that_integration_gives():
    misses = np.random.default_rng(0).normal(size=(4, 6)) * [[1], [3], [2], [0.5]]
    # Each expert's likelihood, over every size of error, with a prior of 1 / size.
    likelihoods = [
        quad(lambda size, own=own: norm.pdf(own, 0, size).prod() / size, 0.01, 200, epsabs=0)[0]
        for own in misses
    ]
    losses = (misses**2).sum(axis=1)
    weights = weigh(6 * losses[None] / losses[0], PRIOR)[0]
    assert_allclose(weights, PRIOR * likelihoods / (PRIOR @ likelihoods), rtol=1e-5)


def test_weights_move_with_the_evidence():
    misses = np.random.default_rng(0).normal(size=(400, 1, 4)) * [2, 20, 1, 20]
    weights = weigh(gather_evidence(misses**2, np.zeros(400, int), np.arange(400), 1e6), PRIOR)
    assert_allclose(weights[0], PRIOR)
    assert_allclose(weights[-1], [0, 0, 1, 0], atol=1e-6)


def test_one_surge_is_little_evidence():
    losses = np.tile([4.0, 1, 4, 4], (400, 1, 1))
    even = gather_evidence(losses, np.zeros(400, int), np.arange(400), 1e6)[-1]
    losses[200] *= 1e6
    surged = gather_evidence(losses, np.zeros(400, int), np.arange(400), 1e6)[-1]
    assert_allclose([even[0], surged[0]], [399, 1], rtol=1e-3)


def test_a_miss_counts_from_its_reading_and_only_at_its_station():
    losses = np.full((8, 3, 4), np.nan)
    losses[0, 2] = [1, 2, 3, 4]
    evidence = gather_evidence(losses, np.arange(8) // 5, np.arange(8), 50.0)
    assert evidence.any(axis=1).tolist() == [0, 0, 0, 1, 1, 0, 0, 0]


def test_every_expert_that_applies_is_shown(table):
    members = sc.SlopeForecaster(TARGET, horizon=3).fit(table).members_
    assert set(members.index) == {
        "pretrained",
        "pretrained_median",
        "steady",
        "slowed",
        "season",
        "response",
    }
    assert members["relative_rmse"].between(0.2, 2).all()
    bare = sc.SlopeForecaster(TARGET, horizon=3).fit(table[[TARGET]].reset_index(drop=True))
    assert not {"season", "response"} & set(bare.members_.index)


def awkward_site(n_steps, step):
    """Gaps, a spike, a sudden surge, and a gauge and a station that start late."""
    sensor = Sensor(missing_share=0.05)
    site = simulate_slope(n_steps, step, n_stations=2, sensor=sensor, reservoir=Reservoir())
    dates = site["date"].unique()
    site.loc[site["date"] < dates[n_steps // 3], "rain_mm"] = np.nan
    site.loc[site["date"] == dates[-9], TARGET] += 5000
    first = site["station"] == "simulated-1"
    site.loc[first, TARGET] += 9000 * np.clip(np.arange(n_steps) - n_steps + 6, 0, 3)
    is_unborn = (site["station"] == "simulated-2") & (site["date"] < dates[int(0.6 * n_steps)])
    return site[~is_unborn], dates


@pytest.mark.parametrize(
    ("n_steps", "step", "stride", "options"),
    [
        (70, "MS", 1, {"horizon": 12}),
        (2600, "D", 161, {"horizon": 7}),
        (240, "W", 11, {"horizon": 4, "known_ahead": ["rain_mm", "reservoir_m"]}),
        (120, "W", 7, {"horizon": 4, "estimator": sc.DriftRegressor()}),
    ],
)
@pytest.mark.filterwarnings("ignore:No forecast for")
def test_a_backtest_equals_the_live_forecast(n_steps, step, stride, options):
    site, dates = awkward_site(n_steps, step)
    model = sc.SlopeForecaster(TARGET, **options)
    result = model.backtest(site, test_starts=[dates[n_steps // 2]])
    fitted = clone(model).fit(site[site["date"] <= result["origin"].min()])
    origins = result["origin"].unique()
    for origin in [*origins[::stride], *origins[-9:]]:
        known = options.get("known_ahead")
        scenario = known and site.loc[site["date"] > origin, ["station", "date", *known]]
        live = fitted.predict(site[site["date"] <= origin], scenario)
        replayed = result[result["origin"] == origin]
        live = replayed[["station", "origin", "date"]].merge(live)
        assert_allclose(live[BOUNDS], replayed[BOUNDS], 1e-5, 1e-2, err_msg=str(origin))


def test_a_backtest_passes_the_audit_when_a_gauge_starts_in_it(table):
    table.iloc[:95, 1] = np.nan

    def backtest(record):
        return sc.SlopeForecaster(TARGET, horizon=4).backtest(record, test_starts=table.index[[90]])

    assert "No look-ahead" in str(sc.audit_look_ahead(backtest, table, cuts=[table.index[110]]))


def test_the_weights_go_on_learning_after_the_fit():
    # The year's shape is one that no prior knows, and it begins only after the fit.
    year = np.random.default_rng(0).gamma(0.5, 20, 12)
    moved = np.r_[np.ones(12), np.tile(year, 8)]
    dates = pd.date_range("2010", periods=len(moved), freq="MS")
    table = pd.DataFrame({TARGET: moved.cumsum()}, dates)
    result = sc.SlopeForecaster(TARGET, horizon=1).backtest(table, test_starts=dates[[11]])
    miss = (result["forecast"] - result["actual"]).abs()
    assert miss[-12:].mean() < 0.4 * miss[24:36].mean()
