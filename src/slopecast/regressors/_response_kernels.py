"""The response model's terms, each with the sign that physics gives it, and their fit.

A term passes one driver through a store, which is a mean that fades over some days. Its signal is
the store's height or its rise in one step, and the term is the part of that above a threshold.

    velocity = gain * (creep + sum of coefficient * term), with no coefficient below zero

Velocity and terms are smoothed alike before they are compared, since the noise of a single step
can be far larger than its movement. NaN is a driver that has not been read yet.
Arrays are (driver or term, step).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from slopecast._utils import Flags, Floats, Integers, compiled, compiled_exactly
from slopecast.optimize import solve_non_negative
from slopecast.records import DAYS_PER_YEAR, Role

DRIVER_ROLES = (Role.RAIN, Role.SNOWMELT, Role.RESERVOIR, Role.TEMPERATURE)

# From water in open cracks to water in a deep slide.
_SHORTEST_STORE_DAYS = 1.5
_LONGEST_STORE_DAYS = 80.0
_N_STORES = 4
# A store this short holds little but the present step, so a shorter one would repeat it.
_SHORTEST_STORE_STEPS = 0.3
# Thresholds, in standard deviations above the signal's mean. Several together make a convex
# curve. Higher ones are passed too seldom to be fitted.
_WETNESS_THRESHOLDS = (-2.0, 0.0, 1.0)
_DRAWDOWN_THRESHOLDS = (0.0, 1.5)

# Each coefficient is held toward zero by this many independent readings that show no response.
_PENALTY_READINGS = 3.0
# The gain follows the last quarter, held toward 1 by a tenth of the last year's evidence.
_GAIN_YEARS = 0.25
_GAIN_PRIOR = 0.1
_LARGEST_GAIN = 10.0
# The record that a fit reads, and how many times a year the fit is renewed.
_FITTED_YEARS = 8.0
_MOST_FITTED_STEPS = 4000
_FITS_PER_YEAR = 6.0
_MOST_STEPS_BETWEEN_FITS = 120
# Unknown weather is that of each of this many earlier years in turn.
_EARLIER_YEARS = 6
# A reservoir that is above or below an earlier year's level returns to it in about two months.
_LEVEL_RETURN_YEARS = 1 / 6
# A spread this small beside the driver's size is rounding.
_ROUNDING = 1e-9


class Term(NamedTuple):
    """One way in which a driver moves a slope."""

    store_steps: float
    sign: float = 1.0
    threshold: float = 0.0
    is_rise: bool = False
    is_reversible: bool = False


class Terms(NamedTuple):
    """All the terms of a model, as arrays for the kernels. The fields follow `Term`."""

    driver: Integers
    is_level: Flags
    store_steps: Floats
    sign: Floats
    threshold: Floats
    is_rise: Flags
    is_reversible: Flags


def _wetness_terms(stores: Floats) -> list[Term]:
    """More water never slows a slope."""
    return [Term(store, threshold=above) for store in stores for above in _WETNESS_THRESHOLDS]


def _reservoir_terms(stores: Floats) -> list[Term]:
    """Water seeps out of the slope while its water table falls behind the reservoir."""
    seepage = [
        Term(store, sign=-1.0, threshold=above, is_rise=True)
        for store in stores[:-1]
        for above in _DRAWDOWN_THRESHOLDS
    ]
    unsupported_toe = Term(stores[0], sign=-1.0)
    buoyant_toe = Term(stores[0])
    return [*seepage, unsupported_toe, buoyant_toe]


def _temperature_terms(stores: Floats) -> list[Term]:
    """Heat opens some cracks and closes others, and creep may speed up in thaw or in frost."""
    expansion = [Term(stores[0], sign, is_rise=True, is_reversible=True) for sign in (1.0, -1.0)]
    creep = [Term(stores[1], sign) for sign in (1.0, -1.0)]
    return [*expansion, *creep]


_TERMS_OF = {
    Role.RAIN: _wetness_terms,
    Role.SNOWMELT: _wetness_terms,
    Role.RESERVOIR: _reservoir_terms,
    Role.TEMPERATURE: _temperature_terms,
}


def make_terms(roles: Sequence[Role], steps_per_year: float) -> Terms:
    """Return the terms for drivers that have these roles, all from `DRIVER_ROLES`."""
    steps_per_day = steps_per_year / DAYS_PER_YEAR
    shortest = max(_SHORTEST_STORE_DAYS * steps_per_day, _SHORTEST_STORE_STEPS)
    longest = max(_LONGEST_STORE_DAYS * steps_per_day, shortest)
    stores = np.geomspace(shortest, longest, _N_STORES)
    table = [
        (driver, role == Role.RESERVOIR, *term)
        for driver, role in enumerate(roles)
        for term in _TERMS_OF[role](stores)
    ]
    kinds = (np.int64, bool, float, float, float, bool, bool)
    return Terms(*(np.array([row[k] for row in table], kind) for k, kind in enumerate(kinds)))


@compiled_exactly
def smoothing_steps(steps_per_year: float) -> float:
    """Return the steps to smooth over: 0.6 of a monthly record, and 3.3 of a daily one."""
    return 0.6 * np.sqrt(steps_per_year / 12)


@compiled_exactly
def fading_mean(values: Floats, steps: float) -> Floats:
    """Return the mean so far at each step, with weights that fade over `steps`."""
    kept = np.exp(-1 / steps)
    means = np.empty(len(values))
    total = 0.0
    weight = 0.0
    for step in range(len(values)):
        if not np.isnan(values[step]):
            total = kept * total + values[step]
            weight = kept * weight + 1
        means[step] = total / weight
    return means


@compiled_exactly
def fill_stores(drivers: Floats, terms: Terms) -> tuple[Floats, Floats]:
    """Return each term's store and its signal."""
    stores = np.empty((len(terms.driver), drivers.shape[1]))
    signals = np.empty_like(stores)
    for term in range(len(stores)):
        store = fading_mean(drivers[terms.driver[term]], terms.store_steps[term])
        for step in range(len(store)):
            before = store[max(step - 1, 0)] if terms.is_rise[term] else 0.0
            stores[term, step] = store[step]
            signals[term, step] = terms.sign[term] * (store[step] - before)
    return stores, signals


