"""Choose the sensor, the period and the delay of each trigger, and which triggers count."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from slopecast._utils import Flags, Floats, snap, standardise
from slopecast.thresholds._curve import Curve, fit_curve, log_likelihood, promise
from slopecast.thresholds._season import SIGNIFICANT, Calendar

RAIN, DRAWDOWN = "rain", "drawdown"
# Each length that is tried is at most this many times the one before, or one step longer.
_PERIOD_RATIO, _DELAY_RATIO, _TESTED_RATIO = 1.06, 1.4, 1.5
_LONGEST_DELAY_SHARE = 1 / 4
_SHORTLIST = 3
# A richer fit must gain 1 in log-likelihood, and this for each e-fold of the steps searched.
_GAIN_PER_LOG = 0.75

# For each sensor, (step, row): the rain in, or the fall over, the newest 0, 1, 2, ... steps.
Totals = Mapping[str, Floats]


@dataclass(frozen=True)
class Load:
    """One sensor's rain or fall over `period` steps, which end `delay` steps before the newest."""

    trigger: str
    sensor: str
    period: int
    delay: int = 0

    def of(self, totals: Totals) -> Floats:
        """Return its size in each row. A reservoir that rises has no drawdown."""
        size = totals[self.sensor][self.delay + self.period] - totals[self.sensor][self.delay]
        return np.maximum(size, 0) if self.trigger == DRAWDOWN else size


def sizes(loads: Sequence[Load], totals: Totals) -> Floats:
    """Return the loads as (row, load)."""
    n_rows = next(iter(totals.values())).shape[1]
    return np.reshape([load.of(totals) for load in loads], (len(loads), n_rows)).T


def _lengths(longest: int, ratio: float) -> list[int]:
    lengths = [1]
    while lengths[-1] < longest:
        lengths.append(min(max(int(lengths[-1] * ratio), lengths[-1] + 1), longest))
    return lengths if longest else []


@dataclass(frozen=True, eq=False)
class Fit:
    """A curve over some loads, and how well it fits."""

    loads: tuple[Load, ...]
    curve: Curve
    log_likelihood: float
    redundancy: float


@dataclass(frozen=True, eq=False)
class Search:
    """The training rows, and the sensors of each trigger."""

    sensors: Mapping[str, Sequence[str]]
    totals: Totals
    passed: Floats
    calendar: Calendar
    max_delay: int | None

    def _candidates(self, trigger: str) -> list[Load]:
        loads = []
        for sensor in self.sensors[trigger]:
            steps = len(self.totals[sensor]) - 1
            latest = int(steps * _LONGEST_DELAY_SHARE) if self.max_delay is None else self.max_delay
            for delay in (0, *_lengths(min(latest, steps - 1), _DELAY_RATIO)):
                periods = _lengths(steps - delay, _PERIOD_RATIO)
                loads += [Load(trigger, sensor, period, delay) for period in periods]
        return loads

    def p_value(self, trigger: str, speed: Floats | None) -> float:
        """Test a trigger over all of its sensors and periods."""
        loads = [
            Load(trigger, sensor, period)
            for sensor in self.sensors[trigger]
            for period in _lengths(len(self.totals[sensor]) - 1, _TESTED_RATIO)
        ]
        standard = snap(standardise(sizes(loads, self.totals).T))
        return self.calendar.p_value(standard, self.passed, speed)

    def _fit(self, loads: Sequence[Load], adds_up: bool = False) -> Fit:
        values = sizes(loads, self.totals)
        curve = fit_curve(values, self.passed, adds_up)
        chance = curve.chance(values)
        redundancy = self.calendar.redundancy(self.passed - chance)
        return Fit(tuple(loads), curve, round(log_likelihood(chance, self.passed), 6), redundancy)

    def _is_clearly_better(self, richer: Fit, plainer: Fit, times: float = 1) -> bool:
        """Ask for more gain the more loads were tried, and the more the rows repeat each other."""
        n_tried = sum(len(totals) for totals in self.totals.values())
        needed = times * (1 + _GAIN_PER_LOG * np.log(n_tried)) * richer.redundancy
        return bool(richer.log_likelihood - plainer.log_likelihood > needed)

    def _best(self, trigger: str, beside: Sequence[Load] = (), rows: Flags | None = None) -> Fit:
        """Add a trigger's best load to those `beside` it. It has a delay only if that is clear."""
        among = slice(None) if rows is None or not rows.any() else np.flatnonzero(rows)
        passed = self.passed[among]
        ranked = sorted(
            self._candidates(trigger),
            key=lambda load: -round(promise(load.of(self.totals)[among], passed), 6),
        )

        def best_of(loads: list[Load]) -> Fit:
            fits = (self._fit([*beside, load]) for load in loads[:_SHORTLIST])
            return max(fits, key=lambda fit: fit.log_likelihood)

        prompt = best_of([load for load in ranked if not load.delay])
        if not ranked[0].delay:
            return prompt
        delayed = best_of([load for load in ranked if load.delay])
        return delayed if self._is_clearly_better(delayed, prompt) else prompt

    def _joined(self, fit: Fit, kept: Load, trigger: str) -> Fit:
        """Keep one load of a fit, and choose the other trigger's from the passes that it leaves."""
        at = fit.loads.index(kept)
        return self._best(trigger, [kept], kept.of(self.totals) < fit.curve.middle[at])

    def run(self, combine: str, p_values: Mapping[str, float]) -> tuple[Fit, dict[str, Load]]:
        """Return the plainest fit that the rows call for, and each trigger's best load."""
        alone = {trigger: self._best(trigger) for trigger in self.sensors}
        loads = {trigger: fit.loads[0] for trigger, fit in alone.items()}
        # One that has shown more than the season goes first, however well the season fits.
        first, *rest = sorted(
            alone, key=lambda t: (p_values[t] > SIGNIFICANT, -alone[t].log_likelihood)
        )
        best, constant = alone[first], self._fit([])
        for second in rest:
            both = self._joined(best, loads[first], second)
            both = self._joined(both, both.loads[1], first)
            if combine != "either":
                summed = self._fit(both.loads, adds_up=True)
                if combine == "sum" or self._is_clearly_better(summed, both):
                    both = summed
            # A trigger that may be no more than the season must earn its place twice over.
            if self._is_clearly_better(both, best, 1 if p_values[second] <= SIGNIFICANT else 2):
                best = both
        if not self._is_clearly_better(best, constant) and p_values[first] > SIGNIFICANT:
            best = constant
        return best, loads | {load.trigger: load for load in best.loads}
