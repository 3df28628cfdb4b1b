"""Neural regressors. This is the only part of slopecast that imports torch."""

from slopecast.neural._bp import BPRegressor
from slopecast.neural._lstm import LSTMRegressor

__all__ = ["BPRegressor", "LSTMRegressor"]
