"""Plots in the manner of scikit-learn's displays.

Each `from_...` method draws and returns a display, whose `figure_` and `ax_` can be restyled and
whose `plot` draws the same data again.
"""

from slopecast.plotting._base import STYLE, draw_readings, label_time, with_unit
from slopecast.plotting._models import (
    ConvergenceDisplay,
    DecompositionDisplay,
    GrayGradesDisplay,
    ResponseDisplay,
)
from slopecast.plotting._records import AlertDisplay, InverseVelocityDisplay, MovementDisplay
from slopecast.plotting._results import BacktestDisplay, ComparisonDisplay, ForecastDisplay
from slopecast.plotting._threshold import ThresholdDisplay

__all__ = [
    "STYLE",
    "AlertDisplay",
    "BacktestDisplay",
    "ComparisonDisplay",
    "ConvergenceDisplay",
    "DecompositionDisplay",
    "ForecastDisplay",
    "GrayGradesDisplay",
    "InverseVelocityDisplay",
    "MovementDisplay",
    "ResponseDisplay",
    "ThresholdDisplay",
    "draw_readings",
    "label_time",
    "with_unit",
]
