"""The scores that the field uses and scikit-learn lacks.

`y_true` and `y_pred` are movement from the origin, as `make_windows` gives it, so "no change" is
a forecast of 0. For cumulative values, subtract the reading at the origin first. `get_scorer`
turns each into a scorer.
"""

import lazy_loader

# The names are listed in __init__.pyi, and each loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
