"""What each step of the recommended Pipeline adds: on the near tasks, and on simulated slopes.

The simulated slopes share no code with those that the networks were pretrained on.
"""

import argparse
import warnings
from functools import cache
from unittest.mock import patch

import numpy as np
import pandas as pd
from accuracy import load_suite
from simulated import FIRST_SEED, TARGET, reservoir_slope, rock_slope
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.pipeline import Pipeline, make_pipeline

import slopecast as sc

N_SLOPES = 10
HISTORY = 64
# Each kind of simulated slope, with its horizon and history.
SIMULATED = {
    "reservoir": (reservoir_slope, (), 3, 24),
    "rock": (rock_slope, ("W",), 4, HISTORY),
}
RECOMMENDED = sc.make_recommended_pipeline(random_state=0)


def untuned(**changes) -> Pipeline:
    """Return the recommended Pipeline without its search."""
    steps = [RECOMMENDED.steps[0], *RECOMMENDED["search"].estimator.steps]
    return clone(Pipeline(steps)).set_params(**changes)


def plain() -> Pipeline:
    """Chain the estimators, and set nothing but the seed."""
    lstm = sc.LSTMRegressor(random_state=0)
    branch = make_pipeline(sc.GrayRelationalSelector(), sc.LaggedWindow(), lstm)
    return make_pipeline(sc.VMDDecomposer(), sc.ComponentSumRegressor(branch))


def lstm(**settings) -> dict:
    """Name settings of the networks as the Pipeline does."""
    return {f"sum__estimator__{name}": value for name, value in settings.items()}


MODELS = {
    "recommended": RECOMMENDED,
    "no search": untuned(),
    "no selection": untuned(select="passthrough"),
    "no VMD": untuned(vmd="passthrough"),
    "4 lags": untuned(lags__n_lags=4),
    "separate labels": untuned(sum__joint=False),
    "no site training": untuned(**lstm(max_epochs=0)),
    "no pretraining": untuned(**lstm(pretrained=False)),
    "no training": untuned(**lstm(pretrained=False, max_epochs=0)),
    "squared error": untuned(**lstm(loss="mse")),
    "one unit": untuned(
        lags__n_lags=4, **lstm(pretrained=False, scaling="standard", max_epochs=20)
    ),
    "ridge": untuned(lags__n_lags=4, sum__estimator=Ridge()),
    "plain": plain(),
    "drift": sc.DriftRegressor(4),
}


@cache
def near_tasks() -> dict[str, tuple]:
    """Return each task with its table and its scored rows, which are slow to list."""
    suite = load_suite()

    def scored_rows(task, table: pd.DataFrame) -> pd.DataFrame:
        still = dict.fromkeys(table["station"].unique(), np.zeros(task.horizon))
        return suite.run(lambda *_: lambda past: still, task, table)

    return {task.task: (task, table, scored_rows(task, table)) for task, table in suite.tasks()}


def score_task(model, name: str) -> dict[str, float]:
    """Replay one near task, by the suite's rule for regressors over windows."""
    suite = load_suite()
    task, table, rows = near_tasks()[name]
    with patch.object(suite, "run", return_value=rows):
        return suite.score(__import__("pipelines").run(model, task, table))


def score_slope(model, kind: str, seed: int) -> float:
    """Backtest over the second half of one simulated slope's windows, with two fits."""
    make, arguments, horizon, history = SIMULATED[kind]
    table = make(np.random.default_rng(seed), *arguments)
    X, y = sc.make_windows(table, TARGET, history=history, horizon=horizon)
    moved, missed = [], []
    for train, test in sc.ForecastSplit(2, test_size=0.25).split(X, y):
        moved.append(y.iloc[test].to_numpy())
        forecast = clone(model).fit(X.iloc[train], y.iloc[train]).predict(X.iloc[test])
        missed.append(forecast - moved[-1])
    return np.linalg.norm(np.vstack(missed)) / np.linalg.norm(np.vstack(moved))


def geometric_mean(shares) -> float:
    """Average shares of the error of "no change"."""
    return np.exp(np.log(shares).mean())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*", default=MODELS, help=f"any of {list(MODELS)}")
    warnings.simplefilter("ignore")
    by_task, summary = {}, {}
    for name in parser.parse_args().models:
        real = pd.DataFrame({task: score_task(MODELS[name], task) for task in near_tasks()}).T
        by_task[name] = real["rmse"]
        row = {"real": geometric_mean(real["rmse"]), "moved": real["moved"].median()}
        for kind in SIMULATED:
            seeds = range(FIRST_SEED, FIRST_SEED + N_SLOPES)
            row[kind] = geometric_mean([score_slope(MODELS[name], kind, seed) for seed in seeds])
        summary[name] = row
        print(name, pd.Series(row).round(3).to_dict(), flush=True)
    for table in (pd.DataFrame(by_task), pd.DataFrame(summary).T):
        print(table.round(3).to_string(), end="\n\n")
