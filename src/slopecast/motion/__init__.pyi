from ._noise import (
    CLEAR as CLEAR,
    DIFFERENT as DIFFERENT,
    LEAST_READINGS as LEAST_READINGS,
    LIKELY as LIKELY,
    MEMORY as MEMORY,
    SLACK as SLACK,
    first_in_burst as first_in_burst,
    measure_noise as measure_noise,
)
from ._repeats import interpolated as interpolated
from ._stations import (
    Station as Station,
    by_station as by_station,
    length_unit as length_unit,
    read_stations as read_stations,
    station_names as station_names,
    target_columns as target_columns,
)
from ._tables import estimate_motion as estimate_motion, measure_offsets as measure_offsets
from ._track import (
    Track as Track,
    in_any as in_any,
    lengths as lengths,
    one_later as one_later,
    screen as screen,
    signed as signed,
)
from ._windows import (
    PRECISE as PRECISE,
    YOUNG_SHARE as YOUNG_SHARE,
    Motion as Motion,
    Records as Records,
    may_be_rising as may_be_rising,
    measure as measure,
)
