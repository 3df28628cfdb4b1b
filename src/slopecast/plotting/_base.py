"""What the displays share."""

from textwrap import fill
from typing import Any, Self

import matplotlib as mpl
import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from slopecast._utils import counted
from slopecast.records import Monitoring, resolve, unit_in_name

BLUE, ORANGE, GRAY = "#1b6ca8", "#e08214", "#8a8a8a"
# The share of the axes' height that is left for the data under a key.
UNDER_KEY = 0.86
_PERIODS = ("day", "hour", "minute")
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
        Where it was last drawn.
    figure_ : matplotlib Figure
        The figure of `ax_`.
    """

    _size = (8.0, 3.6)

    def _draw(self, ax: Any) -> None:
        raise NotImplementedError

    def plot(self, ax: Any = None) -> Self:
        """Draw the display's data.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default, a new figure is made.

        Returns
        -------
        self
            With `ax_` and `figure_` set.
        """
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


def as_record(readings: pd.Series) -> Monitoring:
    """Resolve one sensor's readings, with the units that their table knew."""
    table = readings.to_frame()
    table.attrs = readings.attrs
    return resolve(table)


def unit_of(readings: pd.Series) -> str | None:
    """Return a sensor's unit, if its table or its name gives one."""
    record = as_record(readings)
    return record.unit(record.frame.columns[0])


def with_unit(name: Any, unit: str | None) -> str:
    """Return an axis label: the name, and the unit unless the name says it already."""
    text = "" if name is None else fill(str(name), 26, max_lines=2)
    return f"{text} ({unit})".strip() if unit and unit_in_name(text) != unit else text


def lasting(length: Any, n_steps: int) -> str:
    """Write a length of time in its natural unit. Elapsed time has no known unit, only steps."""
    count, name = n_steps, "step"
    if isinstance(length, pd.Timedelta):
        name = next((name for name in _PERIODS if length >= pd.Timedelta(1, name)), "second")
        count = length / pd.Timedelta(1, name)
    return counted(f"{count:.3g}", name)


def label_time(ax: Any, readings: pd.Series) -> None:
    """Give the time axis short dates, or the unit of elapsed time."""
    if isinstance(readings.index, pd.DatetimeIndex):
        zone = readings.index.tz
        ticks = AutoDateLocator(zone, minticks=3, maxticks=8)
        ax.xaxis.set(major_locator=ticks, major_formatter=ConciseDateFormatter(ticks, zone))
    else:
        ax.set_xlabel(with_unit("Time", as_record(readings).time_unit))


def add_key(ax: Any) -> None:
    """Put the key in a strip of its own, above the data. Shading must stop at `UNDER_KEY`."""
    if labels := ax.get_legend_handles_labels()[1]:
        low, high = ax.get_ylim()
        ax.set_ylim(low, low + (high - low) / UNDER_KEY)
        spacing = {"borderaxespad": 0, "columnspacing": 1, "handlelength": 1.2}
        ax.legend(loc="upper left", ncols=len(labels), fontsize="small", frameon=False, **spacing)


def draw_readings(
    ax: Any, readings: pd.Series, label: str | None = "measured", unit: str | None = None
) -> None:
    """Draw a sensor's readings, with dots where they are few enough to tell apart."""
    marker = "." if readings.count() < 150 else None
    ax.plot(
        readings.index, readings.to_numpy(), color="black", lw=1.1, marker=marker, ms=4, label=label
    )
    ax.set_ylabel(with_unit(readings.name, unit or unit_of(readings)))
    label_time(ax, readings)
