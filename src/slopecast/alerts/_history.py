"""What a slope's past says: its usual speed, and the speeds that it has come back from."""

import math
from typing import NamedTuple

import numpy as np

from slopecast._utils import Floats, compiled_exactly, loop_step
from slopecast.motion import CLEAR, DIFFERENT, LEAST_READINGS
from slopecast.records import DAYS_PER_YEAR

# Multiples of the usual speed. Up to the first a slope is calm; from the second it is far faster.
FASTER = 2.0
FAR_FASTER = 25.0
# The usual speed is the median at this many even times, and is renewed as the record grows by one.
_SAMPLES = 15
# Peaks are kept by the week. A season is this many weeks either side of a date.
_SEASON_WEEKS = 6


class Precedents(NamedTuple):
    """Speeds at each reading, from earlier ones. Peaks are 0 if there are none.

    Attributes
    ----------
    usual
        The median speed so far. One that was far faster than usual never counts toward it.
    in_season
        The peak that at least half of the earlier years reached at this time of year.
    ever
        The highest peak.
    """

    usual: Floats
    in_season: Floats
    ever: Floats


@loop_step
def _ranked(values: Floats, count: int, rank: int) -> float:
    """Sort the first few values in place, and return one. For so few, this beats numpy's sort."""
    for k in range(1, count):
        while k and values[k - 1] > values[k]:
            values[k - 1], values[k] = values[k], values[k - 1]
            k -= 1
    return values[rank]


@loop_step
def _peak_in_season(peaks: Floats, now: float, by_year: Floats) -> float:
    count = 0
    for back in range(1, int((now + 7 * _SEASON_WEEKS) / DAYS_PER_YEAR) + 1):
        week = math.floor((now - back * DAYS_PER_YEAR) / 7)
        by_year[count] = 0.0
        for near in range(max(week - _SEASON_WEEKS, 0), week + _SEASON_WEEKS + 1):
            by_year[count] = max(by_year[count], peaks[near])
        count += by_year[count] > 0
    return _ranked(by_year, count, (count - 1) // 2) if count else 0.0


@compiled_exactly
def _usual_speeds(time: Floats, speed: Floats, error: Floats, step_error: Floats) -> Floats:
    usual = np.full(len(time), np.nan)
    # A slope that is usually still is compared with what its sensor can resolve.
    taught = np.maximum(speed, error)
    samples, sampled = np.zeros(_SAMPLES), np.ones(_SAMPLES, dtype=np.int64)
    renewed_at, taught_for = 0.0, time[min(1, len(time) - 1)]
    for i in range(2, len(time)):
        usual[i] = usual[i - 1]
        if time[i] > renewed_at * (1 + 1 / _SAMPLES):
            for k in range(_SAMPLES):
                when = time[i - 1] * (k + 0.5) / _SAMPLES
                while time[sampled[k]] < when:
                    sampled[k] += 1
                samples[k] = taught[sampled[k]]
            usual[i], renewed_at = _ranked(samples, _SAMPLES, _SAMPLES // 2), time[i]
        # The first readings of a coarse or noisy sensor may be alike by chance, and prove no more
        # than its noise allows, as that is known now.
        usual[i] = max(usual[i], step_error[i] / taught_for)
        if speed[i] > max(FAR_FASTER * usual[i], CLEAR * error[i]):
            taught[i] = usual[i]
        else:
            taught_for += time[i] - time[i - 1]
    return usual


@compiled_exactly
def recall(
    time: Floats, speed: Floats, error: Floats, period: Floats, step_error: Floats
) -> Precedents:
    """Return the history at each reading. A peak is a precedent only once the slope has calmed."""
    n = len(time)
    usual = _usual_speeds(time, speed, error, step_error)
    history = Precedents(usual, np.zeros(n, np.float32), np.zeros(n, np.float32))
    peaks = np.zeros(int(time[-1] / 7) + 1)
    by_year = np.zeros(int(time[-1] / DAYS_PER_YEAR) + 2)
    ever = in_season = 0.0
    last_calm = LEAST_READINGS - 1
    week = -1
    for i in range(LEAST_READINGS, n):
        if int(time[i] / 7) > week:
            week = int(time[i] / 7)
            in_season = _peak_in_season(peaks, time[i], by_year)
        if speed[i] <= FASTER * usual[i]:
            for j in range(last_calm + 1, i + 1):
                # Only what is clear of noise counts, and a speed over part of a day only in part.
                peak = max(speed[j] - DIFFERENT * error[j], usual[i]) * min(period[j], 1.0)
                peaks[int(time[j] / 7)] = max(peaks[int(time[j] / 7)], peak)
                ever = max(ever, peak)
            last_calm = i
        history.in_season[i], history.ever[i] = in_season, ever
    return history
