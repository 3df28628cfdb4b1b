"""A satellite's points: the areas that are found, the smallest acceleration, and the speed.

`areas` and `smallest` count on simulated regions, `real` and `planted` on a product of your own.
`speed` runs the command on a wide file, each job in a fresh process.
statsforecast needs an older pandas, so install it in an environment of its own,
and name that environment's Python with --peer.
"""

import argparse
import sys
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from numpy.random import Generator
from region import measure

from slopecast.datasets import simulate_region
from slopecast.io import Points, read_points
from slopecast.region import analyse_region

# The rules were developed on other seeds, and on none of the three noises below.
SEED = 9000
HORIZON = 3
ACCELERATIONS = (10, 15, 20, 30, 50)
CUTS, SLIDES, SLIDE_POINTS, APART_KM = 6, 16, 25, 0.6


def accelerating(rate: float, years: float) -> tuple[Callable[[np.ndarray], np.ndarray], float]:
    """Return a steady acceleration's movement by the years from now, and the speed gained."""
    return lambda time: rate * np.maximum(years + time, 0) ** 2 / 2, rate * years


SHAPES = {
    **{f"{rate} for 1 year": accelerating(rate, 1) for rate in ACCELERATIONS},
    "30 for 2 years": accelerating(30, 2),
    "steady 30 for 1 year": (lambda time: 30 * np.maximum(1 + time, 0), 30),
    "doubling, now 100": (lambda time: 25 * np.exp(4 * time), 100),
}
PEER = f"""
import pandas as pd
from statsforecast import StatsForecast, models
peer = StatsForecast([models.AutoETS()], '12D', n_jobs=2)
peer.forecast(df=pd.read_parquet('long.parquet'), h={HORIZON}, level=[90]).to_csv('peer.csv')
"""


def kilometres(points: Points) -> np.ndarray:
    """Return each point's place, east and north of the scene's middle."""
    degrees = points.table[["longitude", "latitude"]].to_numpy()
    return (degrees - degrees.mean(axis=0)) * 111.2 * [np.cos(np.radians(46)), 1]


def fields(rng: Generator, places: np.ndarray, length_km: float, count: int) -> np.ndarray:
    """Draw fields of unit variance and exponential covariance, as sums of random waves."""
    waves = rng.standard_normal((2, 400)) / np.abs(rng.standard_normal(400)) / length_km
    phases = (places @ waves).astype(np.float32)
    weights = rng.standard_normal((2, 400, count), np.float32) / 20
    return np.cos(phases) @ weights[0] + np.sin(phases) @ weights[1]


def mountains(rng: Generator, points: Points) -> np.ndarray:
    """Return a rough atmosphere, a seasonal delay that follows the relief, and orbital ramps."""
    places, count = kilometres(points), len(points.dates)
    season = np.cos(2 * np.pi * points.dates.day_of_year.to_numpy() / 365.25)
    stratified = fields(rng, places, 2, 1) * (4 * season + rng.normal(0, 2, count))
    ramps = places @ rng.normal(0, 0.5, (2, count))
    return 3 * fields(rng, places, 0.7, count) + stratified + ramps


