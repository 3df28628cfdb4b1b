"""Plots of studies."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from slopecast.plotting._base import BLUE, GRAY, Display

_WIDEST_LINEAR_RANGE = 4


@dataclass(eq=False)
class ComparisonDisplay(Display):
    """Each model's RMSE as a share of the reference's, with its 95% interval."""

    comparison: Any

    @classmethod
    def from_comparison(cls, comparison: Any, *, ax: Any = None) -> Self:
        """Plot the result of any function in `slopecast.studies`; clear differences are blue."""
        return cls(comparison).plot(ax)

    def _draw(self, ax: Any) -> None:
        study, scores = self.comparison, self.comparison.scores
        rows, colours = np.arange(len(scores)), np.where(scores["clear"], BLUE, GRAY)
        ax.axvline(1, color="black", lw=0.8)
        ax.hlines(rows, scores["low"], scores["high"], colours, lw=2)
        ax.scatter(scores["ratio"], rows, c=colours, zorder=3)
        names = [f"{k[1]}, {k[0]} error" if study.weighted else k for k in scores.index]
        ax.set_yticks(rows, names, parse_math=False)
        if scores["high"].max() > _WIDEST_LINEAR_RANGE * scores["low"].min() > 0:
            ax.set_xscale("log")
            ax.xaxis.set(
                major_locator=LogLocator(subs=(1, 2, 5)),
                major_formatter=FormatStrFormatter("%g"),
                minor_formatter=NullFormatter(),
            )
        ax.set(
            title=f"{study.title}, {study.n_origins} origins",
            xlabel=f"RMSE as a share of that of {study.reference!r} (95% interval; blue if clear)",
            ylim=(len(scores) - 0.5, -0.5),
        )
