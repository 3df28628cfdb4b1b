"""Particle swarm optimisation."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from slopecast._utils import Floats
from slopecast.optimize._cube import Claim, Objective, always_new, reflect, spread_out, untried


def particle_swarm(
    objective: Objective,
    n_dims: int,
    *,
    rng: Generator,
    n_particles: int = 10,
    n_generations: int = 9,
    inertia: float = 0.5,
    cognitive: float = 1.5,
    social: float = 1.5,
    claim: Claim = always_new,
    start: Floats | None = None,
) -> Iterator[float]:
    """Minimise `objective` on the unit cube by a particle swarm.

    Parameters
    ----------
    objective : callable
        Maps positions (member, dimension) to costs, with infinity for a failure.
    n_dims : int
        Dimensions of the cube.
    rng : numpy.random.Generator
        The source of all chance.
    n_particles, inertia, cognitive, social
        As in `PSOSearchCV`.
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
    slopecast.PSOSearchCV : Tune an estimator with it.

    Notes
    -----
    Particles start at rest, and reflect at the bounds. With r and s uniform on [0, 1]::

        velocity = inertia velocity + cognitive r (own best - x) + social s (swarm's best - x)

    References
    ----------
    "Exploring time series models for landslide prediction: a literature review" (2024),
    Geoenvironmental Disasters 11:25, doi:10.1186/s40677-024-00288-3, section "Hypertuning".

    Examples
    --------
    >>> def bowl(positions):
    ...     return ((positions - 0.3) ** 2).sum(axis=1)
    >>> *_, least = particle_swarm(bowl, 2, rng=np.random.default_rng(0))
    >>> least < 0.01
    True
    """
    positions = spread_out(n_particles, n_dims, rng, start)
    velocities = np.zeros_like(positions)
    bests = positions.copy()
    costs = np.array(objective(positions))
    yield float(costs.min())
    for _ in range(n_generations):
        own, shared = rng.random((2, n_particles, n_dims))
        pull = cognitive * own * (bests - positions)
        pull += social * shared * (bests[costs.argmin()] - positions)
        moved = reflect(positions + inertia * velocities + pull)
        moved = np.array([untried(position, claim, rng) for position in moved])
        velocities = moved - positions
        positions = moved
        found = objective(positions)
        better = found <= costs
        bests[better] = positions[better]
        costs[better] = found[better]
        yield float(costs.min())
