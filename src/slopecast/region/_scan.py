"""Find the neighbourhoods that speed up together.

A neighbourhood's mean series is tested against its own scatter through time. That scatter holds the
atmosphere, however it is correlated in space, so agreement that the atmosphere makes is no
evidence. Each neighbourhood is tested twice: against the ring of points around it, which cancels
most of the atmosphere, and as it is, which keeps a movement of the whole scene.
"""

from dataclasses import dataclass

import numpy as np

from slopecast._utils import Flags, Floats, Integers, ratio
from slopecast.region._averages import Averager
from slopecast.region._neighbours import LEAST_POINTS, Groups, Neighbours
from slopecast.region._trends import SIGNIFICANCE, Scene, Trends, fit_trends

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


@dataclass(frozen=True)
class Candidate:
    """A neighbourhood whose mean series speeds up. The ring is empty if it was tested alone."""

    members: Integers
    ring: Integers
    significance: float
    direction: float
    # How far the speed-up has moved it.
    moved: float
    # The speed-up's course through the dates, and the weights whose product with it is 1.
    course: Floats
    matched_filter: Floats
    scene: Scene
    # The standard error of the share of that course which the ring shows.
    ring_error: float


@dataclass(frozen=True)
class Patch:
    """Points that agree on a speed-up."""

    points: Integers
    significance: float
    direction: float


def _candidates(
    groups: Groups, trends: Trends, is_found: Flags, scene: Scene, noise: Floats
) -> list[Candidate]:
    found = []
    for k in np.flatnonzero(is_found):
        course = np.nan_to_num(trends.parts.bends[k])
        weighted = course / scene.date_noise**2
        energy = weighted @ course
        if energy > 0:
            found.append(
                Candidate(
                    members=groups.members[k].copy(),
                    ring=groups.ring[k].copy(),
                    significance=trends.significance[k],
                    direction=np.sign(trends.change[k]),
                    moved=abs(trends.change[k] * trends.onset[k]),
                    course=course,
                    scene=scene,
                    matched_filter=weighted / energy,
                    ring_error=noise[k] / np.sqrt(energy),
                )
            )
    return found


def _wide_ones(is_chosen: Flags, groups: Groups, neighbours: Neighbours) -> Flags:
    is_wide = is_chosen.copy()
    is_wide[is_chosen] = neighbours.is_wide(groups.members[is_chosen])
    return is_wide


def _scan_groups(
    groups: Groups, averager: Averager, neighbours: Neighbours, scene: Scene, n_jobs: int | None
) -> tuple[list[Candidate], list[Candidate]]:
    """Test neighbourhoods of one size, alone and against their rings.

    The second list has the wide ones whose change is too slight to be the ground's.
    """
    series = averager.movement(groups.members)
    alone_scene = scene.weighed_on(series)
    alone = fit_trends(series, alone_scene, pooled=True, n_jobs=n_jobs)
    ringless = Groups(groups.members, groups.ring[:, :0])
    # A slight change counts only against the ring, since the whole scene may share it.
    is_found, is_slight = alone.is_speeding_up(), alone.is_slight()
    found = _candidates(ringless, alone, is_found & ~is_slight, alone_scene, alone.noise)
    is_drifting = _wide_ones(is_found & is_slight, groups, neighbours)
    drifting = _candidates(ringless, alone, is_drifting, alone_scene, alone.noise)
    if groups.ring.shape[1] < LEAST_POINTS:
        return found, drifting

    noise = alone.noise
    # Its parts are as large as the product.
    del alone
    series -= averager.anomaly(groups.ring)
    ring_scene = scene.for_contrasts().weighed_on(series)
    contrast = fit_trends(series, ring_scene, pooled=True, n_jobs=n_jobs)
    # A slide inside a wider subsidence may speed up against its ring while its own sum slows.
    before = contrast.recent_velocity - contrast.change - averager.velocity(groups.ring)
    is_found = contrast.is_speeding_up() | contrast.is_speeding_up(before)
    is_drifting = _wide_ones(is_found & contrast.is_slight(), groups, neighbours)
    found += _candidates(groups, contrast, is_found & ~is_drifting, ring_scene, noise)
    return found, drifting + _candidates(groups, contrast, is_drifting, ring_scene, noise)


def _shares(candidate: Candidate, departures: Floats) -> Floats:
    """Return how much of the candidate's course each of these series shows."""
    is_read = np.isfinite(departures)
    shown = np.where(is_read, departures, 0) @ candidate.matched_filter
    return ratio(shown, is_read @ (candidate.matched_filter * candidate.course))


def _shows_with_faults(candidate: Candidate, averager: Averager, still: Integers) -> bool:
    """Say whether the speed-up remains when the points' own faults are left in.

    A jump of a whole patch is found at some of its points only, and not always on the same date.
    What that leaves in their mean can look like a speed-up. Untouched, it is one clean jump.
    """
    series = averager.with_faults(candidate.members)
    if len(still):
        series -= averager.with_faults(still)
    scene = candidate.scene
    if candidate.moved >= LEAST_JUMP_MM or not scene.in_mm:
        scene = scene.wary_of_jumps()
    return bool(fit_trends(series[None, :], scene).confirms(candidate.direction)[0])


def _is_ring_the_mover(candidate: Candidate, reference: Floats, ring_shares: Floats) -> bool:
    """Say whether the contrast comes from the ring's movement, and not from the group's."""
    backward = -_shares(candidate, reference[None, :])[0]
    # A ring that partly sides with the group lies across an edge, of which either side may move.
    is_on_an_edge = np.mean(ring_shares >= AGREEING_SHARE) >= EDGE_SHARE
    is_clear = backward > RING_NOISES * candidate.ring_error
    return bool(backward > AGREEING_SHARE and (is_on_an_edge or is_clear))


def _confirm(candidate: Candidate, averager: Averager, is_moving: Flags) -> Patch | None:
    """Return the members that take part, unless a few points or the ring made the signal."""
    reference = np.zeros_like(candidate.course)
    middle_of_ring = 0.0
    still = candidate.ring[~is_moving[candidate.ring]]
    if len(still) < LEAST_POINTS:
        still = candidate.ring
    if len(still):
        reference = averager.anomaly(still[None, :])[0]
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
    if not _shows_with_faults(candidate, averager, still):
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
    own_share = _shares(candidate, averager.anomaly(candidate.members[None, :]))[0]
    return bool(own_share < SHADOW_NOISES * candidate.ring_error)


def find_patches(
    averager: Averager, neighbours: Neighbours, scene: Scene, n_jobs: int | None
) -> tuple[list[Patch], Flags]:
    """Return the patches that speed up, the clearest first; and the points of wide, slight ones."""
    candidates = []
    is_drifting = np.zeros(len(averager.anomalies), bool)
    for groups in neighbours.groups():
        found, drifting = _scan_groups(groups, averager, neighbours, scene, n_jobs)
        candidates += found
        for one in drifting:
            # One slide also gives a wide group a slight change, which most of it does not share.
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
