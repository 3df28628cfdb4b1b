"""Tables as CSV and GeoJSON, with users' names kept as text."""

import codecs
import json
import math
import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from slopecast._utils import Floats
from slopecast.monitor._memory import PLACE

# More than any sensor resolves, and few enough to hide the noise of arithmetic.
_DIGITS = 12
# Powers of ten are exact up to this one, so rounding by them leaves no stray digits.
_EXACT_POWER = 22
# A spreadsheet that splits on semicolons or tabs ignores our quotes, so a cell may begin after any
# of those or a line break. Some also read the full-width and small forms of = + - @ as formulas.
_FORMULA_START = re.compile(
    r"""[;\t\r\n](?=[\s"\x00-\x1f]*[=+\-@\uff1d\uff0b\uff0d\uff20\ufe66\ufe62\ufe63\ufe6b])"""
)
_NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]')
# About a millimetre on the ground.
_DEGREE_DECIMALS = 8


def _text_cell(text: str) -> str:
    """Put an apostrophe before each would-be formula, and quote the cell if it needs that."""
    text = _FORMULA_START.sub(lambda start: f"{start[0]}'", f"\n{text}")[1:]
    if _NEEDS_QUOTES.search(text):
        return '"' + text.replace('"', '""') + '"'
    return text


def _rounded(values: Floats) -> Floats:
    has_digits = np.isfinite(values) & (values != 0)
    magnitude = np.log10(np.abs(values), out=np.zeros(len(values)), where=has_digits)
    decimals = np.clip(_DIGITS - 1 - np.floor(magnitude), 0, None)
    scale = 10.0 ** np.minimum(decimals, _EXACT_POWER)
    return np.where(decimals > _EXACT_POWER, values, np.round(values * scale) / scale)


def _number_cells(column: pd.Series) -> Any:
    """Return numbers as Arrow text, which is many times faster than formatting cell by cell."""
    if column.dtype == np.float64:
        column = pd.Series(_rounded(column.to_numpy()))
    return pa.array(column, from_pandas=True).cast(pa.large_string())


def _distinct_cells(column: pd.Series, write: Callable[[pd.Index], list[str]]) -> Any:
    """Return any other column as Arrow text, writing each distinct value once."""
    codes, distinct = column.factorize()
    return pa.array(write(distinct), pa.large_string()).take(pa.array(codes, mask=codes < 0))


def _joined(parts: list[Any], between_cells: str, between_rows: str, blank: str) -> Any:
    """Join columns of cells, and plain text, into UTF-8. `blank` stands for a missing cell."""
    *texts, line_end = (
        pa.scalar(part, pa.large_string()) if isinstance(part, str) else part
        for part in (*parts, between_cells, between_rows)
    )
    rows = pc.binary_join_element_wise(*texts, options=pc.JoinOptions("replace", blank))
    # Joined in Python, a long history would be copied three times more.
    as_one_list = pa.LargeListArray.from_arrays([0, len(rows)], rows)
    return pc.binary_join(as_one_list, line_end)[0].as_buffer()


def _csv_cells(column: pd.Series) -> Any:
    if column.dtype.kind in "iuf":
        return _number_cells(column)
    return _distinct_cells(column, lambda values: [*map(_text_cell, values.astype(str).tolist())])


def as_csv(table: pd.DataFrame) -> bytes:
    """Return a table as CSV that a spreadsheet can open safely.

    Text that a spreadsheet would run as a formula gets an apostrophe before it, also after a
    semicolon, a tab or a line break. Numbers keep 12 digits, and a missing value is an empty cell.

    Parameters
    ----------
    table : DataFrame
        Its index is left out.

    Returns
    -------
    bytes
        UTF-8, with the byte order mark that Excel needs.

    See Also
    --------
    write_files : Put the bytes in a folder.

    Examples
    --------
    >>> table = pd.DataFrame({"station": ["=1+1"], "velocity": [-0.5]})
    >>> as_csv(table).decode("utf-8-sig").split()
    ['station,velocity', "'=1+1,-0.5"]
    """
    header = ",".join(_text_cell(str(name)) for name in table.columns)
    rows = _joined([_csv_cells(column) for _, column in table.items()], ",", "\n", blank="")
    lines = [codecs.BOM_UTF8 + header.encode(), *([rows] if len(table) else []), b""]
    return b"\n".join(lines)


def _json_text(value: Any) -> str:
    if isinstance(value, datetime):
        value = value.isoformat()
    if isinstance(value, float) and np.isinf(value):
        value = None
    return json.dumps(value, ensure_ascii=False, default=str)


def _json_cells(column: pd.Series) -> Any:
    if column.dtype.kind not in "iuf":
        return _distinct_cells(column, lambda values: list(map(_json_text, values.tolist())))
    # JSON has no word for infinity.
    return _number_cells(column.mask(column.isin([np.inf, -np.inf])))


def _geometries(table: pd.DataFrame) -> Any:
    longitude, latitude = table[PLACE].to_numpy(dtype=float, na_value=np.nan).T
    require_degrees(longitude, latitude)
    longitude = np.where(longitude > 180, longitude - 360, longitude)
    points = [
        None if math.isnan(east + north) else f'{{"type":"Point","coordinates":[{east},{north}]}}'
        for east, north in np.round([longitude, latitude], _DEGREE_DECIMALS).T.tolist()
    ]
    return pa.array(points, pa.large_string())


def require_degrees(longitude: Floats, latitude: Floats) -> None:
    """Refuse positions that are not on the Earth. Longitudes may run from 0 to 360."""
    is_outside = (longitude < -180) | (longitude > 360) | (np.abs(latitude) > 90)
    if is_outside.any():
        row = is_outside.argmax()
        raise ValueError(
            f"Longitude {longitude[row]:g} and latitude {latitude[row]:g} are not degrees. Swap "
            "them, or name map coordinates easting and northing."
        )


def as_geojson(table: pd.DataFrame) -> bytes:
    """Return a table as GeoJSON points, for QGIS and the like.

    Parameters
    ----------
    table : DataFrame
        With `longitude` and `latitude` in WGS 84 degrees. Its other columns become each point's
        properties. A row without a position is kept, with no geometry.

    Returns
    -------
    bytes
        A FeatureCollection in UTF-8, a feature to a line.

    See Also
    --------
    station_table : The table of a site's stations.

    Examples
    --------
    >>> table = pd.DataFrame({"station": ["A"], "longitude": [7.2], "latitude": [60.9]})
    >>> json.loads(as_geojson(table))["features"][0]["geometry"]
    {'type': 'Point', 'coordinates': [7.2, 60.9]}
    """
    parts = ['{"type":"Feature","geometry":', _geometries(table), ',"properties":{']
    for k, (name, column) in enumerate(table.drop(columns=PLACE).items()):
        comma = "," if k else ""
        parts += [f"{comma}{_json_text(str(name))}:", _json_cells(column)]
    features = _joined([*parts, "}}"], "", ",\n", blank="null")
    return b"\n".join([b'{"type":"FeatureCollection","features":[', features, b"]}", b""])
