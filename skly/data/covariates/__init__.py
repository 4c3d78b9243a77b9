"""Covariates: how they are encoded, stored, matched to steps and checked."""

from skly.data.covariates.store import CovariateStore

__all__ = ["CovariateStore"]
