"""One step of Adam, or of SGD with momentum, over the flat parameters."""

import math
from typing import Any, NamedTuple

from skly._engine.compiling import inlined, jitable
from skly._engine.lanes import advance, lane_count, load, magnitude, sqrt, store, where, zeros
from skly._engine.layout import RADIUS
from skly._engine.matrices import Pointer

SOLVERS = ("adam", "sgd")
ADAM, SGD = range(len(SOLVERS))

_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-8
_NEGLIGIBLE = 1e-17


class Optimizer(NamedTuple):
    solver: int
    learning_rate: float
    momentum: float
    alpha: float
    first_weight: int
    """The L2 penalty spares the radius and the biases, which lie before this place."""
    n_parameters: int


@jitable
def _flushed(x: Any) -> Any:
    """An unused unit's moments decay to subnormal numbers, which many processors are slow at."""
    return where(magnitude(x) < _NEGLIGIBLE, 0.0, x)


@inlined
def take_step(
    optimizer: Optimizer,
    parameters: Pointer,
    gradient: Pointer,
    moments: Pointer,
    corrections: Pointer,
    n_rows: int,
) -> None:
    """Step down the mean of the summed `gradient`, and clear it.

    `corrections` holds Adam's two bias corrections, 1 - beta^t.
    """
    corrections[0] = _BETA_1 * corrections[0] + (1 - _BETA_1)
    corrections[1] = _BETA_2 * corrections[1] + (1 - _BETA_2)
    adam_rate = optimizer.learning_rate * math.sqrt(corrections[1]) / corrections[0]
    squares = advance(moments, optimizer.n_parameters)
    for at in range(0, optimizer.n_parameters, lane_count(parameters)):
        w = load(parameters, at)
        g = load(gradient, at)
        if at >= optimizer.first_weight:
            g += optimizer.alpha * w
        g = _flushed(g * (1 / n_rows))
        if optimizer.solver == ADAM:
            m = _flushed(_BETA_1 * load(moments, at) + (1 - _BETA_1) * g)
            v = _BETA_2 * load(squares, at) + (1 - _BETA_2) * (g * g + _NEGLIGIBLE**2)
            store(squares, at, v)
            w = w - adam_rate * m / (sqrt(v) + _EPSILON)
        else:
            m = _flushed(optimizer.momentum * load(moments, at) + g)
            w = w - optimizer.learning_rate * m
        store(moments, at, m)
        store(parameters, at, w)
        store(gradient, at, zeros(gradient))
    if parameters[RADIUS] < 0:
        parameters[RADIUS] = 0.0
