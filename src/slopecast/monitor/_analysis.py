"""Add the forecast, its scenarios and its backtest to a site's assessment."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from slopecast.alerts import Announcement, FailureTime, Level, relative_to
from slopecast.monitor._assessment import Assessment, assess
from slopecast.monitor._backtest import backtest_recent, share_to_test, stations_to_test
from slopecast.monitor._chances import chances_of_passing, limits_as_movements
from slopecast.monitor._formats import as_csv
from slopecast.monitor._stations import station_table
from slopecast.monitor._unread import describe
from slopecast.monitor._weather import (
    UNCHECKED,
    announcements,
    dead_gauges,
    outdated_scenarios,
    with_rest_of_today,
)
from slopecast.preparation import check_data
from slopecast.records import Monitoring, as_list, resolve

if TYPE_CHECKING:
    from slopecast.forecaster import SlopeForecaster


@dataclass(eq=False)
class Analysis:
    """Everything that a report shows. `analyse` makes one.

    Attributes
    ----------
    assessment : Assessment
        The alerts, the failure windows and the plan.
    model : SlopeForecaster
        Fitted, unless the forecast failed.
    site : Monitoring
        The readings that the report draws, without declared offsets.
    problems : list of str
        A sentence for each thing that failed, the assessment's included.
    notes : list of str
        Each repair that was made to the data.
    cautions : list of str
        The forecaster's warnings, and that the record is too short for a backtest.
    forecast, backtest : DataFrame or None
        From the model; None if that step failed.
    scenarios : dict of str to DataFrame
        The forecast under each scenario that did not fail.
    expected : dict of str to DataFrame
        The scenarios as they were given, with the rest of today's rain in the first step.
    chances : dict of str or None to DataFrame
        The plan, with the `probability` of passing each limit, by scenario. None is the plain
        forecast.
    faults : DataFrame or None
        From `check_data`.
    doubts : list of str
        A sentence for each trigger that has stopped, and each scenario that is out of date.
    rivals : dict of str to DataFrame
        Other methods' backtests, which you may add to have them scored beside the model's.
    announcements : list of Announcement
        The limits on gauges that a scenario would pass, the worst first.
    as_given : dict of str to DataFrame
        The scenarios, unchanged.
    """

    assessment: Assessment
    model: "SlopeForecaster"
    site: Monitoring
    problems: list[str]
    notes: list[str]
    cautions: list[str] = field(default_factory=list)
    forecast: pd.DataFrame | None = None
    backtest: pd.DataFrame | None = None
    scenarios: dict[str, pd.DataFrame] = field(default_factory=dict)
    expected: dict[str, Any] = field(default_factory=dict)
    chances: dict[str | None, pd.DataFrame] = field(default_factory=dict)
    faults: pd.DataFrame | None = None
    rivals: dict[str, pd.DataFrame] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)
    announcements: list[Announcement] = field(default_factory=list)
    as_given: dict[str, Any] = field(default_factory=dict)

    @property
    def title(self) -> str:
        """The site's name."""
        return self.assessment.title

    @property
    def alerts(self) -> pd.DataFrame:
        """The assessment's alerts."""
        return self.assessment.alerts

    @property
    def failures(self) -> dict[Any, FailureTime]:
        """The assessment's failure windows, by station."""
        return self.assessment.failures

    @cached_property
    def unit(self) -> str:
        """The target's unit; it is empty if that is not known."""
        return self.alerts.attrs.get("length_unit") or self.site.unit(self.model.target) or ""

    @cached_property
    def quantity(self) -> str:
        """What the target is called on a chart: "Displacement", unless it is something else."""
        return "Displacement" if self.assessment.is_movement else str(self.model.target)

    @property
    def rate(self) -> str:
        """What its rate is called."""
        return "Velocity" if self.assessment.is_movement else "Rate of change"

    @cached_property
    def rows(self) -> dict[Any, Any]:
        """Each station's row numbers in `site`, in order of time."""
        lone_name = self.assessment.stations[0]
        return {lone_name if name is None else name: own for name, own in self.site.station_rows()}

    @cached_property
    def readings(self) -> dict[Any, pd.Series]:
        """Each station's readings of the model's target, without blanks."""
        if self.site.frame.empty:
            return {}
        values = self.site.numbers(self.model.target)
        series = pd.Series(values, self.site.times, name=self.model.target)
        return {name: series.iloc[own[~np.isnan(values[own])]] for name, own in self.rows.items()}


