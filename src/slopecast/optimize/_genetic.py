"""A real-coded genetic algorithm."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from slopecast._utils import Floats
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
    start: Floats | None = None,
) -> Iterator[float]:
    """Minimise `objective` on the unit cube by a genetic algorithm.

    Each parent wins a tournament of two. A child's genes are drawn between its parents' and up
    to half their distance beyond (BLX-0.5), and each may mutate by a normal step. The best of
    parents and children survive.

    Parameters
    ----------
    objective : callable
        Maps positions (member, dimension) to costs, with infinity for a failure.
    n_dims : int
        Dimensions of the cube.
    rng : numpy.random.Generator
        The source of all chance.
    population_size, crossover_rate, mutation_rate
        As in `GASearchCV`.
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
    slopecast.GASearchCV : Tune an estimator with it.

    References
    ----------
    "Exploring time series models for landslide prediction: a literature review" (2024),
    Geoenvironmental Disasters 11:25, doi:10.1186/s40677-024-00288-3, section "Hypertuning".

    Examples
    --------
    >>> def bowl(positions):
    ...     return ((positions - 0.3) ** 2).sum(axis=1)
    >>> *_, least = genetic_search(bowl, 2, rng=np.random.default_rng(0))
    >>> least < 0.01
    True
    """
    population = spread_out(population_size, n_dims, rng, start)
    costs = objective(population)
    yield float(costs.min())
    for _ in range(n_generations):
        survivors = np.argsort(costs, kind="stable")[:population_size]
        population = population[survivors]
        costs = costs[survivors]
        # The population is ranked, so the lower number wins a tournament.
        winners = rng.integers(population_size, size=(2, population_size, 2)).min(axis=-1)
        mothers, fathers = population[winners]
        crossed = rng.random((population_size, 1)) < crossover_rate
        blend = rng.uniform(-_OVERREACH, 1 + _OVERREACH, mothers.shape) * crossed
        mutated = rng.random(mothers.shape) < mutation_rate
        steps = _MUTATION_SIZE * rng.standard_normal(mothers.shape) * mutated
        children = reflect(mothers + blend * (fathers - mothers) + steps)
        children = np.array([untried(child, claim, rng) for child in children])
        population = np.vstack([population, children])
        costs = np.append(costs, objective(children))
        yield float(costs.min())
