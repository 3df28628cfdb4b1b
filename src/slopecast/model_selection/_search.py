"""Hyper-parameter search by the sparrow search algorithm."""

import warnings
from collections.abc import Callable, Hashable, Mapping
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, check_random_state, get_tags
from tqdm.auto import tqdm

from slopecast._base import keep_names
from slopecast._compat import BaseSearchCV, Interval, StrOptions
from slopecast._constraints import COUNT, SHARE, WHOLE
from slopecast._origins import Origins
from slopecast._typing import Floats, Seed
from slopecast.model_selection._space import SearchSpace
from slopecast.model_selection._split import resolve_cv
from slopecast.optimize._sparrow import MOVES, sparrow_search


class _AllFitsFailedError(ValueError, TypeError):
    """Every candidate failed, most often on the value or the type of the data."""


class _Scoreboard:
    """Score positions through scikit-learn, never fitting the same candidate twice."""

    def __init__(self, space: SearchSpace, evaluate: Callable[..., Any], metric: str) -> None:
        self.space, self.evaluate, self.metric = space, evaluate, metric
        self.costs: dict[Hashable, float] = {}
        self.claimed: set[Hashable] = set()
        self.left_out: list[dict[str, Any]] = []
        self.failure = ""
        self.generation = 0

    def claim(self, position: Floats) -> bool:
        key, _ = self.space.decode(position)
        is_new = key not in self.claimed and key not in self.costs
        self.claimed.add(key)
        return is_new

    def __call__(self, positions: Floats) -> Floats:
        decoded = [self.space.decode(position) for position in positions]
        if new := {key: candidate for key, candidate in decoded if key not in self.costs}:
            self.costs.update(zip(new, self._score(list(new.values())), strict=True))
        return np.array([self.costs[key] for key, _ in decoded])

    def _score(self, candidates: list[dict[str, Any]]) -> Floats:
        n = len(candidates)
        try:
            results = self.evaluate(candidates, more_results={"generation": [self.generation] * n})
        except ValueError as error:
            # scikit-learn gives up when every fit of a call fails, but other calls may succeed.
            if "fits failed" not in str(error):
                raise
            self.left_out += candidates
            self.failure = str(error)
            return np.full(n, np.inf)
        column = "mean_test_score" if "mean_test_score" in results else f"mean_test_{self.metric}"
        if column not in results:
            raise ValueError("With several metrics, set refit to the one that guides the search.")
        scores = results[column][-n:]
        return np.where(np.isnan(scores), np.inf, -scores)


