"""The paper's whole comparison, on any record."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import pandas as pd
from sklearn.base import is_regressor
from sklearn.utils import check_random_state, check_scalar

from slopecast._utils import Seed
from slopecast.forecaster import SlopeForecaster
from slopecast.records import show_time
from slopecast.studies._comparison import BASELINES, KEYS, Comparison, check_names
from slopecast.studies._paper_results import PaperResults, paper_tables, without_lone_runs
from slopecast.studies._paper_runs import (
    LAST_YEAR,
    LEAST_HISTORY,
    METHOD,
    MODEL_NAMES,
    RECOMMENDED,
    RUN,
    Experiment,
    Runs,
)
from slopecast.studies._trial import Study
from slopecast.windows import Timeline

_FEWEST_MAX_ROWS = 100
# By default each period has the paper's share of the dates, while half are left to train on.
_TEST_SHARE = 0.2
_MOST_TESTED = 0.5
_BUILT_IN = [*MODEL_NAMES, RECOMMENDED, "default", LAST_YEAR]
# A model's forecasts become a column beside these.
_COLUMNS = [*KEYS, *RUN, *BASELINES, "ahead", "fold", "actual", "forecast", "unit", "assumption"]


def _own_models(models: Any) -> dict[str, Any]:
    if not isinstance(models, Mapping):
        raise TypeError('models must be a dict of names and models, as in {"ridge": Ridge()}.')
    for name, model in models.items():
        if str(name) in (*_BUILT_IN, *_COLUMNS) or "::" in str(name):
            raise ValueError(f"Rename the model {name!r}: the tables use that name, or its '::'.")
        is_estimator = hasattr(model, "__sklearn_tags__") and not isinstance(model, type)
        if not (is_estimator and (isinstance(model, SlopeForecaster) or is_regressor(model))):
            raise TypeError(f"{name!r} must be a regressor or a SlopeForecaster, not {model!r}.")
    return {str(name): model for name, model in models.items()}


def _seeds(random_state: Seed, n_seeds: int) -> list[int]:
    drawn = check_random_state(random_state).randint(2**31)
    first = int(random_state) if isinstance(random_state, Integral) else drawn
    return list(range(first, first + n_seeds))


def _notes(runs: Runs, comparison: Comparison, train_on: Any) -> list[str]:
    fitted = runs.shown
    origins = comparison.forecasts.index.get_level_values("origin")
    unit = f", in {comparison.unit}" if comparison.unit else ""
    notes = [
        f"{fitted.target}{unit}, {fitted.horizon} x {fitted.grid} ahead, from windows of "
        f"{fitted.history} steps. Triggers: {', '.join(map(str, fitted.triggers)) or 'none'}.",
        f"Trained on {len(fitted.X)} of {fitted.n_offered} windows, and tested on "
        f"{comparison.n_origins} origins from {show_time(origins.min())}. "
        f"K is {fitted.decomposer.n_modes_}.",
        "Each window is decomposed on its own, so no forecast sees a later reading of the target.",
        'R² and MAPE flatter cumulative values; relative_rmse, against "no change", does not.',
        f"Each p_value tests a model's squared errors against those of {comparison.reference}.",
    ]
    seeds, periods = (sorted(set(values)) for values in zip(*runs.fits, strict=True))
    if len(runs.fits) > 1:
        notes.append(
            f"Seeds: {', '.join(map(str, seeds))}. Test periods: {len(periods)}, each after a new "
            f"fit. Scores pool the periods, and are means over the seeds; sd is the standard "
            f"deviation of relative_rmse. The training windows, K and grades are the last period's."
        )
    if len(seeds) == 1:
        notes.append("The networks' scores are of one seed, and can differ widely at another.")
    if LAST_YEAR not in comparison.forecasts:
        notes.append('The record has too few dates a year apart for "same as last year".')
    elif runs.last_year_share < 1:
        share = 1 - runs.last_year_share
        notes.append(f"{LAST_YEAR} is drift for the {share:.0%} of forecasts with no year before.")
    if train_on is not None:
        notes.append(
            f"Each SlopeForecaster trained on all stations, and the other models on {train_on} "
            f"alone. The components and totals are those of {train_on}."
        )
    return [*notes, comparison.assumption] if comparison.known_ahead else notes


def _record_of(timeline: Timeline, station: Any) -> pd.DataFrame:
    """Return one station's target and triggers, by time."""
    site = timeline.site
    rows = dict(site.station_rows())[station]
    names = list(map(str, timeline.columns))
    record = pd.DataFrame(timeline.numbers[:, rows].T, site.times[rows], names).sort_index()
    record.attrs = {
        "name": str(station),
        "time_unit": site.time_unit,
        "units": {str(name): site.unit(name) for name in timeline.columns},
        "roles": {str(name): site.role(name) for name in timeline.columns},
    }
    return record


def _results(runs: Runs, timeline: Timeline, train_on: Any, reference: str) -> PaperResults:
    forecasts = runs.comparison.forecasts
    check_names(list(forecasts.columns.drop(["actual", *BASELINES])), reference)
    stations = forecasts.index.get_level_values("station")
    is_scored = (stations.astype(str) == str(train_on)) | (train_on is None)
    if not is_scored.any():
        raise ValueError(f"{train_on!r} has no readings in the test period.")
    comparison = replace(runs.comparison, forecasts=forecasts[is_scored], reference=reference)
    components = {name: table[is_scored] for name, table in runs.components.items()}
    station = stations[is_scored][0]
    return PaperResults(
        paper_tables(runs, comparison, components),
        replace(comparison, forecasts=without_lone_runs(comparison.forecasts)),
        {name: without_lone_runs(table) for name, table in components.items()},
        _notes(runs, comparison, train_on),
        _record_of(timeline, station),
        runs.shown.decompose_record(timeline, station),
        runs.shown,
    )


