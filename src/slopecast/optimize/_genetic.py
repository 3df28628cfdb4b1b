"""A real-coded genetic algorithm."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from slopecast.optimize._cube import Claim, Objective, always_new, reflect, spread_out, untried

_OVERREACH = 0.5
_MUTATION_SIZE = 0.15


def genetic_search(
    objective: Objective,
    n_dims: int,
    *,
    rng: Generator,
    population_size: int = 10,
    n_generations: int = 9,
    crossover_rate: float = 0.9,
    mutation_rate: float = 0.1,
    claim: Claim = always_new,
) -> Iterator[float]:
    """Minimise `objective` on the unit cube, yielding the best cost after each generation.

    Each parent wins a tournament of two. A child's genes are drawn between its parents' and up
    to half their distance beyond (BLX-0.5), and each may mutate by a normal step. The best of
    parents and children survive.
    """
    population = spread_out(population_size, n_dims, rng)
    costs = objective(population)
    yield float(costs.min())
    for _ in range(n_generations):
        survivors = np.argsort(costs, kind="stable")[:population_size]
        population, costs = population[survivors], costs[survivors]
        winners = rng.integers(population_size, size=(2, population_size, 2)).min(axis=-1)
        mothers, fathers = population[winners]
        crossed = rng.random((population_size, 1)) < crossover_rate
        blend = rng.uniform(-_OVERREACH, 1 + _OVERREACH, mothers.shape) * crossed
        mutated = rng.random(mothers.shape) < mutation_rate
        steps = _MUTATION_SIZE * rng.standard_normal(mothers.shape) * mutated
        children = reflect(mothers + blend * (fathers - mothers) + steps)
        children = np.array([untried(child, claim, rng) for child in children])
        population, costs = np.vstack([population, children]), np.append(costs, objective(children))
        yield float(costs.min())
