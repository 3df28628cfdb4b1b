"""Bring one sensor's readings to the ends of steps, using nothing that was read later."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from slopecast._utils import Floats, ratio

# The median of this many intervals outlasts an outage or two, and follows a new rate within five.
_RECENT_INTERVALS = 9
# An interval this many times the expected one has missed a reading.
OUTAGE = 1.5
# Intervals within this share of each other are the same rate; months differ by a tenth.
_SAME_RATE = 0.15
# A level is stale once this many readings have been due since it.
_STALE_INTERVALS = 2
# A log of tips has at most this share of rows without rain.
_DRY_TIPS = 0.05


def expected_intervals(time: Floats) -> Floats:
    """Return the usual time between readings, as it stood at each; infinite for a lone one."""
    if len(time) < 2:
        return np.full(len(time), np.inf)
    padded = np.pad(np.diff(time), (_RECENT_INTERVALS, 0), mode="edge")
    recent = np.sort(sliding_window_view(padded, _RECENT_INTERVALS), axis=1)
    return recent[:, _RECENT_INTERVALS // 2]


def is_tip_log(time: Floats, amounts: Floats) -> np.ndarray:
    """Flag the rows up to which a gauge has written only when it rained, at no steady rate."""
    intervals = np.diff(time)
    is_steady = np.abs(intervals[1:] - intervals[:-1]) < _SAME_RATE * intervals[:-1]
    steady_so_far = np.cumsum(np.r_[True, False, is_steady][: len(time)])
    mostly_unsteady = steady_so_far < np.arange(len(time)) / 3
    # Such a logger may write a dry row when it is launched or read out.
    dry_so_far = np.cumsum(np.r_[False, amounts[1:] <= 0])
    return np.asarray(mostly_unsteady & (dry_so_far <= _DRY_TIPS * np.arange(len(time))))


def amounts_by_step(time: Floats, amounts: Floats, edges: Floats, until: float = np.inf) -> Floats:
    """Add up the amounts in each step; one that the gauge did not cover in full is missing.

    Parameters
    ----------
    time, amounts : arrays
        The gauge's readings in order, without blanks. Each is the amount up to its time.
    edges : array
        A step runs from just after one edge to the next.
    until : float, optional
        The end of the table. A log of tips has no row in dry weather, so it is dry up to here.

    Returns
    -------
    array of shape (len(edges) - 1,)
    """
    if len(time) < 2:
        return np.full(len(edges) - 1, np.nan)
    expected = expected_intervals(time)
    since_previous = np.diff(time, prepend=-np.inf)
    # After an outage, a reading is trusted for one usual interval only.
    spans = np.where(since_previous > OUTAGE * expected, expected, since_previous)
    # Bin 0 and the last bin take the readings outside the edges.
    bins = np.searchsorted(edges, time)
    total, covered, count = (
        np.bincount(bins, weights, len(edges) + 1)[1:-1].astype(float)
        for weights in (amounts, spans, None)
    )
    length, span = np.diff(edges), ratio(covered, count)
    is_covered = (covered > length - span / 2) & (length > (1 - _SAME_RATE) * span)
    newest = np.maximum(np.searchsorted(time, edges[1:], "right") - 1, 0)
    is_logged = (edges[:-1] >= time[0]) & (edges[1:] <= until)
    is_known = np.where(is_tip_log(time, amounts)[newest], is_logged, is_covered)
    return np.where(is_known, total, np.nan)


def levels_by_step(time: Floats, values: Floats, edges: Floats, project: bool = False) -> Floats:
    """Take each step's last reading, unless it is stale by the step's end.

    Parameters
    ----------
    time, values : arrays
        The sensor's readings in order, without blanks.
    edges : array
        A step runs from just after one edge to the next.
    project : bool, default=False
        Carry the reading on to the step's end, at the velocity since the reading before.

    Returns
    -------
    array of shape (len(edges) - 1,)
    """
    if not len(time):
        return np.full(len(edges) - 1, np.nan)
    last = np.searchsorted(time, edges[1:], "right") - 1
    age = edges[1:] - time[last]
    # At the first reading there is no interval yet to judge staleness by.
    patience = np.where(last > 0, _STALE_INTERVALS * expected_intervals(time)[last], np.inf)
    is_fresh = (last >= 0) & (age < np.minimum(np.diff(edges), patience))
    levels = values[last]
    if project:
        before = np.maximum(last - 1, 0)
        share = np.minimum(ratio(age, time[last] - time[before]), 1)
        levels = levels + (levels - values[before]) * share
    return np.where(is_fresh, levels, np.nan)


def values_by_step(time: Floats, values: Floats, edges: Floats, summed: bool) -> Floats:
    """Add up amounts or take levels, from readings in order of time that may have blanks."""
    read = ~np.isnan(values)
    by_step = amounts_by_step if summed else levels_by_step
    return by_step(time[read], values[read], edges)
