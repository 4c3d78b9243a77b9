"""Regression on covariates, with any model for what the regression leaves."""

from skly.models.regression.fitting import may_have_effects
from skly.models.regression.model import DynamicRegression

__all__ = ["DynamicRegression", "may_have_effects"]
