"""Read and check a user's expected rain or reservoir level."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from slopecast._utils import Floats, Integers
from slopecast.exceptions import ScenarioWarning
from slopecast.records import (
    Grid,
    Monitoring,
    Role,
    as_pandas,
    resolve,
    station_series,
    values_by_step,
)
from slopecast.windows import Cutter, Readings, Rows, Scenario, Timeline

# A value is far out when it passes the fitted record's extreme by this share of the record's range.
_FAR_OUT = 0.5
_ABSOLUTE_ZERO = -273.15
# A step counts as covered from this share of it, since months differ in length by a tenth.
_WHOLE_STEP = 0.88
# From the user's call of `predict` down to the functions here that warn.
_CALLER = 5


def _by_step(name: Any, values: Any, n_rows: int, horizon: int) -> Floats:
    wrong = f"scenario[{name!r}] must be one number, or {horizon} with NaN for any blank."
    try:
        path = pd.array(np.atleast_1d(values), dtype="Float64").to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(wrong) from error
    if np.ndim(values) and path.shape != (horizon,):
        raise ValueError(wrong)
    return np.broadcast_to(path, (n_rows, horizon))


def _dated(table: pd.DataFrame, site: Monitoring) -> Monitoring | None:
    """Resolve a scenario that has times, under the record's own names for them if it has those."""
    present = [name for name in (*table.columns, *table.index.names) if name is not None]
    time = site.times.name if site.times.name in present else None
    station = site.station if site.station in present else None
    is_plain = table.index.dtype.kind in "iu" and all(kind.kind in "fiu" for kind in table.dtypes)
    if not len(table) or (time is None and is_plain):
        return None
    expected = resolve(table, time=time, station=station)
    if site.station is None and expected.stations is not None and len(expected.stations) == 1:
        return replace(expected, stations=None)
    return expected if time is not None or expected.clock.dated else None


@dataclass(frozen=True)
class _Range:
    """What a trigger did in the fitted record, step by step."""

    lowest: float
    mean: float
    highest: float


def _readings_of(
    table: Monitoring, name: Any, stations: pd.Index, grid: Grid
) -> list[tuple[Floats, Floats]]:
    """Return a sensor's times, on the grid's clock, and its values, for each of `stations`."""
    series = station_series(table, name)
    time = grid.clock(table.times)[series.rows]
    parts = []
    for number in _numbers_in(table, stations):
        own = slice(*series.bounds[number : number + 2]) if number >= 0 else slice(0)
        parts.append((time[own], series.values[own]))
    return parts


def _numbers_in(table: Monitoring, stations: pd.Index) -> Integers:
    """Return each station's number in a table, or -1; one without stations serves them all."""
    if table.stations is None:
        return np.zeros(len(stations), dtype=int)
    return np.asarray(table.stations.get_indexer(stations))


def _add_up(parts: list[tuple[Floats, Floats]], edges: Floats, usual: float) -> Floats:
    """Add up amounts in each step. The part of a step that they leave out gets its usual amount."""
    length = np.diff(edges)
    total = np.zeros(len(length))
    covered = np.zeros(len(length))
    for time, amounts in parts:
        interval = np.median(np.diff(time)) if len(time) > 1 else length[0]
        # Bin 0 and the last bin take the readings outside the edges.
        bins = np.searchsorted(edges, time)
        total += np.bincount(bins, amounts, len(edges) + 1)[1:-1]
        covered += np.bincount(bins, minlength=len(edges) + 1)[1:-1] * interval
    left_out = np.where(covered > _WHOLE_STEP * length, 0, 1 - covered / length)
    return np.where(covered > 0, total + left_out * usual, np.nan)


