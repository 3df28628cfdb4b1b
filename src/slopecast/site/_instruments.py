"""Judge and forecast a site of instruments."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from slopecast import monitor, report
from slopecast.preparation import check_data
from slopecast.records import resolve
from slopecast.site._models import make_model, read_scenarios
from slopecast.site._prepare import Site, prepare_site
from slopecast.site._settings import Settings

# On a larger site, the console lists only the stations that are not normal.
_MOST_LISTED = 20


def roles_line(site: Site) -> str:
    """Say what each column that is used was taken to be."""
    described = resolve(site.table).describe()
    described.loc[site.movement, "role"] = "target"
    parts = [f"{n} ({r}, {u or 'unit unknown'})" for n, r, u in described.itertuples()]
    return f"Columns: {'; '.join(parts)}."


class InstrumentsJob:
    """A site's levels, which can go on to a forecast and a report."""

    def __init__(
        self, settings: Settings, previous: dict[str, Any], progress: Callable[[str], object]
    ) -> None:
        # Only a site file says that the last run in this folder was of the same stations.
        self.site = prepare_site(settings, previous if settings.site else ())
        self.settings = settings
        if settings.site is None:
            present = set(self.site.table[self.site.station].unique())
            previous = {name: status for name, status in previous.items() if name in present}
        progress("Assessing alerts")
        self.assessment = monitor.assess(
            self.site.table,
            self.site.judged,
            station=self.site.station,
            alert_rules=self.site.alert_rules,
            previous=previous,
            coordinates=self.site.coordinates,
            title=settings.heading,
        )
        self.level, self.as_of = self.assessment.level, self.assessment.as_of
        self.notes = [*self.site.table.attrs["changes"], roles_line(self.site)]
        self.problems = self.assessment.problems
        self.problems += self.site.problems
        self._stations = monitor.station_table(self.assessment)

    def stations(self) -> pd.DataFrame:
        """Return a row for each station."""
        return self._stations

    def headlines(self) -> list[str]:
        """Return each station's level and reason, the most urgent first."""
        rows = self._stations
        shown = rows if len(rows) <= _MOST_LISTED else rows[rows["level"] != "normal"]
        lines = [f"{row.station}: {row.level}. {row.reason}" for row in shown.itertuples()]
        if normal := len(rows) - len(shown):
            lines.append(f"{normal} stations are normal.")
        return lines

    def alert_files(self) -> dict[str, bytes]:
        """Return the tables of levels."""
        return monitor.alert_files(self.assessment)

    def report_files(self, progress: Callable[[str], object]) -> dict[str, bytes]:
        """Forecast, backtest, and return every output."""
        table, target = self.site.for_forecast()
        model = make_model(self.settings, target, self.site.triggers)
        scenarios = read_scenarios(self.settings, self.notes, self.problems)
        progress("Checking the data")
        faults = pd.concat(map(check_data, self.site.as_read), ignore_index=True)
        analysis = monitor.analyse(
            model.set_params(station=self.site.station),
            table,
            faults=faults,
            assessment=self.assessment,
            scenarios=scenarios,
            title=self.settings.heading,
            progress=progress,
        )
        # Drawing may add to the problems.
        self.problems = analysis.problems
        self.notes += [*analysis.notes, *analysis.cautions]
        if step := getattr(model, "step_", None):
            length = f"{step} {table.attrs.get('time_unit') or ''}".rstrip()
            self.notes.append(f"Forecast {model.horizon} step(s) of {length} ahead.")
        self._stations = monitor.station_table(self.assessment, analysis.forecast)
        progress("Drawing the report")
        return report.report_files(analysis)
