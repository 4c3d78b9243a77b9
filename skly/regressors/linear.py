"""The linear base: a ridge regression whose penalty comes from the data."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skly._engine.columns import Floats, Scale

_PENALTIES = np.logspace(-12, 2, 57)  # as shares of the largest eigenvalue

# Plain generalised cross-validation tends to fit the noise when rows are few.
_COST_OF_FREEDOM = 1.4


class LinearBase(NamedTuple):
    """Predicts ``X @ coef + intercept``, in the data's own units and in float64."""

    coef: Floats
    """Shaped (n_features, n_outputs)."""
    intercept: Floats

    def predict(self, X: Any) -> Floats:
        """The base's own forecasts, shaped (n_samples, n_outputs)."""
        forecasts: Floats = np.asarray(X, dtype=np.float64) @ self.coef
        forecasts += self.intercept
        return forecasts


def fit_base(
    X: NDArray[Any], standard: Scale, Y: Floats, mean: Floats, weights: Floats
) -> LinearBase:
    """`standard` standardises X, `mean` is that of Y, and the weights have a mean of 1."""
    roots = np.sqrt(weights)[:, None]
    inputs, targets = standard.apply(X, np.float64), (Y - mean) * roots
    inputs *= roots
    eigenvalues, axes = np.linalg.eigh(inputs.T @ inputs)
    eigenvalues = np.maximum(eigenvalues, 0)
    projections = axes.T @ (inputs.T @ targets)
    penalties = _choose_penalties(eigenvalues, projections, (targets**2).sum(axis=0), len(X))
    coef = axes @ (projections / (eigenvalues[:, None] + penalties)) / standard.unit[:, None]
    return LinearBase(coef, mean - standard.offset @ coef)


def _choose_penalties(
    eigenvalues: Floats, projections: Floats, squares: Floats, n_rows: int
) -> Floats:
    """For each output, the penalty with the least generalised cross-validation error."""
    penalties = _PENALTIES * (eigenvalues[-1] or 1.0)
    shrunk = eigenvalues + penalties[:, None]
    explained = ((shrunk + penalties[:, None]) / shrunk**2) @ projections**2
    left = np.maximum(squares - explained, 0)
    spare_rows = n_rows - 1 - _COST_OF_FREEDOM * (eigenvalues / shrunk).sum(axis=1)
    allowed = spare_rows > 0
    if not allowed.any():
        return np.full(len(squares), penalties[-1])
    errors = left[allowed] / spare_rows[allowed, None] ** 2
    chosen: Floats = penalties[allowed][errors.argmin(axis=0)]
    return chosen
