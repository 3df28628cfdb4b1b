from ._bp import BPRegressor as BPRegressor
from ._convolutional import (
    CNNBiGRUAttentionRegressor as CNNBiGRUAttentionRegressor,
    CNNLSTMRegressor as CNNLSTMRegressor,
    TCNRegressor as TCNRegressor,
)
from ._recurrent import (
    GRURegressor as GRURegressor,
    LSTMRegressor as LSTMRegressor,
    RNNRegressor as RNNRegressor,
)
from .pretrained._inference import (
    Records as Records,
    check_horizon as check_horizon,
    interpolate_quantiles as interpolate_quantiles,
    run_network as run_network,
)
from .pretrained._regressor import PretrainedLSTMRegressor as PretrainedLSTMRegressor
from .pretrained._roles import SAMPLED_RECORDS as SAMPLED_RECORDS, assign_slots as assign_slots
from .pretrained._weights import (
    require_weights as require_weights,
    weights_digest as weights_digest,
)
from .pretrained.features import Requests as Requests
from .pretrained.training._branches import branch_course as branch_course
from .pretrained.training._pretraining import (
    forecaster_course as forecaster_course,
    write_pretrained as write_pretrained,
)
