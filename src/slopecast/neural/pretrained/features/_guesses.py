"""Simple forecasts from the target alone, for the network to choose among."""

from itertools import pairwise

import numpy as np

from slopecast._utils import ratio
from slopecast.neural.pretrained.features._channels import Features
from slopecast.neural.pretrained.features._motion import LINES, TargetMotion
from slopecast.neural.pretrained.features._statistics import TINY

# No guess runs more than this many times faster than the present.
_LARGEST_SPEED_UP = 4.0
# A fading line's slope is the velocity of about this many memories ago.
_LINE_LAG = 2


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
