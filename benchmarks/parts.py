"""Each decomposer against its library called for each window, and each network against skorch."""

import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd
import PyEMD
import pywt
import torch
from sklearn.base import clone
from statsmodels.tsa.seasonal import STL
from stock import stock_net
from timing import race
from vmdpy import VMD

import slopecast as sc
from slopecast.datasets import simulate_slope
from slopecast.decomposition._base import straight_line
from slopecast.neural._fast_layers import FastLayer

TRIALS, EPOCHS = 50, 50
NOISY = {"n_trials": TRIALS, "random_state": 0}
# Each decomposer, its rival on one window, and the windows to time.
DECOMPOSERS = {
    "moving average": (
        sc.MovingAverageDecomposer(),
        lambda w: pd.Series(w).rolling(12, 1).mean(),
        1000,
    ),
    "exponential smoothing": (
        sc.ExponentialSmoothingDecomposer(),
        lambda w: pd.Series(w).ewm(alpha=0.3, adjust=False).mean(),
        1000,
    ),
    "differences": (sc.DifferenceDecomposer(), lambda w: pd.Series(w).diff(), 1000),
    "STL": (sc.STLDecomposer(13), lambda w: STL(w, 13, seasonal_deg=0).fit(), 1000),
    "wavelets": (
        sc.WaveletDecomposer(),
        lambda w: pywt.mra(w, "db4", 3, -1, "dwt", "symmetric"),
        1000,
    ),
    "VMD": (sc.VMDDecomposer(), lambda w: VMD(w, 2000, 0, 5, False, 1, 1e-7), 100),
    "EMD": (sc.EMDDecomposer(), lambda w: PyEMD.EMD()(w, max_imf=3), 500),
    "EEMD": (
        sc.EEMDDecomposer(**NOISY),
        lambda w: PyEMD.EEMD(TRIALS, parallel=False)(w, max_imf=3),
        16,
    ),
    "CEEMDAN": (
        sc.CEEMDANDecomposer(**NOISY),
        lambda w: PyEMD.CEEMDAN(TRIALS, 0.2, parallel=False)(w, max_imf=3),
        16,
    ),
}
NETWORKS = {
    "BP": sc.BPRegressor(loss_goal=0),
    "RNN": sc.RNNRegressor(),
    "GRU": sc.GRURegressor(),
    "LSTM": sc.LSTMRegressor(),
    "bidirectional LSTM": sc.LSTMRegressor(bidirectional=True),
    "TCN": sc.TCNRegressor(),
    "CNN-LSTM": sc.CNNLSTMRegressor(),
    "CNN-BiGRU-attention": sc.CNNBiGRUAttentionRegressor(),
}


def time_decomposer(decomposer, rival, n_windows: int) -> dict[str, float]:
    """Split windows of 52 readings of the target."""
    table = simulate_slope(n_windows + 52)
    X, _ = sc.make_windows(table, "displacement_mm", history=52, min_history=52, triggers=[])
    windows = X.to_numpy() - straight_line(X.to_numpy())
    windows /= windows.std(axis=1, keepdims=True)
    jobs = {"ours": partial(decomposer.fit_transform, X), "library": lambda: [*map(rival, windows)]}
    if isinstance(decomposer, sc.EMDDecomposer):
        jobs["two cores"] = partial(clone(decomposer).set_params(n_jobs=2).fit_transform, X)
    seconds = race(jobs, rounds=3)
    return {
        "ours, ms a window": 1000 * seconds["ours"] / len(X),
        "library / ours": seconds["library"] / seconds["ours"],
        "library / ours on two cores": seconds["library"] / seconds.get("two cores", np.nan),
    }


def time_network(network) -> dict[str, float]:
    """Train on 200 windows of 12 steps and 2 channels. skorch gets torch's own layers."""
    X, y = sc.make_windows(simulate_slope(205), "displacement_mm", history=12)
    inputs = torch.tensor((X / X.std().max()).to_numpy(), dtype=torch.float32).reshape(-1, 2, 12).mT
    labels = torch.tensor((y / y.std()).to_numpy(), dtype=torch.float32)[:, None]

    def stock() -> None:
        module = network._build_module(12, 2, 1)
        for layer in module.modules():
            if isinstance(layer, FastLayer):
                layer.__class__ = getattr(torch.nn, layer.mode)
        stock_net(module, EPOCHS, 0.005).fit(inputs, labels)

    network.set_params(scaling="standard", max_epochs=EPOCHS)
    seconds = race({"ours": partial(network.fit, X, y), "stock": stock})
    return {
        "ours, ms an epoch": 1000 * seconds["ours"] / EPOCHS,
        "stock skorch / ours": seconds["stock"] / seconds["ours"],
    }


if __name__ == "__main__":
    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", "Level value of")
    groups = {
        "decomposers": lambda: {name: time_decomposer(*case) for name, case in DECOMPOSERS.items()},
        "networks": lambda: {name: time_network(network) for name, network in NETWORKS.items()},
    }
    for results in (groups[name]() for name in sys.argv[1:] or groups):
        print(pd.DataFrame(results).T.to_string(float_format="{:.3g}".format), end="\n\n")
