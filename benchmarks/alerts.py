"""False alarms, lead times and failure windows, beside the plain published methods."""

import argparse

import numpy as np
import pandas as pd
from records import DATA
from scipy.signal import lfilter

from slopecast import assess_alerts, predict_failure_time, replay_alerts
from slopecast.datasets import load_cleveland_corral

NOISES = ("white", "autocorrelated", "heavy-tailed")
WARNING, ALARM = np.tan(np.radians([80, 85]))


def noise(kind: str, n: int, rng: np.random.Generator) -> np.ndarray:
    """Draw noise of unit variance: Gaussian, AR(1) at 0.8, or Student's t with 3 degrees."""
    if kind == "autocorrelated":
        return lfilter([0.6], [1, -0.8], rng.normal(size=n + 50))[50:]
    return rng.normal(size=n) if kind == "white" else rng.standard_t(3, n) / np.sqrt(3)


def daily(values: np.ndarray) -> pd.DataFrame:
    """Date simulated readings."""
    return pd.DataFrame({"x": values}, pd.date_range("2020", periods=len(values)))


def spells(raised: np.ndarray) -> int:
    """Count how often a level starts."""
    return int((np.diff(np.r_[0, raised]) > 0).sum())


def steady_creep(seed: int) -> pd.DataFrame:
    """Return warnings a station-year on 200 station-years of 0.1 mm a day with 2 mm of noise."""
    rng, rates = np.random.default_rng(seed), {}
    for kind in NOISES:
        for years in (1, 10):
            n = 365 * years
            records = [0.1 * np.arange(n) + 2 * noise(kind, n, rng) for _ in range(200 // years)]
            levels = [assess_alerts(daily(x), "x")["level"] for x in records]
            rates[kind, f"{years}-year records"] = {
                "warning": sum(spells(level >= "warning") for level in levels) / 200,
                "watch": sum(spells(level >= "watch") for level in levels) / 200,
                "plain angle": sum(spells(np.diff(x) / 0.1 > WARNING) for x in records) / 200,
            }
    return pd.DataFrame(rates).T


def failing_slope(rng: np.random.Generator) -> tuple[np.ndarray, float, float, float]:
    """Return daily readings, the steady rate, and the days of onset and of failure.

    The exponent is from 1.5 to 2.3, and the steady rate from 0.1 to 2 mm a day. Acceleration lasts
    40 to 200 days, and the noise is from 0.1 to 3 days of steady movement.
    """
    onset, duration = rng.uniform(60, 400), rng.uniform(40, 200)
    rate, exponent = 0.1 * 20 ** rng.random(), rng.uniform(1.5, 2.3)
    fine = np.arange(0, np.floor(onset + duration - 0.05) + 0.01, 0.05)
    speed = rate * np.minimum((onset + duration - fine) / duration, 1) ** (1 / (1 - exponent))
    truth = np.r_[0, np.cumsum((speed[1:] + speed[:-1]) / 2 * 0.05)][::20]
    errors = rate * 0.1 * 30 ** rng.random() * noise(rng.choice(NOISES), len(truth), rng)
    return rng.choice([-1, 1]) * truth + errors, rate, onset, onset + duration


def plain_inverse_velocity(readings: np.ndarray, onset: float) -> tuple[float, float, float]:
    """Fit a line to 1 / (7-day velocity) from the true onset; return failure and its 90% window."""
    days = np.arange(7, len(readings)) - 3.5
    inverse = 7 / np.abs(readings[7:] - readings[:-7])
    (slope, intercept), covariance = np.polyfit(
        days[days > onset], inverse[days > onset], 1, cov=True
    )
    gradient = np.array([intercept / slope**2, -1 / slope])
    failure, error = -intercept / slope, 1.645 * np.sqrt(gradient @ covariance @ gradient)
    return failure, failure - error, failure + error


def accelerations(seed: int, n_slopes: int = 200) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return lead times, and the quality of failure windows, on simulated failures."""
    rng, leads, answers = np.random.default_rng(seed), [], []
    for _ in range(n_slopes):
        readings, rate, onset, failure = failing_slope(rng)
        levels = assess_alerts(daily(readings), "x")["level"]
        raised = {
            "warning": levels >= "warning",
            "alarm": levels >= "alarm",
            "plain angle, alarm": np.abs(np.diff(readings, prepend=readings[0])) / rate > ALARM,
        }
        for name, flags in raised.items():
            calm = np.flatnonzero(~np.asarray(flags))[-1]
            lead = failure - calm - 1 if calm < len(readings) - 1 else np.nan
            leads.append((name, lead, spells(np.asarray(flags)[: int(onset)])))
        for share in (0.4, 0.2, 0.1, 0.05):
            past = readings[: int(failure - share * (failure - onset)) + 1]
            ours = predict_failure_time(pd.Series(past))
            windows = {
                "slopecast": (ours.time, ours.earliest, ours.latest),
                "plain inverse velocity": plain_inverse_velocity(past, onset),
            }
            left = failure - len(past) + 1
            for name, (time, early, late) in windows.items():
                known = time is not None
                scores = (
                    (early <= failure <= late, abs(time - failure) / left, (late - early) / left)
                    if known
                    else [np.nan] * 3
                )
                answers.append((name, f"{share:.0%} left", known, *map(float, scores)))
    by_level = pd.DataFrame(leads, columns=["level", "lead", "false"]).groupby("level", sort=False)
    lead_table = by_level["lead"].quantile([0.1, 0.5, 0.9]).unstack().add_prefix("lead days q")
    lead_table["reached"] = by_level["lead"].count() / n_slopes
    lead_table["starts before onset"] = by_level["false"].mean()
    table = pd.DataFrame(answers, columns=["method", "when", "answered", "held", "error", "width"])
    table = pd.concat([table, table.assign(when="all")]).groupby(["method", "when"], sort=False)
    summary = {"answered": "mean", "held": "mean", "error": "median", "width": "median"}
    return lead_table, table.agg(summary).sort_index(level=0, sort_remaining=False)


def real_records() -> None:
    """Print what the defaults do on Mount Kaba-san, Achoma and Cleveland Corral."""
    path = DATA / "published/mount_kabasan/Japan_exp_complete_period_data.csv"
    kabasan = pd.read_csv(path, skiprows=4, index_col=0).iloc[:24_624].filter(like="corr")
    achoma = pd.read_csv(DATA / "failures/achoma.csv", index_col=0, parse_dates=True)
    failures = [(kabasan, name, 24_628) for name in kabasan] + [
        (achoma, "displacement_m", "2020-06-18")
    ]
    for table, target, event in failures:
        replay = replay_alerts(table, target, events=[event])
        print(
            f"\n{target}\n{replay.events.to_string()}\n{replay.rates[['starts', 'false_starts']]}"
        )
    print(replay.failure_windows.iloc[:, 2:].to_string())
    for before in (600, 300, 120, 30):
        failure = predict_failure_time(kabasan.iloc[:, 0].loc[: 24_628 - before])
        print(f"Kaba-san, {before} s before failure: {failure.reason}")
    for station in ("middle", "toe"):
        table = load_cleveland_corral(DATA / "published", station)[["displacement_mm"]].dropna()
        level = assess_alerts(table, "displacement_mm")["level"].set_axis(table.index)
        years = table.index.year + (table.index.month >= 10)
        starts = (level >= "warning").astype(int).diff() > 0
        by_year = pd.DataFrame(
            {
                "moved": table["displacement_mm"].diff().groupby(years).sum().round(),
                "warnings": starts.groupby(years).sum(),
                "highest": level.groupby(years).max(),
            }
        )
        still = by_year[by_year["moved"].abs() < 50]
        print(f"\nCleveland Corral, {station}\n{by_year.T.to_string()}")
        print(f"{still['warnings'].sum()} warnings in {len(still)} still years")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed
    for result in (steady_creep(seed), *accelerations(seed)):
        print(result.round(3).to_string(), end="\n\n")
    if DATA.is_dir():
        real_records()
    else:
        print(f"Skipped the real records: there is no {DATA}. Set SLOPECAST_DATA.")
