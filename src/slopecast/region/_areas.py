"""Join the points that move together into areas, and give each its numbers, level and rank."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from slopecast._utils import Flags, Floats, Integers, ratio
from slopecast.io import Points
from slopecast.region._averages import Averager
from slopecast.region._decision import Facts, decide
from slopecast.region._evidence import directions, is_steadily_raised
from slopecast.region._jumps import Jump, find_jumps
from slopecast.region._levels import WARNING, WATCH
from slopecast.region._neighbours import LEAST_POINTS, RING, Neighbours
from slopecast.region._own_levels import AlertOptions
from slopecast.region._scan import Patch
from slopecast.region._scene import NOISY_DATE, YEAR, Scene
from slopecast.region._series_fit import LEAST_READINGS, Parts
from slopecast.region._speed import present_speed
from slopecast.region._trends import SIGNIFICANCE, Trends, fit_trends

SPEED_UP, LIMIT, JUMP = "speed-up", "limit", "jump"
# Once this share of a group's points show a jump by themselves, a speed-up must clearly beat one.
_JUMPED_SHARE = 0.25
# A point outruns its area at this many times its share of the area's velocity.
_OUTRUNNING = 1.5


@dataclass(frozen=True)
class Area:
    """Points that move together. Rates are per year, and `onset` is in years before the end."""

    points: Integers
    level: int
    kind: str
    significance: float
    onset: float
    velocity_before: float
    recent_velocity: float
    recent_error: float
    change_error: float
    # The fastest that it has been since the onset.
    peak_velocity: float
    # The velocity now of each of its points.
    velocities: Floats
    # Which of them keep pace with a steady acceleration.
    is_steady: Flags
    # Its mean movement, less seasons, faults and the atmosphere over the ground around it.
    series: Floats
    jump: Jump | None


@dataclass(frozen=True)
class Survey:
    """All that was measured of a product, from which its areas are made."""

    points: Points
    scene: Scene
    trends: Trends
    facts: Facts
    averager: Averager
    neighbours: Neighbours
    rules: AlertOptions


@dataclass(frozen=True)
class _Means:
    """A group's mean movement: less seasons and faults, less seasons only, and with both."""

    cleaned: Floats
    with_faults: Floats
    as_read: Floats
    # Those of `cleaned`, as the one row.
    trends: Trends


def _guards_levels(means: list[_Means], survey: Survey) -> Integers:
    """Judge each group's mean as a station, without the scene's noisy acquisitions."""
    # Smooth seasons fit a slope's yearly surges badly, so the guards also see its readings as is.
    series = np.array([one for mean in means for one in (mean.cleaned, mean.as_read)])
    points = survey.points
    quiet = np.where(survey.scene.date_noise < NOISY_DATE, series, np.nan).astype(np.float32)
    names = pd.DataFrame({"id": np.arange(len(series)).astype(str)})
    newest = survey.rules.for_areas().newest(Points(points.dates, quiet, points.unit, names))
    # A mean of many points makes any speed-up stand out from the noise, so it gives no alarm.
    return np.minimum(newest["level"].cat.codes.to_numpy(), WARNING).reshape(-1, 2).max(axis=1)


def _means(rows: Integers, is_moving: Flags, survey: Survey, *, has_jumped: bool) -> _Means:
    """Average a group, and take out the atmosphere that the still ground around it shows."""
    averager, scene = survey.averager, survey.scene.for_contrasts()
    anomaly, line = averager.anomaly(rows), averager.line(rows)
    near = survey.neighbours.around(rows, len(rows) * (1 + RING))
    still = near[~is_moving[near]]
    around = np.nan_to_num(averager.anomaly(still)) if len(still) >= LEAST_POINTS else 0
    alone, against = fit_trends(np.array([anomaly, anomaly - around]) + line, scene).significance
    # Ground around it that moves too would hide its change.
    added = line if against < min(alone, SIGNIFICANCE) and not has_jumped else line - around
    return _Means(
        cleaned=anomaly + added,
        with_faults=averager.with_faults(rows) + added,
        as_read=averager.with_seasons(rows) + added,
        trends=fit_trends((anomaly + added)[None, :], scene),
    )


def _velocities(rows: Integers, course: Floats, mean: float, survey: Survey) -> Floats:
    """Share out an area's velocity among its points, by how much of its course each one shows."""
    own_lines = survey.trends.velocity[rows]
    anomalies, course = survey.averager.anomalies[rows], np.nan_to_num(course)
    shares = ratio(np.nan_to_num(anomalies) @ course, np.isfinite(anomalies) @ course**2)
    shares = np.maximum(shares, 0)
    shares = shares / shares.mean() if shares.any() else np.ones(len(rows))
    return own_lines + shares * (mean - own_lines.mean())


