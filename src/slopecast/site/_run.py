"""Ask `monitor` for one run of a site, also of one whose site file cannot be read."""

import json
import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from slopecast import monitor, report
from slopecast.io import is_point_product
from slopecast.site._files import expand, without_period
from slopecast.site._instruments import InstrumentsJob
from slopecast.site._points import PointsJob
from slopecast.site._present import guess_moment, read_clock
from slopecast.site._sensors import limited_sensors
from slopecast.site._settings import NOTIFY_VARIABLE, Settings

Progress = Callable[[str], object]


def has_points(settings: Settings) -> bool:
    """Say whether the site is an InSAR product."""
    return any(path.is_file() and is_point_product(path) for path in expand(settings.files))


def read_job(
    settings: Settings,
    expected: Collection[str],
    problems: list[str],
    *,
    with_forecast: bool = False,
    progress: Progress = lambda stage: None,
) -> InstrumentsJob | PointsJob:
    """Read a site's instruments or satellite points."""
    progress("Reading")
    if has_points(settings):
        if limited_sensors(settings) or settings.reference:
            raise ValueError(
                "An InSAR product takes no `reference`, and no limit on a sensor. Give the gauges "
                "a site file of their own, with one of them as its target."
            )
        return PointsJob(settings, expected, problems, with_forecast, progress)
    return InstrumentsJob(settings, expected, problems, progress)


def notify_variables(settings: Settings) -> Sequence[str]:
    """Return the environment variables that hold the site's destinations."""
    if settings.notify is not None:
        return settings.notify
    return [NOTIFY_VARIABLE] if os.environ.get(NOTIFY_VARIABLE) else []


def relative_path(file: Path, folder: Path) -> str:
    """Return the way from a folder to a file, or the whole path if it is on another drive."""
    file, folder = file.absolute(), folder.absolute()
    same_drive = file.anchor == folder.anchor
    return Path(os.path.relpath(file, folder) if same_drive else file).as_posix()


def _owner(settings: Settings) -> monitor.Owner:
    if settings.site is not None:
        site = settings.site.resolve()
        file = relative_path(site, (settings.out or site).resolve())
        return monitor.Owner(file, str(site), settings.title)
    files = sorted({without_period(path.name) for path in settings.files})
    chosen = [settings.target, settings.components, settings.box, settings.min_coherence]
    outline = [settings.polygon.name] if settings.polygon else []
    return monitor.Owner(
        None, None, settings.title, "\n".join(files), json.dumps([*chosen, *outline])
    )


def _draw_notice(
    heading: monitor.Heading, standing: monitor.Standing, problems: Sequence[str], earlier: bool
) -> str:
    # Looked up only now, so that a run that changes no page loads no templates.
    return report.render_notice(heading, standing, problems, earlier)


def run_site(
    settings: Settings, *, with_forecast: bool, progress: Progress, mistake: Exception | None = None
) -> monitor.Result:
    """Run a site. With the `mistake` that spoilt its site file, only say that the run failed."""

    def read(expected: Collection[str], problems: list[str]) -> InstrumentsJob | PointsJob:
        if mistake is not None:
            raise mistake
        return read_job(
            settings, expected, problems, with_forecast=with_forecast, progress=progress
        )

    if settings.out is None and mistake is None:
        mistake = ValueError("Name a folder for the outputs with --out, or `out` in the site file.")
        if settings.site is None:
            raise mistake
        settings = as_last_run(settings)
    order = monitor.Order(
        folder=settings.out,
        title=settings.heading,
        owner=_owner(settings),
        read=read,
        draw_notice=_draw_notice,
        clock=lambda: read_clock().timestamp(),
        moment=guess_moment(settings),
        settings=json.dumps(asdict(replace(settings, as_of=None)), default=str),
        destinations=monitor.find_destinations(notify_variables(settings)),
        remind_after=settings.remind_after,
        with_forecast=with_forecast,
        takes_over=settings.take_over,
        actions=settings.actions,
    )
    return monitor.run(order)


def as_last_run(settings: Settings) -> Settings:
    """Fill in from the journal what a broken site file no longer says: where, who and to whom."""
    folder = settings.out or (settings.site and monitor.find_folder(settings.site))
    last = monitor.last_settings(folder) if folder else {}
    keys = ("title", "notify", "fail_on", "actions")
    known: dict[str, Any] = {key: last.get(key) for key in keys if getattr(settings, key) is None}
    return replace(settings, out=folder, **known)
