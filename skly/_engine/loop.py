"""The one training loop: gather a block of rows, forward, rule, backward, step."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skly._engine.compiling import compiled, inlined, jitable
from skly._engine.lanes import address, advance
from skly._engine.layout import Layers, Workspace, layers_of, units_of
from skly._engine.matrices import Matrix, Pointer
from skly._engine.optimizers import Optimizer, take_step
from skly._engine.passes import Scratch, backward, forward, set_inputs
from skly._engine.policy import Policy, age_trace, assign_credit, guess
from skly._engine.rules import Block, Rule, apply_rule
from skly._engine.samples import Samples, Strided


class Memory(NamedTuple):
    """What training remembers from one call to the next."""

    moments: NDArray[Any]
    bias_corrections: NDArray[np.float64]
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


class Span(NamedTuple):
    """The part of a pass over `rows` that one call does."""

    rows: NDArray[np.int64]
    start: int
    stop: int
    batch_size: int
    learn: bool
    is_rewarded: bool
    """The call goes on from a pause, with the rewards of the first block's guesses."""


@compiled
def run_rows(
    space: Workspace,
    weights: NDArray[Any],
    rule: Rule | None,
    policy: Policy | None,
    guesses: Any,
    optimizer: Optimizer,
    memory: Memory,
    buffers: Buffers,
    samples: Samples,
    span: Span,
) -> tuple[float, float, int, int]:
    """Train by a rule or by a policy; numba compiles only the one that is not None.

    Returns the sums of the energy and the statistic, the place reached, and the number of rows
    from there on whose guesses wait for the caller's rewards. A batch may span blocks, and calls.
    """
    layers, parameters, gradient = layers_of(space), address(weights), address(buffers.gradient)
    scratch = Scratch(
        address(buffers.deltas), address(buffers.zeros), address(buffers.spare_weights)
    )
    moments, corrections = address(memory.moments), address(memory.bias_corrections)
    inputs, targets = _matrix(samples.inputs), _matrix(samples.targets)
    target_weights, n_rows = _matrix(samples.weights), len(span.rows)

    energy = statistic = 0.0
    at, is_rewarded = span.start, span.is_rewarded
    batch_start = at - at % span.batch_size
    while at < span.stop:
        batch_stop = min(batch_start + span.batch_size, n_rows)
        size = min(min(batch_stop, span.stop) - at, layers.capacity)
        block = Block(
            units_of(layers, layers.units, layers.last, 0, size),
            Matrix(address(buffers.targets), size, targets.columns, targets.columns, 1),
            Matrix(address(buffers.weights), size, targets.columns, targets.columns, 1),
            units_of(layers, scratch.deltas, layers.last, 0, size),
            address(memory.rule_state),
            address(memory.stream),
        )
        if not is_rewarded:
            _gather(advance(address(span.rows), at), inputs, targets, target_weights, layers, block)
            forward(layers, parameters, size)
        if rule is not None:
            sums = apply_rule(rule.code, address(rule.settings), block, parameters, gradient)
        if policy is not None:
            if not is_rewarded:
                guess(policy, block, guesses)
                if policy.beta == 0:
                    return energy, statistic, at, size
            sums, is_rewarded = assign_credit(policy, block, guesses), False
        energy, statistic, at = energy + sums[0], statistic + sums[1], at + size
        if span.learn:
            backward(layers, parameters, scratch, 0, size, gradient)
            if policy is not None and policy.gamma > 0 and targets.columns == 1:
                trace = address(memory.trace)
                first = age_trace(policy.gamma, block, guesses, trace, gradient, len(weights))
                backward(layers, parameters, scratch, first, size, trace)
            if at == batch_stop:
                take_step(optimizer, parameters, gradient, moments, corrections, at - batch_start)
        if at == batch_stop:
            batch_start = at
    return energy, statistic, at, 0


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
