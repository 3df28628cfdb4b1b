"""Thresholds on rain and drawdown: known ones, unrelated weather, real records, and the time taken.

python benchmarks/thresholds.py [known] [unrelated] [real] [speed] [--slopes N] [--seed N]
"""

import argparse
import contextlib
import io
import tempfile
import time
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from records import DATA
from triggered import SPEED, triggered, unrelated

from slopecast import ForecastSplit, TriggerThresholdClassifier, make_windows, read_monitoring
from slopecast.cli import main
from slopecast.thresholds import Score, SpeedLimit, Steps, Verdict, find_threshold

TOLERANCE = 0.2
RESPONSES = ("on/off", "excess", "gradual")
# Each kind's step and options. The response goes through RESPONSES, unless it is given.
KNOWN = {
    "6-hourly": ("6h", {}),
    "daily": ("D", {}),
    "weekly": ("W", {}),
    "monthly": ("MS", {}),
    "daily, answers 3 days late": ("D", {"delay": 3}),
    "daily, 10% of rain unread": ("D", {"gaps": 0.1}),
    "daily, idle reservoir": ("D", {"reservoir": "idle"}),
    "daily, drawdown alone": ("D", {"reservoir": "alone"}),
    "daily, rain or drawdown": ("D", {"reservoir": "either"}),
    "daily, rain plus drawdown": ("D", {"reservoir": "sum"}),
    "monthly, rain or drawdown": ("MS", {"reservoir": "either"}),
    "daily, noise of 30%": ("D", {"noise": 0.3}),
    "daily, noise of 30% lasting a month": ("D", {"noise": 0.3, "memory": 30}),
    "daily, old rain fades": ("D", {"response": "fading"}),
    "daily, 1 year": ("D", {"years": 1}),
    "monthly, 4 years": ("MS", {"years": 4}),
}
REAL = ("corral_middle_daily", "corral_toe_daily", "stampa_daily", "qili_daily", "outang_monthly")


def steps_of(case):
    """Lay a simulated slope on steps as the command does, with its limit over one step."""
    site = Steps.of(case.table, "x_mm", list(case.table.columns[1:]))
    return site, SpeedLimit("watch", {"x_mm": SPEED}, site.days)


def fitted(site, limit):
    """Fit the classifier at its defaults, on the passes alone."""
    _, X, shares = site.windows(limit)
    return TriggerThresholdClassifier().fit(X, shares >= 1)


def is_near(found, true):
    """Say whether a figure is within the tolerance."""
    return abs(found / true - 1) <= TOLERANCE + 1e-9


def known(seeds):
    """Print the share of slopes whose every threshold and period is found."""
    rows = []
    for number, (kind, (step, options)) in enumerate(KNOWN.items()):
        for seed in seeds:
            response = {"response": RESPONSES[seed % len(RESPONSES)]}
            case = triggered([seed, number], step, **response | options)
            site, limit = steps_of(case)
            model = fitted(site, limit)
            table = model.thresholds_
            pairs = [(table.loc[trigger], *true) for trigger, true in case.truth.items()]
            near = {
                "threshold": all(is_near(row["threshold"], size) for row, size, _ in pairs),
                "period": all(is_near(row["period_steps"], steps) for row, _, steps in pairs),
                "supported": model.supported_,
            }
            idle = table.drop(index=list(case.truth))
            spurious = (idle["threshold"] <= idle["highest"]).any()
            rows.append({"kind": kind, **near, "all": all(near.values()), "spurious": spurious})
    print(pd.DataFrame(rows).groupby("kind", sort=False).mean().round(2).to_string())


def unrelated_weather(seeds):
    """Print how many slopes are given a threshold, by the classifier and by the command."""
    rows = []
    kinds = product(("D", "W", "MS"), ("noise", "wandering", "seasonal", "growing"), (False, True))
    for number, (step, movement, reservoir) in enumerate(kinds):
        for seed in seeds:
            site, limit = steps_of(unrelated([seed, number], step, movement, reservoir=reservoir))
            offered = find_threshold(site, limit).verdict == Verdict.SUPPORTED
            rows.append((step, movement, reservoir, 1, fitted(site, limit).supported_, offered))
    columns = ["step", "movement", "reservoir", "slopes", "classifier", "command"]
    table = pd.DataFrame(rows, columns=columns)
    for key in ("step", "movement", "reservoir"):
        print(table.groupby(key).sum(numeric_only=True).iloc[:, -3:].to_string())


