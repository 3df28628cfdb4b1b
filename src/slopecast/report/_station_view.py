"""One station's results, gathered from a site's tables for the page."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from slopecast.alerts import FailureTime, Level
from slopecast.monitor import Analysis, station_table
from slopecast.records import DAYS_PER_YEAR, Clock, as_list
from slopecast.report._text import (
    HEALTH_WORDS,
    LIMIT_DIGITS,
    amount,
    counted,
    decimals_for,
    fixed,
    moment,
    number,
    period,
)

_PLAIN = "Plain forecast"
# A failure that is this many days off is dated to the day; its hour would be false precision.
_FAR_OFF = 2
# Calendar months differ from the mean one by up to this share of it.
_UNEVEN_MONTHS = 0.1
# One chance in five of passing a limit calls for a closer look, as it does in `assess_alerts`.
NOTABLE_CHANCE = 0.2
# The speed in an alert's reason, and its whole sentence where that says nothing more.
_SPEED = r"(Velocity is |The rate of change is )[\d.e-]+"
_SPEED_ALONE = re.compile(
    rf"{_SPEED} [^.]*? over [\d.]+ [a-z ]+( \(within the noise\))?"
    r"(, with no lasting rise above the usual|, and no limit is passed|, past the limit of [\d.]+)?"
    r"\.( |$)"
)


class _ByStation:
    """Hands out each station's rows of a table, which may be None."""

    def __init__(self, table: pd.DataFrame | None) -> None:
        self._table = table
        self._rows = {} if table is None else table.groupby("station", sort=False).indices

    def get(self, name: Any) -> Any:
        if self._table is None or name not in self._rows:
            return None
        return self._table.iloc[self._rows[name]]


@dataclass(frozen=True)
class _Tables:
    alerts: _ByStation
    backtest: _ByStation
    forecasts: Mapping[str | None, _ByStation]
    plan: Mapping[Any, list[Any]]
    chances: Mapping[str | None, Mapping[Any, list[Any]]]


def _rows_by_station(table: pd.DataFrame) -> dict[Any, list[Any]]:
    rows: dict[Any, list[Any]] = {}
    for row in table.itertuples(index=False):
        rows.setdefault(row.station, []).append(row)
    return rows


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
        decimals = decimals_for(self.upper - self.lower or self.movement, 2)
        interval = f"{fixed(self.lower, decimals)} to {fixed(self.upper, decimals)}"
        return fixed(self.movement, decimals), interval


