"""The triggers and the other stations: their state, and how movement has followed them."""

import numpy as np

from slopecast._utils import Floats, Integers, ratio
from slopecast.neural.pretrained.features._motion import RESTING_SHARE, SCALE_MEMORY, TargetMotion
from slopecast.neural.pretrained.features._statistics import (
    Features,
    blank_as,
    fading_mean,
    fading_moments,
    lagged,
    same_season,
    standard_score,
)
from slopecast.signal import linear_store, project_gaps

# The memories, in steps, of the stores that an inflow fills.
STORES = (0, 1.5, 5, 20, 60)

# A neighbour's step counts as at most this many of its recent steps, so its faults do no harm.
_LARGEST_STEP = 5.0


class Trigger:
    """One trigger. Its past is (series, step), blank before its first reading.

    What is coming is (request, step ahead): the scenario, and the usual season in its blanks.
    """

    def __init__(
        self, readings: Floats, scenario: Floats | None, motion: TargetMotion, cycle: float
    ) -> None:
        self.motion = motion
        self.requests = motion.requests
        self.cycle = cycle
        self.read = ~np.isnan(readings)
        self.past = np.array([project_gaps(series) for series in readings])
        self.present = ~np.isnan(self.requests.now(self.past))
        self.steps_ahead = np.arange(1, self.requests.horizons.max() + 1)
        self.scenario = np.full((len(self.present), len(self.steps_ahead)), np.nan)
        if scenario is not None:
            self.scenario[self.present] = scenario[self.present, : len(self.steps_ahead)]
        self.coming: Floats = np.zeros(self.scenario.shape)

    def now(self, values: Floats) -> Floats:
        """Return `values` at each origin, and 0 if the trigger has not started."""
        return np.nan_to_num(self.requests.now(values))

    def store(self, memory: float) -> tuple[Floats, Floats]:
        """Return the trigger's fading mean, past and coming."""
        if not memory:
            return self.past, self.coming
        past = blank_as(fading_mean(self.past, memory), self.past)
        start = self.now(past)[:, None]
        return past, start + linear_store(self.coming - start, memory)

    def _same_season(self, values: Floats, offsets: Integers) -> tuple[Floats, Floats]:
        return same_season(values, self.requests.series, self.requests.origin, offsets, self.cycle)

    def _status(self) -> Features:
        read_lately = self.motion.mean_now(blank_as(self.read, self.past), 3)
        return {"present": self.present * 1.0, "read_lately": read_lately}

    def _share_known(self) -> Floats:
        return (
            self.requests.sum_to_horizons(~np.isnan(self.scenario) * 1.0) / self.requests.horizons
        )

    def _beyond_moving(self, score: Floats) -> Floats:
        """Compare a standard score with its mean over the steps in which the target moved most."""
        weight = blank_as(self.motion.change**2, score)
        when_moving = [self.motion.mean_now(w, self.motion.long) for w in (weight * score, weight)]
        return (self.now(score) - ratio(*when_moving)) / 2


class Inflow(Trigger):
    """Rain or snowmelt, measured against its own long-run mean."""

    def __init__(
        self, readings: Floats, scenario: Floats | None, motion: TargetMotion, cycle: float
    ) -> None:
        super().__init__(np.maximum(readings, 0), scenario, motion, cycle)
        self.mean = self.now(fading_mean(self.past, motion.long))[:, None]
        # A fading mean lags by its memory, so it is looked up that much later.
        memory = round(cycle / 20)
        total, weight = self._same_season(
            blank_as(fading_mean(self.past, memory), self.past), self.steps_ahead + memory
        )
        # The long-run mean counts as half a year's evidence.
        self.usual = (total + 0.5 * self.mean) / (weight + 0.5)
        self.coming = np.where(np.isnan(self.scenario), self.usual, np.maximum(self.scenario, 0))
        self.stores = {memory: self.store(memory) for memory in STORES}

    def _relative(self, amount: Floats) -> Floats:
        return np.log1p(np.maximum(ratio(amount, self.mean), 0))

    def features(self) -> Features:
        """Describe each store: how full it is, and what that has meant for the movement."""
        features = self._status()
        for memory, (past, _) in self.stores.items():
            score = standard_score(np.sqrt(np.maximum(past, 0)), self.motion.long)
            features[f"store_{memory}"] = self._relative(self.now(past)[:, None])[:, 0]
            features[f"store_{memory}_link"] = 2 * self.motion.link(score)
            features[f"store_{memory}_beyond_moving"] = self._beyond_moving(score)
        # Water that arrives in one step often moves the slope in the next.
        delayed = lagged(standard_score(np.sqrt(self.past), self.motion.long), 1)
        return features | {"delayed_link": 2 * self.motion.link(delayed)}

    def ahead(self) -> Features:
        """Describe the inflow that is expected up to each horizon."""
        paths = {f"coming_{memory}": self.stores[memory][1] for memory in STORES[:4]}
        paths["usual"] = self.usual
        features = {
            name: self._relative(self.requests.sum_to_horizons(path) / self.requests.horizons)
            for name, path in paths.items()
        }
        return features | {"known": self._share_known()}

    def spans(self, edges: Integers) -> Floats:
        """Return the inflow in each span of the recent past."""
        return self._relative(self.requests.span_means(self.past, edges))


