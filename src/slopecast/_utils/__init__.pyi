from ._compat import (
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
from ._constraints import (
    COUNT as COUNT,
    NON_NEGATIVE as NON_NEGATIVE,
    POSITIVE as POSITIVE,
    PROPER_SHARE as PROPER_SHARE,
    REGRESSOR as REGRESSOR,
    SHARE as SHARE,
    WHOLE as WHOLE,
    resolve_coverage as resolve_coverage,
)
from ._extras import require as require
from ._parallel import run_all as run_all
from ._rows import count_rows as count_rows, row_weights as row_weights
from ._sampling import even_sample as even_sample
from ._scaling import min_max as min_max, ratio as ratio, snap as snap, standardise as standardise
from ._typing import Flags as Flags, Floats as Floats, Integers as Integers, Seed as Seed
from ._versioned import VersionedPickle as VersionedPickle
