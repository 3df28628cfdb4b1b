"""Simple forecasts that a network weighs, and how well each has done within a window.

Every guess is a weighted sum of a window's steps, which come newest first here. So the guesses of
a window's components add up to the guesses of the whole.
"""

from functools import lru_cache

import numpy as np

from slopecast._utils import Flags, Floats, Integers

_DRIFTS = (1, 2, 4, 12)
_LINE_MEMORIES = (1.5, 4, 10, 30)
_LEVEL_MEMORIES = (2, 12)
_SEASONS = (
    "last_season",
    "season_before",
    "mean_season",
    "broad_season",
    "season_plus_lately",
    "season_times_lately",
)
GUESSES = (
    "none",
    *(f"drift_{n_steps}" for n_steps in (*_DRIFTS, "all")),
    *(f"line_{memory}" for memory in _LINE_MEMORIES),
    *(f"level_{memory}" for memory in _LEVEL_MEMORIES),
    "accelerating",
    *_SEASONS,
)
IS_SEASONAL = np.isin(GUESSES, _SEASONS)
FADE = 0.85

_MOST_YEARS = 6
_STEPS_OF_ACCELERATION = 8
_LARGEST_SEASON_GAIN = 2
# The guesses are tried from this many earlier origins, at each of these horizons.
_TRIALS = 24
_FEWEST_SEASONAL_TRIALS = 6
_TRIAL_HORIZONS = (1, 4)
# In the row's unit, a step of this size is as good as none.
SLIGHT = 0.01


def _mean_of(n_steps: int, start: Integers | int, stop: Integers | int) -> Floats:
    """Weigh each range of steps evenly, as (step, range); one beyond the window takes them all."""
    step = np.arange(n_steps)[:, None]
    inside = ((step >= start) & (step < stop)) | (np.asarray(start) >= n_steps)
    return np.asarray(inside / inside.sum(axis=0))


def _carried_on(n_steps: int, horizons: Integers) -> list[Floats]:
    """Return the guesses that know no season, each as (step, horizon)."""
    guesses: list[Floats] = [np.zeros((n_steps, len(horizons)))]
    guesses += [_mean_of(n_steps, 0, length) * horizons for length in (*_DRIFTS, n_steps)]

    back = np.arange(n_steps + 1)
    readings = -np.tri(n_steps + 1, n_steps, -1)
    for memory in _LINE_MEMORIES:
        root_weight = np.exp(-back / memory / 2)
        design = root_weight[:, None] * np.c_[np.ones(len(back)), -back]
        height, slope = (np.linalg.pinv(design) * root_weight) @ readings
        guesses.append(height[:, None] + np.outer(slope, horizons))
    for memory in _LEVEL_MEMORIES:
        level = np.average(readings, axis=0, weights=np.exp(-back / memory))
        guesses.append(np.outer(level, np.ones(len(horizons))))

    velocity = _mean_of(n_steps, 0, 2)
    acceleration = (velocity - _mean_of(n_steps, 2, 4)) / 2
    # Half of the acceleration goes on, and only for a few steps.
    gained = acceleration * (np.minimum(horizons, _STEPS_OF_ACCELERATION) + 2) / 4
    return [*guesses, (velocity + gained) * horizons]


