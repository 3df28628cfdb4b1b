import io
import json
import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from report.sites import HOSTILE, LIMITS, TARGET, crisis, crowded, hostile, long_names, readings

from slopecast import DampedTrendRegressor, SlopeForecaster
from slopecast.datasets import simulate_slope
from slopecast.exceptions import ScenarioWarning
from slopecast.monitor import _backtest
from slopecast.monitor._backtest import same_as_last_year, score_methods, stations_to_test
from slopecast.monitor._coordinates import in_metres
from slopecast.records import Clock, declare
from slopecast.report import _page, analyse, assess, report_files
from slopecast.report._html import _prose
from slopecast.report._station_view import Outcome

DAYS = pd.date_range("2024", periods=60, name="date")


def words(html):
    """Return the text that a reader sees."""
    html = re.sub(r"<style>.*?</style>|</?(time|bdi|wbr|b|a)\b[^>]*>", "", html, flags=re.DOTALL)
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())


def page_of(analysis):
    return report_files(analysis)["report.html"].decode()


def summary_of(page):
    found = re.search(r'<section class="summary (\w+)">(.*?)</section>', page, re.DOTALL)
    return found[1], words(found[2])


def steady(speeds=(0.1, 0.2)):
    noise = np.random.default_rng(0).normal(0, 0.02, (len(speeds), len(DAYS)))
    parts = [
        pd.DataFrame({"station": f"S{k}", TARGET: speed * np.arange(60) + noise[k]}, DAYS)
        for k, speed in enumerate(speeds)
    ]
    return pd.concat(parts)


def quick(horizon=3, target=TARGET):
    return SlopeForecaster(target, horizon=horizon, estimator=DampedTrendRegressor(), n_splits=2)


@pytest.fixture(scope="module")
def analysis():
    with pytest.warns(ScenarioWarning, match="far outside"):
        return crisis(5, 480)


@pytest.fixture(scope="module")
def files(analysis):
    return report_files(analysis)


def test_the_summary_gives_level_speed_limit_changes_and_window(analysis, files):
    tone, text = summary_of(files["report.html"].decode())
    failure, speed = analysis.failures["G01"], analysis.assessment.newest.loc["G01", "velocity"]
    assert (tone, analysis.problems) == ("alarm", [])
    assert f"G01 alarm {speed:.3g} mm/day over 1 day, past the alarm limit of 10 mm/day" in text
    assert re.search(f"G01: {failure.earliest:%F}.* to {failure.latest:%F}", text)
    assert "G01: up from warning to alarm" in text
    assert f"silent G03, last read {analysis.readings['G03'].index[-1]:%F}" in text


def test_a_time_of_failure_that_has_passed_is_said_to_have():
    table = pd.DataFrame({TARGET: -99 * np.log(63 - np.arange(60))}, DAYS)
    text = summary_of(page_of(analyse(quick(), table, alert_rules={"as_of": "2024-04-01"})))[1]
    assert "readings up to 2024-02-29. That time has passed, so the slope may have failed" in text


def test_a_forecast_that_reaches_the_failure_window_is_no_ceiling(analysis, files):
    page = files["report.html"].decode()
    assert re.search(
        "G01.* may fail in this time, so the forecast is no ceiling", summary_of(page)[1]
    )
    sections = dict(re.findall(r'(?s)<section class="station".*?<bdi>(\w+)(.*?)</section>', page))
    assert "the interval is no ceiling" in sections["G01"]
    assert "ceiling" not in sections["G03"]
    flagged = analysis.forecast.groupby("station")["may_fail"].last()
    assert flagged[["G01", "G05"]].tolist() == [True, False]


def test_the_page_holds_the_evidence_with_its_units(analysis, files):
    text = words(files["report.html"].decode())
    [offset] = analysis.assessment.offsets.itertuples()
    assert offset.size == pytest.approx(85, abs=3)
    for expected in (
        "Displacement (mm)",
        "Velocity (mm/day)",
        "Inverse velocity (days/mm)",
        "Rain (mm in 1 day)",
        "Reservoir (m)",
        "storm rain of 130 mm",
        "velocity (mm/day) 2 5 10 all but those below velocity (mm/day) 2 5 20 G04",
        f"G04 {offset.date:%F} {offset.size:.3g} estimated",
        "storm: The scenario has 70",
        "Bias (mm)",
        "Same as last year",
        "7 steps of 1 day",
        "reservoir_m reservoir m",
        "Removed offsets",
    ):
        assert expected in text
    assert not re.search(r"[a-z]\.[A-Z]", text)


