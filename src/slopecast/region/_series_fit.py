"""Fit each of many series on its own: its noise, its velocity and the recent change in that."""

from typing import Any, NamedTuple

import numpy as np

from slopecast._utils import Flags, Floats, compiled_exactly
from slopecast.motion import measure_noise
from slopecast.region._terms import (
    BEND,
    EVENT_NOISES,
    FIXED_TERMS,
    MOST_EVENTS,
    SPIKE,
    STEP,
    Model,
    Series,
    choose_events,
    dot,
    event_value,
    orthonormalise,
    refit,
)

# Two moves in a row, the same way and each beyond this many standard errors, are no fault.
SURGE_NOISES = 4.0
# If the smaller is under this share of the larger, they are one jump and an odd reading.
SURGE_SHARE = 0.15
# Wander is measured between blocks of this share of the readings, if that is at least two.
WANDER_BLOCKS = 16
# The median of a normal variable's magnitude, in standard deviations.
MEDIAN_MAGNITUDE = 0.6745
# Beyond this, a correlation is misfit and not noise.
_MOST_CORRELATION = 0.8

# A velocity and its error need three readings, and a change of velocity twice that.
LEAST_READINGS = 3
LEAST_CHANGE_READINGS = 6
# A wrong cycle falls either way. This many jumps the same way are stick-slip, and are left in.
SLIPS = 3
# Where no change stands out, the last year, or this share of a short record, meets the rest.
PLAIN_SHARE = 1 / 3
# A change is recent within this share of the record, but always for 2 years and never beyond 4.
RECENT_SHARE = 0.6
RECENT_YEARS = (2.0, 4.0)
# The seasons can be told from movement once the year has come round twice.
SEASON_YEARS = 2.0
# Single precision holds about seven digits.
_ROUNDING = 1e-6
_TREND = 1
_SEASONAL_TERMS = FIXED_TERMS - 2
# The prior's weight in a longer record. It only keeps yearly surveys solvable.
_FAINT_PRIOR = 0.01

# A rate, its variance under white noise of unit variance, and under a random walk of unit rate.
_RATE = np.dtype([("value", float), ("white", float), ("walk", float)])
FIT = np.dtype(
    [
        ("velocity", _RATE),
        ("change", _RATE),
        ("recent_velocity", float),
        ("onset", float),  # the time of the change
        ("freedom", float),
        ("noise", float),
        ("correlation", float),  # by how much correlated noise widens a variance
        ("white_variance", float),  # the part of the variance that is gone by the next reading
        ("slow_variance", float),  # the residual's variance over a sixteenth of the record...
        ("slow_walk", float),  # ...and how much of it a random walk of unit rate would give
        ("jumps", float),  # the sum of the steps that were taken out
        ("fault_time", float),  # of the newest step, or of a spike in the newest reading
        ("fault_size", float),
    ]
)
Fits = Any


@compiled_exactly
def find_surges(time: Floats, moved: Floats, weight: Floats, rounding: float) -> Flags:
    """Flag the readings that belong to a run of large moves the same way."""
    rates = np.empty(len(time) - 1)
    for i in range(len(rates)):
        rates[i] = (moved[i + 1] - moved[i]) / (time[i + 1] - time[i])
    usual = np.median(rates)
    moves = np.empty(len(rates))
    for i in range(len(rates)):
        blur = np.sqrt(weight[i] ** -2 + weight[i + 1] ** -2)
        moves[i] = (rates[i] - usual) * (time[i + 1] - time[i]) / blur
    noise = max(np.median(np.abs(moves)) / MEDIAN_MAGNITUDE, rounding)
    is_surge = np.zeros(len(time), np.bool_)
    for i in range(1, len(moves)):
        smaller = min(abs(moves[i - 1]), abs(moves[i]))
        larger = max(abs(moves[i - 1]), abs(moves[i]))
        is_same_way = moves[i - 1] * moves[i] > 0
        if is_same_way and smaller > max(SURGE_NOISES * noise, SURGE_SHARE * larger):
            is_surge[i] = True
            is_surge[i + 1] = True
    return is_surge


