"""Filling the missing values of histories from both sides."""

from skly.imputation.filling import fill_panel

__all__ = ["fill_panel"]
