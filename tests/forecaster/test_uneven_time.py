import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.linear_model import Ridge

import slopecast as sc
from slopecast.windows import Timeline

TARGET = "displacement_mm"
BOUNDS = ["forecast", "lower", "upper"]
START = pd.Timestamp("2020-01-01")
RNG = np.random.default_rng(0)
SURVEYS = (30.4 * np.arange(50) + RNG.integers(-4, 5, 50)).round()
SCHEDULES = {
    "1 month": SURVEYS,
    "12 days": np.r_[6 * np.arange(40), 246 + 12 * np.arange(30)],
    "7 days": 7 * np.arange(60) + RNG.integers(0, 3, 60),
    "1 day": np.r_[np.arange(80), 80 + np.arange(16) / 24],
    "1 hour": (np.arange(100) + RNG.uniform(0, 0.05, 100)) / 24,
}


def line(days, speed=0.5, noise=0.0, seed=0):
    dates = (START + pd.to_timedelta(days, "D")).round("s").rename("date")
    error = np.random.default_rng(seed).normal(0, noise, len(days))
    return pd.DataFrame({TARGET: speed * np.asarray(days) + error}, dates)


def drift(**options):
    return sc.SlopeForecaster(TARGET, **{"horizon": 2, "estimator": sc.DriftRegressor()} | options)


def days_of(dates):
    return (dates - START) / pd.Timedelta("1D")


@pytest.mark.parametrize("step", SCHEDULES)
def test_the_step_is_said_and_forecasts_are_dated_truly(step):
    table = line(SCHEDULES[step])
    model = drift().fit(table)
    result = model.predict(table)
    assert model.step_ == step
    assert (result["origin"] == table.index[-1]).all()
    count, unit = step.split()
    length = pd.DateOffset(**{unit.rstrip("s") + "s": int(count)})
    assert list(result["date"]) == [table.index[-1] + k * length for k in (1, 2)]
    moved = result["forecast"] - table[TARGET].iloc[-1]
    # A reading may stand for a step 3% of its length away, and a month's length varies by a tenth.
    slack = 0.1 if unit == "month" else 0.03
    assert_allclose(moved, 0.5 * days_of(result["date"]) - table[TARGET].iloc[-1], rtol=slack)


def test_each_station_keeps_its_own_clock():
    stations = {"A": line(np.arange(50)), "B": line(np.arange(50) + 17 / 1440)}
    result = drift().fit(table := pd.concat(stations)).predict(table)
    assert_allclose(days_of(result["date"]), [50, 51, 50 + 17 / 1440, 51 + 17 / 1440])


@pytest.mark.parametrize("zone", ["Europe/Rome", "America/Santiago"])
@pytest.mark.parametrize("in_utc", [False, True])
def test_local_days_stay_daily_across_summer_time(zone, in_utc):
    dates = pd.date_range("2024-02-01 12:00", periods=270, tz=zone)
    table = line(np.arange(270)).set_axis(dates.tz_convert("UTC") if in_utc else dates)
    result = drift().fit(table).predict(table)
    assert list(result["date"]) == list(dates[-1] + pd.to_timedelta([1, 2], "D"))
    assert_allclose(result["forecast"], [135, 135.5], atol=0.5 / 24)


@pytest.mark.parametrize(("step", "first"), [("MS", "2021-02-28"), ("W", "2021-02-04")])
def test_the_unfinished_step_counts(step, first):
    table = line(np.arange(394))
    table.iloc[-3:, 0] += [10, 40, 90]
    result = drift(step=step).fit(table).predict(table)
    assert (result["origin"][0], result["date"][0]) == (table.index[-1], pd.Timestamp(first))
    assert result["forecast"][0] > table[TARGET].iloc[-1] + 90 / 4


def test_a_gauge_that_is_read_more_often_is_summed_over_the_targets_steps():
    rain = np.random.default_rng(0).gamma(0.3, 2, (100, 24))
    gauge = pd.DataFrame({"rain_mm": rain.ravel()}, line(np.arange(1, 2401) / 24).index)
    # The slope moves by the rain of the day before.
    slope = line(np.arange(1, 101)).assign(**{TARGET: np.r_[0, rain.sum(axis=1).cumsum()[:-1]]})
    table = pd.concat([slope, gauge])
    model = drift(horizon=1, estimator=Ridge(1e-6), history=2).fit(table)
    assert model.step_ == "1 day"
    assert_allclose(model.predict(table)["forecast"], rain.sum(), atol=1e-3)


