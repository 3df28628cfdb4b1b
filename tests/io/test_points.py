"""InSAR products, written here as their documentation describes them."""

import gzip
import json
from itertools import product
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from slopecast.io import is_point_product, read_monitoring, read_points
from slopecast.records import Role, resolve

DATES = pd.date_range("2019-01-06", periods=5, freq="6D")
MOVED = (np.arange(20).reshape(4, 5) * -1.1).round(1)
MOVED[1, 2] = np.nan


def wide(names="%Y%m%d", **attributes):
    attributes = attributes or {
        "pid": ["007", "1a", "NA", "b"],
        "latitude": [46.0, 46.1, 46.2, 46.3],
        "longitude": [11.0, 11.1, 11.2, 11.3],
        "temporal_coherence": [0.9, 0.7, 0.5, 0.8],
        "mean_velocity": [0, 1, 2, 3.5],
    }
    return pd.DataFrame(attributes).join(pd.DataFrame(MOVED, columns=DATES.strftime(names)))


@pytest.fixture
def save(tmp_path):
    def save(table, **options):
        table.to_csv(tmp_path / "points.csv", index=False, **options)
        return tmp_path / "points.csv"

    return save


@pytest.mark.parametrize("names", ["%Y%m%d", "D%Y%m%d", "d_%Y%m%d", "%Y-%m-%d", "disp_%Y%m%d_mm"])
@pytest.mark.parametrize(
    "options",
    [{}, {"sep": ";", "decimal": ","}, {"sep": "\t", "encoding": "utf-16"}, {"na_rep": "-9999"}],
)
def test_wide_tables(save, names, options):
    table = wide(names).join(pd.DataFrame(1.0, range(4), DATES.strftime("amp_%Y%m%d")))
    path = save(table.iloc[:, ::-1], **options)
    points = read_points(path)
    assert is_point_product(path)
    assert_allclose(points.displacement, MOVED, rtol=1e-6)
    assert (points.displacement.dtype, points.unit) == (np.float32, "mm")
    assert points.dates.tolist() == DATES.tolist()
    assert list(points.table) == ["id", "longitude", "latitude", "coherence", "mean_velocity"]
    assert points.table.iloc[0].tolist() == ["007", 11, 46, 0.9, 0]
    assert points.table["id"][2] == "NA"
    assert "amp_" in " ".join(points.changes)


def test_containers(save, tmp_path):
    content = save(wide()).read_bytes()
    (tmp_path / "titled.csv").write_bytes(b"\xef\xbb\xbfTrack 117\r\n\r\n" + content + b"," * 9)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(content))
    (tmp_path / "spaced.csv").write_bytes(content.replace(b",", b", "))
    (tmp_path / "totalled.csv").write_bytes(content + b"  \nTotal" + b",1" * 9)
    wide().to_parquet(tmp_path / "a.parquet")
    with ZipFile(tmp_path / "EGMS.zip", "w") as archive:
        archive.writestr("EGMS.xml", "<a/>")
        archive.writestr("EGMS.tiff", "II*")
        archive.writestr("EGMS.csv", content)
    for path in tmp_path.iterdir():
        assert_allclose(read_points(path).displacement, MOVED, rtol=1e-6)


def test_the_long_table_has_no_triggers(save):
    table = read_monitoring(save(wide().assign(rain_flag=1.0, height=7.0)))
    assert table.attrs["station"] == "id"
    series = table.pivot(columns="id", values="displacement_mm")
    assert_array_equal(series[["007", "1a", "NA", "b"]].T, MOVED)
    monitoring = resolve(table)
    roles = {name: monitoring.role(name) for name in monitoring.sensors}
    assert roles.pop("displacement_mm") == Role.MOVEMENT
    assert set(roles.values()) == {Role.COORDINATE, Role.HOUSEKEEPING}
    assert roles["longitude"] == roles["latitude"] == Role.COORDINATE


