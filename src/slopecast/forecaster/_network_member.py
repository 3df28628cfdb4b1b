"""The pretrained network, forecasting from gridded readings."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from slopecast._utils import Floats, even_sample
from slopecast.intervals import Forecast
from slopecast.neural import (
    SAMPLED_RECORDS,
    UNDATED_STEPS_PER_YEAR,
    Records,
    Requests,
    assign_slots,
    check_horizon,
    interpolate_quantiles,
    require_weights,
    run_network,
    weights_digest,
)
from slopecast.windows import NEIGHBOURS, Cutter, Rows

_QUANTILES = (0.05, 0.5, 0.95)


class NetworkMember:
    """The pretrained network. It never trains here, so all its errors are out of sample.

    `slots` has the trigger that it reads in each of its slots, and `roles` lists those triggers.
    """

    def __init__(self, cutter: Cutter, rows: Rows, horizon: int) -> None:
        check_horizon(horizon)
        readings = cutter.readings
        self.horizon = horizon
        self.steps_per_year = readings.grid.steps_per_year or UNDATED_STEPS_PER_YEAR
        self.weights_digest = weights_digest()
        stations = np.unique(rows.station)
        samples = [
            readings.values[k] for k in stations[even_sample(len(stations), SAMPLED_RECORDS)]
        ]
        roles = {name: readings.roles[name] for name in readings.columns[1:]}
        self.slots = assign_slots(roles, samples)
        if cutter.neighbours:
            self.slots.pop(NEIGHBOURS, None)
        self.roles = [name for slot, name in self.slots.items() if slot != NEIGHBOURS]

    def _records(self, cutter: Cutter, stations: Sequence[int]) -> Records:
        columns = cutter.readings.columns
        kept = [0, *map(columns.index, self.slots.values())]
        readings = [cutter.readings.values[station][kept] for station in stations]
        if not cutter.neighbours:
            return Records(readings, list(self.slots), self.steps_per_year)
        readings = [
            np.concatenate([own, cutter.others[station][None]])
            for own, station in zip(readings, stations, strict=True)
        ]
        return Records(readings, [*self.slots, NEIGHBOURS], self.steps_per_year)

    def forecast(
        self,
        cutter: Cutter,
        rows: Rows,
        scenario: Mapping[Any, Floats],
        known_ahead: Sequence[Any] = (),
    ) -> tuple[Floats, Forecast]:
        """Return the expected movement, and the median within the network's own 90% interval.

        Each row is answered from its station's record up to that row, whatever else is asked.
        `scenario` has triggers' coming values as (row, step ahead), with NaN for blanks. For those
        in `known_ahead`, the record's own later values serve. Unread triggers are passed over.
        """
        require_weights(self.weights_digest)
        steps = np.arange(1, self.horizon + 1)
        coming = {}
        for slot, name in self.slots.items():
            if name in scenario:
                coming[slot] = np.asarray(scenario[name], dtype=float)
            elif name in known_ahead:
                coming[slot] = cutter.read(rows, steps, cutter.readings.columns.index(name))
        stations, series = np.unique(rows.station, return_inverse=True)
        origin = rows.position - cutter.readings.starts[rows.station]
        requests = Requests(series, origin, np.tile(steps, (len(rows), 1)), coming)
        output = run_network(self._records(cutter, stations.tolist()), requests)

        lower, median, upper = np.moveaxis(interpolate_quantiles(output, _QUANTILES), -1, 0)
        return output[..., 0], Forecast(median, median - lower, upper - median)
