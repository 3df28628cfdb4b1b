"""Read the limits whose chance of being passed is asked for, and keep those chances in order.

The network need not answer rain in order, and a wider interval can lower a chance that is high.
So a scenario's rain is scaled to each rung of a fixed ladder, from none to just above its own. The
chance at a rung is the highest up to it, and the scenario's lies between those of the last two.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from slopecast._utils import Floats, Integers, ratio
from slopecast.windows import Scenario

# The rungs are shares of the record's wettest step, each this many times the one before.
_LOWEST = 1 / 64
_FACTOR = 2 ** (1 / 3)


@dataclass(frozen=True)
class Limits:
    """Any number of limits for each station. The first four fields have an entry for each limit."""

    station: Integers
    limit: Floats
    ahead: Integers
    slot: Integers
    n_stations: int

    @classmethod
    def read(cls, given: Any, ahead: int | None, stations: pd.Index, horizon: int) -> Self:
        """Accept a number, a dict by station or a table; leave out stations with no forecast."""
        if isinstance(given, Mapping):
            table = pd.DataFrame({"station": list(given), "limit": list(given.values())})
        elif isinstance(given, pd.DataFrame):
            table = given
        else:
            table = pd.DataFrame({"station": stations, "limit": given})
        if not {"station", "limit"} <= set(table.columns):
            raise ValueError("A table of limits needs the columns 'station' and 'limit'.")
        steps = np.asarray(table.get("ahead", horizon if ahead is None else ahead))
        if not np.isin(steps, np.arange(1, horizon + 1)).all():
            raise ValueError(f"ahead must be a whole number of steps from 1 to {horizon}.")
        station = stations.get_indexer(table["station"])
        kept = station >= 0
        if not kept.any():
            raise ValueError("limit names no station that has a forecast.")
        station = station[kept]
        limit = table["limit"].to_numpy(float)[kept]
        steps = np.broadcast_to(steps, len(kept))[kept].astype(int)
        slot = pd.Series(station).groupby(station).cumcount().to_numpy()
        return cls(station, limit, steps, slot, len(stations))

    def by_station(self) -> tuple[Floats, Integers]:
        """Return the limits and their steps as (station, slot); a spare slot is never passed."""
        shape = self.n_stations, self.slot.max() + 1
        limits = np.full(shape, np.inf)
        steps = np.ones(shape, dtype=int)
        limits[self.station, self.slot] = self.limit
        steps[self.station, self.slot] = self.ahead
        return limits, steps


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
