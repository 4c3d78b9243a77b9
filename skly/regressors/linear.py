"""The linear base: a ridge regression with the penalty that forecasts left-out rows best."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skly._engine.columns import Floats, Scale

_PENALTIES = np.logspace(-12, 2, 43)  # as shares of the largest eigenvalue
_ROWS_PER_FREEDOM = 1.4  # nearer to interpolation, leaving one row out tells little
_FEW_VALUES = 4096
_MOST_ROWS_LEFT_OUT = 8192  # evenly spaced rows that choose the penalty


class LinearBase(NamedTuple):
    """Predicts ``X @ coef + intercept``, in the data's own units and in float64."""

    coef: Floats
    """Shaped (n_features, n_outputs)."""
    intercept: Floats
    limits: Floats | None = None
    """The least and the greatest value at which each column counts, if any column has such."""
    flat_target: bool = False

    def predict(self, X: Any) -> Floats:
        """The base's own forecasts, with the dimensions that y had."""
        forecasts = self.predict_columns(X)
        return forecasts[:, 0] if self.flat_target else forecasts

    def predict_columns(self, X: Any) -> Floats:
        """The same, always shaped (n_samples, n_outputs)."""
        rows = np.asarray(X)
        if self.limits is not None:
            rows = _clipped(rows, self.limits)
        forecasts: Floats = rows.astype(np.float64, copy=False) @ self.coef
        forecasts += self.intercept
        return forecasts


def _clipped(rows: NDArray[Any], limits: Floats) -> NDArray[Any]:
    if rows.ndim != 2 or rows.dtype.char not in "fd" or rows.size < _FEW_VALUES:
        return np.asarray(np.minimum(np.maximum(rows, limits[0]), limits[1]))
    return Scale(np.zeros(1), np.ones(1)).apply(rows, np.float64, limits)  # thrice as fast


def fit_base(
    X: NDArray[Any], standard: Scale, varies: NDArray[Any], Y: Floats, mean: Floats, weights: Floats
) -> LinearBase:
    """`standard` standardises X, `mean` is that of Y, and the weights have a mean of 1."""
    roots = np.sqrt(weights)[:, None]
    inputs, targets = standard.apply(X, np.float64), (Y - mean) * roots
    inputs *= roots
    inputs[:, ~varies] = 0
    eigenvalues, axes = _principal_axes(inputs)
    gains = _candidate_gains(eigenvalues, len(X))
    left_out = slice(None, None, len(X) // _MOST_ROWS_LEFT_OUT + 1)
    scores = inputs[left_out] @ axes
    # Leaving a row out of the fit divides its error by 1 - leverage.
    inflation = 1 / np.maximum(1 - scores**2 @ gains - weights[left_out, None] / len(X), 1e-12)
    along_axes = axes.T @ (inputs.T @ targets)
    for projection, wanted in zip(along_axes.T, targets[left_out].T, strict=True):
        candidates = gains * projection[:, None]
        errors = (wanted[:, None] - scores @ candidates) * inflation
        projection[:] = candidates[:, np.einsum("ij,ij->j", errors, errors).argmin()]
    coef = axes @ along_axes * (varies / standard.unit)[:, None]
    return LinearBase(coef, mean - standard.offset @ coef)


def _principal_axes(inputs: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues and eigenvectors of X'X. Few rows span few axes, however many columns."""
    if len(inputs) < inputs.shape[1]:
        axes, singular_values, _ = np.linalg.svd(inputs.T, full_matrices=False)
        return singular_values**2, axes
    eigenvalues, axes = np.linalg.eigh(inputs.T @ inputs)
    return np.maximum(eigenvalues, 0), axes


def _candidate_gains(eigenvalues: Floats, n_rows: int) -> Floats:
    """1 / (eigenvalue + penalty), with a column for each penalty worth trying."""
    gains: Floats = 1 / (eigenvalues[:, None] + _PENALTIES * (eigenvalues.max() or 1.0))
    allowed = _ROWS_PER_FREEDOM * (eigenvalues @ gains) < n_rows - 1
    allowed[-1] = True
    return gains[:, allowed]
