"""What the minimisers on the unit cube share."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.stats.qmc import LatinHypercube

from slopecast._utils import Floats

# Maps positions (member, dimension) to costs, with infinity for a failure.
Objective = Callable[[Floats], Floats]
# Says whether a position is new, and marks it as taken.
Claim = Callable[[Floats], bool]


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
