"""Fit and test the paper's models over several seeds and test periods."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from slopecast.forecaster import SlopeForecaster
from slopecast.model_selection import Period, replay
from slopecast.monitor import same_as_last_year
from slopecast.studies._comparison import KEYS, Comparison
from slopecast.studies._paper_models import PaperModels, paper_regressors
from slopecast.studies._trial import DEFAULT_HISTORY, Study
from slopecast.windows import COMPONENTS, Readings, Timeline, channel_name

LAST_YEAR = "last_year"
RUN = ["seed", "period"]
# The ADF tests need this many steps in a window.
LEAST_HISTORY = 12
# With windows of a third of the training period, most of them are whole.
_WINDOWS_IN_TRAINING = 3
# "Same as last year" is shown if the record reaches back for this share of the forecasts.
_LEAST_LAST_YEAR = 0.5


def _seeded(model: Any, seed: int) -> Any:
    names = [name for name in model.get_params() if name.split("__")[-1] == "random_state"]
    return clone(model).set_params(**dict.fromkeys(names, seed))


def _only(past: Readings, station: Any) -> Readings:
    numbers = np.flatnonzero(past.names.astype(str) == str(station))
    if not len(numbers):
        raise ValueError(
            f"train_on={station!r} is not among the stations that were read before the test "
            f"period: {list(past.names)[:20]}."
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