@compiled_exactly
def place_thresholds(
    stores: Floats, signals: Floats, terms: Terms, start: int, stop: int
) -> tuple[Floats, Floats]:
    """Return each term's threshold, and its signal's spread, from the steps `start` to `stop`.

    A signal that never varied gets the threshold NaN, which switches its term off.
    """
    thresholds = np.full(len(signals), np.nan)
    spreads = np.zeros(len(signals))
    for term in range(len(signals)):
        signal = signals[term, start:stop]
        origin = signal[-1]
        count = total = squares = 0.0
        lowest = np.inf
        for value in signal:
            if not np.isnan(value):
                count += 1
                total += value - origin
                squares += (value - origin) ** 2
                lowest = min(lowest, value)
        spread = np.sqrt(squares / count - (total / count) ** 2)
        if spread > _ROUNDING * abs(stores[term, stop - 1]):
            mean = origin + total / count
            thresholds[term] = max(mean + terms.threshold[term] * spread, lowest)
            spreads[term] = spread
    return thresholds, spreads


@compiled_exactly
def _term_value(signal: float, threshold: float, is_reversible: bool) -> float:
    excess = signal - threshold
    if np.isnan(excess):
        return 0.0
    return excess if is_reversible else max(excess, 0.0)


@compiled_exactly
def smoothed_terms(
    signals: Floats, thresholds: Floats, terms: Terms, start: int, stop: int, smoothing: float
) -> Floats:
    """Return a row of ones, for creep, and then a row for each term."""
    smoothed = np.ones((1 + len(signals), stop - start))
    kept = np.exp(-1 / smoothing)
    for term in range(len(signals)):
        total = 0.0
        weight = 0.0
        for step in range(start, stop):
            value = _term_value(signals[term, step], thresholds[term], terms.is_reversible[term])
            total = kept * total + value
            weight = kept * weight + 1
            smoothed[1 + term, step - start] = total / weight
    return smoothed


