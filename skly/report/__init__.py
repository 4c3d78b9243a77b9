"""A forecast as one HTML page, made over the public API alone.

``contents`` gathers the numbers, ``backtest`` the verdict, and ``charts`` lays out the pictures.
``page`` fills the template with them.
"""

from skly.report.page import write_report

__all__ = ["write_report"]
