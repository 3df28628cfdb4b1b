"""Limits on sensors other than the movement."""

import numpy as np
import pandas as pd
import pytest

from slopecast import assess_alerts
from slopecast.alerts import GaugeFinder, announce, limits_in_force
from slopecast.records import declare, resolve

RAIN = {"sensor": "rain_mm", "period": "3D", "watch": 60, "warning": 120}
PORE = {"sensor": "pore_kPa", "watch": 60, "alarm": 80}
FALL = {"sensor": "reservoir_level_m", "quantity": "fall", "period": "1D", "warning": 0.6}
NAN = np.nan


def table(step="D", **sensors):
    n = len(next(iter(sensors.values())))
    creep = 0.01 * np.arange(n) + np.random.default_rng(0).normal(0, 0.01, n)
    return pd.DataFrame({"x_mm": creep, **sensors}, pd.date_range("2024", periods=n, freq=step))


def noisy(values, noise=0.1):
    return np.round(values + np.random.default_rng(1).normal(0, noise, len(values)), 3)


def gauge(readings, limits, **options):
    alerts = assess_alerts(readings, "x_mm", limits=limits, **options)
    return alerts[alerts["sensor"].notna()].set_index("date")


def letters(rows):
    return "".join("-.wWA"[code] for code in rows["level"].cat.codes)


@pytest.mark.parametrize(("step", "period"), [("D", "3D"), ("h", "1D"), ("10min", "6h")])
def test_sums_are_pandas_rolling_sums(step, period):
    rng = np.random.default_rng(0)
    readings = table(step, rain_mm=(rng.exponential(9, 300) * (rng.random(300) < 0.3)).round(1))
    rows = gauge(readings, RAIN | {"period": period})
    np.testing.assert_allclose(rows["value"], readings["rain_mm"].rolling(period).sum(), atol=1e-6)
    assert rows["velocity"].isna().all()
    assert set(rows["unit"]) == {"mm"}


def test_rain_raises_holds_and_steps_down_though_every_dry_day_reads_alike():
    rows = gauge(table(rain_mm=[0] * 20 + [40, 40, 40] + [0] * 17), RAIN)
    assert letters(rows) == "--" + "." * 19 + "w" + "W" * 7 + "w" * 7 + "." * 4
    assert set(rows["health"]) == {"ok"}
    assert rows["reason"].iloc[22] == "rain_mm totals 120 mm in 3 days, past the limit of 120."
    assert rows["reason"].iloc[25].startswith("The warning is held from 2024-01-23")
    assert rows["reason"].iloc[-1] == "rain_mm totals 0 mm in 3 days, and no limit is passed."
    assert rows["since"].iloc[25] == pd.Timestamp("2024-01-23")


@pytest.mark.parametrize("blank", [NAN, -5])
def test_a_gap_is_not_dry_but_what_was_measured_counts(blank):
    rows = gauge(table(rain_mm=[0] * 12 + [blank] + [0] * 8 + [blank, 130]), RAIN)
    assert letters(rows)[10:] == "..--......W"
    assert rows["health"].iloc[[12, 14, -1]].tolist() == ["late", "ok", "late"]
    assert "more may have fallen" in rows["reason"].iloc[12]
    assert "no limit is passed" not in rows["reason"].iloc[12]


def test_silence_holds_a_level_until_it_is_acknowledged():
    readings = table(rain_mm=[0] * 20 + [130] + [NAN] * 30)
    last = gauge(readings, RAIN, stale_after="90D").iloc[-1]
    assert (last["level"], last["health"]) == ("warning", "late")
    assert last["reason"].startswith("No reading since 2024-01-21. That does not mean that it is")
    assert "held from 2024-01-21" in last["reason"]
    for signed in (["2024-02-01"], {"rain_mm": ["2024-02-01"]}):
        assert gauge(readings, RAIN, acknowledged=signed)["level"].iloc[-1] == "no_data"
    assert gauge(readings, RAIN, acknowledged={"x_mm": ["2024-02-01"]})["level"].iloc[-1] > "watch"


def test_a_level_does_not_fall_while_sums_are_incomplete():
    rows = gauge(table(rain_mm=[0] * 20 + [130] + [0, 0, NAN] * 12), RAIN)
    assert rows["level"].iloc[-1] == "warning"


def test_a_gauge_that_was_never_read_has_no_level():
    rows = gauge(table(rain_mm=[NAN] * 9), RAIN)
    assert (letters(rows), set(rows["reason"])) == ("-" * 9, {"There is no reading yet."})
    assert letters(gauge(table(pore_kPa=[50.0] + [NAN] * 9), PORE)) == "-"
    assert letters(gauge(table(rain_mm=[130.0]), RAIN | {"period": "1h"})) == "W"