class Stage(Trigger):
    """A reservoir, a water table or a temperature, measured against its own spread."""

    def __init__(
        self, readings: Floats, scenario: Floats | None, motion: TargetMotion, cycle: float
    ) -> None:
        super().__init__(readings, scenario, motion, cycle)
        # Counting from the first reading makes the level's own zero irrelevant.
        first = np.nan_to_num(readings[np.arange(len(readings)), self.read.argmax(axis=1)])
        self.past = self.past - first[:, None]
        self.scenario -= first[self.requests.series, None]
        self.means, self.spreads = fading_moments(self.past, motion.long)
        self.spread = self.now(self.spreads)[:, None]
        self.rise = self.past - lagged(self.past, 1)
        self.coming = self._expect()
        self.coming_rise = np.diff(self.coming, prepend=self.now(self.past)[:, None])
        quantities = {
            "height": self.past,
            "rise": self.rise,
            "rise_4": blank_as(fading_mean(self.rise, 4), self.rise),
        }
        self.scores = {name: standard_score(q, motion.long) for name, q in quantities.items()}
        self.links = {name: 2 * motion.link(score) for name, score in self.scores.items()}

    def _expect(self) -> Floats:
        """Follow the scenario; in its blanks, drift back from the last value to the usual one."""
        now = self.now(self.past)
        total, weight = self._same_season(self.past, np.r_[0, self.steps_ahead])
        usual = np.where(weight[:, :1] > 0, ratio(total, weight), now[:, None])
        # A departure fades in two months. With no season to return to, the level is held.
        kept = np.where(weight[:, 0] > 0, np.exp(-6 / self.cycle), 1.0)
        departure = now - usual[:, 0]
        coming = usual[:, 1:]
        for step, given in enumerate(self.scenario.T):
            departure = np.where(np.isnan(given), kept * departure, given - coming[:, step])
            coming[:, step] += departure
        return coming

    def features(self) -> Features:
        """Describe the level's height and rise, and what they have meant for the movement."""
        features = self._status()
        for name, score in self.scores.items():
            features[name] = self.now(score) / 2
            features[f"{name}_link"] = self.links[name]
            features[f"{name}_effect"] = self.now(score) * self.links[name]
        side = np.tanh(4 * self.links["height"])
        return features | {"beyond_moving": self._beyond_moving(self.scores["height"]) * side}

    def ahead(self) -> Features:
        """Describe the rise that is expected up to each horizon."""
        rise = ratio(self.coming - self.now(self.past)[:, None], self.spread)
        final = np.arcsinh(self.requests.at_horizons(rise))
        mean = np.arcsinh(self.requests.sum_to_horizons(rise) / self.requests.horizons)
        return {
            "known": self._share_known(),
            "coming_rise": final,
            "coming_height": mean,
            "coming_rise_effect": final * self.links["rise"][:, None],
            "coming_height_effect": mean * self.links["height"][:, None],
        }

    def spans(self, edges: Integers) -> Floats:
        """Return the rise in each span of the recent past, signed by its link to the movement."""
        usual = self.motion.mean_now(np.abs(self.rise), self.motion.long)[:, None]
        side = np.tanh(2 * (self.links["rise"] + self.links["height"]))[:, None]
        return np.arcsinh(ratio(self.requests.span_means(self.rise, edges), usual)) * side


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
