"""Stations on stable ground."""

import numpy as np
import pandas as pd
import pytest

from slopecast import assess_alerts
from slopecast.alerts import relative_to
from slopecast.records import resolve

N = 120
DAYS = np.arange(N)
STILL = np.zeros(N)
STEP = 40.0 * (DAYS >= 80)
DRIFT = 8.0 * np.maximum(DAYS - 80, 0)
PLAN = {"watch": 3, "warning": 5, "alarm": 15}
SAID = "the instrument or base has moved"


def site(slope=STILL, base=STILL, seed=0, hours=0, **references):
    """Three stations on the slope, and references that each add their own movement."""
    rng = np.random.default_rng(seed)
    own = dict.fromkeys("ABC", slope + 0.1 * DAYS) | (references or {"R1": STILL, "R2": STILL})
    dates = pd.date_range("2024", periods=N)
    return pd.concat(
        pd.DataFrame(
            {"station": name, "x_mm": 500 + moved + base + rng.normal(0, 0.3, N)},
            dates + pd.Timedelta(hours=hours * k),
        )
        for k, (name, moved) in enumerate(own.items())
    )


def references(table):
    return sorted({*table["station"]} - {*"ABC"})


def judged(table, target="x_mm", **options):
    return assess_alerts(table, target, limits=PLAN, reference=references(table), **options)


def shift(table, name="A", **options):
    relative = relative_to(resolve(table), "x_mm", references(table), **options).site.frame
    return (table["x_mm"] - relative["x_mm"].to_numpy())[table["station"] == name].to_numpy()


@pytest.mark.parametrize("base", [STEP, -STEP, DRIFT])
def test_a_moved_base_is_said_and_raises_nothing(base):
    table = site(base=base)
    assert assess_alerts(table, "x_mm", limits=PLAN)["level"].max() >= "warning"
    alerts = judged(table)
    assert alerts["level"].max() == "normal"
    np.testing.assert_allclose(shift(table), base, atol=1.5)
    day = alerts[alerts["date"] == "2024-03-23"].set_index("station")
    assert day["reason"].str.contains(SAID).all()
    assert day["health"].tolist() == ["ok"] * 3 + ["jump"] * 2
    assert not alerts["reason"][alerts["date"] < "2024-03-21"].str.contains(SAID).any()
    assert (SAID in alerts["reason"].iloc[-1]) == (base is DRIFT)


def test_movement_under_a_moving_base_shows():
    newest = judged(site(slope=DRIFT, base=-DRIFT)).groupby("station").last()
    assert (newest["level"][:3] >= "warning").all()
    assert newest["velocity"][:3].tolist() == pytest.approx([8] * 3, abs=1.5)


SPIKES = 60.0 * (DAYS % 9 == 0)
NOISE = np.random.default_rng(5).normal(0, 20, N)
SILENT = np.where(DAYS < 70, 0, np.nan)


@pytest.mark.parametrize("slope", [DRIFT, STEP])
@pytest.mark.parametrize("fault", [STILL, SPIKES, NOISE, SILENT, DRIFT, STEP])
@pytest.mark.parametrize("n_sound", [1, 2])
def test_one_bad_reference_changes_no_other_stations_rows(slope, fault, n_sound):
    table = site(slope, R0=fault, **{f"R{k + 1}": STILL for k in range(n_sound)})
    assert not shift(table).any()


@pytest.mark.parametrize("fault", [SPIKES, NOISE, DRIFT, STEP])
def test_a_lone_reference_explains_no_lasting_movement(fault):
    table = site(DRIFT, R1=fault)
    pd.testing.assert_frame_equal(judged(table), assess_alerts(table, "x_mm", limits=PLAN))


@pytest.mark.parametrize("others", [{}, {"R2": SILENT}, {"R2": np.full(N, np.nan)}])
def test_a_lone_reference_explains_a_step_that_all_share_once_it_has_stayed(others):
    table = site(base=STEP, R1=STILL, **others)
    np.testing.assert_allclose(shift(table), 40 * (DAYS > 80), atol=1.5)
    assert judged(table)["level"].max() == "watch"


def test_stations_that_were_not_read_do_not_vote_on_a_step():
    table = site(base=STEP, R1=STILL)
    table.loc[table["station"].isin([*"BC"]) & (table.index > "2024-03-01"), "x_mm"] = np.nan
    assert shift(table)[-1] == pytest.approx(40, abs=1.5)


def test_two_of_three_are_enough():
    np.testing.assert_allclose(
        shift(site(base=STEP, R0=-DRIFT, R1=STILL, R2=STILL)), STEP, atol=1.5
    )


