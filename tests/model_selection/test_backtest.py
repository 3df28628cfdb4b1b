import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_absolute_error, root_mean_squared_error
from sklearn.model_selection import KFold, TimeSeriesSplit

from slopecast import DriftRegressor, ForecastSplit, backtest, make_windows, score_backtest

TARGET = "displacement_mm"


def test_forecasts_are_dated_and_cumulative(panel):
    result = backtest(DriftRegressor(1), panel, TARGET, history=8, horizon=3, station="station")
    readings = panel.set_index(["station", "date"])[TARGET]

    def reading(weeks):
        dates = result["origin"] + pd.to_timedelta(7 * weeks, "D")
        return readings[list(zip(result["station"], dates, strict=True))].to_numpy()

    ahead, last = result["ahead"], reading(0)
    assert (result["date"] == result["origin"] + pd.to_timedelta(7 * ahead, "D")).all()
    assert_allclose(result["actual"], reading(ahead))
    assert_allclose(result["no_change"], last)
    assert_allclose(result["forecast"], last + ahead * (last - reading(-1)))
    assert_allclose(result["drift"], last + ahead * (last - reading(-4)) / 4)
    assert result["fold"].nunique() == 5


@pytest.mark.parametrize(
    "cv", [TimeSeriesSplit(3, max_train_size=25), ForecastSplit(1, max_train_size=25)]
)
def test_each_fold_is_a_fit_on_the_splitters_own_rows(table, cv):
    options = {"history": 6, "min_history": 6}
    result = backtest(Ridge(), table, TARGET, cv=cv, **options).set_index("origin")
    X, y = make_windows(table, TARGET, **options)
    for fold, rows in result.groupby("fold"):
        is_test = X.index.get_level_values("origin").isin(rows.index)
        train = slice(is_test.argmax() - 25, is_test.argmax())
        by_hand = Ridge().fit(X[train], y[train]).predict(X[is_test])
        assert_allclose(rows["forecast"] - rows["no_change"], by_hand, atol=1e-8, err_msg=str(fold))
    assert result["fold"].nunique() == cv.get_n_splits()


def test_a_site_too_large_to_train_on_keeps_the_newest_rows_of_fewer_stations(panel, monkeypatch):
    monkeypatch.setattr("slopecast.windows._model._MAX_TRAINING_CELLS", 0)
    monkeypatch.setattr("slopecast.windows._model._STATION_ROWS", 20)
    seen = []

    class Spy(DriftRegressor):
        def fit(self, X, y):
            seen.append(X.index.to_frame())
            return super().fit(X, y)

    result = backtest(Spy(), panel, TARGET, history=4, station="station", cv=1)
    [rows] = seen
    assert (len(rows), rows["station"].nunique()) == (20, 1)
    assert rows["label_end"].max() == result["origin"].min()
    assert result["station"].nunique() == panel["station"].nunique()


def test_scores_match_scikit_learn(table):
    result = backtest(Ridge(), table, TARGET, history=4, horizon=2, n_jobs=2)
    scores, second = score_backtest(result), result[result["ahead"] == 2]
    rmse = {
        c: root_mean_squared_error(result["actual"], result[c]) for c in ("forecast", "no_change")
    }
    assert list(scores.index) == ["model", "no_change", "drift"]
    assert scores.loc["model", "relative_rmse"] == pytest.approx(
        rmse["forecast"] / rmse["no_change"]
    )
    assert score_backtest(result, by="ahead").loc[(2, "drift"), "mae"] == pytest.approx(
        mean_absolute_error(second["actual"], second["drift"])
    )


@pytest.mark.parametrize("cv", [KFold(3), TimeSeriesSplit(3)])
def test_a_leaking_split_is_refused(table, cv):
    with pytest.raises(ValueError, match="Use ForecastSplit"):
        backtest(Ridge(), table, TARGET, horizon=3, cv=cv)
