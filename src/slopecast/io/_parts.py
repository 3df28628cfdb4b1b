"""Put together the parts of one file: exports pasted one below the other, or sheets."""

import re
from dataclasses import replace
from functools import partial, reduce
from itertools import permutations
from typing import Any

import pandas as pd

from slopecast._utils import counted
from slopecast.io._cells import Cells, cells_from_rows
from slopecast.io._header import NoTableError
from slopecast.io._numbers import conversion
from slopecast.io._options import Options, find_column, plain
from slopecast.io._table import to_readings
from slopecast.io._workbook import Workbook
from slopecast.records import is_station_name, unit_in_name


def _quantity(name: str) -> str:
    """Return a name without its unit, so that "Ext (mm)" matches "ext_cm"."""
    unit = unit_in_name(name)
    bare = re.sub(rf"(?i)(?<![a-z]){re.escape(unit)}(?![a-z])", "", name) if unit else name
    return re.sub(r"[_()\[\]/]", "", plain(bare)) or plain(name)


def _unit(table: pd.DataFrame, name: str) -> str | None:
    return table.attrs["units"].get(name) or unit_in_name(name)


def _counterpart(name: str, part: pd.DataFrame, whole: pd.DataFrame) -> str:
    """Return the column of `whole` that continues `name` of `part`, or else `name` itself."""
    same = [other for other in whole if plain(other) == plain(name)]
    renamed = [
        other
        for other in whole
        if _quantity(other) == _quantity(name) and other not in part
        # Without both units there is no knowing whether the scale changed with the name.
        if _unit(whole, other) and _unit(part, name)
    ]
    return name if name in whole else next(iter(same or renamed), name)


def _append(whole: pd.DataFrame, part: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Add the rows of `part`, under the names and in the units of `whole`."""
    kinds = {
        (t.index.dtype.kind == "M", getattr(t.index, "tz", None) is None) for t in (whole, part)
    }
    if len(kinds) > 1 or whole.attrs["time_unit"] != part.attrs["time_unit"]:
        raise ValueError("a later header or sheet counts time in another way. Split the file.")
    units, problems = dict(whole.attrs["units"]), dict(whole.attrs["text"])
    columns = {}
    for name, values in part.items():
        match = _counterpart(name, part, whole)
        unit = _unit(part, name)
        wanted = _unit(whole, match) if match in whole else None
        if name in part.attrs["text"]:
            problems.setdefault(match, part.attrs["text"][name])
        elif unit and wanted and unit != wanted and values.dtype.kind == "f":
            factor = conversion(unit, wanted)
            if factor is None:
                raise ValueError(
                    f"a later header or sheet changes the unit of {match!r} from {wanted} to "
                    f"{unit}. Convert it to one unit."
                )
            values = values * factor
            notes.append(
                f"Converted {counted(values.count(), 'reading')} of {name!r} "
                f"from {unit} to {wanted}."
            )
        elif name in part.attrs["units"]:
            units.setdefault(match, unit)
        columns[match] = values.to_numpy()
    if unshared := sorted(set(columns) ^ set(whole)):
        notes.append(f"Only some of the headers have {unshared}.")
    index = part.index.rename(whole.index.name)
    if getattr(index, "tz", None):
        index = index.tz_convert(whole.index.tz)
    joined = pd.concat([whole, pd.DataFrame(columns, index)])
    joined.attrs = {**whole.attrs, "units": units, "text": problems}
    return joined


def read_blocks(blocks: list[Cells], options: Options, notes: list[str]) -> pd.DataFrame:
    """Return the readings under all of a file's headers, matched by name."""
    return reduce(partial(_append, notes=notes), [to_readings(b, options, notes) for b in blocks])


def _shared_period(table: pd.DataFrame, other: pd.DataFrame) -> float:
    """Return the share of a table's rows that fall within the other's period."""
    return float(table.index.to_series().between(other.index.min(), other.index.max()).mean())


def _join_sheets(tables: dict[str, pd.DataFrame], notes: list[str]) -> pd.DataFrame:
    """Join sheets of the same sensors: periods if they follow each other, and else stations."""
    whole = reduce(partial(_append, notes=notes), tables.values())
    if len(tables) == 1:
        return whole
    overlap = any(_shared_period(*pair) > 0.5 for pair in permutations(tables.values(), 2))
    if overlap and not any(map(is_station_name, whole)):
        whole.insert(0, "station", [name for name, t in tables.items() for _ in range(len(t))])
        notes.append(f"Read the sheets {list(tables)} as stations; choose with sheet= (--sheet).")
    else:
        notes.append(f"Joined the sheets {list(tables)}; choose one with sheet= (--sheet).")
    return whole


def _sensors(table: pd.DataFrame) -> set[str]:
    return {_quantity(name) for name in [*table.select_dtypes("number"), *table.attrs["text"]]}


def _chosen_sheet(sheet: str | int, names: list[str]) -> str:
    # A sheet for each year is chosen as sheet=2021, and no workbook has that many.
    if isinstance(sheet, int) and -len(names) <= sheet < len(names):
        return names[sheet]
    try:
        return find_column(str(sheet), names)
    except ValueError:
        raise ValueError(f"it has no sheet {sheet!r}. Choose from {names}.") from None


def _is_later(table: pd.DataFrame, whole: pd.DataFrame) -> bool:
    if table.index.dtype != whole.index.dtype:
        return False
    return bool((table.index > whole.index.max()).mean() > 0.5)


def read_sheets(book: Workbook, options: Options, notes: list[str]) -> pd.DataFrame:
    """Return the longest table of a workbook, joined with the other sheets of its sensors."""
    names = [name for name, rows in book.sheets.items() if any(map(any, rows))]
    if options.sheet is not None:
        names = [_chosen_sheet(options.sheet, list(book.sheets))]
    tables: dict[str, pd.DataFrame] = {}
    errors: dict[str, ValueError] = {}
    headers: dict[str, set[Any]] = {}
    own_notes: dict[str, list[str]] = {name: [] for name in names}
    for name in names:
        try:
            blocks = cells_from_rows(book.sheets[name], options.names, own_notes[name])
            headers[name] = {_quantity(column) for column in blocks[0].table}
            blocks = [replace(one, decimal=options.decimal, epoch=book.epoch) for one in blocks]
            tables[name] = read_blocks(blocks, options, own_notes[name])
        except ValueError as error:
            errors[name] = error
    if not headers:
        raise next(iter(errors.values()), NoTableError("it has no data: its sheets are empty."))

    longest = max(headers, key=lambda name: sum(map(any, book.sheets[name])))
    # A fault on the longest sheet, or on one that continues it, must not pass as a sheet of notes.
    for name, fault in errors.items():
        if name == longest or len(headers.get(name, set()) & headers[longest]) > 1:
            raise ValueError(f"on sheet {name!r}, {fault}") from fault
    related = {n: t for n, t in tables.items() if _sensors(t) & _sensors(tables[longest])}
    for name in related:
        prefix = f"Sheet {name!r}: " if len(related) > 1 else ""
        notes.extend(prefix + note for note in own_notes[name])
    whole = _join_sheets(related, notes)

    left_out = [name for name in names if name not in related]
    for name in left_out:
        if name in tables and _is_later(tables[name], whole):
            raise ValueError(
                f"sheet {name!r} has later readings than {longest!r}, under other names. Give "
                "their columns the same names, or choose one with sheet= (--sheet)."
            )
    if left_out:
        notes.append(
            f"Read {list(related)} and left out the sheets {left_out}; choose with "
            "sheet= (--sheet)."
        )
    return whole
