"""Keep more rain from lowering the chance of passing a limit.

The network need not answer rain in order, and a wider interval can lower a chance that is high.
So a scenario's rain is scaled to each rung of a fixed ladder, from none to just above its own. The
chance at a rung is the highest up to it, and the scenario's lies between those of the last two.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from slopecast._utils import Floats, Integers, ratio
from slopecast.windows import Scenario

# The rungs are shares of the record's wettest step, each this many times the one before.
_LOWEST = 1 / 64
_FACTOR = 2 ** (1 / 3)


@dataclass(frozen=True)
class RainLadder:
    """A scenario at each of the `rungs`, row by row. `heights` are the rows' own wettest steps."""

    scenario: Scenario
    rungs: Floats
    heights: Floats

    @classmethod
    def of(cls, scenario: Scenario, wettest: Mapping[Any, float], n_rows: int) -> Self:
        """Scale the gauges in `wettest` together. With no rain to scale, there is one rung."""
        rains = {name: scenario[name] for name in wettest if name in scenario}
        heights = np.zeros(n_rows)
        for name, rain in rains.items():
            heights = np.fmax(heights, np.fmax.reduce(rain, axis=1) / wettest[name])
        if not heights.any():
            return cls(scenario, np.zeros(1), heights)
        n_above = np.ceil(np.log(max(heights.max() / _LOWEST, 1)) / np.log(_FACTOR))
        rungs = np.append(0, _LOWEST * _FACTOR ** np.arange(n_above + 1))
        scale = ratio(rungs, heights[:, None]).reshape(-1, 1)
        scaled = {name: paths.repeat(len(rungs), axis=0) for name, paths in scenario.items()}
        for name in rains:
            scaled[name] = scaled[name] * np.where(scaled[name] > 0, scale, 1)
        return cls(scaled, rungs, heights)

    @property
    def rows(self) -> Integers:
        """The row that each path of `scenario` is for."""
        return np.arange(len(self.heights)).repeat(len(self.rungs))

    def in_order(self, chances: Floats) -> Floats:
        """Turn each path's chances into each row's, as (row, limit)."""
        by_rung = chances.reshape(len(self.heights), len(self.rungs), -1)
        by_rung = np.maximum.accumulate(by_rung, axis=1)
        place = np.interp(self.heights, self.rungs, np.arange(len(self.rungs)))
        rows = np.arange(len(place))
        below, above = (by_rung[rows, rung(place).astype(int)] for rung in (np.floor, np.ceil))
        return below + (place % 1)[:, None] * (above - below)
