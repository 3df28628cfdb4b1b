"""Cross-validation that never trains on the future."""

from collections.abc import Iterator
from itertools import pairwise
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator, check_cv
from sklearn.utils import check_scalar

from slopecast._utils import Floats, Integers, count_rows, counted
from slopecast.windows import Origins, steps_ahead


class TooShortToSplitError(ValueError):
    """No training label would precede the first test period."""


class ForecastSplit(BaseCrossValidator):
    """Split by date, and purge training rows whose labels reach past the first test origin.

    All stations of one date fall on the same side. Rows without dates are taken to be in order
    of time, one step apart.

    Parameters
    ----------
    n_splits : int, default=5
        Consecutive test periods; the last ends with the record.
    test_size : int or float, optional
        Dates in each test period, or their share of all dates; 1 / (n_splits + 1) by default.
    max_train_size : int, optional
        Train on at most this many of the newest dates.
    horizon : int, optional
        For rows without the index from `make_windows`. By default it is read from y.
    test_starts : list of dates, optional
        The first date of each test period, in place of `n_splits` and `test_size`. Tables with
        different gaps or steps then share their periods. A period without rows is skipped.

    See Also
    --------
    backtest : Split, fit and forecast in one call.
    sklearn.model_selection.TimeSeriesSplit : Splits by row number, and purges nothing.

    References
    ----------
    "Exploring time series models for landslide prediction: a literature review" (2024),
    Geoenvironmental Disasters 11:25, doi:10.1186/s40677-024-00288-3, section "Splitting ratio".

    Examples
    --------
    >>> [(a.tolist(), b.tolist()) for a, b in ForecastSplit(2, horizon=2).split(np.zeros(9))]
    [([0, 1], [3, 4, 5]), ([0, 1, 2, 3, 4], [6, 7, 8])]
    """

    def __init__(
        self,
        n_splits: int = 5,
        *,
        test_size: float | None = None,
        max_train_size: int | None = None,
        horizon: int | None = None,
        test_starts: Any = None,
    ) -> None:
        self.n_splits = check_scalar(n_splits, "n_splits", Integral, min_val=1)
        self.test_size = test_size
        self.max_train_size = max_train_size
        self.horizon = horizon
        self.test_starts = test_starts
        for name in ("max_train_size", "horizon"):
            if getattr(self, name) is not None:
                check_scalar(getattr(self, name), name, Integral, min_val=1)
        if test_size is not None:
            check_scalar(test_size, "test_size", Real, min_val=0, include_boundaries="neither")

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Count the splits.

        Parameters
        ----------
        X : DataFrame or array-like, optional
            The rows, which tell which of `test_starts` have any.
        y : array-like, optional
            The labels, which give the horizon of undated rows.
        groups : None
            Ignored.

        Returns
        -------
        int
            The number of test periods.
        """
        if self.test_starts is None:
            return int(self.n_splits)
        return len(self.test_starts) if X is None else len(list(self.split(X, y)))

    def _spans(self, X: Any, y: Any) -> tuple[Floats, Floats]:
        """Return when each row's forecast is made, and when its last label is read."""
        if origins := Origins.of(X, y):
            return origins.time, origins.label_end
        time = np.arange(count_rows(X), dtype=float)
        index = getattr(X, "index", None)
        for level in range(index.nlevels if isinstance(index, pd.Index) else 0):
            dates = X.index.get_level_values(level)
            if isinstance(dates, pd.DatetimeIndex | pd.PeriodIndex):
                time = dates.factorize(sort=True)[0].astype(float)
        shape = () if y is None else np.asarray(y).shape
        horizon = self.horizon or steps_ahead(y, shape[1] if len(shape) > 1 else 1).max()
        return time, time + horizon

    def _even_starts(self, n_dates: int) -> Integers:
        size = self.test_size or n_dates // (self.n_splits + 1)
        size = int(size) if size >= 1 else round(size * n_dates)
        return n_dates - size * np.arange(self.n_splits, 0, -1)

    def _given_starts(self, origins: Origins | None, dates: Floats) -> Integers:
        if origins is None:
            raise ValueError("test_starts needs rows with the index from make_windows.")
        starts = np.unique(np.searchsorted(dates, origins.locate(self.test_starts)))
        return starts[starts < len(dates)]

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[Integers, Integers]]:
        """Divide the rows, from the earliest test period to the latest.

        Parameters
        ----------
        X : DataFrame or array-like
            The rows; their dates are read from the index.
        y : array-like, optional
            The labels, which give the horizon of undated rows.
        groups : None
            Ignored.

        Yields
        ------
        train : ndarray
            The rows whose labels were all read by the first test origin.
        test : ndarray
            The rows of the test period.
        """
        time, label_end = self._spans(X, y)
        dates, rank = np.unique(time, return_inverse=True)
        starts = (
            self._even_starts(len(dates))
            if self.test_starts is None
            else self._given_starts(Origins.of(X, y), dates)
        )
        has_room = len(starts) > 0 and 0 < starts[0] < len(dates)
        if not has_room or label_end.min() > dates[starts[0]]:
            error = TooShortToSplitError(
                f"Cannot make {counted(self.get_n_splits(), 'split')} from "
                f"{counted(len(time), 'sample')} on {counted(len(dates), 'date')}: no training "
                "label would precede the first test origin. Add readings, or shorten the horizon."
            )
            # A traceback shows a note. The command, which lacks these parameters, does not.
            even = self.test_starts is None
            error.add_note("Or lower n_splits or test_size." if even else "Or move test_starts.")
            raise error
        for start, stop in pairwise([*starts, len(dates)]):
            train = np.flatnonzero(label_end <= dates[start])
            if self.max_train_size:
                train = train[rank[train] > rank[train].max() - self.max_train_size]
            yield train, np.flatnonzero((rank >= start) & (rank < stop))


def resolve_cv(cv: Any, default_splits: int) -> Any:
    """Read a `cv` argument; unlike in scikit-learn, None or a number means ForecastSplit."""
    if cv is None or isinstance(cv, Integral):
        return ForecastSplit(default_splits if cv is None else int(cv))
    return check_cv(cv)
