"""scikit-learn's own checks, over every estimator, with no expected failures."""

import pytest
from estimators import REGRESSORS, TRANSFORMERS
from sklearn.base import BaseEstimator
from sklearn.utils import estimator_checks as checks

import slopecast

ESTIMATORS = TRANSFORMERS + REGRESSORS


def test_every_exported_estimator_is_checked():
    exported = [getattr(slopecast, name) for name in slopecast.__all__]
    classes = {c for c in exported if isinstance(c, type) and issubclass(c, BaseEstimator)}
    # SlopeForecaster takes tables, not matrices, and has checks of its own.
    assert classes - {slopecast.SlopeForecaster} == {type(estimator) for estimator in ESTIMATORS}


@checks.parametrize_with_checks(ESTIMATORS)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
@pytest.mark.parametrize(
    "check", [checks.check_dataframe_column_names_consistency, checks.check_param_validation]
)
def test_names_and_parameters(estimator, check):
    check(type(estimator).__name__, estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("transformer", TRANSFORMERS, ids=repr)
@pytest.mark.parametrize(
    "check",
    [
        checks.check_get_feature_names_out_error,
        checks.check_transformer_get_feature_names_out,
        checks.check_transformer_get_feature_names_out_pandas,
        checks.check_set_output_transform,
        checks.check_set_output_transform_pandas,
        checks.check_global_output_transform_pandas,
    ],
)
def test_output_names(transformer, check):
    check(type(transformer).__name__, transformer)
