"""Pack every point into the page, for the one script that looks a point up."""

import base64
import hashlib
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from slopecast._utils import Floats
from slopecast.region import Region

# A reading takes 4/3 of a byte and a point about 80, so these keep a page under about 8 MB.
MOST_READINGS = 4_000_000
MOST_POINTS = 30_000
# A curve is kept to one part in this many of its own range. The next code is a blank.
_CODES = 254


def _listed(values: Any, decimals: int) -> list[float | None]:
    rounded = np.round(np.asarray(values, float), decimals)
    return [value if value == value else None for value in rounded.tolist()]


def lookup(region: Region, shares: Floats) -> dict[str, Any] | None:
    """Return the points' data, the script and its digest; None if the scene is too large.

    `shares` say how far right and down the maps each row of the stations lies.
    """
    points, stations = region.points, region.stations
    if points.displacement.size > MOST_READINGS or len(stations) > MOST_POINTS:
        return None
    # A point that holds its level may have left the file.
    rows = pd.Index(points.table["id"]).get_indexer(stations["station"])
    moved = np.where(rows[:, None] < 0, np.nan, points.displacement[rows])
    low, high = np.fmin.reduce(moved, axis=1), np.fmax.reduce(moved, axis=1)
    step = np.where(high > low, high - low, 1) / _CODES
    codes = np.nan_to_num(np.rint((moved - low[:, None]) / step[:, None]), nan=_CODES + 1)
    verdicts = pd.MultiIndex.from_frame(stations[["level", "reason"]].astype(str))
    verdict, distinct = verdicts.factorize()
    decimals = 1 if points.unit else 6
    degrees = stations.reindex(columns=["longitude", "latitude"])
    packed = {
        "ids": stations["station"].astype(str).tolist(),
        "dates": points.dates.strftime("%Y-%m-%d").tolist(),
        "unit": points.unit or "",
        "rate": stations["unit"].iloc[0],
        "verdicts": distinct.tolist(),
        "verdict": verdict.tolist(),
        "longitude": _listed(degrees["longitude"], 5),
        "latitude": _listed(degrees["latitude"], 5),
        "right": _listed(shares[:, 0], 4),
        "down": _listed(shares[:, 1], 4),
        "velocity": _listed(stations["velocity"], decimals),
        "now": _listed(stations["recent_velocity"], decimals),
        "low": _listed(low, decimals),
        "high": _listed(high, decimals),
        "codes": base64.b64encode(codes.astype(np.uint8).tobytes()).decode(),
    }
    script = files(__package__).joinpath("templates/lookup.js").read_text("utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return {"points": packed, "script": Markup(script), "digest": digest}
