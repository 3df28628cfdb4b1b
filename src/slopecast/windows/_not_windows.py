"""Refuse a table of readings that is given in place of its windows."""

import re
from typing import Any

import numpy as np
import pandas as pd

from slopecast.windows._layout import names_steps
from slopecast.windows._origins import Origins

# The name of a lag less its number, as in "lag_3", "x3", "t-3" and "t".
_NUMBER = re.compile(r"[\s_+-]*\d+")


def _rows_overlap(values: np.ndarray) -> bool:
    """Say whether each row is mostly the one before, moved on by a step, as lags are."""
    # Rows that are each measured from their own origin overlap only in their steps.
    for rows in (values, np.diff(values)):
        later, earlier = rows[1:], rows[:-1]
        for first, second in ((later, earlier), (earlier, later)):
            matches = np.isclose(first[:, :-1], second[:, 1:])
            if 2 * matches.sum() > matches.size:
                return True
    return False


def _are_sensors(X: Any, names: list[str]) -> bool:
    """Columns that differ only by a number are lags, unless dated rows show them to be stations."""
    if len({_NUMBER.sub("", name) for name in names}) > 1 or not any(map(_NUMBER.search, names)):
        return True
    is_dated = isinstance(getattr(X, "index", None), pd.DatetimeIndex | pd.PeriodIndex)
    return is_dated and not _rows_overlap(X.to_numpy(float))


def refuse_readings(X: Any, estimator_name: str) -> None:
    """Raise if X has a column for each sensor, which would be read as the steps of one series."""
    names = list(getattr(X, "columns", ()))
    is_named = bool(names) and all(isinstance(name, str) for name in names)
    if is_named and not names_steps(names) and not Origins.of(X) and _are_sensors(X, names):
        raise ValueError(
            f"{estimator_name} takes windows, but X looks like a table of readings, with the "
            f"columns {names[:5]}. Build X and y with make_windows(table, target, history=...). "
            "If the columns are the lags of one series, oldest first, pass X.to_numpy()."
        )
