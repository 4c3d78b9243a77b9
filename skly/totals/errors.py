"""The errors at past origins, standardised, and their correlations between steps."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from skly.data.arrays import Floats, Ints
from skly.models.histories import known_mean, ratio
from skly.totals.marginals import linearity_of, spread_of
from skly.totals.past import PastForecasts

_LARGEST_ERROR = 2.5  # standard deviations, so that spikes do not hide what persists


@dataclass(frozen=True)
class Errors:
    """Standardised errors by series, origin and measured step; 0 where there is none."""

    values: Floats
    known: Floats
    """1 or 0."""
    linearity: Floats
    """For each series: see `linearity_of`."""
    trials: float
    """Independent horizons for each origin."""

    @classmethod
    def of(cls, past: PastForecasts, steps: Ints) -> Self:
        quantiles = past.quantiles[:, :, steps]
        spreads, misses = spread_of(quantiles), (past.actuals - past.means)[:, :, steps]
        is_known = (spreads > 0) & ~np.isnan(misses)
        linearity = np.where(is_known, linearity_of(quantiles), np.nan)
        values = np.where(is_known, ratio(misses, spreads) * np.sqrt(linearity), 0.0)
        linearity = np.maximum(known_mean(linearity.reshape(len(values), -1)), 0.25)
        trials = min(past.origins.trials / len(past.origins.backs), 1.0)
        clipped = np.clip(values, -_LARGEST_ERROR, _LARGEST_ERROR)
        return cls(clipped, is_known.astype(np.float64), linearity, trials).standardised()

    def standardised(self) -> Self:
        """With a mean square of 1 in each series. A bias stays in, as an error that persists."""
        squares = ratio((self.values**2).sum(axis=(1, 2)), self.known.sum(axis=(1, 2)))
        values = ratio(self.values, np.sqrt(squares).round(9)[:, None, None])
        return replace(
            self, values=values, known=self.known * values.any(axis=(1, 2), keepdims=True)
        )

    @property
    def trials_per_series(self) -> float:
        return float(self.trials * self.values.shape[1])

    def take(self, series: Ints) -> Self:
        values, known = self.values[series], self.known[series]
        return type(self)(values, known, self.linearity[series], self.trials)

    def surplus(self, where: Any) -> float:
        """The part of the forecast variance that errors did not use, beside the first step's."""
        counts = self.known[where].sum(axis=0)
        squares = ratio((self.values[where] ** 2).sum(axis=0), counts)
        if not squares[0]:
            return 0.0
        return float(np.clip(1 - np.average(squares, weights=counts) / squares[0], 0, 0.5))

    def correlations(self, where: Any, prior: Floats, prior_trials: float) -> Floats:
        """Of the steps' normal scores, in the forecasts at an index of series and origins."""
        shape = -1, self.values.shape[2]
        values, known = self.values[where].reshape(shape), self.known[where].reshape(shape)
        counts, squares = known.T @ known, values.T**2 @ known
        found = ratio(values.T @ values, np.sqrt(squares * squares.T))
        linearity = np.broadcast_to(self.linearity[:, None], self.values.shape[:2])[where]
        trials = self.trials * counts * (squares * squares.T > 0)
        found = of_normal_scores(found, float(linearity.mean()))
        return np.asarray((trials * found + prior_trials * prior) / (trials + prior_trials))


def of_normal_scores(correlations: Floats, linearity: float) -> Floats:
    """Skewed values correlate less than their scores: r = a p + (1 - a) p^2, solved for p."""
    root = np.sqrt(linearity**2 + 4 * (1 - linearity) * np.maximum(correlations, 0))
    return np.maximum(2 * correlations / (linearity + root), -1.0)
