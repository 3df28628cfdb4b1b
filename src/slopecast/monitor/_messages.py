"""Word a message: the site's state now, the most urgent first, short enough for any service."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pandas as pd

from slopecast.alerts import Level
from slopecast.monitor._journal import FAILED, Told
from slopecast.monitor._memory import RETIRED
from slopecast.monitor._standing import Standing
from slopecast.records import show_time
from slopecast.region import URGENCY

# Of the title and the body together.
LONGEST = 1000
_LONGEST_NAME, _LONGEST_REASON, _LONGEST_NOTE = 60, 170, 260
_LONGEST_ACTION = 400
# The stations after these are named without their reasons, and no message has room for more lines.
_EXPLAINED, _MOST_LINES = 3, 100
_ROOM_FOR_THE_REST = 50
_TYPES = {Level.ALARM: "failure", Level.NORMAL: "info"}
# Chat services read "@everyone" and "<!channel>" as calls, and "[a](b)" as a link.
_MARKUP = re.compile(r"@(?=\w)|<(?=[!@#\w/])|\](?=\()")


@dataclass(frozen=True)
class Message:
    """One message. `kind` is one of Apprise's types."""

    title: str
    body: str
    kind: str


def as_text(words: Any, longest: int) -> str:
    """Return a user's words on one short line, in which no service finds a command."""
    line = _MARKUP.sub("\\g<0>\N{ZERO WIDTH SPACE}", " ".join(str(words).split()))
    return line if len(line) <= longest else f"{line[: longest - 3]}..."


def title_of(site: str, state: str) -> str:
    """Return a message's title."""
    return f"{as_text(site, _LONGEST_NAME)}: {state}"


def _state(standing: Standing, told: Told) -> str:
    if standing.failure:
        return "run failed" if standing.level == Level.NO_DATA else f"{standing.level}, run failed"
    ahead = max((one.level for one in standing.announcements), default=Level.NO_DATA)
    if ahead > standing.level:
        return f"{standing.level}, {ahead} forecast"
    if told.trouble == FAILED and standing.level == Level.NORMAL:
        return "running again"
    return str(standing.level)


def _opening(
    standing: Standing, told: Told, changes: pd.DataFrame, troubles: Sequence[str]
) -> Iterator[str]:
    """Yield the lines on the site as a whole."""
    counts = ", ".join(f"{count:,} {level}" for level, count in standing.counts.items())
    noun = "Stations" if standing.areas is None else "Points"
    noun += " and gauges" * ("sensor" in standing.stations)
    if standing.failure:
        yield "The site could not be assessed, so its present level is not known."
    else:
        yield f"As of {show_time(standing.as_of)}. {noun}: {counts}."
    if standing.action:
        yield f"Action: {as_text(standing.action, _LONGEST_ACTION)}"
    highest = changes["highest"].max()
    if pd.notna(highest) and Level(highest) > max(standing.level, Level.NORMAL):
        yield f"It reached {highest} since the last message that is known to have arrived."
    if troubles := [*filter(None, [standing.failure]), *troubles]:
        yield as_text(" ".join(troubles), _LONGEST_NOTE)
    if told.unsent:
        yield as_text(f"An earlier message did not arrive: {told.unsent}", _LONGEST_REASON)


def _ahead(standing: Standing, told: Told) -> list[str]:
    """Return the lines on what the expected weather would bring."""
    lines = [as_text(one.sentence, _LONGEST_REASON) for one in standing.announcements]
    if told.ahead and not lines and not standing.failure:
        return ["No higher level is forecast for a gauge now."]
    return lines[:_EXPLAINED]


def _station_line(row: Any, is_explained: bool) -> str:
    words = str(row.level)
    if pd.notna(row.level_before) and row.level_before != row.level:
        words += f", was {row.level_before}"
    passed = (Level.NORMAL, *(one for one in (row.level, row.level_before) if one in URGENCY))
    if pd.notna(row.highest) and Level(row.highest) > max(map(Level, passed)):
        words += f", reached {row.highest}"
    if pd.notna(row.health) and pd.notna(row.health_before) and row.health_before != row.health:
        words += f"; sensor {row.health}, was {row.health_before}"
    elif pd.notna(row.health) and row.health != "ok":
        words += f"; sensor {row.health}"
    reason = as_text(row.reason, _LONGEST_REASON) if is_explained and pd.notna(row.reason) else ""
    return f"{as_text(row.station, _LONGEST_NAME)}: {words}. {reason}".strip()


def _stations_to_name(standing: Standing, changes: pd.DataFrame) -> pd.DataFrame:
    """Return those that changed or need attention: by level, and within one the changed first."""
    now = standing.stations[["station", "level", "health", "reason"]].astype(str)
    if standing.failure:
        now = now[standing.stations["level"] > Level.NORMAL].assign(reason=None)
    is_named = now["station"].isin(changes.index) | now.index.isin(standing.troubled.index)
    retired = changes.loc[changes["level"] == RETIRED, ["level"]].reset_index()
    rows = pd.concat([now[is_named], retired], ignore_index=True)
    rows = rows.join(changes.drop(columns=["level", "health"]), on="station")
    rows["urgency"] = rows["level"].map({level: k for k, level in enumerate([*URGENCY, RETIRED])})
    rows["is_old"] = ~rows["station"].isin(changes.index)
    return rows.sort_values(["urgency", "is_old"], kind="stable")


def compose(
    site: str,
    standing: Standing,
    told: Told,
    changes: pd.DataFrame,
    troubles: Sequence[str],
    is_reminder: bool,
) -> Message:
    """Word the state for one destination, given the net changes since it last heard."""
    title = title_of(site, _state(standing, told) + " (reminder)" * is_reminder)
    lines = list(_opening(standing, told, changes, troubles))
    stations = _stations_to_name(standing, changes)
    # Areas lead, unless a point outside them has the higher level.
    areas = [as_text(area, _LONGEST_REASON) for area in standing.areas or ()][:_EXPLAINED]
    rows = islice(stations.itertuples(), _MOST_LINES)
    named = [_station_line(row, k < _EXPLAINED - len(areas)) for k, row in enumerate(rows)]
    leading = 0 if areas and f": {standing.level}." in areas[0] else 1
    unnamed = len(stations)
    others = [*areas, *_ahead(standing, told)]
    for line in [*named[:leading], *others, *named[leading:]]:
        if len("\n".join([title, *lines, line])) > LONGEST - _ROOM_FOR_THE_REST:
            break
        lines.append(line)
        unnamed -= line not in others
    if unnamed:
        lines.append(f"{unnamed:,} more are in stations.csv.")
    level = max(standing.level, Level.WATCH) if standing.announcements else standing.level
    kind = "failure" if standing.failure else _TYPES.get(level, "warning")
    return Message(title, "\n".join(lines)[: LONGEST - len(title) - 1], kind)
