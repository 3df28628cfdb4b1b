"""Count and weigh the rows of a fit, and hand work to joblib's threads, processes or Dask."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.parallel import Parallel, delayed

from slopecast._utils._arrays import Floats


def count_rows(X: Any) -> int:
    """Return the rows of a table, an array or a sparse matrix."""
    return int(X.shape[0] if hasattr(X, "shape") else len(np.asarray(X)))


def row_weights(sample_weight: Any, n_rows: int) -> Floats:
    """Return a weight for each row; by default all are 1."""
    if sample_weight is None or np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, 1.0 if sample_weight is None else sample_weight)
    weights: Floats = check_array(
        sample_weight,
        ensure_2d=False,
        dtype=np.float64,
        ensure_non_negative=True,
        input_name="sample_weight",
    )
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    if not weights.any():
        raise ValueError("Every sample weight is zero, so there is nothing to fit.")
    return weights


def run_all(calls: Iterable[Callable[[], Any]], n_jobs: int | None, **options: Any) -> Any:
    """Return the calls' results, in order.

    Each call carries its own data. On Dask, joblib parks separate arguments on one worker, and
    every task that needs them is lost if that worker stops.
    """
    return Parallel(n_jobs, **options)(delayed(call)() for call in calls)
