"""Fit and test the paper's models over several seeds and test periods."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import randint
from sklearn.base import clone
from tqdm.auto import tqdm

from slopecast._utils import Floats, Seed, run_all
from slopecast.decomposition import VMDDecomposer
from slopecast.forecaster import SlopeForecaster
from slopecast.model_selection import Period, replay
from slopecast.monitor import same_as_last_year
from slopecast.records import Grid, Role
from slopecast.studies._comparison import KEYS, Comparison
from slopecast.studies._trial import DEFAULT_HISTORY, Study
from slopecast.windows import (
    COMPONENTS,
    MIN_READINGS,
    Cutter,
    Readings,
    Rows,
    Timeline,
    channel_name,
    column_names,
    fit_steps,
    keep_names,
    predict_steps,
)

METHOD = "VMD-SSA-LSTM"
RECOMMENDED = "recommended"
REGRESSORS = ("SSA-LSTM", "LSTM", "BP")
NO_TRIGGERS = ", no triggers"
_WITH_VMD = [f"VMD-{name}" for name in REGRESSORS]
MODEL_NAMES = [*_WITH_VMD, *REGRESSORS, *(name + NO_TRIGGERS for name in _WITH_VMD)]
# A search holds out a fifth of these, and component labels take a row's successors too.
FEWEST_TRAINING_ROWS = 20
# Component labels need consecutive origins, so a sample takes at least so many from a station.
_STATION_ROWS = 250
_TREND = COMPONENTS[0]

LAST_YEAR = "last_year"
RUN = ["seed", "period"]
# The ADF tests need this many steps in a window.
LEAST_HISTORY = 12
# With windows of a third of the training period, most of them are whole.
_WINDOWS_IN_TRAINING = 3
# "Same as last year" is shown if the record reaches back for this share of the forecasts.
_LEAST_LAST_YEAR = 0.5


def paper_regressors(
    n_sparrows: int, n_generations: int, max_epochs: int, random_state: Seed
) -> dict[str, Any]:
    """Return the tuned LSTM, the untuned one and the BP network."""
    # The recipes load torch, which the other studies need not wait for.
    from slopecast.recipes import make_bp_network, make_plain_lstm, make_ssa_lstm

    tuned = make_ssa_lstm(n_sparrows, n_generations, random_state=random_state)
    tuned[-1].param_distributions["max_epochs"] = randint(1, max_epochs + 1)
    untuned = make_plain_lstm(random_state=random_state), make_bp_network(random_state=random_state)
    for pipeline in untuned:
        pipeline[-1].set_params(max_epochs=max_epochs)
    return dict(zip(REGRESSORS, (tuned, *untuned), strict=True))


def _fit(model: Any, X: pd.DataFrame, y: Any) -> Any:
    return fit_steps(keep_names(model), X, y)


@dataclass(eq=False)
class PaperModels:
    """Each regressor with VMD, without it, and with VMD but no triggers; then the other models."""

    history: int
    horizon: int
    known_ahead: Sequence[Any]
    has_triggers: bool
    seed: int

    def fit(
        self,
        past: Readings,
        regressors: dict[str, Any],
        others: Mapping[str, Any],
        max_rows: int,
        n_jobs: int | None,
        progress: bool,
    ) -> None:
        """Choose K by the ADF tests, and train every model on the same windows."""
        from slopecast.recipes import make_recommended_pipeline, make_vmd_pipeline

        past = past.without_unread_triggers()
        past.require_triggers(self.known_ahead, "known_ahead")
        self.grid = past.grid
        self.target, *self.triggers = past.columns
        self.rain = [str(name) for name in self.triggers if past.roles[name] is Role.RAIN]
        X, y = self._training_windows(Cutter(past), max_rows)
        self.X = X
        self.decomposer = VMDDecomposer("adf").fit(self._target_only(X))

        with_vmd = partial(make_vmd_pipeline, n_modes=self.decomposer.n_modes_)
        models = {
            f"VMD-{name}": with_vmd(each, rain=self.rain) for name, each in regressors.items()
        }
        models |= regressors
        if self.has_triggers:
            models |= {f"VMD-{n}{NO_TRIGGERS}": with_vmd(each) for n, each in regressors.items()}
        models |= {RECOMMENDED: make_recommended_pipeline(random_state=self.seed), **others}
        fits = [partial(_fit, model, self._inputs(name, X), y) for name, model in models.items()]
        fitted = run_all(fits, n_jobs, return_as="generator")
        counted = tqdm(fitted, "Fitting", len(fits), unit="model", disable=not progress)
        self.models = dict(zip(models, counted, strict=True))

    def _training_windows(self, cutter: Cutter, max_rows: int) -> tuple[pd.DataFrame, Any]:
        rows = cutter.labelled(cutter.origins(MIN_READINGS), self.horizon)
        self.n_offered = len(rows)
        if len(np.unique(rows.position)) < FEWEST_TRAINING_ROWS + 2 * self.horizon:
            raise ValueError(
                f"The record of {self.target!r} is too short for the paper's method: it needs "
                f"{FEWEST_TRAINING_ROWS + 2 * self.horizon} training origins, each followed by "
                f"{self.horizon} readings at a step of {self.grid}, and has "
                f"{len(np.unique(rows.position))}. Add readings, or lower the horizon, "
                "test_size= (--test-size) or n_splits= (--periods)."
            )
        rows = rows.sample(max_rows, _STATION_ROWS)
        X = cutter.frame(rows, self.history, self.horizon, self.known_ahead)
        # A trigger that is not read yet, or not at this station, takes its usual value.
        self.usual = X.mean().fillna(0)
        return X.fillna(self.usual), cutter.label_table(rows, self.horizon, X.index)

    def _target_only(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.iloc[:, : self.history]

    def _inputs(self, name: str, X: pd.DataFrame) -> pd.DataFrame:
        return self._target_only(X) if name in MODEL_NAMES and name.endswith(NO_TRIGGERS) else X

    def _newest_components(self, cutter: Cutter, rows: Rows) -> Floats:
        """Return (row, component): the newest values in each row's own decomposition."""
        windows = self._target_only(cutter.frame(rows, self.history, self.horizon))
        newest = [column_names(channel_name(str(self.target), c), [0])[0] for c in COMPONENTS]
        return np.asarray(self.decomposer.transform(windows)[newest])

    def _real_components(self, cutter: Cutter, rows: Rows) -> Floats:
        """Return (row, step, component): what the window that ends at each step ahead shows."""
        moved = cutter.labels(rows, self.horizon)
        real = np.full((*moved.shape, len(COMPONENTS)), np.nan)
        for step in range(self.horizon):
            is_read = ~np.isnan(moved[:, step])
            if is_read.any():
                later = Rows(rows.station[is_read], rows.position[is_read] + step + 1)
                real[is_read, step] = self._newest_components(cutter, later)
        # Each window is measured from its own newest reading, and the trend carries the level.
        real[:, :, COMPONENTS.index(_TREND)] += moved
        return real

    def decompose_record(self, timeline: Timeline, station: Any) -> pd.DataFrame:
        """Return a station's components at each reading, from the window that ends there."""
        readings = timeline.with_triggers([]).live(self.grid)
        cutter = Cutter(readings.of_stations(np.flatnonzero(readings.names == station)))
        rows = cutter.origins(1)
        at_origin = np.zeros(1, dtype=int)
        dates = cutter.dates(rows, at_origin).rename("date")
        table = pd.DataFrame(self._newest_components(cutter, rows), dates, list(COMPONENTS))
        table[_TREND] += cutter.read(rows, at_origin)[:, 0]
        return table

    def replay_grid(self) -> Grid:
        """Return the step of the training readings."""
        return self.grid

    def replay_rows(self, readings: Readings, rows: Rows) -> tuple[Rows, dict[str, Floats]]:
        """Return each model's movement, and each component's under `<component>::<name>`."""
        cutter = Cutter(readings.with_triggers(self.triggers))
        X = cutter.frame(rows, self.history, self.horizon, self.known_ahead).fillna(self.usual)
        found = {n: predict_steps(model, self._inputs(n, X)) for n, model in self.models.items()}

        now = self._newest_components(cutter, rows)
        real = self._real_components(cutter, rows)
        for k, component in enumerate(COMPONENTS):
            found[channel_name(component, "actual")] = real[:, :, k]
            found[channel_name(component, "no_change")] = now[:, [k]]
        for name in REGRESSORS:
            model = self.models[f"VMD-{name}"]
            changes = model[-1].predict_components(model[:-1].transform(X))
            for k, component in enumerate(COMPONENTS):
                change = changes[component].to_numpy().reshape(len(rows), -1)
                found[channel_name(component, f"VMD-{name}")] = now[:, [k]] + change
        return rows, found

    @property
    def selectors(self) -> dict[str, Any]:
        """The method's fitted selector for each component."""
        return {name: branch[0] for name, branch in self.models[METHOD][-1].estimators_.items()}

    @property
    def searches(self) -> dict[str, Any]:
        """The method's fitted search for each component."""
        branches = self.models[METHOD][-1].estimators_
        return {name: branch[-1][-1] for name, branch in branches.items()}


