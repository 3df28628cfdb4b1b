"""Lay a region out as one HTML page. Its size is bounded: the tables hold every point."""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from slopecast._utils import Flags, Floats
from slopecast.alerts import LEVELS, Level
from slopecast.monitor import (
    Retrospect,
    action_at,
    as_csv,
    region_tables,
    table_files,
)
from slopecast.records import DAYS_PER_YEAR, Clock
from slopecast.region import (
    NEW,
    ROSE,
    SAME,
    SEASON_YEARS,
    SILENT,
    SILENT_POINTS,
    URGENCY,
    Region,
    middle_level,
)
from slopecast.report import _region_maps as maps
from slopecast.report._earlier import earlier
from slopecast.report._html import render
from slopecast.report._region_lookup import lookup
from slopecast.report._sections import backtest
from slopecast.report._svg import Panel, TimeAxis, chart
from slopecast.report._text import verdict

MOST_LISTED_AREAS = 200
MOST_DRAWN_AREAS = 24
MOST_LISTED_POINTS = 10
MOST_DRAWN_POINTS = 3
_MAP_PIXELS = 1200
_INSET_PIXELS = 440
_INSET_ZOOM = 2.2
_CHART_PIXELS = 170
# Listed points lie a slide's length apart, or this share of a small map's width.
_APART_M = 500.0
_APART_SHARE = 0.1


