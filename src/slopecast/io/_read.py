"""From a file to a table of readings."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from slopecast._utils import Integers
from slopecast.io._cells import Cells
from slopecast.io._delimited import read_delimited
from slopecast.io._files import (
    MAX_BYTES,
    PARQUET_SUFFIXES,
    naming_the_file,
    read_as_utf8,
    refuse_large,
)
from slopecast.io._gnss import read_gnss
from slopecast.io._options import Options, find_column
from slopecast.io._parts import read_blocks, read_sheets
from slopecast.io._table import blank_codes
from slopecast.io._workbook import WORKBOOK_SUFFIXES, read_workbook
from slopecast.io.points import is_point_product, read_points
from slopecast.records import as_list, find_station


def _parquet_cells(path: Path, options: Options) -> Cells:
    refuse_large(path.stat().st_size)
    table = pd.read_parquet(path)
    units = dict(table.attrs.get("units") or {})
    is_numbered = table.index.names == [None] and table.index.dtype.kind == "i"
    table = table.reset_index(drop=is_numbered).rename(columns=str)
    return Cells(table.set_axis(range(1, len(table) + 1)), units, options.decimal)


def _long_points(path: Path, options: Options, notes: list[str]) -> pd.DataFrame:
    points = read_points(path, encoding=options.encoding)
    bytes_in_a_row = 8 * (points.table.shape[1] + 2)
    if points.displacement.size * bytes_in_a_row > MAX_BYTES:
        raise ValueError(
            f"Cannot read {path}: as a long table its {len(points):,} points are past the limit "
            "of 1 GiB. Use slopecast.io.read_points, or the command `slopecast alerts`."
        )
    notes.extend(points.changes)
    return points.to_frame()


def _read_table(path: Path, options: Options, notes: list[str]) -> pd.DataFrame:
    """Choose the reader; return its rows in the order of the file."""
    suffix = path.suffix.lower()
    if suffix in WORKBOOK_SUFFIXES:
        return read_sheets(read_workbook(path), options, notes)
    if suffix in PARQUET_SUFFIXES:
        return read_blocks([_parquet_cells(path, options)], options, notes)
    content, encoding = read_as_utf8(path, options.encoding)
    if not options.encoding and not encoding.lower().startswith("utf"):
        notes.append(f"Read it as {encoding}; if names look wrong, pass encoding= (--encoding).")
    table = read_gnss(content, notes)
    if table is None:
        table = read_blocks(read_delimited(content, options, notes), options, notes)
    table.attrs["encoding"] = encoding
    return table


def _finish(table: pd.DataFrame, options: Options, notes: list[str]) -> pd.DataFrame:
    """Find the stations, keep the columns asked for, sort, and record what is known."""
    found = table.attrs
    problems = found.get("text", {})
    if options.station:
        station = find_column(options.station, table)
    else:
        station = find_station(table.drop(columns=list(problems)))
    # With several stations the others can still be judged; with one, nothing is left to use.
    has_no_numbers = table.select_dtypes("number").columns.empty
    if has_no_numbers and (not station or table[station].nunique() < 2):
        raise ValueError(next(iter(problems.values()), "none of its columns holds numbers."))
    if options.columns is not None:
        if callable(options.columns):
            asked = list(filter(options.columns, table))
        else:
            asked = [find_column(name, table) for name in options.columns]
            if unreadable := [name for name in asked if name in problems]:
                raise ValueError(problems[unreadable[0]])
        table = table[list(dict.fromkeys([station, *asked] if station else asked))]
    stations = table[station].factorize(sort=True)[0] if station else np.zeros(len(table), int)
    # A layout that states its roles has no logger's codes, or has blanked its own.
    if "roles" not in found or options.missing:
        blank_codes(table, stations, options.missing, notes)
    table = _sorted(table, stations)

    def by_column(key: str) -> dict[str, Any]:
        return {name: value for name, value in found.get(key, {}).items() if name in table}

    notes.extend(f"Left a column as text: {problem}" for problem in by_column("text").values())
    table.attrs = {
        "station": station,
        "units": by_column("units"),
        "roles": by_column("roles"),
        "time_unit": found.get("time_unit"),
        "zone": found.get("zone"),
        "encoding": found.get("encoding"),
        "text": by_column("text"),
        "changes": notes,
    }
    return table


def _sorted(table: pd.DataFrame, stations: Integers) -> pd.DataFrame:
    """Sort by time and station. A wall-clock hour that is repeated keeps its order in time."""
    times = table.index.asi8 if table.index.dtype.kind == "M" else table.index.to_numpy()
    later, earlier = times[1:] > times[:-1], times[1:] < times[:-1]
    if not earlier.any() and (later | (stations[1:] >= stations[:-1])).all():
        return table
    place_in_file = np.arange(len(table))
    is_newest_first = earlier.sum() > later.sum()
    return table.iloc[
        np.lexsort((-place_in_file if is_newest_first else place_in_file, stations, times))
    ]


def read_monitoring(
    path: str | PathLike[str],
    *,
    time: str | None = None,
    station: str | None = None,
    columns: Sequence[str] | Callable[[str], Any] | None = None,
    names: Sequence[str] | None = None,
    dayfirst: bool | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
    missing: Sequence[str | float] = (),
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> pd.DataFrame:
    r"""Read a file of monitoring records of up to 1 GiB, wide or long.

    It may be CSV, TSV, Campbell TOA5, Excel or Parquet; a GNSS series from NGL, PBO or RTKLIB; or
    an InSAR product that `read_points` reads.

    Titles, empty rows, delimiters, decimal commas, date spellings and the usual marks for a
    missing value are recognised. What is ambiguous is refused, with the option that settles it,
    and every repair is listed in `attrs["changes"]`.

    Parameters
    ----------
    path : path
        Text may be compressed as .gz, .zip, .bz2 or .xz.
    time, station : str, optional
        The columns of times and of station names, if they are not found. Names match whatever
        their spaces and letter case.
    columns : list of str or callable, optional
        The sensors to keep, or a function that says of a name whether to; all by default.
    names : list of str, optional
        A name for each column, for a file with no header. They replace a header if there is one.
    dayfirst : bool, optional
        Needed only if no date shows the order.
    date_format : str, optional
        A `strptime` format, for dates that are not recognised.
    decimal : {".", ","}, optional
        The decimal mark of text. A workbook's numeric cells need none.
    missing : list, default=()
        More marks or values that stand for a missing reading.
    encoding : str, optional
        Detected by default.
    sheet : str or int, optional
        By default the longest, with the other sheets that hold the same sensors.

    Returns
    -------
    DataFrame
        Sorted by its index of dates or elapsed times. Dates with an offset are converted to UTC,
        unless they keep one local hour across summer time. Its `attrs` hold:

        - "station": the column of station names, or None;
        - "units": by column, where a row of units, the cells or the format give one;
        - "roles": by column, where the format gives one;
        - "time_unit": "s", "min", "h" or "d" for elapsed time, if the header says it;
        - "zone": the offset that the header gives, such as "UTC-07:00", which the index keeps;
        - "encoding": that of a text file;
        - "text": for each sensor that had to stay text, a sentence naming the cell and the fix;
        - "changes": a sentence for everything that was skipped, blanked or converted.

    See Also
    --------
    slopecast.io.read_points : Holds a large InSAR product compactly.
    slopecast.preparation.check_data : Finds faults in the readings themselves.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "crack.csv")
    ...     _ = path.write_text("Datum;Riss\n;mm\n13.03.2022;1,5\n14.03.2022;-9999\n")
    ...     table = read_monitoring(path)
    >>> table["Riss"].tolist(), table.attrs["units"]
    ([1.5, nan], {'Riss': 'mm'})
    >>> table.attrs["changes"]
    ["Read 1 code like -9999 in 'Riss' as gaps."]
    """
    options = Options(
        time=time,
        station=station,
        columns=columns if columns is None or callable(columns) else as_list(columns),
        names=None if names is None else as_list(names),
        dayfirst=dayfirst,
        date_format=date_format,
        decimal=decimal,
        missing=as_list(missing),
        encoding=encoding,
        sheet=sheet,
    )
    notes: list[str] = []
    path = Path(path)
    # Naming the time or the columns says that time runs down the table.
    is_points = time is None and names is None and is_point_product(path)
    points = _long_points(path, options, notes) if is_points else None
    with naming_the_file(path):
        table = _read_table(path, options, notes) if points is None else points
        return _finish(table, options, notes)