@compiled_exactly
def correlation_factor(residual: Floats) -> float:
    """Return (1 + r) / (1 - r), r being the correlation of each residual with the next."""
    lagged = 0.0
    squares = residual[0] ** 2 + 1e-300
    for i in range(1, len(residual)):
        lagged += residual[i] * residual[i - 1]
        squares += residual[i] ** 2
    correlation = min(max(lagged / squares, 0.0), _MOST_CORRELATION)
    return (1 + correlation) / (1 - correlation)


@compiled_exactly
def wander_parts(time: Floats, weight: Floats, residual: Floats) -> tuple[float, float]:
    """Return the variance of the second differences of block means, and a random walk's part.

    The first is scaled so that white noise gives its own variance. The second is what a random
    walk adds to it, if its variance grows by one a year.
    """
    block = len(time) // WANDER_BLOCKS
    if block < 2:
        return 0.0, np.inf
    sums = np.zeros(len(time) + 1)
    for i in range(len(time)):
        sums[i + 1] = sums[i] + residual[i]
    places = len(time) + 1 - 3 * block
    squares = 0.0
    for i in range(places):
        bend = sums[i + 3 * block] - 3 * sums[i + 2 * block] + 3 * sums[i + block] - sums[i]
        squares += bend**2
    # White noise gives a second difference of block sums 6 * block times its variance, and a
    # random walk gives it block ** 2 times the growth of its variance in one block.
    block_years = (time[-1] - time[0]) * block / (len(time) - 1)
    return squares / places / (6 * block), block * block_years * np.mean(weight) ** 2 / 6


class Setting(NamedTuple):
    """What all the series share. Arrays have a value for each date."""

    time: Floats
    weight: Floats
    # The prior's standard deviation of the yearly swing; NaN to go by the noise.
    swing: float
    least_step: float
    bend_margin: float
    ample_noise: float
    most_events: int


class Parts(NamedTuple):
    """Each series taken apart, as (series, date)."""

    # The bends, less the straight line that fits them.
    bends: Floats
    # What the trend, the seasons, the steps and the bends leave.
    residual: Floats
    steps: Floats
    is_spike: Flags
    # The last reading before each change of velocity.
    is_bend: Flags

    @classmethod
    def blank(cls, shape: tuple[int, ...]) -> "Parts":
        """Return the parts of series without readings."""
        return cls(
            bends=np.full(shape, np.nan, np.float32),
            residual=np.full(shape, np.nan, np.float32),
            steps=np.zeros(shape, np.float32),
            is_spike=np.zeros(shape, bool),
            is_bend=np.zeros(shape, bool),
        )


