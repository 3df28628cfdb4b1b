"""What the other stations have been doing, as far as it has told on this one."""

import numpy as np

from slopecast._utils import Floats, Integers, ratio
from slopecast.neural.pretrained.features._channels import Features
from slopecast.neural.pretrained.features._motion import RESTING_SHARE, SCALE_MEMORY, TargetMotion
from slopecast.neural.pretrained.features._statistics import blank_as, fading_mean, lagged

# A neighbour's step counts as at most this many of its recent steps, so its faults do no harm.
_LARGEST_STEP = 5.0


class NeighbourMotion:
    """The other stations' steps, as multiples of their own recent size."""

    def __init__(self, travelled: Floats, motion: TargetMotion) -> None:
        self.motion = motion
        change = np.nan_to_num(travelled - lagged(travelled, 1))
        change[~np.maximum.accumulate(np.abs(change) > 0, axis=1)] = np.nan
        size = np.abs(change)
        scale = fading_mean(size, SCALE_MEMORY) + RESTING_SHARE * fading_mean(size, motion.long)
        self.steps = np.clip(ratio(change, scale), -_LARGEST_STEP, _LARGEST_STEP)
        self.own_steps = ratio(motion.change, motion.scales)
        self.agreement = np.tanh(motion.mean_now(self.steps * self.own_steps, motion.long))
        self.side = np.tanh(4 * self.agreement) * motion.direction

    def features(self) -> Features:
        """Describe the neighbours' recent steps, and whether they have led or shared ours."""
        mean_now = self.motion.mean_now
        swing = self.steps - fading_mean(self.steps, 10)
        own_swing = self.own_steps - fading_mean(self.own_steps, 10)
        sign = np.tanh(4 * self.agreement)
        features = {
            "present": mean_now(blank_as(np.ones(1), self.steps), 0),
            "agreement": np.abs(self.agreement),
            "shared_swing": np.tanh(mean_now(swing * own_swing, 100)) * sign,
            "leading_swing": np.tanh(mean_now(lagged(swing, 1) * own_swing, 100)) * sign,
        }
        for memory in (0, 2, 8):
            features[f"velocity_{memory}"] = np.arcsinh(mean_now(self.steps, memory)) * self.side
        return features

    def spans(self, edges: Integers) -> Floats:
        """Return the neighbours' mean step in each span of the recent past."""
        return np.arcsinh(self.motion.requests.span_means(self.steps, edges)) * self.side[:, None]
