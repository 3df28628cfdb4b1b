"""Neural regressors. This is the only part of slopecast that imports torch."""

from slopecast.neural._bp import BPRegressor
from slopecast.neural._convolutional import (
    CNNBiGRUAttentionRegressor,
    CNNLSTMRegressor,
    TCNRegressor,
)
from slopecast.neural._recurrent import GRURegressor, LSTMRegressor, RNNRegressor
from slopecast.neural.pretrained import PretrainedLSTMRegressor

__all__ = [
    "BPRegressor",
    "CNNBiGRUAttentionRegressor",
    "CNNLSTMRegressor",
    "GRURegressor",
    "LSTMRegressor",
    "PretrainedLSTMRegressor",
    "RNNRegressor",
    "TCNRegressor",
]
