"""A response plan on every sensor, morning after morning, and its replay."""

import shutil
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mornings import (
    PLAN,
    QUIET,
    SURGE,
    TODAY,
    contents,
    levels,
    record,
    status,
    write_site,
    write_stations,
)

from slopecast.site import prepare_site, read_site_file

RAIN = '[[limits]]\nsensor = "rain_mm"\nperiod = "3D"\nwatch = 60\nwarning = 120\n'
ACTION = "Close the <b>road</b> & call @everyone."
WHOLE = f'{PLAN.replace("[limits]", "[[limits]]")}{RAIN}[actions]\nwarning = "{ACTION}"\n'


def write_series(path, values, end=TODAY, step="D", name="rain_mm"):
    dates = pd.date_range(end=end, periods=len(values), freq=step, name="date")
    pd.DataFrame({name: values}, dates).to_csv(path)


@pytest.fixture
def site(run, clock):
    write_stations(A=record(QUIET), B=record(QUIET))
    write_series("data/rain.csv", [0] * 60)
    write_site(tables=WHOLE)
    return lambda command="alerts", *more: run(command, "site.toml", *more)


def test_rain_raises_the_site_and_is_sent_with_its_action_and_held(site, inbox, clock):
    assert site()[0] == 0
    assert (status()["action"], status()["expected"], inbox.received) == (None, [], [])
    write_series("data/rain.csv", [0] * 58 + [70, 60])
    assert site("forecast", "--min-stations", 2)[0] == 3
    assert levels() == {"rain_mm": "warning", "A": "normal", "B": "normal"}
    row = status()["stations"]["rain_mm"]
    assert (row["value"], row["unit"], row["limit"]) == (130, "mm", 120)
    assert row["velocity"] is row["forecast"] is row["failure_status"] is None
    assert (status()["action"], status()["problems"]) == (ACTION, [])
    assert "Action: Close the" in inbox.last
    assert "@everyone" not in inbox.last
    assert "rain_mm: warning, was normal. rain_mm totals 130 mm in 3 days" in inbox.last
    page = Path("out/report.html").read_text()
    assert "Close the &lt;b&gt;road&lt;/b&gt; &amp;" in page
    assert "rain_mm is at warning" in page
    assert "Failure window" not in page

    Path("data/rain.csv").unlink()
    clock.wait("1h")
    code, said = site()
    assert (code, levels()["rain_mm"], levels()["A"]) == (3, "warning", "normal")
    assert "The limit on 'rain_mm' cannot be judged" in said
    write_site(tables=f"{WHOLE}[stations.rain_mm]\nacknowledged = [2026-03-01T07:30:00]")
    assert (site()[0], status()["level"]) == (2, "no_data")


def test_a_mistyped_sensor_is_never_normal_stops_no_alarm_and_is_forgotten_once_mended(site):
    write_site(tables=WHOLE.replace("rain_mm", "gauge_rain"))
    assert (site()[0], status()["level"]) == (2, "no_data")
    write_site(tables=WHOLE)
    assert (site()[0], set(levels())) == (0, {"A", "B", "rain_mm"})
    write_site(tables=WHOLE.replace("rain_mm", "RG1").replace("120", '"12 cm"').replace("60", "6"))
    write_stations(A=record(SURGE), B=record(QUIET))
    assert (site()[0], status()["level"], status()["action"]) == (3, "alarm", ACTION)


def test_a_raised_gauge_outlasts_its_limit_and_a_clock_that_is_ahead(site):
    write_stations(A=record(QUIET, TODAY + pd.Timedelta("1D")), B=record(QUIET))
    write_series("data/rain.csv", [0] * 59 + [130])
    assert (site("forecast")[0], status()["problems"]) == (3, [])
    write_site()
    site("forecast")
    assert levels() == {"rain_mm": "warning", "A": "normal", "B": "normal"}
    assert [problem[:29] for problem in status()["problems"]] == ["rain_mm could not be assessed"]


def test_a_stations_own_piezometer_is_retired_with_it(site):
    rng = np.random.default_rng(0)
    write_stations(**{k: record(QUIET).assign(pore_kPa=rng.normal(50, 1, 60)) for k in "ABC"})
    limit = '[[limits]]\nsensor = "pore_kPa"\nwatch = 60\n'
    own = '[stations.B]\nlimits = { sensor = "pore_kPa", watch = 40 }\n'
    write_site(tables=limit + own)
    assert (site("forecast")[0], levels()["B pore_kPa"]) == (0, "watch")
    write_site(tables=f"{limit}{own}retired = 2026-02-01")
    assert (site()[0], set(levels())) == (0, {"A", "C", "A pore_kPa", "C pore_kPa"})


def test_an_hourly_running_total_counts_between_weekly_surveys(site):
    write_stations(A=record([(20, 0.1)], TODAY - pd.Timedelta("5D"), "7D"))
    totals = np.cumsum([0.0] * 200 + [3.0] * 45)
    write_series("data/rain.csv", totals, TODAY + pd.Timedelta("6h"), "h")
    write_site("triggers = []", tables=RAIN)
    assert site("forecast")[0] == 3
    assert (status()["stations"]["rain_mm"]["value"], status()["problems"]) == (135, [])


