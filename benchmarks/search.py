"""Our searches against random search and Optuna's TPE, at equal budgets."""

import argparse

import numpy as np
import optuna
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import loguniform, randint, uniform
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import RandomizedSearchCV, cross_val_score

from slopecast import (
    ForecastSplit,
    GASearchCV,
    LSTMRegressor,
    PSOSearchCV,
    SSASearchCV,
    make_windows,
)
from slopecast.datasets import simulate_slope

CV = ForecastSplit(1, test_size=0.25)


class Bowl(BaseEstimator):
    """An estimator whose score is minus the squared distance from a centre."""

    def __init__(self, centre, a=0.0, b=0.0, c=0.0, d=0.0):
        self.centre, self.a, self.b, self.c, self.d = centre, a, b, c, d

    def fit(self, X, y):
        """Learn nothing."""
        return self

    def score(self, X, y):
        """Ignore the data."""
        return -np.sum((np.array([self.a, self.b, self.c, self.d]) - self.centre) ** 2)


def best_costs(estimator, space, X, y, n_generations, seed, scoring=None) -> dict[str, float]:
    """Return the lowest cost that each method finds."""
    budget = 10 * (n_generations + 1)
    shared = {"cv": CV, "scoring": scoring, "refit": False, "random_state": seed}
    searches = {"random": RandomizedSearchCV(estimator, space, n_iter=budget, **shared)}
    for moves in ("published", "relative"):
        searches[moves] = SSASearchCV(
            estimator, space, n_generations=n_generations, moves=moves, **shared
        )
    searches["swarm"] = PSOSearchCV(estimator, space, n_generations=n_generations, **shared)
    searches["genetic"] = GASearchCV(estimator, space, n_generations=n_generations, **shared)
    costs = {name: -search.fit(X, y).best_score_ for name, search in searches.items()}

    def objective(trial):
        params = {
            name: trial.suggest_int(name, *values.support())
            if hasattr(values, "pmf")
            else trial.suggest_float(name, *values.support(), log=values.dist.name == "loguniform")
            for name, values in space.items()
        }
        candidate = clone(estimator).set_params(**params)
        return -cross_val_score(candidate, X, y, cv=CV, scoring=scoring).mean()

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(objective, n_trials=budget)
    return costs | {"TPE": study.best_value}


def bowl(seed: int) -> dict[str, float]:
    """Search a shifted 4-D bowl with 100 evaluations."""
    estimator = Bowl(np.random.default_rng(10_000 + seed).uniform(0.1, 0.9, 4))
    space = {name: uniform() for name in "abcd"}
    return best_costs(estimator, space, np.zeros((8, 1)), np.zeros(8), 9, seed)


def lstm(seed: int) -> dict[str, float]:
    """Search an LSTM's validation RMSE, in mm, on a simulated slope with 40 evaluations."""
    X, y = make_windows(simulate_slope(random_state=100 + seed), "displacement_mm", history=4)
    space = {
        "hidden_size": randint(1, 41),
        "hidden_size_2": randint(1, 41),
        "max_epochs": randint(1, 201),
        "learning_rate": loguniform(0.001, 0.01),
    }
    estimator = LSTMRegressor(scaling="standard", random_state=seed)
    return best_costs(estimator, space, X, y, 3, seed, "neg_root_mean_squared_error")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=-1)
    jobs = parser.parse_args().jobs
    for problem, n_seeds in ((bowl, 40), (lstm, 10)):
        costs = pd.DataFrame(Parallel(jobs)(delayed(problem)(seed) for seed in range(n_seeds)))
        summary = {
            "median": costs.median(),
            "median share of random": costs.div(costs["random"], axis=0).median(),
            "seeds below random": costs.lt(costs["random"], axis=0).sum(),
        }
        print(f"\n{problem.__name__}, {n_seeds} seeds\n{pd.DataFrame(summary).to_string()}")
