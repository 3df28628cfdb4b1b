"""Times as files spell them, and as loggers get them wrong."""

import numpy as np
import pandas as pd
import pytest


def csv(times, name="time"):
    return f"{name},x\n" + "".join(f"{time},{k}\n" for k, time in enumerate(times))


@pytest.mark.parametrize("zone", ["Europe/Rome", "America/Denver", "Australia/Adelaide"])
@pytest.mark.parametrize("date_format", [None, "%d.%m.%Y %H:%M %z"])
def test_local_midnights_stay_midnights(read, zone, date_format):
    days = pd.date_range("2021-01-01", periods=400, tz=zone)
    index = read(
        csv(days.strftime(date_format) if date_format else days), date_format=date_format
    ).index
    assert (index == days).all()
    assert (index.tz_localize(None) == days.tz_localize(None)).all()


@pytest.mark.parametrize(
    ("suffix", "hours"),
    [
        ("+01", 1),
        (" +02", 2),
        ("-0330", -3.5),
        (" GMT+8", 8),
        (" UTC-05:00", -5),
        ("Z", 0),
        (" CEST", 2),
    ],
)
@pytest.mark.parametrize("layout", ["%Y-%m-%d %H:%M", "%d.%m.%Y %H:%M:%S", "%m/%d/%Y %I:%M %p"])
def test_offsets(read, suffix, hours, layout):
    local = pd.date_range("2022-10-20 11:00", periods=3, freq="h")
    index = read(csv(local.strftime(layout) + suffix)).index
    assert index.tolist() == (local - pd.Timedelta(hours=hours)).tz_localize("UTC").tolist()


def test_hourly_readings_across_summer_time(read):
    hours = pd.date_range("2024-10-26 20:00", periods=12, freq="h", tz="Europe/Rome")
    table = read(csv(hours.astype(str).str.removesuffix(":00")))
    assert table.index.tolist() == hours.tz_convert("UTC").tolist()
    wall = csv(hours.tz_localize(None))
    header, *rows = wall.splitlines()
    for text in (wall, "\n".join([header, *rows[::-1], ""])):
        assert read(text)["x"].tolist() == list(range(12))


@pytest.mark.parametrize("step", [1, -1])
def test_dates_with_and_without_an_offset_are_refused(read, step):
    with pytest.raises(ValueError, match=r"line \d has a UTC offset.*line \d has none"):
        read(csv(["2022-03-05 10:00+02:00", "2022-03-05 11:00"][::step]))


def test_an_ambiguous_zone_is_not_guessed(read):
    with pytest.raises(ValueError, match=r"CST.*date_format="):
        read(csv(["2022-03-05 10:00 CST", "2022-03-05 11:00 CST"]))


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("n_stations", [1, 2])
@pytest.mark.parametrize("on_old_date", [True, False])
def test_midnight_on_the_old_date(read, step, n_stations, on_old_date):
    hours = pd.date_range("2022-03-05 06:00", periods=12, freq="6h").repeat(n_stations)
    written = hours - pd.to_timedelta((hours.hour == 0) * int(on_old_date), "D")
    table = read(csv(written[::step]))
    assert table.index.tolist() == hours.tolist()
    assert len(table.attrs["changes"]) == on_old_date


@pytest.mark.parametrize("middle", [0, 0.5])
def test_decimal_years_stay_daily(read, middle):
    days = pd.date_range("2019-11-01", periods=500)
    years = days.year + (days.day_of_year - 1 + middle) / (365 + days.is_leap_year)
    index = read(csv(np.round(years, 4))).index
    assert index.tolist() == (days + pd.Timedelta(days=middle)).tolist()


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("year,doy,x\n2020,365,1\n2020,366,2", "2020-12-31"),
        ("Year,Day,Hour_Minute,x\n2021,32,2330,1\n2021,32,2400,2", "2021-02-02"),
        ("年,月,日,x\n2021,2,3,1\n2021,2,4,2", "2021-02-04"),
        ("date,hour,x\n2021-02-01,9,1\n2021-02-01,10,2", "2021-02-01 10:00"),
        ("year,month,day,time,x\n2021,2,1,9:00,1\n2021,2,1,9:30,2", "2021-02-01 09:30"),
        ("# date x\n2021-02-01 1\n2021-02-02 2", "2021-02-02"),
        ("year,x\n2019,1\n2020,2", "2020-01-01"),
        ("MJD,x\n55404,1\n55405,2", "2010-07-28"),
        ("time,x\n44624,1\n44625,2", "2022-03-05"),
        ("date,x\n2022030511,1\n2022030512,2", "2022-03-05 12:00"),
        ("date,clock,x\n20220305,11:00,1\n20220305,12:00,2", "2022-03-05 12:00"),
        ("d,x\n2022-03-05T23:00,1\n2022-03-05T24:00,2", "2022-03-06"),
        (
            "installed,read,x\n" + "".join(f"2001-01-01,2022-03-0{k},1\n" for k in "345"),
            "2022-03-05",
        ),
    ],
)
def test_other_spellings(read, text, last):
    assert read(text).index[-1] == pd.Timestamp(last)


