"""Lay an analysis out as one HTML page, and write it with its tables."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup

from slopecast.monitor import (
    Analysis,
    Retrospect,
    alert_files,
    describe,
    forecast_files,
    station_table,
    write_files,
)
from slopecast.report import _sections
from slopecast.report._earlier import earlier
from slopecast.report._gauge_view import GaugeView
from slopecast.report._html import render
from slopecast.report._plan_view import plan_view
from slopecast.report._station_charts import StationCharts
from slopecast.report._station_view import (
    NOTABLE_CHANCE,
    SensorView,
    StationView,
    forecast_period,
    limit_unit,
    station_views,
)
from slopecast.report._summary import Summary
from slopecast.report._text import limit_amount, moment, period
from slopecast.report._trigger_panels import Triggers

# A larger site prints on too many pages, so only its most urgent stations are shown unfolded.
MOST_UNFOLDED = 24
# Stations are drawn, the most urgent first, until they fill this. Mail servers take such a page.
STATION_BYTES = 4_000_000
# Beyond these, a station has only its recent chart, which leaves room for more stations.
_MOST_WHOLE_RECORDS = 100
_MOST_FAULTS = 300
Progress = Callable[[Any], Iterable[Any]]


def _wording(analysis: Analysis, stations: Sequence[StationView]) -> dict[str, Any]:
    """Return what every template needs to write the site's times, units and limits."""
    clock = analysis.assessment.site.clock
    horizons = [station.horizon for station in stations if station.horizon]
    horizon = float(np.median(horizons)) if horizons else 0.0

    def limit_size(limit: Any) -> str:
        return limit_amount(limit.limit, limit_unit(limit, analysis))

    return {
        "analysis": analysis,
        "when": partial(moment, clock=clock),
        "lasting": partial(period, clock=clock),
        "limit_size": limit_size,
        "unit": analysis.unit,
        "in_unit": f" ({analysis.unit})" if analysis.unit else "",
        "interval": f"{analysis.model.stated_coverage:.0%}",
        "horizon": forecast_period(horizon, analysis),
        "step": period(horizon / analysis.model.horizon, clock) if horizon else "",
        "notable": NOTABLE_CHANCE,
    }


@contextmanager
def _drawing(sensor: SensorView) -> Iterator[None]:
    """Turn an error into one of the problems, since the summary matters more than any chart."""
    try:
        yield
    except Exception as error:
        sensor.analysis.problems.append(f"{sensor.name} could not be drawn. {describe(error)}")


def _draw_stations(
    stations: Iterable[StationView], triggers: Triggers, wording: dict[str, Any]
) -> dict[str, Markup]:
    """Return each station's section by its anchor, for as many as the page has room for."""
    sections: dict[str, Markup] = {}
    size = 0
    for station in stations:
        if size > STATION_BYTES:
            continue
        recent = whole = None
        if len(station.readings) > 1:
            with _drawing(station):
                charts = StationCharts(station, triggers)
                recent = charts.recent()
                whole = charts.whole() if len(sections) < _MOST_WHOLE_RECORDS else None
        section = render("station.html", station=station, recent=recent, whole=whole, **wording)
        sections[station.anchor] = Markup(section)
        size += len(section.encode())
    return sections


def render_page(
    analysis: Analysis, retrospect: Retrospect | None = None, progress: Progress = iter
) -> str:
    """Return the report, with every name escaped and every picture inside it."""
    assessment, alerts = analysis.assessment, analysis.alerts
    table = station_table(assessment, analysis.forecast)
    is_gauge = table["station"].isin(assessment.gauges)
    stations = unfolded = station_views(analysis, table[~is_gauge])
    gauges = [
        GaugeView(analysis, now, f"gauge-{k}", alerts[alerts["station"] == now.station])
        for k, now in enumerate(table[is_gauge].itertuples(), 1)
    ]
    if len(stations) > MOST_UNFOLDED:
        unfolded = [station for station in stations if station.needs_attention][:MOST_UNFOLDED]
    wording, triggers = _wording(analysis, stations), Triggers(analysis)
    sections = _draw_stations(progress(stations), triggers, wording)
    for gauge in gauges[:MOST_UNFOLDED]:
        with _drawing(gauge):
            sections[gauge.anchor] = gauge.chart()
    return render(
        "report.html",
        **wording,
        assessment=assessment,
        summary=Summary(analysis, stations, gauges),
        earlier=earlier(retrospect, assessment.held, assessment.site.clock),
        by_name={str(one.name): one for one in (*stations, *gauges)},
        stations=stations,
        gauges=gauges,
        gauge_plan=_sections.gauge_plan(gauges),
        unfolded=unfolded,
        folded=[station for station in stations if station not in unfolded],
        sections=sections,
        map=plan_view(stations),
        outlook=_sections.outlook(analysis, stations, triggers),
        plan=_sections.plan(analysis, stations),
        acknowledgements=_sections.acknowledgements(analysis, [*stations, *gauges]),
        backtest=_sections.site_backtest(analysis),
        columns=_sections.columns(analysis),
        faults=_sections.faults(analysis),
        most_whole=_MOST_WHOLE_RECORDS,
        most_faults=_MOST_FAULTS,
    )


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