def test_the_tables_agree_with_the_model(analysis, files):
    tables = {k: pd.read_csv(io.BytesIO(v)) for k, v in files.items() if k.endswith(".csv")}
    last_step = analysis.forecast.groupby("station")["upper"].last()
    stations = tables["stations.csv"].set_index("station")
    assert_allclose(stations["upper"], last_step[stations.index])
    assert_allclose(
        tables["scenarios.csv"]["forecast"][:35], analysis.scenarios["storm"]["forecast"]
    )
    assert len(json.loads(files["stations.geojson"])["features"]) == 5
    chances = tables["chances.csv"].fillna({"scenario": ""})
    chances = chances.pivot(index=["scenario", "station"], columns="level", values="probability")
    assert (chances["watch"] >= chances["warning"]).all()
    assert (chances["warning"] >= chances["alarm"]).all()
    assert chances.loc[("", "G01"), "warning"] > 0.9


def test_chances_follow_each_kind_of_limit():
    limits = [
        {"watch": 0.5, "warning": 2},
        {"quantity": "displacement", "period": "7D", "watch": 3.5, "warning": 14},
        {"quantity": "displacement", "watch": 50, "warning": 61, "alarm": 70},
        {"quantity": "acceleration", "alarm": 5},
    ]
    table = steady([-1.0]).drop(columns="station")
    chances = analyse(quick(4), table, alert_rules={"limits": limits}).chances[None]
    assert_allclose(chances["probability"], [1, 0, 1, 0, 1, 1, 0], atol=0.1)


@pytest.mark.parametrize(("speed", "noise"), [(3, 0.1), (0.1, 1)])
def test_noise_over_a_short_horizon_passes_no_daily_limit(speed, noise):
    hours = pd.date_range("2024", periods=24 * 20, freq="h")
    errors = np.random.default_rng(0).normal(0, noise, len(hours))
    table = pd.DataFrame({TARGET: speed * np.arange(len(hours)) / 24 + errors}, hours)
    chances = analyse(quick(1), table, alert_rules={"limits": LIMITS}).chances[None]
    assert_allclose(chances["probability"], [speed > 2, 0, 0], atol=0.15)


def test_a_very_long_record_is_backtested_on_its_newest_part(monkeypatch):
    monkeypatch.setattr(_backtest, "_MOST_ORIGINS", 24)
    assert analyse(quick(1), steady()).backtest["origin"].min() >= DAYS[-14]


def test_a_held_alarm_is_drawn_over_the_lane_of_no_data():
    table = steady([20.0]).drop(columns="station")
    rules = {"limits": LIMITS, "as_of": DAYS[-1] + pd.Timedelta(days=9)}
    page = page_of(analyse(quick(), table, alert_rules=rules))
    tone, text = summary_of(page)
    assert (tone, "Cannot be told" in text, "Do not rely on it" in page) == ("alarm", True, True)
    ends = {}
    for lane in ("alarm", "no_data"):
        path = re.search(rf'class="lane {lane}" d="(.*?)"', page)[1]
        ends[lane] = sum(map(int, re.findall(r"M(\d+) \d+V\d+h(\d+)", path)[-1]))
    assert ends["alarm"] == ends["no_data"] > 950


def test_an_outage_of_the_whole_site_is_not_drawn_as_normal():
    table = steady([0.1]).drop(columns="station")[:45]
    page = page_of(analyse(quick(), table, alert_rules={"as_of": DAYS[-1]}))
    start, width = re.search(r'class="lane normal" d="M(\d+) \d+V\d+h(\d+)', page).groups()
    assert (int(start) + int(width)) / 1000 == pytest.approx(45.5 / 59, abs=0.02)


