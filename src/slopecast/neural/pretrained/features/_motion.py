"""The target's scale, direction and fitted lines, and the simple forecasts that they give."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from slopecast._utils import Floats, ratio
from slopecast.neural.pretrained.features._statistics import (
    TINY,
    Channels,
    Features,
    Requests,
    blank_as,
    fading_mean,
    lagged,
    unusualness,
)
from slopecast.signal import bridge_gaps

# The memories, in steps, of the straight lines that are fitted to the readings.
LINES = (1.5, 4, 10, 30, 100)
SCALE_MEMORY = 6
# A slope that has come to rest keeps this share of its usual step as its scale.
RESTING_SHARE = 0.02
# Errors grow with the horizon faster than a random walk's (0.5), and slower than a drift's (1).
_ERROR_GROWTH = 0.7
# A level that swings covers at most this many large steps, times the root of the horizon.
_REACH = 3.0
# A correlation is halved if it rests on this many steps.
_DOUBTED_STEPS = 8

# No guess runs more than this many times faster than the present.
_LARGEST_SPEED_UP = 4.0
# A fading line's slope is the velocity of about this many memories ago.
_LINE_LAG = 2


class Line(NamedTuple):
    """A fading least-squares line, refitted at every (series, step)."""

    slope: Floats
    excess: Floats  # how far the newest value lies above the line


class InverseVelocity(NamedTuple):
    """A line through 1 / speed at each origin. It reaches 0 when a slope fails."""

    value: Floats
    fall: Floats  # in one step, as a share of the value
    scatter: Floats  # about the line, as a share of the value


class TargetMotion:
    """The target's running statistics.

    Gaps are bridged by straight lines. That looks no further than the origin, which is a reading.
    """

    def __init__(self, channels: Channels, requests: Requests) -> None:
        self.requests = requests
        self.long = channels.long_memory
        self.steps_per_year = channels.steps_per_year

        # These are (series, step). `values` is 0 before the first reading, and most are blank.
        self.read = ~np.isnan(channels.target)
        self.steps = np.cumsum(np.maximum.accumulate(self.read, axis=1), axis=1) - 1.0
        self.steps[self.steps < 0] = np.nan
        bridged = np.array([bridge_gaps(readings) for readings in channels.target])
        self.values = bridged - bridged[:, :1]
        self.started_values = blank_as(self.values, self.steps)
        self.change = self.values - lagged(self.started_values, 1)
        self.size = np.abs(self.change)
        self.usual = fading_mean(self.size, self.long)
        self.scales = fading_mean(self.size, SCALE_MEMORY) + RESTING_SHARE * self.usual
        self.turn = self.change - lagged(self.change, 1)
        self.lines = {memory: self._fit_line(self.started_values, memory) for memory in LINES}
        self.activity = unusualness(self.change, self.usual, self.long)

        # These have one value for each request.
        self.age = requests.now(self.steps)
        self.scale = requests.now(self.scales)
        self.root_mean_square = np.sqrt(self.mean_now(self.change**2, self.long))
        self.mean_velocity = self.mean_now(self.change, self.long)
        self.one_way = ratio(self.mean_velocity, requests.now(self.usual))
        mean_cube = self.mean_now(self.change**2 * self.change, self.long)
        self.skew = ratio(mean_cube, self.root_mean_square**3)
        self.direction = self._find_direction()
        self.inverse_velocities = {memory: self._fit_inverse(memory) for memory in LINES[:2]}

        # The signed size of a plausible error at each horizon: the unit of the network's output.
        roughness = self.mean_now(np.abs(self.turn), 8) + RESTING_SHARE * self.scale
        self.unit = (roughness * self.direction)[:, None] * requests.horizons**_ERROR_GROWTH

    def _fit_line(self, values: Floats, memory: float) -> Line:
        steps = blank_as(self.steps, values)
        lag = steps - fading_mean(steps, memory)
        height = values - fading_mean(values, memory)
        slope = ratio(fading_mean(lag * height, memory), fading_mean(lag**2, memory))
        return Line(slope, height - slope * lag)

    def _fit_inverse(self, memory: float) -> InverseVelocity:
        now = self.requests.now
        # A speed that is lost in the noise would have a wild inverse.
        speed = np.maximum(np.abs(self.lines[memory].slope), 0.2 * self.scales)
        inverse = 1 / np.where(speed > 0, speed, np.nan)
        line = self._fit_line(inverse, 2 + 2 * memory)
        value = np.nan_to_num(np.maximum(now(inverse - line.excess), now(inverse) / 2))
        scatter = self.mean_now(np.abs(line.excess) / inverse, 12)
        return InverseVelocity(value, ratio(-now(line.slope), value), scatter)

    def _find_direction(self) -> Floats:
        """Return 1 or -1: the way that a slope travels, or in which a water table jumps."""
        travel = ratio(self.mean_velocity, self.root_mean_square)
        # A step and its return cancel exactly, and then the first step decides.
        change = np.nan_to_num(self.change)
        first = change[np.arange(len(change)), (change != 0).argmax(axis=1)]
        tie_break = 1e-6 * np.sign(first)[self.requests.series]
        return np.where(travel + 0.1 * np.tanh(self.skew) + tie_break < 0, -1.0, 1.0)

    def mean_now(self, values: Floats, memory: float) -> Floats:
        """Return the fading mean of `values` at each origin; with no memory, the newest value."""
        return self.requests.now(fading_mean(values, memory))

    def scaled(self, velocity: Floats) -> Floats:
        """Turn velocities, as (request,) or (..., request, any), into features."""
        per_scale = ratio(self.direction, self.scale)
        return np.arcsinh(velocity * (per_scale if velocity.ndim == 1 else per_scale[:, None]))

    def link(self, score: Floats) -> Floats:
        """Return how closely movement has followed a standard score, from -1 to 1."""
        product = score * self.activity
        shared_steps = self.requests.now(np.cumsum(~np.isnan(product), axis=1))
        correlation = np.tanh(self.mean_now(product, self.long))
        return correlation * self.direction * shared_steps / (shared_steps + _DOUBTED_STEPS)

    def speed_up(self, short: float, long: float) -> Floats:
        """Return how many times faster the line of `short` memory is than that of `long`."""
        floor = 0.05 * self.scale + TINY
        newer = np.abs(self.requests.now(self.lines[short].slope))
        older = np.abs(self.requests.now(self.lines[long].slope))
        return (newer + floor) / (older + floor)

    def within_reach(self, distance: Floats) -> Floats:
        """Limit a return to what the target could cover by each horizon; a slope never returns."""
        two_way = 1.02 - np.abs(self.one_way)
        step = _REACH * two_way * (self.scale + self.root_mean_square)
        reach = step[:, None] * np.sqrt(self.requests.horizons)
        return np.clip(distance, -reach, reach)


def steady_velocities(motion: TargetMotion) -> Features:
    """Return several estimates of the movement in a step."""
    requests = motion.requests
    velocities = {"newest": motion.mean_now(motion.change, 0)}
    for memory, line in motion.lines.items():
        velocities[f"line_{memory}"] = requests.now(line.slope)
    velocities["before_newest"] = requests.previous(motion.lines[4].slope)
    for steps in (4, 12):
        moved = requests.now(motion.values) - requests.previous(motion.values, steps)
        velocities[f"drift_{steps}"] = ratio(moved, np.minimum(motion.age, steps))
    velocities["long_run"] = motion.mean_velocity
    # A mean of logarithms gives the ordinary pace, which one great surge does not move.
    pace = np.log(np.abs(motion.lines[4].slope) + 0.01 * motion.scales + TINY)
    pace[~(motion.scales > 0)] = np.nan
    for name, memory in (("ordinary", motion.long), ("lately_ordinary", 16)):
        velocities[name] = np.exp(motion.mean_now(pace, memory)) * motion.direction
    return velocities


def changing_velocities(motion: TargetMotion) -> Features:
    """Return the velocity halfway to each horizon, if the present growth or decay goes on."""
    halfway = motion.requests.horizons / 2
    velocities: Features = {}
    for memory, inverse in motion.inverse_velocities.items():
        # Before a failure, the inverse of the velocity falls in a straight line.
        left = 1 - inverse.fall[:, None] * (_LINE_LAG * memory + halfway)
        left = np.maximum(left, 1 / _LARGEST_SPEED_UP)
        present = ratio(motion.direction, inverse.value)[:, None]
        velocities[f"inverse_velocity_{memory}"] = present / left
    for short, long in pairwise(LINES[:3]):
        # The speed-up from one line to the other is repeated this many times.
        repeats = (_LINE_LAG * short + halfway) / (_LINE_LAG * (long - short))
        growth = np.log(motion.speed_up(short, long))[:, None] * repeats
        gain = np.exp(np.clip(growth, -3, np.log(_LARGEST_SPEED_UP)))
        present = motion.requests.now(motion.lines[short].slope)[:, None]
        velocities[f"exponential_{short}"] = present * gain
    return velocities


def _to_lines(motion: TargetMotion, memories: tuple[float, ...]) -> Features:
    now = motion.requests.now
    return {f"to_line_{memory}": -now(motion.lines[memory].excess) for memory in memories}


def noise_corrections(motion: TargetMotion) -> Features:
    """Return movements that take back the noise in the newest reading."""
    expected = motion.requests.previous(motion.lines[4].slope)
    newest = motion.mean_now(motion.change, 0)
    return _to_lines(motion, LINES[:3]) | {"undo_newest": expected - newest}


def distant_levels(motion: TargetMotion) -> Features:
    """Return the distances to levels that the target may come back to."""
    distances = _to_lines(motion, LINES[3:])
    newest = motion.requests.now(motion.values)
    for name, memory in (("to_recent_mean", 12), ("to_long_mean", motion.long)):
        distances[name] = motion.mean_now(motion.started_values, memory) - newest
    return distances
