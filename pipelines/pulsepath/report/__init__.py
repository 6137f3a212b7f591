"""The shareable report and the private pages: each is one HTML file that works offline."""

from pulsepath.report.pages import write_report, write_worklist

__all__ = ["write_report", "write_worklist"]
