"""Turn past out-of-sample errors into intervals and probabilities."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import stdtrit

from slopecast._utils import Flags, Floats, Integers, compiled, even_sample
from slopecast.intervals._errors import Forecast, PastErrors

# With very few errors the conformal rule asks for an infinite interval. It then gets the one that
# leaves out this part of the allowed share.
_LEAST_TAIL = 0.25

METHODS = ("conformal", "laplace")
DIRECTIONS = ("either", "up", "down")

# An error's weight fades over this many steps, and it is forgotten after eight times as many.
_MEMORY_STEPS = 150
_FORGOTTEN_STEPS = 8 * _MEMORY_STEPS
# It also falls, as a bell curve, when the slope was more or less active by a factor of exp(0.7).
_ACTIVITY_BAND = 0.7
_PRIOR_ROWS = 200
# The whole site's errors join each station's own: a sample of them, each counting for half a row.
_SITE_ROWS = 200
_SITE_ROW_WEIGHT = 0.5
_ORIGINS_AT_ONCE = 256


@compiled
def _allowed_outside(total: float, coverage: float) -> float:
    """Return the weight of past errors that may lie outside the interval.

    The coming error counts as one more row, of unknown size, so the errors inside must weigh
    coverage * (total + 1). With n equal weights that is the ceil((n + 1) coverage)-th smallest.
    """
    conformal = total - coverage * (total + 1)
    return max(conformal, _LEAST_TAIL * (1 - coverage) * total)


@compiled
def _walk_down(
    sizes: Floats,
    largest_first: Integers,
    read_at: Floats,
    weights: Floats,
    origins: Floats,
    coverage: float,
) -> Floats:
    radius = np.full((len(origins), len(sizes)), np.nan)
    for row in range(len(origins)):
        for step in range(len(sizes)):
            total = 0.0
            for error in range(sizes.shape[1]):
                total += weights[row, error] * (read_at[step, error] <= origins[row])
            allowed = _allowed_outside(total, coverage)
            outside = 0.0
            for error in largest_first[step]:
                if read_at[step, error] <= origins[row]:
                    outside += weights[row, error]
                    if outside > allowed:
                        radius[row, step] = sizes[step, error]
                        break
    return radius


def conformal_radius(
    errors: Floats, read_at: Floats, weights: Floats, origins: Integers, coverage: float
) -> Floats:
    """Return the size of error that a share `coverage` of the known errors stays within.

    From the largest error down, errors are left outside for as long as their weight is allowed.
    The first that cannot be is the radius.

    Parameters
    ----------
    errors : ndarray of shape (n_errors, n_steps)
        NaN where there was no reading.
    read_at : ndarray of shape (n_errors, n_steps)
        The grid position at which each error became known. No earlier origin uses it.
    weights : ndarray of shape (n_origins, n_errors)
        How many rows each error counts for, at each origin.
    origins : ndarray of shape (n_origins,)
        The grid positions to forecast from.
    coverage : float

    Returns
    -------
    ndarray of shape (n_origins, n_steps)
    """
    is_missing = np.isnan(errors)
    sizes = np.ascontiguousarray(np.where(is_missing, 0, np.abs(errors)).T)
    read_at = np.ascontiguousarray(np.where(is_missing, np.inf, read_at).T)
    largest_first = np.argsort(-sizes)
    return _walk_down(sizes, largest_first, read_at, weights, origins.astype(float), coverage)


@dataclass(frozen=True)
class Prior:
    """Errors to expect before any are seen, and the rows of real ones that they are `worth`."""

    errors: Floats
    worth: float

    @classmethod
    def of(cls, freedom: int, worth: float) -> Self:
        """Take Student's t, with 90% within one spread. Less `freedom` makes heavier tails."""
        shares = (np.arange(_PRIOR_ROWS) + 0.5) / _PRIOR_ROWS
        return cls(stdtrit(freedom, shares) / stdtrit(freedom, 0.95), worth)


# For spreads that are only a rule of thumb.
WEAK_PRIOR = Prior.of(freedom=3, worth=8)


@dataclass(frozen=True)
class Asked:
    """Forecasts to calibrate, and the errors of their own stations, in order of station.

    Errors may be later than an origin: each is used only from the step at which it was read.
    They say nothing of a row that `is_unprecedented`, whose spreads are taken at their word.
    `may_fail` flags the (row, step ahead) at which no bound is a ceiling.
    """

    forecast: Forecast
    station: Integers
    position: Integers
    errors: PastErrors
    error_station: Integers
    is_unprecedented: Flags | bool = False
    may_fail: Flags | bool = False


@dataclass(frozen=True)
class _Pool:
    """The errors that bear on some of the asked rows."""

    rows: Integers
    paths: Floats  # (error, step ahead)
    read_at: Floats  # (error, step ahead)
    weights: Floats  # (row, error)


