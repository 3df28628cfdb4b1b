"""Judge and forecast a site of instruments."""

from collections.abc import Callable, Collection, Mapping
from functools import cached_property

import pandas as pd

from slopecast import monitor, report
from slopecast._utils import counted
from slopecast.alerts import Announcement
from slopecast.preparation import check_data
from slopecast.records import resolve
from slopecast.site._models import make_model, read_scenarios
from slopecast.site._plan import for_those_expected, still_expected
from slopecast.site._prepare import PreparedSite, prepare_site
from slopecast.site._settings import Settings


def roles_line(site: PreparedSite) -> str:
    """Say what each column that is used was taken to be."""
    described = resolve(site.table).describe()
    described.loc[site.movement, "role"] = "target"
    parts = [f"{n} ({r}, {u or 'unit unknown'})" for n, r, u in described.itertuples()]
    return f"Columns: {'; '.join(parts)}."


class InstrumentsJob:
    """A site's instruments, as `monitor.run` takes them: read, then judged, forecast and drawn."""

    def __init__(
        self,
        settings: Settings,
        expected: Collection[str],
        problems: list[str],
        progress: Callable[[str], object],
    ) -> None:
        self._settings, self._problems, self._progress = settings, problems, progress
        self._site = site = prepare_site(settings, expected)
        self.names: Collection[str] = {*site.table[site.station].unique(), *site.gauges}
        self.moment = site.present.moment
        self.notes = [*site.table.attrs["changes"], roles_line(site)]
        problems += site.problems

    @cached_property
    def _for_forecast(self) -> tuple[pd.DataFrame, str]:
        return self._site.for_forecast()

    @cached_property
    def _scenarios(self) -> dict[str, pd.DataFrame]:
        return read_scenarios(self._settings, self.notes, self._problems)

    def _announcements(self) -> list[Announcement]:
        """Check the expected weather. A fault in it must not cost the levels."""
        try:
            return monitor.announcements(self._assessment, self._scenarios)
        except ValueError as error:
            self._problems.append(f"{monitor.UNCHECKED} {monitor.describe(error)}")
            return []

    def assess(self, memory: monitor.Memory) -> monitor.Standing:
        """Judge the stations, and hold what earlier runs raised."""
        self._progress("Assessing alerts")
        site = self._site
        memory = still_expected(memory, self.names, self._settings, site.table.index, site.present)
        self._assessment = monitor.assess(
            site.table,
            site.judged,
            station=site.station,
            alert_rules=for_those_expected(site.rules, self.names, memory),
            previous=memory,
            coordinates=site.coordinates,
            title=self._settings.heading,
        )
        self._problems += self._assessment.problems
        return monitor.standing_of(self._assessment, self._announcements() if site.gauges else [])

    def forecast(self) -> pd.DataFrame | None:
        """Forecast and backtest."""
        table, target = self._for_forecast
        model = make_model(self._settings, target, self._site.triggers)
        scenarios = self._scenarios
        self._progress("Checking the data")
        faults = pd.concat(map(check_data, self._site.as_read), ignore_index=True)
        self._analysis = analysis = monitor.analyse(
            model.set_params(station=self._site.station),
            table,
            faults=faults,
            assessment=self._assessment,
            scenarios=scenarios,
            progress=self._progress,
        )
        self._problems += analysis.problems
        self.notes += [*analysis.notes, *analysis.cautions, *analysis.doubts]
        if step := getattr(model, "step_", None):
            length = f"{step} {table.attrs.get('time_unit') or ''}".rstrip()
            self.notes.append(f"Forecast {counted(model.horizon, 'step')} of {length} ahead.")
        return analysis.forecast

    def readings(self, names: Collection[str]) -> Mapping[str, pd.Series]:
        """Return what the forecast continues."""
        table, target = self._for_forecast
        by_station = table.dropna(subset=target).groupby(self._site.station)[target]
        return {name: own for name, own in by_station if name in names}

    def draw(self, retrospect: monitor.Retrospect) -> tuple[str, Mapping[str, bytes]]:
        """Return the report, and the forecast's files."""
        self._progress("Drawing the report")
        # The page lists all of the run's problems, and drawing may add to them.
        self._analysis.problems = self._problems
        page = report.render_page(self._analysis, retrospect)
        return page, monitor.forecast_files(self._analysis)
