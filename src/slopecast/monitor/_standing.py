"""Where a site stands: all that the journal, the messages and the files need, from any route."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from slopecast.alerts import LEVEL_TYPE, Announcement, Level
from slopecast.monitor._formats import as_csv, as_geojson
from slopecast.monitor._memory import PLACE, Memory, is_calm
from slopecast.region import URGENCY, site_level

# The columns of a forecast, and their names in the table of stations.
FORECAST_COLUMNS = {
    "date": "forecast_date",
    "forecast": "forecast",
    "lower": "lower",
    "upper": "upper",
    "unit": "forecast_unit",
}


def last_steps(forecast: pd.DataFrame, names: pd.Series) -> pd.DataFrame:
    """Return each named station's forecast at the horizon, with the index of `names`."""
    last = forecast.drop_duplicates("station", keep="last")
    last = last.set_axis(last["station"].astype(str)).reindex(names.astype(str))
    return last[list(FORECAST_COLUMNS)].rename(columns=FORECAST_COLUMNS).set_axis(names.index)


def table_files(stations: pd.DataFrame, tables: Mapping[str, pd.DataFrame]) -> dict[str, bytes]:
    """Return the contents of these tables' files, and then of the stations' own."""
    files = {name: as_csv(table) for name, table in {**tables, "stations.csv": stations}.items()}
    if set(PLACE) <= set(stations):
        files["stations.geojson"] = as_geojson(stations)
    return files


@dataclass(frozen=True)
class Standing:
    """One run's verdict on a site.

    Attributes
    ----------
    as_of : Timestamp, float or None
        The time that was judged.
    level : Level
        The site's.
    stations : DataFrame
        The rows of `stations.csv`, the most urgent first.
    memory : Memory
        What the next run must know.
    tables : dict of str to DataFrame
        The other tables that need no forecast, by file name.
    areas : list of str, optional
        For satellite points, a sentence for each moving area; None for instruments.
    failure : str
        Why the run could not judge, if it could not.
    announcements : list of Announcement
        The limits on gauges that the expected weather would pass, the worst first.
    action : str
        What the user's plan says to do at this level.
    """

    as_of: Any
    level: Level
    stations: pd.DataFrame
    memory: Memory
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    areas: Sequence[str] | None = None
    failure: str = ""
    announcements: Sequence[Announcement] = ()
    action: str = ""

    @classmethod
    def after_failure(
        cls, failure: str, as_of: Any, memory: Memory, columns: Sequence[str]
    ) -> "Standing":
        """Keep each raised level, and know nothing of any other station."""
        rows = memory.table.reset_index()
        is_raised = rows["level"] > Level.NORMAL
        rows = rows.assign(
            previous_level=rows["level"],
            previous_health=rows["health"],
            level=rows["level"].where(is_raised, Level.NO_DATA).astype(LEVEL_TYPE),
            since=rows["since"].where(is_raised),
            health="late",
            reason="The run failed, so nothing newer is known.",
        )
        rows = rows.sort_values("level", ascending=False, kind="stable", ignore_index=True)
        needed = ["station", "level", "since", "health", "reason", "last_shown"]
        rows = rows.reindex(columns=list(dict.fromkeys([*columns, *needed])))
        return cls(as_of, site_level(rows["level"]), rows, memory, failure=failure)

    @property
    def counts(self) -> dict[Level, int]:
        """The number of stations at each level that any has, the most urgent first."""
        counts = self.stations["level"].value_counts()
        return {level: int(counts[level]) for level in URGENCY if counts.get(level)}

    @property
    def troubled(self) -> pd.DataFrame:
        """The stations that are anything but normal with a sound sensor."""
        return self.stations[~is_calm(self.stations["level"], self.stations["health"])]

    @property
    def has_forecast(self) -> bool:
        """Whether any station has its forecast."""
        return "forecast" in self.stations and bool(self.stations["forecast"].notna().any())

    @property
    def ahead(self) -> str:
        """The levels that are announced. Their dates and sizes vary by the run, and are no news."""
        return "\n".join(sorted(f"{one.station}: {one.level}" for one in self.announcements))

    def digest(self, has_problems: bool) -> str:
        """Return a word that changes with any level or health, to tell if a page is current."""
        rows = self.troubled[["station", "level", "health"]].astype(str).sort_values("station")
        state = [str(self.level), len(self.stations), has_problems, self.failure, *rows.values.flat]
        state += filter(None, [self.ahead, self.action])
        return hashlib.sha256(repr(state).encode()).hexdigest()[:16]

    def in_doubt(self) -> "Standing":
        """Return it with a level that is not `normal`."""
        return replace(self, level=min(self.level, Level.NO_DATA, key=URGENCY.index))

    def with_forecast(self, forecast: pd.DataFrame) -> "Standing":
        """Return it with the stations' forecast columns filled in."""
        steps = last_steps(forecast, self.stations["station"])
        filled = {name: steps[name] for name in steps if name in self.stations}
        return replace(self, stations=self.stations.assign(**filled))
