"""Causal filters along the last axis."""

import numpy as np
from scipy.signal import lfilter

from slopecast._typing import Floats


def linear_store(inflow: Floats, steps: float) -> Floats:
    """Return the outflow of a store that starts empty and holds water for about `steps`."""
    kept = np.exp(-1 / max(steps, 1e-3))
    return np.asarray(lfilter([1 - kept], [1, -kept], inflow))


def recent_mean(windows: Floats, steps: float) -> Floats:
    """Return each window's mean with weights that fade over about `steps` from its end."""
    weights = np.exp(-np.arange(windows.shape[-1])[::-1] / max(steps, 1e-3))
    return np.asarray(windows @ (weights / (weights.sum() or 1.0)))


def delay(values: Floats, steps: int) -> Floats:
    """Return the values `steps` earlier; the first stands in for those before it."""
    return values[..., np.maximum(np.arange(values.shape[-1]) - steps, 0)]
