"""One call for each question."""

from collections.abc import Mapping, Sequence
from math import lcm
from typing import Any

import pandas as pd
from sklearn.pipeline import make_pipeline

from slopecast.decomposition import MovingAverageDecomposer, VMDDecomposer
from slopecast.forecaster import SlopeForecaster
from slopecast.records import as_list
from slopecast.regressors import ComponentSumRegressor
from slopecast.studies._comparison import Comparison, check_names
from slopecast.studies._trial import DEFAULT_HISTORY, MovementWeighted, Study, thinned
from slopecast.windows import MIN_HISTORY


def _over_windows(estimator: Any) -> Any:
    if isinstance(estimator, SlopeForecaster):
        raise TypeError("This study needs a regressor over windows, not a SlopeForecaster.")
    return estimator


def compare_models(
    models: Mapping[str, Any],
    table: pd.DataFrame,
    target: str,
    *,
    reference: str | None = None,
    **options: Any,
) -> Comparison:
    """Backtest named models over the same periods, and score them on the origins they share.

    Parameters
    ----------
    models : dict of str to regressor or SlopeForecaster
        A SlopeForecaster takes its target, horizon and columns from here, and each other option
        that is given.
    table : DataFrame
        A monitoring table; its times may be uneven.
    target : str
        The column to forecast.
    reference : str, optional
        What the others are tested against: the first model, or any name, "no_change" or "drift".
    **options : dict
        `history` (52), `horizon` (1), `triggers`, `time`, `station`, `neighbours`, `known_ahead`,
        `step`, `cv` (4) and `n_jobs`, as in `backtest`. `cv` is a number or a `ForecastSplit`,
        whose `n_splits`, `test_size` and `test_starts` may be given in its place. With
        `known_ahead`, the scores assume a perfect weather forecast, and the result says so.

    Returns
    -------
    Comparison
        The forecasts and their scores.

    See Also
    --------
    slopecast.plotting.ComparisonDisplay : Draw the result.
    diebold_mariano : The test of each difference.

    Examples
    --------
    >>> from slopecast import DampedTrendRegressor
    >>> from slopecast.datasets import simulate_slope
    >>> models = {"damped": DampedTrendRegressor()}
    >>> list(compare_models(models, simulate_slope(), "displacement_mm").scores.index)
    ['damped', 'no_change', 'drift']
    """
    if not isinstance(models, Mapping):
        raise TypeError('models must be a dict of names and models, as in {"ridge": Ridge()}.')
    study = Study.of(None, table, target, **options)
    return study.compare({n: study.variant(estimator=m) for n, m in models.items()}, reference)


