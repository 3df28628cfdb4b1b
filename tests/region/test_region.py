import json
from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.ndimage import gaussian_filter

from slopecast.datasets import simulate_region
from slopecast.io import Points
from slopecast.region import _analysis, _scan, analyse_region

SIDE = 20
DATES = pd.date_range("2020-01-03", periods=100, freq="12D", name="date")
YEARS = ((DATES - DATES[-1]).days / 365.25).to_numpy()
ROW, COLUMN = np.divmod(np.arange(SIDE**2), SIDE)
PATCH = np.hypot(ROW - 6, COLUMN - 12) < 3
SPEED_UP = np.maximum(YEARS + 0.8, 0) ** 2 * 40


def scene(seed=0, west=7.0):
    """Still ground on a grid, under an atmosphere of blobs as large as the patch."""
    rng = np.random.default_rng(seed)
    air = gaussian_filter(rng.normal(size=(SIDE, SIDE, len(DATES))), (2.5, 2.5, 0), mode="wrap")
    moved = 3 * air.reshape(SIDE**2, -1) / air.std() + rng.normal(0, 1.5, (SIDE**2, len(DATES)))
    moved += 3 * np.sin(2 * np.pi * YEARS)
    table = pd.DataFrame(
        {
            "id": [f"p{k}" for k in range(SIDE**2)],
            "longitude": (west + COLUMN * 7e-4 + 180) % 360 - 180,
            "latitude": 45 + ROW * 5e-4,
        }
    )
    return Points(DATES, moved.astype(np.float32), "mm", table)


def in_order(region):
    return region.stations.set_index("station").loc[region.points.table["id"]]


def test_simulated_areas_are_found_and_nothing_else():
    points, truth = simulate_region(3000, 120, n_areas=3, acceleration=(60, 300))
    region = analyse_region(points)
    stations = in_order(region)
    assert region.areas["kind"].value_counts().to_dict() == {"speed-up": 3, "jump": 3}
    speeding_up = stations["area"].isin(region.areas.query("kind == 'speed-up'")["area"])
    pairs = pd.crosstab(stations["area"].where(speeding_up, 0).to_numpy(), truth["area"])
    assert pairs.shape == (4, 4)
    assert pairs.max().sum() > 0.99 * len(points)
    is_steady = (truth["area"] == 0).to_numpy()
    misses = (stations["velocity"].to_numpy() - truth["velocity"]) / stations[
        "velocity_error"
    ].values
    assert np.mean(np.abs(misses[is_steady]) < 2) > 0.9


@pytest.mark.parametrize(("sign", "west"), [(1, 7.0), (-1, 179.992)])
def test_an_area_is_found_either_way_and_across_the_date_line(sign, west):
    points = scene(west=west)
    points.displacement[PATCH] += sign * SPEED_UP
    region = analyse_region(points)
    (area,) = region.areas.itertuples()
    stations = in_order(region)
    assert np.sum(stations["area"].notna() != PATCH) <= 2
    assert (stations["level"][stations["area"].notna()] >= "watch").all()
    assert 25 < sign * area.recent_velocity < 75
    assert 200 < area.length_m < 450
    assert region.level >= "watch"
    assert region.stations["area"][0] == 1


@pytest.mark.parametrize(("back", "size"), [(1, 100), (2, 28), (4, -40), (25, -55)])
def test_a_patch_that_jumped_is_an_area_until_it_is_acknowledged(back, size):
    points = scene(back)
    points.displacement[PATCH, -back:] += size
    region = analyse_region(points)
    (area,) = region.areas.itertuples()
    assert (area.kind, area.level, area.onset) == ("jump", "watch", DATES[-back])
    assert area.jump == pytest.approx(size, abs=4)
    assert ("unwrapping" in area.reason) == (size in (28, -55))
    assert np.array_equal(in_order(region)["area"].notna(), PATCH)
    for signed, count in ((DATES[-back - 1], 1), (DATES[-1], 0)):
        assert len(analyse_region(points, alert_rules={"acknowledged": signed}).areas) == count


def test_a_jump_of_over_a_year_ago_is_no_area():
    points = scene()
    points.displacement[PATCH, -35:] += 100
    assert analyse_region(points).level == "normal"


@pytest.mark.parametrize("back", [1, 2, 5])
def test_a_noisy_acquisition_raises_nothing_and_is_reported(back):
    points = scene()
    points.displacement[:, -back] += 6 * scene(9).displacement[:, 0] + 15
    region = analyse_region(points)
    assert region.level == "normal"
    assert any(f"{DATES[-back]:%Y-%m-%d}" in note for note in region.notes)


