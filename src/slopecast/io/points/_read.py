"""From an InSAR product's files to its points."""

import csv
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from slopecast._utils import Flags, Floats, counted, require
from slopecast.io._files import naming_the_file
from slopecast.io._workbook import WORKBOOK_SUFFIXES
from slopecast.io.points._points import Points
from slopecast.io.points._raster import read_licsbas, read_mintpy
from slopecast.io.points._selection import Outline, Selection, read_polygons, refuse_many
from slopecast.io.points._wide import read_wide, read_wide_header, sniff_wide
from slopecast.records import millimetres_in

# Tiles of one track share their dates, but for a few that one of them lacks.
_SHARED_DATES = 0.5
_OTHER_PRODUCT = "Run each product by itself, since each has its own line of sight."

_HDF5_SUFFIXES = {".h5", ".hdf5"}
_FIRST_COLUMNS = ["id", "longitude", "latitude", "coherence"]


def _refuse_unlike(first: Points, other: Points, names: str) -> None:
    if first.unit != other.unit:
        raise ValueError(f"Only one of {names} gives its unit of length. Pass unit= (--unit).")
    shared = len(first.dates.intersection(other.dates))
    if shared < _SHARED_DATES * min(len(first.dates), len(other.dates)):
        raise ValueError(f"{names} have different dates. {_OTHER_PRODUCT}")
    eastward = [tile.table.get("los_east", pd.Series([np.nan])).median() for tile in (first, other)]
    if eastward[0] * eastward[1] < 0:
        raise ValueError(f"{names} are seen from opposite sides. {_OTHER_PRODUCT}")


def _repeats(table: pd.DataFrame, displacement: Floats) -> Flags:
    """Flag the points that an earlier tile has too, and refuse any with other readings there."""
    rows = np.arange(len(table))
    keys = [table[name] for name in ("id", "longitude", "latitude")]
    first = pd.Series(rows).groupby(keys, dropna=False).transform("first").to_numpy()
    is_repeat = first != rows
    differs = (np.abs(displacement[is_repeat] - displacement[first[is_repeat]]) > 0).any(axis=1)
    if differs.any():
        # The upward and the eastward file of one tile share their points and their dates.
        row = rows[is_repeat][differs][0]
        names = " and ".join(table["tile"].iloc[[first[row], row]])
        raise ValueError(f"{names} have different readings of the same points. {_OTHER_PRODUCT}")
    return is_repeat


def _join_tiles(tiles: Sequence[Points], names: Sequence[str]) -> Points:
    """Return the points of all tiles, with a blank on each date that a point's own tile lacks."""
    dates = tiles[0].dates
    for tile, name in zip(tiles[1:], names[1:], strict=True):
        _refuse_unlike(tiles[0], tile, f"{names[0]} and {name}")
        dates = dates.union(tile.dates)
    named = list(zip(tiles, names, strict=True))
    table = pd.concat([tile.table.assign(tile=name) for tile, name in named], ignore_index=True)
    refuse_many(len(table), len(dates))
    displacement = np.full((len(table), len(dates)), np.nan, np.float32)
    starts = np.cumsum([0, *map(len, tiles)])
    for tile, start in zip(tiles, starts, strict=False):
        displacement[start : start + len(tile), dates.get_indexer(tile.dates)] = tile.displacement

    changes = [f"{name}: {change}" for tile, name in named for change in tile.changes]
    if "longitude" in table and (is_repeat := _repeats(table, displacement)).any():
        table, displacement = table[~is_repeat].reset_index(drop=True), displacement[~is_repeat]
        changes.append(f"Read {counted(is_repeat.sum(), 'point')} once that several tiles have.")
    if not table["id"].is_unique:
        table["id"] = table["tile"] + ":" + table["id"]
        changes.append("Put each file's name before its points' names, since those repeat.")
    return Points(dates, displacement, tiles[0].unit, table, tuple(changes))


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
    return _join_tiles(list(tiles.values()), list(tiles)) if paths[1:] else tiles.popitem()[1]
