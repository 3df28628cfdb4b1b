import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mornings import QUIET, SURGE, TODAY, levels, record, status, write_site

from slopecast.monitor._weather import dead_gauges, with_rest_of_today
from slopecast.records import resolve

DAY = pd.Timedelta("1D")


def in_unit(unit, size):
    (record(SURGE) / size).set_axis([f"crack_{unit}"], axis=1).to_csv("a.csv")


@pytest.mark.parametrize("limit", ["10mm/day", "1 cm/d", "3.65 m/year"])
@pytest.mark.parametrize(("unit", "size"), [("mm", 1), ("m", 1000)])
def test_a_limit_with_a_unit_means_the_same_in_any_file(run, limit, unit, size):
    in_unit(unit, size)
    run("alerts", "a.csv", "--rules", "limits", "--limit", f"alarm={limit}", "--out", "out")
    [own] = status()["stations"].values()
    assert (own["level"], own["limit"]) == ("alarm", pytest.approx(10 / size, rel=0.01))


@pytest.mark.parametrize(
    ("table", "fix"),
    [
        ("[limits]\nalarm = 10", 'alarm = "10 mm/day"'),
        ("[limits]\nwarning = 0.5", 'warning = "0.5 mm/day"'),
        ('[limits]\nquantity = "displacement"\nalarm = 50', 'alarm = "50 mm"'),
        ("[stations.A]\nlimits = { alarm = 20 }", 'alarm = "20 mm/day"'),
        ("[limits]\nalarm = 0.01", None),
        ('[limits]\nalarm = "10 m/day"', None),
    ],
)
def test_a_bare_limit_that_is_implausible_in_metres_is_refused(run, clock, table, fix):
    in_unit("m", 1000)
    Path("site.toml").write_text(f'files = "a.csv"\nout = "out"\n{table}')
    code, printed = run("alerts", "site.toml")
    assert (code, fix in printed, status()["level"]) == (2, True, "no_data") if fix else code == 0


def test_the_plan_that_init_suggests_works_in_metres(run, clock):
    in_unit("m", 1000)
    run("init", "a.csv")
    text = Path("site.toml").read_text("utf-8")
    Path("site.toml").write_text(re.sub(r"(?m)^# (?=\[\[limits]]$|.*mm/day.$)", "", text), "utf-8")
    assert run("alerts", "site.toml", "--rules", "limits")[0] == 0
    assert levels("report") == {"crack_m": "alarm"}


def test_a_column_with_no_unit_borrows_its_neighbours_and_says_so(run):
    record([(60, 100)]).assign(other=record(QUIET)).to_csv("a.csv")
    code, printed = run("alerts", "a.csv", "--target", "*", "--out", "out")
    assert (code, "'other' has no unit" in printed) == (2, True)
    assert levels()["crack_mm"] in ("warning", "alarm")
    assert run("alerts", "a.csv", "--target", "*", "--unit", "mm", "--out", "out")[0] == 0


@pytest.mark.parametrize("step", ["1D", "1h"])
@pytest.mark.parametrize(("fallen", "left"), [(np.nan, 70), (20, 50), (90, 0)])
def test_what_is_left_of_todays_rain_goes_into_the_forecast(step, fallen, left):
    origin = TODAY + pd.Timedelta("6h")
    site = resolve(
        pd.DataFrame({"rain_mm": [5, fallen], "reservoir_m": 9.0}, [origin - DAY, origin])
    )
    forecast = pd.DataFrame({"origin": [origin], "date": [origin + pd.Timedelta(step)]})
    days = pd.date_range(TODAY, periods=3, name="date")
    given = pd.DataFrame({"rain_mm": [70, 4, 1], "reservoir_m": [9, 8, 7]}, days)
    coming = with_rest_of_today(given, site, forecast, origin)[origin:]
    assert coming["rain_mm"].sum() == left + 5
    assert coming["reservoir_m"].dropna().tolist() == [8, 7]
    assert with_rest_of_today(given, site, forecast, origin + DAY) is given


def rainy(days=500):
    rain = np.random.default_rng(0).gamma(0.3, 12, days).round()
    wetness = pd.Series(rain).ewm(halflife=4).mean().to_numpy()
    dates = pd.date_range(end=TODAY, periods=days, name="date")
    return pd.DataFrame({"crack_mm": (0.1 + 0.1 * wetness).cumsum(), "rain_mm": rain}, dates)


@pytest.mark.parametrize(
    ("days", "value", "said"),
    [(2, np.nan, ""), (9, np.nan, "no reading since"), (9, 0, ""), (60, 0, "blocked")],
)
def test_a_gauge_is_dead_when_it_is_silent_or_dry_beyond_precedent(days, value, said):
    table = rainy()
    table.iloc[-days:, 1] = value
    assert [said in doubt for doubt in dead_gauges(resolve(table), "crack_mm")] == [True] * bool(
        said
    )


def test_the_summary_names_a_dead_gauge_and_an_old_scenario_and_a_storm_today_counts(run, clock):
    table = rainy()
    table.iloc[-9:, 1] = np.nan
    Path("data").mkdir()
    table.to_csv("data/a.csv")
    for name, start, today in (
        ("old", TODAY - 5 * DAY, 0),
        ("storm", TODAY, 60),
        ("dry", TODAY, 0),
    ):
        days = pd.date_range(start, periods=6, name="date")
        pd.DataFrame({"rain_mm": [today, 0, 0, 0, 0, 0]}, days).to_csv(f"{name}.csv")
    write_site('horizon = 5\nexpected = ["old.csv", "storm.csv", "dry.csv"]')
    assert run("forecast", "site.toml")[0] == 0
    summary = Path("out/report.html").read_text("utf-8").split("</section>")[0]
    assert 'class="summary doubt"' in summary
    assert "rain_mm has no reading since" in summary
    assert re.findall(r"The scenario (\w+) is out of date", summary) == ["old"]
    ends = pd.read_csv("out/scenarios.csv").groupby("scenario")["forecast"].last()
    assert ends["storm"] - ends["dry"] > 1