def test_a_total_over_more_than_the_period_cannot_rule_a_limit_out():
    rows = gauge(table("7D", rain_mm=[0, 10, 100, 10, 300]), RAIN)
    assert letters(rows) == "-.-.W"


def test_a_running_total_is_refused():
    with pytest.raises(ValueError, match="running total"):
        gauge(table(rain_mm=np.arange(20.0)), RAIN)


def test_a_rate_is_summed_only_if_it_is_read_at_its_own_interval():
    limit = {"sensor": "rain (mm/day)", "period": "3D", "warning": 120}
    rates = {"rain (mm/day)": [0, 0, 5, 0, 90, 40]}
    assert assess_alerts(table(**rates), "x_mm", limits=limit)["level"].iloc[-1] == "warning"
    with pytest.raises(ValueError, match="in mm/d but is read every 7 days"):
        assess_alerts(table("7D", **rates), "x_mm", limits=limit)


@pytest.mark.parametrize(("unit", "step"), [("mm/h", "h"), ("mm/week", "W"), ("mm/month", "MS")])
def test_rain_by_its_own_interval_adds_up_to_a_length(unit, step):
    rates = {f"rain ({unit})": [0, 0, 5, 0, 3, 130]}
    limit = {"sensor": f"rain ({unit})", "period": "90D", "warning": "12 cm"}
    last = gauge(table(step, **rates), limit).iloc[-1]
    assert (last["level"], last["unit"]) == ("warning", "mm")
    with pytest.raises(ValueError, match="do not add up to what fell"):
        gauge(table("QS", **rates), limit)


def test_a_fall_is_not_a_rise():
    level = 170 + np.r_[np.zeros(30), 1, 2, 3, 3, 3, 2.4, 2.4]
    rows = gauge(table(reservoir_level_m=level), FALL)
    assert letters(rows) == "-" + "." * 34 + "WW"
    assert "has risen 1 m in 1 day" in rows["reason"].iloc[31]
    assert rows["reason"].iloc[35].startswith("reservoir_level_m has fallen 0.6 m in 1 day, past")
    rows = gauge(table(reservoir_level_m=level), FALL | {"quantity": "rise"})
    assert letters(rows).index("W") == 30
    assert "has fallen 0.6 m" in rows["reason"].iloc[35]


def test_a_fall_across_a_gap_or_between_sparse_readings_is_spread_evenly():
    level = np.r_[170 - 0.1 * np.arange(12), NAN, 168.7, 168.6, NAN, 167.0]
    rows = gauge(table(reservoir_level_m=level), FALL)
    assert letters(rows)[-4:] == ".-.W"
    assert rows["value"].iloc[-1] == pytest.approx(0.8)
    monthly = gauge(table("30D", reservoir_level_m=[175, 172, 169, 148]), FALL)
    assert letters(monthly) == "-..W"


def test_a_reservoir_may_stand_still_but_a_piezometer_may_be_stuck():
    values = np.r_[noisy(np.full(40, 50.0)), np.full(20, 50.0)]
    last = gauge(table(pore_kPa=values), PORE).iloc[-1]
    assert (last["level"], last["health"]) == ("no_data", "stuck")
    assert "has not changed since 2024-02-10" in last["reason"]
    assert gauge(table(reservoir_level_m=values), FALL)["level"].iloc[-1] == "normal"
    assert gauge(table(pore_kPa=np.full(60, 50.0)), PORE)["level"].iloc[-1] == "normal"


@pytest.mark.parametrize(("step", "first"), [("h", "w"), ("D", "A")])
def test_a_leap_is_held_only_if_it_stays(step, first):
    calm = noisy(np.full(40, 50.0))
    spike = gauge(table(step, pore_kPa=calm + 100 * (np.arange(40) == 30)), PORE)
    assert letters(spike)[29:] == f".{first}" + "." * 9
    assert spike["reason"].iloc[30].startswith("pore_kPa is 1")
    assert "awaits confirmation" in spike["reason"].iloc[30]
    stays = gauge(table(step, pore_kPa=calm + 100 * (np.arange(40) >= 30)), PORE)
    assert letters(stays)[29:] == f".{first}" + "A" * 9
    assert "awaits" not in stays["reason"].iloc[31]
    unrefuted = table(step, pore_kPa=np.r_[calm[:30], 150, np.full(9, NAN)])
    assert gauge(unrefuted, PORE)["level"].iloc[-1] == "alarm"


def test_a_sudden_drawdown_that_stays_is_held_and_a_spikes_return_is_no_fall():
    calm = noisy(np.full(40, 170.0), 0.01)
    assert (
        letters(gauge(table(reservoir_level_m=calm - (np.arange(40) >= 35)), FALL))[34:] == ".WWWWW"
    )
    assert "W" not in letters(gauge(table(reservoir_level_m=calm + (np.arange(40) == 35)), FALL))


