"""Intervals and probabilities from out-of-sample errors."""

from slopecast.intervals._regressor import ConformalRegressor

__all__ = ["ConformalRegressor"]
