"""A region's areas from run to run."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

DATES = pd.date_range("2021-01-03", periods=90, freq="12D")
EAST, NORTH = np.divmod(np.arange(300), 10)
WESTERN, EASTERN = (np.hypot(EAST - east, NORTH - 5) < 2.5 for east in (4, 24))
STILL = np.random.default_rng(0).normal(0, 1.5, (300, 90))


def moving(points, mm_a_day):
    return np.outer(points, mm_a_day * 12 * np.maximum(np.arange(90) - 70, 0))


def write(moved, dates, kept=slice(None), name="scene.csv"):
    places = {"pid": np.arange(300), "latitude": 46 + NORTH / 4e3, "longitude": 8 + EAST / 3e3}
    readings = pd.DataFrame(moved.round(1), columns=DATES.strftime("%Y%m%d")).iloc[:, :dates]
    pd.DataFrame(places).join(readings)[kept].to_csv(name, index=False)


def judge(run, command, *more):
    limits = "--rules", "limits", "--limits", "watch=0.7", "warning=4"
    files = Path().glob("scene*.csv")
    status, printed = run(command, *files, "--unit", "mm", *limits, "--out", "out", *more)
    assert status == 0, printed
    areas = pd.read_csv("out/areas.csv", keep_default_na=False)
    return areas[["area", "level", "state"]].values.tolist()


def test_areas_keep_their_numbers_as_they_appear_rise_and_fall_silent(run):
    write(STILL + moving(WESTERN, 1.5), 86)
    assert judge(run, "alerts") == [[1, "watch", ""]]
    both = STILL + moving(WESTERN, 1.5) + moving(EASTERN, 2.5)
    write(both, 87)
    assert judge(run, "alerts") == [[2, "watch", "new"], [1, "watch", "same"]]
    both[WESTERN, 87:] += [60, 120, 180]
    write(both, 90)
    assert [row[::2] for row in judge(run, "alerts")] == [[1, "rose"], [2, "same"]]
    write(both, 90, ~WESTERN)
    assert [row[::2] for row in judge(run, "forecast")] == [[1, "silent"], [2, "same"]]
    areas = pd.read_csv("out/areas.csv")
    assert areas["recent_velocity"].isna().tolist() == [True, False]
    assert areas["points"][0] == WESTERN.sum()
    assert "Gone silent" in Path("out/report.html").read_text("utf-8")
    write(both, 90)
    assert [row[::2] for row in judge(run, "alerts")] == [[1, "same"], [2, "same"]]


def test_the_numbers_of_a_folder_without_a_journal_are_taken_over(run):
    write(STILL + moving(WESTERN, 1.5), 86)
    judge(run, "alerts")
    Path("out/journal.sqlite").unlink()
    status = json.loads(Path("out/status.json").read_text())
    del status["run"]
    Path("out/status.json").write_text(json.dumps(status))
    write(STILL + moving(WESTERN, 1.5) + moving(EASTERN, 2.5), 87)
    assert judge(run, "alerts") == [[2, "watch", "new"], [1, "watch", "same"]]


def test_the_page_calls_an_area_new_that_a_run_without_a_page_found(run):
    write(STILL, 86)
    judge(run, "alerts")
    write(STILL + moving(WESTERN, 1.5), 87)
    assert judge(run, "forecast") == [[1, "watch", "new"]]
    write(STILL + moving(WESTERN, 1.5) + moving(EASTERN, 2.5), 88)
    judge(run, "alerts")
    assert judge(run, "forecast", "--station", "7, 8,lost")[0] == [2, "watch", "same"]
    page = Path("out/report.html").read_text("utf-8")
    assert '<dt>New</dt>\n<dd><a href="#area-2">' in page
    assert "Point 7, as read" in page
    assert "Point 8, as read" in page


def test_a_slide_across_two_tiles_is_one_area_within_the_polygon(run):
    moved = STILL + moving(WESTERN, 1.5) + moving(EASTERN, 2.5)
    write(moved, 86, EAST < 4, "scene_a.csv")
    write(moved, 86, EAST >= 4, "scene_b.csv")
    ring = [[7.9, 45], [8.0051, 45], [8.0051, 47], [7.9, 47], [7.9, 45]]
    Path("valley.geojson").write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
    assert judge(run, "alerts", "--polygon", "valley.geojson") == [[1, "watch", ""]]
    stations = pd.read_csv("out/stations.csv")
    assert (len(stations), stations["area"].count()) == (160, WESTERN.sum())


def test_a_regions_page_and_status_give_the_action(run):
    write(STILL + moving(WESTERN, 1.5), 86)
    plan = 'format = 1\nfiles = ["scene.csv"]\nunit = "mm"\nout = "out"\nas_of = 2023-10-21\n'
    Path("site.toml").write_text(plan + '[actions]\nwatch = "Send a <crew>."\n')
    status, printed = run("forecast", "--site", "site.toml")
    assert status == 0, printed
    assert json.loads(Path("out/status.json").read_text())["action"] == "Send a <crew>."
    assert "Send a &lt;crew&gt;." in Path("out/report.html").read_text("utf-8")
