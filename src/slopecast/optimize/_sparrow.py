"""The sparrow search algorithm."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from slopecast._utils import Floats
from slopecast.optimize._cube import Claim, Objective, always_new, spread_out, untried
from slopecast.optimize._moves import Flock, PublishedMoves, RelativeMoves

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
