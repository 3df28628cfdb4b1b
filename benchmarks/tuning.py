"""The recommended Pipeline's sparrows against random search and no search, on the near tasks.

The searches get the same space, periods and number of candidates. The seeds are theirs alone: the
networks keep one, so that each candidate is fitted once for all of them.
"""

import argparse
import dbm.dumb
import shelve
import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from ablation import RECOMMENDED, geometric_mean, near_tasks, score_task
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin, clone
from sklearn.model_selection import RandomizedSearchCV

SPARROWS = RECOMMENDED["search"]
SPACE = {f"model__{name}": values for name, values in SPARROWS.param_distributions.items()}
N_CANDIDATES = SPARROWS.n_sparrows * (SPARROWS.n_generations + 1)


class Remembered(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """A model that is only fitted if one task's `forecasts` lack the one that is asked for."""

    forecasts = None

    def __init__(self, model):
        self.model = model

    def fit(self, X, y):
        """Keep the rows for later."""
        self.rows_ = X, y
        return self

    def predict(self, X):
        """Look the forecast up, by the searched parameters and the span of the rows."""
        params = self.get_params()
        spans = [(rows.index[0], rows.index[-1], rows.shape) for rows in (self.rows_[0], X)]
        key = repr(([str(params[name]) for name in sorted(SPACE)], spans))
        if key not in self.forecasts:
            self.forecasts[key] = np.asarray(clone(self.model).fit(*self.rows_).predict(X))
        return self.forecasts[key]


def rivals(n_seeds: int):
    """Yield each method's name and seed, and the step that takes the place of the search."""
    model = Remembered(SPARROWS.estimator)
    yield "untuned", 0, model
    for seed in range(n_seeds):
        shared = {"estimator": model, "param_distributions": SPACE, "random_state": seed}
        sparrows = partial(clone(SPARROWS).set_params, **shared)
        yield "sparrows", seed, clone(sparrows())
        yield "sparrows that stay put", seed, sparrows(n_sparrows=N_CANDIDATES, n_generations=0)
        scored = {"cv": SPARROWS.cv, "scoring": SPARROWS.scoring}
        yield "random", seed, RandomizedSearchCV(n_iter=N_CANDIDATES, **shared, **scored)


def score_rivals(task: str, n_seeds: int, cache: Path) -> pd.DataFrame:
    """Replay one task with every method."""
    scores = []
    with shelve.Shelf(dbm.dumb.open(str(cache / task))) as Remembered.forecasts:
        for method, seed, search in rivals(n_seeds):
            score = score_task(clone(RECOMMENDED).set_params(search=search), task)
            scores.append({"task": task, "method": method, "seed": seed, **score})
    table = pd.DataFrame(scores)
    print(task, table.groupby("method")["rmse"].mean().round(3).to_dict(), flush=True)
    return table


if __name__ == "__main__":
    names = list(near_tasks())
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tasks", nargs="*", default=names, help=f"any of {names}")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--cache", type=Path, help="a folder, to resume a run of the same code")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    with TemporaryDirectory() as temporary:
        cache = options.cache or Path(temporary)
        cache.mkdir(exist_ok=True)
        scores = pd.concat([score_rivals(task, options.seeds, cache) for task in options.tasks])
    by_task = scores.pivot_table("rmse", "task", "method", geometric_mean)
    by_seed = scores.pivot_table("rmse", "seed", "method", geometric_mean)
    moved = scores.pivot_table("moved", "seed", "method", "median")
    for title, table in {"RMSE": by_task, "RMSE by seed": by_seed, "Median moved": moved}.items():
        print(title, table.round(4).to_string(na_rep=""), sep="\n", end="\n\n")
    print(by_seed.agg(["mean", "std"]).round(4).to_string(na_rep=""))
