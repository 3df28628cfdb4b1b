"""The paper's whole method against the stock assembly: 50 candidates a component, both cores.

The recommended Pipeline is timed on the same rows.
"""

import argparse
import time

import pandas as pd
from sklearn.metrics import root_mean_squared_error
from stock import stock_method

from slopecast import ForecastSplit, make_recommended_pipeline, make_vmd_ssa_lstm, make_windows
from slopecast.datasets import simulate_slope

JOBS = 2


def run(model, seed: int) -> dict[str, float]:
    """Fit on four fifths of a simulated slope like the paper's, and forecast the rest."""
    X, y = make_windows(simulate_slope(random_state=seed), "displacement_mm", history=52)
    train, test = next(ForecastSplit(1, test_size=0.2).split(X))
    start = time.perf_counter()
    forecast = model.fit(X.iloc[train], y.iloc[train]).predict(X.iloc[test])
    seconds = time.perf_counter() - start
    return {"s": seconds, "rmse": root_mean_squared_error(y.iloc[test], forecast)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(200, 205))
    seeds = parser.parse_args().seeds
    # Start the worker processes and load their libraries. joblib replaces a worker that grows as
    # it loads them, and the second round warms that one up.
    for _ in range(2):
        run(stock_method(2, JOBS, 0), 0)
        run(make_vmd_ssa_lstm(4, 0, n_jobs=JOBS), 0)
        run(make_recommended_pipeline(n_jobs=JOBS), 0)
    rows = {}
    for seed in seeds:
        ours = run(make_vmd_ssa_lstm(n_jobs=JOBS, random_state=seed), seed)
        recommended = run(make_recommended_pipeline(n_jobs=JOBS, random_state=seed), seed)
        stock = run(stock_method(50, JOBS, seed), seed)
        rows[seed] = {
            "ours, s": ours["s"],
            "stock / ours": stock["s"] / ours["s"],
            "our RMSE": ours["rmse"],
            "stock RMSE": stock["rmse"],
            "our RMSE / stock": ours["rmse"] / stock["rmse"],
            "recommended, s": recommended["s"],
            "recommended RMSE": recommended["rmse"],
        }
        print(seed, rows[seed], flush=True)
    table = pd.DataFrame(rows).T
    print(pd.concat([table, table.agg(["median", "mean"])]).round(2).to_string())
