"""Transformers that derive new channels from a window's own readings."""

from slopecast.preprocessing._motion import MotionFeatures, ReservoirDrawdown
from slopecast.preprocessing._rain import AntecedentRainfall

__all__ = ["AntecedentRainfall", "MotionFeatures", "ReservoirDrawdown"]