@dataclass(frozen=True)
class Calibration:
    """What a model's out-of-sample errors say about the whole site.

    `ConformalRegressor` and `SlopeForecaster` both get their intervals, of either kind, from here.
    """

    steps_ahead: Integers
    site_errors: PastErrors
    mean_miss: Floats
    usual_spread: Floats
    prior: Prior

    @classmethod
    def of(
        cls,
        forecast: Forecast,
        actual: Floats,
        position: Integers,
        steps_ahead: Integers,
        *,
        prior: Prior = WEAK_PRIOR,
        share_errors: bool = False,
    ) -> Self:
        """Summarise tested forecasts. With `share_errors`, each station learns from them all."""
        miss = np.abs(actual - forecast.point)
        count = (~np.isnan(miss)).sum(axis=0)
        mean_miss = np.nansum(miss, axis=0) / np.where(count > 0, count, np.nan)

        spreads = (forecast.above + forecast.below) / 2
        lively = spreads[(spreads > 0).all(axis=1)]
        fallback = np.nan_to_num(_laplace_quantile(mean_miss, 0.9))
        usual_spread = np.median(lively, axis=0) if len(lively) else fallback

        tested = np.flatnonzero(~np.isnan(miss).all(axis=1))
        shared = tested[even_sample(len(tested), _SITE_ROWS if share_errors else 0)]
        errors = PastErrors.of(forecast[shared], actual[shared], position[shared], _SITE_ROW_WEIGHT)
        return cls(steps_ahead, errors, mean_miss, usual_spread, prior)

    def bounds(self, asked: Asked, coverage: float, method: str) -> Floats:
        """Return the movement, its lower bound and its upper bound, as (row, 3, step ahead)."""
        point = asked.forecast.point
        if method == "laplace":
            if np.isnan(self.mean_miss).any():
                raise ValueError(
                    "The record is too short for a Laplace interval: no forecast was tested."
                )
            half_width = _laplace_quantile(self.mean_miss, coverage)
            return np.stack([point, point - half_width, point + half_width], axis=1)

        forecast = self._with_a_spread(asked.forecast)
        radius = np.empty_like(point)
        for pool in self._pools(asked, forecast.activity):
            origins = asked.position[pool.rows]
            radius[pool.rows] = conformal_radius(
                pool.paths, pool.read_at, pool.weights, origins, coverage
            )
        return np.stack([point, forecast.at(-radius), forecast.at(radius)], axis=1)

    def exceedance(self, asked: Asked, limits: Floats, n_steps: Integers, direction: str) -> Floats:
        """Return the chance of passing each limit within its `n_steps`; all are (row, limit).

        Each past path of errors is replayed around the forecast, and those that pass are counted.
        """
        if direction not in DIRECTIONS or not (limits > 0).all():
            raise ValueError(
                f"limit must be above 0 and direction one of {DIRECTIONS}; got {limits.min():g} "
                f"and {direction!r}."
            )
        forecast = self._with_a_spread(asked.forecast)
        chances = np.empty(limits.shape)
        for pool in self._pools(asked, forecast.activity):
            for row, weights in zip(pool.rows, pool.weights, strict=True):
                furthest = _furthest(forecast[row].at(pool.paths), direction)
                known = ~np.isnan(furthest) & (pool.read_at <= asked.position[row])
                passes = known & (furthest > limits[row, :, None, None])
                # Half an outcome on each side: so few errors cannot show that anything is certain.
                by_step = (weights @ passes + 0.5) / (weights @ known + 1)
                # Fewer errors have been read for a later step, but it cannot be less likely.
                by_step = np.maximum.accumulate(by_step, axis=1)
                chances[row] = by_step[np.arange(len(by_step)), n_steps[row] - 1]
        return chances

    def _with_a_spread(self, forecast: Forecast) -> Forecast:
        """Lend the usual spread to a window with no movement, which has none of its own."""
        below = np.where(forecast.below > 0, forecast.below, self.usual_spread)
        above = np.where(forecast.above > 0, forecast.above, self.usual_spread)
        return Forecast(forecast.point, below, above)

    def _pools(self, asked: Asked, activity: Floats) -> Iterator[_Pool]:
        """Go station by station; those with no errors of their own can go together."""
        first = np.searchsorted(asked.error_station, asked.station, side="left")
        stop = np.searchsorted(asked.error_station, asked.station, side="right")
        group = np.where(stop > first, asked.station, -1)
        is_usual = ~np.broadcast_to(asked.is_unprecedented, len(group))
        order = np.lexsort((asked.position, group))
        for rows in np.split(order, np.flatnonzero(np.diff(group[order])) + 1):
            errors = asked.errors[first[rows[0]] : stop[rows[0]]] + self.site_errors
            for start in range(0, len(rows), _ORIGINS_AT_ONCE):
                block = rows[start : start + _ORIGINS_AT_ONCE]
                origins = asked.position[block]
                yield self._pool(block, errors, origins, activity[block], is_usual[block])

    def _pool(
        self,
        rows: Integers,
        errors: PastErrors,
        origins: Integers,
        activity: Floats,
        is_usual: Flags,
    ) -> _Pool:
        """Favour errors that are recent, and were made when the slope was about as active."""
        is_in_reach = errors.position > origins.min() - _FORGOTTEN_STEPS
        errors = errors[is_in_reach & (errors.position < origins.max())]
        age = np.maximum(origins[:, None] - errors.position, 0)
        unlike = (activity[:, None] - errors.activity) / _ACTIVITY_BAND
        weights = errors.weight * np.exp(-age / _MEMORY_STEPS - unlike**2 / 2)
        weights *= (age < _FORGOTTEN_STEPS) & is_usual[:, None]

        prior_paths = np.repeat(self.prior.errors[:, None], len(self.steps_ahead), axis=1)
        prior_weights = np.full((len(rows), _PRIOR_ROWS), self.prior.worth / _PRIOR_ROWS)
        read_at = errors.position[:, None] + self.steps_ahead
        return _Pool(
            rows,
            np.vstack([errors.paths, prior_paths]),
            np.vstack([read_at, np.full_like(prior_paths, -np.inf)]),
            np.hstack([weights, prior_weights]),
        )


def _laplace_quantile(mean_miss: Floats, coverage: float) -> Floats:
    """Return the half-width -b ln(1 - coverage), b being the mean absolute miss."""
    return np.asarray(-mean_miss * np.log(1 - coverage))


def _furthest(paths: Floats, direction: str) -> Floats:
    """Return how far each path has gone by each step; NaN from its first missing reading."""
    moved = {"either": np.abs(paths), "up": paths, "down": -paths}[direction]
    return np.maximum.accumulate(moved, axis=1)
