"""Turn a table into the X and y of a forecasting problem.

MASE divides by the mean step of the training period, and scikit-learn shows a scorer only the test
rows. So y remembers the total size and the number of the record's steps from each date. No model
reads them.
"""

import warnings
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_scalar

from slopecast._utils import Flags, Floats, Integers
from slopecast.records import as_list
from slopecast.windows._cutter import Cutter, Readings, Rows
from slopecast.windows._layout import steps_ahead
from slopecast.windows._origins import Origins
from slopecast.windows._timeline import read_table

_STEP_SIZES = "step_sizes"
MIN_HISTORY = 5


def note_step_sizes(y: Any, readings: Readings) -> None:
    """Store the steps from each date, over all stations, in the `attrs` of y."""
    first = int(readings.starts.min())
    targets = [values[0] for values in readings.values]
    sizes = np.concatenate([np.abs(np.diff(target, append=np.nan)) for target in targets])
    stations = zip(readings.starts - first, targets, strict=True)
    dates = np.concatenate([start + np.arange(len(target)) for start, target in stations])
    totals = np.bincount(dates, np.nan_to_num(sizes))
    counts = np.bincount(dates, ~np.isnan(sizes))
    # pandas copies, compares and saves attrs at every turn, which is cheap and safe for text.
    y.attrs[_STEP_SIZES] = [first, np.array([totals, counts]).tobytes().hex()]


def _change_of_unit(y: Any, dates: Integers, totals: Floats, counts: Floats) -> float:
    """Return what y was multiplied by since, judged on the dates at which it has every station."""
    labels = np.reshape(y.to_numpy(), (len(y), -1))
    is_complete = np.bincount(dates, minlength=len(counts)) == counts
    stored = totals[is_complete].sum()
    if not stored or steps_ahead(y, labels.shape[1])[0] != 1:
        return 1.0
    return float(np.abs(labels[is_complete[dates], 0]).sum() / stored)


def mean_step_before(y: Any) -> float | None:
    """Return the record's mean absolute step up to the first origin of y, if y remembers it."""
    origins = Origins.of(y)
    if origins is None or _STEP_SIZES not in y.attrs:
        return None
    first, text = y.attrs[_STEP_SIZES]
    totals, counts = np.frombuffer(bytes.fromhex(text)).reshape(2, -1)
    dates = origins.position - first
    before = slice(dates.min())
    if not counts[before].any():
        return None
    return totals[before].sum() / counts[before].sum() * _change_of_unit(y, dates, totals, counts)


def _count_recent(flags: Flags | np.bool_, history: int) -> Integers:
    """Count the flags in the `history` steps that end at each step."""
    so_far = np.cumsum(flags)
    before_window = np.concatenate([np.zeros(history, dtype=int), so_far])[: len(so_far)]
    return so_far - before_window


def _faults(values: Floats, history: int, min_history: int) -> dict[str, Flags]:
    """Flag the steps of one station that cannot be an origin, by reason."""
    read = ~np.isnan(values)
    return {
        "no_reading": ~read[0],
        "short_history": _count_recent(read[0], history) < min_history,
        "unread_trigger": ~np.maximum.accumulate(read[1:], axis=1).all(axis=0),
    }


def _lacks_labels(values: Floats, horizon: int) -> Flags:
    """Flag the steps after which any of these columns has a gap within the horizon."""
    is_read = ~np.isnan(values).any(axis=0)
    past_the_end = np.zeros(horizon, dtype=bool)
    n_read_ahead = _count_recent(np.append(is_read, past_the_end), horizon)[horizon:]
    return n_read_ahead < horizon


def check_lengths(history: int, horizon: int, min_history: int | None) -> int:
    """Validate the lengths of a window, and return the real readings that one needs."""
    check_scalar(history, "history", Integral, min_val=1)
    check_scalar(horizon, "horizon", Integral, min_val=1)
    if min_history is None:
        return min(history, MIN_HISTORY)
    return int(check_scalar(min_history, "min_history", Integral, min_val=1, max_val=history))


def _late_triggers(readings: Readings) -> list[Any]:
    """Name the triggers whose first reading comes after the target's, at some station."""
    late = np.zeros(len(readings.columns), dtype=bool)
    for values in readings.values:
        seen = np.maximum.accumulate(~np.isnan(values), axis=1)
        late |= (seen[0] & ~seen).any(axis=1)
    return [name for name, is_late in zip(readings.columns, late, strict=True) if is_late]


def _trigger_advice(readings: Readings) -> str:
    return (
        f"{_late_triggers(readings)} had not been read by the origin. "
        "To keep such rows, leave that sensor out of triggers=."
    )


