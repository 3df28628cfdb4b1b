"""Read the position series of GNSS processing centres and programs. Fields count from 0."""

import io
import re
from typing import Any

import numpy as np
import pandas as pd

from slopecast._utils import Flags, Floats, counted
from slopecast.io._clock_faults import undo_week_rollover
from slopecast.io._time import MJD_EPOCH, from_day_count
from slopecast.records import Role

_COMPONENTS = ("east", "north", "up")

_NGL_START = re.compile(r"\A\s*(site +YYMMMDD |\w{4} +\d\d[A-Z]{3}\d\d +\d{4}\.\d+ +\d{5} )")
_PBO_START = re.compile(r"\APBO Station Position Time Series")
_TENV_FIELDS = 16
_TENV3_FIELDS = 20
_TENV3_FIELDS_WITH_PLACE = 23

# Two of time; X, Y, Z, their sigmas and correlations; NLat, Elong, Height; dN, dE, dU; Sn, Se, Su.
_LEAST_FIELDS_IN_VERSION_2 = 20
_LATITUDE_IN_VERSION_2 = 11

_RTKLIB_COLUMNS = re.compile(
    r"^% *(?:GPST|UTC|JST) *(?P<separator>[,;\t]?) *"
    r"(?P<form>latitude\(deg\)|latitude\(d'|x-ecef|e-baseline)",
    re.MULTILINE,
)
# Receivers that stream solutions, such as Emlid's, write no header. Degrees have nine decimals.
_RTKLIB_BARE_LINE = re.compile(
    r"\A(?:\d{4}/\d\d/\d\d [\d:.]+| *\d{1,4} +\d+\.\d+)"
    r"(?: +-?\d+\.\d{4,}){3} +[1-6] +\d+(?: +-?\d+\.\d+){8,} *$",
    re.MULTILINE,
)
_LONGEST_BASELINE = 1e6  # metres
_GPS_EPOCH = pd.Timestamp("1980-01-06")
# The values of Q, for each grade of solution, best first.
_GRADES = {"fixed or PPP": [1, 6], "float or better": [1, 6, 2], "of any kind": [*range(8)]}
# With less than this share of solutions of a grade, a receiver is taken not to reach it.
_LEAST_SHARE = 0.1
# Without a base, the origin is a node of this grid, so that a station's files all share it.
_ORIGIN_DECIMALS = 2

_HEAD_BYTES = 2**16


def _read_fields(lines: list[str], start: str, least: int, notes: list[str]) -> pd.DataFrame:
    """Split each line that matches `start` into at least `least` fields. The index is the line."""
    is_data = re.compile(start).match
    data = {number: line for number, line in enumerate(lines, 1) if line.strip() and is_data(line)}
    counts = pd.Series([len(line.split()) for line in data.values()], list(data))
    # The last of `lines` is empty unless the file ends without a line break.
    if len(data) > 1 and len(lines) in data and counts.iloc[-1] < counts.iloc[-2]:
        notes.append(f"Left out line {len(lines)}, where the file is cut off.")
        counts = counts.iloc[:-1]
    if counts.empty:
        raise ValueError("it has a header but no positions.")
    usual = max(counts.mode()[0], least)
    odd = counts[counts != usual]
    if len(odd):
        raise ValueError(f"line {odd.index[0]} has {odd.iloc[0]} fields, not {usual}. Correct it.")
    stream = io.BytesIO("\n".join(data[number] for number in counts.index).encode())
    fields = pd.read_csv(stream, sep=r"\s+", header=None, dtype=str, na_filter=False, quoting=3)
    return fields.set_axis(counts.index)


def _numbers(fields: pd.DataFrame, columns: Any) -> Floats:
    """Return one column, or a list of them, as numbers."""
    chosen = fields[columns]
    try:
        return chosen.astype(float).to_numpy()
    except ValueError:
        cells = pd.DataFrame(chosen).stack()
        bad = cells[pd.to_numeric(cells, errors="coerce").isna()]
        raise ValueError(
            f"line {bad.index[0][0]} has {bad.iloc[0][:40]!r}, which is not a number. Correct it."
        ) from None


def _times(text: pd.Series, layout: str) -> pd.Series:
    """Return dates in a known format."""
    dates = pd.to_datetime(text, format=layout, errors="coerce")
    if dates.hasnans:
        line = dates.isna().idxmax()
        raise ValueError(f"line {line} has {text[line][:40]!r}, which is not a time. Correct it.")
    return dates


