"""Accuracy, and the worth of a scenario, on simulated slopes that no training has seen."""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from slopecast import SlopeForecaster, score_backtest
from slopecast.datasets import sample_slope, simulate_slope

# Readings and horizon at each step.
STEPS = {"D": (730, 7), "7D": (208, 4), "14D": (130, 4), "MS": (96, 3)}
N_SLOPES = 25


def replay(step: str, seed: int) -> dict:
    """Backtest the default over the second half of one slope from the prior."""
    n_steps, horizon = STEPS[step]
    table = sample_slope(n_steps, step, random_state=seed)
    result = SlopeForecaster(table.columns[0], horizon=horizon).backtest(table, 2, 0.25)
    scores = score_backtest(result)["relative_rmse"]
    held = result["actual"].between(result["lower"], result["upper"]).mean()
    return {"step": step, "default": scores["model"], "drift": scores["drift"], "coverage": held}


def scenario(seed: int) -> dict:
    """Forecast four weeks of a rain-driven slope blind, and under true, no and double rain."""
    table = simulate_slope(260, random_state=seed)
    model, rows = SlopeForecaster("displacement_mm", horizon=4).fit(table[:130]), []
    for n in range(130, 256, 4):
        rain, actual = table["rain_mm"][n : n + 4], table["displacement_mm"].iloc[n + 3]
        given = [None, *({"rain_mm": factor * rain} for factor in (1, 0, 2))]
        rows.append([model.predict(table[:n], s)["forecast"].iloc[-1] - actual for s in given])
    blind, true, dry, double = np.transpose(rows)
    differ = double != dry
    return {
        "RMSE with true rain / blind": np.linalg.norm(true) / np.linalg.norm(blind),
        "share with more movement at double rain than at none": np.mean((double > dry)[differ]),
    }


if __name__ == "__main__":
    cases = enumerate((step for step in STEPS for _ in range(N_SLOPES)), start=5_000_000)
    slopes = pd.DataFrame(Parallel(-1)(delayed(replay)(step, seed) for seed, step in cases))
    by_step = slopes.groupby("step", sort=False)
    summary = by_step[["default", "drift"]].agg(lambda shares: np.exp(np.log(shares).mean()))
    summary["default above 1"] = by_step["default"].agg(lambda shares: (shares > 1).mean())
    print(summary.join(by_step["coverage"].mean()).round(3).to_string())
    print(pd.DataFrame(Parallel(-1)(delayed(scenario)(s) for s in range(100, 110))).mean().round(3))
