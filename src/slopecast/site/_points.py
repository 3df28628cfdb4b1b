"""Judge and forecast the points of an InSAR product."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from slopecast import monitor, report
from slopecast.io import is_point_product, read_points
from slopecast.preparation import join_tables
from slopecast.region import analyse_region
from slopecast.site._files import expand, read_file
from slopecast.site._models import n_jobs
from slopecast.site._prepare import alert_rules
from slopecast.site._present import present
from slopecast.site._settings import Settings, flag_of

_NOT_FOR_POINTS = ("components", "expected", "restart")
_IN_STATUS = ["station", "level", "previous_level", "since", "health", "velocity", "unit"]
_MOST_LISTED = 20


def _refuse_unusable(settings: Settings, n_products: int) -> None:
    if n_products > 1:
        raise ValueError("Run one InSAR product at a time, since each has its own line of sight.")
    unusable = [flag_of(key) for key in _NOT_FOR_POINTS if getattr(settings, key)]
    if unusable or settings.method != "default":
        raise ValueError(f"An InSAR product does not take {(unusable or ['--method'])[0]}.")
    if settings.box is not None and len(settings.box) != 4:
        raise ValueError(f"A box is west, south, east and north, not {settings.box}.")


class PointsJob:
    """A region's levels and moving areas, with forecasts if they are wanted."""

    def __init__(
        self,
        settings: Settings,
        previous: dict[str, Any],
        with_forecast: bool,
        progress: Callable[[str], object],
    ) -> None:
        paths = expand(settings.files)
        products = [path for path in paths if is_point_product(path)]
        _refuse_unusable(settings, len(products))
        box: Any = settings.box and tuple(settings.box)
        points = read_points(
            products[0], box, settings.min_coherence, unit=settings.unit, encoding=settings.encoding
        )
        others = [read_file(path, settings) for path in paths if path not in products]
        triggers = join_tables(others) if others else None
        rules = alert_rules(settings, list(points.table["id"]), points.dates)
        self.title = settings.heading
        self.region = analyse_region(
            points,
            horizon=settings.horizon if with_forecast else None,
            level=settings.level,
            step=settings.step,
            alert_rules=rules | {"as_of": present(points.dates, settings)},
            triggers=triggers,
            previous=previous,
            n_jobs=n_jobs(settings),
            progress=progress,
        )
        self.level, self.as_of = self.region.level, self.region.as_of
        joined = [] if triggers is None else triggers.attrs["changes"]
        self.notes = [*joined, *self.region.notes]
        self.problems = self.region.problems

    def stations(self) -> pd.DataFrame:
        """Return the main columns for each point; `stations.csv` has the rest."""
        return self.region.stations[[*_IN_STATUS, "recent_velocity", "area"]]

    def headlines(self) -> list[str]:
        """Return the count of points at each level, and the first moving areas."""
        counts = self.region.stations["level"].value_counts(sort=False)[::-1]
        levels = ", ".join(f"{n} {level}" for level, n in counts.items() if n)
        areas = self.region.areas[:_MOST_LISTED].itertuples()
        lines = [f"Area {area.area}: {area.level}. {area.reason}" for area in areas]
        return [f"Points: {levels}. Moving areas: {len(self.region.areas)}.", *lines]

    def alert_files(self) -> dict[str, bytes]:
        """Return the tables of points and of areas."""
        tables = {"stations.csv": self.region.stations, "areas.csv": self.region.areas}
        return {name: monitor.as_csv(table) for name, table in tables.items()}

    def report_files(self, progress: Callable[[str], object]) -> dict[str, bytes]:
        """Return every output."""
        progress("Drawing the report")
        return report.region_files(self.region, title=self.title)
