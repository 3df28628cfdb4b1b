"""Keep or drop whole trigger channels, by any score."""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags

from slopecast._utils import (
    COUNT,
    NON_NEGATIVE,
    SHARE,
    Floats,
    Integers,
    StrOptions,
    fit_context,
    snap,
    standardise,
)
from slopecast.feature_selection._scores import SCORES, one_by_one
from slopecast.windows import ColumnSubset, Origins

_ROWS_PER_LAG = 10
_FEWEST_ROWS = 5
# A channel must beat its shifted copies by more than this.
_ROUNDING = 1e-9
# So many values stay in the processor's cache, which keeps the cost of a long record linear.
_BLOCK_VALUES = 32_768
_GRADES = {"grade": float, "lag": int, "sign": int, "cut": float, "selected": bool}


@dataclass(frozen=True)
class _Candidate:
    """A channel that may be dropped: all its columns, and those that are graded, by lag."""

    name: str
    columns: Integers
    graded: Integers
    lags: Integers


def _as_series(values: Floats, rows: Integers, columns: Integers) -> Floats:
    """Return `values[rows][:, columns]`, transposed."""
    series = np.empty((len(columns), len(rows)))
    height = max(_BLOCK_VALUES // values.shape[1], 1)
    for start in range(0, len(rows), height):
        series[:, start : start + height] = values[rows[start : start + height]].T[columns]
    return series


def rescale(series: Floats, scaling: Callable[[Floats], Floats]) -> Floats:
    """Scale each series in place, and return them."""
    height = max(_BLOCK_VALUES // series.shape[1], 1)
    for start in range(0, len(series), height):
        series[start : start + height] = scaling(series[start : start + height])
    return series


def _standard_scores(series: Floats) -> Floats:
    return snap(standardise(series))


@dataclass(repr=False, eq=False)
class TriggerSelector(ColumnSubset):
    """Keep the trigger channels that bear on y, and always the target's own.

    A channel is scored at its best lag. By default it is kept if it beats 95% of time-shifted
    copies of itself, which holds any score to the same standard, also on smooth series.

    Parameters
    ----------
    score_func : str or callable, default="pearson"
        "pearson" (the size of the correlation), "mutual_info", "mic" (the maximal information
        coefficient), "lasso" or "elastic_net" (the size of the standardised coefficient), "aic"
        (the fall in AIC in forward selection), "forest" (impurity importance), or a function
        like scikit-learn's `f_regression`. Mutual information, MIC and the forest read an even
        sample of at most 2,000 rows. `GrayRelationalSelector` has the gray grade.
    threshold : "auto" or float, default="auto"
        With a number, keep a channel that scores at least that.
    n_lags : int, optional
        How many of the newest lags to try. With "auto", by default the window's, but no more
        than a tenth of the training dates, so that shifted copies do not line up with y again.
        With a number, by default only the newest.
    confidence : float, default=0.95
        With "auto", the share of its shifted copies that a channel must beat. A short record
        seldom proves a seasonal trigger, so lower this if the regressor can bear a useless one.

    Attributes
    ----------
    grades_ : DataFrame
        For each trigger channel: `grade`, its `lag` and `sign`, the `cut`, and `selected`. Values
        known ahead are graded as `<trigger>[ahead]`, at negative lags.

    See Also
    --------
    GrayRelationalSelector : The same with the gray relational grade.
    LaggedWindow : Keep fewer steps of each channel.

    Notes
    -----
    Mutual information is scikit-learn's `mutual_info_regression`. The forest is its
    `RandomForestRegressor`, with 30 trees, leaves of at least 5 rows, and a third of the columns
    tried at each node.

    References
    ----------
    "Exploring time series models for landslide prediction: a literature review" (2024),
    Geoenvironmental Disasters 11:25, doi:10.1186/s40677-024-00288-3, section "Statistical
    correlations".

    Examples
    --------
    >>> from slopecast import make_windows
    >>> from slopecast.datasets import simulate_slope
    >>> X, y = make_windows(simulate_slope(), "displacement_mm", history=12)
    >>> TriggerSelector().fit(X, y).grades_["selected"].to_dict()
    {'rain_mm': True}
    """

    score_func: str | Callable[..., Any] = "pearson"
    _: KW_ONLY
    threshold: float | str = "auto"
    n_lags: int | None = None
    confidence: float = 0.95

    _n_shifts = 19
    _parameter_constraints = {
        "score_func": [StrOptions(set(SCORES)), callable],
        "threshold": [NON_NEGATIVE, StrOptions({"auto"})],
        "n_lags": [COUNT, None],
        "confidence": [SHARE],
    }

    def _grade(self, candidates: Floats, references: Floats) -> tuple[Floats, Floats]:
        """Return the grades as (reference, candidate), and the signs for the first reference."""
        if references.shape[1] < _FEWEST_ROWS:
            raise ValueError(f"Scoring needs {_FEWEST_ROWS} rows, not {references.shape[1]}.")
        columns = rescale(candidates, _standard_scores).T
        references = rescale(references, _standard_scores)
        function = self.score_func
        score = SCORES[function] if isinstance(function, str) else partial(one_by_one, function)
        return score(columns, references), np.where(references[0] @ columns < 0, -1.0, 1.0)

    def _lags_to_try(self, n_dates: int) -> int:
        return self.n_lags or (max(n_dates // _ROWS_PER_LAG, 1) if self.threshold == "auto" else 1)

    def _candidates(self, n_lags: int) -> list[_Candidate]:
        """List the past triggers at their newest lags, then those known ahead at every step."""
        found = []
        for channel in self._layout.triggers:
            newest = channel.columns[::-1][:n_lags]
            found.append(_Candidate(channel.name, channel.columns, newest, np.arange(len(newest))))
        for channel in self._layout.ahead:
            lags = -np.array(channel.offsets)
            found.append(
                _Candidate(f"{channel.name}[ahead]", channel.columns, channel.columns, lags)
            )
        return found

    def _with_shifted_copies(self, reference: Floats, n_dates: int, reach: int) -> Floats:
        """Return y, then for "auto" copies shifted by more than `reach` dates, wrapping round."""
        if self.threshold != "auto":
            return reference[None]
        margin = min(reach + 1, n_dates // 2)
        dates = np.unique(np.linspace(margin, n_dates - margin, self._n_shifts).astype(int))
        rows = dates * len(reference) // n_dates
        return np.array([np.roll(reference, shift) for shift in (0, *rows)])

    def _verdict(self, lags: Integers, grades: Floats, signs: Floats) -> list[Any]:
        """Judge one channel by its grades, as (reference, lag); return a row of `grades_`."""
        best = grades[0].argmax()
        grade = grades[0, best]
        if self.threshold != "auto":
            return [grade, lags[best], signs[best], self.threshold, grade >= self.threshold]
        # Each shifted copy also gets its best lag, so that trying many lags earns nothing.
        cut = np.quantile(grades[1:].max(axis=1), self.confidence, method="higher")
        return [grade, lags[best], signs[best], cut, grade > cut + _ROUNDING]

    def _judge(
        self, candidates: list[_Candidate], series: Floats, reference: Floats, n_dates: int
    ) -> Iterator[list[Any]]:
        reach = int(np.ptp(np.concatenate([candidate.lags for candidate in candidates]))) + 1
        grades, signs = self._grade(series, self._with_shifted_copies(reference, n_dates, reach))
        start = 0
        for candidate in candidates:
            own = slice(start, start + len(candidate.lags))
            yield self._verdict(candidate.lags, grades[:, own], signs[own])
            start = own.stop

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: Any, y: Any) -> Self:
        """Grade each trigger channel against y, or its last step if it has several.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            Windows, as from `make_windows`.
        y : Series, DataFrame or array-like of shape (n_rows,) or (n_rows, horizon)
            The movement from each origin.

        Returns
        -------
        self
            The fitted estimator.
        """
        values = self._read_training_rows(X, y)
        reference = self._read_labels(X, values, y).reshape(len(values), -1)[:, -1]
        n_dates = len(values)
        by_date = np.arange(len(values))
        if origins := Origins.of(X):
            by_date = np.lexsort([origins.station, origins.position])
            n_dates = len(np.unique(origins.position))
        candidates = self._candidates(self._lags_to_try(n_dates))
        self._verdicts: dict[str, list[Any]] = {}
        is_kept = np.ones(values.shape[1], dtype=bool)
        if candidates:
            series = _as_series(values, by_date, np.concatenate([c.graded for c in candidates]))
            verdicts = self._judge(candidates, series, reference[by_date], n_dates)
            for candidate, verdict in zip(candidates, verdicts, strict=True):
                self._verdicts[candidate.name] = verdict
                is_kept[candidate.columns] = verdict[-1]
        self.kept_columns_ = np.flatnonzero(is_kept)
        return self

    @property
    def grades_(self) -> pd.DataFrame:
        """The table of grades."""
        channels = pd.Index(list(self._verdicts), name="channel")
        return pd.DataFrame(list(self._verdicts.values()), channels, list(_GRADES)).astype(_GRADES)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
