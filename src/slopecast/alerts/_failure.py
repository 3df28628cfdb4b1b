"""When an accelerating slope will fail."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from slopecast._utils import Flags, Floats, resolve_coverage
from slopecast.alerts._reasons import show_period
from slopecast.alerts._speeding import UNEVEN
from slopecast.alerts._voight import EXPONENTS, ONSETS, posterior
from slopecast.motion import (
    DIFFERENT,
    LEAST_READINGS,
    LIKELY,
    SLACK,
    Motion,
    Records,
    Station,
    Track,
    interpolated,
    measure,
    read_stations,
    screen,
)
from slopecast.records import Clock, resolve, show_time

ACCELERATING, NOT_ACCELERATING, CANNOT_TELL = "accelerating", "not_accelerating", "cannot_tell"
# One stretch is unreliable, so several are pooled. They last this many durations of the longest
# accelerating window, and so take in some steady movement before it.
_STRETCHES = np.array([3.0, 4.2, 6.0])
_LEAST_FITTED = 12
# Windows over this many times the shortest accelerating one hold much besides the present rise.
_LONGEST_RATIO = 8
# The times of failure that are tried, from a quarter of a reading interval to twice the stretch.
_N_TIMES = 150
# The law runs to infinite speed, but a slope may break before that. This share of the probability
# is spread evenly between now and the law's own time. Without it, windows opened after the real
# failures at Mount Kaba-san and Achoma.
_EARLY_BREAK = 0.25
# A time of failure is offered only for a speed that has grown by this factor.
_GROWN = 1.7
# A likely rise by this factor is a hint, and forbids "not accelerating".
_HINT = 1.15
# A gap this many times the usual interval, among the last readings, may hide an acceleration.
_OUTAGE_INTERVALS = 10
# Lines drawn through every third reading put this share of all readings exactly on a line.
_INTERPOLATED_SHARE = 1 / 3
_TIME_UNITS: dict[float, str] = {1: "s", 60: "min", 3600: "h", 86_400: "d"}


@dataclass(frozen=True)
class FailureTime:
    """A forecast of failure. Times are dates or numbers, as in the series.

    Attributes
    ----------
    reason : str
        What was found, with its dates.
    time, earliest, latest
        The median, and the window's ends. All are None unless `status` is "accelerating".
    onset
        When the acceleration began.
    exponent : float
        Voight's exponent; at 2, inverse velocity falls in a straight line.
    status : {"accelerating", "not_accelerating", "cannot_tell"}
        "cannot_tell" is no reassurance: the readings are too few, stuck, interpolated or broken by
        an outage, or they accelerate on no clear course.
    """

    reason: str
    time: Any = None
    earliest: Any = None
    latest: Any = None
    onset: Any = None
    exponent: float | None = None
    status: str = CANNOT_TELL
    _law: tuple[Clock, Floats, Floats] | None = field(default=None, repr=False, compare=False)

    def probability_within(self, period: Any) -> float:
        """Return the chance of failure within `period` of the last reading, if the trend lasts.

        Parameters
        ----------
        period : Timedelta, str or float
            Such as "3D". A number is in days, or in the series' own unit of elapsed time.

        Returns
        -------
        float
            NaN if that cannot be told. It is 0 without acceleration, which says nothing of
            failures that give no sign.
        """
        if self._law is None:
            return 0.0 if self.status == NOT_ACCELERATING else np.nan
        clock, remaining, cumulative = self._law
        return float(np.interp(clock.duration(period), remaining, cumulative, left=0))


def _follows_an_outage(time: Floats) -> bool:
    intervals = np.diff(time)
    usual = np.median(intervals[-3 * LEAST_READINGS :])
    return bool(intervals[1 - LEAST_READINGS :].max() > _OUTAGE_INTERVALS * usual)


def _along(track: Track, heading: Floats) -> Floats:
    """Return the movement along `heading`, without spikes, offsets and lone jumps."""
    settled, newest = track.leaps.settled, track.leaps.newest
    return heading[: len(settled)] @ np.column_stack([settled[:, :-1], newest[:, -1]])


def _stretches(age: Floats, duration: float) -> list[int]:
    """Return how many of the last readings each fit takes."""
    lengths = _STRETCHES * min(duration, age[0] / _STRETCHES[-1]) * (1 + SLACK)
    counts = {int((age <= length).sum()) for length in lengths}
    return sorted({min(max(count, _LEAST_FITTED), len(age)) for count in counts})


def _is_interpolated(track: Track, n: int) -> bool:
    shares = [interpolated(track.time, values)[-n:].mean() for values in track.leaps.settled]
    return bool(max(shares) >= _INTERPOLATED_SHARE)


def _fit(age: Floats, values: Floats, stretches: list[int]) -> tuple[Floats, Floats, float, float]:
    """Pool the fits. Return times left, their cumulative probability, onset and exponent."""
    interval = np.median(-np.diff(age[-LEAST_READINGS:]))
    remaining = np.geomspace(interval / 4, 2 * age[-stretches[-1]], _N_TIMES)
    chances = np.zeros(_N_TIMES)
    onset = 0.0
    exponent = 0.0
    for n in stretches:
        fit = posterior(age[-n:] / age[-n], values[-n:], remaining / age[-n]) / len(stretches)
        chances += fit.sum(axis=(0, 2))
        exponent += fit.sum(axis=(1, 2)) @ EXPONENTS
        # The last stretch is the longest, and sees furthest back.
        onset = age[-n] * ONSETS[fit.sum(axis=(0, 1)).argmax()]
    by_the_law = np.cumsum(chances) - chances / 2
    before_the_law = np.minimum(remaining[:, None] / remaining, 1) @ chances
    cumulative = (1 - _EARLY_BREAK) * by_the_law + _EARLY_BREAK * before_the_law
    return remaining, cumulative, onset, float(exponent)


def _show(time: Any, precision: float, clock: Clock) -> str:
    """Write a time to the day, or more finely if `precision` in days calls for it."""
    if not clock.dated:
        return f"{time:.6g} {_TIME_UNITS.get(clock.seconds or 0, '')}".strip()
    return time.strftime("%Y-%m-%d" if precision >= 2 else "%Y-%m-%d %H:%M")


def _has_slowed(windows: Records) -> Flags:
    """Flag the windows whose newest velocity is clearly under the one before."""
    now, before = windows["speed"].T[:2]
    is_clear = before - now > DIFFERENT * np.hypot(*windows["error"].T[:2])
    return is_clear & (before > UNEVEN * now)


def _is_slowing(motion: Motion, duration: float) -> bool:
    """Say whether a window of this duration, or one not far shorter, has slowed."""
    durations = motion.newest["duration"]
    is_near = (durations <= duration) & (durations * _LONGEST_RATIO > duration)
    return bool(_has_slowed(motion.newest[is_near]).any())


def _present_rises(motion: Motion) -> Records:
    """Return the windows, from the shortest, in which the speed is clearly rising at the end."""
    rises = motion.rises[motion.rises["stop"] == len(motion.track.time)]
    speed = rises["speed"].T
    has_grown = speed[0] > _GROWN * np.fmin(np.abs(speed[2]), np.abs(speed[3]))
    is_over = rises["latest"] * UNEVEN < speed[0]
    rises = np.sort(rises[has_grown & ~is_over], order="duration")
    return rises[:0] if len(rises) and _is_slowing(motion, rises[0]["duration"]) else rises


def _without_a_course(motion: Motion, when: str) -> FailureTime:
    """Say why there is nothing to fit. Only evidence makes that "not accelerating"."""
    leaps = motion.track.leaps
    if _follows_an_outage(motion.track.time):
        return FailureTime(f"There are too few readings since the outage before {when}.")
    slips = leaps.jump * leaps.may_be_movement
    if leaps.is_sudden[:, -1].any() or slips[:, -LEAST_READINGS:].any():
        return FailureTime(f"The reading has jumped shortly before {when}.")

    # Each window's newest velocity is set against its older ones.
    speed, error = motion.newest["speed"], motion.newest["error"]
    now, before, errors = speed[:, :1], speed[:, 1:], np.hypot(error[:, :1], error[:, 1:])
    has_hint = ((now - before > LIKELY * errors) & (now > _HINT * before)).any(axis=1)
    if not has_hint.any():
        reason = f"The slope shows no acceleration beyond its noise at {when}."
        return FailureTime(reason, status=NOT_ACCELERATING)
    if _is_slowing(motion, motion.newest["duration"][has_hint.argmax()]):
        reason = f"The slope has been accelerating, but is slowing again at {when}."
        return FailureTime(reason, status=NOT_ACCELERATING)
    return FailureTime(f"The slope may be accelerating at {when}, but on no clear course.")


def _outlook(waits: Floats, silence: float, clock: Clock) -> tuple[str, str]:
    """Return the words before and after a time of failure, `silence` after the last reading."""
    likeliest, _, latest = waits
    if silence < likeliest:
        return f"If that goes on, it fails in about {show_period(likeliest - silence, clock)},", ""
    passed = "The whole window" if silence > latest else "That time"
    return (
        "If that went on, it was due to fail",
        f" {passed} has passed with no newer reading, so the slope may have failed.",
    )


def forecast_failure(
    station: Station, clock: Clock, coverage: float, present: float = -np.inf
) -> FailureTime:
    """Forecast from a station's last reading, in words for the `present` if that is later."""
    if len(station.time) < LEAST_READINGS:
        return FailureTime(f"Only {len(station.time)} of the {LEAST_READINGS} readings needed.")
    now = station.time[-1]
    when = show_time(clock.time(now)) if clock.dated else _show(clock.time(now), 0, clock)
    track = screen(station, clock)
    if track.kept[-1] < len(station.time) - 1 or len(track.kept) < LEAST_READINGS:
        return FailureTime(f"The sensor may be stuck, or reading zero, at {when}.")
    motion = measure(track)
    rungs = _present_rises(motion)
    if not len(rungs):
        return _without_a_course(motion, when)

    age = track.time[-1] - track.time
    durations = rungs["duration"]
    stretches = _stretches(age, min(durations[-1], _LONGEST_RATIO * durations[0]))
    if _is_interpolated(track, stretches[0]):
        return FailureTime(
            f"The readings up to {when} lie on curves drawn through coarser ones, so the "
            "acceleration may be the curve's. Pass the readings as they were measured."
        )
    remaining, cumulative, onset, exponent = _fit(
        age, _along(track, rungs[0]["heading"]), stretches
    )
    remaining = remaining * track.day
    waits = np.interp([0.5, (1 - coverage) / 2, (1 + coverage) / 2], cumulative, remaining)
    times = [clock.time(now + wait) for wait in (*waits, -onset * track.day)]
    time, earliest, latest, began = (_show(time, waits[0], clock) for time in times)
    outlook, overdue = _outlook(waits, max(present - now, 0), clock)
    reason = (
        f"The slope has been accelerating since about {began}, with a Voight exponent near "
        f"{exponent:.1f}. {outlook} near {time} ({coverage:.0%} window: {earliest} to {latest})."
        f"{overdue}"
    )
    law = clock, remaining, cumulative
    return FailureTime(reason, times[0], times[1], times[2], times[3], exponent, ACCELERATING, law)


