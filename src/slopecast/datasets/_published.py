"""Loaders for three published records, from files that the user has downloaded."""

from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

_CORRAL_SITES = {"middle": "mid_E2", "toe": "toe_E5"}
_CORRAL_SOURCE = "Reid, Brien and LaHusen, USGS, doi:10.5066/P1P9DMFX"
_QILI_SOURCE = "Qili landslide, doi:10.5281/zenodo.21916040"
_OUTANG_SOURCE = "Wang et al. (2025), doi:10.6084/m9.figshare.28171343.v1"


def _find(folder: str | PathLike[str], subfolder: str, pattern: str, source: str) -> list[Path]:
    for place in (Path(folder) / subfolder, Path(folder)):
        if paths := sorted(place.expanduser().glob(pattern)):
            return paths
    raise FileNotFoundError(f"{folder} has no file like {pattern}. Download it from: {source}.")


def _to_step(daily: pd.DataFrame, step: str, source: str) -> pd.DataFrame:
    """Read sensors on each date of the step; sum rain up to it only if no day is missing."""
    daily = daily.asfreq("D")
    dates = pd.date_range(daily.index[0], daily.index[-1], freq=step, name="date")
    if len(dates) < 2 or not dates.isin(daily.index).all():
        raise ValueError(f"step={step!r} must be a day or longer, and shorter than the record.")
    table = daily.reindex(dates)
    edges = dates.insert(0, dates[0] - dates.freq)
    rain = daily["rain_mm"].groupby(edges.searchsorted(daily.index)).agg(["sum", "count"])
    rain = rain.reindex(range(1, len(edges)))
    table["rain_mm"] = rain["sum"].where(rain["count"] == edges.diff().days[1:]).to_numpy()
    table.attrs["source"] = source
    return table


def _starts_water_year(readings: pd.Series) -> pd.Series:
    return pd.Series(readings.index.year + (readings.index.month >= 10), readings.index).diff() > 0


def _extension(instruments: pd.DataFrame) -> pd.Series:
    """Chain the instruments, and undo the restarts on those 1 Octobers that have one."""
    steps = []
    for _, column in instruments.items():
        readings = column.dropna()
        step = readings.diff()
        restarted = _starts_water_year(readings) & (readings.abs() < step.abs())
        steps.append(step.mask(restarted, readings).fillna(readings))
    return pd.concat(steps).groupby(level=0).sum().cumsum()


def _daily_rain(totals: pd.Series) -> pd.Series:
    """Difference the gauge's running total; the first day after an outage is unknown."""
    totals = totals.asfreq("D")
    rain = totals.diff().mask(_starts_water_year(totals), totals)
    return rain.clip(lower=0).round(2)


def load_cleveland_corral(
    folder: str | PathLike[str], station: str = "middle", *, step: str = "D"
) -> pd.DataFrame:
    """Load an extensometer at Cleveland Corral, California (Reid, Brien and LaHusen, USGS).

    Yearly restarts are undone, instruments are chained, and gaps stay blank.

    Parameters
    ----------
    folder : path
        Holds the `CC*_daily_*.csv` files of doi:10.5066/P1P9DMFX.
    station : {"middle", "toe"}, default="middle"
        Extensometer E2 (1997-2018) or E5 (2003-2017).
    step : str, default="D"
        A pandas frequency, such as "W".

    Returns
    -------
    DataFrame
        `displacement_mm`, `rain_mm` and, at the middle, `pressure_head_cm`, by date.
    """
    if station not in _CORRAL_SITES:
        raise ValueError(f"station must be one of {list(_CORRAL_SITES)}, not {station!r}.")

    def read(site: str) -> pd.DataFrame:
        paths = _find(folder, "cleveland_corral", f"CC{site}_daily_*.csv", _CORRAL_SOURCE)
        files = [pd.read_csv(p, skiprows=3, index_col=0, date_format="%m/%d/%Y") for p in paths]
        return pd.concat(files).sort_index()

    middle = read("middle")
    sensors = middle if station == "middle" else read(station)
    extension = 10 * _extension(sensors.filter(like=_CORRAL_SITES[station])).round(4)
    daily = extension.asfreq("D").to_frame("displacement_mm")
    daily["rain_mm"] = _daily_rain(middle["mid_precipitation_mm_mid_R"])
    if station == "middle":
        daily["pressure_head_cm"] = middle["mid_shallow_piezometer_cm_mid_P1"]
    return _to_step(daily, step, _CORRAL_SOURCE)


def load_qili(folder: str | PathLike[str], *, step: str = "D") -> pd.DataFrame:
    """Load the Qili landslide, Zhejiang (doi:10.5281/zenodo.21916040, CC BY 4.0).

    `folder` holds `data.xlsx`, whose gaps were filled with column means; they are blank again.
    Returns `displacement_mm`, `rain_mm` and `groundwater_depth_m` by date, at the given `step`.
    """
    names = {"SD (mm)": "displacement_mm", "RL (mm/d)": "rain_mm", "GL (m)": "groundwater_depth_m"}
    path = _find(folder, "qili", "data.xlsx", _QILI_SOURCE)[0]
    daily = pd.read_excel(path, index_col="Date")[list(names)].rename(columns=names)
    for name, fill in (("rain_mm", 6.42), ("groundwater_depth_m", 14.38037)):
        daily[name] = daily[name].mask(np.isclose(daily[name], fill, rtol=0, atol=1e-6))
    return _to_step(daily, step, _QILI_SOURCE)


def load_outang(folder: str | PathLike[str], *, step: str = "MS") -> pd.DataFrame:
    """Load the Outang landslide (Wang et al. 2025, doi:10.6084/m9.figshare.28171343.v1, CC BY 4.0).

    `folder` holds `monitoring_data.csv`. Its daily displacement is interpolated within each month,
    so a shorter `step` than the default has look-ahead built in. Returns eight stations in long
    form: `station`, `date`, `displacement_mm`, `rain_mm` and `reservoir_level_m`.
    """
    path = _find(folder, "outang", "monitoring_data.csv", _OUTANG_SOURCE)[0]
    triggers = {"Rainfall/mm": "rain_mm", "RWL/m": "reservoir_level_m"}
    daily = pd.read_csv(path, index_col="Date", parse_dates=True).rename(columns=triggers)
    stations = daily.filter(like="/mm").rename(columns=lambda name: name.removesuffix("/mm"))
    wide = _to_step(stations.join(daily[list(triggers.values())]), step, _OUTANG_SOURCE)
    table = wide.reset_index().melt(
        ["date", *triggers.values()], var_name="station", value_name="displacement_mm"
    )
    table.attrs["source"] = _OUTANG_SOURCE
    return table[["station", "date", "displacement_mm", *triggers.values()]]
