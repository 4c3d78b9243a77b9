"""Learning rules: each turns a block's outputs into the gradient of its energy by those outputs.

A rule is one kernel, one branch of `apply_rule` and a constructor. The kernel returns the
energy summed over the block, and the sum of a statistic to report. The policy, which
samples and keeps a trace, has a file of its own.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skly._engine.compiling import jitable
from skly._engine.layout import RADIUS
from skly._engine.matrices import Matrix, Pointer

SQUARED_ERROR, PINBALL, WINDOW_RADIUS, SHARED_RADIUS = range(4)


class Rule(NamedTuple):
    code: int
    outputs_per_target: int
    """A target's outputs lie side by side."""
    settings: NDArray[np.float64]


class Block(NamedTuple):
    """What a rule reads and writes. A masked target has the weight 0 and a finite value."""

    outputs: Matrix
    targets: Matrix
    weights: Matrix
    deltas: Matrix
    """The rule's result: dE/d(output)."""
    state: Pointer
    """Two float64 per output, zero at first, that the rule keeps between blocks."""
    stream: Pointer


def squared_error() -> Rule:
    return Rule(SQUARED_ERROR, 1, np.zeros(0))


def pinball(quantiles: Sequence[float]) -> Rule:
    """Twice the pinball loss, so that the quantile 0.5 gives the absolute error."""
    return Rule(PINBALL, len(quantiles), np.array(quantiles, dtype=np.float64))


def lyapunov(nu: float, k: float, shared: bool) -> Rule:
    """Reports the radius. A shared one is the network's `parameters[RADIUS]`."""
    return Rule(SHARED_RADIUS if shared else WINDOW_RADIUS, 1, np.array([nu, k], dtype=np.float64))


@jitable
def apply_rule(
    code: int, settings: Pointer, block: Block, parameters: Pointer, gradient: Pointer
) -> tuple[float, float]:
    if code == SQUARED_ERROR:
        return _squared_error(block)
    if code == PINBALL:
        return _pinball(block, settings)
    return _lyapunov(block, settings, code == SHARED_RADIUS, parameters, gradient)


@jitable
def _squared_error(block: Block) -> tuple[float, float]:
    """E = r² / 2."""
    energy = 0.0
    for j in range(block.targets.columns):
        for i in range(block.targets.rows):
            error = block.outputs[i, j] - block.targets[i, j]
            block.deltas[i, j] = slope = block.weights[i, j] * error
            energy += slope * error
    return energy / 2, 0.0


@jitable
def _pinball(block: Block, quantiles: Pointer) -> tuple[float, float]:
    """E = 2 (1[r > 0] - q) r, for each quantile q."""
    n_quantiles = block.outputs.columns // block.targets.columns
    energy = 0.0
    for i in range(block.targets.rows):
        for j in range(block.targets.columns):
            target, weight = block.targets[i, j], 2 * block.weights[i, j]
            for q in range(n_quantiles):
                error = block.outputs[i, j * n_quantiles + q] - target
                slope = weight * ((error > 0) * (1 - quantiles[q]) - (error < 0) * quantiles[q])
                block.deltas[i, j * n_quantiles + q] = slope
                energy += slope * error
    return energy, 0.0


@jitable
def _lyapunov(
    block: Block, settings: Pointer, shared: bool, parameters: Pointer, gradient: Pointer
) -> tuple[float, float]:
    """E = nu w0 + (k / 2) sum_j max(0, |r_j| - w0)², for each window."""
    nu, k = settings[0], settings[1]
    energy = radii = by_radius = 0.0
    for i in range(block.targets.rows):
        weight = largest = 0.0
        for j in range(block.targets.columns):
            block.deltas[i, j] = error = block.outputs[i, j] - block.targets[i, j]
            if block.weights[i, j] > weight:
                weight, largest = block.weights[i, j], abs(error)
        # The heaviest error alone bounds the window's radius from below, and is exact for one.
        radius = parameters[RADIUS] if shared else max(largest - nu / k, 0.0)
        if not shared and block.targets.columns > 1:
            radius = _solve_radius(block, i, weight * nu / k, radius)
        for j in range(block.targets.columns):
            excess = max(abs(block.deltas[i, j]) - radius, 0.0)
            slope = k * block.weights[i, j] * excess
            block.deltas[i, j] = math.copysign(slope, block.deltas[i, j])
            energy += slope * excess / 2
            by_radius -= slope
        energy += nu * weight * radius
        by_radius += nu * weight
        radii += radius
    if shared:
        gradient[RADIUS] += by_radius
    return energy, radii


@jitable
def _solve_radius(block: Block, i: int, allowance: float, radius: float) -> float:
    """Raise w0 until the errors in `deltas` exceed it by `allowance` in all.

    The excess is convex and piecewise linear in w0, so Newton's steps end on the root.
    """
    for _ in range(block.targets.columns):
        excess = outside = 0.0
        for j in range(block.targets.columns):
            beyond = abs(block.deltas[i, j]) - radius
            excess += block.weights[i, j] * max(beyond, 0.0)
            outside += block.weights[i, j] * (beyond > 0)
        if excess <= allowance * (1 + 1e-9):
            break
        radius += (excess - allowance) / outside
    return radius
