"""The pretrained network's inputs, by name. docs/model-card.md explains each.

Two rules hold throughout, and tests check both:

- A forecast reads its own series up to its origin, and its own scenario. Every statistic runs
  forward from the first reading, and is then looked up at the origin.
- Inputs are free of the target's unit, zero and direction.
"""

from slopecast.neural.pretrained.features._inputs import Inputs, build_inputs, feature_names
from slopecast.neural.pretrained.features._statistics import (
    LEVELS,
    SLOTS,
    Channels,
    Requests,
    fading_mean,
)

__all__ = [
    "LEVELS",
    "SLOTS",
    "Channels",
    "Inputs",
    "Requests",
    "build_inputs",
    "fading_mean",
    "feature_names",
]
