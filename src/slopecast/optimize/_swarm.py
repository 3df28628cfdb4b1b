"""Particle swarm optimisation."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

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
) -> Iterator[float]:
    """Minimise `objective` on the unit cube, yielding the best cost after each generation.

    Particles start at rest. Each keeps `inertia` of its velocity, and is pulled by random shares
    of `cognitive` toward its own best position and of `social` toward the swarm's.
    """
    positions = spread_out(n_particles, n_dims, rng)
    velocities, bests = np.zeros_like(positions), positions.copy()
    costs = np.array(objective(positions))
    yield float(costs.min())
    for _ in range(n_generations):
        own, shared = rng.random((2, n_particles, n_dims))
        pull = cognitive * own * (bests - positions)
        pull += social * shared * (bests[costs.argmin()] - positions)
        moved = reflect(positions + inertia * velocities + pull)
        moved = np.array([untried(position, claim, rng) for position in moved])
        positions, velocities = moved, moved - positions
        found = objective(positions)
        better = found <= costs
        bests[better], costs[better] = positions[better], found[better]
        yield float(costs.min())
