"""One small instance of every estimator, for the shared checks."""

from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import slopecast as sc


def small_lstm(**params):
    defaults = {"hidden_size": 8, "max_epochs": 10, "random_state": 0}
    return sc.LSTMRegressor(**defaults | params)


def small_search(estimator, space, **params):
    defaults = {"n_sparrows": 2, "n_generations": 1, "cv": 2, "random_state": 0}
    return sc.SSASearchCV(estimator, space, **defaults | params)


TRANSFORMERS = [
    sc.AntecedentRainfall(),
    sc.VMDDecomposer(),
    sc.VMDDecomposer("adf", output="modes", max_modes=4),
    sc.GrayRelationalSelector(),
    sc.GrayRelationalSelector(0.7),
    sc.LaggedWindow(),
]
REGRESSORS = [
    sc.NoChangeRegressor(),
    sc.DriftRegressor(),
    sc.LSTMRegressor(random_state=0),
    sc.BPRegressor(max_epochs=50, random_state=0),
    sc.ComponentSumRegressor(Ridge()),
    sc.ConformalRegressor(Ridge(), cv=2),
    sc.DampedTrendRegressor(),
    sc.PretrainedLSTMRegressor(),
    sc.PretrainedLSTMRegressor(fine_tune_epochs=1, random_state=0),
    small_search(sc.DriftRegressor(), {"n_steps": [1, 2, 3]}, scoring="neg_mean_absolute_error"),
    small_search(Ridge(), {"alpha": [0.01, 0.1, 1.0]}),
]
PIPELINES = {
    "nested": make_pipeline(
        sc.VMDDecomposer(),
        sc.ComponentSumRegressor(
            small_search(
                make_pipeline(sc.GrayRelationalSelector(), sc.LaggedWindow(4), small_lstm()),
                {"lstmregressor__hidden_size": [4, 8]},
            )
        ),
    ),
    "flat": make_pipeline(
        sc.VMDDecomposer(),
        sc.GrayRelationalSelector(),
        sc.LaggedWindow(4),
        sc.ComponentSumRegressor(small_lstm()),
    ),
}
