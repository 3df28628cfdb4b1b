"""Judge one station: the highest level of any guard, the sensor's health, and then the hold."""

from dataclasses import dataclass

import numpy as np

from slopecast._utils import Flags, Floats, Integers, compiled_exactly
from slopecast.alerts._findings import FIRST_JUDGED, Evidence, Finding
from slopecast.alerts._history import FASTER
from slopecast.alerts._levels import JUMP, LATE, NO_DATA, NORMAL, OK, VERDICT, WATCH, Cause
from slopecast.alerts._limits import QUANTITIES, TIME_POWERS, Limit
from slopecast.alerts._plan import Measured, fixed_speeds, measure_limit, the_plan
from slopecast.alerts._speeding import Rises, running_away, unusual_rise, unusual_speed
from slopecast.motion import (
    CLEAR,
    LEAST_READINGS,
    SLACK,
    YOUNG_SHARE,
    Motion,
    Records,
    Track,
    in_any,
    lengths,
    measure,
    one_later,
    signed,
)
from slopecast.records import Clock

# A level falls one step after this many days without support: one round of weekly readings. In a
# younger record it is the record's age. A wire that was set back is reported for as long, if it
# then shows movement.
_HOLD = 7.0
# Any other undeclared jump is reported for this many days, so that a monthly review meets it.
_JUMP_HOLD = 30.0


@dataclass(frozen=True)
class Policy:
    """What is the same for every station. `millimetres` makes one unit, if speeds are known."""

    clock: Clock
    millimetres: float | None
    own_rules: bool
    persistence: int | None


def _ask_guards(
    evidence: Evidence, plan: list[Measured], policy: Policy
) -> tuple[list[Finding], list[Finding]]:
    """Return what each guard finds, and those findings that no limit bears on."""
    findings = list(the_plan(evidence, plan))
    running: list[Finding] = []
    unusual: list[Finding] = []
    if policy.own_rules:
        if rises := Rises.of(evidence):
            running += running_away(evidence, rises)
            unusual += unusual_rise(evidence, rises)
        unusual += unusual_speed(evidence)
        fixed = fixed_speeds(evidence, [found.limit for found in plan], policy.clock)
        findings += [*running, *fixed, *unusual]
    return [finding for finding in findings if len(finding.rows)], running + unusual


def calm_levels(n_readings: int, own_rules: bool) -> Integers:
    """Return the levels if no guard finds anything. The first readings are too few to tell."""
    levels = np.full(n_readings, NORMAL, dtype=np.int8)
    levels[: LEAST_READINGS - 1 if own_rules else FIRST_JUDGED] = NO_DATA
    return levels


def _calm_verdicts(present: Records, plan: list[Measured], own_rules: bool) -> Records:
    """Return what holds if no guard finds anything. Under a limit, velocity is over its period."""
    verdicts = np.zeros(len(present), VERDICT)
    verdicts["level"] = levels = calm_levels(len(present), own_rules)
    verdicts["cause"] = Cause.QUIET if own_rules else Cause.WITHIN_LIMITS
    verdicts["cause"][levels == NO_DATA] = Cause.YOUNG
    verdicts["velocity"], verdicts["period"] = present["velocity"], present["period"]
    if shown := _shown_limit(plan):
        verdicts["velocity"][1:], verdicts["period"][1:] = shown.as_read[1:], shown.period[1:]
    return verdicts


def _shown_limit(plan: list[Measured]) -> Measured | None:
    on_velocity = [found for found in plan if found.limit.quantity == "velocity"]
    return min(on_velocity, key=lambda found: found.limit.period is not None, default=None)


def _enter(verdicts: Records, finding: Finding) -> None:
    """Enter a finding where it is the highest so far, or where it doubts that all is calm."""
    rows, shown = finding.rows, verdicts["level"][finding.rows]
    if finding.cause == Cause.UNCONFIRMED:
        is_taken = (shown <= NORMAL) & (verdicts["if_true"][rows] <= finding.level)
        verdicts["if_true"][rows] = np.maximum(verdicts["if_true"][rows], finding.level)
    else:
        is_taken = shown < finding.level
        verdicts["level"][rows[is_taken]] = finding.level
    rows = rows[is_taken]
    verdicts["cause"][rows] = finding.cause
    verdicts["quantity"][rows] = QUANTITIES.index(finding.quantity)
    verdicts["measured"][rows] = finding.measured[is_taken]
    verdicts["span"][rows] = finding.span[is_taken]
    verdicts["against"][rows] = finding.against


