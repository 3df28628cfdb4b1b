"""Turn a site's joined files and its settings into what the alerts and the forecast take."""

from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import pandas as pd

from slopecast.monitor import Rules
from slopecast.preparation import distance_moved, remove_offsets, totals_to_amounts, undo_restarts
from slopecast.records import Role, declare, is_running_total, resolve
from slopecast.site._gather import Gathered, gather
from slopecast.site._plan import make_rules, retired_by_name
from slopecast.site._present import Present, present
from slopecast.site._settings import Settings

_AXES = ("east", "north", "up")


@dataclass(frozen=True)
class PreparedSite:
    """A site that is ready to be judged.

    Attributes
    ----------
    table : DataFrame
        A row for each station and time. Offsets are still in it.
    movement : list of str
        Its column of movement, or its components.
    station : str
        Its column of station names, which are text.
    rules : Rules
        What it is judged by.
    problems : list of str
        What the user must mend, though the run can go on.
    """

    table: pd.DataFrame
    movement: list[str]
    triggers: list[str]
    station: str
    rules: Rules
    present: Present
    coordinates: pd.DataFrame | None
    as_read: list[pd.DataFrame]
    problems: list[str]

    @property
    def judged(self) -> str | list[str]:
        """The `target` of `assess_alerts`."""
        return self.movement if len(self.movement) > 1 else self.movement[0]

    def for_forecast(self) -> tuple[pd.DataFrame, str]:
        """Return the table without its offsets, and the one column to forecast."""
        table = self.table
        for axis, column in enumerate(self.movement):
            offsets = {
                station: {time: _along(size, axis) for time, size in own.items()}
                for station, own in self.rules.offsets.items()
            }
            if offsets:
                table = remove_offsets(table, column, offsets)
        if len(self.movement) == 1:
            return table, self.movement[0]
        name = _free_name("distance_moved", table)
        return distance_moved(table, self.movement, name=name), name


def _along(size: Any, axis: int) -> Any:
    return size[axis] if isinstance(size, list) else size


def _free_name(name: str, table: pd.DataFrame) -> str:
    return _free_name(name + "_", table) if name in table else name


def _corrected(table: pd.DataFrame, movement: list[str], restart: str | None) -> pd.DataFrame:
    """Turn running totals of rain into amounts, and undo yearly restarts."""
    site = resolve(table)
    stations = [rows for _, rows in site.station_rows()]
    amounts = [c for c in site.sensors if c not in movement and site.role(c).is_amount]
    for name in amounts:
        values = site.numbers(name)
        if any(is_running_total(values[rows], site.times[rows]) for rows in stations):
            table = totals_to_amounts(table, name, on=restart)
            table = declare(table, roles={name: site.role(name)})
    return undo_restarts(table, movement, restart) if restart else table


def _as_stations(
    table: pd.DataFrame, found: Gathered, settings: Settings
) -> tuple[pd.DataFrame, list[str]]:
    """Give every row a station, stacking those that stand side by side; return the movement too."""
    groups, station = found.sensors.groups, table.attrs["station"]
    first_name, first = next(iter(groups.items()))
    column = station or _free_name("station", table)
    if len(groups) == 1:
        if station is None:
            # A lone station may be given a name in the site file.
            named = [name for name, own in settings.stations.items() if not own.retired]
            name = named[0] if len(named) == 1 else first_name
            table = table.assign(**{column: name})
        stacked, movement = table, first
    else:
        others = table.drop(columns=found.sensors.movement)
        words = ("reading",) if len(first) == 1 else _AXES[: len(first)]
        movement = [_free_name(word, others) for word in words]
        parts = []
        for name, group in groups.items():
            readings = {new: table[old] for new, old in zip(movement, group, strict=True)}
            labels = name if station is None else table[station] + " " + name
            parts.append(others.assign(**{column: labels}, **readings))
        stacked = pd.concat(parts).sort_index(kind="stable")
        stacked.attrs = table.attrs
        roles = dict.fromkeys(movement, Role.MOVEMENT)
        units = dict.fromkeys(movement, found.unit) if found.unit else {}
        stacked = declare(stacked, units=units, roles=roles)
    stacked.attrs["station"] = column
    return stacked, movement


def _coordinates(settings: Settings, found: Gathered) -> pd.DataFrame | None:
    given = {name: own.coordinates for name, own in settings.stations.items() if own.coordinates}
    if not given:
        return found.coordinates
    table = pd.DataFrame.from_dict(given, orient="index")
    return table if found.coordinates is None else table.combine_first(found.coordinates)


def _absent_stations(settings: Settings, names: list[str], excused: set[str]) -> list[str]:
    problems = []
    for name in settings.stations:
        if name not in names and name not in excused:
            close = get_close_matches(name, [n for n in names if n not in settings.stations], n=1)
            advice = f" Did you mean {close[0]!r}?" if close else ""
            problems.append(f"The site file has station {name!r}, but no file does.{advice}")
    return problems


def prepare_site(settings: Settings, known_stations: Collection[str] = ()) -> PreparedSite:
    """Read, join and correct a site's files, up to the present."""
    found = gather(settings, known_stations)
    table, columns = found.table, found.sensors.movement
    read_at = table.index[table[columns].notna().any(axis=1)]
    if not len(read_at):
        raise ValueError(f"{columns[0]!r} has no readings.")
    now = present(read_at, settings)
    if now.as_of is not None:
        table = table[table.index <= now.as_of]
    table, movement = _as_stations(_corrected(table, columns, settings.restart), found, settings)
    station = table.attrs["station"]
    retired = retired_by_name(settings, read_at, now)
    if left_out := sorted(retired.intersection(table[station])):
        table = table[~table[station].isin(retired)]
        table.attrs["changes"] += [f"Left out as retired: {', '.join(left_out)}."]
    if table.empty:
        raise ValueError("Every station in the files is retired.")
    names = list(table[station].unique())
    return PreparedSite(
        table,
        movement,
        found.sensors.triggers,
        station,
        make_rules(settings, names, table.index, known_stations, now),
        now,
        _coordinates(settings, found),
        found.as_read,
        found.problems + _absent_stations(settings, names, {*retired, *known_stations}),
    )
