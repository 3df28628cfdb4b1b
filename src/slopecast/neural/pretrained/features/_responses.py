"""Two small models of the record, refitted at every origin. The network judges their worth.

In the threshold model, velocity grows with wetness, seepage and temperature, as on a slope. In the
linear model, each step also takes back part of the height, as a water table does when it drains.
"""

from dataclasses import dataclass, field

import numpy as np

from slopecast._utils import Flags, Floats, ratio
from slopecast.neural.pretrained.features._channels import Features
from slopecast.neural.pretrained.features._least_squares import Regression
from slopecast.neural.pretrained.features._motion import TargetMotion
from slopecast.neural.pretrained.features._statistics import fading_moments, lagged, log_ratio
from slopecast.neural.pretrained.features._triggers import STORES, Inflow, Stage, Trigger

# Ridge penalties, in steps of evidence. Height and time, being nearly collinear, get less.
_PENALTY = 1.5
_SLIGHT_PENALTY = 1e-4
_LEFT_OUT = 1e12
# No model may forecast a velocity above this many of the record's large steps.
_FASTEST = 8.0
_RECENT_STEPS = 12


@dataclass
class _ResponseTerms:
    """A model's terms: their past as (series, step), and their future as (request, step ahead)."""

    past: list[Floats] = field(default_factory=list)
    coming: list[Floats] = field(default_factory=list)

    def add(self, past: Floats, coming: Floats) -> None:
        self.past.append(past)
        self.coming.append(coming)

    def add_excess(self, trigger: Trigger, past: Floats, coming: Floats, limit: Floats) -> None:
        """Add what lies above `limit`, which stays as it is from the origin on."""
        self.add(np.maximum(past - limit, 0), np.maximum(coming - trigger.now(limit)[:, None], 0))


def _threshold_terms(inflows: dict[str, Inflow], levels: dict[str, Stage]) -> _ResponseTerms:
    terms = _ResponseTerms()
    for name, inflow in inflows.items():
        for memory in STORES if name == "rain" else STORES[1:3]:
            past, coming = inflow.stores[memory]
            mean, spread = fading_moments(past, inflow.motion.long)
            terms.add(past, coming)
            for spreads in (0, 1.2):
                terms.add_excess(inflow, past, coming, mean + spreads * spread)
    if reservoir := levels.get("reservoir"):
        for memory in (1, 4, 20):
            # Seepage pulls outward while the water in the bank lags above the reservoir.
            bank_past, bank_coming = reservoir.store(memory)
            past = np.maximum(bank_past - reservoir.past, 0)
            coming = np.maximum(bank_coming - reservoir.coming, 0)
            terms.add(past, coming)
            terms.add(past**2, coming**2)
    for name in ("reservoir", "temperature"):
        if level := levels.get(name):
            for sign in (1, -1):
                terms.add_excess(level, sign * level.past, sign * level.coming, sign * level.means)
    return terms


def _linear_terms(
    motion: TargetMotion, inflows: dict[str, Inflow], levels: dict[str, Stage], cycle: float
) -> _ResponseTerms:
    """Return the height (whose future is yet to be found), time, the season, and the triggers."""
    terms = _ResponseTerms()
    coming_steps = motion.age[:, None] + np.arange(1, motion.requests.horizons.max() + 1)
    terms.add(lagged(motion.started_values, 1), np.zeros(coming_steps.shape))
    terms.add(motion.steps, coming_steps)
    steps = np.arange(coming_steps.max() + motion.steps.shape[1])
    for harmonic in (1, 2):
        for wave in (np.sin, np.cos):
            values = np.round(wave(2 * np.pi * harmonic * steps / cycle), 9)
            terms.add(
                values[np.nan_to_num(motion.steps).astype(int)], values[coming_steps.astype(int)]
            )
    for inflow in inflows.values():
        for memory in STORES[:4]:
            terms.add(*inflow.stores[memory])
    for name in ("reservoir", "temperature"):
        if level := levels.get(name):
            terms.add(level.past, level.coming)
            terms.add(level.rise, level.coming_rise)
    return terms


