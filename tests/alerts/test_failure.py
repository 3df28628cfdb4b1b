import numpy as np
import pandas as pd
import pytest
from alerts.slopes import at, creep, daily, failing, noise, to_failure, wet_seasons
from scipy.integrate import quad
from scipy.interpolate import CubicSpline

from slopecast import predict_failure_time, replay_alerts
from slopecast.alerts._voight import distance_since


def voight(days, exponent, failure=100.0):
    left = failure - days
    power = 1 - 1 / (exponent - 1)
    return pd.Series(-np.log(left) if power == 0 else -(left**power) / power, days)


@pytest.mark.parametrize("exponent", [1.6, 2, 2.3])
@pytest.mark.parametrize("sign", [1, -1000])
def test_exact_curves_on_uneven_times(exponent, sign):
    days = np.r_[np.sort(np.random.default_rng(0).uniform(0, 90, 80)), 90]
    result = predict_failure_time(sign * voight(days, exponent))
    assert result.earliest < 100 < result.latest
    assert result.time == pytest.approx(100, abs=1)
    assert result.exponent == pytest.approx(exponent, abs=0.1)


def test_dates_onset_and_probability():
    speed = 1 / np.minimum((260 - np.arange(245)) / 60, 1)
    readings = speed.cumsum() + np.random.default_rng(0).normal(0, 0.2, 245)
    dates = pd.date_range("2024", periods=245)
    result = predict_failure_time(pd.Series(readings, dates))
    assert result.earliest < dates[0] + pd.Timedelta(days=259.5) < result.latest
    assert abs(result.onset - dates[200]) < pd.Timedelta(days=20)
    waits = [time - dates[-1] for time in (result.earliest, result.time, result.latest)]
    assert [*map(result.probability_within, waits)] == pytest.approx([0.05, 0.5, 0.95], abs=1e-3)
    assert result.probability_within("1h") < 0.01 < 0.99 < result.probability_within(1000)


@pytest.mark.parametrize(
    "shape",
    [
        lambda t: 0 * t,
        lambda t: t,
        lambda t: 50 * np.log1p(t),
        lambda t: t + 90 * (t > 150),
        lambda t: t + 90 * (t == 190),
        lambda t: 300 * np.tanh((t - 170) / 15),
    ],
    ids=["still", "steady", "slowing", "offset", "spike", "past its peak"],
)
def test_no_time_without_acceleration(shape):
    days = np.arange(200.0)
    result = predict_failure_time(
        pd.Series(shape(days) + np.random.default_rng(0).normal(size=200))
    )
    assert result.time is result.earliest is result.latest is None
    assert (result.status, result.probability_within(10)) == ("not_accelerating", 0)


def test_no_time_as_a_wet_season_fades():
    readings = daily(wet_seasons(np.arange(1000), [1, 1, 1]) + noise(1000, 0.5))["x"]
    assert [predict_failure_time(readings[:n]).time for n in range(955, 1000, 10)] == [None] * 5


@pytest.mark.parametrize("exponent", [1.4, 2, 2.5])
def test_the_curve_is_the_integral_of_voights_velocity(exponent):
    def velocity(age):
        return (1 + min(age, 0.6) / 0.2) ** (-1 / (exponent - 1))

    for age in (0.3, 0.9):
        expected, _ = quad(velocity, 0, age, points=[0.6])
        assert distance_since(age, exponent, 0.2, 0.6) == pytest.approx(expected)


def test_the_reason_gives_dates():
    result = predict_failure_time(failing()["x"][:-10])
    assert result.status == "accelerating"
    assert f"{result.earliest:%Y-%m-%d} to {result.latest:%Y-%m-%d}" in result.reason


def test_a_time_that_has_passed_is_worded_as_such():
    series = failing()["x"][:-10]
    live = predict_failure_time(series)
    assert predict_failure_time(failing()["x"], as_of=series.index[-1]) == live
    assert "it fails in about 1" in live.reason
    soon, due, over = (
        predict_failure_time(series, as_of=time + pd.Timedelta(days=days))
        for time, days in ((live.time, -2), (live.time, 1), (live.latest, 1))
    )
    assert soon.time == due.time == over.time == live.time
    assert "it fails in about 2 days" in soon.reason
    assert "was due to fail" in due.reason
    assert "That time has passed" in due.reason
    assert "The whole window has passed" in over.reason


def test_an_earlier_season_does_not_hide_a_runaway():
    days = np.arange(365 + 320)
    readings = wet_seasons(days, [1, 2]) + to_failure(days, 630, 690, 1) - days
    assert predict_failure_time(daily(readings + noise(685, 0.5))["x"]).status == "accelerating"


