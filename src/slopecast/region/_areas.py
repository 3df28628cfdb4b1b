"""Join the points that move together into areas, and give each its numbers, level and rank."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from slopecast._utils import Flags, Floats, Integers
from slopecast.io import Points
from slopecast.region._averages import Averager
from slopecast.region._evidence import Evidence, speeding_up_alone
from slopecast.region._neighbours import ADJACENT, LEAST_POINTS, RING, Neighbours, connect
from slopecast.region._own_levels import WARNING, WATCH, AlertOptions
from slopecast.region._scan import Patch
from slopecast.region._trends import (
    CONFIRMING_SIGNIFICANCE,
    NOISY_DATE,
    SIGNIFICANCE,
    Scene,
    fit_trends,
)

_NO_AREA = -1


@dataclass(frozen=True)
class Area:
    """Points that move together. Rates are per year, and `onset` is in years before the end."""

    points: Integers
    level: int
    is_speeding_up: bool
    significance: float
    onset: float
    recent_velocity: float
    change: float
    change_error: float
    # Its mean movement, less seasons, faults and the atmosphere over the ground around it.
    series: Floats


def _labels(patches: list[Patch], evidence: Evidence, neighbours: Neighbours) -> Integers:
    """Label the points that share a patch, or that touch and move the same way."""
    direction = np.where(evidence.is_moving, evidence.direction, 0)
    for patch in reversed(patches):
        direction[patch.points] = patch.direction
    first = [patch.points for patch in patches]
    second = [np.full(len(patch.points), patch.points[0]) for patch in patches]

    moving = neighbours.rows[direction[neighbours.rows] != 0]
    _, near = neighbours.nearest(moving, ADJACENT + 1)
    is_alike = direction[near] == direction[moving, None]
    first.append(np.repeat(moving, is_alike.sum(axis=1)))
    second.append(near[is_alike])
    labels = connect(len(direction), np.concatenate(first), np.concatenate(second))
    return np.where(np.bincount(labels)[labels] >= LEAST_POINTS, labels, _NO_AREA)


def _agreed_level(evidence: Evidence, points: Integers) -> int:
    """Return the highest level that enough of the points reach by themselves."""
    levels = np.where(evidence.is_moving[points], evidence.level[points], WATCH)
    return int(np.sort(levels)[-LEAST_POINTS])


def _series_levels(series: Floats, points: Points, scene: Scene, rules: AlertOptions) -> Integers:
    """Judge each area's mean series as a station, without the scene's noisy acquisitions."""
    quiet = np.where(scene.date_noise < NOISY_DATE, series, np.nan).astype(np.float32)
    names = pd.DataFrame({"id": np.arange(len(series)).astype(str)})
    newest = rules.for_areas().newest(Points(points.dates, quiet, points.unit, names))
    # A mean of many points makes any speed-up stand out from the noise, so it gives no alarm.
    return np.minimum(newest["level"].cat.codes.to_numpy(), WARNING)


def _mean_series(
    members: list[Integers],
    labels: Integers,
    averager: Averager,
    neighbours: Neighbours,
    scene: Scene,
) -> Floats:
    """Return each area's movement, less the atmosphere around it unless that hides its change."""
    alone = np.vstack([averager.movement(rows[None, :]) for rows in members])
    contrast = alone.copy()
    for k, rows in enumerate(members):
        near = neighbours.around(rows, len(rows) * (1 + RING))
        still = near[labels[near] == _NO_AREA]
        if len(still) >= LEAST_POINTS:
            contrast[k] -= np.nan_to_num(averager.anomaly(still[None, :])[0])
    is_hidden = fit_trends(contrast, scene).significance < np.minimum(
        fit_trends(alone, scene).significance, SIGNIFICANCE
    )
    return np.where(is_hidden[:, None], alone, contrast)


def _is_steadily_raised(evidence: Evidence, points: Integers) -> Flags:
    is_raised = evidence.is_moving & (evidence.is_fast | evidence.is_over_limit)
    return is_raised[points]


def find_areas(
    points: Points,
    patches: list[Patch],
    evidence: Evidence,
    averager: Averager,
    neighbours: Neighbours,
    scene: Scene,
    rules: AlertOptions,
) -> list[Area]:
    """Return the moving areas, by level and then by speed."""
    labels = _labels(patches, evidence, neighbours)
    members = pd.Series(labels).groupby(labels).indices
    members.pop(_NO_AREA, None)
    if not members:
        return []
    own_patches: dict[int, list[Patch]] = {label: [] for label in members}
    for patch in patches:
        own_patches[labels[patch.points[0]]].append(patch)

    scene = scene.for_contrasts()
    series = _mean_series(list(members.values()), labels, averager, neighbours, scene)
    trends = fit_trends(series, scene)
    is_speeding_up = speeding_up_alone(series, trends, scene) & rules.uses_history
    is_changing = trends.significance >= CONFIRMING_SIGNIFICANCE
    levels = _series_levels(series, points, scene, rules)

    areas = []
    for k, (label, rows) in enumerate(members.items()):
        evidences = [patch.significance for patch in own_patches[label]]
        # The area as a whole, or some point by itself, must bear out what its patches show.
        is_borne_out = is_changing[k] or evidence.is_speeding_up[rows].any()
        speeds_up = bool(is_speeding_up[k] or (evidences and is_borne_out))
        if not speeds_up and _is_steadily_raised(evidence, rows).sum() < LEAST_POINTS:
            continue
        area = Area(
            points=rows,
            level=max(WATCH, _agreed_level(evidence, rows), levels[k] if speeds_up else WATCH),
            is_speeding_up=speeds_up,
            significance=max([trends.significance[k], *evidences]),
            onset=trends.onset[k] if speeds_up else np.nan,
            recent_velocity=trends.recent_velocity[k],
            change=trends.change[k],
            change_error=trends.change_error[k],
            series=series[k] - series[k][np.isfinite(series[k])][0],
        )
        areas.append(area)
    return sorted(areas, key=lambda area: (-area.level, -abs(area.recent_velocity)))
