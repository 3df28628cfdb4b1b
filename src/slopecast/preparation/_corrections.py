"""Correct single sensors."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from slopecast._utils import Floats
from slopecast.motion import Station, Track, one_later, read_stations, screen
from slopecast.preparation._steps import common_unit, correct, in_order, reported
from slopecast.records import (
    OUTAGE,
    as_numbers,
    expected_intervals,
    for_each_station,
    is_tip_log,
    listed_times,
    resolve,
)

Columns = str | Sequence[str]
# A time of day is a restart if most of its last few totals fell.
_RESTARTS_JUDGED, _FEWEST_RESTARTS = 5, 2


def _on_readings(function: Callable[[pd.Series], Any]) -> Callable[[pd.Series, Any], pd.Series]:
    """Let a correction skip the blanks."""

    def correction(values: pd.Series, _: Any) -> pd.Series:
        result, read = values.copy(), values.notna().to_numpy()
        if read.any():
            result[read] = np.asarray(function(values[read]))
        return result

    return correction


def _passes(dates: pd.Index, day: str) -> pd.Series:
    """Flag the first reading on or after each year's `day`, given as "MM-DD"."""
    if not isinstance(dates, pd.DatetimeIndex):
        raise ValueError("A yearly restart needs dates, not elapsed time.")
    try:
        start = pd.to_datetime(f"2000-{day}", format="%Y-%m-%d")
    except ValueError as error:
        raise ValueError(f'Give the day of the restart as "MM-DD", not {day!r}.') from error
    year = dates.year + (dates.month * 100 + dates.day >= start.month * 100 + start.day)
    return pd.Series(year, dates).diff() > 0


def undo_restarts(
    table: pd.DataFrame, columns: Columns, on: str, *, station: Any = None
) -> pd.DataFrame:
    """Make cumulative a displacement that is set to zero each year.

    A year in which the first reading is nearer to the one before than to zero had no restart.

    Parameters
    ----------
    table : DataFrame
        A monitoring table, with rows in any order.
    columns : str or list of str
        The sensors to correct.
    on : str
        The day of the restart, such as "10-01".
    station : str, optional
        The column of station names, if it is not found by itself.

    Returns
    -------
    DataFrame
        A new table, with what changed in `attrs["changes"]`.

    See Also
    --------
    totals_to_amounts : The same for a rain gauge.

    Examples
    --------
    >>> dates = pd.to_datetime(["2023-09-30", "2023-10-01", "2023-10-02"])
    >>> undo_restarts(pd.DataFrame({"x": [40, 1, 2]}, dates), "x", "10-01")["x"].tolist()
    [40.0, 41.0, 42.0]
    """

    def cumulative(readings: pd.Series) -> pd.Series:
        restarted = _passes(readings.index, on) & (readings.abs() < readings.diff().abs())
        return readings + readings.shift().where(restarted, 0).cumsum()

    site = in_order(table, station)
    return correct(site, columns, _on_readings(cumulative), "Undid yearly restarts")


def _is_daily_restart(totals: pd.Series) -> pd.Series:
    """Flag the readings at a time of day at which the total has mostly fallen of late.

    Rain that goes on through such a restart can hide it, by leaving the total no lower.
    """
    if not isinstance(totals.index, pd.DatetimeIndex):
        return pd.Series(False, totals.index)
    clock = totals.index.tz_localize(None).round("min")
    previous = totals.shift()
    # Only a total above zero can show a restart.
    shows = (previous > 0).to_numpy()
    fell = pd.Series((totals < previous).to_numpy()[shows], np.flatnonzero(shows), float)
    by_time_of_day = fell.groupby((clock - clock.normalize())[shows].to_numpy())
    share = by_time_of_day.rolling(_RESTARTS_JUDGED, _FEWEST_RESTARTS).mean().droplevel(0)
    is_due = share.reindex(range(len(totals))).to_numpy() > 0.5
    # A total that has not changed is more likely a restart that summer time has moved.
    return (totals != previous) & is_due


def _comes_back(totals: pd.Series, has_fallen: pd.Series, is_restart: pd.Series) -> pd.Series:
    """Flag where a total leaps back to the height that it fell from, by more than any rain yet."""
    previous = totals.shift()
    fell_from = previous.where(has_fallen).mask(is_restart, np.inf).ffill()
    is_back = (previous < fell_from / 2) & (totals >= fell_from)
    heaviest_rain = totals.diff().mask(is_back, 0).cummax()
    return is_back & (totals - previous > heaviest_rain)


