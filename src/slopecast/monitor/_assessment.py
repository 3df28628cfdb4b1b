"""Where a site stands now: its alerts, failure windows and plan. No model is fitted here."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from slopecast.alerts import (
    FailureTime,
    Level,
    assess_alerts,
    limits_in_force,
    measure_offsets,
    predict_failure_time,
)
from slopecast.monitor._coordinates import read_coordinates
from slopecast.monitor._unread import (
    describe,
    find_unreadable,
    find_vanished,
    own_option,
    with_held_rows,
    without_readings,
    without_stations,
)
from slopecast.records import Monitoring, resolve

# A station that cannot be judged needs someone's attention sooner than a normal one.
URGENCY = [Level.ALARM, Level.WARNING, Level.WATCH, Level.NO_DATA, Level.NORMAL]


@dataclass(eq=False)
class Assessment:
    """A site's alerts, and what is needed to explain them. `assess` makes one.

    Attributes
    ----------
    title : str
        The site's name.
    alerts : DataFrame
        From `assess_alerts`.
    failures : dict of station to FailureTime
        For each station at `watch` or above.
    as_of : Timestamp or float
        The time that was assessed.
    problems : list of str
        A sentence for each thing that failed.
    unread : list
        The stations that could not be assessed.
    previous : dict or None
        Each station's level and health at the last run, if there was one.
    plan : DataFrame
        From `limits_in_force`.
    offsets : DataFrame
        From `measure_offsets`.
    coordinates : DataFrame or None
        By station.
    rules : dict
        What was passed to `assess_alerts`.
    site : Monitoring
        The readings up to `as_of`.
    columns : list of str
        The target, or its components.
    """

    title: str
    alerts: pd.DataFrame
    failures: dict[Any, FailureTime]
    as_of: Any
    problems: list[str]
    unread: list[Any]
    previous: Mapping[str, Mapping[str, Any]] | None
    plan: pd.DataFrame
    offsets: pd.DataFrame
    coordinates: pd.DataFrame | None
    rules: dict[str, Any]
    site: Monitoring
    columns: list[Any]

    @cached_property
    def newest(self) -> pd.DataFrame:
        """Each station's last row of `alerts`, by station."""
        return self.alerts.drop_duplicates("station", keep="last").set_index("station")

    @property
    def level(self) -> Level:
        """The highest raised level; else `no_data` if any station has none; else `normal`."""
        return min(map(Level, self.newest["level"]), key=URGENCY.index)

    @cached_property
    def readings(self) -> dict[Any, pd.DataFrame]:
        """Each station's readings of the target as they came, by time."""
        values = {column: self.site.numbers(column) for column in self.columns}
        table = pd.DataFrame(values, self.site.times)
        is_read = table.notna().any(axis=1).to_numpy()
        lone_name = self.newest.index[0]
        return {
            lone_name if name is None else name: table.iloc[rows[is_read[rows]]]
            for name, rows in self.site.station_rows()
        }


def _until(site: Monitoring, as_of: Any) -> Monitoring:
    """Blank the sensors after `as_of`. The rows stay, so that every station is still known."""
    is_later = np.asarray(site.times > as_of)
    if not is_later.any():
        return site
    frame = site.frame.copy()
    for name in site.sensors:
        frame[name] = frame[name].mask(is_later)
    return replace(site, frame=frame)


def _failure_times(assessment: Assessment) -> dict[Any, FailureTime]:
    failures = {}
    newest = assessment.newest
    for name in newest.index[newest["level"] >= Level.WATCH]:
        if name in assessment.unread:
            failures[name] = FailureTime("The station could not be assessed.")
            continue
        offsets = own_option(assessment.rules.get("offsets"), name, assessment.site)
        try:
            failures[name] = predict_failure_time(assessment.readings[name], offsets=offsets)
        except Exception as error:
            failures[name] = FailureTime("The time of failure could not be worked out.")
            assessment.problems.append(f"{name} has no failure window. {describe(error)}")
        is_blind = newest.at[name, "health"] in ("late", "stuck")
        if is_blind and failures[name].status == "not_accelerating":
            failures[name] = FailureTime("Without live readings, acceleration cannot be ruled out.")
    return failures


