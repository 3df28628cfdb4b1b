"""Read monitoring files as loggers and spreadsheets save them."""

from slopecast.io._options import find_column
from slopecast.io._read import read_monitoring
from slopecast.io.points import Points, is_point_product, read_points

__all__ = ["Points", "find_column", "is_point_product", "read_monitoring", "read_points"]