def totals_to_amounts(
    table: pd.DataFrame, columns: Columns, *, on: str | None = None, station: Any = None
) -> pd.DataFrame:
    """Turn a gauge's running total into the amount since the reading before.

    A fall by over half is a reset, and so is any change at the hour at which a total restarts
    each day; another fall counts as no rain. The first amount after an outage is blank, since it
    cannot be dated, unless the gauge writes only when it tips. So is the leap of a total that
    dropped out and came back.

    Parameters
    ----------
    table : DataFrame
        A monitoring table, with rows in any order.
    columns : str or list of str
        The sensors to correct.
    on : str, optional
        A day on which the total is set to zero each year, such as "10-01".
    station : str, optional
        The column of station names, if it is not found by itself.

    Returns
    -------
    DataFrame
        A new table, with what changed in `attrs["changes"]`.

    See Also
    --------
    resample : Add the amounts up over a longer step.

    Examples
    --------
    >>> totals = pd.DataFrame({"rain": [500, 502, 0, 503, 507]})
    >>> totals_to_amounts(totals, "rain")["rain"].tolist()
    [nan, 2.0, 0.0, nan, 4.0]
    """

    def amounts(totals: pd.Series) -> pd.Series:
        has_fallen = totals < totals.shift() / 2
        is_restart = _is_daily_restart(totals)
        if on:
            is_restart |= _passes(totals.index, on)
        rain = totals.diff().mask(has_fallen | is_restart, totals).clip(lower=0).round(9)
        time = as_numbers(totals.index)
        is_late = np.diff(time, prepend=np.nan) > OUTAGE * expected_intervals(time)
        after_outage = is_late & ~is_tip_log(time, rain.to_numpy())
        return rain.mask(after_outage | _comes_back(totals, has_fallen, is_restart))

    site = in_order(table, station)
    return correct(site, columns, _on_readings(amounts), "Turned totals into amounts")


def _screened(
    values: pd.Series, offsets: Any, mend: Callable[[Station, Track], Floats]
) -> pd.Series:
    """Return a sensor's readings as `mend` leaves them once screened, at each of its rows."""
    site = resolve(values.to_frame("reading"))
    [sensor] = read_stations(site, "reading", offsets)
    if not len(sensor.time):
        return values
    mended = pd.Series(mend(sensor, screen(sensor, site.clock)), site.times[sensor.rows])
    return mended.reindex(values.index).where(values.notna())


def remove_offsets(
    table: pd.DataFrame, columns: Columns, offsets: Any, *, station: Any = None
) -> pd.DataFrame:
    """Take out the steps made when a sensor was moved or replaced.

    Across a step of unknown size, the slope is taken to have kept its recent pace.

    Parameters
    ----------
    table : DataFrame
        A monitoring table, with rows in any order.
    columns : str or list of str
        The sensors to correct.
    offsets : list of dates, or dict
        As in `assess_alerts`.
    station : str, optional
        The column of station names, if it is not found by itself.

    Returns
    -------
    DataFrame
        A new table, with what changed in `attrs["changes"]`.

    See Also
    --------
    slopecast.assess_alerts : Takes the offsets themselves, on the table as it was read.

    Examples
    --------
    >>> table = pd.DataFrame({"x": [0, 1, 42, 43]}, pd.date_range("2024-01-01", periods=4))
    >>> remove_offsets(table, "x", {"2024-01-03": 40})["x"].tolist()
    [0.0, 1.0, 2.0, 3.0]
    """
    site = in_order(table, station)
    names = [None] if site.stations is None else site.stations
    own = dict(zip(names, for_each_station(offsets, site.stations, "offsets"), strict=True))

    def joined(sensor: Station, track: Track) -> Floats:
        steps = np.zeros(len(sensor.time))
        steps[track.kept] = track.leaps.leap[0] * track.is_declared
        for first, size in sensor.offsets:
            steps[first] += 0 if size is None else size[0]
        return sensor.values[0] - steps.cumsum()

    def correction(values: pd.Series, name: Any) -> pd.Series:
        return _screened(values, own[name], joined) if listed_times(own[name]) else values

    return correct(site, columns, correction, "Removed offsets")


