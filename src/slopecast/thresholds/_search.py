"""Choose the sensor, the period and the delay of each trigger, and which triggers count."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from slopecast._utils import Flags, Floats, snap, standardise
from slopecast.thresholds._curve import Curve, fit_curve, log_likelihood, promise
from slopecast.thresholds._season import SIGNIFICANT, RowDates

RAIN, DRAWDOWN = "rain", "drawdown"
# Each length that is tried is at most this many times the one before, or one step longer.
_PERIOD_RATIO, _DELAY_RATIO, _TESTED_RATIO = 1.06, 1.4, 1.15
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
class Found:
    """The chosen fit, and the best load and the p-value of each trigger, in it or not."""

    fit: Fit
    loads: dict[str, Load]
    p_values: dict[str, float]


@dataclass(frozen=True, eq=False)
class Search:
    """The sensors of each trigger, and the training rows."""

    sensors: Mapping[str, Sequence[str]]
    totals: Totals
    passed: Floats
    speed: Floats
    calendar: RowDates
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

    def _p_value(self, trigger: str, rows: Flags | slice = slice(None)) -> float:
        """Test a trigger over all of its sensors and periods."""
        loads = [
            Load(trigger, sensor, period)
            for sensor in self.sensors[trigger]
            for period in _lengths(len(self.totals[sensor]) - 1, _TESTED_RATIO)
        ]
        standard = snap(standardise(sizes(loads, self.totals)[rows].T))
        calendar = replace(self.calendar, position=self.calendar.position[rows])
        return calendar.p_value(standard, self.passed[rows], self.speed[rows])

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

    def _short_of(self, fit: Fit, at: int) -> Flags:
        """Flag the rows whose passes one load of a fit leaves unexplained."""
        return fit.loads[at].of(self.totals) < fit.curve.middle[at]

    def _pair(self, first: Fit, second: str, combine: str) -> Fit:
        """Choose the second trigger's load beside the first, and then the first's again."""
        both = self._best(second, first.loads, self._short_of(first, 0))
        both = self._best(first.loads[0].trigger, both.loads[1:], self._short_of(both, 1))
        if combine == "either":
            return both
        summed = self._fit(both.loads, adds_up=True)
        return summed if combine == "sum" or self._is_clearly_better(summed, both) else both

    def run(self, combine: str) -> Found:
        """Return the plainest fit that the rows call for."""
        alone = {trigger: self._best(trigger) for trigger in self.sensors}
        p_values = {trigger: self._p_value(trigger) for trigger in self.sensors}
        # One that has shown more than the season goes first, however well the season fits.
        first, *rest = sorted(
            alone, key=lambda t: (p_values[t] > SIGNIFICANT, -alone[t].log_likelihood)
        )
        best, constant = alone[first], self._fit([])
        for second in rest:
            rows = self._short_of(best, 0)
            if p_values[first] <= SIGNIFICANT < p_values[second] and rows.any():
                # The first trigger's passes would drown those of the second.
                p_values[second] = self._p_value(second, rows)
            both = self._pair(best, second, combine)
            # A trigger that may be no more than the season must earn its place twice over.
            if self._is_clearly_better(both, best, 1 if p_values[second] <= SIGNIFICANT else 2):
                best = both
        if not self._is_clearly_better(best, constant) and p_values[first] > SIGNIFICANT:
            best = constant
        loads = {load.trigger: load for fit in (*alone.values(), best) for load in fit.loads}
        return Found(best, loads, p_values)
