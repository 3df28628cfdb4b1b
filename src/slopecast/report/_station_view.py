"""One station's results, gathered from a site's tables for the page."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from slopecast.alerts import LIMIT_DIGITS, FailureTime, Level
from slopecast.monitor import Analysis
from slopecast.motion import DIFFERENT, SLACK
from slopecast.records import Clock, as_list
from slopecast.report._text import (
    HEALTH_WORDS,
    amount,
    decimals_for,
    fixed,
    grouped,
    limit_amount,
    moment,
    number,
    period,
)

_PLAIN = "Plain forecast"
# A failure that is this many days off is dated to the day; its hour would be false precision.
_FAR_OFF = 2
# One chance in five of passing a limit calls for a closer look, as it does in `assess_alerts`.
NOTABLE_CHANCE = 0.2


@dataclass(frozen=True)
class Outcome:
    """How far a forecast has a station move from its newest reading, by the last step."""

    case: str
    movement: float
    lower: float
    upper: float

    @property
    def texts(self) -> tuple[str, str]:
        """The movement and its interval, to the digits that the interval's width warrants."""
        width = self.upper - self.lower or abs(self.movement)
        # A wide interval must not round the movement away, as it would in metres.
        decimals = decimals_for(np.clip(abs(self.movement), width / 100, width), 2)
        interval = f"{fixed(self.lower, decimals)} to {fixed(self.upper, decimals)}"
        return fixed(self.movement, decimals), interval


@dataclass(frozen=True)
class SpeedView:
    """A speed among one set of `limits`, lowest first. `level` is its station's, for any reason."""

    size: float
    unit: str
    period: float
    is_noise: bool
    is_current: bool
    level: Level
    limits: list[Any]
    clock: Clock

    @cached_property
    def passed(self) -> list[Any]:
        """The limits that it has reached, but for the error of arithmetic."""
        return [row for row in self.limits if self.size >= row.limit * (1 - SLACK)]

    @property
    def limit(self) -> Any:
        """The highest limit that it has passed, or else the lowest; None if there is none."""
        return self.passed[-1] if self.passed else next(iter(self.limits), None)

    @property
    def falls_short(self) -> bool:
        """Whether its station has a higher level than these limits would give."""
        explained = self.limit.level if self.passed else Level.NORMAL
        return bool(self.limits) and self.level > explained

    @cached_property
    def text(self) -> str:
        """With its unit, and enough digits that rounding carries it across no limit."""
        is_near = self.limits and self.size > self.limit.limit / 2
        for digits in range(3 if is_near else 2, LIMIT_DIGITS):
            shown = float(number(self.size, digits))
            if sum(shown >= row.limit for row in self.limits) == len(self.passed):
                break
        return amount(self.size, self.unit, digits)

    def _named(self, limit: Any) -> str:
        size = limit_amount(limit.limit, self.unit)
        return f"the {limit.level} limit of {size}{limit_period(limit, self.clock)}"

    @property
    def over(self) -> str:
        """The time that it covers, as in " over 1 day"; empty if `against_limits` gives that."""
        over = f" over {period(self.period, self.clock)}"
        return "" if self.limits and over == limit_period(self.limit, self.clock) else over

    @property
    def against_limits(self) -> str:
        """Where it lies among its limits, as in "past the alarm limit of 10 mm/day"."""
        higher = self.limits[len(self.passed) :]
        if not self.passed:
            where = f"under {self._named(higher[0])}" if higher else "with no limit on speed"
        elif self.falls_short and higher:
            where = f"past {self._named(self.limit)} but under {self._named(higher[0])}"
        else:
            doubt = " (not confirmed)" if self.level < self.limit.level else ""
            where = f"past {self._named(self.limit)}{doubt}"
        return where if self.is_current else f"{where} when last read"


@dataclass(eq=False)
class SensorView:
    """A station or a gauge. `now` is its row of `station_table`, and `alerts` are its own."""

    analysis: Analysis
    now: Any
    anchor: str
    alerts: pd.DataFrame

    def __post_init__(self) -> None:
        self.name, self.level = self.now.station, Level(self.now.level)
        self.is_raised = self.level > Level.NORMAL
        self.clock: Clock = self.analysis.assessment.site.clock

    @property
    def health(self) -> str:
        """A word for what is wrong with the sensor; empty if nothing is."""
        if self.name in self.analysis.assessment.unread:
            return "not assessed"
        return HEALTH_WORDS.get(self.now.health, "")


