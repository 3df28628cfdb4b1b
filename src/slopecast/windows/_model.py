"""Train any scikit-learn regressor on the windows of gridded readings, and forecast with it."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from slopecast._utils import Floats
from slopecast.windows._base import fit_steps, keep_names, predict_steps
from slopecast.windows._cutter import MIN_READINGS, Cutter, Rows, Scenario

_MAX_TRAINING_CELLS = 20_000_000
# A sample takes fewer stations before it takes fewer rows than this from each.
_STATION_ROWS = 1000


class WindowModel:
    """A scikit-learn regressor that trains on the site's windows."""

    def __init__(
        self, estimator: Any, history: int, horizon: int, known_ahead: Sequence[Any]
    ) -> None:
        self.estimator, self.history, self.horizon = estimator, history, horizon
        self.known_ahead = list(known_ahead)

    def fit(self, cutter: Cutter, rows: Rows) -> Self:
        """Train on `rows`, or on a sample of them that fits in memory; all must have labels."""
        if not len(rows):
            raise ValueError(
                f"The record of {cutter.readings.columns[0]!r} is too short to train on: it needs "
                f"{MIN_READINGS} readings and then {self.horizon} more without a gap, at a step of "
                f"{cutter.readings.grid}."
            )
        room = max(_MAX_TRAINING_CELLS // (self.history * len(cutter.channels)), _STATION_ROWS)
        rows = rows.sample(room, _STATION_ROWS)
        X = cutter.frame(rows, self.history, self.horizon, self.known_ahead)
        # A sensor that is not installed yet, or not at this station, reads as its usual value.
        values = X.to_numpy()
        self.usual = np.nansum(values, axis=0) / np.maximum((~np.isnan(values)).sum(axis=0), 1)
        y = cutter.label_table(rows, self.horizon, X.index)
        self.columns = X.columns.astype(object)
        self.fitted = fit_steps(keep_names(self.estimator), self._frame(values, X.index), y)
        return self

    def _frame(self, values: Floats, index: pd.Index | None) -> pd.DataFrame:
        filled = np.where(np.isnan(values), self.usual, values)
        return pd.DataFrame(filled, index, self.columns, copy=False)

    def forecast(
        self, cutter: Cutter, rows: Rows, scenario: Scenario, dated: bool = False
    ) -> Floats:
        """Return (row, step ahead). Without a scenario, known triggers come from the record."""
        known = cutter.recorded(rows, self.known_ahead, self.horizon) | scenario
        coming = [known[name] for name in self.known_ahead]
        values = np.hstack([cutter.windows(rows, self.history).reshape(len(rows), -1), *coming])
        # Undated rows escape the estimator's look-ahead check, for callers that make their own.
        index = cutter.index(rows, self.horizon) if dated else None
        return predict_steps(self.fitted, self._frame(values, index))
