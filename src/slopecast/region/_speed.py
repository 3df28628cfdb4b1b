"""The velocity of one series at its newest reading, with an error that allows for its shape.

Straight pieces give the mean speed since the last bend, which is too low while a slope gathers
pace. So many explanations of the series are fitted, each made of three choices:

- a *past*: which of the straight fit's bends, steps and spikes are kept;
- a *curve* that stands in for the others: its shape, and when it began;
- how much the *noise wanders* from season to season.

Each gives a velocity with an error, and has a probability. The answer is the median of that
mixture, and two of its errors to either side hold 95% of it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import brentq
from scipy.special import ndtr, softmax

from slopecast._utils import Flags, Floats
from slopecast.region._scene import Scene
from slopecast.region._series_fit import Parts


class _Shape(NamedTuple):
    """A movement that goes on from -1 until now, at 0; its slope now; and its prior weight."""

    movement: Callable[[Floats], Floats]
    slope: float
    prior: float


_NEW_SPEED = _Shape(lambda time: np.maximum(1 + time, 0), slope=1, prior=0.1)
_STEADY = _Shape(lambda time: np.maximum(1 + time, 0) ** 2, slope=2, prior=0.6)
_GROWING = _Shape(lambda time: np.maximum(1 + time, 0) ** 3, slope=3, prior=0.1)
_DOUBLING = _Shape(lambda time: np.exp(4 * time), slope=4, prior=0.1)
# Its inverse velocity reaches zero at 0.1.
_COLLAPSING = _Shape(lambda time: -np.log(0.1 - np.maximum(time, -1)), slope=10, prior=0.1)
_SHAPES = (_NEW_SPEED, _STEADY, _GROWING, _DOUBLING, _COLLAPSING)
# An acceleration is steady only once it has lasted this many years.
_STEADY_YEARS = 0.5
_TRIED_ONSETS = 40
# A curve spans at least this many intervals.
_LEAST_INTERVALS = 3
# The variance that a random walk adds in a year, as multiples of a single reading's.
_WANDERS = (0.1, 0.3, 1.0, 3.0, 10.0)
# With fewer readings, the seasons are not fitted.
_SEASON_READINGS = 12
# Single precision leaves errors of up to this share of a series.
_ROUNDING = 1e-5
_NEGLIGIBLE = 1e-5
# What two standard errors hold.
_COVERED = 0.9545


@dataclass(frozen=True)
class Speed:
    """A velocity now, and its standard error.

    It `is_steady` if, more likely than not, all that has happened lately is a steady acceleration.
    """

    velocity: float
    error: float
    is_steady: bool


class _Terms(NamedTuple):
    """Columns of a fit, as (date, term), and the velocity now that one unit of each one gives."""

    columns: Floats
    slopes: Floats

    def only(self, is_kept: Flags) -> "_Terms":
        return _Terms(self.columns[:, is_kept], self.slopes[is_kept])


class _Fits(NamedTuple):
    """A value for each curve."""

    velocity: Floats
    variance: Floats
    log_likelihood: Floats


def _curves(time: Floats) -> tuple[_Terms, Floats, Floats]:
    """Return no curve and then each shape from each onset; their priors; the steady onsets."""
    shortest = -time[max(len(time) - 1 - _LEAST_INTERVALS, 0)]
    spans = np.geomspace(shortest, -time[0], _TRIED_ONSETS)
    # Any date is as likely an onset as any other. By Schwarz's criterion, a fitted size also costs
    # the root of the number of readings.
    onset_priors = spans / spans.sum() / np.sqrt(len(time))
    columns: list[Floats] = [np.zeros(len(time))]
    slopes, priors, steady_since = [0.0], [1.0], [np.nan]
    for shape in _SHAPES:
        for span, prior in zip(spans, onset_priors, strict=True):
            columns.append(shape.movement(time / span))
            slopes.append(shape.slope / span)
            priors.append(shape.prior * prior)
            steady_since.append(-span if shape is _STEADY and span >= _STEADY_YEARS else np.nan)
    curves = _Terms(np.column_stack(columns), np.array(slopes))
    return curves, np.array(priors), np.array(steady_since)


def _straight_fit(time: Floats, parts: Parts, has_seasons: bool) -> tuple[_Terms, Floats]:
    """Return the straight fit's terms, and when each one's event showed; for others, -inf."""
    terms = [(np.ones(len(time)), 0, -np.inf), (time, 1, -np.inf)]
    for cycles in (1, 2) if has_seasons else ():
        terms += [(wave(2 * np.pi * cycles * time), 0, -np.inf) for wave in (np.sin, np.cos)]
    terms += [(np.maximum(time - at, 0), 1, at) for at in time[parts.is_bend]]
    terms += [(time >= at, 0, at) for at in time[1:][np.diff(parts.steps) != 0]]
    terms += [(time == at, 0, at) for at in time[parts.is_spike]]
    columns, slopes, times = zip(*terms, strict=True)
    return _Terms(np.column_stack(columns), np.array(slopes, float)), np.array(times)


def _pasts(terms: _Terms, times: Floats) -> Iterator[Flags]:
    """Yield which terms to keep: those before each event, without and with the later faults."""
    is_fault = np.isfinite(times) & (terms.slopes == 0)
    for cut in [*np.unique(times[np.isfinite(times)]), np.inf]:
        is_earlier = times < cut
        yield is_earlier
        if (is_fault & ~is_earlier).any():
            yield is_earlier | is_fault


def _noise_root(time: Floats, date_noise: Floats, wander: float) -> Floats:
    """Return the Cholesky factor of the covariance of white noise plus a random walk."""
    walked = np.minimum.outer(time, time) - time[0]
    return np.linalg.cholesky(np.diag(date_noise**2) + wander * walked)


def _fit_each(series: Floats, past: _Terms, curves: _Terms, freedom: float) -> _Fits:
    """Fit the past and one curve at a time to a series whose noise is white, by least squares."""
    # 1. Fit the past alone, both to the series and to every curve.
    solver = np.linalg.pinv(past.columns)
    to_velocity = past.slopes @ solver
    series_left = series - past.columns @ (solver @ series)
    curves_left = curves.columns - past.columns @ (solver @ curves.columns)
    # 2. Fit what is left of each curve to what is left of the series. Nothing may be left.
    lengths = np.sum(curves_left**2, axis=0)
    lengths[lengths <= _ROUNDING**2 * np.sum(curves.columns**2, axis=0)] = np.inf
    overlaps = series_left @ curves_left
    sizes = overlaps / lengths
    least_misfit = _ROUNDING**2 * (series @ series) + 1e-30
    misfits = np.maximum(series_left @ series_left - sizes * overlaps, least_misfit)
    # 3. A curve adds its own slope, less the part of it that the past had already taken up.
    added = curves.slopes - to_velocity @ curves.columns
    return _Fits(
        velocity=to_velocity @ series + sizes * added,
        variance=misfits / freedom * (to_velocity @ to_velocity + added**2 / lengths),
        log_likelihood=-freedom / 2 * np.log(misfits),
    )


def _summary(means: Floats, errors: Floats, chances: Floats) -> tuple[float, float]:
    """Return the median of a mixture of normal distributions, and half the reach that holds 95%."""
    is_likely = chances > _NEGLIGIBLE * chances.max()
    means, errors, chances = means[is_likely], errors[is_likely], chances[is_likely]

    def below(velocity: float) -> float:
        return float(np.average(ndtr((velocity - means) / errors), weights=chances))

    low, high = np.min(means - 3 * errors), np.max(means + 3 * errors)
    median = brentq(lambda velocity: below(velocity) - 0.5, low, high)
    reach = brentq(lambda by: below(median + by) - below(median - by) - _COVERED, 0, high - low)
    return median, reach / 2


def present_speed(series: Floats, parts: Parts, scene: Scene) -> Speed:
    """Measure a series of at least 3 readings, given the `parts` of its straight fit."""
    is_read = np.isfinite(series)
    time = scene.time[is_read] - scene.time[is_read][-1]
    has_seasons = not scene.is_short and len(time) >= _SEASON_READINGS
    terms, times = _straight_fit(time, Parts._make(part[is_read] for part in parts), has_seasons)
    curves, curve_priors, steady_since = _curves(time)
    is_event = np.isfinite(times)
    freedom = max(len(time) - np.sum(~is_event), 1)
    # An event has a size too, and might have been at any date.
    event_prior = len(time) ** -1.5

    fits, scores, is_steady = [], [], []
    for wander in _WANDERS:
        root = _noise_root(time, scene.date_noise[is_read], wander)
        white_series = solve_triangular(root, series[is_read], lower=True)
        white_terms = terms._replace(columns=solve_triangular(root, terms.columns, lower=True))
        white_curves = curves._replace(columns=solve_triangular(root, curves.columns, lower=True))
        # A noise that wanders more explains any series, and pays for that here.
        fixed = np.linalg.qr(white_terms.columns[:, ~is_event], mode="r")
        noise_cost = np.log(np.diag(root)).sum() + np.log(np.abs(np.diag(fixed))).sum()
        for is_kept in _pasts(terms, times):
            fits.append(_fit_each(white_series, white_terms.only(is_kept), white_curves, freedom))
            priors = curve_priors * event_prior ** np.sum(is_kept & is_event)
            scores.append(fits[-1].log_likelihood - noise_cost + np.log(priors))
            is_steady.append(steady_since > times[is_kept].max())

    chances = softmax(np.array(scores))
    velocities = np.array([fit.velocity for fit in fits])
    errors = np.sqrt([fit.variance for fit in fits])
    velocity, error = _summary(velocities, errors, chances)
    return Speed(velocity, error, is_steady=bool(chances[np.array(is_steady)].sum() > 0.5))
