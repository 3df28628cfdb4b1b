"""What one run hands the next about each station, and what changed between two runs."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from slopecast.alerts import LEVEL_TYPE, LEVELS, Level
from slopecast.records import Clock

TIMES = ["since", "newest_reading", "last_shown"]
PLACE = ["longitude", "latitude"]
REMEMBERED = ["level", "health", *TIMES, "checksum", *PLACE, "area", "sensor"]
CHANGE_COLUMNS = ["station", "level_before", "health_before", "level", "health"]
RETIRED = "retired"


def plain(value: Any) -> Any:
    """Return a cell as strict JSON can hold it: no NaN, and dates as ISO 8601."""
    if pd.isna(value):
        return None
    if isinstance(value, datetime):
        return value.isoformat()
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and np.isinf(value) else value


def plain_cells(column: pd.Series) -> np.ndarray:
    """Return a column's cells as `plain` does."""
    # Most columns have few distinct values. A blank has the code -1, which finds the None.
    codes, distinct = column.factorize()
    return np.array([*map(plain, distinct), None], dtype=object)[codes]


def read_stored_times(stored: pd.Series, clock: Clock, unreadable: Any) -> pd.Series:
    """Return stored times as the table's own. One of another kind becomes `unreadable`."""

    def read(time: Any) -> Any:
        if isinstance(time, str | datetime) != clock.dated:
            return unreadable
        return clock.index([pd.Timestamp(time) if clock.dated else time], "time")[0]

    codes, distinct = stored.factorize()
    kind = pd.Index([clock.start]).as_unit("us").dtype if clock.dated else float
    times = pd.Series([*map(read, distinct), None], dtype=object).astype(kind)
    return times.iloc[codes].set_axis(stored.index)


def is_calm(levels: pd.Series, healths: pd.Series) -> pd.Series:
    """Say which stations are normal, with a sound sensor."""
    return (levels == Level.NORMAL) & (healths == "ok")


@dataclass(frozen=True, eq=False)
class Memory(Mapping[str, Mapping[str, Any]]):
    """Every station that is expected, by its name as text.

    Attributes
    ----------
    table : DataFrame
        Its `level` and `health`, and `since` when; the `newest_reading` that was ever seen; for a
        raised level, the time of the reading at which it was `last_shown`, a `checksum` of the
        readings up to then, and its position; for a satellite's point, the number of the `area`
        that it was last in; for a gauge, its `sensor`. Times are ISO 8601 text, or numbers.
    """

    table: pd.DataFrame

    @classmethod
    def of(cls, rows: Mapping[str, Mapping[str, Any]] | pd.DataFrame | None) -> "Memory":
        """Make one from a dict for each station, or from a table with a `station` column."""
        if isinstance(rows, Memory):
            return rows
        if rows is None or isinstance(rows, Mapping):
            listed = [{**own, "station": name} for name, own in (rows or {}).items()]
            return cls.of(pd.DataFrame(listed))
        given = rows.reindex(columns=["station", *REMEMBERED])
        names = pd.Index(given["station"].astype(str), name="station")
        table = pd.DataFrame({key: plain_cells(given[key]) for key in TIMES}, names, dtype=object)
        levels = given["level"].astype(object).fillna(Level.NO_DATA)
        if not levels.isin(LEVELS).all():
            raise ValueError(f"A station's level must be one of {LEVELS}.")
        table["level"] = pd.Categorical(levels, dtype=LEVEL_TYPE)
        for key in ("health", "sensor"):
            table[key] = given[key].astype(str).array
        for key in ("checksum", *PLACE, "area"):
            table[key] = given[key].to_numpy(float, na_value=np.nan)
        return cls(table.loc[~names.duplicated(), REMEMBERED])

    def __getitem__(self, name: str) -> Mapping[str, Any]:
        return self.table.loc[name].dropna().to_dict()

    def __iter__(self) -> Iterator[str]:
        return iter(self.table.index)

    def __len__(self) -> int:
        return len(self.table)

    @property
    def raised(self) -> "Memory":
        """Those at `watch` or above."""
        return Memory(self.table[self.table["level"] > Level.NORMAL])

    def without(self, names: Collection[str]) -> "Memory":
        """Return the others."""
        return Memory(self.table[~self.table.index.isin(names)])

    def without_readings_after(self, time: str) -> "Memory":
        """Forget a newest reading with a wrong date, or no later one would ever count as newer."""
        newest = self.table["newest_reading"]
        wrong = [one for one in newest.unique() if isinstance(one, str) and one > time]
        # For a raised level it may be the clock that is wrong, so someone must acknowledge it.
        is_wrong = newest.isin(wrong) & (self.table["level"] <= Level.NORMAL)
        return Memory(self.table.assign(newest_reading=newest.mask(is_wrong, None)))

    def with_higher(self, other: "Memory") -> "Memory":
        """Add the other's new stations, and take over each raised level that is no lower."""
        own = self.table["level"].reindex(other.table.index)
        theirs = other.table["level"]
        taken = other.table[own.isna() | ((theirs > Level.NORMAL) & (theirs >= own))]
        return Memory(pd.concat([self.without(taken.index).table, taken]))


NOBODY = Memory.of(None)


def changes_between(before: Memory, after: Memory) -> pd.DataFrame:
    """List the stations whose level or health differs. One that is no longer expected is retired.

    The columns are `CHANGE_COLUMNS`, as text. A new station has no level before.
    """
    names = after.table.index.union(before.table.index, sort=False)
    old, new = (
        one.table[["level", "health"]].astype(str).reindex(names) for one in (before, after)
    )
    table = old.add_suffix("_before").join(new.fillna({"level": RETIRED}))
    differs = (old.fillna("") != new.fillna("")).any(axis=1)
    return table[differs].reset_index()[CHANGE_COLUMNS]


def net_changes(changes: pd.DataFrame) -> pd.DataFrame:
    """Sum up changes that are in order of time: a row for each station, from its first to its last.

    The column `highest` has the highest level that the station entered on the way.
    """
    first = changes.drop_duplicates("station").set_index("station")
    last = changes.drop_duplicates("station", keep="last").set_index("station")
    is_entered = changes["level"].isin(LEVELS) & (changes["level"] != changes["level_before"])
    entered = changes["level"].where(is_entered).astype(object).astype(LEVEL_TYPE)
    net = first[["level_before", "health_before"]].join(last[["level", "health"]])
    return net.assign(highest=entered.groupby(changes["station"]).max())
