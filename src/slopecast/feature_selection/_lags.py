"""Shorten the windows. Each rule for their length returns it, and a score for each from 1."""

from typing import Any, Self

import numpy as np
from scipy.special import ndtri
from sklearn.utils import Tags

from slopecast._utils import COUNT, Floats, StrOptions, fit_context, ratio, snap, standardise
from slopecast.windows import ColumnSubset

_ROWS_PER_LAG = 4
_SIGNIFICANCE = 0.05
# Less of a standardised step than this is left only by rounding.
_ROUNDING = 1e-12


def by_partial_autocorrelation(windows: Floats) -> tuple[int, Floats]:
    """Keep the target's steps back to the last whose partial autocorrelation is significant.

    The windows climb, so their steps are tested. The 5% risk is shared among the lags.
    """
    most_steps = len(windows) // _ROWS_PER_LAG + 1
    newest_first = np.diff(windows)[:, ::-1][:, :most_steps]
    # Row 0 is the newest step and row 1 the lag in hand, each less what the steps between explain.
    steps = standardise(newest_first.T)
    partial = []
    while len(steps) > 1:
        energy = (steps**2).mean(axis=1)
        energy *= energy > _ROUNDING
        slopes = ratio(steps @ steps[1] / len(windows), energy[1:2])
        partial.append(slopes[0] * np.sqrt(ratio(energy[1], energy[0])))
        steps = np.delete(steps - np.outer(slopes, steps[1]), 1, axis=0)
    tail = _SIGNIFICANCE / 2 / max(len(partial), 1)
    is_significant = np.abs(partial) > ndtri(1 - tail) / np.sqrt(len(windows))
    n_steps = np.flatnonzero(is_significant).max(initial=0) + 1
    # So many steps lie between one more readings.
    return int(n_steps) + 1, np.array(partial)


def _classes(values: Floats) -> Floats:
    """Class values as low, middling or high, at half a standard deviation from their mean."""
    scaled = snap(standardise(values))
    return np.sign(scaled) * (np.abs(scaled) > 0.5)


def by_set_pairs(channels: list[Floats], movement: Floats) -> tuple[int, Floats]:
    """Keep the span over which some channel's total is most closely connected with y.

    The connection degree is the share of rows in the same class less the share in contrary ones.
    An inverse driver is paired with its classes reversed.
    """
    reference = _classes(movement)
    degrees = np.zeros(max(windows.shape[1] for windows in channels))
    for windows in channels:
        totals = _classes(np.cumsum(windows[:, ::-1], axis=1).T)
        varies = totals.any(axis=1)
        for sign in (1, -1):
            distance = np.abs(totals - sign * reference)
            same = (distance == 0).mean(axis=1)
            contrary = (distance == 2).mean(axis=1)
            degrees[: len(totals)] = np.maximum(degrees[: len(totals)], (same - contrary) * varies)
    return int(degrees.argmax()) + 1, degrees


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
