"""The files of a region's report."""

from slopecast.monitor import as_csv, as_geojson
from slopecast.region import Region
from slopecast.report._region_page import render_region

_ALERT_COLUMNS = ["station", "date", "level", "reason", "health", "velocity", "since", "unit"]


def region_files(region: Region, title: str = "Regional report") -> dict[str, bytes]:
    """Return the contents of a region's tables, map layer and page, without writing them.

    Parameters
    ----------
    region : Region
        From `analyse_region`.
    title : str, default="Regional report"
        The page's heading.

    Returns
    -------
    dict of str to bytes
        `stations.csv`, `areas.csv`, `alerts.csv` (each point's newest level, with its recent
        velocity) and a self-contained `report.html`. As they apply, also `stations.geojson` and
        `forecast.csv`.

    See Also
    --------
    slopecast.region.analyse_region : Make the region.
    write_files : Put the files in a folder.

    Examples
    --------
    >>> from slopecast.datasets import simulate_region
    >>> from slopecast.region import analyse_region
    >>> points, _ = simulate_region(300, 60)
    >>> sorted(region_files(analyse_region(points)))
    ['alerts.csv', 'areas.csv', 'report.html', 'stations.csv', 'stations.geojson']
    """
    stations = region.stations
    alerts = stations[[name for name in _ALERT_COLUMNS if name != "date"]]
    alerts = alerts.assign(date=region.as_of, velocity=stations["recent_velocity"])
    files = {
        "stations.csv": as_csv(stations),
        "areas.csv": as_csv(region.areas),
        "alerts.csv": as_csv(alerts[_ALERT_COLUMNS]),
    }
    if "longitude" in stations and "latitude" in stations:
        files["stations.geojson"] = as_geojson(stations)
    if region.forecast is not None:
        files["forecast.csv"] = as_csv(region.forecast)
    files["report.html"] = render_region(region, title).encode()
    return files
