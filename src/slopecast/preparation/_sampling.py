"""Bring records with different sampling onto one grid."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from slopecast.preparation._join import merge_repeats
from slopecast.preparation._steps import in_order, reported
from slopecast.records import (
    amounts_by_step,
    as_list,
    as_numbers,
    is_running_total,
    levels_by_step,
    resolve,
    step_edges,
)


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
    site = resolve(merge_repeats(given.frame, station), station=station)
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
