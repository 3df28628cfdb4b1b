"""From a table to forecasts, alerts and a page to read them on."""

from slopecast.report._analysis import Analysis, analyse
from slopecast.report._files import write_report

__all__ = ["Analysis", "analyse", "write_report"]
