"""Two guards on how the speed changes: running away, and unusual for this slope.

Both read the *rises*: the windows whose velocities, from the oldest to the present, go up.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from slopecast._utils import Flags, Floats, Integers, ratio
from slopecast.alerts._findings import Evidence, Finding
from slopecast.alerts._history import FAR_FASTER, FASTER
from slopecast.alerts._levels import ALARM, WARNING, WATCH, Cause
from slopecast.alerts._plan import WATCH_MM_A_DAY
from slopecast.motion import CLEAR, LEAST_READINGS, PRECISE, YOUNG_SHARE, Records, one_later
from slopecast.records import DAYS_PER_YEAR


class Shape(NamedTuple):
    """The least that a rise must show. Its velocities are v0, the present one, to v3.

    Attributes
    ----------
    lead_in, factor
        v2 / v3 and v1 / v2. A storm's onset comes out of nothing, and shows neither.
    feedback
        The rate of growth from v1 to v0 over that from v2 to v1. It is under 1 as a surge nears its
        peak, about 1 for a speed that doubles in equal times, and 2 as inverse velocity nears zero.
    growth
        The speed now over the lower of v2 and v3.
    days
        How far back v2 lies.
    """

    lead_in: float
    factor: float
    feedback: float
    growth: float
    days: float


# These were chosen on simulated slopes, with the real records of the manual in view.
_GATHERING = Shape(lead_in=0.82, factor=1.23, feedback=1.03, growth=2.15, days=4.0)
_DOUBLING = Shape(lead_in=1.15, factor=1.1, feedback=0.9, growth=3.5, days=0.5)
_COLLAPSING = Shape(lead_in=1.3, factor=1.5, feedback=1.9, growth=4.3, days=0.5)
_UNUSUAL_RISE = Shape(lead_in=1.15, factor=1.25, feedback=1.1, growth=2.15, days=1.0)
# A quicker rise counts all the same once its newest window has covered this many days' movement.
_DAYS_OF_MOVEMENT = 14.0
# The standard errors by which v0 and v1 must exceed v2; and v1 for an alarm.
_CLEAR_RISE, _CLEAR_FACTOR, _SURE_FACTOR = 3.5, 1.0, 2.0
# A rise goes on if the shorter windows allow a speed higher by v0 / v1 to this power.
_GOING_ON = 0.35
# Heat and moisture move an instrument by less than this many millimetres.
_SLIGHT_MM = 40.0
# Their yearly swing adds at most this many millimetres a day, in windows of so many days or more.
_SWING_MM_A_DAY, _SWING_DAYS = 0.25, 8.0
# Doubling is an alarm at this many times the speed that it began from, or the usual one.
_ALARM_GROWTH = 8.0
# Multiples of an earlier peak: up to the first a speed is like it, from the second it is a record,
# and from the third it is far beyond it.
_LIKE, _RECORD, _BEYOND = 1.5, 2.7, 4.0
# Readings up to this many days apart are dense.
_DENSE_INTERVAL = 1 / 16
# Only what has come round in this many years is a season.
_SEASON_YEARS = 2


def _errors_above(windows: Records, newer: int) -> Floats:
    """Return by how many standard errors a newer velocity exceeds v2."""
    speed, error = windows["speed"].T, windows["error"].T
    return (speed[newer] - speed[2]) / np.maximum(np.hypot(error[newer], error[2]), 1e-300)


def is_clear_rise(windows: Records) -> Flags:
    """Flag the rises that stand clear of the sensor's noise, and of its swings."""
    moved = windows["speed"][:, 0] * (windows["age"][:, 1] - windows["age"][:, 0])
    is_clear = (_errors_above(windows, 0) > _CLEAR_RISE) & (moved > windows["swing"])
    return is_clear & (_errors_above(windows, 1) > _CLEAR_FACTOR)


