"""Replace a folder's files whole, or not at all."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

_STAGING = ".writing-"
_LOCK = ".lock"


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


def write_files(folder: str | os.PathLike[str], contents: Mapping[str, bytes]) -> None:
    """Write files to a folder, and put them in place only once all are written.

    A run that fails or is killed leaves each earlier file whole. The next run clears away whatever
    it had half written.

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
        if (folder / name).exists():
            (folder / name).open("ab").close()
    with TemporaryDirectory(dir=folder, prefix=_STAGING) as staging, FileLock(Path(staging, _LOCK)):
        for name, content in contents.items():
            _write_to_disk(Path(staging, name), content)
        for name in contents:
            Path(staging, name).replace(folder / name)
