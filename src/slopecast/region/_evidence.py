"""What one point's record shows by itself, held to the stricter test that a region needs."""

import numpy as np
import pandas as pd

from slopecast._utils import Flags, Floats, even_sample
from slopecast.alerts import WATCH_MM_A_DAY
from slopecast.records import DAYS_PER_YEAR
from slopecast.region._decision import Facts
from slopecast.region._levels import NORMAL, WARNING
from slopecast.region._own_levels import SEVERAL_DATES
from slopecast.region._scene import Scene
from slopecast.region._trends import SIGNIFICANCE, Trends, fit_trends

# A lone jump is reported for this long after it, as at any station.
JUMP_DAYS = 30.0
# A point's own warning is cleared only if its whole record shows less of a speed-up than this.
HINT_NOISES = 3.0
# A speed is passed by movement, and not by a bad reading, if the fitted velocity, or that of each
# interval, is this share of it.
SUSTAINED_SHARE = 0.5
_FAST_MM = WATCH_MM_A_DAY * DAYS_PER_YEAR
# With fewer readings, the guards may not know a point's noise yet.
_SETTLED_READINGS = 30
_SAMPLED_POINTS = 2000
_SHARED_SHARE = 1 / 3


def _speeding_up_alone(displacement: Floats, trends: Trends, scene: Scene) -> Flags:
    """Say which points speed up, by their own record, in a way that no jump explains."""
    is_speeding_up = trends.is_speeding_up()
    rows = np.flatnonzero(is_speeding_up)
    if len(rows):
        again = fit_trends(displacement[rows], scene.wary_of_jumps())
        is_speeding_up[rows] = again.confirms(trends.change[rows])
    return is_speeding_up


def _follows_the_reference(trends: Trends, scene: Scene) -> Flags:
    """Flag the points whose slight change is largely one that the median point shows too."""
    rows = even_sample(len(trends.velocity), _SAMPLED_POINTS)
    anomalies = pd.DataFrame(trends.parts.bends[rows] + trends.parts.residual[rows])
    shared = fit_trends(anomalies.median().to_numpy()[None, :], scene).change
    is_shared = shared * np.sign(trends.change) >= _SHARED_SHARE * np.abs(trends.change)
    return trends.is_slight() & is_shared


def _newest(displacement: Floats, time: Floats) -> tuple[Floats, Floats]:
    """Return the values and times that bound each series' newest few intervals; NaN for too few."""
    places = np.where(np.isfinite(displacement), np.arange(len(time), dtype=np.int32), -1)
    newest = np.sort(places, axis=1)[:, -SEVERAL_DATES - 1 :]
    moved = np.where(newest >= 0, np.take_along_axis(displacement, newest, axis=1), np.nan)
    return moved, np.where(newest >= 0, time[newest], np.nan)


def _stays_fast(displacement: Floats, scene: Scene) -> Flags:
    moved, when = _newest(displacement, scene.time)
    each = np.diff(moved) / np.diff(when)
    overall = (moved[:, -1] - moved[:, 0]) / (when[:, -1] - when[:, 0])
    is_even = (each * np.sign(overall)[:, None] >= SUSTAINED_SHARE * _FAST_MM).all(axis=1)
    return is_even & (np.abs(overall) >= _FAST_MM) & scene.in_mm


def _is_fast(trends: Trends) -> Flags:
    return trends.in_mm & (np.abs(trends.recent_velocity) >= _FAST_MM)


def _has_jumped(trends: Trends) -> Flags:
    return trends.last_read - trends.fault_time <= JUMP_DAYS / DAYS_PER_YEAR


def _is_faster(trends: Trends) -> Flags:
    return trends.change * trends.recent_velocity > 0


def _hints_at_speed_up(trends: Trends) -> Flags:
    return _is_faster(trends) & (trends.significance >= HINT_NOISES)


def may_be_raised(displacement: Floats, trends: Trends, scene: Scene) -> Flags:
    """Flag the points whose guards could matter to the decision table, or to their health."""
    is_moving = _hints_at_speed_up(trends) | _is_fast(trends) | _stays_fast(displacement, scene)
    before, last_but_one, newest = _newest(displacement, scene.time)[0][:, -3:].T
    # A zero may be a mask, and a repeat a frozen value.
    is_suspect = (newest == 0) | ((newest == last_but_one) & (newest == before))
    is_young = np.isfinite(displacement).sum(axis=1) < _SETTLED_READINGS
    return is_moving | _has_jumped(trends) | is_suspect | is_young | scene.is_short


def gather_facts(
    displacement: Floats,
    own: pd.DataFrame,
    trends: Trends,
    scene: Scene,
    has_no_neighbours: Flags,
    uses_history: bool,
) -> Facts:
    """Set each point's guards beside what its whole record shows."""
    own_level = own["level"].to_numpy()
    speed = np.abs(trends.recent_velocity)
    passing_speed = np.abs(own["velocity"].fillna(0).to_numpy()) * DAYS_PER_YEAR
    needed = np.maximum(SUSTAINED_SHARE * passing_speed, SIGNIFICANCE * trends.velocity_error)
    is_own_change = ~_follows_the_reference(trends, scene)
    return Facts(
        own_level=own_level,
        limit_level=own["limit_level"].to_numpy(),
        lasting_limit_level=own["lasting_limit_level"].to_numpy(),
        is_late=(own["health"] == "late").to_numpy(),
        is_fast=_is_fast(trends),
        stays_fast=_stays_fast(displacement, scene),
        is_sustained=speed >= needed,
        speeds_up=_speeding_up_alone(displacement, trends, scene) & is_own_change & uses_history,
        is_hinted=(own_level >= WARNING) & _hints_at_speed_up(trends) & is_own_change,
        has_jumped=_has_jumped(trends),
        has_no_neighbours=has_no_neighbours,
        is_short=np.full(len(own), scene.is_short),
    )


def is_steadily_raised(facts: Facts) -> Flags:
    """Flag the points whose movement, and no fault, passes a limit or the fixed speed."""
    is_fast = (facts.own_level > NORMAL) & (facts.is_fast | facts.stays_fast)
    return is_fast | ((facts.limit_level > NORMAL) & facts.is_sustained)


def directions(facts: Facts, trends: Trends) -> Floats:
    """Return the sign of each point's movement, if that can make an area with others; else 0."""
    is_uncleared = (facts.own_level > NORMAL) & (facts.has_no_neighbours | facts.is_short)
    is_doubtful = (facts.is_hinted | is_uncleared) & _is_faster(trends) & ~facts.has_jumped
    is_moving = facts.speeds_up | is_steadily_raised(facts) | is_doubtful
    return np.where(is_moving, np.sign(trends.recent_velocity), 0)
