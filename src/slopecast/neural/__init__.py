"""Neural regressors. This is the only part of slopecast that imports torch."""

from slopecast.neural._bp import BPRegressor
from slopecast.neural._lstm import LSTMRegressor
from slopecast.neural.pretrained import PretrainedLSTMRegressor

__all__ = ["BPRegressor", "LSTMRegressor", "PretrainedLSTMRegressor"]