def test_a_reference_that_was_knocked_long_ago_vouches_for_nothing():
    assert np.abs(shift(site(DRIFT, R1=300.0 * (DAYS > 30), R2=DRIFT))).max() < 1.5


def test_a_step_in_the_middle_of_a_round_is_found():
    table = site(base=STEP, hours=2)
    table.loc[(table["station"] == "R2") & (table.index.day_of_year == 80), "x_mm"] += 40
    table.loc[table.index.day_of_year == 60, "x_mm"] = np.nan
    assert shift(table)[-30:] == pytest.approx(40, abs=1.5)
    assert judged(table)["level"].max() <= "watch"


def test_a_reference_that_wanders_within_its_noise_keeps_its_origin():
    slow = 0.1 * np.maximum(DAYS - 20, 0)
    assert shift(site(base=slow))[-1] == pytest.approx(slow[-1], abs=1.5)


@pytest.mark.parametrize("seed", range(5))
def test_references_that_wander_apart_show_no_move(seed):
    noise = np.random.default_rng(seed).normal(0, 2, (2, N))
    first, second = (pd.Series(one).ewm(alpha=0.2, adjust=False).mean() * 3 for one in noise)
    assert not shift(site(R1=first.to_numpy(), R2=second.to_numpy())).any()


def test_components_are_taken_apart():
    table = site(base=STEP).assign(y_mm=site(DRIFT, -STEP, seed=1)["x_mm"].to_numpy())
    newest = judged(table, ["x_mm", "y_mm"]).groupby("station").last()
    assert newest["level"].tolist() == ["warning"] * 3 + ["normal"] * 2


def test_a_frozen_sensor_and_a_loggers_zero_stay_what_they_are():
    table = site(base=DRIFT)
    is_late = table.index > "2024-04-10"
    table.loc[(table["station"] == "A") & is_late, "x_mm"] = 777.0
    table.loc[(table["station"] == "B") & (table.index == table.index.max()), "x_mm"] = 0.0
    assert judged(table).groupby("station")["health"].last()[:2].tolist() == ["stuck", "late"]


def test_an_offset_declared_everywhere_is_not_taken_out_twice():
    assert not shift(site(base=STEP), offsets=["2024-03-21"]).any()


def test_a_table_is_made_relative_only_once():
    once = relative_to(resolve(site(base=STEP)), "x_mm", ["R1", "R2"]).site
    assert relative_to(once, "x_mm", ["R1", "R2"]).site is once
    assert relative_to(resolve(site()[:N]), "x_mm", None).site.frame.attrs == {}


def test_references_without_readings_change_nothing():
    assert not shift(site(DRIFT, R1=np.full(N, np.nan))).any()


@pytest.mark.parametrize(
    ("names", "words"), [("R9", "stations are"), ([*"ABC", "R1", "R2"], "Every")]
)
def test_wrong_references_are_refused(names, words):
    with pytest.raises(ValueError, match=words):
        assess_alerts(site(), "x_mm", reference=names)


@pytest.mark.parametrize("seed", range(4))
def test_no_row_depends_on_a_later_reading(seed):
    rng = np.random.default_rng(seed)
    base = (rng.normal(0, 30, N) * (rng.random(N) < 0.05)).cumsum() + seed % 2 * DRIFT
    own = {"R1": STILL, "R2": np.where(rng.random(N) < 0.3, np.nan, 0)}
    table = site(DRIFT, base, seed, hours=seed, **dict(list(own.items())[: 1 + (seed > 0)]))
    columns = ["station", "date", "level", "reason", "health", "velocity"]
    whole = judged(table).dropna(subset="velocity")[columns]
    for day in rng.integers(2, N, 5):
        stop = table.index[0] + pd.Timedelta(days=day, hours=5)
        early = judged(table[table.index <= stop]).dropna(subset="velocity")[columns]
        assert early.to_numpy().tolist() == whole[whole["date"] <= stop].to_numpy().tolist()


def test_a_station_that_is_seldom_read_hears_of_a_moved_base_at_its_next_reading():
    table = site(base=STEP)
    table = table[(table["station"] != "A") | (table.index.day == 1)]
    alerts = judged(table, stale_after="60D").query("station == 'A'")
    assert alerts["reason"].str.contains(SAID).tolist() == [False, False, False, True]


def test_a_moved_base_does_not_hide_that_a_reference_is_silent():
    table = site(base=STEP, R1=STILL, R2=STILL, R3=STILL)
    table = table[(table["station"] != "R3") | (table.index < "2024-03-01")]
    alerts = judged(table, as_of="2024-03-24").drop_duplicates("station", keep="last")
    assert alerts.set_index("station")["health"][["R1", "R3"]].tolist() == ["jump", "late"]
