"""What a network reads when each row is in its own unit. docs/model-card.md gives an outline.

Nothing here depends on the target's unit, zero or direction, nor on any other row.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from slopecast._utils import Flags, Floats, Integers, ratio
from slopecast.neural._guesses import FADE, IS_SEASONAL, SLIGHT, guess, log_misses, season_gain
from slopecast.signal import DRIFT_STEPS, linear_store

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