@dataclass(eq=False)
class StationView(SensorView):
    """A station with its rows of each table. The scenario None is the plain forecast."""

    plan: list[Any]
    backtest: pd.DataFrame | None
    forecasts: dict[str | None, pd.DataFrame]
    chances: dict[str | None, list[Any]]

    @property
    def failure(self) -> FailureTime | None:
        """What is known of its time of failure, if it is raised."""
        return self.analysis.failures.get(self.name)

    @cached_property
    def readings(self) -> pd.Series:
        """What the forecast continues; it may be empty."""
        nothing = pd.Series(index=self.analysis.site.times[:0], dtype=float)
        return self.analysis.readings.get(self.name, nothing)

    @cached_property
    def origin(self) -> tuple[Any, float]:
        """The time that the forecast starts from, and the reading then."""
        time = self.forecasts[None]["origin"].iloc[0]
        return time, self.readings.iloc[self.readings.index.searchsorted(time, "right") - 1]

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """The plain forecast's outcome, and then each scenario's."""
        outcomes = []
        for case, rows in self.forecasts.items():
            ends = (rows[name].iloc[-1] - self.origin[1] for name in ("forecast", "lower", "upper"))
            outcomes.append(Outcome(_PLAIN if case is None else case, *ends))
        return outcomes

    @cached_property
    def horizon(self) -> float:
        """The forecast's length in the clock's numbers, or 0 without a forecast."""
        if not self.forecasts:
            return 0.0
        return float(np.diff(self.clock.numbers([self.origin[0], self.now.forecast_date]))[0])

    @property
    def may_fail(self) -> bool:
        """Whether its forecast is flagged as no ceiling, or reaches into its failure window."""
        if not self.forecasts or not self.is_raised or not self.analysis.assessment.is_movement:
            return False
        last = self.forecasts[None].iloc[-1]
        opens = self.failure and self.failure.earliest
        return bool(last["may_fail"] or (opens is not None and opens <= last["date"]))

    @property
    def shows_base(self) -> bool:
        """Whether it is a reference that has jumped, as it does when the instrument has moved."""
        reference = self.analysis.assessment.rules.reference
        is_reference = reference is not None and self.name in as_list(reference)
        return is_reference and self.now.health == "jump"

    @property
    def may_have_slipped(self) -> bool:
        """Whether it has a jump that may be the slope's own, which a forecast need not carry on."""
        return self.now.health == "jump" and not self.shows_base

    @property
    def needs_attention(self) -> bool:
        """Whether it is anything but normal, with a sound sensor."""
        return self.level != Level.NORMAL or self.now.health != "ok"

    @property
    def is_blind(self) -> bool:
        """Whether its present movement is unknown."""
        is_unread = self.name in self.analysis.assessment.unread
        return is_unread or self.level == Level.NO_DATA or self.now.health in ("late", "stuck")

    @property
    def has_current_forecast(self) -> bool:
        """Whether it has a forecast that starts from live readings."""
        return bool(self.forecasts) and not self.is_blind

    @property
    def remark(self) -> str:
        """What the reason for its level says besides `speed`; it may be nothing."""
        return str(self.alerts["remark"].iloc[-1])

    @cached_property
    def _last_read(self) -> Any:
        """Its newest alert that has a reading, or else its newest."""
        is_read = self.alerts["velocity"].notna() | (self.alerts["health"] == "stuck")
        return self.alerts.iloc[-1 - is_read.to_numpy()[::-1].argmax()]

    @cached_property
    def speed_limits(self) -> list[Any]:
        """The set of limits that its speed was held against, the lowest first."""
        row = self._last_read

        def mismatch(limits: list[Any]) -> tuple[bool, float]:
            stated = limits[0].period
            length = self.clock.duration(stated) if pd.notna(stated) else 1
            return all(one.limit != row["limit"] for one in limits), abs(length - row["period"])

        sets = self.by_limit(one for one in self.plan if one.quantity == "velocity")
        return min(sets.values(), key=mismatch, default=[])

    @cached_property
    def speed(self) -> SpeedView | None:
        """Its speed now or, if it fell silent while raised, then. A stuck sensor has none."""
        row, is_current = self._last_read, pd.notna(self.now.velocity)
        size = abs(row["velocity"])
        if np.isnan(size) or row["health"] == "stuck" or not (is_current or self.is_raised):
            return None
        return SpeedView(
            size,
            unit=self.now.unit,
            period=row["period"],
            is_noise=size < DIFFERENT * row["velocity_error"],
            is_current=is_current and self.now.health != "late",
            level=self.level,
            limits=self.speed_limits,
            clock=self.clock,
        )

    def by_limit(self, rows: Iterable[Any]) -> dict[str, list[Any]]:
        """Group rows of the plan by what they limit, as in "velocity over 7 days"."""

        def name(limit: Any) -> str:
            is_total = limit.quantity == "displacement" and pd.isna(limit.period)
            return "total " * is_total + limit.quantity + limit_period(limit, self.clock)

        return grouped((name(row), row) for row in rows)

    @property
    def chance_sets(self) -> dict[str, list[tuple[str, list[Any]]]]:
        """Its chances of passing each set of limits, in the plain forecast and each scenario."""
        return grouped(
            (name, (_PLAIN if case is None else case, rows))
            for case, chances in self.chances.items()
            for name, rows in self.by_limit(chances).items()
        )

    def threats(self, case: str | None) -> list[Any]:
        """Return the limits above its level that it may well pass under a scenario."""
        return [
            limit
            for limit in self.chances.get(case, [])
            if limit.probability >= NOTABLE_CHANCE and Level(limit.level) > self.level
        ]

    @property
    def window(self) -> tuple[str, ...]:
        """The earliest, the likeliest and the latest time of failure; empty if there is none."""
        if self.failure is None or self.failure.time is None:
            return ()
        times = [self.failure.earliest, self.failure.time, self.failure.latest]
        if not self.clock.dated:
            decimals = decimals_for(times[2] - times[0], 2)
            return tuple(moment(round(time, decimals), self.clock) for time in times)
        is_far = times[1] - self.now.newest_reading >= pd.Timedelta(days=_FAR_OFF)
        return tuple(moment(time.replace(second=0), to_the_day=is_far) for time in times)


