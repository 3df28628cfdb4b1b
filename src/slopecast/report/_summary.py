"""What a reader must take in within five seconds. Doubt never reads as calm here."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from slopecast._utils import counted
from slopecast.alerts import Level
from slopecast.monitor import Analysis, action_at
from slopecast.region import URGENCY
from slopecast.report._station_view import SensorView, StationView
from slopecast.report._text import grouped, listed, text_width, verdict

_MOST_NAMED = 4
# The most urgent stations get a sentence each, and so do others whose speed is not the reason.
_MOST_LEADING, _MOST_EXPLAINED = 4, 16
# The letters that raised stations may take, so that the summary fits one printed page.
_ROOM = 3200
# What a line of its own costs besides its words, in letters.
_LINE = 50


class Threat(NamedTuple):
    """A notable chance that a station passes a limit above its present level."""

    station: StationView
    case: str | None
    limit: Any


class Listing(NamedTuple):
    """The raised stations, by how much the summary says of them.

    `alike` holds those of one level whose speeds lie alike among their limits. `unlisted` are the
    least urgent, for which there is no room.
    """

    explained: list[StationView]
    alike: dict[tuple[Level, str], list[StationView]]
    unlisted: list[StationView]


def _share_room(raised: list[StationView], most_explained: int) -> Listing:
    """Share the summary's room among the raised stations, the most urgent first."""
    told, used = Listing([], {}, []), 0
    for k, station in enumerate(raised):
        speed = station.speed
        against = speed.against_limits if speed else "with no current speed"
        if used > _ROOM:
            told.unlisted.append(station)
        elif k < _MOST_LEADING or (station.remark and len(told.explained) < most_explained):
            told.explained.append(station)
            used += _LINE + text_width(against + station.remark)
        else:
            group = told.alike.setdefault((station.level, against), [])
            used += 0 if group else 2 * _LINE + len(against)
            group.append(station)
        used += text_width(f"{station.name} {speed.text if speed else ''}, ")
    return told


def _tell(raised: list[StationView]) -> Listing:
    """Give as many stations a sentence as leaves room for the speeds of all the others."""
    for most_explained in range(_MOST_EXPLAINED, _MOST_LEADING - 1, -1):
        told = _share_room(raised, most_explained)
        if not told.unlisted:
            break
    return told


def _threats(stations: Sequence[StationView]) -> list[Threat]:
    """Return each station's highest threatened level, at its likeliest. The worst is first."""

    def severity(threat: Threat) -> tuple[Level, float]:
        return Level(threat.limit.level), threat.limit.probability

    threats = []
    for one in stations:
        own = [Threat(one, case, limit) for case in one.chances for limit in one.threats(case)]
        if own and not one.is_blind:
            threats.append(max(own, key=severity))
    return sorted(threats, key=severity, reverse=True)


def _doubt(sensor: SensorView) -> str:
    """Say why a sensor's level is in doubt; empty if it is not."""
    if sensor.health or sensor.level != Level.NO_DATA:
        return sensor.health
    assessment = sensor.analysis.assessment
    is_judged = assessment.is_movement or assessment.gauges or len(assessment.plan)
    return "too few readings" if is_judged else "no limits"


def _counts(sensors: Sequence[SensorView]) -> dict[Level, int]:
    tally = Counter(one.level for one in sensors)
    return {level: tally[level] for level in URGENCY if tally[level]}


def _headline(level: Level, counts: dict[Level, int], gauges: Sequence[SensorView]) -> str:
    states = {Level.NO_DATA: "without a current level", Level.NORMAL: "normal"}
    state, total = states.get(level, f"at {level}"), sum(counts.values())
    if level not in counts:
        names = [gauge.name for gauge in gauges if gauge.level == level]
        return f"{listed(names, _MOST_NAMED)} {'are' if names[1:] else 'is'} {state}"
    share = "The station" if total == 1 else f"{counts[level]} of {total} stations"
    if counts[level] == total > 1:
        share = "Both stations" if total == 2 else f"All {counted(total, 'station')}"
    verb = "is" if counts[level] == 1 else "are"
    return f"{share} {verb} {state}"


class Summary:
    """The top of the page. It is calm only if every sensor is normal and sound, and nothing failed.

    `tone` is a raised level, "doubt" or "normal".
    """

    def __init__(
        self, analysis: Analysis, stations: Sequence[StationView], gauges: Sequence[SensorView]
    ) -> None:
        level = analysis.assessment.level
        self.counts, self.gauge_counts = _counts(stations), _counts(gauges)
        self.headline = _headline(level, self.counts, gauges)
        self.action = action_at(level, analysis.assessment.rules.actions)
        self.raised = raised = [one for one in stations if one.is_raised]
        self.told = _tell(raised)
        self.unforecast = grouped((s.level, s) for s in raised if not s.has_current_forecast)
        self.untold = [one for one in raised if one.now.failure_status == "cannot_tell"]
        self.failing = [one for one in raised if one.window]
        self.failing.sort(key=lambda one: (one.level < Level.WARNING, one.now.failure_time))
        speeds = {one: one.speed.size for one in stations if one.speed and not one.is_blind}
        self.fastest = max(speeds, key=lambda one: speeds[one], default=None)
        self.threats = _threats(stations)
        self.doubtful = grouped((_doubt(one), one) for one in (*stations, *gauges) if _doubt(one))
        self.tone, self.verdict = verdict(
            level,
            is_incomplete=bool(self.doubtful or analysis.problems or analysis.doubts),
            is_threatened=bool(self.threats or analysis.announcements),
        )
