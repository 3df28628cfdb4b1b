"""Splitting, searching and backtesting in order of time."""

from slopecast.model_selection._backtest import backtest, score_backtest
from slopecast.model_selection._search import SSASearchCV
from slopecast.model_selection._split import ForecastSplit

__all__ = ["ForecastSplit", "SSASearchCV", "backtest", "score_backtest"]
