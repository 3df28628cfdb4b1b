"""Read monitoring files as loggers and spreadsheets save them."""

from slopecast.io._names import find_column
from slopecast.io._read import read_monitoring

__all__ = ["find_column", "read_monitoring"]
