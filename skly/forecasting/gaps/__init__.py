"""Filling the missing values of histories from both sides."""

from skly.forecasting.gaps.filling import fill_panel

__all__ = ["fill_panel"]
