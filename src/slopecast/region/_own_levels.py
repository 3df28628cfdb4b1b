"""The level that each point's own readings give, by the rules for any station."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from slopecast._utils import Flags
from slopecast.alerts import Level, assess_alerts, limits_in_force
from slopecast.io import Points
from slopecast.records import Clock, listed_times
from slopecast.region._levels import NO_DATA, NORMAL, WATCH
from slopecast.region._trends import newest_places

# Products often lose an acquisition or two, so a point is late only after missing three.
LATE_REVISITS = 3.5
# A lone point must pass a limit or a fixed speed on this many dates in a row.
SEVERAL_DATES = 3
_RECENT_REVISITS = 10
_BY_STATION = ("station_limits", "offsets", "acknowledged")
_KEPT = ["level", "since", "health", "reason", "velocity"]


def long_table(points: Points) -> tuple[pd.DataFrame, str]:
    """Return the readings without the points' attributes, and the name of their column."""
    table = replace(points, table=points.table[["id"]]).to_frame()
    return table, table.columns[1]


@dataclass(frozen=True)
class AlertOptions:
    """The options of `assess_alerts`, for one block of a product's points at a time."""

    options: dict[str, Any]
    # The points that the options name, each of which only its own block may hear of.
    named: frozenset[str]

    @classmethod
    def of(cls, given: Mapping[str, Any], points: Points, as_of: pd.Timestamp) -> Self:
        """Check the user's options, and fill in what a radar product needs."""
        options = {name: value for name, value in given.items() if value is not None}
        if options.pop("min_stations", 1) != 1:
            raise ValueError(
                "min_stations does not apply to a point product, whose levels already rest on "
                "agreement between nearby points. Leave it out."
            )
        if points.unit:
            options.pop("unit", None)
        revisit = points.dates.to_series().diff().tail(_RECENT_REVISITS).median()
        options = {"stale_after": LATE_REVISITS * revisit, **options, "as_of": as_of}
        keyed = [options[name] for name in _BY_STATION if isinstance(options.get(name), Mapping)]
        ids = points.table["id"]
        named = ids[ids.isin([key for mapping in keyed for key in mapping if isinstance(key, str)])]
        # Faulty limits should stop the run before its long part.
        plan = options.get("limits"), options.get("station_limits")
        limits_in_force(list(named) or [ids[0]], *plan, unit=points.unit or options.get("unit"))
        return cls(options, frozenset(named))

    @property
    def uses_history(self) -> bool:
        """Whether a point's own past raises levels, or only the user's limits do."""
        return bool(self.options.get("rules", "both") != "limits")

    def is_stale(self, points: Points) -> Flags:
        """Say which points' newest readings may be too old."""
        clock = Clock(points.dates[0])
        newest = newest_places(points.displacement)
        age = clock.numbers([self.options["as_of"]])[0] - clock.numbers(points.dates)[newest]
        return age >= clock.duration(self.options["stale_after"])

    def is_acknowledged(self, ids: pd.Series, date: pd.Timestamp) -> bool:
        """Say whether someone in charge has answered for most of these points since a date."""
        signed, clock = self.options.get("acknowledged"), Clock(date)
        present = clock.numbers([self.options["as_of"]])[0]

        def is_answered(times: Any) -> bool:
            days = (clock.numbers([time], "acknowledged")[0] for time in listed_times(times))
            return any(0 <= day <= present for day in days)

        if isinstance(signed, Mapping):
            return bool(np.mean([is_answered(signed.get(name)) for name in ids]) > 0.5)
        return is_answered(signed)

    def for_areas(self) -> "AlertOptions":
        """Return the rules for an area's mean series, from which jumps are already gone."""
        options = {name: self.options[name] for name in self.options if name not in _BY_STATION}
        if not isinstance(signed := self.options.get("acknowledged", {}), Mapping):
            options["acknowledged"] = signed
        return AlertOptions(options | {"rules": "both"}, frozenset())

    def newest(self, points: Points, **changed: Any) -> pd.DataFrame:
        """Return each point's newest row of alerts, by its id; blank if it was never read."""
        ids = points.table["id"]
        options = self.options | changed
        elsewhere = self.named.difference(ids)
        for name in _BY_STATION:
            if isinstance(mapping := options.get(name), Mapping):
                options[name] = {k: v for k, v in mapping.items() if k not in elsewhere} or None
        table, target = long_table(points)
        # The first date's blanks stay, so that every point is listed.
        table = table[table[target].notna() | (table.index == points.dates[0])]
        alerts = assess_alerts(table, target, station="id", **options)
        newest = alerts.drop_duplicates("station", keep="last").set_index("station")
        newest = newest[_KEPT].reindex(ids).astype({"health": str})
        return newest.fillna({"level": Level.NO_DATA, "health": "late", "reason": "No readings."})

    def has_limits(self, ids: pd.Series) -> Flags:
        """Say which points the user has set limits for."""
        is_site_wide = bool(self.options.get("limits"))
        return is_site_wide | ids.isin(list(self.options.get("station_limits", {}))).to_numpy()


def own_levels(points: Points, rules: AlertOptions) -> pd.DataFrame:
    """Return each point's newest alert, and what the user's limits give: now, and date on date."""
    newest = rules.newest(points).reset_index(drop=True)
    newest["level"] = newest["level"].cat.codes
    newest[["limit_level", "lasting_limit_level"]] = NO_DATA
    newest["limit_reason"] = ""
    rows = np.flatnonzero((newest["level"] > NORMAL) & rules.has_limits(points.table["id"]))
    if len(rows):
        by_limits = rules.newest(points[rows], rules="limits")
        newest.loc[rows, "limit_level"] = by_limits["level"].cat.codes.to_numpy()
        newest.loc[rows, "limit_reason"] = by_limits["reason"].to_numpy()
    rows = np.flatnonzero(newest["limit_level"] > WATCH)
    if len(rows):
        dates = max(SEVERAL_DATES, rules.options.get("persistence", 1))
        lasting = rules.newest(points[rows], rules="limits", persistence=dates)
        newest.loc[rows, "lasting_limit_level"] = lasting["level"].cat.codes.to_numpy()
    return newest


def with_unasked(own: pd.DataFrame, is_asked: Flags) -> pd.DataFrame:
    """Add a calm row for each point whose guards were not asked."""
    table = own.set_axis(np.flatnonzero(is_asked)).reindex(range(len(is_asked)))
    levels = {"level": NORMAL, "limit_level": NO_DATA, "lasting_limit_level": NO_DATA}
    table = table.fillna(levels | {"health": "ok", "reason": "", "limit_reason": ""})
    return table.astype(dict.fromkeys(levels, int)).assign(is_asked=is_asked)
