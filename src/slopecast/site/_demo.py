"""A simulated site, whose files serve as a template."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from slopecast.datasets import simulate_slope
from slopecast.monitor import write_files
from slopecast.site._settings import Settings
from slopecast.site._site_file import read_site_file

_SITE = """\
# A simulated slope. Run it again with: slopecast forecast --site site.toml
# To start on your own files, edit this one, or use: slopecast init FILE...
format = 1
title = "Simulated slope"
files = ["gnss.csv", "weather.csv"]
components = ["east_mm", "north_mm", "up_mm"]
expected = ["storm.csv"]    # each file is a scenario
horizon = 7
out = "."
as_of = {as_of}          # take this out for a live site, which is judged at the present time

[limits]
watch = "2 mm/day"
warning = "5 mm/day"
alarm = "10 mm/day"

[stations.G01]
longitude = 8.5102
latitude = 46.5211

[stations.G02]
longitude = 8.5110
latitude = 46.5204
offsets = [{offset}]      # its antenna was replaced

[stations.G03]
longitude = 8.5121
latitude = 46.5199
limits = {{ alarm = "20 mm/day" }}
"""
_DAYS, _HORIZON = 930, 7
_DOWNSLOPE = {"east_mm": 0.6, "north_mm": -0.7, "up_mm": -0.39}
_NOISE_MM, _ANTENNA_STEP_MM, _ANTENNA_DAY = 0.6, 35.0, 400
_STORM_MM = [5, 60, 80, 30, 0, 0, 0]


def write_demo(folder: Path) -> Settings:
    """Write a simulated site's data and its site file, and return its settings."""
    path = folder / "site.toml"
    if path.exists() and not path.read_bytes().startswith(_SITE.splitlines()[0].encode()):
        raise ValueError(f"{folder} holds a site of your own. Choose another folder with --out.")
    slope = simulate_slope(_DAYS, "D", n_stations=3)
    rng = np.random.default_rng(0)
    gnss = pd.DataFrame({"date": slope["date"], "station": "G0" + slope["station"].str[-1]})
    for name, share in _DOWNSLOPE.items():
        gnss[name] = share * slope["displacement_mm"] + rng.normal(0, _NOISE_MM, len(slope))
    weather = slope.groupby("date", as_index=False)["rain_mm"].first()
    replaced, last = weather["date"].iloc[[_ANTENNA_DAY, -1]]
    gnss.loc[(gnss["station"] == "G02") & (gnss["date"] >= replaced), "up_mm"] += _ANTENNA_STEP_MM
    coming = pd.date_range(last, periods=_HORIZON + 1)[1:]
    storm = pd.DataFrame({"date": coming, "rain_mm": _STORM_MM})

    tables = {"gnss.csv": gnss, "weather.csv": weather, "storm.csv": storm}
    contents = {
        name: table.round(dict.fromkeys([*_DOWNSLOPE, "rain_mm"], 1)).to_csv(index=False)
        for name, table in tables.items()
    }
    contents[path.name] = _SITE.format(as_of=last.date(), offset=replaced.date())
    write_files(folder, {name: text.encode() for name, text in contents.items()})
    return replace(read_site_file(path), out=folder)
