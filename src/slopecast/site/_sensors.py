"""Choose a site's columns: which are movement, how they make stations, and which are triggers."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import pandas as pd

from slopecast.io import find_column
from slopecast.records import Role, declare, millimetres_in, read_unit, role_of, words_in
from slopecast.site._settings import Settings
from slopecast.site._values import LEVEL_KEYS

_AXES = (
    {"east", "easting", "e", "de"},
    {"north", "northing", "n", "dn"},
    {"up", "u", "du", "dh", "height", "elevation", "vertical"},
)


@dataclass(frozen=True)
class Sensors:
    """The columns of a run.

    `groups` has one entry for each station that a wide table holds side by side: its name, and its
    one column or its components. A table with a row for each station has a single group. `limited`
    has the column of each sensor that a limit names, by that name.
    """

    groups: dict[str, list[str]]
    triggers: list[str]
    limited: dict[str, str]

    @property
    def movement(self) -> list[str]:
        """Every column of movement."""
        return [column for group in self.groups.values() for column in group]


def _matches(pattern: str, columns: list[str]) -> dict[str, str]:
    """Return the columns that a name or a pattern means, by the text that `*` stands for."""
    if "*" in pattern and pattern not in columns:
        parts = (re.escape(part).replace(r"\?", ".") for part in pattern.split("*"))
        wanted = re.compile("(.*)".join(parts), re.IGNORECASE | re.DOTALL)
        found = [match for column in columns if (match := wanted.fullmatch(column))]
        if found:
            return {" ".join(match.groups()): match.string for match in found}
    return {"": find_column(pattern, columns)}


def choose(patterns: list[str], columns: list[str]) -> list[str]:
    """Return the columns that names or patterns mean, each once."""
    return list(dict.fromkeys(c for p in patterns for c in _matches(p, columns).values()))


def _component_groups(patterns: list[str], columns: list[str]) -> dict[str, list[str]]:
    by_axis = [_matches(pattern, columns) for pattern in patterns]
    chosen = [column for axis in by_axis for column in axis.values()]
    if len(patterns) not in (2, 3) or len(set(chosen)) < len(chosen):
        raise ValueError(f"Give two or three different components, east first, not {patterns}.")
    if any(set(axis) != set(by_axis[0]) for axis in by_axis):
        raise ValueError(f"The components {patterns} do not match the same stations: {chosen}.")
    groups = {name: [axis[name] for axis in by_axis] for name in by_axis[0]}
    return {name.strip("_- ") or "+".join(group): group for name, group in groups.items()}


def guess_movement(described: pd.DataFrame) -> tuple[list[str], bool]:
    """Return the columns that look like movement, and whether they are one antenna's components."""
    roles = described["role"]
    lengths = [c for c in roles.index if roles[c] in (Role.MOVEMENT, Role.COORDINATE, Role.OTHER)]
    axes = [[c for c in lengths if words & set(words_in(c))] for words in _AXES]
    # A file may give its fixed coordinates beside the movement.
    if (roles[axes[0]] == Role.MOVEMENT).any():
        axes = [[c for c in axis if roles[c] != Role.COORDINATE] for axis in axes]
    axes = [[c for c in axis if roles[c] == Role.MOVEMENT] or axis for axis in axes]
    movement = list(roles.index[roles == Role.MOVEMENT])
    components = [axis[0] for axis in axes if len(axis) == 1]
    is_one_antenna = len(axes[0]) == len(axes[1]) == 1 and len(set(components)) == len(components)
    if is_one_antenna and set(movement) <= set(components):
        return components, True
    # A name that says nothing would be movement if it were in millimetres; "wind" would not.
    unnamed = [c for c in roles.index[roles == Role.OTHER] if role_of(c, "mm") == Role.MOVEMENT]
    return movement or (unnamed if len(unnamed) == 1 else []), False


def _sensor_tables(settings: Settings) -> list[dict[str, Any]]:
    own = (table for station in settings.stations.values() for table in station.limits)
    tables = [*settings.limits, *own, *settings.candidates]
    return [table for table in tables if "sensor" in table]


