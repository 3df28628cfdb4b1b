import pytest
from numpy.testing import assert_allclose

from slopecast import AntecedentRainfall, make_windows


def test_factors_match_pandas(table):
    X, _ = make_windows(table, "displacement_mm", history=60, min_history=60)
    out = AntecedentRainfall(lags=[1, 2], sums=[3], decay=0.5).fit_transform(X)
    rain = table["rain_mm"]
    expected = {
        "lag1": rain.shift(1),
        "lag2": rain.shift(2),
        "sum3": rain.rolling(3).sum(),
        "effective": 2 * rain.ewm(alpha=0.5, adjust=False).mean(),
    }
    for name, values in expected.items():
        assert_allclose(out[f"rain_mm_{name}[t]"], values[59:-1], atol=1e-9)
        assert_allclose(out[f"rain_mm_{name}[t-5]"], values[54:-6], atol=1e-9)
    assert out[X.columns].equals(X)


def test_rain_under_another_name(table):
    X, _ = make_windows(table.rename(columns={"rain_mm": "strain"}), "displacement_mm", history=5)
    with pytest.warns(UserWarning, match="Pass rain="):
        assert AntecedentRainfall().fit_transform(X).equals(X)
    assert "strain_sum2[t]" in AntecedentRainfall("strain").fit_transform(X)
    with pytest.raises(ValueError, match=r"no channel \['gauge'\]"):
        AntecedentRainfall("gauge").fit(X)
