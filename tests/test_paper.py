import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.ensemble import RandomForestRegressor

import slopecast as sc
from slopecast.datasets import Reservoir, simulate_slope
from slopecast.studies import reproduce_paper

TARGET = "displacement_mm"
METHOD = "VMD-SSA-LSTM"


def quickly(table, target=TARGET, **options):
    return reproduce_paper(table, target, n_sparrows=2, n_generations=0, max_epochs=3, **options)


@pytest.fixture(scope="module")
def monthly():
    table = simulate_slope(60, "MS", reservoir=Reservoir())
    return table, quickly(table)


def test_the_scores_are_scikit_learns_of_the_methods_own_backtest(monthly):
    table, results = monthly
    options = {"history": 16, "cv": sc.ForecastSplit(1, test_size=0.2)}
    alone = sc.backtest(results.models[METHOD], table, TARGET, **options)
    pair = alone["actual"], alone["forecast"]
    expected = [
        metrics.root_mean_squared_error(*pair),
        100 * metrics.mean_absolute_percentage_error(*pair),
        metrics.r2_score(*pair),
    ]
    total = results.tables["total"]
    assert_allclose(total.loc[METHOD, ["rmse", "mape_percent", "r2"]].tolist(), expected)
    assert list(total.index[-5:]) == ["recommended", "default", "last_year", "no_change", "drift"]
    assert len(total) == 14
    assert set(total["reference"]) == {METHOD}
    chosen = results.tables["adf"]["chosen"].idxmax()
    assert chosen == results.models[METHOD]["vmddecomposer"].n_modes


def test_the_components_add_up_to_the_total(monthly):
    table, results = monthly
    added = sum(results.components.values())
    assert_allclose(added, results.comparison.forecasts[added.columns], atol=1e-8)
    assert np.abs(results.components["periodic"]["actual"]).max() < np.ptp(added["actual"])
    assert_allclose(results.record_components.sum(axis=1), table[TARGET], atol=1e-8)
    periodic = results.components["periodic"]["actual"].droplevel(["station", "origin"])
    assert_allclose(results.record_components["periodic"][periodic.index], periodic, atol=1e-8)


def test_same_as_last_year(monthly):
    table, results = monthly
    forecasts = results.comparison.forecasts.droplevel(["station", "origin"])
    expected = table[TARGET].shift(1) + table[TARGET].diff().shift(12)
    # A year is 365.25 days, so last year's dates fall a little beside the readings.
    assert_allclose(forecasts["last_year"], expected[forecasts.index], atol=2)


def test_figures_show_the_reservoir_and_units(monthly):
    _, results = monthly
    figures = results.figures()
    assert {ax.get_ylabel() for ax in figures["record"].axes} == {TARGET, "rain_mm", "reservoir_m"}
    assert all("mm" in ax.get_ylabel() for ax in figures["search"].axes)
    assert len(figures["record_components"].axes[1].lines[0].get_xdata()) == 60


def test_seeds_periods_and_own_models():
    table = simulate_slope(80, "MS")[[TARGET]]
    forest = RandomForestRegressor(3)
    models = {"forest": forest, "own default": sc.SlopeForecaster(TARGET, horizon=1)}
    options = {"n_seeds": 2, "n_splits": 2, "random_state": 7, "history": 12}
    results = quickly(table, models=models, reference="no_change", **options)
    assert forest.random_state is None

    cv = sc.ForecastSplit(2, test_size=0.2)
    alone = [
        sc.backtest(forest.set_params(random_state=seed), table, TARGET, history=12, cv=cv)
        for seed in (7, 8)
    ]
    by_seed = pd.Series([sc.score_backtest(each).loc["model", "rmse"] for each in alone])
    by_run = np.array([sc.score_backtest(each, "fold")["rmse"][:, "model"] for each in alone])
    total = results.tables["total"]
    assert_allclose(
        total.loc["forest", ["rmse", "rmse_sd_seeds"]].tolist(), by_seed.agg(["mean", "std"])
    )
    assert total.loc["forest", "rmse_sd_periods"] == pytest.approx(by_run.mean(0).std(ddof=1))
    assert_allclose(results.tables["runs"]["rmse"][:, :, "forest"], by_run.ravel())
    assert total.loc[METHOD, "rmse_sd_seeds"] > total.loc["default", "rmse_sd_seeds"] == 0
    assert total.loc["own default", "rmse"] == total.loc["default", "rmse"]
    assert total.loc["no_change", ["p_value", "reference"]].tolist() == [1, "no_change"]
    assert len(results.tables["search"]) == 3 * 2 * 2


