"""Say what was set aside, and what this product cannot show."""

from collections.abc import Iterator

import numpy as np

from slopecast._utils import Flags, counted
from slopecast.io import Points
from slopecast.region._areas import Area
from slopecast.region._decision import Facts
from slopecast.region._neighbours import positions
from slopecast.region._scene import NOISY_DATE, Scene
from slopecast.region._trends import SLIGHT_CHANGE_MM, SLIGHT_MOVE_MM, Trends

# An area with this share of all points may be the reference moving, and not the ground.
WHOLE_SCENE = 0.5
_NOTED_SHARE = 0.05


def _noisy_dates(points: Points, scene: Scene) -> Iterator[str]:
    is_noisy = scene.date_noise >= NOISY_DATE
    if is_noisy.any():
        newest = f"{points.dates[is_noisy][-1]:%Y-%m-%d}"
        yield (
            f"Gave less weight to {counted(is_noisy.sum(), 'acquisition')} that the whole scene "
            f"shows as noisy, most recently {newest}. Forecasts read fitted values there."
        )
    if is_noisy[-1]:
        yield (
            f"The newest acquisition departs {scene.date_noise[-1]:.1f} times as far as usual, "
            "across the scene. It was taken for noise, but a sudden movement of the whole scene "
            "would look the same until the next one."
        )


def _reference(is_drifting: Flags, areas: dict[int, Area]) -> Iterator[str]:
    is_outside = is_drifting.copy()
    for area in areas.values():
        is_outside[area.points] = False
    if is_outside.mean() >= _NOTED_SHARE:
        yield (
            f"About {is_outside.mean():.0%} of the points share a change of under "
            f"{SLIGHT_CHANGE_MM:.0f} mm a year, or {SLIGHT_MOVE_MM:.0f} mm in all. So slight and "
            "so wide a change is more likely the product's reference point or the atmosphere "
            "than the ground, and makes no area."
        )


def notes(
    points: Points,
    scene: Scene,
    trends: Trends,
    is_drifting: Flags,
    facts: Facts,
    areas: dict[int, Area],
) -> Iterator[str]:
    """Yield a sentence for each thing that a reader of the results should know."""
    if points.unit is None:
        yield (
            "The unit of length is not known, so rates are in the file's own unit a year, and no "
            "speed is raised for being fast. Give the unit."
        )
    if unplaced := np.isnan(positions(points.table)).any(axis=1).sum():
        yield (
            f"There are no coordinates for {counted(unplaced, 'point')}. Each was judged alone: "
            "such points form no area, and chance raises some of them."
        )
    if scene.is_short:
        yield (
            "The record is under two years long, so a slow speed-up cannot yet be told from a "
            "seasonal swing. Only a marked one makes an area, and chance puts some points on watch."
        )
    yield from _reference(is_drifting, areas)
    yield from _noisy_dates(points, scene)
    if jumped := np.count_nonzero(np.nan_to_num(trends.jumps)):
        yield (
            f"Took jumps out of the velocities of {counted(jumped, 'point')}; the column 'jumps' "
            "has their sum. They stay in the forecasts."
        )
    jumped_alone = facts.has_jumped.copy()
    for area in areas.values():
        jumped_alone[area.points] = False
    if recent := jumped_alone.sum():
        yield (
            f"{counted(recent, 'point')} outside the areas jumped in the last month. With no "
            "neighbours that did the same, that is most often an unwrapping error or a bad reading."
        )
    for number, area in areas.items():
        if len(area.points) > WHOLE_SCENE * len(points):
            yield (
                f"Area {number} holds most of the scene. Either the ground moves as a whole, or "
                "the product's reference point does."
            )
