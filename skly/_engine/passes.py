"""The forward pass and the backward pass, over a block of rows."""

from typing import NamedTuple

from skly._engine.activations import RELU, activate, apply_slope
from skly._engine.compiling import inlined, jitable
from skly._engine.lanes import advance, lane_count, load, load_first, store, where
from skly._engine.layout import Layers, biases_of, units_of, weights_of
from skly._engine.matrices import Matrix, Pointer, by_rows, multiply, multiply_by_dots, transposed

# With fewer rows than this, copying a weight matrix costs more than its product saves.
_ROWS_WORTH_A_COPY = 6


class Scratch(NamedTuple):
    """What only the backward pass needs."""

    deltas: Pointer
    """Laid out like the units."""
    zeros: Pointer
    spare_weights: Pointer


@jitable
def set_inputs(inputs: Matrix, i: int, source: Pointer) -> None:
    """Copy one row into the input layer."""
    for j in range(0, inputs.columns, lane_count(source)):
        store(inputs.data, i * inputs.row_step + j, load_first(source, j, inputs.columns - j))


@inlined
def forward(layers: Layers, parameters: Pointer, n_rows: int) -> Matrix:
    """h = f(h_below W + b) for each layer in turn. Returns the outputs."""
    below = units_of(layers, layers.units, 0, 0, n_rows)
    for layer in range(1, layers.last + 1):
        units = units_of(layers, layers.units, layer, 0, n_rows)
        weights = weights_of(layers, parameters, layer)
        biases = biases_of(layers, parameters, layer)
        if weights.column_step == 1:
            multiply(below, weights, biases, units)
        else:
            multiply_by_dots(below, weights, biases, units)
        activate(layers.output_activation if layer == layers.last else layers.activation, units)
        below = units
    return below


@jitable
def backward(
    layers: Layers, parameters: Pointer, scratch: Scratch, first: int, stop: int, gradient: Pointer
) -> None:
    """Add to `gradient` what follows from the output deltas of the rows `first` to `stop`."""
    units = units_of(layers, layers.units, layers.last, first, stop)
    deltas = units_of(layers, scratch.deltas, layers.last, first, stop)
    apply_slope(layers.output_activation, units, deltas)
    _add_column_sums(deltas, biases_of(layers, gradient, layers.last).data)
    for layer in range(layers.last, 0, -1):
        below = units_of(layers, layers.units, layer - 1, first, stop)
        by_weights = weights_of(layers, gradient, layer)
        if layer == 1:
            _add_weight_gradient(below, deltas, by_weights)
            break
        weights = weights_of(layers, parameters, layer)
        by_biases = biases_of(layers, gradient, layer - 1).data
        deltas_below = units_of(layers, scratch.deltas, layer - 1, first, stop)
        if deltas.columns == 1 and layers.activation == RELU:
            _from_one_unit(below, deltas, weights.data, by_weights.data, by_biases, deltas_below)
        else:
            _add_weight_gradient(below, deltas, by_weights)
            _pass_down(deltas, weights, scratch, deltas_below)
            apply_slope(layers.activation, below, deltas_below)
            _add_column_sums(deltas_below, by_biases)
        deltas = deltas_below


@inlined
def _from_one_unit(
    below: Matrix,
    deltas: Matrix,
    weights: Pointer,
    by_weights: Pointer,
    by_biases: Pointer,
    out: Matrix,
) -> None:
    """The four steps back from a lone unit to a ReLU layer, in one sweep instead of four."""
    for j in range(0, below.columns, lane_count(weights)):
        weight, by_weight, by_bias = load(weights, j), load(by_weights, j), load(by_biases, j)
        for i in range(below.rows):
            h, above = load(below.data, i * below.row_step + j), deltas[i, 0]
            by_weight += h * above
            delta = where(h > 0.0, weight * above, 0.0)
            store(out.data, i * below.row_step + j, delta)
            by_bias += delta
        store(by_weights, j, by_weight)
        store(by_biases, j, by_bias)


@inlined
def _add_column_sums(deltas: Matrix, sums: Pointer) -> None:
    """dE/db += sum of the rows of delta."""
    for j in range(0, deltas.columns, lane_count(sums)):
        column, lanes = advance(deltas.data, j), load(sums, j)
        for i in range(deltas.rows):
            lanes += load(column, i * deltas.row_step)
        store(sums, j, lanes)


@inlined
def _add_weight_gradient(below: Matrix, deltas: Matrix, gradient: Matrix) -> None:
    """dE/dW += h_below' delta."""
    if gradient.column_step != 1:
        below, deltas, gradient = deltas, below, transposed(gradient)
    multiply(transposed(below), deltas, gradient, gradient)


@inlined
def _pass_down(deltas: Matrix, weights: Matrix, scratch: Scratch, out: Matrix) -> None:
    """dE/dh_below = delta W'."""
    back = transposed(weights)
    nothing = Matrix(scratch.zeros, 1, out.columns, 0, 1)
    if back.column_step != 1:
        if deltas.rows < _ROWS_WORTH_A_COPY:
            multiply_by_dots(deltas, back, nothing, out)
            return
        back = by_rows(back, scratch.spare_weights)
    multiply(deltas, back, nothing, out)
