"""Put verdicts into words. Numbers are rounded first, so that like rows share one sentence."""

import math
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from slopecast._utils import Flags, Floats, Integers, compiled_exactly, counted
from slopecast.alerts._levels import JUMP, LATE, LEVELS, NORMAL, OK, STUCK, Cause
from slopecast.alerts._limits import QUANTITIES
from slopecast.motion import DIFFERENT, Records
from slopecast.records import Clock, show_time

# Rows of this text type share their sentence; Arrow would store a copy for each.
_SHARED_TEXT = pd.StringDtype("python", na_value=np.nan)
_PERIODS = (("day", 1.0), ("hour", 1 / 24), ("minute", 1 / 1440), ("second", 1 / 86_400))
_RISE = ". It has grown {times} times in {span}: sustained acceleration"
_TIMES_USUAL = ". Over {span} it is {times} times the usual {usual}"
# How each cause ends the sentence on velocity, and how it is recalled while its level is held.
_WORDS = {
    Cause.QUIET: (", with no lasting rise above the usual.", "the sensor jumped"),
    Cause.WITHIN_LIMITS: (", and no limit is passed.", ""),
    Cause.YOUNG: ("", "the sensor jumped"),
    Cause.LEAP: (", if the newest reading is right.", "the sensor jumped"),
    Cause.NOT_PERSISTENT: ("; a higher level awaits confirmation.", "it was first raised"),
    Cause.UNCONFIRMED: (
        "{other}, which would pass {limit_with_unit}, and awaits confirmation.",
        "a jump that no reading has refuted was a suspected offset or sudden movement",
    ),
    Cause.PAST_LIMIT: ("{other}, past the limit of {limit}.", "a limit was passed"),
    Cause.TOO_FAST: ("; over {limit_with_unit} is never normal.", "it was fast for any slope"),
    Cause.GATHERING: (_RISE + ".", "it was accelerating"),
    Cause.LIKE_ITS_SEASONS: (_RISE + ", though like its earlier seasons.", "it was accelerating"),
    Cause.RUNNING_AWAY: (_RISE + ", and it is running away.", "it was running away"),
    Cause.FASTER: (_TIMES_USUAL + ".", "it was faster than usual"),
    Cause.BEYOND_PRECEDENT: (
        _TIMES_USUAL + ", and far beyond this season's precedent.",
        "it was far faster than usual",
    ),
    Cause.OUT_OF_SEASON: (_RISE + ", unusual for this season.", "it was accelerating"),
}
# The endings above that only continue the sentence on velocity, and yet tell more than it does.
_ON_THEIR_OWN = {
    Cause.LEAP: "That is if the newest reading is right.",
    Cause.NOT_PERSISTENT: "A higher level awaits confirmation.",
    Cause.UNCONFIRMED: "A pass of {limit_with_unit} awaits confirmation.",
    Cause.TOO_FAST: "Over {limit_with_unit} is never normal.",
}
# The digits of a limit that is the user's own number, and of one that was converted from it.
LIMIT_DIGITS, _CONVERTED_DIGITS = 8, 4


class Explanation(NamedTuple):
    """A row's `reason`, and its `remark`: what that says besides the velocity and its limit."""

    reason: str
    remark: str


TEXTS = list(Explanation._fields)
_TOO_FEW = Explanation("There are too few readings yet.", "There are too few readings yet.")


@compiled_exactly
def _rounded(values: Floats, is_fine: Flags | None = None) -> Floats:
    """Round sizes to two significant digits, or to three where flagged, with 0 for NaN."""
    rounded = np.zeros(len(values))
    for i, value in enumerate(values):
        if 0 < abs(value) < np.inf:
            decimals = 1 if is_fine is None else 1 + is_fine[i]
            scale = 10.0 ** (math.floor(math.log10(abs(value))) - decimals)
            rounded[i] = np.rint(abs(value) / scale) * scale
    return rounded


@lru_cache(maxsize=4096)
def show_number(value: float) -> str:
    """Write a number in full, without an exponent unless it is tiny."""
    return (
        f"{value:.3g}"
        if abs(value) < 1e-5
        else np.format_float_positional(value, precision=6, fractional=False, trim="-")
    )


