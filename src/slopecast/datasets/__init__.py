"""Simulated slopes, and loaders for published monitoring records."""

from slopecast.datasets._movement import Slope
from slopecast.datasets._published import load_cleveland_corral, load_outang, load_qili
from slopecast.datasets._sensors import Sensor
from slopecast.datasets._simulate import sample_slope, simulate_slope
from slopecast.datasets._weather import Climate, Reservoir

__all__ = [
    "Climate",
    "Reservoir",
    "Sensor",
    "Slope",
    "load_cleveland_corral",
    "load_outang",
    "load_qili",
    "sample_slope",
    "simulate_slope",
]
