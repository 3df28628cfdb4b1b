"""The readings that the network is given, and the forecasts that it is asked for."""

from dataclasses import dataclass, field

import numpy as np

from slopecast._utils import Floats, Integers
from slopecast.records import DAYS_PER_YEAR

# The triggers that the network can read. Inflows add up over time, and levels do not.
INFLOWS = ("rain", "snowmelt")
LEVELS = ("reservoir", "level", "temperature")
SLOTS = (*INFLOWS, *LEVELS)

# Named arrays, each with a row for each request.
Features = dict[str, Floats]


@dataclass(frozen=True)
class Channels:
    """Readings at a regular step, as (series, step), with NaN where there are none.

    `neighbours` is the other stations' accumulated movement, and `triggers` is by slot.
    """

    target: Floats
    neighbours: Floats | None
    triggers: dict[str, Floats]
    steps_per_year: float

    @property
    def cycle(self) -> float:
        """Steps in which a record repeats: a year, or a day if it has three readings or more."""
        steps_per_day = self.steps_per_year / DAYS_PER_YEAR
        return steps_per_day if steps_per_day > 2.5 else max(self.steps_per_year, 1.0)

    @property
    def long_memory(self) -> float:
        """Steps over which "the long run" fades: six years, within the range that training saw."""
        return float(np.clip(6 * self.steps_per_year, 40, 2500))


@dataclass(frozen=True)
class Requests:
    """Forecasts to make, each from an `origin` step at which its `series` was read.

    `horizons` is (request, horizon), in steps. `scenario` has the coming values of some slots as
    (request, step ahead), with NaN where they are unknown.
    """

    series: Integers
    origin: Integers
    horizons: Integers
    scenario: dict[str, Floats] = field(default_factory=dict)

    def now(self, values: Floats) -> Floats:
        """Return (series, step) values at each origin."""
        return values[self.series, self.origin]

    def previous(self, values: Floats, steps: int = 1) -> Floats:
        """Return (series, step) values some `steps` before each origin."""
        return values[self.series, np.maximum(self.origin - steps, 0)]

    def before(self, values: Floats, steps: Integers) -> Floats:
        """Return values `steps` before each origin; `steps` broadcasts to (..., request, any).

        Nothing after the origin can be reached, and the first step stands in for earlier ones.
        """
        origin = self.origin[:, None]
        step = np.maximum(origin - np.maximum(steps, 0), 0)
        return values.ravel().take(self.series[:, None] * values.shape[1] + step)

    def span_means(self, values: Floats, edges: Integers) -> Floats:
        """Return the mean of `values` between each two counts of steps before the origin."""
        totals = self.before(np.cumsum(np.nan_to_num(values), axis=1), edges)
        return -np.diff(totals) / np.diff(edges)

    def at_horizons(self, path: Floats) -> Floats:
        """Return a (request, step ahead) path at each horizon."""
        return np.take_along_axis(path, self.horizons - 1, axis=1)

    def sum_to_horizons(self, path: Floats) -> Floats:
        """Return a (request, step ahead) path summed up to each horizon."""
        return self.at_horizons(np.cumsum(path, axis=1))
