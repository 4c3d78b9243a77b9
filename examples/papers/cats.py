"""The CATS task, and the three ways of scoring it."""

from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

N_BLOCKS, BLOCK = 5, 20
PROTOCOLS = ONE_STEP, TWENTY_STEPS, GAP_FILL = "One step", "Twenty steps", "Gap fill"


class Task(NamedTuple):
    """A series with five blocks to forecast, of which the last ends it."""

    truth: np.ndarray
    blocks: np.ndarray
    """The positions, with a row for each block."""
    seed: int

    @property
    def known(self):
        known = self.truth.copy()
        known[self.blocks] = np.nan
        return known

    def errors(self, forecasts):
        """Each block's mean squared error. Their mean is E1, and that of the first four E2."""
        return np.mean((forecasts - self.truth[self.blocks]) ** 2, axis=1)


def competition(truth, seed):
    """The blocks are the last 20 values in each fifth of the series."""
    return Task(truth, np.arange(len(truth)).reshape(N_BLOCKS, -1)[:, -BLOCK:], seed)


def rehearsals(known, count):
    """The competition's blocks, moved back to `count` evenly spaced places in the known values."""
    blocks = competition(known, 0).blocks
    shifts = (2 * np.arange(count) + 1) * len(known) // (2 * count * N_BLOCKS)
    return [Task(known[:-shift], blocks - shift, seed) for seed, shift in enumerate(shifts)]


def generated_series(length):
    """A stand-in for CATS: a wandering level, a fading cycle and noise."""
    drift, cycle, noise = np.random.default_rng(0).normal(0, [[4], [3], [5]], (3, length))
    return drift.cumsum() + lfilter([1], [1, -1.6, 0.8], cycle) + noise


def forecast(system, task):
    """Train a system on the known values, and forecast the blocks under each protocol.

    A gap fill blends the forecast from the left with that of a second system, which learns the
    series backwards. Each side's share falls in a straight line with the distance from it.
    """
    known, blocks = task.known, task.blocks
    forward = system.trained(known, task.seed)
    from_left = forward(known)[blocks]
    from_right = system.trained(known[::-1], task.seed)(known[::-1])[::-1][blocks]
    from_right[-1] = from_left[-1]  # the last block has no right side
    share = np.arange(1, BLOCK + 1) / (BLOCK + 1)
    return {
        ONE_STEP: forward(task.truth)[blocks],
        TWENTY_STEPS: from_left,
        GAP_FILL: (1 - share) * from_left + share * from_right,
    }
