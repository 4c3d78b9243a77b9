"""Matrices over raw pointers, and their product.

Rows that the engine owns are padded with zeros to whole vectors, so no kernel has a ragged end.
"""

import operator
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload
from numpy.typing import DTypeLike, NDArray

from skly._engine.compiling import HELPER_OPTIONS, inlined, jitable
from skly._engine.lanes import (
    HAS_WIDE_REGISTERS,
    LANE_BYTES,
    advance,
    lane_count,
    load,
    total,
    transpose_tile,
    zeros,
)
from skly._engine.tiles import add_outer, load_tile, store_tile

Pointer = Any
Size = tuple[int, ...]


class _MatrixFields(NamedTuple):
    data: Pointer
    rows: int
    columns: int
    row_step: int
    column_step: int


# Kernels index a matrix as `matrix[i, j]`, which a type checker would refuse of a tuple.
Matrix: Any = _MatrixFields


def _is_matrix(numba_type: Any) -> bool:
    return getattr(numba_type, "instance_class", None) is Matrix


@overload(operator.getitem, jit_options=HELPER_OPTIONS)
def _get_element(matrix: Any, at: Any) -> Any:
    def get(matrix: Any, at: Any) -> Any:
        return matrix.data[at[0] * matrix.row_step + at[1] * matrix.column_step]

    return get if _is_matrix(matrix) else None


@overload(operator.setitem, jit_options=HELPER_OPTIONS)
def _set_element(matrix: Any, at: Any, value: Any) -> Any:
    def put(matrix: Any, at: Any, value: Any) -> None:
        matrix.data[at[0] * matrix.row_step + at[1] * matrix.column_step] = value

    return put if _is_matrix(matrix) else None


def padded(count: int, dtype: DTypeLike) -> int:
    """Round a count of numbers up to whole vectors."""
    lanes = LANE_BYTES // np.dtype(dtype).itemsize
    return -(-count // lanes) * lanes


def aligned_zeros(size: int, dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line; a vector that straddles two costs two loads."""
    spare = np.zeros(size + LANE_BYTES, dtype)
    start = -spare.ctypes.data % LANE_BYTES // spare.itemsize
    return spare[start : start + size]


@jitable
def transposed(matrix: Matrix) -> Matrix:
    return Matrix(matrix.data, matrix.columns, matrix.rows, matrix.column_step, matrix.row_step)


@jitable
def multiply(a: Matrix, b: Matrix, start: Matrix, out: Matrix) -> None:
    """out = start + a b, where all but `a` have contiguous, padded rows.

    `start` may be `out`, or one row repeated by a row step of 0.
    """
    lanes = lane_count(out.data)
    column = 0
    while column < out.columns:
        left = (out.columns - column + lanes - 1) // lanes if HAS_WIDE_REGISTERS else 1
        vectors = 3 if left == 5 else min(left, 4)  # a lone vector has too few sums under way
        if vectors == 4:
            _multiply_strip(a, b, start, out, column, (0, 0, 0, 0))
        elif vectors == 3:
            _multiply_strip(a, b, start, out, column, (0, 0, 0))
        elif vectors == 2:
            _multiply_strip(a, b, start, out, column, (0, 0))
        else:
            _multiply_strip(a, b, start, out, column, (0,))
        column += vectors * lanes


@jitable
def _multiply_strip(
    a: Matrix, b: Matrix, start: Matrix, out: Matrix, column: int, width: Size
) -> None:
    """A few vectors of columns, as many as `width` is long, from top to bottom."""
    i = 0
    while i < out.rows:
        left = out.rows - i
        if left >= 10 or 6 <= left <= 7:  # eight rows go faster as two fours
            i += _multiply_tile(a, b, start, out, i, column, (0, 0, 0, 0, 0, 0), width)
        elif left >= 4:
            i += _multiply_tile(a, b, start, out, i, column, (0, 0, 0, 0), width)
        else:
            i += _multiply_tile(a, b, start, out, i, column, (0,), width)


@inlined
def _multiply_tile(
    a: Matrix, b: Matrix, start: Matrix, out: Matrix, i: int, j: int, height: Size, width: Size
) -> int:
    """The sums stay in registers, and their rows share each load from `b`."""
    sums = load_tile(_at(start, i, j), start.row_step, height, width)
    for k in range(a.columns):
        sums = add_outer(sums, _at(a, i, k), a.row_step, load_tile(_at(b, k, j), 0, (0,), width))
    store_tile(_at(out, i, j), out.row_step, sums, width)
    return len(height)


@inlined
def _at(matrix: Matrix, i: int, j: int) -> Pointer:
    return advance(matrix.data, i * matrix.row_step + j * matrix.column_step)


@inlined
def multiply_by_dots(a: Matrix, b: Matrix, start: Matrix, out: Matrix) -> None:
    """out = start + a b, where the rows of `a` and the columns of `b` are contiguous and padded.

    Each element costs a sum across lanes, so this suits an `out` with few elements.
    """
    for j in range(out.columns):
        for i in range(out.rows):
            dot = zeros(out.data)
            for k in range(0, a.columns, lane_count(out.data)):
                dot += load(a.data, i * a.row_step + k) * load(b.data, j * b.column_step + k)
            out[i, j] = start[i, j] + total(dot)


@jitable
def by_rows(matrix: Matrix, space: Pointer) -> Matrix:
    """Copy a matrix with contiguous, padded columns into `space`, padded both ways, by rows."""
    lanes = lane_count(space)
    step = (matrix.columns + lanes - 1) & -lanes
    for j in range(0, step, lanes):
        for i in range(0, matrix.rows, lanes):
            source, target = _at(matrix, i, j), advance(space, i * step + j)
            transpose_tile(source, matrix.column_step, matrix.columns - j, target, step)
    return Matrix(space, matrix.rows, matrix.columns, step, 1)
