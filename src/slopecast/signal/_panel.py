"""What the other stations of a site have been doing."""

import numpy as np

from slopecast._typing import Floats
from slopecast.signal._smoothing import ratio


def neighbour_movement(readings: Floats) -> Floats:
    """Return, for each row of (station, step), the other rows' mean movement, accumulated.

    Only stations read on both sides of a step count, so holes are never bridged from later on.
    """
    change = np.diff(readings, axis=1, prepend=np.nan)
    read, change = ~np.isnan(change), np.nan_to_num(change)
    return np.cumsum(ratio(change.sum(axis=0) - change, read.sum(axis=0) - read), axis=1)
