"""Rows without a reading that can be believed: a station is late, frozen, or reads zero."""

from typing import Any

import numpy as np

from slopecast._utils import Floats, Integers, compiled_exactly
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
        time = self.time[: max(self.last_place, read[-1] if len(read) else 0) + 1]
        return _late_places(time, read, self._first_rows[code], self._stale_after, self._upload)


def with_blind_rows(
    verdicts: Records,
    read: Integers,
    track: Track | None,
    late: Integers,
    site_time: Floats,
    acknowledged: Floats,
) -> tuple[Records, Integers]:
    """Add a row for each late place and each reading that was set aside, and return all places.

    Such a row keeps a raised level until that is acknowledged, and is otherwise `no_data`. A leap
    that no reading has refuted counts in full.
    """
    places = np.sort(np.concatenate([read, late]))
    rows = np.zeros(len(places), VERDICT)
    rows["health"], rows["cause"], rows["fault_at"], rows["is_blind"] = LATE, Cause.YOUNG, -1, True
    for name in NUMBERS:
        rows[name] = np.nan
    if track is None:
        return rows, places

    # The references to readings become references to rows.
    row_of_reading = np.searchsorted(places, read)
    row_of = row_of_reading[track.kept]
    for name in ("supported_at", "fault_at"):
        verdicts[name] = row_of[verdicts[name]]
    rows[row_of] = verdicts

    blind = np.flatnonzero(rows["is_blind"][row_of[0] :]) + row_of[0]
    last = row_of[np.searchsorted(row_of, blind) - 1]
    before = rows[last]
    level = np.maximum(before["level"], before["if_true"])
    signed_by_now = np.searchsorted(acknowledged, site_time[places[blind]], side="right")
    signed_by_then = np.searchsorted(acknowledged, site_time[places[last]], side="right")
    rows["level"][blind] = np.where(
        (level > NORMAL) & (signed_by_now == signed_by_then), level, NO_DATA
    )
    rows["supported_at"][blind] = np.where(level > before["level"], last, before["supported_at"])
    rows["limit"][blind] = before["limit"]
    rows["fault_at"][blind] = last

    rows["is_zero"][row_of_reading] = track.is_dropout
    frozen = np.flatnonzero(track.repeats)
    rows["health"][row_of_reading[frozen]] = STUCK
    rows["fault_at"][row_of_reading[frozen]] = row_of_reading[frozen - track.repeats[frozen]]
    return rows, places
