"""From the cells under one header to a table of readings."""

import re
from typing import Any

import numpy as np
import pandas as pd

from slopecast._utils import Integers, counted
from slopecast.io._cells import Cells
from slopecast.io._clock_faults import move_late_midnights, stray_lines, undo_week_rollover
from slopecast.io._dates import zone_in_name
from slopecast.io._numbers import Column, explain_cell, logger_codes, read_column
from slopecast.io._options import Options, find_column, show_names
from slopecast.io._time import Times, take_times
from slopecast.records import is_station_name, read_unit, unit_in_name

_QUANTITY_NAME = re.compile(r"(?i)variable|parameter|quantity|measurement|sensor|channel")
_EVENT_NAME = re.compile(
    r"(coupler (at|de)tached|host connect(ed)?|stopped|started|end of file|eof|(bad|good) battery"
    r"|button (up|down)|water detect)\b",
    re.IGNORECASE,
)
_UNIT_NAME = re.compile(r"units?|uom|einheit|单位", re.IGNORECASE)

SUMMARY = "(grand )?totals?:?|sum|summe|mean|average|合计|总计"
_DESCRIPTIVE_COLUMNS = 5
_ROWS_JUDGED = 200
# A logger's columns of events are text too, but filled in at most this share of the rows.
_EVENTS_SHARE = 0.1


def _units_by_quantity(quantities: pd.Series, written: pd.Series) -> dict[str, str]:
    pairs = pd.DataFrame({"quantity": quantities.to_numpy(), "unit": written.to_numpy()})
    units: dict[str, str] = {}
    for quantity, text in pairs.dropna().drop_duplicates().itertuples(index=False):
        unit = read_unit(text) or text
        if units.setdefault(quantity, unit) != unit:
            raise ValueError(
                f"{written.name!r} gives {quantity!r} in both {units[quantity]} and {unit}. "
                "Convert it to one unit."
            )
    return units


def _widen(table: pd.DataFrame, station: Any) -> tuple[pd.DataFrame, dict[str, str]]:
    """Give each quantity its own column; also return the units that a column of units gives."""
    labels = table.select_dtypes(exclude="number").columns
    numeric = table.columns.drop(labels)
    if len(numeric) != 1:
        return table, {}
    quantity = [name for name in labels if _QUANTITY_NAME.fullmatch(name) and name != station]
    quantities = table[quantity[0]] if len(quantity) == 1 else pd.Series(numeric[0], table.index)
    unit_columns = list(filter(_UNIT_NAME.fullmatch, labels))
    units = _units_by_quantity(quantities, table[unit_columns[0]]) if unit_columns else {}
    if len(quantity) != 1:
        return table, units
    stations = [station] if station else list(filter(is_station_name, labels.drop(quantity)))[:1]
    keyed = table.set_index([*stations, *quantity], append=True)[numeric[0]]
    # Numbering the repeats keeps them, for the data check to find.
    repeat = keyed.groupby(level=list(range(keyed.index.nlevels)), dropna=False).cumcount()
    numbered = keyed.to_frame().set_index(repeat.rename("repeat"), append=True)[numeric[0]]
    wide = numbered.unstack(quantity).droplevel("repeat")
    return wide.reset_index(stations).rename_axis(columns=None), units


def _refuse_descriptions(cells: pd.DataFrame) -> None:
    """Refuse a list of instruments, which has dates and numbers but is mostly words."""
    sample = cells.iloc[:_ROWS_JUDGED].dropna(axis=1, how="all")
    wordy = [
        name
        for name, column in sample.select_dtypes(exclude="number").items()
        if column.dropna().astype(str).str.contains("[A-Za-z]{3}").mean() > 0.5
        and column.notna().mean() > _EVENTS_SHARE
    ]
    if len(wordy) >= max(_DESCRIPTIVE_COLUMNS, sample.shape[1] / 2):
        raise ValueError(
            f"it is not a monitoring record: most columns are text, such as {wordy[:3]}. If it is "
            "one, name the sensors with columns= (--columns)."
        )


