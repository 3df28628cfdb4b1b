"""Find a site's threshold for one speed, score it on later dates, and say whether it stands."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
import pandas as pd
from sklearn.base import clone

from slopecast._utils import Flags, Floats, Integers, standardise
from slopecast.model_selection import ForecastSplit
from slopecast.records import DAYS_PER_YEAR
from slopecast.thresholds._chart import ChanceChart
from slopecast.thresholds._classifier import FEWEST_STEPS, TriggerThresholdClassifier
from slopecast.thresholds._season import SIGNIFICANT, harmonics
from slopecast.thresholds._steps import SpeedLimit, Steps

# The later half of the record is scored in three parts, each after a new fit on all before it.
_LATER = ForecastSplit(3, test_size=1 / 6)
# Unless the user chooses, the first of these chances whose threshold catches this share of passes.
_CHANCES, _LEAST_CAUGHT = (0.5, 0.25, 0.1), 1 / 3
_SEASON_HARMONICS = 3
# A trigger keeps a season if the time of year explains this share of its variance.
_SEASONAL = 0.2
# With fewer steps there are too few slides for any trigger to be significant.
_SHORTEST_RECORD = 36


class Verdict(Enum):
    """Whether a record supports a threshold, or the first reason that it does not."""

    SUPPORTED = auto()
    TOO_SHORT = auto()
    SELDOM_PASSED = auto()
    ALWAYS_PASSED = auto()
    UNRELATED = auto()
    NOT_REACHED = auto()
    FAILED_LATER = auto()


@dataclass(frozen=True)
class Score:
    """Counts of steps: all, those that passed the speed, and those beyond a threshold."""

    steps: int
    passes: int
    hits: int
    false_alarms: int

    @classmethod
    def of(cls, is_beyond: Flags, passed: Flags) -> "Score":
        """Count the steps."""
        counts = passed, is_beyond & passed, is_beyond & ~passed
        return cls(len(passed), *(int(flags.sum()) for flags in counts))

    @property
    def time_above(self) -> float:
        """The share of the steps that were beyond the threshold."""
        return (self.hits + self.false_alarms) / self.steps


@dataclass(frozen=True, eq=False)
class Threshold:
    """What a record shows about one limit on speed.

    Attributes
    ----------
    model : TriggerThresholdClassifier
        Fitted on the whole record, with a threshold for each trigger on its own.
    steps : array of int
        The steps that could be judged. The last `score.steps` of them are the later dates.
    is_beyond : array of bool
        Which of them are beyond the threshold of `model`.
    score, season_score : Score
        On the later dates, of a threshold and of a season that were fitted on earlier ones.
    adds_up : bool
        Whether the chart shows that rain and drawdown add up, which `model` cannot.
    share_a_season : bool
        Whether rain and drawdown cannot be told apart.
    """

    limit: SpeedLimit
    verdict: Verdict
    model: TriggerThresholdClassifier
    chart: ChanceChart
    steps: Integers
    is_beyond: Flags
    score: Score
    season_score: Score
    adds_up: bool
    share_a_season: bool

    @property
    def offered(self) -> pd.DataFrame:
        """The rows of `thresholds_` that a site may adopt; none is beyond the record."""
        table = self.model.thresholds_
        return table[(table["threshold"] <= table["highest"]) & (self.verdict == Verdict.SUPPORTED)]


def _fit(
    model: TriggerThresholdClassifier, X: pd.DataFrame, shares: Floats, chance: float | None
) -> TriggerThresholdClassifier:
    """Fit to the shares of the limit, at the user's chance or the highest that is of use."""
    passed = shares >= 1
    fitted = clone(model).set_params(chance=chance or _CHANCES[0]).fit(X, passed, shares)
    if chance is not None or not passed.any():
        return fitted
    at_passes = fitted.predict_proba(X[passed])[:, 1]
    useful = [c for c in _CHANCES if c > passed.mean() and np.mean(at_passes > c) >= _LEAST_CAUGHT]
    if useful and useful[0] != fitted.chance:
        fitted.set_params(chance=useful[0]).fit(X, passed, shares)
    return fitted


