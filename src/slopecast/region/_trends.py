"""The velocity of many series and the recent change in it, with errors that allow for wander."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from slopecast._utils import Flags, Floats, Integers, ratio
from slopecast.region._scene import Drift, Scene, bend_scores
from slopecast.region._series_fit import Fits, Parts
from slopecast.region._terms import FEW_FOR_NOISE

# A change of velocity must exceed this many standard errors. Each 100,000 points are tested at
# every date and size of neighbourhood, which makes some millions of chances.
SIGNIFICANCE = 6.0
# A second test only confirms, so it asks for less.
CONFIRMING_SIGNIFICANCE = 4.5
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


def newest_places(values: Floats) -> Integers:
    """Return the place of each row's last reading, counted back from -1; -1 if it has none."""
    return -1 - np.isfinite(values)[:, ::-1].argmax(axis=1)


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
            & ~self.is_swing()
        )

    @property
    def moved(self) -> Floats:
        """How far the change of velocity has moved each series."""
        return np.abs(self.change) * (self.last_read - self.onset)

    def is_slight(self) -> Flags:
        """Say which changes of velocity are small enough to be the reference point's."""
        is_slow = np.abs(self.change) < SLIGHT_CHANGE_MM
        return (is_slow | (self.moved < SLIGHT_MOVE_MM)) & self.in_mm

    def is_swing(self) -> Flags:
        """Say which changes only undo a slight swing.

        Such a series is not yet as far ahead of its straight line as it once was behind it.
        """
        onward = self.parts.bends * np.sign(self.change).astype(np.float32)[:, None]
        ahead = onward[np.arange(len(onward)), newest_places(onward)]
        behind = -np.fmin.reduce(onward, axis=1)
        return (ahead < behind) & (self.moved < 2 * SLIGHT_MOVE_MM) & self.in_mm

    def peak_velocity(self, row: int, scene: Scene) -> float:
        """Return one series' fastest velocity since its change began."""
        is_since = np.isfinite(self.parts.bends[row]) & (scene.time >= self.onset[row])
        rates = np.diff(self.parts.bends[row, is_since]) / np.diff(scene.time[is_since])
        return max([self.recent_velocity[row], *(self.velocity[row] + rates)], key=abs)

    def confirms(self, direction: Floats | float) -> Flags:
        """Say which series bear out a change of velocity that another test found."""
        return (self.change * direction > 0) & (self.significance >= CONFIRMING_SIGNIFICANCE)


def _drift_error(fits: Fits, parts: Parts, scene: Scene, drift: Drift) -> Floats:
    """Return the error of each change, by how much the scene's still series show of such a one."""
    noise, change = fits["noise"], fits["change"]
    factors = np.interp(fits["onset"], drift.onsets, drift.factors)
    # A quiet series may drift as much as the others do.
    scatter = np.sqrt(noise**2 + (factors**2 - 1) * np.maximum(noise, scene.usual_noise) ** 2)
    if not scene.is_contrast:
        return scatter * np.sqrt(change["white"])
    # Other events blur the size of a change, but drift is no likelier to have made it for that.
    # So it is at least as clear as the one bend that the scene was measured with. That holds only
    # for contrasts, since the measure leaves out any drift that the whole scene shares.
    nearest = np.abs(drift.onsets - fits["onset"][:, None]).argmin(axis=1)
    scores = bend_scores(parts.bends, drift.bends, scene.date_noise)[np.arange(len(fits)), nearest]
    onward = scores * np.sign(change["value"])
    as_one_bend = np.where(onward > 0, ratio(np.abs(change["value"]), onward), np.inf)
    return scatter * np.minimum(np.sqrt(change["white"]), as_one_bend)


def _errors(fits: Fits, parts: Parts, scene: Scene) -> tuple[Floats, Floats]:
    """Return the standard errors of the velocity and of its change.

    One series tells its own slow noise poorly, so each has at least what is usual in the scene.
    """
    noise = fits["noise"]
    # How fast each series' random walk grows in variance, a year, where that is clear.
    wander = np.maximum(fits["slow_variance"] / OWN_WANDER_FACTOR - noise**2, 0) / fits["slow_walk"]
    change_error = _error(fits["change"], fits, wander)
    if drift := scene.drift:
        wander = np.maximum(wander, drift.wander * fits["white_variance"])
        change_error = np.maximum(change_error, _drift_error(fits, parts, scene, drift))
    return _error(fits["velocity"], fits, wander), change_error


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


def fit_trends(values: Floats, scene: Scene, least_step: float = 0.0) -> Trends:
    """Fit each row: a line, the seasons, and the spikes, steps and bends that it needs.

    A step under `least_step` standard deviations of the noise is left in the series.
    """
    fits, parts = scene.fit(values, least_step)
    velocity_error, change_error = _errors(fits, parts, scene)
    return Trends(
        velocity=fits["velocity"]["value"],
        velocity_error=velocity_error,
        recent_velocity=fits["recent_velocity"],
        change=fits["change"]["value"],
        change_error=change_error,
        significance=_significance(fits, change_error, scene),
        onset=fits["onset"],
        noise=fits["noise"],
        jumps=fits["jumps"],
        fault_time=fits["fault_time"],
        fault_size=fits["fault_size"],
        last_read=np.where(
            np.isfinite(values).any(axis=1), scene.time[newest_places(values)], np.nan
        ),
        parts=parts,
        in_mm=scene.in_mm,
    )
