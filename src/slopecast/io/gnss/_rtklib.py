"""Read RTKLIB's .pos solutions, in any of their forms of time and of position.

A line is the time (a date and a time of day, or a GPS week and its seconds), the position, the
quality flag Q, the number of satellites, and three standard deviations.
"""

import re

import numpy as np
import pandas as pd

from slopecast._utils import Floats
from slopecast.io._names import counted
from slopecast.io.gnss._fields import numbers, position_table, read_fields, times

_COLUMNS = re.compile(
    r"^% *(?:GPST|UTC|JST) *(?P<separator>[,;\t]?) *"
    r"(?P<form>latitude\(deg\)|latitude\(d'|x-ecef|e-baseline)",
    re.MULTILINE,
)
_GPS_EPOCH = pd.Timestamp("1980-01-06")
_FIXED, _PPP = 1, 6  # values of Q
# With more than this share of other solutions, a receiver is taken to give nothing better.
_MOSTLY_ROUGH = 0.9
# Without a base, the origin is a node of this grid, so that a station's files all share it.
_ORIGIN_DECIMALS = 2


def is_rtklib(head: str) -> bool:
    """Say whether the start of a file is in this layout."""
    return bool(_COLUMNS.search(head))


def _transform(pipeline: str, positions: Floats) -> Floats:
    from pyproj import Transformer

    return np.column_stack(Transformer.from_pipeline(pipeline).transform(*positions.T))


def _geographic(values: Floats, form: str) -> Floats:
    """Return columns of longitude, latitude and height."""
    if form == "x-ecef":
        return _transform("+proj=pipeline +step +inv +proj=cart +ellps=WGS84", values)
    if values.shape[1] == 3:
        return values[:, [1, 0, 2]]
    # Degrees carry the sign, even when they are -0.
    angles = [
        np.copysign(np.abs(dms) @ [1, 1 / 60, 1 / 3600], dms[:, 0])
        for dms in (values[:, 3:6], values[:, 0:3])
    ]
    return np.column_stack([*angles, values[:, 6]])


def _local(positions: Floats, origin: Floats) -> Floats:
    """Return metres east, north and up of the origin."""
    longitude, latitude, height = origin
    pipeline = (
        "+proj=pipeline +step +proj=cart +ellps=WGS84 +step +proj=topocentric +ellps=WGS84 "
        f"+lon_0={longitude:.12f} +lat_0={latitude:.12f} +h_0={height:.6f}"
    )
    return _transform(pipeline, positions)


def _base(comments: list[str], form: str) -> Floats | None:
    """Return the longitude, latitude and height of the base station, if the header gives them."""
    written = next((line.partition(":")[2] for line in comments if "ref pos" in line), "")
    values = np.array([written.split()], float)
    if values.size not in (3, 7) or not values.any():
        return None
    is_cartesian = form == "x-ecef" or np.abs(values[0, :2]).max() > 360
    return _geographic(values, "x-ecef" if is_cartesian else "latitude")[0]


def _times(fields: pd.DataFrame) -> pd.Series:
    if "/" in fields[0].iloc[0]:
        return times(fields[0].str.replace("/", "-") + " " + fields[1], "ISO8601")
    weeks = pd.to_timedelta(7 * numbers(fields, 0), "D")
    return pd.Series(_GPS_EPOCH + weeks + pd.to_timedelta(numbers(fields, 1), "s").round("us"))


def read_rtklib(lines: list[str], notes: list[str]) -> pd.DataFrame:
    """Return each epoch's position, east, north and up of the base station."""
    headers = [match for line in lines if (match := _COLUMNS.match(line))]
    if len({header[0] for header in headers}) > 1:
        raise ValueError("a later header changes the form of its times or positions. Split it.")
    form = headers[0]["form"]
    lines = [line.replace(headers[0]["separator"] or " ", " ") for line in lines]
    flag = 9 if form == "latitude(d'" else 5
    fields = read_fields(lines, lambda line: not line.startswith("%"), flag + 5, notes)
    values = numbers(fields, list(range(2, flag)))
    base = _base([line for line in lines if line.startswith("%")], form)
    deviations = numbers(fields, [flag + 2, flag + 3, flag + 4])

    sigmas: Floats | None
    if form == "e-baseline":
        metres, place, sigmas = values, None, deviations
    else:
        positions = _geographic(values, form)
        if base is None:
            base = np.array([*positions[0, :2].round(_ORIGIN_DECIMALS), 0])
        metres = _local(positions, base)
        place = positions[:, 0], positions[:, 1]
        # Deviations are along the axes that the file uses; with latitude, north comes first.
        sigmas = None if form == "x-ecef" else deviations[:, [1, 0, 2]]
        notes.append(
            f"Turned the positions into east, north and up of longitude {base[0]:.6f}, latitude "
            f"{base[1]:.6f} and height {base[2]:.3f} m."
        )
    quality = {"quality": numbers(fields, flag), "satellites": numbers(fields, flag + 1)}
    is_rough = ~np.isin(quality["quality"], [_FIXED, _PPP])
    rough = f"{counted(is_rough.sum(), 'solution')} neither fixed nor PPP"
    if is_rough.mean() > _MOSTLY_ROUGH:
        notes.append(f"Kept {rough}, since there are hardly any others; such may be far out.")
    elif is_rough.any():
        # An antenna that loses its fix is decimetres out, which would pass for movement.
        metres = np.where(is_rough[:, None], np.nan, metres)
        notes.append(f"Blanked the position of {rough}.")
    return position_table(_times(fields), metres, place=place, sigmas=sigmas, quality=quality)
