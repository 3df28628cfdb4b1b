"""What a report is made from, so that a program that draws one needs a single import."""

from slopecast.monitor import (
    Analysis,
    Assessment,
    alert_files,
    analyse,
    as_csv,
    as_geojson,
    assess,
    station_table,
    write_files,
)

__all__ = [
    "Analysis",
    "Assessment",
    "alert_files",
    "analyse",
    "as_csv",
    "as_geojson",
    "assess",
    "station_table",
    "write_files",
]
