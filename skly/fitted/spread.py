"""The spread that a history cannot show: it has hardly moved, or is shorter than the horizon."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skly.data.arrays import Floats, Ints
from skly.data.panel import Panel
from skly.models.histories import known_mean, ratio, spread_sample, tails
from skly.models.quantiles import at_probabilities
from skly.models.traits import Traits

_LEVELS = (0.0005, 0.005, 0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975, 0.995, 0.9995)
_SAMPLE, _RECENT = 1000, 64
_ENOUGH_MOVES = 8
"""With so many, a history speaks for itself."""
_FEWEST_POOLED = 30  # moves
_PRIOR_SCALE = 0.1  # of a logistic distribution of the relative change in one step
_POISSON_SCALE = 0.55  # of a logistic distribution with a variance of 1
_GROWTH = 0.25  # the power of the step, past those measured: halfway from noise to a walk
_MOST_MARGIN = 0.38  # as a power of the step


@dataclass(frozen=True)
class PooledSpread:
    """Quantiles of the training series' changes, each in units of its series' size."""

    steps: Floats
    changes: Floats
    """A row for each of the steps; none where the series were too few or too still."""
    least_size: float = 1.0
    """Stands in for the size of a history of zeros."""
    is_relative: bool = True
    """False where values have both signs, so that a series' level says nothing of its size."""

    @classmethod
    def fit(cls, panel: Panel, horizon: int) -> Self:
        none = cls(np.empty(0), np.empty((0, len(_LEVELS))))
        reach = min(horizon, int(panel.lengths.max()) // 2, 400)
        if len(panel) == 1 or not reach:
            return none
        rows = tails(spread_sample(panel, _SAMPLE), _RECENT + reach)
        sizes, is_relative = known_mean(np.abs(rows)), (rows < 0).sum() < (rows > 0).sum() / 4
        if (np.abs(np.diff(rows)) > 0).sum() < _FEWEST_POOLED:
            return none
        rows = rows[sizes > 0] / (sizes[sizes > 0, None] if is_relative else 1.0)
        steps, quantiles = [], []
        for step in np.unique(np.geomspace(1, reach, 4).round().astype(int)):
            changes = (rows[:, step:] - rows[:, :-step]).ravel()
            if len(known := changes[~np.isnan(changes)]) >= _FEWEST_POOLED:
                steps.append(step)
                quantiles.append(np.quantile(known, _LEVELS))
        if not steps:
            return none
        least_size = float(np.quantile(sizes[sizes > 0], 0.05))
        return cls(np.array(steps, float), np.array(quantiles), least_size, bool(is_relative))

    def widen(self, offsets: Floats, panel: Panel, traits: Traits, probabilities: Floats) -> None:
        """In place: distances from the median, shaped (series, step, probability)."""
        # With no others to go by, a long constant is taken at its word.
        evidence = traits.moves if len(self.steps) else traits.counts
        rows = np.flatnonzero(evidence < _ENOUGH_MOVES)
        if not len(rows):
            return
        recent = tails(panel.take(rows), _RECENT)
        sizes = known_mean(np.abs(recent))
        if not len(self.steps):  # small counts have a Poisson's noise, whatever a few have shown
            is_count = ~(recent % 1 > 0).any(axis=1)
            sizes = np.maximum(sizes, is_count * _POISSON_SCALE / _PRIOR_SCALE * np.sqrt(sizes))
        sizes = np.where(sizes > 0, sizes, self.least_size) if self.is_relative else np.ones(1)
        scales = sizes * (1 - evidence[rows] / _ENOUGH_MOVES) ** 2
        least = scales[:, None, None] * self._offsets(offsets.shape[1], probabilities)
        offsets[rows] = at_least(offsets[rows], least, probabilities)

    def _offsets(self, horizon: int, probabilities: Floats) -> Floats:
        steps, table = np.ones(1), _PRIOR_SCALE * np.log([probabilities / (1 - probabilities)])
        if len(self.steps):
            steps, table = self.steps, at_probabilities(self.changes, probabilities, _LEVELS)
        ahead = np.arange(1, horizon + 1)
        growth = np.maximum(ahead / steps[-1], 1.0) ** _GROWTH
        return np.transpose([growth * np.interp(ahead, steps, column) for column in table.T])


def widen_past_length(distances: Floats, lengths: Ints, widths: Floats) -> None:
    """In place: a margin on the steps that lie further ahead than their history is long.

    There the error of a trend outgrows all that the history has shown. The margin grows with 0.6
    times the power of the step that the bands' `widths` have grown with, so noise gets hardly any.
    """
    horizon, lengths = distances.shape[1], np.maximum(lengths, 2)
    rows = np.flatnonzero(lengths < horizon)
    if len(rows):
        lengths = lengths[rows]
        growth = np.maximum(ratio(widths[rows, lengths - 1], widths[rows, 0]), 1.0)
        powers = np.minimum(np.log(growth) / np.log(lengths) * 0.6, _MOST_MARGIN)
        reaches = np.maximum(np.arange(1, horizon + 1) / lengths[:, None], 1.0)
        distances[rows] *= (reaches ** powers[:, None])[..., None]


def at_least(offsets: Floats, least: Floats, probabilities: Floats) -> Floats:
    """Distances from the median that reach at least as far out as `least`, on their own side."""
    sides = np.sign(probabilities - 0.5)
    return np.asarray(sides * np.maximum(sides * offsets, sides * least))
