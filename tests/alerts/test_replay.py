"""The site's episodes in a replay, and candidates for its limits."""

import numpy as np
import pandas as pd
import pytest

from slopecast import replay_alerts

RAIN = {"sensor": "rain_mm", "period": "3D"}


def troubled_site(seed):
    """Surges, spikes, jumps, gaps and freezes, at three stations."""
    rng = np.random.default_rng(seed)
    n = 250
    dates = pd.date_range("2024", periods=n)
    rain = np.where(rng.random(n) < 0.05, np.nan, rng.exponential(25, n) * (rng.random(n) < 0.2))
    parts = []
    for name in "ABC":
        surge = rng.uniform(2, 60) * np.exp(-(((np.arange(n) - rng.uniform(90, 150)) / 12) ** 2))
        steps = 0.2 + surge + rng.normal(0, 30, n) * (rng.random(n) < 0.01)
        values = rng.normal(steps.cumsum(), 0.4) + 40 * (rng.random(n) < 0.02)
        start = rng.integers(20, n - 30)
        values[start : start + 15] = rng.choice([np.nan, values[start]])
        parts.append(pd.DataFrame({"station": name, "x_mm": values, "rain_mm": rain}, dates))
    return pd.concat(parts)


def rows_of(table, candidate):
    own = table[table["candidate"] == candidate]
    return own.drop(columns="candidate").reset_index(drop=True)


OPTIONS = [
    {},
    {"rules": "limits"},
    {"min_stations": 2, "persistence": 2},
    {"acknowledged": ["2024-05-20", "2024-06-30"], "as_of": "2024-08-01"},
    {"station_limits": {"B": {"alarm": 12}}},
]


@pytest.mark.parametrize("seed", range(len(OPTIONS)))
def test_a_candidate_equals_a_separate_run(seed):
    table, options = troubled_site(seed), {"events": ["2024-05-05", "2024-08-30"], **OPTIONS[seed]}
    plan = {"speed": {"warning": 20}, "rain": RAIN | {"watch": 50}}
    candidates = {
        "speed": {"watch": 1, "warning": 5, "alarm": "3 cm/day"},
        "rain": RAIN | {"period": "72h", "warning": 30, "alarm": 70},
        "week": {"quantity": "displacement", "period": "7D", "alarm": 30},
        "day": RAIN | {"period": "1D", "alarm": 40},
    }
    replay = replay_alerts(table, "x_mm", limits=[*plan.values()], candidates=candidates, **options)
    for name, limit in candidates.items():
        alone = replay_alerts(table, "x_mm", limits=[*(plan | {name: limit}).values()], **options)
        for part in ("comparison", "episodes", "leads"):
            expected = rows_of(getattr(alone, part), "plan")
            pd.testing.assert_frame_equal(rows_of(getattr(replay, part), name), expected)


@pytest.mark.parametrize("seed", range(3))
def test_episodes_are_those_of_the_highest_level_in_the_alerts(seed):
    replay = replay_alerts(troubled_site(seed), "x_mm", limits=RAIN | {"warning": 60})
    codes = replay.alerts.assign(code=replay.alerts["level"].cat.codes)
    highest = codes.pivot(index="date", columns="station", values="code").ffill().max(axis=1)
    for code, level in enumerate(["watch", "warning", "alarm"], 2):
        is_raised = highest >= code
        starts = is_raised.index[is_raised & ~is_raised.shift(fill_value=False)]
        assert replay.episodes.query("level == @level")["start"].tolist() == starts.tolist()
        share = replay.comparison.set_index("level").loc[level, "time_raised"]
        assert share == pytest.approx(is_raised[:-1].mean())


def test_leads_misses_false_starts_and_speeds_on_a_known_record():
    rain = np.zeros(101)
    rain[[20, 60]] = 130
    dates = pd.date_range("2024", periods=101)
    table = pd.DataFrame({"x_mm": 0.5 * np.arange(101), "rain_mm": rain}, dates)
    replay = replay_alerts(
        table,
        "x_mm",
        events=dates[[24, 95]],
        limits=RAIN | {"warning": 120},
        candidates=[RAIN | {"warning": 140}],
    )
    scores = replay.comparison.query("level == 'warning'").set_index("candidate")
    columns = ["starts", "false_starts", "missed_events", "time_raised"]
    assert scores[columns].T.to_dict("list") == {
        "plan": [2, 1, 1, 0.18],
        "sensor=rain_mm period=3D warning=140": [0, 0, 2, 0],
    }
    assert scores.loc["plan", "least_lead"] == replay.events["warning_lead"][0] == 4
    episodes = replay.episodes.query("level == 'warning'")
    assert episodes[["raised_by", "duration", "is_false"]].to_numpy().tolist() == [
        ["rain_mm", 9, False],
        ["rain_mm", 9, True],
    ]
    assert replay.speeds.index.tolist() == ["x_mm"]
    assert replay.speeds.loc["x_mm", "p95"] == pytest.approx(0.5)


@pytest.mark.parametrize("candidates", [{"plan": {"alarm": 1}}, [{}], [{"alarm": -1}]])
def test_a_wrong_candidate_is_refused(candidates):
    with pytest.raises(ValueError, match="andidate"):
        replay_alerts(troubled_site(0), "x_mm", candidates=candidates)
