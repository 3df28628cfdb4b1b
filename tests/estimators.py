"""One small instance of every estimator, for the shared checks."""

from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline

import slopecast as sc

SMALL_SEARCH = {"n_generations": 1, "cv": 2, "random_state": 0}
QUICK = {
    "hidden_size": 12,
    "max_epochs": 60,
    "learning_rate": 0.03,
    "random_state": 0,
}


def small_lstm(**params):
    defaults = {"hidden_size": 8, "max_epochs": 10, "random_state": 0}
    return sc.LSTMRegressor(**defaults | params)


def small_search(estimator, space, **params):
    return sc.SSASearchCV(estimator, space, **{"n_sparrows": 2} | SMALL_SEARCH | params)


TRANSFORMERS = [
    sc.AntecedentRainfall(),
    sc.VMDDecomposer(),
    sc.VMDDecomposer("adf", output="modes", max_modes=4),
    sc.GrayRelationalSelector(),
    sc.GrayRelationalSelector(0.7),
    sc.LaggedWindow(),
    sc.LaggedWindow("pacf"),
    sc.LaggedWindow("set_pair"),
    sc.MotionFeatures(),
    sc.ReservoirDrawdown(),
    sc.MovingAverageDecomposer(double=True),
    sc.ExponentialSmoothingDecomposer(),
    sc.DifferenceDecomposer(),
    sc.STLDecomposer(),
    sc.WaveletDecomposer(),
    sc.EMDDecomposer(2, split_triggers=False),
    sc.EEMDDecomposer(1, n_trials=1, split_triggers=False, random_state=0),
    sc.CEEMDANDecomposer(1, n_trials=1, split_triggers=False, random_state=0),
    sc.TriggerSelector(),
]
REGRESSORS = [
    sc.NoChangeRegressor(),
    sc.DriftRegressor(),
    sc.LSTMRegressor(random_state=0),
    sc.LSTMRegressor(pretrained=True, random_state=0),
    small_lstm(scaling="standard"),
    sc.BPRegressor(max_epochs=50, random_state=0),
    sc.RNNRegressor(**QUICK, bidirectional=True, n_layers=1),
    sc.GRURegressor(**QUICK, n_layers=1),
    sc.TCNRegressor(**QUICK),
    sc.CNNLSTMRegressor(**QUICK, n_filters=8),
    sc.CNNBiGRUAttentionRegressor(**QUICK, n_filters=8),
    sc.ARIMARegressor((1, 1, 0)),
    sc.GrayModelRegressor(),
    sc.ForecastStackingRegressor(
        [("line", LinearRegression()), ("drift", sc.DriftRegressor())], cv=2
    ),
    sc.PSOSearchCV(Ridge(), {"alpha": [0.01, 0.1, 1.0]}, n_particles=2, **SMALL_SEARCH),
    sc.GASearchCV(Ridge(), {"alpha": [0.01, 0.1, 1.0]}, population_size=2, **SMALL_SEARCH),
    sc.ComponentSumRegressor(Ridge()),
    sc.ConformalRegressor(Ridge(), cv=2),
    sc.DampedTrendRegressor(),
    sc.SlopeResponseRegressor(),
    sc.PretrainedLSTMRegressor(),
    sc.PretrainedLSTMRegressor(fine_tune_epochs=1, random_state=0),
    small_search(sc.DriftRegressor(), {"n_steps": [1, 2, 3]}, scoring="neg_mean_absolute_error"),
    small_search(Ridge(), {"alpha": [0.01, 0.1, 1.0]}),
]
CLASSIFIERS = [sc.TriggerThresholdClassifier()]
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
    "recommended": sc.make_recommended_pipeline(2, 0, random_state=0).set_params(search__cv=1),
    "flat": make_pipeline(
        sc.VMDDecomposer(),
        sc.GrayRelationalSelector(),
        sc.LaggedWindow(4),
        sc.ComponentSumRegressor(small_lstm()),
    ),
}
