import sys

import numpy as np
import pandas as pd
import PyEMD
import pytest
import pywt
from estimators import TRANSFORMERS
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import Ridge
from statsmodels.tsa.seasonal import STL

import slopecast as sc
from slopecast.datasets import simulate_slope
from slopecast.decomposition import Decomposer

DECOMPOSERS = [step for step in TRANSFORMERS if isinstance(step, Decomposer)]
TIME = np.arange(96)
SLOW, FAST = np.sin(2 * np.pi * TIME / 24), 0.5 * np.sin(2 * np.pi * TIME / 5)
NOISY = SLOW + FAST + 0.1 * np.random.default_rng(0).normal(size=96)


def split(decomposer, series):
    """Return one window's components as (component, step)."""
    names = [f"x[t{k:+d}]" if k else "x[t]" for k in range(1 - len(series), 1)]
    row = pd.DataFrame([series], columns=names)
    return decomposer.fit_transform(row).to_numpy().reshape(-1, len(series))


@pytest.mark.filterwarnings("ignore:The window holds under two years")
@pytest.mark.parametrize("decomposer", DECOMPOSERS, ids=repr)
def test_components_add_up_in_every_channel(decomposer, windows):
    X = windows[0][::10].assign(own=1.5)
    parts = clone(decomposer).fit_transform(X)
    whole = parts.T.groupby(parts.columns.str.replace(r"::\w+", "", regex=True)).sum().T
    assert_allclose(whole[X.columns], X, atol=1e-9)
    assert parts.shape[1] > X.shape[1]
    with pytest.raises(ValueError, match="already decomposed"):
        clone(decomposer).fit(parts)


@pytest.mark.parametrize("decomposer", DECOMPOSERS, ids=repr)
@pytest.mark.parametrize("value", [0.0, 0.1])
def test_a_still_window_is_all_trend(decomposer, value):
    trend, *others = split(clone(decomposer), np.full(24, value))
    assert_allclose(trend, value)
    assert not np.any(others)


@pytest.mark.filterwarnings("ignore:The window holds under two years")
@pytest.mark.parametrize("decomposer", [d for d in DECOMPOSERS if d.output == "grouped"], ids=repr)
def test_swaps_into_the_papers_pipeline(decomposer, windows):
    X, y = windows
    model = sc.make_vmd_pipeline(Ridge(), threshold=0).set_params(vmddecomposer=clone(decomposer))
    assert np.isfinite(model.fit(X[:40], y[:40]).predict(X[40:45])).all()
    last = list(model[-1].estimators_.values())[-1]
    assert not decomposer.split_triggers or "rain_mm::high[t]" in last.feature_names_in_


@pytest.mark.parametrize("double", [False, True])
def test_smoothers_match_pandas(double):
    for decomposer, smooth in (
        (sc.MovingAverageDecomposer(7, double=double), lambda s: s.rolling(7, 1).mean()),
        (
            sc.ExponentialSmoothingDecomposer(0.2, double=double),
            lambda s: s.ewm(alpha=0.2, adjust=False).mean(),
        ),
    ):
        once = smooth(pd.Series(NOISY + 3))
        assert_allclose(
            split(decomposer, NOISY + 3)[0], 2 * once - smooth(once) if double else once
        )


def test_only_the_double_average_keeps_up_with_a_ramp():
    assert split(sc.MovingAverageDecomposer(5), 2.0 * TIME)[1, -1] == pytest.approx(4)
    assert split(sc.MovingAverageDecomposer(5, double=True), 2.0 * TIME)[1, -1] == pytest.approx(0)


def test_differences_match_pandas():
    assert_allclose(split(sc.DifferenceDecomposer(3), NOISY)[1, 3:], pd.Series(NOISY).diff(3)[3:])


@pytest.mark.parametrize("robust", [False, True])
def test_stl_matches_statsmodels(robust):
    fit = STL(NOISY + 0.1 * TIME, 24, seasonal_deg=0, robust=robust).fit()
    parts = split(sc.STLDecomposer(24, robust=robust), NOISY + 0.1 * TIME)
    assert_allclose(parts, [fit.trend, fit.seasonal, fit.resid], atol=1e-9)


def test_stl_period():
    X, _ = sc.make_windows(simulate_slope(60, "MS"), "displacement_mm", history=30)
    assert sc.STLDecomposer().fit(X).period_ == 12
    short = sc.LaggedWindow(20).fit_transform(X)
    with pytest.warns(UserWarning, match="Raise history to 24"):
        assert sc.STLDecomposer().fit(short).period_ == 10
    with pytest.raises(ValueError, match="Raise history to 24"):
        sc.STLDecomposer(12).fit(short)


def test_haar_wavelets_by_hand():
    parts = split(sc.WaveletDecomposer("haar", 2, detrend=False), np.array([1.0, 3, 8, 4]))
    assert_allclose(parts, [[4, 4, 4, 4], [-2, -2, 2, 2], [-1, 1, 2, -2]])


def test_wavelet_modes_are_single_level_reconstructions():
    modes = split(sc.WaveletDecomposer("sym5", 2, output="modes", detrend=False), NOISY)
    levels = pywt.wavedec(NOISY, "sym5", level=2)
    for k, mode in enumerate(modes):
        alone = [level * (j == k) for j, level in enumerate(levels)]
        assert_allclose(mode, pywt.waverec(alone, "sym5"), atol=1e-9)


@pytest.mark.parametrize(
    "decomposer",
    [
        sc.EMDDecomposer(),
        sc.EEMDDecomposer(4, n_trials=10, noise=0.05, random_state=0),
        sc.CEEMDANDecomposer(4, n_trials=10, noise=0.05, random_state=0),
    ],
    ids=repr,
)
def test_sifting_separates_two_tones_on_a_climb(decomposer):
    trend, periodic, fluctuation = split(decomposer, SLOW + FAST + 2 * TIME)
    assert np.std((fluctuation - FAST)[10:-10]) < 0.1
    assert np.std((periodic - SLOW)[10:-10]) < 0.3
    assert np.abs(trend - 2 * TIME)[10:-10].max() < 0.6


def test_ceemdan_matches_the_library_called_plainly():
    ours = sc.CEEMDANDecomposer(2, n_trials=4, output="modes", detrend=False, random_state=0)
    modes = split(ours, NOISY)
    plain = PyEMD.CEEMDAN(4, 0.2, parallel=False, seed=ours._seed)(NOISY - NOISY.mean(), max_imf=2)
    assert_allclose(modes[:0:-1], plain[:2], atol=1e-3)


def test_ceemdan_in_parallel_agrees_and_shows_progress(windows, capsys):
    X = sc.LaggedWindow(10).fit_transform(windows[0][30:41].iloc[:, :24])
    model = sc.CEEMDANDecomposer(1, n_trials=40, random_state=0)
    serial = model.fit_transform(X)
    assert not capsys.readouterr().err
    assert_array_equal(model.set_params(n_jobs=2, progress=True).fit_transform(X), serial)
    assert "11/11" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("decomposer", "module", "package"),
    [(sc.EMDDecomposer(), "PyEMD", "EMD-signal"), (sc.WaveletDecomposer(), "pywt", "PyWavelets")],
)
def test_a_missing_library_names_its_install_command(
    decomposer, module, package, windows, monkeypatch
):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=f"pip install {package}"):
        decomposer.fit(windows[0])
