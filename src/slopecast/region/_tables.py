"""Lay the findings out as a table of areas and a table of points, each with its reason."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from slopecast._utils import Floats, Integers
from slopecast.alerts import LEVEL_TYPE
from slopecast.io import Points
from slopecast.region._areas import LIMIT, Area
from slopecast.region._decision import Facts, decide
from slopecast.region._levels import NO_DATA, NORMAL, SILENT, WATCH
from slopecast.region._neighbours import positions
from slopecast.region._scene import YEAR, Scene
from slopecast.region._trends import Trends

_RATE_DIGITS = 5
# Where the change is within this many standard errors, the whole record tells the velocity best.
_CHANGED_NOISES = 2.0
# Under this share of its peak, ground has slowed, however much faster it is than it used to be.
_SLOWED_SHARE = 0.7


def velocity_unit(points: Points) -> str:
    """Return the unit of the velocities."""
    return f"{points.unit}/year" if points.unit else "per year"


def _dates(points: Points, years: Floats) -> pd.DatetimeIndex:
    """Return the acquisitions at these times, which are in years before the last."""
    times = ((points.dates - points.dates[-1]) / YEAR).to_numpy()
    places = np.searchsorted(times, np.nan_to_num(years))
    return points.dates[places].where(np.isfinite(years))


def _rounded(values: Floats) -> Floats:
    """Round to a few significant digits."""
    size = np.floor(np.log10(np.abs(values), out=np.zeros_like(values), where=np.abs(values) > 0))
    scale = 10.0 ** (_RATE_DIGITS - 1 - np.maximum(size, -9))
    return np.round(values * scale) / scale


def _number(value: float) -> str:
    return (
        np.format_float_positional(value, 2, fractional=False, trim="-")
        if abs(value) < 10
        else f"{value:.0f}"
    )


def _change(before: float, peak: float, now: float, unit: str, onset: pd.Timestamp) -> str:
    """Word a change of velocity. Only what is faster than it has been has sped up."""
    since = f"{unit} since {onset:%Y-%m-%d}"
    if abs(before) < abs(peak) and abs(now) < _SLOWED_SHARE * abs(peak):
        return (
            f"went from {_number(before)} to {_number(peak)} {since}, then slowed to {_number(now)}"
        )
    verb = "sped up" if abs(now) > abs(before) else "changed velocity"
    return f"{verb} from {_number(before)} to {_number(now)} {since}"


def _jump_reason(area: Area, points: Points, onset: pd.Timestamp) -> str:
    assert area.jump
    size = f"{_number(area.jump.size)} {points.unit or ''}".strip()
    reason = f"jumped together by {size} on {onset:%Y-%m-%d}."
    if points.unit and (cycles := area.jump.cycles):
        whole = "one whole cycle" if cycles == 1 else f"{cycles} whole cycles"
        reason += f" That is near {whole} in C-band, so it may be an unwrapping error."
    if onset == points.dates[-1]:
        reason += " The next acquisition will show whether it stays."
    return reason


def _area_reason(area: Area, points: Points, onset: pd.Timestamp, is_silent: bool) -> str:
    count, unit = f"{len(area.points):,} nearby points", velocity_unit(points)
    if area.jump:
        reason = f"{count} {_jump_reason(area, points, onset)}"
    elif area.kind == LIMIT or pd.isna(onset):
        reason = f"{count} moved at {_number(area.recent_velocity)} {unit}, which is past a limit."
    else:
        rates = area.velocity_before, area.peak_velocity, area.recent_velocity
        reason = f"{count} {_change(*rates, unit, onset)}."
    if not is_silent:
        return reason
    last_read = points.dates[np.isfinite(area.series)][-1]
    return f"Silent since {last_read:%Y-%m-%d}. Until then, {reason}"


def _extent(places: Floats) -> tuple[int, float]:
    """Return which point is most central, and the length along the points' main axis."""
    centred = places - places.mean(axis=0)
    _, axes = np.linalg.eigh(centred.T @ centred)
    return int(np.argmin(np.sum(centred**2, axis=1))), float(np.ptp(centred @ axes[:, -1]))


