"""Stochastic gradient ascent: a Gaussian policy guesses, is rewarded, and credits its outputs.

This is Williams's REINFORCE with Kimura and Kobayashi's eligibility trace. A target's outputs are
mu and s, with sigma² = s² + floor². The rewards are the paper's, or come from the caller.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skly._engine.compiling import jitable
from skly._engine.draws import stratified_normals
from skly._engine.lanes import address, advance, lane_count, load, store
from skly._engine.matrices import Pointer
from skly._engine.rules import Block

# What `Block.state` keeps for each target.
GUESS_MSE, MU_MSE, ROWS_SEEN, FIRST_BAND, STATE_FIELDS = range(5)

_LEAST_VARIANCE = 1e-30  # so that a perfect fit never divides by zero


class Policy(NamedTuple):
    n_guesses: int = 1
    """For each row and target."""
    least_sigma: float = 0.0
    floor_share: float = 0.0
    """Sigma's floor is `least_sigma`, and in quadrature this share of mu's running error."""
    beta: float = 0.0
    """Above 0, a guess earns +1 if its squared error is at most beta times the running mean."""
    gamma: float = 0.0
    baseline: float = 0.0
    """Of the paper's reward. That of a caller's reward is the mean over the row's guesses."""
    window: float = 1000.0
    """A running mean is a plain one over so many first rows, and then forgets at that pace."""
    reward_unit: float = 1.0
    """Divides the gradient, so that the optimiser sees any reward at one scale."""

    @property
    def outputs_per_target(self) -> int:
        return 2


class Guesses(NamedTuple):
    """Room for a block's guesses, shaped (row, target, guess)."""

    normals: NDArray[np.float64]
    values: NDArray[np.float64]
    rewards: NDArray[np.float64]
    sigmas: NDArray[np.float64]
    """Shaped (row, target)."""
    eligibilities: NDArray[np.float64]
    """Of mu and of s, shaped (row, output)."""

    @classmethod
    def allocate(cls, n_rows: int, n_targets: int, n_guesses: int) -> "Guesses":
        normals, values, rewards = np.zeros((3, n_rows, n_targets, n_guesses))
        return cls(
            normals,
            values,
            rewards,
            np.ones((n_rows, n_targets)),
            np.zeros((n_rows, 2 * n_targets)),
        )


@jitable
def guess(policy: Policy, block: Block, guesses: Guesses) -> None:
    """Draw a ~ Normal(mu, sigma). Under the paper's rule, reward each guess too."""
    n, least_variance = policy.n_guesses, policy.least_sigma * policy.least_sigma + _LEAST_VARIANCE
    for i in range(block.targets.rows):
        for j in range(block.targets.columns):
            at, state = i * block.targets.columns + j, advance(block.state, STATE_FIELDS * j)
            z, values = _of(guesses.normals, at * n), _of(guesses.values, at * n)
            mu, s, target = (
                block.outputs[i, 2 * j],
                block.outputs[i, 2 * j + 1],
                block.targets[i, j],
            )
            rate = 0.0
            if block.weights[i, j] > 0:
                state[ROWS_SEEN] += state[ROWS_SEEN] < policy.window
                rate = 1 / state[ROWS_SEEN]
            state[MU_MSE] += ((mu - target) * (mu - target) - state[MU_MSE]) * rate
            floor = policy.floor_share * policy.floor_share * state[MU_MSE] + least_variance
            address(guesses.sigmas)[at] = sigma = math.sqrt(s * s + floor)
            stratified_normals(block.stream, z, n)
            squares = 0.0
            for k in range(n):
                values[k] = mu + sigma * z[k]
                squares += (values[k] - target) * (values[k] - target)
            state[GUESS_MSE] += (squares / n - state[GUESS_MSE]) * rate
            if policy.beta > 0:
                rewards, band = _of(guesses.rewards, at * n), policy.beta * state[GUESS_MSE]
                for k in range(n):
                    rewards[k] = 2.0 * ((values[k] - target) * (values[k] - target) <= band) - 1


@jitable
def assign_credit(policy: Policy, block: Block, guesses: Guesses) -> tuple[float, float]:
    """delta_t = -G_t e_t, with G_t = sum_{s >= t} gamma^(s - t) (r_s - b). Leaves G in `weights`.

    With several guesses, each is credited with its own reward and with the later rows' means.
    Returns the sums of the energy and of the mean reward. The energy is minus a caller's reward.
    The paper's band tightens as the error falls, which keeps its mean reward level, so there the
    energy is a smooth count of the forecasts that miss the first band.
    """
    n, eligibilities = policy.n_guesses, address(guesses.eligibilities)
    energy = all_rewards = 0.0
    for j in range(block.targets.columns):
        gain, band = 0.0, block.state[STATE_FIELDS * j + FIRST_BAND] + _LEAST_VARIANCE
        for i in range(block.targets.rows - 1, -1, -1):
            at, weight = i * block.targets.columns + j, block.weights[i, j]
            z, rewards = _of(guesses.normals, at * n), _of(guesses.rewards, at * n)
            reward = 0.0
            for k in range(n):
                reward += rewards[k] / n
            baseline = policy.baseline if policy.beta > 0 else reward
            by_mu = by_sigma = mu_credit = sigma_credit = 0.0
            for k in range(n):
                by_mu, by_sigma = by_mu + z[k], by_sigma + (z[k] * z[k] - 1)
                mu_credit += (rewards[k] - baseline) * z[k]
                sigma_credit += (rewards[k] - baseline) * (z[k] * z[k] - 1)
            precision = 1 / address(guesses.sigmas)[at]
            mu_unit = (weight > 0) * precision / (n * policy.reward_unit)
            s_unit = mu_unit * block.outputs[i, 2 * j + 1] * precision
            eligibilities[2 * at], eligibilities[2 * at + 1] = mu_unit * by_mu, s_unit * by_sigma
            later = policy.gamma * gain
            block.deltas[i, 2 * j] = -mu_unit * (weight * mu_credit + later * by_mu)
            block.deltas[i, 2 * j + 1] = -s_unit * (weight * sigma_credit + later * by_sigma)
            block.weights[i, j] = gain = weight * (reward - baseline) + later
            error = block.outputs[i, 2 * j] - block.targets[i, j]
            loss = error * error / (error * error + band) if policy.beta > 0 else -reward
            energy += weight * loss + 0 * error  # a forecast of NaN must not pass as a mere miss
            all_rewards += reward
    return energy, all_rewards / block.targets.columns


@jitable
def age_trace(
    gamma: float, block: Block, guesses: Guesses, trace: Pointer, gradient: Pointer, length: int
) -> int:
    """Spend the trace D from before this block of B rows, and prepare to add theirs to it.

    The gradient gains -gamma G_0 D, D becomes gamma^B D, and the deltas gamma^(B - 1 - t) e_t.
    Returns the first row whose share is not lost in rounding.
    """
    resolution = 1e-7 if lane_count(trace) == 16 else 1e-16
    first: int = block.deltas.rows
    share = 1.0
    while first > 0 and share > 0:
        first -= 1
        for j in range(2):
            block.deltas[first, j] = share * address(guesses.eligibilities)[2 * first + j]
        share = share * gamma if share * gamma > resolution else 0.0
    credit = gamma * block.weights[0, 0]
    for at in range(0, length, lane_count(trace)):
        store(gradient, at, load(gradient, at) - credit * load(trace, at))
        store(trace, at, share * load(trace, at))
    return first


@jitable
def _of(buffer: NDArray[Any], first: int) -> Pointer:
    return advance(address(buffer), first)