def test_a_sound_quiet_site_is_calm():
    tone, text = summary_of(page_of(analyse(quick(), steady(), alert_rules={"limits": LIMITS})))
    assert tone == "normal"
    assert re.search(
        r"Both stations are normal Fastest S1 at 0.\d+ mm/day over 1 day, under the", text
    )


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("silent", "silent S1, last read 2024-02-19"),
        ("stuck", "stuck S1"),
        ("unreadable", "not assessed S1"),
        ("whole site silent", "Both stations are without a current level"),
        ("forecast", "part of this run failed"),
        ("scenario", "part of this run failed"),
        ("backtest", "part of this run failed"),
        ("chart", "part of this run failed"),
        ("limit in reach", "chance of passing its watch limit"),
    ],
)
def test_doubt_never_reads_as_calm(fault, said, monkeypatch):
    table, model, options = steady(), quick(), {}
    is_second = table["station"] == "S1"
    if fault == "silent":
        table = table[~is_second | (table.index < DAYS[50])]
    elif fault == "stuck":
        table.loc[is_second & (table.index >= DAYS[30]), TARGET] = 6.0
    elif fault == "unreadable":
        table = pd.concat([table, table[-9:-8].assign(**{TARGET: 0.0})])
    elif fault == "whole site silent":
        options["alert_rules"] = {"as_of": "2027-01-01"}
    elif fault == "forecast":
        model = quick(500)
    elif fault == "scenario":
        options["scenarios"] = {"odd": {"snow": 1}}
    elif fault == "backtest":
        monkeypatch.setattr(SlopeForecaster, "backtest", lambda *_: 1 / 0)
    elif fault == "chart":
        monkeypatch.setattr(_page.StationCharts, "whole", lambda _: 1 / 0)
    else:
        options["alert_rules"] = {"limits": {"quantity": "displacement", "watch": 12}}
    analysis = analyse(model, table, **options)
    files = report_files(analysis)
    page = files["report.html"].decode()
    tone, text = summary_of(page)
    assert tone == "doubt"
    assert said in text
    assert ("forecast.csv" in files) == (fault != "forecast")
    assert all(words(problem) in words(page) for problem in analysis.problems)
    assert bool(analysis.problems) == ("fail" in said or fault == "unreadable")


def test_nothing_after_as_of_reaches_the_page():
    table = steady()
    rules = {"as_of": DAYS[45]}
    cut = page_of(analyse(quick(), table[table.index <= DAYS[45]], alert_rules=rules))
    table.loc[table.index > DAYS[45], TARGET] = 999.0
    assert page_of(analyse(quick(), table, alert_rules=rules)) == cut


def test_users_text_stays_text_and_nothing_is_fetched():
    page = page_of(hostile())
    assert not re.search(r"<(script|img|link|iframe)|(src|href)=\"(?!#)|url\(|@import", page)
    assert all(name in words(page) for name in HOSTILE)


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        (pd.Index(10 * np.arange(60), name="time (s)"), ["Next 30 seconds", "590 s", "(mm/day)"]),
        (pd.RangeIndex(60), ["Next 3 units of time", "(mm per unit of time)"]),
        (pd.date_range("2020", periods=60, freq="MS"), ["Next 3 months", "steps of 1 month"]),
        (pd.date_range("2024-03-30", periods=60, freq="h", tz="Europe/Oslo"), ["Next 3 hours"]),
    ],
)
def test_periods_are_real_on_any_clock(index, expected):
    table = declare(
        simulate_slope(60).set_axis(index).set_axis(["Ext", "rain"], axis=1), units={"Ext": "mm"}
    )
    analysis = analyse(quick(target="Ext"), table)
    text = words(page_of(analysis))
    assert analysis.problems == []
    assert all(phrase in text for phrase in [*expected, "Displacement (mm)"])


@pytest.mark.parametrize("n_readings", [1, 2, 5])
def test_a_record_that_has_just_begun_gets_a_page(n_readings):
    analysis = analyse(quick(), simulate_slope()[:n_readings])
    assert summary_of(page_of(analysis))[0] == "doubt"
    assert not any("drawn" in problem for problem in analysis.problems)


def test_a_large_site_is_sampled_folded_and_capped_and_says_so(monkeypatch):
    table = readings(30, 60)
    table.loc[table["station"] == "G29", TARGET] = 20.0 * np.arange(60)
    monkeypatch.setattr(_page, "STATION_BYTES", 100_000)
    analysis = analyse(quick(), table, alert_rules={"limits": LIMITS, "rules": "limits"})
    page = page_of(analysis)
    assert "G29" in set(analysis.backtest["station"])
    assert "at 16 of the 30 stations (the most urgent" in words(page)
    assert re.search(r"the last \d+ have none", page)
    assert re.search(r'id="station-1">\s*<h3><bdi>G29', page)
    assert all(name in page for name in table["station"].unique())
    assert len(set(stations_to_test(list(range(400)), 300)) & set(range(8))) == 8


