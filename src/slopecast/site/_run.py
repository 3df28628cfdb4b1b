"""One run of a site. The levels are stored and sent first, so that no forecast can delay them."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import pandas as pd
from filelock import FileLock, Timeout

from slopecast.alerts import Level
from slopecast.io import is_point_product
from slopecast.monitor import STATUS_FILE, as_json, make_status, read_previous, write_files
from slopecast.site._files import expand
from slopecast.site._messages import Outbox
from slopecast.site._settings import Settings

LOCK_FILE = ".lock"
# How long a run waits for another on the same folder. The lock goes with a killed run's process.
_PATIENCE_SECONDS = 900

Progress = Callable[[str], object]


class Job(Protocol):
    """Instruments or satellite points that have been read and judged."""

    level: Level
    as_of: Any
    notes: list[str]
    problems: list[str]

    def stations(self) -> pd.DataFrame:
        """Return the rows of `status.json`, with forecasts once they are made."""

    def headlines(self) -> list[str]:
        """Return what to print of the levels."""

    def alert_files(self) -> dict[str, bytes]:
        """Return the outputs that need no forecast."""

    def report_files(self, progress: Progress) -> dict[str, bytes]:
        """Forecast, and return every output."""


@dataclass(frozen=True)
class Outcome:
    """What a run found, and what it wrote."""

    level: Level
    levels: set[str]
    headlines: list[str]
    notes: list[str]
    problems: list[str]
    files: list[Path]


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """Hold the folder from before the files are read, so that older readings never win."""
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / LOCK_FILE, timeout=_PATIENCE_SECONDS):
            yield
    except Timeout:
        raise TimeoutError(
            f"Another run has been writing to {folder} for over {_PATIENCE_SECONDS // 60} minutes."
        ) from None
    except (ValueError, OSError):
        # A first run with a mistake in it leaves no folder behind.
        if is_new and {path.name for path in folder.iterdir()} <= {LOCK_FILE}:
            with suppress(OSError):
                (folder / LOCK_FILE).unlink(missing_ok=True)
                folder.rmdir()
        raise


def _judge(
    settings: Settings, previous: dict[str, Any], with_forecast: bool, progress: Progress
) -> Job:
    if any(path.is_file() and is_point_product(path) for path in expand(settings.files)):
        from slopecast.site._points import PointsJob

        return PointsJob(settings, previous, with_forecast, progress)
    from slopecast.site._instruments import InstrumentsJob

    return InstrumentsJob(settings, previous, progress)


def _outputs(job: Job, with_forecast: bool, progress: Progress) -> dict[str, bytes]:
    if with_forecast:
        try:
            return job.report_files(progress)
        except Exception as error:
            # Whatever went wrong with the forecast or the page, the levels must still come out.
            job.problems.append(f"The report could not be made, so any here is older. {error}")
    return job.alert_files()


def run_site(settings: Settings, *, with_forecast: bool, progress: Progress) -> Outcome:
    """Judge a site, store and send its status, and then write its other outputs."""
    folder = settings.out
    if folder is None:
        raise ValueError("Name a folder for the outputs with --out, or `out` in the site file.")
    problems: list[str] = []
    with _alone_in(folder), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        previous = read_previous(folder, problems)
        outbox = Outbox(settings, folder, problems)
        try:
            progress("Reading")
            job = _judge(settings, previous, with_forecast, progress)
        except Exception as error:
            outbox.report_failure(error)
            raise

        def status() -> dict[str, Any]:
            return make_status(settings.heading, job.as_of, job.level, job.stations(), job.problems)

        outbox.report_status(status())
        job.problems += problems
        if with_forecast:
            write_files(folder, {STATUS_FILE: as_json(status())})
        contents = _outputs(job, with_forecast, progress)
        try:
            write_files(folder, contents | {STATUS_FILE: as_json(status())})
        except OSError as error:
            # A table that is open in a spreadsheet must not hold back the status, or its exit code.
            job.problems.append(f"Only the status could be written. {error}")
            contents = {}
            write_files(folder, {STATUS_FILE: as_json(status())})
    warned = [str(w.message) for w in caught if issubclass(w.category, UserWarning)]
    notes = list(dict.fromkeys([*job.notes, *warned]))
    files = [folder / name for name in (*contents, STATUS_FILE)]
    levels = set(job.stations()["level"].astype(str))
    return Outcome(job.level, levels, job.headlines(), notes, job.problems, files)
