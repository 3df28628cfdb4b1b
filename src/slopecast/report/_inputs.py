"""What a report is made from, so that a program that draws one needs a single import."""

from slopecast.monitor import (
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
