"""Least squares refitted at every origin, on the steps up to it."""

from dataclasses import dataclass

import numpy as np

from slopecast._utils import Flags, Floats, Integers, compiled_exactly, ratio
from slopecast.neural.pretrained.features._channels import Requests
from slopecast.optimize import solve_non_negative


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
