"""Read a table that has a row for each point and a column for each date, block by block."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from joblib import cpu_count
from numpy.typing import NDArray
from pyarrow import csv

from slopecast._utils import Flags, counted
from slopecast.io._delimited import DELIMITERS, split_lines
from slopecast.io._files import PARQUET_SUFFIXES, read_head, read_in_blocks
from slopecast.io._header import has_date
from slopecast.io._numbers import HUGE, decimal_mark
from slopecast.io._options import MISSING_MARKS, plain
from slopecast.io._table import SUMMARY
from slopecast.io.points._points import Points
from slopecast.io.points._selection import Selection, refuse_many, to_wgs84
from slopecast.records import is_station_name, millimetres_in, unit_in_name

# With fewer, the names could be the serial numbers of sensors.
_MIN_DATES = 3
_DATED = re.compile(
    r"(?P<prefix>\D*|.*[_ ])"
    r"(?P<date>(?:19|20)\d\d([-_/.]?)(?:0[1-9]|1[0-2])\3(?:0[1-9]|[12]\d|3[01]))"
    r"(?:[T_ ](?P<clock>\d\d:?\d\d(?::?\d\d)?))?(?P<suffix>\D*)"
)
# Other dated columns hold amplitudes, phases or coherence. R puts an X before a numeric name.
_DISPLACEMENT = re.compile(r"|d|x|f|dl|date|disp\w*|def\w*|cum\w*|los|ts")
_USUAL_NAMES = {
    "id": r"(p|pnt|ps|pt|point)?_?id|code",
    "longitude": r"(\w+_)?(lon|long|lng|longitude)([_(\[].*)?",
    "latitude": r"(\w+_)?(lat|latitude)([_(\[].*)?",
    "coherence": r"(\w+_)?(temp(oral)?|ens)?(coh|coher|coherence)(_avg)?",
}
EGMS = "an EGMS table"
# Others name a column `pid` too, so it takes two of these beside it.
_EGMS_COLUMNS = {"mp_type", "rmse", "rmse_ts", "temporal_coherence", "amplitude_dispersion"}
_EGMS_COLUMNS |= {"mean_velocity", "mean_velocity_std", "acceleration_std", "seasonality"}
_EGMS_COLUMNS |= {"seasonality_std", "los_east", "height_ortho", "height_wgs84"}

_TITLE_LINES = 50
# One thread reads the file and keeps the results, and it cannot serve more than these.
_MAX_THREADS = 8
_YEARS = re.compile(r"(?:19|20)\d\d")
_GAPS = pa.array(MISSING_MARKS)
_NO_DATA = [-99999, -32768, -9999, -999, 9999]
_EGMS_SYSTEM = 3035  # ETRS89-LAEA, the only coordinates that its Ortho tiles give


@dataclass(frozen=True)
class WideHeader:
    """What the columns of a wide table hold.

    Attributes
    ----------
    layout : str
        For messages, such as "an EGMS table".
    dates : Series
        The date of each column of displacement, ascending, by column number.
    attributes : dict
        The name of each undated column, by column number. The usual ones are renamed to "id",
        "longitude", "latitude" and "coherence".
    unit : str or None
    other_series : list of str
        The first column of each other dated quantity.
    """

    layout: str
    dates: pd.Series
    attributes: dict[int, str]
    unit: str | None
    other_series: list[str]


def _count_dated(names: list[str]) -> int:
    """Count the names that are a date, with or without a prefix."""
    return sum(bool(_DATED.fullmatch(name)) for name in names)


def _displacement_family(families: dict[str, list[int]], names: list[str]) -> list[int]:
    known = [columns for prefix, columns in families.items() if _DISPLACEMENT.fullmatch(prefix)]
    chosen = known or list(families.values())
    if len(chosen) > 1:
        examples = [names[columns[0]] for columns in chosen[:5]]
        raise ValueError(
            f"it has several series of dated columns, such as {examples}. Name those of the "
            "displacement like d_20190106, and only those."
        )
    return chosen[0]


def _name_attributes(names: dict[int, str]) -> dict[int, str]:
    """Give the usual attributes their usual names."""
    spelled = {number: plain(name) for number, name in names.items()}
    renamed = {number: name or f"column {number + 1}" for number, name in names.items()}
    for usual, pattern in _USUAL_NAMES.items():
        found = [number for number, name in spelled.items() if re.fullmatch(pattern, name)]
        if usual == "id" and not found:
            found = [number for number, name in names.items() if is_station_name(name)]
        exact = [n for n in found if spelled[n] == usual]
        if found:
            renamed[(exact or found)[0]] = usual
    return renamed


def _layout_and_unit(attributes: list[str], example: str) -> tuple[str, str | None]:
    """Name the product, and the unit that its columns or its documentation give."""
    spelled = set(map(plain, attributes))
    rates = [
        unit.partition("/")[0] for unit in map(unit_in_name, attributes) if unit and "/" in unit
    ]
    stated = next(filter(millimetres_in, [unit_in_name(example), *rates]), None)
    if "pid" in spelled and len(spelled & _EGMS_COLUMNS) >= 2:
        return EGMS, stated or "mm"
    if {"pnt_id", "pnt_line", "pnt_pixel"} <= spelled:
        return "an STM table", stated or "m"
    return "a wide table of points", stated


def read_wide_header(names: list[str]) -> WideHeader:
    """Sort a wide table's columns into displacement, other dated series and attributes."""
    matches = {number: _DATED.fullmatch(name) for number, name in enumerate(names)}
    dated = {number: match for number, match in matches.items() if match}
    families = defaultdict(list)
    for number, match in dated.items():
        suffix = "" if unit_in_name(match[0]) else match["suffix"]
        families[re.sub(r"[\W_]", "", match["prefix"] + suffix).lower()].append(number)
    columns = _displacement_family(families, names)
    digits = [re.sub(r"\D", "", dated[n]["date"] + (dated[n]["clock"] or "")) for n in columns]
    stamps = pd.Series(digits, columns).str.ljust(14, "0")
    dates = pd.to_datetime(stamps, format="%Y%m%d%H%M%S", errors="coerce").dt.as_unit("us")
    faulty = dates.index[dates.isna() | dates.duplicated()]
    if len(faulty):
        raise ValueError(f"the column {names[faulty[0]]!r} repeats a date, or is none. Correct it.")
    undated = {number: name for number, name in enumerate(names) if number not in dated}
    layout, unit = _layout_and_unit(list(undated.values()), names[columns[0]])
    others = [names[family[0]] for family in families.values() if family is not columns]
    return WideHeader(layout, dates.sort_values(), _name_attributes(undated), unit, others)


