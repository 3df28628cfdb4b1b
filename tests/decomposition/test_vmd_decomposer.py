import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from vmdpy import VMD

from slopecast import VMDDecomposer, make_windows


def channels(X):
    return list(dict.fromkeys(name.split("[")[0] for name in X))


@pytest.mark.parametrize("output", ["grouped", "modes"])
@pytest.mark.parametrize("n_modes", [1, 2, 5, 8])
@pytest.mark.parametrize("detrend", [True, False])
def test_components_add_up(windows, output, n_modes, detrend):
    X, _ = windows
    parts = VMDDecomposer(n_modes, output=output, detrend=detrend).fit_transform(X)
    total = parts.T.groupby(parts.columns.str.replace(r"::\w+", "", regex=True)).sum().T
    assert_allclose(total[X.columns], X, atol=1e-11)


def test_the_papers_grouping(windows):
    X, _ = windows
    modes = VMDDecomposer(output="modes").fit_transform(X).filter(like="displacement")
    grouped = VMDDecomposer().fit_transform(X)
    groups = {"trend": "mode[12]", "periodic": "mode3", "fluctuation": "mode[45]|residual"}
    assert channels(grouped) == [
        *(f"displacement_mm::{name}" for name in groups),
        "rain_mm::low",
        "rain_mm::high",
    ]
    for name, members in groups.items():
        expected = modes.filter(regex=rf"({members})\[t\]").sum(axis=1)
        assert_allclose(grouped[f"displacement_mm::{name}[t]"], expected, atol=1e-11)


def test_a_ramp_is_all_trend():
    ramp = np.arange(156.0)[None]
    assert_allclose(VMDDecomposer().fit_transform(ramp), np.c_[ramp, 0 * ramp, 0 * ramp])


def test_stations_equal_their_solo_runs(panel):
    X, _ = make_windows(panel, "displacement_mm", history=21, station="station")
    solo = X.xs("simulated-2", level="station", drop_level=False)
    assert (
        VMDDecomposer().fit_transform(X).loc[solo.index].equals(VMDDecomposer().fit_transform(solo))
    )


def test_triggers_and_added_columns_can_pass_unchanged(windows):
    X = windows[0].assign(month=1.0)
    out = VMDDecomposer(n_trigger_modes=0).fit_transform(X)
    assert out.filter(regex="rain|month").equals(X.filter(regex="rain|month"))


@pytest.mark.parametrize("frequencies", [(0.03, 0.2, 0.4), (0.02, 0.13, 0.25, 0.4)])
def test_adf_finds_the_number_of_tones(frequencies):
    time = np.arange(300)
    signal = 0.1 * time + np.cos(2 * np.pi * np.outer(frequencies, time)).sum(axis=0)
    signal += 0.03 * np.random.default_rng(0).normal(size=300)
    X, _ = make_windows(pd.DataFrame({"x": signal}), "x", history=52)
    fitted = VMDDecomposer("adf").fit(X)
    assert fitted.n_modes_ == len(frequencies)
    assert fitted.adf_.count(axis=1).to_dict() == {k: k for k in range(3, 9)}


def test_vmdpy_solver_gives_vmdpys_numbers(windows):
    X = windows[0].filter(like="displacement")[-1:]
    decomposer = VMDDecomposer(3, output="modes", detrend=False, solver="vmdpy")
    expected = VMD(X.to_numpy()[0], 2000, 0, 3, False, 1, 1e-7)[0]
    assert_allclose(decomposer.fit_transform(X).to_numpy().reshape(4, -1)[:3], expected)


def test_vmdpy_solver_keeps_an_odd_length_and_a_constant():
    rows = np.array([np.sin(np.arange(59)), np.ones(59)])
    parts = VMDDecomposer(solver="vmdpy").fit_transform(rows)
    assert_allclose(parts.reshape(2, 3, 59).sum(axis=1), rows, atol=1e-12)


def test_clear_errors(windows):
    with pytest.raises(ValueError, match="already decomposed"):
        VMDDecomposer().fit(VMDDecomposer().fit_transform(windows[0]))
    with pytest.warns(UserWarning, match="Raise history"):
        assert VMDDecomposer("adf").fit(np.eye(6)).n_modes_ == 3