def test_a_lone_point_that_runs_away_keeps_its_level_but_is_no_area():
    points = scene()
    points.displacement[77] -= 400 * np.exp(6 * YEARS)
    region = analyse_region(points)
    assert region.areas.empty
    assert region.stations["station"][0] == "p77"
    assert region.level >= "warning"
    assert (region.stations["level"][1:] == "normal").all()


def test_a_whole_scene_that_moves_is_an_area_and_says_so():
    points = scene()
    points.displacement[:] += SPEED_UP
    region = analyse_region(points)
    assert region.areas["points"][0] > 0.95 * len(points)
    assert any("reference point" in note for note in region.notes)


def test_an_area_that_has_lost_its_newest_readings_stays_raised():
    points = scene()
    points.displacement[PATCH] += 3 * SPEED_UP
    points.displacement[PATCH, -6:] = np.nan
    points.displacement[0] = np.nan
    points.displacement[1, 50:] = np.nan
    stations = in_order(analyse_region(points))
    assert (stations["level"][PATCH] >= "watch").all()
    assert (stations["health"][PATCH] == "late").all()
    assert stations["recent_velocity"][PATCH].isna().all()
    assert stations["level"][:2].tolist() == ["no_data", "no_data"]


def test_steady_creep_is_an_area_only_past_a_limit():
    points = scene()
    points.displacement[PATCH] -= 300 * YEARS
    assert analyse_region(points).level == "normal"
    for rules in ("both", "limits"):
        limits = {"limits": {"warning": 0.6}, "rules": rules}
        (area,) = analyse_region(points, alert_rules=limits).areas.itertuples()
        assert (area.level, area.points) == ("warning", PATCH.sum())
        assert_allclose(area.recent_velocity, -300, atol=10)


def test_a_station_limit_reaches_its_own_block_only(monkeypatch):
    monkeypatch.setattr(_analysis, "BLOCK_READINGS", 15_000)
    points = scene()
    points.displacement[390] += 300 * YEARS
    rules = {"station_limits": {"p390": {"alarm": 0.5}}}
    assert analyse_region(points, alert_rules=rules).stations["station"][0] == "p390"
    with pytest.raises(ValueError, match="p9999"):
        analyse_region(points, alert_rules={"station_limits": {"p9999": {"alarm": 1}}})


def test_without_coordinates_or_a_unit_all_but_areas_remain():
    points = scene()
    points.displacement[PATCH] += 3 * SPEED_UP
    bare = Points(DATES, points.displacement / 1000, None, points.table[["id"]].assign(level=1))
    region = analyse_region(bare)
    stations = in_order(region)
    assert region.areas.empty
    assert (stations["level"][PATCH] >= "watch").all()
    assert (stations["unit"] == "per year").all()
    assert (stations["file_level"] == 1).all()
    assert any("coordinates" in note for note in region.notes)


def test_as_of_hides_later_acquisitions_and_shows_a_stale_product():
    points = scene()
    points.displacement[PATCH] += 3 * SPEED_UP
    cut = replace(points, dates=DATES[:70], displacement=points.displacement[:, :70])
    then = analyse_region(points, alert_rules={"as_of": DATES[69]})
    assert_frame_equal(then.stations, analyse_region(cut).stations)
    assert then.level == "normal"
    assert analyse_region(cut, alert_rules={"as_of": DATES[-1]}).level == "no_data"


def test_a_level_that_has_not_changed_keeps_its_start():
    points = scene()
    points.displacement[PATCH] += SPEED_UP
    first = analyse_region(points).stations.iloc[0]
    before = {first["station"]: {"level": first["level"], "health": "ok", "since": "2020-05-05"}}
    second = analyse_region(points, previous=json.loads(json.dumps(before))).stations
    assert second["since"][0] == pd.Timestamp("2020-05-05")
    assert second["previous_level"].count() == 1


def test_too_few_dates_are_refused_and_a_failed_forecast_costs_no_level():
    points = scene()[:20]
    with pytest.raises(ValueError, match="needs 3 readings"):
        analyse_region(points, alert_rules={"as_of": DATES[1]})
    region = analyse_region(points, horizon=2, alert_rules={"as_of": DATES[2]})
    assert region.forecast is None
    assert "There is no forecast" in region.problems[0]
    assert region.stations["velocity"].notna().all()