def test_choosing_points(save, monkeypatch):
    monkeypatch.setattr("slopecast.io._files._BLOCK_BYTES", 128)
    path = save(wide())
    assert read_points(path, (11.05, 46, 11.25, 47)).table["id"].tolist() == ["1a", "NA"]
    assert len(read_points(path, (170, 46, 11.15, 47))) == 2
    points = read_points(path, min_coherence=0.7)
    assert_allclose(points.displacement, MOVED[[0, 1, 3]], rtol=1e-6)
    assert points[points.table["coherence"] > 0.75].table["id"].tolist() == ["007", "b"]
    with pytest.raises(ValueError, match="no points with readings in the box"):
        read_points(path, (0, 0, 1, 1))
    with pytest.raises(ValueError, match="no coherence"):
        read_points(save(wide(code=list("abcd"))), min_coherence=0.5)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gb18030"])
def test_a_block_may_end_anywhere(save, monkeypatch, line_end, encoding):
    names = [f"点{number}" for number in range(80)]
    table = pd.concat([wide()] * 20).assign(pid=names)
    path = save(table, lineterminator=line_end, encoding=encoding)
    path.write_bytes((path.read_bytes().decode(encoding) + 400 * line_end).encode(encoding))
    for size in range(128, 190, 7):
        monkeypatch.setattr("slopecast.io._files._BLOCK_BYTES", size)
        points = read_points(path, encoding=encoding)
        assert points.table["id"].tolist() == names
        assert_allclose(points.displacement, np.tile(MOVED, (20, 1)), rtol=1e-6)


def test_the_first_fault_is_named_by_its_line_in_any_block(save, monkeypatch):
    monkeypatch.setattr("slopecast.io._files._BLOCK_BYTES", 256)
    table = pd.concat([wide()] * 20, ignore_index=True).astype(object)
    table.loc[[61, 70], "20190112"] = "x"
    with pytest.raises(ValueError, match="'20190112' has 'x' on line 63,"):
        read_points(save(table))
    with save(wide()).open("ab") as file:
        file.write(bytes(1000))
    with pytest.raises(ValueError, match="damaged"):
        read_points(file.name)


def test_ortho_tiles_are_placed_from_their_projection(save):
    # EPSG's worked example of the projection, and its origin.
    table = wide(
        pid=list("abcd"), easting=[3962799.45, 4321000] * 2, northing=[2999718.85, 3210000] * 2
    ).assign(rmse=1.0, mean_velocity=0.0)
    place = read_points(save(table)).table[["longitude", "latitude"]]
    assert_allclose(place[:2], [[5, 50], [10, 52]], atol=1e-6)


def test_a_unit_is_never_assumed(save):
    path = save(wide("D%Y%m%d", code=list("aabc")))
    points = read_points(path)
    assert (points.unit, points.table["id"].tolist()) == (None, ["1", "2", "3", "4"])
    assert "displacement" in points.to_frame()
    assert_allclose(read_points(path, unit="cm").displacement, 10 * MOVED, rtol=1e-6)
    assert read_points(save(wide(**{"vel (mm/yr)": [1, 2, 3, 4]}))).unit == "mm"


def test_an_stm_table_is_in_metres(data_folder):
    path = data_folder / "formats/stmtools_points.csv"
    source, points = pd.read_csv(path), read_points(path)
    assert_allclose(points.displacement, 1000 * source.filter(regex=r"^d_"), rtol=1e-6)
    assert_allclose(points.table[["longitude", "coherence"]], source[["pnt_lon", "pnt_enscoh"]])
    assert points.table["id"].tolist() == source["pnt_id"].tolist()


@pytest.mark.parametrize(
    "text",
    [
        "date,20190106,20190107,20190108\n2021-01-01,1,2,3\n2021-01-02,1,2,3\n",
        "start,end,sent,x\n" + "2021-01-01,2021-01-02,2021-01-03,1\n" * 2,
        "start,end,sent,x\n2021-01-01,2021-01-02,2021-01-03,1\n",
    ],
)
def test_ordinary_tables_are_no_point_products(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    assert not is_point_product(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:-15], "EGMS table, line 5 has 8 cells, not 10.*cut short"),
        (lambda text: text.replace("-5.5", "x"), "EGMS table, '20190106' has 'x' on line 3"),
        (lambda text: text.replace("46.1", "north"), "latitude is not always a number"),
        (lambda text: text.replace("20190112", "20190106"), "repeats a date"),
        (lambda text: text.splitlines()[0] + "\n", "no data rows"),
    ],
)
def test_damaged_tables(save, damage, message):
    path = save(wide())
    path.write_text(damage(path.read_text()))
    with pytest.raises(ValueError, match=message) as caught:
        read_monitoring(path)
    assert len(str(caught.value)) < 200 + len(str(path))