@compiled_exactly
def _fill_unread_start(design: Floats, signals: Floats, start: int, n_fitted: int) -> None:
    """Give each term its usual value until its driver is first read, as for a late gauge."""
    for term in range(len(signals)):
        n_unread = 0
        while n_unread < n_fitted and np.isnan(signals[term, start + n_unread]):
            n_unread += 1
        if 0 < n_unread < n_fitted:
            usual = design[1 + term, n_unread:n_fitted].sum() / (n_fitted - n_unread)
            design[1 + term, :n_unread] = usual


@compiled
def _dot(first: Floats, second: Floats) -> float:
    """Sum the products over the length of `first`."""
    total = 0.0
    for index in range(len(first)):
        total += first[index] * second[index]
    return total


@compiled_exactly
def fit_coefficients(
    design: Floats, velocity: Floats, weights: Floats, spreads: Floats, smoothing: float
) -> Floats:
    """Solve non-negative ridge regression over the steps in `weights`."""
    size = len(design)
    gram = np.empty((size, size))
    explained = np.empty(size)
    for row in range(size):
        weighted = weights * design[row, : len(weights)]
        explained[row] = _dot(weighted, velocity)
        for column in range(row + 1):
            gram[row, column] = gram[column, row] = _dot(weighted, design[column])
    penalty_weight = _PENALTY_READINGS * smoothing * weights.sum() / len(weights)
    for row in range(1, size):
        gram[row, row] += penalty_weight * spreads[row - 1] ** 2
    return solve_non_negative(gram.reshape(1, size, size), explained.reshape(1, size))[0]


@compiled_exactly
def even_weights(activity: Floats) -> Floats:
    """Weigh each step by its slope's activity then, so that one great year does not rule a fit."""
    usual = activity.sum() / len(activity)
    if usual == 0:
        return np.zeros(len(activity))
    return (usual / (activity + 0.1 * usual)) ** 2


@compiled_exactly
def follow_gain(
    design: Floats, coefficients: Floats, velocity: Floats, steps_per_year: float
) -> tuple[Floats, Floats]:
    """Return, at each step, the gain that fits the recent velocity best, and the miss left over."""
    modelled = np.zeros(len(velocity))
    for row in range(len(design)):
        for step in range(len(velocity)):
            modelled[step] += coefficients[row] * design[row, step]
    agreement = fading_mean(modelled * velocity, _GAIN_YEARS * steps_per_year)
    size = fading_mean(modelled * modelled, _GAIN_YEARS * steps_per_year)
    prior = fading_mean(modelled * modelled, steps_per_year)
    gain = np.ones(len(velocity))
    miss = np.empty(len(velocity))
    for step in range(len(velocity)):
        if prior[step] > 0:
            held = _GAIN_PRIOR * prior[step]
            best = (agreement[step] + held) / (size[step] + held)
            gain[step] = min(max(best, 0.0), _LARGEST_GAIN)
        miss[step] = velocity[step] - gain[step] * modelled[step]
    return gain, miss