def test_forecasts_follow_each_point_and_any_workers_give_the_same(monkeypatch):
    monkeypatch.setattr(_analysis, "BLOCK_READINGS", 6000)
    monkeypatch.setattr(_analysis, "LEAST_SHARED_BLOCKS", 1)
    monkeypatch.setattr(_analysis, "BACKTEST_POINTS", 4)
    monkeypatch.setattr(_analysis, "FITTED_POINTS", 10)
    points = scene()[:150]
    points.displacement[PATCH[:150]] -= 300 * YEARS + 2 * SPEED_UP
    points.displacement[0] = np.nan
    days = pd.date_range("2020", "2024")
    rain = pd.DataFrame({"rain_mm": np.random.default_rng(0).gamma(0.3, 8, len(days))}, days)
    serial = analyse_region(points, horizon=3, triggers=rain)
    assert not serial.problems
    assert "too few readings to forecast 1 point." in serial.notes[-1]
    assert len(serial.forecast) == 3 * 149
    stations = in_order(serial)
    assert (stations["forecast_date"][1:] == DATES[-1] + pd.Timedelta(days=36)).all()
    moves = stations["forecast"] - points.displacement[:, -1]
    assert -60 < moves[PATCH[:150]].mean() < -25
    assert serial.backtest["station"].nunique() == 4

    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, **local)
    with cluster, Client(cluster), joblib.parallel_config("dask"):
        on_dask = analyse_region(points, horizon=3, triggers=rain, n_jobs=2)
    for name in ("stations", "areas", "forecast", "backtest"):
        assert_frame_equal(getattr(on_dask, name), getattr(serial, name), check_exact=True)


@pytest.mark.parametrize("count", [11, 16])
def test_a_short_record_clears_nothing_that_runs_away(count):
    whole = scene()
    points = replace(whole, dates=DATES[:count], displacement=whole.displacement[:, :count].copy())
    runaway = 150 * np.exp(np.arange(1 - count, 1) / 1.3)
    points.displacement[PATCH] += runaway
    points.displacement[350] -= runaway
    region = analyse_region(points)
    assert (in_order(region)["level"][PATCH] >= "warning").all()
    assert in_order(region)["level"]["p350"] >= "watch"
    assert len(region.areas) == 1


def test_the_forecast_does_not_start_from_a_noisy_acquisition(monkeypatch):
    monkeypatch.setattr(_analysis, "BACKTEST_POINTS", 2)
    monkeypatch.setattr(_analysis, "FITTED_POINTS", 10)
    points = scene()[:40]
    points.displacement[:, -1] += 18
    forecast = analyse_region(points, horizon=1).forecast
    assert abs(forecast["forecast"].mean()) < 3


def test_many_areas_do_not_take_each_other_for_noise():
    points = scene()
    places = np.arange(len(points))
    points.table["latitude"] = 45 + places // 8 * 0.01
    points.table["longitude"] = 7 + places % 8 * 1e-4
    rates = np.random.default_rng(0).uniform(2, 10, 50) * np.tile([1, -1], 25)
    still = replace(scene(1), table=scene().table.assign(id=lambda table: "s" + table["id"]))
    both = Points(
        DATES,
        np.vstack(
            [points.displacement + np.outer(rates.repeat(8), SPEED_UP), *[still.displacement] * 2]
        ),
        "mm",
        pd.concat(
            [points.table, still.table, still.table.assign(id=places.astype(str))],
            ignore_index=True,
        ),
    )
    assert analyse_region(both).stations["area"].count() > 0.95 * len(points)


@pytest.mark.parametrize("sizes", ["tapering", "random"])
def test_a_scene_cut_tightly_around_a_slide_does_not_hide_it(sizes):
    points = scene()
    share = np.exp(-((np.hypot(ROW - 10, COLUMN - 10) / 9) ** 2))
    if sizes == "random":
        share = np.random.default_rng(0).uniform(0, 1, len(points))
    points.displacement[:] += np.outer(4 * share, SPEED_UP)
    stations = in_order(analyse_region(points))
    assert (stations["level"][share > 0.5] >= "watch").mean() > 0.95
    assert stations["area"][share > 0.5].count() > 0.9 * np.sum(share > 0.5)


@pytest.mark.parametrize("is_bare", [True, False])
def test_slides_with_still_or_bare_ground_between_them_stay_apart(is_bare):
    points = scene()
    western, eastern = (np.hypot(ROW - 10, COLUMN - column) < 2.5 for column in (5, 14))
    points.displacement[western] += 3 * SPEED_UP
    points.displacement[eastern] += 2 * SPEED_UP
    areas = analyse_region(points[western | eastern | (ROW < 2) | (not is_bare)]).areas
    assert areas["points"].tolist() == pytest.approx([western.sum(), eastern.sum()], abs=1)
    assert_allclose(areas["recent_velocity"], [192, 128], rtol=0.15)


