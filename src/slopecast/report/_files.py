"""The files of a report."""

from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from slopecast.monitor import Analysis, alert_files, forecast_files, write_files
from slopecast.report._page import render_page

Progress = Callable[[Any], Iterable[Any]]


def report_files(analysis: Analysis, progress: Progress = iter) -> dict[str, bytes]:
    """Return the contents of a report's files, without writing them.

    Parameters
    ----------
    analysis : Analysis
        From `analyse`.
    progress : callable, optional
        Wraps the list of stations as their charts are drawn, as `tqdm` does.

    Returns
    -------
    dict of str to bytes
        `alerts.csv`, `stations.csv` and a self-contained `report.html`. As they apply, also
        `forecast.csv`, `scenarios.csv`, `chances.csv` and `stations.geojson`.

    See Also
    --------
    write_report : Write them to a folder.

    Examples
    --------
    >>> from slopecast import SlopeForecaster
    >>> from slopecast.datasets import simulate_slope
    >>> from slopecast.report import analyse
    >>> analysis = analyse(SlopeForecaster("displacement_mm", horizon=1), simulate_slope(40))
    >>> sorted(report_files(analysis))
    ['alerts.csv', 'forecast.csv', 'report.html', 'stations.csv']
    """
    files = alert_files(analysis.assessment, analysis.forecast) | forecast_files(analysis)
    return files | {"report.html": render_page(analysis, progress=progress).encode()}


def write_report(
    analysis: Analysis, folder: str | PathLike[str], progress: Progress = iter
) -> Path:
    """Write `report.html` and its tables to a folder, replacing earlier ones whole.

    Parameters
    ----------
    analysis : Analysis
        From `analyse`.
    folder : path
        It is made if need be.
    progress : callable, optional
        As in `report_files`.

    Returns
    -------
    Path
        Of `report.html`.

    See Also
    --------
    report_files : Which files there are.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from slopecast import SlopeForecaster
    >>> from slopecast.datasets import simulate_slope
    >>> from slopecast.report import analyse
    >>> analysis = analyse(SlopeForecaster("displacement_mm", horizon=1), simulate_slope(40))
    >>> with TemporaryDirectory() as folder:
    ...     write_report(analysis, folder).name
    'report.html'
    """
    write_files(folder, report_files(analysis, progress))
    return Path(folder, "report.html")
