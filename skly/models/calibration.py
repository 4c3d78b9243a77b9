"""Widening or narrowing the intervals until they would have covered the data's own past."""

import itertools
from dataclasses import dataclass
from typing import Self

import numpy as np

from skly.data.arrays import Floats
from skly.models.histories import ratio
from skly.models.holdout import Holdout
from skly.models.quantiles import GRID, MEDIAN, offsets_of

_COVERAGES = 1 - 2 * np.array(GRID[:MEDIAN])
# How far the logarithm of one trial's factor tends to lie from that of the right one.
_TRIAL_SPREAD = 0.7
# Calm and rough spells last, so even endless trials of one spell leave this much doubt.
_SPELL_SPREAD = 0.1


@dataclass(frozen=True)
class Calibration:
    """Factors on the quantiles' distances from the median."""

    steps: Floats
    log_factors: Floats
    """A row for each of the steps, and a column for each interval of the grid, widest first."""

    @classmethod
    def untested(cls, length: float) -> Self:
        """Short real series are a little wilder than simulated ones."""
        return cls(np.ones(1), np.full((1, MEDIAN), 0.1 * max(1 - length / 100, 0)))

    @classmethod
    def fit(cls, holdout: Holdout, grid: Floats, doubt: float) -> Self:
        """From forecasts of the holdout, in up to four groups of steps.

        ``doubt`` is how far from zero the right factor's logarithm is expected to lie.
        """
        holdout = holdout.without_sparse()  # their bounds lie on zero, whatever the factor
        misses, offsets = (holdout.actuals - grid[..., MEDIAN])[..., None], offsets_of(grid)
        arms = np.where(misses > 0, offsets[..., :MEDIAN:-1], -offsets[..., :MEDIAN])
        needed = np.where(arms > 0, ratio(np.abs(misses), arms), np.nan)
        edges = np.unique(np.round(np.geomspace(1, holdout.horizon + 1, 5)).astype(int))
        steps, log_factors = [], []
        for first, stop in itertools.pairwise(edges):
            scores = needed[:, first - 1 : stop - 1].reshape(-1, MEDIAN)
            scores = scores[~np.isnan(scores).any(axis=1)]
            if len(scores):
                steps.append((first + stop - 1) / 2)
                trials = min(holdout.trials(steps[-1]), len(scores))
                log_factors.append(_shrunken(scores, trials, doubt))
        return cls(np.array(steps), np.array(log_factors)) if steps else cls.untested(np.inf)

    def apply(self, grid: Floats) -> Floats:
        """Calibrated quantiles, in order."""
        steps, known = np.log(np.arange(1, grid.shape[1] + 1)), np.log(self.steps)
        factors = np.exp([np.interp(steps, known, column) for column in self.log_factors.T])
        factors = np.vstack([factors, np.ones(len(steps)), factors[::-1]]).T
        return np.sort(grid[..., MEDIAN, None] + factors * offsets_of(grid), axis=-1)


def _shrunken(scores: Floats, trials: float, doubt: float) -> Floats:
    """The factors that would have covered, believed as far as the number of trials allows."""
    places = np.minimum((_COVERAGES * len(scores)).astype(int), len(scores) - 1)
    found = np.log(np.clip(np.sort(scores, axis=0)[places, np.arange(MEDIAN)], 0.01, 30.0))
    common, variance = found[1], _TRIAL_SPREAD**2 / trials + _SPELL_SPREAD**2
    belief = doubt**2 / (doubt**2 + variance)
    if common**2 > 6 * variance:  # too far out for chance
        belief = max(belief, 1 - 6 * variance / common**2)
    return np.asarray(belief * common + trials / (trials + 50) * (found - common))