def test_an_areas_points_carry_its_speed_each_by_its_share():
    points = scene()
    points.displacement[PATCH] += np.outer(np.where(ROW[PATCH] < 6, 4, 2), SPEED_UP)
    region = analyse_region(points)
    speeds = in_order(region)["recent_velocity"]
    assert_allclose(speeds[PATCH].mean(), region.areas["recent_velocity"], rtol=0.02)
    assert_allclose(speeds[PATCH].groupby(ROW[PATCH] < 6).mean(), [128, 256], rtol=0.15)


def test_ground_that_has_slowed_is_not_said_to_have_sped_up():
    points = scene()
    points.displacement[PATCH] += np.interp(YEARS, [-1.3, -0.5, 0], [0, 160, 190])
    region = analyse_region(points)
    assert "then slowed to" in region.areas["reason"][0]
    assert not region.stations["reason"].str.contains("sped up", case=False).any()


def test_a_slight_change_of_the_whole_scene_is_a_note_and_hides_no_slide():
    points = scene()
    points.displacement[:] = 0.3 * points.displacement + 6 * np.maximum(YEARS + 1.5, 0)
    points.displacement[PATCH] += SPEED_UP
    region = analyse_region(points)
    assert np.sum((in_order(region)["level"] > "normal") != PATCH) <= 2
    assert any("reference point" in note for note in region.notes)


def test_a_lone_point_needs_several_dates_past_a_limit():
    points = scene()
    points.displacement[77, -1:] += 60
    points.displacement[177, -2:] += [30, 60]
    points.displacement[277, -4:] += [30, 60, 90, 120]
    levels = in_order(analyse_region(points, alert_rules={"limits": {"alarm": 1.5}}))["level"]
    assert levels[["p77", "p177", "p277"]].tolist() == ["watch", "watch", "alarm"]


def test_a_failure_after_yearly_surges_is_an_area_at_warning():
    points = scene()
    surges = 27 * (np.floor(YEARS + 0.6) + np.minimum((YEARS + 0.6) % 1 * 6, 1))
    failing = np.maximum(YEARS, -0.4)
    points.displacement[PATCH] += surges - 25 * np.log(0.03 - failing)
    assert analyse_region(points).areas["level"].max() >= "warning"


def test_sparing_the_calm_points_their_guards_changes_no_level(monkeypatch):
    points, _ = simulate_region(600, 120)
    points.displacement[5, -9:] = points.displacement[5, -10]
    spared = in_order(analyse_region(points))
    monkeypatch.setattr(_analysis, "may_be_raised", lambda moved, *_: np.ones(len(moved), bool))
    judged = in_order(analyse_region(points))
    assert spared["own_level"].count() < len(points) / 3
    columns = ["level", "health", "area", "recent_velocity"]
    assert_frame_equal(spared[columns], judged[columns])


@pytest.mark.parametrize(("lead", "level"), [(None, "warning"), (0.03, "alarm"), (0.1, "alarm")])
def test_a_strong_acceleration_is_an_alarm_only_if_it_grows(lead, level):
    points = scene()
    points.displacement[PATCH] += 150 * np.maximum(YEARS + 1, 0) ** 2
    if lead:
        points.displacement[PATCH] -= 150 * np.log(lead - np.maximum(YEARS, -0.7))
    region = analyse_region(points)
    assert (region.stations["own_level"] == "alarm").sum() >= 3
    assert region.level == region.areas["level"][0] == level


def test_a_part_of_a_steady_area_that_runs_away_is_an_alarm():
    points = scene()
    points.displacement[ROW < 8] += 60 * np.maximum(YEARS + 1, 0) ** 2
    points.displacement[[62, 63, 82]] -= 40 * np.log(0.03 - np.maximum(YEARS, -0.7))
    assert analyse_region(points).level == "alarm"


def test_fitting_only_the_suspect_neighbourhoods_changes_no_area(monkeypatch):
    points, _ = simulate_region(1500, 120, n_areas=3, acceleration=(20, 60))
    areas = analyse_region(points).areas
    monkeypatch.setattr(_scan, "SUSPECT_NOISES", 0)
    assert (areas["kind"] == "speed-up").any()
    assert_frame_equal(analyse_region(points).areas, areas)


@pytest.mark.parametrize("sign", [1, -1])
def test_quiet_points_that_follow_a_drifting_reference_are_not_raised(sign):
    points = scene()
    points.displacement[:] = 0.1 * points.displacement + sign * 7 * np.maximum(YEARS + 1.2, 0)
    assert analyse_region(points).level == "normal"


def test_a_slide_among_points_that_read_exactly_zero_is_found():
    points = scene()
    points.displacement[:] = np.outer(PATCH, 3 * SPEED_UP)
    (area,) = analyse_region(points).areas.itertuples()
    assert area.points == PATCH.sum()
    assert_allclose(area.recent_velocity, 192, rtol=0.1)