def test_arrows_point_the_way_that_stations_move_less_their_offsets():
    table = steady([1.0, 0.0]).assign(east_mm=lambda t: -t[TARGET], north_mm=lambda t: t[TARGET])
    table.loc[(table["station"] == "S1") & (table.index >= DAYS[50]), "east_mm"] += 400
    places = pd.DataFrame({"easting": [0, 100], "northing": [0, 0]}, ["S0", "S1"])
    rules = {"offsets": {"S1": [DAYS[50]]}}
    assessment = assess(table, ["east_mm", "north_mm"], coordinates=places, alert_rules=rules)
    page = page_of(analyse(quick(), table[["station", TARGET]], assessment=assessment))
    [(x0, y0, x1, y1)] = np.array(re.findall(r"M(\d+) (\d+)L(\d+) (\d+)", page), int)
    assert x1 - x0 == pytest.approx(y1 - y0, abs=1)
    assert x1 < x0 < 100
    assert "the longest is 1.4 mm/day" in words(page)


@pytest.mark.parametrize("eastward", [1, -1])
def test_no_label_hides_an_arrow(eastward):
    table = steady([1.0, 0.0]).assign(east_mm=lambda t: eastward * t[TARGET], north_mm=0.0)
    places = pd.DataFrame({"easting": 0, "northing": [0, 100]}, ["S0", "S1"])
    assessment = assess(table, ["east_mm", "north_mm"], coordinates=places)
    page = page_of(analyse(quick(), table[["station", TARGET]], assessment=assessment))
    x0, y0, x1, y1 = map(int, re.search(r"M(\d+) (\d+)L(\d+) (\d+)", page).groups())
    boxes = re.findall(r'<rect x="(\d+)" y="(\d+)" width="(\d+)" height="(\d+)"', page)
    assert len(boxes) == 2
    for x, y, width, height in np.array(boxes, int):
        assert not (x < (x0 + x1) / 2 < x + width and y < (y0 + y1) / 2 < y + height)


def test_degrees_become_metres_across_the_date_line():
    degrees = pd.DataFrame({"longitude": [179.9995, -179.9995], "latitude": [60, 60.001]})
    assert_allclose(in_metres(degrees).iloc[1], [55.8, 111.4], rtol=0.006)


def test_last_year_repeats_the_season_and_never_looks_ahead():
    days = pd.date_range("2020", periods=1000)
    time = np.arange(1000.0)
    series = pd.Series(0.1 * time + 5 * np.sin(2 * np.pi * time / 365.25), days)
    origins, ends = [100, 500, 560, 500], [107, 530, 590, 900]
    rows = pd.DataFrame({"station": "A", "origin": days[origins], "date": days[ends]})
    rows["no_change"] = series.iloc[origins].to_numpy()
    with_outage = {"A": series.drop(days[190:200])}
    forecast = same_as_last_year(rows, with_outage, Clock(days[0]))
    assert_allclose(forecast, [np.nan, series.iloc[530], np.nan, np.nan], atol=1e-3)


def test_too_little_movement_is_a_negative_bias_in_either_direction():
    moved = np.array([4.0, 4, -4, -4])
    rows = pd.DataFrame({"station": list("AABB"), "origin": 0, "ahead": 1, "no_change": 0.0})
    rows = rows.assign(actual=moved, forecast=0.75 * moved, drift=1.5 * moved)
    (_, whole), (part, scores) = score_methods(rows, np.array([2, np.nan, np.nan, np.nan]), {})
    assert whole["bias"].to_dict() == {"This forecast": -1, "No change": -4, "Drift": 2}
    assert (len(part), scores["relative_rmse"].tolist()) == (1, [0.25, 0.5])


def summary_with(speeds, **rules):
    """Return the summary of a slow station, and one that has these speeds on its last days."""
    table = steady([0.1, 0.1])
    extra = np.r_[np.zeros(60 - len(speeds)), np.subtract(speeds, 0.1)].cumsum()
    table.loc[table["station"] == "S1", TARGET] += extra
    return summary_of(page_of(analyse(quick(), table, alert_rules={"limits": LIMITS} | rules)))[1]


