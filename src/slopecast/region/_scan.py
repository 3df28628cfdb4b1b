"""Find the neighbourhoods that speed up together.

A neighbourhood's mean series is tested against its own scatter through time. That scatter holds the
atmosphere, however it is correlated in space, so agreement that the atmosphere makes is no
evidence. Each neighbourhood is tested twice: against the ring of points around it, which cancels
most of the atmosphere, and as it is, which keeps a movement of the whole scene.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from slopecast._utils import Flags, Floats, Integers, ratio
from slopecast.region._averages import Averager
from slopecast.region._neighbours import LEAST_POINTS, Groups, Neighbours
from slopecast.region._scene import Scene
from slopecast.region._trends import SIGNIFICANCE, fit_trends

# A point takes part in a speed-up if it shows this share of it: nearer to moving than to still.
AGREEING_SHARE = 0.5
# A ring is itself the mover if it changes more than the group does, by this many standard errors.
RING_NOISES = 2.0
# A straight edge leaves about a third of a ring on the group's side.
EDGE_SHARE = 0.25
# No smaller movement is an unwrapping jump, even X-band's 15 mm at only half of a group's points.
LEAST_JUMP_MM = 8.0
# Beside a clearer slide, movement the other way must show by this much without the ring too.
SHADOW_NOISES = 3.0
# A slide's faint edge reaches beyond its found points, so those are sought in this many rings.
SHADOW_REACH = 4
# A median is noisier than a mean, so the middle member is asked for a little less.
MIDDLE_SIGNIFICANCE = SIGNIFICANCE - 1
# Only a neighbourhood that bends by this many of the scene's usual errors is fitted in full.
SUSPECT_NOISES = SIGNIFICANCE / 2


@dataclass(frozen=True)
class Candidate:
    """A neighbourhood whose mean series speeds up. The ring is empty if it was tested alone."""

    members: Integers
    ring: Integers
    significance: float
    direction: float
    # The speed-up's course through the dates, and the weights whose product with it is 1.
    course: Floats
    matched_filter: Floats


@dataclass(frozen=True)
class Patch:
    """Points that agree on a speed-up."""

    points: Integers
    significance: float
    direction: float


def _test(
    groups: Groups, series: Floats, averager: Averager, neighbours: Neighbours, scene: Scene
) -> tuple[list[Candidate], list[Candidate]]:
    """Return the groups whose mean anomalies, less their rings' if they have any, speed up.

    The second list has the wide ones whose change is too slight to be the ground's.
    """
    scene = scene.learned_from(series)
    rows = np.flatnonzero(scene.bends_beyond(series, SUSPECT_NOISES))
    members, ring = groups.members[rows], groups.ring[rows]
    # Smaller steps are the drift that the scene has shown, and would only cut a speed-up in pieces.
    least_step = LEAST_JUMP_MM * scene.in_mm / scene.usual_noise
    trends = fit_trends(series[rows] + averager.line(members), scene, least_step)
    is_found, is_slight = trends.is_speeding_up(), trends.is_slight()
    if ring.shape[1]:
        # A slide inside a wider subsidence may speed up against its ring while its own sum slows.
        before = trends.recent_velocity - trends.change - averager.velocity(ring)
        is_found |= trends.is_speeding_up(before)

    found, drifting = [], []
    for k in np.flatnonzero(is_found):
        course = np.nan_to_num(trends.parts.bends[k])
        weighted = course / scene.date_noise**2
        if not (energy := weighted @ course):
            continue
        candidate = Candidate(
            members=members[k],
            ring=ring[k],
            significance=trends.significance[k],
            direction=np.sign(trends.change[k]),
            course=course,
            matched_filter=weighted / energy,
        )
        if is_slight[k] and neighbours.is_wide(members[k]):
            drifting.append(candidate)
        # A slight change counts only against the ring, since the whole scene may share it.
        elif ring.shape[1] or not is_slight[k]:
            found.append(candidate)
    return found, drifting


def _scan_groups(
    groups: Groups, averager: Averager, neighbours: Neighbours, scene: Scene
) -> Iterator[tuple[list[Candidate], list[Candidate]]]:
    """Test neighbourhoods of one size, alone and against their rings."""
    series = averager.anomalies_of(groups.members)
    yield _test(Groups(groups.members, groups.ring[:, :0]), series, averager, neighbours, scene)
    if groups.ring.shape[1] >= LEAST_POINTS:
        series -= averager.anomalies_of(groups.ring)
        yield _test(groups, series, averager, neighbours, scene.for_contrasts())


def _shares(candidate: Candidate, departures: Floats) -> Floats:
    """Return how much of the candidate's course each of these series shows."""
    is_read = np.isfinite(departures)
    shown = np.where(is_read, departures, 0) @ candidate.matched_filter
    return ratio(shown, is_read @ (candidate.matched_filter * candidate.course))


