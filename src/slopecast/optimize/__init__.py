"""Minimisers on the unit cube, and non-negative least squares."""

from slopecast.optimize._cube import genetic_search, particle_swarm
from slopecast.optimize._non_negative import solve_non_negative
from slopecast.optimize._sparrow import MOVES, sparrow_search

__all__ = ["MOVES", "genetic_search", "particle_swarm", "solve_non_negative", "sparrow_search"]
