"""Tables in, windows out."""

from slopecast.windows._build import latest_windows, make_windows

__all__ = ["latest_windows", "make_windows"]
