import os
from pathlib import Path

import pytest

from slopecast import make_windows
from slopecast.datasets import simulate_slope


@pytest.fixture(scope="session")
def data_folder():
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("SLOPECAST_DATA", default))
    if not folder.is_dir():
        pytest.skip("the real records are absent; set SLOPECAST_DATA to their folder")
    return folder


@pytest.fixture
def table():
    return simulate_slope()


@pytest.fixture
def panel():
    return simulate_slope(90, n_stations=2)


@pytest.fixture
def windows(table):
    return make_windows(table, "displacement_mm", history=24)
