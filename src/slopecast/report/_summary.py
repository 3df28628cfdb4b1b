"""What a reader must take in within five seconds. Doubt never reads as calm here."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from slopecast.alerts import Level
from slopecast.monitor import URGENCY, Analysis
from slopecast.report._station_view import StationView
from slopecast.report._text import counted

# The stations that get a sentence each. Any other raised one is only named.
_MOST_LEADING = 4


@dataclass(frozen=True)
class Threat:
    """A notable chance that a station passes a limit above its present level."""

    station: StationView
    case: str | None
    limit: Any


@dataclass(frozen=True)
class Summary:
    """The top of the page. `tone` is a raised level, "doubt" or "normal"."""

    tone: str
    verdict: str
    headline: str
    counts: dict[Level, int]
    leading: list[StationView]
    raised: list[StationView]
    failing: list[StationView]
    untold: list[StationView]
    doubtful: dict[str, list[StationView]]
    changes: dict[str, list[StationView]] | None
    threats: list[Threat]


def _threats(stations: Sequence[StationView]) -> list[Threat]:
    """Return each station's highest threatened level, at its likeliest. The worst is first."""

    def severity(threat: Threat) -> tuple[Level, float]:
        return Level(threat.limit.level), threat.limit.probability

    threats = []
    for station in stations:
        own = [
            Threat(station, case, limit)
            for case in station.chances
            for limit in station.threats(case)
        ]
        if own and not station.is_blind:
            threats.append(max(own, key=severity))
    return sorted(threats, key=severity, reverse=True)


def _change(station: StationView) -> str:
    """Say how a station differs from the last run; empty if it does not."""
    now = station.now
    level = station.level.replace("_", " ")
    if pd.isna(now.previous_level):
        return f"new, at {level}"
    before = Level(now.previous_level)
    parts = []
    if Level.NO_DATA in (before, station.level) and before != station.level:
        parts.append(f"from {before.replace('_', ' ')} to {level}")
    elif before != station.level:
        parts.append(f"{'up' if station.level > before else 'down'} from {before} to {level}")
    if pd.notna(now.previous_health) and now.previous_health != now.health:
        parts.append(station.health or "sensor sound again")
    return ", ".join(parts)


def _grouped(stations: Sequence[StationView], labels: list[str]) -> dict[str, list[StationView]]:
    groups: dict[str, list[StationView]] = {}
    for station, label in zip(stations, labels, strict=True):
        if label:
            groups.setdefault(label, []).append(station)
    return groups


def _doubt(station: StationView) -> str:
    """Say why a station's level is in doubt; empty if it is not."""
    return station.health or ("too few readings" if station.level == Level.NO_DATA else "")


def _headline(level: Level, counts: dict[Level, int], total: int) -> str:
    share = "The station" if total == 1 else f"{counts[level]} of {total} stations"
    if counts[level] == total > 1:
        share = "Both stations" if total == 2 else f"All {counted(total, 'station')}"
    verb = "is" if counts[level] == 1 else "are"
    states = {Level.NO_DATA: "without a current level", Level.NORMAL: "normal"}
    return f"{share} {verb} {states.get(level, f'at {level}')}"


def summarise(analysis: Analysis, stations: Sequence[StationView]) -> Summary:
    """Sum up a site. It is calm only if every station is normal and sound, and nothing failed."""
    level = analysis.assessment.level
    tally = Counter(station.level for station in stations)
    counts = {one: tally[one] for one in URGENCY if tally[one]}
    raised = [station for station in stations if station.is_raised]
    failing = [station for station in raised if station.window]
    doubtful = _grouped(stations, [_doubt(station) for station in stations])
    threats = _threats(stations)

    if level > Level.NORMAL:
        tone, verdict = str(level), level.title()
    elif level == Level.NO_DATA:
        tone, verdict = "doubt", "Not known"
    elif doubtful or analysis.problems:
        tone, verdict = "doubt", "Incomplete"
    elif threats:
        tone, verdict = "doubt", "Normal for now"
    else:
        tone, verdict = "normal", "Normal"
    has_last_run = bool(analysis.assessment.previous)
    return Summary(
        tone=tone,
        verdict=verdict,
        headline=_headline(level, counts, len(stations)),
        counts=counts,
        leading=[one for one in raised if one.level >= min(level, Level.WARNING)][:_MOST_LEADING],
        raised=raised,
        failing=sorted(failing, key=lambda one: (one.level < Level.WARNING, one.now.failure_time)),
        untold=[station for station in raised if station.now.failure_status == "cannot_tell"],
        doubtful=doubtful,
        changes=_grouped(stations, list(map(_change, stations))) if has_last_run else None,
        threats=threats,
    )
