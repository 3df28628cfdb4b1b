from ._analysis import (
    Analysis as Analysis,
    analyse as analyse,
    forecast_files as forecast_files,
)
from ._assessment import Assessment as Assessment, assess as assess
from ._backtest import (
    MOST_TESTED_STATIONS as MOST_TESTED_STATIONS,
    backtest_coverage as backtest_coverage,
    backtest_recent as backtest_recent,
    same_as_last_year as same_as_last_year,
    score_methods as score_methods,
)
from ._coordinates import in_metres as in_metres
from ._delivery import find_destinations as find_destinations, send_test as send_test
from ._formats import as_csv as as_csv, as_geojson as as_geojson
from ._history import (
    History as History,
    Retrospect as Retrospect,
    read_history as read_history,
    score_issued as score_issued,
    with_outcomes as with_outcomes,
)
from ._journal import Owner as Owner
from ._memory import Memory as Memory, read_stored_times as read_stored_times
from ._past import find_folder as find_folder, last_settings as last_settings
from ._points import assess_points as assess_points, region_tables as region_tables
from ._rules import (
    MOST_AHEAD as MOST_AHEAD,
    Rules as Rules,
    action_at as action_at,
    for_stations as for_stations,
    own_option as own_option,
)
from ._run import Moment as Moment, Order as Order, Result as Result, run as run
from ._standing import Standing as Standing, table_files as table_files
from ._stations import (
    alert_files as alert_files,
    standing_of as standing_of,
    station_table as station_table,
)
from ._status import Heading as Heading
from ._unread import describe as describe
from ._weather import (
    UNCHECKED as UNCHECKED,
    announcements as announcements,
    dated_scenario as dated_scenario,
    expected_at as expected_at,
)
from ._writing import write_files as write_files
