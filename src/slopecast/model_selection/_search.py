"""Hyper-parameter search by sparrows, by a particle swarm and by a genetic algorithm."""

from dataclasses import dataclass
from numbers import Integral

from slopecast._utils import COUNT, NON_NEGATIVE, SHARE, Interval, StrOptions
from slopecast.model_selection._population import PopulationSearchCV
from slopecast.optimize import MOVES, genetic_search, particle_swarm, sparrow_search

_POPULATION = Interval(Integral, 2, None, closed="left")


@dataclass(repr=False, eq=False, kw_only=True)
class SSASearchCV(PopulationSearchCV):
    """Tune an estimator by sparrow search, with the interface of `RandomizedSearchCV`.

    At most `n_sparrows * (n_generations + 1)` candidates are proposed, and none is fitted twice.

    Parameters
    ----------
    estimator : estimator
        The regressor or Pipeline to tune.
    param_distributions : dict or list of dict
        A range `(low, high)`, a SciPy distribution or a list for each parameter. A range of two
        integers gives integers, both bounds included; any other is on a log scale if its bounds
        are positive and at least 100 times apart. Put lists in a meaningful order: neighbours
        in a list are neighbours in the search.
    n_sparrows : int, default=10
        Birds in the flock.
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
    start_from_estimator : bool, default=False
        Make the estimator's own parameters the first candidate, and keep them unless another
        gains `min_gain` on them in every split. Of those that do, the best mean score wins, so
        `best_score_` may be below the best in `cv_results_`. If the record is too short for a
        `ForecastSplit`, they are kept without a search: `n_splits_` is 0, and `best_score_` NaN.
    min_gain : float, default=0.02
        That gain, as a share of the size of the start's score in the split. It suits an error,
        such as `scoring="neg_mean_absolute_error"`, better than R².
    resource : str, optional
        A searched parameter that sets the cost of a fit, such as "max_epochs". A candidate is
        then first fitted with at most the 1/64, 1/16 and 1/4 quantiles of it. It passes the first
        stage if it is one of the best two there so far, and a later one if it has the best score
        of all. Each of these fits is a row of `cv_results_`, and may win.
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
        As in `RandomizedSearchCV`, plus each candidate's `generation` and, with
        `start_from_estimator`, `is_start`.
    best_estimator_, best_params_, best_score_, best_index_, scorer_, n_splits_, refit_time_
        As in `RandomizedSearchCV`.

    See Also
    --------
    slopecast.optimize.sparrow_search : The minimiser, with its equations.
    PSOSearchCV, GASearchCV : The same interface, with other minimisers.

    References
    ----------
    Wang, Ao, Wang, Zhang and Zhang (2024), Scientific Reports, doi:10.1038/s41598-024-59517-2,
    equations 7 to 9.

    Examples
    --------
    >>> from slopecast import make_windows
    >>> from slopecast.datasets import simulate_slope
    >>> X, y = make_windows(simulate_slope(), "displacement_mm", history=12)
    >>> from slopecast import DriftRegressor
    >>> space = {"n_steps": [1, 8]}
    >>> search = SSASearchCV(DriftRegressor(), space, n_sparrows=2, cv=1, random_state=0)
    >>> search.fit(X, y).best_params_
    {'n_steps': 1}
    """

    n_sparrows: int = 10
    moves: str = "relative"
    producer_share: float = 0.2
    scout_share: float = 0.1
    safety: float = 0.8
    batch_size: int = 2

    _minimise = sparrow_search
    _settings = {
        "n_sparrows": [_POPULATION],
        "moves": [StrOptions(set(MOVES))],
        "producer_share": [SHARE],
        "scout_share": [SHARE],
        "safety": [SHARE],
        "batch_size": [COUNT],
    }
    _parameter_constraints = PopulationSearchCV._parameter_constraints | _settings


