"""A whole site as one series of steps: its stations' speeds, and the windows of its triggers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from slopecast._utils import Flags, Floats, Integers, snap
from slopecast.records import DAYS_PER_YEAR, SECONDS_PER_DAY, Clock, Grid, Role
from slopecast.windows import Cutter, Readings, Rows, Timeline

PERCENTILE = 90
# A record of more steps than this is taken at the first of these that is long enough.
_MOST_STEPS, _COARSER_STEPS = 10_000, ("10min", "1h", "3h", "6h", "12h", "1D")
# The longest period that is tried: in days, in steps, and as a share of the record.
_LONGEST_DAYS, _LONGEST_STEPS, _LONGEST_SHARE = 183, 360, 1 / 8
_SHORTEST_HISTORY, _FEWEST_STEPS = 3, 12
# A sensor is left out unless it is read at this share of the steps. A step is left out unless each
# period that ends with it has the second share of its readings; the rest get the usual weather.
_LEAST_READ, _LEAST_READ_IN_PERIOD = 0.5, 0.75
# A speed is noise if it is passed uphill this often for each time downhill. A percentile is then
# taken over the first of these periods in which it is not.
_MOST_UPHILL, _QUIETER_DAYS = 0.2, (3, 7, 14, 30)
_ROUNDING = 1e-6


@dataclass(frozen=True)
class SpeedLimit:
    """A level's speed at each station, a day, and the days over which it is measured."""

    level: str
    speeds: Mapping[Any, float]
    days: float = 1.0
    is_percentile: bool = False

    @property
    def speed(self) -> float | None:
        """The speed, if it is the same at every station."""
        first, *others = set(self.speeds.values())
        return None if others else first


def _grid(timeline: Timeline, step: Any) -> tuple[Grid, float]:
    """Return the step to work at, and its days."""
    clock = timeline.site.clock
    span = np.ptp(clock.numbers(timeline.site.times))
    for choice in (step, *_COARSER_STEPS):
        grid = timeline.grid(choice)
        per_year = grid.steps_per_year
        days = DAYS_PER_YEAR / per_year if per_year else clock.duration(grid.step)
        if step is not None or span / days <= _MOST_STEPS:
            break
    return grid, days


def _by_position(readings: Readings, series: Sequence[Floats]) -> pd.DataFrame:
    """Lay the stations' series side by side, as (step, station)."""
    starts = readings.starts - readings.starts.min()
    table = np.full((np.add(starts, [*map(len, series)]).max(), len(series)), np.nan)
    for station, (start, own) in enumerate(zip(starts, series, strict=True)):
        table[start : start + len(own), station] = own
    return pd.DataFrame(table, columns=readings.names)


