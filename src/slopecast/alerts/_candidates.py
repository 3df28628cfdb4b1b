"""A station's levels under other limits, from what has been measured for its own."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from slopecast._utils import Integers
from slopecast.alerts._findings import Finding
from slopecast.alerts._judgement import Judgement, Policy, calm_levels, persistent
from slopecast.alerts._levels import WATCH, Cause
from slopecast.alerts._limits import Limit
from slopecast.alerts._plan import (
    Reach,
    fixed_speeds,
    measure_limit,
    reach,
    threshold,
    unless_overruled,
)


def _raised_by(findings: Iterable[Finding], levels: Integers) -> Integers:
    """Raise the levels that are shown, in the first row, and those that await confirmation."""
    for finding in findings:
        own = levels[int(finding.cause == Cause.UNCONFIRMED)]
        own[finding.rows] = np.maximum(own[finding.rows], finding.level)
    return levels


def candidate_levels(
    judgement: Judgement, plans: list[list[Limit]], policy: Policy
) -> Iterator[tuple[Integers, Integers]]:
    """Yield the `level` and `if_true` that `judge` would give at each reading, for each plan."""
    evidence = judgement.evidence
    track, millimetres = evidence.motion.track, policy.millimetres if policy.own_rules else None
    calm = calm_levels(len(track.time), policy.own_rules)
    learned = _raised_by(judgement.learned, np.array([calm, np.zeros_like(calm)]))
    with_fixed: dict[Any, Integers] = {(): learned}
    reaches: dict[Any, Reach] = {}
    for plan in plans:
        fixed = tuple(unless_overruled(plan, millimetres)) if millimetres else ()
        if fixed not in with_fixed:
            findings = fixed_speeds(evidence, plan, policy.clock)
            with_fixed[fixed] = _raised_by(findings, learned.copy())
        shown, if_true = with_fixed[fixed].copy()
        for limit in plan:
            key = limit.quantity, limit.period
            if key not in reaches:
                reaches[key] = reach(evidence, measure_limit(track, limit, policy.clock))
            for level, size in limit.by_level.items():
                least = threshold(track, limit, size)
                np.maximum(shown, (reaches[key].sure >= least) * np.int8(level), out=shown)
                leaps = np.where(reaches[key].may_be_movement, np.int8(level), np.int8(WATCH))
                np.maximum(if_true, (reaches[key].if_true >= least) * leaps, out=if_true)
        if policy.persistence is not None:
            shown = persistent(shown, policy.persistence)
        yield judgement.trust.in_force(shown, if_true)[0], if_true