def test_a_table_past_the_limit_is_refused_unread(save):
    path = save(pd.concat([wide()] * 2000))
    with path.open("ab") as file:
        file.truncate(2**32)
    with pytest.raises(ValueError, match=r"EGMS table.*limit of 250,000,000 readings.*box="):
        read_points(path)


@pytest.fixture
def hdf5(tmp_path):
    h5py = pytest.importorskip("h5py")

    def hdf5(name, datasets, **attributes):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        with h5py.File(tmp_path / name, "w") as file:
            file.update(datasets)
            file.attrs.update({key: str(value) for key, value in attributes.items()})
        return tmp_path / name

    return hdf5


def images():
    """Two rows of three pixels, of which the first is masked with zeros and the last is blank."""
    series = np.vstack([np.zeros(5), MOVED, np.full(5, np.nan)])
    return series.T.reshape(5, 2, 3).astype(np.float32)


STAMPS = DATES.strftime("%Y%m%d").to_numpy("S8")
COHERENCE = np.array([[0, 0.9, 0.4], [0.8, 0.3, 0]], np.float32)
MINTPY = {"timeseries": images() / 1000, "date": STAMPS}


def test_mintpy(hdf5, monkeypatch):
    monkeypatch.setattr("slopecast.io.points._raster._READINGS_AT_ONCE", 1)
    grid = {"X_FIRST": 11, "Y_FIRST": 46, "X_STEP": 0.1, "Y_STEP": -0.1}
    path = hdf5("timeseries.h5", MINTPY, UNIT="m", NO_DATA_VALUE="none", **grid)
    hdf5("temporalCoherence.h5", {"temporalCoherence": COHERENCE})
    points = read_points(path)
    assert_allclose(points.displacement, MOVED, rtol=1e-6)
    assert points.table["id"].tolist() == ["r0c1", "r0c2", "r1c0", "r1c1"]
    assert_allclose(points.table.iloc[0, 1:].astype(float), [11.15, 45.95, 0.9])
    assert "2 pixels" in points.changes[0]
    assert read_points(path, (11.1, 45, 12, 46), 0.7).table["id"].tolist() == ["r0c1"]
    assert read_monitoring(path).index.unique().tolist() == DATES.tolist()


@pytest.mark.parametrize("system", [{"EPSG": 32632}, {"UTM_ZONE": "32N"}])
def test_mintpy_in_utm(hdf5, system):
    grid = {"X_FIRST": 499_880, "Y_FIRST": 40, "X_STEP": 80, "Y_STEP": -80, "Y_UNIT": "meters"}
    table = read_points(hdf5("timeseries.h5", MINTPY, **grid, **system)).table
    assert_allclose(table.loc[0, ["longitude", "latitude"]].astype(float), [9, 0], atol=1e-9)


def test_mintpy_in_radar_coordinates(hdf5):
    path = hdf5("timeseries.h5", MINTPY)
    assert "longitude" not in read_points(path).table
    hdf5("inputs/geometryRadar.h5", {"longitude": COHERENCE + 11, "latitude": COHERENCE + 46})
    assert_allclose(read_points(path).table["latitude"], [46.9, 46.4, 46.8, 46.3], rtol=1e-6)


def test_licsbas(hdf5):
    grid = {"corner_lon": 11, "corner_lat": 46, "post_lon": 0.1, "post_lat": -0.1}
    datasets = {"cum": images(), "imdates": STAMPS.astype(np.int32), "coh_avg": COHERENCE}
    points = read_points(hdf5("cum.h5", datasets | grid))
    assert_allclose(points.displacement, MOVED, rtol=1e-6)
    assert_allclose(points.table.iloc[2, 1:].astype(float), [11, 45.9, 0.8])
    assert (points.unit, points.dates.tolist()) == ("mm", DATES.tolist())