def assess(
    table: pd.DataFrame,
    target: str | list[str],
    *,
    time: str | None = None,
    station: str | None = None,
    alert_rules: Mapping[str, Any] | None = None,
    previous: Mapping[str, Mapping[str, Any]] | None = None,
    coordinates: pd.DataFrame | None = None,
    title: str = "Monitoring report",
) -> Assessment:
    """Assess every station of a site, even if some cannot be read.

    A station whose readings are refused, as when two disagree at one time, does not stop the
    others. It is listed in `problems`, and has `no_data` unless the last run had raised it. A
    raised level is kept until it is acknowledged, even if the station has left the table.

    Parameters
    ----------
    table, target, time, station
        As in `assess_alerts`.
    alert_rules : dict, optional
        Passed to `assess_alerts`, such as `limits`, `offsets` and `as_of`.
    previous : dict, optional
        Each station's `level`, `health`, `since` and `newest_reading` at the last run, as in
        `station_table`, by its name as text.
    coordinates : DataFrame, optional
        Indexed by station, with `longitude` and `latitude` in degrees, or `easting` and `northing`
        in metres.
    title : str, default="Monitoring report"
        The site's name.

    Returns
    -------
    Assessment
        The alerts, the site's `level`, the failure windows and the `problems`.

    Raises
    ------
    ValueError
        If a rule is wrong, or if no station can be read and there is no last run to hold on to.

    See Also
    --------
    station_table : One row for each station.
    analyse : Add the forecast and its backtest.

    Examples
    --------
    >>> days = pd.date_range("2024", periods=30)
    >>> table = pd.DataFrame({"x_mm": 3.0 * np.arange(30)}, days)
    >>> assess(table, "x_mm", alert_rules={"limits": {"warning": 2}}).level
    'warning'
    """
    site = resolve(table, time=time, station=station).by_time()
    columns = list(target) if isinstance(target, list) else [target]
    all_rules = dict(alert_rules or {})
    vanished = find_vanished(site, columns, previous or {})
    rules = without_stations(all_rules, vanished)
    keys = {"time": site.frame.index.name, "station": site.station}
    unreadable: dict[Any, Exception] = {}
    try:
        alerts = assess_alerts(site.frame, target, **keys, **rules)
    except Exception:
        # With every reading blank, only a wrong rule or a missing column can still raise.
        assess_alerts(without_readings(site, columns, None).frame, target, **keys, **rules)
        unreadable = find_unreadable(site, columns, rules)
        if not previous and len(unreadable) == site.codes.max() + 1:
            raise
        site = without_readings(site, columns, list(unreadable))
        alerts = assess_alerts(site.frame, target, **keys, **rules)

    as_of = site.times.max()
    if rules.get("as_of") is not None:
        as_of = site.clock.index([rules["as_of"]], "as_of")[0]
    site = _until(site, as_of)
    causes = {name: describe(error) for name, error in unreadable.items()}
    alerts, problems, unread = with_held_rows(
        alerts, causes, vanished, previous or {}, all_rules, site, as_of
    )
    if alerts.empty:
        raise ValueError(f"{target!r} has no readings up to as_of, {as_of}.")

    names = alerts["station"].unique() if site.stations is None else site.stations
    offsets = pd.DataFrame(columns=["station", "column", "date", "size", "estimated"])
    if rules.get("offsets") is not None:
        offsets = measure_offsets(site.frame, target, rules["offsets"], **keys)
    assessment = Assessment(
        title=title,
        alerts=alerts,
        failures={},
        as_of=as_of,
        problems=problems,
        unread=unread,
        previous=previous,
        plan=limits_in_force(names, rules.get("limits"), rules.get("station_limits")),
        offsets=offsets,
        coordinates=read_coordinates(coordinates, problems),
        rules=rules,
        site=site,
        columns=columns,
    )
    assessment.failures = _failure_times(assessment)
    return assessment
