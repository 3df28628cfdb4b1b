"""The readings and requests that the network is given, and running statistics of them.

Arrays are (series, step). The value at a step depends on no later step.
"""

from dataclasses import dataclass, field

import numpy as np

from slopecast._utils import Flags, Floats, Integers, compiled_exactly, ratio
from slopecast.records import DAYS_PER_YEAR

# The triggers that the network can read. Inflows add up over time, and levels do not.
INFLOWS = ("rain", "snowmelt")
LEVELS = ("reservoir", "level", "temperature")
SLOTS = (*INFLOWS, *LEVELS)

# Named arrays, each with a row for each request.
Features = dict[str, Floats]

EARLIER_CYCLES = 6
# The weight of each earlier cycle, beside the one that followed it.
CYCLE_DISCOUNT = 0.8
# One wild reading must not decide a correlation.
_LARGEST_SCORE = 4.0
# Keeps a logarithm or a quotient finite for a series that has not changed, in any unit.
TINY = 1e-300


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


@compiled_exactly
def _fading_mean(values: Floats, kept: float) -> Floats:
    means = np.empty(values.shape)
    for series in range(values.shape[0]):
        mean = 0.0
        weight = 0.0
        for step in range(values.shape[1]):
            weight *= kept
            if not np.isnan(values[series, step]):
                weight += 1.0
                mean += (values[series, step] - mean) * (1.0 / weight)
            means[series, step] = mean
    return means


def fading_mean(values: Floats, memory: float) -> Floats:
    """Return the mean so far, with weights that fall by e every `memory` steps.

    Blanks are skipped, and the mean is 0 before the first value.
    """
    kept = float(np.exp(-1 / memory)) if memory else 0.0
    return _fading_mean(np.ascontiguousarray(values, dtype=float), kept)


def fading_moments(values: Floats, memory: float) -> tuple[Floats, Floats]:
    """Return the fading mean, and the spread about it, which is always more than rounding."""
    mean = fading_mean(values, memory)
    variance = fading_mean((values - mean) ** 2, memory)
    return mean, np.sqrt(variance + 1e-6 * mean**2)


def standard_score(values: Floats, memory: float) -> Floats:
    """Return how many spreads each value lies above the fading mean; blanks stay blank."""
    mean, spread = fading_moments(values, memory)
    return np.clip(ratio(values - mean, spread), -_LARGEST_SCORE, _LARGEST_SCORE)


def unusualness(velocity: Floats, usual_size: Floats, memory: float) -> Floats:
    """Return the standard score of a velocity, on a scale that tames surges."""
    return standard_score(np.arcsinh(ratio(velocity, usual_size)), memory)


def blank_as(values: Floats | Flags, other: Floats) -> Floats:
    """Return `values`, blank wherever `other` is."""
    return values + 0 * other


def lagged(values: Floats, steps: int) -> Floats:
    """Return the values `steps` earlier, and blanks before there are any."""
    earlier = np.full(values.shape, np.nan)
    earlier[:, steps:] = values[:, : max(values.shape[1] - steps, 0)]
    return earlier


def log_ratio(value: Floats, reference: Floats) -> Floats:
    """Compare two sizes on a scale that runs from -2.3, through 0 if they are equal, upward."""
    return np.log(ratio(value, reference) + 1e-3) / 3


@compiled_exactly
def same_season(
    values: Floats, series: Integers, origin: Integers, offsets: Integers, cycle: float
) -> tuple[Floats, Floats]:
    """Sum the values whole cycles before each `origin + offset`, as far as the origin knows them.

    Return the discounted sum and the sum of its weights, each as (request, offset).
    """
    total = np.zeros((len(origin), len(offsets)))
    weights = np.zeros((len(origin), len(offsets)))
    for column, offset in enumerate(offsets):
        newest_known = max(np.ceil(offset / cycle), 1.0)
        for earlier in range(EARLIER_CYCLES):
            back = max(round((newest_known + earlier) * cycle) - offset, 0)
            weight = CYCLE_DISCOUNT**earlier
            for request in range(len(origin)):
                if back <= origin[request]:
                    value = values[series[request], origin[request] - back]
                    if not np.isnan(value):
                        total[request, column] += weight * value
                        weights[request, column] += weight
    return total, weights
