"""Score the default forecast on run-ups: those that end in failure, and those that stop.

The simulated slopes are the warning suite's, which is not part of this repository. It is in
`warning`, beside the folder that SLOPECAST_DATA names. Forecasts are three readings ahead.
"""

import argparse
import sys
import warnings

import numpy as np
import pandas as pd
from records import DATA

from slopecast import SlopeForecaster

SUITE = DATA.parent / "warning"
HORIZON = 3
# The forecast was designed on seeds from 2,000 on.
N_SLOPES = 600
LEAST_PLAIN_READINGS = 6
LAST_ORIGINS = 3
# A surge is rising while its true speed grows, and is over this many times the creep.
SURGE = 3
# Mount Kaba-san is read at these steps, in seconds, up to its last sound second.
KABASAN_STEPS, KABASAN_ENDS, KABASAN_ORIGINS = (2, 10, 30, 120), 24_623, 8


def replay(slope, first: int) -> pd.DataFrame:
    """Forecast from reading `first` on, after one fit. Movement is downhill, and in millimetres."""
    step = pd.Timedelta(days=slope.step).round("s")
    table = slope.table.set_axis(
        pd.date_range(slope.table.index[0], periods=len(slope.days), freq=step)
    )
    table = table[slope.days < slope.frozen_from]
    model = SlopeForecaster(table.columns[0], horizon=HORIZON)
    rows = model.backtest(table, test_starts=table.index[[first]]).query("ahead == @HORIZON")
    downhill = np.sign(np.nansum(table.iloc[:, 0] * slope.read[: len(table)])) / slope.scale
    moved = downhill * rows[["actual", "forecast", "lower", "upper"]].sub(rows["no_change"], axis=0)
    low, high = np.sort(moved[["lower", "upper"]], axis=1).T
    reading = table.index.get_indexer(rows["origin"])
    return moved.assign(lower=low, upper=high).set_axis(reading)


def score(rows: pd.DataFrame) -> dict[str, float]:
    """Score one slope's forecasts. Errors are shares of those of "no change"."""
    actual, lower, upper = rows["actual"], rows["lower"], rows["upper"]
    outside = (lower - actual).clip(0) + (actual - upper).clip(0)
    return {
        "moved": rows["forecast"].sum() / actual.sum(),
        "coverage": (outside == 0).mean(),
        "rmse": np.linalg.norm(rows["forecast"] - actual) / np.linalg.norm(actual),
        "interval": (upper - lower + 20 * outside).mean() / actual.abs().mean(),
    }


def cases(slope, visible_from) -> dict[str, pd.DataFrame]:
    """Return a slope's forecasts under each heading that it belongs to."""
    n = len(slope.days)
    if np.isfinite(slope.failure):
        plain = visible_from(slope)
        half_way = (plain + n) // 2
        if np.isfinite(slope.read[plain:]).sum() < LEAST_PLAIN_READINGS or half_way >= n - HORIZON:
            return {}
        rows = replay(slope, half_way)
        return {
            "failing, from half way": rows,
            "failing, last three origins": rows[rows.index >= n - HORIZON - LAST_ORIGINS],
        }
    if slope.traits["past"] not in ("storms", "seasons") or slope.step < 1:
        return {}
    rows = replay(slope, n // 2)
    speed = np.diff(slope.truth, prepend=0) / slope.step
    is_rising = (np.diff(speed, prepend=0) > 0) & (speed > SURGE * slope.creep)
    return {"surviving, as a surge rises": rows[is_rising[rows.index]], "surviving, always": rows}


def kabasan(seconds: int) -> pd.DataFrame:
    """Forecast a real slope's three extensometers from the last origins before it failed."""
    path = DATA / "published/mount_kabasan/Japan_exp_complete_period_data.csv"
    table = pd.read_csv(path, skiprows=4, index_col=0).filter(like="corr")
    table = table.iloc[KABASAN_ENDS % seconds : KABASAN_ENDS + 1 : seconds]
    table.index = pd.Timestamp("2003-11-14") + pd.to_timedelta(table.index, "s")
    first = table.index[[-HORIZON - KABASAN_ORIGINS]]
    rows = pd.concat(
        SlopeForecaster(name, horizon=HORIZON).backtest(table[[name]], test_starts=first)
        for name in table
    ).query("ahead == @HORIZON")
    return rows[["actual", "forecast", "lower", "upper"]].sub(rows["no_change"], axis=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--count", type=int, default=N_SLOPES)
    count = parser.parse_args().count
    if not (SUITE / "population.py").exists():
        sys.exit(f"Skipped: there is no {SUITE / 'population.py'}. Set SLOPECAST_DATA.")
    sys.path.insert(0, str(SUITE))
    draw, visible_from = __import__("population").draw, __import__("score").visible_from
    warnings.simplefilter("ignore")
    scores = pd.DataFrame(
        {"case": case, **score(rows)}
        for slope in map(draw, range(count))
        for case, rows in cases(slope, visible_from).items()
        if len(rows)
    )
    summary = {"moved": "median", "coverage": "mean", "rmse": "median", "interval": "median"}
    by_case = scores.groupby("case")
    print(by_case.agg(summary).assign(slopes=by_case.size()).round(3).to_string())
    real = {f"Mount Kaba-san, every {step} s": score(kabasan(step)) for step in KABASAN_STEPS}
    print(pd.DataFrame(real).T.round(3).to_string())
