"""Forecast a product's points: one model, fitted on a sample, serves every block."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from slopecast._utils import Floats, Integers, even_sample
from slopecast.io import Points
from slopecast.records import resolve, values_by_step
from slopecast.region._own_levels import long_table
from slopecast.region._scene import NOISY_DATE, Scene
from slopecast.region._trends import Trends

if TYPE_CHECKING:
    from slopecast.forecaster import SlopeForecaster

# The fit only weighs ready-made experts and sizes the intervals, which a few dozen points do.
FITTED_POINTS = 60
BACKTEST_POINTS = 40
BACKTEST_PERIODS = 2
BACKTEST_SHARE = 0.3


def triggers_by_date(triggers: pd.DataFrame, dates: pd.DatetimeIndex) -> pd.DataFrame:
    """Return the rain since the acquisition before, and each level as it stood, on each date."""
    site = resolve(triggers)
    if site.stations is not None and len(site.stations) > 1:
        raise ValueError(
            f"The table of triggers has {len(site.stations)} stations, but a point product takes "
            "one site-wide table. Keep one gauge."
        )
    if not site.clock.dated:
        raise ValueError("The table of triggers needs dates, to be joined to the acquisitions.")
    time = site.clock.numbers(site.times)
    order = np.argsort(time, kind="stable")
    edges = site.clock.numbers(dates)
    aligned = pd.DataFrame(index=dates)
    for name in site.triggers(None):
        summed = site.role(name).is_amount
        aligned[name] = np.r_[
            np.nan, values_by_step(time[order], site.numbers(name)[order], edges, summed)
        ]
    aligned = aligned.dropna(axis=1, how="all")
    if aligned.empty:
        raise ValueError(
            "The table of triggers has no rain or other trigger between the first and the last "
            "acquisition."
        )
    aligned.attrs["roles"] = {name: str(site.role(name)) for name in aligned}
    aligned.attrs["units"] = {name: site.unit(name) for name in aligned if site.unit(name)}
    return aligned


def without_noisy_dates(points: Points, trends: Trends, scene: Scene) -> Points:
    """Put fitted values in place of the scene's noisy acquisitions, for the forecast to start from.

    A reading that stands out even among that noise stays as it is.
    """
    is_noisy = scene.date_noise >= NOISY_DATE
    if not is_noisy.any():
        return points
    noise = np.where(trends.parts.is_spike, 0, trends.parts.residual)[:, is_noisy]
    displacement = points.displacement.copy()
    displacement[:, is_noisy] -= np.nan_to_num(noise)
    return replace(points, displacement=displacement)


def sample_by_speed(velocity: Floats, most: int) -> Integers:
    """Return points from the middle of equal classes of speed, so that they stand for all."""
    by_speed = np.argsort(np.abs(velocity), kind="stable")[: np.isfinite(velocity).sum()]
    if len(by_speed) <= most:
        return np.sort(by_speed)
    return np.sort(by_speed[even_sample(len(by_speed), 2 * most + 1)[1::2]])


@dataclass(frozen=True)
class Forecasting:
    """A forecaster, and the site-wide triggers on the product's dates."""

    model: "SlopeForecaster"
    triggers: pd.DataFrame | None

    @classmethod
    def of(cls, points: Points, triggers: pd.DataFrame | None, **options: Any) -> "Forecasting":
        """Return it unfitted."""
        # Imported here, so that a run for levels alone does not wait for it.
        from slopecast.forecaster import SlopeForecaster

        _, target = long_table(points[:1])
        # The others' mean movement would tie a point's forecast to the block that it is in.
        model = SlopeForecaster(target, station="id", neighbours=False, **options)
        model._validate_params()
        return cls(model, None if triggers is None else triggers_by_date(triggers, points.dates))

    def _table(self, points: Points) -> pd.DataFrame:
        table, _ = long_table(points)
        if self.triggers is not None:
            for name, values in self.triggers.items():
                table[name] = np.repeat(values.to_numpy(), len(points))
            for key in ("roles", "units"):
                table.attrs[key] |= self.triggers.attrs[key]
        return table

    def fit(self, points: Points) -> None:
        """Fit the model."""
        self.model.fit(self._table(points))

    def predict(self, points: Points) -> pd.DataFrame:
        """Forecast the points that have enough readings."""
        return self.model.predict(self._table(points))

    def backtest(self, points: Points) -> pd.DataFrame:
        """Replay the newest part of the record."""
        share = BACKTEST_SHARE / BACKTEST_PERIODS
        return self.model.backtest(self._table(points), BACKTEST_PERIODS, share)
