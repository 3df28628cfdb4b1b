"""The chance that each station passes each limit of its plan within the forecast.

The forecaster gives the chance of a movement from the newest reading. So a limit on velocity, or on
displacement over a period, becomes the movement made by keeping its pace up to some step, and its
chance is the highest over those steps. Limits on acceleration have no such form, and are left out.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from slopecast._utils import Floats, even_sample
from slopecast.monitor._assessment import Assessment
from slopecast.motion import CLEAR
from slopecast.records import Clock

if TYPE_CHECKING:
    from slopecast.forecaster import SlopeForecaster

# The steps that are tried, from the shortest that counts to the last.
_MOST_STEPS = 5
# Months differ in length, so a step may fall short of a period by this share and still cover it.
_SLACK = 0.1


@dataclass(frozen=True)
class _Course:
    """A station's readings and the steps ahead of them. Times are in the numbers of `clock`.

    `noise` is the standard error of a difference between two readings.
    """

    clock: Clock
    time: Floats
    values: Floats
    step: float
    horizon: int
    noise: float

    def moved_in(self, length: float) -> float:
        """Return the movement over so long a time up to the newest reading."""
        return abs(self.values[-1] - np.interp(self.time[-1] - length, self.time, self.values))

    def movements(self, limit: Any) -> Iterator[tuple[int, float]]:
        """Yield steps ahead, each with the movement by then that passes a row of the plan."""
        # As in the alerts, a limit with no period is over a day, and must be clear of the noise.
        period, least = max(float(self.clock.in_days), self.step), CLEAR * self.noise
        if pd.notna(limit.period):
            period, least = self.clock.duration(limit.period), 0.0
        pace = limit.limit if limit.quantity == "velocity" else limit.limit / period
        first = int(np.clip(math.ceil(period / self.step - _SLACK), 1, self.horizon))
        for ahead in first + even_sample(self.horizon - first + 1, _MOST_STEPS):
            coming = ahead * self.step
            if limit.quantity == "displacement" and pd.isna(limit.period):
                yield ahead, limit.limit - self.moved_in(np.inf)
            else:
                needed = max(pace * max(coming, period), least)
                yield ahead, needed - self.moved_in(max(period - coming, 0))


def limits_as_movements(
    assessment: Assessment, forecast: pd.DataFrame, readings: Mapping[Any, pd.Series]
) -> pd.DataFrame:
    """Return each `station`, step `ahead` and `limit` on movement, by the plan's row numbers."""
    clock = assessment.site.clock
    plan = assessment.plan[assessment.plan["quantity"] != "acceleration"]
    ends = forecast.drop_duplicates("station", keep="last")
    ends = ends[ends["station"].isin(plan["station"])]
    spans = clock.numbers(ends["date"]) - clock.numbers(ends["origin"])
    measured = assessment.alerts.dropna(subset="velocity_error").groupby("station").last()
    noises = (measured["velocity_error"] * measured["period"]).reindex(ends["station"]).fillna(0)
    courses = {}
    for name, horizon, span in zip(ends["station"], ends["ahead"], spans, strict=True):
        time, values = clock.numbers(readings[name].index), readings[name].to_numpy()
        courses[name] = _Course(clock, time, values, span / horizon, horizon, noises[name])
    rows = [
        (limit.Index, limit.station, *movement)
        for limit in plan.itertuples()
        if limit.station in courses
        for movement in courses[limit.station].movements(limit)
    ]
    return pd.DataFrame(rows, columns=["row", "station", "ahead", "limit"]).set_index("row")


def chances_of_passing(
    model: "SlopeForecaster",
    table: pd.DataFrame,
    assessment: Assessment,
    movements: pd.DataFrame,
    scenario: Any,
) -> pd.DataFrame:
    """Return the plan with each limit's `probability`, which is 1 if it needs no more movement."""
    probability = np.ones(len(movements))
    is_ahead = (movements["limit"] > 0).to_numpy()
    asked = movements[is_ahead].reset_index(drop=True)
    if assessment.site.stations is None:
        asked["station"] = str(model.target)
    if len(asked):
        found = model.predict_exceedance(table, asked, scenario=scenario)
        probability[is_ahead] = found["probability"]
    highest = pd.Series(probability, movements.index).groupby(level=0).max()
    return assessment.plan.loc[highest.index].assign(probability=highest)