def _position_table(
    dates: Any,
    metres: Floats,
    *,
    station: Any = None,
    place: tuple[Any, Any] | None = None,
    sigmas: Floats | None = None,
    quality: dict[str, Any] | None = None,
) -> pd.DataFrame:
    """Return the readings, with a stated role for every column.

    `metres` and `sigmas` have columns of east, north and up; `place` is (longitude, latitude).
    """
    # Rounding to a micrometre only takes away the noise of the conversion.
    movement = {f"{c}_mm": np.round(1000 * metres[:, i], 3) for i, c in enumerate(_COMPONENTS)}
    coordinates = {}
    if place is not None:
        coordinates = {"longitude": (place[0] + 180) % 360 - 180, "latitude": place[1]}
    housekeeping = {}
    if sigmas is not None:
        housekeeping = {f"sigma_{c}_mm": 1000 * sigmas[:, i] for i, c in enumerate(_COMPONENTS)}
    housekeeping |= quality or {}
    labels = {} if station is None else {"station": station}
    index = pd.DatetimeIndex(dates, name="date").as_unit("us")
    table = pd.DataFrame(labels | movement | coordinates | housekeeping, index)
    roles = dict.fromkeys(movement, str(Role.MOVEMENT))
    roles |= dict.fromkeys(coordinates, str(Role.COORDINATE))
    roles |= dict.fromkeys(housekeeping, str(Role.HOUSEKEEPING))
    units = {name: "mm" for name in table if name.endswith("_mm")}
    table.attrs = {"station": next(iter(labels), None), "units": units, "roles": roles}
    return table


def _read_ngl(lines: list[str], notes: list[str]) -> pd.DataFrame:
    """Read the Nevada Geodetic Laboratory's daily .tenv and .tenv3 series, which are in metres.

    Both start with the station, the date, the decimal year and the modified Julian day.
    """
    has_header = lines[0].startswith("site")
    least = _TENV3_FIELDS if has_header else _TENV_FIELDS
    fields = _read_fields(lines, "(?!site )", least, notes)
    width = fields.shape[1]
    dates = from_day_count(pd.Series(_numbers(fields, 3)), MJD_EPOCH)
    place = None
    if width < _TENV3_FIELDS:
        # Counted from the end, since some .tenv files have a reference longitude before them.
        east = width - 10
        metres = _numbers(fields, [east, east + 1, east + 2])
        antenna = east + 3
    else:
        # Each coordinate is split into whole metres and the rest, and the whole part may change.
        whole = pd.DataFrame(_numbers(fields, [7, 9, 11]))
        origin = whole.groupby(fields[0].to_numpy()).transform("first")
        metres = (whole - origin).to_numpy() + _numbers(fields, [8, 10, 12])
        antenna = 13
        # Files of loading predictions have other columns in these places.
        if width >= _TENV3_FIELDS_WITH_PLACE and (not has_header or "latitude" in lines[0]):
            place = _numbers(fields, 21), _numbers(fields, 20)
    return _position_table(
        dates,
        metres,
        station=fields[0].to_numpy(),
        place=place,
        sigmas=_numbers(fields, [antenna + 1, antenna + 2, antenna + 3]),
        quality={"antenna_height_m": _numbers(fields, antenna)},
    )


def _read_pbo(lines: list[str], notes: list[str]) -> pd.DataFrame:
    """Read PBO's .pos series, whose dN, dE and dU are metres from the header's reference."""
    names = [line.partition(":")[2].strip() for line in lines if "-character ID" in line]
    if len(names) != 1:
        raise ValueError(f"it must have one header that names its station, but has {len(names)}.")
    is_version_2 = any(line.startswith("*YYYY-MM") for line in lines)
    # Version 1 has three fields of time.
    shift = 0 if is_version_2 else 1
    fields = _read_fields(lines, r" *\d\d", _LEAST_FIELDS_IN_VERSION_2 + shift, notes)
    if is_version_2:
        dates = _times(fields[0], "ISO8601")
    else:
        dates = _times(fields[0] + fields[1].str.zfill(6), "%Y%m%d%H%M%S")
    latitude = _LATITUDE_IN_VERSION_2 + shift
    north = latitude + 3
    return _position_table(
        dates,
        _numbers(fields, [north + 1, north, north + 2]),
        station=names[0],
        place=(_numbers(fields, latitude + 1), _numbers(fields, latitude)),
        sigmas=_numbers(fields, [north + 4, north + 3, north + 5]),
    )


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


def _base(lines: list[str], form: str) -> Floats | None:
    """Return the longitude, latitude and height of the base station, if the header gives them."""
    written = {tuple(line.partition(":")[2].split()) for line in lines if "ref pos" in line}
    if len(written) > 1:
        # An error in the position of the base is in the rover's too, and would pass for movement.
        raise ValueError("a later header gives the base another position. Split the file there.")
    values = np.array(list(written), float)
    if values.size not in (3, 7) or not values.any():
        return None
    is_cartesian = form == "x-ecef" or np.abs(values[0, :2]).max() > 360
    return _geographic(values, "x-ecef" if is_cartesian else "latitude")[0]


