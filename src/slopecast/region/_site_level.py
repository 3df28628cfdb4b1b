"""The one level of many stations or points."""

import pandas as pd

from slopecast.alerts import Level

# A station that cannot be judged needs someone's attention sooner than a normal one.
URGENCY = [Level.ALARM, Level.WARNING, Level.WATCH, Level.NO_DATA, Level.NORMAL]
# Radar loses some points to snow and plants in any season. With more gone, a slope could hide.
SILENT_POINTS = 0.2


def site_level(levels: pd.Series, *, of_points: bool = False) -> Level:
    """Return the highest raised level; else `no_data` if any station has it; else `normal`.

    Of a satellite's points, up to a fifth may have `no_data` in a scene that is `normal`.
    """
    most_urgent = min(map(Level, levels.unique()), key=URGENCY.index, default=Level.NO_DATA)
    is_covered = of_points and (levels == Level.NO_DATA).mean() <= SILENT_POINTS
    return Level.NORMAL if most_urgent == Level.NO_DATA and is_covered else most_urgent
