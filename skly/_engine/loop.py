"""The one training loop: gather a block of rows, forward, rule, backward, step."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skly._engine.compiling import compiled, inlined, jitable
from skly._engine.lanes import address, advance, lane_count, load, store
from skly._engine.layout import Layers, Workspace, layers_of, units_of
from skly._engine.matrices import Matrix, Pointer
from skly._engine.optimizers import Optimizer, take_step
from skly._engine.passes import Scratch, backward, forward, set_inputs
from skly._engine.rules import Block, Rule, apply_rule
from skly._engine.samples import Samples, Strided


class Memory(NamedTuple):
    """What training remembers from one call to the next."""

    moments: NDArray[Any]
    warmth: NDArray[np.float64]
    trace: NDArray[Any]
    rule_state: NDArray[np.float64]
    stream: NDArray[np.uint64]


class Buffers(NamedTuple):
    """Room to work in."""

    gradient: NDArray[Any]
    deltas: NDArray[Any]
    zeros: NDArray[Any]
    spare_weights: NDArray[Any]
    targets: NDArray[Any]
    weights: NDArray[Any]
    eligibilities: NDArray[Any]


class Schedule(NamedTuple):
    """The part of a pass over `rows` that one call does."""

    rows: NDArray[np.int64]
    start: int
    stop: int
    batch_size: int
    learn: bool


@compiled
def run_rows(
    space: Workspace,
    weights: NDArray[Any],
    rule: Rule,
    optimizer: Optimizer,
    memory: Memory,
    buffers: Buffers,
    samples: Samples,
    schedule: Schedule,
) -> tuple[float, float]:
    """Returns the rule's two sums. A batch larger than a block may span blocks, and calls."""
    layers, parameters, gradient = layers_of(space), address(weights), address(buffers.gradient)
    scratch = Scratch(
        address(buffers.deltas), address(buffers.zeros), address(buffers.spare_weights)
    )
    moments, warmth, trace = address(memory.moments), address(memory.warmth), address(memory.trace)
    inputs, targets = _matrix(samples.inputs), _matrix(samples.targets)
    target_weights, n_rows = _matrix(samples.weights), len(schedule.rows)
    traced = rule.trace_decay > 0 and targets.columns == 1

    energy = watched = 0.0
    at = schedule.start
    batch_start = at - at % schedule.batch_size
    while at < schedule.stop:
        batch_stop = min(batch_start + schedule.batch_size, n_rows)
        size = min(min(batch_stop, schedule.stop) - at, layers.capacity)
        deltas = units_of(layers, scratch.deltas, layers.last, 0, size)
        block = Block(
            units_of(layers, layers.units, layers.last, 0, size),
            Matrix(address(buffers.targets), size, targets.columns, targets.columns, 1),
            Matrix(address(buffers.weights), size, targets.columns, targets.columns, 1),
            deltas,
            Matrix(address(buffers.eligibilities), size, deltas.columns, deltas.columns, 1),
            address(memory.rule_state),
            address(memory.stream),
        )
        rows = advance(address(schedule.rows), at)
        _gather(rows, inputs, targets, target_weights, layers, block)
        forward(layers, parameters, size)
        sums = apply_rule(rule.code, address(rule.settings), block, parameters, gradient)
        energy, watched, at = energy + sums[0], watched + sums[1], at + size
        if schedule.learn:
            backward(layers, parameters, scratch, 0, size, gradient)
            if traced:
                first = _age_trace(block, rule.trace_decay, trace, gradient, len(weights))
                backward(layers, parameters, scratch, first, size, trace)
            if at == batch_stop:
                take_step(optimizer, parameters, gradient, moments, warmth, at - batch_start)
        if at == batch_stop:
            batch_start = at
    return energy, watched


@jitable
def _matrix(strided: Strided) -> Matrix:
    data = address(strided.buffer)
    return Matrix(data, strided.rows, strided.columns, strided.row_step, strided.column_step)


@inlined
def _gather(
    rows: Pointer, inputs: Matrix, targets: Matrix, weights: Matrix, layers: Layers, block: Block
) -> None:
    units = units_of(layers, layers.units, 0, 0, block.targets.rows)
    for i in range(units.rows):
        set_inputs(units, i, advance(inputs.data, rows[i] * inputs.row_step))
    for j in range(targets.columns):
        for i in range(units.rows):
            target = targets[rows[i], j]
            masked = math.isnan(target)
            block.targets[i, j] = 0.0 if masked else target
            block.weights[i, j] = 0.0 if masked else weights[rows[i], j]


@jitable
def _age_trace(block: Block, gamma: float, trace: Pointer, gradient: Pointer, length: int) -> int:
    """Spend the trace D from before this block of B rows, and prepare to add theirs to it.

    The gradient gains -gamma G_0 D, D becomes gamma^B D, and the deltas gamma^(B - 1 - t) e_t.
    Returns the first row whose share is not lost in rounding.
    """
    resolution = 1e-7 if lane_count(trace) == 16 else 1e-16
    first: int = block.deltas.rows
    share = 1.0
    while first > 0 and share > 0:
        first -= 1
        for j in range(block.deltas.columns):
            block.deltas[first, j] = share * block.eligibilities[first, j]
        share = share * gamma if share * gamma > resolution else 0.0
    credit = gamma * block.weights[0, 0]
    for at in range(0, length, lane_count(trace)):
        store(gradient, at, load(gradient, at) - credit * load(trace, at))
        store(trace, at, share * load(trace, at))
    return first
