"""The mean of a gap's values under learnt dynamics, given the values on both sides."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from skly.data.arrays import Floats
from skly.imputation.dynamics import Dynamics

_ROUNDS = 4


def bridge(
    dynamics: Dynamics, noise: float, before: Floats, after: Floats, shocks: Floats
) -> Floats:
    """Simulate paths across a gap, and steer them until they explain the values `after` it.

    `shocks` holds standard normal draws, as (path, step of the gap). The steering is an ensemble
    Kalman smoother that takes the evidence in several small doses (ES-MDA), since the dynamics
    are not linear. Correcting the paths' spread by half the gain stands in for noisy evidence.
    """
    n_paths, length = shocks.shape
    reach = dynamics.n_lags + 1
    paths = np.tile(np.r_[before[-reach:], np.zeros(length), after[:reach]], (n_paths, 1))
    gap = paths[:, reach : reach + length]

    def simulate() -> None:
        for step in range(length):
            gap[:, step] = dynamics.predict(paths[:, step : step + reach]) + noise * shocks[:, step]

    simulate()
    for _ in range(_ROUNDS if len(after) else 0):
        misses = dynamics.errors(sliding_window_view(paths[:, length:], reach + 1, axis=1)) / noise
        mean = misses.mean(axis=0)
        spread = misses - mean
        variance = spread.T @ spread + n_paths * _ROUNDS * np.eye(len(mean))
        shocks = shocks - (mean + spread / 2) @ np.linalg.solve(variance, spread.T @ shocks)
        simulate()
    return np.asarray(gap.mean(axis=0))
