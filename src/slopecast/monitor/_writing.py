"""Replace a folder's files whole, or not at all."""

import os
import shutil
import stat
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from uuid import uuid4

from filelock import FileLock

_STAGING = ".writing-"
_LOCK = ".lock"
# On Windows, a web server or a virus scanner that reads a file keeps it from being replaced.
_PAUSES_SECONDS = (0.05, 0.2, 0.75, 2.0)
# Of a folder's permissions, its files get all but running them, and being changed by anyone.
_FILE_PERMISSIONS = 0o664


def share_with_folder(path: Path) -> None:
    """Give a file its folder's permissions, so that a web server or a colleague can read it."""
    # Some network shares have no permissions to set.
    with suppress(OSError):
        path.chmod(stat.S_IMODE(path.parent.stat().st_mode) & _FILE_PERMISSIONS)


def make_shared_folder(path: Path) -> None:
    """Make a folder with the permissions of the one that it is in."""
    path.mkdir(exist_ok=True)
    with suppress(OSError):
        shutil.copymode(path.parent, path)


def when_free(action: Callable[[], object]) -> None:
    """Do something to a file, and try again for a few seconds while it is busy."""
    for pause in _PAUSES_SECONDS:
        with suppress(PermissionError):
            action()
            return
        time.sleep(pause)
    action()


def _try_opening(path: Path) -> None:
    if path.exists():
        path.open("ab").close()


def _clear_abandoned(folder: Path) -> None:
    """Remove what killed runs left. A live run holds its lock; the system frees a dead one's."""
    for staging in folder.glob(f"{_STAGING}*"):
        with suppress(OSError):
            with FileLock(staging / _LOCK, blocking=False):
                pass
            shutil.rmtree(staging)


def _write_to_disk(path: Path, content: bytes) -> None:
    path.write_bytes(content)
    # Else a power cut just after the renaming could leave an empty file in place of a whole one.
    with path.open("ab") as file:
        os.fsync(file.fileno())
    share_with_folder(path)


def write_files(folder: str | os.PathLike[str], contents: Mapping[str, bytes]) -> None:
    """Write files to a folder, and put them in place only once all are written.

    A run that fails or is killed leaves each earlier file whole. The next run clears away whatever
    it had half written. The files get the folder's permissions, and one that is busy is tried
    again for three seconds.

    Parameters
    ----------
    folder : path
        It is made if need be. Its other files are left alone.
    contents : dict of str to bytes
        By file name. They are put in place in this order.

    See Also
    --------
    report_files : The contents of a report.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     write_files(folder, {"note.txt": b"whole"})
    ...     os.listdir(folder)
    ['note.txt']
    """
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    _clear_abandoned(folder)
    for name in contents:
        # A file that is open in a spreadsheet must stop the run before any other is replaced.
        when_free(partial(_try_opening, folder / name))
    # A folder from `tempfile` is private, and on Windows its files would stay so.
    staging = folder / f"{_STAGING}{uuid4().hex}"
    make_shared_folder(staging)
    try:
        with FileLock(staging / _LOCK):
            for name, content in contents.items():
                _write_to_disk(staging / name, content)
            for name in contents:
                when_free(partial((staging / name).replace, folder / name))
    finally:
        shutil.rmtree(staging, ignore_errors=True)
