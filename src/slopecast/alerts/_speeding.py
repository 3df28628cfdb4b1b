"""Two guards on how the speed changes: running away, and unusual for this slope.

Both read the *rises*: the windows whose velocities go up, from v3, the oldest, to v0, the present.
The sizes here were chosen on simulated slopes, with the real records of the manual in view.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from slopecast._utils import Flags, Floats, Integers, ratio
from slopecast.alerts._findings import Evidence, Finding
from slopecast.alerts._history import FAR_FASTER, FASTER
from slopecast.alerts._levels import ALARM, WARNING, WATCH, Cause
from slopecast.alerts._plan import WATCH_MM_A_DAY
from slopecast.motion import CLEAR, LEAST_READINGS, LIKELY, PRECISE, YOUNG_SHARE, Records, one_later
from slopecast.records import DAYS_PER_YEAR

# Two speeds differ if one is this many times the other. Less is the unevenness of any creep.
UNEVEN = 1.2
# A rise that did not come out of nothing shows this factor from v3 to v2.
_LEAD_IN = 1.3
# The least feedback of each shape. It is under 1 as a surge nears its peak, about 1 for a speed
# that doubles in equal times, and 2 as inverse velocity nears zero.
_DOUBLING, _GATHERING, _COLLAPSING = 0.9, 1.2, 2.0
# How many days back v2 must lie: in any rise, and in one that has no lead-in.
_LEAST_DAYS, _GATHERING_DAYS = 0.5, 3.0
# A quicker rise counts all the same once its newest window has covered this many days' movement.
_DAYS_OF_MOVEMENT = 14.0
# A rise goes on if the shorter windows allow a speed higher by v0 / v1 to this power.
_GOING_ON = 0.35
# Heat and moisture move an instrument by less than this many millimetres.
_SLIGHT_MM = 40.0
# Their yearly swing adds at most this many millimetres a day, in windows of so many days or more.
_SWING_MM_A_DAY, _SWING_DAYS = 0.25, 8.0
# Doubling is a warning at the first multiple of the speed that it began from. It is an alarm at the
# second multiple of that speed, or of the usual one.
_WARNING_GROWTH, _ALARM_GROWTH = 3.5, 10.0
# Multiples of an earlier speed: up to the first a speed is like it, from the second it is a record,
# and from the third it is far beyond it.
_LIKE, _RECORD, _BEYOND = 1.5, 2.5, 4.0
# Readings up to this many days apart are dense.
_DENSE_INTERVAL = 1 / 16


def _errors_above_v2(windows: Records, newer: int) -> Floats:
    """Return by how many standard errors v0 or v1 exceeds v2."""
    speed, error = windows["speed"].T, windows["error"].T
    return (speed[newer] - speed[2]) / np.maximum(np.hypot(error[newer], error[2]), 1e-300)


@dataclass(frozen=True)
class Rises:
    """The rises that have doubled the speed, have lasted, and go on.

    Attributes
    ----------
    windows, reading, speed
        Each one's window, the reading at which it was measured, and the speed then.
    lead_in, factor
        v2 / v3, which a young record lacks; and v1 / v2. A storm's onset shows neither.
    feedback
        The rate of growth from v1 to v0, over that from v2 to v1.
    growth
        The speed now, over the lower of v2 and v3.
    days
        How far back v2 lies.
    """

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
        motion = evidence.motion
        windows = motion.rises
        if not len(windows):  # a shortcut
            return None
        reading = windows["first"]
        # A slope that was still, or went back, is compared with what its sensor can resolve.
        speeds = np.maximum(np.abs(windows["speed"]), windows["error"]).T
        newest, factor, lead_in = windows["speed"].T[:-1] / speeds[1:]
        oldest = np.fmin(speeds[2], speeds[3])
        surely_now = evidence.speed[reading] - LIKELY * motion.present["error"][reading]
        speed = np.maximum(speeds[0], surely_now)

        # In a young record, such as a field test, a share of its age stands in for the day.
        day = np.minimum(YOUNG_SHARE * motion.track.time[reading], 1)
        is_large = speeds[0] * windows["period"] > _DAYS_OF_MOVEMENT * oldest * day
        days = np.where(is_large, np.inf, windows["age"][:, 2] / day)

        is_kept = (factor > UNEVEN) & (speed > FASTER * oldest) & (days > _LEAST_DAYS)
        is_kept &= windows["latest"] > speeds[0] * np.abs(newest) ** _GOING_ON
        kept = is_kept.nonzero()[0]
        if not len(kept):  # a shortcut
            return None
        rates = np.log([newest[kept], factor[kept]]) / np.diff(windows["age"][kept, :3]).T
        return cls(
            windows[kept],
            reading[kept],
            speed[kept],
            lead_in[kept],
            factor[kept],
            feedback=rates[0] / rates[1],
            growth=speed[kept] / oldest[kept],
            days=days[kept],
        )

    @property
    def are_gathering(self) -> Flags:
        """Whether it has grown ever faster for days, and not merely made up for a lull."""
        has_no_lull = ~(self.lead_in <= 1 / UNEVEN)
        return has_no_lull & (self.feedback > _GATHERING) & (self.days > _GATHERING_DAYS)

    @property
    def are_doubling(self) -> Flags:
        """Whether it has grown from the oldest velocity on, and hardly lets up."""
        return (self.lead_in > _LEAD_IN) & (self.feedback > _DOUBLING)

    @property
    def are_collapsing(self) -> Flags:
        """Whether it grows as it does when inverse velocity nears zero."""
        has_no_sudden_onset = ~(self.lead_in <= _LEAD_IN)
        return has_no_sudden_onset & (self.factor > _LIKE) & (self.feedback > _COLLAPSING)

    def finding(self, level: int, cause: Cause, is_shown: Flags) -> Finding:
        """Give a level to every reading for which one of the flagged rises stands."""
        shown = np.flatnonzero(is_shown)
        counts = self.windows["stop"][shown] - self.reading[shown]
        shown = np.repeat(shown, counts)
        readings_since = np.arange(len(shown)) - np.repeat(counts.cumsum() - counts, counts)
        ages = self.windows["age"][shown]
        span = np.fmax(ages[:, 2], ages[:, 3])
        return Finding(level, cause, self.reading[shown] + readings_since, self.growth[shown], span)


def _sets_a_record(evidence: Evidence, rises: Rises) -> Flags:
    """Flag the rises well past any speed that the slope has come back from, and past its usual."""
    history, now = evidence.history, rises.reading
    return rises.speed > _RECORD * np.maximum(history.ever[now], history.usual[now])


def _could_be_the_instrument(evidence: Evidence, rises: Rises) -> tuple[Flags, Flags]:
    """Flag the rises that are slight, and those of them that a yearly swing explains in full."""
    if evidence.millimetres is None:
        return np.zeros(len(rises.speed), dtype=bool), np.zeros(len(rises.speed), dtype=bool)
    speed, age = rises.windows["speed"].T, rises.windows["age"].T
    distance = (speed[0] * (age[0] + age[1]) + speed[1] * (age[2] - age[0])) / 2
    mm_a_day = rises.speed * evidence.millimetres
    is_slight = (distance * evidence.millimetres <= _SLIGHT_MM) & (mm_a_day <= WATCH_MM_A_DAY)
    is_slight &= ~_sets_a_record(evidence, rises)
    is_slow = mm_a_day - mm_a_day / rises.growth <= _SWING_MM_A_DAY
    return is_slight, is_slight & is_slow & (rises.windows["duration"] >= _SWING_DAYS)


def _is_like_its_seasons(evidence: Evidence, rises: Rises) -> Flags:
    """Flag the rises in a slope's wet season that are no faster than such seasons have been."""
    history, now = evidence.history, rises.reading
    has_seasons = history.in_season[now] > FASTER * history.usual[now]
    # Only what has come round twice is a season.
    has_seasons &= evidence.motion.track.time[now] > 2 * DAYS_PER_YEAR
    # Seasons come early and late, so a small part of the highest one is like them too.
    precedent = np.maximum(_LIKE * history.in_season[now], history.ever[now] / _BEYOND)
    return has_seasons & (rises.speed <= precedent)


