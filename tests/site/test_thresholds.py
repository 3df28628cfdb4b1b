import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from thresholds.weather import drawn_down, moving, season, seasonal_only, weather, wet

TABLE = weather(n=1100)
BOTH = moving(TABLE, wet(TABLE) | drawn_down(TABLE))
SITE = 'files = ["site.csv"]\nout = "out"\n[[limits]]\nwarning = "3 mm/day"\nalarm = "50 mm/day"\n'


@pytest.fixture
def find(run):
    """Run the command on a table; return what it printed, and its own table."""

    def find(table, *options):
        table.to_csv("site.csv")
        status, said = run("thresholds", "site.csv", "--out", "out", *options)
        assert status == 0, said
        return said, pd.read_csv("out/thresholds.csv")

    return find


def lines():
    return Path("out/thresholds.toml").read_text("utf-8")


def test_each_limit_gets_a_threshold_or_a_reason_and_nothing_else_is_touched(run, inbox):
    BOTH.to_csv("site.csv")
    Path("site.toml").write_text(SITE)
    status, said = run("thresholds", "--site", "site.toml")
    assert status == 0
    assert {path.stem for path in Path("out").iterdir()} == {"thresholds"}
    assert not inbox.received
    assert "the speed was passed in 0 steps" in said
    rain, fall = tomllib.loads(lines())["limits"]
    assert rain == {"sensor": "rain_mm", "period": "9D", "warning": pytest.approx(65, rel=0.03)}
    assert fall.pop("warning") == pytest.approx(7, rel=0.03)
    assert fall == {"sensor": "reservoir_m", "quantity": "fall", "period": "5D"}
    assert lines() in said
    table = pd.read_csv("out/thresholds.csv")
    assert table["supported"].tolist() == [True, True, False, False]
    assert table.loc[0, "threshold"] == rain["warning"]
    assert table.loc[0, "hits"] > 0.9 * table.loc[0, "passes"] > table.loc[0, "season_hits"]


def test_the_lines_raise_the_level_when_the_threshold_is_passed(run):
    BOTH.to_csv("site.csv")
    Path("site.toml").write_text(SITE)
    run("thresholds", "--site", "site.toml")
    offered = lines()
    Path("site.toml").write_text(SITE + offered)
    assert run("thresholds", "--site", "site.toml")[0] == 0
    assert lines() == offered

    assert run("alerts", "--site", "site.toml", "--as-of", BOTH.index[-1].date())[0] == 0
    levels = pd.read_csv("out/alerts.csv").pivot(index="date", columns="station", values="level")
    rain, fall = (table["warning"] for table in tomllib.loads(offered)["limits"])
    beyond = {"rain_mm": wet(TABLE, 9, rain), "reservoir_m": drawn_down(TABLE, 5, fall)}
    for sensor, is_beyond in beyond.items():
        is_raised = pd.Series(levels[sensor].to_numpy() == "warning", TABLE.index)
        assert is_raised[is_beyond].all()
        # A level is held for a while, so it is the starts that must agree.
        starts = is_raised & ~is_raised.shift(fill_value=False)
        assert is_beyond[starts]["2010-01-10":].all()


def test_later_dates_are_scored_by_what_came_before(find):
    is_late = np.arange(len(TABLE)) > 0.85 * len(TABLE)
    table = moving(TABLE[["rain_mm"]], wet(TABLE, size=np.where(is_late, 30, 65)))
    row = find(table, "--speed", "3", "--chance", "0.5")[1].iloc[0]
    is_later = TABLE.index >= row["scored_from"]
    assert row["steps"] == is_later.sum()
    assert row["passes"] == (table["x_mm"].diff() >= 3)[is_later].sum()
    assert row["hits"] == pytest.approx(wet(TABLE)[is_later].sum(), abs=2)


def test_no_threshold_takes_back_earlier_lines(find):
    find(BOTH, "--speed", "3mm/day")
    said, table = find(seasonal_only(0, 1100))
    assert "90th percentile" in said
    assert "supports no threshold: the fast steps follow" in said
    assert table["threshold"].isna().all()
    assert not lines()
    assert "[[limits]]" not in Path("out/thresholds.html").read_text("utf-8")


def test_says_when_rain_and_drawdown_share_a_season(find):
    table = TABLE.assign(reservoir_m=150 - 0.1 * season(TABLE.index).cumsum())
    assert "cannot be told apart" in find(moving(table, wet(table)), "--speed", "3")[0]
    assert "cannot be told apart" not in find(BOTH, "--speed", "3")[0]