def compare_sampling_steps(
    estimator: Any,
    table: pd.DataFrame,
    target: str,
    *,
    every: Sequence[int],
    sums: Sequence[str] | None = None,
    **options: Any,
) -> Comparison:
    """Ask what reading less often costs, at the same lead time.

    Windows keep their span, and only the lead of `horizon` steps is scored. The record must be
    on a regular step.

    Parameters
    ----------
    estimator : regressor or SlopeForecaster
        The model to ask it of.
    table, target
        As in `compare_models`.
    every : list of int
        Thin the record to one reading in so many. Each must divide `horizon`, which is by
        default the shortest that they all do.
    sums : list of str, optional
        The triggers to add up between the kept readings; by default rain and snowmelt.
    **options : dict
        As in `compare_models`.

    Returns
    -------
    Comparison
        The forecasts and their scores.

    See Also
    --------
    slopecast.preparation.resample : Change a table's step.

    References
    ----------
    "Exploring time series models for landslide prediction: a literature review" (2024),
    Geoenvironmental Disasters 11:25, doi:10.1186/s40677-024-00288-3, section "Gaps and future
    directions".

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from slopecast.datasets import simulate_slope
    >>> table = simulate_slope()
    >>> study = compare_sampling_steps(Ridge(), table, "displacement_mm", every=[1, 2], cv=1)
    >>> list(study.scores.index[:-2])
    ['every 1', 'every 2']
    """
    if not len(every) or any(k < 1 or k % 1 for k in every):
        raise ValueError(f"every must list whole numbers of steps, at least 1, not {every!r}.")
    common = lcm(*every)
    if (horizon := options.setdefault("horizon", common)) % common:
        raise ValueError(f"horizon={horizon} must be a multiple of each of every={list(every)}.")
    study = Study.of(estimator, table, target, **options)
    readings = study.base.timeline.regular(study.base.readings.grid)
    if sums is None:
        sums = [name for name in readings.columns[1:] if readings.roles[name].is_amount]
    readings.require_triggers(as_list(sums), "sums")
    variants = {}
    for k in every:
        sparser = thinned(readings, k, as_list(sums)).table()
        variants[f"every {k}"] = study.variant(
            table=sparser,
            time=sparser.index.names[0],
            station=sparser.index.names[1],
            step=None,
            history=max((study.base.history or DEFAULT_HISTORY) // k, MIN_HISTORY),
            horizon=horizon // k,
        )
    results = {
        name: rows[rows["ahead"] == rows["ahead"].max()]
        for name, rows in study.backtests(variants).items()
    }
    return Comparison.from_backtests(results, title="Sampling step", horizon=horizon // common)


def compare_decompositions(
    estimator: Any,
    table: pd.DataFrame,
    target: str,
    *,
    decomposers: Mapping[str, Any] | None = None,
    **options: Any,
) -> Comparison:
    """Ask whether one `estimator` for each component beats one for the whole.

    Parameters
    ----------
    estimator : regressor
        The model to ask it of.
    table, target
        As in `compare_models`.
    decomposers : dict of str to transformer, optional
        The steps to try; by default a moving average and VMD.
    **options : dict
        As in `compare_models`.

    Returns
    -------
    Comparison
        The forecasts and their scores.

    See Also
    --------
    reproduce_paper : The same question of the paper's own models.

    References
    ----------
    "Exploring time series models for landslide prediction: a literature review" (2024),
    Geoenvironmental Disasters 11:25, doi:10.1186/s40677-024-00288-3, section "Gaps and future
    directions".

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from slopecast.datasets import simulate_slope
    >>> table = simulate_slope()
    >>> study = compare_decompositions(Ridge(), table, "displacement_mm", history=12, cv=1)
    >>> list(study.scores.index[:-2])
    ['none', 'moving average', 'VMD']
    """
    if decomposers is None:
        decomposers = {"moving average": MovingAverageDecomposer(), "VMD": VMDDecomposer()}
    check_names(["none", *decomposers], None)
    study = Study.of(_over_windows(estimator), table, target, **options)
    variants = {"none": study.variant()} | {
        name: study.variant(estimator=make_pipeline(step, ComponentSumRegressor(estimator)))
        for name, step in decomposers.items()
    }
    return study.compare(variants, title="Decomposition")


def compare_window_lengths(
    estimator: Any,
    table: pd.DataFrame,
    target: str,
    *,
    lengths: Sequence[int] = (4, 8, 16, 32),
    **options: Any,
) -> Comparison:
    """Ask how much history helps.

    Parameters
    ----------
    estimator : regressor
        The model to ask it of.
    table, target
        As in `compare_models`.
    lengths : list of int, default=(4, 8, 16, 32)
        The values of `history` to try.
    **options : dict
        As in `compare_models`, but for `history`.

    Returns
    -------
    Comparison
        The forecasts and their scores.

    See Also
    --------
    slopecast.LaggedWindow : Choose a length inside a Pipeline.

    References
    ----------
    "Exploring time series models for landslide prediction: a literature review" (2024),
    Geoenvironmental Disasters 11:25, doi:10.1186/s40677-024-00288-3, section "Gaps and future
    directions".

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from slopecast.datasets import simulate_slope
    >>> table = simulate_slope()
    >>> study = compare_window_lengths(Ridge(), table, "displacement_mm", lengths=[4, 8], cv=1)
    >>> list(study.scores.index[:-2])
    ['4 steps', '8 steps']
    """
    if "history" in options or not len(lengths):
        raise ValueError("List the windows to try in lengths=, and leave history= out.")
    study = Study.of(_over_windows(estimator), table, target, **options)
    variants = {f"{n} steps": study.variant(history=n) for n in lengths}
    return study.compare(variants, title="Window length")


def compare_error_weights(
    estimator: Any, table: pd.DataFrame, target: str, **options: Any
) -> Comparison:
    """Ask what changes when fast movement counts for more, in training and in scoring.

    `estimator` is trained as it is, and with each row weighted by its movement, so it must take
    `sample_weight`. Both are scored by plain and by weighted error.

    Parameters
    ----------
    estimator : regressor
        The model to ask it of.
    table, target
        As in `compare_models`.
    **options : dict
        As in `compare_models`.

    Returns
    -------
    Comparison
        The forecasts and their scores.

    See Also
    --------
    slopecast.metrics.movement_weighted_error : The weighted error.

    References
    ----------
    "Exploring time series models for landslide prediction: a literature review" (2024),
    Geoenvironmental Disasters 11:25, doi:10.1186/s40677-024-00288-3, section "Gaps and future
    directions".

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from slopecast.datasets import simulate_slope
    >>> study = compare_error_weights(Ridge(), simulate_slope(), "displacement_mm", cv=1)
    >>> list(study.scores.loc["weighted"].index[:-2])
    ['plain training', 'weighted training']
    """
    study = Study.of(_over_windows(estimator), table, target, **options)
    variants = {
        "plain training": study.variant(),
        "weighted training": study.variant(estimator=MovementWeighted(estimator)),
    }
    return study.compare(variants, title="Error weights", weighted=True)


def compare_station_pooling(
    estimator: Any, table: pd.DataFrame, target: str, *, station: str | None = None, **options: Any
) -> Comparison:
    """Ask whether stations gain from one another.

    The variants are a model for each station, one for all, and one that also sees the others'
    movement. A station whose record does not span a period's start sits that period out.

    Parameters
    ----------
    estimator : regressor or SlopeForecaster
        The model to ask it of.
    table, target
        As in `compare_models`.
    station : str, optional
        As in `make_windows`.
    **options : dict
        As in `compare_models`.

    Returns
    -------
    Comparison
        The forecasts and their scores.

    See Also
    --------
    compare_models : Compare any models.

    References
    ----------
    "Exploring time series models for landslide prediction: a literature review" (2024),
    Geoenvironmental Disasters 11:25, doi:10.1186/s40677-024-00288-3, section "Gaps and future
    directions".

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from slopecast.datasets import simulate_slope
    >>> table = simulate_slope(n_stations=2)
    >>> study = compare_station_pooling(Ridge(), table, "displacement_mm", history=4, cv=1)
    >>> list(study.scores.index[:-2])
    ['each alone', 'pooled', 'with neighbours']
    """
    study = Study.of(estimator, table, target, station=station, **options)
    site = study.base.timeline.site
    if site.stations is None or len(site.stations) < 2:
        raise ValueError("This study needs at least two stations. Name their column in station=.")
    alone = []
    for _, rows in site.station_rows():
        alone += study.variant(table=site.frame.iloc[rows], neighbours=False)
    variants = {
        "each alone": alone,
        "pooled": study.variant(neighbours=False),
        "with neighbours": study.variant(neighbours=True),
    }
    return study.compare(variants, title="Stations")


def compare_subsurface_data(
    estimator: Any, table: pd.DataFrame, target: str, *, subsurface: Sequence[str], **options: Any
) -> Comparison:
    """Ask what sensors in the ground add to the other triggers.

    Parameters
    ----------
    estimator : regressor or SlopeForecaster
        The model to ask it of.
    table, target
        As in `compare_models`.
    subsurface : list of str
        Those sensors, such as piezometers.
    **options : dict
        As in `compare_models`.

    Returns
    -------
    Comparison
        The forecasts and their scores.

    See Also
    --------
    compare_models : Compare any models.

    References
    ----------
    "Exploring time series models for landslide prediction: a literature review" (2024),
    Geoenvironmental Disasters 11:25, doi:10.1186/s40677-024-00288-3, section "Gaps and future
    directions".

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from slopecast.datasets import simulate_slope
    >>> table = simulate_slope().assign(well=lambda t: t["rain_mm"].ewm(8).mean())
    >>> study = compare_subsurface_data(Ridge(), table, "displacement_mm", subsurface=["well"])
    >>> list(study.scores.index[:-2])
    ['surface only', 'with subsurface']
    """
    study = Study.of(estimator, table, target, **options)
    below = as_list(subsurface)
    study.base.readings.require_triggers(below, "subsurface")
    above = [name for name in study.base.triggers if name not in below]
    known = study.base.known_ahead and [name for name in study.base.known_ahead if name in above]
    variants = {
        "surface only": study.variant(triggers=above, known_ahead=known),
        "with subsurface": study.variant(),
    }
    return study.compare(variants, title="Subsurface data")
