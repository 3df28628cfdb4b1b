"""Find the patches that jumped together: a sudden slip, or an unwrapping error."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from slopecast._utils import Flags, Floats, Integers
from slopecast.region._averages import Averager
from slopecast.region._neighbours import LEAST_POINTS, RING, SMALLEST_GROUP, Neighbours
from slopecast.region._scan import AGREEING_SHARE, LEAST_JUMP_MM
from slopecast.region._scene import NOISY_DATE, Scene
from slopecast.region._series_fit import MEDIAN_MAGNITUDE
from slopecast.region._trends import SIGNIFICANCE, Trends

# Some products are renewed only once a year, and each must tell what happened since the last.
JUMP_YEARS = 1.0
# One wrong cycle of phase, in C-band. A jump within this share of it from up to so many is suspect.
CYCLE_MM = 27.7
_CYCLE_SHARE, _MOST_CYCLES = 0.15, 3
# A jump is measured between the medians of up to this many dates on each side.
_SIDE_DATES = 6
# Points within about a radar cell of their middle may be one reflector, seen several times.
_CELL_M = 15.0


@dataclass(frozen=True)
class Jump:
    """Points that jumped by `size` at `time`, which is that of the first reading to show it."""

    points: Integers
    time: float
    size: float
    significance: float

    @property
    def cycles(self) -> int:
        """The wrong cycles that would explain a size in millimetres; 0 if none would."""
        count = round(abs(self.size) / CYCLE_MM)
        is_near = abs(abs(self.size) / CYCLE_MM - count) <= _CYCLE_SHARE
        return count if is_near and count <= _MOST_CYCLES else 0


def _steps(series: Floats, place: int) -> Floats:
    """Return each row's step at a date. It is NaN without a reading on either side."""
    sides = series[:, max(place - _SIDE_DATES, 0) : place], series[:, place : place + _SIDE_DATES]
    before, after = (pd.DataFrame(side.T).median().to_numpy() for side in sides)
    return after - before


def _significance(series: Floats, place: int, size: float, scene: Scene) -> float:
    """Set a step against those that the same series makes between earlier dates."""
    readings = pd.Series(series[:place]).dropna()
    after = min(np.isfinite(series[place:]).sum(), _SIDE_DATES)
    # A short record has too few windows of full length.
    window = max(min(_SIDE_DATES, len(readings) // 8), 1)
    later = readings.rolling(min(after, window)).median()
    usual = (later - readings.rolling(window).median().shift(min(after, window))).dropna()
    noise = (usual - usual.median()).abs().median() / MEDIAN_MAGNITUDE
    date_noise = scene.date_noise[place : place + _SIDE_DATES].min()
    return float(abs(size) / max(noise * date_noise, 1e-6 * abs(size)))


def _confirm(
    seeds: Integers,
    place: int,
    is_taken: Flags,
    averager: Averager,
    neighbours: Neighbours,
    scene: Scene,
) -> Jump | None:
    """Gather the points around the seeds that share their jump, and test their mean."""
    near = np.union1d(seeds, neighbours.around(seeds, len(seeds) * (1 + RING)))
    near = near[~is_taken[near]]
    steps = _steps(averager.unlevelled(near), place)
    size = pd.Series(steps[np.isin(near, seeds)]).median()
    if not abs(size) > LEAST_JUMP_MM * scene.in_mm:
        return None
    is_sharing = steps / size >= AGREEING_SHARE
    patches = neighbours.clusters(near[is_sharing])
    points = max(patches, key=lambda rows: np.isin(rows, seeds).sum(), default=seeds[:0])
    # The others were picked for their step, so only those that show it by themselves count.
    if np.isin(points, seeds).sum() < SMALLEST_GROUP or neighbours.spread(points) < _CELL_M:
        return None
    series = averager.with_faults(points)
    if len(still := near[~is_sharing]) >= LEAST_POINTS:
        series -= np.nan_to_num(averager.with_faults(still))
    size = float(_steps(series[None, :], place)[0])
    if not abs(size) > LEAST_JUMP_MM * scene.in_mm:
        return None
    significance = _significance(series, place, size, scene)
    return (
        Jump(points, scene.time[place], size, significance)
        if significance >= SIGNIFICANCE
        else None
    )


def find_jumps(
    trends: Trends, is_taken: Flags, averager: Averager, neighbours: Neighbours, scene: Scene
) -> list[Jump]:
    """Return the recent jumps of patches, among the points that are in no other area."""
    is_taken = is_taken.copy()
    rows = neighbours.rows
    rows = rows[(trends.last_read - trends.fault_time)[rows] <= JUMP_YEARS]
    rows = rows[~is_taken[rows]]
    places = np.searchsorted(scene.time, trends.fault_time[rows])
    alike = pd.Series(rows).groupby([places, np.sign(trends.fault_size[rows])])
    patches = [
        (seeds, place)
        for (place, _), own in alike
        # A noisy newest acquisition has a note of its own.
        if scene.date_noise[place:].min() < NOISY_DATE
        for seeds in neighbours.clusters(own.to_numpy())
    ]
    jumps = []
    for seeds, place in sorted(patches, key=lambda patch: -len(patch[0])):
        seeds = seeds[~is_taken[seeds]]
        if len(seeds) >= SMALLEST_GROUP and (
            jump := _confirm(seeds, place, is_taken, averager, neighbours, scene)
        ):
            is_taken[jump.points] = True
            jumps.append(jump)
    return jumps