def _refuse_new_header(labels: pd.Series, words: pd.DataFrame, units: dict[str, str]) -> None:
    """Refuse a row of other names or units among the readings, which may change their meaning."""
    for line, row in words[(words != "").any(axis=1)].drop_duplicates().iterrows():
        stated = {name: read_unit(cell) for name, cell in row.items() if read_unit(cell)}
        is_names = labels[line] and (row != "").all() and not stated
        if is_names or any(unit != units.get(n, unit_in_name(n)) for n, unit in stated.items()):
            raise ValueError(
                f"line {line} seems to be a header with other names or units, "
                f"{show_names(row)}. Repeat the first header's names there, or delete the line."
            )


def _check_undated(
    cells: pd.DataFrame, times: Times, units: dict[str, str], notes: list[str]
) -> None:
    """Allow empty rows, notes and totals to have no time, but never a reading."""
    undated = times.values.isna()
    if not undated.any():
        return
    name = times.cells.name
    labels = times.cells[undated].astype(str).fillna("").str.strip()
    formulas = labels[labels.str.startswith("=")]
    if len(formulas):
        raise ValueError(explain_cell(name, formulas.iloc[0], formulas.index[0]))
    if undated.all():
        raise ValueError(
            f"{name!r} holds no times that can be read, such as {labels.max()[:40]!r}. Name the "
            "time column with time= (--time), or pass date_format= (--date-format)."
        )
    words = cells[undated].astype(str).fillna("")

    def any_cell(pattern: str) -> pd.Series:
        return words.apply(lambda column: column.str.fullmatch(pattern, case=False)).any(axis=1)

    is_total = labels.str.fullmatch(SUMMARY, case=False) | any_cell(SUMMARY)
    is_after = labels.index > times.values.last_valid_index()
    is_before = labels.index < times.values.first_valid_index()
    is_caption = labels.str.fullmatch(r"\D+") & (is_before | is_after)
    is_remark = is_total | is_caption | labels.str.startswith("#")
    lost = labels[any_cell(r"[-+]?[\d.,]+(e[-+]?\d+)?") & ~is_remark]
    if len(lost):
        raise ValueError(
            f"line {lost.index[0]} has readings, but {lost.iloc[0]!r} in {name!r} is not a time. "
            "Correct it, or pass date_format= (--date-format)."
        )
    is_between = ~(is_remark | is_before | is_after)
    _refuse_new_header(labels[is_between], words[is_between], units)
    skipped = labels.index[(labels != "") | (words != "").any(axis=1)]
    if len(skipped):
        notes.append(
            f"Skipped {counted(len(skipped), 'row')} with no time, the first on line {skipped[0]}."
        )


def _dated_rows(times: Times, notes: list[str]) -> pd.Series:
    """Return the time of each line that is kept."""
    values = times.values.dropna()
    if values.dtype.kind != "M":
        return values
    values = undo_week_rollover(move_late_midnights(values.dt.as_unit("us"), notes), notes)
    stray = stray_lines(values, notes)
    return values.drop(stray) if len(stray) else values


def _numbers_rows(name: str, column: pd.Series, is_toa5: bool) -> bool:
    """Say whether a column only counts the rows."""
    if name == "RECORD" and is_toa5:
        return True
    if not re.fullmatch(r"id|column \d+|(line ?)?#", name, re.IGNORECASE):
        return False
    numbers = pd.to_numeric(column, errors="coerce")
    if name.lower() == "id":
        return name == "id" and bool(column.is_unique and numbers.notna().all())
    counts_on = numbers.diff().abs().iloc[1:] == 1
    # Under "#" it is enough that most do, since a later export counts anew.
    return bool(numbers.notna().all() and (counts_on.all() or ("#" in name and counts_on.median())))


def _event_columns(rows: pd.DataFrame) -> list[str]:
    """Return the columns in which a logger notes that it was plugged in, stopped and the like."""
    return [
        name
        for name, column in rows.items()
        if _EVENT_NAME.match(name) and (column.dtype.kind not in "iuf" or column.isna().all())
    ]


def _is_measured(column: pd.Series) -> bool:
    """Say whether a column that is named like a station's, such as "prism", is a sensor."""
    sample = column.iloc[:_ROWS_JUDGED].dropna().astype(str)
    has_decimals = sample.str.fullmatch(r" ?-?\d+[.,]\d+ ?").mean() > 0.5
    return bool(has_decimals and column.nunique() > len(column) / 2)


