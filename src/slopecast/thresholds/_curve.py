"""The chance of passing a speed, as a curve that can only rise with its loads."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression, minimize
from scipy.special import expit, logit, xlogy

from slopecast._utils import Floats, snap, standardise

_BINS = 48
# A curve's steepness is in log-odds for each standard deviation of a load. The prior lets it pass
# the usual one only as far as the record shows a sharp edge.
_STEEPNESS_BOUNDS, _USUAL_STEEPNESS = (0.05, 200.0), 4.0
_LOG_ODDS_BOUNDS = (-12.0, 12.0)
_FURTHEST_MIDDLE = 50.0
# The priors, in made-up steps. The first keeps a short record from giving a chance of 0 or 1, and
# the second has the curve rise from 0 to 1 unless the record shows otherwise.
_DOUBT, _FULL_RISE = 0.5, 3.0


@dataclass(frozen=True, eq=False)
class Curve:
    """A logistic rise from `floor` to `ceiling`, over one load or more.

    Each load has the log-odds `steepness * (load - middle)`. Either they add up, or the highest
    counts. No steepness is negative, so no load ever lowers the chance.
    """

    floor: float
    ceiling: float
    steepness: Floats
    middle: Floats
    adds_up: bool = False

    def chance(self, loads: Floats) -> Floats:
        """Return the chance for each row of (row, load)."""
        if not len(self.middle):
            return np.full(len(loads), self.floor)
        each = self.steepness * (loads - self.middle)
        log_odds = each.sum(axis=1) if self.adds_up else each.max(axis=1)
        return self.floor + (self.ceiling - self.floor) * expit(log_odds)

    def thresholds(self, chance: float) -> Floats:
        """Return the size at which each load, without the others, brings this chance."""
        if not self.floor < chance < self.ceiling:
            return np.full(len(self.middle), np.inf if chance > self.floor else -np.inf)
        log_odds = logit((chance - self.floor) / (self.ceiling - self.floor))
        if self.adds_up:
            return (log_odds + self.steepness @ self.middle) / self.steepness
        return self.middle + log_odds / self.steepness


def log_likelihood(chance: Floats, passes: Floats, steps: Floats | int = 1) -> float:
    """Return the log-likelihood of so many passes in so many steps, at each chance."""
    return float(np.sum(xlogy(passes, chance) + xlogy(steps - passes, 1 - chance)))


def _rising_shares(load: Floats, passed: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Bin a load. Return each bin's middle, steps, passes and share of passes, made to rise."""
    low, width = load.min(), np.ptp(load) / _BINS or 1.0
    bins = snap((load - low) / width).astype(np.intp)
    counts: Floats = np.array([np.bincount(bins), np.bincount(bins, passed)])
    used = np.flatnonzero(counts[0])
    steps, passes = counts[:, used]
    shares = isotonic_regression(passes / steps, weights=steps).x.clip(0, 1)
    return low + width * (used + 0.5), steps, passes, shares


def promise(load: Floats, passed: Floats) -> float:
    """Return the log-likelihood of the best rising staircase: a quick way to rank many loads."""
    _, steps, passes, shares = _rising_shares(load, passed)
    return log_likelihood(shares, passes, steps)


def _first_middle(load: Floats, passed: Floats) -> float:
    """Return where the share of passes rises the most surely, to start the fit from."""
    middles, steps, passes, _ = _rising_shares(load, passed)
    if len(middles) < 2:
        return float(middles[0])
    under, passes_under = steps.cumsum()[:-1], passes.cumsum()[:-1]
    over = len(load) - under
    rise = (passed.sum() - passes_under) / over - passes_under / under
    edge = snap(rise * np.sqrt(under * over) / len(load)).argmax()
    return float(middles[edge : edge + 2].mean())


def _misfit(
    parameters: Floats, loads: Floats, passed: Floats, adds_up: bool
) -> tuple[float, Floats]:
    """Return the negative log-posterior and its gradient, for standard loads as (load, row)."""
    floor, reach = expit(parameters[:2])
    log_steepness, middle = parameters[2:].reshape(2, -1, 1)
    steepness = np.exp(log_steepness)
    each = steepness * (loads - middle)
    log_odds = each.sum(axis=0) if adds_up else each.max(axis=0)
    rise = expit(log_odds)
    chance = floor + (1 - floor) * reach * rise
    signed = chance + passed - 1  # the chance of what happened; negative where nothing did
    sharpness = (steepness[:, 0] / _USUAL_STEEPNESS) ** 2
    prior = _DOUBT * np.log(floor * (1 - reach)) + _FULL_RISE * np.log((1 - floor) * reach)
    value = np.log(np.abs(signed)).sum() + prior - np.log1p(sharpness).sum() / 2

    by_chance = (1 - floor) / signed
    by_log_odds = by_chance * reach * rise * (1 - rise)
    by_each = by_log_odds * (adds_up | (each == log_odds))
    gradient = np.r_[
        floor * by_chance @ (1 - reach * rise) + _DOUBT * (1 - floor) - _FULL_RISE * floor,
        reach * (1 - reach) * by_chance @ rise - _DOUBT * reach + _FULL_RISE * (1 - reach),
        (by_each * each).sum(axis=1) - sharpness / (1 + sharpness),
        -steepness[:, 0] * by_each.sum(axis=1),
    ]
    return -value, -gradient


def fit_curve(loads: Floats, passed: Floats, adds_up: bool = False) -> Curve:
    """Fit the likeliest curve to (row, load). With no loads, the chance is constant."""
    n_loads = loads.shape[1]
    if not n_loads:
        share = (passed.sum() + _DOUBT) / (len(passed) + 2 * _DOUBT)
        return Curve(share, share, np.empty(0), np.empty(0))
    standard = snap(standardise(np.ascontiguousarray(loads.T)))
    middles = np.array([_first_middle(load, passed) for load in standard])
    floor = logit((passed.sum() + _DOUBT) / (len(passed) + 1) / 4)
    steepness = np.full(n_loads, np.log(_USUAL_STEEPNESS))
    start = np.r_[floor, logit(0.9), steepness, middles / (n_loads if adds_up else 1)]
    bounds = [
        *[_LOG_ODDS_BOUNDS] * 2,
        *[np.log(_STEEPNESS_BOUNDS)] * n_loads,
        *[(-_FURTHEST_MIDDLE, _FURTHEST_MIDDLE)] * n_loads,
    ]
    arguments = standard, passed, adds_up
    found = minimize(_misfit, start, arguments, "L-BFGS-B", jac=True, bounds=bounds, tol=1e-6).x
    floor, reach = expit(found[:2])
    log_steepness, middle = found[2:].reshape(2, -1)
    mean, spread = loads.mean(axis=0), loads.std(axis=0)
    spread[spread == 0] = 1.0
    ceiling = floor + (1 - floor) * reach
    return Curve(floor, ceiling, np.exp(log_steepness) / spread, mean + spread * middle, adds_up)
