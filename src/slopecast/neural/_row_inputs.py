"""What a network reads when each row is in its own unit. docs/model-card.md gives an outline.

Nothing here depends on the target's unit, zero or direction, nor on any other row.

The network weighs *guesses*: simple forecasts, each with a record of its misses within the window.
Every guess is a weighted sum of a window's steps, which come newest first here. So the guesses of
a window's components add up to the guesses of the whole.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from slopecast._utils import Flags, Floats, Integers, ratio
from slopecast.signal import DRIFT_STEPS, linear_store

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

# Where each span starts, in steps before the origin. The last takes all older steps.
_SPAN_STARTS = np.array([0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48])
_FEWEST_READ_STEPS = 4
# Adding components back together leaves errors below this share of the largest value.
_ROUNDING = 1e-9
# The share of the window's mean step that is added to the recent one, to make the unit.
_LONG_RUN_SHARE = 0.1
_STORE_MEMORIES = (3, 12)
_RESPONSE_MEASURES = 5
_OUTLOOK_FEATURES = 7
# Before any training, a guess's weight falls with this power of its misses at both horizons.
_MISS_POWER = 2
_FAVOUR_FOR_NONE = 1
_RULED_OUT = 30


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


class RowInputs(NamedTuple):
    """Arrays, or tensors, whose first axis is the row. Triggers come last along the final axis."""

    spans: Any  # (row, span, channel), oldest first
    state: Any  # (row, feature)
    ahead: Any  # (row, horizon, feature)
    trust: Any  # (row, guess): the logarithm of each guess's weight before any training
    own_spans: Any  # (row, component, span, channel)
    own_guesses: Any  # (row, component, horizon, guess), as mean velocities
    own_share: Any  # (row, component), adding up to 1


class TriggerWindows(NamedTuple):
    """Standard scores as (row, step), or None where there are none."""

    past: Floats | None
    coming: Floats | None


def _spans(steps: Floats) -> Floats:
    """Average over spans that widen into the past; return them oldest first, tamed by asinh."""
    starts = _SPAN_STARTS[steps.shape[-1] > _SPAN_STARTS]
    means = np.zeros((*steps.shape[:-1], len(_SPAN_STARTS)))
    lengths = np.diff(starts, append=steps.shape[-1])
    means[..., : len(starts)] = np.add.reduceat(steps, starts, axis=-1) / lengths
    return np.arcsinh(means[..., ::-1])


def _scores(values: Floats) -> Floats:
    """Standardise each row; one that hardly varies stays near 0."""
    centred = values - _mean(values)[..., None]
    return np.asarray(centred / (np.sqrt(_mean(centred**2))[..., None] + SLIGHT))


def _mean(values: Floats) -> Floats:
    return np.asarray(values.sum(axis=-1) / max(values.shape[-1], 1))


def _persistence(scores: Floats, lag: int) -> Floats:
    return _mean(scores[:, lag:] * scores[:, :-lag])


def _read_steps(components: Floats) -> tuple[Floats, Flags]:
    """Return (row, component, step), newest first, and flag the steps since the record began.

    A young record's window is padded as standing still. Its mean step takes the padding's place.
    """
    steps = np.diff(components)[..., ::-1]
    rounding = _ROUNDING * np.abs(components).max(axis=(1, 2))
    has_moved = np.abs(steps.sum(axis=1)) > rounding[:, None]
    is_read = np.logical_or.accumulate(has_moved[:, ::-1], axis=1)[:, ::-1]
    is_read[:, :_FEWEST_READ_STEPS] = True
    usual = steps.mean(axis=2, keepdims=True, where=is_read[:, None])
    return np.where(is_read[:, None], steps, usual) * has_moved.any(axis=1)[:, None, None], is_read


def _character(steps: Floats, is_read: Flags, period: float | None) -> list[Floats]:
    """Describe how the whole target moves, by one number a row for each feature."""
    sizes = np.abs(steps)
    pace = _scores(np.arcsinh(steps))
    year = round(period or steps.shape[1])
    stretches = steps[:, :year], steps[:, year : 2 * year], steps[:, year : year + year // 6 + 1]
    return [
        np.log(np.sqrt(_mean(steps**2)) + SLIGHT) / 2,
        np.log(np.median(sizes, axis=1) + SLIGHT) / 2,
        ratio(steps.sum(axis=1), sizes.sum(axis=1)),
        np.arcsinh(_mean(_scores(steps) ** 3)),
        _mean(np.exp(-sizes[:, :8] / SLIGHT)),
        np.log(is_read.sum(axis=1) / 32),
        _persistence(_scores(np.diff(steps)), 1),
        *(_persistence(pace, lag) for lag in (1, 2, 4, year)),
        *(np.arcsinh(_mean(stretch)) * bool(period) for stretch in stretches),
    ]


def _response(past: Floats, pace: Floats) -> tuple[Floats, Floats]:
    """Return how movement followed five measures of a trigger, and where each stands now."""
    centred = past - past.mean(axis=1, keepdims=True)
    stores = [linear_store(centred, memory)[:, 1:] for memory in _STORE_MEMORIES]
    measures = np.stack([centred[:, 1:], np.diff(past), *stores, centred[:, :-1]], axis=1)
    links = (_scores(measures) @ pace[:, ::-1, None])[..., 0] / pace.shape[1]
    return 2 * links, np.arcsinh(measures[..., -1])


def _outlook(past: Floats, coming: Floats, links: Floats, horizons: Integers) -> Floats:
    """Describe a trigger's coming values up to each horizon, as (row, horizon, feature)."""
    so_far = np.arange(1, coming.shape[1] + 1)
    mean = coming.cumsum(axis=1) / so_far
    change = mean - past[:, -DRIFT_STEPS:].mean(axis=1, keepdims=True)
    rise = (coming - past[:, -1:]) / so_far
    measures = np.arcsinh([mean, change, rise])
    effects = measures[[1, 2, 1]] * links.T[:3, :, None]
    outlook = np.stack([np.ones_like(mean), *measures, *effects], axis=-1)
    return outlook[:, np.minimum(horizons, len(so_far)) - 1]


