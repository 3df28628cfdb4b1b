"""Walk a record as if live, and count what the alerts got right and wrong."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from slopecast._utils import Floats
from slopecast.alerts._assess import assess_alerts
from slopecast.alerts._failure import forecast_failure
from slopecast.motion import Station, by_station, read_stations
from slopecast.records import Monitoring, listed_times, resolve

_COUNTED = ("warning", "alarm")
_FAILURE_FORECASTS = 12


@dataclass(frozen=True)
class Replay:
    """What the alerts would have done.

    Attributes
    ----------
    alerts : DataFrame
        From `assess_alerts`.
    rates : DataFrame
        For "warning" (or above) and "alarm": `station_years` with data, `starts`, `false_starts`
        (those that led up to no event), each of them `_per_year`, `missed_events`, and
        `time_raised`, the share of the time spent at that level. A rule that is always on misses
        nothing, and only that share shows it up.
    events : DataFrame
        For each station and event: `warning_lead` and `alarm_lead`, in days (or the table's unit
        of time) and NaN if there was none, and `missed` if there was no warning.
    failure_windows : DataFrame
        `time`, `earliest` and `latest` as forecast at each `origin` from the warning to the event.
    """

    alerts: pd.DataFrame
    rates: pd.DataFrame
    events: pd.DataFrame
    failure_windows: pd.DataFrame


def _leads(time: Floats, raised: Any, events: Floats, grace: float) -> tuple[Floats, int, int]:
    """Return each event's lead time, the number of spells at a level, and how many were false."""
    edges = np.diff(np.r_[0, raised, 0])
    starts, ends = time[edges[:-1] > 0], np.r_[time, np.inf][edges < 0]
    announced = (starts < events[:, None]) & (events[:, None] <= ends + grace)
    first = np.where(announced, starts, np.inf).min(axis=1, initial=np.inf)
    leads = np.where(announced.any(axis=1), events - first, np.nan)
    return leads, len(starts), int((~announced.any(axis=0)).sum())


def _narrowing(
    station: Station, site: Monitoring, event: float, lead: float
) -> list[dict[str, Any]]:
    """Forecast the failure from the warning on, more and more often as the event nears."""
    first, stop = np.searchsorted(station.time, [event - lead, event])
    readings_left = np.geomspace(1, max(stop - first, 1), _FAILURE_FORECASTS).round().astype(int)
    rows = []
    for n in np.unique(stop + 1 - readings_left):
        failure = forecast_failure(station.head(n), site.clock, 0.9)
        window = {name: getattr(failure, name) for name in ("time", "earliest", "latest")}
        rows.append({"origin": site.times[station.rows[n - 1]], **window})
    return rows


def replay_alerts(
    table: pd.DataFrame,
    target: str | list[str],
    *,
    events: Any = None,
    grace: Any = 0,
    time: str | None = None,
    station: str | None = None,
    offsets: Any = None,
    **rules: Any,
) -> Replay:
    """Replay `assess_alerts` and `predict_failure_time` over a record with known events.

    Parameters
    ----------
    table : DataFrame
        The readings.
    target : str or list of str
        The column of displacement, or its components.
    events : list or dict, optional
        The times of failures or other events; with `station`, a dict of them by station.
    grace : Timedelta, str or float, default=0
        A level announces an event if it is still in force then, or ended at most this long before.
    time, station : str, optional
        The columns of times and of station names. By default they are found.
    offsets : list or dict, optional
        As in `assess_alerts`.
    **rules : dict
        Passed to `assess_alerts`.

    Returns
    -------
    Replay
        Elapsed times of unknown unit are taken to be seconds when counting years.

    See Also
    --------
    assess_alerts : The levels that are replayed.

    Examples
    --------
    >>> days = np.arange(95)
    >>> table = pd.DataFrame({"x": -np.log(100 - days)}, pd.date_range("2024", periods=95))
    >>> replay_alerts(table, "x", events=["2024-04-10"]).events["missed"].tolist()
    [False]
    """
    alerts = assess_alerts(table, target, time=time, station=station, offsets=offsets, **rules)
    site = resolve(table, time=time, station=station)
    clock = site.clock
    own_events = by_station(events, site, target, "events")
    rows_of = dict(list(alerts.groupby("station")))
    rates = pd.DataFrame(0.0, pd.Index(_COUNTED, name="level"), ["starts", "false_starts"])
    years = 0.0
    years_raised = pd.Series(0.0, rates.index)
    found = []
    windows = []
    for one, own in zip(read_stations(site, target, offsets), own_events, strict=True):
        rows = rows_of.get(one.name, alerts[:0])
        seen = (rows["level"] != "no_data").to_numpy()
        times = clock.numbers(rows["date"])
        lasting = np.diff(times, append=times[-1:]) * (seen & np.append(seen[1:], False))
        years += lasting.sum() / clock.year
        when = np.array([clock.numbers([date], "events")[0] for date in listed_times(own)])
        leads = {}
        for level in _COUNTED:
            raised = (rows["level"] >= level).to_numpy()[seen]
            leads[level], *counts = _leads(times[seen], raised, when, clock.duration(grace))
            rates.loc[level] += counts
            years_raised[level] += lasting[seen] @ raised / clock.year
        for event, warning, alarm in zip(when, *leads.values(), strict=True):
            key = {"station": one.name, "event": clock.time(event)}
            found.append(
                [*key.values(), clock.length(warning), clock.length(alarm), np.isnan(warning)]
            )
            if not np.isnan(warning):
                windows += [key | row for row in _narrowing(one, site, event, warning)]
    outcomes = pd.DataFrame(
        found, columns=["station", "event", "warning_lead", "alarm_lead", "missed"]
    )
    rates = rates.astype(int).join((rates / years).add_suffix("_per_year"))
    rates["missed_events"] = [outcomes[f"{level}_lead"].isna().sum() for level in _COUNTED]
    rates["time_raised"] = years_raised / years
    rates.insert(0, "station_years", years)
    columns = ["station", "event", "origin", "time", "earliest", "latest"]
    return Replay(alerts, rates, outcomes, pd.DataFrame(windows, columns=columns))
