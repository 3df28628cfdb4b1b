"""Choose points while a file is read, so that the others never fill the memory."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from slopecast._utils import Flags, Floats
from slopecast.io.points._polygon import Polygons, is_inside

# A gigabyte in single precision.
MAX_READINGS = 250_000_000
_WGS84 = 4326


def to_wgs84(x: Floats, y: Floats, system: Any) -> tuple[Floats, Floats]:
    """Return the longitudes and latitudes of projected coordinates."""
    from pyproj import Transformer

    return Transformer.from_crs(system, _WGS84, always_xy=True).transform(x, y)


@dataclass(frozen=True)
class Selection:
    """Which points are wanted, as `read_points` describes it, and how many readings may be kept."""

    box: tuple[float, ...] | None = None
    min_coherence: float | None = None
    polygons: Polygons | None = None

    def __post_init__(self) -> None:
        if self.box is not None and (len(self.box) != 4 or not self.box[1] < self.box[3]):
            raise ValueError(f"box must be (west, south, east, north) in degrees, not {self.box}.")
        if self.min_coherence is not None and not 0 <= self.min_coherence <= 1:
            raise ValueError(f"min_coherence must be from 0 to 1, not {self.min_coherence}.")

    @property
    def takes_all(self) -> bool:
        """Whether no choice was made."""
        return self.box is None and self.min_coherence is None and self.polygons is None

    def keeps(self, table: pd.DataFrame) -> Flags:
        """Flag the wanted rows of a table of points."""
        kept = np.ones(len(table), bool)
        if self.box is not None:
            if "longitude" not in table:
                raise ValueError("it gives no longitudes and latitudes, so box= cannot be used.")
            west, south, east, north = self.box
            # Counted eastward from the western edge, a box may cross the 180th meridian.
            width = east - west if west <= east else east - west + 360
            kept &= ((table["longitude"] - west) % 360 <= width).to_numpy()
            kept &= table["latitude"].between(south, north).to_numpy()
        if self.polygons is not None:
            if "longitude" not in table:
                raise ValueError(
                    "it gives no longitudes and latitudes, so polygon= cannot be used."
                )
            kept &= is_inside(self.polygons, table[["longitude", "latitude"]].to_numpy(float))
        if self.min_coherence is not None:
            if "coherence" not in table:
                raise ValueError("it gives no coherence, so min_coherence= cannot be used.")
            # In single precision 0.7 is slightly less than 0.7.
            kept &= table["coherence"].to_numpy(np.float32) >= np.float32(self.min_coherence)
        return kept


def refuse_many(n_points: float, n_dates: int) -> None:
    """Refuse more readings than the memory can be expected to hold."""
    if n_points * n_dates > MAX_READINGS:
        raise ValueError(
            f"about {n_points:,.0f} points of {n_dates} dates are past the limit of "
            f"{MAX_READINGS:,} readings. Choose fewer with box= (--box), polygon= (--polygon) or "
            "min_coherence= (--min-coherence)."
        )
