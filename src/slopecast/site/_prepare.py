"""Turn a site's joined files and its settings into what the alerts and the forecast take."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

import pandas as pd

from slopecast.alerts import GaugeFinder, is_movement, relative_to
from slopecast.monitor import Rules
from slopecast.preparation import distance_moved, remove_offsets, totals_to_amounts, undo_restarts
from slopecast.records import Role, declare, is_running_total, resolve
from slopecast.site._gather import Gathered, gather
from slopecast.site._plan import make_rules, retired_by_name, with_columns
from slopecast.site._present import Present, present
from slopecast.site._sensors import limited_sensors
from slopecast.site._settings import Settings

_AXES = ("east", "north", "up")
_MOST_NAMED = 20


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
    gauges : list of str
        The names of the rows of its other sensors that have limits.
    candidates : list of dict
        Other limits, for a replay.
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
    gauges: list[str]
    candidates: list[dict[str, Any]]

    @property
    def judged(self) -> str | list[str]:
        """The `target` of `assess_alerts`."""
        return self.movement if len(self.movement) > 1 else self.movement[0]

    def for_forecast(self) -> tuple[pd.DataFrame, str]:
        """Return the table as it is judged and without offsets, and the one column to forecast."""
        table, rules = self.table, self.rules
        if rules.reference:
            table = relative_to(
                resolve(table), self.judged, rules.reference, rules.offsets
            ).site.frame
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
    amounts = [c for c in site.sensors if site.role(c).is_amount]
    amounts = [c for c in amounts if c not in movement or not is_movement(site, c)]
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
            gauges = {*found.sensors.limited.values(), *limited_sensors(settings)}
            named = [
                k for k, own in settings.stations.items() if not own.retired and k not in gauges
            ]
            name = named[0] if len(named) == 1 else first_name
            table = table.assign(**{column: name})
        stacked, movement = table, first
    else:
        limited = found.sensors.limited.values()
        others = table.drop(columns=[c for c in found.sensors.movement if c not in limited])
        words = ("reading",) if len(first) == 1 else _AXES[: len(first)]
        movement = [_free_name(word, others) for word in words]
        parts = []
        for name, group in groups.items():
            readings = {new: table[old] for new, old in zip(movement, group, strict=True)}
            labels = name if station is None else table[station] + " " + name
            parts.append(others.assign(**{column: labels}, **readings))
        stacked = pd.concat(parts).sort_index(kind="stable")
        stacked.attrs = table.attrs
        site = resolve(table)
        moves = any(is_movement(site, name) for name in found.sensors.movement)
        roles = dict.fromkeys(movement, Role.MOVEMENT if moves else site.role(first[0]))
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


def _absent_references(settings: Settings, names: list[str], excused: set[str]) -> list[str]:
    return [
        f"The reference {name!r} is no station. They are {', '.join(names[:_MOST_NAMED])}."
        for name in settings.reference
        if name not in names and name not in excused
    ]


def prepare_site(
    settings: Settings, known_stations: Collection[str] = (), *, with_candidates: bool = False
) -> PreparedSite:
    """Read, join and correct a site's files, up to the present."""
    settings = settings if with_candidates else replace(settings, candidates=[])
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
    if left_out := sorted(retired.intersection(table[station].unique())):
        table = table[~table[station].isin(retired)]
        table.attrs["changes"] += [f"Left out as retired: {', '.join(left_out)}."]
    if table.empty:
        raise ValueError("Every station in the files is retired.")
    names = list(table[station].unique())
    planned = with_columns(settings, found.sensors.limited)
    own_limits = {name: own.limits for name, own in planned.stations.items() if name in names}
    finder = GaugeFinder(resolve(table), pd.Index(names))
    gauges = [gauge.name for gauge in finder.find(planned.limits, own_limits)]
    excused = {*retired, *known_stations, *gauges}
    problems = _absent_stations(settings, names, excused) + _absent_references(
        settings, names, excused
    )
    return PreparedSite(
        table,
        movement,
        found.sensors.triggers,
        station,
        make_rules(planned, names, table.index, [*known_stations, *gauges], now),
        now,
        _coordinates(settings, found),
        found.as_read,
        found.problems + problems,
        gauges,
        planned.candidates,
    )
