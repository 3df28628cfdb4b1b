"""Score a population's positions through scikit-learn, at the least cost."""

from collections.abc import Callable, Hashable
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.base import clone

from slopecast._utils import Floats
from slopecast.model_selection._space import SearchSpace

# The quantiles of the resource at which a candidate is judged.
_STAGES = (1 / 64, 1 / 16, 1 / 4, 1.0)
# The first stage ranks poorly and the second is cheap, so the runner-up gets a chance too.
_FIRST_STAGE_PLACES = 2
_RETRIES = 3


class Scoreboard:
    """An objective that never fits a candidate twice, and can drop hopeless ones early."""

    def __init__(self, search: Any, space: SearchSpace, evaluate: Callable[..., Any]) -> None:
        resource = search.resource
        if resource is not None and resource not in space.names:
            raise ValueError(f"resource={resource!r} is not among the searched {space.names}.")
        self.search = search
        self.space = space
        self.evaluate = evaluate
        self.resource_axis = None if resource is None else space.names.index(resource)
        self.costs: dict[Hashable, float] = {}
        self.claimed: set[Hashable] = set()
        self.first_stage_costs: list[float] = []
        self.least_cost = np.inf
        self.left_out: list[dict[str, Any]] = []
        self.failure = ""
        self.generation = 0

    def claim(self, position: Floats) -> bool:
        """Say whether a position's candidate is new, and mark it as taken."""
        key, _ = self.space.decode(position)
        is_new = key not in self.claimed and key not in self.costs
        self.claimed.add(key)
        return is_new

    def __call__(self, positions: Floats) -> Floats:
        """Return each position's cost; with a resource, the least of its stages."""
        if self.resource_axis is None:
            return self._look_up(positions)
        costs = np.full(len(positions), np.inf)
        # The others are judged against the start, so it is never cut short.
        is_start = np.array([self.space.is_start(position) for position in positions])
        costs[is_start] = self._look_up(positions[is_start])
        running = np.flatnonzero(~is_start)
        for stage in _STAGES:
            if not len(running):
                break
            wanted = positions[running, self.resource_axis]
            capped = positions[running]
            capped[:, self.resource_axis] = np.minimum(wanted, stage)
            found = self._look_up(capped)
            cut = self.least_cost = min(self.least_cost, found.min())
            if stage == _STAGES[0]:
                self.first_stage_costs += list(found)
                cut = sorted(self.first_stage_costs)[:_FIRST_STAGE_PLACES][-1]
            costs[running] = np.minimum(costs[running], found)
            running = running[(wanted > stage) & (found <= cut)]
        return costs

    def _look_up(self, positions: Floats) -> Floats:
        decoded = [self.space.decode(position) for position in positions]
        new: dict[Hashable, dict[str, Any]] = {}
        for key, candidate in decoded:
            if key not in self.costs:
                new.setdefault(key, candidate)
        if new:
            self.costs.update(zip(new, self._score(list(new.values())), strict=True))
        return np.array([self.costs[key] for key, _ in decoded])

    def _evaluate(self, candidates: list[dict[str, Any]]) -> Any:
        extra = {"generation": [self.generation] * len(candidates)}
        if self.space.start is not None:
            extra["is_start"] = [candidate is self.space.own for candidate in candidates]
        # Dask cancels the fits if a worker stops while it holds the only copy of their rows.
        for _ in range(_RETRIES):
            with suppress(CancelledError):
                return self.evaluate(candidates, more_results=extra)
        return self.evaluate(candidates, more_results=extra)

    def _score(self, candidates: list[dict[str, Any]]) -> Floats:
        try:
            results = self._evaluate(candidates)
        except ValueError as error:
            # scikit-learn gives up when every fit of a call fails, but other calls may succeed.
            # Its only other errors here are a fit's own, if asked for, and an unknown parameter.
            if self.search.error_score == "raise":
                raise
            for candidate in candidates:
                clone(self.search.estimator).set_params(**clone(candidate, safe=False))
            self.left_out += candidates
            self.failure = str(error)
            return np.full(len(candidates), np.inf)
        scores = results.get("mean_test_score", results.get(f"mean_test_{self.search.refit}"))
        if scores is None:
            raise ValueError("With several metrics, set refit to the one that guides the search.")
        newest = scores[-len(candidates) :]
        return np.where(np.isnan(newest), np.inf, -newest)
