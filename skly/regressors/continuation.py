"""Continuation: reach a rough objective through a series of smoother ones.

A largest error, or a reward with steps, gives a gradient in few rows and has many local optima.
Each stage trains on a smoothed form, from where the last one ended (Blake and Zisserman's
graduated non-convexity). The objective itself then chooses among the stages' results.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from skly._engine import Network, Samples
from skly._engine.monitor import Curves, Stopping

_LAST_STAGE = 6
_SHARE_OF_EPOCHS = 0.35  # of those left, that a stage may use
_SHARE_OF_PATIENCE = 0.5
_AVERAGING = 0.8  # sharp objectives make the weights jitter
_EPOCHS_PER_RESUMED_STAGE, _LAST_RESUMED_STAGE = 20, 4


def train_in_stages(
    network: Network,
    samples: Samples,
    stopping: Stopping,
    earlier_epochs: int,
    train: Callable[[float, Stopping], Curves],
    loss: Callable[[NDArray[np.int64]], float],
) -> Curves:
    """Run `train(sharpness, stopping)` from sharpness 0 to 1, and keep the least `loss(rows)`.

    The stages share the epochs and the patience. A resumed run skips the first ones.
    """
    first_stage = min(earlier_epochs // _EPOCHS_PER_RESUMED_STAGE, _LAST_RESUMED_STAGE)
    if stopping.max_iter == 1:
        return train(first_stage / _LAST_STAGE, stopping)
    rows, min_gain = stopping.training_rows(samples), 0.0
    if stopping.n_validation:
        rows, min_gain = stopping.validation_rows(samples), stopping.min_gain or 0.0
    best, to_beat = network.parameters.copy(), stopping.lowered(loss(rows), min_gain)
    patience, curves = _SHARE_OF_PATIENCE * stopping.patience, Curves([], [], [])
    each = stopping._replace(patience=patience, min_gain=0.0, averaging=_AVERAGING)
    for stage in range(first_stage, _LAST_STAGE + 1):
        left = stopping.max_iter - len(curves.energy)
        if not left:
            break
        epochs = left if stage == _LAST_STAGE else math.ceil(_SHARE_OF_EPOCHS * left)
        curves = curves.followed_by(train(stage / _LAST_STAGE, each._replace(max_iter=epochs)))
        if stopping.is_within_margin(network, samples):
            return curves
        if (reached := loss(rows)) < to_beat:
            best[:], to_beat = network.parameters, reached
    network.parameters[:] = best
    return curves


def between(first: float, last: float, sharpness: float) -> float:
    """Geometric interpolation."""
    return float(first ** (1 - sharpness) * last**sharpness)
