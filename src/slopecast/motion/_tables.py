"""The measurements as tables: velocity, acceleration and declared offsets."""

from typing import Any

import numpy as np
import pandas as pd

from slopecast.motion._stations import read_stations, target_columns
from slopecast.motion._track import screen
from slopecast.motion._windows import measure
from slopecast.records import resolve


def estimate_motion(
    table: pd.DataFrame,
    target: str | list[str],
    *,
    time: str | None = None,
    station: str | None = None,
    offsets: Any = None,
) -> pd.DataFrame:
    """Estimate velocity and acceleration at each reading, from that reading and earlier ones.

    Velocity comes from the shortest window that gives it to 10%, or else from the longest that no
    shorter one contradicts; acceleration from the shortest in which it is clear of noise. Spikes,
    offsets and lone jumps are left out, and frozen values get no row.

    Parameters
    ----------
    table : DataFrame
        The readings.
    target : str or list of str
        The column of displacement, or its components.
    time, station : str, optional
        The columns of times and of station names. By default they are found.
    offsets : list or dict, optional
        As in `assess_alerts`.

    Returns
    -------
    DataFrame
        `station`, `date`, `velocity`, `acceleration`, their standard errors `velocity_error` and
        `acceleration_error`, and `velocity_date`, the middle of the velocity's window. Rates are
        per day, or per unit of time if that is unknown. For components they are along the path.

    See Also
    --------
    slopecast.alerts.assess_alerts : Its `velocity` covers at least a day.

    Examples
    --------
    >>> table = pd.DataFrame({"x": 2.0 * np.arange(30)}, pd.date_range("2024", periods=30))
    >>> float(estimate_motion(table, "x")["velocity"].iloc[-1])
    2.0
    """
    site = resolve(table, time=time, station=station)
    tables = []
    for one in read_stations(site, target, offsets):
        if not len(one.time):
            continue
        track = screen(one, site.clock)
        motion = measure(track, in_detail=True)
        present, details = motion.present, motion.details
        dates = site.times[one.rows[track.kept]]
        lag = details["age"] * track.day
        if site.clock.dated:
            lag = pd.to_timedelta(lag, "D").round("s").as_unit("s")
        else:
            lag = site.clock.length(lag)
        columns = {
            "station": one.name,
            "date": dates,
            "velocity": present["velocity"] / track.day,
            "velocity_error": present["error"] / track.day,
            "velocity_date": dates - lag,
            "acceleration": details["acceleration"] / track.day**2,
            "acceleration_error": details["acceleration_error"] / track.day**2,
        }
        tables.append(pd.DataFrame(columns))
    if not tables:
        raise ValueError(f"{target!r} has no readings.")
    return pd.concat(tables, ignore_index=True)


def measure_offsets(
    table: pd.DataFrame,
    target: str | list[str],
    offsets: Any,
    *,
    time: str | None = None,
    station: str | None = None,
) -> pd.DataFrame:
    """List what each declared offset takes out of the readings.

    Across an offset of unknown size, the slope is taken to have kept its recent pace.

    Parameters
    ----------
    table : DataFrame
        The readings.
    target : str or list of str
        The column of displacement, or its components.
    offsets : list or dict
        As in `assess_alerts`.
    time, station : str, optional
        The columns of times and of station names. By default they are found.

    Returns
    -------
    DataFrame
        `station`, `column`, `date` (the first reading after the offset), `size`, and whether the
        size was `estimated`. An offset with no reading on one side takes nothing, and is left out.

    See Also
    --------
    slopecast.preparation.remove_offsets : Take them out of a table.

    Examples
    --------
    >>> table = pd.DataFrame({"x": [0, 1, 2, 43, 44]}, pd.date_range("2024", periods=5))
    >>> measure_offsets(table, "x", ["2024-01-04"])["size"].tolist()
    [40.0]
    """
    site = resolve(table, time=time, station=station)
    rows = []
    for one in read_stations(site, target, offsets):
        if not one.offsets:
            continue
        track = screen(one, site.clock)
        # Offsets between the same two readings share one estimate.
        sizes = [(first, size, False) for first, size in one.offsets if size is not None]
        for i in np.flatnonzero(track.is_declared):
            sizes.append((track.kept[i], track.leaps.leap[:, i], True))
        for first, size, is_estimated in sorted(sizes, key=lambda offset: offset[0]):
            date = site.times[one.rows[first]]
            for column, part in zip(target_columns(target), size, strict=True):
                rows.append((one.name, column, date, part, is_estimated))
    return pd.DataFrame(rows, columns=["station", "column", "date", "size", "estimated"])
