"""The `slopecast` command."""

import atexit
import gc
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from slopecast.cli._arguments import build_parser
from slopecast.cli._console import INTERRUPTED, MISTAKE, complain, keep_printing, show_if_unexpected

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def _show_warning(message: Any, *_: Any, **__: Any) -> None:
    complain("warning", message)


def _site_files(given: dict[str, Any]) -> list[Path]:
    """Take the site files out of the options. They may stand in place of the files to read."""
    sites = given.pop("site", [])
    if all(name.lower().endswith(".toml") for name in given.get("files", ())):
        sites += map(Path, given.pop("files", ()))
    return sites


def _attempt(command: str, given: dict[str, Any]) -> int:
    """Run a command on one site. Whatever goes wrong, the next site still runs."""
    # Imported only now, so that --help and mistyped options answer at once.
    from slopecast.cli import _commands

    try:
        return int(getattr(_commands, command)(given))
    except Exception as error:
        show_if_unexpected(error)
        complain("error", error)
        return MISTAKE


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command.

    Parameters
    ----------
    arguments : list of str, optional
        By default, those of the process.

    Returns
    -------
    int
        The exit status: 0 if all went well, 2 after a mistake or a problem, and 3 if the level of
        `--fail-on` was reached. Of several sites, the highest.
    """
    if arguments is None:
        # In a process of our own. Searching the libraries' objects for garbage, as they load and
        # again at the exit, takes a quarter of a short run.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
    keep_printing()
    given = vars(build_parser().parse_args(arguments))
    command = given.pop("command").replace("-", "_")
    sites = [] if command in ("init", "demo") else _site_files(given)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            if len(sites) <= 1:
                return _attempt(command, given | ({"site": sites[0]} if sites else {}))
            statuses = []
            for path in sites:
                print(f"== {path}", flush=True)
                statuses.append(_attempt(command, given | {"site": path}))
            return max(statuses)
    except KeyboardInterrupt:
        return INTERRUPTED
