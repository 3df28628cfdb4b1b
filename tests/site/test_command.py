import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from slopecast import SlopeForecaster
from slopecast.datasets import simulate_slope

HOSTILE = ['=1+1 <script>alert("x")</script>', r"$\frac{1$ 测点"]


def test_forecast_writes_what_the_library_gives(run):
    status, _ = run(
        "forecast", "site.csv", "--target", " Displacement_MM", "--horizon", 3, "--out", "o"
    )
    table = simulate_slope(80)
    expected = SlopeForecaster("displacement_mm", horizon=3).fit(table).predict(table)
    written = pd.read_csv("o/forecast.csv")
    assert status == 0
    names = {"alerts.csv", "forecast.csv", "report.html", "stations.csv", "status.json"}
    assert {path.name for path in Path("o").glob("[!.]*")} == {*names, "journal.sqlite"}
    assert list(written) == list(expected)
    assert_allclose(written.iloc[:, 3:7], expected.iloc[:, 3:7], rtol=1e-6)
    assert not re.search(
        r'(src|href)="(?!#|data:)', Path("o/report.html").read_text(encoding="utf-8")
    )


def test_dead_short_and_hostile_stations(run):
    wide = simulate_slope(80, n_stations=2).pivot(
        index="date", columns="station", values="displacement_mm"
    )
    wide = wide.set_axis(HOSTILE, axis=1).assign(dead=np.nan, short=[np.nan] * 78 + [1, 2])
    wide[HOSTILE[1]] += 1000 * 2.0 ** (np.arange(80) - 79)
    wide.to_csv("wide.csv")
    assert run("forecast", "wide.csv", "--target", "*", "--horizon", 2, "--out", "o")[0] == 0
    newest = pd.read_csv("o/alerts.csv").groupby("station")["level"].last()
    assert newest[["dead", "short", HOSTILE[1]]].tolist() == ["no_data", "no_data", "alarm"]
    assert set(pd.read_csv("o/forecast.csv")["station"]) == {"'" + HOSTILE[0], HOSTILE[1]}
    page = Path("o/report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert page.index("测点") < page.index(">dead<")


def test_two_files_an_offset_a_limit_and_a_silent_site(run):
    daily = simulate_slope(300, "D")
    daily.loc["2019-04-01":, "displacement_mm"] += 500
    daily[["displacement_mm"]].to_csv("gnss.csv")
    daily[["rain_mm"]].cumsum().shift(freq="9h").to_csv("gauge.csv")
    command = ["forecast", "gnss.csv", "gauge.csv", "--target", "displacement_mm", "--out", "o"]
    assert "1 step of 1 day ahead" in run(*command)[1]
    rules = ["--offset", "2019-04-01", "--limit", "watch=0.001", "--as-of", "2020-01-01"]
    assert "watch. No reading since 2019-10-31" in run(*command, "--step", "W", *rules)[1]
    reasons = pd.read_csv("o/alerts.csv")["reason"]
    assert reasons.str.contains("past the limit").any()
    assert not reasons.str.contains("jump").any()
    assert "totals into amounts" in Path("o/report.html").read_text(encoding="utf-8")


def test_elapsed_seconds(run):
    table = simulate_slope(80).set_axis(pd.Index(np.arange(80) * 2.5, name="time (s)"))
    table.to_csv("site.csv")
    command = ["forecast", "site.csv", "--target", "disp*", "--out", "o"]
    assert run(*command, "--step", 10, "--as-of", 150)[0] == 0
    assert pd.read_csv("o/forecast.csv")["date"].tolist() == [160]


def test_check_and_backtest(run):
    assert "No faults" in run("check", "site.csv")[1]
    status, printed = run("backtest", "site.csv", "--target", "displacement_mm", "--out", "o")
    result = pd.read_csv("o/backtest.csv")
    assert status == 0
    assert f"{np.sqrt(np.mean((result['drift'] - result['actual']) ** 2)):.4g}" in printed


def test_the_papers_method(run):
    simulate_slope(40).to_csv("site.csv")
    status, printed = run(
        "backtest", "site.csv", "--target", "displacement_mm", "--method", "paper"
    )
    assert (status, "no_change" in printed) == (0, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.csv --target x", "missing.csv"),
        ("site.csv --target x", "Choose from ['displacement_mm', 'rain_mm']"),
        ("site.csv --components disp* disp*", "different components"),
        ("site.csv --target disp* --coverage 90", "coverage"),
        ("site.csv --target disp* --limit 5", "warning=5"),
        ("site.csv --target disp* --offset soon", "'soon' is not a time"),
        ("site.csv --target disp* --restart October", "MM-DD"),
        ("site.csv --target disp* --encoding klingon", "encoding"),
        ("site.csv --target disp* --as-of 2001-01-01", "too few readings"),
    ],
)
def test_mistakes_get_a_short_message(run, arguments, message):
    status, printed = run("forecast", *arguments.split(), "--out", "o")
    assert (status, message in printed, Path("o").exists()) == (2, True, False)


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "slopecast", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "forecast" in result.stdout
    assert "numpy" not in result.stderr


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--step fortnight", "is not a step"),
        ("--horizon 200", "up to 96 steps"),
        ("--expected missing.csv", "missing.csv"),
    ],
)
def test_a_failed_forecast_still_gives_the_levels(run, option, message):
    status, printed = run("forecast", "site.csv", *option.split(), "--out", "o")
    written = json.loads(Path("o/status.json").read_text())
    assert (status, message in printed, message in written["problems"][0]) == (2, True, True)
    assert written["level"] == pd.read_csv("o/alerts.csv")["level"].iloc[-1]


