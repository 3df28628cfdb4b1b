"""Two small models of the record, refitted at every origin. The network judges their worth.

In the threshold model, velocity grows with wetness, seepage and temperature, as on a slope. In the
linear model, each step also takes back part of the height, as a water table does when it drains.
"""

from dataclasses import dataclass, field

import numpy as np

from slopecast._utils import Flags, Floats, Integers, compiled_exactly, ratio
from slopecast.neural.pretrained.features._motion import TargetMotion
from slopecast.neural.pretrained.features._statistics import (
    Features,
    Requests,
    fading_moments,
    lagged,
    log_ratio,
)
from slopecast.neural.pretrained.features._triggers import STORES, Inflow, Stage, Trigger
from slopecast.optimize import solve_non_negative

# Ridge penalties, in steps of evidence. Height and time, being nearly collinear, get less.
_PENALTY = 1.5
_SLIGHT_PENALTY = 1e-4
_LEFT_OUT = 1e12
# No model may forecast a velocity above this many of the record's large steps.
_FASTEST = 8.0
_RECENT_STEPS = 12


@compiled_exactly
def _fading_covariance(
    columns: Floats, restart: Flags, kept: float, series: Integers, origin: Integers
) -> tuple[Floats, Floats, Floats]:
    """Welford's update of (column, series, step), read off at origins sorted by series and step."""
    n_columns = len(columns)
    means = np.zeros((len(origin), n_columns))
    covariances = np.zeros((len(origin), n_columns, n_columns))
    weights = np.zeros(len(origin))
    mean = np.zeros(n_columns)
    covariance = np.zeros((n_columns, n_columns))
    deviation = np.zeros(n_columns)
    weight = 0.0
    done = 0
    for request in range(len(origin)):
        own = series[request]
        if request == 0 or own != series[request - 1]:
            done = 0
        for step in range(done, origin[request] + 1):
            if step == 0 or restart[own, step]:
                weight = 0.0
                mean[:] = 0.0
                covariance[:] = 0.0
            if np.isnan(columns[0, own, step]):
                continue
            weight = kept * weight + 1.0
            share = 1.0 / weight
            for i in range(n_columns):
                value = columns[i, own, step]
                deviation[i] = (0.0 if np.isnan(value) else value) - mean[i]
                mean[i] += share * deviation[i]
            for i in range(n_columns):
                scaled = share * deviation[i]
                for j in range(n_columns):
                    covariance[i, j] = (1.0 - share) * (covariance[i, j] + scaled * deviation[j])
        done = origin[request] + 1
        means[request] = mean
        covariances[request] = covariance
        weights[request] = weight
    return means, covariances, weights


@dataclass(frozen=True)
class Regression:
    """At each origin, the fading moments of a response and of the terms that may explain it."""

    mean_response: Floats  # (request,)
    response_spread: Floats
    mean_terms: Floats  # (request, term)
    term_spreads: Floats
    correlations: Floats  # (request, term, term)
    with_response: Floats  # (request, term): covariance, over the term's spread
    evidence: Floats  # (request,): the number of steps, as they fade

    @classmethod
    def gather(
        cls,
        response: Floats,
        terms: list[Floats],
        restart: Flags,
        memory: float,
        requests: Requests,
    ) -> "Regression":
        """Run through (series, step) arrays, forgetting all at a `restart`; blank terms are 0."""
        order = np.lexsort((requests.origin, requests.series))
        moments = _fading_covariance(
            np.array([response, *terms]),
            restart,
            float(np.exp(-1 / memory)),
            requests.series[order],
            requests.origin[order],
        )
        mean, covariance, evidence = (moment[np.argsort(order)] for moment in moments)
        spread = np.sqrt(np.einsum("rii->ri", covariance))
        # A term that is constant but for rounding explains nothing.
        per_spread = ratio(spread[:, 1:] > 1e-9 * np.abs(mean[:, 1:]), spread[:, 1:])
        return cls(
            mean_response=mean[:, 0],
            response_spread=spread[:, 0],
            mean_terms=mean[:, 1:],
            term_spreads=ratio(np.ones(1), per_spread),
            correlations=covariance[:, 1:, 1:] * per_spread[:, None] * per_spread[:, :, None],
            with_response=covariance[:, 0, 1:] * per_spread,
            evidence=evidence,
        )

    def solve(self, penalty: Floats, sign: Floats | None = None) -> tuple[Floats, Floats]:
        """Return ridge coefficients, and the share of the variance that they explain.

        `penalty` is each term's, in steps of evidence. All coefficients take `sign`, if given.
        """
        ridge = penalty / np.maximum(self.evidence, 1)[:, None]
        matrices = self.correlations + ridge[:, None] * np.eye(len(penalty))
        if sign is None:
            effects = np.linalg.solve(matrices, self.with_response[..., None])[..., 0]
        else:
            effects = solve_non_negative(matrices, self.with_response * sign[:, None])
            effects *= sign[:, None]
        variance = self.response_spread**2 + 1e-6 * self.mean_response**2
        explained = ratio((effects * self.with_response).sum(axis=1), variance)
        return ratio(effects, self.term_spreads), explained

    def predict(self, coefficients: Floats, terms: Floats) -> Floats:
        """Return the response to (term, request, step) values, as (request, step)."""
        intercept = self.mean_response - (coefficients * self.mean_terms).sum(axis=1)
        return intercept[:, None] + np.einsum("rt,trs->rs", coefficients, terms)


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