def _speeds_up(rows: Integers, patches: list[Patch], means: _Means, survey: Survey) -> bool:
    """Say whether a group as a whole bears out a speed-up, and one that no jump explains."""
    trends, scene = means.trends, survey.scene.for_contrasts()
    is_drift = trends.is_slight()[0] and survey.neighbours.is_wide(rows)
    if is_drift or not survey.rules.uses_history:
        return False
    if patches and survey.facts.speeds_up[rows].sum() >= LEAST_POINTS:
        return True
    if not patches and not trends.is_speeding_up()[0]:
        return False
    # A jump of a whole patch is found at some of its points only, and not always on the same date.
    # What that leaves in their mean can look like a speed-up. Untouched, it is one clean jump.
    has_jumped = survey.trends.fault_time[rows] >= trends.onset[0]
    if has_jumped.mean() >= _JUMPED_SHARE:
        scene = scene.wary_of_jumps()
    direction = patches[0].direction if patches else trends.change[0]
    return bool(fit_trends(means.with_faults[None, :], scene).confirms(direction)[0])


def _area(
    rows: Integers, found: Jump | list[Patch], means: _Means, guards_level: int, survey: Survey
) -> Area | None:
    """Measure a group that has jumped or moves, unless that is not borne out."""
    jump, shown_by = (found, [found]) if isinstance(found, Jump) else (None, found)
    trends, scene = means.trends, survey.scene.for_contrasts()
    if np.isfinite(means.with_faults).sum() < LEAST_READINGS:
        return None
    if isinstance(found, Jump):
        kind, onset, shown = JUMP, found.time, means.with_faults
    elif _speeds_up(rows, found, means, survey):
        kind, onset, shown = SPEED_UP, trends.onset[0], means.cleaned
    elif is_steadily_raised(survey.facts)[rows].sum() >= LEAST_POINTS:
        kind, onset, shown = LIMIT, np.nan, means.cleaned
    else:
        return None

    # The steps that were taken out of single points may be part of a speed-up that all share.
    parts = Parts._make(part[0] for part in scene.fit(means.with_faults[None, :])[1])
    speed = present_speed(means.with_faults, parts, scene)
    velocities = _velocities(rows, trends.parts.bends[0], speed.velocity, survey)
    # A point more or less at its edge would change the mean.
    error = np.hypot(speed.error, np.std(velocities) / np.sqrt(len(rows)))
    keeps_pace = np.abs(survey.trends.recent_velocity[rows]) <= _OUTRUNNING * np.abs(velocities)
    is_steady = keeps_pace & (kind == SPEED_UP) & speed.is_steady
    levels = decide(survey.facts.of(rows), is_in_area=True, is_steady=is_steady)
    return Area(
        points=rows,
        level=max(WATCH, np.sort(levels)[-LEAST_POINTS], guards_level if kind == SPEED_UP else 0),
        kind=kind,
        significance=np.nanmax([0, *trends.significance, *(p.significance for p in shown_by)]),
        onset=onset,
        velocity_before=trends.recent_velocity[0] - trends.change[0],
        recent_velocity=speed.velocity,
        recent_error=error,
        change_error=np.hypot(trends.change_error[0], error),
        peak_velocity=trends.peak_velocity(0, scene),
        velocities=velocities,
        is_steady=is_steady,
        series=shown - shown[np.isfinite(shown)][0],
        jump=jump,
    )


def _moving_areas(patches: list[Patch], survey: Survey) -> list[Area | None]:
    """Return the areas of points that lie together and move the same way."""
    direction, neighbours = directions(survey.facts, survey.trends), survey.neighbours
    clearest = np.full(len(direction), -1)
    for k, patch in reversed(list(enumerate(patches))):
        direction[patch.points], clearest[patch.points] = patch.direction, k
    members = [
        rows
        for sign in (-1, 1)
        for rows in neighbours.clusters(neighbours.rows[direction[neighbours.rows] == sign])
    ]
    if not members:
        return []
    means = [_means(rows, direction != 0, survey, has_jumped=False) for rows in members]
    return [
        _area(rows, [patches[k] for k in np.unique(clearest[rows]) if k >= 0], mean, level, survey)
        for rows, mean, level in zip(members, means, _guards_levels(means, survey), strict=True)
    ]


def _jumped_areas(others: list[Area], survey: Survey) -> list[Area | None]:
    """Return the patches that jumped, unless someone in charge has answered that since."""
    points = survey.points
    is_moving = np.zeros(len(points), bool)
    for area in others:
        is_moving[area.points] = True
    found = find_jumps(survey.trends, is_moving, survey.averager, survey.neighbours, survey.scene)
    for jump in found:
        is_moving[jump.points] = True
    areas = []
    for jump in found:
        date = (points.dates[-1] + jump.time * YEAR).round("s")
        if not survey.rules.is_acknowledged(points.table["id"].iloc[jump.points], date):
            means = _means(jump.points, is_moving, survey, has_jumped=True)
            areas.append(_area(jump.points, jump, means, WATCH, survey))
    return areas


def find_areas(patches: list[Patch], survey: Survey) -> list[Area]:
    """Return the areas by level, then those that move before those that jumped, then by size."""
    areas = [area for area in _moving_areas(patches, survey) if area]
    if survey.rules.uses_history:
        areas += [area for area in _jumped_areas(areas, survey) if area]

    def urgency(area: Area) -> tuple[int, bool, float]:
        size = area.jump.size if area.jump else area.recent_velocity
        return -area.level, area.kind == JUMP, -abs(size)

    return sorted(areas, key=urgency)