def rain_duration(site, X, shares):
    """Score a plain threshold: rain = a * duration ** b over any of 1 to 15 days, or 1 to 3 steps.

    On the earlier dates, a and b have the largest share of passes hit less that of false alarms.
    """
    passed = shares >= 1
    durations = np.arange(1, max(int(15 / site.days), 3) + 1)
    sums = X.filter(like="rain_mm").to_numpy()[:, ::-1].cumsum(axis=1)[:, durations - 1]
    indices = [(sums / durations**b).max(axis=1) for b in np.linspace(0.2, 1, 9)]
    raised, later = [], []
    for train, test in ForecastSplit(3, test_size=1 / 6).split(X):
        fast = passed[train]
        weights = np.where(fast, 1 / max(fast.sum(), 1), -1 / (~fast).sum())
        rules = [(i, a) for i in indices for a in np.quantile(i[train], np.linspace(0, 1, 101))]
        index, size = max(rules, key=lambda rule: weights @ (rule[0][train] > rule[1]))
        raised.append(index[test] > size)
        later.append(passed[test])
    return Score.of(np.concatenate(raised), np.concatenate(later))


def real():
    """Print the scores on later dates, at the command's own speed and at lower ones."""
    for task, share in product(REAL, (1, 0.5, 0.25)):
        table = read_monitoring(DATA / "tasks" / f"{task}.csv")
        triggers = list(table.columns.intersection(["rain_mm", "reservoir_level_m"]))
        site = Steps.of(table, "displacement_mm", triggers)
        usual = site.percentile_limit("watch", site.days)
        limit = replace(usual, speeds=dict.fromkeys(usual.speeds, share * usual.speed))
        found = find_threshold(site, limit)
        print(f"{task}, {limit.speed:.3g} mm/day over {limit.days:.3g} days: {found.verdict.name}")
        print(f"  {found.score.passes} of {found.score.steps} passed; chance {found.model.chance}")
        print(found.model.thresholds_.to_string(header=False))
        plain = rain_duration(site, *site.windows(limit)[1:])
        scores = {"ours": found.score, "season": found.season_score, "rain-duration": plain}
        for method, score in scores.items():
            print(f"  {method}: {score.hits} / {score.false_alarms} / {score.time_above:.0%}")


def speed():
    """Print the processor seconds of a fit, and of the command once it has loaded."""
    sizes = [("MS", 6, 1, 6), ("D", 3, 1, 90), ("D", 20, 1, 180), ("D", 10, 30, 90)]
    for step, years, n_stations, history in sizes:
        case = triggered(0, step, "excess", years=years, reservoir="either")
        table = pd.concat(case.table.assign(station=f"S{k}") for k in range(n_stations))
        X, y = make_windows(table, "x_mm", history=history)
        with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
            table.to_csv(path := Path(folder, "site.csv"), index_label="date")
            start = time.process_time()
            TriggerThresholdClassifier().fit(X, y > SPEED * case.days)
            done = time.process_time()
            assert main(["thresholds", str(path), "--speed", str(SPEED), "--out", folder]) == 0
        took = f"fit {done - start:.2f} s, command {time.process_time() - done:.2f} s"
        print(f"{years} years of {step}, {n_stations} station(s), {len(X)} rows: {took}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["known", "unrelated", "real", "speed"])
    parser.add_argument("--slopes", type=int, default=60, help="of each kind")
    parser.add_argument("--seed", type=int, default=1000)
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.slopes)
    parts = {"known": lambda: known(seeds), "unrelated": lambda: unrelated_weather(seeds)}
    for part in options.parts:
        (parts | {"real": real, "speed": speed})[part]()