def test_damaged_hdf5(hdf5, monkeypatch):
    path = hdf5("cut.h5", MINTPY)
    path.write_bytes(path.read_bytes()[:-100])
    cases = {
        path: "HDF5, it is damaged",
        hdf5("velocity.h5", {"velocity": COHERENCE}): r"neither MintPy's.*'velocity'",
        hdf5("a.h5", {"cum": images()}): "LiCSBAS time series, it is damaged.*imdates",
        hdf5("b.h5", MINTPY | {"date": STAMPS[1:]}): "MintPy time series, its 4 dates do not match",
        hdf5("c.h5", MINTPY): "MintPy time series, about 6 points of 5 dates are past the limit",
    }
    monkeypatch.setattr("slopecast.io.points._selection.MAX_READINGS", 29)
    for path, message in cases.items():
        with pytest.raises(ValueError, match=message):
            read_points(path)


def test_pid_alone_makes_no_egms_table(save):
    points = read_points(save(wide(PID=list("abcd"), easting=668_000, northing=5_105_000)))
    assert (points.unit, "latitude" in points.table) == (None, False)


def test_a_polygon_keeps_what_is_inside_it_and_outside_its_holes(save, tmp_path):
    def square(west, south, side):
        return (np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]]) * side + [west, south]).tolist()

    rings = [square(10.95, 45.95, 0.2), square(11.05, 46.05, 0.07)], [square(11.25, 46.25, 1)]
    shape = {"type": "MultiPolygon", "coordinates": rings}
    layer = {"type": "FeatureCollection", "features": [{"type": "Feature", "geometry": shape}]}
    (tmp_path / "a.geojson").write_text(json.dumps(layer))
    path = save(wide())
    for polygon in (shape, tmp_path / "a.geojson"):
        assert read_points(path, polygon=polygon).table["id"].tolist() == ["007", "b"]
    faulty = {
        "not in degrees": {"type": "Polygon", "coordinates": [square(668_000, 5_105_000, 100)]},
        "no Polygon": {"type": "Point", "coordinates": [11, 46]},
        "not GeoJSON": path,
    }
    for message, polygon in faulty.items():
        with pytest.raises(ValueError, match=message):
            read_points(path, polygon=polygon)


@pytest.fixture
def tiles(tmp_path):
    def tiles(*tables):
        for name, table in zip("abc", tables, strict=False):
            table.to_csv(tmp_path / f"{name}.csv", index=False)
        return [tmp_path / f"{name}.csv" for name in "abc"[: len(tables)]]

    return tiles


def test_tiles_are_joined_on_all_their_dates(tiles):
    paths = tiles(wide()[:3], wide()[2:].drop(columns="20190112"), wide().assign(latitude=50))
    points = read_points(paths, (10, 45, 12, 47))
    assert points.table[["id", "tile"]].values.tolist()[2:] == [["NA", "a.csv"], ["b", "b.csv"]]
    expected = MOVED.copy()
    expected[3, 1] = np.nan
    assert_allclose(points.displacement, expected, rtol=1e-6)
    assert read_points(paths[::2]).table["id"].tolist()[2:4] == ["a.csv:NA", "c.csv:007"]


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (wide("2020%m%d"), "different dates"),
        (wide().assign(los_east=-0.6), "opposite sides"),
        (wide().assign(**{"20190130": 9.0}), "different readings of the same points"),
        (wide(code=list("wxyz")), "gives its unit"),
    ],
)
def test_tiles_of_different_products_are_refused(tiles, other, message):
    with pytest.raises(ValueError, match=message):
        read_points(tiles(wide().assign(los_east=0.6), other))


@pytest.mark.parametrize(
    ("suffix", "message"),
    [
        ("he5", "HDF-EOS5.*timeseries.h5"),
        ("nc", "NetCDF.*xarray"),
        ("shp", "shapefile.*ogr2ogr"),
        ("GPKG", "GeoPackage.*ogr2ogr"),
    ],
)
def test_a_format_that_is_not_read_is_named_with_its_conversion(tmp_path, suffix, message):
    (tmp_path / f"a.{suffix}").write_bytes(bytes(range(256)))
    with ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(f"a.{suffix}", "")
        archive.writestr("a.dbf", "")
    for read, path in product((read_points, read_monitoring), tmp_path.iterdir()):
        with pytest.raises(ValueError, match=message):
            read(path)
