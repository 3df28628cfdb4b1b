"""Score the pretrained network alone, with its own intervals, on the accuracy suite."""

import numpy as np
import pandas as pd
from accuracy import load_suite, summarise

from slopecast.forecaster._experts import NetworkMember
from slopecast.windows import Cutter, read_table


def score_task(suite, task, table: pd.DataFrame) -> dict:
    """Forecast from every origin in one call, which equals forecasting from each in turn."""
    readings = read_table(table, task.target, triggers=None, time="date", station="station")
    cutter = Cutter(readings, neighbours=len(readings.values) > 1)
    rows = cutter.origins(4)
    known_ahead = suite.FORESEEABLE if task.track == "informed" else ()
    told = [name for name in known_ahead if name in readings.columns]
    scenario = cutter.recorded(rows, told, task.horizon)
    mean, median = NetworkMember(cutter, rows, task.horizon).forecast(cutter, rows, scenario)
    bounds = median.point - median.below, median.point + median.above
    newest = cutter.read(rows, np.zeros(1, dtype=int))
    paths = newest[..., None] + np.stack([mean, *bounds], axis=-1)
    by_date: dict = {}
    dates = readings.grid.times(rows.position)
    for date, station, path in zip(dates, readings.names[rows.station], paths, strict=True):
        by_date.setdefault(date, {})[station] = path

    def predict(past: pd.DataFrame, coming: pd.DataFrame | None = None) -> dict:
        return by_date[past["date"].max()]

    scores = suite.score(suite.run(lambda train, task: predict, task, table))
    return {"track": task.track, "method": "network", "task": task.task, **scores}


if __name__ == "__main__":
    suite = load_suite()
    tasks = (task for track in suite.TRACKS for task in suite.tasks(track=track))
    scores = pd.DataFrame(score_task(suite, *task) for task in tasks)
    print(scores.round(3).to_string(index=False))
    print(summarise(scores).round(3).to_string())
