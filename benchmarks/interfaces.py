"""One job through each way in, on a small and a large record."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from sklearn.pipeline import make_pipeline
from timing import race

import slopecast as sc
from slopecast.datasets import simulate_slope
from slopecast.decomposition._base import straight_line
from slopecast.sktime import SktimeForecaster

TARGET, HORIZON = "displacement_mm", 5


def jobs(table: pd.DataFrame, file: Path) -> dict:
    """Return the jobs, by feature and interface."""
    X, _ = sc.make_windows(table, TARGET, history=52, triggers=[])
    level = X.to_numpy() - straight_line(X.to_numpy())
    long = sc.make_windows(table, TARGET, history=min(len(table), 1024), horizon=HORIZON)
    network = sc.PretrainedLSTMRegressor().fit(*long)
    pipeline, newest = make_pipeline(network), long[0][-1:]
    direct, adapter = sc.SlopeForecaster(TARGET, horizon=HORIZON), SktimeForecaster()
    fit_adapter = partial(adapter.fit, table[TARGET], table[["rain_mm"]], fh=range(1, HORIZON + 1))
    table.to_csv(file)
    command = [sys.executable, "-m", "slopecast", "forecast", file, "--target", TARGET]
    command += ["--horizon", str(HORIZON), "--out", file.parent]
    return {
        ("VMD of every window", "function"): partial(sc.signal.vmd, level, 5),
        ("VMD of every window", "estimator"): partial(sc.VMDDecomposer().fit_transform, X),
        ("VMD of every window", "Pipeline"): partial(
            make_pipeline(sc.VMDDecomposer()).fit_transform, X
        ),
        ("fit the default", "SlopeForecaster"): partial(direct.fit, table),
        ("fit the default", "sktime"): fit_adapter,
        ("the network's forecast", "estimator"): partial(network.predict, newest),
        ("the network's forecast", "Pipeline"): partial(pipeline.predict, newest),
        ("the default's forecast", "SlopeForecaster"): partial(direct.predict, table),
        ("the default's forecast", "sktime"): adapter.predict,
        ("file to report", "command"): partial(
            subprocess.run, command, check=True, capture_output=True
        ),
    }


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        seconds = {
            f"{n} {unit}, ms": race(
                jobs(simulate_slope(n, step, random_state=7), Path(folder, "site.csv")), 3
            )
            for n, step, unit in ((200, "W", "weeks"), (5000, "D", "days"))
        }
    print((1000 * pd.DataFrame(seconds)).round(1).to_string())
