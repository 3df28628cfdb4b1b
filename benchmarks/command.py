"""The command against the 0.2.0 release, in fresh processes, and the size of its journal.

python benchmarks/command.py alerts      # 8 stations, also with 100,000 runs in the journal
python benchmarks/command.py journal     # the journal's growth on 100,000 points
python benchmarks/command.py forecast [STATIONS ...]
"""

import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from released import environment

from slopecast.datasets import Reservoir, simulate_slope

DAYS, RUNS = 1096, 100_000
SITE = """\
files = ["{}"]
target = ["displacement_mm"]
horizon = 7
stale_after = "3D"
notify = []
[limits]
warning = 5
alarm = 20
"""


def run(released: bool, *words: object) -> dict[str, float]:
    """Return the seconds that the release's command takes, or this checkout's."""
    command = [sys.executable, "-m", "slopecast", *map(str, words)]
    start, before = time.perf_counter(), sum(os.times()[2:4])
    subprocess.run(command, check=True, capture_output=True, env=environment(released))
    return {"s": time.perf_counter() - start, "CPU s": sum(os.times()[2:4]) - before}


def race(rivals: dict[str, tuple[object, ...]], rounds: int) -> pd.DataFrame:
    """Return each rival's median seconds over interleaved rounds, after one to warm up."""
    turns = [{name: run(*words) for name, words in rivals.items()} for _ in range(rounds + 1)]
    table = pd.concat(pd.DataFrame(turn).T for turn in turns[1:])
    return table.groupby(level=0, sort=False).median()


def write_site(folder: Path, n_stations: int) -> Path:
    """Write three years of readings that end today, and return their site file."""
    table = simulate_slope(DAYS, "D", n_stations=n_stations, reservoir=Reservoir(), random_state=11)
    table["date"] += pd.Timestamp.now().normalize() - table["date"].max()
    table.to_csv(folder / f"{n_stations}.csv", index=False, float_format="%.2f")
    site = folder / f"{n_stations}.toml"
    site.write_text(SITE.format(f"{n_stations}.csv"))
    return site


def add_runs(journal: Path) -> None:
    """Repeat the journal's one run. Every tenth repeats its changes too."""
    numbers = f"WITH RECURSIVE k(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM k WHERE n < {RUNS})"
    with closing(sqlite3.connect(journal)) as connection, connection:
        for table, every in (("runs", 1), ("changes", 10)):
            columns = [row[1] for row in connection.execute(f"PRAGMA table_info({table})")][1:]
            chosen = f"SELECT n, {', '.join(columns)} FROM k, {table}"
            connection.execute(
                f"{numbers} INSERT INTO {table} {chosen} WHERE run = 1 AND n % {every} = 0"
            )


def alerts(folder: Path) -> pd.DataFrame:
    """Race `slopecast alerts` on 8 stations."""
    words = "alerts", "--site", write_site(folder, 8), "--out"
    run(False, *words, folder / "new")
    shutil.copytree(folder / "new", folder / "long")
    add_runs(folder / "long" / "journal.sqlite")
    rivals = {
        "0.2.0": (True, *words, folder / "old"),
        "new journal": (False, *words, folder / "new"),
        f"{RUNS:,} runs": (False, *words, folder / "long"),
    }
    table = race(rivals, rounds=7)
    return table.join((table.loc["0.2.0"] / table).add_prefix("0.2.0 / ours, "))


def journal(folder: Path, n_points: str = "100000") -> pd.DataFrame:
    """Run a still scene as acquisitions arrive; before the last run, 1,000 points fall silent."""
    rng = np.random.default_rng(0)
    dates = pd.date_range(end=pd.Timestamp.now(), periods=16, freq="12D").strftime("%Y%m%d")
    moved = pd.DataFrame(rng.normal(0, 1, (int(n_points), len(dates))).round(1), columns=dates)
    moved.index = pd.Index([f"{k:010x}" for k in rng.integers(16**10, size=len(moved))], name="pid")
    options = "--unit", "mm", "--rules", "limits", "--limit", "warning=5", "--out", folder / "out"
    path, rows = folder / "out" / "journal.sqlite", []
    for n_dates, n_gone in ((14, 0), (15, 0), (16, 0), (16, 1000)):
        moved.iloc[n_gone:, :n_dates].to_csv(folder / "scene.csv")
        run(False, "alerts", folder / "scene.csv", *options)
        with closing(sqlite3.connect(path)) as connection:
            [changes] = connection.execute("SELECT count(*) FROM changes").fetchone()
        rows.append({"dates": n_dates, "changes": changes, "MB": path.stat().st_size / 1e6})
    return pd.DataFrame(rows).rename_axis("run")


def forecast(folder: Path, *sizes: str) -> pd.DataFrame:
    """Race both commands on sites of several sizes."""
    rows = {}
    for size in map(int, sizes or (8, 42, 400)):
        site, rivals = write_site(folder, size), {}
        for command in ("alerts", "forecast"):
            for label, released in ((command, False), (f"0.2.0 {command}", True)):
                rivals[label] = (
                    released,
                    command,
                    "--site",
                    site,
                    "--out",
                    folder / f"{label}{size}",
                )
        page = folder / f"forecast{size}" / "report.html"
        rows[size] = {**race(rivals, rounds=1)["s"], "page, MB": page.stat().st_size / 1e6}
    return pd.DataFrame(rows).T.rename_axis("stations")


if __name__ == "__main__":
    name, *arguments = sys.argv[1:] or ["alerts"]
    with TemporaryDirectory() as temporary:
        measure = {"alerts": alerts, "journal": journal, "forecast": forecast}[name]
        print(measure(Path(temporary), *arguments).round(2).to_string())
