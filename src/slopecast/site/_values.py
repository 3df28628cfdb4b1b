"""The kinds of value that a setting can have, as the command line and a site file spell them."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from difflib import get_close_matches
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

LEVEL_KEYS = ("watch", "warning", "alarm")
NEVER = "never"
_WITH_UNIT = re.compile(r"\s*-?[\d.]+(e[+-]?\d+)?\s*(?!e[+-]?\d)([^\W\d]|[%°])")
_MANY = {"nargs": "+", "action": "extend"}


def refuse_unknown(keys: Iterable[str], known: Iterable[str], where: str) -> None:
    """Refuse the first key that is not known, and suggest the one that was meant."""
    known = list(known)
    for key in keys:
        if key not in known:
            plain = key.lower().replace("-", "_")
            close = [name for name in known if name.startswith(plain)][:1]
            close = close or get_close_matches(plain, known, n=1)
            advice = f"Did you mean {close[0]!r}?" if close else f"Choose from {', '.join(known)}."
            raise ValueError(f"{key!r} is not a key of {where}. {advice}")


@dataclass(frozen=True)
class Event:
    """An offset or an acknowledgement. Without a station, it applies to all."""

    time: str
    station: str | None = None
    size: float | list[float] | None = None


@dataclass(frozen=True)
class Kind:
    """How to check a value and bring it to one form, and how argparse collects it."""

    read: Callable[[Any], Any]
    argparse: Mapping[str, Any] = field(default_factory=dict)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def read_text(value: Any) -> str:
    """Accept text, or a number or date that was written without quotes."""
    if isinstance(value, bool) or not isinstance(value, str | int | float | date):
        raise ValueError(f"must be text, not {value!r}")
    return str(value)


def read_number(value: Any) -> float:
    """Accept a finite number, or text that spells one."""
    try:
        number = float(read_text(value))
    except ValueError:
        number = float("nan")
    if not abs(number) < float("inf"):
        raise ValueError(f"must be a number, not {value!r}")
    return number


def _whole(least: int, value: Any) -> int:
    if not str(value).isdecimal() or int(value) < least:
        raise ValueError(f"must be a whole number of at least {least}, not {value!r}")
    return int(value)


def _share(value: Any) -> float:
    if not 0 < read_number(value) < 1:
        raise ValueError(f"must be between 0 and 1, such as 0.9, not {value!r}")
    return float(value)


def _flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"must be true or false, not {value!r}")
    return value


def _path(value: Any) -> Path:
    text = read_text(value)
    # Between double quotes, TOML reads the \n of C:\north as a line break.
    if any(letter in text for letter in "\b\f\n\r\t"):
        raise ValueError(f"must be written with / or in 'single quotes', not as {text!r}")
    # Unlike Path's own method, this leaves the name of an unknown user as it is.
    return Path(os.path.expanduser(text))


def _pairs(value: Any, example: str) -> dict[str, Any]:
    """Accept a table, or words such as `warning=5`."""
    if isinstance(value, dict):
        return value
    words = [read_text(word).rpartition("=") for word in _listed(value)]
    if not all(key for key, _, _ in words):
        raise ValueError(f"must be written as in {example}, not {value!r}")
    return {key: text for key, _, text in words}


def _limit(value: Any) -> float | str:
    """Accept a number, or one with a unit, which the alerts then read."""
    if isinstance(value, str) and _WITH_UNIT.match(value):
        return value
    try:
        return read_number(value)
    except ValueError:
        raise ValueError(f'must be a number, or text like "10 mm/day", not {value!r}') from None


def _yes_or_no(value: Any) -> bool:
    return _flag({"true": True, "false": False}.get(str(value), value))


def _limit_table(table: dict[str, Any]) -> dict[str, Any]:
    refuse_unknown(table, (*LEVEL_KEYS, "sensor", "quantity", "period", "below"), "limits")
    if not isinstance(table.get("quantity", ""), str):
        raise ValueError(f"must name their quantity in a word, not as {table['quantity']!r}")
    readers: dict[str, Callable[[Any], Any]] = dict.fromkeys(LEVEL_KEYS, _limit)
    readers |= {"sensor": read_text, "below": _yes_or_no}
    return {key: readers[key](value) if key in readers else value for key, value in table.items()}


def read_limits(value: Any) -> list[dict[str, Any]]:
    """Accept `warning=5 alarm=20`, a table, or a list of tables."""
    if all(isinstance(table, dict) for table in _listed(value)):
        return [_limit_table(table) for table in _listed(value) if table]
    return [_limit_table(_pairs(value, "warning=5"))]


def _candidates(value: Any) -> list[dict[str, Any]]:
    """Accept tables of limits, or lists of words. Several values of a key make one for each."""
    tables = []
    for given in _listed(value):
        table = _pairs(given, "warning=3,5")
        choices = {
            key: own.split(",") if isinstance(own, str) and key != "sensor" else _listed(own)
            for key, own in table.items()
        }
        tables += [dict(zip(choices, one, strict=True)) for one in product(*choices.values())]
    return [_limit_table(table) for table in tables]


def _actions(value: Any) -> dict[str, str]:
    table = _pairs(value, "warning='Close the road.'")
    refuse_unknown(table, (*LEVEL_KEYS, "normal", "no_data"), "actions")
    return {level: read_text(text).strip() for level, text in table.items()}


def _event(value: Any) -> Event:
    if isinstance(value, dict):
        refuse_unknown(value, ("date", "size"), "an offset")
        size = value.get("size")
        if size is not None:
            size = [*map(read_number, size)] if isinstance(size, list) else read_number(size)
        return Event(read_text(value.get("date", "")), size=size)
    station, _, time = read_text(value).rpartition("=")
    return Event(time, station or None)


def read_events(value: Any) -> list[Event]:
    """Accept dates, words such as `G06=2026-03-10`, or tables with a `date` and a `size`."""
    return [_event(event) for event in _listed(value)]


def _variable_names(value: Any) -> list[str]:
    names = [read_text(name) for name in _listed(value)]
    if not all(name.isidentifier() for name in names):
        # The value is not shown, since it may be the secret itself.
        raise ValueError("must name environment variables; put the URLs in those")
    return names


def _time(value: Any) -> str:
    """Accept a date, a date and time, or elapsed time as a number."""
    # Imported here, so that --help does not wait for it.
    import pandas as pd

    text = read_text(value)
    is_number = pd.notna(pd.to_numeric(text, errors="coerce"))
    if not is_number and pd.isna(pd.to_datetime(text, format="ISO8601", errors="coerce")):
        raise ValueError(f"must be a time like 2026-03-10 or 2026-03-10T08:30, not {value!r}")
    return text


def _silence(value: Any) -> str | float:
    """Accept a length of time such as 36h, or a number, which the alerts then read."""
    import pandas as pd

    text = read_text(value)
    if not text[-1:].isalpha():
        return read_number(text)
    if pd.isna(pd.to_timedelta(text, errors="coerce")):
        raise ValueError(f'must be a time like "36h", not {value!r}')
    return text


def read_seconds(value: Any) -> float:
    """Accept a length of time such as 12h, or "never"."""
    import pandas as pd

    text = read_text(value)
    if text == NEVER:
        return float("inf")
    length = pd.to_timedelta(text, errors="coerce") if text[-1:].isalpha() else pd.NaT
    if not length > pd.Timedelta(0):
        raise ValueError(f'must be a time like "12h", or "{NEVER}", not {value!r}')
    return float(length.total_seconds())


def one_of(*choices: str) -> Kind:
    """Return the kind of a word out of a few."""

    def read(value: Any) -> str:
        if value not in choices:
            raise ValueError(f"must be one of {', '.join(choices)}, not {value!r}")
        return str(value)

    return Kind(read, {"metavar": "{" + " ".join(choices) + "}"})


_FORMAT = one_of("png", "pdf", "svg")
TEXT = Kind(read_text)
TIME = Kind(_time, {"metavar": "DATE"})
SECONDS = Kind(read_seconds, {"metavar": "TIME"})
SILENCE = Kind(_silence, {"metavar": "TIME"})
NUMBER = Kind(read_number, {"metavar": "X"})
NUMBERS = Kind(lambda value: [*map(read_number, _listed(value))], _MANY)
COUNT = Kind(partial(_whole, 1), {"metavar": "N"})
WHOLE = Kind(partial(_whole, 0), {"metavar": "N"})
SHARE = Kind(_share, {"metavar": "SHARE"})
FLAG = Kind(_flag)
PATH = Kind(_path)
PATHS = Kind(lambda value: [*map(PATH.read, _listed(value))], {**_MANY, "metavar": "FILE"})
NAMES = Kind(lambda value: [*map(read_text, _listed(value))], {**_MANY, "metavar": "COLUMN"})
FORMATS = Kind(lambda value: [*map(_FORMAT.read, _listed(value))], {**_MANY, "metavar": "FORMAT"})
VARIABLES = Kind(_variable_names, {**_MANY, "metavar": "VARIABLE"})
ROLES = Kind(lambda value: _pairs(value, "RL=rain"), {**_MANY, "metavar": "COLUMN=ROLE"})
LIMITS = Kind(read_limits, {**_MANY, "metavar": "LEVEL=SPEED"})
CANDIDATES = Kind(_candidates, {"nargs": "+", "action": "append", "metavar": "KEY=VALUE"})
ACTIONS = Kind(_actions, {**_MANY, "metavar": "LEVEL=TEXT"})
TIMES = Kind(lambda value: [*map(_time, _listed(value))], {**_MANY, "metavar": "DATE"})
EVENTS = Kind(read_events, {**_MANY, "metavar": "[STATION=]DATE"})
