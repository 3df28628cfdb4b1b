"""Tables in, dated forecasts with intervals out."""

from slopecast.forecaster._forecaster import SlopeForecaster

__all__ = ["SlopeForecaster"]
