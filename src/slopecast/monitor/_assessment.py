"""Where a site stands now: its alerts, failure windows and plan. No model is fitted here."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from slopecast._utils import Floats
from slopecast.alerts import (
    FailureTime,
    Gauge,
    GaugeFinder,
    Level,
    assess_alerts,
    is_movement,
    limits_in_force,
    measure_offsets,
    predict_failure_time,
    relative_to,
)
from slopecast.monitor._coordinates import read_coordinates
from slopecast.monitor._hold import Files, hold
from slopecast.monitor._memory import Memory
from slopecast.monitor._rules import Rules, as_rules, for_stations, own_option
from slopecast.monitor._unread import describe, find_unreadable, without_readings
from slopecast.motion import station_names
from slopecast.records import Monitoring, as_list, resolve
from slopecast.region import site_level

_VERDICT = ["station", "level", "since", "health", "reason"]
_MOST_NAMED = 10


@dataclass(frozen=True, eq=False)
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
    previous : mapping or None
        Each station's level and health at the last run, if there was one.
    plan : DataFrame
        The limits on movement, from `limits_in_force`.
    offsets : DataFrame
        From `measure_offsets`.
    coordinates : DataFrame or None
        By station.
    rules : Rules
        What was passed to `assess_alerts`; it can be read as a dict.
    site : Monitoring
        The readings up to `as_of`, relative to any references.
    columns : list of str
        The target, or its components.
    readings : dict of station to DataFrame
        Each station's readings of the target as they came, by time; and each gauge's own.
    held : DataFrame
        A row for each station, in which `is_held` says whether its level is an earlier run's.
    gauges : dict of str to Gauge
        The other sensors that have limits. Each has rows beside the stations', under its name.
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
    rules: Rules
    site: Monitoring
    columns: list[Any]
    readings: dict[Any, pd.DataFrame]
    held: pd.DataFrame
    gauges: dict[str, Gauge]

    @cached_property
    def is_movement(self) -> bool:
        """Whether the target is the ground's movement, and not a water level or the like."""
        return any(is_movement(self.site, column) for column in self.columns)

    @cached_property
    def stations(self) -> list[Any]:
        """The names of the rows that are no gauge's."""
        return self.held["station"][self.held["sensor"].isna()].tolist()

    @cached_property
    def newest(self) -> pd.DataFrame:
        """Each station's last row of `alerts`, by station."""
        return self.alerts.drop_duplicates("station", keep="last").set_index("station")

    @property
    def level(self) -> Level:
        """The highest raised level; else `no_data` if any station has none; else `normal`."""
        return site_level(self.newest["level"])


def _until(site: Monitoring, as_of: Any) -> Monitoring:
    """Blank the sensors after `as_of`. The rows stay, so that every station is still known."""
    is_later = np.asarray(site.times > as_of)
    if not is_later.any():
        return site
    frame = site.frame.copy()
    for name in site.sensors:
        frame[name] = frame[name].mask(is_later)
    return replace(site, frame=frame)


def _readings(
    site: Monitoring, columns: list[Any], gauges: Mapping[str, Gauge]
) -> dict[Any, pd.DataFrame]:
    table = pd.DataFrame({column: site.numbers(column) for column in columns}, site.times)
    is_read = table.notna().any(axis=1).to_numpy()
    names = station_names(site, columns)
    return {
        names[0] if name is None else name: table.iloc[rows[is_read[rows]]]
        for name, rows in site.station_rows()
    } | {
        name: pd.DataFrame({one.sensor: one.readings.values}, site.times[one.readings.rows])
        for name, one in gauges.items()
    }


def _without_unplanned(memory: Memory, gauges: Mapping[str, Gauge]) -> Memory:
    """Forget the gauges whose sensor has no limits any more, unless they hold a raised level."""
    rows, planned = memory.table, [str(gauge.sensor) for gauge in gauges.values()]
    is_dropped = rows["sensor"].notna() & ~rows["sensor"].isin(planned)
    return memory.without(rows.index[is_dropped & (rows["level"] <= Level.NORMAL)])


def _for_those_present(rules: Rules, names: list[Any], absent: pd.Index) -> Rules:
    """Leave absent stations out of the rules."""
    if absent.empty:
        return rules
    kept = for_stations(rules, lambda name: str(name) not in absent)
    if kept.reference is not None and {*as_list(kept.reference)} >= {*names}:
        kept = replace(kept, reference=None)
    return replace(kept, min_stations=min(rules.min_stations, len(names)))


