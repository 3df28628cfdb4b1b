"""The velocity of one series at its newest reading, with an error that allows for its shape.

Straight pieces give the mean speed since the last bend, which is too low while a slope gathers
pace. So curves are tried too, and the answer is the mean over all of them, each weighted by how
well it fits. Its error holds their disagreement, and the slow wander of the noise.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from slopecast._utils import Floats
from slopecast.region._series_fit import Parts
from slopecast.region._series_noise import correlation_factor
from slopecast.region._trends import Scene

# Movement since an onset goes as one of these powers of time: a new steady speed, a steady
# acceleration, or a growing one. Each has its prior weight.
_POWERS: dict[float, float] = {1: 0.1, 2: 0.6, 3: 0.1}
# The prior weights of a speed that doubles in equal times, and of one whose inverse nears zero.
_DOUBLING, _COLLAPSING = 0.1, 0.1
_TRIED_TIMES = 60
# A curve spans at least this many intervals.
_LEAST_INTERVALS = 3
# Single precision leaves kinks of up to this share of the largest value.
_ROUNDING = 1e-5


@dataclass(frozen=True)
class Speed:
    """A velocity now and its standard error, and the `course` that departs from a straight line."""

    velocity: float
    error: float
    course: Floats


def _curves(time: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the curves as (date, curve), each one's slope at time 0, and its prior weight."""
    spans = np.geomspace(-time[max(len(time) - 1 - _LEAST_INTERVALS, 0)], -time[0], _TRIED_TIMES)
    share = time[:, None] / spans
    kinds = [(np.maximum(1 + share, 0) ** power, power, prior) for power, prior in _POWERS.items()]
    kinds.append((np.exp(4 * share), 4, _DOUBLING))
    # It would fail a tenth of the span from now, and was steady before the span.
    since_onset = np.maximum(share, -1)
    kinds.append((-np.log(0.1 - since_onset) - since_onset / 1.1, 10 - 1 / 1.1, _COLLAPSING))
    curves, slopes, priors = zip(*kinds, strict=True)
    weights = np.repeat(priors, _TRIED_TIMES) / _TRIED_TIMES
    return np.hstack(curves), np.concatenate([slope / spans for slope in slopes]), weights


def _events(time: Floats, parts: Parts) -> list[tuple[float, bool, Floats]]:
    """Return the time of each event of the straight fit, whether it is a bend, and its column."""
    turns = np.abs(np.diff(np.diff(parts.bends) / np.diff(time)))
    least = _ROUNDING * np.abs(parts.bends).max() / np.diff(time).min()
    events = [(at, True, np.maximum(time - at, 0)) for at in time[1:-1][turns > least]]
    events += [(at, False, 1.0 * (time >= at)) for at in time[1:][np.diff(parts.steps) != 0]]
    return events + [(at, False, 1.0 * (time == at)) for at in time[parts.is_spike]]


def _pasts(time: Floats, parts: Parts) -> Iterator[list[tuple[float, bool, Floats]]]:
    """Yield the events that a curve may be added to. It stands in for the later ones."""
    events = _events(time, parts)
    for cut in [*sorted({at for at, _, _ in events}), np.inf]:
        earlier = [event for event in events if event[0] < cut]
        yield earlier
        if faults := [event for event in events if event[0] >= cut and not event[1]]:
            yield earlier + faults


def _wander(time: Floats, residual: Floats) -> float:
    """Return the variance of the velocity that the noise alone shows, from one year to the next."""
    count = min(round(-time[0]), len(time) // (2 * _LEAST_INTERVALS))
    if count < 2:
        return 0.0
    years = np.array_split(np.arange(len(time)), count)
    return float(np.mean([np.polyfit(time[rows], residual[rows], 1)[0] ** 2 for rows in years]))


def present_speed(series: Floats, parts: Parts, scene: Scene) -> Speed:
    """Measure a series of at least 3 readings, given the `parts` of its straight fit."""
    is_read = np.isfinite(series)
    time = scene.time[is_read] - scene.time[is_read][-1]
    weight = 1 / scene.date_noise[is_read]
    target = weight * series[is_read]
    harmonics = () if scene.is_short or len(time) < 4 * _LEAST_INTERVALS else (1, 2)
    waves = [wave(2 * np.pi * k * time) for k in harmonics for wave in (np.sin, np.cos)]
    curves, slopes, priors = _curves(time)
    # The first curve is none at all.
    curves = np.column_stack([np.zeros(len(time)), curves])
    slopes, priors = np.r_[0, slopes], np.r_[1, priors]
    weighted = weight[:, None] * curves

    # Schwarz's criterion charges for each size. An event also pays for its date, and for its kind.
    event_cost = 3 * np.log(len(time)) - 2 * np.log(_POWERS[1])
    fits = []
    best_score, best_residual, best_course = np.inf, target, np.zeros(len(time))
    for events in _pasts(time, Parts._make(part[is_read] for part in parts)):
        design = np.column_stack([np.ones(len(time)), time, *waves, *(e[2] for e in events)])
        # The weights that add up the coefficients to the velocity now.
        mix = np.r_[0, 1, np.zeros(len(waves)), [event[1] for event in events]]
        # Each curve is fitted to what these terms leave of it, and of the series.
        inverse = np.linalg.pinv(weight[:, None] * design)
        fitted, explained = inverse @ target, inverse @ weighted
        residual = target - weight * (design @ fitted)
        left = weighted - weight[:, None] * (design @ explained)
        lengths = np.sum(left**2, axis=0)
        lengths[lengths <= _ROUNDING**2 * np.sum(weighted**2, axis=0)] = np.inf
        sizes = residual @ left / lengths
        floor = _ROUNDING**2 * (target @ target) + 1e-30
        misfits = np.maximum(residual @ residual - sizes * (residual @ left), floor)
        added = slopes - mix @ explained
        variances = np.sum((mix @ inverse) ** 2) + added**2 / lengths
        costs = len(events) * event_cost + (slopes != 0) * np.log(len(time)) - 2 * np.log(priors)
        fits.append([mix @ fitted + sizes * added, variances, misfits, costs])
        scores = len(time) * np.log(misfits) + costs
        if scores[k := scores.argmin()] < best_score:
            best_score, best_residual = scores[k], residual - sizes[k] * left[:, k]
            movement = (fitted - sizes[k] * explained[:, k]) * mix
            best_course = design @ movement + sizes[k] * curves[:, k]

    velocities, variances, misfits, costs = np.hstack(fits)
    # Correlated noise is worth fewer readings.
    correlation = correlation_factor(np.ascontiguousarray(best_residual, float))
    scores = len(time) * np.log(misfits) / correlation + costs
    chances = np.exp((scores.min() - scores) / 2)
    velocity = np.average(velocities, weights=chances)
    noise = correlation * misfits / max(len(time) - len(waves) - 4, 1)
    variance = np.average(noise * variances + (velocities - velocity) ** 2, weights=chances)
    variance += _wander(time, best_residual)
    course = np.full(len(series), np.nan)
    course[is_read] = best_course - np.polyval(np.polyfit(time, best_course, 1), time)
    return Speed(float(velocity), float(np.sqrt(variance)), course)