def _read_columns(
    rows: pd.DataFrame, cells: Cells, options: Options, notes: list[str]
) -> dict[str, Column]:
    labels = options.station_columns(rows)
    is_toa5 = list(cells.table)[:2] == ["TIMESTAMP", "RECORD"]
    columns = {}
    for name, column in rows.items():
        if re.fullmatch(r"column \d+", name) and column.isna().all():
            continue
        if _numbers_rows(name, column, is_toa5) and not (options.station and name in labels):
            notes.append(f"Left out {name!r}, which only numbers the rows.")
        elif name in labels and (options.station or not _is_measured(column)):
            columns[name] = Column(column.astype(str).str.strip())
        else:
            columns[name] = read_column(
                column,
                decimal=cells.decimal,
                delimiter=cells.delimiter,
                missing=options.missing,
                unit=cells.units.get(name) or unit_in_name(name),
                notes=notes,
            )
    return columns


def to_readings(cells: Cells, options: Options, notes: list[str]) -> pd.DataFrame:
    """Return the readings in the order of the file, indexed by time.

    The table's attrs hold "units", "time_unit", "zone" and "text"; see `read_monitoring`.
    """
    rows = cells.table.copy(deep=False)
    if rows.empty:
        raise ValueError("it has a header but no data rows.")
    if events := _event_columns(rows):
        notes.append(f"Left out the logger's events, {show_names(events)}.")
        rows = rows.drop(columns=events)
    if options.columns is None:
        _refuse_descriptions(rows)
    decimal = cells.decimal or "."
    times = take_times(
        rows, options, units=cells.units, decimal=decimal, epoch=cells.epoch, notes=notes
    )
    if rows.columns.empty:
        raise ValueError("it is not a monitoring record: it holds nothing but times.")
    _check_undated(rows, times, cells.units, notes)
    kept = _dated_rows(times, notes)
    if len(kept) < len(rows):
        rows = rows.loc[kept.index]
    columns = _read_columns(rows, cells, options, notes)

    table = pd.DataFrame({name: column.values for name, column in columns.items()}, copy=False)
    problems = {name: column.problem for name, column in columns.items() if column.problem}
    # A column of values of several quantities cannot be taken apart while it is text.
    is_by_quantity = any(
        _QUANTITY_NAME.fullmatch(name) for name in table if name != options.station
    )
    if table.select_dtypes("number").columns.empty and (is_by_quantity or not problems):
        no_numbers = f"it is not a monitoring record: none of {show_names(table)} holds numbers."
        raise ValueError(next(iter(problems.values()), no_numbers))
    table.index = pd.Index(kept)
    if events:
        # An event has a row of its own, off the step of the readings.
        is_event = cells.table.loc[kept.index, events].notna().any(axis=1).to_numpy()
        table = table[~is_event | table.notna().any(axis=1).to_numpy()]
    time_columns = [name for name in cells.table if name not in (*rows, *events)]
    headings = [*time_columns, *(cells.units.get(name, "") for name in time_columns)]
    zone = next(filter(None, map(zone_in_name, headings)), None) if kept.dtype == "M8[us]" else None
    if zone:
        table = table.tz_localize(zone)
    units = cells.units | {name: column.unit for name, column in columns.items() if column.unit}
    if not problems:
        table, listed = _widen(table, options.station and find_column(options.station, table))
        units |= listed
    table.attrs = {"units": units, "time_unit": times.unit, "text": problems}
    table.attrs["zone"] = zone and str(zone)
    return table


def blank_codes(
    table: pd.DataFrame, stations: Integers, missing: list[Any], notes: list[str]
) -> None:
    """Blank, in place, loggers' codes for a failed reading and the values in `missing`."""
    marks = pd.to_numeric(pd.Series(missing, dtype=object), errors="coerce").dropna()
    for name in table.select_dtypes(float):
        values = table[name].to_numpy()
        coded = logger_codes(values, stations)
        if len(coded):
            example = values[coded[0]]
            notes.append(
                f"Read {counted(len(coded), 'code')} like {example:.10g} in {name!r} as gaps."
            )
        if len(coded) or len(marks):
            is_gap = np.isin(values, marks)
            is_gap[coded] = True
            table[name] = np.where(is_gap, np.nan, values)