def _show_leaps(verdicts: Records, track: Track, rows: Integers, has_limit: bool) -> None:
    """The guards leave a sudden leap out, but a calm verdict's velocity must not hide it."""
    rows = rows[verdicts["cause"][rows] < Cause.YOUNG]
    verdicts["cause"][rows] = Cause.LEAP
    if not has_limit:
        period = np.maximum(track.intervals[rows], 1)
        before = [np.interp(track.time[rows] - period, track.time, c) for c in track.leaps.settled]
        moved = track.leaps.newest[:, rows] + track.leaps.leap[:, rows] - before
        verdicts["velocity"][rows] = signed(moved) / period
        verdicts["period"][rows] = period


def _finish_velocity(verdicts: Records, motion: Motion, plan: list[Measured]) -> None:
    """Show a velocity that passed a limit as the station's, and put rates in the clock's unit."""
    track, present = motion.track, motion.present
    passed = (verdicts["against"] > 0).nonzero()[0]
    quantities = verdicts["quantity"][passed]
    on_velocity = passed[quantities == QUANTITIES.index("velocity")]
    verdicts["velocity"][on_velocity] = verdicts["measured"][on_velocity]
    verdicts["period"][on_velocity] = verdicts["span"][on_velocity]
    error = np.divide(track.step_error, verdicts["period"], out=verdicts["velocity_error"])
    np.copyto(error, present["error"], where=verdicts["period"] == present["period"])
    if track.day != 1:
        for name in ("velocity", "velocity_error", "usual_velocity"):
            verdicts[name] /= track.day
        for name in ("period", "span"):
            verdicts[name] *= track.day
        powers = np.array([TIME_POWERS[quantity] for quantity in QUANTITIES])
        verdicts["measured"][passed] /= track.day ** powers[quantities]

    verdicts["limit"] = np.nan
    if shown := _shown_limit(plan):
        sizes = np.array(list(shown.limit.by_level.values()))
        reached = np.searchsorted(sizes, np.fmax(np.abs(verdicts["velocity"]), 0), side="right")
        verdicts["limit"] = sizes[np.maximum(reached - 1, 0)]
        own = on_velocity[verdicts["cause"][on_velocity] == Cause.PAST_LIMIT]
        verdicts["limit"][own] = verdicts["against"][own]


def persistent(levels: Integers, persistence: int) -> Integers:
    """Lower each level to the highest that `persistence` readings in a row have shown."""
    lasting = before = levels
    for _ in range(min(persistence - 1, len(levels))):
        before = one_later(before)
        lasting = np.minimum(lasting, np.maximum(before, NORMAL))
    return lasting


def _has_moved_since(track: Track, first: int, stop: int) -> Flags:
    """Flag the readings from `first` to `stop` by which the sensor has clearly moved again."""
    moved = lengths(track.leaps.newest[:, first:stop] - track.leaps.settled[:, first, None])
    is_clear = moved > CLEAR * track.step_error[first:stop]
    is_clear[0] = False
    return np.logical_or.accumulate(is_clear)


def _report_jumps(verdicts: Records, track: Track, acknowledged: Flags) -> Flags:
    """Mark a sudden leap as it arrives; and a jump until it expires, returns or is signed off.

    Returns where a sensor is known to be live in spite of a jump. A wire that has snapped jumps as
    one that was set back does, but then shows no movement.
    """
    leaps, time = track.leaps, track.time
    sizes = lengths(leaps.leap * leaps.is_sudden)
    # A fine sensor shows slips that are no more than an ordinary day's movement.
    ordinary = np.nan_to_num(verdicts["usual_velocity"]) * np.minimum(YOUNG_SHARE * time, 1)
    is_reported = sizes > FASTER * ordinary * track.day
    reported = np.arange(len(time)) * is_reported
    is_live = np.zeros(len(time), dtype=bool)

    jumps = np.flatnonzero(in_any(leaps.jump))
    is_return = in_any(leaps.is_return)
    sign_offs = np.append(np.flatnonzero(acknowledged), len(time))
    for i, following in zip(jumps, [*jumps[1:], 0], strict=False):
        if is_return[i] or not is_reported[i]:
            continue
        soonest, stop = np.searchsorted(time, time[i] + np.array([_HOLD, _JUMP_HOLD]) * (1 + SLACK))
        is_live[i:stop] = _has_moved_since(track, int(i), stop)
        # A wire can be set back only by about what it has run out.
        is_within_reach = sizes[i] < 2 * np.linalg.norm(leaps.settled[:, i])
        is_set_back = is_within_reach and not leaps.may_be_movement[:, i].any()
        if is_set_back and is_live[soonest:stop].any():
            stop = soonest + is_live[soonest:stop].argmax()
        stop = min(stop, sign_offs[np.searchsorted(sign_offs, i, "right")])
        if is_return[following]:
            stop = min(stop, following + 1)
        reported[i:stop] = np.maximum(reported[i:stop], i)
    rows = np.flatnonzero(reported)
    verdicts["health"][rows] = JUMP
    verdicts["fault_at"][rows] = reported[rows]
    verdicts["jump"][rows] = sizes[reported[rows]]
    return is_live