@pytest.mark.parametrize(
    ("speeds", "rules", "said"),
    [
        ([1] * 9, {}, "under the watch limit of 2 mm/day. Why it is at .*(times the usual|grown)"),
        (
            [12] * 5 + [3] * 3,
            {"rules": "limits"},
            "past the watch limit of 2 mm/day but under the warning limit of 5 mm/day. "
            "Why it is at alarm: The alarm is held from",
        ),
        (
            [1] * 30,
            {"limits": [LIMITS, {"quantity": "displacement", "alarm": 20}]},
            r"under the watch limit of 2 mm/day. Why it is at alarm: Displacement is \S+ mm",
        ),
        ([12] * 9, {"min_stations": 2}, r"past the alarm limit of 10 mm/day \(not conf.*stations"),
    ],
)
def test_a_speed_is_given_once_against_its_limit_with_the_reason(speeds, rules, said):
    text = summary_with(speeds, **rules)
    assert re.search(rf"S1 \w+ [\d.]+ mm/day over 1 day, {said}", text)
    assert "Velocity is" not in text


def test_rounding_carries_no_speed_over_a_limit():
    table = pd.DataFrame({TARGET: 1.9996 * np.arange(60)}, DAYS)
    limits = [LIMITS, {"quantity": "displacement", "alarm": 20}]
    text = words(page_of(analyse(quick(), table, alert_rules={"limits": limits})))
    assert "1.9996 mm/day over 1 day, under the watch limit of 2 mm/day" in text
    assert set(re.findall(r"([\d.]+) mm/day over", text)) == {"1.9996"}


@pytest.mark.parametrize(("unit", "size"), [("mm", 2), ("cm", 0.2), ("m", 0.002)])
@pytest.mark.parametrize("excess", [1, 1.5])
def test_a_speed_on_or_over_its_limit_has_passed_it_in_any_unit(unit, size, excess):
    table = pd.DataFrame({f"x_{unit}": 7.3 + excess * size * np.arange(60)}, DAYS)
    rules = {"limits": {"warning": "2 mm/day"}}
    text = summary_of(page_of(analyse(quick(target=f"x_{unit}"), table, alert_rules=rules)))[1]
    assert f"past the warning limit of {size} {unit}/day." in text


def test_a_converted_limit_has_few_digits_all_over_the_page():
    rules = {"limits": {"warning": "2 cm/week"}}
    text = words(page_of(analyse(quick(), steady([3.0]), alert_rules=rules)))
    assert set(re.findall(r"2\.857\d*", text)) == {"2.857"}


def test_a_speed_is_told_and_drawn_against_the_set_of_limits_that_raised_it():
    limits = [{"watch": 2, "warning": 5}, {"period": "14D", "warning": 2}]
    page = page_of(analyse(quick(), steady([3.0]), alert_rules={"limits": limits}))
    assert "3 mm/day, past the warning limit of 2 mm/day over 14 days." in summary_of(page)[1]
    assert re.findall(r'class="on".*?>(.*?)<', page) == ["warning 2 over 14 days"]


@pytest.mark.parametrize("fault", ["silent", "stuck", "stuck, then silent"])
def test_a_raised_station_that_fell_silent_keeps_its_last_speed_but_a_stuck_one_has_none(fault):
    table = steady([20.0])
    if "stuck" in fault:
        table.loc[DAYS[40] :, TARGET] = table.loc[DAYS[40], TARGET]
    rules = {"limits": LIMITS, "as_of": "2024-03-20" if "silent" in fault else None}
    tone, text = summary_of(page_of(analyse(quick(), table, alert_rules=rules)))
    said = "20 mm/day over 1 day, past the alarm limit of 10 mm/day when last read"
    assert (tone, said in text, "mm/day" in text) == ("alarm", *[fault == "silent"] * 2)


def test_a_wide_interval_rounds_no_movement_away():
    assert Outcome("", 0.043, 0.002, 1.258).texts == ("0.043", "0.002 to 1.258")
    assert Outcome("", 43.2, 2.4, 1258.1).texts == ("43", "2 to 1258")


def test_a_forecast_after_a_jump_is_no_ceiling():
    table = steady()
    table.loc[(table["station"] == "S0") & (table.index >= DAYS[-2]), TARGET] += 30
    page = page_of(analyse(quick(), table, alert_rules={"limits": LIMITS}))
    assert "S0 jumped. If the slope made that jump, it may move far more" in summary_of(page)[1]
    assert page.count("the interval is no ceiling") == 1


