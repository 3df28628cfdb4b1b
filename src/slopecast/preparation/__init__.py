"""Get a raw table ready for forecasting.

Each step takes a table with a time index and returns a new one. None uses a later reading to
change an earlier one, and each adds what it did to the list in `attrs["changes"]`. Time,
stations and roles are found as in `slopecast.records.resolve`.
"""

from slopecast.preparation._check import check_data
from slopecast.preparation._corrections import (
    along_slope,
    fill_short_gaps,
    remove_offsets,
    remove_spikes,
    totals_to_amounts,
    undo_restarts,
)
from slopecast.preparation._distance import distance_moved
from slopecast.preparation._sampling import join_tables, resample

__all__ = [
    "along_slope",
    "check_data",
    "distance_moved",
    "fill_short_gaps",
    "join_tables",
    "remove_offsets",
    "remove_spikes",
    "resample",
    "totals_to_amounts",
    "undo_restarts",
]
