import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from slopecast import GrayRelationalSelector, LaggedWindow, make_windows


def test_the_published_rule_by_hand():
    X = pd.DataFrame({"x[t]": [5, 5, 5], "same[t]": [2, 4, 6], "inverse[t]": [3, 2, 1]})
    selector = GrayRelationalSelector(0.7).fit(X, [1, 2, 3])
    assert_allclose(selector.grades_["grade"], [1, 5 / 9])
    assert list(selector.transform(X)) == ["x[t]", "same[t]"]
    assert selector.get_support().tolist() == [True, True, False]


def driven_record(seed, n_noise):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.gamma(1, size=(400, n_noise))).add_prefix("noise")
    table["drawdown"] = rng.normal(size=400)
    speed = -table["drawdown"].shift(4, fill_value=0) + 0.3 * rng.normal(size=400)
    return make_windows(table.assign(x=speed.cumsum()), "x", history=8)


def test_default_finds_a_lagged_inverse_driver_and_rejects_noise():
    fitted = [GrayRelationalSelector().fit(*driven_record(seed, 20)).grades_ for seed in range(5)]
    for grades in fitted:
        assert grades.loc["drawdown", ["lag", "sign", "selected"]].tolist() == [3, -1, True]
    assert pd.concat(fitted).drop("drawdown")["selected"].mean() < 0.12


def test_confidence_is_the_share_of_noise_that_is_dropped():
    selector = GrayRelationalSelector(confidence=0.3).fit(*driven_record(0, 100))
    assert selector.grades_.drop("drawdown")["selected"].mean() == pytest.approx(0.7, abs=0.12)


def test_row_order_does_not_matter():
    X, y = driven_record(0, 3)
    order = np.random.default_rng(0).permutation(len(X))
    shuffled = GrayRelationalSelector().fit(X.iloc[order], y.iloc[order])
    assert shuffled.grades_.equals(GrayRelationalSelector().fit(X, y).grades_)


def test_several_steps_are_graded_by_the_last(table):
    X, y = make_windows(table, "displacement_mm", history=8, horizon=3)
    last = GrayRelationalSelector().fit(X, y.iloc[:, -1])
    assert GrayRelationalSelector().fit(X, y).grades_.equals(last.grades_)


@pytest.mark.parametrize("threshold", ["auto", 0.7])
@pytest.mark.parametrize("still", [False, True])
def test_a_dry_gauge_has_a_finite_grade(table, threshold, still):
    X, y = make_windows(table.assign(rain_mm=0), "displacement_mm", history=8)
    grades = GrayRelationalSelector(threshold).fit(X, y * (not still)).grades_
    assert np.isfinite(grades["grade"]).all()
    assert threshold != "auto" or not grades["selected"].any()


def test_lags_are_cut_by_name_in_any_column_order(windows):
    X = windows[0]
    scrambled = X[[X.columns[0], *X.columns[:0:-1]]]
    expected = ["displacement_mm[t-1]", "displacement_mm[t]", "rain_mm[t-1]", "rain_mm[t]"]
    assert LaggedWindow(2).fit_transform(scrambled).equals(X[expected])