def limited_sensors(settings: Settings) -> list[str]:
    """Return the sensors that any limit names, as they were typed."""
    return list(dict.fromkeys(table["sensor"] for table in _sensor_tables(settings)))


def as_limits_imply(table: pd.DataFrame, settings: Settings, missing: list[str]) -> pd.DataFrame:
    """Give each missing sensor the role and unit that its limits need, so that they can be read."""
    for limit in (one for one in _sensor_tables(settings) if one["sensor"] in missing):
        texts = [limit[level] for level in LEVEL_KEYS if isinstance(limit.get(level), str)]
        units = (read_unit(text.lstrip("-+.0123456789 ").partition("/")[0]) for text in texts)
        unit = next(filter(None, units), None)
        is_summed = "period" in limit and limit.get("quantity") not in ("rise", "fall")
        table = declare(
            table,
            units={limit["sensor"]: unit} if unit else {},
            roles={limit["sensor"]: Role.RAIN} if is_summed else {},
        )
    return table


def _limited_columns(settings: Settings, columns: list[str], problems: list[str]) -> dict[str, str]:
    """Find them. A missing one is a problem and has no readings, and the slope is still judged."""
    found = {}
    for name in limited_sensors(settings):
        try:
            found[name] = find_column(name, columns)
        except ValueError as error:
            found[name] = name
            problems.append(f"The limit on {name!r} cannot be judged. {error}")
    return found


def choose_sensors(
    settings: Settings, described: pd.DataFrame, still: Collection[str], problems: list[str]
) -> Sensors:
    """Pick the columns from the `role` and `unit` of every sensor. `still` ones are no movement."""
    columns = list(described.index)
    target, components = settings.target, settings.components
    if target and components:
        raise ValueError("Give the target or the components, not both.")
    if not target and not components:
        guessed, is_vector = guess_movement(described)
        if not is_vector and len(guessed) != 1:
            raise ValueError(f"Name the movement with --target. Choose from {guessed or columns}.")
        target, components = (None, guessed) if is_vector else (guessed, None)
    if components:
        groups = _component_groups(components, columns)
    else:
        chosen = choose(target or [], columns)
        moving = [column for column in chosen if column not in still] or chosen
        if others := [column for column in chosen if column not in moving]:
            problems.append(
                f"{others[0]!r} is no movement, so it is not judged as a station. Leave it out of "
                "the target and give it a limit as a `sensor`, or state its role."
            )
        groups = {column: [column] for column in moving}
    if settings.triggers is None:
        triggers = [c for c in columns if Role(described["role"][c]).is_trigger]
    else:
        triggers = choose(settings.triggers, columns)
    movement = {column for group in groups.values() for column in group}
    triggers = [column for column in triggers if column not in movement]
    return Sensors(groups, triggers, _limited_columns(settings, columns, problems))


def movement_unit(units: pd.Series, stated: str | None) -> tuple[str | None, dict[str, float]]:
    """Return the one unit of the movement columns, and the factors that bring others to it."""
    known = units[units != ""]
    if stated is not None:
        unit = read_unit(stated)
        if unit is None:
            raise ValueError(f"{stated!r} is not a known unit. Use one like mm, cm, m or in.")
        if len(others := known[known != unit]):
            raise ValueError(
                f"The unit is given as {unit}, but the file says that {others.index[0]!r} is in "
                f"{others.iloc[0]}. Leave the unit out, or correct the file."
            )
        return unit, {}
    if known.nunique() <= 1:
        return (known.iloc[0] if len(known) else None), {}
    sizes = {name: size for name, unit in units.items() if (size := millimetres_in(unit))}
    if len(sizes) < len(units):
        raise ValueError(
            f"The targets are not in one unit: {units.to_dict()}. Run them apart with --target, "
            "and leave out any speed."
        )
    first = sizes[units.index[0]]
    return units.iloc[0], {name: size / first for name, size in sizes.items() if size != first}