def make_windows(
    table: pd.DataFrame,
    target: str,
    *,
    history: int,
    horizon: int = 1,
    triggers: Sequence[str] | None = None,
    time: str | None = None,
    station: str | None = None,
    min_history: int | None = None,
    neighbours: bool = False,
    known_ahead: Sequence[str] = (),
) -> tuple[pd.DataFrame, pd.Series | pd.DataFrame]:
    """Cut a monitoring table into self-contained history windows and their labels.

    Parameters
    ----------
    table : DataFrame
        One column for each sensor, on a regular step. Rows may be missing or in any order.
    target : str
        The column to forecast.
    history : int
        Steps in each window, the origin included.
    horizon : int, default=1
        Steps to forecast.
    triggers : list of str, optional
        The other sensors to use; by default all but coordinates and housekeeping.
    time, station : str, optional
        The columns of times and of station names. By default they are found as in
        `slopecast.records.resolve`.
    min_history : int, optional
        Real readings of the target that a window needs; 5 by default.
    neighbours : bool, default=False
        Add a channel with the other stations' mean movement.
    known_ahead : list of str, default=()
        Triggers whose next `horizon` values join each row, for training on scenarios. This is
        deliberate look-ahead: scores then assume a perfect forecast of those triggers.

    Returns
    -------
    X : DataFrame
        A row for each origin, in order of time. The target is measured from the origin's reading.
        `X.attrs["rows"]` counts the rows that were kept, filled and dropped.
    y : Series, or DataFrame if `horizon` > 1
        The movement from the origin to each step ahead.

    See Also
    --------
    latest_windows : The windows for a live forecast, which have no labels yet.
    ForecastSplit : Divide the rows by date.

    Examples
    --------
    >>> table = pd.DataFrame({"x": [0, 1, 3, 6]}, index=pd.date_range("2024-01-01", periods=4))
    >>> X, y = make_windows(table, "x", history=3)
    >>> list(X.columns), X.to_numpy().tolist(), y.tolist()
    (['x[t-2]', 'x[t-1]', 'x[t]'], [[-3.0, -2.0, 0.0]], [3.0])
    """
    readings = read_table(table, target, triggers=triggers, time=time, station=station)
    cutter = Cutter(readings, neighbours=neighbours)
    known_ahead = as_list(known_ahead)
    rows, counts = labelled_rows(cutter, history, horizon, min_history, known_ahead)
    X = cutter.frame(rows, history, horizon, known_ahead)
    X.attrs["rows"] = counts
    y = cutter.label_table(rows, horizon, X.index)
    note_step_sizes(y, readings)
    return X, y


def labelled_rows(
    cutter: Cutter, history: int, horizon: int, min_history: int | None, known_ahead: Sequence[str]
) -> tuple[Rows, dict[str, int]]:
    """Return the origins that can be trained on, and count what happened to each step."""
    readings = cutter.readings
    min_history = check_lengths(history, horizon, min_history)
    readings.require_triggers(known_ahead, "known_ahead")
    needed_ahead = [0, *map(readings.columns.index, known_ahead)]
    kept = []
    counts = {"kept": 0, "filled": 0}
    for values in readings.values:
        faults = {"no_label": _lacks_labels(values[needed_ahead], horizon)}
        faults |= _faults(values, history, min_history)
        # A step is counted under the first fault that it has.
        usable = np.ones(values.shape[1], dtype=bool)
        for reason, fault in faults.items():
            counts[reason] = counts.get(reason, 0) + int((usable & fault).sum())
            usable &= ~fault
        has_gap = _count_recent(~np.isnan(values).any(axis=0), history) < history
        kept.append(np.flatnonzero(usable))
        counts["kept"] += int(usable.sum())
        counts["filled"] += int((usable & has_gap).sum())
    counts["dropped"] = sum(values.shape[1] for values in readings.values) - counts["kept"]
    if unread := counts["unread_trigger"]:
        message = f"{unread} rows are dropped because {_trigger_advice(readings)}"
        if not counts["kept"]:
            raise ValueError(message)
        warnings.warn(message, stacklevel=3)
    if not counts["kept"]:
        most = max(int((~np.isnan(values[0])).sum()) for values in readings.values)
        error = ValueError(
            f"The record of {readings.columns[0]!r} is too short: a row needs {min_history} "
            f"readings up to its origin and the next {horizon} without a gap, at a step of "
            f"{readings.grid}, and it has {most}. Add readings, or shorten the horizon."
        )
        error.add_note("Or lower min_history.")
        raise error
    return Rows.gather(readings, kept), counts


def latest_windows(
    table: pd.DataFrame,
    target: str,
    *,
    history: int,
    horizon: int = 1,
    triggers: Sequence[str] | None = None,
    time: str | None = None,
    station: str | None = None,
    min_history: int | None = None,
    neighbours: bool = False,
) -> pd.DataFrame:
    """Return the window at each station's newest reading, for a live forecast.

    Add a forecast to the reading at the row's origin to get the cumulative value.

    Parameters
    ----------
    table, target, history, horizon, triggers, time, station, min_history, neighbours
        As in `make_windows`.

    Returns
    -------
    DataFrame
        A row for each station, with the columns of the X from `make_windows`. A station without
        a usable window is left out, with a warning.

    See Also
    --------
    make_windows : The windows and labels to train on.

    Examples
    --------
    >>> table = pd.DataFrame({"x": [0, 1, 3, 6]}, index=pd.date_range("2024-01-01", periods=4))
    >>> latest_windows(table, "x", history=3).to_numpy()
    array([[-5., -3.,  0.]])
    """
    min_history = check_lengths(history, horizon, min_history)
    readings = read_table(table, target, triggers=triggers, time=time, station=station)
    newest, problems = [], []
    for number, values in enumerate(readings.values):
        faults = _faults(values, history, min_history)
        step = np.flatnonzero(~faults["no_reading"])[-1:]
        where = "" if readings.stations is None else f"Station {readings.stations[number]!r}: "
        if not len(step) or faults["short_history"][step].any():
            problems.append(f"{where}{target!r} has fewer than {min_history} recent readings.")
            step = step[:0]
        elif faults["unread_trigger"][step].any():
            problems.append(f"{where}{_trigger_advice(readings)}")
            step = step[:0]
        newest.append(step)
    rows = Rows.gather(readings, newest)
    if not len(rows):
        raise ValueError(f"No window can be made. {' '.join(problems[:5])}")
    if problems:
        warnings.warn(f"{len(problems)} left out. {' '.join(problems[:5])}", stacklevel=2)
    return Cutter(readings, neighbours=neighbours).frame(rows, history, horizon)