@dataclass(frozen=True)
class WideFile:
    """The names of a wide table and, if it is text, how it is written."""

    names: list[str]
    n_points: float
    header_lines: int = 0
    delimiter: str = ","
    decimal: str = "."
    encoding: str = "utf-8"

    @property
    def numbers(self) -> list[str]:
        """What Arrow calls the columns, since their own names may be blank or repeated."""
        return [str(number) for number in range(len(self.names))]


def _sniff_text(path: Path, encoding: str | None) -> WideFile | None:
    text, encoding, size = read_head(path, encoding)
    lines = text.split("\n")
    for number, line in enumerate(lines[:_TITLE_LINES]):
        if len(_YEARS.findall(line)) < _MIN_DATES:
            continue
        delimiter = max(DELIMITERS[:-1], key=line.count)
        delimiter = delimiter if delimiter in line else " "
        names, *rows = split_lines(lines[number : number + _TITLE_LINES], delimiter)
        if _count_dated(names) < _MIN_DATES:
            continue
        # Under a header of its own, or over more dates, it is a row of an ordinary table.
        above = split_lines(lines[:number], delimiter)
        if any(len(row) == len(names) and all(row) for row in above):
            return None
        if rows and (_count_dated(rows[0]) >= _MIN_DATES or has_date(rows[0][:1])):
            return None
        cells = (cell for row in rows for cell in row)
        decimal = "." if delimiter == "," else decimal_mark(cells, delimiter) or "."
        n_points = size / len(text) * (len(lines) - number - 1)
        return WideFile(names, n_points, number + 1, delimiter, decimal, encoding)
    return None


