import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from slopecast import audit_look_ahead, preparation as prep, read_monitoring
from slopecast.datasets import simulate_slope
from slopecast.records import declare

NAN = np.nan


def dated(start="2024-01-01", step="D", **columns):
    table = pd.DataFrame(columns, dtype=float)
    return table.set_index(pd.date_range(start, periods=len(table), freq=step))


def creep(n=200):
    return dated(x=0.2 * np.arange(n) + np.random.default_rng(0).normal(0, 0.3, n))


@pytest.mark.parametrize(
    "step",
    [
        lambda t: prep.resample(t, "W"),
        lambda t: prep.resample(
            t.iloc[np.arange(len(t)) % 9 % 4 == 0], "7D", sums=[], project=["x"]
        ),
        lambda t: prep.undo_restarts(t, "x", "03-01"),
        lambda t: prep.totals_to_amounts(t, "x"),
        lambda t: prep.remove_offsets(t, "x", ["2024-04-28"]),
        lambda t: prep.remove_spikes(t, "x"),
        lambda t: prep.fill_short_gaps(t, "x"),
        lambda t: prep.along_slope(t, "x", "rain", azimuth=30),
    ],
)
def test_each_step_is_causal_reports_and_leaves_its_input(step):
    table = creep().assign(rain=np.random.default_rng(1).gamma(1, size=200))
    table.iloc[[30, 31, 116]] = NAN
    table.iloc[119, 0] += 30
    before = table.copy()
    whole, early = step(table), step(table[:120])
    assert_frame_equal(early[: table.index[119]], whole[: table.index[119]], check_freq=False)
    assert whole.attrs["changes"]
    assert_frame_equal(table, before)


def test_an_outage_stays_missing_and_readings_are_as_of():
    table = dated(rain=[1] * 7 + [NAN] * 7 + [1] * 6 + [NAN], x=np.arange(21))
    for rows in (table, table[::-1], table.reset_index()):
        assert_allclose(prep.resample(rows, "W"), [[7, 6], [NAN, 13], [NAN, 20]])


def test_a_stale_reading_is_not_passed_off_as_new():
    assert_allclose(
        prep.resample(dated(x=[*range(9), *[NAN] * 5, *range(7)]), "W")["x"], [6, NAN, 6]
    )


def test_rain_is_known_by_its_behaviour_and_totals_are_refused():
    table = simulate_slope(700, "D", start="2024-01-01").rename(columns={"rain_mm": "RL"})
    assert prep.resample(table, "W")["RL"].sum() == pytest.approx(table["RL"].sum())
    with pytest.raises(ValueError, match="running total"):
        prep.resample(table.assign(rain=table["RL"].cumsum()), "W")


def test_surveys_onto_a_grid_and_elapsed_time():
    surveys = pd.DataFrame({"x": [0.0, 16, 34, 58]}, [0, 8, 17, 29])
    assert prep.resample(surveys, 10)["x"].to_dict() == {0: 0, 10: 16, 20: 34, 30: 58}
    assert prep.resample(surveys, 10, project=["x"])["x"].tolist() == [0, 20, 40, 60]


def test_joining_other_periods_sampling_and_stations():
    gnss = pd.concat([dated(x=[1, 2, 3]).assign(id="a"), dated(x=[4, 5, 6]).assign(id="b")])
    gauge = dated("2024-01-01 01:00", "h", rain=np.ones(48))
    joined = prep.join_tables([gnss, gauge[:30], gauge[20:]], station="id")
    daily = prep.resample(joined, "D")
    assert_allclose(daily.query("id == 'b'")[["x", "rain"]], [[4, NAN], [5, 24], [6, 24]])
    with pytest.raises(ValueError, match=r"2024-01-01 01:00:00 is repeated.*'rain'"):
        prep.join_tables([gauge, gauge + 1])


def test_a_stray_date_is_refused():
    table = dated(step="s", x=np.arange(100))
    table = table.rename({table.index[0]: pd.Timestamp("1900")})
    with pytest.raises(ValueError, match=r"1900-01-01.*stray date"):
        prep.resample(table, "s")


def test_totals_restarts_gaps_and_direction():
    totals = dated(rain=[10, 12, 12, 0, 3, NAN, 9, 10])
    assert_allclose(prep.totals_to_amounts(totals, "rain")["rain"], [NAN, 2, 0, 0, 3, NAN, NAN, 1])
    yearly = dated("2021-07-01", "6MS", x=[40, 3, 20, 21, 50, 1])
    assert prep.undo_restarts(yearly, "x", "10-01")["x"].tolist() == [40, 43, 60, 61, 90, 91]
    assert_allclose(prep.fill_short_gaps(dated(x=[1, NAN, NAN, 4]), "x", 1)["x"], [1, 1, NAN, 4])
    moves = dated(e=[10, 10 - 4], n=[5, 5], u=[7, 7 - 3])
    along = prep.along_slope(moves, "e", "n", "u", azimuth=270, plunge=np.degrees(np.arctan(3 / 4)))
    assert_allclose(along["along_slope"], [0, 5])


