"""
See each guard at work
======================

Four simulated slopes, each raised by another of the alerts' guards.

The manual's page on alerts shows these figures. To draw them there, run this file from `docs`.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from slopecast import assess_alerts

COLOURS = {"watch": "#f5d76e", "warning": "#f39c4a", "alarm": "#d9534f"}


def draw(name, speed, noise, lines, scale="linear", **options):
    """Assess daily readings of a slope that moves at `speed`, and draw its levels behind it."""
    errors = np.random.default_rng(0).normal(0, noise, len(speed))
    table = pd.DataFrame(
        {"x_mm": speed.cumsum() + errors}, pd.date_range("2020", periods=len(speed))
    )
    alerts = assess_alerts(table, "x_mm", **options)
    days = np.arange(len(speed))
    figure = Figure(figsize=(7, 2.3), layout="constrained")
    ax = figure.subplots()
    behind = {"transform": ax.get_xaxis_transform(), "step": "mid", "linewidth": 0}
    for level, colour in COLOURS.items():
        if (alerts["level"] == level).any():
            where = (alerts["level"] == level).to_numpy(float)
            ax.fill_between(days, 0, where, color=colour, label=level, **behind)
    ax.plot(days, alerts["velocity"].abs(), color="black", linewidth=0.8, label="velocity")
    for label, height in lines.items():
        ax.axhline(height, color="gray", linestyle="--", linewidth=0.8)
        ax.annotate(label, (0.01, height), xycoords=ax.get_yaxis_transform(), va="bottom")
    ax.set(xlabel="day", ylabel="mm a day", yscale=scale, xlim=(0, days[-1]))
    if scale == "log":
        ax.set_ylim(bottom=speed.min() / 2)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    figure.savefig(f"guard-{name}.png", dpi=90)


def surge(days, peak, width):
    """Return a speed that rises to 1 and falls again."""
    return np.exp(-(((days - peak) / width) ** 2))


days = np.arange(120)
speed = 1 + 13 * surge(days, 70, 12)
speed[[25, 26]] += 14, -14
limits = {"warning": 5, "alarm": 10}
draw("plan", speed, 0.2, limits, limits=limits, rules="limits")

draw("fixed-speeds", 90 * np.exp(-days / 28), 0.2, {"44": 44, "4.4": 4.4}, "log")

days = np.arange(300)
draw(
    "running-away", 15 * surge(days, 0, 60) + 0.5 / np.minimum((302 - days) / 80, 1), 0.1, {}, "log"
)

days = np.arange(5 * 365)
sizes = np.repeat([1, 1.1, 0.9, 1, 2.4], 365)
draw("unusual", 0.2 + 0.8 * sizes * surge(days % 365, 200, 35), 0.1, {})
