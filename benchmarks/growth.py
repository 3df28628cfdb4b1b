"""How time and memory grow with ten times the readings, and ten times the stations."""

import sys
import tracemalloc
from functools import partial

import pandas as pd
from timing import race

import slopecast as sc
from slopecast.datasets import Reservoir, simulate_slope

TARGET = "displacement_mm"
KEYS = {"time": "date", "station": "station"}
# Days and stations.
SIZES = {"usual": (1096, 4), "readings": (10_960, 4), "stations": (1096, 40)}


def jobs(table: pd.DataFrame) -> dict:
    """Return each job on one table."""
    windows = partial(
        sc.make_windows, table, TARGET, history=52, horizon=7, neighbours=True, **KEYS
    )
    X, y = windows()
    model = sc.SlopeForecaster(TARGET, horizon=7, **KEYS)
    return {
        "windows": windows,
        "gray selection": partial(sc.GrayRelationalSelector().fit, X, y),
        "Pearson selection": partial(sc.TriggerSelector().fit, X, y),
        "backtest of a regressor": partial(
            sc.backtest, sc.DampedTrendRegressor(), table, TARGET, horizon=7, **KEYS
        ),
        "backtest of the default": partial(model.backtest, table),
        "alerts": partial(sc.assess_alerts, table, TARGET, **KEYS),
    }


def peak_megabytes(job) -> float:
    """Return the most that Python and NumPy held at once during a job."""
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def growth(sized: dict) -> dict[str, float]:
    """Return one job's cost at the usual size, and how many times that it costs at the others."""
    seconds, memory = race(sized, rounds=1), {n: peak_megabytes(job) for n, job in sized.items()}
    row = {"s": seconds.pop("usual"), "MB": memory.pop("usual")}
    for size in seconds:
        row |= {
            f"{size}, time": seconds[size] / row["s"],
            f"{size}, memory": memory[size] / row["MB"],
        }
    return row


if __name__ == "__main__":
    by_size = {
        size: jobs(simulate_slope(days, "D", n_stations=stations, reservoir=Reservoir()))
        for size, (days, stations) in SIZES.items()
    }
    results = {
        name: growth({size: own[name] for size, own in by_size.items()})
        for name in sys.argv[1:] or by_size["usual"]
    }
    print(pd.DataFrame(results).T.to_string(float_format="{:.3g}".format))
    record, model = simulate_slope(7305, "D"), sc.SlopeForecaster(TARGET, horizon=7)
    seconds = race({"backtest": partial(model.backtest, record)}, rounds=3)["backtest"]
    print(f"The default's backtest of 20 years of days takes {seconds:.1f} s.")
