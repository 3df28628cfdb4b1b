"""Early warning: alert levels, time of failure, and a replay of both."""

from slopecast.alerts._ahead import Announcement, announce, expected_course
from slopecast.alerts._assess import assess_alerts
from slopecast.alerts._failure import FailureTime, predict_failure_time
from slopecast.alerts._findings import Evidence
from slopecast.alerts._gauges import Gauge, GaugeFinder
from slopecast.alerts._levels import LEVEL_TYPE, LEVELS, Level
from slopecast.alerts._limits import describe_limits, limits_in_force
from slopecast.alerts._plan import WATCH_MM_A_DAY
from slopecast.alerts._reasons import LIMIT_DIGITS, limit_as_shown
from slopecast.alerts._reference import relative_to
from slopecast.alerts._replay import Replay, replay_alerts
from slopecast.alerts._sensor_limits import SensorLimit, is_movement
from slopecast.alerts._speeding import Rises, running_away
from slopecast.alerts._voight import distance_since
from slopecast.motion import estimate_motion, measure_offsets

__all__ = [
    "LEVELS",
    "LEVEL_TYPE",
    "LIMIT_DIGITS",
    "WATCH_MM_A_DAY",
    "Announcement",
    "Evidence",
    "FailureTime",
    "Gauge",
    "GaugeFinder",
    "Level",
    "Replay",
    "Rises",
    "SensorLimit",
    "announce",
    "assess_alerts",
    "describe_limits",
    "distance_since",
    "estimate_motion",
    "expected_course",
    "is_movement",
    "limit_as_shown",
    "limits_in_force",
    "measure_offsets",
    "predict_failure_time",
    "relative_to",
    "replay_alerts",
    "running_away",
]
