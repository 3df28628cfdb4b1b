import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import nnls
from scipy.signal import lfilter
from sklearn.pipeline import make_pipeline

import slopecast as sc
from slopecast.plotting import ResponseDisplay
from slopecast.regressors import _response_kernels as kernels

TARGET = "displacement_mm"
N_WEEKS = 420


def store(values, steps):
    kept = np.exp(-1 / steps)
    return lfilter([1 - kept], [1, -kept], values - values[0]) + values[0]


def weather(seed=0):
    rng = np.random.default_rng(seed)
    season = np.sin(2 * np.pi * np.arange(N_WEEKS) / 52.18)
    columns = {
        "rain_mm": rng.gamma(0.7, 25, N_WEEKS),
        "snowmelt_mm": rng.gamma(0.3, 30, N_WEEKS),
        "reservoir_m": 160 + 10 * season + store(rng.normal(0, 12, N_WEEKS), 6),
        "temperature_c": 10 + rng.normal(0, 4, N_WEEKS),
    }
    return pd.DataFrame(columns, pd.date_range("2015-01-04", periods=N_WEEKS, freq="W"))


def slope(table, velocity):
    noise = np.random.default_rng(1).normal(0, 0.2, N_WEEKS)
    table.insert(0, TARGET, np.cumsum(np.asarray(velocity)) + noise)
    known = list(table.columns[1:])
    return sc.make_windows(table, TARGET, history=60, horizon=3, known_ahead=known)


def held_out_error(model, X, y):
    miss = model.fit(X[:300], y[:300]).predict(X[303:]) - y[303:].to_numpy()
    return np.sqrt(np.mean(miss**2)) / y[303:].to_numpy().std()


LAWS = {
    "rain_mm": lambda x: 0.4 * np.maximum(store(x, 2) - 12, 0),
    "snowmelt_mm": lambda x: 0.4 * store(x, 1),
    "reservoir_m": lambda x: np.maximum(store(x, 3) - x, 0),
    "temperature_c": lambda x: -0.8 * np.diff(x, prepend=x[0]),
}


@pytest.mark.parametrize("driver", LAWS)
@pytest.mark.parametrize("downhill", [1, -1])
def test_it_finds_the_one_driver_that_moves_a_slope(driver, downhill):
    table = weather()
    X, y = slope(table, downhill * (0.5 + LAWS[driver](table[driver].to_numpy())))
    model = sc.SlopeResponseRegressor()
    assert held_out_error(model, X, y) < 0.3
    assert model.shares_.sum() == pytest.approx(1)
    assert model.shares_.idxmax() == driver


def test_more_rain_never_slows_a_slope_whatever_the_record_says():
    table = weather()[["rain_mm"]]
    X, y = slope(table, 5 - 0.03 * table["rain_mm"])
    model, X = sc.SlopeResponseRegressor().fit(X[:300], y[:300]), X[303:]
    wetter = X.assign(**{"rain_mm[t+1]": X["rain_mm[t+1]"] + 50})
    assert (model.predict(wetter) >= model.predict(X)).all()
    assert model.shares_["creep"] > 0.9


def test_the_gain_follows_a_slope_that_grows_more_sensitive():
    table = weather()[["rain_mm"]]
    gain = np.where(np.arange(N_WEEKS) < 320, 1, 3)
    X, y = slope(table, gain * (0.5 + LAWS["rain_mm"](table["rain_mm"].to_numpy())))
    forecast = sc.SlopeResponseRegressor().fit(X[:300], y[:300]).predict(X[360:])
    assert forecast.sum() / y[360:].to_numpy().sum() == pytest.approx(1, abs=0.15)


def test_roles_can_be_stated_and_components_are_added_up():
    table = weather()[["rain_mm"]].rename(columns={"rain_mm": "P1"})
    X, y = slope(table, 0.5 + LAWS["rain_mm"](table["P1"].to_numpy()))
    assert sc.SlopeResponseRegressor().fit(X, y).drivers_ == {}
    model = sc.SlopeResponseRegressor(roles={"P1": "rain"})
    assert held_out_error(model, X, y) < 0.3
    assert held_out_error(make_pipeline(sc.MovingAverageDecomposer(), model), X, y) < 0.3
    with pytest.raises(ValueError, match=r"roles names \['P2'\]"):
        sc.SlopeResponseRegressor(roles={"P2": "rain"}).fit(X, y)


def test_a_driver_that_never_varied_has_no_effect():
    table = weather()[["rain_mm"]].assign(reservoir_m=175.3)
    X, y = slope(table, 0.5 + 0.1 * table["rain_mm"])
    model, X = sc.SlopeResponseRegressor().fit(X[:300], y[:300]), X[303:]
    assert_allclose(model.predict(X.assign(**{"reservoir_m[t+1]": 150.0})), model.predict(X))


def test_the_solver_matches_scipy():
    rng = np.random.default_rng(0)
    design = np.vstack([np.ones(200), rng.normal(size=(5, 200))])
    velocity = np.array([1, 2, -1, 0, 3, -2]) @ design + rng.normal(size=200)
    weights = rng.random(200)
    expected = nnls((design * weights**0.5).T, velocity * weights**0.5)[0]
    found = kernels.fit_coefficients(design, velocity, weights, np.zeros(5), 1.0)
    assert_allclose(found, expected, atol=1e-8)


def test_the_response_to_a_storm_and_its_plot():
    table = weather()[["rain_mm", "reservoir_m"]]
    X, y = slope(table, 0.5 + 0.2 * store(table["rain_mm"].to_numpy(), 2))
    display = ResponseDisplay.from_estimator(sc.SlopeResponseRegressor().fit(X, y), n_steps=30)
    storm = display.response.attrs["events"]["rain_mm"]
    assert display.response["rain_mm"].iloc[-1] == pytest.approx(0.2 * storm, rel=0.15)
    curves, bars = display.ax_.child_axes
    assert_allclose(curves.lines[0].get_ydata()[1:], display.response["rain_mm"])
    assert_allclose([bar.get_width() for bar in bars.patches], 100 * display.shares)


def test_a_drawdown_ends_and_the_plot_says_what_it_assumes():
    table = weather()[["reservoir_m"]]
    X, y = slope(table, 0.5 + np.maximum(165 - table["reservoir_m"].to_numpy(), 0))
    model = sc.SlopeResponseRegressor().fit(X, y)
    display = ResponseDisplay.from_estimator(model, n_steps=30, lasts=4)
    moved = display.response["reservoir_m"]
    assert moved[30] == pytest.approx(moved[15], rel=0.02)
    assert 0 < 3 * moved[30] < model.response(30, lasts=30)["reservoir_m"][30]
    curves = display.ax_.child_axes[0]
    assert curves.lines[0].get_label().endswith(" m at once, back after 4 weeks")
    assert curves.get_xlabel() == "Weeks since the event began"
    assert curves.get_ylabel() == "Extra downhill movement, mm"
