"""Rates of change of the target and of a reservoir."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial

import numpy as np

from slopecast._utils import COUNT, Floats
from slopecast.feature_extraction._base import ChannelAdder, Factors, check_steps
from slopecast.records import Role
from slopecast.signal import delay


def _rate(windows: Floats, steps: int, order: int = 1) -> Floats:
    """Return trailing differences a step; the oldest that the window allows fills its start."""
    steps = min(int(steps), (windows.shape[1] - 1) // order)
    if not steps:
        return np.zeros_like(windows)
    for _ in range(order):
        windows = (windows[:, steps:] - windows[:, :-steps]) / steps
    return np.pad(windows, ((0, 0), (order * steps, 0)), "edge")


def _fall(windows: Floats, steps: int) -> Floats:
    return np.maximum(delay(windows, int(steps)) - windows, 0)


@dataclass(repr=False, eq=False)
class MotionFeatures(ChannelAdder):
    """Add the target's `<target>_velocity` and `<target>_acceleration` as channels.

    The velocity is (x[t] - x[t - n_steps]) / n_steps, and the acceleration is the same of that.

    Parameters
    ----------
    n_steps : int, default=1
        The span of each trailing difference. Rates are for one step.
    acceleration : bool, default=True
        Add the acceleration too.

    See Also
    --------
    estimate_motion : Velocities of a whole record, with their errors.

    References
    ----------
    "Exploring time series models for landslide prediction: a literature review" (2024),
    Geoenvironmental Disasters 11:25, doi:10.1186/s40677-024-00288-3, section "Feature selection".

    Examples
    --------
    >>> MotionFeatures().fit_transform([[-9, -8, -5, 0]])[:, 4:]
    array([[1., 1., 3., 5., 2., 2., 2., 2.]])
    """

    n_steps: int = 1
    _: KW_ONLY
    acceleration: bool = True

    _parameter_constraints = {"n_steps": [COUNT], "acceleration": ["boolean"]}

    def _sources(self) -> list[str]:
        return [channel.name for channel in self._layout.targets]

    def _factors(self) -> Factors:
        factors: Factors = {"velocity": partial(_rate, steps=self.n_steps)}
        if self.acceleration:
            factors["acceleration"] = partial(_rate, steps=self.n_steps, order=2)
        return factors


@dataclass(repr=False, eq=False)
class ReservoirDrawdown(ChannelAdder):
    """Add a reservoir's rate of change, `<level>_rate`, and its recent fall as channels.

    If the level is known ahead, so are they.

    Parameters
    ----------
    reservoir : str or list of str, optional
        The level columns. By default, the triggers that `records.role_of` calls a reservoir.
    spans : list of int, default=(1, 4)
        Adds `<level>_drawdown<k>`: how far the level is below that of k steps earlier, or 0.

    Attributes
    ----------
    reservoir_ : list of str
        The channels that were treated as reservoir levels.

    See Also
    --------
    AntecedentRainfall : The like for rain.

    References
    ----------
    "Exploring time series models for landslide prediction: a literature review" (2024),
    Geoenvironmental Disasters 11:25, doi:10.1186/s40677-024-00288-3, section "Feature selection".

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"x[t]": [0], "reservoir[t-1]": [175], "reservoir[t]": [172]})
    >>> row = ReservoirDrawdown().fit_transform(X).iloc[0]
    >>> row[["reservoir_rate[t]", "reservoir_drawdown1[t]"]].tolist()
    [-3.0, 3.0]
    """

    reservoir: str | Sequence[str] | None = None
    _: KW_ONLY
    spans: Sequence[int] = (1, 4)

    _parameter_constraints = {"reservoir": [str, "array-like", None], "spans": ["array-like"]}

    def _prepare(self) -> None:
        check_steps(self.spans, "spans")
        self.reservoir_ = self._find("reservoir", Role.RESERVOIR)

    def _sources(self) -> list[str]:
        return self.reservoir_

    def _factors(self) -> Factors:
        falls = {f"drawdown{k}": partial(_fall, steps=k) for k in self.spans}
        return {"rate": partial(_rate, steps=1), **falls}