class SSASearchCV(BaseSearchCV):
    """Tune an estimator by sparrow search, with the interface of `RandomizedSearchCV`.

    At most `n_sparrows * (n_generations + 1)` candidates are scored, and none twice.

    Parameters
    ----------
    estimator : estimator
    param_distributions : dict or list of dict
        A SciPy distribution or a list for each parameter. Put lists in a meaningful order:
        neighbours in a list are neighbours in the search.
    n_sparrows : int, default=10
    n_generations : int, default=9
        Rounds of moves after the first flock.
    moves : {"relative", "published"}, default="relative"
        The published moves drift toward the lower bounds, and do little better than chance.
        Relative moves keep the three roles, but start from the best bird.
    producer_share, scout_share : float, default=0.2 and 0.1
        The shares of the flock that lead the search, and that watch for danger.
    safety : float, default=0.8
        The chance that a generation's producers are not alarmed.
    batch_size : int, default=2
        Birds that move before the flock learns their scores, so `batch_size` times the number
        of splits can be fitted at once. The result depends on this, and never on `n_jobs`.
    cv : int, splitter or iterable, optional
        A number means `ForecastSplit`; the default is 3.
    progress : bool, default=False
        Show a progress bar.
    scoring, n_jobs, refit, verbose, pre_dispatch, random_state, error_score, return_train_score
        As in `RandomizedSearchCV`. With `scoring=None` the estimator's own `score` is used.

    Attributes
    ----------
    convergence_ : ndarray of shape (n_generations + 1,)
        The best score after each generation.
    cv_results_ : dict
        As in `RandomizedSearchCV`, plus each candidate's `generation`.
    best_estimator_, best_params_, best_score_, best_index_, scorer_, n_splits_, refit_time_
        As in `RandomizedSearchCV`.
    """

    cv: Any
    estimator: Any

    _parameter_constraints = {
        **BaseSearchCV._parameter_constraints,
        "cv": ["cv_object", COUNT],
        "param_distributions": [Mapping, list],
        "n_sparrows": [Interval(Integral, 2, None, closed="left")],
        "n_generations": [WHOLE],
        "moves": [StrOptions(set(MOVES))],
        "producer_share": [SHARE],
        "scout_share": [SHARE],
        "safety": [SHARE],
        "batch_size": [COUNT],
        "progress": ["boolean"],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        estimator: Any,
        param_distributions: Any,
        *,
        n_sparrows: int = 10,
        n_generations: int = 9,
        moves: str = "relative",
        producer_share: float = 0.2,
        scout_share: float = 0.1,
        safety: float = 0.8,
        batch_size: int = 2,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        progress: bool = False,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        random_state: Seed = None,
        error_score: float | str = np.nan,
        return_train_score: bool = False,
    ) -> None:
        super().__init__(
            estimator,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.param_distributions = param_distributions
        self.n_sparrows = n_sparrows
        self.n_generations = n_generations
        self.moves = moves
        self.producer_share = producer_share
        self.scout_share = scout_share
        self.safety = safety
        self.batch_size = batch_size
        self.progress = progress
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Run the search, and refit the best candidate on all rows."""
        self._validate_params()
        if y is None and get_tags(self).target_tags.required:
            raise ValueError("SSASearchCV requires y to be passed, but the target y is None.")
        # The base class reads these attributes. It would split again, perhaps differently, for
        # each batch, and would let a foreign step strip the names from our windows.
        cv, estimator = self.cv, self.estimator
        self.cv = check_cv(list(resolve_cv(cv, 3).split(X, y, params.get("groups"))))
        self.estimator = keep_names(estimator) if Origins.of(X) else estimator
        try:
            super().fit(X, y, **params)
        finally:
            self.cv, self.estimator = cv, estimator
        return self

    def _run_search(self, evaluate_candidates: Callable[..., Any]) -> None:
        space = SearchSpace(self.param_distributions)
        board = _Scoreboard(space, evaluate_candidates, str(self.refit))
        budget = self.n_sparrows * (self.n_generations + 1)
        history = []
        with tqdm(total=budget, unit="bird", disable=not self.progress) as bar:

            def objective(positions: Floats) -> Floats:
                costs = board(positions)
                bar.update(len(positions))
                return costs

            for cost in sparrow_search(
                objective,
                space.n_dims,
                rng=np.random.default_rng(check_random_state(self.random_state).randint(2**31)),
                n_sparrows=self.n_sparrows,
                n_generations=self.n_generations,
                moves=self.moves,
                producer_share=self.producer_share,
                scout_share=self.scout_share,
                safety=self.safety,
                batch_size=self.batch_size,
                claim=board.claim,
            ):
                history.append(-cost)
                board.generation += 1
                bar.set_postfix(best=-cost)
        if len(board.left_out) == len(board.costs):
            raise _AllFitsFailedError(board.failure)
        if board.left_out:
            message = f"{board.left_out} are left out of cv_results_.{board.failure}"
            warnings.warn(message, FitFailedWarning, stacklevel=2)
        self.convergence_ = np.array(history)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = get_tags(self.estimator)
        tags.target_tags, tags.transformer_tags = inner.target_tags, inner.transformer_tags
        tags.input_tags.allow_nan = inner.input_tags.allow_nan
        return tags
