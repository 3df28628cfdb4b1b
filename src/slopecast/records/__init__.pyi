from ._by_step import (
    OUTAGE as OUTAGE,
    amounts_by_step as amounts_by_step,
    expected_intervals as expected_intervals,
    is_tip_log as is_tip_log,
    levels_by_step as levels_by_step,
    values_by_step as values_by_step,
)
from ._columns import (
    as_pandas as as_pandas,
    find_station as find_station,
    is_station_name as is_station_name,
    read_times as read_times,
    repeated_date as repeated_date,
)
from ._grid import Grid as Grid, infer_grid as infer_grid, refuse_stray_dates as refuse_stray_dates
from ._monitoring import Monitoring as Monitoring, declare as declare, resolve as resolve
from ._roles import Role as Role, is_running_total as is_running_total, role_of as role_of
from ._series import (
    StationSeries as StationSeries,
    for_each_station as for_each_station,
    listed_times as listed_times,
    station_series as station_series,
)
from ._step import (
    choose_grid as choose_grid,
    grid_of_step as grid_of_step,
    step_edges as step_edges,
)
from ._time import (
    DAYS_PER_YEAR as DAYS_PER_YEAR,
    MICROSECONDS_PER_YEAR as MICROSECONDS_PER_YEAR,
    SECONDS_PER_DAY as SECONDS_PER_DAY,
    Clock as Clock,
    as_numbers as as_numbers,
    as_times as as_times,
    show_time as show_time,
)
from ._units import (
    MILLIMETRES as MILLIMETRES,
    SECONDS as SECONDS,
    as_list as as_list,
    millimetres_in as millimetres_in,
    read_per_time as read_per_time,
    read_unit as read_unit,
    time_unit_in_name as time_unit_in_name,
    unit_in_name as unit_in_name,
    words_in as words_in,
)
