"""What was said, and whether it was right: the journal's levels and forecasts, read back."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from slopecast._utils import even_sample
from slopecast.alerts import Level
from slopecast.monitor._backtest import position_at
from slopecast.monitor._journal import FAILED, JOURNAL_FILE, Journal, open_journal
from slopecast.monitor._memory import RETIRED, net_changes, read_stored_times
from slopecast.monitor._past import stamp
from slopecast.monitor._standing import Standing
from slopecast.monitor._status import NewerFormatError
from slopecast.records import Clock
from slopecast.region import URGENCY

Series = Mapping[str, pd.Series]

# The newest forecasts that a report scores. `slopecast history` reads them all.
_MOST_SCORED = 50_000
# Of a region's forecasts, those of so many raised points are kept, and of as many others.
_KEPT_POINTS = 100
_NUMBERS = ["start", "forecast", "lower", "upper", "actual"]


def kept_stations(standing: Standing) -> list[str]:
    """Return the stations whose forecasts the journal keeps."""
    names = standing.stations["station"].astype(str)
    if standing.areas is None:
        return names.tolist()
    raised = names[standing.stations["level"] > Level.NORMAL][:_KEPT_POINTS]
    spread = names.sort_values().iloc[even_sample(len(names), _KEPT_POINTS)]
    return list(dict.fromkeys([*raised, *spread]))


def as_issued(forecast: pd.DataFrame, readings: Series) -> pd.DataFrame:
    """Return the forecasts of the stations in `readings`, with the `start` of each."""
    issued = forecast.assign(station=forecast["station"].astype(str))
    issued = issued[issued["station"].isin(readings)]
    origins = issued.groupby("station")["origin"].first().items()
    starts = {name: readings[name].asof(origin) for name, origin in origins}
    return issued.assign(start=issued["station"].map(starts))


def with_outcomes(issued: pd.DataFrame, readings: Series) -> pd.DataFrame:
    """Fill in `actual` where the readings reach from a forecast's origin to its date.

    It is the start plus the movement since, so a later offset or a new zero changes no score.
    What is already known stays, where the files no longer have it.
    """
    issued = issued.astype(dict.fromkeys(_NUMBERS, float) | {"ahead": int})
    known = {name: own for name, own in readings.items() if len(own)}
    if not known or issued.empty:
        return issued
    clock = Clock(next(iter(known.values())).index[0])
    times = issued[["origin", "date"]].apply(read_stored_times, args=(clock, None))
    rows = np.flatnonzero(times.notna().all(axis=1))
    origin, date = (clock.numbers(times[name].iloc[rows]) for name in times)
    moved = np.full(len(issued), np.nan)
    for name, own in issued.iloc[rows].groupby("station").indices.items():
        if name in known:
            time, values = clock.numbers(known[name].index), known[name].to_numpy(float)
            ends = position_at(date[own], time, values), position_at(origin[own], time, values)
            moved[rows[own]] = ends[0] - ends[1]
    return issued.assign(actual=(issued["start"] + moved).fillna(issued["actual"]))


def score_issued(issued: pd.DataFrame) -> pd.DataFrame:
    """Score the forecasts whose outcome is known, by the steps `ahead`.

    Bias is along each station's movement, so below 0 is too little of it.
    """
    rows = issued.dropna(subset="actual")
    moved, error = rows["actual"] - rows["start"], rows["forecast"] - rows["actual"]
    heading = np.where(moved.groupby(rows["station"]).transform("sum") < 0, -1, 1)
    parts = {
        "mae": error.abs(),
        "no_change_mae": moved.abs(),
        "bias": error * heading,
        "coverage": rows["actual"].between(rows["lower"], rows["upper"]),
    }
    by_step = pd.DataFrame(parts).groupby(rows["ahead"])
    return by_step.size().to_frame("forecasts").join(by_step.mean())


@dataclass(frozen=True)
class Retrospect:
    """What a page tells of earlier ones.

    Attributes
    ----------
    reported_at : str, float or None
        The time that the last report was of; None if this is the first.
    changes : DataFrame
        Each station's net change since that report, or else since the last run.
    issued : DataFrame
        Earlier forecasts, with the `actual` where it is known.
    """

    reported_at: Any
    changes: pd.DataFrame | None
    issued: pd.DataFrame


def look_back(journal: Journal, run: int) -> Retrospect:
    """Return what the report of a run that has been entered tells of earlier ones."""
    report = journal.last("has_report AND run < ?", run)
    before = report or journal.last("run < ? AND outcome != ?", run, FAILED)
    changes = net_changes(journal.changes(before.run)) if before else None
    return Retrospect(report.as_of if report else None, changes, journal.forecasts(_MOST_SCORED))


@dataclass(frozen=True)
class History:
    """A site's journal, as tables. `read_history` makes one.

    Attributes
    ----------
    runs : DataFrame
        Each `run`: when it `ran_at`, its `as_of`, `outcome`, `level`, `problems` and `version`.
    changes : DataFrame
        Each change of a station's `level` or `health` as it was issued, with its `reason`.
    forecasts : DataFrame
        Each forecast as it was issued, from the reading `start`, and the `actual` if it is known.
    """

    runs: pd.DataFrame
    changes: pd.DataFrame
    forecasts: pd.DataFrame

    @property
    def levels(self) -> pd.DataFrame:
        """Each station's last change, the most urgent first. A point with none was `normal`."""
        last = self.changes.drop_duplicates("station", keep="last")
        last = last[last["level"] != RETIRED]
        return last.sort_values("level", key=lambda own: own.map(URGENCY.index), kind="stable")


def read_history(folder: str | PathLike[str], until: float | None = None) -> History:
    """Read what a site's runs have issued.

    Parameters
    ----------
    folder : path
        The site's `out` folder.
    until : float, optional
        Leave out the runs for later times: in seconds since 1970, or as the files count elapsed
        time.

    Returns
    -------
    History
        The runs, the changes and the forecasts.

    See Also
    --------
    assess : Judge a table, with no journal.

    Examples
    --------
    >>> read_history("report").levels  # doctest: +SKIP
    """
    if not Path(folder, JOURNAL_FILE).is_file():
        raise ValueError(f"{folder} has no journal. It begins with the site's first run.")
    try:
        with open_journal(Path(folder)) as journal:
            runs, changes, forecasts = journal.runs(), journal.changes(), journal.forecasts()
    except NewerFormatError as error:
        raise ValueError(str(error)) from None
    if until is not None:
        runs = runs[runs["stands_for"].fillna(runs["ran_at"]) <= until]
    tables = [runs.drop(columns="stands_for"), changes[changes["run"].isin(runs["run"])]]
    runs, changes = (table.assign(ran_at=table["ran_at"].map(stamp)) for table in tables)
    return History(runs, changes, with_outcomes(forecasts[forecasts["run"].isin(runs["run"])], {}))
