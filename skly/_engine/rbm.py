"""A restricted Boltzmann machine with binary units, trained by contrastive divergence."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skly._engine.activations import LOGISTIC, activate
from skly._engine.compiling import compiled, jitable
from skly._engine.draws import new_stream, random_bits, shuffle
from skly._engine.lanes import address, advance, lane_count, load, store, where, zeros
from skly._engine.matrices import (
    Matrix,
    Pointer,
    aligned_zeros,
    by_rows,
    multiply,
    padded,
    transposed,
)
from skly._engine.network import read_only
from skly._engine.passes import set_inputs

Singles = NDArray[np.float32]

_UNIFORM_BITS = 11
_PRODUCTS_PER_CALL = 2**27  # Python sees Ctrl-C only between compiled calls


class RBM(NamedTuple):
    weights: NDArray[Any]
    """Shaped (visible, hidden)."""
    visible_biases: NDArray[Any]
    hidden_biases: NDArray[Any]


class _Buffers(NamedTuple):
    """Matrices with padded rows."""

    n_hidden: int
    weights: Singles
    weights_back: Singles
    visible_biases: Singles
    hidden_biases: Singles
    visible: Singles
    """A batch of data, and below it their reconstructions."""
    hidden: Singles
    """The hidden units' probabilities, for each row of `visible`."""
    uniforms: Singles
    """Shuffled numbers from 0 to 1. A row reads a run of them, so it needs only one draw."""


def train_rbm(
    start: RBM,
    data: NDArray[Any],
    rate: float,
    n_epochs: int,
    batch_size: int,
    rng: np.random.Generator,
) -> RBM:
    """Train on rows of values from 0 to 1, in shuffled batches and in float32."""
    n_visible, n_hidden = start.weights.shape
    if data.shape[1:] != (n_visible,):  # kernels check no bounds
        raise ValueError(f"Expected rows of {n_visible} values, not {data.shape}.")
    batch_size = min(int(batch_size), len(data))
    buffers = _allocate(n_visible, n_hidden, batch_size, rng)
    machine = RBM(
        buffers.weights[:, :n_hidden],
        buffers.visible_biases[0, :n_visible],
        buffers.hidden_biases[0, :n_hidden],
    )
    for view, values in zip(machine, start, strict=True):
        view[:] = values
    data = read_only(np.ascontiguousarray(data, np.float32))
    rows, stream = np.arange(len(data), dtype=np.int64), new_stream(int(rng.integers(2**63)))
    step = batch_size * (_PRODUCTS_PER_CALL // (buffers.weights.size * batch_size) + 1)
    for _ in range(n_epochs):
        shuffle(rows, stream)
        for first in range(0, len(rows), step):
            _run_batches(buffers, data, rows[first : first + step], batch_size, float(rate), stream)
    return machine


def _allocate(n_visible: int, n_hidden: int, batch_size: int, rng: np.random.Generator) -> _Buffers:
    def matrix(n_rows: int, n_columns: int) -> Singles:
        return aligned_zeros(n_rows * padded(n_columns, "f4"), "f4").reshape(n_rows, -1)

    grid = (rng.permutation(2**_UNIFORM_BITS) + 0.5) / 2**_UNIFORM_BITS
    return _Buffers(
        n_hidden=n_hidden,
        weights=matrix(n_visible, n_hidden),
        weights_back=matrix(padded(n_hidden, "f4"), n_visible),
        visible_biases=matrix(1, n_visible),
        hidden_biases=matrix(1, n_hidden),
        visible=matrix(2 * batch_size, n_visible),
        hidden=matrix(2 * batch_size, n_hidden),
        uniforms=np.resize(grid.astype(np.float32), len(grid) + padded(n_hidden, "f4")),
    )


@compiled
def _run_batches(
    buffers: _Buffers,
    data: Singles,
    rows: NDArray[np.int64],
    batch_size: int,
    rate: float,
    stream: NDArray[np.uint64],
) -> None:
    """W += rate * mean(v0' h0 - v1' h1), after one step of Gibbs sampling from each row v0."""
    n_visible, n_hidden = len(buffers.weights), buffers.n_hidden
    weights = _rows_of(buffers.weights, 0, n_visible, n_hidden)
    a = Matrix(address(buffers.visible_biases), 1, n_visible, 0, 1)
    b = Matrix(address(buffers.hidden_biases), 1, n_hidden, 0, 1)
    for first in range(0, len(rows), batch_size):
        size = min(batch_size, len(rows) - first)
        v0 = _rows_of(buffers.visible, 0, size, n_visible)
        v1 = _rows_of(buffers.visible, size, size, n_visible)
        h0 = _rows_of(buffers.hidden, 0, size, n_hidden)
        h1 = _rows_of(buffers.hidden, size, size, n_hidden)
        for i in range(size):
            set_inputs(v0, i, advance(address(data), rows[first + i] * n_visible))
        _probabilities(v0, weights, b, h0)
        _sample(h0, address(buffers.uniforms), address(stream), h1)
        _probabilities(h1, by_rows(transposed(weights), address(buffers.weights_back)), a, v1)
        _probabilities(v1, weights, b, h1)

        # With both phases stacked, and h scaled by +-step, the update is a single product.
        visible = _rows_of(buffers.visible, 0, 2 * size, n_visible)
        hidden = _rows_of(buffers.hidden, 0, 2 * size, n_hidden)
        step = rate / size
        _add_contrast(v0, v1, step, a.data)
        _add_contrast(h0, h1, step, b.data)
        for at in range(0, size * h0.row_step, lane_count(h0.data)):
            store(h0.data, at, step * load(h0.data, at))
            store(h1.data, at, -step * load(h1.data, at))
        multiply(transposed(visible), hidden, weights, weights)


@jitable
def _rows_of(buffer: Singles, first: int, n_rows: int, n_columns: int) -> Matrix:
    width = buffer.shape[1]
    return Matrix(advance(address(buffer), first * width), n_rows, n_columns, width, 1)


@jitable
def _probabilities(given: Matrix, weights: Matrix, biases: Matrix, out: Matrix) -> None:
    multiply(given, weights, biases, out)
    activate(LOGISTIC, out)


@jitable
def _sample(probabilities: Matrix, uniforms: Pointer, stream: Pointer, out: Matrix) -> None:
    ones = zeros(uniforms) + 1.0
    for i in range(out.rows):
        run = advance(uniforms, np.int64(random_bits(stream) >> np.uint64(64 - _UNIFORM_BITS)))
        for j in range(0, out.columns, lane_count(uniforms)):
            at = i * out.row_step + j
            store(out.data, at, where(load(run, j) < load(probabilities.data, at), ones, 0.0))


@jitable
def _add_contrast(data: Matrix, model: Matrix, step: float, biases: Pointer) -> None:
    for j in range(0, data.columns, lane_count(biases)):
        contrast = zeros(biases)
        for i in range(data.rows):
            at = i * data.row_step + j
            contrast += load(data.data, at) - load(model.data, at)
        store(biases, j, load(biases, j) + step * contrast)