@compiled_exactly
def hold(
    levels: Integers, time: Floats, is_live: Flags, has_changed: Flags, acknowledged: Flags
) -> Integers:
    """Keep a raised level until it has lacked support for `_HOLD`, and then lower it one step.

    That time counts only while the sensor is known to be live, and the step is taken only at a
    reading that differs from the one before. Returns the reading that supports each level.
    """
    supported_at = np.arange(len(time))
    unsupported_for = 0.0
    for i in range(1, len(time)):
        shown = max(levels[i], NORMAL)
        held = NO_DATA if acknowledged[i] else levels[i - 1]
        source = supported_at[i - 1]
        if is_live[i]:
            unsupported_for += time[i] - time[i - 1]
            if has_changed[i] and unsupported_for >= min(_HOLD, time[source]) * (1 - SLACK):
                unsupported_for = 0.0
                held -= 1
        if held > shown:
            levels[i], supported_at[i] = held, source
        else:
            unsupported_for = 0.0
    return supported_at


@dataclass(frozen=True)
class Trust:
    """How far a station's sensor can be believed at each reading, whatever its limits are."""

    track: Track
    is_live: Flags
    is_suspect: Flags
    acknowledged: Flags

    def in_force(self, shown: Integers, if_true: Integers) -> tuple[Integers, Integers]:
        """Return the levels in force, and the reading that supports each.

        A doubt is `watch` for as long as it lasts, and is not held.
        """
        track, levels = self.track, shown.copy()
        levels[track.is_partial & (levels == NORMAL)] = NO_DATA
        supported_at = hold(levels, track.time, self.is_live, track.has_changed, self.acknowledged)
        is_in_doubt = (if_true >= WATCH) | self.is_suspect
        return np.maximum(levels, np.int8(WATCH) * is_in_doubt), supported_at


@dataclass(frozen=True)
class Judgement:
    """A `VERDICT` for each reading, and what would be the same under any other limits."""

    verdicts: Records
    evidence: Evidence
    learned: list[Finding]
    trust: Trust


def judge(track: Track, limits: list[Limit], acknowledged: Flags, policy: Policy) -> Judgement:
    """Judge each reading. `acknowledged` marks the first after each sign-off."""
    # 1. The highest level that any guard gives. None sees another's answer.
    motion = measure(track)
    evidence = Evidence(motion, policy.millimetres)
    plan = [measure_limit(track, limit, policy.clock) for limit in limits]
    findings, learned = _ask_guards(evidence, plan, policy)
    verdicts = _calm_verdicts(motion.present, plan, policy.own_rules)
    verdicts["usual_velocity"] = evidence.history.usual
    for finding in findings:
        _enter(verdicts, finding)
    is_guessed = in_any(track.leaps.is_sudden)
    if len(leaps := is_guessed.nonzero()[0]):
        _show_leaps(verdicts, track, leaps, has_limit=_shown_limit(plan) is not None)
    _finish_velocity(verdicts, motion, plan)
    shown = verdicts["level"]
    if policy.persistence is not None:
        shown = persistent(shown, policy.persistence)
        verdicts["cause"][shown < verdicts["level"]] = Cause.NOT_PERSISTENT

    # 2. Whether the sensor can be believed.
    health = verdicts["health"]
    health[track.is_partial] = LATE
    is_live = health == OK
    if len(leaps):
        has_moved = _report_jumps(verdicts, track, acknowledged)
        is_live &= (health == OK) | has_moved
        # The movement under a leap is a guess: no evidence of calm, then or at the next reading.
        is_live &= ~is_guessed & ~one_later(is_guessed)
    trust = Trust(track, is_live, (health == JUMP) & policy.own_rules, acknowledged)

    # 3. The level in force.
    verdicts["level"], verdicts["supported_at"] = trust.in_force(shown, verdicts["if_true"])
    return Judgement(verdicts, evidence, learned, trust)
