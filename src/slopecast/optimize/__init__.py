"""Minimisers on the unit cube."""

from slopecast.optimize._sparrow import sparrow_search

__all__ = ["sparrow_search"]
