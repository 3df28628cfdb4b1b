"""Rows without a reading that can be believed: a station is late, frozen, or reads zero."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from slopecast._utils import Flags, Floats, Integers, compiled_exactly
from slopecast.alerts._levels import LATE, NO_DATA, NORMAL, NUMBERS, STUCK, VERDICT, Cause
from slopecast.motion import MEMORY, Records, Track, first_in_burst
from slopecast.records import Monitoring

# A station is late after this many usual intervals and an upload's delay. That is one interval
# more, but from two hours to a day.
_LATE_INTERVALS = 1.5
_UPLOAD_DAYS = (1 / 12, 1.0)


@compiled_exactly
def _late_places(
    site_time: Floats,
    read: Integers,
    first_row: int,
    stale_after: float,
    upload: tuple[float, float],
) -> Integers:
    """Return the places in `site_time` at which a station is late. `stale_after` may be NaN."""
    # Before its first reading, a station is late from its first row on.
    late = list(range(first_row, read[0] if len(read) else len(site_time)))
    time = site_time[read]
    bursts = time[first_in_burst(time)]
    for last in range(len(read)):
        stop = read[last + 1] if last + 1 < len(read) else len(site_time)
        if read[last] + 1 >= stop:  # a shortcut
            continue
        # The usual interval follows a change of schedule. One reading shows none to be late by.
        count = np.searchsorted(bursts, time[last], side="right")
        usual = np.median(np.diff(bursts[max(count - MEMORY // 2, 0) : count])) if count > 1 else 0
        patience = _LATE_INTERVALS * usual + min(max(usual, upload[0]), upload[1])
        if not np.isnan(stale_after):
            patience = stale_after
        elif count == 1:
            continue
        place = np.searchsorted(site_time, time[last] + patience, side="right")
        while place < stop:
            late.append(place)
            # However often others read, it gets two rows an interval, and one at the last time.
            due = np.searchsorted(site_time, site_time[place] + usual / 2, side="right")
            place = max(min(due, len(site_time) - 1), place + 1)
    return np.array(late, dtype=np.int64)


class Calendar:
    """Every time at which any station has a row, and the present if it is given."""

    def __init__(self, site: Monitoring, as_of: Any, stale_after: Any) -> None:
        times = site.times
        if as_of is not None:
            times = times.append(site.clock.index([as_of], "as_of"))
        is_in_order = times.is_monotonic_increasing and times.is_unique
        if is_in_order:  # a shortcut
            self.places, self.dates = np.arange(len(times)), times
        else:
            self.places, self.dates = times.factorize(sort=True)
        self.time = site.clock.numbers(self.dates)
        self.last_place = len(self.time) - 1 if as_of is None else self.places[-1]
        self._first_rows = np.full(site.codes.max() + 1, len(self.time))
        np.minimum.at(self._first_rows, site.codes, self.places[: len(site.codes)])
        self._stale_after = np.nan if stale_after is None else site.clock.duration(stale_after)
        self._upload = _UPLOAD_DAYS if site.clock.in_days else (0.0, np.inf)

    def late_places(self, code: int, read: Integers) -> Integers:
        """Return the places at which a station is overdue, given those of its readings."""
        return self._late(read, self._first_rows[code], self._stale_after)

    def late_places_of_gauge(self, read: Integers) -> Integers:
        """The same for another sensor, which has its own step whatever the stations' is."""
        return self._late(read, 0, np.nan)

    def _late(self, read: Integers, first_row: int, stale_after: float) -> Integers:
        time = self.time[: max(self.last_place, read[-1] if len(read) else 0) + 1]
        return _late_places(time, read, first_row, stale_after, self._upload)


@dataclass(frozen=True)
class SensorRows:
    """A sensor's rows in the alerts: one for each reading, and for each time at which it is late.

    Attributes
    ----------
    places : array of (row,)
        In the calendar.
    read, is_first_after_sign_off : arrays of (believed reading,)
        Its row, and whether it is the first after an acknowledgement.
    blind, last, is_signed_off : arrays of (other row after the first reading,)
        Its row, the believed reading before it, and whether there was an acknowledgement since.
    """

    places: Integers
    read: Integers
    is_first_after_sign_off: Flags
    blind: Integers
    last: Integers
    is_signed_off: Flags

    @classmethod
    def of(
        cls, believed: Integers, others: Integers, time: Floats, signed_at: Floats
    ) -> "SensorRows":
        """Lay out the places of the believed readings, and any others. `time` is the calendar's."""
        places, blind = believed, others
        read: Integers = np.arange(len(believed), dtype=np.int32)
        if len(others):  # a shortcut
            places = np.sort(np.concatenate([believed, others]))
            read, blind = np.searchsorted(places, believed), np.searchsorted(places, others)
        is_first_after = np.zeros(len(read) + 1, dtype=bool)
        if len(signed_at):  # a shortcut
            is_first_after[np.searchsorted(time[believed], signed_at)] = True
        last = np.searchsorted(read, blind) - 1
        blind, last = blind[last >= 0], last[last >= 0]
        signed_by_now = np.searchsorted(signed_at, time[places[blind]], side="right")
        signed_by_then = np.searchsorted(signed_at, time[believed[last]], side="right")
        return cls(places, read, is_first_after[:-1], blind, last, signed_by_now > signed_by_then)

    def spread(self, levels: Integers, if_true: Integers) -> Integers:
        """Return the level in every row, from those at the believed readings.

        A blind row keeps a raised level until that is acknowledged, and is otherwise `no_data`. A
        leap that no reading has refuted counts in full.
        """
        if len(levels) == len(self.places):  # a shortcut
            return levels
        spread = np.full(len(self.places), NO_DATA, dtype=np.int8)
        spread[self.read] = levels
        before = np.maximum(levels[self.last], if_true[self.last])
        spread[self.blind] = np.where((before > NORMAL) & ~self.is_signed_off, before, NO_DATA)
        return spread


def blind_verdicts(n_rows: int) -> Records:
    """Return the verdicts of a station that has not been read yet."""
    rows = np.zeros(n_rows, VERDICT)
    rows["health"], rows["cause"], rows["fault_at"], rows["is_blind"] = LATE, Cause.YOUNG, -1, True
    for name in NUMBERS:
        rows[name] = np.nan
    return rows


def with_blind_rows(verdicts: Records, read: Integers, track: Track, rows: SensorRows) -> Records:
    """Add a verdict for each late place and each reading that was set aside."""
    if len(verdicts) == len(rows.places):  # a shortcut
        return verdicts
    # The references to readings become references to rows.
    for name in ("supported_at", "fault_at"):
        verdicts[name] = rows.read[verdicts[name]]
    spread = blind_verdicts(len(rows.places))
    spread[rows.read] = verdicts
    spread["level"] = rows.spread(verdicts["level"], verdicts["if_true"])

    before, last = verdicts[rows.last], rows.read[rows.last]
    is_leap = before["if_true"] > before["level"]
    spread["supported_at"][rows.blind] = np.where(is_leap, last, before["supported_at"])
    spread["limit"][rows.blind] = before["limit"]
    spread["fault_at"][rows.blind] = last

    row_of_reading = np.searchsorted(rows.places, read)
    spread["is_zero"][row_of_reading] = track.is_dropout
    frozen = np.flatnonzero(track.repeats)
    spread["health"][row_of_reading[frozen]] = STUCK
    spread["fault_at"][row_of_reading[frozen]] = row_of_reading[frozen - track.repeats[frozen]]
    return spread
