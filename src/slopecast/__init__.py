"""Forecast landslide displacement with scikit-learn, without look-ahead."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from slopecast.alerts import assess_alerts as assess_alerts
    from slopecast.alerts import estimate_motion as estimate_motion
    from slopecast.alerts import predict_failure_time as predict_failure_time
    from slopecast.alerts import replay_alerts as replay_alerts
    from slopecast.audit import audit_look_ahead as audit_look_ahead
    from slopecast.baselines import DriftRegressor as DriftRegressor
    from slopecast.baselines import NoChangeRegressor as NoChangeRegressor
    from slopecast.comparators import ARIMARegressor as ARIMARegressor
    from slopecast.comparators import ForecastStackingRegressor as ForecastStackingRegressor
    from slopecast.comparators import GrayModelRegressor as GrayModelRegressor
    from slopecast.compose import ComponentSumRegressor as ComponentSumRegressor
    from slopecast.decomposition import CEEMDANDecomposer as CEEMDANDecomposer
    from slopecast.decomposition import DifferenceDecomposer as DifferenceDecomposer
    from slopecast.decomposition import EEMDDecomposer as EEMDDecomposer
    from slopecast.decomposition import EMDDecomposer as EMDDecomposer
    from slopecast.decomposition import (
        ExponentialSmoothingDecomposer as ExponentialSmoothingDecomposer,
    )
    from slopecast.decomposition import MovingAverageDecomposer as MovingAverageDecomposer
    from slopecast.decomposition import STLDecomposer as STLDecomposer
    from slopecast.decomposition import VMDDecomposer as VMDDecomposer
    from slopecast.decomposition import WaveletDecomposer as WaveletDecomposer
    from slopecast.exceptions import LookAheadWarning as LookAheadWarning
    from slopecast.exceptions import LostNamesWarning as LostNamesWarning
    from slopecast.feature_selection import GrayRelationalSelector as GrayRelationalSelector
    from slopecast.feature_selection import LaggedWindow as LaggedWindow
    from slopecast.feature_selection import TriggerSelector as TriggerSelector
    from slopecast.forecaster import SlopeForecaster as SlopeForecaster
    from slopecast.intervals import ConformalRegressor as ConformalRegressor
    from slopecast.io import read_monitoring as read_monitoring
    from slopecast.model_selection import ForecastSplit as ForecastSplit
    from slopecast.model_selection import GASearchCV as GASearchCV
    from slopecast.model_selection import PSOSearchCV as PSOSearchCV
    from slopecast.model_selection import SSASearchCV as SSASearchCV
    from slopecast.model_selection import backtest as backtest
    from slopecast.model_selection import score_backtest as score_backtest
    from slopecast.neural import BPRegressor as BPRegressor
    from slopecast.neural import CNNBiGRUAttentionRegressor as CNNBiGRUAttentionRegressor
    from slopecast.neural import CNNLSTMRegressor as CNNLSTMRegressor
    from slopecast.neural import GRURegressor as GRURegressor
    from slopecast.neural import LSTMRegressor as LSTMRegressor
    from slopecast.neural import PretrainedLSTMRegressor as PretrainedLSTMRegressor
    from slopecast.neural import RNNRegressor as RNNRegressor
    from slopecast.neural import TCNRegressor as TCNRegressor
    from slopecast.preprocessing import AntecedentRainfall as AntecedentRainfall
    from slopecast.preprocessing import MotionFeatures as MotionFeatures
    from slopecast.preprocessing import ReservoirDrawdown as ReservoirDrawdown
    from slopecast.recipes import make_bp_network as make_bp_network
    from slopecast.recipes import make_plain_lstm as make_plain_lstm
    from slopecast.recipes import make_ssa_lstm as make_ssa_lstm
    from slopecast.recipes import make_vmd_pipeline as make_vmd_pipeline
    from slopecast.recipes import make_vmd_ssa_lstm as make_vmd_ssa_lstm
    from slopecast.trend import DampedTrendRegressor as DampedTrendRegressor
    from slopecast.windows import latest_windows as latest_windows
    from slopecast.windows import make_windows as make_windows

__version__ = "0.1.0"

# Names load on first use, so that importing the package does not load torch.
_EXPORTS = {
    "alerts": ["assess_alerts", "estimate_motion", "predict_failure_time", "replay_alerts"],
    "audit": ["audit_look_ahead"],
    "baselines": ["DriftRegressor", "NoChangeRegressor"],
    "comparators": ["ARIMARegressor", "ForecastStackingRegressor", "GrayModelRegressor"],
    "compose": ["ComponentSumRegressor"],
    "decomposition": [
        "CEEMDANDecomposer",
        "DifferenceDecomposer",
        "EEMDDecomposer",
        "EMDDecomposer",
        "ExponentialSmoothingDecomposer",
        "MovingAverageDecomposer",
        "STLDecomposer",
        "VMDDecomposer",
        "WaveletDecomposer",
    ],
    "exceptions": ["LookAheadWarning", "LostNamesWarning"],
    "feature_selection": ["GrayRelationalSelector", "LaggedWindow", "TriggerSelector"],
    "forecaster": ["SlopeForecaster"],
    "intervals": ["ConformalRegressor"],
    "io": ["read_monitoring"],
    "model_selection": [
        "ForecastSplit",
        "GASearchCV",
        "PSOSearchCV",
        "SSASearchCV",
        "backtest",
        "score_backtest",
    ],
    "neural": [
        "BPRegressor",
        "CNNBiGRUAttentionRegressor",
        "CNNLSTMRegressor",
        "GRURegressor",
        "LSTMRegressor",
        "PretrainedLSTMRegressor",
        "RNNRegressor",
        "TCNRegressor",
    ],
    "preprocessing": ["AntecedentRainfall", "MotionFeatures", "ReservoirDrawdown"],
    "recipes": [
        "make_bp_network",
        "make_plain_lstm",
        "make_ssa_lstm",
        "make_vmd_pipeline",
        "make_vmd_ssa_lstm",
    ],
    "trend": ["DampedTrendRegressor"],
    "windows": ["latest_windows", "make_windows"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
_SUBMODULES = {
    *_EXPORTS,
    "datasets",
    "inspection",
    "metrics",
    "optimize",
    "plotting",
    "preparation",
    "signal",
    "studies",
}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name in _MODULE_OF:
        return getattr(import_module(f"slopecast.{_MODULE_OF[name]}"), name)
    if name in _SUBMODULES:
        return import_module(f"slopecast.{name}")
    raise AttributeError(f"module 'slopecast' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*__all__, *_SUBMODULES})
