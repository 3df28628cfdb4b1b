"""False alarms, lead times, failure windows, real records and speed of the alerts."""

import argparse
import resource
import subprocess
import sys
import time

import numpy as np
import pandas as pd
from records import DATA
from released import environment
from scipy.signal import lfilter

from slopecast import assess_alerts, predict_failure_time, replay_alerts

MM = "displacement_mm"
YEAR = 365.25
NOISES = ("white", "autocorrelated", "heavy-tailed")
STEPS = {"10 minutes": 1 / 144, "daily": 1.0, "12 days": 12.0, "monthly": YEAR / 12}
WARNING, ALARM = np.tan(np.radians([80, 85]))
KABASAN_FAILS = 24_628


def noise(kind: str, n: int, rng: np.random.Generator) -> np.ndarray:
    """Draw noise of unit variance: Gaussian, AR(1) at 0.8, or Student's t with 3 degrees."""
    if kind == "autocorrelated":
        return lfilter([0.6], [1, -0.8], rng.normal(size=n + 50))[50:]
    return rng.standard_t(3, n) / np.sqrt(3) if kind == "heavy-tailed" else rng.normal(size=n)


def cycles(days: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw a daily swing of 1 to 4 mm and a yearly one of 2 to 8 mm, each way."""
    sun = rng.uniform(1, 4) * np.sin(2 * np.pi * (days + rng.random()))
    # Sparse surveys are made at one time of day.
    sun *= days[1] - days[0] < 1
    return sun + rng.uniform(2, 8) * np.sin(2 * np.pi * (days / YEAR + rng.random()))


def dated(days: np.ndarray, values: np.ndarray) -> pd.Series:
    """Date simulated readings, in mm."""
    seconds = np.round(days * 86_400).astype("timedelta64[s]")
    return pd.Series(values, np.datetime64("2020-01-01") + seconds, name=MM)


def levels_of(readings: pd.Series) -> pd.Series:
    """Return the level at each reading, with default settings."""
    readings = readings.dropna()
    return assess_alerts(readings.to_frame(), readings.name)["level"].set_axis(readings.index)


def spells(raised: np.ndarray) -> int:
    """Count how often a level starts."""
    return int((np.diff(np.r_[0, raised]) > 0).sum())


def steady_creep(seed: int) -> pd.DataFrame:
    """Return warnings a station-year on 0.1 mm a day with 2 mm of noise, or 0.5 mm and cycles.

    Half of the station-years are from short records (1 year, or 3 if sparse), half from 10 years.
    """
    rng = np.random.default_rng(seed)
    rates = {}
    for name, step in STEPS.items():
        total = 40 if step < 1 else 300
        for kind in (*NOISES, "with cycles"):
            starts = 0
            for years in (1 if step <= 1 else 3, 10):
                days = np.arange(0, years * YEAR, step)
                for _ in range(total // 2 // years):
                    errors = 2 * noise(kind, len(days), rng)
                    if kind == "with cycles":
                        errors = errors / 4 + cycles(days, rng)
                    starts += spells(levels_of(dated(days, 0.1 * days + errors)) >= "warning")
            rates[kind, name] = starts / total
    for kind in NOISES:
        steps = np.diff(0.1 * np.arange(36_525) + 2 * noise(kind, 36_525, rng))
        rates[kind, "plain angle, daily"] = spells(steps / 0.1 > WARNING) / 100
    return pd.Series(rates).unstack(sort=False)


def failing_slope(
    rng: np.random.Generator, step: float = 1.0, stretch: float = 1.0, has_cycles: bool = False
) -> tuple[np.ndarray, np.ndarray, float, float, float]:
    """Return the days and readings up to a failure, the steady rate, the onset and the failure.

    The exponent is from 1.5 to 2.3, and the steady rate from 0.1 to 2 mm a day. Creep lasts 60 to
    400 days and acceleration 40 to 200, both times `stretch`. Noise is 0.1 to 3 days' creep.
    """
    onset = stretch * rng.uniform(60, 400)
    duration = stretch * rng.uniform(40, 200)
    rate = 0.1 * 20 ** rng.random()
    power = 1 + 1 / (1 - rng.uniform(1.5, 2.3))
    days = np.arange(0, onset + duration - 0.05, step)
    left = np.minimum((onset + duration - days) / duration, 1)
    truth = rate * (np.minimum(days, onset) + duration * (1 - left**power) / power)
    errors = rate * 0.1 * 30 ** rng.random() * noise(rng.choice(NOISES), len(days), rng)
    if has_cycles:
        errors += cycles(days, rng)
    return days, rng.choice([-1, 1]) * truth + errors, rate, onset, onset + duration


def lead(days: np.ndarray, raised: np.ndarray, failure: float) -> float:
    """Return how long before the failure the last spell began; NaN if it had lapsed."""
    calm = np.flatnonzero(~np.asarray(raised))[-1]
    return failure - days[calm + 1] if calm < len(days) - 1 else np.nan


def failures(seed: int) -> pd.DataFrame:
    """Return how many simulated failures reach each level, and how early."""
    rng = np.random.default_rng(seed)
    cases = [(name, step, 1) for name, step in STEPS.items()]
    # The same slopes, slowed so that the acceleration spans at least six readings.
    cases += [("12 days, 2 times slower", 12.0, 2), ("monthly, 5 times slower", YEAR / 12, 5)]
    rows = []
    for name, step, stretch in cases:
        for k in range(40 if step < 1 else 200):
            days, values, rate, onset, failure = failing_slope(rng, step, stretch, k % 2 == 1)
            levels = levels_of(dated(days, values))
            raised = {name: (levels >= "warning", levels >= "alarm")}
            if step == 1:
                ratio = np.abs(np.diff(values, prepend=values[0])) / rate
                raised["plain angle, daily"] = ratio > WARNING, ratio > ALARM
            for method, (warning, alarm) in raised.items():
                ends = [method == name and levels.iloc[-1] == one for one in ("no_data", "normal")]
                leads = lead(days, warning, failure), lead(days, alarm, failure)
                rows.append((method, *leads, *ends, spells(warning[days < onset])))
    others = ["ends no_data", "ends normal", "starts before onset"]
    table = pd.DataFrame(rows, columns=["step", "warning", "alarm", *others])
    by_step = table.groupby("step", sort=False)
    reached = by_step[["warning", "alarm"]].count().div(by_step.size(), axis=0)
    leads = by_step[["warning", "alarm"]].median().add_suffix(" lead")
    return reached.join([leads, by_step[others].mean()])


def plain_inverse_velocity(readings: np.ndarray, onset: float) -> tuple[float, float, float]:
    """Fit a line to 1 / (7-day velocity) from the true onset; return failure and its 90% window."""
    days = np.arange(7, len(readings)) - 3.5
    inverse = 7 / np.abs(readings[7:] - readings[:-7])
    (slope, intercept), covariance = np.polyfit(
        days[days > onset], inverse[days > onset], 1, cov=True
    )
    gradient = np.array([intercept / slope**2, -1 / slope])
    failure = -intercept / slope
    error = 1.645 * np.sqrt(gradient @ covariance @ gradient)
    return failure, failure - error, failure + error


def windows(seed: int, n_slopes: int = 100) -> pd.DataFrame:
    """Return the quality of failure windows, asked for with 40 to 5% of the acceleration left."""
    rng = np.random.default_rng(seed)
    answers = []
    for _ in range(n_slopes):
        _, readings, _, onset, failure = failing_slope(rng)
        for share in (0.4, 0.2, 0.1, 0.05):
            past = readings[: int(failure - share * (failure - onset)) + 1]
            left = failure - len(past) + 1
            ours = predict_failure_time(pd.Series(past))
            found = {
                "slopecast": (ours.time, ours.earliest, ours.latest),
                "plain inverse velocity": plain_inverse_velocity(past, onset),
            }
            for name, (middle, early, late) in found.items():
                scores = [np.nan] * 4
                if middle is not None:
                    scores = [early <= failure <= late, early > failure]
                    scores += [abs(middle - failure) / left, (late - early) / left]
                answers.append((name, middle is not None, *map(float, scores)))
    summary = {"answered": "mean", "held": "mean", "opened late": "mean"}
    summary |= {"error": "median", "width": "median"}
    return pd.DataFrame(answers, columns=["method", *summary]).groupby("method").agg(summary)


def task(name: str) -> dict[str, pd.Series]:
    """Return each station's readings in one of the prepared records."""
    table = pd.read_csv(DATA / f"tasks/{name}.csv", index_col="date", parse_dates=True)
    return {station: rows[MM].dropna() for station, rows in table.groupby("station")}


def real_failures() -> None:
    """Print the leads and the windows at Mount Kaba-san and Achoma."""
    path = DATA / "published/mount_kabasan/Japan_exp_complete_period_data.csv"
    kabasan = pd.read_csv(path, skiprows=4, index_col=0).iloc[:24_624].filter(like="corr")
    for name in kabasan:
        replay = replay_alerts(kabasan, name, events=[KABASAN_FAILS])
        leads = replay.events[["warning_lead", "alarm_lead"]].iloc[0].round().tolist()
        lapsed = replay.rates["false_starts"].tolist()
        print(f"Kaba-san {name}: warning and alarm {leads} s ahead, after {lapsed} that lapsed")
    for before in (600, 300, 120, 30):
        failure = predict_failure_time(kabasan.iloc[:, 0].loc[: KABASAN_FAILS - before])
        print(f"  {before} s before: {failure.reason}")
    achoma = pd.read_csv(DATA / "failures/achoma.csv", index_col=0, parse_dates=True)
    for name in ("displacement_m", "unit withheld"):
        replay = replay_alerts(achoma.set_axis([name], axis=1), name, events=["2020-06-18"])
        leads = replay.events[["warning_lead", "alarm_lead"]].iloc[0].tolist()
        print(f"Achoma, {name}: warning and alarm {leads} days ahead")
    for origin in achoma.index[7:]:
        failure = predict_failure_time(achoma.iloc[:, 0][:origin])
        if failure.time is not None:
            print(f"  {origin:%F}: window from {failure.earliest:%F} to {failure.latest:%F}")


def thinned(records: dict[str, pd.Series], step: str, least_speed: float | None) -> dict:
    """Score the last reading of each week or month. Fast is `least_speed`, or the fastest tenth."""
    fast, slow = [], []
    for readings in records.values():
        kept = readings.groupby(readings.index.to_period(step)).tail(1)
        levels = levels_of(kept)
        speed = kept.diff() / kept.index.to_series().diff().dt.days
        fast.append(levels[speed > (least_speed or speed.quantile(0.9))] >= "watch")
        is_slow = speed < speed.median()
        slow.append(levels[is_slow & is_slow.shift(fill_value=False)] >= "warning")
    fast, slow = pd.concat(fast), pd.concat(slow)
    return {
        "fast": len(fast),
        "at watch": fast.mean(),
        "slow": len(slow),
        "at warning": slow.mean(),
    }


def real_slopes() -> None:
    """Print how often slopes that did not fail are raised, as read and thinned."""
    stampa = task("stampa_daily")
    corral = task("corral_middle_daily") | task("corral_toe_daily")
    table = pd.read_csv(
        DATA / "published/outang/monitoring_data.csv", index_col=0, parse_dates=True
    )
    outang = {name: table[name] for name in table.columns[:8]}
    for name, readings in stampa.items():
        peak = readings.diff().rolling("7D", center=True).mean().idxmax()
        print(f"Stampa {name}: {levels_of(readings)[peak]} at its peak, {peak:%F}")
    for name, readings in corral.items():
        levels = levels_of(readings)
        years = readings.index.year + (readings.index.month >= 10)
        moved = readings.diff().groupby(years).sum().abs()
        highest = levels.groupby(years).max()
        starts = ((levels >= "warning").astype(int).diff() > 0).groupby(years).sum()
        print(
            f"Corral {name}: years over 100 mm reach {highest[moved > 100].to_dict()}; "
            f"{starts[moved < 50].sum()} warnings in {(moved < 50).sum()} years under 50 mm"
        )
    shares = {
        "Outang after 2 years": [levels_of(one)["2018-07-01":] for one in outang.values()],
        "Vögelsberg": [levels_of(one) for one in task("voegelsberg_daily").values()],
    }
    for name, levels in shares.items():
        levels = pd.concat(levels)
        at_least = {one: f"{(levels >= one).mean():.1%}" for one in ("watch", "warning", "alarm")}
        print(f"{name}: share of station-days at or above {at_least}")
    sites = {"Stampa": (stampa, None), "Outang": (outang, None), "Corral": (corral, 3)}
    rows = {
        (name, step): thinned(records, step, least_speed)
        for name, (records, least_speed) in sites.items()
        for step in "WM"
    }
    print(pd.DataFrame(rows).T.round(3).to_string())


def population() -> None:
    """Score this checkout and the release on the suite beside the real records, if it is there."""
    suite = DATA.parent / "warning/score.py"
    if not suite.is_file():
        print(f"Skipped the population: there is no {suite}.")
        return
    for released in (False, True):
        print("0.2.0" if released else "This checkout", flush=True)
        command = [sys.executable, suite, "--first", "200000", "--count", "2000"]
        subprocess.run(command, env=environment(released), check=True)


def time_one(n_stations: int, n_readings: int) -> None:
    """Print the CPU seconds and the process's peak megabytes for assessing one table."""
    rng = np.random.default_rng(0)
    days = np.arange(n_readings) * (12 if n_stations > 1 else 1 / 1440)
    dates = np.tile(dated(days, days).index, n_stations)
    values = np.tile(0.05 * days, n_stations) + 2 * rng.normal(size=len(dates))
    points = np.repeat(np.arange(n_stations), n_readings)
    table = pd.DataFrame({"date": dates, "point": points, MM: values})
    assess_alerts(table[:200], MM, time="date", station="point")
    start = time.process_time()
    assess_alerts(table, MM, time="date", station="point")
    print(time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)


def speed(scale: float) -> pd.DataFrame:
    """Race release 0.2.0, each in a process of its own, at `scale` times the full sizes."""
    sizes = [(round(10_000 * scale), 200), (1, round(2_000_000 * scale))]
    rows = {}
    for size in sizes:
        command = [sys.executable, __file__, "--time-one", *map(str, size)]
        results = [
            subprocess.check_output(command, env=environment(released)).split()
            for released in (False, True)
        ]
        (seconds, memory), (old_seconds, old_memory) = np.array(results, dtype=float)
        row = {"s": seconds, "0.2.0 s": old_seconds, "times faster": old_seconds / seconds}
        rows["{} x {} readings".format(*size)] = row | {"MB": memory, "0.2.0 MB": old_memory}
    return pd.DataFrame(rows).T


def main() -> None:
    """Run the chosen parts."""
    simulated = {"quiet": steady_creep, "failures": failures, "windows": windows}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", default=[*simulated, "real"], help="or: population, speed"
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1, help="of the sizes that are timed")
    parser.add_argument("--time-one", type=int, nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.time_one:
        time_one(*options.time_one)
        return
    for part in options.parts:
        if part == "speed":
            print(speed(options.scale).round(1).to_string())
        elif part == "population":
            population()
        elif part != "real":
            print(simulated[part](options.seed).round(3).to_string(), end="\n\n")
        elif DATA.is_dir():
            real_failures()
            real_slopes()
        else:
            print(f"Skipped the real records: there is no {DATA}. Set SLOPECAST_DATA.")


if __name__ == "__main__":
    main()
