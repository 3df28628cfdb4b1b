"""The pretrained network on gridded readings: each origin is answered from its own past alone."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from slopecast.datasets import Climate, Reservoir, Sensor, simulate_slope
from slopecast.forecaster._experts import NetworkMember
from slopecast.neural.pretrained import _inference
from slopecast.windows import Cutter, read_table

TARGET = "displacement_mm"
HORIZON = 5


def as_array(answer):
    mean, median = answer
    return np.array([mean, median.below, median.above, median.point])


def cut(readings):
    return Cutter(readings, neighbours=True)


def until(readings, position):
    begun = readings.of_stations(np.flatnonzero(readings.starts <= position))
    lengths = position - begun.starts + 1
    return replace(begun, values=[own[:, :n] for own, n in zip(begun.values, lengths, strict=True)])


@pytest.fixture(scope="module", params=[("D", 3000), ("MS", 90)], ids=["daily", "monthly"])
def site(request):
    """Gaps everywhere, a gauge and a station that start late, and a level that stops early."""
    step, n = request.param
    table = simulate_slope(
        n,
        step,
        n_stations=2,
        climate=Climate(temperature_swing_c=9),
        reservoir=Reservoir(),
        sensor=Sensor(missing_share=0.15, rounding=1),
    )
    rng = np.random.default_rng(0)
    age = table.groupby("station").cumcount() / n
    table["rain_mm"] = table["rain_mm"].where((age > 0.45) & (rng.random(2 * n) > 0.1))
    table["snowmelt_mm"] = rng.gamma(0.2, 5, 2 * n) * np.where(age > 0.7, 1, np.nan)
    table["groundwater_m"] = np.where(age < 0.6, rng.normal(size=2 * n).cumsum(), np.nan)
    table = table[(table["station"] == "simulated-1") | (age > 0.2)]
    readings = read_table(table, TARGET, triggers=None, time="date", station="station")
    rows = cut(readings).origins(2)
    rows = rows[np.linspace(0, len(rows) - 1, 60).astype(int)]
    return readings, rows, NetworkMember(cut(readings), rows, HORIZON)


@pytest.mark.parametrize("known_ahead", [(), ("rain_mm", "reservoir_m")], ids=["blind", "informed"])
def test_many_origins_at_once_equal_each_from_the_record_as_it_stood(site, known_ahead):
    readings, rows, member = site
    whole = cut(readings)
    together = as_array(member.forecast(whole, rows, whole.recorded(rows, known_ahead, HORIZON)))
    assert len(member.roles) == 5
    assert np.isfinite(together).all()
    for k in range(0, len(rows), 4):
        row = rows[[k]]
        scenario = whole.recorded(row, known_ahead, HORIZON)
        alone = member.forecast(cut(until(readings, row.position[0])), row, scenario)
        assert_allclose(as_array(alone)[:, 0], together[:, k], rtol=1e-7, atol=1e-9)


def test_blocks_and_the_order_of_rows_change_nothing(site, monkeypatch):
    readings, rows, member = site
    plain = as_array(member.forecast(cut(readings), rows, {}))
    monkeypatch.setattr(_inference, "_BLOCK_REQUESTS", 17)
    backward = as_array(member.forecast(cut(readings), rows[::-1], {}))
    assert_allclose(backward[:, ::-1], plain, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize("factor", [1e-3, -25.4])
def test_the_units_of_the_target_and_the_triggers_change_nothing(site, factor):
    readings, rows, member = site
    is_amount = np.array([[readings.roles[name].is_amount] for name in readings.columns])
    gains = np.r_[factor, np.full(len(is_amount) - 1, 3.7)][:, None]
    other = replace(readings, values=[v * gains + 70 * ~is_amount for v in readings.values])

    def informed(record):
        cutter = cut(record)
        return member.forecast(cutter, rows, cutter.recorded(rows, ["reservoir_m"], HORIZON))

    plain = as_array(informed(readings))
    point, *sides, median = as_array(informed(other))
    below, above = np.array(sides[:: int(np.sign(factor))]) / abs(factor)
    assert_allclose([point / factor, below, above, median / factor], plain, rtol=1e-5, atol=1e-6)


def test_a_blank_scenario_is_no_scenario_and_a_later_step_does_not_move_an_earlier_one(site):
    readings, rows, member = site
    rows, blank = rows[-3:], np.full((3, HORIZON), np.nan)
    blind = member.forecast(cut(readings), rows, {})[0]
    assert_allclose(member.forecast(cut(readings), rows, {"rain_mm": blank})[0], blind)
    blank[:, 3:] = 300
    storm = member.forecast(cut(readings), rows, {"rain_mm": blank, "unread": blank})[0]
    assert_allclose(storm[:, :3], blind[:, :3])
    assert (storm[:, -1] > blind[:, -1]).all()
