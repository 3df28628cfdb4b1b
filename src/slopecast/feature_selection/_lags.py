"""Shorten the windows."""

from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from slopecast._utils import COUNT, Floats, StrOptions, fit_context
from slopecast.feature_selection._lag_rules import by_partial_autocorrelation, by_set_pairs
from slopecast.windows import ColumnSubset


class LaggedWindow(ColumnSubset):
    """Keep the newest values of each channel, so that the lag length can be tuned.

    Parameters
    ----------
    n_lags : int, "pacf" or "set_pair", default=64
        Values to keep, the origin's included; the default holds a year of weekly readings and
        some more. A shorter channel is kept whole. "pacf" keeps the
        target's steps back to the last significant partial autocorrelation. "set_pair" keeps the
        span over which a trigger's total has the highest connection degree with y (set pair
        analysis); without triggers, the target's own movement stands in.

    Attributes
    ----------
    n_lags_ : int
        The values kept.
    lag_scores_ : ndarray
        The rule's partial autocorrelation or connection degree at 1, 2, ... steps.

    See Also
    --------
    TriggerSelector : Keep fewer channels.
    slopecast.studies.compare_window_lengths : Measure what each length is worth.

    References
    ----------
    "Exploring time series models for landslide prediction: a literature review" (2024),
    Geoenvironmental Disasters 11:25, doi:10.1186/s40677-024-00288-3, section "Lagged sequence".

    Examples
    --------
    >>> LaggedWindow(2).fit_transform([[1, 2, 3, 4]])
    array([[3., 4.]])
    """

    _parameter_constraints = {"n_lags": [COUNT, StrOptions({"pacf", "set_pair"})]}

    def __init__(self, n_lags: int | str = 64) -> None:
        self.n_lags = n_lags

    def _choose(self, X: Any, values: Floats, y: Any) -> tuple[int, Floats]:
        if not isinstance(self.n_lags, str):
            return self.n_lags, np.empty(0)
        target = self._layout.target_windows(values)
        if self.n_lags == "pacf":
            return by_partial_autocorrelation(target)
        movement = self._read_labels(X, values, y).reshape(len(values), -1)[:, -1]
        if triggers := [values[:, channel.columns] for channel in self._layout.triggers]:
            return by_set_pairs(triggers, movement)
        n_steps, degrees = by_set_pairs([np.diff(target, prepend=target[:, :1])], movement)
        return n_steps + 1, degrees

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the columns to keep.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            Windows, as from `make_windows`.
        y : array-like, optional
            The movement from each origin; only "set_pair" needs it.

        Returns
        -------
        self
            The fitted estimator.
        """
        self.n_lags_, self.lag_scores_ = self._choose(X, self._read_training_rows(X, y), y)
        layout = self._layout
        self.kept_columns_ = np.asarray(layout.columns_of(layout.channels, self.n_lags_))
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.n_lags == "set_pair"
        return tags
