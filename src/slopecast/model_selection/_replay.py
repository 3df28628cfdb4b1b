"""Replay a record period by period. Every backtest in slopecast runs through here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
import pandas as pd

from slopecast._utils import run_all
from slopecast.model_selection._split import ForecastSplit
from slopecast.records import Grid
from slopecast.signal import DRIFT_STEPS, drift
from slopecast.windows import MIN_READINGS, Cutter, Readings, Rows, Timeline, write_origins


class Fitted(Protocol):
    """A model that has seen a record up to some time, and nothing after it."""

    def replay_grid(self) -> Grid:
        """Return the step that it chose."""

    def replay_rows(self, readings: Readings, rows: Rows) -> tuple[Rows, dict[str, Any]]:
        """Return the rows that it answers for, their `forecast` movement, any bounds and flags."""


@dataclass(frozen=True)
class Period:
    """The origins from `start` until before `stop`, and how to fit a model on what came before."""

    fit: Callable[[Timeline], Fitted]
    start: Any
    stop: Any = None


def period_bounds(timeline: Timeline, splitter: ForecastSplit, step: Any) -> list[tuple[Any, Any]]:
    """Divide the dates of a record's origins into test periods; the last has no end."""
    grid = timeline.grid(step)
    times, positions = timeline.origins(grid)
    if not len(times):
        raise ValueError(
            f"{timeline.columns[0]!r} is too short a record: "
            f"no station has {MIN_READINGS} readings."
        )
    # Each period's model sees the record cut at its start, so no label needs purging here.
    index = write_origins(grid.times(positions), None, positions, grid.times(positions + 1))
    starts = [times[test].min() for _, test in splitter.split(pd.DataFrame(index=index))]
    return list(zip(starts, [*starts[1:], None], strict=True))


def _scored_rows(
    readings: Readings, rows: Rows, horizon: int, fold: int, answers: dict[str, Any]
) -> pd.DataFrame:
    """Set cumulative forecasts beside what happened and the two baselines."""
    cutter = Cutter(readings.with_triggers([]))
    steps = np.arange(1, horizon + 1)
    last = cutter.read(rows, np.zeros(1, dtype=int))
    recent = cutter.windows(rows, DRIFT_STEPS + 1)[:, 0]
    drifted = drift(recent, range(-DRIFT_STEPS, 1), DRIFT_STEPS, steps)
    flags = {name: values for name, values in answers.items() if values.dtype == bool}
    return cutter.long_table(
        rows,
        horizon,
        fold=fold,
        actual=cutter.read(rows, steps),
        **{name: last + moved for name, moved in answers.items() if name not in flags},
        no_change=last,
        drift=last + drifted,
        unit=readings.units.get(readings.columns[0]) or "",
        **flags,
    )


def _replay_period(timeline: Timeline, horizon: int, fold: int, period: Period) -> list[Any]:
    model = period.fit(timeline.until(period.start))
    tables = []
    for readings, offered in timeline.replayed(model.replay_grid(), period.start, period.stop):
        rows, answers = model.replay_rows(readings, offered)
        if len(rows):
            tables.append(_scored_rows(readings, rows, horizon, fold, answers))
    return tables


def replay(
    timeline: Timeline, horizon: int, periods: Sequence[Period], n_jobs: int | None
) -> pd.DataFrame:
    """Fit at the start of each period, forecast through it, and keep the steps that were read."""
    calls = (partial(_replay_period, timeline, horizon, *pair) for pair in enumerate(periods))
    tables = [table for parts in run_all(calls, n_jobs) for table in parts]
    if not tables:
        raise ValueError("No origin is left to test. Add readings.")
    return pd.concat(tables).dropna(subset="actual").reset_index(drop=True)
