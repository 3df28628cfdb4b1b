"""Time a replay of 20 candidate limits against one, on simulated records, in processor seconds.

The target is at most three times as long. `separately` is what 20 replays of their own take.
"""

import contextlib
import io
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from slopecast import replay_alerts
from slopecast.cli import main

TARGET = "displacement_mm"
# Stations, readings of each, and their step.
RECORDS = [(1, 120, "D"), (1, 3650, "D"), (50, 365, "D"), (4, 100_000, "10min")]
SIZES = np.linspace(1, 3, 20).round(2).tolist()
CANDIDATES = {
    "speeds": [{"watch": size, "warning": 2 * size, "alarm": 4 * size} for size in SIZES],
    "rain": [{"sensor": "rain_mm", "period": "3D", "warning": 20 * size} for size in SIZES],
    "periods": [{"period": f"{days}D", "warning": 2} for days in range(1, 21)],
    "rain periods": [
        {"sensor": "rain_mm", "period": f"{days}D", "warning": 15 * days} for days in range(1, 21)
    ],
}


def record(n_stations: int, n_readings: int, step: str) -> pd.DataFrame:
    """Simulate stations that move faster in a wet season."""
    rng = np.random.default_rng(0)
    dates = pd.date_range("2015", periods=n_readings, freq=step, name="date")
    days = np.asarray((dates - dates[0]) / pd.Timedelta(days=1))
    wetness = np.sin(np.pi * days / 365) ** 8
    rain = rng.exponential(30 * days[1], n_readings) * (rng.random(n_readings) < 0.1 + wetness / 2)
    moved = np.cumsum(0.2 + 5 * wetness) * days[1]
    return pd.concat(
        pd.DataFrame(
            {"station": f"S{k}", TARGET: rng.normal(moved, 0.3), "rain_mm": rain.round(1)}, dates
        )
        for k in range(n_stations)
    )


def seconds(job: Callable[[], object], rounds: int = 3) -> float:
    """Return the least processor time of a few runs."""
    times = []
    for _ in range(rounds):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def command(folder: str, candidates: list[dict[str, object]]) -> None:
    """Run `slopecast replay` in this process, so that no start-up time flatters the ratio."""
    words = ["replay", f"{folder}/site.csv", "--out", folder]
    for candidate in candidates:
        words += ["--candidate", *(f"{key}={value}" for key, value in candidate.items())]
    with contextlib.redirect_stdout(io.StringIO()):
        assert main(words) == 0


def compare(job: Callable[..., object], candidates: list[dict[str, object]]) -> dict[str, float]:
    """Time one candidate, and all of them."""
    one, twenty = (seconds(partial(job, candidates=own)) for own in (candidates[:1], candidates))
    return {"one": one, "twenty": twenty, "ratio": twenty / one}


if __name__ == "__main__":
    rows = {}
    for shape in RECORDS:
        table, name = record(*shape), "{} x {} ({})".format(*shape)
        for kind, candidates in CANDIDATES.items():
            rows[name, kind] = compare(partial(replay_alerts, table, TARGET), candidates)
            alone = seconds(partial(replay_alerts, table, TARGET, limits=candidates[0]), 1)
            rows[name, kind]["separately"] = len(candidates) * alone
        with tempfile.TemporaryDirectory() as folder:
            table.to_csv(Path(folder, "site.csv"))
            mixed = CANDIDATES["speeds"][:10] + CANDIDATES["rain"][:10]
            rows[name, "the command"] = compare(partial(command, folder), mixed)
    print(pd.DataFrame(rows).T.to_string(float_format="{:.3g}".format, na_rep=""))
