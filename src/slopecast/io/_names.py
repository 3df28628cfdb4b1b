"""Match the names that a user types to those in a file."""

import unicodedata
from collections.abc import Iterable
from typing import Any


def _plain(name: Any) -> str:
    return "".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def find_column(name: Any, columns: Iterable[Any]) -> Any:
    """Return the column that `name` means, whatever its spaces and letter case.

    Examples
    --------
    >>> find_column("sd(mm) ", ["Date", "SD (mm)"])
    'SD (mm)'
    """
    columns = list(columns)
    matches = [name] if name in columns else [c for c in columns if _plain(c) == _plain(name)]
    if len(matches) != 1:
        problem = "could mean several columns" if matches else "is not a column"
        raise ValueError(f"{name!r} {problem}. Choose from {matches or columns}.")
    return matches[0]
