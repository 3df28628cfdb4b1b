"""Score the default forecaster, its parts and the paper's method on the accuracy suite.

The suite and its records are not part of this repository. SLOPECAST_DATA names the records'
folder, and the suite is in `accuracy` beside it.
"""

import argparse
import os
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import slopecast as sc
from slopecast.forecaster._blend import site_candidates

DATA = Path(os.environ.get("SLOPECAST_DATA", Path(__file__).resolve().parents[2] / "shared/data"))
SUITE = DATA.parent / "accuracy"
KEYS = {"time": "date", "station": "station"}
SITE_PARTS = site_candidates(history=52, horizon=1)
METHODS = {
    "default": {},
    "pretrained": {"estimator": sc.PretrainedLSTMRegressor(), "history": 1024, "n_splits": 1},
    "damped_trend": {"estimator": SITE_PARTS["damped_trend"].estimator, "history": 64},
    "vmd_ridge": {"estimator": SITE_PARTS["vmd"].estimator},
    "drift": {"estimator": sc.DriftRegressor()},
}


def load_suite():
    """Import the suite, or say why not."""
    if not (SUITE / "suite.py").exists():
        sys.exit(f"Skipped: there is no {SUITE / 'suite.py'}. Set SLOPECAST_DATA.")
    sys.path.insert(0, str(SUITE))
    return __import__("suite")


def fit_forecaster(options: dict, train: pd.DataFrame, task):
    """Fit a SlopeForecaster, and return the suite's `predict`."""
    model = sc.SlopeForecaster(task.target, horizon=task.horizon, **KEYS, **options).fit(train)
    columns = ["forecast", "lower", "upper"]
    return lambda past: {
        name: rows[columns] for name, rows in model.predict(past).groupby("station")
    }


def fit_paper(train: pd.DataFrame, task):
    """Fit the paper's method at a small budget: 4 candidates, on the newest 1,000 windows."""
    history = min(52, train["date"].nunique() // 3)
    options = {"history": history, "horizon": task.horizon, **KEYS}
    X, y = sc.make_windows(train, task.target, **options)
    model = sc.make_vmd_ssa_lstm(2, 1, random_state=0).fit(X[-1000:], y[-1000:])

    def predict(past: pd.DataFrame) -> dict:
        live = sc.latest_windows(past, task.target, **options)
        last = past.groupby("station")[task.target].last()
        stations = live.index.get_level_values("station")
        return {s: last[s] + moved for s, moved in zip(stations, model.predict(live), strict=True)}

    return predict


def score_task(method: str, number: int, folder: Path) -> dict:
    """Replay one task with one method."""
    suite = load_suite()
    task, table = list(suite.tasks(folder))[number]
    fit = fit_paper if method == "paper" else partial(fit_forecaster, METHODS[method])
    return {"task": task.task, **suite.score(suite.run(fit, task, table))}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "methods", nargs="*", default=["default"], help=f"any of {[*METHODS, 'paper']}"
    )
    parser.add_argument("--tasks", type=Path, default=DATA / "tasks")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    n_tasks = len(list(load_suite().tasks(options.tasks)))
    for method in options.methods:
        jobs = (delayed(score_task)(method, n, options.tasks) for n in range(n_tasks))
        scores = pd.DataFrame(Parallel(options.jobs)(jobs)).set_index("task")
        scores.loc["geometric mean"] = np.exp(np.log(scores).mean())
        print(f"\n{method}\n{scores.round(3).to_string()}", flush=True)
