"""Measure one series' noise: from reading to reading, and as it wanders over months."""

import numpy as np

from slopecast._utils import Flags, Floats, compiled_exactly

# Two moves in a row, the same way and each beyond this many standard errors, are no fault.
SURGE_NOISES = 4.0
# If the smaller is under this share of the larger, they are one jump and an odd reading.
SURGE_SHARE = 0.15
# Wander is measured between blocks of this share of the readings, if that is at least two.
WANDER_BLOCKS = 16
# The median of a normal variable's magnitude, in standard deviations.
MEDIAN_MAGNITUDE = 0.6745
# Beyond this, a correlation is misfit and not noise.
_MOST_CORRELATION = 0.8


@compiled_exactly
def find_surges(time: Floats, moved: Floats, weight: Floats, rounding: float) -> Flags:
    """Flag the readings that belong to a run of large moves the same way."""
    rates = np.empty(len(time) - 1)
    for i in range(len(rates)):
        rates[i] = (moved[i + 1] - moved[i]) / (time[i + 1] - time[i])
    usual = np.median(rates)
    moves = np.empty(len(rates))
    for i in range(len(rates)):
        blur = np.sqrt(weight[i] ** -2 + weight[i + 1] ** -2)
        moves[i] = (rates[i] - usual) * (time[i + 1] - time[i]) / blur
    noise = max(np.median(np.abs(moves)) / MEDIAN_MAGNITUDE, rounding)
    is_surge = np.zeros(len(time), np.bool_)
    for i in range(1, len(moves)):
        smaller = min(abs(moves[i - 1]), abs(moves[i]))
        larger = max(abs(moves[i - 1]), abs(moves[i]))
        is_same_way = moves[i - 1] * moves[i] > 0
        if is_same_way and smaller > max(SURGE_NOISES * noise, SURGE_SHARE * larger):
            is_surge[i] = True
            is_surge[i + 1] = True
    return is_surge


@compiled_exactly
def correlation_factor(residual: Floats) -> float:
    """Return (1 + r) / (1 - r), r being the correlation of each residual with the next."""
    lagged = 0.0
    squares = residual[0] ** 2 + 1e-300
    for i in range(1, len(residual)):
        lagged += residual[i] * residual[i - 1]
        squares += residual[i] ** 2
    correlation = min(max(lagged / squares, 0.0), _MOST_CORRELATION)
    return (1 + correlation) / (1 - correlation)


@compiled_exactly
def wander_parts(time: Floats, weight: Floats, residual: Floats) -> tuple[float, float]:
    """Return the variance of the second differences of block means, and a random walk's part.

    The first is scaled so that white noise gives its own variance. The second is what a random
    walk adds to it, if its variance grows by one a year.
    """
    block = len(time) // WANDER_BLOCKS
    if block < 2:
        return 0.0, np.inf
    sums = np.zeros(len(time) + 1)
    for i in range(len(time)):
        sums[i + 1] = sums[i] + residual[i]
    places = len(time) + 1 - 3 * block
    squares = 0.0
    for i in range(places):
        bend = sums[i + 3 * block] - 3 * sums[i + 2 * block] + 3 * sums[i + block] - sums[i]
        squares += bend**2
    # White noise gives a second difference of block sums 6 * block times its variance, and a
    # random walk gives it block ** 2 times the growth of its variance in one block.
    block_years = (time[-1] - time[0]) * block / (len(time) - 1)
    return squares / places / (6 * block), block * block_years * np.mean(weight) ** 2 / 6
