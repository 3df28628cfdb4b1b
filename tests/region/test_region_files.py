import base64
import hashlib
import io
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyogrio.raw
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from slopecast.datasets import simulate_region
from slopecast.io import read_points
from slopecast.region import analyse_region
from slopecast.report import region_files

HOSTILE = "=<script>alert(1)</script>"


@pytest.fixture(scope="module")
def points():
    points, truth = simulate_region(600, 120, faults=False)
    points.displacement[::7, 40] = np.nan
    lone = np.flatnonzero(truth["area"] == 0)[0]
    points.displacement[lone] += np.linspace(0, 3000, 120)
    points.table.loc[lone, "id"] = HOSTILE
    return points


@pytest.fixture(scope="module")
def files(points):
    return region_files(analyse_region(points), "<b>Valley</b>")


def test_gdal_finds_each_point_in_its_place(points, files):
    meta, _, geometries, columns = pyogrio.raw.read(files["stations.geojson"])
    assert (meta["crs"], meta["geometry_type"]) == ("EPSG:4326", "Point")
    found = dict(zip(meta["fields"], columns, strict=True))
    degrees = [np.frombuffer(geometry[5:]) for geometry in geometries]
    expected = points.table.set_index("id").loc[found["station"], ["longitude", "latitude"]]
    assert_allclose(degrees, expected, atol=1e-7)
    assert found["velocity"].dtype == float
    assert "normal" in set(found["level"])


def test_the_tables_have_a_row_for_each_point(points, files):
    stations, alerts = (pd.read_csv(io.BytesIO(files[f"{n}.csv"])) for n in ("stations", "alerts"))
    assert len(stations) == len(alerts) == len(points)
    assert list(alerts)[:4] == ["station", "date", "level", "reason"]
    assert alerts["level"].equals(stations["level"])
    assert f"'{HOSTILE}" in set(stations["station"])


def test_the_page_shows_the_area_and_the_lone_fast_point_as_text(files):
    page = files["report.html"].decode()
    assert 'id="area-1"' in page
    assert "&lt;script&gt;" in page
    assert page.count("<script") == page.count("</script") == 2
    script = re.search(r"<script>(.*?)</script>", page, re.DOTALL)[1]
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    assert f"script-src 'sha256-{digest}'" in page
    assert "<b>Valley" not in page
    assert set(re.findall(r'href="#([^"]+)"', page)) <= set(re.findall(r'id="([^"]+)"', page))


def test_the_level_map_has_north_up_and_east_to_the_right(points, files):
    encoded = re.findall(r'base64,([^"]+)"', files["report.html"].decode())[2]
    colours = np.asarray(Image.open(io.BytesIO(base64.b64decode(encoded))).convert("RGB"), int)
    is_raised = colours[..., 0] - colours[..., 2] > 100
    down, right = np.median(np.argwhere(is_raised), axis=0) / is_raised.shape
    (area,) = pd.read_csv(io.BytesIO(files["areas.csv"])).itertuples()
    for name, share in {"longitude": right, "latitude": 1 - down}.items():
        low, high = points.table[name].agg(["min", "max"])
        assert_allclose(share, (getattr(area, name) - low) / (high - low), atol=0.09)


@pytest.mark.parametrize("rows", [slice(1), slice(40)])
def test_a_file_without_coordinates_gets_every_other_output(points, rows):
    bare = replace(points, table=points.table[["id"]])[rows]
    assert set(region_files(analyse_region(bare))) == {
        "stations.csv",
        "areas.csv",
        "alerts.csv",
        "report.html",
    }


def test_a_real_product_of_still_buildings_has_no_area(data_folder):
    points = read_points(data_folder / "formats" / "stmtools_points.csv")
    region = analyse_region(points, horizon=3)
    assert region.areas.empty
    assert not region.problems
    assert len(region_files(region)) == 6


def packed_points(page):
    return json.loads(re.search(r'id="points">(.*?)</script>', page)[1])


def test_the_page_holds_every_points_place_and_curve(points, files):
    packed = packed_points(files["report.html"].decode())
    rows = pd.Index(points.table["id"]).get_indexer(packed["ids"])
    assert sorted(rows) == list(range(len(points)))
    assert_allclose(packed["latitude"], points.table["latitude"][rows], atol=1e-5)
    codes = np.frombuffer(base64.b64decode(packed["codes"]), np.uint8).reshape(len(points), -1)
    low, high = np.array([packed["low"], packed["high"]])[:, :, None]
    misses = low + (high - low) * codes / 254 - points.displacement[rows]
    assert np.array_equal(codes == 255, np.isnan(misses))
    assert np.nanmax(np.abs(misses) / (high - low)) < 0.003


def test_a_scene_too_large_to_hold_draws_the_chosen_points(points, monkeypatch):
    monkeypatch.setattr("slopecast.report._region_lookup.MOST_POINTS", 10)
    region = analyse_region(points[:50])
    page = region_files(region, chosen=["P000007"])["report.html"].decode()
    assert "<script" not in page
    assert "<b>Point P000007, as read</b>" in page
    with pytest.raises(ValueError, match="no point named 'P9'"):
        region_files(region, chosen=["P9"])


def test_one_stray_coordinate_does_not_shrink_the_maps(points):
    table = points.table.copy()
    table.loc[0, ["longitude", "latitude"]] = 0.0
    page = region_files(analyse_region(replace(points, table=table)))["report.html"].decode()
    assert np.ptp(np.percentile(packed_points(page)["right"], [1, 99])) > 0.8
    assert "leave out 1 point far" in page
    assert "11.01°E" in page.replace("11.010°", "11.01°")


def test_a_lone_point_on_watch_leaves_the_word_that_no_area_speeds_up():
    points, _ = simulate_region(200, 100, n_areas=0, faults=False)
    points.displacement[3, -2:] += 40
    page = region_files(analyse_region(points))["report.html"].decode()
    assert "<b>Watch</b> <span>No area is speeding up</span>" in page