def area_table(numbered: dict[int, Area], points: Points, facts: Facts) -> pd.DataFrame:
    """Return a row for each area, in order of rank. A silent one has no velocity now."""
    areas = list(numbered.values())

    def column(name: str) -> Floats:
        return np.array([getattr(area, name) for area in areas], float)

    is_silent = np.array([facts.is_late[area.points].mean() > 0.5 for area in areas], bool)
    now = np.where(is_silent, np.nan, column("recent_velocity"))
    unit = velocity_unit(points)
    places = positions(points.table)
    extents = [_extent(places[area.points]) for area in areas]
    centres = [area.points[central] for area, (central, _) in zip(areas, extents, strict=True)]
    degrees = points.table.reindex(index=centres, columns=["longitude", "latitude"])
    onsets = _dates(points, column("onset"))
    worded = zip(areas, onsets, is_silent, strict=True)
    reasons = [_area_reason(area, points, onset, silent) for area, onset, silent in worded]
    return pd.DataFrame(
        {
            "area": np.array(list(numbered), int),
            "level": pd.Categorical.from_codes(column("level").astype(int), dtype=LEVEL_TYPE),
            "points": np.array([len(area.points) for area in areas], int),
            "onset": onsets,
            "velocity_before": _rounded(column("velocity_before")),
            "recent_velocity": _rounded(now),
            "velocity_change": _rounded(now - column("velocity_before")),
            "velocity_change_error": _rounded(column("change_error")),
            "unit": unit,
            "significance": column("significance").round(1),
            "longitude": degrees["longitude"].to_numpy(),
            "latitude": degrees["latitude"].to_numpy(),
            "length_m": np.array([round(length) for _, length in extents], int),
            "reason": pd.array(reasons, dtype=str),
            "recent_velocity_error": _rounded(np.where(is_silent, np.nan, column("recent_error"))),
            "kind": pd.array([area.kind for area in areas], dtype=str),
            "jump": _rounded(np.array([a.jump.size if a.jump else np.nan for a in areas], float)),
            "rank": np.arange(1, len(areas) + 1),
            "state": pd.array([SILENT if silent else None for silent in is_silent], dtype=str),
        }
    )


def _lone_reasons(
    points: Points, own: pd.DataFrame, trends: Trends, scene: Scene, facts: Facts, level: Integers
) -> np.ndarray:
    """Say why each point has its level, as if it were in no area."""
    unit = velocity_unit(points)
    reasons = own["reason"].to_numpy(object).copy()
    reasons[level == NORMAL] = "No speed-up beyond chance."
    is_overruled = (level == NORMAL) & (own["level"].to_numpy() > NORMAL)
    reasons[is_overruled] = (
        "Its own readings would raise it, but neither its whole record nor its neighbours show a "
        "speed-up beyond chance."
    )
    reasons[(level == NO_DATA) & (own["level"].to_numpy() > NORMAL)] = "No recent reading."
    fault_dates = _dates(points, trends.fault_time)
    for row in np.flatnonzero(facts.has_jumped & (level <= WATCH) & ~facts.is_fast):
        size = f"{_number(trends.fault_size[row])} {points.unit or ''}".strip()
        reasons[row] = (
            f"Jumped by {size} on {fault_dates[row]:%Y-%m-%d}: an unwrapping error, a bad reading "
            "or a sudden slip."
        )
    onsets = _dates(points, trends.onset)
    for row in np.flatnonzero(facts.speeds_up):
        now, peak = trends.recent_velocity[row], trends.peak_velocity(int(row), scene)
        change = _change(now - trends.change[row], peak, now, unit, onsets[row])
        reasons[row] = f"{change[0].upper()}{change[1:]}."
    is_by_limit = (facts.limit_level > NORMAL) & (facts.limit_level >= level)
    reasons[is_by_limit] = own["limit_reason"].to_numpy(object)[is_by_limit]
    is_lowered = (level == WATCH) & (facts.own_level > WATCH) & ~facts.has_no_neighbours
    reasons[is_lowered] += " It stays at watch while no neighbours agree."
    return reasons