def sniff_wide(path: Path, encoding: str | None = None) -> WideFile | None:
    """Return how a wide table is written, from its start alone, or None if the file is not one."""
    if path.suffix.lower() not in PARQUET_SUFFIXES:
        return _sniff_text(path, encoding)
    import pyarrow.parquet

    about = pyarrow.parquet.read_metadata(path)
    names = about.schema.to_arrow_schema().names
    return WideFile(names, about.num_rows) if _count_dated(names) >= _MIN_DATES else None


def _skip_blank(row: Any) -> str:
    return "error" if row.text.strip() else "skip"


def _parse(lines: Any, file: WideFile, header: WideHeader) -> Any:
    """Return whole lines of UTF-8 as an Arrow table, with the columns named by their numbers."""
    # Attributes are read as text, since one block does not show what the others hold.
    types = {str(number): pa.string() for number in header.attributes}
    types |= {str(number): pa.float32() for number in header.dates.index}
    return csv.read_csv(
        pa.py_buffer(lines),
        # With its own threads, Arrow does not say which line is at fault.
        csv.ReadOptions(use_threads=False, block_size=len(lines), column_names=file.numbers),
        csv.ParseOptions(delimiter=file.delimiter, invalid_row_handler=_skip_blank),
        csv.ConvertOptions(
            column_types=types,
            include_columns=list(types),
            null_values=[*MISSING_MARKS, *(f" {mark}" for mark in MISSING_MARKS)],
            decimal_point=file.decimal,
        ),
    )


def _attribute(cells: Any, decimal: str) -> pd.Series:
    """Return an Arrow column as numbers if every cell is one, and else as text."""
    if cells.type not in (pa.string(), pa.large_string()):
        return cells.to_pandas()
    text = pc.utf8_trim_whitespace(cells)
    filled = pc.if_else(pc.is_in(text, _GAPS), None, pc.replace_substring(text, decimal, "."))
    with suppress(pa.ArrowInvalid):
        return filled.cast(pa.float64()).to_pandas()
    return text.to_pandas()


def _attributes(batch: Any, file: WideFile, header: WideHeader) -> pd.DataFrame:
    cells = {name: batch[str(number)] for number, name in header.attributes.items()}
    columns = {
        name: column.to_pandas().astype(str).str.strip()
        if name == "id"
        else _attribute(column, file.decimal)
        for name, column in cells.items()
    }
    table = pd.DataFrame(columns, pd.RangeIndex(len(batch)))
    for name in {"longitude", "latitude", "coherence"} & set(table):
        if table[name].dtype.kind not in "iuf":
            raise ValueError(f"its {name} is not always a number. Correct it, or rename it.")
    if header.layout == EGMS and "longitude" not in table and {"easting", "northing"} <= set(table):
        x, y = table["easting"].to_numpy(), table["northing"].to_numpy()
        table["longitude"], table["latitude"] = to_wgs84(x, y, _EGMS_SYSTEM)
    if {"longitude", "latitude"} <= set(table):
        if table["latitude"].abs().max() > 90 or table["longitude"].abs().max() > 360:
            raise ValueError("its longitudes and latitudes are not in degrees. Rename them.")
        table["longitude"] = table["longitude"].mask(
            lambda east: east > 180, lambda east: east - 360
        )
        return table
    return table.drop(columns=["longitude", "latitude"], errors="ignore")


def _matrix(columns: Any) -> NDArray[np.float32]:
    """Return an Arrow table's numbers row by row, with NaN for a blank."""
    single = pa.schema(dict.fromkeys(columns.column_names, pa.float32()))
    if columns.schema != single:
        columns = columns.cast(single, safe=False)
    if not len(columns):
        return np.empty(columns.shape, np.float32)
    (batch,) = columns.combine_chunks().to_batches()
    return np.asarray(batch.to_tensor(null_to_nan=True))


