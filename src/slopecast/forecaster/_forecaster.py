"""The short way from a monitoring table to a forecast."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from slopecast._utils import (
    COUNT,
    PROPER_SHARE,
    REGRESSOR,
    Flags,
    Floats,
    Integers,
    StrOptions,
    VersionedPickle,
    fit_context,
    resolve_coverage,
)
from slopecast.exceptions import LookAheadWarning
from slopecast.forecaster._exceedance import Limits, RainLadder
from slopecast.forecaster._outlook import Outlook
from slopecast.forecaster._panels import DefaultPanel, OwnPanel, Panel
from slopecast.forecaster._scenario import ScenarioReader
from slopecast.intervals import METHODS, Asked, Calibration
from slopecast.model_selection import ForecastSplit, Period, period_bounds, replay, resolve_cv
from slopecast.records import Grid, as_list, show_time
from slopecast.windows import MIN_READINGS, Cutter, Readings, Rows, Scenario, Timeline, WindowModel

_BOUNDS = ("forecast", "lower", "upper")
_LONGEST_DEFAULT_HISTORY = 52


@dataclass(repr=False, eq=False)
class SlopeForecaster(VersionedPickle, BaseEstimator):
    """Forecast each station of a monitoring table, with intervals.

    By default it blends several experts: a pretrained network, the same season in earlier years,
    the slope's response to rain and reservoir, a steady pace, and coming to rest. Their weights are
    chosen anew at every origin, from the errors that were known by then. A slope that is plainly
    running away is carried on by Voight's law of accelerating creep.

    Parameters
    ----------
    target : str
        The column to forecast: a displacement, or a level such as groundwater.
    horizon : int
        Steps to forecast; at most 96 with the default model.
    step : str or float, optional
        The length of a step: a pandas frequency such as "D", "W" or "MS", or a number for elapsed
        time. By default it is the table's own or, if its times are uneven, their usual interval.
    estimator : regressor, optional
        Any regressor or Pipeline over windows, in place of the default.
    triggers : list of str, optional
        The other sensors to use; by default all but coordinates and housekeeping.
    time, station : str, optional
        As in `make_windows`.
    coverage : float, default=0.9
        The share of readings that the intervals should hold.
    interval : {"conformal", "laplace"}, default="conformal"
        "conformal" follows the slope's present activity and adapts as readings arrive.
        "laplace" has a fixed half-width of -b ln(1 - coverage), b being the mean absolute error.
    history : int, optional
        Steps in the windows of `estimator`; by default a third of the record, at most 52.
    neighbours : bool, default=True
        With several stations, add the others' mean movement as an input.
    known_ahead : list of str, default=()
        Triggers whose true coming values `backtest` is told, so that it scores a perfect forecast
        of them. An `estimator` also trains on those values, and its `predict` then needs a
        scenario for them. The default model takes any scenario without this.
    n_splits : int, default=4
        Refits of `estimator` that collect out-of-sample errors.
    n_jobs : int, optional
        Processes for the periods of `backtest`, and threads for `predict` on many stations, which
        go in batches of about 500. The result does not depend on it.
    level : float, optional
        Another name for `coverage`, which it overrides.

    Attributes
    ----------
    members_ : DataFrame
        Each expert's `weight` at the end of the training table, as a mean over the stations, and
        its out-of-sample `relative_rmse` there: its error over that of forecasting no change.
    weights_ : Series
        The `weight` column.
    estimator_ : regressor
        The fitted `estimator`, if one was given.
    step_ : str
        The step that was used, such as "7 days".
    unit_ : str or None
        The target's unit, if the table says it.
    roles_ : dict
        What the target and each trigger were taken to measure.
    triggers_ : list of str
        The triggers that had readings.

    See Also
    --------
    PretrainedLSTMRegressor : The default's network, over windows.
    SlopeResponseRegressor : The default's response model, over windows.
    score_backtest : Scores the result of `backtest`.

    Examples
    --------
    >>> from slopecast.datasets import simulate_slope
    >>> table = simulate_slope()
    >>> list(SlopeForecaster("displacement_mm", horizon=4).fit(table).predict(table))
    ['station', 'origin', 'date', 'ahead', 'forecast', 'lower', 'upper', 'unit', 'may_fail']
    """

    target: str
    _: KW_ONLY
    horizon: int
    step: str | float | None = None
    estimator: Any = None
    triggers: Sequence[str] | None = None
    time: str | None = None
    station: str | None = None
    coverage: float = 0.9
    interval: str = "conformal"
    history: int | None = None
    neighbours: bool = True
    known_ahead: Sequence[str] = ()
    n_splits: int = 4
    n_jobs: int | None = None
    level: float | None = None

    _parameter_constraints = {
        "target": "no_validation",
        "horizon": [COUNT],
        "step": "no_validation",
        "estimator": [REGRESSOR, None],
        "triggers": [str, "array-like", None],
        "time": "no_validation",
        "station": "no_validation",
        "coverage": [PROPER_SHARE],
        "interval": [StrOptions(set(METHODS))],
        "history": [COUNT, None],
        "neighbours": ["boolean"],
        "known_ahead": [str, "array-like"],
        "n_splits": [COUNT],
        "n_jobs": [Integral, None],
        "level": [PROPER_SHARE, None],
    }

    @property
    def stated_coverage(self) -> float:
        """The share that the intervals should hold, under whichever name it was given."""
        return resolve_coverage(self.coverage, self.level)

    def _read(self, table: pd.DataFrame, triggers: Any) -> Timeline:
        keys = {"time": self.time, "station": self.station}
        return Timeline.of(table, self.target, triggers=triggers, **keys).named()

    def _origins(self, cutter: Cutter) -> Rows:
        rows = cutter.origins(MIN_READINGS)
        if not len(rows):
            raise ValueError(
                f"{self.target!r} is too short a record: no station has {MIN_READINGS} readings."
            )
        return rows

    @fit_context(prefer_skip_nested_validation=False)
    def fit(self, table: pd.DataFrame, y: None = None) -> Self:
        """Fit one model for all stations of `table`, and collect its out-of-sample errors.

        Parameters
        ----------
        table : DataFrame
            The record so far, with a column for each sensor.
        y : None
            Ignored; the target is a column of `table`.

        Returns
        -------
        self
            The fitted forecaster.
        """
        return self._fit(self._read(table, self.triggers))

    def _fit(self, timeline: Timeline) -> Self:
        self._grid = timeline.grid(self.step)
        readings = timeline.live(self._grid)
        readings.require_triggers(as_list(self.known_ahead), "known_ahead")
        readings = readings.without_unread_triggers()
        self.step_, self.unit_ = str(self._grid), readings.units[self.target]
        self.triggers_ = readings.columns[1:]
        self.roles_ = {name: readings.roles[name] for name in readings.columns}
        self._fitted_until = timeline.site.times[timeline.is_read].max()
        has_neighbours = self.neighbours and readings.simultaneous and len(readings.values) > 1
        cutter = Cutter(readings, neighbours=has_neighbours)
        rows = self._origins(cutter)

        panel = self._make_panel(cutter, rows)
        self._outlook = Outlook(panel, cutter, rows)
        self._scenarios = ScenarioReader.of(readings, panel.heeded, self.horizon)
        self.members_ = self._outlook.blend(panel.required).table()
        self.weights_ = self.members_["weight"]
        if isinstance(panel, OwnPanel):
            self.estimator_ = panel.model.fitted
        return self

    def _make_panel(self, cutter: Cutter, rows: Rows) -> Panel:
        if self.estimator is None:
            return DefaultPanel(cutter, rows, self.horizon)
        longest = int(np.bincount(rows.station).max()) + MIN_READINGS - 1
        history = self.history or int(np.clip(longest // 3, MIN_READINGS, _LONGEST_DEFAULT_HISTORY))
        known_ahead = as_list(self.known_ahead)
        cutter.readings.require_triggers(known_ahead, "known_ahead")
        model = WindowModel(self.estimator, history, self.horizon, known_ahead)
        return OwnPanel(cutter, rows, model, self.n_splits)

    def _newest(self, cutter: Cutter) -> Rows:
        """Return each station's newest origin."""
        rows = self._origins(cutter)
        none = rows.position.min() - 1
        newest = np.full(len(cutter.readings.values), none)
        np.maximum.at(newest, rows.station, rows.position)
        if len(short := cutter.readings.names[newest == none]):
            message = f"No forecast for {list(short)}: under {MIN_READINGS} readings."
            warnings.warn(message, stacklevel=4)
        stations = np.flatnonzero(newest > none)
        return Rows(stations, newest[stations])

    def _lay_on_step(self, timeline: Timeline) -> Readings:
        """Lay a later table on the fit's step, and check that it follows on from the fit."""
        readings = timeline.live(self._grid)
        unit = readings.units[self.target]
        if unit and self.unit_ and unit != self.unit_:
            raise ValueError(
                f"{self.target!r} is in {unit}, but the model was fitted in {self.unit_}."
            )
        # Blank rows up to the present tell stations that fell silent from a table cut in the past.
        ends = pd.Index([timeline.site.times.max()]), pd.Index([self._fitted_until])
        if self._grid.clock(ends[0]) < self._grid.clock(ends[1]):
            warnings.warn(
                f"The table ends at {show_time(ends[0][0])}, but the model was fitted on readings "
                f"up to {show_time(self._fitted_until)}, so it has seen this future. "
                "Use backtest().",
                LookAheadWarning,
                stacklevel=4,
            )
        return readings

    def _live(self, table: pd.DataFrame, scenario: Any) -> tuple[Cutter, Rows, Scenario]:
        """Return the readings, each station's newest origin, and the triggers that are coming."""
        check_is_fitted(self)
        timeline = self._read(table, self.triggers_).with_roles(self.roles_)
        cutter = Cutter(self._lay_on_step(timeline))
        rows = self._newest(cutter)
        required = self._outlook.panel.required
        given = {} if scenario is None else scenario
        if len(given) and self.estimator is not None and not required:
            raise ValueError("For an estimator to take a scenario, fit it with known_ahead=.")
        coming = self._scenarios.read(given, timeline.site, cutter, rows)
        if missing := [name for name in required if name not in coming]:
            raise ValueError(
                f"The model was fitted with known_ahead, so give a scenario for {missing}."
            )
        return cutter, rows, coming

    def _bounds(
        self, readings: Readings, rows: Rows, coming: Scenario
    ) -> tuple[dict[str, Floats], Flags]:
        """Return the movement from each row with its interval, and where that is no ceiling."""

        def bounds(calibration: Calibration, asked: Asked, _: Integers) -> Floats:
            moved = calibration.bounds(asked, self.stated_coverage, self.interval)
            return np.hstack([moved, np.broadcast_to(asked.may_fail, moved[:, 0].shape)[:, None]])

        result = self._outlook.summarise(bounds, readings, rows, coming, self.n_jobs)
        return {name: result[:, k] for k, name in enumerate(_BOUNDS)}, result[:, -1] > 0

    def predict(
        self, table: pd.DataFrame, scenario: Mapping[str, Any] | pd.DataFrame | None = None
    ) -> pd.DataFrame:
        """Forecast from each station's newest reading in `table`.

        Parameters
        ----------
        table : DataFrame
            The whole record so far. It may have newer readings and other stations than in `fit`.
        scenario : dict or DataFrame, optional
            Expected triggers for the coming steps: a number or `horizon` values for each, as in
            `{"rain_mm": [40, 0, 0]}`, or a dated table. A blank means unknown.

        Returns
        -------
        DataFrame
            `station`, `origin`, `date`, `ahead`, and in the target's `unit`, `forecast`, `lower`
            and `upper`. `may_fail` is True at the steps by which a slope that is running away may
            have failed: the bounds are then no ceiling. A stale station has an old `origin`. One
            with under four readings is left out, with a warning.

        Warns
        -----
        ScenarioWarning
            For a column of `scenario` that is not used, or a value far outside the record.
        """
        cutter, rows, coming = self._live(table, scenario)
        last = cutter.read(rows, np.zeros(1, dtype=int))
        moved, may_fail = self._bounds(cutter.readings, rows, coming)
        columns = {name: last + movement for name, movement in moved.items()}
        unit = self.unit_ or ""
        return cutter.long_table(rows, self.horizon, **columns, unit=unit, may_fail=may_fail)

    def predict_exceedance(
        self,
        table: pd.DataFrame,
        limit: float | Mapping[Any, float] | pd.DataFrame,
        *,
        direction: str = "either",
        ahead: int | None = None,
        scenario: Mapping[str, Any] | pd.DataFrame | None = None,
    ) -> pd.DataFrame:
        """Return each station's chance of moving more than `limit` within the horizon.

        Parameters
        ----------
        table : DataFrame
            As in `predict`.
        limit : float, dict of station to float, or DataFrame
            A movement from the newest reading, in the target's unit. A table has `station`, `limit`
            and optionally `ahead`, with any number of rows for a station. Stations that are not
            named, or have no forecast, are left out.
        direction : {"either", "up", "down"}, default="either"
            The way that the target has to move.
        ahead : int, optional
            Count only this many steps; the whole horizon by default.
        scenario : dict or DataFrame, optional
            As in `predict`.

        Returns
        -------
        DataFrame
            A row for each limit: `station`, `origin`, `date` (the last step's), `probability` and,
            for a table of limits, `limit` and `ahead`. The chance rests on a few hundred past
            errors at most, so values near 0 or 1 mean "beyond the evidence". It never rises
            with the limit, and never falls with `ahead` or as a scenario's rain is scaled up.
        """
        cutter, rows, coming = self._live(table, scenario)
        asked_for = Limits.read(limit, ahead, cutter.readings.names[rows.station], self.horizon)
        gauges = self._scenarios.wettest(self.roles_) if self.estimator is None else {}
        ladder = RainLadder.of(coming, gauges, len(rows))
        limits, steps = asked_for.by_station()

        def chance(calibration: Calibration, asked: Asked, batch: Integers) -> Floats:
            own = ladder.rows[batch]
            return calibration.exceedance(asked, limits[own], steps[own], direction)

        paths = rows[ladder.rows], ladder.scenario
        chances = ladder.in_order(
            self._outlook.summarise(chance, cutter.readings, *paths, self.n_jobs)
        )
        dated = cutter.long_table(rows, self.horizon)
        result = dated.iloc[asked_for.station * self.horizon + asked_for.ahead - 1, :-1]
        result = result.assign(probability=chances[asked_for.station, asked_for.slot])
        if isinstance(limit, pd.DataFrame):
            result = result.assign(limit=asked_for.limit, ahead=asked_for.ahead)
        return result.reset_index(drop=True)

    def backtest(
        self,
        table: pd.DataFrame,
        n_splits: int = 4,
        test_size: float | None = None,
        *,
        test_starts: Any = None,
        cv: int | ForecastSplit | None = None,
    ) -> pd.DataFrame:
        """Replay `table`: refit a clone at the start of each test period, and forecast through it.

        Each row is what `predict` would have given at that origin, after the same fit.

        Parameters
        ----------
        table : DataFrame
            The whole record.
        n_splits, test_size, test_starts
            As in `ForecastSplit`.
        cv : int or ForecastSplit, optional
            The test periods, in place of those three.

        Returns
        -------
        DataFrame
            The columns of `slopecast.backtest`, with `lower`, `upper` and `may_fail`, for every
            step that was read. `attrs["known_ahead"]` lists the triggers that it was told.
        """
        self._validate_params()
        timeline = self._read(table, self.triggers)
        splitter = ForecastSplit(n_splits, test_size=test_size, test_starts=test_starts)
        splitter = splitter if cv is None else resolve_cv(cv, n_splits)
        if not isinstance(splitter, ForecastSplit) or splitter.max_train_size:
            raise ValueError("cv must be a number, or a ForecastSplit without max_train_size.")
        bounds = period_bounds(timeline, splitter, self.step)
        serial = clone(self).set_params(n_jobs=None)
        periods = [Period(partial(_Replayed.of, serial), start, stop) for start, stop in bounds]
        result = replay(timeline, self.horizon, periods, self.n_jobs)
        result.attrs["known_ahead"] = as_list(self.known_ahead)
        return result

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.allow_nan = False, True
        return tags


@dataclass(frozen=True)
class _Replayed:
    """A forecaster that was fitted at the start of a test period, as the replay needs it."""

    model: SlopeForecaster

    @classmethod
    def of(cls, forecaster: SlopeForecaster, past: Timeline) -> "_Replayed":
        return cls(clone(forecaster)._fit(past))

    def replay_grid(self) -> Grid:
        return self.model._grid

    def replay_rows(self, readings: Readings, rows: Rows) -> tuple[Rows, dict[str, Any]]:
        model = self.model
        readings = readings.with_triggers(model.triggers_)
        known = [name for name in as_list(model.known_ahead) if name in model.triggers_]
        scenario = Cutter(readings).recorded(rows, known, model.horizon)
        moved, may_fail = model._bounds(readings, rows, scenario)
        return rows, {**moved, "may_fail": may_fail}
