"""Widening or narrowing the intervals until they would have covered the data's own past."""

import itertools
from dataclasses import dataclass
from typing import Self

import numpy as np

from skly.data.arrays import Floats
from skly.models.holdout import Holdout
from skly.models.quantiles import GRID, MEDIAN

_COVERAGES = 1 - 2 * np.array(GRID[:MEDIAN])
# How far the logarithm of one trial's factor tends to lie from that of the right one.
_TRIAL_SPREAD = 0.7
# Calm and rough spells last, so even endless trials of one spell leave this much uncertainty.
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
    def fit(cls, holdout: Holdout, grid: Floats, prior_sd: float) -> Self:
        """From forecasts of the holdout, in up to four groups of steps.

        `prior_sd` is the prior standard deviation of the right factor's logarithm.
        """
        needed = holdout.needed_factors(grid)
        edges = np.unique(np.round(np.geomspace(1, holdout.horizon + 1, 5)).astype(int))
        steps, log_factors = [], []
        for first, stop in itertools.pairwise(edges):
            scores = needed[:, first - 1 : stop - 1].reshape(-1, MEDIAN)
            scores = scores[~np.isnan(scores).any(axis=1)]
            if len(scores):
                steps.append((first + stop - 1) / 2)
                trials = min(holdout.trials(steps[-1]), len(scores))
                log_factors.append(_shrunken(scores, trials, prior_sd))
        return cls(np.array(steps), np.array(log_factors)) if steps else cls.untested(np.inf)

    def apply(self, offsets: Floats, probabilities: Floats) -> Floats:
        """Calibrate the distances of quantiles from their median: (series, step, probability)."""
        steps, known = np.log(np.arange(1, offsets.shape[1] + 1)), np.log(self.steps)
        tails = np.minimum(probabilities, 1 - probabilities)
        by_group = np.array([np.interp(tails, GRID[:MEDIAN], row) for row in self.log_factors])
        factors = np.exp([np.interp(steps, known, column) for column in by_group.T])
        return np.asarray(offsets * factors.T)


def _shrunken(scores: Floats, trials: float, prior_sd: float) -> Floats:
    """The factors that would have covered, believed as far as the number of trials allows."""
    places = np.minimum((_COVERAGES * len(scores)).astype(int), len(scores) - 1)
    found = np.log(np.clip(np.sort(scores, axis=0)[places, np.arange(MEDIAN)], 0.01, 30.0))
    common, variance = found[1], _TRIAL_SPREAD**2 / trials + _SPELL_SPREAD**2
    belief = prior_sd**2 / (prior_sd**2 + variance)
    if common**2 > 6 * variance:  # too far out for chance
        belief = max(belief, 1 - 6 * variance / common**2)
    return np.asarray(belief * common + trials / (trials + 50) * (found - common))
