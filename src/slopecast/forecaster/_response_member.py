"""The response model as an expert: fitted for each station, from the steps before each origin."""

from typing import Any

import numpy as np

from slopecast._utils import Floats
from slopecast.regressors import DAYS_PER_YEAR, DRIVER_ROLES, make_terms, replay_response
from slopecast.signal import bridge_gaps, project_gaps
from slopecast.windows import Readings, Rows, Scenario

# More gauges of one kind add cost, and say little that the first ones do not.
_DRIVERS_PER_ROLE = 3
# A missed velocity fades over about this many days in a daily record. The readings of a coarser
# record have averaged out the quick misses, so what is left lasts longer.
_MISS_LASTS_DAYS = 16.0


def find_drivers(readings: Readings) -> list[Any]:
    """Return the triggers that the response model reads, whatever the order of the columns."""
    triggers = sorted(readings.columns[1:], key=str)
    by_role = ([n for n in triggers if readings.roles[n] == role] for role in DRIVER_ROLES)
    return [name for names in by_role for name in names[:_DRIVERS_PER_ROLE]]


class ResponseMember:
    """The model of `SlopeResponseRegressor`, run along whole records in place of windows."""

    def __init__(self, readings: Readings, horizon: int, steps_per_year: float) -> None:
        self.drivers = find_drivers(readings)
        self.roles = [readings.roles[name] for name in self.drivers]
        self.horizon = horizon
        self.steps_per_year = steps_per_year

    def forecast(self, readings: Readings, rows: Rows, scenario: Scenario) -> Floats:
        """Return the modelled movement, with the present miss carried on, as (row, step ahead).

        Each station's rows must be in order of time.
        """
        terms = make_terms(self.roles, self.steps_per_year)
        columns = [readings.columns.index(name) for name in self.drivers]
        unknown = np.full((len(rows), self.horizon), np.nan)
        plans = np.stack([scenario.get(name, unknown) for name in self.drivers], axis=1)
        velocity = np.empty((len(rows), self.horizon))
        miss = np.empty(len(rows))
        for station, mine in rows.by_station():
            first_read = np.isnan(readings.values[station][0]).argmin()
            origins = rows.position[mine] - readings.starts[station] - first_read
            values = readings.values[station][:, first_read : first_read + origins[-1] + 1]
            change = np.diff(bridge_gaps(values[0]), prepend=np.nan)
            drivers = np.array([project_gaps(values[column]) for column in columns])
            is_read = ~np.isnan(values[0])
            velocity[mine], miss[mine] = replay_response(
                change, is_read, drivers, origins, plans[mine], terms, self.steps_per_year
            )
        lasts = _MISS_LASTS_DAYS * np.sqrt(self.steps_per_year / DAYS_PER_YEAR)
        fading = np.exp(-np.arange(1, self.horizon + 1) / lasts)
        return (velocity + np.outer(miss, fading)).cumsum(axis=1)
