"""Early warning: alert levels, time of failure, and a replay of both."""

from slopecast.alerts._assess import assess_alerts
from slopecast.alerts._failure import FailureTime, predict_failure_time
from slopecast.alerts._kinematics import estimate_motion
from slopecast.alerts._replay import Replay, replay_alerts

__all__ = [
    "FailureTime",
    "Replay",
    "assess_alerts",
    "estimate_motion",
    "predict_failure_time",
    "replay_alerts",
]