def test_a_leap_below_every_limit_leaves_the_level_as_it_was():
    values = np.r_[np.nan, noisy(np.full(30, 20.0)), NAN, 40]
    limits = [PORE, {"sensor": "pore_kPa", "quantity": "rise", "warning": 30}]
    assert gauge(table(pore_kPa=values), limits)["level"].iloc[-1] == "no_data"


def test_a_loggers_zero_is_no_drawdown():
    level = noisy(np.full(40, 170.0), 0.01) * (np.arange(40) != 35)
    assert "W" not in letters(gauge(table(reservoir_level_m=level), FALL))


@pytest.mark.parametrize(
    ("sensor", "values", "limit"),
    [
        ("groundwater_depth_m", [12, 11, 9, 7], {"watch": 10, "alarm": 8}),
        ("groundwater_depth_m", [12, 11, 9, 7], {"watch": "1000 cm", "alarm": 8, "below": True}),
        ("suction_kPa", [-40, -30, -15, -2], {"watch": "-20 kPa", "alarm": "-50 hPa"}),
    ],
)
def test_a_value_may_be_dangerous_when_low_or_negative(sensor, values, limit):
    rows = gauge(table(**{sensor: values}), {"sensor": sensor, **limit})
    assert letters(rows) == "-.wA"
    assert rows["value"].tolist() == values


def test_a_value_has_no_period_and_may_have_no_unit():
    last = gauge(table(suction=[-40, -30, -15]), {"sensor": "suction", "watch": -20}).iloc[-1]
    assert last["reason"] == "suction is -15, past the limit of -20."
    assert np.isnan(last["period"])
    silent = gauge(table(suction=[-40, -30, -35] + [NAN] * 5), {"sensor": "suction", "watch": -20})
    assert silent["reason"].iloc[-1] == "No reading since 2024-01-03. It may have changed since."
    low = {"sensor": "depth", "watch": 10, "below": True}
    assert gauge(table(depth=[12, 9]), low)["reason"].iloc[-1].startswith("depth is 9, down to")


def test_a_small_blip_is_taken_as_it_was_read():
    level = 170 + 0.01 * (np.arange(40) % 2) + 0.09 * (np.arange(40) == 35)
    assert gauge(table(reservoir_level_m=level), FALL)["value"].iloc[36] == pytest.approx(0.1)


def test_a_lone_reading_of_rain_counts_in_full():
    assert gauge(table(rain_mm=[130.0]), RAIN)["value"].tolist() == [130]
    assert gauge(table(rain_mm=[NAN, NAN]), RAIN)["value"].isna().all()


def stations(**by_station):
    return pd.concat(table(**own).assign(station=name) for name, own in by_station.items())


def test_a_repeated_gauge_is_one_row_and_counts_once():
    rain = [0.0] * 10 + [30, 30, 30]
    readings = stations(A={"rain_mm": rain}, B={"rain_mm": [*rain[:-1], NAN]})
    rows = gauge(readings, RAIN, min_stations=2, station_limits={"B": RAIN | {"warning": 80}})
    newest = rows.groupby("station").last()
    assert newest["level"].to_dict() == {"B rain_mm": "warning", "rain_mm": "watch"}
    assert newest["value"].tolist() == [90, 90]
    alone = gauge(readings, None, station_limits={"B": RAIN})
    assert set(alone["station"]) == {"B rain_mm"}


def test_piezometers_that_differ_each_have_a_row():
    levels = {"A": [50, 55, 65], "B": [50, 40, 41], "C": [NAN] * 3}
    readings = stations(**{name: {"pore_kPa": own} for name, own in levels.items()})
    newest = gauge(readings, PORE).groupby("station").last()
    assert newest["level"].to_dict() == {"A pore_kPa": "watch", "B pore_kPa": "normal"}
    assert set(gauge(readings, PORE, as_of="2024-01-01")["station"]) == {"pore_kPa"}
    assert set(gauge(readings, None, station_limits={"A": PORE})["station"]) == {"A pore_kPa"}
    assert set(gauge(readings.assign(pore_kPa=NAN), PORE)["station"]) == {"pore_kPa"}
    apart = pd.concat([readings[:3], readings[3:6].shift(freq="1h")])
    assert set(gauge(apart, PORE)["station"]) == {"A pore_kPa", "B pore_kPa"}


def test_a_lone_stations_own_limits_are_the_gauges():
    rows = gauge(table(pore_kPa=[50, 55]), PORE, station_limits={"x_mm": PORE | {"watch": 52}})
    assert (set(rows["station"]), letters(rows)) == ({"pore_kPa"}, "-w")


def test_gauges_change_nothing_at_the_stations_and_need_no_limits_there():
    readings = table(rain_mm=[0] * 20 + [130] * 2)
    plain, alerts = assess_alerts(readings, "x_mm"), assess_alerts(readings, "x_mm", limits=RAIN)
    pd.testing.assert_frame_equal(
        alerts.loc[plain.index, plain.columns], plain, check_categorical=False
    )
    assert gauge(readings, RAIN, rules="limits")["level"].iloc[-1] == "warning"


