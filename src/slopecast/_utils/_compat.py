"""Every private scikit-learn name that slopecast uses, and the constraints built on them.

Parameter validation and the base of the searches have no public form. `_safe_indexing` is in
scikit-learn's reference despite its name.
"""

from numbers import Integral, Real

from sklearn.base import _fit_context as fit_context
from sklearn.model_selection._search import BaseSearchCV
from sklearn.utils import _safe_indexing as take_rows
from sklearn.utils._param_validation import HasMethods, Interval, StrOptions

__all__ = ["BaseSearchCV", "Interval", "StrOptions", "fit_context", "take_rows"]

COUNT = Interval(Integral, 1, None, closed="left")
WHOLE = Interval(Integral, 0, None, closed="left")
POSITIVE = Interval(Real, 0, None, closed="neither")
NON_NEGATIVE = Interval(Real, 0, None, closed="left")
SHARE = Interval(Real, 0, 1, closed="both")
PROPER_SHARE = Interval(Real, 0, 1, closed="neither")
REGRESSOR = HasMethods(["fit", "predict"])
