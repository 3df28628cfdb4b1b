"""`level` is another name for `coverage`, wherever that is an argument, an option or a key."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import slopecast as sc
from slopecast.cli._arguments import build_parser
from slopecast.metrics import get_scorer, interval_score
from slopecast.site import read_site_file

TABLE = pd.DataFrame({"moved": np.random.default_rng(0).gamma(2, size=120).cumsum()})


def test_forecaster_takes_level():
    def forecaster(**options):
        return sc.SlopeForecaster("moved", horizon=2, estimator=sc.DriftRegressor(), **options)

    expected = forecaster(coverage=0.5).fit(TABLE).predict(TABLE)
    assert not expected.equals(forecaster().fit(TABLE).predict(TABLE))
    for model in (clone(forecaster(level=0.5)), forecaster().set_params(level=0.5)):
        assert model.stated_coverage == 0.5
        assert_frame_equal(model.fit(TABLE).predict(TABLE), expected)


def test_search_over_level():
    X, y = sc.make_windows(TABLE, "moved", history=6)
    model, scoring = sc.ConformalRegressor(sc.DriftRegressor()), get_scorer("neg_interval_score")
    old, new = (
        GridSearchCV(model, {name: [0.5, 0.8]}, scoring=scoring, cv=sc.ForecastSplit(2))
        .fit(X, y)
        .cv_results_["mean_test_score"]
        for name in ("level", "coverage")
    )
    assert_array_equal(old, new)
    assert old[0] != old[1]


def test_functions_take_level():
    assert interval_score([3], [0], [2], level=0.5) == interval_score([3], [0], [2], 0.5) == 6
    days = np.arange(90)
    failing = pd.Series(-np.log(100 - days), days)
    assert "50% window" in sc.predict_failure_time(failing, level=0.5).reason


def test_two_different_shares_are_refused():
    with pytest.raises(ValueError, match="Give only one"):
        interval_score([3], [0], [2], coverage=0.8, level=0.5)


@pytest.mark.parametrize("name", ["level", "coverage"])
def test_command_and_site_file_take_either(tmp_path, name):
    assert build_parser().parse_args(["forecast", f"--{name}", "0.8"]).coverage in (0.8, "0.8")
    (tmp_path / "site.toml").write_text(f"{name} = 0.8")
    assert read_site_file(tmp_path / "site.toml").coverage == 0.8
