from ._arrays import (
    Flags as Flags,
    Floats as Floats,
    Integers as Integers,
    Seed as Seed,
    beyond_rounding as beyond_rounding,
    even_sample as even_sample,
    min_max as min_max,
    ratio as ratio,
    snap as snap,
    standardise as standardise,
)
from ._compat import (
    COUNT as COUNT,
    NON_NEGATIVE as NON_NEGATIVE,
    POSITIVE as POSITIVE,
    PROPER_SHARE as PROPER_SHARE,
    REGRESSOR as REGRESSOR,
    SHARE as SHARE,
    WHOLE as WHOLE,
    BaseSearchCV as BaseSearchCV,
    Interval as Interval,
    StrOptions as StrOptions,
    fit_context as fit_context,
    take_rows as take_rows,
)
from ._compile import (
    compiled as compiled,
    compiled_exactly as compiled_exactly,
    inlined as inlined,
    loop_step as loop_step,
)
from ._fitting import count_rows as count_rows, row_weights as row_weights, run_all as run_all
from ._requests import counted as counted, require as require, resolve_coverage as resolve_coverage
from ._versioned import VersionedPickle as VersionedPickle
