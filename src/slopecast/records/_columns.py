"""Find a table's times and stations, and take its columns, refusing what is unclear."""

import re
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from slopecast._utils import Floats, Integers
from slopecast.records._time import as_numbers, as_times, holds_dates, show_time
from slopecast.records._units import SECONDS, plain_text, read_unit, time_unit_in_name, words_in

# Enough cells to tell a column of numbers with some text in it from a column of remarks.
_CELLS_JUDGED = 200

UNNAMED = "the index"
_DATE_TEXT = re.compile(r"\s*\d{1,4}[-/. 年](\d{1,2}|[^\W\d_]{3,9})[-/. 月]\d{1,4}|\d{4}-\d\d$")
_DATE_WORDS = {"date", "datetime", "timestamp", "datum", "fecha", "日期"}
_TIME_WORDS = _DATE_WORDS | {"time", "elapsed", "seconds", "minutes", "hours", "days", "时间"}

_STATION_NAME = re.compile(
    r"(station|site|point|marker|prism|benchmark|location)[ _]?(id|name|no\.?|code)?|p?id|name"
    r"|测点|监测点|点号|站点",
    re.IGNORECASE,
)
# These also name the rows of one station, so they count only where their values repeat.
_ROW_LABELS = ("id", "pid", "name")
# Zones and flags can also tell two rows of one time apart, but are no stations.
_ABOUT_A_ROW = {"tz", "timezone", "time", "utc", "gmt", "flag", "flags", "status", "quality", "qc"}
# Splitting by the right column makes a sensor's steps at least this much smaller.
_SMOOTHER = 3.0


def as_pandas(table: Any) -> pd.DataFrame:
    """Return a pandas, polars or Arrow table as a pandas one."""
    if isinstance(table, pd.DataFrame):
        return table
    wrapped = nw.from_native(table, eager_only=True, pass_through=True)
    if not isinstance(wrapped, nw.DataFrame):
        raise TypeError(
            f"The table must be a pandas or polars DataFrame, not {type(table).__name__}."
        )
    return wrapped.to_pandas()


def take_column(table: pd.DataFrame, name: Any) -> pd.Index:
    """Return a column, or a level of the index."""
    if name in table.columns:
        column = table[name]
        if isinstance(column, pd.DataFrame):
            raise ValueError(f"The table has several columns named {name!r}. Rename or drop one.")
        return pd.Index(column, copy=False)
    if name in table.index.names:
        return table.index.get_level_values(name)
    raise ValueError(f"The table has no column {name!r}. Choose from {list(table.columns)}.")