def test_a_full_disk_leaves_the_earlier_outputs(run, monkeypatch):
    command = ["forecast", "site.csv", "--out", "o"]
    # From the second run on, stations.csv has the same previous levels.
    assert [run(*command)[0] for _ in range(2)] == [0, 0]
    before = {path.name: path.read_bytes() for path in Path("o").glob("*.[ch]*")}
    write = Path.write_bytes

    def fill_the_disk(path, content):
        if ".html" in path.name:
            raise OSError("No space left on device")
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    assert run(*command, "--horizon", 5)[0] == 2
    assert {path.name: path.read_bytes() for path in Path("o").glob("*.[ch]*")} == before


def test_the_demo_leaves_a_site_that_runs_again(run):
    assert run("demo")[0] == 0
    page = Path("slopecast-demo/report.html").read_text(encoding="utf-8")
    assert all(text in page for text in ("Simulated slope", "storm", "G02"))
    assert run("alerts", "--site", "slopecast-demo/site.toml")[0] == 0
    Path("slopecast-demo/site.toml").write_text("title = 'Mine'")
    assert "a site of your own" in run("demo")[1]


def test_the_papers_tables_for_sixty_months(run):
    simulate_slope(60, "MS").to_csv("site.csv")
    small = "--sparrows 2 --generations 0 --epochs 3 --jobs 1 --known-ahead rain*"
    status, printed = run("paper", "site.csv", "--out", "o", *small.split())
    assert (status, "perfect" in printed) == (0, True)
    assert {"adf.csv", "grades.csv", "total.csv"} <= {path.name for path in Path("o").iterdir()}
    assert list(Path("o").glob("*.png"))


def test_the_papers_tables_over_seeds_and_periods_with_an_own_model(run):
    simulate_slope(60, "MS")[["displacement_mm"]].to_csv("site.csv")
    Path("mine.py").write_text("from sklearn.svm import SVR")
    small = "--sparrows 2 --generations 0 --epochs 3 --jobs 1 --out o --models mine.py"
    words = ["paper", "site.csv", *small.split(), "--seeds", "2", "--periods", "2", "--formats"]
    assert "must be one of png, pdf, svg" in run(*words, "doc")[1]
    assert "mine.py must define a dict" in run(*words, "svg")[1]
    Path("mine.py").write_text("from sklearn.svm import SVR; models = {'svr': SVR()}")
    assert run(*words, "svg")[0] == 0
    assert len(pd.read_csv("o/runs.csv").query("model == 'svr'")) == 4
    assert {path.suffix for path in Path("o").iterdir()} == {".csv", ".svg", ".txt"}


def test_a_wide_point_product_needs_no_options(run):
    rng = np.random.default_rng(0)
    dates = pd.date_range("2020-01-01", periods=80, freq="12D")
    east, north = np.divmod(np.arange(400), 20)
    is_sliding = np.hypot(east - 5, north - 5) < 3
    moved = rng.normal(0, 1.5, (400, 80)) - np.outer(
        is_sliding, np.maximum(np.arange(80) - 60, 0) ** 2 / 5
    )
    points = pd.DataFrame(
        {"pid": np.arange(400), "latitude": 46 + north / 4000, "longitude": 8 + east / 3000}
    )
    points.join(pd.DataFrame(moved.round(1), columns=dates.strftime("%Y%m%d"))).to_csv(
        "egms.csv", index=False
    )
    status, printed = run(
        "forecast", "egms.csv", "--unit", "mm", "--horizon", 3, "--out", "o", "--fail-on", "watch"
    )
    assert (status, "Moving areas: 1." in printed, "error:" in printed) == (3, True, False), printed
    names = {"forecast.csv", "report.html", "stations.csv", "stations.geojson", "status.json"}
    assert names <= {path.name for path in Path("o").iterdir()}
    written = json.loads(Path("o/status.json").read_text())["stations"]
    raised = {int(own["station"]) for own in written if own["area"] == 1}
    assert raised >= set(np.flatnonzero(is_sliding))

    assert (
        run("alerts", "egms.csv", "--box", 8.004, 46, 9, 47, "--out", "o", "--fail-on", "watch")[0]
        == 0
    )
    assert len(pd.read_csv("o/stations.csv")) < 200