def test_expected_rain_is_announced_once_and_taken_back(site, inbox):
    write_series("data/rain.csv", [0] * 58 + [20, 30])
    write_series("storm.csv", [30, 75, 0], TODAY + pd.Timedelta("2D"))
    write_site('expected = ["storm.csv"]', tables=WHOLE)
    assert (site("forecast")[0], site()[0], status()["level"]) == (0, 0, "normal")
    [expected] = status()["expected"]
    assert (expected["level"], expected["value"]) == ("warning", 125)
    assert expected["date"] == "2026-03-02T00:00:00"
    assert inbox.titles == ["site: normal, warning forecast"]
    assert expected["sentence"] in inbox.last
    page = Path("out/report.html").read_text()
    assert "Normal for now" in page
    assert "would total 125 mm in 3 days" in page

    write_series("storm.csv", [30, 5, 0], TODAY + pd.Timedelta("2D"))
    site()
    assert "No higher level is forecast" in inbox.last
    assert "would total" not in Path("out/report.html").read_text()


@pytest.mark.parametrize(("today", "announced"), [(119, []), (125, [125])])
def test_todays_expected_rain_is_not_added_to_what_has_fallen_today(site, today, announced):
    write_series("data/rain.csv", [0] * 200 + [20] * 4, TODAY + pd.Timedelta("6h"), "h")
    write_series("storm.csv", [today, 0], TODAY + pd.Timedelta("1D"))
    site("alerts", "--expected", "storm.csv")
    assert [one["value"] for one in status()["expected"]] == announced


def test_a_planned_drawdown_is_announced(site):
    name = "reservoir_level_m"
    write_series("data/lake.csv", 175 - 0.1 * np.arange(60), name=name)
    write_series("plan.csv", [168, 162], TODAY + pd.Timedelta("14D"), "7D", name)
    limit = f'[[limits]]\nsensor = "{name}"\nquantity = "fall"\nperiod = "1D"\nwatch = 0.6'
    write_site('expected = ["plan.csv"]', tables=limit)
    assert "would fall 0.857143 m in 1 day by 2026-03-15" in site()[1]


def test_a_moved_base_is_in_neither_level_nor_forecast_and_is_sent(site, inbox):
    rng = np.random.default_rng(1)
    names = ["A", "B", "REF1", "REF2"]
    write_stations(**{name: record(SURGE) + rng.normal(0, 0.05, (60, 1)) for name in names})
    write_site('reference = ["REF1", "REF2"]')
    assert (site("forecast")[0], status()["level"]) == (0, "normal")
    assert "the instrument or base has moved" in inbox.last
    assert "instrument or base has moved" in Path("out/report.html").read_text()
    assert status()["stations"]["A"]["upper"] < 20


def test_components_and_offsets_are_forecast_relative_to_the_references_once(site):
    rng = np.random.default_rng(1)
    both = record(SURGE).set_axis(["east_mm"], axis=1).assign(north_mm=0.0)
    write_stations(**{k: both + rng.normal(0, 0.05, (60, 2)) for k in ("A", "REF1", "REF2")})
    write_site('reference = ["REF1", "REF2"]\noffsets = ["A=2026-01-20"]')
    table, target = prepare_site(read_site_file(Path("site.toml"))).for_forecast()
    assert table.attrs["relative_to"] == ["REF1", "REF2"]
    assert table[target].max() < 5


def test_a_piezometer_is_not_said_to_move(site):
    both = record(QUIET).assign(piezometer_mm=3.0 * np.arange(60))
    write_stations(A=both)
    write_site('target = ["piezometer_mm"]', tables="[limits]\nwatch = 2")
    said = site("forecast")[1]
    assert "The rate of change is 3 mm/day" in said
    page = Path("out/report.html").read_text().partition("<body>")[2]
    assert not any(word in page for word in ("Velocity", "Movement", "to move", "Failure window"))
    shutil.rmtree("out")
    write_site('target = ["crack_mm", "piezometer_mm"]')
    assert "'piezometer_mm' is no movement" in site()[1]
    assert list(levels()) == ["A"]


def test_a_replay_writes_its_own_files_alone_and_sends_nothing(site, inbox):
    site()
    before = contents()
    write_series("data/rain.csv", [0] * 30 + [130] + [0] * 29)
    candidates = "[[candidates]]\nwarning = [0.05, 5]\n"
    write_site("events = [2026-02-02]", tables=WHOLE + candidates)
    assert site("replay")[0] == 0
    after = contents()
    assert {name: after[name] for name in before} == before
    assert inbox.received == []
    scores = pd.read_csv("out/replay.csv").query("level == 'warning'").set_index("candidate")
    assert scores.index.tolist() == ["plan", "warning=0.05", "warning=5"]
    assert scores.loc["plan", ["starts", "missed_events", "least_lead"]].tolist() == [1, 0, 2]
    assert "rain_mm totals 130 mm" in Path("out/replay.html").read_text()

    words = ["sensor=rain_mm", "period=3D", "warning=100,140"]
    site("replay", "--events", "2026-02-03", "--candidate", *words)
    leads = pd.read_csv("out/replay-events.csv").query("level == 'warning'")
    assert leads["lead"].fillna(-1).tolist() == [3, 3, -1]


def test_the_examples_that_init_writes_run_once_uncommented(site, run):
    write_series("data/lake.csv", 175 - 0.1 * np.arange(60), name="lake_level_m")
    run("init", "data/all.csv", "data/rain.csv", "data/lake.csv", "--site", "new.toml")
    head, _, plan = Path("new.toml").read_text().partition("# [[limits]]\n")
    plan = plan.partition("# A station can")[0].replace("\n# ", "\n")
    Path("new.toml").write_text(f"{head}[[limits]]\n{plan.removeprefix('# ')}")
    assert "warning" in tomllib.loads(Path("new.toml").read_text())["actions"]
    assert run("alerts", "new.toml")[0] == 0
    assert set(levels("report")) == {"A", "B", "rain_mm", "lake_level_m"}
