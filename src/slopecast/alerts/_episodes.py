"""The site's level through a replay: its episodes, and the events that they announced."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from slopecast._utils import Flags, Floats, Integers
from slopecast.alerts._levels import ALARM, LEVEL_TYPE, NO_DATA, NORMAL, WARNING, WATCH
from slopecast.alerts._whole_site import JudgedSite, Levels
from slopecast.motion import one_later

_COUNTED = (WATCH, WARNING, ALARM)


class Scores(NamedTuple):
    """The tables that `Replay` describes."""

    comparison: pd.DataFrame
    episodes: pd.DataFrame
    leads: pd.DataFrame


class _Changes(NamedTuple):
    """Each change of a station's or a gauge's level, in order of time."""

    places: Integers
    before: Integers
    after: Integers
    names: Any


def _changes(parts: list[Levels], last_place: int) -> _Changes:
    found = []
    for part in parts:
        before = one_later(part.levels)
        before[part.is_first] = NORMAL
        rows = np.flatnonzero(part.levels != before)
        names = np.asarray(part.names, dtype=object)[part.codes[rows]]
        found.append((part.places[rows], before[rows], part.levels[rows], names))
    changes = _Changes(*map(np.concatenate, zip(*found, strict=True)))
    # At one time the highest come first, so that a hand-over between two stations is no break.
    order = np.lexsort([-changes.after, changes.places])
    order = order[changes.places[order] <= last_place]
    return _Changes(*(column[order] for column in changes))


def _while_any(was: Flags, now: Flags) -> tuple[Integers, Integers]:
    """Return the changes at which the first sensor enters a state, and the last leaves it."""
    edges = np.diff(np.cumsum(now.astype(int) - was) > 0, prepend=False, append=False).nonzero()[0]
    return edges[::2], edges[1::2]


def announced(starts: Floats, ends: Floats, events: Floats, grace: float) -> tuple[Floats, Flags]:
    """Return each event's lead time, or NaN; and for each event, which spells announced it."""
    is_announced = (starts < events[:, None]) & (events[:, None] <= ends + grace)
    first = np.where(is_announced, starts, np.inf).min(axis=1, initial=np.inf)
    return np.where(is_announced.any(axis=1), events - first, np.nan), is_announced


def score_plans(judged: JudgedSite, labels: Sequence[str], events: Floats, grace: float) -> Scores:
    """Score the site's level, which is the highest of any station or gauge, under each plan."""
    calendar, clock = judged.calendar, judged.site.clock
    first, last = calendar.time[[0, calendar.last_place]]
    length = (last - first) or np.nan
    comparison, episodes, leads = [], [], []
    for label, parts in zip(labels, judged.levels, strict=True):
        changes = _changes(parts, calendar.last_place)
        # An episode that has not ended has the place -1, and the time infinity.
        places, time = np.r_[changes.places, -1], np.r_[calendar.time[changes.places], np.inf]
        lasting = np.diff(np.minimum(time, last))
        is_unknown = np.cumsum((changes.after == NO_DATA) * 1 - (changes.before == NO_DATA)) > 0
        for level in _COUNTED:
            starts, ends = _while_any(changes.before >= level, changes.after >= level)
            lead, is_announced = announced(time[starts], time[ends], events, grace)
            is_false = ~is_announced.any(axis=0)
            durations = np.minimum(time[ends], last) - time[starts]
            counts = len(starts), is_false.sum(), np.isnan(lead).sum()
            least = np.fmin.reduce(lead, initial=np.nan)
            shares = durations.sum() / length, lasting @ is_unknown / length
            comparison.append((label, level, *counts, clock.length(least), *shares))
            facts = places[starts], places[ends], durations, changes.names[starts], is_false
            episodes.append((np.full(len(starts), len(comparison) - 1), *facts))
            leads.append(lead)

    columns = ["starts", "false_starts", "missed_events", "least_lead", "time_raised"]
    table = pd.DataFrame(comparison, columns=["candidate", "level", *columns, "time_no_data"])
    table["level"] = pd.Categorical.from_codes(table["level"], dtype=LEVEL_TYPE)
    keys = table[["candidate", "level"]]
    row, start, end, durations, names, is_false = map(np.concatenate, zip(*episodes, strict=True))
    spells = (
        keys.iloc[row]
        .reset_index(drop=True)
        .assign(
            start=calendar.dates[start],
            end=calendar.dates[end].where(end >= 0),
            duration=clock.length(durations),
            raised_by=names,
            is_false=is_false,
        )
    )
    lead = clock.length(np.concatenate(leads))
    by_event = (
        keys.iloc[keys.index.repeat(len(events))]
        .reset_index(drop=True)
        .assign(
            event=[clock.time(event) for event in events] * len(keys),
            lead=lead,
            missed=np.isnan(lead),
        )
    )
    return Scores(table, spells, by_event)
