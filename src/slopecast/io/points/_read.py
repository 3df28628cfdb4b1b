"""From an InSAR product's file to its points."""

import csv
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from slopecast._utils import require
from slopecast.io._files import naming_the_file
from slopecast.io._workbook import WORKBOOK_SUFFIXES
from slopecast.io.points._licsbas import read_licsbas
from slopecast.io.points._mintpy import read_mintpy
from slopecast.io.points._points import Points
from slopecast.io.points._polygon import Outline, read_polygons
from slopecast.io.points._selection import Selection
from slopecast.io.points._tiles import join_tiles
from slopecast.io.points._wide import read_wide, sniff_wide
from slopecast.io.points._wide_header import read_wide_header
from slopecast.records import millimetres_in

_HDF5_SUFFIXES = {".h5", ".hdf5"}
_FIRST_COLUMNS = ["id", "longitude", "latitude", "coherence"]


def is_point_product(path: str | PathLike[str]) -> bool:
    """Say whether a file is one for `read_points`, reading no more than its start.

    Parameters
    ----------
    path : str or path
        The file to look at.

    Returns
    -------
    bool
        True for HDF5, and for a table with three or more columns that are named by dates. False
        for a file that cannot be read at all; `read_monitoring` says why.

    See Also
    --------
    read_points : Read such a file.

    Examples
    --------
    >>> is_point_product("timeseries.h5"), is_point_product("readings.xlsx")
    (True, False)
    """
    suffix = Path(path).suffix.lower()
    if suffix in _HDF5_SUFFIXES | WORKBOOK_SUFFIXES:
        return suffix in _HDF5_SUFFIXES
    try:
        with naming_the_file(Path(path)):
            return sniff_wide(Path(path)) is not None
    except (ValueError, OSError, csv.Error):
        return False


def _read_hdf5(path: Path, selection: Selection) -> Points:
    h5py = require("h5py", "Reading HDF5")
    path.stat()  # A missing file is reported as such, not as a damaged one.
    layout = "HDF5"
    try:
        with h5py.File(path, "r") as source:
            if "timeseries" in source:
                layout = "a MintPy time series"
                return read_mintpy(source, path, selection)
            if "cum" in source:
                layout = "a LiCSBAS time series"
                return read_licsbas(source, selection)
            raise ValueError(
                "it has neither MintPy's 'timeseries' nor LiCSBAS's 'cum', but only "
                f"{list(source)[:5]}."
            )
    except (OSError, KeyError, RuntimeError, AttributeError) as error:
        cause = f"it is damaged or incomplete ({str(error)[:120]})."
        raise ValueError(f"as {layout}, {cause}") from error
    except ValueError as error:
        raise ValueError(f"as {layout}, {error}") from error


def _read_table(path: Path, selection: Selection, encoding: str | None) -> Points:
    file = sniff_wide(path, encoding)
    if file is None:
        raise ValueError(
            "it is not a table of points, which has a column for each date, named like 20190106. "
            "Use read_monitoring."
        )
    header = read_wide_header(file.names)
    try:
        return read_wide(path, file, header, selection)
    except ValueError as error:
        raise ValueError(f"as {header.layout}, {error}") from error


def _finish(points: Points, unit: str | None) -> Points:
    """Convert to millimetres, and see that every point has a name of its own."""
    changes = list(points.changes)
    table = points.table
    if not table["id"].is_unique or table["id"].eq("").any():
        table = table.rename(columns={"id": "id in file"})
        table["id"] = (table.index + 1).astype(str)
        changes.append("Numbered the points, since their names are blank or repeated.")
    first = [name for name in _FIRST_COLUMNS if name in table]
    table = table[[*first, *table.columns.drop(first)]]
    scale = millimetres_in(unit or points.unit)
    if scale is None:
        changes.append("The file does not give its unit of length; pass unit= (--unit).")
    elif scale != 1:
        np.multiply(points.displacement, scale, out=points.displacement)
        changes.append(f"Converted the displacement from {unit or points.unit} to mm.")
    if "longitude" not in table:
        changes.append("The file has no columns or images named longitude and latitude.")
    return Points(points.dates, points.displacement, "mm" if scale else None, table, tuple(changes))


def _read_tile(path: Path, selection: Selection, unit: str | None, encoding: str | None) -> Points:
    with naming_the_file(path):
        if path.suffix.lower() in _HDF5_SUFFIXES:
            return _finish(_read_hdf5(path, selection), unit)
        return _finish(_read_table(path, selection, encoding), unit)


def read_points(
    path: str | PathLike[str] | Sequence[str | PathLike[str]],
    box: Sequence[float] | None = None,
    min_coherence: float | None = None,
    *,
    polygon: Outline | None = None,
    unit: str | None = None,
    encoding: str | None = None,
) -> Points:
    r"""Read an InSAR product: a wide table such as EGMS's, or a MintPy or LiCSBAS time series.

    Points are chosen as the file is read, and at most 250 million readings may be kept.

    Parameters
    ----------
    path : path or list of path
        A table (text, compressed text or Parquet) with a row for each point and columns named like
        20190106, D20190106 or d_20190106; or a timeseries.h5 or cum.h5, which need h5py.
        Several are the tiles or bursts of one track, and the column "tile" says which is whose.
    box : (west, south, east, north), optional
        Keep the points within these longitudes and latitudes, in degrees.
    min_coherence : float, optional
        Keep the points of at least this coherence.
    polygon : path or dict, optional
        Keep the points within the polygons of a GeoJSON file or object, in WGS 84.
    unit : str, optional
        The unit of length of the file's numbers. It overrides what the layout implies.
    encoding : str, optional
        That of a text file; detected by default.

    Returns
    -------
    Points
        In millimetres, if the unit is known.

    See Also
    --------
    is_point_product : Tells such a file cheaply.
    read_monitoring : Gives the same readings as a long table.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> text = "pid,latitude,longitude,20190106,20190112,20190118\nA,46.1,11.2,0,-1.5,-3\n"
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "tile.csv").write_text(text)
    ...     points = read_points(pathlib.Path(folder, "tile.csv"), (11, 46, 12, 47), unit="mm")
    >>> points.displacement.tolist(), points.unit
    ([[0.0, -1.5, -3.0]], 'mm')
    """
    polygons = None if polygon is None else read_polygons(polygon)
    selection = Selection(None if box is None else tuple(map(float, box)), min_coherence, polygons)
    if unit is not None and millimetres_in(unit) is None:
        raise ValueError(f"unit must be a length, such as 'mm' or 'm', not {unit!r}.")
    paths = [Path(one) for one in ([path] if isinstance(path, str | PathLike) else path)]
    if not paths:
        raise ValueError("path must name at least one file.")
    # Tiles in folders of their own may have the same name.
    is_distinct = len({one.name for one in paths}) == len(paths)
    tiles = {
        one.name if is_distinct else one.as_posix(): points
        for one in paths
        if len(points := _read_tile(one, selection, unit, encoding))
    }
    if not tiles:
        chosen = " in the box or polygon and of the coherence asked for" * (not selection.takes_all)
        names = ", ".join(map(str, paths))
        raise ValueError(f"Cannot read {names}: it has no points with readings{chosen}.")
    return join_tiles(list(tiles.values()), list(tiles)) if paths[1:] else tiles.popitem()[1]
