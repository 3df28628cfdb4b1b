"""Join the points that move together into areas, and give each its numbers, level and rank."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from slopecast._utils import Flags, Floats, Integers, ratio
from slopecast.io import Points
from slopecast.region._averages import Averager
from slopecast.region._decision import Facts, decide
from slopecast.region._evidence import directions, is_steadily_raised, speeding_up_alone
from slopecast.region._jumps import Jump, find_jumps
from slopecast.region._neighbours import LEAST_POINTS, RING, Neighbours
from slopecast.region._own_levels import WARNING, WATCH, AlertOptions
from slopecast.region._scan import Patch
from slopecast.region._series_fit import LEAST_READINGS, Parts
from slopecast.region._speed import present_speed
from slopecast.region._trends import (
    CONFIRMING_SIGNIFICANCE,
    NOISY_DATE,
    SIGNIFICANCE,
    YEAR,
    Scene,
    Trends,
    fit_trends,
)

SPEED_UP, LIMIT, JUMP = "speed-up", "limit", "jump"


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


def _series_levels(series: Floats, survey: Survey) -> Integers:
    """Judge each area's mean series as a station, without the scene's noisy acquisitions."""
    points = survey.points
    quiet = np.where(survey.scene.date_noise < NOISY_DATE, series, np.nan).astype(np.float32)
    names = pd.DataFrame({"id": np.arange(len(series)).astype(str)})
    newest = survey.rules.for_areas().newest(Points(points.dates, quiet, points.unit, names))
    # A mean of many points makes any speed-up stand out from the noise, so it gives no alarm.
    return np.minimum(newest["level"].cat.codes.to_numpy(), WARNING)


def _atmosphere(members: list[Integers], is_moving: Flags, survey: Survey) -> Floats:
    """Return what the still ground around each area shows."""
    around = np.zeros((len(members), len(survey.scene.time)), np.float32)
    for k, rows in enumerate(members):
        near = survey.neighbours.around(rows, len(rows) * (1 + RING))
        if len(still := near[~is_moving[near]]) >= LEAST_POINTS:
            around[k] = np.nan_to_num(survey.averager.anomaly(still[None, :])[0])
    return around


def _velocities(rows: Integers, course: Floats, mean: float, survey: Survey) -> Floats:
    """Share out an area's velocity among its points, by how much of its course each one shows."""
    own_lines = survey.trends.velocity[rows]
    anomalies, course = survey.averager.anomalies[rows], np.nan_to_num(course)
    shares = ratio(np.nan_to_num(anomalies) @ course, np.isfinite(anomalies) @ course**2)
    shares = np.maximum(shares, 0)
    shares = shares / shares.mean() if shares.any() else np.ones(len(rows))
    return own_lines + shares * (mean - own_lines.mean())