@pytest.mark.parametrize(("step", "n"), [("MS", 30), ("MS", 8), ("D", 10), ("D", 400), ("W", 60)])
def test_two_digit_years_that_come_first_are_not_taken_for_days(read, step, n):
    dates = pd.date_range("2021-01-01", periods=n, freq=step)
    text = csv(dates.strftime("%y-%m-%d"))
    with pytest.raises(ValueError, match="date_format="):
        read(text)
    assert read(text, date_format="%y-%m-%d").index.tolist() == dates.tolist()


@pytest.mark.parametrize(
    ("header", "unit"), [("seconds", "s"), ("Time (min)", "min"), ("t_h", "h"), ("time", None)]
)
def test_the_unit_of_elapsed_time(read, header, unit):
    table = read(csv([0, 1, 2], header))
    assert (table.index.tolist(), table.attrs["time_unit"]) == ([0, 1, 2], unit)
    assert read("time,x\ndays,mm\n2000.5,1\n2001,2").attrs["time_unit"] == "d"


@pytest.mark.parametrize("reset", ["2000-01-01", "1970-01-01", "1990-01-01"])
@pytest.mark.parametrize("place", [0, 20, 40])
def test_rows_from_an_unset_clock_are_left_out(read, reset, place):
    days = list(pd.date_range("2021-01-01", periods=40))
    table = read(csv([*days[:place], *pd.date_range(reset, periods=3), *days[place:]]))
    assert table.index.tolist() == days
    assert f"{reset} on line {place + 2}" in table.attrs["changes"][0]


@pytest.mark.parametrize("year", [2012, 2031])
def test_a_mistyped_year_is_left_out(read, year):
    days = list(pd.date_range("2021-01-01", periods=40))
    days[20] = days[20].replace(year=year)
    table = read(csv(days))
    assert table.index.tolist() == days[:20] + days[21:]
    assert "line 22" in table.attrs["changes"][0]


def test_an_unknown_spelling_can_be_given(read):
    text = csv(["2021y03m05d", "2021y03m06d"])
    with pytest.raises(ValueError, match="date_format="):
        read(text)
    assert read(text, date_format="%Yy%mm%dd").index.day.tolist() == [5, 6]


def test_the_order_may_show_only_late_in_a_long_file(read):
    minutes = pd.date_range("2021-01-01", "2021-01-14", freq="2min")
    assert (read(csv(minutes.strftime("%d.%m.%Y %H:%M"))).index == minutes).all()
    with pytest.raises(ValueError, match="may start with its year"):
        read(csv(minutes.strftime("%y-%m-%d %H:%M")))


def test_old_surveys_and_long_outages_are_kept(read):
    days = [pd.Timestamp("2015-06-01"), *pd.date_range("2021-01-01", periods=40)]
    for times in (days, days * 2, [*days[1:], days[0]], [*days, pd.Timestamp("2024-01-01")]):
        assert len(read(csv(times))) == len(times)


@pytest.mark.parametrize("step", ["D", "MS"])
@pytest.mark.parametrize("order", [list, reversed, sorted])
def test_a_gps_week_rollover_is_undone(read, order, step):
    days = pd.date_range("2026-01-01", periods=40, freq=step)
    written = days.where(np.arange(40) < 15, days - pd.Timedelta(weeks=1024))
    table = read(csv(order(written)))
    assert table.index.tolist() == days.tolist()
    assert "25 rows" in table.attrs["changes"][0]
    assert "rollover" in table.attrs["changes"][0]


def test_stations_in_turn_are_no_rollover(read):
    days = pd.date_range("2000-01-01", periods=1024, freq="7D")
    rows = "".join(f"{day},{name},{k}\n" for name in "AB" for k, day in enumerate(days))
    assert read(f"time,station,x\n{rows}").index.max() == days[-1]


def test_the_time_of_a_maximum_is_no_second_table(read):
    days = pd.date_range("2024-01-02", periods=9)
    rows = "".join(
        f"{day},{k},{day - pd.Timedelta(hours=k + 1)},12\n" for k, day in enumerate(days)
    )
    assert read(f"TIMESTAMP,Ext_Max,Ext_TMx,BattV\n{rows}").index.tolist() == days.tolist()


def test_columns_of_events_do_not_make_a_record_a_list(read):
    days = pd.date_range("2024", periods=20, name="time")
    events = {f"event {name}": np.where(np.arange(20) == 19, "Logged", "") for name in "abcde"}
    assert len(read(pd.DataFrame({"x": np.arange(20.0), **events}, days).to_csv())) == 20