@contextmanager
def _attempt(analysis: Analysis, failure: str, subject: str = "") -> Iterator[None]:
    """Turn an error into one of the problems, and keep the warnings for the page."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            yield
        except Exception as error:
            analysis.problems.append(f"{failure} {describe(error)}")
    for warning in caught:
        text = str(warning.message)
        if not any(caution.endswith(text) for caution in analysis.cautions):
            warnings.warn_explicit(text, warning.category, warning.filename, warning.lineno)
            if issubclass(warning.category, UserWarning):
                analysis.cautions.append(subject + text)


def _usable(table: pd.DataFrame, model: "SlopeForecaster", assessment: Assessment) -> Monitoring:
    """Leave out the stations that could not be read, and all that came after `as_of`."""
    site = resolve(table, time=model.time, station=model.station)
    is_kept = np.array(site.times <= assessment.as_of)
    if assessment.rules.as_of is None:
        # A resampled table may date its last step after the newest reading.
        is_kept[:] = True
    if site.stations is not None:
        is_kept &= ~site.stations.isin(assessment.unread)[site.codes]
    elif assessment.stations[0] in assessment.unread:
        is_kept[:] = False
    site = site if is_kept.all() else site.take(np.flatnonzero(is_kept))
    if site.stations is None or assessment.rules.reference is None:
        return site
    names = [name for name in site.stations if name in as_list(assessment.rules.reference)]
    return relative_to(site, model.target, names * (len(names) < len(site.stations))).site


def _named(result: pd.DataFrame, analysis: Analysis) -> pd.DataFrame:
    """Give a lone station the name, and every row the unit, that the alerts have."""
    if analysis.site.stations is None:
        result = result.assign(station=next(iter(analysis.rows)))
    if not result["unit"].any():
        result = result.assign(unit=analysis.unit)
    return result


def _add_forecasts(analysis: Analysis, table: pd.DataFrame) -> None:
    model = analysis.model
    with _attempt(analysis, "There is no forecast."):
        analysis.forecast = _named(model.fit(table).predict(table), analysis)
    if analysis.forecast is None:
        return
    site = analysis.site
    for name, given in analysis.expected.items():
        with _attempt(analysis, f"There is no forecast for the scenario {name!r}.", f"{name}: "):
            expected = with_rest_of_today(given, site, analysis.forecast, analysis.assessment.as_of)
            analysis.expected[name] = expected
            analysis.scenarios[name] = _named(model.predict(table, expected), analysis)
    used = {name: analysis.expected[name] for name in analysis.scenarios}
    with _attempt(analysis, "The scenarios' dates were not checked."):
        analysis.doubts += outdated_scenarios(used, site, analysis.forecast)
    with _attempt(analysis, "The chances of passing the limits are missing."):
        limits = limits_as_movements(analysis.assessment, analysis.forecast, analysis.readings)
        for case in (None, *analysis.scenarios) if len(limits) else ():
            scenario = None if case is None else analysis.expected[case]
            analysis.chances[case] = chances_of_passing(
                model, table, analysis.assessment, limits, scenario
            )


def _add_backtest(analysis: Analysis, site: Monitoring, forecast: pd.DataFrame) -> None:
    table = site.frame
    tested = list(analysis.readings)
    if site.stations is not None:
        stations = station_table(analysis.assessment)
        stations = stations[stations["station"].isin(forecast["station"])]
        n_raised = int((stations["level"] >= Level.WATCH).sum())
        tested = stations_to_test(stations["station"].tolist(), n_raised)
        table = table[site.stations.isin(tested)[site.codes]]
    with _attempt(analysis, "The backtest failed."):
        share = share_to_test([analysis.readings[name] for name in tested], forecast)
        try:
            backtest = backtest_recent(analysis.model, table, share)
        except ValueError as error:
            # The same table has just been fitted, so it is only too short to divide.
            analysis.cautions.append(f"There is no backtest. {describe(error)}")
            return
        analysis.backtest = _named(backtest, analysis) if len(backtest) else None


def analyse(
    model: "SlopeForecaster",
    table: pd.DataFrame,
    *,
    raw: pd.DataFrame | None = None,
    faults: pd.DataFrame | None = None,
    alert_rules: Mapping[str, Any] | None = None,
    title: str = "Monitoring report",
    progress: Callable[[str], object] = lambda stage: None,
    assessment: Assessment | None = None,
    scenarios: Mapping[str, Any] | None = None,
) -> Analysis:
    """Assess a site, fit `model` on it, and gather all that a report shows.

    If the forecast, a scenario or the backtest fails, that is added to `problems` and the rest goes
    on. A site of over 16 stations is backtested on 16: the most urgent, and a spread of the rest.

    Parameters
    ----------
    model : SlopeForecaster
        It is fitted in place.
    table : DataFrame
        What the model reads, without declared offsets. Its times may be uneven. The report lists
        the repairs in its `attrs["changes"]`.
    raw : DataFrame, optional
        The same readings before resampling. Alerts use these, so that they miss none.
    faults : DataFrame, optional
        From `check_data`; by default it is run on `raw`.
    alert_rules : dict, optional
        Passed to `assess_alerts`. Readings after its `as_of` are left out of the forecast too.
    title : str, default="Monitoring report"
        The site's name.
    progress : callable, optional
        Called with the name of each stage as it starts.
    assessment : Assessment, optional
        From `assess`, in place of `alert_rules` and `title`. Use it for components, coordinates
        and the changes since the last run.
    scenarios : dict of str to DataFrame, optional
        Expected rain or reservoir levels by name, each as `SlopeForecaster.predict` takes them.

    Returns
    -------
    Analysis
        What `write_report` needs.

    See Also
    --------
    assess : The alerts alone.
    write_report : Write the page and its tables.

    Examples
    --------
    >>> from slopecast import SlopeForecaster
    >>> from slopecast.datasets import simulate_slope
    >>> analysis = analyse(SlopeForecaster("displacement_mm", horizon=2), simulate_slope(60))
    >>> len(analysis.forecast), analysis.problems
    (2, [])
    """
    raw = table if raw is None else raw
    if assessment is None:
        progress("Assessing alerts")
        keys: dict[str, Any] = {"time": model.time, "station": model.station}
        assessment = assess(raw, model.target, **keys, alert_rules=alert_rules, title=title)
    site = _usable(table, model, assessment)
    # Resampling hides the newest readings, but only `table` is sure to be free of offsets.
    draws_raw = raw is not table and assessment.offsets.empty and model.target in raw.columns
    repairs = [*assessment.site.frame.attrs["changes"], *site.frame.attrs.get("changes", [])]
    analysis = Analysis(
        assessment,
        model,
        _usable(raw, model, assessment) if draws_raw else site,
        problems=list(assessment.problems),
        notes=list(dict.fromkeys([*repairs, *site.repairs])),
        expected=dict(scenarios or {}),
        faults=faults,
        as_given=dict(scenarios or {}),
    )
    with _attempt(analysis, UNCHECKED):
        analysis.announcements += announcements(assessment, analysis.as_given)
    with _attempt(analysis, "The gauges were not checked."):
        analysis.doubts += dead_gauges(analysis.site, model.target)
    progress("Forecasting")
    _add_forecasts(analysis, site.frame)
    if analysis.forecast is not None:
        progress("Backtesting")
        _add_backtest(analysis, site, analysis.forecast)
    if faults is None:
        with _attempt(analysis, "The data were not checked."):
            read = resolve(raw, time=model.time, station=model.station).by_time()
            past = read.frame[read.times <= assessment.as_of]
            analysis.faults = check_data(past, station=read.station)
    return analysis


def _by_scenario(tables: Mapping[Any, pd.DataFrame]) -> pd.DataFrame:
    parts = [table.assign(scenario=name) for name, table in tables.items()]
    return pd.concat(parts)[["scenario", *parts[0].columns[:-1]]]


def forecast_files(analysis: Analysis) -> dict[str, bytes]:
    """Return the contents of the forecast's tables, as far as there are any."""
    files = {}
    if analysis.forecast is not None:
        files["forecast.csv"] = as_csv(analysis.forecast)
    if analysis.scenarios:
        files["scenarios.csv"] = as_csv(_by_scenario(analysis.scenarios))
    if analysis.chances:
        files["chances.csv"] = as_csv(_by_scenario(analysis.chances))
    return files