def _seasonal(waves: Floats, known: Floats) -> Floats:
    """Return the season of some values, which are known for the first rows of `waves`."""
    return waves @ np.linalg.lstsq(waves[: len(known)], known, rcond=1e-2)[0]


def _score_later(
    model: TriggerThresholdClassifier,
    X: pd.DataFrame,
    shares: Floats,
    waves: Floats,
    chance: float | None,
) -> tuple[Score, Score]:
    """Score the threshold, and the season that had been raised for as much of the time."""
    passed = shares >= 1
    by_threshold, by_season, later = [], [], []
    for train, test in _LATER.split(X):
        fitted = _fit(model, X.iloc[train], shares[train], chance)
        by_threshold.append(fitted.predict(X.iloc[test]))
        share = fitted.predict(X.iloc[train]).mean() or passed[train].mean()
        season = _seasonal(waves, passed[train].astype(float)).round(9)
        edge = np.quantile(season[train], 1 - share)
        by_season.append((season[test] >= edge) & (share > 0))
        later.append(passed[test])
    outcome = np.concatenate(later)
    return Score.of(np.concatenate(by_threshold), outcome), Score.of(
        np.concatenate(by_season), outcome
    )


def _verdict(model: TriggerThresholdClassifier, passed: Flags, score: Score) -> Verdict:
    if len(passed) < _SHORTEST_RECORD:
        return Verdict.TOO_SHORT
    if passed.sum() < FEWEST_STEPS:
        return Verdict.SELDOM_PASSED
    if passed.mean() > 1 / 2 and not model.supported_:
        return Verdict.ALWAYS_PASSED
    if model.thresholds_["p_value"].min() > SIGNIFICANT:
        return Verdict.UNRELATED
    if not model.supported_:
        return Verdict.NOT_REACHED
    # A threshold that is raised at random catches the same share of passes as of time.
    if score.passes >= FEWEST_STEPS and score.hits <= score.time_above * score.passes:
        return Verdict.FAILED_LATER
    return Verdict.SUPPORTED


def _share_a_season(model: TriggerThresholdClassifier, X: pd.DataFrame, waves: Floats) -> bool:
    """Say whether both triggers keep a season, and not both have shown more than that."""
    p_values = model.thresholds_["p_value"]
    if len(p_values) < 2 or p_values.max() <= SIGNIFICANT:
        return False
    seasons = _seasonal(waves, standardise(model.loads(X).rank().to_numpy().T).T)
    by_chance = waves.shape[1] / len(waves)
    return bool(seasons.var(axis=0).min() >= _SEASONAL + by_chance)


def find_threshold(site: Steps, limit: SpeedLimit, chance: float | None = None) -> Threshold:
    """Fit and score the threshold beyond which any of a site's stations passes its limit."""
    steps, X, shares = site.windows(limit)
    passed = shares >= 1
    rain = [name for name in site.triggers if site.readings.roles[name].is_amount]
    reservoir = [name for name in site.triggers if name not in rain]
    # A site file limits each sensor on its own, so that is the threshold to offer and to score.
    either = TriggerThresholdClassifier(rain, reservoir, combine="either")
    model = charted = _fit(clone(either).set_params(combine="auto"), X, shares, chance)
    if charted.combine_ == "sum":
        model = _fit(either, X, shares, chance)
        if not model.loads(X).equals(charted.loads(X)):
            charted = model
    waves = harmonics(site.time[steps] / DAYS_PER_YEAR, _SEASON_HARMONICS)
    score, season_score = _score_later(either, X, shares, waves, chance)
    return Threshold(
        limit=limit,
        verdict=_verdict(model, passed, score),
        model=model,
        chart=ChanceChart.of(charted, X, passed),
        steps=steps,
        is_beyond=model.predict(X),
        score=score,
        season_score=season_score,
        adds_up=charted is not model,
        share_a_season=_share_a_season(model, X, waves),
    )
