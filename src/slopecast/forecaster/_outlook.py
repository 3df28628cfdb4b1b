"""Choose the trials, and forecast from any origins, a batch of stations at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from slopecast._utils import Flags, Floats, Integers, even_sample, run_all
from slopecast.forecaster._blend import Blend, Trials
from slopecast.forecaster._panels import Panel
from slopecast.forecaster._run_ups import find_run_ups
from slopecast.forecaster._running_away import carry_on
from slopecast.forecaster._wild import Screened
from slopecast.intervals import Asked, Calibration, Forecast
from slopecast.windows import MIN_READINGS, Cutter, Readings, Rows, Scenario

# Turns forecasts and their errors into an array with a row for each, such as their bounds. It is
# also told which of the caller's rows they are.
Summary = Callable[[Calibration, Asked, Integers], Floats]

# Neighbouring origins make much the same miss, so trials are a horizon apart, but at most a
# fortnight.
_LEAST_TRIALS_PER_YEAR = 26
# The work of a fit is capped: each station has its newest trials, and a region has only a sample.
_MOST_TRIALS = 24_000
_MOST_TRIALS_PER_STATION = 1200
_MOST_STATIONS_ALL_TRIED = 400
_STATIONS_TRIED_IN_A_REGION = 100
_MOST_TRIALS_IN_A_REGION = 6000
_BATCH_STATIONS = 512
_BATCH_ROWS = 16_384


class Outlook:
    """All that a fit leaves behind for forecasting.

    An expert that reads a scenario deserves more weight when there is one. So there is a blend for
    each set of triggers that are known ahead, whose trials were told those triggers' true values.
    It is made when it is first needed, from the fitted record.
    """

    def __init__(self, panel: Panel, cutter: Cutter, rows: Rows) -> None:
        self.panel = panel
        self.neighbours = cutter.neighbours
        self.fitted_until = int(rows.position.max())
        fortnight = int(panel.steps_per_year / _LEAST_TRIALS_PER_YEAR)
        self.spacing = max(min(panel.horizon, fortnight), 1)
        self._readings = cutter.readings
        self._tried = self._choose_trials(rows)
        self._blends: dict[tuple[Any, ...], Blend] = {}
        self.blend(panel.required)

    def _choose_trials(self, rows: Rows) -> Rows:
        is_due = rows.position % self.spacing == 0
        rows = rows[is_due | (rows.position == self.fitted_until)]
        groups = [mine for _, mine in rows.by_station()]
        n_trials = _MOST_TRIALS
        if len(groups) > _MOST_STATIONS_ALL_TRIED:
            n_trials = _MOST_TRIALS_IN_A_REGION
            groups = [groups[k] for k in even_sample(len(groups), _STATIONS_TRIED_IN_A_REGION)]
        most = min(n_trials // len(groups), _MOST_TRIALS_PER_STATION)
        return rows[np.concatenate([mine[-most:] for mine in groups])]

    def _screen(self, readings: Readings) -> Screened:
        return Screened.of(readings, self.neighbours, self.panel.is_default)

    def blend(self, known: Sequence[Any]) -> Blend:
        """Return the blend for forecasts that are told the coming values of `known`."""
        key = tuple(known)
        if key not in self._blends:
            record = self._screen(self._readings)
            rows = self._tried
            scenario = record.seen.recorded(rows, known, self.panel.horizon)
            opinions = self.panel.test(record.seen, record.trusted(rows), scenario)
            actual = record.scored.labels(rows, self.panel.horizon)
            trials = Trials(rows.station, rows.position, opinions, actual)
            trials = trials[~np.isnan(opinions.points).any(axis=(1, 2))]
            names = self._readings.names
            self._blends[key] = Blend.of(self.panel, names, trials, self.fitted_until, self.spacing)
        return self._blends[key]

    def summarise(
        self,
        summary: Summary,
        readings: Readings,
        rows: Rows,
        scenario: Scenario,
        n_jobs: int | None = None,
    ) -> Floats:
        """Return `summary` of the forecasts from `rows`; `scenario` has a path for each of them.

        No row's result depends on the other rows, on the batches or on `n_jobs`.
        """
        record = self._screen(readings)

        def answer(blend: Blend, known: list[Any], batch: Integers) -> Floats:
            stations, station = np.unique(rows.station[batch], return_inverse=True)
            part = record if len(stations) == len(readings.values) else record.of_stations(stations)
            plan = {name: scenario[name][batch] for name in known}
            origins = Rows(station, rows.position[batch])
            asked = self._forecast(blend, part, origins, plan)
            asked = self._heed_run_ups(asked, readings, rows[batch])
            asked = replace(asked, forecast=_doubt(asked.forecast, part.wild_part(origins)))
            return summary(blend.calibration, asked, batch)

        batches = []
        calls = []
        for known, alike in self._by_known_triggers(scenario, len(rows)):
            for batch in self._batches(rows, alike):
                batches.append(batch)
                calls.append(partial(answer, self.blend(known), known, batch))
        # A process would spend longer loading the libraries than on thousands of stations.
        results = run_all(calls, n_jobs, prefer="threads") if len(calls) > 1 else [calls[0]()]
        return np.concatenate(results)[np.argsort(np.concatenate(batches))]

    def _by_known_triggers(
        self, scenario: Scenario, n_rows: int
    ) -> Iterator[tuple[list[Any], Integers]]:
        """Group the rows by the triggers that they have any coming value of."""
        names = [name for name in self.panel.heeded if name in scenario]
        code = np.zeros(n_rows, dtype=int)
        for bit, name in enumerate(names):
            is_known = ~np.isnan(scenario[name]).all(axis=1) | (name in self.panel.required)
            code |= is_known << bit
        for kind in np.unique(code):
            known = [name for bit, name in enumerate(names) if kind >> bit & 1]
            yield known, np.flatnonzero(code == kind)

    def _batches(self, rows: Rows, chosen: Integers) -> list[Integers]:
        """Split the chosen rows between stations, into parts of about equal work."""
        chosen = chosen[np.lexsort((rows.position[chosen], rows.station[chosen]))]
        station = rows.station[chosen]
        counts = np.bincount(station)
        work = np.where(counts > 0, np.maximum(counts, _BATCH_ROWS // _BATCH_STATIONS), 0)
        batch = (np.cumsum(work)[station] - 1) // _BATCH_ROWS
        return np.split(chosen, np.flatnonzero(np.diff(batch)) + 1)

    def _is_trial(self, rows: Rows) -> Flags:
        """Flag the origins since the fit whose misses count."""
        return (rows.position >= self.fitted_until) & (rows.position % self.spacing == 0)

    def _forecast(self, blend: Blend, record: Screened, asked: Rows, plan: Scenario) -> Asked:
        """Forecast from `asked`, in order of station and time, after the trials since the fit."""
        horizon = self.panel.horizon
        cutter = record.scored
        last_asked = np.zeros(len(cutter.readings.values), dtype=int)
        last_asked[asked.station] = asked.position
        rows = cutter.origins(MIN_READINGS)
        rows = rows[self._is_trial(rows) & (rows.position < last_asked[rows.station])]
        unasked = rows[~rows.among(asked)]

        station = np.concatenate([unasked.station, asked.station])
        position = np.concatenate([unasked.position, asked.position])
        order = np.lexsort((position, station))
        both = Rows(station, position)[order]
        is_asked = order >= len(unasked)
        # A trial is told what the table holds, which is also the plan in a backtest.
        recorded = cutter.recorded(unasked, list(plan), horizon)
        scenario = {name: np.vstack([recorded[name], plan[name]])[order] for name in plan}
        actual = np.where(self._is_trial(both)[:, None], cutter.labels(both, horizon), np.nan)

        opinions = self.panel.consult(record.seen, record.trusted(both), scenario)
        new = Trials(both.station, both.position, opinions, actual)
        return blend.forecast(cutter, new, is_asked)

    def _heed_run_ups(self, asked: Asked, readings: Readings, rows: Rows) -> Asked:
        """Carry on what is running away. A user's estimator keeps its word, and is only flagged."""
        if (run_ups := find_run_ups(readings, rows)) is None:
            return asked
        carried = carry_on(asked, run_ups)
        return carried if self.panel.is_default else replace(asked, may_fail=carried.may_fail)


def _doubt(forecast: Forecast, wild: Floats) -> Forecast:
    """After a wild step, make room for both a slope that goes on so and a reading taken back."""
    goes_on = np.outer(wild, np.arange(1, forecast.point.shape[1] + 1))
    taken_back = -wild[:, None]
    below = forecast.below - np.minimum(goes_on, taken_back)
    above = forecast.above + np.maximum(goes_on, taken_back)
    return Forecast(forecast.point, below, above)