def _agreeing_unseen(alerts: pd.DataFrame, held: pd.DataFrame) -> int:
    """Count the stations that hold a warning or an alarm which their files no longer show."""
    shown = alerts.drop_duplicates("station", keep="last")
    is_shown = held["station"].isin(shown["station"][shown["level"] >= Level.WARNING])
    return int(((held["level"] >= Level.WARNING) & ~is_shown & held["sensor"].isna()).sum())


def _alerts(
    site: Monitoring, target: Any, columns: list[Any], rules: Rules, gauges: Mapping[str, Gauge]
) -> pd.DataFrame:
    """Judge a station whose clock runs ahead at its newest reading, and the others at ours."""
    keys = {"time": site.frame.index.name, "station": site.station}
    alerts = assess_alerts(site.frame, target, **keys, **rules)
    if rules.clock is None or rules.as_of is None or rules.clock >= rules.as_of:
        return alerts
    readings = _readings(site, columns, gauges)
    newest = {name: own.index[-1] for name, own in readings.items() if len(own)}
    ahead = {name: time for name, time in newest.items() if time > rules.clock}
    by_clock = assess_alerts(site.frame, target, **keys, **replace(rules, as_of=rules.clock))
    parts = [by_clock[~by_clock["station"].isin(ahead)]]
    parts += [alerts[(alerts["station"] == k) & (alerts["date"] <= t)] for k, t in ahead.items()]
    return pd.concat(parts, ignore_index=True)


def _with_held(alerts: pd.DataFrame, held: pd.DataFrame, unread: list[Any], as_of: Any) -> Any:
    """End the alerts with what is held: one row for an unread station, or in a station's last."""
    is_unread = held["station"].isin(unread)
    if not (is_unread | held["is_held"]).any():
        return alerts
    joined = alerts[~alerts["station"].isin(unread)].reset_index(drop=True)
    for own in held[held["is_held"] & ~is_unread].itertuples():
        rows = joined.index[joined["station"] == own.station]
        since_shown = rows[joined.loc[rows, "date"] >= own.last_shown].union(rows[-1:])
        joined.loc[since_shown, ["level", "since"]] = own.level, own.since
        joined.loc[rows[-1], ["health", "reason", "remark"]] = own.health, own.reason, own.reason
    rows = held.loc[is_unread, _VERDICT].assign(date=as_of, unit=alerts["unit"].cat.categories[0])
    rows = rows.astype({name: alerts[name].dtype for name in ("level", "health", "unit")})
    rows["remark"] = rows["reason"]
    joined = pd.concat([joined, rows], ignore_index=True) if len(rows) else joined
    joined.attrs = alerts.attrs
    return joined


def _absence(held: pd.DataFrame) -> list[str]:
    names = held["station"][held["is_absent"]].astype(str).tolist()
    if not names:
        return []
    more = f" and {len(names) - _MOST_NAMED} more" if names[_MOST_NAMED:] else ""
    return [
        f"{', '.join(names[:_MOST_NAMED])}{more} could not be assessed: seen before, but not in "
        "the data now. Restore the readings, or retire a station that is gone for good."
    ]