def _measure(
    members: list[Integers], kinds: list[Jump | list[Patch]], is_moving: Flags, survey: Survey
) -> list[Area]:
    """Return those of the groups that are borne out. Each has its jump, or else its patches."""
    averager, facts, scene = survey.averager, survey.facts, survey.scene.for_contrasts()
    alone = np.vstack([averager.movement(rows[None, :]) for rows in members])
    around = _atmosphere(members, is_moving, survey)
    # Ground around it that moves too would hide its change.
    needed = np.minimum(fit_trends(alone, scene).significance, SIGNIFICANCE)
    is_jump = np.array([isinstance(kind, Jump) for kind in kinds])
    around[(fit_trends(alone - around, scene).significance < needed) & ~is_jump] = 0
    series = alone - around
    trends = fit_trends(series, scene)
    speeds_up = speeding_up_alone(series, trends, scene) & survey.rules.uses_history
    # The steps that were taken out of single points may be part of a speed-up that all share.
    uncorrected = np.vstack([averager.with_faults(rows) for rows in members]) - around
    parts = fit_trends(uncorrected, scene).parts
    # Smooth seasons fit a slope's yearly surges badly, so the guards also see its readings as is.
    as_read = np.vstack([averager.as_read(rows) for rows in members]) - around
    series_levels = _series_levels(np.vstack([series, as_read]), survey).reshape(2, -1).max(axis=0)
    levels, is_steady = decide(facts, is_in_area=True), is_steadily_raised(facts)

    areas = []
    for k, (rows, found) in enumerate(zip(members, kinds, strict=True)):
        jump, shown_by = (found, [found]) if isinstance(found, Jump) else (None, found)
        # The area as a whole, or some point by itself, must bear out what its patches show.
        is_changing = trends.significance[k] >= CONFIRMING_SIGNIFICANCE
        is_borne_out = speeds_up[k] or (shown_by and (is_changing or facts.speeds_up[rows].any()))
        is_wide = survey.neighbours.is_wide(rows[None, :])[0]
        is_borne_out = is_borne_out and not (is_wide and trends.is_slight()[k])
        kind = JUMP if jump else SPEED_UP if is_borne_out else LIMIT
        if kind == LIMIT and is_steady[rows].sum() < LEAST_POINTS:
            continue
        if np.isfinite(uncorrected[k]).sum() < LEAST_READINGS:
            continue
        speed = present_speed(uncorrected[k], Parts(*(part[k] for part in parts)), scene)
        agreed = np.sort(levels[rows])[-LEAST_POINTS]
        shown = uncorrected[k] if jump else series[k]
        areas.append(
            Area(
                points=rows,
                level=max(WATCH, agreed, series_levels[k] if kind == SPEED_UP else WATCH),
                kind=kind,
                significance=np.nanmax(
                    [0, trends.significance[k], *(p.significance for p in shown_by)]
                ),
                onset=jump.time if jump else trends.onset[k] if kind == SPEED_UP else np.nan,
                velocity_before=trends.recent_velocity[k] - trends.change[k],
                recent_velocity=speed.velocity,
                recent_error=speed.error,
                change_error=np.hypot(trends.change_error[k], speed.error),
                peak_velocity=trends.peak_velocity(k, scene),
                velocities=_velocities(rows, speed.course, speed.velocity, survey),
                series=shown - shown[np.isfinite(shown)][0],
                jump=jump,
            )
        )
    return areas


def _moving_areas(patches: list[Patch], survey: Survey) -> list[Area]:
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
    kinds: list[Jump | list[Patch]] = [
        [patches[k] for k in np.unique(clearest[rows]) if k >= 0] for rows in members
    ]
    return _measure(members, kinds, direction != 0, survey) if members else []


def _jumped_areas(others: list[Area], survey: Survey) -> list[Area]:
    """Return the patches that jumped, unless someone in charge has answered that since."""
    points = survey.points
    is_moving = np.zeros(len(points), bool)
    for area in others:
        is_moving[area.points] = True
    found = find_jumps(survey.trends, is_moving, survey.averager, survey.neighbours, survey.scene)
    kinds: list[Jump | list[Patch]] = []
    members = []
    for jump in found:
        is_moving[jump.points] = True
        date = (points.dates[-1] + jump.time * YEAR).round("s")
        if not survey.rules.is_acknowledged(points.table["id"].iloc[jump.points], date):
            kinds.append(jump)
            members.append(jump.points)
    return _measure(members, kinds, is_moving, survey) if members else []


def find_areas(patches: list[Patch], survey: Survey) -> list[Area]:
    """Return the areas by level, then those that move before those that jumped, then by size."""
    areas = _moving_areas(patches, survey)
    if survey.rules.uses_history:
        areas += _jumped_areas(areas, survey)

    def urgency(area: Area) -> tuple[int, bool, float]:
        size = area.jump.size if area.jump else area.recent_velocity
        return -area.level, area.kind == JUMP, -abs(size)

    return sorted(areas, key=urgency)
