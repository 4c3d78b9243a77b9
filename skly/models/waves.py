"""A long season, such as the year of daily data, as a few smooth waves.

One cycle is enough to show them, where a profile with a figure for each day needs several.
"""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from skly.data.arrays import Floats, Ints, Mask
from skly.data.panel import Panel
from skly.models.contract import Probabilities
from skly.models.histories import known_mean, ratio, tails
from skly.models.pretrained import Pretrained

_HARMONICS, _CYCLES = 4, 3
_VALUES_AT_ONCE = 2**20


class Waves(BaseEstimator):
    """Takes each history's waves out for the shipped network, and adds them to its forecast.

    The waves are fitted to means over `block` steps, in which shorter seasons cancel.
    """

    def __init__(self, cycle: int, block: int) -> None:
        self.cycle = cycle
        self.block = block

    def fit(self, panel: Panel, horizon: int) -> Self:
        return self

    def predict_quantiles(self, panel: Panel, horizon: int, probabilities: Probabilities) -> Floats:
        parts = panel.in_parts(_VALUES_AT_ONCE // (_CYCLES * self.cycle + horizon) + 1)
        return np.concatenate([self._forecast_part(part, horizon, probabilities) for part in parts])

    def _forecast_part(self, panel: Panel, horizon: int, probabilities: Probabilities) -> Floats:
        reach = _CYCLES * self.cycle // self.block * self.block
        rows, shapes = tails(panel, reach), self._shapes(np.arange(-reach, horizon))
        means = known_mean((rows - rows[:, -1:]).reshape(-1, self.block)).reshape(len(rows), -1)
        known = np.asarray(~np.isnan(rows).reshape(len(rows), -1, self.block).all(axis=2))
        units = np.abs(means).max(axis=1, keepdims=True)
        block_shapes = shapes[:reach].reshape(-1, self.block, shapes.shape[1]).mean(axis=1)
        sizes = _believed_sizes(ratio(means, units), known, block_shapes)
        sizes *= units * (known.sum(axis=1, keepdims=True) >= self.cycle // self.block)
        waves = np.einsum("nk,tk->nt", sizes, shapes)
        shorter = tuple(period for period in panel.seasons if period < self.cycle)
        lengths = np.full(len(rows), reach)
        rest = Panel.from_lengths((rows - waves[:, :reach]).ravel(), lengths, shorter)
        quantiles = Pretrained().predict_quantiles(rest, horizon, probabilities)
        return np.asarray(quantiles + waves[:, reach:, None])

    def _shapes(self, steps: Ints) -> Floats:
        """A row per step: the sines, then the cosines."""
        angles = 2 * np.pi / self.cycle * steps[:, None] * np.arange(1, _HARMONICS + 1)
        return np.hstack([np.sin(angles), np.cos(angles)])


def _believed_sizes(means: Floats, known: Mask, shapes: Floats) -> Floats:
    """Regress on a line and the shapes, and shrink each harmonic by its standard error.

    The errors carry over from block to block, so a level that merely wanders shows no wave.
    """
    design = np.column_stack([shapes, np.ones(len(shapes)), np.linspace(-1, 0, len(shapes))])
    table = np.dstack([np.broadcast_to(design, (len(means), *design.shape)), means])
    pairs, size = known[:, 1:] & known[:, :-1], design.shape[1]
    counts, carry = np.maximum(pairs.sum(axis=1), size + 1), np.zeros(len(means))
    for _ in range(4):
        rows = pairs[..., None] * (table[:, 1:] - carry[:, None, None] * table[:, :-1])
        products = rows.mT @ rows
        inverse = np.linalg.inv(products[:, :-1, :-1] + 1e-9 * np.eye(size))
        coefs = np.vecdot(inverse, products[:, None, :-1, -1])
        errors = known * (means - np.vecdot(design, coefs[:, None]))
        echo = ratio(np.vecdot(errors[:, 1:], errors[:, :-1]), np.vecdot(errors, errors))
        carry = np.minimum(echo + size / counts, 0.98)  # a fit's residuals understate it
    noise = (products[:, -1, -1] - np.vecdot(coefs, products[:, :-1, -1])) / (counts - size)
    variances = noise[:, None] * np.diagonal(inverse, axis1=1, axis2=2)
    coefs, variances = (part[:, :-2].reshape(-1, 2, _HARMONICS) for part in (coefs, variances))
    powers = (coefs**2).sum(axis=1)
    shares = ratio(np.maximum(powers - variances.sum(axis=1), 0.0), powers)
    return np.asarray((coefs * shares[:, None]).reshape(len(means), -1))
