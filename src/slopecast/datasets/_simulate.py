"""Simulated monitoring records, as tables."""

from numbers import Integral

import numpy as np
import pandas as pd
from sklearn.utils import check_scalar

from slopecast._utils import Floats
from slopecast.datasets._movement import Slope, simulate_site
from slopecast.datasets._prior import draw_record
from slopecast.datasets._sensors import Sensor, measure
from slopecast.datasets._weather import Climate, Reservoir


def _calendar(start: str, n_steps: int, step: str, n_stations: int) -> tuple[pd.Index, Floats]:
    """Return the dates, and the same as days from the first year's start."""
    check_scalar(n_steps, "n_steps", Integral, min_val=2)
    check_scalar(n_stations, "n_stations", Integral, min_val=1)
    dates = pd.date_range(start, periods=n_steps, freq=step)
    days = (dates - pd.Timestamp(dates[0].year, 1, 1)) / pd.Timedelta(days=1)
    return dates, days.to_numpy()


def _table(dates: pd.Index, name: str, target: Floats, triggers: dict[str, Floats]) -> pd.DataFrame:
    stations = [
        pd.DataFrame({"station": f"simulated-{k}", "date": dates, name: readings, **triggers})
        for k, readings in enumerate(target, start=1)
    ]
    table = pd.concat(stations, ignore_index=True)
    if len(stations) == 1:
        table = table.drop(columns="station").set_index("date")
    table.attrs["source"] = "simulated"
    return table


def simulate_slope(
    n_steps: int = 156,
    step: str = "7D",
    *,
    n_stations: int = 1,
    start: str = "2019-01-05",
    climate: Climate | None = None,
    slope: Slope | None = None,
    sensor: Sensor | None = None,
    reservoir: Reservoir | None = None,
    random_state: int | np.random.Generator | None = 0,
) -> pd.DataFrame:
    """Simulate a monitored slope: rain wets it, and it creeps and steps forward when wet.

    The default resembles the paper's site: three years of weekly GNSS readings, with rain from
    June to October and a step in each wet season.

    Parameters
    ----------
    n_steps : int, default=156
        Readings at each station.
    step : str, default="7D"
        A pandas frequency.
    n_stations : int, default=1
        Stations share the triggers, and differ in gain, lag and noise.
    start : str, default="2019-01-05"
        The first date.
    climate : Climate, optional
        The weather.
    slope : Slope, optional
        How the ground responds.
    sensor : Sensor, optional
        The instrument's errors.
    reservoir : Reservoir, optional
        It drives movement by `slope.reservoir_share`.
    random_state : int, Generator or None, default=0
        The same seed gives the same table.

    Returns
    -------
    DataFrame
        `displacement_mm`, `rain_mm` and perhaps `reservoir_m` and `air_temperature_c`, by date.
        Several stations come in long form, with `station` and `date` columns.
        `attrs["source"]` is "simulated".

    See Also
    --------
    sample_slope : A site with random settings.

    Examples
    --------
    >>> table = simulate_slope(24, "MS", slope=Slope(reservoir_share=0.8), reservoir=Reservoir())
    >>> list(table)
    ['displacement_mm', 'rain_mm', 'reservoir_m']
    """
    rng = np.random.default_rng(random_state)
    dates, days = _calendar(start, n_steps, step, n_stations)
    site = simulate_site(days, climate or Climate(), slope or Slope(), reservoir, n_stations, rng)
    readings = np.array(
        [measure(sensor or Sensor(), truth, days, rng) for truth in site.displacement]
    )
    triggers = {"rain_mm": site.rain.round(1)}
    if climate and climate.temperature_swing_c:
        triggers["air_temperature_c"] = site.temperature.round(1)
    if site.reservoir is not None:
        triggers["reservoir_m"] = site.reservoir
    return _table(dates, "displacement_mm", readings, triggers)


def sample_slope(
    n_steps: int = 156,
    step: str = "7D",
    *,
    n_stations: int = 1,
    start: str = "2019-01-05",
    random_state: int | np.random.Generator | None = 0,
) -> pd.DataFrame:
    """Simulate a site drawn from the broad prior that the pretrained network learned on.

    The prior spans sliding that follows rain, snowmelt, a reservoir or temperature; steady creep,
    dormancy, lasting changes of pace and acceleration to failure; wells; and textbook series.
    Noisy instruments read them, with spikes and gaps.

    Parameters
    ----------
    n_steps, step, n_stations, start, random_state
        As in `simulate_slope`.

    Returns
    -------
    DataFrame
        As from `simulate_slope`, but the columns vary: the first is `displacement_mm` or, about
        one time in seven, `water_level_m`, and any trigger may be absent.

    See Also
    --------
    simulate_slope : A site with the settings that you give.

    Examples
    --------
    >>> table = sample_slope(36, "MS", random_state=1)
    >>> len(table), table.attrs["source"]
    (36, 'simulated')
    """
    dates, days = _calendar(start, n_steps, step, n_stations)
    record = draw_record(days, n_stations, np.random.default_rng(random_state))
    name = "water_level_m" if record.is_water_level else "displacement_mm"
    return _table(dates, name, record.target, record.triggers)
