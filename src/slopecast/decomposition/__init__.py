"""Transformers that split each window into components that add up to it."""

from slopecast.decomposition._base import Decomposer
from slopecast.decomposition._emd import CEEMDANDecomposer, EEMDDecomposer, EMDDecomposer
from slopecast.decomposition._smoothing import (
    DifferenceDecomposer,
    ExponentialSmoothingDecomposer,
    MovingAverageDecomposer,
)
from slopecast.decomposition._stl import STLDecomposer
from slopecast.decomposition._vmd import VMDDecomposer
from slopecast.decomposition._wavelet import WaveletDecomposer

__all__ = [
    "CEEMDANDecomposer",
    "Decomposer",
    "DifferenceDecomposer",
    "EEMDDecomposer",
    "EMDDecomposer",
    "ExponentialSmoothingDecomposer",
    "MovingAverageDecomposer",
    "STLDecomposer",
    "VMDDecomposer",
    "WaveletDecomposer",
]
