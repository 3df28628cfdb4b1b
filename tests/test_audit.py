import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

import slopecast as sc
from slopecast import audit_look_ahead

TARGET = "displacement_mm"
CV = sc.ForecastSplit(3)
CAUSAL = {
    "trailing mean": lambda t: t.rolling(4).mean(),
    "dropped rows": lambda t: t.diff().dropna(),
    "forward fill": lambda t: t.ffill().to_numpy(),
    "in place": lambda t: t.__iadd__(1),
    "text": lambda t: t[TARGET].diff().gt(3).map({True: "fast", False: None}),
    "windows": lambda t: sc.VMDDecomposer().fit_transform(sc.make_windows(t, TARGET, history=9)[0]),
    "backtest": lambda t: sc.backtest(Ridge(), t, TARGET, history=6, horizon=3, cv=CV),
    "alerts": lambda t: sc.assess_alerts(t, TARGET),
}
LEAKY = {
    "centred mean": lambda t: t.rolling(3, 1, center=True).mean(),
    "interpolation": lambda t: t.interpolate(),
    "back fill": lambda t: t.bfill(),
    "scaling": lambda t: StandardScaler().fit_transform(t),
    "maximum": lambda t: t / t.max(),
    "minimum": lambda t: t[TARGET].diff() - t[TARGET].diff().min(),
    "whole VMD": lambda t: sc.signal.vmd(t[TARGET].ffill(), 3).modes.T,
    "outlier rows": lambda t: t[t["rain_mm"] < t["rain_mm"].quantile(0.6)],
    "month's total at its start": lambda t: t["rain_mm"].resample("MS").sum(),
    "survey coordinates": lambda t: 4e9 + t[TARGET].shift(-1) / 1000,
}


@pytest.fixture
def gappy(table):
    table.iloc[[17, 18], 0] = np.nan
    return table


@pytest.mark.parametrize("name", CAUSAL)
def test_causal_code_passes(name, gappy):
    untouched = gappy.copy()
    assert audit_look_ahead(CAUSAL[name], gappy)
    assert gappy.equals(untouched)


@pytest.mark.parametrize("name", LEAKY)
def test_leaks_are_found(name, gappy):
    assert not audit_look_ahead(LEAKY[name], gappy)


def test_says_what_moved_and_how_far_back(panel):
    def features(table):
        later = table.groupby("station")["rain_mm"].shift(-2)
        return table.assign(later=later).iloc[5:].reset_index(drop=True)

    dates = panel["date"].unique()
    audit = audit_look_ahead(features, panel, station="station", cuts=[str(dates[50])])
    assert audit.moved[["column", "rows", "earliest"]].to_numpy().tolist() == [
        ["later", 4, dates[49]]
    ]
    assert "later" in repr(audit)


def test_the_default_forecaster_passes(panel):
    model = sc.SlopeForecaster(TARGET, horizon=2, station="station")
    assert audit_look_ahead(lambda t: model.backtest(t, 2), panel, station="station", cuts=2)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda t: t + np.random.default_rng().random(), "Seed the function"),
        (lambda t: t.to_numpy()[3:], "cannot be dated"),
        (lambda t: t[3:].reset_index(drop=True), "cannot be dated"),
        (lambda t: t[-1:], "no row dated up to"),
        (lambda t: (t, t), "one table"),
        (lambda t: sc.datasets.simulate_slope().shift(-1), "must read the table"),
    ],
)
def test_what_cannot_be_judged_is_refused(function, message, table):
    with pytest.raises((ValueError, TypeError), match=message):
        audit_look_ahead(function, table)


def test_elapsed_time():
    table = pd.DataFrame({"seconds": 0.5 * np.arange(40), "x": np.arange(40) ** 2})
    assert audit_look_ahead(lambda t: t["x"].diff(), table, time="seconds")
    assert not audit_look_ahead(lambda t: t["x"].diff(-1), table, time="seconds")
