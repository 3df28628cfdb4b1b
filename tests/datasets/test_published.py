import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from slopecast import make_windows
from slopecast.datasets import load_cleveland_corral, load_outang, load_qili


def prepared(data_folder, task):
    return pd.read_csv(data_folder / "tasks" / f"{task}.csv", index_col="date", parse_dates=True)


@pytest.mark.parametrize(("step", "name"), [("D", "daily"), ("W", "weekly")])
@pytest.mark.parametrize("site", ["corral_middle", "corral_toe", "qili"])
def test_loaders_match_the_independently_prepared_records(data_folder, site, step, name):
    folder = data_folder / "published"
    if site == "qili":
        table = load_qili(folder / "qili", step=step)
    else:
        table = load_cleveland_corral(folder, site.removeprefix("corral_"), step=step)
    expected = prepared(data_folder, f"{site}_{name}").drop(columns="station")
    assert_allclose(table.reindex(expected.index), expected, atol=1e-3)


def test_outang(data_folder):
    table = load_outang(data_folder / "published")
    expected = prepared(data_folder, "outang_monthly")
    assert table["station"].tolist() == expected["station"].tolist()
    columns = ["displacement_mm", "reservoir_level_m"]
    assert_allclose(table[columns], expected[columns], atol=1e-3)


def test_most_rows_of_a_gappy_record_are_kept(data_folder):
    table = load_cleveland_corral(data_folder / "published", step="W")
    assert len(make_windows(table, "displacement_mm", history=52)[0]) > 0.9 * len(table)


def test_restarts_and_outages_in_a_made_up_file(tmp_path):
    dates = pd.date_range("2018-09-24", periods=21)
    made_up = pd.DataFrame(
        {
            "extensometer_mid_E2_A": np.r_[10:17, 1:15],
            "mid_precipitation_mm_mid_R": np.r_[101:108, 1:8, np.full(7, np.nan)],
            "mid_shallow_piezometer_cm_mid_P1": 0,
        },
        dates.strftime("%m/%d/%Y"),
    )
    (tmp_path / "CCmiddle_daily_2018.csv").write_text(
        "a\nb\nc\n" + made_up.to_csv(index_label="date", lineterminator="\n")
    )
    weekly = load_cleveland_corral(tmp_path, step="W")
    assert weekly["displacement_mm"].tolist() == [160, 230, 300]
    assert_allclose(weekly["rain_mm"], [np.nan, 7, np.nan])


def test_a_missing_file_says_where_to_get_it(tmp_path):
    with pytest.raises(FileNotFoundError, match="zenodo"):
        load_qili(tmp_path)
