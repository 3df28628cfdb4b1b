"""Transformers that split each window into components that add up to it."""

from slopecast.decomposition._vmd import VMDDecomposer

__all__ = ["VMDDecomposer"]
