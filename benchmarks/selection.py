"""Trigger selection by MIC against the 0.1.0 release, in processor seconds on one thread."""

import json
import subprocess
import sys
import time

import pandas as pd
from released import environment

# Readings, their step, and the steps in a window.
RECORDS = {"200 weeks": (200, "W", 12), "2,000 days": (2000, "D", 4)}


def measure() -> dict[str, float]:
    """Time whichever slopecast this process imports."""
    import numpy as np

    from slopecast import TriggerSelector, make_windows

    seconds = {}
    for record, (n, step, history) in RECORDS.items():
        rng = np.random.default_rng(0)
        table = pd.DataFrame(index=pd.date_range("2020-01-05", periods=n, freq=step))
        table["rain"] = rng.gamma(0.7, 10, n) * (rng.random(n) < 0.4)
        table["level"] = rng.normal(size=n).cumsum()
        table["x"] = (table["rain"].ewm(3).mean() + rng.normal(size=n)).cumsum()
        X, y = make_windows(table, "x", history=history)
        TriggerSelector("mic", threshold=0).fit(X[:30], y[:30])
        start = time.process_time()
        TriggerSelector("mic").fit(X, y)
        seconds[record] = time.process_time() - start
    return seconds


def in_a_process(released: bool) -> pd.Series:
    """Run `measure` on the release, or on this checkout."""
    settings = environment(released) | {"OMP_NUM_THREADS": "1"}
    output = subprocess.check_output([sys.executable, __file__, "--measure"], env=settings)
    return pd.Series(json.loads(output))


if __name__ == "__main__":
    if "--measure" in sys.argv:
        print(json.dumps(measure()))
    else:
        ours = in_a_process(released=False)
        table = pd.DataFrame({"ours, s": ours, "0.1.0 / ours": in_a_process(released=True) / ours})
        print(table.to_string(float_format="{:.3g}".format))
