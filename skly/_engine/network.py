"""A multilayer perceptron: its parameters in one flat array, and its predictions."""

from dataclasses import dataclass, replace
from functools import lru_cache
from threading import get_ident
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from skly._engine import layout as fields
from skly._engine.activations import ALL_ACTIVATIONS, GATED_MULTIPLE
from skly._engine.compiling import compiled
from skly._engine.lanes import address, advance
from skly._engine.layout import Layout, Workspace, layers_of, layout_of, units_of
from skly._engine.matrices import aligned_zeros
from skly._engine.passes import forward, set_inputs

# Python sees Ctrl-C only between compiled calls, so each call gets a bounded amount of work.
_PRODUCTS_PER_CALL = 2**30
_PREDICTION_BLOCK = 64


@dataclass(frozen=True, eq=False)
class Network:
    sizes: tuple[int, ...]
    """Inputs, hidden layers, outputs."""
    activation: str
    output_activation: str
    parameters: NDArray[Any]
    """Flat and padded with zeros, which training leaves at zero. See `layout`."""

    def __post_init__(self) -> None:
        # Kernels check no bounds, so a network from a damaged file must stop here.
        if min(self.sizes) < 1 or self.parameters.shape != (self.layout.n_parameters,):
            raise ValueError(f"The weights do not fit a network of sizes {self.sizes}.")
        is_gated = self.activation == "gated"
        gated = self.sizes[1:-1] * is_gated + self.sizes[-1:] * (self.output_activation == "gated")
        if any(size % GATED_MULTIPLE for size in gated):
            raise ValueError(f"Gated layers take multiples of {GATED_MULTIPLE} units, not {gated}.")

    @classmethod
    def zeros(
        cls,
        sizes: tuple[int, ...],
        activation: str = "relu",
        output_activation: str = "identity",
        dtype: DTypeLike = np.float32,
    ) -> Self:
        sizes = tuple(map(int, sizes))
        parameters = aligned_zeros(layout_of(sizes, np.dtype(dtype)).n_parameters, dtype)
        return cls(sizes, activation, output_activation, parameters)

    def randomize(self, rng: np.random.Generator, zero_output: bool = False) -> Self:
        """Draw Glorot's uniform weights, in place. A zero output layer starts by predicting 0."""
        drawn = list(zip(self.coefs, self.intercepts, strict=True))
        for weights, biases in drawn[:-1] if zero_output else drawn:
            bound = np.sqrt(6 / sum(weights.shape))
            weights[:] = rng.uniform(-bound, bound, weights.shape)
            biases[:] = rng.uniform(-bound, bound, biases.shape)
        return self

    def copy(self) -> Self:
        parameters = aligned_zeros(len(self.parameters), self.dtype)
        parameters[:] = self.parameters
        return replace(self, parameters=parameters)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.parameters.dtype

    @property
    def layout(self) -> Layout:
        return layout_of(self.sizes, self.dtype)

    @property
    def coefs(self) -> list[NDArray[Any]]:
        """Each layer's weights, shaped (inputs, outputs): views of `parameters`."""
        size = self.dtype.itemsize
        return [
            np.ndarray(
                (inputs, row[fields.SIZE]),
                self.dtype,
                self.parameters,
                offset=row[fields.WEIGHTS] * size,
                strides=(row[fields.ROW_STEP] * size, row[fields.COLUMN_STEP] * size),
            )
            for inputs, row in zip(self.sizes, self.layout.table[1:].tolist(), strict=False)
        ]

    @property
    def intercepts(self) -> list[NDArray[Any]]:
        """Each layer's biases: views of `parameters`."""
        rows = self.layout.table[1:].tolist()
        return [self.parameters[row[fields.BIASES] :][: row[fields.SIZE]] for row in rows]

    @property
    def rows_per_call(self) -> int:
        return max(_PRODUCTS_PER_CALL // (len(self.parameters) + 1000), 1)

    def workspace(self, capacity: int) -> Workspace:
        return _workspace(self.sizes, self.dtype, self.activation, self.output_activation, capacity)

    def predict(self, inputs: NDArray[Any]) -> NDArray[Any]:
        """The outputs for each row. A row's result does not depend on the other rows."""
        if inputs.shape[1:] != self.sizes[:1]:
            raise ValueError(f"Expected rows of {self.sizes[0]} inputs, not {inputs.shape}.")
        outputs = np.empty((len(inputs), self.sizes[-1]), self.dtype)
        shape = self.sizes, self.dtype, self.activation, self.output_activation
        space = _kept_workspace(get_ident(), *shape, _PREDICTION_BLOCK)
        parameters, step = read_only(self.parameters), self.rows_per_call
        for first in range(0, len(inputs), step):
            rows = np.ascontiguousarray(inputs[first : first + step], self.dtype)
            _predict(space, parameters, read_only(rows), outputs[first : first + step])
        return outputs


def _workspace(
    sizes: tuple[int, ...], dtype: np.dtype[Any], hidden: str, output: str, capacity: int
) -> Workspace:
    layout = layout_of(sizes, dtype)
    units = aligned_zeros(capacity * layout.units_per_row, dtype)
    codes = ALL_ACTIVATIONS.index(hidden), ALL_ACTIVATIONS.index(output)
    return Workspace(layout.table, *codes, capacity, units)


@lru_cache(maxsize=16)
def _kept_workspace(thread: int, *shape: Any) -> Workspace:
    """Making a workspace costs more than predicting one row, so each thread keeps its own."""
    return _workspace(*shape)


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Numba compiles apart for writable and read-only arrays, so inputs are always the latter."""
    view = array.view()
    view.flags.writeable = False
    return view


@compiled
def _predict(
    space: Workspace, parameters: NDArray[Any], rows: NDArray[Any], out: NDArray[Any]
) -> None:
    layers = layers_of(space)
    for first in range(0, len(rows), layers.capacity):
        n_rows = min(layers.capacity, len(rows) - first)
        inputs = units_of(layers, layers.units, 0, 0, n_rows)
        for i in range(n_rows):
            set_inputs(inputs, i, advance(address(rows), (first + i) * inputs.columns))
        outputs = forward(layers, address(parameters), n_rows)
        for i in range(n_rows):
            for j in range(outputs.columns):
                out[first + i, j] = outputs[i, j]
