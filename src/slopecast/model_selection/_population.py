"""The base of searches that move a population through the unit cube."""

import warnings
from collections.abc import Callable, Hashable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.metadata_routing import get_routing_for_object
from tqdm.auto import tqdm

from slopecast._utils import COUNT, NON_NEGATIVE, WHOLE, BaseSearchCV, Floats, Seed
from slopecast.model_selection._space import SearchSpace
from slopecast.model_selection._split import TooShortToSplitError, resolve_cv
from slopecast.windows import Origins, keep_names, with_origins

# The quantiles of the resource at which a candidate is judged.
_STAGES = (1 / 64, 1 / 16, 1 / 4, 1.0)
# The first stage ranks poorly and the second is cheap, so the runner-up gets a chance too.
_FIRST_STAGE_PLACES = 2
_RETRIES = 3

_DEFAULT_SPLITS = 3


class Scoreboard:
    """An objective that never fits a candidate twice, and can drop hopeless ones early."""

    def __init__(self, search: Any, space: SearchSpace, evaluate: Callable[..., Any]) -> None:
        resource = search.resource
        if resource is not None and resource not in space.names:
            raise ValueError(f"resource={resource!r} is not among the searched {space.names}.")
        self.search = search
        self.space = space
        self.evaluate = evaluate
        self.resource_axis = None if resource is None else space.names.index(resource)
        self.costs: dict[Hashable, float] = {}
        self.claimed: set[Hashable] = set()
        self.first_stage_costs: list[float] = []
        self.least_cost = np.inf
        self.left_out: list[dict[str, Any]] = []
        self.failure = ""
        self.generation = 0

    def claim(self, position: Floats) -> bool:
        """Say whether a position's candidate is new, and mark it as taken."""
        key, _ = self.space.decode(position)
        is_new = key not in self.claimed and key not in self.costs
        self.claimed.add(key)
        return is_new

    def __call__(self, positions: Floats) -> Floats:
        """Return each position's cost; with a resource, the least of its stages."""
        if self.resource_axis is None:
            return self._look_up(positions)
        costs = np.full(len(positions), np.inf)
        # The others are judged against the start, so it is never cut short.
        is_start = np.array([self.space.is_start(position) for position in positions])
        costs[is_start] = self._look_up(positions[is_start])
        running = np.flatnonzero(~is_start)
        for stage in _STAGES:
            if not len(running):
                break
            wanted = positions[running, self.resource_axis]
            capped = positions[running]
            capped[:, self.resource_axis] = np.minimum(wanted, stage)
            found = self._look_up(capped)
            cut = self.least_cost = min(self.least_cost, found.min())
            if stage == _STAGES[0]:
                self.first_stage_costs += list(found)
                cut = sorted(self.first_stage_costs)[:_FIRST_STAGE_PLACES][-1]
            costs[running] = np.minimum(costs[running], found)
            running = running[(wanted > stage) & (found <= cut)]
        return costs

    def _look_up(self, positions: Floats) -> Floats:
        decoded = [self.space.decode(position) for position in positions]
        new: dict[Hashable, dict[str, Any]] = {}
        for key, candidate in decoded:
            if key not in self.costs:
                new.setdefault(key, candidate)
        if new:
            self.costs.update(zip(new, self._score(list(new.values())), strict=True))
        return np.array([self.costs[key] for key, _ in decoded])

    def _evaluate(self, candidates: list[dict[str, Any]]) -> Any:
        extra = {"generation": [self.generation] * len(candidates)}
        if self.space.start is not None:
            extra["is_start"] = [candidate is self.space.own for candidate in candidates]
        # Dask cancels the fits if a worker stops while it holds the only copy of their rows.
        for _ in range(_RETRIES):
            with suppress(CancelledError):
                return self.evaluate(candidates, more_results=extra)
        return self.evaluate(candidates, more_results=extra)

    def _score(self, candidates: list[dict[str, Any]]) -> Floats:
        try:
            results = self._evaluate(candidates)
        except ValueError as error:
            # scikit-learn gives up when every fit of a call fails, but other calls may succeed.
            # Its only other errors here are a fit's own, if asked for, and an unknown parameter.
            if self.search.error_score == "raise":
                raise
            for candidate in candidates:
                clone(self.search.estimator).set_params(**clone(candidate, safe=False))
            self.left_out += candidates
            self.failure = str(error)
            return np.full(len(candidates), np.inf)
        scores = results.get("mean_test_score", results.get(f"mean_test_{self.search.refit}"))
        if scores is None:
            raise ValueError("With several metrics, set refit to the one that guides the search.")
        newest = scores[-len(candidates) :]
        return np.where(np.isnan(newest), np.inf, -newest)


class _AllFitsFailedError(ValueError, TypeError):
    """Every candidate failed, most often on the value or the type of the data."""


class _SameSplits:
    """A splitter that splits once, so that all candidates meet the same rows."""

    def __init__(self, cv: Any) -> None:
        self.cv = cv
        self.splits: list[Any] | None = None

    def split(self, X: Any, y: Any = None, **metadata: Any) -> Iterator[Any]:
        if self.splits is None:
            self.splits = list(self.cv.split(X, y, **metadata))
        return iter(self.splits)

    def get_n_splits(self, X: Any, y: Any = None, **metadata: Any) -> int:
        return len(list(self.split(X, y, **metadata)))

    def get_metadata_routing(self) -> Any:
        return get_routing_for_object(self.cv)


