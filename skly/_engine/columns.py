"""Summaries and rescaling of a matrix's columns, where NumPy's passes would cost several epochs."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from skly._engine.compiling import compiled
from skly._engine.network import read_only

Floats = NDArray[np.float64]

_NO_LIMITS = np.array([[-np.inf], [np.inf]])
_ROWS_PER_RUN = 16  # one row is too short a loop to vectorise well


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

    def apply(
        self, rows: NDArray[Any], dtype: DTypeLike, limits: NDArray[Any] | None = None
    ) -> NDArray[Any]:
        """Computed in float64, held between the two rows of `limits`, and rounded to `dtype`."""
        table = np.empty((4, rows.shape[1]))
        table[0], table[1] = self.offset, 1 / self.unit
        table[2:] = _NO_LIMITS if limits is None else limits
        if len(rows) > 16 * _ROWS_PER_RUN:
            table = np.tile(table, _ROWS_PER_RUN)
        out = np.empty(rows.shape, dtype)
        _rescale(read_only(rows.ravel()), table, out.ravel())
        return out


def summarize(rows: NDArray[Any], weights: Floats) -> Summary:
    """The weights have a mean of 1."""
    summary = Summary(*np.zeros((4, rows.shape[1])))
    _summarize(read_only(np.ascontiguousarray(rows)), read_only(weights), *summary)
    return summary


@compiled
def _rescale(values: NDArray[Any], table: Floats, out: NDArray[Any]) -> None:
    run = table.shape[1]
    for first in range(0, len(values), run):
        source, target = values[first : first + run], out[first : first + run]
        for j in range(len(source)):
            x = (source[j] - table[0, j]) * table[1, j]
            x = table[2, j] if x < table[2, j] else x
            target[j] = table[3, j] if x > table[3, j] else x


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
