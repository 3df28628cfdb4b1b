"""The models inside a forecaster, which all forecast from gridded readings."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from slopecast._base import fit_steps, keep_names, predict_steps
from slopecast._typing import Floats
from slopecast.intervals._errors import Forecast
from slopecast.neural.pretrained import _inference
from slopecast.neural.pretrained._features import CONTEXT, Channels, useful_history
from slopecast.neural.pretrained._regressor import UNDATED_STEPS_PER_YEAR, check_horizon
from slopecast.neural.pretrained._roles import assign_roles
from slopecast.signal._sampling import even_sample
from slopecast.windows._cutter import Cutter, Rows

# The coming values of some triggers, each as (row, step ahead).
Scenario = dict[Any, Floats]

# One pass of the network answers for this many consecutive origins.
REPLAYED_ORIGINS = 96
_BLOCK_WINDOWS = 32
_MAX_TRAINING_CELLS = 20_000_000
# A sample takes fewer stations before it takes fewer rows than this from each.
_STATION_ROWS = 1000


class NetworkMember:
    """The pretrained network. It never trains here, so all its errors are out of sample."""

    def __init__(self, cutter: Cutter, rows: Rows, horizon: int) -> None:
        check_horizon(horizon)
        self.horizon = horizon
        self.steps_per_year = cutter.readings.grid.steps_per_year or UNDATED_STEPS_PER_YEAR
        self.history = useful_history(self.steps_per_year)
        sample = rows[even_sample(len(rows), _BLOCK_WINDOWS)]
        windows = np.nan_to_num(cutter.windows(sample, self.history)).swapaxes(0, 1)
        names = cutter.readings.columns[1:]
        roles = assign_roles(windows[0], dict(zip(map(str, names), windows[1:], strict=False)))
        self.roles = [{str(name): name for name in names}.get(role or "") for role in roles]

    def _run(self, cutter: Cutter, rows: Rows, n_origins: int, scenario: Scenario) -> Floats:
        blocks, columns = [], cutter.readings.columns
        # Padding beyond the network's context changes nothing, and costs time.
        longest = max(values.shape[1] for values in cutter.readings.values)
        history = min(self.history, max(longest + 1, CONTEXT))
        size = _BLOCK_WINDOWS * (4 if n_origins == 1 else 1)
        for start in range(0, len(rows), size):
            block = slice(start, start + size)
            windows = np.nan_to_num(cutter.windows(rows[block], history), copy=False)
            absent = np.zeros_like(windows[:, 0])
            triggers = [
                (
                    absent if name is None else windows[:, columns.index(name)],
                    scenario[name][block] if name in scenario else None,
                )
                for name in self.roles
            ]
            neighbours = windows[:, -1] if cutter.neighbours else absent
            channels = Channels.gather(windows[:, 0], neighbours, triggers, self.steps_per_year)
            steps = np.arange(1, self.horizon + 1)
            network = _inference.shipped_network()
            blocks.append(_inference.forecast(network, channels, steps, n_origins, size))
        return np.concatenate(blocks)

    def forecast(self, cutter: Cutter, rows: Rows, scenario: Scenario) -> Forecast:
        """Forecast from each row, with the network's own 90% interval as the spread."""
        if scenario:
            output = self._run(cutter, rows, 1, scenario)[:, 0]
        else:
            ends, which = _last_of_runs(rows)
            behind = ends.position[which] - rows.position
            output = self._run(cutter, ends, behind.max() + 1, {})[which, -1 - behind]
        point, (lower, upper) = output[..., 0], _inference.central_interval(output)
        return Forecast(point, point - lower, upper - point)


def _last_of_runs(rows: Rows) -> tuple[Rows, Any]:
    """Group each station's origins, from its newest back; return each group's last, and whose."""
    newest = np.full(rows.station.max() + 1, rows.position.min())
    np.maximum.at(newest, rows.station, rows.position)
    run = (newest[rows.station] - rows.position) // REPLAYED_ORIGINS
    keys, which = np.unique(rows.station * (run.max() + 1) + run, return_inverse=True)
    last = np.full(len(keys), rows.position.min())
    np.maximum.at(last, which, rows.position)
    return Rows(keys // (run.max() + 1), last), which


class SiteMember:
    """A scikit-learn regressor that trains on the site's windows."""

    def __init__(
        self,
        estimator: Any,
        history: int,
        horizon: int,
        known_ahead: Sequence[Any] = (),
        most_rows: int | None = None,
    ) -> None:
        self.estimator, self.history, self.horizon = estimator, history, horizon
        self.known_ahead, self.most_rows = list(known_ahead), most_rows

    def fit(self, cutter: Cutter, rows: Rows) -> Self:
        """Train on `rows`, or on a sample of them that fits in memory; all must have labels."""
        room = max(_MAX_TRAINING_CELLS // (self.history * len(cutter.channels)), _STATION_ROWS)
        rows = rows.sample(min(room, self.most_rows or room), _STATION_ROWS)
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

    def forecast(self, cutter: Cutter, rows: Rows, scenario: Scenario) -> Floats:
        """Return (row, step ahead). Without a scenario, known triggers come from the record."""
        steps, columns = np.arange(1, self.horizon + 1), cutter.readings.columns
        coming = [
            scenario[name] if name in scenario else cutter.read(rows, steps, columns.index(name))
            for name in self.known_ahead
        ]
        values = np.hstack([cutter.windows(rows, self.history).reshape(len(rows), -1), *coming])
        # Undated rows: the forecaster makes the look-ahead check for the table as a whole.
        return predict_steps(self.fitted, self._frame(values, None))
