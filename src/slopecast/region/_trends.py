"""The velocity of many series and the recent change in it, with errors that allow for wander."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from slopecast._utils import Flags, Floats, even_sample, ratio, run_all
from slopecast.records import DAYS_PER_YEAR
from slopecast.region._series_fit import FIT, SEASON_YEARS, Fits, Parts, Setting, fit_series
from slopecast.region._series_noise import MEDIAN_MAGNITUDE
from slopecast.region._terms import FEW_FOR_NOISE, MOST_EVENTS

YEAR = pd.Timedelta(days=DAYS_PER_YEAR)
# Until the year has come round twice, its swing is taken to be within about twice this.
SWING_MM = 5.0
CONTRAST_SWING_MM = 1.0
# A change of velocity must exceed this many standard errors. Each 100,000 points are tested at
# every date and size of neighbourhood, which makes some millions of chances.
SIGNIFICANCE = 6.0
# A second test only confirms, so it asks for less. But there a speed-up must fit better than a
# jump by this margin, in twice the log of the likelihood: odds of 400 to 1.
CONFIRMING_SIGNIFICANCE = 4.5
JUMP_MARGIN = 12.0
# A speed-up must also matter: this many mm a year and mm in all, and this share of the velocity.
LEAST_CHANGE_MM = 2.0
LEAST_MOVE_MM = 5.0
LEAST_CHANGE_SHARE = 0.15
# A reference point drifts, and a filtered atmosphere wanders, by less than this many mm a year or
# mm in all. No number of points averages that away.
SLIGHT_CHANGE_MM = 10.0
SLIGHT_MOVE_MM = 8.0
# The velocity now must be at least this share of the change. Less is a slope that has stopped.
LEAST_REMAINING_SHARE = 0.3
# Slow variance is measured to about 40%, so a series' own counts beyond this factor only.
OWN_WANDER_FACTOR = 2.0
# Few series are noisier than this many times the median one.
AMPLE_NOISE_FACTOR = 2.0
# An acquisition this many times as noisy as usual, across the scene, is reported.
NOISY_DATE = 2.5
# The series that tell each date's noise: enough for 5%, and too few to tell.
_SAMPLED_SERIES = 600
_LEAST_SERIES = 12
_LEAST_CHANCE_SERIES = 40
_TRIED_ONSETS = 200
_BLOCK_SERIES = 1024


@dataclass(frozen=True)
class Scene:
    """What every series of a product shares: its dates, their noise, and the unit."""

    time: Floats
    date_noise: Floats
    in_mm: bool
    swing: float = SWING_MM
    bend_margin: float = 0.0
    ample_noise: float = np.inf

    @classmethod
    def of(cls, dates: pd.DatetimeIndex, unit: str | None) -> Self:
        """Return a scene whose dates are equally noisy. Its times are years before the last."""
        return cls(((dates - dates[-1]) / YEAR).to_numpy(), np.ones(len(dates)), unit == "mm")

    @property
    def is_short(self) -> bool:
        """Whether the record is too short to tell its seasons from movement."""
        return bool(self.time[0] > -SEASON_YEARS)

    def for_contrasts(self) -> "Scene":
        """Return the scene for differences between neighbours, where most of the swing cancels."""
        return replace(self, swing=CONTRAST_SWING_MM)

    def wary_of_jumps(self) -> "Scene":
        """Return the scene for a second test, in which a speed-up must clearly beat a jump."""
        return replace(self, bend_margin=JUMP_MARGIN)

    def weighed_on(self, values: Floats) -> "Scene":
        """Return the scene with each date's noise, as a multiple of the usual and at least 1."""
        if len(values) < _LEAST_SERIES:
            return self
        sample = values[even_sample(len(values), _SAMPLED_SERIES)]
        fits, parts = _fit_block(sample, self)
        misses = pd.DataFrame(np.abs(parts.residual) / fits["noise"][:, None])
        spread = misses.median().where(misses.count() >= _LEAST_SERIES)
        noise = (spread / spread.median()).replace(np.inf, 1).fillna(1).clip(lower=1)
        usual = pd.Series(fits["noise"]).median()
        ample = AMPLE_NOISE_FACTOR * usual if usual > 0 else np.inf
        return replace(self, date_noise=noise.to_numpy(float), ample_noise=ample)


