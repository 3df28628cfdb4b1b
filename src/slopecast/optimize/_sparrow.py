"""The sparrow search algorithm. Ranks count from 0, the best; costs are minimised."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from slopecast._utils import Floats
from slopecast.optimize._cube import Claim, Objective, always_new, reflect, spread_out, untried

# Widths of the relative moves' random steps, in spreads of the flock. Most birds refine the best
# position; the alarmed and the hungry go far enough to leave its neighbourhood.
_FINE = 0.25
_FORAGING = 0.5
_ALARMED = 2
_HUNGRY = 3
# A bird lands about this share of its own distance from the best.
_APPROACH = 0.5
# The paper's guard against dividing by a difference of 0.
_EPSILON = 1e-50


@dataclass
class Flock:
    """Each bird's best position so far and its cost, ranked at the start of the generation."""

    positions: Floats
    costs: Floats
    n_producers: int
    n_generations: int

    @property
    def best(self) -> Floats:
        """The best position, including finds of this generation."""
        return self.positions[self.costs.argmin()]

    def is_hungry(self, rank: int) -> bool:
        """Say whether a follower is in the worse half, which flies off to feed elsewhere."""
        return rank + 1 > len(self.costs) / 2


class PublishedMoves:
    """Equations 7 to 9 of the paper, with their misprints corrected."""

    def __init__(self, flock: Flock, rng: Generator) -> None:
        self.flock = flock
        self.rng = rng

    def produce(self, rank: int, alarmed: bool) -> Floats:
        """Forage, or flee when alarmed."""
        here = self.flock.positions[rank]
        if alarmed:
            return here + self.rng.standard_normal()
        patience = (1 - self.rng.random()) * self.flock.n_generations
        return np.asarray(here * np.exp(-(rank + 1) / patience))

    def follow(self, rank: int) -> Floats:
        """Join the best producer, or fly off when hungry."""
        flock = self.flock
        here = flock.positions[rank]
        if flock.is_hungry(rank):
            worst = flock.positions[flock.costs.argmax()]
            return np.asarray(self.rng.standard_normal() * np.exp((worst - here) / (rank + 1) ** 2))
        producer = flock.positions[flock.costs[: flock.n_producers].argmin()]
        signs = self.rng.choice([-1, 1], len(here))
        return np.asarray(producer + np.mean(np.abs(here - producer) * signs))

    def scout(self, rank: int) -> Floats:
        """Move toward the best bird; the best moves relative to the worst."""
        flock = self.flock
        here = flock.positions[rank]
        if flock.costs[rank] > flock.costs.min():
            return flock.best + self.rng.standard_normal() * np.abs(here - flock.best)
        worst = flock.costs.argmax()
        lead = flock.costs[rank] - flock.costs[worst] if np.isfinite(flock.costs[rank]) else 0
        away = np.abs(here - flock.positions[worst])
        return np.asarray(here + self.rng.uniform(-1, 1) * away / (lead + _EPSILON))

    def confine(self, position: Floats) -> Floats:
        """Stop at the bounds."""
        return np.clip(position, 0, 1)


