"""The time that trigger selection by MIC takes."""

from functools import partial

import numpy as np
import pandas as pd
from timing import race

from slopecast import TriggerSelector, make_windows

# Readings, their step, and the steps in a window.
RECORDS = {"200 weeks": (200, "W", 12), "2,000 days": (2000, "D", 4)}


def windows(n: int, step: str, history: int) -> tuple[pd.DataFrame, pd.Series]:
    """Return the windows of a slope that follows its rain, beside a level that it ignores."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(index=pd.date_range("2020-01-05", periods=n, freq=step))
    table["rain"] = rng.gamma(0.7, 10, n) * (rng.random(n) < 0.4)
    table["level"] = rng.normal(size=n).cumsum()
    table["x"] = (table["rain"].ewm(3).mean() + rng.normal(size=n)).cumsum()
    return make_windows(table, "x", history=history)


if __name__ == "__main__":
    fit = TriggerSelector("mic").fit
    seconds = race({name: partial(fit, *windows(*size)) for name, size in RECORDS.items()})
    print((1000 * pd.DataFrame({"ms": seconds})).round().to_string())
