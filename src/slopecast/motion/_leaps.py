"""Tell a sensor's spikes and jumps from movement.

A reading far from where the recent pace would have put it is a *leap*. The next one settles it:

- If that comes back, it was a *spike*.
- If it goes on, it was movement, whichever way it went.
- If it stays, and was large, it is a *jump*: a sensor that was knocked, set back or wrapped, or a
  slip. A jump like the one before, which the slope has not made up for in between, is movement.
"""

from typing import NamedTuple

import numpy as np

from slopecast._utils import Flags, Floats, compiled_exactly
from slopecast.motion._noise import DIFFERENT, SLACK

# Even heavy-tailed noise seldom leaps by this many standard errors. Such a leap is reported.
_SUDDEN = 6.0
# On a moving slope, a leap forward is also this many times the recent steps.
_RECENT_STEPS = 2.0
# Movement goes on if the next step is surprising by this share of the leap.
_FOLLOW_ON = 1 / 4
# The pace is taken over at least this many steps, and over as many times the newest interval.
_PACE_STEPS = 5
# Jumps up to this many days apart belong together. Yearly resets are further apart.
_JUMP_MEMORY = 90.0


class Leaps(NamedTuple):
    """One sensor's readings, sorted. The next settles `settled`, `jump`, `is_spike`, `is_slip`.

    Attributes
    ----------
    settled
        The movement, without spikes, jumps and declared offsets.
    newest
        The same as each reading arrived, with a leap left out.
    leap
        The size of a leap, or of a declared offset; else 0.
    jump
        The size of a jump; else 0.
    is_sudden, is_return
        Whether a leap is large enough to be reported; and whether it takes back the last jump.
    is_spike, is_slip
        Whether it came back; and whether it stayed, and is movement since it repeats a jump.
    may_be_movement
        Whether a leap is the slope's for all that is known. One against all its movement is not.
    """

    settled: Floats
    newest: Floats
    leap: Floats
    jump: Floats
    is_sudden: Flags
    is_spike: Flags
    is_return: Flags
    may_be_movement: Flags
    is_slip: Flags


@compiled_exactly
def _pace(time: Floats, settled: Floats, i: int) -> tuple[float, float]:
    """Return the velocity before reading `i`, and the error of going on at it, in readings'."""
    if i < 2:
        return 0.0, np.inf
    interval = time[i] - time[i - 1]
    first = max(i - 1 - _PACE_STEPS, 0)
    reach = time[i - 1] - (_PACE_STEPS - 0.5) * interval
    if time[first] > reach:
        first = max(np.searchsorted(time, reach) - 1, 0)
    span = time[i - 1] - time[first]
    share = interval / span
    return (settled[i - 1] - settled[first]) / span, np.sqrt(1 + (1 + share) ** 2 + share**2)


@compiled_exactly
def _is_slip(time: Floats, found: Leaps, i: int, last_jump: int) -> bool:
    """Say whether the leap at `i` follows a jump the same way, and is no wire's next reset."""
    is_alike = found.leap[i] * found.leap[last_jump] > 0
    moved_between = found.settled[i - 1] - found.settled[last_jump]
    is_made_up_for = moved_between / found.leap[i] < -1 / 2
    return is_alike and time[i] - time[last_jump] <= _JUMP_MEMORY and not is_made_up_for


@compiled_exactly
def _is_taken_back(time: Floats, found: Leaps, i: int, last_jump: int) -> bool:
    """Say whether the leap at `i` ends an excursion that the last jump or slip began."""
    size = found.leap[last_jump] if found.is_slip[last_jump] else found.jump[last_jump]
    is_exact = abs(found.leap[i] + size) < _FOLLOW_ON * abs(size)
    return is_exact and time[i] - time[last_jump] <= _JUMP_MEMORY


@compiled_exactly
def _bridged(expected: float, gained: float, leap: float, share: float) -> float:
    """Return where the slope stood under a leap: it shares in what the next reading has gained.

    A gain like the leap itself is another fault, and tells nothing.
    """
    return expected + share * gained if abs(gained) < _FOLLOW_ON * abs(leap) else expected


