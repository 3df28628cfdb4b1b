"""VMD against vmdpy, fast-vmdpy and vmdrs-py, all running the same number of iterations."""

import fast_vmdpy
import numpy as np
import pandas as pd
import vmdpy
import vmdrs_py
from timing import race

from slopecast import make_windows
from slopecast.datasets import simulate_slope
from slopecast.signal import vmd

# vmdpy's cap cannot be set, and a tolerance of 0 makes every solver run up to it.
ITERATIONS = 499
PEERS = {"vmdpy": vmdpy.VMD, "fast-vmdpy": fast_vmdpy.VMD, "vmdrs-py": vmdrs_py.VMD}


def compare(signals: np.ndarray) -> dict[str, float]:
    """Return our time, and how many times as long each peer takes."""

    def peer(solve):
        return lambda: [solve(signal, 2000, 0, 5, 0, 1, 0.0)[2] for signal in signals]

    for name, solve in PEERS.items():
        ran = len(solve(signals[0], 2000, 0, 5, 0, 1, 0.0)[2])
        if abs(ran - ITERATIONS) > 1:
            raise RuntimeError(f"{name} ran {ran} iterations, not {ITERATIONS}")
    jobs = {name: peer(solve) for name, solve in PEERS.items()}
    jobs["ours"] = lambda: vmd(signals, 5, tol=0, max_iter=ITERATIONS)
    jobs["threads"] = lambda: vmd(signals, 5, tol=0, max_iter=ITERATIONS, n_jobs=-1)
    seconds = race(jobs, rounds=1 if len(signals) > 1 else 3)
    return {
        "ours, ms": 1000 * seconds["ours"],
        **{f"{name} / ours": seconds[name] / seconds["ours"] for name in PEERS},
        "gain from all cores": seconds["ours"] / seconds["threads"],
    }


if __name__ == "__main__":
    record = simulate_slope(16_384, "D")[["displacement_mm"]]
    cases = {f"{n} readings": record[:n].to_numpy().T.copy() for n in (156, 1096, 16_384)}
    windows, _ = make_windows(record[:1052], "displacement_mm", history=52, min_history=52)
    cases["1000 windows of 52"] = np.ascontiguousarray(windows)
    print(
        pd.DataFrame({name: compare(case) for name, case in cases.items()}).T.round(2).to_string()
    )
