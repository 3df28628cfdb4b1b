from ._html import render_notice as render_notice
from ._inputs import (
    Analysis as Analysis,
    Assessment as Assessment,
    alert_files as alert_files,
    analyse as analyse,
    as_csv as as_csv,
    as_geojson as as_geojson,
    assess as assess,
    station_table as station_table,
    write_files as write_files,
)
from ._page import (
    render_page as render_page,
    report_files as report_files,
    write_report as write_report,
)
from ._region_page import region_files as region_files, render_region as render_region
from ._replay_page import render_replay as render_replay
from ._threshold_files import threshold_files as threshold_files, threshold_lines as threshold_lines