@compiled_exactly
def _stands_out(settled: Floats, i: int, paced: float, error: float) -> bool:
    """Say whether a surprising step dwarfs those before it, or clearly turns back on them."""
    step = settled[i] - settled[i - 1]
    way = np.sign(step - paced)
    recent = max(abs(paced), way * (settled[i - 1] - settled[i - 2]))
    turns_back = step * paced < 0 and abs(step) > DIFFERENT * error
    return turns_back or abs(step - paced) > _RECENT_STEPS * recent * (1 + SLACK)


@compiled_exactly
def find_leaps(time: Floats, values: Floats, noise: Floats, declared: Flags) -> Leaps:
    """Sort readings that start from 0. `declared` marks the first after an unmeasured offset."""
    n = len(values)
    sizes, flags = np.zeros((2, n)), np.zeros((5, n), dtype=np.bool_)
    found = Leaps(
        values.copy(),
        values.copy(),
        sizes[0],
        sizes[1],
        flags[0],
        flags[1],
        flags[2],
        flags[3],
        flags[4],
    )
    settled = found.settled
    taken_out = surprise = 0.0
    was_surprising = False
    last_jump = 0
    for i in range(1, n):
        # 1. How far is the reading from where it was expected?
        interval = time[i] - time[i - 1]
        pace, error = _pace(time, settled, i)
        error *= noise[i - 1]
        expected = settled[i - 1] + pace * interval
        settled[i] = found.newest[i] = values[i] - taken_out
        surprise_before, surprise = surprise, settled[i] - expected
        if declared[i]:
            found.leap[i] = surprise
            settled[i] = found.newest[i] = expected
            taken_out += surprise
            surprise, was_surprising, last_jump = 0.0, False, 0
            continue
        goes_on = was_surprising and surprise * surprise_before > (_FOLLOW_ON * surprise) ** 2
        was_surprising = i > _PACE_STEPS and abs(surprise) > DIFFERENT * error
        if goes_on or not was_surprising or not _stands_out(settled, i, pace * interval, error):
            continue

        # 2. It is a leap. Its size leaves out what only undoes the reading before.
        found.leap[i] = surprise
        found.newest[i] = expected
        size = abs(surprise) + min(surprise_before * np.sign(surprise), 0.0)
        found.is_sudden[i] = size > _SUDDEN * error
        found.is_return[i] = _is_taken_back(time, found, i, last_jump)
        is_slip = _is_slip(time, found, i, last_jump)
        is_backward = surprise * settled[i - 1] < 0 and abs(settled[i - 1]) > DIFFERENT * error
        found.may_be_movement[i] = is_slip or not is_backward
        if found.is_return[i]:
            found.may_be_movement[i] = found.may_be_movement[last_jump]
        if i + 1 == n:
            break

        # 3. The next reading settles it.
        next_interval = time[i + 1] - time[i]
        onward = 0.0 if declared[i + 1] else values[i + 1] - values[i] - pace * next_interval
        further = onward * np.sign(surprise)
        least_further = _FOLLOW_ON * abs(surprise) * min(next_interval / interval, 1.0)
        if further > max(least_further, DIFFERENT * error):
            continue
        # Wild readings in a row can look like a step, so only what the next one keeps up counts.
        has_lasted = size + min(further, 0.0) > _SUDDEN * error
        if further < -size / 2:
            found.is_spike[i] = True
            settled[i] = _bridged(
                expected, surprise + onward, surprise, interval / (interval + next_interval)
            )
        elif found.is_return[i] and found.is_slip[last_jump]:
            # The slip was left in, and so is its return.
            last_jump = 0
        elif found.is_return[i] or (has_lasted and not is_slip):
            settled[i] = _bridged(
                expected, onward, surprise, min(interval / next_interval, 1.0) / 2
            )
            found.jump[i] = values[i] - taken_out - settled[i]
            taken_out += found.jump[i]
            last_jump = 0 if found.is_return[i] else i
        elif has_lasted:
            found.is_slip[i] = True
            last_jump = i
        surprise, was_surprising = 0.0, False
    return found
