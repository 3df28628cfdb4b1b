"""What is said of a threshold, on the page, in its table and on the console."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from slopecast._utils import counted
from slopecast.report._text import MONTH, amount, number, period
from slopecast.thresholds import PERCENTILE, RAIN, SIGNIFICANT, Score, Steps, Threshold, Verdict

_FEW_LATER_PASSES = 10
_NEARLY = 0.9
_REASONS = {
    Verdict.TOO_SHORT: "it has only {steps} that can be judged, and that is too few to test one",
    Verdict.SELDOM_PASSED: "the speed was passed in {passes}, which is too few to learn from",
    Verdict.ALWAYS_PASSED: "the speed was passed most of the time. Choose a higher --speed",
    Verdict.UNRELATED: "the fast steps follow {triggers} no more than the season and chance would",
    Verdict.NOT_REACHED: "the fast steps follow {triggers}, but no amount that it has seen divides "
    "them from the rest at a chance of {chance:.0%}. Try another --chance, --speed or --step",
    Verdict.FAILED_LATER: "one that was fitted on earlier dates did no better than chance later",
}


def length(site: Steps, steps: int) -> str:
    """Write so many steps as a time."""
    months = site.days / MONTH
    return period(steps * site.days, in_months=math.isclose(months, round(months), rel_tol=1e-6))


def speed_unit(site: Steps) -> str:
    """Return the unit of the speeds."""
    return f"{site.readings.units[site.readings.columns[0]] or 'units'}/day"


def load_name(site: Steps, trigger: str, row: Any) -> str:
    """Name a row of `thresholds_`, as in "rain_mm in 3 days"."""
    what = row["sensor"] if trigger == RAIN else f"Fall of {row['sensor']}"
    delay = f", ending {length(site, row['delay_steps'])} earlier" if row["delay_steps"] else ""
    return f"{what} in {length(site, row['period_steps'])}{delay}"


def heading(site: Steps, threshold: Threshold) -> str:
    """Name the speed."""
    limit = threshold.limit
    speed = "each station's limit" if limit.speed is None else amount(limit.speed, speed_unit(site))
    origin = f", the {PERCENTILE}th percentile of the site's speeds" if limit.is_percentile else ""
    return f"{speed} over {length(site, site.span(limit.days))}{origin}"


def finding(site: Steps, threshold: Threshold) -> str:
    """Give the threshold, or the reason that there is none."""
    model = threshold.model
    if threshold.verdict != Verdict.SUPPORTED:
        reason = _REASONS[threshold.verdict].format(
            steps=counted(len(threshold.steps), "step"),
            passes=counted(threshold.chart.passed.sum(), "step"),
            triggers=" or ".join(site.triggers),
            chance=model.chance,
        )
        return f"The record supports no threshold: {reason}."
    parts = []
    for trigger, row in threshold.offered.iterrows():
        size = amount(row["threshold"], site.readings.units[row["sensor"]])
        what = f"{row['sensor']} reaches" if trigger == RAIN else f"{row['sensor']} falls by"
        late = f" (the slope answers {length(site, row['delay_steps'])} later)"
        parts.append(
            f"{what} {size} in {length(site, row['period_steps'])}{late * bool(row['delay_steps'])}"
        )
    if threshold.adds_up:
        return f"The best limits on each alone are passed once {', or '.join(parts)}."
    return f"The chance of passing it is over {model.chance:.0%} once {', or '.join(parts)}."


def _counts(score: Score) -> str:
    alarms = counted(score.false_alarms, "false alarm")
    return f"{counted(score.hits, 'hit')} and {alarms}, raised {score.time_above:.0%} of the time"


def later_score(threshold: Threshold) -> str:
    """Give the score on later dates."""
    score = threshold.score
    name = "threshold" if threshold.verdict == Verdict.SUPPORTED else "best try"
    return (
        f"On later dates, {score.passes} of {score.steps} steps passed the speed. The {name} "
        f"had {_counts(score)}; the season alone, {_counts(threshold.season_score)}."
    )


def _trigger_cautions(site: Steps, threshold: Threshold) -> Iterator[str]:
    for trigger, row in threshold.model.thresholds_.iterrows():
        sensor = row["sensor"]
        if trigger not in threshold.offered.index:
            yield (
                f"The record shows no threshold on {sensor}. That does not make any {trigger} safe."
            )
            continue
        if row["period_steps"] + row["delay_steps"] > _NEARLY * site.history:
            yield f"The period of {sensor} is about the longest that was tried, and may be longer."
        if row["p_value"] > SIGNIFICANT:
            yield (
                f"The threshold on {sensor} improves the fit, but may only stand for the time of "
                f"year (p = {number(row['p_value'], 2)})."
            )
    if others := [s for s in site.triggers if s not in set(threshold.model.thresholds_["sensor"])]:
        yield f"{', '.join(others)} fitted less well, and may move the slope too."


def cautions(site: Steps, threshold: Threshold) -> Iterator[str]:
    """Yield what a reader must know before relying on the finding."""
    if threshold.chart.passed.any() and not site.is_clear_of_noise(threshold.limit):
        yield (
            "The readings often go uphill at this speed too, so some of its passes are noise. Give "
            "the limit a longer period, or choose a longer --step."
        )
    if threshold.share_a_season:
        yield (
            "Rain and drawdown keep the same seasons every year, and cannot be told apart: what "
            "is put down to one may be the work of the other."
        )
    if threshold.verdict != Verdict.SUPPORTED:
        return
    yield from _trigger_cautions(site, threshold)
    if threshold.adds_up:
        yield (
            "Rain and drawdown add up here, as the chart's shades show. A site file limits each on "
            "its own. Both at once can move the slope while each is under its limit."
        )
    n_passes = np.sum(site.shares_of(threshold.limit)[threshold.steps[0] :] >= 1)
    n_judged = threshold.chart.passed.sum()
    if n_judged < _NEARLY * n_passes:
        yield (
            f"{n_passes - n_judged} of the {n_passes} passes are left out, since too little of the "
            "weather before them was read."
        )
    score, season = threshold.score, threshold.season_score
    if score.passes < _FEW_LATER_PASSES:
        yield f"It is hardly tested: only {counted(score.passes, 'later step')} passed the speed."
    if 2 * score.hits < score.passes:
        yield "It missed most of the later passes, so weather under it is no assurance."
    # Each is judged by its hits, as a share of all steps that were either fast or raised.
    ours, seasons = (s.hits / max(s.passes + s.false_alarms, 1) for s in (score, season))
    if seasons > ours:
        yield "On later dates the season alone did better."
