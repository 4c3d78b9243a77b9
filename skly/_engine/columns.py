"""Summaries and rescaling of a matrix's columns, where NumPy's passes would cost several epochs."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from skly._engine.compiling import compiled
from skly._engine.network import read_only

Floats = NDArray[np.float64]


class Summary(NamedTuple):
    """Of each column, in float64. A constant column has exactly its value as the mean."""

    low: Floats
    high: Floats
    mean: Floats
    deviation: Floats


class Scale(NamedTuple):
    """Maps a column's x to (x - offset) / unit."""

    offset: Floats
    unit: Floats

    def apply(self, rows: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
        """Computed in float64, and only then rounded to `dtype`."""
        if not rows.shape[1:] == self.offset.shape == self.unit.shape:  # kernels check no bounds
            raise ValueError(f"Expected rows of {len(self.offset)} values, not {rows.shape}.")
        out = np.empty(rows.shape, dtype)
        _rescale(read_only(np.ascontiguousarray(rows)), read_only(self.offset), 1 / self.unit, out)
        return out


def summarize(rows: NDArray[Any], weights: Floats) -> Summary:
    """The weights have a mean of 1."""
    summary = Summary(*np.zeros((4, rows.shape[1])))
    _summarize(read_only(np.ascontiguousarray(rows)), read_only(weights), *summary)
    return summary


@compiled
def _rescale(rows: NDArray[Any], offset: Floats, factor: Floats, out: NDArray[Any]) -> None:
    for i in range(rows.shape[0]):
        for j in range(rows.shape[1]):
            out[i, j] = (rows[i, j] - offset[j]) * factor[j]


@compiled
def _summarize(
    rows: NDArray[Any], weights: Floats, low: Floats, high: Floats, mean: Floats, deviation: Floats
) -> None:
    n_rows, n_columns = rows.shape
    for j in range(n_columns):
        low[j] = high[j] = rows[0, j]
    # Sums about the first row lose nothing to a large level.
    for i in range(n_rows):
        for j in range(n_columns):
            x = np.float64(rows[i, j])
            low[j] = x if x < low[j] else low[j]
            high[j] = x if x > high[j] else high[j]
            x -= rows[0, j]
            mean[j] += weights[i] * x
            deviation[j] += weights[i] * x * x
    for j in range(n_columns):
        shift = mean[j] / n_rows
        mean[j] = rows[0, j] + shift
        deviation[j] = math.sqrt(abs(deviation[j] / n_rows - shift * shift))
