"""The sparrow search algorithm."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.random import Generator
from scipy.stats.qmc import LatinHypercube

from slopecast._typing import Floats
from slopecast.optimize._moves import Flock, PublishedMoves, RelativeMoves

MOVES = {"relative": RelativeMoves, "published": PublishedMoves}


def sparrow_search(
    objective: Callable[[Floats], Floats],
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
    claim: Callable[[Floats], bool] = lambda position: True,
) -> Iterator[float]:
    """Minimise `objective` on the unit cube, yielding the best cost after each generation.

    `objective` maps positions (bird, dimension) to costs, with infinity for a failure. It gets
    the first flock at once, then `batch_size` birds at a time, and every bird moves once in a
    generation. With relative moves, a position that `claim` refuses as already tried is nudged.
    """
    positions = LatinHypercube(n_dims, rng=rng).random(n_sparrows)
    n_producers = max(round(producer_share * n_sparrows), 1)
    n_scouts = min(int(np.ceil(scout_share * n_sparrows)), n_sparrows - n_producers)
    flock = Flock(positions, np.array(objective(positions)), n_producers, n_generations)
    mover = MOVES[moves](flock, rng)
    yield float(flock.costs.min())

    def move(rank: int, is_scout: bool, alarmed: bool) -> Floats:
        if is_scout:
            position = mover.scout(rank)
        else:
            position = mover.produce(rank, alarmed) if rank < n_producers else mover.follow(rank)
        position = mover.confine(position)
        for nudge in np.geomspace(0.02, 0.6, 6) if moves == "relative" else ():
            if claim(position):
                break
            position = mover.confine(position + nudge * rng.standard_normal(n_dims))
        return position

    for _ in range(n_generations):
        ranking = np.argsort(flock.costs, kind="stable")
        flock.positions, flock.costs = flock.positions[ranking], flock.costs[ranking]
        alarmed = rng.random() >= safety
        scouts = rng.choice(n_sparrows, n_scouts, replace=False)
        for start in range(0, n_sparrows, batch_size):
            ranks = np.arange(start, min(start + batch_size, n_sparrows))
            tried = np.array([move(rank, rank in scouts, alarmed) for rank in ranks.tolist()])
            costs = objective(tried)
            better = costs <= flock.costs[ranks]
            flock.positions[ranks[better]], flock.costs[ranks[better]] = (
                tried[better],
                costs[better],
            )
        yield float(flock.costs.min())
