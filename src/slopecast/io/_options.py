"""What the user says about a file, and how typed names are matched to its own."""

import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from slopecast.records import is_station_name

_NAMES_SHOWN = 20
_BLANKS = ["nan", "na", "n/a", "n.a.", "n.a", "null", "none", "nd", "n.d.", "nodata", "no data"]
_BLANKS += ["missing", "-", "--", "---", "\u2013", "\u2014", "?", ".", "/", "", "缺测", "无"]
_BLANKS += ["#n/a", "#value!", "#div/0!", "#ref!", "#num!", "#nv", "inf", "-inf", "+inf"]
MISSING_MARKS = sorted({form(m) for m in _BLANKS for form in (str.lower, str.upper, str.title)})


def plain(name: Any) -> str:
    """Return a name without its spaces and letter case."""
    return "".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def show_names(names: Iterable[Any]) -> str:
    """List names for a message, leaving out the end of a long list."""
    names = list(names)
    hidden = len(names) - _NAMES_SHOWN
    return f"{names[:_NAMES_SHOWN]} and {hidden} more" if hidden > 0 else str(names)


def find_column(name: Any, columns: Iterable[Any]) -> Any:
    """Return the column that `name` means, whatever its spaces and letter case.

    Parameters
    ----------
    name : str
        As the user typed it.
    columns : iterable
        The names to choose from.

    Returns
    -------
    str
        One of `columns`. A ValueError lists them if none matches, or several do.

    See Also
    --------
    slopecast.read_monitoring : Read a file, and keep its column names as they are written.

    Examples
    --------
    >>> find_column("sd(mm) ", ["Date", "SD (mm)"])
    'SD (mm)'
    """
    columns = list(columns)
    matches = [name] if name in columns else [c for c in columns if plain(c) == plain(name)]
    if len(matches) != 1:
        problem = "could mean several columns" if matches else "is not a column"
        raise ValueError(f"{name!r} {problem}. Choose from {show_names(matches or columns)}.")
    return matches[0]


@dataclass(frozen=True)
class Options:
    """The options of `read_monitoring`, which describes them."""

    time: str | None = None
    station: str | None = None
    columns: list[str] | Callable[[str], Any] | None = None
    names: list[str] | None = None
    dayfirst: bool | None = None
    date_format: str | None = None
    decimal: str | None = None
    missing: list[Any] = field(default_factory=list)
    encoding: str | None = None
    sheet: str | int | None = None

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError as error:
            raise ValueError(f"{self.encoding!r} is not an encoding that Python knows.") from error
        if self.decimal not in (None, ".", ","):
            raise ValueError(f'decimal must be "." or ",", not {self.decimal!r}.')

    @property
    def gaps(self) -> list[str]:
        """The usual marks for a missing reading, and the user's."""
        return [*MISSING_MARKS, *map(str, self.missing)]

    def station_columns(self, names: Iterable[Any]) -> list[Any]:
        """Return the column that was named as the stations', or else those named like one."""
        if self.station:
            return [find_column(self.station, names)]
        return list(filter(is_station_name, names))