def reproduce_paper(
    table: pd.DataFrame,
    target: str,
    *,
    horizon: int = 1,
    history: int | None = None,
    step: str | float | None = None,
    triggers: Sequence[str] | None = None,
    time: str | None = None,
    station: str | None = None,
    known_ahead: Sequence[str] | None = None,
    models: Mapping[str, Any] | None = None,
    reference: str = METHOD,
    n_seeds: int = 1,
    n_splits: int = 1,
    test_size: float | None = None,
    train_on: Any = None,
    n_sparrows: int = 10,
    n_generations: int = 4,
    max_epochs: int = 500,
    max_rows: int = 2000,
    n_jobs: int | None = None,
    progress: bool = False,
    random_state: Seed = 0,
) -> PaperResults:
    """Make the VMD-SSA-LSTM paper's tables and figures for any record, without look-ahead.

    The tuned LSTM, the untuned LSTM and the BP network are each trained with VMD, without it, and
    with VMD but no triggers. They are scored on the same origins as `make_recommended_pipeline`,
    `SlopeForecaster` ("default"), "same as last year", "no change" and drift. About 60 readings
    are enough.

    Parameters
    ----------
    table : DataFrame
        A monitoring table of one station or several; its times may be uneven.
    target : str
        The column to forecast.
    horizon : int, default=1
        Steps to forecast; the scores pool them.
    history : int, optional
        Steps in each window, at least 12. By default a third of the training period, up to 52.
    step, triggers, time, station, known_ahead
        As in `backtest`. With `known_ahead`, the scores assume a perfect weather forecast.
    models : dict of str to regressor or SlopeForecaster, optional
        Your own models, to score beside the paper's. A regressor trains on the same windows.
        Every `random_state` in them is set to the seed of the run.
    reference : str, default="VMD-SSA-LSTM"
        The model or baseline that the others are tested against.
    n_seeds : int, default=1
        Repeat everything with this many seeds, counting up from `random_state`. The scores are
        then means, with their standard deviations.
    n_splits : int, default=1
        Consecutive test periods. The models are fitted anew before each.
    test_size : float or int, optional
        The dates in each test period, as a share or a number. By default it is a fifth, or less
        if the periods would cover more than half of the record.
    train_on : str, optional
        Train on this station alone, and apply the fitted models to the others, as the paper does.
        By default the stations are pooled.
    n_sparrows, n_generations
        As in `make_ssa_lstm`.
    max_epochs : int, default=500
        The epochs of the untuned networks, and the most that the search may try.
    max_rows : int, default=2000
        Train on at most this many of the newest windows, which bounds the time taken.
    n_jobs : int, optional
        Models to fit at once.
    progress : bool, default=False
        Show a progress bar.
    random_state : int or RandomState, default=0
        The first seed of the networks and the searches.

    Returns
    -------
    PaperResults
        Print it for the tables, or `write` them and the figures to a folder.

    See Also
    --------
    slopecast.make_vmd_ssa_lstm : The method alone, as a Pipeline.
    compare_models : Compare your own models alone.

    References
    ----------
    Wang, Ao, Wang, Zhang and Zhang (2024), Scientific Reports, doi:10.1038/s41598-024-59517-2,
    section "Results".

    Examples
    --------
    >>> from slopecast.datasets import simulate_slope
    >>> quick = {"n_sparrows": 2, "n_generations": 0, "max_epochs": 3}
    >>> results = reproduce_paper(simulate_slope(60, "MS"), "displacement_mm", **quick)
    >>> list(results.tables)
    ['adf', 'grades', 'search', 'components', 'total', 'runs']
    """
    check_scalar(n_sparrows, "n_sparrows", Integral, min_val=2)
    check_scalar(n_generations, "n_generations", Integral, min_val=0)
    check_scalar(max_epochs, "max_epochs", Integral, min_val=1)
    check_scalar(max_rows, "max_rows", Integral, min_val=_FEWEST_MAX_ROWS)
    check_scalar(n_splits, "n_splits", Integral, min_val=1)
    check_scalar(n_seeds, "n_seeds", Integral, min_val=1)
    if history is not None:
        check_scalar(history, "history", Integral, min_val=LEAST_HISTORY)
    own = _own_models({} if models is None else models)
    check_names([*_BUILT_IN, *own], reference)
    study = Study.of(
        SlopeForecaster(target, horizon=horizon),
        table,
        target,
        history=history,
        horizon=horizon,
        step=step,
        triggers=triggers,
        time=time,
        station=station,
        known_ahead=known_ahead,
        n_splits=n_splits,
        test_size=min(_TEST_SHARE, _MOST_TESTED / n_splits) if test_size is None else test_size,
        n_jobs=n_jobs,
    )
    experiment = Experiment(
        study, own, train_on, n_sparrows, n_generations, max_epochs, max_rows, progress
    )
    runs = experiment.run(_seeds(random_state, n_seeds))
    return _results(runs, experiment.timeline, train_on, reference)
