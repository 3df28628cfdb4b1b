"""From a site to a region: 42 stations to a report, 400 backtested, 10,000 points against AutoETS.

Each job runs in a fresh process. statsforecast needs an older pandas, so install it in an
environment of its own, and name that environment's Python with --peer.
"""

import argparse
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil

from slopecast.datasets import Reservoir, simulate_slope

POINTS, READINGS, HORIZON = 10_000, 200, 6
LOAD = "import pandas as pd; table = pd.read_csv('past.csv', parse_dates=['ds'])\n"
OURS = f"""{LOAD}
from slopecast import SlopeForecaster
model = SlopeForecaster('y', horizon={HORIZON}, station='unique_id', n_jobs=JOBS).fit(table)
model.predict(table)['forecast'].to_csv('forecast.csv', index=False)
"""
LARGE_SITE = """
import pandas as pd
from slopecast import SlopeForecaster
table = pd.read_csv('large.csv', parse_dates=['date'])
model = SlopeForecaster('displacement_mm', horizon=7).fit(table)
model.predict(table)
model.backtest(table)
"""
PEER = f"""{LOAD}
from statsforecast import StatsForecast, models
peer = StatsForecast([models.AutoETS()], '12D', n_jobs=2)
peer.forecast(df=table, h={HORIZON}, level=[90])['AutoETS'].to_csv('forecast.csv', index=False)
"""


def measure(command: list, folder: Path) -> dict[str, float]:
    """Return a command's wall and processor time, and the most memory that its processes held."""
    start, peak = time.perf_counter(), 0
    used: dict[int, float] = {}
    process = psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
            used |= {member.pid: sum(member.cpu_times()[:2]) for member in family}
        time.sleep(0.05)
    if process.returncode:
        sys.exit(f"{command} failed.")
    return {"s": time.perf_counter() - start, "CPU s": sum(used.values()), "GB": peak / 1e9}


def insar_points() -> np.ndarray:
    """Simulate creep, a yearly swing and, at a fifth of the points, a change of pace, in noise."""
    rng, step = np.random.default_rng(1), np.arange(READINGS + HORIZON)
    creep, swing, later = rng.gamma(1, [[[0.2]], [[2]], [[0.5]]], (3, POINTS, 1))
    onset = rng.integers(5 * READINGS, size=(POINTS, 1))
    season = np.sin(2 * np.pi * step * 12 / 365.25 + rng.normal(0, 0.5, (POINTS, 1)))
    moved = creep * step + swing * season + later * np.maximum(step - onset, 0)
    return (moved + rng.normal(0, 2, moved.shape)).round(2)


def region(folder: Path, peer: str | None) -> pd.DataFrame:
    """Fit and forecast every point, with intervals."""
    points = insar_points()
    dates = pd.date_range("2018", periods=READINGS, freq="12D")
    index = pd.MultiIndex.from_product([range(POINTS), dates], names=["unique_id", "ds"])
    pd.Series(points[:, :READINGS].ravel(), index, name="y").to_csv(folder / "past.csv")
    commands = {f"ours, n_jobs={n}": [sys.executable, "-c", f"JOBS = {n}\n{OURS}"] for n in (1, 2)}
    if peer:
        commands["AutoETS, n_jobs=2"] = [peer, "-c", PEER]
    rows = []
    for name in 3 * [*commands]:
        rows.append(pd.Series(measure(commands[name], folder), name=name))
        error = pd.read_csv(folder / "forecast.csv").squeeze() - points[:, READINGS:].ravel()
        rows[-1]["RMSE"] = np.sqrt(np.mean(error**2))
    return pd.DataFrame(rows).groupby(level=0, sort=False).median()


def site(folder: Path) -> pd.DataFrame:
    """Run the command on a site, and fit, forecast and backtest a large one."""
    for name, n_stations in (("site", 42), ("large", 400)):
        table = simulate_slope(1096, "D", n_stations=n_stations, reservoir=Reservoir())
        table.to_csv(folder / f"{name}.csv", index=False)
    forecast = "forecast site.csv --target displacement_mm --horizon 7 --out report"
    commands = {
        "--help": ["-m", "slopecast", "--help"],
        "42 stations, file to report": ["-m", "slopecast", *forecast.split()],
        "400 stations, fit, forecast and backtest": ["-c", LARGE_SITE],
    }
    rows = {name: measure([sys.executable, *words], folder) for name, words in commands.items()}
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peer", help="a Python that has statsforecast")
    peer = parser.parse_args().peer
    with TemporaryDirectory() as name:
        print(pd.concat([site(Path(name)), region(Path(name), peer)]).round(2).to_string())
