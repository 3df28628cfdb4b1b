"""Rules that look beyond one station's readings: forecasts, agreement and the references."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from slopecast._utils import Flags, Floats, Integers
from slopecast.alerts._levels import ALARM, JUMP, LEVELS, NO_DATA, OK, WARNING, WATCH
from slopecast.alerts._reasons import TEXTS, Wording
from slopecast.alerts._reference import Referenced
from slopecast.records import Clock, show_time

# An even chance of passing a limit calls for action, and one in five for a closer look.
PROBABILITY_LIMITS = {"watch": 0.2, "warning": 0.5}
# A move of the instrument or the base is reported for this many days: one round of weekly readings.
_BASE_REPORTED = 7.0


def _add_note(alerts: pd.DataFrame, rows: Any, before: Any = "", after: Any = "") -> None:
    for name in TEXTS:
        alerts.loc[rows, name] = (before + alerts.loc[rows, name] + after).str.strip()


def add_forecasts(
    alerts: pd.DataFrame, exceedance: pd.DataFrame, limits: dict[int, float], clock: Clock
) -> pd.Series:
    """Raise the level at each forecast's origin, by its chance. Return those levels, by row."""
    if missing := {"station", "origin", "probability"} - {*exceedance.columns}:
        raise ValueError(f"exceedance lacks {sorted(missing)}. Pass predict_exceedance's table.")
    origins = clock.index(exceedance["origin"], "origin")
    wanted = pd.MultiIndex.from_arrays([exceedance["station"], origins])
    rows = pd.MultiIndex.from_frame(alerts[["station", "date"]]).get_indexer(wanted)
    if (rows < 0).any():
        raise ValueError(f"exceedance has {wanted[rows.argmin()]}, which is not in the table.")
    chances = pd.Series(exceedance["probability"].to_numpy(), rows).groupby(level=0).max()
    levels = pd.Series(NO_DATA, chances.index, dtype=alerts["level"].dtype)
    for level, limit in limits.items():
        levels[chances >= limit] = level
    raised = chances.index[levels > alerts.loc[chances.index, "level"]]
    if len(raised):
        words = "The forecast gives a {:.0%} chance of passing the limit. ".format
        alerts.loc[raised, "level"] = levels[raised]
        _add_note(alerts, raised, before=chances[raised].map(words))
    return levels


def agreed_levels(levels: Integers, is_first: Flags, places: Integers, needed: int) -> Integers:
    """Lower a warning or an alarm to the highest level that enough stations have reached.

    `is_first` marks each station's first row, and `places` numbers each row's time.
    """
    agreed = np.minimum(levels, WATCH)
    for level in (WARNING, ALARM):
        has_reached = levels >= level
        changes = np.flatnonzero(has_reached != (np.roll(has_reached, 1) & ~is_first))
        changes = changes[np.argsort(places[changes])]
        stations_at_level = np.cumsum(2 * has_reached[changes] - 1)
        rows = np.flatnonzero(has_reached)
        newest = np.searchsorted(places[changes], places[rows], side="right") - 1
        agreed[rows[stations_at_level[newest] >= needed]] = level
    return agreed


def require_agreement(alerts: pd.DataFrame, is_first: Flags, places: Integers, needed: int) -> None:
    """Give the alerts their `agreed_levels`, and say where those are lower."""
    levels = alerts["level"].to_numpy()
    agreed = agreed_levels(levels, is_first, places, needed)
    for level in (WARNING, ALARM):
        lowered = (levels == level) & (agreed < level)
        note = f" Alone it would be {LEVELS[level]}, but fewer than {needed} stations agree."
        _add_note(alerts, lowered, after=note)
    alerts["level"] = agreed


def report_base(
    alerts: pd.DataFrame,
    time: Floats,
    base: Referenced,
    references: Collection[Any],
    wording: Wording,
) -> None:
    """Say where the instrument or the base has lately moved. The references' health is `jump`."""
    if not len(base.moved_at):  # a shortcut
        return
    move = np.searchsorted(base.moved_at, time, side="right") - 1
    is_next_row = np.diff(move, prepend=-1) > 0
    is_recent = (move >= 0) & (is_next_row | (time - base.moved_at[move] < _BASE_REPORTED))
    notes = [
        f"The references show that the instrument or base has moved, by "
        f"{wording.amount(float(f'{size:.3g}'), 'displacement')} in all up to "
        f"{show_time(wording.clock.time(when))}; the readings are taken relative to them."
        for when, size in zip(base.moved_at, base.sizes, strict=True)
    ]
    own = np.array(notes, dtype=object)[move[is_recent]]
    is_reference = alerts["station"].isin(references).to_numpy()
    leads = is_reference[is_recent]
    _add_note(alerts, is_recent, np.where(leads, own + " ", ""), np.where(leads, "", " " + own))
    alerts.loc[is_recent & is_reference & (alerts["health"] == OK), "health"] = JUMP
