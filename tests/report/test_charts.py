import re

import numpy as np
import pandas as pd
import pytest

from slopecast.records import Clock
from slopecast.report._svg import Lanes, Panel, TimeAxis, number_ticks
from slopecast.report._text import chance, listed, moment, number, period
from slopecast.report._trigger_panels import _bars

CLOCK = Clock(pd.Timestamp("2024-01-01"))
MINUS = "\N{MINUS SIGN}"


def lines(panel, style):
    """Read a drawn line back as pieces of (time, value)."""
    data = re.findall(rf'class="line {style}" d="(.*?)"', panel.draw())[-1]
    pieces = []
    for piece in data.split("M")[1:]:
        x, y = np.array(re.findall(r"-?\d+", piece), float).reshape(-1, 2).cumsum(axis=0).T
        time = panel.axis.start + x / 1000 * (panel.axis.stop - panel.axis.start)
        pieces.append((time, panel.high - y / 300 * (panel.high - panel.low)))
    return pieces


def test_a_thinned_line_keeps_each_peak_and_its_newest_point_and_breaks_at_an_outage():
    time = np.linspace(0, 100, 200_000)
    values = np.random.default_rng(0).normal(0, 0.1, len(time))
    values[[31_337, 150_001, -1]] = [9, -6, 0.05]
    values[(time > 40) & (time < 50)] = np.nan
    panel = Panel(TimeAxis(CLOCK, 0, 100), "x", "mm", [values])
    panel.line(time, values, "measured")
    (before, high), (after, low) = lines(panel, "measured")
    assert len(before) + len(after) < 400
    assert (high.max(), low.min(), low[-1]) == pytest.approx((9, -6, 0.05), abs=0.04)
    assert (before[high.argmax()], before[-1], after[0]) == pytest.approx((15.67, 40, 50), abs=0.1)


def test_a_change_of_schedule_is_no_outage():
    time = np.r_[np.arange(0, 300, 30), np.arange(300, 360)].astype(float)
    panel = Panel(TimeAxis(CLOCK, 0, 360), "x", None, [time])
    panel.line(time, time, "measured")
    assert len(lines(panel, "measured")) == 1


def test_one_reading_in_alarm_shows_in_a_long_record():
    lanes = Lanes(TimeAxis(CLOCK, 0, 10_000), "Level", ["alarm"])
    lanes.fill("alarm", np.array([5000.0]), np.array([5000.01]), "lane")
    assert int(re.search(r'class="lane" d="[^h]*h(\d+)', lanes.draw())[1]) >= 5


def test_bars_lose_no_rain():
    time = np.arange(24 * 400) / 24
    rain = np.random.default_rng(0).exponential(1, len(time))
    starts, stops, amounts, length = _bars(time, rain, TimeAxis(CLOCK, 0, 400))
    assert (length, stops[-1]) == (7, time[-1])
    assert amounts.sum() == pytest.approx(rain.sum())
    assert amounts[-1] == pytest.approx(rain[-7 * 24 :].sum())
    assert stops[:-1] == pytest.approx(starts[1:])


def test_ticks_are_few_true_and_distinct_at_any_scale():
    rng = np.random.default_rng(0)
    for _ in range(500):
        size = 10 ** rng.uniform(-6, 6)
        low, most = size * rng.normal(0, 30), int(rng.integers(3, 7))
        ticks = number_ticks(low, low + size, most)
        assert 2 <= len(ticks) <= most
        for value, text in ticks:
            assert low <= value <= low + size
            assert float(text.replace(MINUS, "-")) == pytest.approx(value, abs=size * 1e-6)


@pytest.mark.parametrize("zone", [None, "Europe/Oslo"])
def test_date_ticks_fit_a_phone(zone):
    clock = Clock(pd.Timestamp("2024-03-30 17:23", tz=zone))
    for days in np.geomspace(1e-4, 3e4, 60):
        shares = [share for share, _ in TimeAxis(clock, 0, days).ticks]
        assert 1 <= len(shares) <= 6
        assert np.all(np.diff([-1e-9, *shares, 1.05]) >= 0)
    ticks = {text: share for share, text in TimeAxis(clock, 0, 366).ticks}
    new_year = (pd.Timestamp("2025", tz=zone) - clock.start) / pd.Timedelta(days=366)
    assert ticks["Jan 2025"] == pytest.approx(new_year)


def test_long_labels_are_counted_from_a_stated_base():
    drawn = Panel(TimeAxis(CLOCK, 0, 1), "x", "m", [[6_750_000.101, 6_750_000.109]]).draw()
    assert "(m from 6750000.1" in drawn


def test_wording():
    values = [0.012345, 12.0, 123456.7, -0.5, -1e-9, np.nan]
    assert list(map(number, values)) == ["0.0123", "12", "123457", f"{MINUS}0.5", "-1e-09", ""]
    lengths = [7, 1, 0.25, 10 / 1440, 1 / 1440, 1096]
    expected = ["7 days", "1 day", "6 hours", "10 minutes", "60 seconds", "3 years"]
    assert list(map(period, lengths)) == expected
    assert period(5, Clock(0.0)) == "5 units of time"
    assert list(map(chance, [0, 0.237, 1])) == ["<1%", "24%", ">99%"]
    times = ["2024-03-01", "2024-03-01 06:00", "2024-03-01 00:00:30"]
    assert [moment(pd.Timestamp(time)) for time in times] == times
    assert moment(24628.5, Clock(0.0, 1.0)).split() == ["24628.5", "s"]
    assert (listed("ab"), listed("abcde", 2)) == ("a and b", "a, b and 3 more")
