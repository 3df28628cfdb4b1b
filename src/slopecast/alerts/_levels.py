"""The words that alerts are given in: levels, a sensor's health, and why a level was shown."""

from enum import IntEnum, StrEnum, auto

import numpy as np
import pandas as pd


class Level(StrEnum):
    """An alert level. It is text, but it compares by danger and not by the alphabet.

    Examples
    --------
    >>> Level("alarm") >= "warning"
    True
    >>> max(Level.WARNING, Level.ALARM) == "alarm"
    True
    """

    NO_DATA = "no_data"
    NORMAL = "normal"
    WATCH = "watch"
    WARNING = "warning"
    ALARM = "alarm"

    def __repr__(self) -> str:
        return repr(self.value)

    def __lt__(self, other: str) -> bool:
        return _danger(self) < _danger(other) if isinstance(other, str) else NotImplemented

    def __le__(self, other: str) -> bool:
        return _danger(self) <= _danger(other) if isinstance(other, str) else NotImplemented

    def __gt__(self, other: str) -> bool:
        return _danger(self) > _danger(other) if isinstance(other, str) else NotImplemented

    def __ge__(self, other: str) -> bool:
        return _danger(self) >= _danger(other) if isinstance(other, str) else NotImplemented


def _danger(level: str) -> int:
    if level not in LEVELS:
        raise TypeError(f"A level cannot be compared with {level!r}; the levels are {LEVELS}.")
    return LEVELS.index(Level(level))


LEVELS = list(Level)
LEVEL_TYPE = pd.CategoricalDtype(pd.Index(LEVELS, dtype=object), ordered=True)
NO_DATA, NORMAL, WATCH, WARNING, ALARM = range(len(LEVELS))
RAISED = LEVELS[WATCH:]

HEALTH_TYPE = pd.CategoricalDtype(["ok", "late", "stuck", "jump"])
OK, LATE, STUCK, JUMP = range(4)


class Cause(IntEnum):
    """Why a level is shown. `_reasons.py` has the words for each."""

    QUIET = 0
    WITHIN_LIMITS = auto()
    YOUNG = auto()
    LEAP = auto()
    NOT_PERSISTENT = auto()
    UNCONFIRMED = auto()
    PAST_LIMIT = auto()
    TOO_FAST = auto()
    GATHERING = auto()
    LIKE_ITS_SEASONS = auto()
    RUNNING_AWAY = auto()
    FASTER = auto()
    BEYOND_PRECEDENT = auto()
    OUT_OF_SEASON = auto()


# One row of the alerts, before it is put into words.
VERDICT = np.dtype(
    [
        # The station's one velocity, and the time that it covers.
        ("velocity", float),
        ("velocity_error", float),
        ("period", float),
        ("usual_velocity", float),
        ("limit", float),
        # What the cause measured, over how long, and what it set that against.
        ("measured", float),
        ("span", float),
        ("against", float),
        ("jump", np.float32),  # the size of the jump that is being reported
        ("supported_at", np.int32),  # the last row that showed the level
        ("fault_at", np.int32),  # the row at which the jump came, or after which no reading did
        ("level", np.int8),
        ("if_true", np.int8),  # what a leap shows, unless the next reading refutes it
        ("cause", np.int8),
        ("quantity", np.int8),  # of a limit, by its place in QUANTITIES
        ("health", np.int8),
        ("is_zero", bool),  # whether the logger wrote 0 in place of a reading
        ("is_blind", bool),  # whether the row has no reading that can be believed
    ],
    align=True,
)
NUMBERS = ["velocity", "velocity_error", "period", "usual_velocity", "limit"]
