"""The blend, as one algorithm.

For each origin of a station:

1. Every expert forecasts from the readings up to that origin.
2. The misses of the station's earlier *trials*, as far as they had been read, give its evidence.
3. The site's evidence is added: the mean over all stations, as it stood at the fit.
4. Bayes' rule turns that evidence and the prior into weights.
5. The forecast is the weighted mean, inside the spread of the reference forecast.

A trial is a forecast that is made only to be scored. Nothing after the fit passes between
stations, and nothing after an origin reaches it, so many origins can be served at once.

After n independent forecasts with normal errors of unknown size, Bayes' rule gives an expert

    weight = prior * loss ** (-n / 2)

where its loss is the sum of its squared misses. The *evidence* has each expert's loss, in a unit
that makes the first expert's equal to n. So pieces of evidence can be added, and a long, even
record outweighs the prior, while one with a single surge does not.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import softmax

from slopecast._utils import Flags, Floats, Integers, compiled_exactly, ratio
from slopecast.forecaster._panels import Opinions, Panel
from slopecast.intervals import Asked, ByRow, Calibration, Forecast, PastErrors
from slopecast.windows import Cutter, Rows

# A loss under this share of the first expert's is rounding.
_LEAST_LOSS = 1e-9

# Evidence fades over a year and a half, so that each season's last showing still counts, but over
# no fewer and no more steps than that takes in a monthly and in a daily record.
_MEMORY_YEARS = 1.5
_MEMORY_STEPS = (18, 550)
# A second, short memory notices a change of regime: two horizons, or a dozen steps if less.
_SHORT_MEMORY_HORIZONS = 2
_SHORT_MEMORY_STEPS = 12
# A miss counts by its square up to this share of the interval's width, and then in proportion.
_SURPRISE = 1 / 3
# That favours experts that leave surges out, so a forecast that fell short counts this many times.
_SHORTFALL = 1.5
# Where the blend departs from the reference, the interval's far end follows it in full, and its
# near end by this share of the way.
_NEAR_END_FOLLOWS = 0.4


@compiled_exactly
def gather_evidence(losses: Floats, station: Integers, position: Integers, memory: float) -> Floats:
    """Return the (row, expert) evidence, from the losses of each row's station's earlier rows.

    `losses` is (row, step ahead, expert), with NaN for none, in order of station and position.
    A loss counts from the step at which its reading is made, and then fades over `memory` steps.
    """
    n_rows, horizon, n_experts = losses.shape
    kept = np.exp(-1 / memory)
    evidence = np.zeros((n_rows, n_experts))
    totals = np.zeros(n_experts)
    first_squared = 0.0
    now = oldest = 0
    for row in range(n_rows):
        if row == 0 or station[row] != station[row - 1]:
            totals[:] = 0.0
            first_squared = 0.0
            now = position[row]
            oldest = row
        while now < position[row]:
            now += 1
            while position[oldest] < now - horizon:
                oldest += 1
            totals *= kept
            first_new = 0.0
            for earlier in range(oldest, row):
                loss = losses[earlier, now - position[earlier] - 1]
                if np.isnan(loss[0]):
                    continue
                first_new += loss[0]
                for expert in range(n_experts):
                    totals[expert] += loss[expert]
            first_squared = kept**2 * first_squared + first_new**2
        if first_squared > 0:
            # Kish's effective sample size; forecasts within one horizon share their surprises.
            n_independent = totals[0] ** 2 / first_squared / horizon
            for expert in range(n_experts):
                evidence[row, expert] = n_independent * totals[expert] / totals[0]
    return evidence


def weigh(evidence: Floats, prior: Floats) -> Floats:
    """Return the (row, expert) weights, which add up to 1. With no evidence they are the prior."""
    n_independent = evidence[:, :1]
    loss = np.maximum(ratio(evidence, n_independent), _LEAST_LOSS)
    return np.asarray(softmax(np.log(prior) - n_independent / 2 * np.log(loss), axis=1))


@dataclass(frozen=True)
class Trials(ByRow):
    """Forecasts and what came of them."""

    station: Integers
    position: Integers
    opinions: Opinions
    actual: Floats

    def losses(self) -> Floats:
        """Return what each miss costs, as (row, step ahead, expert). No one surge rules them."""
        points = self.opinions.points
        misses = points - self.actual[..., None]
        losses = ratio(misses**2, _SURPRISE * self.opinions.width[..., None] + np.abs(misses))
        # The first expert says which way the slope is going.
        return np.where(misses * points[..., :1] < 0, _SHORTFALL * losses, losses)

    def order(self) -> Integers:
        """Return the row numbers by station, and then by position."""
        return np.lexsort((self.position, self.station))


def _memory(panel: Panel) -> float:
    return float(np.clip(_MEMORY_YEARS * panel.steps_per_year, *_MEMORY_STEPS))


def _own_evidence(panel: Panel, trials: Trials) -> Floats:
    """Step 2, for trials in order of station and position."""
    losses = trials.losses()
    short_memory = float(min(_SHORT_MEMORY_HORIZONS * panel.horizon, _SHORT_MEMORY_STEPS))
    long, short = (
        gather_evidence(losses, trials.station, trials.position, memory)
        for memory in (_memory(panel), short_memory)
    )
    return long + short


def _combine(opinions: Opinions, evidence: Floats, prior: Floats) -> Forecast:
    """Steps 4 and 5. The interval widens as the blend departs from the reference."""
    point = np.einsum("rhe,re->rh", opinions.points, weigh(evidence, prior))
    reference = opinions.reference
    departure = point - reference.point
    below = reference.below + (1 - _NEAR_END_FOLLOWS) * np.maximum(departure, 0)
    above = reference.above + (1 - _NEAR_END_FOLLOWS) * np.maximum(-departure, 0)
    return Forecast(point, below, above)


def _mean_by(groups: Integers, evidence: Floats) -> Floats:
    """Replace each row by the mean over the rows of its group."""
    _, group, counts = np.unique(groups, return_inverse=True, return_counts=True)
    in_order = evidence[np.argsort(group, kind="stable")]
    totals = np.add.reduceat(in_order, np.cumsum(counts) - counts)
    return (totals / counts[:, None])[group]


@dataclass(frozen=True)
class Blend:
    """A panel's trials on the fitted record, and what they say about the site."""

    panel: Panel
    stations: pd.Index
    trials: Trials
    blended: Forecast
    site_evidence: Floats
    weights: Floats
    calibration: Calibration
    fitted_until: int
    origins_per_trial: int

    @classmethod
    def of(
        cls, panel: Panel, stations: pd.Index, trials: Trials, fitted_until: int, spacing: int
    ) -> Self:
        """Replay the blend over the trials of a fit, which gives its out-of-sample errors."""
        trials = trials[trials.order()]
        own = _own_evidence(panel, trials)
        blended = _combine(trials.opinions, own + _mean_by(trials.position, own), panel.prior)

        newest = own[np.diff(trials.station, append=-1) != 0]
        site_evidence = newest.mean(axis=0)
        calibration = Calibration.of(
            blended,
            trials.actual,
            trials.position,
            np.arange(1, panel.horizon + 1),
            prior=panel.interval_prior,
            share_errors=len(stations) > 1,
        )
        present = weigh(newest + site_evidence, panel.prior).mean(axis=0)
        # The newest trials have served their turn; a live forecast takes over from `fitted_until`.
        kept = trials.position < fitted_until
        parts = trials[kept], blended[kept], site_evidence, present, calibration
        return cls(panel, stations, *parts, fitted_until, spacing)

    def table(self) -> pd.DataFrame:
        """Return each expert's weight at the end of the fit, and its error over no change's."""
        is_read = ~np.isnan(self.trials.actual)
        actual = self.trials.actual[is_read]
        misses = self.trials.opinions.points[is_read] - actual[:, None]
        errors = np.sqrt((misses**2).sum(axis=0) / (actual @ actual or np.nan))
        columns = {"weight": self.weights, "relative_rmse": errors}
        return pd.DataFrame(columns, pd.Index(self.panel.names, name="member"))

    def _fitted_trials(self, cutter: Cutter) -> tuple[Trials, Forecast]:
        """Return the fit's trials for these stations, with the outcomes that have come since."""
        fitted_as = self.stations.get_indexer(cutter.readings.names)
        first = np.searchsorted(self.trials.station, fitted_as, side="left")
        counts = np.searchsorted(self.trials.station, fitted_as, side="right") - first
        station = np.repeat(np.arange(len(counts)), counts)
        rows = first[station] + np.arange(counts.sum()) - (np.cumsum(counts) - counts)[station]
        trials = replace(self.trials[rows], station=station)

        horizon = self.panel.horizon
        is_open = trials.position + horizon > self.fitted_until
        outcomes = cutter.labels(Rows(station, trials.position)[is_open], horizon)
        trials.actual[is_open] = np.where(np.isnan(outcomes), trials.actual[is_open], outcomes)
        return trials, self.blended[rows]

    def forecast(self, cutter: Cutter, new: Trials, is_asked: Flags) -> Asked:
        """Blend the `new` rows; those that are not trials have no `actual`.

        Returns the asked ones, in their order, with the errors that their intervals need.
        """
        earlier, earlier_blended = self._fitted_trials(cutter)
        trials = earlier + new
        order = trials.order()
        place = np.argsort(order)[len(earlier.station) :]
        own = _own_evidence(self.panel, trials[order])[place]
        since_fit = np.maximum(new.position - self.fitted_until, 0)
        site = np.exp(-since_fit / _memory(self.panel))[:, None] * self.site_evidence
        blended = _combine(new.opinions, own + site, self.panel.prior)

        all_blended: Any = earlier_blended + blended
        errors = PastErrors.of(all_blended, trials.actual, trials.position, self.origins_per_trial)
        scored = order[~np.isnan(trials.actual[order]).all(axis=1)]
        asked = blended[is_asked], new.station[is_asked], new.position[is_asked]
        return Asked(*asked, errors[scored], trials.station[scored])
