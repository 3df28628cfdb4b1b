"""Tune one Pipeline by seven kinds of search, on a simulated slope. Needs optuna.

Searches from other libraries must be given `ForecastSplit`: their default trains on the future.
"""

import optuna
import pandas as pd
from scipy.stats import loguniform, randint
from sklearn.base import clone
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import (
    GridSearchCV,
    HalvingRandomSearchCV,
    RandomizedSearchCV,
    cross_val_score,
)
from sklearn.pipeline import Pipeline

import slopecast as sc
from slopecast.datasets import simulate_slope

X, y = sc.make_windows(simulate_slope(), "displacement_mm", history=16)
train, test = next(sc.ForecastSplit(1, test_size=0.2).split(X))
X_train, y_train = X.iloc[train], y.iloc[train]

lstm = sc.LSTMRegressor(8, random_state=0)
steps = [("split", sc.VMDDecomposer()), ("lags", sc.LaggedWindow())]
model = Pipeline([*steps, ("sum", sc.ComponentSumRegressor(lstm))])
LAGS, RATE = "lags__n_lags", "sum__estimator__learning_rate"
space = {LAGS: randint(2, 17), RATE: loguniform(0.0001, 0.01)}
shared = {"cv": sc.ForecastSplit(1, test_size=0.25), "scoring": "neg_root_mean_squared_error"}
seeded = {**shared, "random_state": 0}

searches = {
    "grid": GridSearchCV(model, {LAGS: [4, 8, 16], RATE: [0.0003, 0.003]}, **shared),
    "random": RandomizedSearchCV(model, space, n_iter=6, **seeded),
    # Halve the epochs, not the rows: a short record has none to spare.
    "halving": HalvingRandomSearchCV(
        model,
        space,
        resource="sum__estimator__max_epochs",
        min_resources=2,
        max_resources=18,
        **seeded,
    ),
    "sparrows": sc.SSASearchCV(model, space, n_sparrows=3, n_generations=1, **seeded),
    "swarm": sc.PSOSearchCV(model, space, n_particles=3, n_generations=1, **seeded),
    "genetic": sc.GASearchCV(model, space, population_size=3, n_generations=1, **seeded),
}
best = {name: search.fit(X_train, y_train).best_estimator_ for name, search in searches.items()}


def objective(trial):
    """Return a candidate's validation score."""
    params = {
        LAGS: trial.suggest_int(LAGS, 2, 16),
        RATE: trial.suggest_float(RATE, 0.0001, 0.01, log=True),
    }
    return cross_val_score(clone(model).set_params(**params), X_train, y_train, **shared).mean()


optuna.logging.set_verbosity(optuna.logging.WARNING)
sampler = optuna.samplers.TPESampler(n_startup_trials=3, seed=0)
study = optuna.create_study(direction="maximize", sampler=sampler)
study.optimize(objective, n_trials=6)
best["Bayesian"] = clone(model).set_params(**study.best_params).fit(X_train, y_train)
best["drift, untuned"] = sc.DriftRegressor().fit(X_train, y_train)

errors = pd.Series(
    {
        name: root_mean_squared_error(y.iloc[test], m.predict(X.iloc[test]))
        for name, m in best.items()
    }
)
print("Test RMSE in mm, at one seed, so differences are mostly noise:")
print(errors.round(2).to_string())
