"""Training rows in the form that the loop reads."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import DTypeLike, NDArray

from skly._engine.network import read_only


class Strided(NamedTuple):
    """A matrix as a flat buffer and steps, so that every memory layout has one compiled form."""

    buffer: NDArray[Any]
    rows: int
    columns: int
    row_step: int
    column_step: int

    @classmethod
    def of(cls, matrix: NDArray[Any]) -> Self:
        if matrix.flags.c_contiguous:
            return cls(read_only(matrix.ravel()), len(matrix), matrix.shape[1], matrix.shape[1], 1)
        if min(matrix.strides) < 0 or any(step % matrix.itemsize for step in matrix.strides):
            return cls.of(np.ascontiguousarray(matrix))
        rows, columns = matrix.shape
        row_step, column_step = (step // matrix.itemsize for step in matrix.strides)
        extent = (rows - 1) * row_step + (columns - 1) * column_step + 1
        buffer = as_strided(matrix, (extent,), (matrix.itemsize,), writeable=False)
        return cls(buffer, rows, columns, row_step, column_step)

    @property
    def matrix(self) -> NDArray[Any]:
        strides = self.row_step * self.buffer.itemsize, self.column_step * self.buffer.itemsize
        return as_strided(self.buffer, (self.rows, self.columns), strides)


class Samples(NamedTuple):
    inputs: Strided
    targets: Strided
    weights: Strided

    @classmethod
    def of(
        cls,
        inputs: NDArray[Any],
        targets: NDArray[Any],
        weights: NDArray[Any] | None = None,
        dtype: DTypeLike = np.float32,
    ) -> Self:
        """Describe 2-D inputs and targets, with weights that broadcast to the targets.

        A NaN target is masked. Views are not copied, so a `sliding_window_view` of one flat
        buffer costs no memory, and row numbers are then offsets into that buffer.
        """
        inputs, targets = np.asarray(inputs, dtype), np.asarray(targets, dtype)
        if len(inputs) != len(targets):
            raise ValueError(f"{len(inputs)} rows of inputs, but {len(targets)} of targets.")
        if inputs.strides[1] != inputs.itemsize or inputs.strides[0] < 0:
            inputs = np.ascontiguousarray(inputs)
        weights = np.broadcast_to(
            np.asarray(1 if weights is None else weights, dtype), targets.shape
        )
        return cls(Strided.of(inputs), Strided.of(targets), Strided.of(weights))

    @property
    def n_rows(self) -> int:
        return self.inputs.rows