class RelativeMoves(PublishedMoves):
    """The same roles, measured from the best bird, so that no corner of the cube attracts."""

    def _scatter(self, width: float) -> Floats:
        """Draw a step in proportion to the better half's spread about the best bird."""
        flock = self.flock
        better = flock.positions[np.argsort(flock.costs)[: max(len(flock.costs) // 2, 2)]]
        variance = np.mean((better - flock.best) ** 2, axis=0)
        # Pooling keeps a coordinate from freezing when the birds happen to agree on it.
        spread = np.sqrt((variance + variance.mean()) / 2)
        return np.asarray(width * spread * self.rng.standard_normal(len(spread)))

    def produce(self, rank: int, alarmed: bool) -> Floats:
        """Search beyond the best bird, away from the flock; search widely when alarmed."""
        flock = self.flock
        if alarmed:
            return flock.best + self._scatter(_ALARMED)
        onward = flock.best - flock.positions.mean(axis=0)
        return flock.best + self.rng.random() * onward + self._scatter(_FORAGING)

    def follow(self, rank: int) -> Floats:
        """Land beside the best bird; when hungry, fly off along one coordinate."""
        flock = self.flock
        best = flock.best.copy()
        if flock.is_hungry(rank):
            axis = self.rng.integers(len(best))
            best[axis] += self._scatter(_HUNGRY)[axis]
            return best + self._scatter(_FINE)
        signs = self.rng.choice([-1, 1], len(best))
        reach = np.abs(flock.positions[rank] - best)
        return best + _APPROACH * signs * reach + self._scatter(_FINE)

    def scout(self, rank: int) -> Floats:
        """Move toward the best bird."""
        best = self.flock.best
        reach = np.abs(self.flock.positions[rank] - best)
        draws = self.rng.standard_normal(len(best))
        return best + _APPROACH * draws * reach + self._scatter(_FINE)

    def confine(self, position: Floats) -> Floats:
        """Reflect at the bounds."""
        return reflect(position)


MOVES = {"relative": RelativeMoves, "published": PublishedMoves}


def sparrow_search(
    objective: Objective,
    n_dims: int,
    *,
    rng: Generator,
    n_sparrows: int = 10,
    n_generations: int = 9,
    moves: str = "relative",
    producer_share: float = 0.2,
    scout_share: float = 0.1,
    safety: float = 0.8,
    batch_size: int = 2,
    claim: Claim = always_new,
    start: Floats | None = None,
) -> Iterator[float]:
    """Minimise `objective` on the unit cube by sparrow search.

    `objective` gets the first flock at once, then `batch_size` birds at a time. Every bird moves
    once in a generation, and keeps the better of its two positions.

    Parameters
    ----------
    objective : callable
        Maps positions (member, dimension) to costs, with infinity for a failure.
    n_dims : int
        Dimensions of the cube.
    rng : numpy.random.Generator
        The source of all chance.
    n_sparrows, moves, producer_share, scout_share, safety, batch_size
        As in `SSASearchCV`.
    n_generations : int, default=9
        Rounds of moves after the first population, which is a Latin hypercube.
    claim : callable, optional
        Says whether a position is new, and marks it as taken. One that it refuses is nudged.
    start : ndarray of shape (n_dims,), optional
        A position to include in the first population.

    Yields
    ------
    float
        The least cost so far, after the first population and after each generation.

    See Also
    --------
    slopecast.SSASearchCV : Tune an estimator with it.

    Notes
    -----
    The published moves, with their misprints corrected, take the bird of rank i at x to::

        producer            x exp(-i / (u n_generations)), or x + q when alarmed      (7)
        follower            best producer + mean(s |x - best producer|)               (8)
          in the worse half q exp((worst - x) / i^2)
        scout               best + q |x - best|                                       (9)
          if it is the best x + k |x - worst| / (its cost - the worst cost)

    u is uniform on (0, 1], k on [-1, 1], q is standard normal, and s holds random signs. These
    pull toward the origin. The relative moves keep the roles, start from the best bird, scale
    random steps by the flock's spread, and reflect at the bounds.

    References
    ----------
    Wang, Ao, Wang, Zhang and Zhang (2024), Scientific Reports, doi:10.1038/s41598-024-59517-2,
    equations 7 to 9.

    Examples
    --------
    >>> def bowl(positions):
    ...     return ((positions - 0.3) ** 2).sum(axis=1)
    >>> *_, least = sparrow_search(bowl, 2, rng=np.random.default_rng(0))
    >>> least < 0.01
    True
    """
    positions = spread_out(n_sparrows, n_dims, rng, start)
    n_producers = max(round(producer_share * n_sparrows), 1)
    n_scouts = min(int(np.ceil(scout_share * n_sparrows)), n_sparrows - n_producers)
    flock = Flock(positions, np.array(objective(positions)), n_producers, n_generations)
    mover = MOVES[moves](flock, rng)
    yield float(flock.costs.min())

    def move(rank: int, is_scout: bool, alarmed: bool) -> Floats:
        if is_scout:
            position = mover.scout(rank)
        elif rank < n_producers:
            position = mover.produce(rank, alarmed)
        else:
            position = mover.follow(rank)
        position = mover.confine(position)
        return untried(position, claim, rng) if moves == "relative" else position

    for _ in range(n_generations):
        ranking = np.argsort(flock.costs, kind="stable")
        flock.positions = flock.positions[ranking]
        flock.costs = flock.costs[ranking]
        alarmed = rng.random() >= safety
        scouts = rng.choice(n_sparrows, n_scouts, replace=False)
        for first in range(0, n_sparrows, batch_size):
            ranks = np.arange(first, min(first + batch_size, n_sparrows))
            tried = np.array([move(rank, rank in scouts, alarmed) for rank in ranks.tolist()])
            costs = objective(tried)
            better = costs <= flock.costs[ranks]
            flock.positions[ranks[better]] = tried[better]
            flock.costs[ranks[better]] = costs[better]
        yield float(flock.costs.min())
