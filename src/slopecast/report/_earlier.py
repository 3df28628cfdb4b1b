"""What a page says of earlier ones: what has changed since, and how their forecasts turned out."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from slopecast._utils import even_sample
from slopecast.alerts import LEVELS, Level
from slopecast.monitor import Retrospect, read_stored_times, score_issued
from slopecast.records import Clock
from slopecast.region import URGENCY
from slopecast.report._text import HEALTH_WORDS, decimals_for, moment

_MOST_STEPS = 7
_STATE = ["level_before", "health_before", "level", "health", "highest"]


@dataclass(frozen=True)
class Earlier:
    """`changes` has the stations under each kind of change; it is None with nothing to compare."""

    reported_at: str
    changes: dict[str, list[str]] | None
    scores: pd.DataFrame | None = None
    first_origin: str = ""
    decimals: int = 0


def _change(before: str, health_before: str, level: str, health: str, highest: str) -> str:
    """Say how a station has changed; empty if it has not."""
    if level not in LEVELS:
        return level
    if not before:
        return f"new, at {level}".replace("_", " ")
    parts = []
    if Level.NO_DATA in (before, level) and before != level:
        parts.append(f"from {before} to {level}".replace("_", " "))
    elif before != level:
        parts.append(f"{'up' if Level(level) > before else 'down'} from {before} to {level}")
    if highest and Level(highest) > max(Level.NORMAL, Level(before), Level(level)):
        parts.append(f"reached {highest} in between")
    if health_before and health_before != health:
        parts.append(HEALTH_WORDS.get(health, "sensor sound again"))
    return ", ".join(parts)


def _grouped(changes: pd.DataFrame) -> dict[str, list[str]]:
    """Return the stations under each kind of change, the most urgent kind first."""

    def urgency(group: tuple[Any, Any]) -> int:
        level = group[0][_STATE.index("level")]
        return URGENCY.index(level) if level in URGENCY else len(URGENCY)

    states = changes.reindex(columns=_STATE).astype(str).fillna("")
    groups: dict[str, list[str]] = {}
    for state, rows in sorted(states.groupby(_STATE), key=urgency):
        if words := _change(*state):
            groups.setdefault(words, []).extend(rows.index)
    return groups


def _since_last_run(stations: pd.DataFrame) -> pd.DataFrame | None:
    if stations["previous_level"].isna().all():
        return None
    names = {"previous_level": "level_before", "previous_health": "health_before"}
    return stations.rename(columns=names).set_axis(stations["station"].astype(str))


def earlier(retrospect: Retrospect | None, stations: pd.DataFrame, clock: Clock) -> Earlier:
    """Word what the journal knows. Without one, compare with the stations' previous levels."""

    def when(stored: list[Any]) -> str:
        return moment(read_stored_times(pd.Series(stored, dtype=object), clock, None).min(), clock)

    changes = retrospect.changes if retrospect else None
    changes = _since_last_run(stations) if changes is None else changes
    groups = None if changes is None else _grouped(changes)
    if retrospect is None:
        return Earlier("", groups)
    reported_at, scores = when([retrospect.reported_at]), score_issued(retrospect.issued)
    if scores.empty:
        return Earlier(reported_at, groups)
    first = when(retrospect.issued.dropna(subset="actual")["origin"].tolist())
    shown = scores.iloc[even_sample(len(scores), _MOST_STEPS)]
    return Earlier(reported_at, groups, shown, first, decimals_for(scores["mae"].iloc[0], 2))
