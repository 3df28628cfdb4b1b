"""Cross-validation that never trains on the future."""

from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator, check_cv
from sklearn.utils import check_scalar

from slopecast._compat import count_rows
from slopecast._layout import steps_ahead
from slopecast._origins import Origins
from slopecast._typing import Floats, Integers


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
    ) -> None:
        self.n_splits = check_scalar(n_splits, "n_splits", Integral, min_val=1)
        self.test_size = test_size
        self.max_train_size = max_train_size
        self.horizon = horizon
        for name in ("max_train_size", "horizon"):
            if getattr(self, name) is not None:
                check_scalar(getattr(self, name), name, Integral, min_val=1)
        if test_size is not None:
            check_scalar(test_size, "test_size", Real, min_val=0, include_boundaries="neither")

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits."""
        return int(self.n_splits)

    def _spans(self, X: Any, y: Any) -> tuple[Floats, Floats]:
        """Return when each row's forecast is made, and when its last label is read."""
        if origins := Origins.of(X, y):
            return origins.time, origins.label_end
        time = np.arange(count_rows(X), dtype=float)
        index = getattr(X, "index", None)
        for level in range(index.nlevels if isinstance(index, pd.Index) else 0):
            if isinstance(
                dates := X.index.get_level_values(level), pd.DatetimeIndex | pd.PeriodIndex
            ):
                time = dates.factorize(sort=True)[0].astype(float)
        shape = () if y is None else np.asarray(y).shape
        horizon = self.horizon or steps_ahead(y, shape[1] if len(shape) > 1 else 1).max()
        return time, time + horizon

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[Integers, Integers]]:
        """Yield the row numbers of each training and test set; `groups` is ignored."""
        time, label_end = self._spans(X, y)
        dates, rank = np.unique(time, return_inverse=True)
        size = self.test_size or len(dates) // (self.n_splits + 1)
        size = int(size) if size >= 1 else round(size * len(dates))
        first = len(dates) - size * self.n_splits
        if size < 1 or first < 1 or label_end.min() > dates[first]:
            raise ValueError(
                f"Cannot make {self.n_splits} splits from n_samples={len(time)} on {len(dates)} "
                "dates: no training label would precede the first test origin. Add readings, or "
                "lower n_splits, test_size or the horizon."
            )
        for start in range(first, len(dates), size):
            train = np.flatnonzero(label_end <= dates[start])
            if self.max_train_size:
                train = train[rank[train] > rank[train].max() - self.max_train_size]
            yield train, np.flatnonzero((rank >= start) & (rank < start + size))


def resolve_cv(cv: Any, default_splits: int) -> Any:
    """Read a `cv` argument; unlike in scikit-learn, None or a number means ForecastSplit."""
    if cv is None or isinstance(cv, Integral):
        return ForecastSplit(default_splits if cv is None else int(cv))
    return check_cv(cv)