def _blocks(path: Path, file: WideFile, header: WideHeader) -> Iterator[tuple[pd.DataFrame, Any]]:
    """Yield the attributes and the readings of each block of rows."""

    def split(rows: Any) -> tuple[pd.DataFrame, Any]:
        dated = rows.select([str(number) for number in header.dates.index])
        return _attributes(rows, file, header), _matrix(dated)

    if path.suffix.lower() in PARQUET_SUFFIXES:
        import pyarrow.parquet

        with pyarrow.parquet.ParquetFile(path) as source:
            for batch in source.iter_batches():
                yield split(pa.table(batch).rename_columns(file.numbers))
        return

    n_threads = min(cpu_count(), _MAX_THREADS)
    with ThreadPoolExecutor(n_threads) as pool:
        started: deque[Future[Any]] = deque()
        for lines in read_in_blocks(path, file.encoding, file.header_lines):
            started.append(pool.submit(lambda part: split(_parse(part, file, header)), lines))
            if len(started) > 2 * n_threads:
                yield started.popleft().result()
        yield from (block.result() for block in started)


def _is_named(table: pd.DataFrame, pattern: str) -> Flags:
    """Flag the ids that match. pandas would study the pattern anew for each block."""
    ids = pa.array(table["id"]).fill_null("")
    return np.asarray(pc.match_substring_regex(ids, f"^({pattern})$", ignore_case=True))


def _blank_codes(block: Any) -> int:
    """Blank, in place, the values that stand for no data; return how many there were."""
    least = min(map(abs, _NO_DATA))
    is_code = (block >= least) | (block <= -least)
    large = block[is_code]
    is_code[is_code] = np.isin(large, _NO_DATA) | (np.abs(large) > HUGE)
    block[is_code] = np.nan
    return int(np.count_nonzero(is_code))


def _explain(error: pa.ArrowInvalid, file: WideFile, n_read: int) -> str:
    """Shorten Arrow's complaint, which quotes a whole row."""
    message = str(error)
    row = re.search(r"Row #(\d+)", message)
    where = f"line {file.header_lines + n_read + int(row[1])}" if row else "a line"
    if cut := re.search(r"Expected (\d+) columns, got (\d+)", message):
        return f"{where} has {cut[2]} cells, not {cut[1]}. The file is damaged or cut short."
    if bad := re.search(r"column #(\d+).*invalid value '(.{0,40}?)'", message):
        return f"{file.names[int(bad[1])]!r} has {bad[2]!r} on {where}, which is not a number."
    return message[:200]


def read_wide(path: Path, file: WideFile, header: WideHeader, selection: Selection) -> Points:
    """Read the wanted points, in the file's own unit."""
    if selection.takes_all:
        refuse_many(file.n_points, len(header.dates))
    tables = []
    # This grows in place, whereas joining blocks at the end would need twice the memory.
    readings = bytearray()
    changes: list[str] = []
    n_read = n_coded = 0
    try:
        for table, block in _blocks(path, file, header):
            if "id" not in table:
                table["id"] = (table.index + n_read + 1).astype(str)
            n_read += len(table)
            is_empty_row = _is_named(table, "") & np.isnan(block).all(axis=1)
            is_total = _is_named(table, SUMMARY)
            changes += [f"Skipped the row {label!r}." for label in table["id"].array[is_total]]
            kept = selection.keeps(table) & ~is_empty_row & ~is_total
            if not kept.all():
                table, block = table[kept], block[kept]
            n_coded += _blank_codes(block)
            tables.append(table)
            readings += block.data
            refuse_many(sum(map(len, tables)), len(header.dates))
    except pa.ArrowInvalid as error:
        raise ValueError(_explain(error, file, n_read)) from error
    if not n_read:
        raise ValueError("it has a header but no data rows.")
    if n_coded:
        changes.append(f"Read {counted(n_coded, 'code')} like -9999 as gaps.")
    if header.other_series:
        changes.append(f"Left out the dated columns like {header.other_series[:5]}.")
    table = pd.concat(tables, ignore_index=True)
    unnamed = table.filter(regex=r"^column \d+$")
    table = table.drop(columns=unnamed.columns[unnamed.isna().all()])
    dates = pd.DatetimeIndex(header.dates, name="date")
    displacement = np.frombuffer(readings, np.float32).reshape(len(table), len(dates))
    return Points(dates, displacement, header.unit, table, tuple(changes))
