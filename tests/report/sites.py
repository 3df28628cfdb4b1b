"""Simulated sites for the report's tests."""

import numpy as np
import pandas as pd

from slopecast import SlopeForecaster
from slopecast.datasets import Reservoir, simulate_slope
from slopecast.preparation import remove_offsets
from slopecast.report import analyse, assess

TARGET = "displacement_mm"
LIMITS = {"watch": 2, "warning": 5, "alarm": 10}
HOSTILE = [
    "<script>document.title=1</script>",
    '"><img src=x> &amp; {{7*7}} =1+1 测点',
    "W" * 90,
]


def readings(n_stations, n_days):
    table = simulate_slope(n_days, "D", n_stations=max(n_stations, 2), reservoir=Reservoir())
    table["station"] = table["station"].str.removeprefix("simulated-").str.zfill(2).radd("G")
    return table[table["station"].str[1:].astype(int) <= n_stations].set_index("date")


def run_away(table, station, scale=110):
    """Make a station accelerate for 40 days, toward a failure 6 days after the last reading."""
    own = table["station"] == station
    days_left = np.minimum((table.index.max() - table.index[own]).days.to_numpy() + 6, 46)
    table.loc[own, TARGET] += scale * (np.log(46 / days_left) - 1 + days_left / 46)


def crisis(n_stations=8, n_days=1096):
    """Analyse a site with all that a report can show: G01 runs away, G03 is silent, and so on."""
    table = readings(n_stations, n_days)
    names = list(table["station"].unique())
    today = table.index.max()
    run_away(table, "G01")
    rules = {"limits": LIMITS, "as_of": today, "offsets": {}}
    if n_stations > 3:
        run_away(table, "G02", 30)
        table.loc[(table["station"] == "G03") & (table.index > table.index[n_days - 6]), TARGET] = (
            None
        )
        swapped = table.index[n_days - 100]
        table.loc[(table["station"] == "G04") & (table.index >= swapped), TARGET] += 85
        rules |= {"offsets": {"G04": [swapped]}, "station_limits": {"G04": {"alarm": 20}}}
    previous = {name: {"level": "normal", "health": "ok"} for name in names}
    previous["G01"]["level"] = "warning"
    places = np.random.default_rng(3).uniform(0, 1, (n_stations, 2)) * (0.008, 0.003) + (7.2, 60.9)
    assessment = assess(
        table,
        TARGET,
        alert_rules=rules,
        previous=previous,
        coordinates=pd.DataFrame(places, names, ["longitude", "latitude"]),
        title="North slope (simulated)",
    )
    week = pd.date_range(today, periods=8, name="date")[1:]
    scenarios = {
        "storm": pd.DataFrame({"rain_mm": [10.0, 70, 45, 5, 0, 0, 0]}, week),
        "dry": pd.DataFrame({"rain_mm": 0.0}, week),
    }
    model = SlopeForecaster(TARGET, horizon=7, station="station")
    corrected = remove_offsets(table, TARGET, rules["offsets"]) if rules["offsets"] else table
    return analyse(model, corrected, assessment=assessment, scenarios=scenarios)


def long_names(count):
    """Names that differ only at the end, only in the middle, or in one Chinese character."""
    forms = [
        "North slope upper bench GNSS monument {:02}",
        "Extensometer_line_{:02}_above_the_old_road",
        "三峡库区白水河滑坡{:02}号地表位移监测点",
        "白水河ZG{:02}",
    ]
    return [forms[k % len(forms)].format(k) for k in range(count)]


def crowded(names, n_raised):
    """Analyse a site with a whole plan, three scenarios, and most stations within a few metres.

    The last station is the reference. The first is silent in alarm, and of the other raised ones
    every fourth has sped up under its limits.
    """
    days = pd.date_range("2024", periods=90, name="date")
    rng = np.random.default_rng(0)
    rain = np.r_[rng.exponential(4, 87), 40, 60, 50]
    parts = []
    for k, name in enumerate(names):
        speed = np.full(len(days), 0.0 if name == names[-1] else 0.1)
        if k < n_raised:
            speed[-20:] = [12, 6, 3, 1][k % 4] * np.linspace(0.3, 1 + k / 200, 20)
        moved = speed.cumsum() + rng.normal(0, 0.02, len(days))
        part = pd.DataFrame({"station": name, TARGET: moved, "rain_mm": rain}, days)
        parts.append(
            part if k else part.assign(**{TARGET: np.r_[20.0 * np.arange(82), [np.nan] * 8]})
        )
    table = pd.concat(parts)
    places = rng.uniform(0, 8, (len(names), 2))
    places[::5] *= 60
    rules = {
        "limits": [LIMITS, {"sensor": "rain_mm", "period": "3D", "watch": 60, "warning": 120}],
        "actions": {"alarm": "Close the road, clear the houses below, and call the duty engineer."},
        "reference": names[-1],
        "as_of": days[-1],
    }
    levels = ["normal", "watch", "warning"]
    assessment = assess(
        table,
        TARGET,
        alert_rules=rules,
        previous={name: {"level": levels[k % 3]} for k, name in enumerate(names[:n_raised])},
        coordinates=pd.DataFrame(places, names, ["easting", "northing"]),
    )
    cases = {"Hundred-year storm on snow": 12.0, "持续强降雨情景": 8.0, "dry_week_no_rainfall": 0.0}
    scenarios = {name: {"rain_mm": amount} for name, amount in cases.items()}
    model = SlopeForecaster(TARGET, horizon=3)
    return analyse(model, table, assessment=assessment, scenarios=scenarios)


def hostile():
    """Analyse a site on which every name is markup, a formula, or too long for its place."""
    script, picture, long = HOSTILE
    table = readings(3, 90)
    run_away(table, "G01")
    table["station"] = table["station"].map(dict(zip(["G01", "G02", "G03"], HOSTILE, strict=True)))
    target, rain = f"x {script} (mm)", f"rain {picture}"
    table = table.rename(columns={TARGET: target, "rain_mm": rain}).assign(**{f"rain {long}": 0.0})
    table.attrs["changes"] = list(HOSTILE)
    rules = {"limits": LIMITS, "station_limits": {long: {"alarm": 20}}}
    rules |= {"offsets": {long: [table.index[20]]}, "acknowledged": {picture: [table.index[20]]}}
    assessment = assess(
        table,
        target,
        alert_rules=rules,
        previous={picture: {"level": "watch"}, f"gone {script}": {"level": "alarm"}},
        coordinates=pd.DataFrame({"easting": [0, 30, 9], "northing": [0, 5, 20]}, HOSTILE),
        title=" ".join(HOSTILE),
    )
    scenarios = {name: {rain: 5.0} for name in HOSTILE}
    model = SlopeForecaster(target, horizon=3, station="station", triggers=[rain])
    return analyse(model, table, assessment=assessment, scenarios=scenarios)