@dataclass(repr=False, eq=False, kw_only=True)
class PSOSearchCV(PopulationSearchCV):
    """Tune an estimator by particle swarm optimisation.

    A whole generation can be fitted at once.

    Parameters
    ----------
    n_particles : int, default=10
        Particles in the swarm.
    inertia : float, default=0.5
        The share of its velocity that a particle keeps.
    cognitive, social : float, default=1.5
        The greatest pull toward the particle's own best position, and toward the swarm's.
    estimator, param_distributions, n_generations, start_from_estimator, min_gain
        As in `SSASearchCV`.
    resource, cv, progress
        As in `SSASearchCV`.
    scoring, n_jobs, refit, verbose, pre_dispatch, random_state, error_score, return_train_score
        As in `RandomizedSearchCV`.

    Attributes
    ----------
    convergence_, cv_results_, best_estimator_, best_params_, best_score_
        As in `SSASearchCV`.

    See Also
    --------
    slopecast.optimize.particle_swarm : The minimiser, with its equation.

    References
    ----------
    "Exploring time series models for landslide prediction: a literature review" (2024),
    Geoenvironmental Disasters 11:25, doi:10.1186/s40677-024-00288-3, section "Hypertuning".

    Examples
    --------
    >>> from slopecast import make_windows
    >>> from slopecast.datasets import simulate_slope
    >>> X, y = make_windows(simulate_slope(), "displacement_mm", history=12)
    >>> from slopecast import DriftRegressor
    >>> space = {"n_steps": [1, 8]}
    >>> search = PSOSearchCV(DriftRegressor(), space, n_particles=2, cv=1, random_state=0)
    >>> search.fit(X, y).best_params_
    {'n_steps': 1}
    """

    n_particles: int = 10
    inertia: float = 0.5
    cognitive: float = 1.5
    social: float = 1.5

    _minimise = particle_swarm
    _settings = {
        "n_particles": [_POPULATION],
        "inertia": [SHARE],
        "cognitive": [NON_NEGATIVE],
        "social": [NON_NEGATIVE],
    }
    _parameter_constraints = PopulationSearchCV._parameter_constraints | _settings


@dataclass(repr=False, eq=False, kw_only=True)
class GASearchCV(PopulationSearchCV):
    """Tune an estimator by a genetic algorithm: tournaments, blend crossover and mutation.

    A whole generation can be fitted at once.

    Parameters
    ----------
    population_size : int, default=10
        Children in each generation, and survivors of it.
    crossover_rate : float, default=0.9
        The share of children that have two parents.
    mutation_rate : float, default=0.1
        The chance that each parameter of a child takes a random step.
    estimator, param_distributions, n_generations, start_from_estimator, min_gain
        As in `SSASearchCV`.
    resource, cv, progress
        As in `SSASearchCV`.
    scoring, n_jobs, refit, verbose, pre_dispatch, random_state, error_score, return_train_score
        As in `RandomizedSearchCV`.

    Attributes
    ----------
    convergence_, cv_results_, best_estimator_, best_params_, best_score_
        As in `SSASearchCV`.

    See Also
    --------
    slopecast.optimize.genetic_search : The minimiser.

    References
    ----------
    "Exploring time series models for landslide prediction: a literature review" (2024),
    Geoenvironmental Disasters 11:25, doi:10.1186/s40677-024-00288-3, section "Hypertuning".

    Examples
    --------
    >>> from slopecast import make_windows
    >>> from slopecast.datasets import simulate_slope
    >>> X, y = make_windows(simulate_slope(), "displacement_mm", history=12)
    >>> from slopecast import DriftRegressor
    >>> space = {"n_steps": [1, 8]}
    >>> search = GASearchCV(DriftRegressor(), space, population_size=2, cv=1, random_state=0)
    >>> search.fit(X, y).best_params_
    {'n_steps': 1}
    """

    population_size: int = 10
    crossover_rate: float = 0.9
    mutation_rate: float = 0.1

    _minimise = genetic_search
    _settings = {
        "population_size": [_POPULATION],
        "crossover_rate": [SHARE],
        "mutation_rate": [SHARE],
    }
    _parameter_constraints = PopulationSearchCV._parameter_constraints | _settings
