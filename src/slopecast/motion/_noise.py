"""The noise of single readings, learned only from what goes there and back."""

from typing import NamedTuple

import numpy as np

from slopecast._utils import Flags, Floats, compiled_exactly

# Times and sizes that are equal but for their rounding count as equal.
SLACK = 1e-6
# Two measurements are likely to differ if this many standard errors apart, and do at the second.
LIKELY, DIFFERENT = 2.0, 3.0
# A speed is clear of noise at this many. Every reading is tested over many windows, so three would
# be passed by chance several times a year.
CLEAR = 4.0
# A noise level is the mean of about this many samples, so that it follows a sensor as it ages.
MEMORY = 32
# No sample counts for more than this many times the level so far.
WILDEST_SAMPLE = 4.0
# The readings needed for a first measure of noise. As many samples start it, by their median.
LEAST_READINGS = 8
# Readings within this share of the pause before them are one burst, and share their errors.
_BURST_SHARE = 1 / 4
# Under white noise of 1, the mean of the smaller of two opposite bends.
_MEAN_BEND = 0.65
# Noise makes readings go back, so it is at most this many times the size of their zigzags.
NOISE_PER_ZIGZAG = 2.5
# Rounding adds this share of a tick to a reading's error, and does not average out.
TICK_ERROR = 1 / 3
# Differences below this share of the readings' size are the arithmetic's, not the sensor's.
_EXACT = 1e-10


class Noise(NamedTuple):
    """What is known of a sensor's error at each reading, from that reading and earlier ones.

    Attributes
    ----------
    error
        The standard error of a reading. Rough movement can raise it; smooth movement cannot.
    jitter
        The same, but no more than the readings have gone back. No movement one way can raise it.
    tick
        The step in which a sensor reads, once it has shown that by repeating a value; else 0.
    """

    error: Floats
    jitter: Floats
    tick: Floats


@compiled_exactly
def first_in_burst(time: Floats) -> Flags:
    """Flag every reading but those that follow another closely after a long pause."""
    is_first = np.ones(len(time), dtype=np.bool_)
    first = 0
    pause = 0.0
    for i in range(1, len(time)):
        is_first[i] = time[i] - time[first] >= _BURST_SHARE * pause * (1 - SLACK)
        if is_first[i]:
            pause = time[i] - time[first]
            first = i
    return is_first


@compiled_exactly
def smallest_change(values: Floats) -> Floats:
    """Return, at each reading, the smallest change so far in a reading or in its step, or 0."""
    result = np.zeros(len(values))
    smallest = np.inf
    largest = step_before = 0.0
    for i in range(1, len(values)):
        largest = max(largest, abs(values[i]))
        step = values[i] - values[i - 1]
        for change in (abs(step), abs(step - step_before)):
            if change > _EXACT * largest:
                smallest = min(smallest, change)
        result[i] = 0.0 if np.isinf(smallest) else smallest
        step_before = step
    return result


@compiled_exactly
def _bend_noise(time: Floats, values: Floats) -> Floats:
    """Return the noise that the readings' bends imply.

    A bend is how far a reading lies off the line through its neighbours. Acceleration bends a
    record the same way again and again, so after the first, only a bend against the one before is
    a sample.
    """
    noise = np.zeros(len(values))
    samples = np.zeros(len(values))
    count = 0
    level = bend_before = largest = 0.0
    for i in range(2, len(values)):
        share = (time[i - 1] - time[i - 2]) / (time[i] - time[i - 2])
        on_line = share * values[i] + (1 - share) * values[i - 2]
        bend = (on_line - values[i - 1]) / np.sqrt(1 + share**2 + (1 - share) ** 2)
        largest = max(largest, abs(values[i]))
        if abs(bend) <= _EXACT * largest:
            bend = 0.0
        # The first readings of a record prove to have been one burst only at the pause after it.
        if count < LEAST_READINGS and time[i - 1] - time[0] < _BURST_SHARE * (
            time[i] - time[i - 1]
        ):
            count = 0
        if i == 2:
            bend_before = -bend
        if bend * bend_before <= 0:
            samples[count] = min(abs(bend), abs(bend_before)) / _MEAN_BEND
            count += 1
            if count <= LEAST_READINGS:
                level = np.median(samples[:count])
            else:
                # A spike makes two large samples. Three in a row are a sensor that turned noisy.
                lasting = min(samples[count - 3], samples[count - 2], samples[count - 1])
                sample = min(samples[count - 1], WILDEST_SAMPLE * max(level, lasting))
                level += (sample - level) / min(count, MEMORY)
        # A few samples may be low by chance.
        noise[i] = max(level * (1 + 2 / min(max(count, 1), MEMORY)), _EXACT * largest)
        bend_before = bend
    return noise


@compiled_exactly
def _zigzags(values: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """Return the root mean square of the moves there and back, and the second largest of late.

    The second shows a sensor that has just turned noisy, and a lone spike does not raise it.
    """
    zigzags, usual, of_late = np.zeros((3, len(values)))
    square = 0.0
    for i in range(2, len(values)):
        there = values[i - 1] - values[i - 2]
        back = values[i] - values[i - 1]
        if there * back < 0:
            zigzags[i] = min(abs(there), abs(back), 2 * WILDEST_SAMPLE * noise[i])
        square += (min(zigzags[i], WILDEST_SAMPLE * noise[i]) ** 2 - square) / min(i - 1, MEMORY)
        usual[i] = np.sqrt(square) * (1 + LEAST_READINGS / (i - 1))
        largest = second = 0.0
        for j in range(max(i + 1 - LEAST_READINGS, 0), i + 1):
            largest, second = max(largest, zigzags[j]), max(second, min(zigzags[j], largest))
        of_late[i] = second
    return usual, of_late


@compiled_exactly
def measure_noise(time: Floats, values: Floats, is_first: Flags) -> Noise:
    """Measure a sensor's noise on the readings that are first in their bursts."""
    first_values = values[is_first]
    error = _bend_noise(time[is_first], first_values)
    zigzags, of_late = _zigzags(first_values, error)
    tick = smallest_change(values).astype(np.float32)
    noise = Noise(np.empty(len(time)), np.empty(len(time), np.float32), tick)
    burst = -1
    has_repeated = False
    for i in range(len(time)):
        burst += is_first[i]
        has_repeated |= i > 0 and values[i] == values[i - 1]
        noise.tick[i] *= has_repeated
        noise.error[i] = max(error[burst], of_late[burst] / 2, TICK_ERROR * noise.tick[i])
        jitter = min(error[burst], NOISE_PER_ZIGZAG * zigzags[burst])
        noise.jitter[i] = max(jitter, TICK_ERROR * noise.tick[i])
    return noise