class Responses:
    """Both models' guesses of the velocity up to each horizon, and features of how they fit."""

    def __init__(
        self,
        motion: TargetMotion,
        inflows: dict[str, Inflow],
        levels: dict[str, Stage],
        cycle: float,
    ) -> None:
        self.motion = motion
        self.requests = motion.requests
        self.guesses: Features = {}
        self.features: Features = {}
        # A fit starts again when one of its triggers is first read: before, that was not 0.
        self._restart: Flags = np.zeros(motion.values.shape, dtype=bool)
        self._any_trigger = np.zeros(len(motion.age), dtype=bool)
        for name, trigger in (inflows | levels).items():
            if name != "level":
                self._restart |= trigger.read & (np.cumsum(trigger.read, axis=1) == 1)
                self._any_trigger |= trigger.present
        self._fit_linear(_linear_terms(motion, inflows, levels, cycle))
        if self._any_trigger.any():
            terms = _threshold_terms(inflows, levels)
            self._fit_thresholds(terms, "threshold", motion.long / 2)
            # Drains and cracks change a slope's sensitivity, so one fit has a short memory.
            self._fit_thresholds(terms, "lately_threshold", max(motion.long / 20, 8))

    def _gather(self, terms: _ResponseTerms, memory: float) -> Regression:
        return Regression.gather(
            self.motion.change, terms.past, self._restart, memory, self.requests
        )

    def _mean_velocity(self, path: Floats) -> Floats:
        limit = _FASTEST * (self.motion.scale + self.motion.root_mean_square)[:, None]
        return np.clip(self.requests.sum_to_horizons(path) / self.requests.horizons, -limit, limit)

    def _recent(
        self, fit: Regression, coefficients: Floats, terms: _ResponseTerms
    ) -> tuple[Floats, Floats]:
        """Return the fitted and the real velocities of the last few steps, newest first."""
        back = np.arange(_RECENT_STEPS)
        recent = np.nan_to_num([self.requests.before(term, back) for term in terms.past])
        real = self.requests.before(self.motion.change, back)
        fitted = fit.predict(coefficients, recent)
        return np.where(np.isnan(real), 0, fitted), np.nan_to_num(real)

    def _fit_thresholds(self, terms: _ResponseTerms, name: str, memory: float) -> None:
        motion = self.motion
        fit = self._gather(terms, memory)
        coefficients, explained = fit.solve(np.full(len(terms.past), _PENALTY), motion.direction)
        fitted, real = self._recent(fit, coefficients, terms)
        velocity = self._mean_velocity(fit.predict(coefficients, np.array(terms.coming)))
        features = {
            "explained": 2 * explained,
            "unexplained": 2 * log_ratio(np.maximum(1 - explained, 0), np.ones(1)),
            "recent_miss": log_ratio(np.abs(real - fitted).mean(axis=1), motion.scale),
        }
        for steps in (1, 4, _RECENT_STEPS):
            features[f"fit_{steps}"] = motion.scaled(fitted[:, :steps].mean(axis=1))
        doubt = (0.2 * motion.scale) ** 2
        gain = ratio((real * fitted).mean(axis=1) + doubt, (fitted**2).mean(axis=1) + doubt)
        guesses = {
            "alone": velocity,
            "plus_miss": velocity + (real - fitted)[:, :3].mean(axis=1, keepdims=True),
            "times_gain": velocity * np.clip(gain, 0, 4)[:, None],
        }
        for key, value in features.items():
            self.features[f"{name}_{key}"] = value * self._any_trigger
        for key, value in guesses.items():
            self.guesses[f"{name}_{key}"] = value * self._any_trigger[:, None]

    def _fit_linear(self, terms: _ResponseTerms) -> None:
        motion = self.motion
        fit = self._gather(terms, motion.long)
        coming = np.array(terms.coming)
        self.features["evidence"] = np.log1p(fit.evidence) / 2 - 2
        for name, time_penalty in (("settling", _LEFT_OUT), ("trending", _SLIGHT_PENALTY)):
            penalty = np.full(len(terms.past), _PENALTY)
            penalty[:2] = _SLIGHT_PENALTY, time_penalty
            coefficients, explained = fit.solve(penalty)
            path = fit.predict(coefficients, coming)
            feedback = np.clip(coefficients[:, 0], -2, 1)
            height = self.requests.now(motion.values)
            for step in range(path.shape[1]):
                path[:, step] += feedback * height
                height = height + path[:, step]
            fitted, real = self._recent(fit, coefficients, terms)
            self.guesses[name] = self._mean_velocity(path)
            self.features |= {
                f"{name}_unexplained": 2 * log_ratio(np.maximum(1 - explained, 0), np.ones(1)),
                f"{name}_feedback": np.arcsinh(30 * feedback) / 2,
                f"{name}_miss_1": motion.scaled(real[:, 0] - fitted[:, 0]),
                f"{name}_miss_4": motion.scaled((real - fitted)[:, :4].mean(axis=1)),
                f"{name}_recent_miss": log_ratio(np.abs(real - fitted).mean(axis=1), motion.scale),
            }
