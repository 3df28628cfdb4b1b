from . import (
    alerts as alerts,
    audit as audit,
    datasets as datasets,
    decomposition as decomposition,
    exceptions as exceptions,
    feature_extraction as feature_extraction,
    feature_selection as feature_selection,
    forecaster as forecaster,
    inspection as inspection,
    intervals as intervals,
    io as io,
    metrics as metrics,
    model_selection as model_selection,
    monitor as monitor,
    motion as motion,
    neural as neural,
    optimize as optimize,
    plotting as plotting,
    preparation as preparation,
    recipes as recipes,
    records as records,
    region as region,
    regressors as regressors,
    report as report,
    signal as signal,
    studies as studies,
    thresholds as thresholds,
    windows as windows,
)
from .alerts import (
    assess_alerts as assess_alerts,
    estimate_motion as estimate_motion,
    predict_failure_time as predict_failure_time,
    replay_alerts as replay_alerts,
)
from .audit import audit_look_ahead as audit_look_ahead
from .decomposition import (
    CEEMDANDecomposer as CEEMDANDecomposer,
    DifferenceDecomposer as DifferenceDecomposer,
    EEMDDecomposer as EEMDDecomposer,
    EMDDecomposer as EMDDecomposer,
    ExponentialSmoothingDecomposer as ExponentialSmoothingDecomposer,
    MovingAverageDecomposer as MovingAverageDecomposer,
    STLDecomposer as STLDecomposer,
    VMDDecomposer as VMDDecomposer,
    WaveletDecomposer as WaveletDecomposer,
)
from .exceptions import (
    LookAheadWarning as LookAheadWarning,
    LostNamesWarning as LostNamesWarning,
    ScenarioWarning as ScenarioWarning,
)
from .feature_extraction import (
    AntecedentRainfall as AntecedentRainfall,
    MotionFeatures as MotionFeatures,
    ReservoirDrawdown as ReservoirDrawdown,
)
from .feature_selection import (
    GrayRelationalSelector as GrayRelationalSelector,
    LaggedWindow as LaggedWindow,
    TriggerSelector as TriggerSelector,
)
from .forecaster import SlopeForecaster as SlopeForecaster
from .intervals import ConformalRegressor as ConformalRegressor
from .io import read_monitoring as read_monitoring
from .model_selection import (
    ForecastSplit as ForecastSplit,
    GASearchCV as GASearchCV,
    PSOSearchCV as PSOSearchCV,
    SSASearchCV as SSASearchCV,
    backtest as backtest,
    score_backtest as score_backtest,
)
from .neural import (
    BPRegressor as BPRegressor,
    CNNBiGRUAttentionRegressor as CNNBiGRUAttentionRegressor,
    CNNLSTMRegressor as CNNLSTMRegressor,
    GRURegressor as GRURegressor,
    LSTMRegressor as LSTMRegressor,
    PretrainedLSTMRegressor as PretrainedLSTMRegressor,
    RNNRegressor as RNNRegressor,
    TCNRegressor as TCNRegressor,
)
from .recipes import (
    make_bp_network as make_bp_network,
    make_plain_lstm as make_plain_lstm,
    make_recommended_pipeline as make_recommended_pipeline,
    make_ssa_lstm as make_ssa_lstm,
    make_vmd_pipeline as make_vmd_pipeline,
    make_vmd_ssa_lstm as make_vmd_ssa_lstm,
)
from .regressors import (
    ARIMARegressor as ARIMARegressor,
    ComponentSumRegressor as ComponentSumRegressor,
    DampedTrendRegressor as DampedTrendRegressor,
    DriftRegressor as DriftRegressor,
    ForecastStackingRegressor as ForecastStackingRegressor,
    GrayModelRegressor as GrayModelRegressor,
    NoChangeRegressor as NoChangeRegressor,
    SlopeResponseRegressor as SlopeResponseRegressor,
)
from .thresholds import TriggerThresholdClassifier as TriggerThresholdClassifier
from .windows import latest_windows as latest_windows, make_windows as make_windows

__version__: str