def _trigger_inputs(
    trigger: TriggerWindows, pace: Floats, horizons: Integers
) -> tuple[Floats, Floats, Floats]:
    """Return a trigger's part of the spans, the state and the inputs ahead; 0 for what it lacks."""
    n_rows = len(pace)
    spans: Floats = np.zeros((n_rows, len(_SPAN_STARTS)))
    links: Floats = np.zeros((n_rows, _RESPONSE_MEASURES))
    now = links
    ahead: Floats = np.zeros((n_rows, len(horizons), _OUTLOOK_FEATURES))
    if trigger.past is not None:
        spans = _spans(trigger.past[:, ::-1])
        links, now = _response(trigger.past, pace)
    if trigger.coming is not None:
        past = np.zeros((n_rows, 1)) if trigger.past is None else trigger.past
        ahead = _outlook(past, trigger.coming, links, horizons)
    return spans[..., None], np.hstack([links, now, links * now]), ahead


def _horizon_inputs(horizons: Integers, steps_per_cycle: float | None) -> Floats:
    """Say how far each horizon is, and how long a step, as (horizon, feature)."""
    ones = np.ones(len(horizons))
    if steps_per_cycle is None:
        return np.c_[np.log(horizons) / 2, 1 / horizons, ones, 0 * ones, 0 * ones]
    cycles = np.minimum(horizons / steps_per_cycle, 2)
    return np.c_[
        np.log(horizons) / 2, 1 / horizons, 0 * ones, cycles, ones * np.log(steps_per_cycle / 52)
    ]


def row_inputs(
    components: Floats,
    triggers: Sequence[TriggerWindows],
    horizons: Integers,
    steps_per_cycle: float | None,
) -> tuple[RowInputs, Floats, Floats]:
    """Read the target's (row, component, lag), and triggers of as many lags.

    Also return each row's unit, which is its recent mean step signed by its direction, and its
    root-mean-square step in that unit. A window that never moves has a unit of 0.
    """
    parts, is_read = _read_steps(components)
    whole = parts.sum(axis=1)
    n_rows, n_steps = whole.shape
    sizes = np.abs(whole)
    unit = np.average(sizes, axis=1, weights=FADE ** np.arange(n_steps))
    unit += _LONG_RUN_SHARE * sizes.mean(axis=1)
    direction = np.where(whole.sum(axis=1) < -_ROUNDING * sizes.sum(axis=1), -1, 1)
    parts = ratio(parts * direction[:, None, None], unit[:, None, None])
    whole = parts.sum(axis=1)

    period = steps_per_cycle if steps_per_cycle and 2 <= steps_per_cycle <= n_steps else None
    gain = season_gain(whole, is_read, period)
    own_guesses = guess(parts, horizons, period, gain) / horizons[:, None]
    misses = log_misses(whole, is_read, period, gain)
    trust = -_MISS_POWER * misses.sum(axis=1) - _RULED_OUT * (IS_SEASONAL & (period is None))
    trust[:, 0] += _FAVOUR_FOR_NONE
    misses[..., 1:] -= misses[..., :1]

    spans = [np.stack([_spans(whole), _spans(np.abs(whole)), _spans(1.0 * is_read)], axis=-1)]
    state = [misses.reshape(n_rows, -1), np.transpose(_character(whole, is_read, period))]
    when = np.tile(_horizon_inputs(horizons, steps_per_cycle), (n_rows, 1, 1))
    ahead = [np.arcsinh(own_guesses.sum(axis=1)[..., 1:]), when]
    pace = _scores(np.arcsinh(whole))
    for trigger in triggers:
        found = _trigger_inputs(trigger, pace, horizons)
        for blocks, block in zip((spans, state, ahead), found, strict=True):
            blocks.append(block)

    own_sizes = np.abs(parts).sum(axis=2)
    inputs = RowInputs(
        spans=np.concatenate(spans, axis=-1),
        state=np.concatenate(state, axis=-1),
        ahead=np.concatenate(ahead, axis=-1),
        trust=trust - trust.max(axis=1, keepdims=True),
        own_spans=_spans(parts)[..., None],
        own_guesses=own_guesses,
        own_share=ratio(own_sizes, own_sizes.sum(axis=1, keepdims=True)),
    )
    return inputs, unit * direction, np.sqrt(_mean(whole**2))
