"""Which points lie near each other."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import Delaunay, KDTree

from slopecast._utils import Flags, Floats, Integers

EARTH_RADIUS_M = 6_371_000.0
# The fewest points that can agree on an area.
LEAST_POINTS = 3
SMALLEST_GROUP = 5
# Each size of group is this many times the last, so one of them is within a factor of 1.6 of any
# area's size.
GROWTH = 2.5
# Each point is in about this many groups of a size, so that one of them sits well on any area.
OVERLAP = 4
# The ring around a group has this many times its points. A wider one has less noise of its own,
# but shares less of the group's atmosphere.
RING = 4
# Moving points lie apart if this many still ones are between them, or if the gap is over this many
# metres and this many times the spacing on its denser side.
STILL_BETWEEN = 4
GAP_M = 200.0
GAP_SPACINGS = 3.0
# A group is wide beyond this share of the scene, or beyond this spread about its middle.
WIDE_SHARE = 0.2
WIDE_M = 250.0
# A point is isolated beyond the length of most slides, and this many times the usual spacing.
ISOLATED_M = 500.0
ISOLATED_SPACINGS = 5.0


def positions(table: pd.DataFrame) -> Floats:
    """Return metres from the Earth's centre, which know no date line; NaN without coordinates."""
    degrees = table.reindex(columns=["longitude", "latitude"]).to_numpy(float)
    longitude, latitude = np.radians(degrees).T
    across = np.cos(latitude)
    directions = [across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)]
    return EARTH_RADIUS_M * np.column_stack(directions)


@dataclass(frozen=True)
class Groups:
    """Neighbourhoods of one size, as (group, point): their members, and the ring around each."""

    members: Integers
    ring: Integers


class Neighbours:
    """The points that have a place and enough readings. It speaks in the rows of all points."""

    def __init__(self, places: Floats, rows: Integers) -> None:
        self.places = places
        self.rows = rows
        self._tree = KDTree(places[rows])

    def nearest(self, rows: Integers, count: int) -> tuple[Floats, Integers]:
        """Return the distances and rows of each point's nearest points, itself among them."""
        ranks = np.arange(1, min(count, len(self.rows)) + 1)
        distances, found = self._tree.query(self.places[rows], ranks)
        return distances, self.rows[found]

    def around(self, rows: Integers, count: int) -> Integers:
        """Return the points nearest to the middle of these."""
        _, found = self._tree.query(self.places[rows].mean(axis=0), min(count, len(self.rows)))
        return self.rows[found]

    def is_isolated(self) -> Flags:
        """Say which of the points have too few others near enough to speak for them."""
        if len(self.rows) < SMALLEST_GROUP:
            return np.ones(len(self.rows), bool)
        distances, _ = self.nearest(self.rows, LEAST_POINTS)
        reach = distances[:, -1]
        return reach > max(ISOLATED_M, ISOLATED_SPACINGS * float(np.median(reach)))

    def spread(self, rows: Integers) -> float:
        """Return the root mean square of the metres from these points to their middle."""
        return float(np.sqrt(self.places[rows].var(axis=0).sum()))

    def is_wide(self, rows: Integers) -> bool:
        """Say whether these points are as wide as the atmosphere's cells, or much of the scene."""
        return self.spread(rows) > WIDE_M or len(rows) > WIDE_SHARE * len(self.rows)

    def _pairs(self, rows: Integers) -> Integers:
        """Return the natural neighbours among these points, as (pair, 2) places in `rows`."""
        places = self.places[rows]
        # The two directions that are square to the vertical.
        level = np.linalg.svd(np.median(places, axis=0)[None, :])[2][1:]
        flat = (places - places[0]) @ level.T
        # Far corners let points in a line, or in one place, be triangulated too.
        corners = 10 * (np.abs(flat).max() + 1) * np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]])
        triangles = Delaunay(np.vstack([flat, corners]), qhull_options="QJ").simplices
        pairs = np.vstack([triangles[:, :2], triangles[:, 1:], triangles[:, ::2]])
        return pairs[(pairs < len(rows)).all(axis=1)]

    def clusters(self, rows: Integers) -> list[Integers]:
        """Split points into groups with no gap or still ground inside, and drop the too small."""
        if len(rows) < LEAST_POINTS:
            return []
        places, pairs = self.places[rows], self._pairs(rows)
        spacing = self.nearest(rows, LEAST_POINTS + 1)[0][:, -1]
        lengths = np.linalg.norm(places[pairs[:, 0]] - places[pairs[:, 1]], axis=1)
        is_near = lengths <= np.maximum(GAP_M, GAP_SPACINGS * spacing[pairs].min(axis=1))
        pairs, radii = pairs[is_near], lengths[is_near] / 2
        middles = places[pairs].mean(axis=1)
        everyone, moving = (
            tree.query_ball_point(middles, radii, return_length=True)
            for tree in (self._tree, KDTree(places))
        )
        first, second = pairs[everyone - moving < STILL_BETWEEN].T
        links = coo_array((np.ones(len(first), bool), (first, second)), shape=(len(rows),) * 2)
        labels = connected_components(links, directed=False)[1]
        large = np.flatnonzero(np.bincount(labels) >= LEAST_POINTS)
        return [rows[labels == label] for label in large]

    def groups(self) -> Iterator[Groups]:
        """Yield overlapping neighbourhoods, from a few points up to the whole scene."""
        # The tree lists the points so that those near in the list are near on the ground.
        in_order = self.rows[self._tree.indices]
        size = SMALLEST_GROUP
        while size < len(self.rows):
            stride = -(-size // OVERLAP)
            _, near = self.nearest(in_order[stride // 2 :: stride], size * (1 + RING))
            yield Groups(near[:, :size], near[:, size:])
            size = round(size * GROWTH)
        yield Groups(self.rows[None, :], self.rows[None, :0])
