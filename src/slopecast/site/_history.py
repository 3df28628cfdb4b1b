"""A site's history up to a time, with each forecast beside what its files now say."""

from dataclasses import replace

from slopecast import monitor
from slopecast.site._present import guess_times, in_seconds, read_until
from slopecast.site._run import read_job
from slopecast.site._settings import Settings


def site_history(settings: Settings, problems: list[str]) -> monitor.History:
    """Read the journal up to `as_of`. Without files, forecasts have the outcomes that it knows."""
    if settings.out is None:
        raise ValueError("Name the site file with --site, or the folder of its outputs with --out.")
    until = None
    if settings.as_of is not None:
        until = in_seconds(read_until(settings.as_of, guess_times(settings), settings), settings)
    history = monitor.read_history(settings.out, until)
    if history.forecasts.empty or not settings.files:
        return history
    names = set(history.forecasts["station"])
    try:
        readings = read_job(replace(settings, as_of=None), names, []).readings(names)
    except (ValueError, OSError) as error:
        problems.append(f"The newest outcomes are missing. {monitor.describe(error)}")
        return history
    return replace(history, forecasts=monitor.with_outcomes(history.forecasts, readings))
