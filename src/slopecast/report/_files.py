"""Write results whole or not at all, with users' names kept as text."""

from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from slopecast.report._analysis import Analysis
from slopecast.report._page import render_page


def as_csv(table: pd.DataFrame) -> bytes:
    """Return CSV that a spreadsheet opens as it is: an apostrophe disarms would-be formulas."""
    table = table.copy()
    for name in table.select_dtypes(exclude=["number", "datetime", "datetimetz", "bool"]):
        table[name] = table[name].astype(str).str.replace(r"^(\s*[=+\-@])", r"'\1", regex=True)
    return str(table.to_csv(index=False, float_format="%.12g", lineterminator="\n")).encode(
        "utf-8-sig"
    )


def write_files(folder: str | PathLike[str], contents: dict[str, bytes]) -> None:
    """Put the files in place only once all are written."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for name in contents:
        # A file that is open in a spreadsheet must stop the run before any other is replaced.
        if (folder / name).exists():
            (folder / name).open("ab").close()
    with TemporaryDirectory(dir=folder, prefix=".writing-") as staging:
        for name, content in contents.items():
            Path(staging, name).write_bytes(content)
        for name in contents:
            Path(staging, name).replace(folder / name)


def write_report(
    analysis: Analysis, folder: str | PathLike[str], progress: Callable[[Any], Iterable[Any]] = iter
) -> Path:
    """Write `forecast.csv`, `alerts.csv` and a self-contained `report.html`; return the last.

    `progress` wraps the list of stations as their plots are drawn, as `tqdm` does.
    """
    contents = {
        "forecast.csv": as_csv(analysis.forecast),
        "alerts.csv": as_csv(analysis.alerts),
        "report.html": render_page(analysis, progress).encode(),
    }
    write_files(folder, contents)
    return Path(folder, "report.html")
