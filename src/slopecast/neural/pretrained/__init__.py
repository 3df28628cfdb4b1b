"""A network that was trained on simulated slopes."""

from slopecast.neural.pretrained._regressor import PretrainedLSTMRegressor

__all__ = ["PretrainedLSTMRegressor"]