def forecast_period(length: float, analysis: Analysis) -> str:
    """Write the length of some of the forecast's steps: in months, if those are its steps."""
    in_months = "month" in getattr(analysis.model, "step_", "")
    return period(length, analysis.assessment.site.clock, in_months=in_months)


def limit_period(limit: Any, clock: Clock) -> str:
    """Write the period of a row of the plan, as in " over 7 days"; empty if it states none."""
    return f" over {period(clock.duration(limit.period), clock)}" if pd.notna(limit.period) else ""


def limit_unit(limit: Any, analysis: Analysis) -> str:
    """Return the unit of a row of the plan."""
    velocity = str(analysis.alerts["unit"].cat.categories[0])
    units = {"velocity": velocity, "acceleration": f"{velocity}²"}
    return units.get(limit.quantity, analysis.unit)


def _by_station(table: pd.DataFrame | None) -> dict[Any, pd.DataFrame]:
    """Return each station's part of a table, if there is one."""
    return {} if table is None else dict(iter(table.groupby("station", sort=False)))


def _listed_by_station(table: pd.DataFrame) -> dict[Any, list[Any]]:
    return grouped((row.station, row) for row in table.itertuples())


def station_views(analysis: Analysis, rows: pd.DataFrame) -> list[StationView]:
    """Return the stations of some rows of `station_table`."""
    alerts, backtest = _by_station(analysis.alerts), _by_station(analysis.backtest)
    cases: dict[Any, Any] = {None: analysis.forecast, **analysis.scenarios}
    forecasts = {case: _by_station(table) for case, table in cases.items()}
    plan = _listed_by_station(analysis.assessment.plan)
    chances = {case: _listed_by_station(table) for case, table in analysis.chances.items()}
    return [
        StationView(
            analysis,
            now,
            f"station-{k}",
            alerts[now.station],
            plan.get(now.station, []),
            backtest.get(now.station),
            {case: own[now.station] for case, own in forecasts.items() if now.station in own},
            {case: own.get(now.station, []) for case, own in chances.items()},
        )
        for k, now in enumerate(rows.itertuples(), 1)
    ]