def limit_as_shown(size: float) -> float:
    """Round a limit for display only if its unit left it endless digits, as 2 cm a week has."""
    is_as_typed = float(f"{size:.{LIMIT_DIGITS}g}") == size
    return size if is_as_typed else float(f"{size:.{_CONVERTED_DIGITS}g}")


def show_period(period: float, clock: Clock) -> str:
    """Write a length of time in its natural unit."""
    return _show_period(period, clock.in_days)


@lru_cache(maxsize=4096)
def _show_period(period: float, in_days: bool) -> str:
    if not in_days:
        return counted(show_number(float(f"{period:.2g}")), "unit") + " of time"
    name, size = next((pair for pair in _PERIODS if period >= 0.95 * pair[1]), _PERIODS[-1])
    return counted(show_number(float(f"{period / size:.2g}")), name)


@dataclass(frozen=True)
class Wording:
    """Writes sentences in a table's units. `has_floors` says whether any speed is never normal."""

    clock: Clock
    unit: str | None
    has_floors: bool
    is_movement: bool = True

    @cached_property
    def velocity_unit(self) -> str:
        """Such as "mm/day"; "per day" if the length is unknown."""
        if self.unit and self.clock.in_days:
            return f"{self.unit}/day"
        return f"{self.unit or ''} per {self.clock.unit}".strip()

    def amount(self, value: float, quantity: str = "velocity") -> str:
        """Write a value with its unit."""
        units = {
            "displacement": self.unit or "",
            "velocity": self.velocity_unit,
            "acceleration": f"{self.velocity_unit}²",
        }
        return f"{show_number(value)} {units[quantity]}".strip()

    def opening(self, velocity: float, period: float, is_noise: bool) -> str:
        """Begin a sentence with how fast a station moves."""
        subject = "Velocity" if self.is_movement else "The rate of change"
        text = f"{subject} is {self.amount(velocity)} over {show_period(period, self.clock)}"
        return f"{text} (within the noise)" if is_noise else text

    def ending(
        self, cause: int, quantity: int, measured: float, span: float, against: float
    ) -> Explanation:
        """End it with what that shows."""
        name = QUANTITIES[quantity]
        over = f"over {show_period(span, self.clock)}" if span else "since the first reading"
        called = name.title() if self.is_movement or name != "displacement" else "The change"
        other = f". {called} is {self.amount(measured, name)} {over}"
        words = {
            "other": "" if name == "velocity" else other,
            "limit": show_number(limit_as_shown(against)),
            "limit_with_unit": self.amount(limit_as_shown(against), name),
            "usual": self.amount(against),
            "times": show_number(measured),
            "span": over.removeprefix("over "),
        }
        ending = _WORDS[Cause(cause)][0].format_map(words)
        remark = ending.partition(". ")[2] or _ON_THEIR_OWN.get(Cause(cause), "").format_map(words)
        notes = ""
        if cause in (Cause.QUIET, Cause.FASTER) and not self.has_floors:
            unknown = "The unit" if self.clock.in_days else "The unit of time"
            notes += f" {unknown} is unknown, so speed alone raises nothing."
        if not self.is_movement:
            notes += " By its name or role this is no movement, so only your limits can raise it."
        return Explanation(ending + notes, (remark + notes).strip())


def group_rows(*keys: Any) -> tuple[Integers, Integers]:
    """Return each row's group of equal keys, and one row of each group."""
    groups = np.zeros(len(keys[0]), dtype=np.int64)
    for key in keys:
        numbers = key if key.dtype.itemsize == 1 else pd.factorize(key)[0]
        # Renumbering is slow, and is needed only before the product would overflow.
        if groups.max(initial=0) > len(groups):
            groups, _ = pd.factorize(groups)
        groups = groups * (int(numbers.max(initial=0)) + 1) + numbers
    groups, _ = pd.factorize(groups)
    rows = np.zeros(groups.max(initial=-1) + 1, dtype=np.int64)
    rows[groups] = np.arange(len(groups))
    return groups, rows


