import csv
import io
import json
import subprocess
import sys
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from slopecast.monitor import as_csv, as_geojson, write_files

FORMULAS = [
    "=1+1",
    "a;=1+1;",
    'a;"=1+1";',
    "a; +1",
    "a\t=1+1\tb",
    "a\n@SUM(1)",
    "a\r-1+1",
    "\t=1",
    "\N{FULLWIDTH EQUALS SIGN}1+1",
    "a;\N{FULLWIDTH PLUS SIGN}1",
]


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize("dtype", ["str", "object", "category"])
def test_no_cell_is_a_formula_however_the_file_is_split(delimiter, dtype):
    names = pd.Series(FORMULAS, dtype=dtype)
    text = as_csv(pd.DataFrame({"first": names, "n": 1, "b;=2": names})).decode("utf-8-sig")
    for row in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter):
        for cell in row:
            plain = unicodedata.normalize("NFKC", cell).lstrip(' \t\r\n"')
            assert not plain.startswith(("=", "+", "-", "@")), cell
    back = pd.read_csv(io.StringIO(text, newline=""))
    assert back["first"].str.replace("'", "").tolist() == FORMULAS


def test_csv_reads_back_as_pandas_own():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "name": ["007", 'say "a,b"', "测点", None] * 50,
            "day": pd.date_range("2024", periods=200),
            "time": pd.date_range("2024", periods=200, freq="7h", tz="Europe/Oslo"),
            "value": rng.normal(size=200) * 10.0 ** rng.integers(-30, 30, 200),
            "count": np.arange(-100, 100),
            "flag": [True, False] * 100,
        }
    )
    table.loc[3, ["day", "value"]] = None
    table.loc[4:5, "value"] = [0, np.inf]
    ours = pd.read_csv(io.BytesIO(as_csv(table)))
    theirs = pd.read_csv(io.StringIO(table.to_csv(index=False)))
    pd.testing.assert_frame_equal(ours, theirs, rtol=1e-11, atol=0)
    assert as_csv(pd.DataFrame({"x": [0.1 + 0.2]})).endswith(b"x\n0.3\n")
    assert as_csv(table[:0]).decode("utf-8-sig") == "name,day,time,value,count,flag\n"


def test_geojson_is_strict_json_with_longitude_first():
    table = pd.DataFrame(
        {
            "station": ["测点", "B"],
            "latitude": [60.5, np.nan],
            "longitude": [350.0, 7.0],
            "velocity": [np.inf, np.nan],
            "area": pd.array([3, None], "Int64"),
            "since": pd.to_datetime(["2024-03-01", None]),
        }
    )
    first, second = json.loads(as_geojson(table), parse_constant=pytest.fail)["features"]
    assert first["geometry"] == {"type": "Point", "coordinates": [-10.0, 60.5]}
    assert list(first["properties"].values()) == ["测点", None, 3, "2024-03-01T00:00:00"]
    assert [second["geometry"], *second["properties"].values()] == [None, "B", None, None, None]
    with pytest.raises(ValueError, match="not degrees"):
        as_geojson(table.assign(latitude=6_750_000))


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


def test_a_killed_run_loses_nothing_and_the_next_clears_up(tmp_path):
    write_files(tmp_path, {"a": b"old", "b": b"old"})
    killed = (
        "import os, sys; from slopecast.monitor import write_files; "
        "os.fsync = lambda _: os._exit(9); write_files(sys.argv[1], {'a': b'new', 'b': b'new'})"
    )
    assert subprocess.run([sys.executable, "-c", killed, tmp_path]).returncode == 9
    left = contents(tmp_path)
    assert (left["a"], left["b"], len(left)) == (b"old", b"old", 3)
    write_files(tmp_path, {"a": b"newer"})
    assert contents(tmp_path) == {"a": b"newer", "b": b"old"}


def test_a_run_leaves_a_live_runs_files_alone(tmp_path, monkeypatch):
    write = Path.write_bytes

    def let_another_run_in(path, content):
        if path.name == "b":
            write_files(tmp_path, {"c": b"other"})
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", let_another_run_in)
    write_files(tmp_path, {"a": b"1", "b": b"2"})
    assert contents(tmp_path) == {"a": b"1", "b": b"2", "c": b"other"}
