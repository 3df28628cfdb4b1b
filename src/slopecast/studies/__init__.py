"""Fair comparisons: the same origins, the baselines, and a test of each difference.

`compare_models` takes any models. Each other `compare_` function asks one of the field's open
questions of one model. All return a `Comparison`, which `slopecast.plotting.ComparisonDisplay`
draws. `reproduce_paper` makes the published method's tables and figures for any record.
"""

from slopecast.studies._comparison import Comparison, diebold_mariano
from slopecast.studies._paper import reproduce_paper
from slopecast.studies._paper_results import PaperResults
from slopecast.studies._questions import (
    compare_decompositions,
    compare_error_weights,
    compare_models,
    compare_sampling_steps,
    compare_station_pooling,
    compare_subsurface_data,
    compare_window_lengths,
)

__all__ = [
    "Comparison",
    "PaperResults",
    "compare_decompositions",
    "compare_error_weights",
    "compare_models",
    "compare_sampling_steps",
    "compare_station_pooling",
    "compare_subsurface_data",
    "compare_window_lengths",
    "diebold_mariano",
    "reproduce_paper",
]
