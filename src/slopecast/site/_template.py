"""Write a commented site file from what the data shows."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from slopecast.records import Role, choose_grid, resolve
from slopecast.site._files import read_files
from slopecast.site._gather import describe
from slopecast.site._prepare import prepare_site
from slopecast.site._run import relative_path
from slopecast.site._sensors import guess_movement
from slopecast.site._settings import OPTIONS, Settings
from slopecast.site._site_file import SITE_FORMAT

# Shown as comments, for the user to fill in.
_EXAMPLES: dict[str, Any] = {
    "unit": "mm",
    "step": "D",
    "expected": ["weather_forecast.csv"],
    "rules": "both",
    "reference": ["REF1", "REF2"],
    "events": ["2024-03-10"],
    "stale_after": "36h",
    "timezone": "UTC",
    "fail_on": "warning",
    "notify": ["SLOPECAST_NOTIFY"],
    "remind_after": "24h",
}
_LISTED_STATIONS = 50
# About a week of daily readings, and a few steps of anything slower.
_DAILY_HORIZON, _SLOW_HORIZON, _STEPS_A_YEAR_IF_DAILY = 7, 4, 365


def _spelled(value: Any) -> str:
    """Spell a value in TOML, whose strings, numbers and lists are those of JSON."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_spelled(k)} = {_spelled(v)}" for k, v in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def _comment(text: str) -> str:
    return "# " + "".join(letter if letter.isprintable() else " " for letter in text)


def _with_movement(settings: Settings, described: pd.DataFrame) -> Settings:
    if settings.target or settings.components:
        return settings
    guessed, is_vector = guess_movement(described)
    if not guessed:
        raise ValueError(f"Name the movement with --target. Choose from {list(described.index)}.")
    return replace(settings, components=guessed) if is_vector else replace(settings, target=guessed)


def _sensor_examples(described: pd.DataFrame) -> Iterator[str]:
    """Yield a limit on rain and one on a water level, in the site's own columns if it has any."""
    roles = described["role"]
    rain = next(iter(roles.index[roles == Role.RAIN]), "rain_mm")
    water = roles.index[roles.isin([Role.RESERVOIR, Role.WATER_LEVEL])]
    yield "# [[limits]]                        # rain and snowmelt are summed over the period"
    yield from (f"# sensor = {_spelled(rain)}", '# period = "3D"', "# warning = 120", "")
    yield '# [[limits]]                        # "value", "rise" or "fall", in the sensor\'s unit'
    yield f"# sensor = {_spelled(next(iter(water), 'reservoir_level_m'))}"
    yield from ('# quantity = "fall"', '# period = "1D"', "# watch = 0.6", "")


def _plan(names: list[str], has_unit: bool, described: pd.DataFrame) -> list[str]:
    """Return the tables of limits and of stations, as comments: only the user knows those."""
    examples = {"watch": 2, "warning": 5, "alarm": 10}
    needs = "" if has_unit else " They need `unit`, above."
    lines = [
        f"# Your response plan. These figures are examples, not advice.{needs}",
        "# [[limits]]",
        *(f'# {level} = "{size} mm/day"' for level, size in examples.items()),
        "",
        *_sensor_examples(described),
        "# [actions]                         # shown on the page and in the messages",
        '# warning = "Close the road, and read the prisms twice a day."',
        "",
        "# A station can have:",
        "#   offsets = [2026-03-10]          # when its sensor was moved or replaced",
        "#   acknowledged = [2026-04-02]     # when someone in charge let go of a held level",
        "#   retired = 2026-05-01            # when it was given up",
        '#   limits = { alarm = "20 mm/day" }',
        "#   longitude = 8.51                # with latitude; or easting and northing",
    ]
    return lines + [f"[stations.{_spelled(name)}]" for name in names[:_LISTED_STATIONS]]


def site_template(settings: Settings, path: Path) -> str:
    """Return the text of a site file for these files, to be saved at `path`."""
    described = describe(read_files(settings, []).values())
    settings = _with_movement(settings, described)
    site = prepare_site(settings)
    table = resolve(site.table)
    is_read = site.table[site.movement[0]].notna().to_numpy()
    grid = choose_grid(table.times, table.codes, is_read) if table.times.nunique() > 1 else None
    unit = table.unit(site.movement[0])

    defaults = Settings()
    values = {
        k: getattr(settings, k) for k in OPTIONS if getattr(settings, k) != getattr(defaults, k)
    }
    values = {"title": settings.files[0].stem.strip("*") or "Site", **values, "out": "report"}
    values["files"] = [relative_path(file, path.parent) for file in settings.files]
    if settings.polygon:
        values["polygon"] = relative_path(settings.polygon, path.parent)
    if settings.expected:
        values["expected"] = [relative_path(file, path.parent) for file in settings.expected]
    is_daily = grid is not None and (grid.steps_per_year or 0) >= _STEPS_A_YEAR_IF_DAILY
    values.setdefault("horizon", _DAILY_HORIZON if is_daily else _SLOW_HORIZON)
    if settings.offsets:
        values["offsets"] = ["=".join(filter(None, (e.station, e.time))) for e in settings.offsets]

    lines = [
        f"# Run it with: slopecast forecast --site {_spelled(path.name)}",
        "# Keys are the command's options, and one given on the command line wins.",
        "# Paths start from this file. The columns were read as:",
        *(_comment(f"  {n}: {r}, {u or 'unit unknown'}") for n, r, u in described.itertuples()),
        *([f"# The movement is read about every {grid}."] if grid else []),
        f"format = {SITE_FORMAT}",
    ]
    examples = {k: v for k, v in _EXAMPLES.items() if k not in values and (k != "unit" or not unit)}
    for key, value in (values | examples).items():
        assignment = f"{key} = {_spelled(value)}"
        lines += ["", _comment(f"{key}: {OPTIONS[key].help}")]
        lines.append(assignment if key in values else f"# {assignment}")
    names = sorted(site.table[site.station].unique())
    return "\n".join([*lines, "", *_plan(names, bool(unit), described), ""])
