"""One record, written as loggers and their programs save it, reads like the clean table."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from slopecast import read_monitoring
from slopecast.cli import main
from slopecast.preparation import resample, totals_to_amounts
from slopecast.records import resolve

HOURS = pd.date_range("2024-06-08", periods=240, freq="h")
MOVED = (100 + 0.05 * np.arange(240) + np.random.default_rng(0).normal(0, 0.02, 240)).round(2)
WARMTH = (10 + 5 * np.sin(np.arange(240) / 3.8)).round(1)
SERIALS = " (LGR S/N: 20113344, SEN S/N: 20113344)"
EVENTS = ["Coupler Detached", "Coupler Attached", "Host Connected", "Stopped", "End Of File"]


def lines(layout, first_second=0):
    """Return a line for each reading, in which {t}, {x} and {c} are its time and values."""
    rows = enumerate(zip(HOURS, MOVED, WARMTH, strict=True))
    return "".join(
        layout.format(k=k + 1, t=t, x=x, c=c, s=first_second + 3600 * k) + "\n"
        for k, (t, x, c) in rows
    )


def hoboware(time_names, time, events=EVENTS, delimiter=","):
    names = ["#", *time_names, f"Displacement, mm{SERIALS}", f"Temp, °F{SERIALS}"]
    names += [f"{event} (LGR S/N: 20113344)" for event in events]
    rows = [[t, x, c, *[""] * len(events)] for t, x, c in zip(HOURS, MOVED, WARMTH, strict=True)]
    for k in range(len(events)):
        when = (HOURS[-1] if k else HOURS[0]) + pd.Timedelta(seconds=431 + 7 * k)
        rows.append([when, "", "", *np.where(np.arange(len(events)) == k, "Logged", "")])
    rows = [[k, row[0].strftime(time), *row[1:]] for k, row in enumerate(sorted(rows), 1)]
    rows = [[f'"{name}"' for name in names], *rows]
    return '\ufeff"Plot Title: 20113344"\n' + "".join(
        delimiter.join(map(str, r)) + "\n" for r in rows
    )


ONE, TWO = ["Date Time, GMT-07:00"], ["Date", "Time, GMT-07:00"]
TOA5 = (
    '"TOA5","Slide","CR1000X","77","CR1000X.Std.05","CPU:slide.CR1X","4021","Hourly"\n'
    '"TIMESTAMP","RECORD","Ext_Max","Ext_TMx","Ext_T_Avg","BattV_Min","BattV_TMn"\n'
    '"TS","RN","mm","mm","Deg C","Volts","Volts"\n"","","Max","TMx","Avg","Min","TMn"\n'
)
IN_SITU = (
    "Report Date:,6/20/2024 9:14:02 AM\nReport User Name:,field\n\nLog File Properties\n"
    "File Name,P1.wsl\nCreate Date,6/20/2024 9:13:40 AM\n\nDevice Properties\nSerial Number,4412\n"
    "Firmware Version,3.03\n\nLog Notes:\nDate and Time,Note\n6/7/2024 4:01:10 PM,Battery: 3%\n"
    "\nLog Data:\nRecord Count,240\nSensors,1\n,1,4412,Pressure/Temp 30 PSIG (21m/69ft)\n\n"
    ",Elapsed Time,Sensor: Pres(G) 69ft,Sensor: Pres(G) 69ft\n,,SN#: 4412,SN#: 4412\n"
    "Date and Time,Seconds     ,Pressure (PSI)     ,Temperature (C)     ,\n"
)
DIVER_SETTINGS = (
    "Data file for DataLogger.\nDATE       : 20/06/2024\n[Channel 1]\n  Identification  =PRESSURE\n"
    "  Reference level  =300.000   cm\n  Range  =1500.000  cm\n\n[Data]\n240\n"
)
TOA5_ROWS = lines('"{t}",{k},{x},"{t:%F} 00:03:20",{c},12.6,"1990-01-01 00:00:00"')
# The text, and the first sensor's role, its unit, and the hours that the clock is ahead of UTC.
FILES = {
    "HOBOware": (hoboware(ONE, "%m/%d/%y %I:%M:%S %p"), "movement", "mm", -7),
    "HOBOware, 24 hours": (hoboware(ONE, "%d/%m/%Y %H:%M:%S", []), "movement", "mm", -7),
    "HOBOware, split": (hoboware(TWO, "%m/%d/%y,%I:%M:%S %p"), "movement", "mm", -7),
    "HOBOware, tabs": (hoboware(TWO, "%Y-%m-%d\t%H:%M:%S", delimiter="\t"), "movement", "mm", -7),
    "HOBOconnect": (
        "#,Date-Time (CEST),Water Level (m),Temperature (°C),Host Connected,End of File\n"
        + lines("{k},{t:%m/%d/%Y %H:%M:%S},{x},{c},,"),
        *("water_level", "m", 2),
    ),
    "HOBOlink": (
        f'"Line#","Date","Water Level, meters{SERIALS}","Temp, °C{SERIALS}"\n'
        + lines("{k},{t:%m/%d/%y %H:%M:%S} +0530,{x},{c}"),
        *("water_level", "m", 5.5),
    ),
    "HOBOlink, with a site": (
        '#,Date,"Water Level (M-1 7:8-4), ft, Slide","Air (S-2 7:9-1), *C, Slide"\n'
        + lines("{k},{t},{x},{c}"),
        *("water_level", "ft", None),
    ),
    "TOA5": (TOA5 + TOA5_ROWS, "movement", "mm", None),
    "TOA5, first line cut": (TOA5.partition("\n")[2] + TOA5_ROWS, "movement", "mm", None),
    "TOA5, under a title": ("Read 20 June 2024\n" + TOA5 + TOA5_ROWS, "movement", "mm", None),
    "TOA5, in seconds since 1990": (
        '"TOA5","Slide","CR1000X"\n"SECONDS","NANOSECONDS","RECORD","Ext","Temp"\n'
        '"SECONDS","NANOSECONDS","RN","mm","Deg C"\n"","","","Smp","Smp"\n'
        + lines("{s},0,{k},{x},{c}", first_second=1_086_652_800),
        *("movement", "mm", None),
    ),
    "TOACI1": (
        '"TOACI1","Slide","Hourly"\n"TMSTAMP","RECNBR","Ext_mm","Temp"\n'
        + lines('"{t}",{k},{x},{c}'),
        *("movement", "mm", None),
    ),
    "day of the year": (
        "Year,Julian Day,Time,Battery,Crack (mm),Temp\n" + lines("{t:%Y,%j,%H%M},2.9,{x},{c}"),
        *("movement", "mm", None),
    ),
    "Levelogger": (
        "Serial_number:\n2104433\nProject ID:\nSlide\nLocation:\nP1\nLEVEL\nUNIT: m\n"
        "Offset: 0.000000 m\nTEMPERATURE\nUNIT: °C\nDate,Time,ms,LEVEL,TEMPERATURE\n"
        + lines("{t:%m/%d/%Y},{t:%I:%M:%S %p},0,{x},{c}").lower(),
        *("other", "m", None),
    ),
    "Diver": (
        "Data file for DataLogger.\n====\nDATE       : 20/06/2024\nTIME       : 09:14:02\n"
        "[Channel 1]\n  Identification  =PRESSURE\n  Range  =1750,0  cm\n\n"
        "Date/time;Pressure[cm];Temperature[°C]\n"
        + lines("{t:%Y/%m/%d %H:%M:%S};{x};{c}").replace(".", ",")
        + "END OF DATA FILE OF DATALOGGER FOR WINDOWS",
        *("water_level", "cm", None),
    ),
    "In-Situ": (
        IN_SITU + lines("{t:%m/%d/%Y %I:%M:%S %p},  {s:12.3f},  {x:10},  {c:10},"),
        *("water_level", "psi", None),
    ),
    "Loadsensing": (
        '"Node ID",3301\n"Gateway ID",14002\n"Model","LS-G6-VW"\n"Timezone","Europe/Madrid"\n\n'
        '"Date-and-time","Piezo-3301-Ch1 (kPa)","Temp-3301-Ch1"\n' + lines('"{t}",{x},{c}'),
        *("water_level", "kPa", None),
    ),
    "ZENTRA": (
        "z6-01122,Port 1,Port 1\n# Records: 240,HYDROS 21,HYDROS 21\n"
        "Timestamps, mm Water Level, °C Water Temperature\n"
        + lines("{t:%m/%d/%Y %I:%M %p},{x},{c}"),
        *("water_level", "mm", None),
    ),
    "ZENTRA, in feet": (
        "z6-01122,Port 1,Port 1\n# Records: 240,HYDROS 21,HYDROS 21\n"
        "Timestamps, ft Water Level, degree_F Water Temperature\n" + lines("{t},{x},{c}"),
        *("water_level", "ft", None),
    ),
    "WeatherLink": (
        "\t\t\tTemp\nDate\tTime\tBar\tTemp\n"
        + lines("{t:%m/%d/%y}\t{t:%I:%M %p}\t{x}\t{c}").replace("AM", "a").replace("PM", "p"),
        *("other", None, None),
    ),
    "zone under the name": (
        "time,crack,temp\nUTC+8,mm,degC\n" + lines("{t},{x},{c}"),
        *("movement", "mm", 8),
    ),
}


@pytest.mark.parametrize("logger", FILES)
def test_a_loggers_file_reads_like_the_clean_table(read, logger):
    text, role, unit, ahead = FILES[logger]
    table = read(text.replace("\n", "\r\n"))
    times = HOURS if ahead is None else (HOURS - pd.Timedelta(hours=ahead)).tz_localize("UTC")
    assert table.index.tolist() == times.tolist()
    site = resolve(table)
    first, second = site.triggers(None)
    assert_allclose(table[[first, second]], np.c_[MOVED, WARMTH])
    assert (site.role(first), site.unit(first), site.role(second)) == (role, unit, "temperature")
    assert site.station is None


@pytest.mark.parametrize("logger", ["HOBOware", "HOBOware, split", "HOBOlink", "TOA5", "Diver"])
def test_the_command_gives_the_clean_tables_speed(tmp_path, logger):
    written, role, unit, _ = FILES[logger]
    speeds = []
    for name, text in (
        ("clean", f"time,{role} ({unit})\n" + lines("{t},{x}")),
        ("logger", written),
    ):
        (path := tmp_path / f"{name}.csv").write_text(text, "utf-8")
        target = resolve(read_monitoring(path)).triggers(None)[0]
        assert main(["alerts", str(path), "--target", target, "--out", str(tmp_path / name)]) == 0
        speeds.append(pd.read_csv(tmp_path / name / "alerts.csv")[["level", "velocity"]])
    pd.testing.assert_frame_equal(*speeds)


@pytest.mark.parametrize("name", ["Time of max", "Hi Time", "Ext_TMx", "MaxTime"])
def test_the_hour_of_a_days_extreme_dates_no_row(read, name):
    rows = "".join(f"2024-06-1{k},{k}.5,0{k}:30\n" for k in range(9))
    assert (read(f"date,Ext,{name}\n{rows}").index.hour == 0).all()


@pytest.mark.parametrize("separator", [" ", ","])
@pytest.mark.parametrize(
    ("clock", "am", "pm"),
    [
        ("%I:%M:%S %p", "fm", "em"),
        ("%I:%M:%S %p", "vorm.", "nachm."),
        ("%p %I:%M:%S", "오전", "오후"),
        ("%p%I时%M分%S秒", "上午", "下午"),
    ],
)
def test_twelve_hour_clocks_in_other_languages(read, separator, clock, am, pm):
    rows = lines(f"{{t:%m/%d/%y{separator}{clock}}},{{x}}").replace("AM", am).replace("PM", pm)
    assert read(f"Date{separator}Time,crack\n{rows}").index.tolist() == HOURS.tolist()


@pytest.mark.parametrize(
    ("names", "cells"), [("Time", "%H%M"), ("Time (HHMM)", "%H%M"), ("Hour,Min", "%H,%M")]
)
def test_a_time_of_day_in_numbers(read, names, cells):
    times = pd.date_range("2024-06-08", periods=200, freq="20min")
    table = read(f"Date,{names},crack\n" + "".join(times.strftime(f"%Y-%m-%d,{cells},1.5\n")))
    assert (table.index.tolist(), list(table)) == (times.tolist(), ["crack"])


def test_elapsed_time_and_a_minimum_are_no_time_of_day(read):
    rows = "".join(f"2024-06-1{k},{k},{s}\n" for k in range(9) for s in "AB")
    assert (read(f"Date,Time,station\n{rows}").index.hour == 0).all()
    table = read("Date,Hour,Min,Max\n" + lines("{t:%Y-%m-%d,%H},{c},{x}"))
    assert (table.index.tolist(), list(table)) == (HOURS.tolist(), ["Min", "Max"])


def test_settings_above_the_data_are_no_header(read):
    text = DIVER_SETTINGS + lines("{t:%Y/%m/%d %H:%M:%S}.0 {x:10.3f} {c:10.3f}")
    text += "END OF DATA FILE OF DATALOGGER FOR WINDOWS\n"
    with pytest.raises(ValueError, match="--names"):
        read(text)
    table = read(text, names=["time", "water_cm", "temp"])
    assert table.index.tolist() == HOURS.tolist()
    assert_allclose(table, np.c_[MOVED, WARMTH])


def test_a_blank_among_spaces_shifts_no_reading(read):
    text = "time crack temp\n" + lines("{t:%Y-%m-%dT%H:%M} {x:10.3f} {c:10.3f}")
    with pytest.raises(ValueError, match="line 2 has a blank cell"):
        read(text.replace(f"{MOVED[0]:10.3f}", " " * 10, 1))
    table = read(text.replace(f"{WARMTH[0]:10.3f}", " " * 10, 1))
    assert_allclose(table.iloc[0], [MOVED[0], np.nan])


def test_a_column_of_time_zones_names_no_stations(read):
    hours = pd.date_range("2024-11-01", periods=96, freq="h", tz="America/Denver")
    rows = "".join(hours.strftime("USGS\t00112233\t%Y-%m-%d %H:%M\t%Z\t1%H.5\tP\n"))
    names = "agency_cd\tsite_no\tdatetime\ttz_cd\t7_72019\t7_72019_cd\n5s\t15s\t20d\t6s\t14n\t10s\n"
    site = resolve(read(f"# Provisional\n#\n{names}{rows}"))
    assert (site.stations.tolist(), site.sensors) == (["00112233"], ["7_72019"])


@pytest.mark.parametrize(
    ("name", "role", "unit"),
    [
        ("1:Conductivity[mS/cm]", "other", None),
        ("Tilt (mm/m)", "other", None),
        ("Barometer - mm Hg", "other", None),
        ("ET - mm", "other", "mm"),
        ("Rate", "other", None),
        ("Wind Speed", "other", None),
        ("Wind Gap crack (mm/month)", "movement", "mm/mo"),
        ("Displacement rate (mm/week)", "other", "mm/wk"),
        ("GNSS_velocity_mm_day", "other", "mm/d"),
        ("位移速率(mm/d)", "other", "mm/d"),
        ("High-rate GNSS (mm)", "movement", "mm"),
        ("Crack, C, upper", "movement", None),
        ("Ext_C", "movement", None),
        ("Crack (C)", "movement", None),
        ("Ext_T_C", "temperature", "°C"),
        ("Ext deg C", "temperature", "°C"),
        ("Rain, in, 2011", "rain", "in"),
        ("h Displacement", "movement", None),
    ],
)
def test_what_a_loggers_channels_measure(name, role, unit):
    values = showers(0) if role == "other" else showers(0).cumsum()
    site = resolve(values.to_frame(name))
    assert (site.role(name), site.unit(name)) == (role, unit)


def test_a_channel_keeps_its_unit_under_a_group(read):
    header = "logger,Port 1,Port 2\nTimestamp, in Precipitation, in Precipitation\n"
    assert resolve(read(header + lines("{t},{x},{c}"))).describe()["unit"].tolist() == ["in", "in"]


def test_a_prism_that_only_settles_is_seen_to_move(tmp_path):
    path = tmp_path / "prism.csv"
    path.write_text("Time,dN [m],dE [m],dH [m]\n" + lines("{t},0,0,-{k}e-3"))
    assert main(["alerts", str(path), "--out", str(tmp_path)]) == 0
    assert pd.read_csv(tmp_path / "alerts.csv")["velocity"].iloc[-1] == pytest.approx(0.024)


def showers(seed, n_days=60):
    rng = np.random.default_rng(seed)
    is_wet = np.repeat(rng.random(n_days) < 0.5, 24) & (rng.random(24 * n_days) < 0.4)
    hours = pd.date_range("2024-06-01", periods=24 * n_days, freq="h")
    return pd.Series(0.2 * is_wet * rng.integers(1, 40, len(hours)), hours, name="rain_mm")


@pytest.mark.parametrize("hour", [0, 1, 7, 9, 23])
def test_rain_that_goes_on_through_the_daily_restart_is_kept(hour):
    rain = showers(hour, 200)
    totals = rain.groupby((rain.index - pd.Timedelta(hours=hour)).date).cumsum().round(1).to_frame()
    found = totals_to_amounts(totals, "rain_mm")["rain_mm"]
    learnt = slice("2024-06-15", None)
    assert (~np.isclose(found[learnt], rain[learnt])).sum() <= 1
    pd.testing.assert_series_equal(
        totals_to_amounts(totals[:999], "rain_mm")["rain_mm"], found[:999]
    )
    with pytest.raises(ValueError, match="running total"):
        resample(totals[totals.index < rain[rain > 0].index.normalize().unique()[4]], "D")


@pytest.mark.parametrize("hour", [0, 9])
def test_gaps_over_the_restart_do_not_hide_a_daily_total(hour):
    rain = showers(hour, 30)
    since = rain.index - pd.Timedelta(hours=hour)
    totals = rain.groupby(since.date).cumsum().round(1).to_frame()
    totals = totals[since.hour >= since.day % 5]
    with pytest.raises(ValueError, match="running total"):
        resample(totals, "D")
    found = totals_to_amounts(totals, "rain_mm")["rain_mm"].dropna()["2024-06-10":]
    assert_allclose(found, rain[found.index], atol=1e-9)


def test_one_steady_shower_is_no_daily_total():
    rain = showers(0, 2) * 0
    rain.iloc[5:13] = [0.2, 0.2, 0.2, 0.4, 0.4, 0.6, 0.6, 0.2]
    assert resample(rain.to_frame(), "D")["rain_mm"].sum() == pytest.approx(2.8)


def test_a_monthly_restart_is_no_daily_one():
    rain = showers(0, 300)
    totals = rain.groupby(rain.index.month).cumsum().round(1).to_frame()
    assert_allclose(totals_to_amounts(totals, "rain_mm")["rain_mm"][1:], rain[1:], atol=1e-9)


@pytest.mark.parametrize("name", [f"Event, mm{SERIALS}", f"Rain, in{SERIALS}"])
def test_a_running_count_of_tips_loses_no_rain(read, name):
    rng = np.random.default_rng(0)
    hours = showers(1)
    tips = hours.index.repeat((hours / 0.2).round().astype(int))
    tips = (tips + pd.to_timedelta(rng.integers(1, 3600, len(tips)), "s")).unique().sort_values()
    count = pd.Series(0.2 * np.arange(len(tips) + 1), tips.insert(0, hours.index[0])).round(1)
    logged = pd.concat({"Temp, °C": hours * 0 + 12.5, name: count}, axis=1, sort=True)
    table = read(logged.to_csv(index_label=ONE[0], date_format="%m/%d/%y %I:%M:%S %p"))
    assert resolve(table).role(name) == "rain"
    daily = resample(totals_to_amounts(table, name), "D")[name].tz_localize(None)
    fallen = 0.2 * tips.ceil("D").value_counts().reindex(daily.index, fill_value=0)
    assert_allclose(daily[4:-1], fallen[4:-1], atol=1e-6)


@pytest.mark.parametrize(
    ("start", "advice"),
    [('"TOB1","Slide","CR1000"\n', "CardConvert"), ("$GNGGA,120000.00,4607.1,N\n", "NMEA")],
)
def test_formats_that_are_not_read_say_what_to_do(read, start, advice):
    with pytest.raises(ValueError, match=advice):
        read(start * 5)