def test_an_outage_while_accelerating():
    series = failing()["x"]
    for first in (-90, -60, -30):
        for last in (-1, -2, -5):
            result = predict_failure_time(series.drop(series.index[first:last]))
            assert result.status != "not_accelerating"


def interpolated(kind):
    surveys = np.arange(0, 295, 14)
    readings = to_failure(surveys, 150, 310) + noise(len(surveys), 0.5)
    days = np.arange(295)
    if kind == "linear":
        return at(days, np.interp(days, surveys, readings))["x"]
    return at(days, CubicSpline(surveys, readings)(days).round(5))["x"]


@pytest.mark.parametrize(
    ("series", "words"),
    [
        (pd.Series([1.0, 2, 4]), "Only 3"),
        (pd.Series([np.nan] * 20), "Only 0"),
        (daily(np.r_[failing()["x"], [failing()["x"].iloc[-1]] * 20])["x"], "stuck"),
        (daily(np.r_[creep()["x"], 900])["x"], "has jumped"),
        (creep()["x"] + 90 * (np.arange(300) > 295), "has jumped"),
        (creep(400)["x"].iloc[np.r_[:300, 397:400]], "since the outage"),
        (
            creep(rate=1, size=0.1)["x"] + 0.3 * np.maximum(np.arange(-280, 20), 0),
            "no clear course",
        ),
        (interpolated("linear"), "as they were measured"),
        (interpolated("cubic"), "as they were measured"),
    ],
)
def test_cannot_tell_is_no_reassurance(series, words):
    result = predict_failure_time(series)
    assert (result.status, result.time) == ("cannot_tell", None)
    assert words in result.reason
    assert np.isnan(result.probability_within(10))


def test_replay_counts_leads_false_starts_and_misses():
    dates = pd.date_range("2020", periods=731)
    noise = np.random.default_rng(0).normal(0, 0.3, 731)
    failing = np.cumsum(1 / np.minimum((731 - np.arange(731)) / 100, 1))
    surging = np.arange(731) + 100 * np.tanh((np.arange(731) - 300) / 8)
    table = pd.concat(
        pd.DataFrame({"id": name, "x": x + noise}, dates)
        for name, x in (("fails", failing), ("surges", surging))
    )
    event = pd.Timestamp("2022-01-01")
    replay = replay_alerts(table, "x", station="id", events=[event])
    first = replay.alerts.query("station == 'fails' and level >= 'warning'")["date"].min()
    assert replay.events["missed"].tolist() == [False, True]
    assert replay.events["warning_lead"][0] == (event - first).days
    rates = replay.rates.loc["warning"]
    assert rates[["starts", "false_starts", "missed_events"]].tolist() == [2, 1, 1]
    assert rates["false_starts_per_year"] == pytest.approx(0.25, abs=0.01)
    assert rates["time_raised"] == pytest.approx(
        (replay.alerts["level"] >= "warning").mean(), rel=0.05
    )
    widths = replay.failure_windows.eval("latest - earliest").dropna()
    assert widths.iloc[-1] < widths.iloc[0] / 10
    assert replay_alerts(table, "x", station="id").rates.loc["warning", "false_starts"] == 2


def test_a_rule_that_is_always_on_shows_in_the_time_raised():
    plan = {"limits": {"warning": 0.01, "period": "1D"}, "rules": "limits"}
    rates = replay_alerts(creep(rate=3), "x", events=["2020-10-26"], **plan).rates
    assert rates["missed_events"].tolist() == [0, 1]
    assert rates["time_raised"].tolist() == [1, 0]


def test_mount_kabasan(data_folder):
    path = data_folder / "published/mount_kabasan/Japan_exp_complete_period_data.csv"
    table = pd.read_csv(path, skiprows=4, index_col=0, nrows=24_624)
    assert replay_alerts(table, "Ext.3_corr_(m)", events=24_628).events["alarm_lead"][0] >= 2098
    result = predict_failure_time(table["Ext.3_corr_(m)"].loc[:24_508])
    assert result.earliest <= 24_628 <= result.latest


def test_achoma(data_folder):
    table = pd.read_csv(data_folder / "failures/achoma.csv", index_col=0, parse_dates=True)
    replay = replay_alerts(table, "displacement_m", events="2020-06-18")
    assert replay.events["warning_lead"][0] >= 32
    assert replay.failure_windows["earliest"].dropna().max() <= pd.Timestamp("2020-06-18")
