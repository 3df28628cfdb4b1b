"""What the command says, and how it ends."""

import io
import re
import sys
import traceback
from typing import Any

SUCCESS, MISTAKE, LEVEL_REACHED, INTERRUPTED = 0, 2, 3, 130
# A message that both the library and the command may give names its remedy as `time= (--time)`.
_REMEDY = re.compile(r"\b[a-z_]+=\S* \((--[^()]+)\)")


def keep_printing() -> None:
    """Escape the letters that the console's encoding lacks, so that a name cannot stop a run."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def say(*lines: Any, file: Any = None) -> None:
    """Print lines, with each remedy as the command line spells it."""
    print(*(_REMEDY.sub(r"\1", str(line)) for line in lines), sep="\n", file=file)


def complain(kind: str, message: Any) -> None:
    """Print a warning or an error."""
    say(f"slopecast: {kind}: {message}", file=sys.stderr)


def show_if_unexpected(error: Exception | None) -> None:
    """Print where an error came from, unless it is one that explains a mistake."""
    if not isinstance(error, ValueError | OSError | ModuleNotFoundError | None):
        traceback.print_exception(error)


def on_terminal() -> bool:
    """Say whether someone is watching, as opposed to a log."""
    return sys.stderr.isatty()


def progress(stage: str) -> None:
    """Name the stage that is starting, on a terminal but not in a log."""
    if on_terminal():
        print(f"{stage} ...", file=sys.stderr, flush=True)
