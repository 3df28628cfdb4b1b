import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.linear_model import LinearRegression

import slopecast as sc
from slopecast.datasets import Reservoir, Slope, simulate_slope

TARGET = "displacement_mm"


def fit(table, **options):
    return sc.SlopeForecaster(TARGET, horizon=4, **options).fit(table)


@pytest.mark.parametrize("seed", range(3))
def test_more_rain_gives_more_movement(seed):
    table = simulate_slope(240, random_state=seed)
    model = fit(table)
    ends = [
        model.predict(table, {"rain_mm": rain})["forecast"].iloc[-1] for rain in (0, 20, 50, 100)
    ]
    assert (np.diff(ends) > 0).all()


@pytest.mark.parametrize(
    ("trigger", "site"),
    [
        ("rain_mm", {}),
        (
            "reservoir_m",
            {"slope": Slope(reservoir_share=1), "reservoir": Reservoir(irregularity=0.5)},
        ),
    ],
)
def test_the_true_future_lowers_the_error(trigger, site):
    table = simulate_slope(330, random_state=1, **site)
    model, misses = fit(table[:150]), []
    for n in range(150, 326, 3):
        future = table[n : n + 4]
        forecasts = [model.predict(table[:n], s)["forecast"] for s in (None, future[[trigger]])]
        misses.append(np.array(forecasts) - future[TARGET].to_numpy())
    blind, informed = np.sqrt(np.mean(np.square(misses), axis=(0, 2)))
    assert informed < 0.97 * blind


def test_all_forms_of_a_scenario_agree(panel):
    model, rain = fit(panel, station="station"), [30.0, 0, 5, 80]
    expected = model.predict(panel, {"rain_mm": rain})
    dated = pd.DataFrame({"date": expected["date"][:4], "rain_mm": rain})
    by_station = expected[["station", "date"]].assign(rain_mm=rain * 2)
    for scenario in (dated, dated.set_index("date"), dated[["rain_mm"]], by_station[::-1]):
        assert_frame_equal(model.predict(panel, scenario), expected)
    with pytest.raises(ValueError, match=f"no 'rain_mm' for {dated['date'][3]:%Y-%m-%d}"):
        model.predict(panel, dated[:3])
    with pytest.raises(ValueError, match="no rows for station 'simulated-2'"):
        model.predict(panel, by_station[:4])
    with pytest.raises(ValueError, match="or 4 with none missing"):
        model.predict(panel, {"rain_mm": [1, 2]})
    with pytest.raises(ValueError, match=r"has \['snow'\]"):
        model.predict(panel, {"snow": 1})


def test_any_estimator_can_learn_from_values_known_ahead(table):
    table[TARGET] = 0.1 * table["rain_mm"].cumsum()
    model = fit(table, estimator=LinearRegression(), history=2, known_ahead=["rain_mm"])
    moved = model.predict(table, {"rain_mm": [10, 0, 20, 0]})["forecast"] - table[TARGET].iloc[-1]
    assert moved.tolist() == pytest.approx([1, 1, 3, 3])
    with pytest.raises(ValueError, match="give a scenario"):
        model.predict(table)
    with pytest.raises(ValueError, match="known_ahead"):
        fit(table, estimator=LinearRegression()).predict(table, {"rain_mm": 1})