def _seeded(model: Any, seed: int) -> Any:
    names = [name for name in model.get_params() if name.split("__")[-1] == "random_state"]
    return clone(model).set_params(**dict.fromkeys(names, seed))


def _only(past: Readings, station: Any) -> Readings:
    numbers = np.flatnonzero(past.names.astype(str) == str(station))
    if not len(numbers):
        raise ValueError(
            f"train_on= (--train-on) names {station!r}, which is not among the stations that were "
            f"read before the test period: {list(past.names)[:20]}."
        )
    return past.of_stations(numbers)


def _components(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Take each component's columns out of the replay, which added the origin's reading to all."""
    tables = {}
    for component in COMPONENTS:
        prefix = channel_name(component, "")
        names = [name for name in rows if name.startswith(prefix)]
        table = rows[names].rename(columns=lambda name: name.split("::")[1])
        is_trend = component == COMPONENTS[0]
        table = table if is_trend else table.sub(rows["no_change"], axis=0)
        tables[component] = table[[*table.columns.drop("no_change"), "no_change"]]
    return tables


@dataclass(frozen=True, eq=False)
class Runs:
    """The models of each seed and period, and their forecasts, indexed by `KEYS` and `RUN`.

    `last_year_share` is the share of "same as last year" that rests on readings, not on drift.
    """

    fits: dict[tuple[int, int], PaperModels]
    comparison: Comparison
    components: dict[str, pd.DataFrame]
    last_year_share: float

    @property
    def shown(self) -> PaperModels:
        """The models of the first seed in the last period."""
        seeds, periods = zip(*self.fits, strict=True)
        return self.fits[seeds[0], periods[-1]]


@dataclass(frozen=True, eq=False)
class Experiment:
    """A study's problem and periods, and how to train on them."""

    study: Study
    own_models: Mapping[str, Any]
    train_on: Any
    n_sparrows: int
    n_generations: int
    max_epochs: int
    max_rows: int
    progress: bool

    @cached_property
    def timeline(self) -> Timeline:
        """The record, with a name for each station."""
        return self.study.base.timeline.named()

    @cached_property
    def _pasts(self) -> list[Readings]:
        """What each period's models train on."""
        cut = (self.timeline.until(start) for start in self.study.test_starts)
        pasts = [before.live(before.grid(self.study.base.step)) for before in cut]
        return pasts if self.train_on is None else [_only(past, self.train_on) for past in pasts]

    def _history(self) -> int:
        longest = max(values.shape[1] for values in self._pasts[0].values)
        suited = min(max(longest // _WINDOWS_IN_TRAINING, LEAST_HISTORY), DEFAULT_HISTORY)
        return self.study.base.history or suited

    def _fit(self, past: Readings, seed: int, own: Mapping[str, Any]) -> PaperModels:
        base = self.study.base
        # Every period needs the same models, even one before any trigger was read.
        has_triggers = len(self._pasts[-1].without_unread_triggers().columns) > 1
        fitted = PaperModels(
            self._history(), base.horizon, base.known_ahead or (), has_triggers, seed
        )
        regressors = paper_regressors(self.n_sparrows, self.n_generations, self.max_epochs, seed)
        fitted.fit(past, regressors, own, self.max_rows, self.study.n_jobs, self.progress)
        return fitted

    def _backtests(self, forecasters: Mapping[str, Any]) -> dict[str, pd.DataFrame]:
        variant = partial(self.study.variant, history=None)
        return self.study.backtests({n: variant(estimator=m) for n, m in forecasters.items()})

    def _last_year(self, rows: pd.DataFrame) -> pd.Series:
        site = self.timeline.site
        readings = {
            name: pd.Series(self.timeline.numbers[0, own], site.times[own]).dropna().sort_index()
            for name, own in site.station_rows()
        }
        return pd.Series(same_as_last_year(rows, readings, site.clock), rows.index)

    def _replay(self, fits: Sequence[PaperModels]) -> pd.DataFrame:
        def period(fitted: PaperModels, bounds: tuple[Any, Any]) -> Period:
            return Period(lambda _: fitted, *bounds)

        periods = list(map(period, fits, pairwise([*self.study.test_starts, None])))
        return replay(self.timeline, self.study.base.horizon, periods, None)

    def run(self, seeds: Sequence[int]) -> Runs:
        """Fit every model at the start of each period, for each seed, and forecast through it."""
        # The default goes first: it is quick, and refuses a bad horizon before any network trains.
        default = self._backtests({"default": self.study.base.estimator})
        fits: dict[tuple[int, int], PaperModels] = {}
        forecasts = []
        replays = []
        for seed in seeds:
            own = {name: _seeded(model, seed) for name, model in self.own_models.items()}
            forecasters = {n: m for n, m in own.items() if isinstance(m, SlopeForecaster)}
            regressors = {n: m for n, m in own.items() if n not in forecasters}
            by_period = [self._fit(past, seed, regressors) for past in self._pasts]
            fits |= {(seed, number): fitted for number, fitted in enumerate(by_period, 1)}
            rows = self._replay(by_period)
            results = {name: rows.assign(forecast=rows[name]) for name in by_period[0].models}
            results |= self._backtests(forecasters) | default
            last_year = self._last_year(rows)
            if (share := last_year.notna().mean()) >= _LEAST_LAST_YEAR:
                results[LAST_YEAR] = rows.assign(forecast=last_year.fillna(rows["drift"]))
            comparison = Comparison.from_backtests(results, title="The paper's models")
            rows = rows.assign(seed=seed, period=rows["fold"] + 1).set_index(KEYS)
            replays.append(rows.loc[comparison.forecasts.index].set_index(RUN, append=True))
            forecasts.append(comparison.forecasts.set_axis(replays[-1].index))
        comparison = replace(comparison, forecasts=pd.concat(forecasts))
        return Runs(fits, comparison, _components(pd.concat(replays)), share)
