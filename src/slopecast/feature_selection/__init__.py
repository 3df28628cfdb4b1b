"""Transformers that keep some of a window's channels or lags."""

from slopecast.feature_selection._gray import GrayRelationalSelector
from slopecast.feature_selection._lags import LaggedWindow

__all__ = ["GrayRelationalSelector", "LaggedWindow"]