def running_away(evidence: Evidence, rises: Rises) -> Iterator[Finding]:
    """Ask whether it speeds up as slopes do before they fail.

    A like season can hold the answer at `warning`, and never lower.
    """
    usual, age = evidence.history.usual[rises.reading], evidence.motion.track.time[rises.reading]
    is_slight, is_swing = _could_be_the_instrument(evidence, rises)
    is_collapsing = rises.are_collapsing & ~is_swing
    is_doubling = rises.are_doubling & (rises.growth > _WARNING_GROWTH) & ~is_slight
    is_rising = is_collapsing | is_doubling | (rises.are_gathering & ~is_slight)

    has_grown = (rises.growth > _ALARM_GROWTH) | (rises.speed > _ALARM_GROWTH * usual)
    is_unheard_of = _sets_a_record(evidence, rises) & (age > DAYS_PER_YEAR)
    is_running_away = is_collapsing | (is_doubling & has_grown) | (is_rising & is_unheard_of)
    is_running_away &= _errors_above_v2(rises.windows, 1) > LIKELY
    is_running_away &= ~is_slight | (rises.speed > usual)
    is_like_them = _is_like_its_seasons(evidence, rises)
    yield rises.finding(ALARM, Cause.RUNNING_AWAY, is_running_away & ~is_like_them)
    yield rises.finding(WARNING, Cause.LIKE_ITS_SEASONS, is_running_away)
    yield rises.finding(WARNING, Cause.GATHERING, is_rising)


def unusual_rise(evidence: Evidence, rises: Rises) -> Iterator[Finding]:
    """Ask whether it doubles ever faster, however slightly, unlike this slope's wet seasons."""
    _, is_swing = _could_be_the_instrument(evidence, rises)
    is_rising = rises.are_doubling & (rises.feedback > _GATHERING) & ~is_swing
    is_unusual = is_rising & ~_is_like_its_seasons(evidence, rises)
    yield rises.finding(WARNING, Cause.OUT_OF_SEASON, is_unusual)


def unusual_speed(evidence: Evidence) -> Iterator[Finding]:
    """Ask whether it is faster than usual, or far faster and beyond its season."""
    history, present, speed = evidence.history, evidence.motion.present, evidence.speed
    usual = history.usual
    is_faster = (speed > FASTER * usual) & (speed - usual > CLEAR * present["error"])
    is_faster[: LEAST_READINGS - 1] = False
    if is_faster.any():  # a shortcut
        is_far_faster = is_faster & (speed > FAR_FASTER * usual)
        is_far_faster &= present["error"] <= PRECISE * speed
        is_far_faster &= speed > _BEYOND * history.in_season
        # Among many readings two wild ones come in a row, and a third is soon at hand.
        has_lasted = one_later(is_far_faster & one_later(is_far_faster))
        is_far_faster &= has_lasted | (evidence.motion.track.intervals > _DENSE_INTERVAL)
        numbers = ratio(speed, usual), present["period"]
        yield Finding.at(is_far_faster.nonzero()[0], WARNING, Cause.BEYOND_PRECEDENT, *numbers)
        yield Finding.at(is_faster.nonzero()[0], WATCH, Cause.FASTER, *numbers)