@dataclass(frozen=True)
class Trends:
    """A value for each series, NaN where it has too few readings. Rates are per year."""

    velocity: Floats
    velocity_error: Floats
    recent_velocity: Floats
    change: Floats
    change_error: Floats
    # The change in standard errors of a normal variable, so that short records count for less.
    significance: Floats
    onset: Floats
    noise: Floats
    jumps: Floats
    fault_time: Floats
    fault_size: Floats
    last_read: Floats
    parts: Parts
    in_mm: bool

    def is_speeding_up(self, velocity_before: Floats | None = None) -> Flags:
        """Say which series go faster than they did, beyond chance and by enough to matter."""
        now = self.recent_velocity if velocity_before is None else velocity_before + self.change
        size = np.abs(self.change)
        onward = now * np.sign(self.change)
        return (
            (self.significance >= SIGNIFICANCE)
            & (size >= LEAST_CHANGE_MM * self.in_mm)
            & (self.moved >= LEAST_MOVE_MM * self.in_mm)
            & (size >= LEAST_CHANGE_SHARE * onward)
            & (onward >= LEAST_REMAINING_SHARE * size)
        )

    @property
    def moved(self) -> Floats:
        """How far the change of velocity has moved each series."""
        return np.abs(self.change) * (self.last_read - self.onset)

    def is_slight(self) -> Flags:
        """Say which changes of velocity are small enough to be the reference point's."""
        is_slow = np.abs(self.change) < SLIGHT_CHANGE_MM
        return (is_slow | (self.moved < SLIGHT_MOVE_MM)) & self.in_mm

    def peak_velocity(self, row: int, scene: Scene) -> float:
        """Return one series' fastest velocity since its change began."""
        is_since = np.isfinite(self.parts.bends[row]) & (scene.time >= self.onset[row])
        rates = np.diff(self.parts.bends[row, is_since]) / np.diff(scene.time[is_since])
        return max([self.recent_velocity[row], *(self.velocity[row] + rates)], key=abs)

    def confirms(self, direction: Floats | float) -> Flags:
        """Say which series bear out a change of velocity that another test found."""
        return (self.change * direction > 0) & (self.significance >= CONFIRMING_SIGNIFICANCE)


