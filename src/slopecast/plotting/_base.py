"""What the displays share."""

from textwrap import fill
from typing import Any, Self

import matplotlib as mpl
import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

BLUE, ORANGE, GRAY = "#1b6ca8", "#e08214", "#8a8a8a"
# Names come from users' files, so a $ in one must not start a formula.
STYLE: Any = {
    "text.parse_math": False,
    "date.converter": "concise",
    "axes.formatter.useoffset": False,
}


class Display:
    """A plot that keeps its data.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    """

    _size = (8.0, 3.6)

    def _draw(self, ax: Any) -> None:
        raise NotImplementedError

    def plot(self, ax: Any = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        with mpl.rc_context(STYLE):
            if ax is None:
                # pyplot picks a window system as it loads, which a report must not need.
                import matplotlib.pyplot as plt

                _, ax = plt.subplots(figsize=self._size, layout="constrained")
            self._draw(ax)
            for label in (ax.title, ax.xaxis.label, ax.yaxis.label):
                label.set_parse_math(False)
        self.ax_, self.figure_ = ax, ax.figure
        return self


def one_station(table: pd.DataFrame, name: Any) -> pd.DataFrame:
    """Return the rows of the named station, or of the only one."""
    names = list(table["station"].unique()) if "station" in table else [None]
    if name is None and len(names) == 1:
        return table
    if name not in names:
        raise ValueError(f"Choose a station from {names} with station=.")
    return table[table["station"] == name]


def draw_readings(ax: Any, readings: pd.Series, label: str | None = "measured") -> None:
    """Draw a sensor's readings, with dots where they are few enough to tell apart."""
    marker = "." if readings.count() < 150 else None
    ax.plot(
        readings.index, readings.to_numpy(), color="black", lw=1.1, marker=marker, ms=4, label=label
    )
    ax.set_ylabel("" if readings.name is None else fill(str(readings.name), 26, max_lines=2))
    if isinstance(readings.index, pd.DatetimeIndex):
        ticks = AutoDateLocator(readings.index.tz, minticks=3, maxticks=8)
        ax.xaxis.set(
            major_locator=ticks, major_formatter=ConciseDateFormatter(ticks, readings.index.tz)
        )
