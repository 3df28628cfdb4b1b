"""The files of a region's report."""

from collections.abc import Sequence

from slopecast.monitor import as_csv, region_tables, table_files
from slopecast.region import Region
from slopecast.report._region_page import render_region


def region_files(
    region: Region, title: str = "Regional report", *, chosen: Sequence[str] = ()
) -> dict[str, bytes]:
    """Return the contents of a region's tables, map layer and page, without writing them.

    Parameters
    ----------
    region : Region
        From `analyse_region`.
    title : str, default="Regional report"
        The page's heading.
    chosen : list of str, default=()
        The ids of points that the page draws, raised or not.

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
    files = table_files(region.stations, region_tables(region))
    if region.forecast is not None:
        files["forecast.csv"] = as_csv(region.forecast)
    files["report.html"] = render_region(region, title, chosen=chosen).encode()
    return files