def _failure_time(assessment: Assessment, row: Any) -> FailureTime:
    if row.station in assessment.unread:
        return FailureTime("The station could not be assessed.")
    has_stations = assessment.site.stations is not None
    offsets = own_option(assessment.rules.offsets, row.station, has_stations)
    readings = assessment.readings[row.station]
    try:
        failure = predict_failure_time(readings, offsets=offsets, as_of=assessment.as_of)
    except Exception as error:
        assessment.problems.append(f"{row.station} has no failure window. {describe(error)}")
        return FailureTime("The time of failure could not be worked out.")
    if failure.status == "not_accelerating" and row.health in ("late", "stuck"):
        return FailureTime("Without live readings, acceleration cannot be ruled out.")
    if failure.status == "not_accelerating" and row.is_held:
        return FailureTime("The level is held, so acceleration cannot be ruled out.")
    return failure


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
    others. It is listed in `problems`, and has `no_data`, as has one of the last run that has left
    the table. But a level that the last run had raised falls only on newer readings, or when it is
    acknowledged.

    Parameters
    ----------
    table, target, time, station
        As in `assess_alerts`.
    alert_rules : Rules or dict, optional
        Passed to `assess_alerts`, such as `limits`, `offsets` and `as_of`.
    previous : dict, optional
        Each station's row of `station_table` at the last run, as a dict, by its name as text. Its
        `level`, `health`, `since`, `newest_reading` and `last_shown` are read.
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
        If a rule is wrong, such as a bare limit that would mean 10 m a day, or if no station can be
        read and there is no last run to hold on to.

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
    names = list(station_names(site, columns))
    memory, given = Memory.of(previous), as_rules(alert_rules)
    finder = GaugeFinder(site, pd.Index(names), given.as_of)
    own_limits = for_stations(given, lambda name: name in names).station_limits
    gauges = {gauge.name: gauge for gauge in finder.find(given.limits, own_limits)}
    absent = memory.without([*map(str, names), *gauges]).table.index
    rules, memory = _for_those_present(given, names, absent), _without_unplanned(memory, gauges)
    unreadable: dict[Any, str] = {}
    try:
        alerts = _alerts(site, target, columns, rules, gauges)
    except Exception:
        # With every reading blank, only a wrong rule or a missing column can still raise.
        _alerts(without_readings(site, columns, None), target, columns, rules, gauges)
        unreadable = find_unreadable(site, columns, rules)
        if not memory and len(unreadable) == len(names):
            raise
        site = without_readings(site, columns, list(unreadable))
        alerts = _alerts(site, target, columns, rules, gauges)

    unit = alerts.attrs["length_unit"]
    as_of = site.times.max()
    if rules.as_of is not None:
        as_of = site.clock.index([rules.as_of], "as_of")[0]
    as_read = _until(site, as_of)
    site = relative_to(as_read, target, rules.reference, rules.offsets).site
    readings = _readings(site, columns, gauges)

    def as_arrays(name: Any) -> tuple[Floats, Floats]:
        return site.clock.numbers(readings[name].index), readings[name].to_numpy()

    def hold_over(alerts: pd.DataFrame) -> pd.DataFrame:
        now = alerts.drop_duplicates("station", keep="last")[_VERDICT]
        now["sensor"] = [str(gauges[k].sensor) if k in gauges else None for k in now["station"]]
        now["newest_reading"] = [readings[name].index.max() for name in now["station"]]
        for name, cause in unreadable.items():
            reason = f"The station could not be assessed. {cause}"
            now.loc[now["station"] == name, ["since", "reason"]] = as_of, reason
        return hold(now, memory, Files(site.clock, as_of, given, as_arrays, alerts))

    held = hold_over(alerts)
    if held.empty:
        raise ValueError(f"{target!r} has no readings up to as_of, {as_of}.")
    # A held level still agrees with its neighbours, so that one's lost file lowers no other.
    needed = max(given.min_stations - _agreeing_unseen(alerts, held), 1)
    if needed < rules.min_stations:
        alerts = _alerts(as_read, target, columns, replace(rules, min_stations=needed), gauges)
        held = hold_over(alerts)

    unread = held["station"][held["is_absent"] | held["station"].isin(unreadable)].tolist()
    problems = [f"{name} could not be assessed. {cause}" for name, cause in unreadable.items()]
    problems += _absence(held)
    offsets = pd.DataFrame(columns=["station", "column", "date", "size", "estimated"])
    if rules.offsets is not None:
        keys = {"time": site.frame.index.name, "station": site.station}
        offsets = measure_offsets(site.frame, target, rules.offsets, **keys)
    assessment = Assessment(
        title=title,
        alerts=_with_held(alerts, held, unread, as_of),
        failures={},
        as_of=as_of,
        problems=problems,
        unread=unread,
        previous=previous,
        plan=limits_in_force(names, rules.limits, rules.station_limits, unit=unit, sensors=False),
        offsets=offsets,
        coordinates=read_coordinates(coordinates, problems),
        rules=given,
        site=site,
        columns=columns,
        readings=readings,
        held=held,
        gauges=gauges,
    )
    may_fail = held["sensor"].isna() & assessment.is_movement
    raised = held[may_fail & (held["level"] >= Level.WATCH)].itertuples()
    return replace(assessment, failures={r.station: _failure_time(assessment, r) for r in raised})