@dataclass(frozen=True, eq=False)
class Steps:
    """A site on a regular step of `days`. Each table has a row for each step.

    `read_at` is in the days of `clock`, and `triggers` are the mean over the stations.
    """

    clock: Clock
    days: float
    moved: pd.DataFrame
    read_at: pd.DataFrame
    triggers: pd.DataFrame
    readings: Readings
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls, table: pd.DataFrame, target: str, triggers: Sequence[str], step: Any = None
    ) -> "Steps":
        """Lay a table on steps, with those of its triggers that are rain, melt or a reservoir."""
        timeline = Timeline.of(table, target, triggers=triggers, time=None, station=None)
        site, clock = timeline.site, timeline.site.clock
        wanted = [t for t in triggers if site.role(t).is_amount or site.role(t) == Role.RESERVOIR]
        if not wanted:
            raise ValueError(
                f"A threshold needs rain, snowmelt or a reservoir, and the triggers are "
                f"{list(triggers)}. Add their file, or say what a column is, as in --role RL=rain."
            )
        if not clock.in_days:
            raise ValueError("The unit of time is unknown. Put it in the name, as in 'time (h)'.")
        grid, days = _grid(timeline, step)
        readings = timeline.with_triggers(wanted).live(grid)
        moved, *sensors = (
            _by_position(readings, [own[column] for own in readings.values])
            for column in range(len(readings.columns))
        )
        stations = zip(readings.starts, readings.values, strict=True)
        ticks = readings.read_at or [
            grid.clock_at(at + np.arange(v.shape[1])) for at, v in stations
        ]
        read_at = _by_position(readings, [clock.numbers(grid.from_clock(own)) for own in ticks])

        kept, notes = {}, []
        for name, sensor in zip(wanted, sensors, strict=True):
            mean = sensor.mean(axis=1)
            if not (share := mean[moved.notna().any(axis=1)].notna().mean()) >= _LEAST_READ:
                notes.append(
                    f"{name} is left out: it covers {np.nan_to_num(share):.0%} of the steps. If it "
                    "is read less often than the movement, choose a longer --step."
                )
                continue
            kept[name] = mean
            if readings.simultaneous and (sensor.max(axis=1) > sensor.min(axis=1)).any():
                notes.append(f"{name} differs between the stations. Their mean is used.")
        if not kept:
            raise ValueError(" ".join(notes))
        return cls(clock, days, moved, read_at, pd.DataFrame(kept), readings, tuple(notes))

    @cached_property
    def time(self) -> Floats:
        """When each step ends, in the days of `clock`."""
        return np.asarray(self.read_at.max(axis=1).interpolate())

    def span(self, days: float) -> int:
        """Return the steps over which a speed of so many days is measured."""
        return max(round(days / self.days), 1)

    def _speeds(self, days: float) -> pd.DataFrame:
        """Return each station's speed up to each step, in the direction of all its movement."""
        direction = np.where(self.moved.ffill().diff().sum() < 0, -1, 1)
        return direction * self.moved.diff(self.span(days)) / self.read_at.diff(self.span(days))

    def _percentile_over(self, level: str, days: float) -> SpeedLimit:
        fastest = self._speeds(days).max(axis=1)
        # A slope that mostly stands, or creeps evenly, may have its percentile at that very pace.
        usual = max(fastest.median(), 0) * (1 + _ROUNDING)
        speed = fastest[(fastest >= fastest.quantile(PERCENTILE / 100)) & (fastest > usual)].min()
        return SpeedLimit(level, dict.fromkeys(self.moved, speed), days, is_percentile=True)

    def percentile_limit(self, level: str, days: float) -> SpeedLimit:
        """Return a high percentile of the fastest station's speed, over longer if that is noise."""
        limit = self._percentile_over(level, days)
        if np.isnan(list(limit.speeds.values())).any():
            raise ValueError("The slope has never moved faster than usual, so it has no threshold.")
        longer = (self._percentile_over(level, more) for more in _QUIETER_DAYS if more > days)
        return next((one for one in chain([limit], longer) if self.is_clear_of_noise(one)), limit)

    def is_clear_of_noise(self, limit: SpeedLimit) -> bool:
        """Say whether a speed is passed far more often downhill than uphill, as noise is not."""
        shares = self._speeds(limit.days) / pd.Series(limit.speeds)
        down, up = ((sign * shares >= 1 - _ROUNDING).any(axis=1).sum() for sign in (1, -1))
        return bool(up < _MOST_UPHILL * down)

    def shares_of(self, limit: SpeedLimit) -> Floats:
        """Return each step's highest speed as a share of its station's limit, or NaN."""
        return snap(np.asarray((self._speeds(limit.days) / pd.Series(limit.speeds)).max(axis=1)))

    @cached_property
    def history(self) -> int:
        """The longest period that is tried, in steps."""
        longest = min(_LONGEST_DAYS / self.days, _LONGEST_STEPS, _LONGEST_SHARE * len(self.moved))
        return max(int(longest), _SHORTEST_HISTORY)

    @cached_property
    def _has_weather(self) -> Flags:
        """Flag the steps whose triggers were read well enough over every period."""
        padded = np.pad(self.triggers.notna(), ((self.history, 0), (0, 0))).cumsum(axis=0)
        is_known = np.ones(len(self.triggers), dtype=bool)
        for period in range(1, self.history + 1):
            n_read = padded[self.history :] - padded[self.history - period : -period]
            is_known &= (n_read >= _LEAST_READ_IN_PERIOD * period).all(axis=1)
        return is_known

    def windows(self, limit: SpeedLimit) -> tuple[Integers, pd.DataFrame, Floats]:
        """Return the steps that can be judged, their windows, and their shares of a limit.

        A window ends with its step, so it holds the rain that fell as the slope moved.
        """
        shares = self.shares_of(limit)
        steps = np.flatnonzero(self._has_weather & ~np.isnan(shares))
        if len(steps) < _FEWEST_STEPS:
            raise ValueError(
                f"The record is too short for any threshold: only {len(steps)} of its steps have "
                f"both a speed and the readings of {', '.join(self.triggers)} before it."
            )
        site = replace(
            self.readings,
            columns=[self.readings.columns[0], *self.triggers],
            # Even, dated steps give the season of elapsed time too.
            grid=Grid(np.dtype("M8[us]"), step=round(self.days * SECONDS_PER_DAY * 1e6)),
            stations=None,
            starts=np.zeros(1, dtype=int),
            values=[np.vstack([np.zeros(len(shares)), self.triggers.to_numpy().T])],
            read_at=None,
        )
        X = Cutter(site).frame(Rows(np.zeros_like(steps), steps), self.history, horizon=1)
        return steps, X, shares[steps]