def test_an_uneven_record_has_no_look_ahead():
    table = simulate_slope(70)
    table.index += pd.to_timedelta(np.random.default_rng(0).integers(0, 3, 70), "D")
    cut = table.index[-8]
    changed = table.mask(pd.Series(table.index > cut, table.index), 3 * table + 50, axis=0)
    before, after = (quickly(each, horizon=2).comparison.forecasts for each in (table, changed))
    is_early = before.index.get_level_values("origin") <= cut
    assert set(before.index.get_level_values("origin")) <= set(table.index)
    assert is_early.sum() >= 10
    assert_array_equal(before[is_early].iloc[:, 1:], after[is_early].iloc[:, 1:])
    assert not np.allclose(before[METHOD], after[METHOD])


def test_files_for_a_second_station_with_known_rain(tmp_path):
    panel = simulate_slope(60, n_stations=2)
    panel["station"] = np.where(panel["station"] == panel["station"].iloc[0], "=a", "b$_$")
    panel.loc[[20, 112], [TARGET, "rain_mm"]] = np.nan
    results = quickly(panel, train_on="b$_$", known_ahead=["rain_mm"])
    stations = results.tables["stations"]
    assert_allclose(stations.loc["b$_$", "rmse"], results.tables["total"]["rmse"])
    assert ("periodic", "rain_mm_sum2[ahead]") in results.tables["grades"].index
    names = results.write(tmp_path / "out", ["pdf", "svg"])
    assert sorted(names) == sorted(path.name for path in (tmp_path / "out").iterdir())
    assert sum(name.endswith(".pdf") for name in names) == 8
    assert (tmp_path / "out" / "record.pdf").read_bytes().startswith(b"%PDF")
    assert b"<svg" in (tmp_path / "out" / "record.svg").read_bytes()
    with pytest.raises(ValueError, match="formats must be among"):
        results.write(tmp_path, "doc")
    saved = pd.read_csv(tmp_path / "out" / "stations.csv")
    assert_allclose(saved["rmse"], stations["rmse"])
    assert set(saved["station"]) == {"'=a", "b$_$"}
    assert set(saved["unit"]) == {"mm"}
    assert saved["assumption"].str.contains("perfect weather forecast").all()
    assert "perfect weather forecast" in (tmp_path / "out" / "summary.txt").read_text("utf-8")


def test_a_lone_undated_sensor():
    results = quickly(pd.DataFrame({"x": np.arange(60.0) ** 1.5}), "x")
    assert results.tables["grades"].empty
    assert len(results.tables["total"]) == 10
    assert "grades" not in results.figures()


@pytest.mark.parametrize(
    ("n", "options", "message"),
    [
        (25, {}, "too short for the paper's method"),
        (60, {"train_on": "toe"}, "not among the stations"),
        (60, {"known_ahead": ["snow"]}, "triggers are"),
        (60, {"history": 8}, "must be >= 12"),
        (60, {"models": {"LSTM": sc.DriftRegressor()}}, "Rename the model"),
        (60, {"reference": "mine"}, "reference='mine' is not among"),
        (40, {"n_splits": 4}, "too short for the paper's method"),
    ],
)
def test_bad_requests(n, options, message):
    with pytest.raises(ValueError, match=message):
        quickly(simulate_slope(n), **options)