def test_an_outage_of_the_gauge_is_left_out_and_not_read_as_dry(find):
    table = moving(TABLE[["rain_mm"]], wet(TABLE))
    table.loc["2011-11":"2012-02", "rain_mm"] = np.nan
    row = find(table, "--speed", "3")[1].iloc[0]
    assert row["threshold"] == pytest.approx(65, rel=0.03)
    assert row["hits"] > 0.9 * row["passes"]


def test_any_station_counts_in_its_own_direction_and_unit(find):
    still = moving(TABLE, False)["x_mm"]
    table = TABLE.assign(a_cm=still / 10, b_cm=-BOTH["x_mm"] / 10)
    found = find(table, "--target", "a_cm", "b_cm", "--speed", "3 mm/day")[1]
    assert_allclose(found[["speed", "threshold"]], [[0.3, 65], [0.3, 7]], rtol=0.03)


@pytest.mark.parametrize(
    ("step", "n", "options", "period"),
    [("MS", 60, [], "61D"), ("6h", 900, ["--step", "6h"], "12h")],
)
def test_long_and_short_steps(find, step, n, options, period):
    table = weather(n=n, step=step)[["rain_mm"]]
    size = table["rain_mm"].rolling(2).sum().quantile(0.8)
    row = find(moving(table, wet(table, 2, size)), "--speed", "3", *options)[1].iloc[0]
    assert (row["period"], row["threshold"]) == (period, pytest.approx(size, rel=0.15))


def test_uneven_surveys_beside_daily_rain(find):
    table = weather(n=3000)[["rain_mm"]]
    table["x_mm"] = (table["rain_mm"].rolling(14, min_periods=1).mean()).cumsum()
    rng = np.random.default_rng(0)
    surveys = np.arange(20, 2980, 14) + rng.integers(-2, 3, 212)
    table.loc[~np.isin(np.arange(3000), surveys), "x_mm"] = np.nan
    row = find(table, "--speed", "6")[1].iloc[0]
    assert row["threshold"] / row["period_days"] == pytest.approx(6, rel=0.15)


def test_elapsed_time_has_a_season_too(find):
    table = seasonal_only(0, 1100)[["rain_mm", "x_mm"]]
    dated = find(table, "--speed", "3")[1]
    elapsed = find(table.set_axis(pd.RangeIndex(1100, name="time (d)")), "--speed", "3")[1]
    assert elapsed["p_value"].tolist() == dated["p_value"].tolist()


def test_a_percentile_is_taken_over_a_period_that_is_clear_of_noise(find):
    noisy = BOTH.assign(x_mm=BOTH["x_mm"] + np.random.default_rng(0).normal(0, 6, len(BOTH)))
    assert find(noisy)[1].loc[0, "speed_period"] != "1D"
    assert "passes are noise" in find(noisy, "--speed", "3")[0]


def test_limits_that_share_a_period_share_a_table(find):
    sums = TABLE["rain_mm"].rolling(9, min_periods=1).sum()
    table = TABLE[["rain_mm"]].assign(x_mm=(sums / 10).cumsum())
    find(table, "--limit", "watch=5", "warning=7")
    (limits,) = tomllib.loads(lines())["limits"]
    assert_allclose([limits["watch"], limits["warning"]], [50, 70], rtol=0.03)


def test_names_stay_text(find):
    name = '=rain <i>"x"'
    table = find(BOTH.rename(columns={"rain_mm": name}), "--speed", "3", "--title", "<u>")[1]
    assert tomllib.loads(lines())["limits"][0]["sensor"] == name
    assert table.loc[0, "sensor"] == "'" + name
    page = Path("out/thresholds.html").read_text("utf-8")
    assert "<i>" not in page
    assert "<u>" not in page


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (BOTH[["x_mm"]], [], "needs rain, snowmelt or a reservoir"),
        (BOTH[:10], [], "too short for any threshold"),
        (BOTH.assign(x_mm=np.arange(1100)), [], "never moved faster than usual"),
        (BOTH, ["--speed", "fast"], "--speed must be a number"),
        (BOTH, ["--chance", "50"], "--chance must be between 0 and 1"),
    ],
)
def test_mistakes(run, table, options, message):
    table.to_csv("site.csv")
    status, said = run("thresholds", "site.csv", "--out", "out", *options)
    assert status == 2
    assert message in said
