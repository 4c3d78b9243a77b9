"""Where each layer's numbers lie in the flat buffers.

Parameters lie as [shared radius | biases | weights], and so do gradients and the optimiser's
moments. Layer 0 is the input, and has units but no parameters.
"""

from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skly._engine.compiling import jitable
from skly._engine.lanes import address, advance
from skly._engine.matrices import Matrix, Pointer, padded

RADIUS = 0  # the place of the one parameter that belongs to a rule
SIZE, WIDTH, UNITS, BIASES, WEIGHTS, ROW_STEP, COLUMN_STEP, FIELDS = range(8)

# A layer this narrow would leave most lanes idle, so its weights lie by columns instead.
_NARROW = 4


class Layout(NamedTuple):
    table: NDArray[np.int64]
    """A row per layer, with the fields named above."""
    n_parameters: int
    first_weight: int
    units_per_row: int
    widest: int


@lru_cache(maxsize=256)
def layout_of(sizes: tuple[int, ...], dtype: np.dtype[Any]) -> Layout:
    widths = [padded(size, dtype) for size in sizes]
    table = np.zeros((len(sizes), FIELDS), dtype=np.int64)
    table[:, SIZE], table[:, WIDTH] = sizes, widths
    table[1:, UNITS] = np.cumsum(widths[:-1])
    table[1:, BIASES] = np.cumsum([padded(1, dtype), *widths[1:-1]])
    end = first_weight = padded(1, dtype) + sum(widths[1:])
    for layer, (inputs, outputs) in enumerate(pairwise(sizes), start=1):
        if outputs <= _NARROW:
            table[layer, WEIGHTS:] = end, 1, widths[layer - 1]
            end += outputs * widths[layer - 1]
        else:
            table[layer, WEIGHTS:] = end, widths[layer], 1
            end += inputs * widths[layer]
    return Layout(table, end, first_weight, sum(widths), max(widths))


class Workspace(NamedTuple):
    """What the passes need besides the parameters, for up to `capacity` rows at a time."""

    table: NDArray[np.int64]
    activation: int
    output_activation: int
    capacity: int
    units: NDArray[Any]


class Layers(NamedTuple):
    """A workspace as kernels hold it."""

    table: Pointer
    last: int
    activation: int
    output_activation: int
    capacity: int
    units: Pointer


@jitable
def layers_of(space: Workspace) -> Layers:
    return Layers(
        address(space.table),
        len(space.table) - 1,
        space.activation,
        space.output_activation,
        space.capacity,
        address(space.units),
    )


@jitable
def units_of(layers: Layers, buffer: Pointer, layer: int, first: int, stop: int) -> Matrix:
    """Some rows of a layer's units, or of their deltas."""
    fields = advance(layers.table, layer * FIELDS)
    start = fields[UNITS] * layers.capacity + first * fields[WIDTH]
    return Matrix(advance(buffer, start), stop - first, fields[SIZE], fields[WIDTH], 1)


@jitable
def weights_of(layers: Layers, buffer: Pointer, layer: int) -> Matrix:
    """The weights into a layer, or their gradient: a row per input."""
    fields = advance(layers.table, layer * FIELDS)
    data, inputs = advance(buffer, fields[WEIGHTS]), fields[SIZE - FIELDS]
    return Matrix(data, inputs, fields[SIZE], fields[ROW_STEP], fields[COLUMN_STEP])


@jitable
def biases_of(layers: Layers, buffer: Pointer, layer: int) -> Matrix:
    """A layer's biases, or their gradient, as one row that repeats."""
    fields = advance(layers.table, layer * FIELDS)
    return Matrix(advance(buffer, fields[BIASES]), 1, fields[SIZE], 0, 1)
