"""Splitting, searching and backtesting in order of time."""

from slopecast.model_selection._backtest import backtest, score_backtest
from slopecast.model_selection._search import GASearchCV, PSOSearchCV, SSASearchCV
from slopecast.model_selection._split import ForecastSplit

__all__ = [
    "ForecastSplit",
    "GASearchCV",
    "PSOSearchCV",
    "SSASearchCV",
    "backtest",
    "score_backtest",
]