def _findings(verdicts: Records, wording: Wording) -> tuple[list[Explanation], Integers]:
    """Return the sentences on what the readings show, and which one each row takes."""
    cause = verdicts["cause"]
    # Rounding must not take a value back under the limit that it has passed.
    has_limit = verdicts["against"] > 0
    # Over minutes, noise alone is a large speed, which must not stand unexplained beside "normal".
    is_noise = np.abs(verdicts["velocity"]) < DIFFERENT * verdicts["velocity_error"]
    velocity, period = _rounded(verdicts["velocity"], has_limit), _rounded(verdicts["period"])
    keys = [cause, velocity, period, is_noise]
    # Most rows are calm, and have no more to say.
    found = np.flatnonzero(cause > Cause.NOT_PERSISTENT)
    own = verdicts[found]
    against = np.where(own["against"] > 0, own["against"], _rounded(own["usual_velocity"]))
    details = [
        own["quantity"],
        _rounded(own["measured"], has_limit[found]),
        _rounded(own["span"]),
        against,
    ]
    detail_of_found, examples = group_rows(*details)
    detail = np.full(len(verdicts), -1)
    detail[found] = detail_of_found
    listed = [*zip(*(column[examples].tolist() for column in details), strict=True), (0, 0, 0, 0)]

    groups, rows = group_rows(*keys, detail)
    opening, ending = cache(wording.opening), cache(wording.ending)

    def sentence(cause: int, velocity: float, period: float, is_noise: bool, k: int) -> Explanation:
        if cause == Cause.YOUNG:
            return _TOO_FEW
        rest, remark = ending(cause, *listed[k])
        return Explanation(opening(velocity, period, is_noise) + rest, remark)

    return list(map(sentence, *(column[rows].tolist() for column in (*keys, detail)))), groups


def _fault(verdict: Any, fault_date: Any, wording: Wording) -> str:
    """Say what is wrong with the sensor."""
    if verdict["health"] == STUCK:
        return f"The reading has not changed since {show_time(fault_date)}; it may be stuck."
    if verdict["health"] == JUMP:
        size = wording.amount(float(f"{verdict['jump']:.3g}"), "displacement")
        return (
            f"A jump of {size} at {show_time(fault_date)} is a suspected offset or sudden movement."
        )
    if verdict["is_blind"] and verdict["fault_at"] < 0:
        return "There is no reading yet."
    if verdict["is_blind"]:
        zero = "; an exact 0 is taken for a blank" if verdict["is_zero"] else ""
        return f"No reading since {show_time(fault_date)}{zero}."
    return "A component has no reading." if verdict["health"] == LATE else ""


def _leads(
    verdicts: Records, rows: Integers, source: Integers, dates: pd.Index, wording: Wording
) -> tuple[list[str], Integers]:
    """Return the sentences on faults and held levels, and which one each of `rows` takes."""
    own = verdicts[rows]
    keys = own["level"], own["health"], own["fault_at"], own["is_zero"], own["is_blind"], source
    groups, examples = group_rows(*keys)
    own, source = own[examples], source[examples]
    leads = []
    for verdict, shown_at, fault_date, shown_date in zip(
        own, source, dates[own["fault_at"]], dates[source], strict=True
    ):
        lead = _fault(verdict, fault_date, wording)
        if shown_at >= 0:
            level, then = LEVELS[verdict["level"]], _WORDS[verdicts["cause"][shown_at]][1]
            lead += f" The {level} is held from {show_time(shown_date)}, when {then}."
        leads.append(lead)
    return leads, groups


def explain(verdicts: Records, dates: pd.Index, wording: Wording) -> dict[str, Any]:
    """Return the columns of `TEXTS`. `supported_at` and `fault_at` are rows, as of `dates`."""
    sentences, taken = _findings(verdicts, wording)
    is_held = (verdicts["supported_at"] != np.arange(len(taken))) & (verdicts["level"] > NORMAL)
    special = np.flatnonzero(is_held | (verdicts["health"] != OK))
    source = np.where(is_held, verdicts["supported_at"], -1)[special]
    leads, lead = _leads(verdicts, special, source, dates, wording)
    finding = np.where(verdicts["is_blind"], -1, taken)[special]
    groups, rows = group_rows(lead, finding)
    taken[special] = len(sentences) + groups
    pairs = list(zip(lead[rows].tolist(), finding[rows].tolist(), strict=True))
    columns = {}
    for name in TEXTS:
        texts = [getattr(sentence, name) for sentence in sentences]
        texts += [f"{leads[j]} {texts[k] if k >= 0 else ''}".strip() for j, k in pairs]
        columns[name] = pd.array(texts, dtype=_SHARED_TEXT).take(taken)
    return columns
