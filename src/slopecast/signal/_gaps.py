"""Fill the holes of regular series, and average over stations, without looking ahead."""

from collections.abc import Iterable

import numpy as np

from slopecast._utils import Floats, Integers, ratio


def bridge_gaps(values: Floats) -> Floats:
    """Join the readings on both sides of each hole by a line, and hold the ends flat.

    Any stretch that ends on a real reading depends on nothing after that reading.
    """
    read = np.flatnonzero(~np.isnan(values))
    if len(read) in (0, len(values)):
        return values
    return np.interp(np.arange(len(values)), read, values[read])


def running_mean(values: Floats) -> Floats:
    """Return the mean of the readings so far, NaN before the first."""
    count = np.cumsum(~np.isnan(values), axis=-1)
    return np.nancumsum(values, axis=-1) / np.where(count > 0, count, np.nan)


def project_gaps(values: Floats) -> Floats:
    """Fill each hole from earlier readings only; holes before the first reading stay.

    The last reading fades toward the mean so far at the series' own persistence. So a
    reservoir level is carried on, while an outage of a rain gauge gets average rain.
    """
    read = ~np.isnan(values)
    if read.all() or not read.any():
        return values
    first = values[read.argmax()]
    shifted = values - first
    mean = running_mean(shifted)
    variance = running_mean(shifted**2) - mean**2
    roughness = running_mean(np.diff(shifted, prepend=np.nan) ** 2)
    persistence = np.nan_to_num(np.clip(1 - ratio(roughness, 2 * variance), 0, 1))
    steps = np.arange(len(values))
    last = np.maximum.accumulate(np.where(read, steps, 0))
    projected = first + mean + (shifted[last] - mean) * persistence ** (steps - last)
    return np.where(read, values, projected)


def neighbour_movement(stations: Iterable[Floats], starts: Integers) -> list[Floats]:
    """Return, for each station's readings from its start, the others' mean movement, accumulated.

    Only stations read on both sides of a step count, so holes are never bridged from later on.
    """
    # The stations lie end to end, and `step` says which shared step each reading belongs to.
    series = list(stations)
    lengths = np.array([len(readings) for readings in series])
    firsts = np.cumsum(lengths) - lengths
    step = np.arange(lengths.sum()) + np.repeat(starts - starts.min() - firsts, lengths)
    change = np.diff(np.concatenate(series), prepend=np.nan)
    change[firsts] = np.nan
    is_read = ~np.isnan(change)
    change = np.nan_to_num(change)
    total_of_others = np.bincount(step, change)[step] - change
    n_others = np.bincount(step, is_read)[step] - is_read
    mean_of_others = ratio(total_of_others, n_others)
    return [np.cumsum(own) for own in np.split(mean_of_others, firsts[1:])]