def _seasonal(n_steps: int, horizons: Integers, period: float) -> list[Floats]:
    """Return the guesses that repeat earlier years, each as (step, horizon)."""
    ahead = np.arange(horizons.max())
    years = np.arange(1, np.clip(n_steps // period, 1, _MOST_YEARS) + 1)

    def repeat(year: int, blur: int = 0) -> Floats:
        source = np.round(period * (year + ahead // round(period))).astype(int) - 1 - ahead
        source = source.clip(0)
        steps = _mean_of(n_steps, source - blur, source + blur + 1)
        return steps.cumsum(axis=1)[:, horizons - 1]

    each = [repeat(year) for year in years]
    usual = np.mean(each, axis=0)
    month = max(round(period / 12), 1)
    broad = np.mean([repeat(year, month) for year in years], axis=0)
    then = np.round(period * years).astype(int)
    pace_then = _mean_of(n_steps, then, then + 2 * month).mean(axis=1, keepdims=True)
    departure = _mean_of(n_steps, 0, 2 * month) - pace_then
    # The last is scaled row by row.
    return [each[0], each[:2][-1], usual, broad, usual + departure * horizons, each[0]]


def _weights(n_steps: int, horizons: Integers, period: float | None) -> Floats:
    """Return each step's weight, as (step, horizon, guess)."""
    seasons = _seasonal(n_steps, horizons, period or n_steps + horizons.max())
    return np.stack(_carried_on(n_steps, horizons) + seasons, axis=-1)


@lru_cache(maxsize=8)
def _forecast_weights(n_steps: int, horizons: tuple[int, ...], period: float | None) -> Floats:
    return _weights(n_steps, np.array(horizons), period)


@lru_cache(maxsize=128)
def _trial_weights(n_steps: int, horizon: int, period: float | None) -> Floats:
    """Return the weights of forecasts made `horizon` and more steps ago: (step, origin, guess)."""
    oldest = min(_TRIALS, max(n_steps - 2, 1))
    if period and n_steps >= period + _FEWEST_SEASONAL_TRIALS:
        oldest = min(oldest, n_steps - round(period))
    trials = [
        np.pad(_weights(n_steps - back, np.array([horizon]), period), ((back, 0), (0, 0), (0, 0)))
        for back in range(horizon, oldest + 1)
    ]
    return np.concatenate(trials, axis=1)


def season_gain(steps: Floats, is_read: Flags, period: float | None) -> Floats:
    """Return how large each row's recent steps are beside those of a year before."""
    year = round(period or steps.shape[1])
    weights = FADE ** np.arange(steps.shape[1] - year) * is_read[:, year:]
    now = (np.abs(steps[:, :-year]) * weights).sum(axis=1)
    then = (np.abs(steps[:, year:]) * weights).sum(axis=1)
    return np.asarray(np.minimum((now + SLIGHT) / (then + SLIGHT), _LARGEST_SEASON_GAIN))


def _apply(steps: Floats, weights: Floats, gain: Floats) -> Floats:
    guesses = np.tensordot(steps, weights, axes=1)
    guesses[..., -1] *= gain.reshape(-1, *[1] * (guesses.ndim - 2))
    return guesses


def guess(steps: Floats, horizons: Integers, period: float | None, gain: Floats) -> Floats:
    """Map (row, component, step) to the movement, as (row, component, horizon, guess)."""
    return _apply(steps, _forecast_weights(steps.shape[-1], tuple(horizons), period), gain)


def log_misses(steps: Floats, is_read: Flags, period: float | None, gain: Floats) -> Floats:
    """Return the logarithm of each guess's recent miss, as (row, trial horizon, guess)."""
    n_steps = steps.shape[1]
    if n_steps == 1:
        # A lone step can only be tried against itself.
        return log_misses(steps.repeat(2, axis=1), is_read.repeat(2, axis=1), period, gain)
    travelled = np.pad(steps.cumsum(axis=1), ((0, 0), (1, 0)))
    found = []
    for wanted in _TRIAL_HORIZONS:
        horizon = min(wanted, max(n_steps - 2, 1))
        weights = _trial_weights(n_steps, horizon, period)
        newest = np.arange(weights.shape[1])
        moved = travelled[:, newest + horizon] - travelled[:, newest]
        squares = ((_apply(steps, weights, gain) - moved[..., None]) / horizon) ** 2
        counts = is_read[:, newest + horizon] | (newest == 0)
        # A surge that every guess missed says little about which to trust.
        votes = counts * FADE**newest / np.sqrt(squares.mean(axis=2) + SLIGHT)
        mean_square = (votes[:, None] @ squares)[:, 0] / votes.sum(axis=1, keepdims=True)
        found.append(np.log(mean_square + SLIGHT**2) / 2)
    return np.stack(found, axis=1)
