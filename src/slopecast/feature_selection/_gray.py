"""Select triggers by gray relational grade."""

import numpy as np

from slopecast._utils import COUNT, POSITIVE, SHARE, Floats, StrOptions, min_max
from slopecast.feature_selection._triggers import TriggerSelector, rescale
from slopecast.signal import grade_scaled


class GrayRelationalSelector(TriggerSelector):
    """Keep the trigger channels that follow y, and always the target's own.

    Parameters
    ----------
    threshold : "auto" or float, default="auto"
        "auto" grades each channel at its best lag and sign, and keeps it if it beats most
        time-shifted copies of itself. A number is the published rule: keep a channel whose
        newest value grades at least that. At 0.7 it passes most noise and misses inverse drivers.
    rho : float, default=0.5
        The distinguishing coefficient.
    n_lags : int, optional
        How many of the newest lags "auto" tries. By default the window's, but no more than a
        tenth of the training dates, so that shifted copies do not line up with y again.
    confidence : float, default=0.95
        With "auto", the share of its shifted copies that a channel must beat. A short record
        seldom proves a seasonal trigger, so lower this if the regressor can bear a useless one.

    Attributes
    ----------
    grades_ : DataFrame
        For each trigger channel: `grade`, its `lag` and `sign`, the `cut`, and `selected`. Values
        known ahead are graded as `<trigger>[ahead]`, at negative lags.

    See Also
    --------
    slopecast.signal.gray_relational_grades : The grade, with its formula.
    TriggerSelector : The same with other scores.

    References
    ----------
    Wang, Ao, Wang, Zhang and Zhang (2024), Scientific Reports, doi:10.1038/s41598-024-59517-2,
    section "Gray correlation analysis of VMD decomposed IMFs".

    Examples
    --------
    >>> from slopecast import make_windows
    >>> from slopecast.datasets import simulate_slope
    >>> X, y = make_windows(simulate_slope(), "displacement_mm", history=12)
    >>> list(GrayRelationalSelector(0.7).fit(X, y).grades_)
    ['grade', 'lag', 'sign', 'cut', 'selected']
    """

    _n_shifts = 39
    _parameter_constraints = {
        "threshold": [SHARE, StrOptions({"auto"})],
        "rho": [POSITIVE],
        "n_lags": [COUNT, None],
        "confidence": [SHARE],
    }

    def __init__(
        self,
        threshold: float | str = "auto",
        *,
        rho: float = 0.5,
        n_lags: int | None = None,
        confidence: float = 0.95,
    ) -> None:
        self.threshold = threshold
        self.rho = rho
        self.n_lags = n_lags
        self.confidence = confidence

    def _lags_to_try(self, n_dates: int) -> int:
        return super()._lags_to_try(n_dates) if self.threshold == "auto" else 1

    def _grade(self, candidates: Floats, references: Floats) -> tuple[Floats, Floats]:
        scaled = min_max(references)
        # Mirroring a reference grades the inverse of every candidate.
        sides = [scaled, 1 - scaled] if self.threshold == "auto" else [scaled]
        paired = np.stack(sides, axis=1).reshape(-1, scaled.shape[1])
        grades = grade_scaled(paired, rescale(candidates, min_max), self.rho, len(sides))
        grades = grades.reshape(len(scaled), len(sides), -1)
        is_inverse = grades[0].argmax(axis=0) == 1
        return grades.max(axis=1), np.where(is_inverse, -1.0, 1.0)