@dataclass(frozen=True)
class Rises:
    """The rises that are clear of noise and go on: each one's reading, speed now, and `Shape`."""

    windows: Records
    reading: Integers
    speed: Floats
    lead_in: Floats
    factor: Floats
    feedback: Floats
    growth: Floats
    days: Floats

    @classmethod
    def of(cls, evidence: Evidence) -> Self | None:
        """Measure the shape of each. Most stations have none."""
        windows = evidence.motion.rises
        if not len(windows):  # a shortcut
            return None
        windows = windows[is_clear_rise(windows)]
        if not len(windows):  # a shortcut
            return None
        # A slope that was still, or went back, is compared with what its sensor can resolve.
        speeds = np.maximum(np.abs(windows["speed"]), windows["error"]).T
        factors = windows["speed"].T[:-1] / speeds[1:]
        is_rising = (factors[:2] > 1).all(axis=0)
        is_rising &= windows["latest"] > speeds[0] * np.abs(factors[0]) ** _GOING_ON
        windows, speeds, factors = windows[is_rising], speeds[:, is_rising], factors[:, is_rising]

        ages, reading = windows["age"].T, windows["first"]
        rates = np.log(factors[:2]) / np.diff(ages[:3], axis=0)
        oldest = np.fmin(speeds[2], speeds[3])
        surely_now = evidence.speed[reading] - 2 * evidence.motion.present["error"][reading]
        speed = np.maximum(speeds[0], surely_now)
        # In a young record, such as a field test, a share of its age stands in for the day.
        day = np.minimum(YOUNG_SHARE * evidence.motion.track.time[reading], 1)
        is_large = speeds[0] * windows["period"] > _DAYS_OF_MOVEMENT * oldest * day
        return cls(
            windows,
            reading,
            speed,
            lead_in=factors[2],
            factor=factors[1],
            feedback=rates[0] / rates[1],
            growth=speed / oldest,
            days=np.where(is_large, np.inf, ages[2] / day),
        )

    def show(self, shape: Shape, unseen_lead_in: float = 1.0) -> Flags:
        """Flag the rises that have this shape. A young record has no v3, and so no lead-in."""
        lead_in = np.where(np.isnan(self.lead_in), unseen_lead_in, self.lead_in)
        is_smooth = (lead_in > shape.lead_in) & (self.factor > shape.factor)
        is_enough = (self.growth > shape.growth) & (self.days > shape.days)
        return is_smooth & is_enough & (self.feedback > shape.feedback)

    def finding(self, level: int, cause: Cause, is_shown: Flags) -> Finding:
        """Give a level to every reading for which one of the flagged rises stands."""
        shown = np.flatnonzero(is_shown)
        counts = self.windows["stop"][shown] - self.reading[shown]
        shown = np.repeat(shown, counts)
        readings_since = np.arange(len(shown)) - np.repeat(counts.cumsum() - counts, counts)
        ages = self.windows["age"][shown]
        span = np.fmax(ages[:, 2], ages[:, 3])
        return Finding(level, cause, self.reading[shown] + readings_since, self.growth[shown], span)


def _could_be_the_instrument(evidence: Evidence, rises: Rises) -> tuple[Flags, Flags]:
    """Flag the rises that are slight, and those that a yearly swing explains in full.

    Neither can be told without a unit, and neither holds for a speed that sets a record.
    """
    if evidence.millimetres is None:
        return np.zeros(len(rises.speed), dtype=bool), np.zeros(len(rises.speed), dtype=bool)
    speed, age = rises.windows["speed"].T, rises.windows["age"].T
    distance = (speed[0] * (age[0] + age[1]) + speed[1] * (age[2] - age[0])) / 2
    is_short = distance * evidence.millimetres <= _SLIGHT_MM
    mm_a_day = rises.speed * evidence.millimetres
    fastest = np.maximum(evidence.history.ever, evidence.history.usual)[rises.reading]
    is_slight = is_short & (mm_a_day <= WATCH_MM_A_DAY) & (rises.speed <= _RECORD * fastest)
    is_slow = mm_a_day - mm_a_day / rises.growth <= _SWING_MM_A_DAY
    is_slow &= rises.windows["duration"] >= _SWING_DAYS
    return is_slight, is_short & is_slow & (rises.speed <= _LIKE * fastest)


