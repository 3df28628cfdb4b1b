"""Join records, and bring those with different sampling onto one grid."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from slopecast.preparation._steps import in_order, reported
from slopecast.records import (
    Monitoring,
    amounts_by_step,
    as_list,
    as_numbers,
    as_pandas,
    is_running_total,
    levels_by_step,
    repeated_date,
    resolve,
    step_edges,
)

# What a table remembers about each of its columns.
_BY_COLUMN = ("units", "roles", "text")


def _merge_repeats(table: pd.DataFrame, station: Any) -> pd.DataFrame:
    """Return one row for each time and station, refusing readings that disagree."""
    keyed = table if station is None else table.set_index(station, append=True)
    if keyed.index.is_unique:
        return table
    groups = keyed.groupby(level=list(range(keyed.index.nlevels)))
    numeric = keyed.select_dtypes("number").columns
    low, high = groups[numeric].min(), groups[numeric].max()
    for row, column in np.argwhere((low < high).to_numpy())[:1]:
        time, name = (low.index[row], None) if station is None else low.index[row]
        values = low.iat[row, column], high.iat[row, column]
        raise repeated_date(time, name, numeric[column], values)
    merged = groups.first()
    return merged if station is None else merged.reset_index(station)


def _refuse_unlike(sites: list[Monitoring]) -> None:
    """Refuse tables whose times, or whose readings of one sensor, are not in the same terms."""
    kinds = {(s.times.dtype.kind == "M", getattr(s.times, "tz", None) is None) for s in sites}
    if len(kinds) > 1:
        raise ValueError(
            "The tables mix dates, dates with a time zone and elapsed times. Use one kind."
        )
    if len(units := {site.time_unit for site in sites} - {None}) > 1:
        raise ValueError(f"The tables count time in {sorted(map(str, units))}. Convert to one.")
    seen: dict[Any, str] = {}
    for site in sites:
        for name in site.sensors:
            if (unit := site.unit(name)) and seen.setdefault(name, unit) != unit:
                raise ValueError(
                    f"{name!r} is in {seen[name]} in one table and in {unit} in another. "
                    "Convert one of them, or give the columns different names."
                )


def join_tables(tables: Sequence[pd.DataFrame], *, station: Any = None) -> pd.DataFrame:
    """Join records of other periods or other sensors; each reading keeps its own time.

    Parameters
    ----------
    tables : list of DataFrame
        A table with no station column, such as a rain gauge's, applies to every station.
    station : str, optional
        The column of station names, in the tables that have one.

    Returns
    -------
    DataFrame
        A row for each time and station, with the units and roles of all the tables.

    See Also
    --------
    resample : Put the result on one step.

    Examples
    --------
    >>> crack = pd.DataFrame({"crack_mm": [1.0, 2.0]}, pd.date_range("2024-01-01", periods=2))
    >>> gauge = pd.DataFrame({"rain_mm": [0.0, 5.0]}, pd.date_range("2024-01-02", periods=2))
    >>> join_tables([crack, gauge]).shape
    (3, 2)
    """
    frames = [as_pandas(table) for table in tables]
    sites = [in_order(f, station if station in f.columns else None) for f in frames]
    _refuse_unlike(sites)
    station = next((site.station for site in sites if site.station is not None), None)
    parts = [site.frame.rename(columns={site.station: station}) for site in sites]
    if zone := getattr(parts[0].index, "tz", None):
        parts = [part.tz_convert(zone) for part in parts]
    if station is not None:
        names = pd.concat([part[station] for part in parts if station in part]).unique()
        parts = [
            part if station in part else pd.concat(part.assign(**{station: name}) for name in names)
            for part in parts
        ]
    joined = _merge_repeats(pd.concat(parts).sort_index(kind="stable"), station)
    changes = [change for site in sites[1:] for change in site.frame.attrs["changes"]]
    if len(sites) > 1:
        changes.append(f"Joined {len(sites)} tables into {len(joined)} rows.")
    elif repeats := len(parts[0]) - len(joined):
        changes.append(f"Merged {repeats} repeated rows.")
    result = reported(joined.rename_axis(parts[0].index.name), sites[0], changes)
    result.attrs["station"] = station
    for key in _BY_COLUMN:
        stated = [site.frame.attrs.get(key, {}) for site in sites]
        result.attrs[key] = {name: value for own in stated for name, value in own.items()}
    return result


def resample(
    table: pd.DataFrame,
    step: str | float,
    *,
    sums: Sequence[str] | None = None,
    project: Sequence[str] = (),
    station: Any = None,
) -> pd.DataFrame:
    """Put a table on a regular step; each row holds only what was known at its time.

    Parameters
    ----------
    table : DataFrame
        A monitoring table, with rows in any order.
    step : str or float
        A pandas frequency such as "D", "W" or "MS", or a number for elapsed time.
    sums : list of str, optional
        Amounts to add up over each step, which is blank if any part of it is. By default, the
        columns whose role is rain or snowmelt. Others take their latest reading.
    project : list of str, default=()
        Displacements from uneven surveys: carry them on to the grid date at the velocity between
        the last two surveys.
    station : str, optional
        The column of station names, if it is not found by itself.

    Returns
    -------
    DataFrame
        Each row is dated at the end of its step.

    See Also
    --------
    slopecast.SlopeForecaster : Takes uneven times as they are, and keeps the unfinished step.

    Examples
    --------
    >>> week = pd.DataFrame({"rain": [1] * 7 + [None] * 7}, pd.date_range("2024-01-01", periods=14))
    >>> resample(week, "W")["rain"].tolist()
    [7.0, nan]
    """
    given = in_order(table, station)
    if given.frame.empty:
        raise ValueError("The table has no rows to resample.")
    station = given.station
    site = resolve(_merge_repeats(given.frame, station), station=station)
    sensors = [name for name in site.sensors if site.frame[name].dtype.kind in "biuf"]
    summed = [n for n in sensors if given.role(n).is_amount] if sums is None else as_list(sums)
    projected = as_list(project)
    if unknown := [name for name in (*summed, *projected) if name not in sensors]:
        raise ValueError(f"The table has no numbers in {unknown}. Choose from {sensors}.")
    grid = step_edges(site.frame.index, step, given.time_unit)
    edges, time = as_numbers(grid), as_numbers(site.times)
    numbers = {name: site.numbers(name) for name in sensors}
    parts = []
    for label, rows in site.station_rows():
        part = {} if station is None else {station: label}
        for name, values in numbers.items():
            read = rows[~np.isnan(values[rows])]
            if name not in summed:
                part[name] = levels_by_step(time[read], values[read], edges, name in projected)
            elif sums is None and is_running_total(values[read], site.times[read]):
                raise ValueError(f"{name!r} is a running total. Call totals_to_amounts first.")
            else:
                part[name] = amounts_by_step(time[read], values[read], edges, until=time[-1])
        parts.append(pd.DataFrame(part, grid[1:]))
    result = pd.concat(parts).sort_index(kind="stable")
    is_ahead = (result.index > site.times[-1]) & result[sensors].isna().all(axis=1)
    result = result[~is_ahead]

    change = f"Resampled {len(time)} rows to {len(result)} at a step of {step}, summing {summed}."
    blanks = ", ".join(f"{name!r} {n}" for name, n in result[sensors].isna().sum().items() if n)
    changes = [change + (f" Blank steps: {blanks}." if blanks else "")]
    if text := [name for name in site.frame if name not in (*sensors, station)]:
        changes.append(f"Left out the text in {text}.")
    return reported(result, given, changes)