def predict_failure_time(
    series: pd.Series | pd.DataFrame,
    *,
    coverage: float = 0.9,
    offsets: Any = None,
    as_of: Any = None,
    level: float | None = None,
) -> FailureTime:
    """Forecast when a slope will fail, if it is accelerating at its last reading.

    Voight's law, dv/dt = A v^a, is fitted to the displacement over several stretches, with its
    onset free, and the answers are pooled. Many accelerations stop short of failure; the answer
    says when it comes if this one does not.

    Parameters
    ----------
    series : Series or DataFrame
        One station's displacement, in either direction, indexed by dates or elapsed time; it may
        be uneven. A DataFrame holds its components, such as east, north and up.
    coverage : float, default=0.9
        The probability that the window should hold.
    offsets : list or dict, optional
        As in `assess_alerts`.
    as_of : date or float, optional
        The present time. Later readings are ignored, and a time that has passed is worded as such.
    level : float, optional
        Another name for `coverage`, which it overrides.

    Returns
    -------
    FailureTime
        Its `status` tells "not_accelerating" from "cannot_tell".

    See Also
    --------
    assess_alerts : The level at each reading.

    Examples
    --------
    >>> days = np.arange(90)
    >>> round(predict_failure_time(pd.Series(-np.log(100 - days), days)).time)
    100
    """
    if isinstance(series, pd.Series):
        table = series.to_frame("the series" if series.name is None else series.name)
    elif isinstance(series, pd.DataFrame):
        table = series
    else:
        raise TypeError(
            f"series must be a pandas Series indexed by time, not {type(series).__name__}."
        )
    coverage = resolve_coverage(coverage, level)
    if not 0 < coverage < 1:
        raise ValueError(f"coverage must be between 0 and 1, not {coverage!r}.")
    if not len(table):
        return FailureTime("There are no readings.")
    site = resolve(table)
    columns = [name for name in table if name not in (site.station, site.times.name)]
    stations = list(read_stations(site, columns, offsets))
    if len(stations) > 1:
        raise ValueError(f"series holds {len(stations)} stations. Pass one at a time.")
    if as_of is None:
        return forecast_failure(stations[0], site.clock, coverage)
    present = site.clock.numbers([as_of], "as_of")[0]
    known = stations[0].head(int(np.searchsorted(stations[0].time, present, side="right")))
    return forecast_failure(known, site.clock, coverage, present)
