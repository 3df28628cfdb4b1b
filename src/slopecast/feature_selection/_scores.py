"""Scores of candidate columns (row, column) against several references (reference, row).

Both come standardised. The first reference is the real one, and the others are shifted copies.
"""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from slopecast._utils import Floats, even_sample, ratio
from slopecast.signal import information_coefficients

Score = Callable[[Floats, Floats], Floats]

_MOST_ROWS = 2000
_FOLDS = 3
# Selection grows twenty forests, so each is small.
_FOREST = {"n_estimators": 30, "min_samples_leaf": 5, "max_features": 1 / 3}
# What is left of a standardised column below this, a row, is a copy of the columns already added.
_COLLINEAR = 1e-6
# Keeps the logarithm finite when a column explains y exactly.
_LEAST_RESIDUAL = 1e-9


def pearson(columns: Floats, references: Floats) -> Floats:
    """Return the size of each correlation."""
    return np.abs(references @ columns) / len(columns)


def one_by_one(score_func: Score, columns: Floats, references: Floats) -> Floats:
    """Apply a scikit-learn score function, which may return p-values too, to each reference."""
    results = (score_func(columns, reference) for reference in references)
    return np.nan_to_num([r[0] if isinstance(r, tuple) else r for r in results])


def _on_a_sample(score: Score, columns: Floats, references: Floats) -> Floats:
    """Score an even sample of the rows; a constant column scores 0."""
    rows = even_sample(len(columns), _MOST_ROWS)
    varies = np.ptp(columns[rows], axis=0) > 0
    scores = np.zeros((len(references), len(varies)))
    if varies.any():
        scores[:, varies] = score(columns[rows][:, varies], references[:, rows])
    return scores


def _mutual_information(columns: Floats, reference: Floats) -> Floats:
    # These parts of scikit-learn load slowly, which the other scores need not wait for.
    from sklearn.feature_selection import mutual_info_regression

    return np.asarray(mutual_info_regression(columns, reference, random_state=0))


def _mic(columns: Floats, references: Floats) -> Floats:
    return information_coefficients(references, columns.T)


def _forest(columns: Floats, reference: Floats) -> Floats:
    from sklearn.ensemble import RandomForestRegressor

    # Every reference gets the same draws, so that only its alignment with the columns differs.
    forest = RandomForestRegressor(**_FOREST, random_state=0)
    return np.asarray(forest.fit(columns, reference).feature_importances_)


def _stepwise_aic(columns: Floats, reference: Floats) -> Floats:
    """Add columns to a linear regression while its AIC falls; score each by the fall it gave."""
    n = len(columns)
    falls = np.zeros(columns.shape[1])
    residual = reference
    for _ in range(min(len(falls), n // 2)):
        energy = (columns**2).sum(axis=0)
        explained = ratio((residual @ columns) ** 2, energy * (energy > _COLLINEAR * n))
        best = explained.argmax()
        unexplained = residual @ residual + _LEAST_RESIDUAL * n
        # AIC is n log(squared error) + 2 for each coefficient.
        fall = n * np.log(unexplained / (unexplained - explained[best])) - 2
        if fall <= 0:
            break
        falls[best] = fall
        added = columns[:, best] / np.sqrt(energy[best])
        residual = residual - added * (added @ residual)
        columns = columns - np.outer(added, added @ columns)
    return falls


def _penalised(l1_ratio: float, columns: Floats, references: Floats) -> Floats:
    """Return the size of each coefficient, at the penalty that forecasts later rows best."""
    from sklearn.linear_model import ElasticNet, ElasticNetCV
    from sklearn.model_selection import TimeSeriesSplit

    with warnings.catch_warnings():
        # Neighbouring lags are almost collinear; the ranking settles long before the optimum.
        warnings.simplefilter("ignore", ConvergenceWarning)
        search = ElasticNetCV(l1_ratio=l1_ratio, eps=0.01, alphas=20, cv=TimeSeriesSplit(_FOLDS))
        penalty = search.fit(columns, references[0]).alpha_
        model = ElasticNet(penalty, l1_ratio=l1_ratio, precompute=True).fit(columns, references.T)
    return np.abs(model.coef_).reshape(len(references), -1)


SCORES: dict[str, Score] = {
    "pearson": pearson,
    "mutual_info": partial(_on_a_sample, partial(one_by_one, _mutual_information)),
    "mic": partial(_on_a_sample, _mic),
    "lasso": partial(_penalised, 1.0),
    "elastic_net": partial(_penalised, 0.5),
    "aic": partial(one_by_one, _stepwise_aic),
    "forest": partial(_on_a_sample, partial(one_by_one, _forest)),
}
