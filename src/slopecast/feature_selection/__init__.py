"""Transformers that keep some of a window's channels or lags."""

from slopecast.feature_selection._gray import GrayRelationalSelector
from slopecast.feature_selection._lags import LaggedWindow
from slopecast.feature_selection._triggers import TriggerSelector

__all__ = ["GrayRelationalSelector", "LaggedWindow", "TriggerSelector"]