def storms_and_snow(rng: Generator, points: Points) -> np.ndarray:
    """Return a smooth atmosphere with storm cells of 10 to 40 mm, and blanks under snow."""
    places, count = kilometres(points), len(points.dates)
    noise = 3 * fields(rng, places, 5, count)
    for _ in range(len(points) // 100):
        distance = np.linalg.norm(places - rng.choice(places), axis=1) / rng.uniform(0.3, 1.5)
        noise[:, rng.integers(count)] += rng.uniform(10, 40) * np.exp(-(distance**2))
    is_high = fields(rng, places, 2, 1)[:, 0] > 0.5
    noise[np.ix_(is_high, points.dates.month.isin([1, 2]))] = np.nan
    return noise


def slow_noise(rng: Generator, points: Points) -> np.ndarray:
    """Return flicker noise, in each point and in the atmosphere, such as filtering leaves."""
    count = len(points.dates)
    white = 3 * fields(rng, kilometres(points), 2, count) + rng.normal(size=(len(points), count))
    frequency = np.maximum(np.fft.rfftfreq(2 * count), 0.5 / count)
    gain = np.sqrt(1 / frequency / np.mean(1 / frequency))
    return np.fft.irfft(np.fft.rfft(np.hstack([white, white[::-1]])) * gain)[:, :count]


NOISES: dict[str, Callable[[Generator, Points], np.ndarray] | None] = {
    "turbulence, one bad date": None,
    "relief and ramps": mountains,
    "storm cells and snow": storms_and_snow,
    "flicker": slow_noise,
}


def count_areas(points: Points, truth: pd.DataFrame) -> dict[str, float]:
    """Count the true areas with three points in a found one, and the found that have none."""
    region = analyse_region(points)
    stations = region.stations.set_index("station").loc[points.table["id"]]
    stations = stations.assign(truth=truth["area"].to_numpy())
    is_jump = stations["area"].isin(region.areas["area"][region.areas["kind"] == "jump"])
    jumped = stations["area"][is_jump].nunique()
    stations["area"] = stations["area"].mask(is_jump)
    moving = stations[stations["truth"] > 0]
    still = stations[stations["truth"] == 0]
    return {
        "areas": moving["truth"].nunique(),
        "found": (moving.groupby("truth")["area"].count() >= 3).sum(),
        "false": (stations.groupby("area")["truth"].max() == 0).sum(),
        "at alarm": (region.areas["level"] == "alarm").sum(),
        "patches that jumped": jumped,
        "moving points raised, %": 100 * (moving["level"] > "normal").mean(),
        "still points raised, %": 100 * (still["level"] > "normal").mean(),
    }


def areas(n_points: int, first_seed: int) -> pd.DataFrame:
    """Count found and false areas under each noise."""
    rows = {}
    for seed, (name, noise) in enumerate(NOISES.items(), first_seed):
        points, truth = simulate_region(n_points, atmosphere=0 if noise else 4, random_state=seed)
        if noise:
            noisy = points.displacement + noise(np.random.default_rng(seed), points)
            points = replace(points, displacement=noisy.astype(np.float32))
        rows[name] = count_areas(points, truth)
    return pd.DataFrame(rows).T


def smallest(n_points: int) -> pd.DataFrame:
    """Count the areas that are found after one year of each acceleration, in mm a year squared."""
    rows = {}
    for seed, rate in enumerate(ACCELERATIONS, SEED + len(NOISES)):
        options = {"n_areas": n_points // 1000, "acceleration": (rate, rate), "duration": (1, 1)}
        rows[rate] = count_areas(*simulate_region(n_points, random_state=seed, **options))
    return pd.DataFrame(rows).T[["areas", "found", "false"]]


def cut_at(points: Points, count: int) -> Points:
    """Return a copy of the product as it stood after so many dates."""
    moved = points.displacement[:, :count].copy()
    return replace(points, dates=points.dates[:count], displacement=moved)


def cuts(points: Points) -> np.ndarray:
    """Return counts of dates, from 60% of the record to all of it."""
    return np.linspace(0.6 * len(points.dates), len(points.dates), CUTS).round().astype(int)


def real(path: Path) -> pd.DataFrame:
    """Count what is raised in a real product, cut at several dates."""
    whole, rows = read_points(path), {}
    for count in cuts(whole):
        region = analyse_region(cut_at(whole, count))
        levels = region.stations["level"]
        rows[region.as_of.date()] = {
            "level": region.level,
            "speeding up": (region.areas["kind"] == "speed-up").sum(),
            "jumped": (region.areas["kind"] == "jump").sum(),
            "points raised, %": round(100 * (levels > "normal").mean(), 2),
            "points above watch": (levels > "watch").sum(),
        }
    return pd.DataFrame(rows).T


def plant(rng: Generator, points: Points, course: np.ndarray) -> list[tuple[np.ndarray, int]]:
    """Add a course, either way, to slides that lie apart. Return their points and their signs."""
    places, slides = kilometres(points), []
    is_free = np.ones(len(points), bool)
    while is_free.any() and len(slides) < SLIDES:
        distance = np.linalg.norm(places - rng.choice(places[is_free]), axis=1)
        rows, sign = np.argsort(distance)[:SLIDE_POINTS], rng.choice([-1, 1])
        points.displacement[rows] += (sign * course).astype(np.float32)
        is_free &= distance > APART_KM
        slides.append((rows, sign))
    return slides


def known_shape_size(moved: np.ndarray, years: np.ndarray, course: np.ndarray) -> float:
    """Fit a slide's size by least squares, given what no user knows: its points and its course."""
    waves = [wave(2 * np.pi * k * years) for k in (1, 2) for wave in (np.sin, np.cos)]
    design = np.column_stack([course, np.ones(len(years)), years, *waves])
    mean = pd.DataFrame(moved).mean().dropna()
    return np.linalg.lstsq(design[mean.index], mean)[0][0]


def planted(path: Path, shapes: list[str], seed: int) -> pd.DataFrame:
    """Plant slides in a real product's own noise, and compare their speed with the truth."""
    whole, rows = read_points(path), []
    for shape, count in product(shapes, cuts(whole)):
        points, (course, gained) = cut_at(whole, count), SHAPES[shape]
        years = ((points.dates - points.dates[-1]) / pd.Timedelta(days=365.25)).to_numpy()
        creep = np.polyfit(years, np.nan_to_num(points.displacement).T, 1)[0]
        slides = plant(np.random.default_rng([seed, count]), points, course(years))
        region = analyse_region(points)
        numbers = region.stations.set_index("station")["area"][points.table["id"]]
        table = region.areas[region.areas["kind"] == "speed-up"].set_index("area")
        for members, sign in slides:
            counts = numbers.iloc[members].value_counts().filter(table.index)
            rows.append({"shape": shape, "found": counts.max() >= 3 if len(counts) else False})
            size = known_shape_size(points.displacement[members], years, course(years))
            rows[-1]["is_within_reach"] = abs(sign * size - 1) <= 0.15
            if rows[-1]["found"]:
                area, true = table.loc[counts.idxmax()], sign * gained + creep[members].mean()
                miss = area["recent_velocity"] - true
                error = area["recent_velocity_error"]
                rows[-1] |= {"miss": miss / true, "errors": miss / error, "error": error / gained}
                rows[-1]["level"] = str(area["level"])
    return (
        pd.DataFrame(rows)
        .reindex(columns=["shape", "found", "miss", "errors", "error", "level", "is_within_reach"])
        .groupby("shape", sort=False)
        .agg(
            slides=("found", "size"),
            found=("found", "sum"),
            within_15_percent=("miss", lambda miss: (miss.abs() <= 0.15).sum()),
            if_shape_were_known=("is_within_reach", "sum"),
            median_miss=("miss", "median"),
            within_2_errors=("errors", lambda errors: (errors.abs() <= 2).sum()),
            median_error=("error", "median"),
            at_alarm=("level", lambda level: (level == "alarm").sum()),
        )
    )


def write_wide(points: Points, path: Path) -> None:
    """Write a table in the layout of the European Ground Motion Service."""
    readings = pd.DataFrame(points.displacement, columns=points.dates.strftime("%Y%m%d"))
    names = {"id": "pid", "coherence": "temporal_coherence"}
    points.table.rename(columns=names).join(readings).to_csv(path, index=False)


def speed(folder: Path, peer: str | None, rounds: int) -> pd.DataFrame:
    """Time the command from file to report, and AutoETS's forecasts alone."""
    small, _ = simulate_region(10_000, random_state=SEED)
    write_wide(small, folder / "10000.csv")
    write_wide(simulate_region(100_000, random_state=SEED)[0], folder / "100000.csv")
    write_wide(small[:200], folder / "200.csv")
    # AutoETS takes neither blanks nor uneven dates, so it is given neither.
    filled = pd.DataFrame(small.displacement.T).ffill().bfill()
    filled.index = pd.date_range("2018", periods=len(filled), freq="12D", name="ds")
    filled.melt(var_name="unique_id", value_name="y", ignore_index=False).reset_index().to_parquet(
        folder / "long.parquet"
    )

    def ours(size: int, jobs: int) -> list[str]:
        line = f"forecast {size}.csv --horizon {HORIZON} --unit mm --jobs {jobs} --out {size}"
        return [sys.executable, "-m", "slopecast", *line.split()]

    # The first run ever compiles the kernels.
    measure(ours(200, 1), folder)
    commands = {"10,000 points, 1 job": ours(10_000, 1), "10,000 points, 2 jobs": ours(10_000, 2)}
    if peer:
        commands["10,000 points, AutoETS, 2 jobs"] = [peer, "-c", PEER]
    rows = [pd.Series(measure(commands[name], folder), name=name) for name in rounds * [*commands]]
    rows.append(pd.Series(measure(ours(100_000, 2), folder), name="100,000 points, 2 jobs"))
    table = pd.DataFrame(rows).groupby(level=0, sort=False).median()
    for size in (10_000, 100_000):
        page = folder / str(size) / "report.html"
        table.loc[f"{size:,} points, 2 jobs", "page, MB"] = page.stat().st_size / 1e6
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=["areas", "smallest", "real", "planted", "speed"])
    parser.add_argument("--product", type=Path, help="a real one, for real and planted")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument("--points", type=int, help="in each simulated region")
    parser.add_argument("--peer", help="a Python that has statsforecast")
    parser.add_argument("--rounds", type=int, default=1, help="of the timings at 10,000 points")
    arguments = parser.parse_args()
    with TemporaryDirectory() as name:
        parts = {
            "areas": lambda: areas(arguments.points or 100_000, arguments.seed),
            "smallest": lambda: smallest(arguments.points or 20_000),
            "real": lambda: real(arguments.product),
            "planted": lambda: planted(arguments.product, arguments.shapes, arguments.seed),
            "speed": lambda: speed(Path(name), arguments.peer, arguments.rounds),
        }
        print(parts[arguments.part]().round(2).to_string())
