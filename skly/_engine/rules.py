"""Learning rules: each turns a block's outputs into the gradient of its energy by those outputs.

A rule is one kernel, one branch of `apply_rule` and a constructor. The kernel returns the
energy summed over the block, and the sum of one figure worth watching.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skly._engine.compiling import jitable
from skly._engine.draws import normal
from skly._engine.layout import RADIUS
from skly._engine.matrices import Matrix, Pointer

SQUARED_ERROR, PINBALL, WINDOW_RADIUS, SHARED_RADIUS, GRADIENT_ASCENT = range(5)

_LEAST_VARIANCE = 1e-30  # so that a perfect fit never divides by zero


class Rule(NamedTuple):
    code: int
    outputs_per_target: int
    """A target's outputs lie side by side."""
    settings: NDArray[np.float64]
    trace_decay: float = 0.0
    """Above 0, the loop carries an eligibility trace from block to block."""


class Block(NamedTuple):
    """What a rule reads and writes. A masked target has the weight 0 and a finite value."""

    outputs: Matrix
    targets: Matrix
    weights: Matrix
    deltas: Matrix
    """The rule's result: dE/d(output)."""
    eligibilities: Matrix
    state: Pointer
    """Two float64 per output, zero at first, that the rule keeps between blocks."""
    stream: Pointer


def squared_error() -> Rule:
    return Rule(SQUARED_ERROR, 1, np.zeros(0))


def pinball(quantiles: Sequence[float]) -> Rule:
    """Twice the pinball loss, so that the quantile 0.5 gives the absolute error."""
    return Rule(PINBALL, len(quantiles), np.array(quantiles, dtype=np.float64))


def lyapunov(nu: float, k: float, shared: bool) -> Rule:
    """Watches the radius. A shared one is the network's `parameters[RADIUS]`."""
    return Rule(SHARED_RADIUS if shared else WINDOW_RADIUS, 1, np.array([nu, k], dtype=np.float64))


def gradient_ascent(
    beta: float, gamma: float, baseline: float, sigma_floor: float, memory: float
) -> Rule:
    """Watches the reward. A target's outputs are mu and s, with sigma² = s² + floor².

    The floor is `sigma_floor` times the running root mean squared error of mu. A running mean is
    a plain one over the first `memory` rows, and then forgets at that pace.
    """
    settings = np.array([beta, gamma, baseline, sigma_floor, memory], dtype=np.float64)
    return Rule(GRADIENT_ASCENT, 2, settings, float(gamma))


@jitable
def apply_rule(
    code: int, settings: Pointer, block: Block, parameters: Pointer, gradient: Pointer
) -> tuple[float, float]:
    if code == SQUARED_ERROR:
        return _squared_error(block)
    if code == PINBALL:
        return _pinball(block, settings)
    if code == GRADIENT_ASCENT:
        return _gradient_ascent(block, settings)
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


@jitable
def _gradient_ascent(block: Block, settings: Pointer) -> tuple[float, float]:
    """delta_t = -G_t e_t, with G_t = sum_{s >= t} gamma^(s - t) (r_s - b). Leaves G in `weights`.

    The energy that it reports is the squared error of mu, halved.
    """
    beta, gamma, baseline = settings[0], settings[1], settings[2]
    floor_share, memory = settings[3] * settings[3], settings[4]
    energy = rewards = 0.0
    for j in range(block.targets.columns):
        mse, mu_mse, seen = block.state[3 * j], block.state[3 * j + 1], block.state[3 * j + 2]
        for i in range(block.targets.rows):
            mu, s, weight = (
                block.outputs[i, 2 * j],
                block.outputs[i, 2 * j + 1],
                block.weights[i, j],
            )
            error, z, pace = mu - block.targets[i, j], normal(block.stream), 0.0
            if weight > 0:
                seen = min(seen + 1, memory)
                pace = 1 / seen
            mu_mse += (error * error - mu_mse) * pace
            sigma = math.sqrt(s * s + floor_share * mu_mse + _LEAST_VARIANCE)
            squared_miss = (error + sigma * z) * (error + sigma * z)
            mse += (squared_miss - mse) * pace
            reward = 2.0 * (squared_miss <= beta * mse) - 1
            block.eligibilities[i, 2 * j] = (weight > 0) * z / sigma
            block.eligibilities[i, 2 * j + 1] = (weight > 0) * (z * z - 1) / sigma * s / sigma
            block.weights[i, j] = weight * (reward - baseline)
            energy += weight * error * error
            rewards += reward
        block.state[3 * j], block.state[3 * j + 1], block.state[3 * j + 2] = mse, mu_mse, seen
        gain = 0.0
        for i in range(block.targets.rows - 1, -1, -1):
            block.weights[i, j] = gain = block.weights[i, j] + gamma * gain
            block.deltas[i, 2 * j] = -gain * block.eligibilities[i, 2 * j]
            block.deltas[i, 2 * j + 1] = -gain * block.eligibilities[i, 2 * j + 1]
    return energy / 2, rewards / block.targets.columns
