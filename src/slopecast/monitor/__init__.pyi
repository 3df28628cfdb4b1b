from ._analysis import Analysis as Analysis, analyse as analyse
from ._assessment import URGENCY as URGENCY, Assessment as Assessment, assess as assess
from ._backtest import (
    MOST_TESTED_STATIONS as MOST_TESTED_STATIONS,
    backtest_coverage as backtest_coverage,
    backtest_recent as backtest_recent,
    same_as_last_year as same_as_last_year,
    score_methods as score_methods,
)
from ._coordinates import in_metres as in_metres
from ._formats import as_csv as as_csv, as_geojson as as_geojson
from ._stations import alert_files as alert_files, station_table as station_table
from ._status import (
    STATUS_FILE as STATUS_FILE,
    as_json as as_json,
    make_status as make_status,
    read_previous as read_previous,
    read_stored as read_stored,
)
from ._unread import describe as describe, own_option as own_option
from ._writing import write_files as write_files
