"""Shorten the windows."""

from typing import Any, Self

import numpy as np

from slopecast._base import ColumnSubset
from slopecast._compat import fit_context
from slopecast._constraints import COUNT


class LaggedWindow(ColumnSubset):
    """Keep the newest values of each channel, so that the lag length can be tuned.

    Parameters
    ----------
    n_lags : int, default=4
        Values to keep, the origin's included. A shorter channel is kept whole.

    Examples
    --------
    >>> LaggedWindow(2).fit_transform([[1, 2, 3, 4]])
    array([[3., 4.]])
    """

    _parameter_constraints = {"n_lags": [COUNT]}

    def __init__(self, n_lags: int = 4) -> None:
        self.n_lags = n_lags

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the columns to keep."""
        self._read_training_rows(X, y)
        layout = self._layout
        self.kept_columns_ = np.asarray(layout.columns_of(layout.channels, self.n_lags))
        return self
