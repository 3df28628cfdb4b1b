"""Find the thresholds for a site's speeds. Nothing is sent, and the journal is left alone."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from slopecast import monitor, report
from slopecast.alerts import limits_in_force
from slopecast.site._instruments import roles_line
from slopecast.site._prepare import prepare_site
from slopecast.site._settings import Settings, checked
from slopecast.site._values import SHARE, read_limits
from slopecast.thresholds import SpeedLimit, Steps, find_threshold

# A speed that is no limit of the site's has its lines at the lowest raised level.
_OWN_LEVEL = "watch"


def _speed_limits(site: Steps, limits: Any, station_limits: Any, days: float) -> list[SpeedLimit]:
    """Return the limits on velocity. One with no period is over `days`."""
    unit = site.readings.units[site.readings.columns[0]]
    plan = limits_in_force(site.moved.columns, limits, station_limits, unit, sensors=False)
    plan = plan[plan["quantity"] == "velocity"]
    periods = [
        days if pd.isna(period) else site.clock.duration(period) for period in plan["period"]
    ]
    groups = plan.assign(days=periods).groupby(["level", "days"], observed=True)
    return [
        SpeedLimit(str(level), rows.groupby("station")["limit"].min().to_dict(), period)
        for (level, period), rows in groups
    ]


def site_thresholds(
    settings: Settings, given: Mapping[str, Any], progress: Callable[[str], object]
) -> tuple[list[str], list[str]]:
    """Write the thresholds' files. Return the lines to print, and the problems.

    The `speed`, the `chance` and the `step` are as `given` on the command line. A site file's
    `step` is that of its forecast, while its limits are judged at every reading.
    """
    if settings.out is None:
        raise ValueError("Name a folder for the outputs with --out, or `out` in the site file.")
    chance = checked(SHARE.read, given["chance"], "--chance") if "chance" in given else None
    progress("Reading")
    prepared = prepare_site(settings)
    table, target = prepared.for_forecast()
    site = Steps.of(table, target, prepared.triggers, given.get("step"))
    # A speed is over a day, as a limit is, unless the user has chosen the step.
    days = site.days if "step" in given else 1.0
    if "speed" in given:
        own = checked(read_limits, {_OWN_LEVEL: given["speed"]}, "--speed")
        limits = _speed_limits(site, own, None, days)
    else:
        limits = _speed_limits(site, prepared.rules.limits, prepared.rules.station_limits, 1.0)

    progress("Finding thresholds")
    limits = limits or [site.percentile_limit(_OWN_LEVEL, days)]
    found = [find_threshold(site, limit, chance) for limit in limits]
    files = report.threshold_files(settings.heading, site, found, prepared.problems)
    monitor.write_files(settings.out, files)
    lines = [*table.attrs["changes"], roles_line(prepared), *site.notes]
    lines += report.threshold_lines(site, found)
    if offered := files["thresholds.toml"].decode():
        lines += ["For the site file, in which any [limits] must then be [[limits]]:", "", offered]
    return [*lines, f"Wrote {', '.join(files)} in {settings.out}."], prepared.problems
