"""A study as one HTML file that opens offline and prints. It is drawn by `app.plots`."""

from app.report.write import write_report

__all__ = ["write_report"]
