"""What kind of record the target is, which tells the network which guess to trust.

The factors and offsets here only bring each feature to a spread of about 1 around 0.
"""

from itertools import pairwise

import numpy as np

from slopecast._utils import ratio
from slopecast.neural.pretrained.features._motion import LINES, TargetMotion
from slopecast.neural.pretrained.features._statistics import (
    Features,
    blank_as,
    lagged,
    log_ratio,
    standard_score,
)

# The step's feature at an hour and at three months; steps beyond these read as these.
_STEP_LENGTHS = (-2.6, 1.3)
# Keeps the rounding errors of a straight line from counting as a pattern.
_LEAST_VARIANCE = 1e-5


def _history(motion: TargetMotion) -> Features:
    """The record's step and age, and the shape of its movement so far."""
    requests = motion.requests
    step_length = np.clip(np.log(52 / motion.steps_per_year) / 2, *_STEP_LENGTHS)
    height = requests.now(standard_score(motion.started_values, motion.long))
    # The newest step of a long record stands about 1.5 spreads above the mean step.
    lateness = standard_score(motion.steps, motion.long) - 1.5
    return {
        "step_length": np.full(len(motion.age), step_length),
        "age_in_steps": np.log1p(np.minimum(motion.age, 2000)) / 2 - 2,
        "age_in_years": np.minimum(motion.age / motion.steps_per_year, 6) / 3,
        "share_read": motion.mean_now(blank_as(motion.read, motion.steps), 12),
        "share_unchanged": motion.mean_now(blank_as(motion.size == 0, motion.size), 12),
        "usual_size": log_ratio(requests.now(motion.usual), motion.scale),
        "burst_size": log_ratio(motion.root_mean_square, motion.scale),
        "size_before_newest": log_ratio(requests.previous(motion.scales), motion.scale),
        "one_way": motion.one_way * motion.direction,
        "skew": np.arcsinh(motion.skew) * motion.direction / 2,
        "height": height * motion.direction / 2,
        "activity": motion.mean_now(motion.activity, 0) * motion.direction / 2,
        "speeding_up": 2 * motion.link(lateness),
    }


def _acceleration(motion: TargetMotion) -> Features:
    """How fast, and how steadily, the speed is rising."""
    features = {}
    for short, long in pairwise(LINES):
        features[f"speed_up_{short}"] = np.arcsinh(4 * np.log(motion.speed_up(short, long))) / 2
    # Near 1 if the speed has risen without a pause, as it does before a failure.
    rise = motion.lines[4].slope - motion.lines[10].slope
    any_change = motion.mean_now(np.abs(rise), 25) + 1e-3 * motion.scale
    steadiness = ratio(motion.mean_now(rise, 25), any_change)
    features["steady_speed_up"] = (steadiness * motion.direction) ** 3
    for memory, inverse in motion.inverse_velocities.items():
        features[f"inverse_velocity_{memory}_fall"] = np.arcsinh(40 * inverse.fall) / 2
        features[f"inverse_velocity_{memory}_scatter"] = np.log(inverse.scatter + 0.003) / 2 + 1
    return features


def _sizes(motion: TargetMotion) -> Features:
    """The sizes of steps, of their changes and of backward steps, beside the scale."""
    sizes = {f"size_{memory}": motion.mean_now(motion.size, memory) for memory in (2, 24)}
    for memory in (2, 8, 40):
        sizes[f"roughness_{memory}"] = motion.mean_now(np.abs(motion.turn), memory)
    falling = motion.mean_now(np.maximum(-motion.change, 0), 40)
    rising = motion.mean_now(np.maximum(motion.change, 0), 40)
    sizes["backward_size"] = np.where(motion.direction > 0, falling, rising)
    return {name: log_ratio(size, motion.scale) for name, size in sizes.items()}


def _skill(motion: TargetMotion) -> Features:
    """How far each line's forecasts have missed lately, beside those of no change."""
    features = {}
    per_scale = ratio(np.ones(1), motion.scales)
    for steps in (1, 6):
        moved = motion.values - lagged(motion.started_values, steps)
        no_change = motion.mean_now(np.abs(moved) * per_scale, 40)
        for memory in LINES[:4]:
            line = motion.lines[memory]
            forecast = lagged(steps * line.slope - line.excess, steps)
            miss = motion.mean_now(np.abs(moved - forecast) * per_scale, 40)
            features[f"line_{memory}_miss_{steps}"] = 2 * log_ratio(miss, no_change)
    features["travel_in_6"] = 2 * log_ratio(no_change, np.full(1, 6.0))
    return features


def _persistence(motion: TargetMotion) -> Features:
    """Autocorrelations of the steps: negative under noise, and positive in smooth movement."""
    features = {}
    swing = ratio(motion.change - lagged(motion.lines[10].slope, 1), motion.scales)
    variance = motion.mean_now(swing**2, 60) + _LEAST_VARIANCE
    for lag in (1, 2, 3):
        features[f"persistence_{lag}"] = motion.mean_now(swing * lagged(swing, lag), 60) / variance
    # The same for changes of velocity: -2/3 for noisy readings, and -1/2 for uneven steps.
    turn = ratio(motion.turn, motion.scales)
    for memory in (10, 60):
        variance = motion.mean_now(turn**2, memory) + _LEAST_VARIANCE
        for lag in (1, 2):
            covariance = motion.mean_now(turn * lagged(turn, lag), memory)
            features[f"turn_{memory}_persistence_{lag}"] = 2 * covariance / variance
    for lag in (1, 4, 16):
        link = motion.link(lagged(motion.activity, lag))
        features[f"long_persistence_{lag}"] = link * motion.direction
    return features


def describe_character(motion: TargetMotion) -> Features:
    """Return the features of the target's own record, but for its seasons."""
    features: Features = {}
    for describe in (_history, _acceleration, _sizes, _skill, _persistence):
        features |= describe(motion)
    return features
