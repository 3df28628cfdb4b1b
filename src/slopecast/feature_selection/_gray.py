"""Select triggers by gray relational grade."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags

from slopecast._base import ColumnSubset
from slopecast._compat import StrOptions, fit_context
from slopecast._constraints import COUNT, POSITIVE, SHARE
from slopecast._origins import Origins
from slopecast._typing import Floats
from slopecast.signal._gray import gray_relational_grades, mean_coefficient, min_max

_SHIFTS = 39
_ROWS_PER_LAG = 10
_SIGNS = np.array([1, -1])


class GrayRelationalSelector(ColumnSubset):
    """Keep the trigger channels that follow y, and always the target's own.

    Parameters
    ----------
    threshold : "auto" or float, default="auto"
        "auto" grades each channel at its best lag and sign, and keeps it if it beats 95% of
        time-shifted copies of itself. A number is the published rule: keep a channel whose
        newest value grades at least that. At 0.7 it passes most noise and misses inverse drivers.
    rho : float, default=0.5
        The distinguishing coefficient.
    n_lags : int, optional
        How many of the newest lags "auto" tries. By default the window's, but no more than a
        tenth of the training dates, so that shifted copies do not line up with y again.

    Attributes
    ----------
    grades_ : DataFrame
        For each trigger channel: `grade`, its `lag` and `sign`, the `cut`, and `selected`.
    """

    _parameter_constraints = {
        "threshold": [SHARE, StrOptions({"auto"})],
        "rho": [POSITIVE],
        "n_lags": [COUNT, None],
    }

    def __init__(
        self, threshold: float | str = "auto", *, rho: float = 0.5, n_lags: int | None = None
    ) -> None:
        self.threshold = threshold
        self.rho = rho
        self.n_lags = n_lags

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: Any, y: Any) -> Self:
        """Grade each trigger channel against y, or its last step if it has several."""
        values = self._read_training_rows(X, y)
        reference = self._read_labels(X, values, y).reshape(len(values), -1)[:, -1]
        layout, n_dates = self._layout, len(values)
        if origins := Origins.of(X):
            order = np.lexsort([origins.station, origins.position])
            values, reference = values[order], reference[order]
            n_dates = len(np.unique(origins.position))
        newest_first = [values[:, channel.columns[::-1]].T for channel in layout.triggers]
        if not newest_first:
            self._table: Floats = np.empty((0, 5))
        elif self.threshold == "auto":
            self._table = self._against_shifts(reference, newest_first, n_dates)
        else:
            grades = gray_relational_grades(reference, [lags[0] for lags in newest_first], self.rho)
            cut = float(self.threshold)
            self._table = np.array([[grade, 0, 1, cut, grade >= cut] for grade in grades])
        selected = [c for c, row in zip(layout.triggers, self._table, strict=True) if row[-1]]
        self.kept_columns_ = np.sort(layout.columns_of([*layout.targets, *selected]))
        return self

    def _against_shifts(self, reference: Floats, channels: list[Floats], n_dates: int) -> Floats:
        n_lags = self.n_lags or max(n_dates // _ROWS_PER_LAG, 1)
        n_lags = min(n_lags, max(map(len, channels)))
        reference = min_max(reference)
        # Mirroring the reference grades the inverse of every candidate.
        references = np.array([reference, 1 - reference])[:, None]
        candidates = [min_max(np.ascontiguousarray(lags[:n_lags])) for lags in channels]
        distances = [np.abs(references - lags) for lags in candidates]
        extremes = min(d.min() for d in distances), max(d.max() for d in distances)
        margin = min(n_lags + 1, n_dates // 2)
        shifts = np.unique(np.linspace(margin, n_dates - margin, _SHIFTS).astype(int))
        shifted = [np.roll(references, s * len(reference) // n_dates, axis=-1) for s in shifts]
        table = []
        for lags, distance in zip(candidates, distances, strict=True):
            grades = mean_coefficient(distance, *extremes, self.rho)
            chance = [
                mean_coefficient(np.abs(s - lags), *extremes, self.rho).max() for s in shifted
            ]
            sign, lag = np.unravel_index(grades.argmax(), grades.shape)
            cut = np.quantile(chance, 0.95, method="higher")
            table.append([grades.max(), lag, _SIGNS[sign], cut, grades.max() > cut + 1e-9])
        return np.array(table, dtype=float)

    @property
    def grades_(self) -> pd.DataFrame:
        """The table of grades."""
        kinds = {"grade": float, "lag": int, "sign": int, "cut": float, "selected": bool}
        table = self._table
        channels = pd.Index([channel.name for channel in self._layout.triggers], name="channel")
        return pd.DataFrame(table, channels, list(kinds)).astype(kinds)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
