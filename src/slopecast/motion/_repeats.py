"""Readings that were not measured: frozen values, a logger's zeros, and interpolation."""

import numpy as np

from slopecast._utils import Flags, Floats, Integers, compiled_exactly
from slopecast.motion._noise import LEAST_READINGS, MEMORY, WILDEST_SAMPLE, smallest_change

# A value is frozen once so many repeats had less than this chance, at the sensor's own rate of
# repeating, and have lasted this many times the longest pause that it has crept out of.
_FREEZE_CHANCE = 1e-5
_FREEZE_PAUSES = 3
# A change of up to this many ticks is one that a coarse sensor makes by itself.
_FEW_TICKS = 5
# No sensor reads a step to better than this share of it; a curve drawn through readings does.
_ON_CURVE = 1e-3


@compiled_exactly
def frozen_runs(values: Floats) -> Integers:
    """Return how often each reading has been repeated, where that is too often; else 0."""
    frozen = np.zeros(len(values), dtype=np.int32)
    tick = smallest_change(values)
    run = longest_pause = repeats = changes = 0
    for i in range(1, len(values)):
        step = abs(values[i] - values[i - 1])
        if step == 0:
            run += 1
            chance = ((repeats + 1) / (repeats + changes + 2)) ** run
            has_never_varied = changes == 0 and run + 1 >= LEAST_READINGS
            if has_never_varied or (
                chance < _FREEZE_CHANCE and run >= _FREEZE_PAUSES * longest_pause
            ):
                frozen[i] = run
            continue
        # A run that ends by catching up was a freeze, and excuses no later one.
        if step <= _FEW_TICKS * tick[i]:
            longest_pause = max(longest_pause, run)
            repeats += run
        changes += 1
        run = 0
    return frozen


@compiled_exactly
def dropouts(values: Floats) -> Flags:
    """Flag the exact zeros that a logger writes for a sensor that stood far from zero."""
    is_dropout = np.zeros(len(values), dtype=np.bool_)
    last = changes = 0
    usual_step = 0.0
    for i in range(1, len(values)):
        step = abs(values[i] - values[last])
        if values[i] == 0 and changes and step > WILDEST_SAMPLE * usual_step:
            is_dropout[i] = True
            continue
        last = i
        if step > 0:
            changes += 1
            usual_step += (step - usual_step) / min(changes, MEMORY)
    return is_dropout


def interpolated(time: Floats, values: Floats) -> Flags:
    """Flag readings that continue a line or a cubic more exactly than a sensor could read."""
    flags = np.zeros(len(values), dtype=bool)
    step = np.abs(np.diff(values, prepend=np.nan))
    interval = np.diff(time, prepend=np.nan)
    misfit = values
    for order in range(1, min(5, len(values))):
        # Newton's divided differences, scaled to be plain differences where times are even.
        misfit = order * np.diff(misfit) / (time[order:] - time[:-order])
        if order in (2, 4):
            is_exact = np.abs(misfit) * interval[order:] ** order < _ON_CURVE * step[order:]
            # What is left is rounding, which is erratic. Other curves leave a smooth rest.
            is_rounding = np.abs(np.diff(misfit, prepend=misfit[0])) >= np.abs(misfit) / 2
            flags[order:] |= is_exact & is_rounding
    tick = smallest_change(values.copy())
    ticks = np.divide(step, tick, out=np.zeros(len(step)), where=tick > 0)
    is_rounded = np.abs(ticks - np.round(ticks)) < _ON_CURVE
    return flags & ~(is_rounded & (ticks <= _FEW_TICKS))
