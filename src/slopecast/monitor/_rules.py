"""What a site is judged by."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import pandas as pd

from slopecast.alerts import LEVELS, Level
from slopecast.records import as_list

# The world's time zones span this much. A reading further ahead of the clock has a wrong date.
MOST_AHEAD = pd.Timedelta(hours=26)
_BY_STATION = ("offsets", "station_limits", "acknowledged")
_OWN = ("clock", "may_rejudge", "actions")


@dataclass(frozen=True, eq=False)
class Rules(Mapping[str, Any]):
    """A site's plan and events. As a mapping, it holds the arguments of `assess_alerts`.

    Parameters
    ----------
    unit, offsets, rules, limits, station_limits, acknowledged, exceedance, probability_limits
        As in `assess_alerts`.
    min_stations, persistence, stale_after, as_of, reference
        As in `assess_alerts` too.
    clock : Timestamp, optional
        The true present. If `as_of` is later, because some logger's clock runs ahead, that makes
        no other station late. An acknowledgement counts up to the later of the two.
    may_rejudge : bool, default=False
        Whether other rules may lower an earlier run's level at once, on the very same readings.
    actions : dict, optional
        What people are to do at each level of the site, in the user's words.

    See Also
    --------
    assess : Apply the rules.

    Examples
    --------
    >>> dict(Rules(limits={"alarm": "10 mm/day"}))
    {'rules': 'both', 'limits': {'alarm': '10 mm/day'}, 'min_stations': 1}
    """

    unit: str | None = None
    offsets: Any = None
    rules: str = "both"
    limits: Any = None
    station_limits: Mapping[Any, Any] | None = None
    acknowledged: Any = None
    exceedance: pd.DataFrame | None = None
    probability_limits: Mapping[str, float] | None = None
    min_stations: int = 1
    persistence: int | None = None
    stale_after: Any = None
    as_of: Any = None
    clock: pd.Timestamp | None = None
    may_rejudge: bool = False
    reference: Any = None
    actions: Mapping[str, str] | None = None

    @property
    def _arguments(self) -> dict[str, Any]:
        given = {field.name: getattr(self, field.name) for field in fields(self)}
        return {key: value for key, value in given.items() if key not in _OWN and value is not None}

    def __getitem__(self, key: str) -> Any:
        return self._arguments[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arguments)

    def __len__(self) -> int:
        return len(self._arguments)


def as_rules(given: Mapping[str, Any] | None) -> Rules:
    """Accept rules, or a dict of them."""
    return given if isinstance(given, Rules) else Rules(**(given or {}))


def for_stations(rules: Rules, is_kept: Callable[[Any], bool]) -> Rules:
    """Return the rules, less what they say of any other station."""
    kept: dict[str, Any] = {
        option: {name: value for name, value in given.items() if is_kept(name)}
        for option in _BY_STATION
        if isinstance(given := getattr(rules, option), Mapping)
    }
    if rules.reference is not None:
        kept["reference"] = [name for name in as_list(rules.reference) if is_kept(name)] or None
    return replace(rules, **kept)


def action_at(level: Level, actions: Mapping[str, str] | None) -> str:
    """Return what to do at a level. A raised one with no text takes that of the next below it."""
    raised = [one for one in LEVELS if Level.NORMAL < one <= level]
    texts = ((actions or {}).get(one) for one in reversed(raised or [level]))
    return next(filter(None, texts), "")


def own_option(given: Any, name: Any, has_stations: bool) -> Any:
    """Return one station's part of an option that may be a dict by station."""
    if isinstance(given, Mapping) and (has_stations or name in given):
        return given.get(name)
    return given
