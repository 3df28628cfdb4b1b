"""What a reader must take in within five seconds. Doubt never reads as calm here."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from slopecast.alerts import Level
from slopecast.monitor import Analysis, action_at
from slopecast.region import URGENCY
from slopecast.report._gauge_view import GaugeView
from slopecast.report._station_view import StationView
from slopecast.report._text import counted, listed, text_width, verdict

_MOST_NAMED = 4
# The most urgent stations get a sentence each, and so do others whose speed is not the reason.
_MOST_LEADING, _MOST_EXPLAINED = 4, 16
# The letters that raised stations may take, so that the summary fits one printed page.
_ROOM = 3200
# What a line of its own costs besides its words, in letters.
_LINE = 50


@dataclass(frozen=True)
class Threat:
    """A notable chance that a station passes a limit above its present level."""

    station: StationView
    case: str | None
    limit: Any


@dataclass(frozen=True)
class Raised:
    """The raised stations, by how much the summary says of them.

    `alike` holds those of one level whose speeds lie alike among their limits. `unlisted` counts
    the least urgent, for which there is no room.
    """

    explained: list[StationView]
    alike: dict[tuple[Level, str], list[StationView]]
    unlisted: dict[Level, int]


@dataclass(frozen=True)
class Summary:
    """The top of the page. `tone` is a raised level, "doubt" or "normal"."""

    tone: str
    verdict: str
    headline: str
    counts: dict[Level, int]
    gauge_counts: dict[Level, int]
    told: Raised
    unforecast: dict[str, list[StationView | GaugeView]]
    raised: list[StationView]
    failing: list[StationView]
    untold: list[StationView]
    doubtful: dict[str, list[StationView | GaugeView]]
    threats: list[Threat]
    action: str


def _share_room(raised: list[StationView], most_explained: int) -> Raised:
    """Share the summary's room among the raised stations, the most urgent first."""
    explained: list[StationView] = []
    alike: dict[tuple[Level, str], list[StationView]] = {}
    used = 0
    for k, station in enumerate(raised):
        if used > _ROOM:
            return Raised(explained, alike, _counts(raised[k:]))
        used += text_width(f"{station.name} {station.velocity}, ")
        against = station.against_limits if station.speed else "with no current speed"
        if k < _MOST_LEADING or (station.why and len(explained) < most_explained):
            explained.append(station)
            used += _LINE + text_width(against + station.why)
        else:
            group = alike.setdefault((station.level, against), [])
            used += 0 if group else 2 * _LINE + len(against)
            group.append(station)
    return Raised(explained, alike, {})


def _tell(raised: list[StationView]) -> Raised:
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
    for station in stations:
        own = [
            Threat(station, case, limit)
            for case in station.chances
            for limit in station.threats(case)
        ]
        if own and not station.is_blind:
            threats.append(max(own, key=severity))
    return sorted(threats, key=severity, reverse=True)


def _grouped(
    stations: Sequence[StationView | GaugeView], labels: list[str]
) -> dict[str, list[StationView | GaugeView]]:
    groups: dict[str, list[StationView | GaugeView]] = {}
    for station, label in zip(stations, labels, strict=True):
        if label:
            groups.setdefault(label, []).append(station)
    return groups


def _doubt(station: StationView | GaugeView) -> str:
    """Say why a station's level is in doubt; empty if it is not."""
    if station.health or station.level != Level.NO_DATA:
        return station.health
    assessment = station.analysis.assessment
    is_judged = assessment.is_movement or assessment.gauges or len(assessment.plan)
    return "too few readings" if is_judged else "no limits"


def _counts(sensors: Sequence[StationView | GaugeView]) -> dict[Level, int]:
    tally = Counter(one.level for one in sensors)
    return {level: tally[level] for level in URGENCY if tally[level]}


def _headline(level: Level, counts: dict[Level, int], gauges: Sequence[GaugeView]) -> str:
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


def summarise(
    analysis: Analysis, stations: Sequence[StationView], gauges: Sequence[GaugeView]
) -> Summary:
    """Sum up a site. It is calm only if every station is normal and sound, and nothing failed."""
    level = analysis.assessment.level
    counts = _counts(stations)
    raised = [station for station in stations if station.is_raised]
    failing = [station for station in raised if station.window]
    sensors: list[StationView | GaugeView] = [*stations, *gauges]
    doubtful = _grouped(sensors, [_doubt(one) for one in sensors])
    threats = _threats(stations)
    is_incomplete = bool(doubtful or analysis.problems or analysis.doubts)
    tone, word = verdict(
        level, is_incomplete=is_incomplete, is_threatened=bool(threats or analysis.announcements)
    )
    return Summary(
        tone=tone,
        verdict=word,
        headline=_headline(level, counts, gauges),
        counts=counts,
        gauge_counts=_counts(gauges),
        told=_tell(raised),
        unforecast=_grouped(
            raised, ["" if one.has_current_forecast else one.level for one in raised]
        ),
        raised=raised,
        failing=sorted(failing, key=lambda one: (one.level < Level.WARNING, one.now.failure_time)),
        untold=[station for station in raised if station.now.failure_status == "cannot_tell"],
        doubtful=doubtful,
        threats=threats,
        action=action_at(level, analysis.assessment.rules.actions),
    )