@pytest.mark.parametrize(
    ("limit", "words"),
    [
        (RAIN | {"sensor": "rian_mm"}, "names 'rian_mm', but the sensors are"),
        (RAIN | {"quantity": "fall"}, "is summed"),
        (RAIN | {"watch": "5 kPa"}, "whose unit is mm"),
        (RAIN | {"watch": 200}, "above 0 and rise"),
        (RAIN | {"below": True}, "below is for a value"),
        (RAIN | {"alram": 300}, "the levels are"),
        ([RAIN, RAIN | {"period": "72h"}], "twice"),
        ({"sensor": "water_depth_m", "period": "3D", "watch": 1}, "must be rise or fall"),
        ({"sensor": "water_depth_m", "watch": 1}, "is a depth"),
        ({"sensor": "water_depth_m", "watch": NAN}, "must be a number"),
        ({"sensor": "rain_mm", "watch": "5 mm/fortnight"}, "cannot be a limit"),
    ],
)
def test_a_wrong_limit_is_refused(limit, words):
    with pytest.raises(ValueError, match=words):
        gauge(table(rain_mm=[0.0] * 5, water_depth_m=[3.0] * 5), limit)


@pytest.mark.parametrize("rate", ["30 cm/day", "2.1 m per week"])
def test_limits_in_force_lists_sensors_in_their_units(rate):
    limits = [{"alarm": 10}, FALL | {"period": "2D", "warning": rate}]
    plan = limits_in_force(["A"], limits)
    assert plan[["sensor", "quantity", "limit"]].to_numpy().tolist() == [
        [None, "velocity", 10],
        ["reservoir_level_m", "fall", 0.6],
    ]


@pytest.mark.parametrize("name", ["piezometer_mm", "groundwater_depth_m", "pore_kPa"])
def test_a_water_level_as_the_target_is_no_movement(name):
    readings = table(**{name: 100 - np.log(100 - np.arange(95)) * 50})
    last = assess_alerts(readings, name).iloc[-1]
    assert last["level"] == "no_data"
    assert last["reason"].startswith("The rate of change is")
    alerts = assess_alerts(readings, name, limits={"sensor": name, "watch": 0, "below": False})
    assert alerts.groupby("station")["level"].last().to_dict() == {
        name: "normal",
        f"{name} reading": "watch",
    }
    assert (
        assess_alerts(declare(readings, roles={name: "movement"}), name)["level"].iloc[-1]
        == "alarm"
    )


@pytest.mark.parametrize("name", ["head_scarp_mm", "reservoir_gnss_m", "temp_corrected_mm"])
def test_a_name_that_may_be_a_movements_keeps_its_guards(name):
    readings = table(**{name: -np.log(100 - np.arange(95)) * 50})
    assert assess_alerts(readings, name)["level"].iloc[-1] == "alarm"


@pytest.mark.parametrize("seed", range(4))
def test_no_row_depends_on_a_later_reading(seed):
    rng = np.random.default_rng(seed)
    n = 80
    readings = table(
        rain_mm=rng.exponential(40, n) * (rng.random(n) < 0.4),
        pore_kPa=55 + rng.normal(0, 1, n).cumsum() + 60 * (rng.random(n) < 0.08),
    )
    readings = readings.mask(rng.random(readings.shape) < 0.1)
    readings.index = readings.index[0] + pd.to_timedelta(
        rng.choice([3, 24, 24, 90], n).cumsum(), "h"
    )
    limits = [RAIN, PORE, {"sensor": "pore_kPa", "quantity": "fall", "period": "2D", "warning": 3}]
    whole = gauge(readings, limits)
    for stop in (1, 2, 3, *rng.integers(4, n, 5)):
        early = gauge(readings[:stop], limits)
        late = whole[whole.index <= readings.index[stop - 1]]
        # Silence always has a row at the last time, as it has at a station.
        is_read = early["value"].notna().to_numpy()
        columns = ["level", "reason", "health", "value"]
        assert (
            early[is_read][columns].to_numpy().tolist()
            == late.dropna(subset="value")[columns].to_numpy().tolist()
        )


@pytest.mark.parametrize(("fallen", "total"), [(50.0, 150), (NAN, 100)])
def test_expected_rain_is_announced_at_a_gauge_that_has_hardly_been_read(fallen, total):
    readings = table(rain_mm=[fallen])
    [own] = GaugeFinder(resolve(readings), pd.Index(["x_mm"])).find(RAIN, None)
    expected = pd.Series([100.0, 0.0], pd.date_range("2024-01-02", periods=2))
    assert announce(own, "storm", expected, readings.index[0]).value == total
