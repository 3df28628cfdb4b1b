"""The paper's models, fitted on the past of one record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import randint
from tqdm.auto import tqdm

from slopecast._utils import Floats, Seed, run_all
from slopecast.decomposition import VMDDecomposer
from slopecast.records import Grid, Role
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
                f"{len(np.unique(rows.position))}. Add readings, or lower horizon, test_size "
                f"or the number of test periods."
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
