"""Tell creep from steps, and fit a model for each state of a simulated slope.

Clustering labels the training rows by the movement that followed them. That is not known at a
forecast's origin, so a classifier learns to foresee the state from the window alone.
"""

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import slopecast as sc
from slopecast.datasets import simulate_slope
from slopecast.studies import compare_models


class StateRegressor(RegressorMixin, BaseEstimator):
    """Fit `regressor` for each cluster of movement, and weigh them by the classifier's chances."""

    def __init__(self, clusterer, classifier, regressor):
        self.clusterer = clusterer
        self.classifier = classifier
        self.regressor = regressor

    def fit(self, X, y):
        """Find the states in y, and learn to foresee and to forecast each."""
        states = clone(self.clusterer).fit_predict(np.abs(np.reshape(y, (-1, 1))))
        self.classifier_ = clone(self.classifier).fit(X, states)
        self.regressors_ = [
            clone(self.regressor).fit(X[states == state], y[states == state])
            for state in self.classifier_.classes_
        ]
        return self

    def predict(self, X):
        """Return the expected movement."""
        forecasts = np.column_stack([regressor.predict(X) for regressor in self.regressors_])
        return (self.classifier_.predict_proba(X) * forecasts).sum(axis=1)


def on_features(regressor):
    """Give a regressor the recent motion and rain."""
    features = sc.MotionFeatures(), sc.AntecedentRainfall(), sc.LaggedWindow(2), StandardScaler()
    return make_pipeline(*features, regressor)


# Any clusterer and any classifier with probabilities will do, such as DBSCAN and a calibrated SVC.
by_state = StateRegressor(KMeans(2, random_state=0), LogisticRegression(), Ridge(3))
models = {"one model": on_features(Ridge(3)), "creep and steps": on_features(by_state)}
table = simulate_slope(400)
print(compare_models(models, table, "displacement_mm", history=12))
