"""Classical models that the field compares against, and that scikit-learn lacks."""

from slopecast.comparators._arima import ARIMARegressor
from slopecast.comparators._gray_model import GrayModelRegressor
from slopecast.comparators._stacking import ForecastStackingRegressor

__all__ = ["ARIMARegressor", "ForecastStackingRegressor", "GrayModelRegressor"]