def _share_error(candidate: Candidate, series: Floats) -> float:
    """Return the standard error of the share that a series shows, from its own scatter."""
    left = series - _shares(candidate, series) * candidate.course
    noise = np.sqrt(np.nansum(left**2) / max(np.isfinite(left).sum(), 1))
    return float(noise * np.linalg.norm(candidate.matched_filter))


def _is_ring_the_mover(candidate: Candidate, reference: Floats, ring_shares: Floats) -> bool:
    """Say whether the contrast comes from the ring's movement, and not from the group's."""
    backward = -_shares(candidate, reference)
    # A ring that partly sides with the group lies across an edge, of which either side may move.
    is_on_an_edge = np.mean(ring_shares >= AGREEING_SHARE) >= EDGE_SHARE
    is_clear = backward > RING_NOISES * _share_error(candidate, reference)
    return bool(backward > AGREEING_SHARE and (is_on_an_edge or is_clear))


def _confirm(candidate: Candidate, averager: Averager, is_moving: Flags) -> Patch | None:
    """Return the members that take part, unless a few points or the ring made the signal."""
    reference = np.zeros_like(candidate.course)
    middle_of_ring = 0.0
    still = candidate.ring[~is_moving[candidate.ring]]
    if len(still) < LEAST_POINTS:
        still = candidate.ring
    if len(still):
        reference = averager.anomaly(still)
        ring_shares = _shares(candidate, averager.anomalies[still] - reference)
        if _is_ring_the_mover(candidate, reference, ring_shares):
            return None
        middle_of_ring = float(np.median(ring_shares))
    shares = _shares(candidate, averager.anomalies[candidate.members] - reference) - middle_of_ring
    # The middle member must be beyond chance too, or a strong few have lent the rest their weight.
    needed = max(AGREEING_SHARE, MIDDLE_SIGNIFICANCE / candidate.significance)
    is_agreeing = shares >= AGREEING_SHARE
    if np.median(shares) < needed or is_agreeing.sum() < LEAST_POINTS:
        return None
    points = candidate.members[is_agreeing]
    return Patch(points, candidate.significance, candidate.direction)


def _is_shadow(
    candidate: Candidate, averager: Averager, neighbours: Neighbours, clearest: Floats
) -> bool:
    """Say whether it only seems to move, against the faint edge of a clearer slide in its ring.

    `clearest` is the significance of each point's clearest patch, with that patch's sign.
    """
    near = neighbours.around(candidate.members, SHADOW_REACH * max(len(candidate.ring), 1))
    if not np.any(-candidate.direction * clearest[near] > candidate.significance):
        return False
    alone = averager.anomaly(candidate.members)
    return bool(_shares(candidate, alone) < SHADOW_NOISES * _share_error(candidate, alone))


def find_patches(
    averager: Averager, neighbours: Neighbours, scene: Scene
) -> tuple[list[Patch], Flags]:
    """Return the patches that speed up, the clearest first; and the points of wide, slight ones."""
    candidates = []
    is_drifting = np.zeros(len(averager.anomalies), bool)
    for groups in neighbours.groups():
        for found, drifting in _scan_groups(groups, averager, neighbours, scene):
            candidates += found
            for one in drifting:
                # One slide also changes a wide group slightly, but most of it has no share in that.
                shares = _shares(one, averager.anomalies[one.members])
                is_drifting[one.members] |= np.median(shares) >= AGREEING_SHARE

    # Still ground beside a slide seems to move against it. So the clearest are settled first, and
    # their points are left out of later rings.
    is_moving = np.zeros(len(averager.anomalies), bool)
    clearest = np.zeros(len(is_moving))
    accepted = []
    for candidate in sorted(candidates, key=lambda one: -one.significance):
        if is_moving[candidate.members].all() or _is_shadow(
            candidate, averager, neighbours, clearest
        ):
            continue
        if patch := _confirm(candidate, averager, is_moving):
            newly_moving = patch.points[~is_moving[patch.points]]
            clearest[newly_moving] = patch.direction * patch.significance
            is_moving[newly_moving] = True
            accepted.append(candidate)
    # Each is tried again, now that all that moves around it is known.
    patches = (_confirm(candidate, averager, is_moving) for candidate in accepted)
    return [patch for patch in patches if patch], is_drifting