def test_the_fastest_station_is_not_merely_the_first():
    table = steady([0.1, 1.0])
    table.loc[(table["station"] == "S0") & (table.index >= DAYS[-5]), TARGET] -= 30
    rules = {"limits": LIMITS, "rules": "limits"}
    text = summary_of(page_of(analyse(quick(), table, alert_rules=rules)))[1]
    assert "jumped S0" in text
    assert "Fastest S1" in text


def test_the_summary_goes_down_the_levels():
    table = steady([12.0] * 4 + [6.0, 0.1])
    table.loc[table["station"] == "S5", TARGET] += np.r_[np.zeros(50), 0.5 * np.arange(10)]
    text = summary_of(page_of(analyse(quick(), table, alert_rules={"limits": LIMITS})))[1]
    assert re.search("S3 alarm.*Also warning.*S4.*S5 watch", text.partition("Failure window")[0])


def test_a_calm_gauge_does_not_stand_alone_above_a_raised_station():
    limits = [LIMITS, {"sensor": "rain_mm", "period": "3D", "watch": 60}]
    table = steady([6.0]).assign(rain_mm=np.arange(60) % 3)
    page = page_of(analyse(quick(), table, alert_rules={"limits": limits}))
    assert "1 station: 1 warning 1 gauge: 1 normal" in words(page)


@pytest.mark.parametrize("fault", ["silent", "stuck", "unreadable", "gone"])
@pytest.mark.parametrize(("level", "speed"), [("warning", 6), ("alarm", 20)])
def test_the_largest_forecast_passes_over_no_raised_station(fault, level, speed):
    table = steady([0.1, speed])
    is_second = table["station"] == "S1"
    if fault == "stuck":
        table.loc[is_second & (table.index >= DAYS[40]), TARGET] = 40.0 * speed
    elif fault == "unreadable":
        table = pd.concat([table, table[-9:-8].assign(**{TARGET: 0.0})])
    else:
        table = table[~is_second | (table.index < DAYS[50 if fault == "silent" else 0])]
    rules = {"limits": LIMITS, "rules": "limits"}
    assessment = assess(table, TARGET, alert_rules=rules, previous={"S1": {"level": level}})
    text = summary_of(page_of(analyse(quick(), table, assessment=assessment)))[1]
    assert f"S1 is at {level} with no current forecast, and may move most" in text
    assert "is forecast to move most" not in text


def test_each_of_many_raised_stations_has_its_speed_in_the_summary():
    analysis = crowded([f"P{k}" for k in range(60)], 59)
    text = summary_of(page_of(analysis))[1]
    for k in range(1, 59):
        speed = re.search(rf"P{k} (?:[a-z]+ )*([\d.]+) mm/day", text)[1]
        true = analysis.assessment.newest.loc[f"P{k}", "velocity"]
        assert float(speed) == pytest.approx(true, rel=0.05)


def test_the_map_shows_the_level_of_each_station_on_one_spot():
    table = steady([12.0, 0.1, 0.1])
    places = pd.DataFrame({"easting": [0, 0.1, 300], "northing": 0}, ["S0", "S1", "S2"])
    assessment = assess(table, TARGET, coordinates=places, alert_rules={"limits": LIMITS})
    page = page_of(analyse(quick(), table, assessment=assessment))
    marked = re.findall(r'<g class="(\w+)"><rect.*?>(S\d)<', page)
    assert {name: level for level, name in marked} == {
        "S0": "alarm",
        "S1": "normal",
        "S2": "normal",
    }


def test_a_long_name_breaks_between_its_words():
    assert _prose("left_abutment_B1_monument").split("<wbr>")[-3:] == [
        "abutment_",
        "B1_",
        "monument",
    ]
    assert max(map(len, _prose("W" * 90).split("<wbr>"))) < 20


def test_the_map_tells_every_station_apart_however_close_or_long_its_name():
    names = long_names(12)
    figure = re.search(r"(?s)<figure.*?</figure>", page_of(crowded(names, 5)))[0]
    key = dict(words(item).split(" ", 1) for item in re.findall("<li>(.*?)</li>", figure))
    labels = re.findall(r'<text class="name".*?>(.*?)<', figure)
    assert sorted(key.get(label, label) for label in labels) == sorted(names)
