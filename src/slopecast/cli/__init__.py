"""The `slopecast` command."""

import sys
import warnings
from collections.abc import Sequence
from typing import Any

from slopecast.cli._arguments import build_parser


def _show_warning(message: Any, *_: Any, **__: Any) -> None:
    print(f"slopecast: warning: {message}", file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    options = build_parser().parse_args(arguments)
    # Imported only now, so that --help and mistyped options answer at once.
    from slopecast.cli import _commands

    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            getattr(_commands, options.command)(options)
    except (ValueError, OSError) as error:
        print(f"slopecast: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
