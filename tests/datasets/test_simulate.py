import numpy as np
import pandas as pd
import pytest

from slopecast.datasets import Climate, Reservoir, Sensor, Slope, simulate_slope


def test_seeded_and_labelled():
    assert simulate_slope(random_state=1).equals(simulate_slope(random_state=1))
    assert not simulate_slope(random_state=1).equals(simulate_slope(random_state=2))
    panel = simulate_slope(n_stations=2)
    assert panel.attrs["source"] == "simulated"
    assert set(panel["station"]) == {"simulated-1", "simulated-2"}


@pytest.mark.parametrize("seed", range(3))
def test_default_steps_forward_in_the_wet_season(seed):
    table = simulate_slope(random_state=seed)
    assert (table.index[0], table.index[-1]) == tuple(pd.to_datetime(["2019-01-05", "2021-12-25"]))
    wet, speed = table.index.month.isin(range(6, 11)), table["displacement_mm"].diff()
    assert table["rain_mm"][wet].sum() > 0.65 * table["rain_mm"].sum()
    assert speed[wet].mean() > 2 * speed[~wet].mean()


@pytest.mark.parametrize(("step", "n_steps"), [("6h", 58_400), ("D", 14_600), ("MS", 480)])
def test_physical_rates_hold_at_any_step(step, n_steps):
    slope = Slope(creep=0.5, driven=0, creep_drift=0, unrest=0)
    table = simulate_slope(n_steps, step, slope=slope, climate=Climate(yearly_rain_mm=1200))
    days = (table.index[-1] - table.index[0]).days
    assert table["displacement_mm"].iloc[-1] / days == pytest.approx(0.5, rel=0.01)
    assert table["rain_mm"].sum() / 40 == pytest.approx(1200, rel=0.2)


def test_drawdown_drives_a_reservoir_slope():
    slope = Slope(creep=0, reservoir_share=1, reservoir_lag_days=10)
    change = simulate_slope(400, slope=slope, reservoir=Reservoir()).diff()
    speed = change["displacement_mm"].groupby(change["reservoir_m"] < 0).mean()
    assert speed[True] > 3 * speed[False]


def test_sensor_rounds_and_drops_out():
    sensor = Sensor(noise=0.5, rounding=2, missing_share=0.2)
    readings = simulate_slope(3000, sensor=sensor)["displacement_mm"]
    assert 0.1 < readings.isna().mean() < 0.3
    assert np.array_equal(readings.dropna(), readings.dropna().round())
