"""read_monitoring with no options against pandas with the right ones, on a million rows."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from timing import race

from slopecast import read_monitoring

DIALECTS = {
    "commas, ISO dates": {"date_format": "%Y-%m-%d %H:%M:%S"},
    "semicolons, day first": {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y %H:%M"},
}


def compare(path: Path, options: dict) -> dict[str, float]:
    """Return our seconds, and our time over that of pandas."""
    seconds = race(
        {
            "ours": lambda: read_monitoring(path),
            "pandas": lambda: pd.read_csv(path, index_col=0, parse_dates=[0], **options),
        },
        rounds=3,
    )
    return {"ours, s": seconds["ours"], "ours / pandas": seconds["ours"] / seconds["pandas"]}


if __name__ == "__main__":
    values = np.random.default_rng(0).normal(size=(1_000_000, 4)).cumsum(axis=0).round(2)
    index = pd.date_range("2020", periods=len(values), freq="min", name="time")
    table, results = pd.DataFrame(values, index, list("abcd")), {}
    with TemporaryDirectory() as folder:
        for name, options in DIALECTS.items():
            table.to_csv(path := Path(folder, "readings.csv"), **options)
            results[name] = compare(path, options)
    print(pd.DataFrame(results).T.round(2).to_string())
