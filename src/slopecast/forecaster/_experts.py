"""The default's experts: a station's own past movement, the response model and the network.

Those of the first kind return movement as (row, step ahead), with NaN where they have no opinion.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import stdtrit

from slopecast._utils import Flags, Floats, Integers, even_sample, ratio
from slopecast.intervals import Forecast
from slopecast.neural import (
    SAMPLED_RECORDS,
    Records,
    Requests,
    assign_slots,
    check_horizon,
    interpolate_quantiles,
    require_weights,
    run_network,
    weights_digest,
)
from slopecast.records import DAYS_PER_YEAR
from slopecast.regressors import DRIVER_ROLES, make_terms, replay_response
from slopecast.signal import DRIFT_STEPS, bridge_gaps, project_gaps
from slopecast.windows import NEIGHBOURS, Cutter, Readings, Rows, Scenario

# A pace has held if its steps scatter by under this share of it, over this long.
_STEADY_SCATTER = 0.3
_STEADY_HORIZONS = 3
_LEAST_STEADY_STEPS = 12
# A slope has slowed if it moved less over this long than in the same season of the year before.
_LATELY_YEARS = 0.5
_LEAST_COMPARED_STEPS = 3
_EARLIER_YEARS = 8
# The years' own scatter tells from this many of them, by Student's t for their number.
_LEAST_YEARS = 4
_STUDENT = stdtrit(np.maximum(np.arange(_EARLIER_YEARS + 1), 1), 0.95)
# Each year counts for this much of the year after it.
_YEAR_FADE = 0.8
# One year's movement over the last's: years differ by a third or so for no lasting reason.
_CLEAR_CHANGE = 1.4
_LARGEST_CHANGE = 2.0

# More gauges of one kind add cost, and say little that the first ones do not.
_DRIVERS_PER_ROLE = 3
# A missed velocity fades over about this many days in a daily record. The readings of a coarser
# record have averaged out the quick misses, so what is left lasts longer.
_MISS_LASTS_DAYS = 16.0

# The network's median and its 90% interval.
_QUANTILES = (0.05, 0.5, 0.95)


class PastReadings:
    """The target before each origin, with its gaps bridged."""

    def __init__(self, readings: Readings, rows: Rows) -> None:
        targets = [bridge_gaps(values[0]) for values in readings.values]
        lengths = np.array([len(target) for target in targets])
        first_read = np.array([np.isnan(values[0]).argmin() for values in readings.values])
        step = rows.position - readings.starts[rows.station]
        self._target = np.concatenate(targets)
        self._origin = (np.cumsum(lengths) - lengths)[rows.station] + step
        self.age = step - first_read[rows.station]

    def at(self, steps_back: Integers) -> Floats:
        """Return the target as (row, *steps_back.shape); never from after the origin."""
        shape = (-1, *[1] * steps_back.ndim)
        back = np.clip(steps_back, 0, self.age.reshape(shape))
        return self._target[self._origin.reshape(shape) - back]


def slowed(history: PastReadings, usual: Floats, steps_per_year: float) -> Floats:
    """For a slope that is coming to rest: neither its `usual` movement nor a last twitch goes on.

    That is the lesser of the two, and less again if it has moved less lately than a year before.
    """
    year = round(steps_per_year)
    lately = max(round(_LATELY_YEARS * year), 1)
    now, before, *marks = history.at(np.array([0, DRIFT_STEPS, lately, year, year + lately])).T
    velocity = (now - before) / np.clip(history.age, 1, DRIFT_STEPS)
    drifted = np.outer(velocity, np.arange(1, usual.shape[1] + 1))

    pace = np.abs(now - marks[0]) / lately
    pace_then = np.abs(marks[1] - marks[2]) / np.clip(history.age - year, 1, lately)
    has_slowed = (pace < pace_then) & (history.age - year >= _LEAST_COMPARED_STEPS)
    share = np.where(has_slowed, ratio(pace, pace_then), 1)
    return share[:, None] * np.where(np.abs(drifted) < np.abs(usual), drifted, usual)


def steady(history: PastReadings, horizon: int) -> Floats:
    """Where a pace has held for several horizons, keep it."""
    n_steps = max(_STEADY_HORIZONS * horizon, _LEAST_STEADY_STEPS)
    velocities = -np.diff(history.at(np.arange(n_steps + 1)))
    pace = velocities.mean(axis=1)
    has_held = (velocities.std(axis=1) < _STEADY_SCATTER * np.abs(pace)) & (history.age >= n_steps)
    return np.outer(np.where(has_held, pace, np.nan), np.arange(1.0, horizon + 1))


def _median(values: Floats, is_known: Flags) -> Floats:
    """Return each row's median of its known values; numpy's nanmedian is many times slower."""
    ordered = np.sort(np.where(is_known, values, np.inf), axis=1)
    count = is_known.sum(axis=1, keepdims=True)
    middle = np.hstack([np.maximum(count - 1, 0) // 2, count // 2])
    return np.where(count > 0, np.take_along_axis(ordered, middle, axis=1), 0).mean(axis=1)


@dataclass(frozen=True)
class EarlierYears:
    """The same season in earlier years: whether each `is_known`, and its (row, year, step) path."""

    years: Integers
    is_known: Flags
    paths: Floats
    yearly: Floats  # the movement over the whole year from each path's start

    @classmethod
    def of(cls, history: PastReadings, horizon: int, steps_per_year: float) -> Self:
        """Look back from each origin."""
        first_year = max(int(np.ceil((horizon - 0.5) / steps_per_year)), 1)
        years = np.arange(first_year, first_year + _EARLIER_YEARS)
        back = np.round(years * steps_per_year).astype(int)
        start = history.at(back)
        paths = history.at(back[:, None] - np.arange(1, horizon + 1)) - start[..., None]
        yearly = np.abs(history.at(back - round(steps_per_year)) - start)
        return cls(years, back <= history.age[:, None], paths, yearly)

    def spread_about(self, point: Floats) -> Floats:
        """Return how far from `point` nine in ten such years lie; infinity if too few are known."""
        count = self.is_known.sum(axis=1, keepdims=True)
        squares = np.einsum("ry,ryh->rh", self.is_known, (self.paths - point[:, None]) ** 2)
        spread = _STUDENT[count] * np.sqrt(ratio(squares, count))
        return np.where((count >= _LEAST_YEARS) & (spread > 0), spread, np.inf)


def season(earlier: EarlierYears) -> Floats:
    """Repeat the same season of a usual year."""
    is_known, yearly = earlier.is_known, earlier.yearly
    # A year that moved more than the median one counts less: great years seldom repeat.
    median = _median(yearly, is_known)[:, None]
    ordinariness = np.where(yearly > median, ratio(median, yearly) ** 2, 1)
    weights = is_known * _YEAR_FADE**earlier.years * ordinariness
    weights = ratio(weights, weights.sum(axis=1, keepdims=True))
    usual = np.einsum("ry,ryh->rh", weights, earlier.paths)
    usual[~is_known[:, 0]] = np.nan

    # Where two years running have grown, or shrunk, the next goes half as far again.
    usual_year = (weights * yearly).sum(axis=1)
    changes = ratio(yearly[:, :2], yearly[:, 1:3])
    grows = changes.min(axis=1) > _CLEAR_CHANGE
    shrinks = changes.max(axis=1) < 1 / _CLEAR_CHANGE
    lesser_change = np.where(grows, changes.min(axis=1), changes.max(axis=1))
    next_year = yearly[:, 0] * np.sqrt(np.minimum(lesser_change, _LARGEST_CHANGE))
    has_trend = (grows | shrinks) & is_known[:, 2]
    return usual * np.where(has_trend, ratio(next_year, usual_year), 1)[:, None]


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


class NetworkMember:
    """The pretrained network. It never trains here, so all its errors are out of sample.

    `slots` has the trigger that it reads in each of its slots, and `roles` lists those triggers.
    """

    def __init__(self, cutter: Cutter, rows: Rows, horizon: int) -> None:
        check_horizon(horizon)
        readings = cutter.readings
        self.horizon = horizon
        self.steps_per_year = readings.grid.steps_per_year or DAYS_PER_YEAR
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

    def forecast(self, cutter: Cutter, rows: Rows, scenario: Scenario) -> tuple[Floats, Forecast]:
        """Return the expected movement, and the median within the network's own 90% interval.

        Each row is answered from its station's record up to that row, whatever else is asked.
        `scenario` has triggers' coming values as (row, step ahead), with NaN for blanks. Unread
        triggers are passed over.
        """
        require_weights(self.weights_digest)
        steps = np.arange(1, self.horizon + 1)
        coming = {slot: scenario[name] for slot, name in self.slots.items() if name in scenario}
        stations, series = np.unique(rows.station, return_inverse=True)
        origin = rows.position - cutter.readings.starts[rows.station]
        requests = Requests(series, origin, np.tile(steps, (len(rows), 1)), coming)
        output = run_network(self._records(cutter, stations.tolist()), requests)

        lower, median, upper = np.moveaxis(interpolate_quantiles(output, _QUANTILES), -1, 0)
        return output[..., 0], Forecast(median, median - lower, upper - median)