class StationView:
    """A station as the page shows it. `now` is its row of `station_table`."""

    def __init__(self, analysis: Analysis, now: Any, anchor: str, tables: _Tables) -> None:
        self.analysis = analysis
        self.now = now
        self.anchor = anchor
        self.name = now.station
        self.level = Level(now.level)
        self.clock: Clock = analysis.assessment.site.clock
        self.failure: FailureTime | None = analysis.failures.get(self.name)
        self.plan = tables.plan.get(self.name, [])
        self.chances = {case: own.get(self.name, []) for case, own in tables.chances.items()}
        self._tables = tables

    @cached_property
    def alerts(self) -> pd.DataFrame:
        """Its rows of the alerts."""
        return self._tables.alerts.get(self.name)

    @cached_property
    def backtest(self) -> pd.DataFrame | None:
        """Its rows of the backtest, if it was tested."""
        return self._tables.backtest.get(self.name)

    @cached_property
    def forecasts(self) -> dict[str | None, pd.DataFrame]:
        """Its forecast under each scenario; None is the plain one."""
        found = {case: table.get(self.name) for case, table in self._tables.forecasts.items()}
        return {case: rows for case, rows in found.items() if rows is not None}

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
    def is_raised(self) -> bool:
        """Whether it is at watch or above."""
        return self.level > Level.NORMAL

    @property
    def shows_base(self) -> bool:
        """Whether it is a reference that has jumped, as it does when the instrument has moved."""
        reference = self.analysis.assessment.rules.reference
        return (
            self.now.health == "jump" and reference is not None and self.name in as_list(reference)
        )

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
    def health(self) -> str:
        """A word for what is wrong with the sensor; empty if nothing is."""
        if self.name in self.analysis.assessment.unread:
            return "not assessed"
        return HEALTH_WORDS.get(self.now.health, "")

    @cached_property
    def speed(self) -> str:
        """Its speed as a number; empty if that is unknown. A stuck sensor's zero is no speed."""
        if pd.isna(self.now.velocity) or self.now.health == "stuck":
            return ""
        speed = abs(self.now.velocity)
        limits = [row.limit for row in self.plan if row.quantity == "velocity"]
        # Rounding must not carry a speed to the other side of a limit.
        for digits in range(3 if speed > self.now.limit / 2 else 2, LIMIT_DIGITS):
            text = number(speed, digits)
            if all((float(text) >= limit) == (speed >= limit) for limit in limits):
                return text
        # It lies on a limit, but for the error of arithmetic.
        return number(speed)

    @property
    def velocity(self) -> str:
        """Its speed with the unit."""
        return self.speed and f"{self.speed}\N{NO-BREAK SPACE}{self.now.unit}"

    @property
    def reason(self) -> str:
        """The reason for its level, with the speed rounded as on the rest of the page."""
        reason: str = self.now.reason
        return re.sub(_SPEED, rf"\g<1>{self.speed}", reason) if self.speed else reason

    @property
    def why(self) -> str:
        """What the reason adds to `velocity` and `against_limits`; it may be nothing."""
        return _SPEED_ALONE.sub("", self.reason).strip() if self.speed else self.reason

    @property
    def averaged_over(self) -> float:
        """The time that its velocity covers, in the clock's numbers."""
        return float(self.analysis.assessment.newest.at[self.name, "period"])

    @property
    def limit(self) -> Any:
        """The plan's row for the limit on velocity that it has passed, or is next to; or None."""
        is_velocity = (row for row in self.plan if row.quantity == "velocity")
        return next((row for row in is_velocity if row.limit == self.now.limit), None)

    @property
    def is_past_limit(self) -> bool:
        """Whether its speed is at or over `limit`."""
        return bool(self.velocity and self.limit and abs(self.now.velocity) >= self.now.limit)

    @property
    def is_under_its_limit(self) -> bool:
        """Whether it has a higher level than the limits on its speed would give it."""
        if not self.speed or not self.limit:
            return False
        return self.level > (self.limit.level if self.is_past_limit else Level.NORMAL)

    @property
    def against_limits(self) -> str:
        """Where its speed lies among its limits, as in "past the alarm limit of 10 mm/day"."""
        if not self.limit:
            return "with no limit on speed"

        def named(limit: Any) -> str:
            return f"the {limit.level} limit of {amount(limit.limit, self.now.unit, LIMIT_DIGITS)}"

        if not self.is_past_limit:
            return f"under {named(self.limit)}"
        own_set = self.limit_sets[limit_name(self.limit, self.clock)]
        higher = [row for row in own_set if row.limit > self.limit.limit]
        if higher and self.is_under_its_limit:
            return f"past {named(self.limit)} but under {named(higher[0])}"
        return f"past {named(self.limit)}"

    @property
    def limit_sets(self) -> dict[str, list[Any]]:
        """Its rows of the plan, by what they limit."""
        return self._by_limit(self.plan)

    @property
    def chance_sets(self) -> dict[str, dict[str, list[Any]]]:
        """Its chances of passing each set of limits, in the plain forecast and each scenario."""
        sets: dict[str, dict[str, list[Any]]] = {}
        for case, chances in self.chances.items():
            for name, rows in self._by_limit(chances).items():
                sets.setdefault(name, {})[_PLAIN if case is None else case] = rows
        return sets

    def _by_limit(self, rows: list[Any]) -> dict[str, list[Any]]:
        sets: dict[str, list[Any]] = {}
        for row in rows:
            sets.setdefault(limit_name(row, self.clock), []).append(row)
        return sets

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
    if "month" in getattr(analysis.model, "step_", ""):
        months = 12 * length / DAYS_PER_YEAR
        if round(months) and abs(months - round(months)) < _UNEVEN_MONTHS:
            return counted(round(months), "month")
    return period(length, analysis.assessment.site.clock)


def limit_name(limit: Any, clock: Clock) -> str:
    """Say what a row of the plan limits, as in "velocity over 7 days"."""
    if pd.notna(limit.period):
        return f"{limit.quantity} over {period(clock.duration(limit.period), clock)}"
    return "total displacement" if limit.quantity == "displacement" else limit.quantity


def limit_unit(limit: Any, analysis: Analysis) -> str:
    """Return the unit of a row of the plan."""
    velocity = str(analysis.alerts["unit"].cat.categories[0])
    units = {"velocity": velocity, "acceleration": f"{velocity}²"}
    return units.get(limit.quantity, analysis.unit)


def station_views(analysis: Analysis) -> list[StationView]:
    """Return every station, the most urgent first."""
    forecasts: dict[Any, Any] = {None: analysis.forecast, **analysis.scenarios}
    tables = _Tables(
        _ByStation(analysis.alerts),
        _ByStation(analysis.backtest),
        {case: _ByStation(table) for case, table in forecasts.items()},
        _rows_by_station(analysis.assessment.plan),
        {case: _rows_by_station(table) for case, table in analysis.chances.items()},
    )
    table = station_table(analysis.assessment, analysis.forecast)
    rows = table[~table["station"].isin(analysis.assessment.gauges)].itertuples(index=False)
    return [StationView(analysis, now, f"station-{k}", tables) for k, now in enumerate(rows, 1)]
