"""How far beyond its training range each column is followed.

A spread can be noise of any size: the last digits of a ratio, or what is left of a difference
that should be zero. Once such a column really changes, it lies millions of spreads away, and a
coefficient that is pure chance would decide the forecast.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skly._engine.columns import Floats, Summary

_CLEAR_EFFECT = 4.0  # in standard errors
_LAST_DIGITS = 1e-6  # a range below this share of a column's level
_RANGES_WITHOUT_EFFECT, _RANGES_IN_LAST_DIGITS = 1.0, 5.0
_ROWS_CORRELATED = 8192


def correlates(X: NDArray[Any], Y: Floats) -> NDArray[np.bool_]:
    """Whether each column's own correlation with some target is beyond chance."""
    rows = slice(None, None, len(X) // _ROWS_CORRELATED + 1)
    columns, targets = (part[rows] - part[rows].mean(axis=0, dtype=float) for part in (X, Y))
    for part in (columns, targets):
        part /= np.maximum(np.sqrt(np.einsum("ij,ij->j", part, part)), 1e-300)
    explained = ((columns.T @ targets) ** 2).max(axis=1)
    return np.asarray(explained * (len(columns) - 2) > _CLEAR_EFFECT**2 * (1 - explained))


def contributes(coef: Floats, features: Summary, residuals: Summary, n_rows: int) -> NDArray[Any]:
    """Whether each column's part in a linear fit is beyond chance."""
    parts = np.abs(coef) * features.deviation[:, None]
    return np.asarray((parts * np.sqrt(n_rows) > _CLEAR_EFFECT * residuals.deviation).any(axis=1))


def column_limits(features: Summary, targets: Summary, has_effect: NDArray[Any]) -> Floats | None:
    """The least and the greatest value at which each column counts, or None if all are free."""
    spread = features.high - features.low
    margin = np.where(has_effect & (spread > 0), np.inf, _RANGES_WITHOUT_EFFECT * spread)
    if not _varies_in_last_digits(targets).any():  # the lags of such a target are like it
        closer = np.minimum(margin, _RANGES_IN_LAST_DIGITS * spread)
        margin = np.where(_varies_in_last_digits(features), closer, margin)
    return (
        None
        if np.isinf(margin).all()
        else np.array([features.low - margin, features.high + margin])
    )


def _varies_in_last_digits(summary: Summary) -> NDArray[np.bool_]:
    return summary.high - summary.low < _LAST_DIGITS * np.abs(summary.mean)
