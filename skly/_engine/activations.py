"""The units' functions and their slopes, a vector at a time."""

from typing import Any

from skly._engine.compiling import inlined, jitable
from skly._engine.lanes import keep_first, lane_count, load, store, where
from skly._engine.matrices import Matrix

ACTIVATIONS = ("identity", "relu", "tanh", "logistic")
ALL_ACTIVATIONS = (*ACTIVATIONS, "gated")
"""The last is a gated linear unit (Dauphin and others, 2017) that also passes on its gate.

A layer's second half is logistic, and multiplies the first. Each half is whole vectors.
"""
IDENTITY, RELU, TANH, LOGISTIC, GATED = range(len(ALL_ACTIVATIONS))
GATED_MULTIPLE = 32


@jitable
def tanh(x: Any) -> Any:
    """Within 1e-12, from products and one division, where the C library's would not vectorise.

    p / q is the Padé approximant of tanh(x / 4); tanh 2u = 2pq / (p² + q²) doubles it twice.
    """
    u = 0.25 * where(x < -20.0, -20.0, where(x > 20.0, 20.0, x))
    s = u * u
    p = u * (1.0 + s * (17325 / 135135 + s * (378 / 135135 + s * (1 / 135135))))
    q = 1.0 + s * (62370 / 135135 + s * (3150 / 135135 + s * (28 / 135135)))
    p, q = 2.0 * p * q, p * p + q * q
    return 2.0 * p * q / (p * p + q * q)


@jitable
def logistic(x: Any) -> Any:
    return 0.5 + 0.5 * tanh(0.5 * x)


@inlined
def activate(activation: int, units: Matrix) -> None:
    """Replace each z by f(z)."""
    places = range(0, units.rows * units.row_step, lane_count(units.data))
    if activation == RELU:  # a loop of its own, as a choice within would cost more than the work
        for at in places:
            z = load(units.data, at)
            store(units.data, at, where(z < 0.0, 0.0, z))
    elif activation == GATED:
        _gate(units)
    elif activation != IDENTITY:
        column = 0
        for at in places:
            z = load(units.data, at)
            if activation == TANH:
                h = tanh(z)
            else:
                h = keep_first(logistic(z), units.columns - column)  # the padding must stay zero
                column += lane_count(units.data)
                column = column if column < units.row_step else 0
            store(units.data, at, h)


@inlined
def apply_slope(activation: int, units: Matrix, deltas: Matrix) -> None:
    """Turn dE/dh into dE/dz, given h = f(z)."""
    if activation == IDENTITY:
        return
    if activation == GATED:
        _apply_gates_slope(units, deltas)
        return
    for at in range(0, units.rows * units.row_step, lane_count(units.data)):
        h, delta = load(units.data, at), load(deltas.data, at)
        if activation == RELU:
            delta = where(h > 0.0, delta, 0.0)
        elif activation == TANH:
            delta = delta * (1.0 - h * h)
        else:
            delta = delta * h * (1.0 - h)
        store(deltas.data, at, delta)


@jitable
def _gate(units: Matrix) -> None:
    half = units.columns // 2
    for i in range(units.rows):
        for at in range(i * units.row_step, i * units.row_step + half, lane_count(units.data)):
            gate = logistic(load(units.data, at + half))
            store(units.data, at, load(units.data, at) * gate)
            store(units.data, at + half, gate)


@jitable
def _apply_gates_slope(units: Matrix, deltas: Matrix) -> None:
    half = units.columns // 2
    for i in range(units.rows):
        for at in range(i * units.row_step, i * units.row_step + half, lane_count(units.data)):
            gate, delta = load(units.data, at + half), load(deltas.data, at)
            both = delta * load(units.data, at) + load(deltas.data, at + half) * gate
            store(deltas.data, at, delta * gate)
            store(deltas.data, at + half, both * (1.0 - gate))