@dataclass(repr=False, eq=False)
class PopulationSearchCV(BaseSearchCV):
    """A search with the interface of `RandomizedSearchCV`, driven by a minimiser.

    A subclass gives `_minimise`, and in `_settings` the constraints of the parameters to hand to
    it. The first of them is the size of the population.
    """

    estimator: Any
    param_distributions: Any
    _: KW_ONLY
    n_generations: int = 9
    start_from_estimator: bool = False
    min_gain: float = 0.02
    resource: str | None = None
    scoring: Any = None
    n_jobs: int | None = None
    refit: Any = True
    cv: Any = None
    progress: bool = False
    verbose: int = 0
    pre_dispatch: int | str = "2*n_jobs"
    random_state: Seed = None
    error_score: float | str = np.nan
    return_train_score: bool = False

    _minimise: ClassVar[Callable[..., Iterator[float]]]
    _settings: ClassVar[dict[str, list[Any]]]
    _parameter_constraints = {
        **BaseSearchCV._parameter_constraints,
        "cv": ["cv_object", COUNT],
        "param_distributions": [Mapping, list],
        "n_generations": [WHOLE],
        "start_from_estimator": ["boolean"],
        "min_gain": [NON_NEGATIVE],
        "resource": [str, None],
        "progress": ["boolean"],
        "random_state": ["random_state"],
    }

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Run the search, and refit the best candidate on all rows.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            Windows, as from `make_windows`.
        y : Series, DataFrame or array-like of shape (n_rows,) or (n_rows, horizon)
            The movement from each origin.
        **params : dict
            Metadata such as `sample_weight` and `groups`, handled as by `RandomizedSearchCV`.

        Returns
        -------
        self
            The fitted estimator.
        """
        self._validate_params()
        if y is None and get_tags(self).target_tags.required:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        # The base class reads these attributes. It would split again, perhaps differently, for
        # each batch, and would let a foreign step strip the names from our windows.
        cv = self.cv
        estimator = self.estimator
        self.cv = _SameSplits(resolve_cv(cv, _DEFAULT_SPLITS))
        self.estimator = keep_names(estimator) if Origins.of(X) else estimator
        try:
            super().fit(with_origins(X), y, **params)
        except TooShortToSplitError:
            if not self.start_from_estimator or self.cv.splits is not None:
                raise
            self._keep_start(with_origins(X), y, params)
        finally:
            self.cv = cv
            self.estimator = estimator
        return self

    def _keep_start(self, X: Any, y: Any, params: dict[str, Any]) -> None:
        """Fit the estimator as it is, since no period could show a gain on it."""
        self.best_params_ = SearchSpace(self.param_distributions, self.estimator.get_params()).own
        self.best_index_ = self.n_splits_ = 0
        self.best_score_ = np.nan
        self.convergence_ = np.empty(0)
        self.cv_results_ = {
            "params": [self.best_params_],
            "generation": np.zeros(1, dtype=int),
            "is_start": np.ones(1, dtype=bool),
            "mean_test_score": np.full(1, np.nan),
        }
        scorer, _ = self._get_scorers()
        self.multimetric_ = hasattr(scorer, "_scorers")
        self.scorer_ = scorer._scorers if self.multimetric_ else scorer
        if self.refit:
            self.best_estimator_ = clone(self.estimator)
            self.best_estimator_.fit(X, y, **self._get_routed_params_for_fit(params).estimator.fit)
            if hasattr(self.best_estimator_, "feature_names_in_"):
                self.feature_names_in_ = self.best_estimator_.feature_names_in_

    def _run_search(self, evaluate_candidates: Callable[..., Any]) -> None:
        own = self.estimator.get_params() if self.start_from_estimator else None
        space = SearchSpace(self.param_distributions, own)
        board = Scoreboard(self, space, evaluate_candidates)
        settings = {name: getattr(self, name) for name in self._settings}
        population_size = next(iter(settings.values()))
        budget = population_size * (self.n_generations + 1)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        settings |= {"rng": rng, "n_generations": self.n_generations}
        settings |= {"claim": board.claim, "start": space.start}
        history = []
        with tqdm(total=budget, unit="candidate", disable=not self.progress) as bar:

            def objective(positions: Floats) -> Floats:
                costs = board(positions)
                bar.update(len(positions))
                return costs

            for cost in type(self)._minimise(objective, space.n_dims, **settings):
                history.append(-cost)
                board.generation += 1
                bar.set_postfix(best=-cost)
        if len(board.left_out) == len(board.costs):
            raise _AllFitsFailedError(board.failure)
        if board.left_out:
            message = f"{board.left_out} are left out of cv_results_.{board.failure}"
            warnings.warn(message, FitFailedWarning, stacklevel=2)
        self.convergence_ = np.array(history)

    def _select_best_index(self, refit: Any, refit_metric: str, results: dict[str, Any]) -> int:
        best = super()._select_best_index(refit, refit_metric, results)
        has_start = self.start_from_estimator and results["is_start"][0]
        if callable(refit) or not has_start:
            return int(best)
        means = results[f"mean_test_{refit_metric}"]
        if not np.isfinite(means[0]):
            return int(best)
        # scikit-learn 1.7 sets `n_splits_` only after this choice.
        keys = (f"split{i}_test_{refit_metric}" for i in range(len(results)))
        scores = np.column_stack([results[key] for key in keys if key in results])
        holds = (scores > scores[0] + self.min_gain * np.abs(scores[0])).all(axis=1)
        return int(np.where(holds, means, -np.inf).argmax())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = get_tags(self.estimator)
        tags.target_tags, tags.transformer_tags = inner.target_tags, inner.transformer_tags
        tags.input_tags.allow_nan = inner.input_tags.allow_nan
        return tags