def station_table(
    points: Points,
    own: pd.DataFrame,
    trends: Trends,
    scene: Scene,
    facts: Facts,
    areas: dict[int, Area],
    area_rows: pd.DataFrame,
) -> pd.DataFrame:
    """Return a row for each point, in the file's order."""
    number = np.zeros(len(points), int)
    is_steady = np.zeros(len(points), bool)
    for own_number, area in areas.items():
        number[area.points], is_steady[area.points] = own_number, area.is_steady
    level = decide(facts, number > 0, is_steady)
    reasons = _lone_reasons(points, own, trends, scene, facts, level)
    has_changed = np.abs(trends.change) >= _CHANGED_NOISES * trends.change_error
    recent = np.where(has_changed, trends.recent_velocity, trends.velocity)
    for row, area in zip(area_rows.itertuples(), areas.values(), strict=True):
        rows = area.points
        reasons[rows[level[rows] <= area.level]] = f"In area {row.area}: {row.reason}"
        # A point that outruns its area keeps its own velocity.
        outruns = facts.stays_fast[rows] | (level[rows] > area.level)
        outruns &= np.abs(recent[rows]) > np.abs(area.velocities)
        carried = np.where(outruns, recent[rows], area.velocities)
        recent[rows] = np.nan if row.state == SILENT else carried
        level[rows] = np.maximum(level[rows], area.level)

    newest = _dates(points, trends.last_read)
    # When neighbours first agreed is not known from one run, so that level dates from now.
    since = own["since"].where((level == facts.own_level) & own["is_asked"], newest)
    own_level = np.where(own["is_asked"], facts.own_level, -1)
    is_jump = facts.has_jumped & own["health"].isin(["ok", "jump"])
    health = own["health"].replace("jump", "ok").mask(is_jump, "jump")
    return pd.DataFrame(
        {
            "station": points.table["id"].to_numpy(),
            "level": pd.Categorical.from_codes(level, dtype=LEVEL_TYPE),
            "since": since,
            "health": health,
            "velocity": _rounded(trends.velocity),
            "unit": velocity_unit(points),
            "velocity_error": _rounded(trends.velocity_error),
            "recent_velocity": _rounded(recent),
            "velocity_change": _rounded(trends.change),
            "velocity_change_error": _rounded(trends.change_error),
            "jumps": _rounded(trends.jumps),
            "area": pd.Series(number, dtype="Int64").mask(number == 0),
            "own_level": pd.Categorical.from_codes(own_level, dtype=LEVEL_TYPE),
            "reason": pd.array(reasons, dtype=str),
            "newest_reading": newest,
        }
    )


def previous_table(previous: Mapping[str, Mapping[str, Any]]) -> pd.DataFrame:
    """Return what the last run found of each point, by its id."""
    before = pd.DataFrame(list(previous.values()), index=pd.Index(list(previous), dtype=str))
    before = before.reindex(columns=["level", "health", "since", "area"])
    return before.assign(area=pd.to_numeric(before["area"]).astype(float))


def with_previous(
    stations: pd.DataFrame, before: pd.DataFrame, as_of: pd.Timestamp
) -> pd.DataFrame:
    """Add the last run's level and health. A level that has not changed keeps its start."""
    before = before.reindex(stations["station"]).reset_index(drop=True)
    stations = stations.copy()
    stations.insert(2, "previous_level", pd.Categorical(before["level"], dtype=LEVEL_TYPE))
    stations.insert(5, "previous_health", before["health"].astype(str))
    began = pd.to_datetime(before["since"], format="ISO8601").astype(stations["since"].dtype)
    is_unchanged = (stations["previous_level"] == stations["level"]) & (began <= as_of)
    stations["since"] = stations["since"].mask(is_unchanged & (began < stations["since"]), began)
    return stations


def with_forecast(stations: pd.DataFrame, forecast: pd.DataFrame) -> pd.DataFrame:
    """Add each point's forecast at the horizon."""
    last = forecast.drop_duplicates("station", keep="last").set_index("station")
    last = last[["date", "forecast", "lower", "upper"]].rename(columns={"date": "forecast_date"})
    return stations.join(last, on="station")


def with_attributes(stations: pd.DataFrame, points: Points) -> pd.DataFrame:
    """Add the file's own columns. One that has the name of ours is prefixed with "file_"."""
    attributes = points.table.drop(columns="id").reset_index(drop=True)
    # A GIS may not tell names apart by case.
    taken = {name.casefold() for name in stations}
    for name in attributes.columns:
        if str(name).casefold() in taken:
            renamed = f"file_{name}"
            while renamed in attributes:
                renamed = f"file_{renamed}"
            attributes = attributes.rename(columns={name: renamed})
    return stations.join(attributes)


def by_urgency(stations: pd.DataFrame, areas: pd.DataFrame) -> pd.DataFrame:
    """Put raised points first, area by area, then those without data, each by its speed."""
    codes = stations["level"].cat.codes.to_numpy()
    urgency = np.where(codes > NORMAL, codes, NORMAL - codes)
    ranks = stations["area"].map(areas.set_index("area")["rank"])
    rank = ranks.to_numpy(float, na_value=np.inf)
    speed = stations["recent_velocity"].abs().fillna(0).to_numpy()
    return stations.iloc[np.lexsort([-speed, rank, -urgency])].reset_index(drop=True)