def _fit_block(
    values: Floats, scene: Scene, least_step: float = 0.0, most_events: int = MOST_EVENTS
) -> tuple[Fits, Parts]:
    fits = np.full((len(values), FIT.itemsize // 8), np.nan).view(FIT)[:, 0].copy()
    blank = np.full(values.shape, np.nan, np.float32)
    parts = Parts(blank, blank.copy(), np.zeros(values.shape, bool), blank.copy())
    swing = scene.swing if scene.in_mm else np.nan
    setting = Setting(
        scene.time.copy(),
        1 / scene.date_noise,
        swing,
        least_step,
        scene.bend_margin,
        scene.ample_noise,
        most_events,
    )
    fit_series(np.array(values, np.float32, order="C"), setting, fits, parts)
    return fits, parts


def _own_wander(fits: Fits) -> Floats:
    """Return how fast each series' random walk grows in variance, a year, where that is clear."""
    excess = fits["slow_variance"] / OWN_WANDER_FACTOR - fits["noise"] ** 2
    return np.maximum(excess / fits["slow_walk"], 0)


def _fleeting_variance(fits: Fits) -> Floats:
    """Return the part of the variance that is gone by the next reading."""
    return fits["noise"] ** 2 * 2 / (1 + fits["correlation"])


def _usual_wander(plain: Fits) -> float:
    """Return the median series' wander, as a multiple of its fleeting variance."""
    shares = (plain["slow_variance"] / _fleeting_variance(plain) - 1) / plain["slow_walk"]
    return max(float(np.median(shares)), 0.0)


def _chance_factors(residual: Floats, noise: Floats, scene: Scene) -> Floats:
    """Return by how much changes since each date scatter across the scene, beyond white noise.

    Most of a scene is still, so this measures whatever else there is: drift, uneven seasons or a
    filtered atmosphere. It is taken about the median, so it hides no movement that all share.
    """
    onsets = scene.time[1:-1][even_sample(len(scene.time) - 2, _TRIED_ONSETS)]
    bends = np.maximum(scene.time - onsets[:, None], 0)
    # What is left of each bend, like each series, once a line and the seasons are fitted.
    _, bend_parts = _fit_block(bends, replace(scene, in_mm=False), most_events=0)
    bends_left = bend_parts.residual / scene.date_noise
    series_left = residual / scene.date_noise
    lengths = np.sqrt(np.isfinite(series_left) @ bends_left.T**2)
    scores = ratio(np.nan_to_num(series_left) @ bends_left.T, noise[:, None] * lengths)
    spread = np.median(np.abs(scores - np.median(scores, axis=0)), axis=0) / MEDIAN_MAGNITUDE
    return np.maximum(np.interp(scene.time, onsets, spread), 1)


def _errors(values: Floats, fits: Fits, scene: Scene, pooled: bool) -> tuple[Floats, Floats]:
    """Return the standard errors of the velocity and of its change.

    One series tells its own slow noise poorly, so each has at least what is usual among them all.
    """
    wander = _own_wander(fits)
    change_error = _error(fits["change"], fits, wander)
    noise = fits["noise"]
    rows = np.flatnonzero(np.isfinite(noise))
    if not pooled or len(rows) < _LEAST_CHANCE_SERIES:
        return _error(fits["velocity"], fits, wander), change_error

    # Events would absorb some of the slow noise, so a sample is fitted without them.
    rows = rows[even_sample(len(rows), _SAMPLED_SERIES)]
    plain, parts = _fit_block(values[rows], scene, most_events=0)
    wander = np.maximum(wander, _usual_wander(plain) * _fleeting_variance(fits))
    factors = np.interp(
        fits["onset"], scene.time, _chance_factors(parts.residual, noise[rows], scene)
    )
    # A quiet series may drift as much as the others do.
    drift = (factors**2 - 1) * np.maximum(noise, np.median(noise[rows])) ** 2
    by_chance = np.sqrt((noise**2 + drift) * fits["change"]["white"])
    return _error(fits["velocity"], fits, wander), np.maximum(change_error, by_chance)


def _error(rate: Any, fits: Fits, wander: Floats) -> Floats:
    white = fits["noise"] ** 2 * fits["correlation"] * rate["white"]
    return np.sqrt(white + wander * rate["walk"])


def _significance(fits: Fits, change_error: Floats, scene: Scene) -> Floats:
    """Return each change in standard errors of a normal variable."""
    score = ratio(np.abs(fits["change"]["value"]), change_error)
    freedom = fits["freedom"]
    # Wallace's approximation for Student's t, which allows for the noise being an estimate.
    by_itself = np.sqrt(freedom * np.log1p(score**2 / freedom))
    given_the_scene = score * np.minimum(fits["noise"] / scene.ample_noise, 1)
    return np.maximum(by_itself, given_the_scene * (freedom < FEW_FOR_NOISE))


def fit_trends(
    values: Floats,
    scene: Scene,
    *,
    pooled: bool = False,
    least_step: float = 0.0,
    n_jobs: int | None = None,
) -> Trends:
    """Fit each row: a line, the seasons, and the spikes, steps and bends that it needs.

    `pooled` lets the rows tell each other's slow noise. It is only for rows that cover the scene:
    rows that were picked for moving would take each other's movement for noise.
    A step under `least_step` standard deviations of the noise is left in the series.
    """
    starts = range(0, len(values), _BLOCK_SERIES)
    calls = [partial(_fit_block, values[k : k + _BLOCK_SERIES], scene, least_step) for k in starts]
    blocks = run_all(calls, n_jobs if len(calls) > 1 else 1, prefer="threads")
    fits = np.concatenate([block[0] for block in blocks])
    parts = Parts(*map(np.concatenate, zip(*(block[1] for block in blocks), strict=True)))
    change = fits["change"]["value"]
    velocity_error, change_error = _errors(values, fits, scene, pooled)
    is_read = np.isfinite(values)
    newest = -1 - is_read[:, ::-1].argmax(axis=1)
    return Trends(
        velocity=fits["velocity"]["value"],
        velocity_error=velocity_error,
        recent_velocity=fits["recent_velocity"],
        change=change,
        change_error=change_error,
        significance=_significance(fits, change_error, scene),
        onset=fits["onset"],
        noise=fits["noise"],
        jumps=fits["jumps"],
        fault_time=fits["fault_time"],
        fault_size=fits["fault_size"],
        last_read=np.where(is_read.any(axis=1), scene.time[newest], np.nan),
        parts=parts,
        in_mm=scene.in_mm,
    )