def _is_like_its_seasons(evidence: Evidence, rises: Rises) -> Flags:
    """Flag the rises in a slope's wet season that are no faster than such seasons have been."""
    history, now = evidence.history, rises.reading
    has_seasons = history.in_season[now] > FASTER * history.usual[now]
    has_seasons &= evidence.motion.track.time[now] > _SEASON_YEARS * DAYS_PER_YEAR
    # Seasons come early and late, so a small part of the highest one is like them too.
    precedent = np.maximum(_LIKE * history.in_season[now], history.ever[now] / _BEYOND)
    return has_seasons & (rises.speed <= precedent)


def running_away(evidence: Evidence, rises: Rises) -> Iterator[Finding]:
    """Ask whether it speeds up as slopes do before they fail.

    The slope's past can hold the answer at `warning`, and never lower.
    """
    history, now = evidence.history, rises.reading
    is_slight, is_swing = _could_be_the_instrument(evidence, rises)
    is_collapsing = rises.show(_COLLAPSING, unseen_lead_in=np.inf) & ~is_swing
    is_doubling = rises.show(_DOUBLING) & ~is_slight

    has_grown = (rises.growth > _ALARM_GROWTH) | (rises.speed > _ALARM_GROWTH * history.usual[now])
    is_past_its_surges = rises.speed > _LIKE * history.lately[now]
    is_running_away = is_collapsing | (is_doubling & has_grown & is_past_its_surges)
    is_running_away &= _errors_above(rises.windows, 1) > _SURE_FACTOR
    is_running_away &= ~is_slight | (rises.speed > history.usual[now])
    is_like_them = _is_like_its_seasons(evidence, rises)
    yield rises.finding(ALARM, Cause.RUNNING_AWAY, is_running_away & ~is_like_them)
    yield rises.finding(WARNING, Cause.LIKE_ITS_SEASONS, is_running_away)
    is_gathering = rises.show(_GATHERING) & ~is_slight
    yield rises.finding(WARNING, Cause.GATHERING, is_collapsing | is_doubling | is_gathering)


def unusual_rise(evidence: Evidence, rises: Rises) -> Iterator[Finding]:
    """Ask whether it speeds up beyond what this slope does at this time of year."""
    is_beyond = rises.speed > _LIKE * evidence.history.in_season[rises.reading]
    _, is_swing = _could_be_the_instrument(evidence, rises)
    is_beyond &= ~_is_like_its_seasons(evidence, rises) & ~is_swing
    yield rises.finding(WARNING, Cause.OUT_OF_SEASON, is_beyond & rises.show(_UNUSUAL_RISE))


def unusual_speed(evidence: Evidence) -> Iterator[Finding]:
    """Ask whether it is faster than usual, or far faster and beyond its precedents."""
    history, present, speed = evidence.history, evidence.motion.present, evidence.speed
    usual = history.usual
    is_faster = (speed > FASTER * usual) & (speed - usual > CLEAR * present["error"])
    is_faster[: LEAST_READINGS - 1] = False
    if is_faster.any():  # a shortcut
        is_far_faster = is_faster & (speed > FAR_FASTER * usual)
        is_far_faster &= present["error"] <= PRECISE * speed
        is_far_faster &= speed > _BEYOND * np.maximum(history.in_season, history.lately)
        # Among many readings two wild ones come in a row, and a third is soon at hand.
        has_lasted = one_later(is_far_faster & one_later(is_far_faster))
        is_far_faster &= has_lasted | (evidence.motion.track.intervals > _DENSE_INTERVAL)
        numbers = ratio(speed, usual), present["period"]
        yield Finding.at(is_far_faster.nonzero()[0], WARNING, Cause.BEYOND_PRECEDENT, *numbers)
        yield Finding.at(is_faster.nonzero()[0], WATCH, Cause.FASTER, *numbers)
