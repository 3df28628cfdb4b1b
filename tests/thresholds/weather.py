"""Simulated records whose threshold is known."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

SLOW, FAST, LIMIT = 0.5, 5.0, 3.0


def weather(seed=0, n=1500, step="D"):
    """Return seasonal rain, and a reservoir that wanders."""
    rng = np.random.default_rng(seed)
    dates = pd.date_range("2010-01-01", periods=n, freq=step, name="date")
    rain = rng.gamma(0.4, 10, n) * (1 + 0.8 * season(dates))
    level = 150 + lfilter([0.5], [1, -1.75, 0.765], rng.normal(size=n))
    return pd.DataFrame({"rain_mm": rain, "reservoir_m": level}, dates)


def season(dates):
    return np.cos(2 * np.pi * dates.day_of_year.to_numpy() / 365.25)


def moving(table, is_fast, noise=0.3):
    """Add a slope that is fast in these steps."""
    days = table.index.to_series().diff().bfill().dt.total_seconds() / 86_400
    speed = np.where(is_fast, FAST, SLOW) + np.random.default_rng(1).normal(0, noise, len(table))
    return table.assign(x_mm=(speed * days).cumsum())


def wet(table, period=9, size=65):
    return table["rain_mm"].rolling(period).sum() > size


def drawn_down(table, period=5, size=7):
    return -table["reservoir_m"].diff(period) > size


def seasonal_only(seed, n=1500, step="D"):
    """Return a slope that moves in long spells in the wet season, whatever the rain."""
    table = weather(seed, n, step)
    spells = lfilter([0.1], [1, -0.97], np.random.default_rng([seed, 1]).normal(size=n))
    return moving(table, season(table.index) + spells > 0.9)
