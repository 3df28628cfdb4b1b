"""Walk a record as if live, and count what the alerts got right and wrong."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from slopecast._utils import Floats, Integers
from slopecast.alerts._assess import assess_alerts
from slopecast.alerts._episodes import announced, score_plans
from slopecast.alerts._failure import forecast_failure
from slopecast.alerts._levels import LEVELS, NO_DATA, NORMAL, Level
from slopecast.alerts._limits import describe_limits
from slopecast.alerts._sensor_limits import is_movement
from slopecast.alerts._whole_site import JudgedSite, Request, judge_site
from slopecast.motion import Station, by_station, target_columns
from slopecast.records import Monitoring, listed_times

_COUNTED = ("warning", "alarm")
_FAILURE_FORECASTS = 12
_PERCENTILES = (50, 90, 95, 99, 100)
PLAN = "plan"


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
        nothing, and only that share shows it up. A gauge's level counts for its stations.
    events : DataFrame
        For each station and event: `warning_lead` and `alarm_lead`, in days (or the table's unit
        of time) and NaN if there was none, and `missed` if there was no warning.
    failure_windows : DataFrame
        `time`, `earliest` and `latest` as forecast at each `origin` from the warning to the event.
    comparison : DataFrame
        The site's level, which is the highest of any station or gauge. For each `candidate`
        ("plan" is the first) and each raised `level` or above: `starts`, `false_starts`,
        `missed_events`, the `least_lead` of those announced, and the shares of the record that are
        `time_raised` and `time_no_data`, when some sensor had no level.
    episodes : DataFrame
        Each of those starts: `start`, `end` (missing if it lasts), `duration`, the station or gauge
        that it was `raised_by`, and whether it `is_false`.
    leads : DataFrame
        For each candidate, level and `event`: the site's `lead`, and whether it was `missed`.
    speeds : DataFrame
        By station, the percentiles `p50` to `p100` of the alerts' speed at the `readings` of a
        sound sensor, and the median `period` that it covers.
    """

    alerts: pd.DataFrame
    rates: pd.DataFrame
    events: pd.DataFrame
    failure_windows: pd.DataFrame
    comparison: pd.DataFrame
    episodes: pd.DataFrame
    leads: pd.DataFrame
    speeds: pd.DataFrame


def _leads(time: Floats, raised: Any, events: Floats, grace: float) -> tuple[Floats, int, int]:
    """Return each event's lead time, the number of spells at a level, and how many were false."""
    edges = np.diff(np.r_[0, raised, 0])
    starts, ends = time[edges[:-1] > 0], np.r_[time, np.inf][edges < 0]
    leads, is_announced = announced(starts, ends, events, grace)
    return leads, len(starts), int((~is_announced.any(axis=0)).sum())


def _station_levels(judged: JudgedSite, code: int) -> tuple[Floats, Integers]:
    """Return a station's times and levels, raised by the site's gauges and by its own."""
    stations, *of_gauges = judged.levels[0]
    rows = slice(*np.searchsorted(stations.codes, [code, code + 1]))
    places, levels = stations.places[rows], stations.levels[rows]
    for gauge, own in zip(judged.gauges, of_gauges, strict=True):
        if gauge.station is None or gauge.station == stations.names[code]:
            both = np.union1d(places, own.places)
            levels = np.r_[NO_DATA, levels][np.searchsorted(places, both, "right")]
            theirs = np.r_[NO_DATA, own.levels][np.searchsorted(own.places, both, "right")]
            places, levels = both, np.where(theirs > NORMAL, np.maximum(levels, theirs), levels)
    is_past = places <= judged.calendar.last_place
    return judged.calendar.time[places[is_past]], levels[is_past]


def _speeds(alerts: pd.DataFrame) -> pd.DataFrame:
    is_sound = (alerts["health"] == "ok") & (alerts["level"] != Level.NO_DATA)
    read = alerts.loc[is_sound & alerts["velocity"].notna(), ["station", "velocity", "period"]]
    speed, period = read["velocity"].abs().to_numpy(), read["period"].to_numpy()
    rows = {
        name: (len(own), np.median(period[own]), *np.percentile(speed[own], _PERCENTILES))
        for name, own in read.groupby("station").indices.items()
    }
    columns = ["readings", "period", *(f"p{share}" for share in _PERCENTILES)]
    return pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("station")


def _labelled(candidates: Any) -> dict[str, Any]:
    """Return the candidates by name. Those of a list are named as they were written."""
    if not isinstance(candidates, Mapping):
        candidates = {describe_limits(one): one for one in candidates or ()}
    if PLAN in candidates or not all(candidates.values()):
        raise ValueError(f"Each candidate needs limits, and a name other than {PLAN!r}.")
    return dict(candidates)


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
    candidates: Any = None,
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
    candidates : list or dict, optional
        Other limits to compare, by name or not, each as `limits` is. A candidate's tables replace
        those of `limits` on the same sensor, quantity and period, and the rest stay.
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
    given = {"time": time, "station": station, "offsets": offsets, **rules}
    request = Request(table, target, **{**(assess_alerts.__kwdefaults__ or {}), **given})
    named = _labelled(candidates)
    judged = judge_site(request, list(named.values()))
    site, clock = judged.site, judged.site.clock
    own_events = [
        np.array([clock.numbers([date], "events")[0] for date in listed_times(own)])
        for own in by_station(events, site, target, "events")
    ]
    may_fail = any(is_movement(site, column) for column in target_columns(target))
    rates = pd.DataFrame(0.0, pd.Index(_COUNTED, name="level"), ["starts", "false_starts"])
    years = 0.0
    years_raised = pd.Series(0.0, rates.index)
    found = []
    windows = []
    for code, (one, when) in enumerate(zip(judged.stations, own_events, strict=True)):
        times, levels = _station_levels(judged, code)
        seen = levels != NO_DATA
        lasting = np.diff(times, append=times[-1:]) * (seen & np.append(seen[1:], False))
        years += lasting.sum() / clock.year
        leads = {}
        for level in _COUNTED:
            raised = levels[seen] >= LEVELS.index(Level(level))
            leads[level], *counts = _leads(times[seen], raised, when, clock.duration(grace))
            rates.loc[level] += counts
            years_raised[level] += lasting[seen] @ raised / clock.year
        for event, warning, alarm in zip(when, *leads.values(), strict=True):
            key = {"station": one.name, "event": clock.time(event)}
            found.append(
                [*key.values(), clock.length(warning), clock.length(alarm), np.isnan(warning)]
            )
            if may_fail and not np.isnan(warning) and (one.time < event).any():
                windows += [key | row for row in _narrowing(one, site, event, warning)]
    outcomes = pd.DataFrame(
        found, columns=["station", "event", "warning_lead", "alarm_lead", "missed"]
    )
    rates = rates.astype(int).join((rates / years).add_suffix("_per_year"))
    rates["missed_events"] = [outcomes[f"{level}_lead"].isna().sum() for level in _COUNTED]
    rates["time_raised"] = years_raised / years
    rates.insert(0, "station_years", years)
    columns = ["station", "event", "origin", "time", "earliest", "latest"]
    failures = pd.DataFrame(windows, columns=columns)
    every_event = np.unique(np.concatenate(own_events))
    scores = score_plans(judged, [PLAN, *named], every_event, clock.duration(grace))
    return Replay(judged.alerts, rates, outcomes, failures, *scores, _speeds(judged.alerts))
