"""Who is asked for a forecast: the default's experts, or the user's one estimator."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from slopecast._utils import Floats
from slopecast.forecaster._experts import (
    EarlierYears,
    NetworkMember,
    PastReadings,
    ResponseMember,
    season,
    slowed,
    steady,
)
from slopecast.intervals import WEAK_PRIOR, ByRow, Forecast, Prior, activity_spread
from slopecast.records import DAYS_PER_YEAR
from slopecast.windows import MIN_READINGS, Cutter, Rows, Scenario, WindowModel

# The weights of a record with no evidence. An expert that does not apply to a record is left out.
PRIOR_WEIGHTS = {
    "pretrained": 0.33,
    "pretrained_median": 0.19,
    "steady": 0.14,
    "slowed": 0.14,
    "season": 0.05,
    "response": 0.15,
}
# Too little movement is the dangerous error. With its interval reaching this much further the way
# that a slope is going, one reading in twenty passes that end, as it should.
_FORWARD_REACH = 1.6
# The network's long tail is longer than real slopes bear out, so each side of its interval moves
# this far toward the geometric mean of the two.
_EVENING = 0.6
# Nor is a side wider than this many times what the same season has shown in earlier years.
_YEARS_MARGIN = 1.25
# The forward reach is for rare surges, so most errors are a small part of these spreads.
_NETWORK_PRIOR = Prior.of(freedom=2, worth=100)
_ACTIVITY_HISTORY = 64


@dataclass(frozen=True)
class Opinions(ByRow):
    """Each expert's movement as (row, step ahead, expert), and the forecast that sets spreads.

    Misses are measured against `width`, which at each step rests on no later step's scenario.
    """

    points: Floats
    width: Floats
    reference: Forecast


class DefaultPanel:
    """The default's experts. None learns from after an origin, so all errors are out of sample."""

    interval_prior = _NETWORK_PRIOR
    is_default = True
    required: Sequence[Any] = ()

    def __init__(self, cutter: Cutter, rows: Rows, horizon: int) -> None:
        self.horizon = horizon
        self.is_dated = cutter.readings.grid.steps_per_year is not None
        self.steps_per_year = cutter.readings.grid.steps_per_year or DAYS_PER_YEAR
        self.network = NetworkMember(cutter, rows, horizon)
        self.response = ResponseMember(cutter.readings, horizon, self.steps_per_year)
        absent = [] if self.is_dated else ["season"]
        absent += [] if self.response.drivers else ["response"]
        self.names = [name for name in PRIOR_WEIGHTS if name not in absent]
        prior = np.array([PRIOR_WEIGHTS[name] for name in self.names])
        self.prior = prior / prior.sum()
        read = {*self.network.roles, *self.response.drivers}
        self.heeded = [name for name in cutter.readings.columns[1:] if name in read]

    def consult(self, cutter: Cutter, rows: Rows, scenario: Scenario) -> Opinions:
        """Ask every expert. One that has no opinion about a row repeats the network's median."""
        mean, network = self.network.forecast(cutter, rows, scenario)
        median = network.point
        history = PastReadings(cutter.readings, rows)
        points = {
            "pretrained": mean,
            "pretrained_median": median,
            "steady": steady(history, self.horizon),
            "slowed": slowed(history, median, self.steps_per_year),
        }
        even = np.sqrt(network.below * network.above) ** _EVENING
        spreads = np.array([network.below, network.above]) ** (1 - _EVENING) * even
        if self.is_dated:
            earlier = EarlierYears.of(history, self.horizon, self.steps_per_year)
            points["season"] = season(earlier)
            # The network cannot know how alike this slope's years are.
            spreads = np.minimum(spreads, _YEARS_MARGIN * earlier.spread_about(mean))
        if self.response.drivers:
            points["response"] = self.response.forecast(cutter.readings, rows, scenario)
        stacked = np.stack([points[name] for name in self.names], axis=-1)
        stacked = np.where(np.isnan(stacked), median[..., None], stacked)

        is_rising = mean[:, -1:] > 0
        below, above = spreads * np.where([~is_rising, is_rising], _FORWARD_REACH, 1)
        return Opinions(stacked, network.below + network.above, Forecast(median, below, above))

    test = consult


class OwnPanel:
    """The user's estimator, as a panel of one."""

    interval_prior = WEAK_PRIOR
    is_default = False
    names = ["estimator"]
    prior = np.ones(1)

    def __init__(self, cutter: Cutter, rows: Rows, model: WindowModel, n_splits: int) -> None:
        self.horizon = model.horizon
        self.steps_per_year = cutter.readings.grid.steps_per_year or DAYS_PER_YEAR
        self.heeded = self.required = model.known_ahead
        self.n_splits = n_splits
        self.model = model.fit(cutter, cutter.labelled(rows, model.horizon))

    def _opinions(self, cutter: Cutter, rows: Rows, point: Floats) -> Opinions:
        steps = np.arange(1, self.horizon + 1)
        spread = activity_spread(cutter.windows(rows, _ACTIVITY_HISTORY)[:, 0], steps)
        return Opinions(point[..., None], 2 * spread, Forecast(point, spread, spread))

    def consult(self, cutter: Cutter, rows: Rows, scenario: Scenario) -> Opinions:
        """Forecast with the estimator as it was fitted on the whole record."""
        return self._opinions(cutter, rows, self.model.forecast(cutter, rows, scenario))

    def test(self, cutter: Cutter, rows: Rows, scenario: Scenario) -> Opinions:
        """Forecast `rows` period by period, each from a fit on earlier labels; NaN if none can."""
        training = cutter.labelled(cutter.origins(MIN_READINGS), self.horizon)
        point = np.full((len(rows), self.horizon), np.nan)
        dates = np.unique(rows.position)
        cuts = np.linspace(0, len(dates), self.n_splits + 2).astype(int)[1:]
        failure = None
        for start, stop in pairwise(np.append(dates, np.inf)[cuts]):
            before = training[training.position + self.horizon <= start]
            within = (rows.position >= start) & (rows.position < stop)
            if not within.any():
                continue
            try:
                fitted = copy(self.model).fit(cutter, before)
                point[within] = fitted.forecast(cutter, rows[within], {})
            except ValueError as error:
                # An early period may be too short for this estimator; later ones still count.
                failure = error
        if np.isnan(point).all():
            raise ValueError(
                f"The intervals cannot be calibrated: the estimator failed on each of the "
                f"{self.n_splits} earlier parts of the record. Add readings, or use the default "
                f"model. The last failure was: {failure}"
            ) from failure
        return self._opinions(cutter, rows, point)


Panel = DefaultPanel | OwnPanel
