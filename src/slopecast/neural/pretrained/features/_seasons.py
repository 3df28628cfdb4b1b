"""What the target did in the same season of earlier years (or hour of earlier days)."""

from typing import NamedTuple

import numpy as np

from slopecast._utils import Floats, Integers, ratio
from slopecast.neural.pretrained.features._motion import TargetMotion
from slopecast.neural.pretrained.features._statistics import (
    CYCLE_DISCOUNT,
    EARLIER_CYCLES,
    TINY,
    Features,
    blank_as,
    fading_mean,
    lagged,
    log_ratio,
    standard_score,
    unusualness,
)

_EARLIER = np.arange(EARLIER_CYCLES)[:, None, None]
# The most by which this year's pace may scale up the usual season.
_LARGEST_GAIN = 4.0
# A trend makes the coming year no less than about a quarter of the last, and no more than double.
_TREND_LIMITS = (-1.5, 0.7)


class _Comparison(NamedTuple):
    """The velocity over the last steps, beside that over the same steps of earlier cycles."""

    velocity: Floats
    usual: Floats
    gain: Floats  # their ratio, which tends to 1 where both are lost in the noise


class Seasons:
    """The stretch from origin to horizon, whole cycles ago, as (cycle, request, horizon)."""

    def __init__(self, motion: TargetMotion, cycle: float) -> None:
        self.motion = motion
        self.cycle = cycle
        self.year = round(cycle)
        horizons = motion.requests.horizons
        # A stretch that is longer than a cycle must start further back, to end by the origin.
        self.back = np.round((np.ceil(horizons / cycle - 1e-9) + _EARLIER) * cycle).astype(int)
        self.seen = self.back <= motion.age[:, None]
        self.weights = self.seen * CYCLE_DISCOUNT**_EARLIER
        self.then = self._velocity(self.back, self.back - horizons)
        self.last_year = self._compare(self.year)
        self.lately = self._compare(max(round(cycle / 6), 1))

    def _velocity(self, start: Integers, end: Integers) -> Floats:
        """Return the velocity between two counts of steps before the origin, within the record."""
        before = self.motion.requests.before
        start = np.minimum(start, self.motion.age.astype(int)[:, None])
        end = np.clip(end, 0, start)
        return ratio(
            before(self.motion.values, end) - before(self.motion.values, start), start - end
        )

    def _typical(self, values: Floats) -> Floats:
        return ratio((values * self.weights).sum(axis=0), self.weights.sum(axis=0))

    def _compare(self, steps: int) -> _Comparison:
        lately = self._velocity(np.array(steps), np.array(0))
        # Where an earlier stretch would start before the record, the record's start serves.
        start = np.minimum(self.back + steps, self.motion.age.astype(int)[:, None])
        usual = self._typical(self._velocity(start, start - steps))
        doubt = (0.1 * self.motion.scale[:, None]) ** 2
        gain = ratio(lately * usual + doubt, usual**2 + doubt)
        return _Comparison(lately, usual, np.clip(gain, 0, _LARGEST_GAIN))

    def _yearly_changes(self) -> tuple[Floats, Floats, Floats]:
        """Return the last years' velocities, their logarithmic growth, and where that is known."""
        ends = np.round(np.arange(5) * self.cycle).astype(int)
        # The oldest year counts if most of it is in the record.
        seen = ends[:-1] + 0.8 * self.cycle <= self.motion.age[:, None]
        years = self._velocity(ends[1:], ends[:-1]) * seen
        size = np.abs(years) + 0.02 * np.abs(years).max(axis=1, keepdims=True) + TINY
        return years, np.log(size[:, :-1] / size[:, 1:]) * seen[:, 1:], seen[:, 1:]

    def _trend(self) -> Floats:
        """Return the mean logarithmic growth from one year to the next."""
        _, changes, known = self._yearly_changes()
        return np.clip(ratio(changes.sum(axis=1), known.sum(axis=1)), *_TREND_LIMITS)

    def guesses(self) -> Features:
        """Return velocities up to each horizon, if the seasons repeat in one way or another."""
        motion, requests = self.motion, self.motion.requests
        any_seen = self.seen[0]
        mean = self._typical(self.then)
        margin = max(round(self.cycle / 20), 1)
        widened = self._velocity(self.back + margin, self.back - requests.horizons - margin)
        broad = self._typical(widened)
        downhill = self.then * motion.direction[:, None]
        least = np.where(self.seen, downhill, downhill[0]).min(axis=0)
        level_then = self._typical(requests.before(motion.values, self.back - requests.horizons))
        to_level = motion.within_reach(level_then - requests.now(motion.values)[:, None])
        scale = (motion.scale * motion.direction)[:, None]
        guesses = {
            "season_times_trend": self.then[0] * np.exp(self._trend())[:, None],
            "last_season": self.then[0],
            "mean_season": mean,
            "broad_season": broad,
            "ordinary_season": np.sinh(self._typical(motion.scaled(self.then))) * scale,
            "least_season": least * motion.direction[:, None],
            "season_times_year": mean * self.last_year.gain,
            "season_times_lately": broad * self.lately.gain,
            "season_plus_lately": broad + self.lately.velocity - self.lately.usual,
            "season_level": to_level / requests.horizons,
        }
        guesses = {name: velocity * any_seen for name, velocity in guesses.items()}
        return guesses | {"last_year": self.last_year.velocity}

    def ahead(self) -> Features:
        """Describe how alike the earlier seasons were, and how they started."""
        scaled = self.motion.scaled(self.then)
        start = self.motion.scaled(
            self.motion.requests.before(self.motion.lines[4].slope, self.back)
        )
        mean = self._typical(self.then)
        spread = np.sqrt(self._typical((self.then - mean) ** 2))
        return {
            "gain_year": np.log(self.last_year.gain + 0.05) * self.seen[0] / 2,
            "gain_lately": np.log(self.lately.gain + 0.05) * self.seen[0] / 2,
            "seasons_seen": self.seen.sum(axis=0) / 3,
            "season_spread": 2 * log_ratio(spread, np.abs(mean) + spread) * self.seen[1],
            "season_log_spread": np.sqrt(self._typical((scaled - self._typical(scaled)) ** 2)),
            "season_two_back": scaled[1] * self.seen[1] / 2,
            "last_season_start": start[0] * self.seen[0] / 2,
            "usual_season_start": self._typical(start) / 2,
        }

    def _years(self) -> Features:
        """The last years' movement, and how regularly it has grown or shrunk."""
        years, changes, known = self._yearly_changes()
        features: Features = {}
        for back, velocity in enumerate(years.T, start=1):
            features[f"year_{back}_back"] = self.motion.scaled(velocity) / 2
        for back, change in enumerate(changes.T, start=1):
            features[f"year_{back}_change"] = np.arcsinh(change)
        trend = self._trend()
        scatter = ratio((np.abs(changes - trend[:, None]) * known).sum(axis=1), known.sum(axis=1))
        features["yearly_trend"] = trend
        features["yearly_scatter"] = np.log(scatter + 0.03) / 2 * known[:, 1]
        return features

    def _repeats(self) -> Features:
        """How like the year before, and the half year before, each season has been."""
        motion = self.motion
        # The velocity over some weeks, in which the noise of single readings has faded.
        velocity = blank_as(fading_mean(motion.change, self.cycle / 20), motion.change)
        scores = {
            "pace": unusualness(velocity, motion.usual, motion.long),
            "height": standard_score(motion.started_values, motion.long),
        }
        lags = {"year": self.year, "half_year": max(self.year // 2, 1)}
        features: Features = {}
        for name, score in scores.items():
            for period, lag in lags.items():
                correlation = motion.mean_now(score * lagged(score, lag), motion.long)
                features[f"{name}_repeats_{period}"] = np.tanh(correlation)
        by_season = np.abs(velocity - lagged(velocity, self.year))
        by_mean = blank_as(np.abs(velocity - fading_mean(motion.change, motion.long)), by_season)
        floor = 1e-3 * motion.scale
        season_miss = motion.mean_now(by_season, 2 * self.cycle) + floor
        mean_miss = motion.mean_now(by_mean, 2 * self.cycle) + floor
        return features | {"season_miss": 3 * log_ratio(season_miss, mean_miss)}

    def features(self) -> Features:
        """Describe the earlier years' totals, and how well the seasons have repeated."""
        return self._years() | self._repeats()