class _Page:
    """Draws the parts of a region's page."""

    def __init__(self, region: Region) -> None:
        self.region = region
        self.stations = region.stations
        self.clock = Clock(region.points.dates[0])
        self.time = self.clock.numbers(region.points.dates)
        self.rows = pd.Index(region.points.table["id"])
        self.edges = maps.velocity_edges(self.stations)
        degrees = self.stations.reindex(columns=["longitude", "latitude"])
        self.placed = self.stations[degrees.notna().all(axis=1)]
        self.strays = 0
        if len(self.placed):
            middle = self.placed[["longitude", "latitude"]].quantile(0.5, interpolation="lower")
            self.centre = (middle["longitude"], middle["latitude"])
            self.places = maps.local_metres(self.placed, self.centre)
            is_stray = maps.is_stray(self.places)
            self.strays = int(is_stray.sum())
            self.frame = maps.Frame.around(self.places[~is_stray], _MAP_PIXELS)

    def _is_in_file(self, table: pd.DataFrame) -> Flags:
        """Flag the points that were read. One that holds its level may have left the file."""
        return self.rows.get_indexer(table["station"]) >= 0

    def _marks(self, table: pd.DataFrame, labels: list[str], anchors: list[str]) -> list[Any]:
        shares = self.frame.shares(maps.local_metres(table, self.centre))
        marks = zip(labels, anchors, table["level"], *shares.T, strict=True)
        return [mark for mark in marks if 0 <= mark[-1] <= 1 and 0 <= mark[-2] <= 1]

    def overview(self, lone: pd.DataFrame) -> dict[str, Any] | None:
        """Return the maps of velocity and of level, with marks that lead to what is raised."""
        if not len(self.placed):
            return None
        areas = self.region.areas[:MOST_DRAWN_AREAS]
        marks = self._marks(areas, [*map(str, areas["area"])], [f"area-{k}" for k in areas["area"]])
        marks += self._marks(lone, list(lone["letter"]), [f"point-{k}" for k in lone["letter"]])
        velocity, now = self.placed[["velocity", "recent_velocity"]].to_numpy(float).T
        none = np.zeros(len(velocity), bool)
        return {
            "velocity": maps.velocity_map(self.frame, self.places, velocity, self.edges, none),
            "now": maps.velocity_map(self.frame, self.places, now, self.edges, none),
            "level": maps.level_map(self.frame, self.places, self.placed["level"]),
            "marks": marks[::-1],
            "scale": self.frame.scale_bar(),
            "ticks": self.frame.ticks(self.centre),
            "strays": self.strays,
        }

    def _chart(
        self, title: str, series: Floats, onset: Any = None, forecast: Any = None, event: str = ""
    ) -> Markup:
        """Draw a series, with the start of its speed-up or its forecast."""
        has_forecast = forecast is not None and len(forecast) > 0
        values = [series, *([forecast["lower"], forecast["upper"]] if has_forecast else [])]
        ahead = self.clock.numbers(forecast["date"]) if has_forecast else self.time
        stop = max(self.time[-1], ahead[-1])
        axis = TimeAxis(self.clock, 0.0, stop * 1.01)
        panel = Panel(axis, title, self.region.points.unit, values, height=_CHART_PIXELS)
        panel.line(self.time, series, "measured thin")
        panel.dots(self.time, series)
        if pd.notna(onset):
            panel.upright(self.clock.numbers([onset])[0], "usual", event)
        if has_forecast:
            path = forecast[["forecast", "lower", "upper"]].to_numpy().T
            panel.forecast(ahead, path, self.region.coverage)
        return chart([panel], title)

    def point_chart(self, station: str) -> Markup:
        forecast = self.region.forecast
        own = None if forecast is None else forecast[forecast["station"] == station]
        series = self.region.points.displacement[self.rows.get_loc(station)].astype(float)
        return self._chart(f"Point {station}, as read", series, forecast=own)

    def _inset(self, number: int) -> dict[str, Any] | None:
        is_member = (self.placed["area"] == number).to_numpy(bool, na_value=False)
        if not is_member.any():
            return None
        frame = maps.Frame.around(self.places[is_member], _INSET_PIXELS, _INSET_ZOOM)
        velocity = self.placed["recent_velocity"].to_numpy(float)
        edges = maps.close_up_edges(self.edges, velocity[is_member])
        return {
            "picture": maps.velocity_map(frame, self.places, velocity, edges, is_member),
            "scale": frame.scale_bar(),
            "ticks": [ticks[:: len(ticks) // 3 + 1] for ticks in frame.ticks(self.centre)],
            "key": maps.velocity_key(edges),
        }

    def area(self, area: Any) -> dict[str, Any]:
        """Return an area's close-up, its mean series, and that of its fastest point."""
        drawn = {"row": area, "inset": self._inset(area.area), "mean": "", "point": ""}
        if area.area in self.region.area_series:
            series = self.region.area_series[area.area].to_numpy()
            title, event = "Mean, less seasons and jumps", "speed-up began"
            if area.kind == "jump":
                title, event = "Mean, less seasons", "jump"
            drawn["mean"] = self._chart(title, series, area.onset, event=event)
        members = self.stations[(self.stations["area"] == area.area).fillna(False)]
        members = members[self._is_in_file(members)]
        if len(members):
            fastest = members["recent_velocity"].abs().fillna(0).idxmax()
            drawn["point"] = self.point_chart(members["station"][fastest])
        return drawn

    def chosen_points(self, names: Sequence[str]) -> list[Any]:
        """Return the rows of the points that the user asked for, each with its chart."""
        if unknown := [name for name in names if name not in self.rows]:
            raise ValueError(f"There is no point named {unknown[0]!r} to draw.")
        table = self.stations.set_index("station", drop=False).loc[list(names)]
        rows = table.assign(letter="").to_dict("records")
        return [row | {"chart": self.point_chart(row["station"])} for row in rows]

    def _spread_out(self, table: pd.DataFrame) -> pd.DataFrame:
        """Keep the first few points that lie apart, so that one slope does not fill a list."""
        if not len(self.placed):
            return table[:MOST_LISTED_POINTS]
        places = maps.local_metres(table, self.centre)
        apart = min(_APART_SHARE * self.frame.size[0], _APART_M)
        is_free = np.ones(len(table), bool)
        kept: list[int] = []
        while is_free.any() and len(kept) < MOST_LISTED_POINTS:
            row = int(is_free.argmax())
            kept.append(row)
            is_free[np.hypot(*(places - places[row]).T) < apart] = False
            is_free[row] = False
        return table.iloc[kept]

    def lone_points(self) -> pd.DataFrame:
        """Return the most urgent raised points outside the areas, and then the fastest others."""
        outside = self.stations[self.stations["area"].isna()]
        is_raised = outside["level"] > "normal"
        others = outside[~is_raised].dropna(subset="velocity")
        others = others.sort_values("velocity", key=np.abs, ascending=False, kind="stable")
        parts = [self._spread_out(outside[is_raised]), self._spread_out(others)]
        lone = pd.concat(parts)
        is_drawn = np.concatenate([np.arange(len(part)) < MOST_DRAWN_POINTS for part in parts])
        is_drawn &= self._is_in_file(lone)
        drawn = lone["station"][is_drawn]
        lone["letter"] = pd.Series(list(ascii_uppercase[: len(drawn)]), drawn.index, dtype=object)
        lone["chart"] = pd.Series([*map(self.point_chart, drawn)], drawn.index, dtype=object)
        return lone.fillna({"letter": "", "chart": ""})


def _since_last_report(region: Region, retrospect: Retrospect | None) -> pd.DataFrame:
    """Return the areas. One that rose in a run that wrote no page is still news on this one."""
    areas = region.areas.copy()
    if retrospect is None or retrospect.changes is None:
        return areas
    stations = region.stations.dropna(subset="area")
    now = stations["level"].astype(str)
    changed = stations["station"].map(retrospect.changes["level_before"].fillna(Level.NORMAL))
    before = changed.where(changed.isin(LEVELS), now)
    for row in areas[areas["state"] == SAME].itertuples():
        level = LEVELS[middle_level(before[stations["area"] == row.area])]
        if level < row.level:
            areas.loc[row.Index, "state"] = NEW if level <= Level.NORMAL else ROSE
    return areas


def render_region(
    region: Region,
    title: str,
    retrospect: Retrospect | None = None,
    chosen: Sequence[str] = (),
    actions: Mapping[str, str] | None = None,
) -> str:
    """Return the page, with every name escaped and every picture inside it."""
    page = _Page(region)
    stations = region.stations
    lone, counts = page.lone_points(), stations["level"].value_counts()
    outside = stations[stations["area"].isna() & (stations["level"] > "normal")]
    areas = _since_last_report(region, retrospect)
    news = {
        state: list(areas[areas["state"] == state].itertuples()) for state in (NEW, ROSE, SILENT)
    }
    tested = pd.DataFrame(region.backtest)
    shares = np.full((len(stations), 2), np.nan)
    if len(page.placed):
        shares = page.frame.shares(maps.local_metres(stations, page.centre))
    return render(
        "region.html",
        title=title,
        verdict=verdict(Level(region.level), is_incomplete=bool(region.problems)),
        region=region,
        to_do=action_at(region.level, actions),
        earlier=earlier(retrospect, stations, page.clock),
        silent=int((stations["health"] == "late").sum()),
        SILENT_POINTS=SILENT_POINTS,
        is_short=page.time[-1] < SEASON_YEARS * DAYS_PER_YEAR,
        unit=stations["unit"].iloc[0],
        counts={level: int(counts[level]) for level in URGENCY if counts.get(level)},
        raised_outside=len(outside),
        jumped_outside=int((outside["health"] == "jump").sum()),
        overview=page.overview(lone[lone["letter"] != ""]),
        velocity_key=maps.velocity_key(page.edges),
        level_colours=maps.LEVEL_COLOURS,
        listed_areas=list(areas[:MOST_LISTED_AREAS].itertuples()),
        drawn_areas=[page.area(area) for area in areas[:MOST_DRAWN_AREAS].itertuples()],
        news={state: rows for state, rows in news.items() if rows},
        kinds=areas["kind"].fillna("held").value_counts().to_dict(),
        chosen_points=page.chosen_points(chosen),
        lookup=lookup(region, shares),
        raised_points=lone[lone["level"] > "normal"].to_dict("records"),
        fast_points=lone[lone["level"] <= "normal"].to_dict("records"),
        backtest=backtest(tested, np.full(len(tested), np.nan), {}) if len(tested) else None,
    )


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