@pytest.mark.parametrize(("step", "gauge_step"), [(7, 1), (3, 1), (14, 2), (1, 1 / 4)])
@pytest.mark.parametrize("any_hour", [False, True])
def test_rain_between_surveys_is_blank_only_where_the_gauge_missed(step, gauge_step, any_hour):
    gauge = pd.DataFrame({"rain_mm": 1.0}, line(np.arange(0, 42 * step, gauge_step)).index)

    def rain_by_step(surveys, gauge):
        table = pd.concat([line(surveys), gauge])
        timeline = Timeline.of(table, TARGET, triggers=None, time=None, station=None)
        return timeline.live(timeline.grid(f"{step}D")).values[0][1, 1:]

    for seed in range(8):
        days = step * (np.arange(40) + np.random.default_rng(seed).uniform(0, 0.3, 40))
        days = np.delete(days if any_hour else np.floor(days), [10, 18, 19, 30])
        rain = rain_by_step(days, gauge)
        assert rain.sum() == days[-1] // gauge_step - days[0] // gauge_step
        with_a_gap = rain_by_step(days, gauge.drop(gauge.index[100 + seed]))
        is_kept = ~np.isnan(with_a_gap)
        assert 1 <= (~is_kept).sum() <= 2
        assert_allclose(with_a_gap[is_kept], rain[is_kept])


def test_elapsed_time():
    seconds = pd.Index(10 * np.arange(60) + np.arange(60) % 3, name="seconds")
    table = pd.DataFrame({TARGET: 2.0 * seconds}, seconds)
    result = drift(step="1min").fit(table).predict(table)
    assert result["date"].tolist() == [652, 712]
    assert_allclose(result["forecast"], [1304, 1424], atol=2)


def site(schedules):
    rng = np.random.default_rng(1)
    stations = {
        name: line(days, noise=1, seed=k).assign(rain_mm=rng.gamma(1, 20, len(days)))
        for k, (name, days) in enumerate(schedules.items())
    }
    return pd.concat(stations, names=["station"]).reset_index()


SITES = {
    "surveys on different days": site({"A": SURVEYS, "B": SURVEYS + RNG.integers(0, 9, 50)}),
    "regular until lately": site(
        {name: np.r_[7 * np.arange(52), 7 * np.arange(52, 60) + k] for k, name in enumerate("AB")}
    ),
}


@pytest.mark.parametrize("estimator", [None, Ridge()], ids=["default", "ridge"])
@pytest.mark.parametrize("name", SITES)
def test_a_backtest_equals_the_live_forecast_at_every_origin(name, estimator):
    table, model = SITES[name], drift(estimator=estimator, history=6)
    result = model.backtest(table, 1, test_size=14)
    fitted = clone(model).fit(table[table["date"] <= result["origin"].min()])
    assert result.groupby("station")["origin"].nunique().min() >= 10
    for (station, origin), rows in result.groupby(["station", "origin"]):
        live = fitted.predict(table[table["date"] <= origin])
        live = rows[["station", "origin", "date"]].merge(live)
        assert_allclose(live[BOUNDS], rows[BOUNDS], atol=1e-3, err_msg=f"{station} {origin}")


def test_what_happened_is_taken_at_the_forecasts_date():
    result = drift().backtest(line(SURVEYS))
    assert_allclose(result["actual"], 0.5 * days_of(result["date"]))


@pytest.mark.parametrize("name", [*SITES, "gaps"])
def test_regressors_and_the_forecaster_are_scored_on_the_same_rows(name, panel):
    table = SITES.get(name, panel.drop(panel.index[[100, 131, 160]]))
    options = {"horizon": 3, "history": 8, "neighbours": False, "cv": 3}
    bare = sc.backtest(Ridge(), table, TARGET, **options)
    wrapped = sc.backtest(drift(estimator=Ridge()), table, **options)
    pd.testing.assert_frame_equal(bare, wrapped[bare.columns])


def test_a_stray_date_and_a_bad_step_are_refused():
    with pytest.raises(ValueError, match="stray date"):
        drift().fit(line(np.r_[-40_000, np.arange(100) / 86_400 * 7 + np.arange(100) % 2 / 86_400]))
    with pytest.raises(ValueError, match="is not a step"):
        drift(step="fortnight").fit(line(SURVEYS))
