from ._arima import ARIMARegressor as ARIMARegressor
from ._baselines import DriftRegressor as DriftRegressor, NoChangeRegressor as NoChangeRegressor
from ._component_sum import ComponentSumRegressor as ComponentSumRegressor
from ._gray_model import GrayModelRegressor as GrayModelRegressor
from ._response import SlopeResponseRegressor as SlopeResponseRegressor
from ._response_kernels import (
    DRIVER_ROLES as DRIVER_ROLES,
    make_terms as make_terms,
    replay_response as replay_response,
)
from ._stacking import ForecastStackingRegressor as ForecastStackingRegressor
from ._trend import DampedTrendRegressor as DampedTrendRegressor