def holds_numbers(column: pd.Series) -> bool:
    """Say whether a column is numbers, or text that is mostly numbers."""
    if column.dtype.kind in "biuf":
        return True
    if column.dtype.kind in "mM":
        return False
    cells = column.dropna()
    cells = cells.iloc[:: len(cells) // _CELLS_JUDGED + 1].astype(str)
    return bool(pd.to_numeric(cells, errors="coerce").notna().mean() >= 0.5)


def read_numbers(table: pd.DataFrame, name: Any, times: pd.Index) -> Floats:
    """Return a sensor's readings, refusing text and infinities."""
    numbers = column = take_column(table, name)
    if column.dtype.kind not in "biuf":
        numbers = pd.to_numeric(column.astype(str), errors="coerce")
        if (text := numbers.isna() & column.notna()).any():
            row = text.argmax()
            found_on_reading = table.attrs.get("text", {}).get(name)
            raise ValueError(
                found_on_reading
                or f"{name!r} holds {column[row]!r} at {show_time(times[row])}, which is not a "
                "number. Replace it with a number or NaN. If the column is not a sensor, pass it "
                "as time= (--time) or station= (--station), or list the sensors in triggers= "
                "(--triggers)."
            )
    values: Floats = numbers.to_numpy(dtype=float, na_value=np.nan)
    if (infinite := np.isinf(values)).any():
        raise ValueError(
            f"{name!r} is infinite at {show_time(times[infinite.argmax()])}. "
            "Replace it with NaN to mark a gap."
        )
    return values


def repeated_date(time: Any, station: Any, sensor: Any, values: Any) -> ValueError:
    """Return the error for two different readings of one sensor at one time."""
    where = "" if station is None else f" at station {station!r}"
    return ValueError(
        f"{show_time(time)} is repeated{where} with different values of {sensor!r} "
        f"({values[0]:g} and {values[1]:g}). Keep one row, or pass station= (--station) if they "
        "belong to different stations."
    )


def _looks_like_dates(column: pd.Index) -> bool:
    if column.dtype.kind in "biuf" or not len(cells := column[:100].dropna()):
        return False
    return bool(_DATE_TEXT.match(str(cells[0])))


def _is_named_like_time(column: pd.Index) -> bool:
    """Match "time", "Elapsed (s)" and "seconds", but not "days_since_rain"."""
    words = words_in(column.name)
    others = [word for word in words if word not in _TIME_WORDS]
    return len(others) < len(words) and all(read_unit(word) in SECONDS for word in others)


def _find(table: pd.DataFrame) -> pd.Index:
    """Prefer real dates to dates left as text, and those to elapsed time."""
    levels = [table.index.get_level_values(k) for k in range(table.index.nlevels)]
    dated = [level for level in levels if holds_dates(level.dtype) or level.dtype.kind == "m"]
    dated = dated or [take_column(table, c) for c, t in table.dtypes.items() if holds_dates(t)]
    if not dated:
        columns = [pd.Index(column, copy=False) for _, column in table.items()]
        durations = [column for column in columns if column.dtype.kind == "m"]
        dated = [*filter(_looks_like_dates, levels)] or [*filter(_looks_like_dates, columns)]
        dated = dated or [*filter(_is_named_like_time, levels)]
        if not dated and table.index.names == [None]:
            dated = durations or [*filter(_is_named_like_time, columns)]
            _refuse_numbered_dates(dated)
    if len(dated) == 1:
        return dated[0]
    if dated or len(levels) > 1:
        raise ValueError(
            "It is not clear which column holds the dates. Name it with time= (--time)."
        )
    return table.index


def _refuse_numbered_dates(columns: list[pd.Index]) -> None:
    """20240131, 45322 and 1706659200 are all dates, and none is elapsed time."""
    for column in columns:
        if column.dtype.kind in "iuf" and _DATE_WORDS & set(words_in(column.name)):
            raise ValueError(
                f"{column.name!r} holds numbers, not dates. Read the file with read_monitoring, "
                f"convert the column with pandas.to_datetime, or pass time={column.name!r} if it "
                "is elapsed time."
            )


def read_times_and_unit(table: pd.DataFrame, time: Any) -> tuple[pd.Index, str | None]:
    """Return each row's time, under the name of its column, and the unit of elapsed time."""
    found = _find(table) if time is None else take_column(table, time)
    name = UNNAMED if found.name is None else found.name
    times = as_times(found, name).rename(name)
    if isinstance(times, pd.DatetimeIndex):
        return times, None
    if found.dtype.kind == "m":
        return times, "s"
    stated = table.attrs.get("time_unit")
    if stated is not None and read_unit(stated) not in SECONDS:
        raise ValueError(f"The unit of time must be one of {list(SECONDS)}, not {stated!r}.")
    return times, time_unit_in_name(name) if stated is None else read_unit(stated)


def read_times(table: pd.DataFrame, time: Any) -> pd.Index:
    """Return each row's time, under the name of its column."""
    return read_times_and_unit(table, time)[0]


def is_station_name(name: Any) -> bool:
    """Say whether a column is named like one of stations, as "Point ID" is."""
    return bool(_STATION_NAME.fullmatch(plain_text(name)))


def _is_named_like_stations(name: Any, labels: pd.Series) -> bool:
    text = plain_text(name)
    if not is_station_name(name):
        return False
    if labels.dtype.kind in "iuf" or text.lower() in _ROW_LABELS:
        # A numbered station recurs; a reading from a sensor called "prism" does not.
        is_whole = labels.dtype.kind != "f" or bool((labels.dropna() % 1 == 0).all())
        is_sensor = labels.dtype.kind in "iuf" and text.lower() in ("prism", "marker", "benchmark")
        return is_whole and not is_sensor and 0 < labels.nunique() <= len(labels) / 2
    return bool(labels.notna().any())


def _separates_series(table: pd.DataFrame, times: pd.Index, labels: pd.Series) -> bool:
    """Say whether the rows of each label are a series of their own, interleaved in time."""
    order = np.argsort(as_numbers(times), kind="stable")
    codes = labels.factorize()[0][order]
    if codes.max() >= len(codes) / 2 or np.mean(np.diff(codes) != 0) < 1 / 4:
        return False
    readings = table.select_dtypes("number").iloc[order].astype(float)
    together = readings.diff().abs().mean()
    apart = readings.groupby(codes).diff().abs().mean()
    # A column that only encodes the label, and so never changes within it, shows nothing.
    return bool(((together > _SMOOTHER * apart) & (apart > 0)).any())


def find_station(table: pd.DataFrame, times: pd.Index | None = None) -> Any:
    """Return the name of the column that tells a long table's stations apart, or None.

    It is the first of: the column that the table remembers in `attrs["station"]`; the other level
    of a two-level index; a column named like one; text that tells rows of one time apart; and
    text whose labels each have a series of their own, as when the stations' clocks differ.

    Parameters
    ----------
    table : DataFrame
    times : Index, optional
        Each row's time; by default the table's index.

    Returns
    -------
    str or None
    """
    times = table.index if times is None else times
    levels = [name for name in table.index.names if name not in (None, times.name)]
    remembered = table.attrs.get("station")
    if remembered is not None and remembered in (*table.columns, *levels):
        return remembered
    if table.index.nlevels == 2 and len(levels) == 1:
        return levels[0]
    columns = {name: table.index.get_level_values(name).to_series() for name in levels}
    not_stations = (times.name, *table.attrs.get("text", {}))
    columns |= {name: column for name, column in table.items() if name not in not_stations}
    named = [name for name, labels in columns.items() if _is_named_like_stations(name, labels)]
    if len(named) == 1 and columns[named[0]].nunique() > 1:
        return named[0]
    text = [
        name
        for name, labels in columns.items()
        if not (holds_numbers(labels) or holds_dates(labels.dtype) or labels.hasnans)
        if _ABOUT_A_ROW.isdisjoint(words_in(name))
    ]
    if not len(table) or not (named or text):
        return None
    if repeats := int(times.duplicated().sum()):
        # Of "site" and "point", it is the point that leaves no time repeated.
        keys = {name: pd.MultiIndex.from_arrays([times, columns[name]]) for name in (*named, *text)}
        left = {name: int(key.duplicated().sum()) for name, key in keys.items()}
        enough = [name for name in left if left[name] < repeats / 2]
        few_labels = [name for name in enough if columns[name].nunique() <= len(table) / 2]
        if few_labels:
            return min(few_labels, key=left.__getitem__)
    varied = [name for name in named if columns[name].nunique() > 1]
    if varied:
        return max(varied, key=lambda name: columns[name].nunique())
    interleaved = [name for name in text if _separates_series(table, times, columns[name])]
    return next(iter(interleaved + named), None)


def read_stations(
    table: pd.DataFrame, station: Any, times: pd.Index
) -> tuple[Integers, pd.Index | None]:
    """Return a number for each row's station, and the sorted names."""
    if station is None:
        return np.zeros(len(table), dtype=int), None
    codes, stations = take_column(table, station).factorize(sort=True)
    if len(codes) and codes.min() < 0:
        when = show_time(times[codes.argmin()])
        raise ValueError(f"{station!r} is blank at {when}. Name the station or drop that row.")
    return codes, stations
