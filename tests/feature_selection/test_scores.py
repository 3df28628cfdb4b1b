import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.signal import lfilter
from sklearn.feature_selection import f_regression

from slopecast import GrayRelationalSelector, LaggedWindow, TriggerSelector, make_windows

SCORES = ["pearson", "mutual_info", "mic", "lasso", "elastic_net", "aic", "forest", f_regression]


def record(response, n=300, n_noise=4):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.gamma(1, size=(n, n_noise))).add_prefix("noise")
    table["dry"], table["driver"] = 0.0, rng.normal(size=n)
    speed = response(table["driver"].shift(3, fill_value=0)) + 0.3 * rng.normal(size=n)
    return make_windows(table.assign(x=speed.cumsum()), "x", history=4)


@pytest.mark.parametrize("score", SCORES)
def test_finds_a_lagged_inverse_driver_in_any_unit(score):
    X, y = record(np.negative)
    grades = TriggerSelector(score).fit(X, y).grades_
    assert grades.loc["driver", ["lag", "sign", "selected"]].tolist() == [2, -1, True]
    assert grades["selected"].sum() <= 2
    assert not grades.loc["dry", "selected"]
    assert TriggerSelector(score).fit(X / 1000, y / 1000).grades_.equals(grades)


@pytest.mark.parametrize("score", ["mutual_info", "mic", "forest"])
def test_nonlinear_scores_see_what_correlation_misses(score):
    X, y = record(lambda driver: np.cos(2 * driver), n_noise=1)
    assert TriggerSelector(score).fit(X, y).grades_.loc["driver", "selected"]
    assert not TriggerSelector(threshold=0.2, n_lags=4).fit(X, y).grades_["selected"].any()


def test_pearson_and_aic_match_independent_references():
    X, y = record(np.negative, n_noise=0)
    grade = {
        score: TriggerSelector(score, threshold=0, n_lags=4).fit(X, y).grades_["grade"]["driver"]
        for score in ("pearson", "aic")
    }
    assert grade["pearson"] == pytest.approx(-y.corr(X["driver[t-2]"]), abs=1e-4)
    without, including = sm.OLS(y, np.ones(len(y))), sm.OLS(y, sm.add_constant(X["driver[t-2]"]))
    assert grade["aic"] == pytest.approx(without.fit().aic - including.fit().aic, rel=1e-4)


def test_lasso_keeps_one_of_two_copies_and_the_elastic_net_both():
    X, y = record(np.negative, n_noise=0)
    X = X.assign(**{"copy[t-2]": X["driver[t-2]"]})
    lasso, net = (
        TriggerSelector(score, threshold=0.2, n_lags=4).fit(X, y).grades_["selected"].sum()
        for score in ("lasso", "elastic_net")
    )
    assert (lasso, net) == (1, 2)


def test_unrelated_smooth_series_rarely_pass():
    walks = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 41)))
    table = walks.rolling(20, 1).mean().add_prefix("s").assign(s0=lambda t: t["s0"].cumsum())
    assert (
        TriggerSelector().fit(*make_windows(table, "s0", history=4)).grades_["selected"].mean()
        < 0.2
    )


def test_pacf_matches_statsmodels_and_finds_the_order():
    steps = lfilter([1], [1, -0.4, 0, -0.3], np.random.default_rng(0).normal(size=3000)) + 2
    X, _ = make_windows(pd.DataFrame({"x": steps.cumsum()}), "x", history=12, min_history=12)
    fitted = LaggedWindow("pacf").fit(X)
    assert_allclose(fitted.lag_scores_, sm.tsa.pacf(steps, 10, "ols")[1:], atol=0.01)
    assert list(fitted.get_feature_names_out()) == ["x[t-3]", "x[t-2]", "x[t-1]", "x[t]"]


def test_set_pairs_by_hand():
    # The newest rain is in y's class twice and contrary once. The two-step total, 0 3 3 6, matches.
    X = pd.DataFrame({"x[t]": 0, "rain[t-1]": [0, 0, 2, 6], "rain[t]": [0, 3, 1, 0]})
    fitted = LaggedWindow("set_pair").fit(X, [0, 1, 1, 2])
    assert_allclose(fitted.lag_scores_, [0.25, 1])
    assert fitted.n_lags_ == 2


@pytest.mark.parametrize("sign", [1, -1])
def test_set_pairs_find_the_antecedent_period(sign):
    rain = pd.Series(np.random.default_rng(0).gamma(1, size=600))
    table = pd.DataFrame({"x": sign * rain.rolling(7, 1).sum().shift(1).cumsum(), "rain": rain})
    assert LaggedWindow("set_pair").fit(*make_windows(table, "x", history=20)).n_lags_ == 7


@pytest.mark.parametrize("selector", [TriggerSelector(), GrayRelationalSelector()])
def test_values_known_ahead_are_graded(selector):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(300, 2)), columns=["driver", "idle"])
    table["x"] = (-table["driver"] * np.tile([1, 1.1], 150)).cumsum()
    X, y = make_windows(table, "x", history=3, known_ahead=["driver", "idle"])
    grades = selector.fit(X, y).grades_
    assert grades.loc["driver[ahead]", ["lag", "sign", "selected"]].tolist() == [-1, -1, True]
    assert {"driver[t+1]", "idle[t+1]"} & set(selector.transform(X)) == {"driver[t+1]"}