def _rtklib_times(fields: pd.DataFrame) -> pd.Series:
    if "/" in fields[0].iloc[0]:
        return _times(fields[0].str.replace("/", "-") + " " + fields[1], "ISO8601")
    weeks = pd.to_timedelta(7 * _numbers(fields, 0), "D")
    return pd.Series(_GPS_EPOCH + weeks + pd.to_timedelta(_numbers(fields, 1), "s").round("us"))


def _of_best_grade(flags: Floats, notes: list[str]) -> Flags:
    """Flag the solutions to keep. One that has lost its fix would pass for movement."""
    best = next(iter(_GRADES))
    shares = {grade: np.isin(flags, values).mean() for grade, values in _GRADES.items()}
    grade = next((grade for grade, share in shares.items() if share >= _LEAST_SHARE), best)
    is_kept = np.isin(flags, _GRADES[grade])
    if grade != best:
        notes.append(
            f"Kept {counted(is_kept.sum(), 'solution')} {grade}, since hardly any are {best}; "
            "such may be far out."
        )
    if n_blank := (~is_kept).sum():
        notes.append(f"Blanked the position of {counted(n_blank, 'solution')} not {grade}.")
    return is_kept


def _read_bare_rtklib(lines: list[str], notes: list[str]) -> pd.DataFrame:
    """Tell the form of the positions from their digits, since there is no header."""
    position = lines[0].split()[2:5]
    is_far = np.linalg.norm(np.array(position, float)) > _LONGEST_BASELINE
    in_degrees = len(position[0].partition(".")[2]) > len(position[2].partition(".")[2])
    form = "x-ecef" if is_far else "latitude(deg)" if in_degrees else "e-baseline"
    return _read_solutions(lines, form, notes)


def _read_rtklib(lines: list[str], notes: list[str]) -> pd.DataFrame:
    """Take the form of the positions, and what separates them, from the header."""
    headers = [match for line in lines if (match := _RTKLIB_COLUMNS.match(line))]
    if len({header[0] for header in headers}) > 1:
        raise ValueError("a later header changes the form of its times or positions. Split it.")
    lines = [line.replace(headers[0]["separator"] or " ", " ") for line in lines]
    return _read_solutions(lines, headers[0]["form"], notes)


def _read_solutions(lines: list[str], form: str, notes: list[str]) -> pd.DataFrame:
    """Read RTKLIB's .pos solutions as east, north and up of the base station.

    A line is the time (a date and a time of day, or a GPS week and its seconds), the position, the
    quality flag Q, the number of satellites, and three standard deviations.
    """
    flag = 9 if form == "latitude(d'" else 5
    fields = _read_fields(lines, "[^%]", flag + 5, notes)
    values = _numbers(fields, list(range(2, flag)))
    deviations = _numbers(fields, [flag + 2, flag + 3, flag + 4])

    sigmas: Floats | None
    if form == "e-baseline":
        metres, place, sigmas = values, None, deviations
    else:
        positions = _geographic(values, form)
        if (base := _base(lines, form)) is None:
            base = np.array([*positions[0, :2].round(_ORIGIN_DECIMALS), 0])
        metres = _local(positions, base)
        place = positions[:, 0], positions[:, 1]
        # Deviations are along the axes that the file uses; with latitude, north comes first.
        sigmas = None if form == "x-ecef" else deviations[:, [1, 0, 2]]
        notes.append(
            f"Turned the positions into east, north and up of longitude {base[0]:.6f}, latitude "
            f"{base[1]:.6f} and height {base[2]:.3f} m."
        )
    quality = {"quality": _numbers(fields, flag), "satellites": _numbers(fields, flag + 1)}
    metres = np.where(_of_best_grade(quality["quality"], notes)[:, None], metres, np.nan)
    dates = undo_week_rollover(_rtklib_times(fields).set_axis(fields.index).dt.as_unit("us"), notes)
    return _position_table(dates, metres, place=place, sigmas=sigmas, quality=quality)


def read_gnss(content: bytes, notes: list[str]) -> pd.DataFrame | None:
    """Return east, north and up in millimetres, or None if the text is in none of the layouts."""
    head = content[:_HEAD_BYTES].decode(errors="ignore")
    for layout, mark, read in (
        ("an NGL series", _NGL_START, _read_ngl),
        ("a PBO series", _PBO_START, _read_pbo),
        ("an RTKLIB solution", _RTKLIB_COLUMNS, _read_rtklib),
        ("an RTKLIB solution", _RTKLIB_BARE_LINE, _read_bare_rtklib),
    ):
        if mark.search(head):
            try:
                return read(content.decode().split("\n"), notes)
            except ValueError as error:
                raise ValueError(f"as {layout}, {error}") from error
    return None
