from ._chart import ChanceChart as ChanceChart
from ._classifier import TriggerThresholdClassifier as TriggerThresholdClassifier
from ._search import DRAWDOWN as DRAWDOWN, RAIN as RAIN
from ._season import SIGNIFICANT as SIGNIFICANT
from ._steps import PERCENTILE as PERCENTILE, SpeedLimit as SpeedLimit, Steps as Steps
from ._study import (
    Score as Score,
    Threshold as Threshold,
    Verdict as Verdict,
    find_threshold as find_threshold,
)
