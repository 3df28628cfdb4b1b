"""What all the series of a scene share: their dates, and the noise that they show each other."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from slopecast._utils import Flags, Floats, even_sample, ratio
from slopecast.records import DAYS_PER_YEAR
from slopecast.region._series_fit import (
    FIT,
    MEDIAN_MAGNITUDE,
    SEASON_YEARS,
    Fits,
    Parts,
    Setting,
    fit_series,
)
from slopecast.region._terms import MOST_EVENTS

YEAR = pd.Timedelta(days=DAYS_PER_YEAR)
# Until the year has come round twice, its swing is taken to be within about twice this.
SWING_MM = 5.0
CONTRAST_SWING_MM = 1.0
# In a second test a speed-up must fit better than a jump by this margin, in twice the log of the
# likelihood: odds of 400 to 1.
JUMP_MARGIN = 12.0
# Few series are noisier than this many times the median one.
AMPLE_NOISE_FACTOR = 2.0
# An acquisition this many times as noisy as usual, across the scene, is reported.
NOISY_DATE = 2.5
# The series that tell the scene's noise: enough for 5%; too few for a date's, and for its drift.
_SAMPLED_SERIES = 400
_LEAST_SERIES = 12
_LEAST_DRIFT_SERIES = 40
_TRIED_ONSETS = 40


@dataclass(frozen=True)
class Drift:
    """How much the series of a scene bend by chance, since each of several onsets.

    Most of a scene is still, so this measures whatever is not white noise: drift, uneven seasons
    or a filtered atmosphere. It is taken about the median, and hides no movement that all share.

    Attributes
    ----------
    onsets : array of (onset,)
    bends : array of (onset, date)
        What a line and the seasons leave of a bend at each onset, in the unit of each date's noise.
    factors : array of (onset,)
        The scatter of those bends, as a multiple of what white noise would give.
    wander : float
        The variance that the median series' random walk adds in a year, over its white noise's.
    """

    onsets: Floats
    bends: Floats
    factors: Floats
    wander: float


@dataclass(frozen=True)
class Scene:
    """A product's times, in years before the last, and what is known of its series' noise."""

    time: Floats
    in_mm: bool
    # As multiples of the usual, and at least 1.
    date_noise: Floats
    usual_noise: float = np.inf
    drift: Drift | None = None
    # Whether its series are differences between neighbours, in which what they share cancels.
    is_contrast: bool = False
    bend_margin: float = 0.0

    @classmethod
    def of(cls, dates: pd.DatetimeIndex, unit: str | None) -> Self:
        """Return a scene of whose noise nothing is known."""
        return cls(((dates - dates[-1]) / YEAR).to_numpy(), unit == "mm", np.ones(len(dates)))

    @property
    def is_short(self) -> bool:
        """Whether the record is too short to tell its seasons from movement."""
        return bool(self.time[0] > -SEASON_YEARS)

    @property
    def ample_noise(self) -> float:
        """A noise that few of its series pass."""
        return AMPLE_NOISE_FACTOR * self.usual_noise

    def for_contrasts(self) -> "Scene":
        """Return the scene for differences between neighbours."""
        return replace(self, is_contrast=True, drift=None)

    def wary_of_jumps(self) -> "Scene":
        """Return the scene for a second test, in which a speed-up must clearly beat a jump."""
        return replace(self, bend_margin=JUMP_MARGIN, drift=None)

    def fit(
        self, values: Floats, least_step: float = 0.0, most_events: int = MOST_EVENTS
    ) -> tuple[Fits, Parts]:
        """Fit each row, and take it apart."""
        fits = np.full((len(values), FIT.itemsize // 8), np.nan).view(FIT)[:, 0].copy()
        parts = Parts.blank(values.shape)
        swing = CONTRAST_SWING_MM if self.is_contrast else SWING_MM
        setting = Setting(
            time=self.time.copy(),
            weight=1 / self.date_noise,
            swing=swing if self.in_mm else np.nan,
            least_step=least_step,
            bend_margin=self.bend_margin,
            ample_noise=self.ample_noise,
            most_events=most_events,
        )
        fit_series(np.require(values, np.float32, ["C", "W"]), setting, fits, parts)
        return fits, parts

    def learned_from(self, values: Floats) -> "Scene":
        """Return the scene with the noise of these series, which must cover it evenly.

        Series that were picked for moving would take each other's movement for noise.
        """
        scene = replace(self, drift=None)
        if len(values) < _LEAST_SERIES:
            return scene
        sample = values[even_sample(len(values), _SAMPLED_SERIES)]
        fits, parts = scene.fit(sample)
        is_fitted = np.isfinite(fits["noise"])
        noise = fits["noise"][is_fitted]
        if len(noise) < _LEAST_SERIES:
            return scene
        date_noise = _date_noise(parts.residual[is_fitted] / noise[:, None])
        scene = replace(scene, date_noise=date_noise, usual_noise=float(np.median(noise)))
        if len(noise) < _LEAST_DRIFT_SERIES:
            return scene
        return replace(scene, drift=_drift(sample[is_fitted], noise, scene))

    def bends_beyond(self, anomalies: Floats, noises: float) -> Flags:
        """Say which series bend, either way and since any onset, by so many times the usual."""
        if self.drift is None:
            return np.ones(len(anomalies), bool)
        scores = bend_scores(anomalies, self.drift.bends, self.date_noise) / self.drift.factors
        return np.abs(scores).max(axis=1) >= noises * self.usual_noise


def bend_scores(anomalies: Floats, bends: Floats, date_noise: Floats) -> Floats:
    """Return how much each series, free of its straight line, shows of each of `Drift.bends`.

    The scores are (series, onset). Under white noise they scatter as one reading does.
    """
    is_read = np.isfinite(anomalies)
    shown = np.where(is_read, anomalies, 0) @ (bends / date_noise).T.astype(np.float32)
    return ratio(shown, np.sqrt(is_read @ bends.T.astype(np.float32) ** 2))


def _date_noise(misses: Floats) -> Floats:
    """Return each date's median miss, as a multiple of the usual date's and at least 1."""
    table = pd.DataFrame(np.abs(misses))
    spread = table.median().where(table.count() >= _LEAST_SERIES)
    return (spread / spread.median()).replace(np.inf, 1).fillna(1).clip(lower=1).to_numpy(float)


def _drift(sample: Floats, noise: Floats, scene: Scene) -> Drift:
    # Recent onsets lie closer together, as their bends differ more.
    back = np.geomspace(2, max(len(scene.time) - 1, 2), _TRIED_ONSETS).round().astype(int)
    onsets = np.unique(scene.time[-back])
    # Events would absorb some of the slow noise, so only a line and the seasons are fitted.
    plain, parts = scene.fit(sample, most_events=0)
    bends = np.maximum(scene.time - onsets[:, None], 0)
    _, bend_parts = replace(scene, in_mm=False).fit(bends, most_events=0)
    bends_left = bend_parts.residual / scene.date_noise
    scores = bend_scores(parts.residual, bends_left, scene.date_noise) / noise[:, None]
    spread = np.median(np.abs(scores - np.median(scores, axis=0)), axis=0) / MEDIAN_MAGNITUDE
    wander = np.median((plain["slow_variance"] / plain["white_variance"] - 1) / plain["slow_walk"])
    return Drift(onsets, bends_left, np.maximum(spread, 1), max(float(wander), 0))
