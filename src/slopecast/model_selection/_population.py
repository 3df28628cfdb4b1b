"""The base of searches that move a population through the unit cube."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.metadata_routing import get_routing_for_object
from tqdm.auto import tqdm

from slopecast._utils import COUNT, NON_NEGATIVE, WHOLE, BaseSearchCV, Floats, Seed
from slopecast.model_selection._scoreboard import Scoreboard
from slopecast.model_selection._space import SearchSpace
from slopecast.model_selection._split import TooShortToSplitError, resolve_cv
from slopecast.windows import Origins, keep_names, with_origins

_DEFAULT_SPLITS = 3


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
        splits = range(self.n_splits_)
        scores = np.column_stack([results[f"split{i}_test_{refit_metric}"] for i in splits])
        holds = (scores > scores[0] + self.min_gain * np.abs(scores[0])).all(axis=1)
        return int(np.where(holds, means, -np.inf).argmax())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = get_tags(self.estimator)
        tags.target_tags, tags.transformer_tags = inner.target_tags, inner.transformer_tags
        tags.input_tags.allow_nan = inner.input_tags.allow_nan
        return tags
