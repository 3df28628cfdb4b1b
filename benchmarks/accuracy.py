"""Score the default forecaster, its parts and the paper's method on the accuracy suite.

The suite and its records are not part of this repository. SLOPECAST_DATA names the records'
folder, and the suite is in `accuracy` beside it.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from records import DATA
from sklearn.base import clone

import slopecast as sc
from slopecast.forecaster._blend import site_candidates

SUITE = DATA.parent / "accuracy"
KEYS = {"time": "date", "station": "station"}
SITE_PARTS = site_candidates(history=52, horizon=1)
# Each estimator over windows, with its history (None for a third of the record, at most 52) and
# the most windows that it trains on. The paper's method gets a small budget: 4 candidates.
PARTS = {
    "pretrained": (sc.PretrainedLSTMRegressor(), 1024, 10**6),
    "damped_trend": (SITE_PARTS["damped_trend"].estimator, 64, 10**6),
    "vmd": (SITE_PARTS["vmd"].estimator, None, 10**6),
    "paper": (sc.make_vmd_ssa_lstm(2, 1, random_state=0), None, 1000),
}


def load_suite():
    """Import the suite, or say why not."""
    if not (SUITE / "suite.py").exists():
        sys.exit(f"Skipped: there is no {SUITE / 'suite.py'}. Set SLOPECAST_DATA.")
    sys.path.insert(0, str(SUITE))
    return __import__("suite")


def fit_default(train: pd.DataFrame, task):
    """Fit a SlopeForecaster, and return the suite's `predict`."""
    model = sc.SlopeForecaster(task.target, horizon=task.horizon, **KEYS).fit(train)
    columns = ["forecast", "lower", "upper"]
    return lambda past: {
        name: rows[columns] for name, rows in model.predict(past).groupby("station")
    }


def fit_part(name: str, train: pd.DataFrame, task):
    """Fit one estimator alone."""
    estimator, history, n_rows = PARTS[name]
    history = history or min(52, train["date"].nunique() // 3)
    neighbours = name != "paper" and train["station"].nunique() > 1
    options = {"history": history, "horizon": task.horizon, "neighbours": neighbours, **KEYS}
    X, y = sc.make_windows(train, task.target, **options)
    model = clone(estimator).fit(X[-n_rows:], y[-n_rows:])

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
    fit = fit_default if method == "default" else partial(fit_part, method)
    return {"task": task.task, **suite.score(suite.run(fit, task, table))}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "methods", nargs="*", default=["default"], help=f"any of {['default', *PARTS]}"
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
