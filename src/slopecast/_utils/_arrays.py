"""Array types, even samples, and scaling along the last axis that is safe for constants."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]
Seed: TypeAlias = int | np.random.RandomState | None

# A spread, or a range, below this share of a series' own size is rounding error.
_LEAST_SPREAD = 1e-9
_LEAST_RANGE = 1e-10
# Far coarser than the rounding of a change of unit, and far finer than any sensor's noise.
_SNAP_STEPS = 2**16


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """Divide by a non-negative array, giving 0 where it is 0."""
    return numerator / np.where(denominator > 0, denominator, np.inf)


def beyond_rounding(spread: Floats, mean: Floats) -> Floats:
    """Return the spread, or 0 where it is only rounding and must not be scaled up into a signal."""
    return spread * (spread > _LEAST_SPREAD * np.abs(mean))


def standardise(values: Floats) -> Floats:
    """Give each series zero mean and unit spread; one that is constant but for rounding is 0."""
    mean = values.mean(axis=-1, keepdims=True)
    spread = values.std(axis=-1, keepdims=True)
    return ratio(values - mean, beyond_rounding(spread, mean))


def snap(scaled: Floats) -> Floats:
    """Round values of about unit size, so that a change of unit or zero leaves the same bits."""
    return np.round(scaled * _SNAP_STEPS) / _SNAP_STEPS + 0.0  # Adding 0 turns -0 into 0.


def min_max(values: Floats) -> Floats:
    """Scale each series to run from 0 to 1; one that is constant but for rounding becomes 0."""
    low = values.min(axis=-1, keepdims=True)
    high = values.max(axis=-1, keepdims=True)
    span = high - low
    return ratio(values - low, span * (span > _LEAST_RANGE * np.maximum(np.abs(low), np.abs(high))))


def even_sample(n: int, most: int) -> Integers:
    """Return at most `most` positions out of `n`, evenly spread from the first to the last."""
    return np.linspace(0, n - 1, min(most, n)).astype(int)
