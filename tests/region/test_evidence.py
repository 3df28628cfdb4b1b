"""The level that a point has without its neighbours: one row for each branch."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from slopecast.alerts import LEVELS
from slopecast.region._evidence import Evidence

FAST = 5 * 365.25
QUIET = {
    "own": "normal",
    "limit": "no_data",
    "health": "ok",
    "velocity": 0.0,
    "recent_velocity": 10.0,
    "velocity_error": 0.1,
    "change": 0.0,
    "significance": 0.0,
    "jumped_days_ago": np.inf,
    "in_mm": True,
    "speeds_up": False,
    "cannot_be_cleared": False,
}
HINT = {"change": 5.0, "significance": 4.0}


def judge(**changed):
    given = SimpleNamespace(**{key: np.array([value]) for key, value in (QUIET | changed).items()})
    given.last_read, given.fault_time = np.zeros(1), -given.jumped_days_ago / 365.25
    own = pd.DataFrame(
        {
            "level": LEVELS.index(given.own[0]),
            "limit_level": LEVELS.index(given.limit[0]),
            "health": given.health,
            "velocity": given.velocity,
        }
    )
    found = Evidence.of(own, given, given.speeds_up, given.cannot_be_cleared)
    return LEVELS[found.level[0]], bool(found.is_moving[0])


@pytest.mark.parametrize(
    ("point", "level", "is_moving"),
    [
        ({}, "normal", False),
        ({"health": "late"}, "no_data", False),
        # Chance raises some of many points, so a level needs more than the alerts' word.
        ({"own": "alarm"}, "normal", False),
        ({"own": "alarm", "speeds_up": True}, "alarm", True),
        ({"speeds_up": True}, "watch", True),
        ({"own": "warning", "recent_velocity": FAST}, "warning", True),
        ({"own": "warning", "recent_velocity": FAST, "in_mm": False}, "normal", False),
        ({"recent_velocity": FAST}, "normal", False),
        ({"own": "warning", "jumped_days_ago": 10}, "watch", False),
        ({"own": "warning", "jumped_days_ago": 40}, "normal", False),
        ({"jumped_days_ago": 10}, "normal", False),
        ({"own": "warning", **HINT}, "watch", True),
        ({"own": "watch", **HINT}, "normal", False),
        ({"own": "warning", **HINT, "change": -5.0}, "normal", False),
        ({"own": "warning", **HINT, "significance": 2.0}, "normal", False),
        ({"own": "warning", **HINT, "jumped_days_ago": 10}, "watch", False),
        ({"own": "alarm", **HINT, "cannot_be_cleared": True}, "alarm", True),
        ({"own": "alarm", "cannot_be_cleared": True}, "watch", False),
        ({"cannot_be_cleared": True}, "normal", False),
        ({"limit": "alarm", "velocity": 0.03}, "alarm", True),
        ({"limit": "alarm", "velocity": 3.0}, "alarm", False),
        ({"limit": "alarm", "velocity": 0.03, "velocity_error": 5.0}, "alarm", False),
    ],
)
def test_a_points_level_by_itself(point, level, is_moving):
    assert judge(**point) == (level, is_moving)
