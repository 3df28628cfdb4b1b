"""Map the unit cube onto a space of hyper-parameters."""

from collections.abc import Hashable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy.stats import loguniform, randint, uniform

from slopecast._utils import Floats

# The quantile function is infinite, or below the support, at exactly 0 and 1.
_EDGE = 1e-9
# A range whose bounds are this many times apart is searched on a log scale.
_WIDE_RATIO = 100


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _range(name: str, low: float, high: float) -> Any:
    if not -np.inf < low < high < np.inf:
        raise ValueError(
            f"{name!r} must be a finite range (low, high), not {(low, high)!r}. To try just these "
            f"two values, give a list."
        )
    if isinstance(low, Integral) and isinstance(high, Integral):
        return randint(low, high + 1)
    if low > 0 and high >= _WIDE_RATIO * low:
        return loguniform(low, high)
    return uniform(low, high - low)


def _axis(name: str, values: Any) -> Any:
    """Return a distribution or a list of values."""
    if isinstance(values, tuple) and len(values) == 2 and all(map(_is_number, values)):
        return _range(name, *values)
    is_listed = isinstance(values, Sequence | np.ndarray) and not isinstance(values, str)
    if hasattr(values, "ppf") or (is_listed and len(values)):
        return values
    raise ValueError(
        f"{name!r} must be a range (low, high), a non-empty list or a SciPy distribution with a "
        f"ppf method, not {values!r}."
    )


def _value_at(axis: Any, share: float) -> Any:
    if not hasattr(axis, "ppf"):
        return axis[int(share * len(axis))]
    return int(axis.ppf(share)) if hasattr(axis, "pmf") else float(axis.ppf(share))


def _share_of(axis: Any, value: Any) -> float:
    """Return where a value, or the nearest to it, lies on an axis; the middle if nowhere."""
    if hasattr(axis, "ppf"):
        if not _is_number(value):
            return 0.5
        return float(axis.cdf(value) - (axis.pmf(value) / 2 if hasattr(axis, "pmf") else 0))

    def distance(entry: Any) -> float:
        if _is_number(entry) and _is_number(value):
            return float(abs(entry - value))
        return 0 if _identity(entry) == _identity(value) else np.inf

    distances = np.array([distance(entry) for entry in axis])
    return float((distances.argmin() + 0.5) / len(axis)) if distances.min() < np.inf else 0.5


def _identity(value: Any) -> Hashable:
    """Return what equal values share. 1 and 1.0 differ, as they do to many estimators."""
    if isinstance(value, tuple | list):
        return tuple(map(_identity, value))
    if isinstance(value, np.generic):
        value = value.item()
    return (type(value).__name__, value) if np.isscalar(value) else id(value)


class SearchSpace:
    """Ranges, distributions and lists by parameter name, or several such dicts to choose between.

    Given an estimator's `own` parameters, the position `start` stands for exactly those, even
    where they lie outside the space.
    """

    def __init__(
        self,
        distributions: Mapping[str, Any] | Sequence[Mapping[str, Any]],
        own: Mapping[str, Any] | None = None,
    ) -> None:
        grids = [distributions] if isinstance(distributions, Mapping) else list(distributions)
        if not grids:
            raise ValueError("param_distributions is an empty list.")
        self.grids = [{name: _axis(name, grid[name]) for name in grid} for grid in grids]
        self.names = sorted({name for grid in grids for name in grid})
        self.n_dims = max(len(self.names) + (len(grids) > 1), 1)
        self.own = {name: own[name] for name in self.names if own and name in own}
        self.start = None if own is None else self._locate(self.own)

    def _locate(self, candidate: Mapping[str, Any]) -> Floats:
        position = np.full(self.n_dims, 0.5 / len(self.grids))
        for name, value in candidate.items():
            axis = next(grid[name] for grid in self.grids if name in grid)
            position[self.names.index(name)] = _share_of(axis, value)
        # Off the very bounds, where another bird may come to rest.
        return np.clip(position, _EDGE, 1 - _EDGE)

    def is_start(self, position: Floats) -> bool:
        """Say whether a position stands for the estimator's own parameters."""
        return self.start is not None and np.array_equal(position, self.start)

    def decode(self, position: Floats) -> tuple[Hashable, dict[str, Any]]:
        """Return a key that equal candidates share, and the candidate."""
        candidate = self.own
        if not self.is_start(position):
            shares = np.clip(position, _EDGE, 1 - _EDGE)
            # With several dicts, the last axis chooses between them.
            grid = self.grids[int(shares[-1] * len(self.grids))]
            candidate = {
                name: _value_at(axis, shares[self.names.index(name)]) for name, axis in grid.items()
            }
        settings = self.own | candidate
        return frozenset((name, _identity(settings[name])) for name in settings), candidate
