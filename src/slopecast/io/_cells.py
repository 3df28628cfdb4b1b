"""Turn a file into named columns of cells, indexed by line number."""

import io
import re
import warnings
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import chardet
import pandas as pd

from slopecast.io._header import HEAD_LINES, find_header
from slopecast.io._names import find_column
from slopecast.io._numbers import MISSING_MARKS, decimal_mark

MAX_BYTES = 2**30
STATION_NAME = re.compile(
    r"(station|site|point|marker|prism|benchmark|location)[ _]?(id|name|no\.?|code)?|id|name"
    r"|测点|监测点|点号|站点",
    re.IGNORECASE,
)
# A header is too little text to tell more encodings apart; others need encoding=.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "gb18030", "cp1252"]


def _refuse_large(size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"it holds {size / 2**30:.1f} GiB, and the limit is 1 GiB. Split it.")


def _sheet_as_text(path: Path, sheet: str | int | None, notes: list[str]) -> str:
    if path.suffix.lower() != ".xls":
        try:
            with ZipFile(path) as archive:
                _refuse_large(sum(part.file_size for part in archive.infolist()))
        except BadZipFile as error:
            raise ValueError("it is not an Excel workbook, or it is damaged.") from error
    with pd.ExcelFile(path) as book:
        names = book.sheet_names
        if sheet is not None:
            names = [names[sheet] if isinstance(sheet, int) else find_column(sheet, names)]
        sheets = pd.read_excel(book, names, header=None, dtype=object, keep_default_na=False)
    name = max(sheets, key=lambda name: len(sheets[name]))
    if len(others := [other for other in sheets if other != name and len(sheets[other])]):
        notes.append(f"Read the longest sheet, {name!r}, and not {others}; choose with sheet=.")
    return str(sheets[name].to_csv(header=False, index=False, sep="\t"))


def _unique(names: list[str], width: int) -> list[str]:
    names = [
        name or f"column {i}" for i, name in enumerate([*names, *[""] * (width - len(names))], 1)
    ]
    counts = [names[:i].count(name) for i, name in enumerate(names)]
    return [f"{name} ({n + 1})" if n else name for name, n in zip(names, counts, strict=True)]


def read_cells(
    path: Path,
    notes: list[str],
    *,
    sheet: str | int | None,
    encoding: str | None,
    decimal: str | None,
    missing: Sequence[Any],
    station: str | None,
) -> tuple[pd.DataFrame, str | None, str]:
    """Return the cells, the decimal mark if it is known yet, and the delimiter."""
    _refuse_large(path.stat().st_size)
    if path.suffix.lower() in {".parquet", ".pq"}:
        table = pd.read_parquet(path)
        table = table.reset_index(
            drop=table.index.names == [None] and table.index.dtype.kind == "i"
        )
        return table.rename(columns=str).set_axis(range(1, len(table) + 1)), decimal, ","
    if path.suffix.lower() in {".xlsx", ".xlsm", ".xls"}:
        content, encoding = _sheet_as_text(path, sheet, notes).encode(), "utf-8"
    else:
        content = path.read_bytes()
        encoding = encoding or chardet.detect(content, include_encodings=_ENCODINGS)["encoding"]
    text = io.TextIOWrapper(io.BytesIO(content), encoding or "utf-8")
    header = find_header([line.lstrip("\ufeff") for line in islice(text, HEAD_LINES)])
    cells = (cell for row in header.rows for cell in row)
    decimal = decimal or decimal_mark(cells, header.delimiter)
    names = _unique(header.names, max(map(len, [header.names, *header.rows])))
    labels = [find_column(station, names)] if station else [*filter(STATION_NAME.fullmatch, names)]
    text.seek(0)
    for _ in range(header.first_line):
        text.readline()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        # pandas would cut off a row that is longer than the header.
        warnings.simplefilter("error", pd.errors.ParserWarning)
        table = pd.read_csv(
            text,
            sep=header.delimiter,
            names=names,
            decimal=decimal or ".",
            dtype=dict.fromkeys(labels, str),
            na_values={n: [""] if n in labels else [*MISSING_MARKS, *missing] for n in names},
            keep_default_na=False,
            skipinitialspace=True,
            skip_blank_lines=False,
        )
    if not isinstance(table.index, pd.RangeIndex):
        raise ValueError("its rows have more cells than its header has names.")
    table.index += header.first_line + 1
    extra = table[names[len(header.names) :]].dropna(how="all")
    if len(extra) and header.delimiter == ",":
        raise ValueError(
            f"line {extra.index[0]} has more cells than the header has names. If its commas are "
            "decimal commas, save the file with semicolons between the cells."
        )
    is_toa5 = names[:2] == ["TIMESTAMP", "RECORD"]
    return table.drop(columns=["RECORD"] * is_toa5), decimal, header.delimiter
