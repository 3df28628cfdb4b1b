"""Open a file, compressed or not, and decode its text."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import chardet
import pyarrow as pa

MAX_BYTES = 2**30
PARQUET_SUFFIXES = {".parquet", ".pq"}
# For a file that is read in blocks. The largest EGMS tiles are about half of this.
_MAX_STREAMED_BYTES = 2**33
_HEAD_BYTES, _BLOCK_BYTES = 2**18, 2**22
# A header is too little text to tell more encodings apart; others need encoding=.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1250", "cp1251", "cp1252"]
_ENCODINGS += ["gb18030", "cp932", "euc_jis_2004"]
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# What products and operating systems pack beside a table.
_SIDECARS = re.compile(r"(\.(xml|pdf|md|prj|json|tiff?|tfw|ovr|ds_store)|readme\.txt|/)$")
_TO_CSV = "ogr2ogr -f CSV -t_srs EPSG:4326 -lco GEOMETRY=AS_XY points.csv FILE"
_LAYER_ADVICE = f"Convert it with `{_TO_CSV}`, and name the columns X and Y longitude and latitude."
_IMAGE_ADVICE = "Give the table of time series that came with it."
# Each format that is not read: its name, and the way to one that is.
_NOT_READ = {
    ".he5": ("HDF-EOS5", "Give the timeseries.h5 that MintPy made it from."),
    ".nc": (
        "NetCDF",
        "Write it as CSV or Parquet with xarray's to_dataframe(); for InSAR, with a row for each "
        "point and a column for each date, named like 20190106.",
    ),
    ".shp": ("a shapefile", _LAYER_ADVICE),
    ".gpkg": ("a GeoPackage", _LAYER_ADVICE),
    ".tif": ("a GeoTIFF", _IMAGE_ADVICE),
    ".tiff": ("a GeoTIFF", _IMAGE_ADVICE),
    ".hobo": ("a HOBO logger's own file", "Export it from HOBOware as CSV."),
    ".xle": ("a Levelogger's own file", "Export it from Solinst's program as CSV."),
}

# The same for formats that are told by how they start.
_STARTS_NOT_READ = {
    rb'"TOB[123]"': ("a binary Campbell table", "Convert it to TOA5 with CardConvert."),
    rb"\$G[A-Z]{4},": ("an NMEA log", "Have the receiver or RTKLIB write a .pos or .LLH file."),
    rb".{60}RINEX VERSION": ("RINEX", "Work out the positions first, as with RTKLIB."),
}


@contextmanager
def naming_the_file(path: Path) -> Iterator[None]:
    """Start every complaint about a file's content with its path."""
    try:
        yield
    except UnicodeError as error:
        raise ValueError(f"Cannot read {path} as text. Pass encoding= (--encoding).") from error
    except (BadZipFile, gzip.BadGzipFile, EOFError, lzma.LZMAError, zlib.error) as error:
        raise ValueError(f"Cannot read {path}: it is damaged or cut short ({error}).") from error
    except ValueError as error:
        raise ValueError(f"Cannot read {path}: {str(error).strip()}") from error


def refuse_large(size: int) -> None:
    """Refuse a table that is too large to hold in memory."""
    if size > MAX_BYTES:
        raise ValueError("it is too large; the limit is 1 GiB, uncompressed. Split it.")


def _refuse_other_format(name: str, verb: str) -> None:
    if found := _NOT_READ.get(Path(name).suffix.lower()):
        raise ValueError(f"it {verb} {found[0]}, which slopecast does not read. {found[1]}")


def _open_bytes(path: Path) -> tuple[Any, int]:
    """Return a stream of the file's uncompressed bytes, and the least that their number can be."""
    suffix = path.suffix.lower()
    if suffix != ".zip":
        _refuse_other_format(path.name, "is")
        return _OPENERS.get(suffix, open)(path, "rb"), path.stat().st_size
    with ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
        tables = [name for name in names if not _SIDECARS.search(name.lower())]
        for name in tables or names:
            _refuse_other_format(name, "holds")
        if len(tables) != 1:
            raise ValueError(f"it must hold one table, but holds {names[:5]}. Unpack it.")
        return archive.open(tables[0]), archive.getinfo(tables[0]).file_size


def _decode(content: bytes, encoding: str | None, errors: str) -> tuple[str, str]:
    # Lines of plain numbers say nothing about the encoding, and would drown those that do.
    lines = () if content.isascii() else io.BytesIO(content)
    telling = b"".join(line for line in lines if not line.isascii())
    encoding = encoding or chardet.detect(telling, include_encodings=_ENCODINGS)["encoding"]
    text = io.TextIOWrapper(io.BytesIO(content), encoding or "utf-8", errors)
    return text.read().removeprefix("\ufeff"), text.encoding


def read_as_utf8(path: Path, encoding: str | None) -> tuple[bytes, str]:
    """Return the file's text as UTF-8 with plain line ends, and its own encoding."""
    stream, size = _open_bytes(path)
    with stream:
        refuse_large(size)
        content = stream.read(MAX_BYTES + 1)
    refuse_large(len(content))
    for start, (kind, advice) in _STARTS_NOT_READ.items():
        if re.match(start, content):
            raise ValueError(f"it is {kind}, which slopecast does not read. {advice}")
    if encoding is None and content.isascii() and b"\r" not in content:
        return content, "utf-8"
    text, encoding = _decode(content, encoding, "strict")
    return text.encode(), encoding


def read_head(path: Path, encoding: str | None) -> tuple[str, str, int]:
    """Return the start of the file's text, its encoding, and the least size of the whole."""
    stream, size = _open_bytes(path)
    with stream:
        # The cut may fall inside a character.
        return *_decode(stream.read(_HEAD_BYTES), encoding, "ignore"), size


def read_in_blocks(path: Path, encoding: str, n_skipped: int) -> Iterator[memoryview]:
    """Yield the file's text as UTF-8 in blocks of whole lines, without its first lines."""
    stream, size = _open_bytes(path)
    with stream:
        if size > _MAX_STREAMED_BYTES:
            raise ValueError("it is too large; the limit is 8 GiB. Split it.")
        text = pa.transcoding_input_stream(pa.PythonFile(stream, "r"), encoding, "utf-8")
        rest = b"".join(text.read(_BLOCK_BYTES).splitlines(keepends=True)[n_skipped:])
        while block := rest + (more := text.read(_BLOCK_BYTES)):
            end = max(block.rfind(b"\n"), block.rfind(b"\r")) + 1 if more else len(block)
            if not end:
                raise ValueError("it has a line of several megabytes, so it is damaged.")
            yield memoryview(block)[:end]
            rest = block[end:]
