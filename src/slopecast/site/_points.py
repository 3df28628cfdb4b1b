"""Judge and forecast the points of an InSAR product."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from slopecast import monitor, report
from slopecast.io import Points, is_point_product, read_points
from slopecast.preparation import join_tables
from slopecast.site._files import expand, read_file
from slopecast.site._models import n_jobs
from slopecast.site._plan import (
    for_those_expected,
    make_rules,
    retired_by_name,
    still_expected,
)
from slopecast.site._present import is_to_come, misdated, present
from slopecast.site._settings import Settings, flag_of

_NOT_FOR_POINTS = ("components", "expected", "restart")


def _refuse_unusable(settings: Settings) -> None:
    unusable = [flag_of(key) for key in _NOT_FOR_POINTS if getattr(settings, key)]
    if unusable or settings.method != "default":
        raise ValueError(f"An InSAR product does not take {(unusable or ['--method'])[0]}.")
    if settings.box is not None and len(settings.box) != 4:
        raise ValueError(f"A box is west, south, east and north, not {settings.box}.")


def _up_to_the_present(
    points: Points, name: str, settings: Settings, problems: list[str]
) -> Points:
    is_later = is_to_come(points.dates, settings)
    if is_later.all():
        raise ValueError(f"{name} has no acquisition up to {settings.as_of or 'now'}.")
    if not is_later.any():
        return points
    if settings.as_of is None:
        problems.append(misdated(name, points.dates[is_later]))
    past = np.ascontiguousarray(points.displacement[:, ~is_later])
    return replace(points, dates=points.dates[~is_later], displacement=past)


def _chosen(station: str | None, names: list[str], notes: list[str]) -> list[str]:
    """Return the points that the user wants drawn. A name that is none must not cost the levels."""
    if station is None:
        return []
    known = set(names)
    wanted = [station] if station in known else [name.strip() for name in station.split(",")]
    if unknown := [name for name in wanted if name not in known]:
        notes.append(f"--station: the files have no point {', '.join(map(repr, unknown))} to draw.")
    return [name for name in dict.fromkeys(wanted) if name in known]


class PointsJob:
    """A product's points, as `monitor.run` takes them. They are forecast as they are judged."""

    def __init__(
        self,
        settings: Settings,
        expected: Collection[str],
        problems: list[str],
        with_forecast: bool,
        progress: Callable[[str], object],
    ) -> None:
        self._settings, self._problems, self._progress = settings, problems, progress
        self._horizon = settings.horizon if with_forecast else None
        paths = expand(settings.files)
        products = [path for path in paths if is_point_product(path)]
        _refuse_unusable(settings)
        box: Any = settings.box and tuple(settings.box)
        points = read_points(
            products,
            box,
            settings.min_coherence,
            polygon=settings.polygon,
            unit=settings.unit,
            encoding=settings.encoding,
        )
        points = _up_to_the_present(points, products[0].name, settings, problems)
        self._present = present(points.dates, settings)
        is_retired = points.table["id"].isin(retired_by_name(settings, points.dates, self._present))
        self._points = points[~is_retired.to_numpy()] if is_retired.any() else points
        others = [read_file(path, settings) for path in paths if path not in products]
        self._triggers = join_tables(others) if others else None
        names = self._points.table["id"].tolist()
        self._rules = make_rules(settings, names, points.dates, expected, self._present)
        self.names: Collection[str] = names
        self.moment = self._present.moment
        self.notes: list[str] = [] if self._triggers is None else self._triggers.attrs["changes"][:]
        self._chosen = _chosen(settings.station, names, self.notes)
        if self._chosen and not with_forecast:
            self.notes.append("--station draws points in the report, which `forecast` writes.")

    def assess(self, memory: monitor.Memory) -> monitor.Standing:
        """Judge the points, and hold what earlier runs raised."""
        settings = self._settings
        memory = still_expected(memory, self.names, settings, self._points.dates, self._present)
        self._region, standing = monitor.assess_points(
            self._points,
            for_those_expected(self._rules, self.names, memory),
            memory,
            horizon=self._horizon,
            coverage=settings.coverage,
            step=settings.step,
            triggers=self._triggers,
            n_jobs=n_jobs(settings),
            progress=self._progress,
        )
        self.notes += self._region.notes
        self._problems += self._region.problems
        return standing

    def forecast(self) -> pd.DataFrame | None:
        """Return the forecast."""
        return self._region.forecast

    def readings(self, names: Collection[str]) -> Mapping[str, pd.Series]:
        """Return what the forecast continues."""
        chosen = self._points[self._points.table["id"].isin(names).to_numpy()]
        rows = zip(chosen.table["id"], chosen.displacement, strict=True)
        return {name: pd.Series(row, chosen.dates, dtype=float).dropna() for name, row in rows}

    def draw(self, retrospect: monitor.Retrospect) -> tuple[str, Mapping[str, bytes]]:
        """Return the report, and the forecast's file."""
        self._progress("Drawing the report")
        region = replace(self._region, problems=self._problems)
        files = {} if region.forecast is None else {"forecast.csv": monitor.as_csv(region.forecast)}
        title, actions = self._settings.heading, self._settings.actions
        page = report.render_region(region, title, retrospect, self._chosen, actions)
        return page, files
