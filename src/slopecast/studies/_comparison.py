"""Score backtests on the origins that they share, and tell a real difference from noise."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.fft import dct
from scipy.special import ndtri, stdtr, stdtrit

from slopecast._utils import Floats

_RESAMPLES = 2000
# More cosines give more power, but reach frequencies at which related losses vary less than
# their mean does. At this many times n^(2/3), simulated true nulls are rejected at the stated rate.
_COSINES = 0.4
_ROUNDING = 1e-9
# Blocks that may overlap estimate a variance as well as this many times as many separate ones.
_OVERLAP_GAIN = 1.5

BASELINES = ["no_change", "drift"]
KEYS = ["station", "origin", "date"]
_COVERAGE = 0.95


def diebold_mariano(
    loss: ArrayLike, other_loss: ArrayLike, horizon: int = 1
) -> tuple[float, float]:
    """Test whether two series of losses have the same mean.

    Parameters
    ----------
    loss, other_loss : array-like of shape (n,)
        Each model's loss, such as its squared error, at each origin in order of time.
    horizon : int, default=1
        Steps ahead. With no more origins than this all forecasts overlap, and the result is NaN.

    Returns
    -------
    statistic : float
        Negative if `loss` is the smaller.
    p_value : float
        Two-sided.

    See Also
    --------
    compare_models : Backtest models, and test each against a reference.

    Notes
    -----
    Let c be the orthonormal cosine transform of the differences, so that c[0] is their mean times
    the root of n. The slowest m = 0.4 n^(2/3) cosines vary as c[0] would by chance, however
    neighbouring losses are related, so this follows Student's t with m degrees of freedom::

        statistic = c[0] / sqrt(mean(c[1]^2, ..., c[m]^2))

    In simulations of 12 to 500 origins, horizons of 1 to 12 and autocorrelated errors, the test
    at 5% rejects 3% to 7% of true nulls. With few origins it has little power.

    Examples
    --------
    >>> loss = np.random.default_rng(0).gamma(2, size=(2, 100))
    >>> statistic, p_value = diebold_mariano(loss[0], 2 * loss[1])
    >>> statistic < 0 and p_value < 0.01
    True
    """
    first = np.asarray_chkfinite(loss, float)
    second = np.asarray_chkfinite(other_loss, float)
    if first.ndim != 1 or first.shape != second.shape:
        raise ValueError(f"Need two series of one length, not {first.shape} and {second.shape}.")
    if len(first) <= max(horizon, 1):
        return np.nan, np.nan
    if np.allclose(first, second, rtol=_ROUNDING, atol=0):
        return 0.0, 1.0
    n_cosines = max(int(_COSINES * len(first) ** (2 / 3)), 1)
    cosines = dct(first - second, norm="ortho")
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = cosines[0] / np.sqrt(np.mean(cosines[1 : n_cosines + 1] ** 2))
    return float(statistic), float(2 * stdtr(n_cosines, -abs(statistic)))


def _resampled_totals(losses: Floats, length: int) -> Floats:
    """Return the totals of (origin, model) in circular block bootstraps, as (resample, model)."""
    n = len(losses)
    wrapped = np.vstack([np.zeros_like(losses[:1]), losses, losses[:length]])
    running = np.cumsum(wrapped, axis=0)
    block_totals = running[length : length + n] - running[:n]
    starts = np.random.default_rng(0).integers(n, size=(max(round(n / length), 1), _RESAMPLES))
    return np.asarray(sum(block_totals[chosen] for chosen in starts))


def ratio_interval(losses: Floats, reference: int, horizon: int, coverage: float) -> Floats:
    """Bound each model's RMSE as a share of the reference's, from (origin, model) squared errors.

    Returns (low or high, model), by a block bootstrap. Few blocks understate the spread and leave
    it uncertain, so the bounds are stretched as Student's t stretches the normal distribution.
    """
    n = len(losses)
    if n <= horizon:
        return np.full((2, losses.shape[1]), np.nan)
    # Losses are taken to be related while their forecasts overlap, and for n^(1/3) steps more.
    related_steps = horizon - 1 + ceil(np.cbrt(n))
    length = min(2 * related_steps + 1, n // 2)
    n_blocks = n / length
    tail = (1 - coverage) / 2
    degrees = _OVERLAP_GAIN * (n_blocks - 1)
    stretch = stdtrit(degrees, tail) / ndtri(tail) * np.sqrt(n_blocks / (n_blocks - 1))

    def ratios(totals: Floats) -> Floats:
        return np.sqrt(totals / totals[..., [reference]])

    # Where the reference makes no error, a ratio is infinite or undefined.
    with warnings.catch_warnings(action="ignore"):
        found = ratios(losses.sum(axis=0))
        resampled = ratios(_resampled_totals(losses, length))
        bounds = np.nanquantile(resampled, [tail, 1 - tail], axis=0, method="nearest")
        stretched = found * (bounds / found) ** stretch
    return np.where(np.isnan(stretched), bounds, stretched)


@dataclass(frozen=True, eq=False)
class Comparison:
    """Several models' forecasts from the same origins, and their scores.

    Attributes
    ----------
    forecasts : DataFrame
        Indexed by `station`, `origin` and `date`: `actual`, a column for each model, and the
        baselines, all cumulative.
    reference : str
        The model that the others are tested against.
    horizon : int
        The steps between origins over which forecasts overlap.
    title : str
        The question, for the heading of a table or a plot.
    weighted : bool
        Whether `scores` has a second block, in which each error is weighted by the movement.
    unit : str or None
        The target's unit, if the table says it.
    known_ahead : tuple of str
        The triggers whose measured coming values some model was given.
    """

    forecasts: pd.DataFrame
    reference: str
    horizon: int
    title: str = "Models"
    weighted: bool = False
    unit: str | None = None
    known_ahead: tuple[str, ...] = ()

    @classmethod
    def from_backtests(
        cls, results: Mapping[Any, pd.DataFrame], reference: Any = None, **fields: Any
    ) -> Self:
        """Compare backtests on the forecasts that all of them made.

        Parameters
        ----------
        results : dict of str to DataFrame
            From `backtest`, by the model's name. The first gives the baselines.
        reference : str, optional
            The first name by default; it may be a baseline.
        **fields : dict
            Other attributes, such as `title`.

        Returns
        -------
        Comparison
            The shared forecasts.
        """
        tables = {
            str(name): (rows if "station" in rows else rows.assign(station="")).set_index(KEYS)
            for name, rows in results.items()
        }
        check_names(list(results), reference)
        first = next(iter(tables.values()))
        models = {name: rows["forecast"] for name, rows in tables.items()}
        joined = pd.concat({"actual": first["actual"], **models}, axis=1, join="inner")
        joined = joined.join(first[BASELINES]).sort_index()
        if joined.empty:
            raise ValueError("The backtests have no station, origin and date in common.")
        if failed := list(joined.columns[~np.isfinite(joined).all()]):
            raise ValueError(f"{failed} gave forecasts that are not finite.")
        fields.setdefault("horizon", int(first["ahead"].max()))
        if "unit" in first:
            fields.setdefault("unit", first["unit"].iloc[0] or None)
        known = [name for rows in results.values() for name in rows.attrs.get("known_ahead", ())]
        fields.setdefault("known_ahead", tuple(dict.fromkeys(known)))
        return cls(joined, str(next(iter(results)) if reference is None else reference), **fields)

    def _scores(self, weights: pd.Series) -> pd.DataFrame:
        errors = self.forecasts.drop(columns="actual").sub(self.forecasts["actual"], axis=0)
        # Stations share their weather, so all rows of one origin count as one piece of evidence.
        losses = (errors**2).mul(weights, axis=0).groupby("origin").sum()
        rmse = np.sqrt(losses.sum() / weights.sum())
        reference = losses.columns.get_loc(self.reference)
        low, high = ratio_interval(losses.to_numpy(), reference, self.horizon, _COVERAGE)
        tests = [diebold_mariano(losses[m], losses[self.reference], self.horizon) for m in losses]
        scores = {
            "rmse": rmse,
            "mae": errors.abs().mul(weights, axis=0).sum() / weights.sum(),
            "relative_rmse": rmse / rmse["no_change"],
            "ratio": rmse / rmse[self.reference],
            "low": pd.Series(low, rmse.index),
            "high": pd.Series(high, rmse.index),
            "p_value": pd.Series([p_value for _, p_value in tests], rmse.index),
        }
        apart = (scores["low"] > 1) | (scores["high"] < 1)
        scores["clear"] = apart & (scores["p_value"] < 1 - _COVERAGE)
        return pd.DataFrame(scores).rename_axis("model")

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each model and baseline.

        `rmse` and `mae` are in the target's units, and `relative_rmse` is a share of that of "no
        change". `ratio` is the RMSE as a share of the reference's; `low` and `high` bound it at
        95% by a block bootstrap over origins, and `p_value` is from `diebold_mariano`. The two
        can disagree where a few surges make most of the error; a difference is `clear` if both
        find it. Each row is tested alone: among many, some will look clear by chance.
        """
        moved = (self.forecasts["actual"] - self.forecasts["no_change"]).abs()
        plain = self._scores(pd.Series(1.0, moved.index))
        if not self.weighted:
            return plain
        return pd.concat({"plain": plain, "weighted": self._scores(moved)}, names=["error"])

    @property
    def n_origins(self) -> int:
        """The dates from which all models forecast."""
        return int(self.forecasts.index.get_level_values("origin").nunique())

    @property
    def assumption(self) -> str:
        """A sentence on what live use would not know, or "" if there is nothing."""
        if not self.known_ahead:
            return ""
        triggers = ", ".join(map(str, self.known_ahead))
        return f"Assumes a perfect weather forecast: the measured future of {triggers} was given."

    def __repr__(self) -> str:
        heading = f"{self.title}: {self.n_origins} origins, against {self.reference!r}"
        if self.unit:
            heading += f", in {self.unit}"
        lines = [heading, self.assumption, self.scores.round(3).to_string()]
        return "\n".join(filter(None, lines))


def check_names(names: list[Any], reference: Any) -> None:
    """Refuse names that would collide in the table of forecasts, or an unknown reference."""
    texts = list(map(str, names))
    if not texts or len({*texts, "actual", *BASELINES}) < len(texts) + 1 + len(BASELINES):
        raise ValueError(
            f"Give at least one model, under distinct names other than 'actual' and {BASELINES}, "
            f"which are always included; got {texts}."
        )
    if reference is not None and str(reference) not in (*texts, *BASELINES):
        raise ValueError(f"reference={reference!r} is not among {[*texts, *BASELINES]}.")
