"""A particle swarm and a genetic algorithm, and what all minimisers on the unit cube share."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.random import Generator
from scipy.stats.qmc import LatinHypercube

from slopecast._utils import Floats

# Maps positions (member, dimension) to costs, with infinity for a failure.
Objective = Callable[[Floats], Floats]
# Says whether a position is new, and marks it as taken.
Claim = Callable[[Floats], bool]

_OVERREACH = 0.5
_MUTATION_SIZE = 0.15


def spread_out(n_members: int, n_dims: int, rng: Generator, start: Floats | None) -> Floats:
    """Return a first population: the start, if any, and a Latin hypercube."""
    if start is not None:
        return np.vstack([start, spread_out(n_members - 1, n_dims, rng, None)])
    return np.asarray(LatinHypercube(n_dims, rng=rng).random(n_members))


def reflect(position: Floats) -> Floats:
    """Bounce off the bounds."""
    return np.asarray(1 - np.abs(position % 2 - 1))


def always_new(position: Floats) -> bool:
    """Refuse no position."""
    return True


def untried(position: Floats, claim: Claim, rng: Generator) -> Floats:
    """Nudge a position, ever further, while it has been tried already."""
    for nudge in np.geomspace(0.02, 0.6, 6):
        if claim(position):
            break
        position = reflect(position + nudge * rng.standard_normal(len(position)))
    return position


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
