import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import TimeSeriesSplit

from slopecast import ForecastSplit, make_windows


@pytest.mark.parametrize("given", ["X and y", "X", "y"])
@pytest.mark.parametrize("options", [{}, {"n_splits": 1, "test_size": 0.2}, {"max_train_size": 3}])
def test_no_training_label_follows_a_test_origin(panel, given, options):
    X, y = make_windows(
        panel.drop([40, 41]), "displacement_mm", history=8, horizon=7, station="station"
    )
    X = X.sample(frac=1, random_state=0)
    y = y.loc[X.index]
    dates = X.index.get_level_values("origin")
    arguments = {"X and y": (X, y), "X": (X,), "y": (X.to_numpy(), y)}[given]
    splitter = ForecastSplit(**options)
    splits = list(splitter.split(*arguments))
    assert len(splits) == splitter.get_n_splits()
    for train, test in splits:
        assert dates[train].max() + pd.Timedelta(weeks=7) == dates[test].min()
        assert dates.isin(dates[test]).sum() == len(test)
        assert dates[train].nunique() <= options.get("max_train_size", np.inf)
    assert dates[test].max() == dates.max()


def test_undated_rows_match_time_series_split_with_a_gap():
    X, y = np.zeros((50, 1)), np.zeros((50, 3))
    for ours, theirs in zip(
        ForecastSplit(4).split(X, y), TimeSeriesSplit(4, gap=2).split(X), strict=True
    ):
        assert [part.tolist() for part in ours] == [part.tolist() for part in theirs]


def test_a_plain_date_index_keeps_dates_together():
    X = pd.DataFrame(
        {"a": 0}, pd.date_range("2020", periods=4).append(pd.date_range("2020", periods=4))
    )
    train, test = next(ForecastSplit(1).split(X))
    assert (train.tolist(), test.tolist()) == ([0, 1, 4, 5], [2, 3, 6, 7])


def test_too_short():
    with pytest.raises(ValueError, match="lower n_splits"):
        list(ForecastSplit(3, horizon=5).split(np.zeros(12)))


@pytest.mark.parametrize("zone", [None, "Asia/Shanghai"])
def test_periods_by_date(table, zone):
    X, y = make_windows(table.tz_localize(zone), "displacement_mm", history=8, horizon=3)
    starts = [str(table.index[k].date()) for k in (60, 100)]
    cv = ForecastSplit(test_starts=[*starts, "2100-01-01"])
    (train, first), (_, second) = cv.split(X, y)
    assert cv.get_n_splits(X) == 2
    assert X.index.get_level_values(0)[[first[0], second[0]]].strftime("%F").tolist() == starts
    assert (first[0] - train[-1], second[0] - first[-1], second[-1]) == (3, 1, len(X) - 1)
    with pytest.raises(ValueError, match="move test_starts"):
        list(ForecastSplit(test_starts=["1990-01-01"]).split(X))
