from ._base import (
    ColumnSubset as ColumnSubset,
    WindowEstimator as WindowEstimator,
    WindowRegressor as WindowRegressor,
    WindowTransformer as WindowTransformer,
    fit_steps as fit_steps,
    innermost as innermost,
    keep_names as keep_names,
    predict_steps as predict_steps,
)
from ._build import (
    MIN_HISTORY as MIN_HISTORY,
    check_lengths as check_lengths,
    labelled_rows as labelled_rows,
    latest_windows as latest_windows,
    make_windows as make_windows,
    mean_step_before as mean_step_before,
)
from ._cutter import (
    MIN_READINGS as MIN_READINGS,
    Cutter as Cutter,
    Readings as Readings,
    Rows as Rows,
    Scenario as Scenario,
)
from ._layout import (
    COMPONENTS as COMPONENTS,
    NEIGHBOURS as NEIGHBOURS,
    Channel as Channel,
    Layout as Layout,
    channel_name as channel_name,
    column_names as column_names,
    names_steps as names_steps,
    read_layout as read_layout,
    steps_ahead as steps_ahead,
)
from ._lookahead import TrainingPeriod as TrainingPeriod
from ._model import WindowModel as WindowModel
from ._origins import (
    Origins as Origins,
    with_origins as with_origins,
    write_origins as write_origins,
)
from ._timeline import Timeline as Timeline, read_table as read_table