def test_offsets_and_spikes():
    truth, table = creep(), creep()
    table.iloc[100:] += 40
    assert_allclose(prep.remove_offsets(table, "x", {"2024-04-10": 40}), truth)
    assert_allclose(prep.remove_offsets(table, "x", ["2024-04-10"]), truth, atol=1)
    table.iloc[50] += 20
    assert np.flatnonzero(prep.remove_spikes(table, "x")["x"].isna()).tolist() == [50, 100]


def spoil(table, rows, values):
    table.iloc[rows, 0] = values
    return table


@pytest.mark.parametrize(
    ("fault", "make"),
    [
        ("gap", lambda t: t.drop(t.index[50:60])),
        ("ends early", lambda t: spoil(t, slice(190, None), NAN)),
        ("no readings", lambda t: t * NAN),
        ("repeated date", lambda t: pd.concat([t, t[5:6]])),
        ("stuck", lambda t: spoil(t, slice(100, 120), t["x"].iloc[100])),
        ("spike", lambda t: spoil(t, 80, 99)),
        ("jump", lambda t: t.add(30 * (np.arange(200) > 90), axis=0)),
        ("restart", lambda t: t.sub(30 * (np.arange(200) >= 150), axis=0)),
        ("constant fill", lambda t: spoil(t, [20, 21, 60, 150, 151], 0)),
        ("interpolated", lambda t: t[::10].asfreq("D").interpolate()),
        ("running total", lambda t: t.abs().cumsum().rename(columns={"x": "rain"})),
    ],
)
def test_each_fault_is_named(fault, make):
    assert fault in prep.check_data(make(creep()))["fault"].tolist()


def test_a_clean_record_has_no_faults():
    assert prep.check_data(creep(1000)).empty
    assert prep.check_data(pd.concat(creep().assign(id=k) for k in "ab"), station="id").empty


@pytest.mark.parametrize(
    ("name", "column", "faults"),
    [
        ("cleveland_corral/CCmiddle_daily_2002_2018.csv", "E2_B", {"restart", "gap"}),
        ("cleveland_corral/CCmiddle_daily_2002_2018.csv", "mid_R", {"running total"}),
        ("qili/data.xlsx", "RL", {"constant fill"}),
        ("qili/data.xlsx", "GL", {"constant fill"}),
        ("outang/monitoring_data.csv", "MJ9", {"interpolated"}),
        ("outang/monitoring_data.csv", "Rainfall", {"high rain"}),
        ("mount_kabasan/Japan_exp_complete_period_data.csv", "Ext.3_corr", {"stuck"}),
    ],
)
def test_known_faults_of_the_published_records(data_folder, name, column, faults):
    table = read_monitoring(data_folder / "published" / name).filter(like=column)
    assert faults <= set(prep.check_data(table)["fault"])


def changing_rate(steps):
    """A record whose step changes every 60 readings, with 1 mm of rain an hour."""
    intervals = pd.to_timedelta(np.repeat(steps, 60))
    dates = pd.DatetimeIndex(pd.Timestamp("2024-01-01") + pd.Series(intervals).cumsum())
    rain = (intervals / pd.Timedelta("1h")).to_numpy()
    x = creep(len(dates))["x"].to_numpy()
    return pd.DataFrame({"x": x, "rain": rain, "total": rain.cumsum()}, dates)


@pytest.mark.parametrize("steps", [["1D", "1h", "1h"], ["1h", "1D", "1D"], ["6h", "10min", "1D"]])
@pytest.mark.parametrize(
    "step",
    [
        lambda t: prep.resample(t[["x", "rain"]], "D"),
        lambda t: prep.resample(t[["x", "rain"]], "W", project=["x"]),
        lambda t: prep.totals_to_amounts(t, "total"),
        lambda t: prep.undo_restarts(t, "x", "01-20"),
        lambda t: prep.remove_offsets(t, "x", ["2024-01-02"]),
        lambda t: prep.remove_spikes(t, "x"),
        lambda t: prep.fill_short_gaps(t, "x"),
    ],
)
def test_no_look_ahead_when_the_rate_changes(steps, step):
    table = changing_rate(steps)
    assert audit_look_ahead(step, table)
    # The audit changes later values; here the later rows are not there at all.
    for cut in table.index[[59, 70, 130]]:
        assert_frame_equal(step(table[:cut])[:cut], step(table)[:cut], check_freq=False)