def remove_spikes(table: pd.DataFrame, columns: Columns, *, station: Any = None) -> pd.DataFrame:
    """Blank each reading that leaps away from the recent trend, far beyond the record's noise.

    Only the next reading could tell a spike from real movement. So a real step loses its first
    reading too, and then shows in full. Assess alerts on the table from before this step.

    Parameters
    ----------
    table : DataFrame
        A monitoring table, with rows in any order.
    columns : str or list of str
        The sensors to correct.
    station : str, optional
        The column of station names, if it is not found by itself.

    Returns
    -------
    DataFrame
        A new table, with what changed in `attrs["changes"]`.

    See Also
    --------
    check_data : List spikes and jumps, and change nothing.

    Examples
    --------
    >>> table = pd.DataFrame({"x": np.random.default_rng(0).normal(size=50)})
    >>> table.loc[30, "x"] = 99
    >>> np.flatnonzero(remove_spikes(table, "x")["x"].isna()).tolist()
    [30]
    """

    def without(sensor: Station, track: Track) -> Floats:
        is_sudden = track.leaps.is_sudden[0]
        is_wild = track.is_dropout.copy()
        is_wild[track.kept] = is_sudden & ~one_later(is_sudden)
        return np.where(is_wild, np.nan, sensor.values[0])

    site = in_order(table, station)
    return correct(site, columns, lambda v, _: _screened(v, None, without), "Blanked spikes")


def fill_short_gaps(
    table: pd.DataFrame, columns: Columns, limit: int = 2, *, station: Any = None
) -> pd.DataFrame:
    """Carry each reading forward over a few blank rows.

    This suits levels. The estimators need no filling, and a filled target would be scored as real.

    Parameters
    ----------
    table : DataFrame
        A monitoring table, with rows in any order.
    columns : str or list of str
        The sensors to correct.
    limit : int, default=2
        The most blank rows to fill after a reading.
    station : str, optional
        The column of station names, if it is not found by itself.

    Returns
    -------
    DataFrame
        A new table, with what changed in `attrs["changes"]`.

    See Also
    --------
    resample : Take each reading as of a regular date.

    Examples
    --------
    >>> fill_short_gaps(pd.DataFrame({"level": [1, None, None, 4]}), "level", 1)["level"].tolist()
    [1.0, 1.0, nan, 4.0]
    """
    site = in_order(table, station)
    return correct(site, columns, lambda v, _: v.ffill(limit=limit), "Filled short gaps")


def along_slope(
    table: pd.DataFrame,
    east: str,
    north: str,
    up: str | None = None,
    *,
    azimuth: float | Mapping[Any, float],
    plunge: float | Mapping[Any, float] = 0.0,
    name: str = "along_slope",
    station: Any = None,
) -> pd.DataFrame:
    """Add the movement in the direction of sliding, from each station's first full reading.

    It is (east sin a + north cos a) cos p - up sin p, for azimuth a and plunge p. Unlike the
    length of the vector, this does not turn noise into movement.

    Parameters
    ----------
    table : DataFrame
        A monitoring table, with rows in any order.
    east, north : str
        The columns of the horizontal components.
    up : str, optional
        The column of heights, which a plunge needs.
    azimuth : float, or dict by station
        Degrees clockwise from north.
    plunge : float, or dict by station, default=0
        Degrees below the horizontal.
    name : str, default="along_slope"
        The new column. It has the unit of the components.
    station : str, optional
        The column of station names, if it is not found by itself.

    Returns
    -------
    DataFrame
        A new table, with what changed in `attrs["changes"]`.

    See Also
    --------
    distance_moved : Follow a direction that is not known, or changes.

    Examples
    --------
    >>> table = pd.DataFrame({"east": [10, 7], "north": [5, 5]})
    >>> along_slope(table, "east", "north", azimuth=270)["along_slope"].round(6).tolist()
    [0.0, 3.0]
    """
    site = in_order(table, station)
    names = [None] if site.stations is None else site.stations

    def radians(angle: Any) -> Any:
        degrees = [angle.get(n) if isinstance(angle, Mapping) else angle for n in names]
        if None in degrees:
            raise ValueError(f"No angle is given for station {names[degrees.index(None)]!r}.")
        return np.radians(np.array(degrees, dtype=float))[site.codes]

    heading, dip = radians(azimuth), radians(plunge)
    if up is None and dip.any():
        raise ValueError("A plunge needs the column of heights: pass up=.")
    unit = common_unit(site, [column for column in (east, north, up) if column is not None])
    horizontal = site.numbers(east) * np.sin(heading) + site.numbers(north) * np.cos(heading)
    height = 0 if up is None else site.numbers(up)
    along = pd.Series(horizontal * np.cos(dip) - height * np.sin(dip))
    from_first = along - along.groupby(site.codes).transform("first")
    result = site.frame.assign(**{name: from_first.to_numpy()})
    change = f"Added {name!r}, the movement along the slope."
    return reported(result, site, [change], {name: unit})
