"""scikit-learn's own checks, over every estimator at its defaults and in its other forms."""

import inspect

import pytest
from estimators import CLASSIFIERS, REGRESSORS, TRANSFORMERS
from sklearn.base import BaseEstimator
from sklearn.utils import estimator_checks as checks

import slopecast


def with_defaults(estimator):
    """Keep only the parameters that have no default."""
    kind = type(estimator)
    required = [p for p in inspect.signature(kind).parameters.values() if p.default is p.empty]
    return kind(**{p.name: getattr(estimator, p.name) for p in required})


def known_failures(estimator):
    """docs/techniques.md lists these."""
    splits_by_default = isinstance(
        estimator, slopecast.ConformalRegressor | slopecast.ForecastStackingRegressor
    )
    if splits_by_default and estimator.cv is None:
        return {"check_regressor_multioutput": "11 rows are too few for 4 splits, 5 steps ahead"}
    return {}


DEFAULTS = {type(each): with_defaults(each) for each in TRANSFORMERS + REGRESSORS + CLASSIFIERS}
# The listed networks are only smaller than their defaults, but for the pretrained one.
OTHER_FORMS = [
    each
    for each in TRANSFORMERS + REGRESSORS
    if not hasattr(each, "hidden_size") or getattr(each, "pretrained", False)
]
ESTIMATORS = list({repr(each): each for each in [*DEFAULTS.values(), *OTHER_FORMS]}.values())


def test_every_exported_estimator_is_checked():
    exported = [getattr(slopecast, name) for name in slopecast.__all__]
    classes = {c for c in exported if isinstance(c, type) and issubclass(c, BaseEstimator)}
    # SlopeForecaster takes tables, not matrices, and has checks of its own.
    assert classes - {slopecast.SlopeForecaster} == {type(estimator) for estimator in ESTIMATORS}


@checks.parametrize_with_checks(ESTIMATORS, expected_failed_checks=known_failures)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", TRANSFORMERS + REGRESSORS + CLASSIFIERS, ids=repr)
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
        checks.check_set_output_transform_polars,
    ],
)
def test_output_names(transformer, check):
    check(type(transformer).__name__, transformer)