@pytest.mark.parametrize("steps", [["1D", "1h"], ["2h", "1D"]])
def test_rain_is_right_or_blank_when_the_rate_changes(steps):
    daily = prep.resample(changing_rate(steps)[["rain"]], "D")["rain"]
    assert (daily.dropna() == 24).all()
    assert daily.isna().sum() <= 5


def test_a_log_of_tips_is_dry_between_them():
    hours = np.random.default_rng(0).exponential(30, 80).cumsum()
    tips = pd.DataFrame({"rain": 0.2}, pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, "h"))
    daily = prep.resample(tips, "D")["rain"][10:-1]
    assert_allclose(daily, tips["rain"].resample("D", label="right").sum()[daily.index])


def test_a_total_that_drops_out_is_no_cloudburst():
    totals = dated(rain=[500, 501, 0, 0, 504, 505, 0, 2, 3])
    assert_allclose(prep.totals_to_amounts(totals, "rain")["rain"], [NAN, 1, 0, 0, NAN, 1, 0, 2, 1])


def test_a_name_that_only_contains_rain_is_not_summed():
    assert prep.resample(dated(moraine_mm=np.arange(14)), "W")["moraine_mm"].tolist() == [6, 13]


def test_steps_over_a_midnight_that_does_not_exist():
    noon = pd.date_range("2024-08-01 12:00", periods=60, tz="America/Santiago")
    weekly = prep.resample(creep(60).set_axis(noon), "W")
    assert (weekly.index.day_of_week == 6).all()
    assert len(weekly) == 9


def test_tables_in_different_units_are_not_joined():
    first, second = (declare(creep(), units={"x": unit}) for unit in ("mm", "cm"))
    with pytest.raises(ValueError, match="'x' is in mm in one table and in cm"):
        prep.join_tables([first[:100], second[100:]])


def test_a_change_of_rate_is_no_gap():
    assert "gap" not in prep.check_data(changing_rate(["1D", "1h", "1D"])[["x"]])["fault"].tolist()


def antenna(east, north, noise=1.0, seed=0):
    error = np.random.default_rng(seed).normal(0, noise, (3, len(east)))
    return dated(e=east + error[0], n=north + error[1], u=2 * error[2])


def distance(table):
    return prep.distance_moved(table, ["e", "n", "u"])["distance_moved"].to_numpy()


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("azimuth", [0, 1.6, 3.1, 4.5])
def test_distance_follows_any_direction_and_a_turn(seed, azimuth):
    days = np.arange(400)
    forward, sideways = 2 * np.minimum(days, 300), 10 * np.maximum(days - 300, 0)
    turned = (forward + 1j * sideways) * np.exp(1j * azimuth)
    moved = distance(antenna(turned.real, turned.imag, seed=seed))
    assert moved[300] - moved[50] == pytest.approx(500, rel=0.05)
    assert moved[-1] - moved[300] == pytest.approx(990, rel=0.07)


@pytest.mark.parametrize("seed", range(5))
def test_noise_and_spikes_add_no_distance(seed):
    table = antenna(np.zeros(2000), np.zeros(2000), seed=seed)
    table.iloc[[500, 900], 1] += 300
    moved = np.delete(distance(table), [500, 900])
    assert np.ptp(moved[10:]) < 15
    assert audit_look_ahead(lambda t: prep.distance_moved(t, ["e", "n", "u"]), table[:100])


@pytest.mark.parametrize(("step", "restart"), [("h", 0), ("10min", 9), ("3h", 0)])
def test_a_total_for_the_day_so_far_is_not_added_up(step, restart):
    times = pd.date_range("2024", "2024-04", freq=step)
    rng = np.random.default_rng(0)
    day = (times - pd.Timedelta(hours=restart)).normalize()
    is_wet = (rng.random(367) < 0.3)[day.day_of_year] & (rng.random(len(times)) < 0.3)
    amounts = pd.DataFrame({"rain_mm": is_wet * 0.2 * rng.integers(1, 9, len(times))}, times)
    totals = amounts.groupby(day).cumsum()
    with pytest.raises(ValueError, match="running total"):
        prep.resample(totals, "D")
    fallen = amounts["rain_mm"].sum()
    assert prep.totals_to_amounts(totals, "rain_mm")["rain_mm"].sum() == pytest.approx(
        fallen, rel=0.1
    )
    once_a_day = amounts.groupby(day).transform("sum").mul(~day.duplicated(), axis=0)
    for table in (amounts, once_a_day):
        assert "running total" not in prep.check_data(table)["fault"].tolist()
