"""Vary a record or a model, and backtest the variants over the same test periods."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import has_fit_parameter

from slopecast._utils import Floats, run_all
from slopecast.forecaster import SlopeForecaster
from slopecast.model_selection import ForecastSplit, backtest, period_bounds, resolve_cv
from slopecast.records import as_list, resolve
from slopecast.studies._comparison import Comparison, check_names
from slopecast.windows import MIN_HISTORY, Cutter, Readings, Timeline, check_lengths

DEFAULT_HISTORY = 52
_DEFAULT_SPLITS = 4
_FEWEST_TRAINING_ROWS = 5


def thinned(readings: Readings, every: int, sums: Sequence[Any]) -> Readings:
    """Keep every so many steps. An amount is summed since the last, and blank if any part is."""
    # Stations keep the same steps of the grid, whenever each began.
    firsts = -readings.starts % every
    summed = [readings.columns.index(name) for name in sums]
    kept = []
    for first, station in zip(firsts, readings.values, strict=True):
        values = station.copy()
        values[summed] = pd.DataFrame(station[summed].T).rolling(every).sum().to_numpy().T
        kept.append(values[:, first::every])
    grid = replace(readings.grid, step=readings.grid.step * every)
    return replace(readings, grid=grid, starts=(readings.starts + firsts) // every, values=kept)


def _weight_parameter(estimator: Any) -> str:
    if isinstance(estimator, Pipeline):
        return f"{estimator.steps[-1][0]}__{_weight_parameter(estimator[-1])}"
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    if hasattr(estimator, "estimator"):
        return _weight_parameter(estimator.estimator)
    raise ValueError(f"{type(estimator).__name__} takes no sample_weight. Use one that does.")


class MovementWeighted(RegressorMixin, BaseEstimator):
    """Train a regressor with each row weighted by how far the slope moved."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any) -> Self:
        """Fit a clone, with weights whose mean is 1."""
        moved = np.abs(np.reshape(np.asarray(y), (len(y), -1))).mean(axis=1)
        weights = moved / moved.mean() if moved.any() else np.ones(len(moved))
        parameter = _weight_parameter(self.estimator)
        with config_context(enable_metadata_routing=False):
            self.estimator_ = clone(self.estimator).fit(X, y, **{parameter: weights})
        return self

    def predict(self, X: Any) -> Floats:
        """Forecast with the fitted clone."""
        return np.asarray(self.estimator_.predict(X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags = get_tags(self.estimator).target_tags
        return tags


@dataclass(frozen=True, eq=False)
class Trial:
    """One model on one record. An option that is None is left to the model."""

    estimator: Any
    table: pd.DataFrame
    target: Any
    triggers: list[Any]
    time: Any
    station: Any
    horizon: int
    history: int | None
    neighbours: bool | None
    known_ahead: list[Any] | None
    step: Any

    @cached_property
    def timeline(self) -> Timeline:
        """The record at its true times."""
        return Timeline.of(self.table, self.target, **self._columns)

    @cached_property
    def readings(self) -> Readings:
        """The record on its step."""
        return self.timeline.live(self.timeline.grid(self.step))

    @property
    def _columns(self) -> dict[str, Any]:
        return {"triggers": self.triggers, "time": self.time, "station": self.station}

    def _periods(self, test_starts: pd.Index) -> pd.Index:
        """Drop the periods that this record has too little before, or nothing within or after."""
        if self.timeline.site.times[self.timeline.is_read].nunique() <= MIN_HISTORY:
            return test_starts[:0]
        cutter = Cutter(self.readings)
        rows = cutter.labelled(cutter.origins(MIN_HISTORY), self.horizon)
        if len(rows) <= _FEWEST_TRAINING_ROWS:
            return test_starts[:0]
        trainable_from = rows.position[_FEWEST_TRAINING_ROWS] + self.horizon
        earliest, latest = self.readings.grid.times(np.array([trainable_from, rows.position[-1]]))
        return test_starts[(test_starts >= earliest) & (test_starts <= latest)]

    def _model(self) -> Any:
        """Return the model. A regressor gets the same windows bare as in a SlopeForecaster."""
        if not isinstance(self.estimator, SlopeForecaster):
            return self.estimator
        model = clone(self.estimator).set_params(**self._columns)
        if model.estimator is not None and model.history is None:
            model.set_params(history=DEFAULT_HISTORY)
        return model

    def run(self, test_starts: pd.Index) -> pd.DataFrame | None:
        """Return the backtest, if the record is long enough for one."""
        test_starts = self._periods(test_starts)
        if not len(test_starts):
            return None
        result = backtest(
            self._model(),
            self.table,
            self.target,
            history=self.history,
            horizon=self.horizon,
            neighbours=self.neighbours,
            known_ahead=self.known_ahead,
            step=self.step,
            cv=ForecastSplit(test_starts=test_starts),
            **self._columns,
        )
        own = getattr(self.estimator, "known_ahead", ())
        result.attrs["known_ahead"] = as_list(own if self.known_ahead is None else self.known_ahead)
        return result if "station" in result else result.assign(station=str(self.target))


def _splitter(cv: Any, **options: Any) -> ForecastSplit:
    """Read `cv`, or else the parameters of `ForecastSplit` that were given one by one."""
    given = {name: value for name, value in options.items() if value is not None}
    if cv is None:
        return ForecastSplit(**{"n_splits": _DEFAULT_SPLITS} | given)
    splitter = resolve_cv(cv, _DEFAULT_SPLITS)
    if given or not isinstance(splitter, ForecastSplit) or splitter.max_train_size:
        raise ValueError(
            "In a study, cv is a number or a ForecastSplit without max_train_size, and takes the "
            "place of n_splits, test_size and test_starts."
        )
    return splitter


@dataclass(frozen=True)
class Study:
    """A problem, and the test periods that all its variants share."""

    base: Trial
    test_starts: pd.Index
    n_jobs: int | None

    @classmethod
    def of(
        cls,
        estimator: Any,
        table: pd.DataFrame,
        target: str,
        *,
        history: int | None = None,
        horizon: int = 1,
        triggers: Sequence[str] | None = None,
        time: str | None = None,
        station: str | None = None,
        neighbours: bool | None = None,
        known_ahead: Sequence[str] | None = None,
        step: str | float | None = None,
        cv: Any = None,
        n_splits: int | None = None,
        test_size: float | None = None,
        test_starts: Any = None,
        n_jobs: int | None = None,
    ) -> "Study":
        """Read the options of `compare_models`."""
        check_lengths(DEFAULT_HISTORY if history is None else history, horizon, None)
        site = resolve(table, time=time, station=station)
        base = Trial(
            estimator,
            site.frame,
            target,
            triggers=site.triggers(target) if triggers is None else as_list(triggers),
            time=time,
            station=site.station,
            horizon=horizon,
            history=history,
            neighbours=neighbours,
            known_ahead=None if known_ahead is None else as_list(known_ahead),
            step=step,
        )
        base.readings.require_triggers(base.known_ahead or (), "known_ahead")
        splitter = _splitter(cv, n_splits=n_splits, test_size=test_size, test_starts=test_starts)
        starts = [start for start, _ in period_bounds(base.timeline, splitter, step)]
        return cls(base, pd.Index(starts), n_jobs)

    def variant(self, **changes: Any) -> list[Trial]:
        """Return the problem with some changes, as the only trial of a variant."""
        return [replace(self.base, **changes)]

    def backtests(self, variants: Mapping[Any, list[Trial]]) -> dict[Any, pd.DataFrame]:
        """Run every variant's trials, and join each variant's results."""
        trials = [trial for group in variants.values() for trial in group]
        calls = (partial(trial.run, self.test_starts) for trial in trials)
        results = iter(run_all(calls, self.n_jobs))
        found = {name: [next(results) for _ in group] for name, group in variants.items()}
        if short := [name for name, parts in found.items() if all(p is None for p in parts)]:
            raise ValueError(f"The record is too short to train and test {short}.")
        return {
            name: pd.concat([part for part in parts if part is not None])
            for name, parts in found.items()
        }

    def compare(
        self, variants: Mapping[Any, list[Trial]], reference: Any = None, **fields: Any
    ) -> Comparison:
        """Run and score the variants."""
        check_names(list(variants), reference)
        return Comparison.from_backtests(self.backtests(variants), reference, **fields)
