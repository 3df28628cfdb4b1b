"""The numbers behind a threshold's chart, for the page and the display alike."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from slopecast._utils import Flags, Floats
from slopecast.thresholds._classifier import TriggerThresholdClassifier

_CELLS = (200, 100)
# Each axis goes this far past the record, and a place is unseen this far from any past step. Both
# are shares of the axis.
_BEYOND, _UNSEEN = 0.2, 0.09


@dataclass(frozen=True, eq=False)
class ChanceChart:
    """The chance of a pass over a grid of one load or two, and the past steps.

    Attributes
    ----------
    loads : DataFrame
        Each past step's rain, drawdown or both.
    passed : array of bool
        Which of them passed the speed.
    edges : list of array
        The edges of the cells along each load.
    chance, is_unseen : array
        For each cell, with an axis for each load.
    """

    loads: pd.DataFrame
    passed: Flags
    edges: list[Floats]
    chance: Floats
    is_unseen: Flags

    @classmethod
    def of(cls, model: TriggerThresholdClassifier, X: Any, y: Any) -> "ChanceChart":
        """Chart a fitted classifier over some windows and their labels."""
        loads = model.loads(X)
        low = np.minimum(loads.min().to_numpy(), 0)
        width = (loads.max().to_numpy() - low) / (1 - _BEYOND)
        width[width == 0] = 1.0
        shares = [np.linspace(0, 1, n + 1) for n in _CELLS[: len(low)]]
        middles = np.stack(np.meshgrid(*((s[1:] + s[:-1]) / 2 for s in shares), indexing="ij"), -1)
        sizes = np.moveaxis(low + width * middles, -1, 0)
        distance, _ = KDTree(np.unique((loads.to_numpy() - low) / width, axis=0)).query(middles)
        is_past_the_record = (middles > 1 - _BEYOND + 1 / min(_CELLS)).any(axis=-1)
        return cls(
            loads,
            np.ravel(y) == model.classes_[1],
            [low[k] + width[k] * share for k, share in enumerate(shares)],
            model.chance_at(**dict(zip(loads, sizes, strict=True))),
            (distance > _UNSEEN) | is_past_the_record,
        )

    @property
    def middles(self) -> list[Floats]:
        """The middles of the cells along each load."""
        return [(edges[1:] + edges[:-1]) / 2 for edges in self.edges]
