"""Parameters that several estimators share."""

from numbers import Integral, Real

from slopecast._utils._compat import HasMethods, Interval

COUNT = Interval(Integral, 1, None, closed="left")
WHOLE = Interval(Integral, 0, None, closed="left")
POSITIVE = Interval(Real, 0, None, closed="neither")
NON_NEGATIVE = Interval(Real, 0, None, closed="left")
SHARE = Interval(Real, 0, 1, closed="both")
PROPER_SHARE = Interval(Real, 0, 1, closed="neither")
REGRESSOR = HasMethods(["fit", "predict"])

_DEFAULT_COVERAGE = 0.9


def resolve_coverage(coverage: float, level: float | None) -> float:
    """Return the share that an interval should hold, which may be given as `level`."""
    if level is None:
        return coverage
    if coverage not in (_DEFAULT_COVERAGE, level):
        raise ValueError(f"level={level} is another name for coverage={coverage}. Give only one.")
    return level