@compiled_exactly
def run_ahead(
    drivers: Floats,
    stores: Floats,
    origin: int,
    plan: Floats,
    terms: Terms,
    thresholds: Floats,
    coefficients: Floats,
    steps_per_year: float,
) -> Floats:
    """Return the velocity at each step after `origin`, before the gain.

    `plan` is (driver, step ahead). Where it is NaN, the weather of each earlier year is replayed
    and the velocities are averaged; a record under a year old replays its latest stretches.
    """
    horizon = plan.shape[1]
    has_seasons = horizon <= round(steps_per_year) <= origin
    period = steps_per_year if has_seasons else float(horizon)
    n_replays = max(min(int((origin + 0.5) / period), _EARLIER_YEARS), 1)
    level_kept = np.exp(-1 / (_LEVEL_RETURN_YEARS * steps_per_year))
    velocity = np.full(horizon, coefficients[0])
    for term in range(len(thresholds)):
        if coefficients[1 + term] == 0:
            continue
        driver = drivers[terms.driver[term]]
        kept = np.exp(-1 / terms.store_steps[term])
        for replay in range(1, n_replays + 1):
            then = max(origin - round(replay * period), 0)
            store = stores[term, origin]
            offset = driver[origin] - driver[then] if terms.is_level[term] else 0.0
            for ahead in range(horizon):
                earlier = driver[min(then + ahead + 1, origin)]
                inflow = plan[terms.driver[term], ahead]
                offset *= level_kept
                if np.isnan(inflow):
                    inflow = earlier + offset
                elif terms.is_level[term]:
                    offset = inflow - earlier
                if np.isnan(inflow):
                    inflow = store
                before = store if terms.is_rise[term] else 0.0
                store = kept * store + (1 - kept) * inflow
                signal = terms.sign[term] * (store - before)
                value = _term_value(signal, thresholds[term], terms.is_reversible[term])
                velocity[ahead] += coefficients[1 + term] * value / n_replays
    return velocity


@compiled_exactly
def replay_response(
    change: Floats,
    is_read: Flags,
    drivers: Floats,
    origins: Integers,
    plans: Floats,
    terms: Terms,
    steps_per_year: float,
) -> tuple[Floats, Floats]:
    """Forecast one station from each of its `origins`, ascending, by a fit on the steps before.

    The fit is renewed at fixed steps, so no forecast depends on which other origins are asked.
    `change` is the movement in each step, and `plans` is (origin, driver, step ahead). Returns the
    velocities as (origin, step ahead), and the miss of velocity at each origin.
    """
    smoothing = smoothing_steps(steps_per_year)
    stores, signals = fill_stores(drivers, terms)
    velocity = fading_mean(change, smoothing)
    activity = fading_mean(np.abs(velocity), steps_per_year)
    fitted_steps = min(int(_FITTED_YEARS * steps_per_year) + 1, _MOST_FITTED_STEPS)
    between_fits = min(max(int(steps_per_year / _FITS_PER_YEAR), 1), _MOST_STEPS_BETWEEN_FITS)

    forecasts = np.empty((len(origins), plans.shape[2]))
    misses = np.empty(len(origins))
    row = 0
    while row < len(origins):
        is_young = origins[row] < between_fits
        fitted_at = origins[row] if is_young else origins[row] // between_fits * between_fits
        stop = min(fitted_at + (1 if is_young else between_fits), len(change))
        start = max(fitted_at + 1 - fitted_steps, 1)
        fitted = slice(start, fitted_at + 1)

        thresholds, spreads = place_thresholds(stores, signals, terms, start, fitted_at + 1)
        design = smoothed_terms(signals, thresholds, terms, start, stop, smoothing)
        _fill_unread_start(design, signals, start, fitted_at + 1 - start)
        downhill = -1.0 if change[fitted].sum() < 0 else 1.0
        forward = downhill * velocity[start:stop]
        weights = even_weights(activity[fitted]) * is_read[fitted]
        coefficients = fit_coefficients(design, forward, weights, spreads, smoothing)
        gain, miss = follow_gain(design, coefficients, forward, steps_per_year)

        while row < len(origins) and origins[row] < stop:
            origin = origins[row]
            coming = run_ahead(
                drivers, stores, origin, plans[row], terms, thresholds, coefficients, steps_per_year
            )
            for ahead in range(len(coming)):
                forecasts[row, ahead] = downhill * gain[origin - start] * coming[ahead]
            misses[row] = downhill * miss[origin - start]
            row += 1
    return forecasts, misses