@dataclass(frozen=True)
class ScenarioReader:
    """What a fitted model accepts as a scenario: values for the triggers in `ranges`."""

    ranges: dict[Any, _Range]
    horizon: int

    @classmethod
    def of(cls, readings: Readings, heeded: Sequence[Any], horizon: int) -> Self:
        """Note the range of each trigger that the model heeds."""
        ranges = {}
        for name in heeded:
            column = readings.columns.index(name)
            values = np.concatenate([own[column] for own in readings.values])
            ranges[name] = _Range(np.nanmin(values), np.nanmean(values), np.nanmax(values))
        return cls(ranges, horizon)

    def wettest(self, roles: Mapping[Any, Role]) -> dict[Any, float]:
        """Return the most that fell in one step, at each heeded gauge that has been wet."""
        highest = {name: seen.highest for name, seen in self.ranges.items()}
        return {name: most for name, most in highest.items() if roles[name].is_amount and most > 0}

    def read(self, given: Any, site: Monitoring, cutter: Cutter, rows: Rows) -> Scenario:
        """Return the heeded triggers' coming values, with NaN for blanks.

        `given` has values by step, for all stations alike, or is a dated table. Blanks take the
        values of the monitoring table `site` where it has them, as it may for a stale station.
        """
        expected = None
        if isinstance(given, Mapping):
            names = list(given)
        else:
            given = as_pandas(given)
            expected = _dated(given, site)
            keys = (site.times.name, site.station)
            keys += (expected.times.name, expected.station) if expected else ()
            names = [name for name in given.columns if name not in keys]
        used = self._heeded(names, site.frame.columns)

        if expected and used:
            scenario = self._by_date(expected, used, site, cutter, rows)
        else:
            is_empty = not len(given)
            paths = {name: np.nan if is_empty else given[name] for name in used}
            scenario = {n: _by_step(n, paths[n], len(rows), self.horizon) for n in used}
        recorded = cutter.recorded(rows, used, self.horizon)
        for name, values in scenario.items():
            as_given = expected.numbers(name) if expected else values
            self._refuse_impossible(name, cutter.readings.roles[name], as_given)
            self._flag(name, values)
            scenario[name] = np.where(np.isnan(values), recorded[name], values)
        return scenario

    def _by_date(
        self, expected: Monitoring, names: list[Any], site: Monitoring, cutter: Cutter, rows: Rows
    ) -> Scenario:
        """Look up each step's date, or else bring the scenario's own dates to the steps."""
        readings = cutter.readings
        stations = readings.names[rows.station]
        readings.grid.require_kind(expected.times)
        if readings.simultaneous and readings.grid.locate(expected.times)[1].all():
            table = Cutter(Timeline(expected, names).regular(readings.grid))
            numbers = _numbers_in(expected, stations)
            found = table.recorded(Rows(numbers, rows.position), names, self.horizon)
            return {name: np.where(numbers[:, None] < 0, np.nan, found[name]) for name in names}

        dates = cutter.dates(rows, np.arange(self.horizon + 1))
        edges = readings.grid.clock(dates).reshape(len(rows), -1)
        scenario: Scenario = {name: np.empty((len(rows), self.horizon)) for name in names}
        for name in names:
            planned = _readings_of(expected, name, stations, readings.grid)
            measured = _readings_of(site, name, stations, readings.grid)
            for row, (time, values) in enumerate(planned):
                if readings.roles[name].is_amount:
                    # What has fallen since the origin counts until the scenario begins.
                    is_before = measured[row][0] < time.min(initial=np.inf)
                    fallen = measured[row][0][is_before], measured[row][1][is_before]
                    parts = [fallen, (time, values)]
                    scenario[name][row] = _add_up(parts, edges[row], self.ranges[name].mean)
                else:
                    scenario[name][row] = values_by_step(time, values, edges[row], False)
        return scenario

    def _heeded(self, names: list[Any], sensors: Any) -> list[Any]:
        heeded = list(self.ranges)
        if names and not any(name in sensors for name in names):
            raise ValueError(f"The scenario has {names}, but the model takes one for {heeded}.")
        if unused := [name for name in names if name not in heeded]:
            message = f"The model does not use {unused} in the scenario; it takes {heeded}."
            warnings.warn(message, ScenarioWarning, stacklevel=_CALLER)
        return [name for name in heeded if name in names]

    def _refuse_impossible(self, name: Any, role: Role, values: Floats) -> None:
        floor = -np.inf
        if role == Role.TEMPERATURE:
            floor = _ABSOLUTE_ZERO
        # A record of rain less evaporation does go below zero.
        if role.is_amount and self.ranges[name].lowest >= 0:
            floor = 0.0
        if len(impossible := values[np.isinf(values) | (values < floor)]):
            raise ValueError(
                f"The scenario has {impossible[0]:g} for {name!r}, which is not possible. Correct "
                "it, or leave it blank."
            )

    def _flag(self, name: Any, values: Floats) -> None:
        """Warn of a trigger that is all blank, or that the record says nothing about."""
        if np.isnan(values).all():
            message = f"The scenario has no {name!r} for the {self.horizon} steps to forecast."
            warnings.warn(message, ScenarioWarning, stacklevel=_CALLER)
        seen = self.ranges[name]
        margin = _FAR_OUT * (seen.highest - seen.lowest)
        if len(far := values[(values < seen.lowest - margin) | (values > seen.highest + margin)]):
            warnings.warn(
                f"The scenario has {far[0]:g} for {name!r}, far outside the record's "
                f"{seen.lowest:g} to {seen.highest:g}. Check its unit and step. If it is meant, "
                "the forecast is an extrapolation, and the slope may move more than the interval "
                "allows.",
                ScenarioWarning,
                stacklevel=_CALLER,
            )
