"""SlopeForecaster's time to fit, and its time to forecast against Chronos-2's, on simulated slopes.

The peer needs `pip install chronos-forecasting`, which downloads amazon/chronos-2 from
huggingface.co. Without it, only slopecast is timed.
"""

from importlib.util import find_spec

import numpy as np
import pandas as pd
from sklearn.base import clone
from timing import race

from slopecast import SlopeForecaster
from slopecast.datasets import Reservoir, simulate_slope

TARGET = "displacement_mm"
# Readings, step, horizon and stations.
CASES = [
    (150, "W", 4, 1),
    (1000, "W", 4, 1),
    (3000, "D", 7, 1),
    (48, "MS", 3, 8),
    (1096, "D", 7, 42),
]


def compare(chronos, n_steps: int, step: str, horizon: int, n_stations: int) -> dict[str, float]:
    """Time one call of each, from table to table, with two triggers and 90% intervals."""
    site = simulate_slope(n_steps, step, n_stations=n_stations, reservoir=Reservoir())
    table = site if n_stations > 1 else site.reset_index().assign(station="simulated")
    # The last fifth arrives after the fit, so the intervals have new errors to learn from.
    train = table[table["date"] <= table["date"].quantile(0.8)]
    model = SlopeForecaster(TARGET, horizon=horizon, time="date", station="station")
    fit = race({"fit": lambda: model.fit(table)}, rounds=1)["fit"]
    model.fit(train)
    late = pd.to_timedelta(np.random.default_rng(0).integers(600, size=len(table)), "min")
    uneven = table.assign(date=table["date"] + late)
    uneven_model = clone(model).set_params(step=step).fit(uneven.loc[train.index])
    context = table.groupby("station").tail(512)
    options = {"id_column": "station", "timestamp_column": "date", "target": TARGET}
    options |= {"prediction_length": horizon, "quantile_levels": [0.05, 0.5, 0.95]}
    jobs = {
        "ours": lambda: model.predict(table),
        "scenario": lambda: model.predict(table, {"rain_mm": train["rain_mm"].mean()}),
        "uneven": lambda: uneven_model.predict(uneven),
    }
    if chronos:
        jobs["peer"] = lambda: chronos.predict_df(context, **options)
    seconds = race(jobs, rounds=3)
    return {
        "fit, s": fit,
        "forecast, ms": 1000 * seconds["ours"],
        "with a scenario, ms": 1000 * seconds["scenario"],
        "uneven times, ms": 1000 * seconds["uneven"],
        "Chronos-2 / ours": seconds.get("peer", np.nan) / seconds["ours"],
    }


if __name__ == "__main__":
    peer = None
    if find_spec("chronos"):
        from chronos import Chronos2Pipeline

        peer = Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")
    results = {f"{case[3]} x {case[0]} {case[1]}": compare(peer, *case) for case in CASES}
    print(pd.DataFrame(results).T.round(2).to_string())
