"""Intervals and probabilities from out-of-sample errors."""

from slopecast.intervals._calibration import METHODS, WEAK_PRIOR, Asked, Calibration, Prior
from slopecast.intervals._errors import ByRow, Forecast, PastErrors, activity_spread
from slopecast.intervals._regressor import ConformalRegressor

__all__ = [
    "METHODS",
    "WEAK_PRIOR",
    "Asked",
    "ByRow",
    "Calibration",
    "ConformalRegressor",
    "Forecast",
    "PastErrors",
    "Prior",
    "activity_spread",
]