@compiled_exactly
def _seasons(time: Floats) -> Floats:
    """Return the sine and cosine of the year and of the half year, as (wave, date)."""
    waves = np.empty((_SEASONAL_TERMS, len(time)))
    for i in range(len(time)):
        for harmonic in range(_SEASONAL_TERMS // 2):
            angle = 2 * np.pi * (harmonic + 1) * time[i]
            waves[2 * harmonic, i] = np.sin(angle)
            waves[2 * harmonic + 1, i] = np.cos(angle)
    return waves


@compiled_exactly
def _fixed_model(series: Series, waves: Floats, dates: Any, prior_weight: float) -> Model:
    """Return the model without events. Rows after the readings pull each season toward zero."""
    readings = len(series.time)
    terms = FIXED_TERMS + MOST_EVENTS + 1
    events = np.zeros((2, MOST_EVENTS + 1), np.int64)
    basis = np.zeros((terms, len(series.target)))
    model = Model(basis, np.zeros((terms, terms)), series.target.copy(), events[0], events[1])
    for i in range(readings):
        basis[0, i] = series.weight[i]
        basis[_TREND, i] = series.weight[i] * series.time[i]
        for wave in range(_SEASONAL_TERMS):
            basis[2 + wave, i] = series.weight[i] * waves[wave, dates[i]]
    for wave in range(_SEASONAL_TERMS):
        # The half-yearly swing is expected to be a third of the yearly one.
        basis[2 + wave, readings + wave] = prior_weight * (1 if wave < 2 else 3)
    for term in range(FIXED_TERMS):
        orthonormalise(model, term)
    return model


@compiled_exactly
def _coefficients(model: Model, series: Series, count: int) -> Floats:
    found = np.zeros(FIXED_TERMS + count)
    for term in range(len(found) - 1, -1, -1):
        later = dot(model.triangle[term, : len(found)], found)
        found[term] = (dot(model.basis[term], series.target) - later) / model.triangle[term, term]
    return found


@compiled_exactly
def _measure(rate: Any, model: Model, series: Series, mix: Floats) -> None:
    """Set a rate that is a sum of the coefficients, with `mix` as their weights."""
    along_basis = np.zeros(len(mix))
    influence = np.zeros(len(series.target))
    for term in range(len(mix)):
        left = mix[term]
        for earlier in range(term):
            left -= model.triangle[earlier, term] * along_basis[earlier]
        along_basis[term] = left / model.triangle[term, term]
        for i in range(len(influence)):
            influence[i] += along_basis[term] * model.basis[term, i]
    rate.value = dot(influence, series.target)
    rate.white = dot(along_basis, along_basis)
    rate.walk = 0.0
    from_here_on = 0.0
    for i in range(len(series.time) - 1, 0, -1):
        from_here_on += influence[i] * series.weight[i]
        rate.walk += (series.time[i] - series.time[i - 1]) * from_here_on**2


@compiled_exactly
def _mean_slopes(model: Model, count: int, with_seasons: bool) -> Floats:
    """Return the slope of the straight line through each term that counts as movement."""
    slopes = np.zeros(FIXED_TERMS + count)
    for term in range(_TREND, len(slopes)):
        is_bend = term >= FIXED_TERMS and model.kinds[term - FIXED_TERMS] == BEND
        if term == _TREND or is_bend or (with_seasons and term < FIXED_TERMS):
            slopes[term] = model.triangle[_TREND, term] / model.triangle[_TREND, _TREND]
    return slopes


@compiled_exactly
def _bends_from(model: Model, count: int, place: int) -> Floats:
    """Return the weights that add up the changes of velocity from a reading on."""
    mix = np.zeros(FIXED_TERMS + count)
    for event in range(count):
        if model.kinds[event] == BEND and model.places[event] >= place:
            mix[FIXED_TERMS + event] = 1.0
    return mix


@compiled_exactly
def _is_stick_slip(model: Model, sizes: Floats) -> bool:
    balance = 0.0
    for event in range(len(sizes)):
        if model.kinds[event] == STEP:
            balance += np.sign(sizes[event])
    return abs(balance) >= SLIPS


@compiled_exactly
def _take_apart(
    fit: Any, parts: Parts, row: int, dates: Any, model: Model, series: Series, sizes: Floats
) -> None:
    """Write the series' parts, and note its faults."""
    readings = len(dates)
    for i in range(readings):
        parts.residual[row, dates[i]] = model.residual[i] / series.weight[i]
        parts.bends[row, dates[i]] = 0.0
    fit.jumps = 0.0
    for event in range(len(sizes)):
        kind, place, size = model.kinds[event], model.places[event], sizes[event]
        if kind == BEND:
            parts.is_bend[row, dates[place - 1]] = True
            term = FIXED_TERMS + event
            for i in range(readings):
                line = model.triangle[0, term] * model.basis[0, i]
                line += model.triangle[_TREND, term] * model.basis[_TREND, i]
                bend = event_value(kind, place, series.time, i) - line / series.weight[i]
                parts.bends[row, dates[i]] += size * bend
            continue
        if kind == SPIKE:
            parts.residual[row, dates[place]] += size
            parts.is_spike[row, dates[place]] = True
        else:
            fit.jumps += size
            for date in range(dates[place], parts.steps.shape[1]):
                parts.steps[row, date] += size
        may_last = kind == STEP or place == readings - 1
        if may_last and not fit.fault_time > series.time[place]:
            fit.fault_time = series.time[place]
            fit.fault_size = size


@compiled_exactly
def _measure_change(fit: Any, model: Model, series: Series, count: int, slopes: Floats) -> None:
    """Set the velocity now, and its change since the recent bend from which it is clearest."""
    time = series.time
    span = time[-1] - time[0]
    recent = time[-1] - min(max(RECENT_SHARE * span, RECENT_YEARS[0]), RECENT_YEARS[1])
    newest_bend = 0
    for event in range(count):
        if model.kinds[event] == BEND:
            newest_bend = max(newest_bend, model.places[event])
    if newest_bend == 0 or time[newest_bend - 1] < recent:
        place = len(time) - 2
        while place > 2 and time[place - 1] > time[-1] - min(PLAIN_SHARE * span, 1.0):
            place -= 1
        model.kinds[count] = BEND
        model.places[count] = place
        count += 1
        refit(model, series, count)

    mix = _bends_from(model, count, np.int64(0))
    for term in range(FIXED_TERMS):
        mix[term] = slopes[term]
    fit.recent_velocity = dot(mix, _coefficients(model, series, count))
    best_score, best_place = -1.0, np.int64(0)
    for event in range(count):
        place = model.places[event]
        if model.kinds[event] != BEND or time[place - 1] < recent:
            continue
        _measure(fit.change, model, series, _bends_from(model, count, place))
        noises = abs(fit.change.value) / (fit.noise * np.sqrt(fit.change.white))
        # Any clear speed-up comes before the clearest slowing down.
        is_speed_up = fit.change.value * fit.recent_velocity > 0 and noises > EVENT_NOISES
        score = noises if is_speed_up else EVENT_NOISES * noises / (1 + noises)
        if score > best_score:
            best_score, best_place = score, place
    if best_place:
        _measure(fit.change, model, series, _bends_from(model, count, best_place))
        fit.onset = time[best_place - 1]


@compiled_exactly
def fit_series(values: Floats, setting: Setting, fits: Fits, parts: Parts) -> None:
    """Fit each row of `values`. `fits` and `parts` come blank, for what is not known."""
    waves = _seasons(setting.time)
    for row in range(len(values)):
        dates = np.flatnonzero(np.isfinite(values[row]))
        readings = len(dates)
        if readings < LEAST_READINGS:
            continue
        time, weight, moved = np.empty(readings), np.empty(readings), np.empty(readings)
        target = np.zeros(readings + _SEASONAL_TERMS)
        rounding = 1e-30
        for i in range(readings):
            time[i] = setting.time[dates[i]]
            weight[i] = setting.weight[dates[i]]
            moved[i] = values[row, dates[i]]
            target[i] = weight[i] * moved[i]
            rounding = max(rounding, _ROUNDING * abs(moved[i]))
        span = time[-1] - time[0]
        prior_weight = _FAINT_PRIOR
        if span < SEASON_YEARS:
            noise = measure_noise(time, moved, np.ones(readings, np.bool_)).error[-1]
            prior_weight = noise / setting.swing if setting.swing > 0 else 0.5
        is_surge = find_surges(time, moved, weight, rounding)
        freedom = max(readings - 2 - min(2 * span, _SEASONAL_TERMS), 1.0)
        least_misfit = readings * rounding**2

        measured = (time, weight, target, is_surge, freedom, least_misfit)
        series = Series(*measured, setting.least_step, setting.bend_margin, setting.ample_noise)
        model = _fixed_model(series, waves, dates, max(prior_weight, _FAINT_PRIOR))
        count = choose_events(model, series, setting.most_events)
        if _is_stick_slip(model, _coefficients(model, series, count)[FIXED_TERMS:]):
            series = Series(*measured, np.inf, setting.bend_margin, setting.ample_noise)
            count = choose_events(model, series, setting.most_events)

        fit = fits[row]
        fit.freedom = freedom - count
        fit.noise = np.sqrt((dot(model.residual, model.residual) + least_misfit) / fit.freedom)
        fit.correlation = correlation_factor(model.residual[:readings])
        fit.white_variance = fit.noise**2 * 2 / (1 + fit.correlation)
        fit.slow_variance, fit.slow_walk = wander_parts(time, weight, model.residual)
        sizes = _coefficients(model, series, count)[FIXED_TERMS:]
        _take_apart(fit, parts, row, dates, model, series, sizes)
        # Under a year, a swing cannot be told from movement, so it counts in the velocity.
        slopes = _mean_slopes(model, count, span < 1)
        _measure(fit.velocity, model, series, slopes)
        fit.recent_velocity = fit.velocity.value
        if readings >= LEAST_CHANGE_READINGS:
            _measure_change(fit, model, series, count, slopes)
